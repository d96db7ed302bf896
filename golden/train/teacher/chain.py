"""Finding the core's layers, with their weights, in a graph that is a chain of them."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ni1000.golden.train.deep.grammar import parse
from ni1000.golden.train.guidance import DotLayer
from ni1000.golden.train.teacher.graph import (
    LINES,
    POOLS,
    PRODUCTS,
    SHAPES,
    NoChain,
    Node,
    Trace,
    line_of,
    path_of,
)
from ni1000.spec.errors import InputError
from ni1000.spec.formats import Floats, Integers
from ni1000.spec.layer_shape import LayerShape, Pair
from ni1000.spec.volume import Volume
from ni1000.support.text import some

# These are near enough to the rectifier to start from.
RECTIFIERS = ("LeakyRelu", "PRelu", "Elu", "Selu", "Celu", "Gelu", "HardSwish", "Softplus", "Clip")


@dataclass(frozen=True, eq=False)
class Chain:
    layers: tuple[DotLayer, ...]  # the last is the output layer
    places: Integers  # for each input of the first layer, its place in the graph's flat input
    stand_ins: dict[str, str]  # by operator, the part of the core that takes its place

    @property
    def spec(self) -> str:
        return ",".join(str(layer.shape) for layer in self.layers[:-1])


def find_chain(trace: Trace) -> Chain:
    """The graph as the core's layers. Raises ``NoChain``, with the reason, if it is not such."""
    try:
        walk = _Walk(trace)
        for node in path_of(trace):
            walk.take(node)
        chain = walk.chain()
        parse(chain.spec, chain.layers[0].shape.source)  # for its limits
    except InputError as error:
        raise NoChain(str(error).removeprefix("layers: ")) from error
    return chain


