"""The geometry of the layers that come before a head. docs/arithmetic.md describes them."""

from dataclasses import dataclass
from itertools import pairwise

from ni1000.spec import formats
from ni1000.spec.arguments import as_integer
from ni1000.spec.errors import InputError
from ni1000.spec.layer import Layer
from ni1000.spec.volume import Volume

MAX_LAYERS = 30
MAX_ACTIVATIONS = 32768  # of one layer's input, or of its output

Pair = tuple[int, int]  # down, and across


@dataclass(frozen=True, kw_only=True)
class LayerShape:
    """A convolution, then max pooling, then perhaps the mean over all positions.

    A dense layer is a convolution whose kernel is its whole input.
    """

    source: Volume
    neurons: int
    kernel: Pair
    stride: Pair = (1, 1)
    pool: Pair = (1, 1)
    same: bool = False  # pad with zeros, so that each stride of the input has a position
    sigmoid: bool = False  # in place of the rectifier
    mean: bool = False
    mean_shift: int = 0  # the mean divides by 2**mean_shift

    def __post_init__(self) -> None:
        source = self.source
        for name, size in vars(source).items():
            as_integer(f"the input's {name}", size, 1, MAX_ACTIVATIONS)
        as_integer("the size of the input", source.size, 1, MAX_ACTIVATIONS)
        as_integer("the number of neurons", self.neurons, 1, MAX_ACTIVATIONS)
        as_integer("mean_shift", self.mean_shift, 0, formats.MEAN_SHIFT.max * self.mean)
        for axis, name in enumerate(("height", "width")):
            size = self._sizes[axis]
            as_integer(
                f"the kernel's {name}", self.kernel[axis], 1, size * (1 + self.same) + self.same
            )
            as_integer(f"the stride's {name}", self.stride[axis], 1, size)
            as_integer(f"the pool's {name}", self.pool[axis], 1, self._fitting(axis))
        as_integer("the size of the output", self.output.size, 1, MAX_ACTIVATIONS)

    @property
    def _sizes(self) -> Pair:
        return self.source.height, self.source.width

    def _fitting(self, axis: int) -> int:
        """The positions of the kernel along an axis."""
        reach = 1 if self.same else self.kernel[axis]
        return (self._sizes[axis] - reach) // self.stride[axis] + 1

    @property
    def inputs(self) -> int:
        """The values in a *patch*: the part of the input that the kernel covers at one position."""
        return self.kernel[0] * self.kernel[1] * self.source.channels

    @property
    def padding(self) -> Pair:
        """The rows of zeros above the input, and the columns of zeros to its left."""
        down, across = ((size - 1) // 2 * self.same for size in self.kernel)
        return down, across

    @property
    def pooled(self) -> Volume:
        """The values after pooling, and before any mean."""
        height, width = (self._fitting(axis) // self.pool[axis] for axis in (0, 1))
        return Volume(height, width, self.neurons)

    @property
    def grid(self) -> Volume:
        """The activations that are computed. Positions that fill no whole pool are left out."""
        pooled = self.pooled
        return Volume(pooled.height * self.pool[0], pooled.width * self.pool[1], self.neurons)

    @property
    def output(self) -> Volume:
        return Volume(1, 1, self.neurons) if self.mean else self.pooled

    @property
    def reduces(self) -> bool:
        """Whether it has a pool or a mean, so that the core must keep a value for each neuron."""
        return self.mean or self.pool != (1, 1)

    @property
    def is_dense(self) -> bool:
        return self.kernel == self._sizes and not self.same and not self.reduces

    @property
    def layer(self) -> Layer:
        """The fabric's work at each position."""
        return Layer(self.inputs, self.neurons)

    def __str__(self) -> str:
        """As ``--layers`` takes it."""
        text = f"dense{self.neurons}"
        if not self.is_dense:
            is_row = self.source.height == self.kernel[0] == 1
            kernel = str(self.kernel[1]) if is_row else "x".join(map(str, self.kernel))
            text = f"conv{self.neurons}:{kernel}" + self._item("/", self.stride, is_row)
        text += ":same" * self.same + ":sigmoid" * self.sigmoid
        return text + self._item(",pool", self.pool, self.source.height == 1) + ",mean" * self.mean

    @staticmethod
    def _item(prefix: str, pair: Pair, is_row: bool) -> str:
        if pair == (1, 1):
            return ""
        return prefix + (str(pair[1]) if is_row or pair[0] == pair[1] else f"{pair[0]}x{pair[1]}")


def check_chain(layers: tuple[LayerShape, ...], inputs: int) -> None:
    """Raise ``InputError`` unless each layer feeds the next, and the last gives ``inputs``."""
    as_integer("the number of layers", len(layers), 0, MAX_LAYERS)
    for number, (before, layer) in enumerate(pairwise(layers), start=2):
        if layer.source != before.output:
            raise InputError(f"layer {number} takes {layer.source}, but gets {before.output}")
    if layers and layers[-1].output.size != inputs:
        raise InputError(f"the head takes {inputs} inputs, but gets {layers[-1].output.size}")
