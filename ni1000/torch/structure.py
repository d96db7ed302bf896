"""Which of the core's layers an ``nn.Sequential`` stands for. Anything else is refused by name."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from torch import nn

from ni1000.golden.train.deep.grammar import mean_shift
from ni1000.spec.errors import InputError
from ni1000.spec.layer_shape import LayerShape
from ni1000.spec.volume import Volume
from ni1000.torch.activations import Mean, Rectifier, Sigmoid
from ni1000.torch.ends import Input, Output
from ni1000.torch.layers import Conv1d, Conv2d, Dense, Neurons

_OURS = (Input, Dense, Conv1d, Conv2d, Rectifier, Sigmoid, Mean, Output)
_POOLS = (nn.MaxPool1d, nn.MaxPool2d)
_IDLE = (nn.Identity, nn.Dropout, nn.Dropout1d, nn.Dropout2d)  # in evaluation mode
_SCORES = (nn.Softmax, nn.LogSoftmax)  # they keep the best class
_ADVICE = {
    nn.Linear: "use ni1000.torch.Dense, or Output for the last layer",
    nn.Conv1d: "use ni1000.torch.Conv1d",
    nn.Conv2d: "use ni1000.torch.Conv2d",
    nn.ReLU: "use ni1000.torch.Rectifier",
    nn.Sigmoid: "use ni1000.torch.Sigmoid",
    **dict.fromkeys((nn.BatchNorm1d, nn.BatchNorm2d), "leave it out, as each layer has its own"),
    **dict.fromkeys((nn.AdaptiveAvgPool1d, nn.AdaptiveAvgPool2d), "use ni1000.torch.Mean"),
    **dict.fromkeys(
        (nn.AdaptiveMaxPool1d, nn.AdaptiveMaxPool2d), "use a MaxPool of the whole size"
    ),
}
_TEACH = "an ordinary net can teach one: export it to ONNX, and give it to ni1000 train --teacher"

Layers = list[tuple[Neurons, LayerShape]]


def read_structure(net: Any) -> tuple[Input, Layers, Output]:
    if not _is(net, nn.Sequential):
        wanted = "an nn.Sequential that keeps its forward method; take it out of any wrapper"
        raise InputError(f"the net is a {type(net).__name__}, but must be {wanted}")
    named = [(name, each) for name, each in _modules(net, "") if not _is(each, *_IDLE)]
    for name, module in named:
        if not _is(module, *_OURS, *_POOLS, *_SCORES, nn.Flatten):
            advice = _ADVICE.get(type(module), _TEACH)
            raise InputError(f"{_title(name, module)}, is not a layer that the core has: {advice}")
    if named and _is(named[-1][1], *_SCORES) and named[-1][1].dim in (1, -1, None):
        named.pop()
    if len(named) < 3 or not (_is(named[0][1], Input) and _is(named[-1][1], Output)):
        raise InputError("the net must begin with Input and end with Output, with layers between")
    reader = _Reader(named[0][1])
    for name, module in named[1:]:
        try:
            reader.add(module, module is named[-1][1])
        except InputError as error:
            raise InputError(f"{_title(name, module)}: {error}") from error
    return named[0][1], reader.layers, named[-1][1]


class _Reader:
    """Takes the modules in turn. A layer's shape is complete when the next one begins."""

    def __init__(self, first: Input) -> None:
        self.first, (channels, *sides) = first, first.shape
        height, width = (1, 1, *sides)[-2:]
        self.layers: Layers = []
        self._source, self._axes = Volume(height, width, channels), len(sides)
        self._is_activated, self._has_mean = True, False

    def add(self, module: Any, is_last: bool) -> None:
        if _is(module, nn.Flatten):
            if (module.start_dim, module.end_dim) != (1, -1):
                raise InputError("it must flatten all but the first axis")
            self._axes = 0
        elif isinstance(module, Neurons):
            self._begin(module)
        elif not self.layers:
            raise InputError("it must follow a Dense, Conv1d or Conv2d")
        elif is_last:
            self._check_input(module, 0)
        else:
            neurons, shape = self.layers[-1]
            self.layers[-1] = neurons, self._extended(shape, module)

    def _begin(self, neurons: Neurons) -> None:
        source = self._check_input(neurons, neurons.axes)
        earliest = self.layers[0][0] if self.layers else neurons
        for name, other in ("bits", self.first), ("distances", earliest):
            if getattr(neurons, name) != getattr(other, name):
                raise InputError(f"its {name} differ from those of {other}")
        # A later pool may bring the output within its limit. Until then, `mean` keeps it small.
        shape = LayerShape(
            source=source,
            neurons=len(neurons.weight),
            kernel=neurons.kernel if neurons.axes else (source.height, source.width),
            stride=neurons.stride,
            same=neurons.same,
            mean=True,
        )
        self.layers.append((neurons, shape))
        self._is_activated = self._has_mean = False

    def _check_input(self, module: Any, axes: int) -> Volume:
        """Complete the layer before this module, and return what that gives."""
        if not self._is_activated:
            raise InputError("the layer before it needs a Rectifier or a Sigmoid")
        if self.layers:
            neurons, shape = self.layers[-1]
            self.layers[-1] = neurons, replace(shape, mean=self._has_mean)
            self._source = self.layers[-1][1].output
        if axes != self._axes:
            raise InputError(f"it cannot take {self._source}" + ": add nn.Flatten()" * (not axes))
        taken, given = module.weight.shape[1], self._source.channels if axes else self._source.size
        if taken != given:
            raise InputError(f"it takes {taken} inputs, but gets {given}")
        return self._source

    def _extended(self, shape: LayerShape, module: Any) -> LayerShape:
        if _is(module, Rectifier, Sigmoid):
            if self._is_activated:
                raise InputError("a layer has only one activation")
            self._is_activated = True
            return replace(shape, sigmoid=_is(module, Sigmoid))
        if not _is(module, Mean, *_POOLS):
            raise InputError("it can only be at an end of the net")
        if not self._axes:
            raise InputError("it must follow a convolution")
        if _is(module, Mean):
            if not self._is_activated:
                raise InputError("it must follow the activation")
            self._axes, self._has_mean = 0, True
            return replace(shape, mean_shift=mean_shift(shape.pooled.positions))
        down, across = _pool(module, self._axes)
        return replace(shape, pool=(shape.pool[0] * down, shape.pool[1] * across))