class _Walk:
    """Follows one sample through the graph.

    The tensor so far holds ``(scale * v + shift)[places]``, where ``v`` is the last layer's
    output in the core's order. So any scaling or normalisation waits there, to be folded in.
    """

    _inputs: Integers
    _places: Integers
    _scale: Floats
    _shift: Floats

    def __init__(self, trace: Trace) -> None:
        self._values, self._batch, self._name = trace.values, trace.batch, trace.input
        self._layers, self._stand_ins = list[DotLayer](), dict[str, str]()
        self._is_activated, self._has_mean = True, False
        shape = self._shape(trace.input)
        self._inputs = np.arange(math.prod(shape))
        self._restart(Volume(1, 1, len(self._inputs)), shape)

    def take(self, node: Node) -> None:
        operator, shape = node.operator, self._shape(node.outputs[0])
        if operator == "Transpose":
            self._transpose(node.attributes.get("perm", [1]))
        elif operator in SHAPES:
            self._places = self._places.reshape(shape)
        elif operator in LINES:
            self._line(node, shape)
        elif operator in PRODUCTS:
            self._product(node, shape)
        elif operator in POOLS and self._layers:
            self._pool(node, shape)
        elif operator in ("Relu", "Sigmoid", "Tanh", *RECTIFIERS) and not self._is_activated:
            self._activate(operator)
        else:
            raise NoChain(f"the core has nothing for its {some([operator])}")
        self._name = node.outputs[0]

    def chain(self) -> Chain:
        if len(self._layers) < 2:
            raise NoChain("it has no hidden layer")
        self._fold()
        head = self._layers[-1]
        if head.shape.kernel != (head.shape.source.height, head.shape.source.width):
            raise NoChain("its last layer is a convolution")
        self._close()
        if not all(np.isfinite(part).all() for layer in self._layers for part in layer[1:]):
            raise NoChain("some of its weights are not finite")
        return Chain(tuple(self._layers), self._inputs, self._stand_ins)

    def _shape(self, name: str) -> tuple[int, ...]:
        shape = getattr(self._values[name], "shape", ())
        if shape[:1] != (self._batch,) and self._batch > 1:
            raise NoChain("it mixes the samples of a batch")
        return shape[shape[:1] == (self._batch,) :]

    def _restart(self, volume: Volume, shape: tuple[int, ...]) -> None:
        self._volume = volume
        self._scale, self._shift = np.ones(volume.size), np.zeros(volume.size)
        self._places = _channels_first(volume, shape)

    def _transpose(self, order: list[int]) -> None:
        if order[0] or len(order) != 1 + self._places.ndim:
            raise NoChain("it mixes the samples of a batch")
        self._places = self._places[None].transpose(order)[0]

    def _line(self, node: Node, shape: tuple[int, ...]) -> None:
        if np.prod(shape) != self._places.size:
            raise NoChain(f"its {node.operator} makes more values")
        constants = [self._values[n].astype(float) for n in node.inputs if n != self._name]
        self._places = self._places.reshape(shape)
        line = line_of(node, constants, node.inputs[0] == self._name, len(shape))
        scale, shift = (np.broadcast_to(each, (self._batch, *shape))[0] for each in line)
        self._scale[self._places] *= scale
        self._shift[self._places] = self._shift[self._places] * scale + shift

    def _product(self, node: Node, shape: tuple[int, ...]) -> None:
        if not self._is_activated:
            raise NoChain("two of its layers have no activation between them")
        if node.inputs[0] != self._name or node.attributes.get("transA"):
            raise NoChain(f"its {node.operator} takes the samples as columns")
        constants = [self._values[name].astype(float) for name in node.inputs[1:] if name]
        read = self._convolution if node.operator == "Conv" else self._dense
        layer, weights = read(node, constants[0], shape)
        if self._layers:
            self._close()
        bias = constants[1] * node.attributes.get("beta", 1) if constants[1:] else np.zeros(1)
        scale, shift = (
            each if node.operator != "Conv" else np.resize(self._by_channel(each), layer.inputs)
            for each in (self._scale, self._shift)
        )
        bias = np.resize(bias, layer.neurons) + weights @ shift
        self._layers.append(DotLayer(layer, weights * scale, bias))
        self._restart(layer.pooled, shape)
        self._is_activated = False

    def _dense(self, node: Node, matrix: Floats, shape: Any) -> tuple[LayerShape, Floats]:
        matrix = matrix if node.attributes.get("transB") else np.atleast_2d(matrix.T)
        if matrix.shape[1:] != (self._places.size,):
            raise NoChain(f"its {node.operator} takes only a part of its input at a time")
        weights, source = np.empty_like(matrix), self._volume
        weights[:, self._places.ravel()] = matrix * node.attributes.get("alpha", 1)
        return _open(source, len(weights), (source.height, source.width)), weights

    def _convolution(self, node: Node, kernels: Floats, shape: Any) -> tuple[LayerShape, Floats]:
        channels, *sides = self._places.shape
        if node.attributes.get("group", 1) > 1 or max(node.attributes.get("dilations", [1])) > 1:
            raise NoChain("the core has no convolution with groups or dilation")
        if not self._layers:
            self._volume = Volume(*self._pair(sides), channels)
            self._inputs = order = np.moveaxis(self._places, 0, -1).ravel()
            self._scale, self._shift = self._scale[order], self._shift[order]
            self._places = _channels_first(self._volume, self._places.shape)
        self._check_grid(node)
        kernel = self._pair(kernels.shape[2:])
        stride = self._pair(node.attributes.get("strides", [1] * len(sides)))
        if np.prod(kernel) != kernels[0, 0].size:
            raise NoChain("the core has no padding like its own")
        pads, rule = node.attributes.get("pads", []), node.attributes.get("auto_pad", b"")
        same = any(pads) or b"SAME" in rule
        layer = replace(_open(self._volume, len(kernels), kernel, same), stride=stride)
        if (layer.pooled.height, layer.pooled.width) != self._pair(shape[1:]):
            raise NoChain("the core has no padding like its own")
        return layer, np.moveaxis(kernels, 1, -1).reshape(len(kernels), -1)

    def _pool(self, node: Node, shape: tuple[int, ...]) -> None:
        layer, volume = self._layers[-1].shape, self._volume
        is_global, is_max = np.prod(shape) == volume.channels, "Max" in node.operator
        if node.operator.startswith("Reduce"):
            self._check_reduction(node, is_global)
        else:
            self._check_grid(node)
        if volume.positions == 1:
            pooled = layer
        elif is_global and not is_max and self._is_activated:
            pooled, self._has_mean = layer, True
        else:
            strides = node.attributes.get("strides", [1] * (len(shape) - 1))
            step = (volume.height, volume.width) if is_global else self._pair(strides)
            pooled = replace(layer, pool=(layer.pool[0] * step[0], layer.pool[1] * step[1]))
            if (not is_global and step == (1, 1)) or pooled.pooled.size != np.prod(shape):
                raise NoChain(f"the core has no pool like its {node.operator}")
            if not is_max or not (is_global or self._pair(node.attributes["kernel_shape"]) == step):
                self._stand_ins[node.operator] = "a max pool with no overlap"
        self._layers[-1] = self._layers[-1]._replace(shape=pooled)
        line = [self._by_channel(each) for each in (self._scale, self._shift)]
        self._restart(pooled.output if self._has_mean else pooled.pooled, shape)
        self._scale, self._shift = (np.resize(each, self._volume.size) for each in line)

    def _activate(self, operator: str) -> None:
        factor = 2 if operator == "Tanh" else 1  # tanh(z) is 2 * sigmoid(2 * z) - 1
        self._fold(factor)
        self._scale[:], self._shift[:] = factor, 1 - factor
        layer = replace(self._layers[-1].shape, sigmoid=operator in ("Sigmoid", "Tanh"))
        self._layers[-1], self._is_activated = self._layers[-1]._replace(shape=layer), True
        if operator in RECTIFIERS:
            self._stand_ins[operator] = "the rectifier"

    def _close(self) -> None:
        layer = replace(self._layers[-1].shape, mean=self._has_mean)
        self._layers[-1], self._has_mean = self._layers[-1]._replace(shape=layer), False

    def _fold(self, factor: int = 1) -> None:
        shape, weights, bias = self._layers[-1]
        scale, shift = (factor * self._by_channel(each) for each in (self._scale, self._shift))
        self._layers[-1] = DotLayer(shape, weights * scale[:, None], bias * scale + shift)

    def _by_channel(self, values: Floats) -> Floats:
        return values.reshape(-1, self._volume.channels).mean(axis=0)

    def _pair(self, sizes: Any) -> Pair:
        """A height and a width, from a number for each axis after the tensor's channels.

        Axes of length 1 are skipped, as exporters often add one to a signal.
        """
        kept = [n for n, side in zip(sizes, self._places.shape[1:], strict=True) if side > 1]
        if len(kept) > 2:
            raise NoChain("the core has no convolution in three dimensions")
        down, across = (1, 1, *map(int, kept))[-2:]
        return down, across

    def _check_grid(self, node: Node) -> None:
        volume, shape = self._volume, self._places.shape
        is_same = Volume(*self._pair(shape[1:]), shape[0]) == volume
        if not (is_same and np.array_equal(self._places, _channels_first(volume, shape))):
            raise NoChain(f"it rearranges the values before its {node.operator}")

    def _check_reduction(self, node: Node, is_global: bool) -> None:
        axes = self._values[node.inputs[1]] if node.inputs[1:] else node.attributes.get("axes")
        channel = self._places[None] % self._volume.channels
        if not is_global or np.ptp(channel, None if axes is None else tuple(axes)).any():
            raise NoChain(f"its {node.operator} is not over the positions")


def _channels_first(volume: Volume, shape: tuple[int, ...]) -> Integers:
    """The core's place for each value of a tensor that has the channels first."""
    return np.arange(volume.size).reshape(-1, volume.channels).T.reshape(shape)


def _open(source: Volume, neurons: int, kernel: Pair, same: bool = False) -> LayerShape:
    """A layer that may yet get a pool.

    ``LayerShape`` refuses too large an output, which that pool may shrink. So the layer has a mean
    until ``_Walk._close``.
    """
    return LayerShape(source=source, neurons=neurons, kernel=kernel, same=same, mean=True)
