"""Each part of a model on one core: its shape, its memory and its cycles."""

from dataclasses import dataclass

from ni1000.golden.front_end.encoding import FrontEnd
from ni1000.golden.front_end.sensor import Sensor
from ni1000.golden.model import Model
from ni1000.hdl import timing
from ni1000.spec.config import Config
from ni1000.spec.layer_shape import LayerShape
from ni1000.spec.shape import Per, Shape
from ni1000.spec.volume import Volume

Sizes = tuple[int, ...]


@dataclass(frozen=True, kw_only=True)
class Part:
    """docs/commands.md describes the fields, which are the keys of ``ni1000 info``."""

    name: str
    does: str
    input: Sizes
    output: Sizes
    neurons: int = 0
    weights: int = 0
    padded_weights: int = 0
    output_weights: int = 0
    activations: int = 0
    cycles: int | None
    lane_use: float | None = None


def parts_of(model: Model, config: Config) -> list[Part]:
    """The front end, each layer and the head. The core's memories need not hold them."""
    shape, front_end = model.image.shape, model.front_end
    unknown = [None] * (len(shape.layers) + 2)
    first, *cycles, last = timing.part_cycles(config, shape) if is_timed(config, shape) else unknown
    does, taken = _front_end(front_end)
    front = Part(
        name="front end",
        does=does,
        input=taken,
        output=_sizes(shape.layers[0].source) if shape.layers else (shape.width,),
        cycles=first,
    )
    layers = [
        _layer(f"layer {number}", layer, config, own)
        for number, (layer, own) in enumerate(zip(shape.layers, cycles, strict=True), start=1)
    ]
    return [front, *layers, _head(shape, config, last)]


def is_timed(config: Config, shape: Shape) -> bool:
    """Whether cycles can be calculated: the model need not fit, but layers need a core for them."""
    return bool(config.layers or not shape.layers)


def sizes_text(sizes: Sizes) -> str:
    return " x ".join(map(str, sizes))


def _front_end(front_end: FrontEnd) -> tuple[str, Sizes]:
    """What it does, and the shape of a sample."""
    if not isinstance(front_end, Sensor):
        mixtures = f", {len(front_end.mixtures)} mixtures" if len(front_end.mixtures) else ""
        return front_end.features + mixtures, front_end.sample_shape
    cut = front_end.windowing
    how = "averaged" if cut.averaged else f"in frames of {cut.frame}"
    bands = f"{len(cut.bands)} bands {how}, " if cut.bands else ""
    return f"{bands}hop {cut.hop}", (cut.size, front_end.width)


def _layer(name: str, layer: LayerShape, config: Config, cycles: int | None) -> Part:
    weights = layer.neurons * layer.inputs
    return Part(
        name=name,
        does=str(layer),
        input=_sizes(layer.source),
        output=_sizes(layer.output),
        neurons=layer.neurons,
        weights=weights,
        padded_weights=layer.layer.rows(config) * config.lanes,
        activations=layer.source.size + layer.output.size,
        cycles=cycles,
        lane_use=_lane_use(weights * layer.grid.positions, config, cycles),
    )


def _head(shape: Shape, config: Config, cycles: int | None) -> Part:
    has_output_layer = shape.kind.family.layout.has_output_layer
    does = shape.kind.name.lower()
    if has_output_layer:
        does = "hidden units, " * shape.has_neurons + "output layer"
    weights = shape.neurons * shape.inputs
    return Part(
        name="head",
        does=does,
        input=(shape.inputs,),
        output=(shape.classes,),
        neurons=shape.neurons,
        weights=weights,
        padded_weights=shape.has_neurons * shape.layer.rows(config) * config.lanes,
        output_weights=has_output_layer * shape.classes * shape.count(Per.FEATURE),
        cycles=cycles,
        lane_use=_lane_use(weights, config, cycles),
    )


def _lane_use(comparisons: int, config: Config, cycles: int | None) -> float | None:
    return comparisons / (config.lanes * cycles) if comparisons and cycles else None


def _sizes(volume: Volume) -> Sizes:
    """Without the leading axes of size 1: a signal has no rows, and a vector only channels."""
    if volume.height > 1:
        return volume.height, volume.width, volume.channels
    return (volume.width, volume.channels) if volume.width > 1 else (volume.channels,)