def _pool(module: Any, axes: int) -> tuple[int, int]:
    def sizes(value: Any) -> tuple[int, ...]:
        values = tuple(value) if isinstance(value, tuple | list) else (value,)
        return values * axes if len(values) == 1 else values

    if not _is(module, _POOLS[axes - 1]):
        raise InputError(f"it must be a {_POOLS[axes - 1].__name__} here")
    kernel = sizes(module.kernel_size)
    is_plain = not (any(sizes(module.padding)) or module.ceil_mode or module.return_indices)
    if not is_plain or sizes(module.stride) != kernel or set(sizes(module.dilation)) != {1}:
        raise InputError("the core's pools do not overlap, and have no gaps, padding or ceil_mode")
    down, across = (1, *kernel)[-2:]
    return down, across


def _modules(net: nn.Sequential, prefix: str) -> Iterator[tuple[str, Any]]:
    # `named_children` would skip the second use of a module, such as a shared Rectifier.
    for name, module in net._modules.items():
        if _is(module, nn.Sequential):
            yield from _modules(module, f"{prefix}{name}.")
        else:
            yield prefix + name, module


def _is(module: Any, *kinds: Any) -> bool:
    """A subclass counts only if it computes the same."""
    forward = getattr(type(module), "forward", None)
    return any(isinstance(module, kind) and forward is kind.forward for kind in kinds)


def _title(name: str, module: Any) -> str:
    return f"module {name}, {type(module).__name__}"
