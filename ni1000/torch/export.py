"""From a trained ``nn.Sequential`` to a ``Model``."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import nn

from ni1000.golden.front_end.encoding import FrontEnd
from ni1000.golden.labels import name_of
from ni1000.golden.model import Model
from ni1000.golden.notes import note
from ni1000.golden.quantise import FloatLayer, quantise
from ni1000.golden.train.deep.layer import CORNER
from ni1000.golden.train.front_end.formula import read_formula
from ni1000.spec.arguments import refusal
from ni1000.spec.errors import InputError
from ni1000.spec.formats import SIGMOID_INPUT, Floats
from ni1000.spec.layer_shape import LayerShape
from ni1000.spec.presets import LAYERS_PRESET, PRESETS, explain_misfit
from ni1000.spec.volume import Volume
from ni1000.torch.ends import Input
from ni1000.torch.layers import Neurons
from ni1000.torch.numbers import as_array
from ni1000.torch.structure import read_structure


def to_model(
    net: nn.Sequential, class_names: Sequence[object] | None = None, *, input: str = "x"
) -> Model:
    """The model that gives the answers of ``net`` in evaluation mode. It rejects nothing.

    ``input`` is what the loader does to a sample ``x``, such as ``"x/255"``. The model then takes
    the samples as they were before that.
    """
    first, layers, last = read_structure(net)
    for name, values in net.state_dict().items():
        if not values.isfinite().all():
            raise InputError(f"{name} is not finite: check the samples for NaN, and the rate")
    if not first.samples:
        raise InputError("the net has seen no batch in training mode, so has no scaling yet")
    head = last.realise(layers[0][0].distances)
    head = replace(head, output_weights=_channels_last(head.output_weights, layers[-1][1].output))
    image = quantise(head, first.bits, [_realise(*each) for each in layers])
    if reason := explain_misfit(PRESETS[LAYERS_PRESET], image.shape):
        note(f"this does not fit the default core, '{LAYERS_PRESET}': {reason}")
    front_end = _front_end(first, layers[0][1].source, input)
    return Model(front_end=front_end, class_names=_names(class_names, len(last.bias)), image=image)


def _realise(neurons: Neurons, shape: LayerShape) -> FloatLayer:
    gain, bias = neurons.line()
    weights = as_array(neurons.rounded_weights())
    patch = Volume(*shape.kernel, shape.source.channels)
    corner = 0 if shape.sigmoid else CORNER / SIGMOID_INPUT.one
    return FloatLayer(shape, _channels_last(weights, patch).astype(np.int8), gain, bias + corner)


def _channels_last(weights: Floats, source: Volume) -> Floats:
    by_channel = weights.reshape(len(weights), source.channels, source.positions)
    return by_channel.swapaxes(1, 2).reshape(len(weights), -1)


def _front_end(first: Input, source: Volume, formula: str) -> FrontEnd:
    offset, scale = map(as_array, first.scaling(torch.device("cpu")))
    slope, intercept = read_formula("input", formula, source.channels, {})
    offset = np.divide(offset - intercept, slope, out=np.zeros_like(offset), where=slope != 0)
    channels, *sides = first.shape
    sides = [size for size in sides if size > 1]
    has_channels = channels > 1 or not sides
    return FrontEnd(
        features="raw",
        sample_shape=(*sides, channels) if has_channels else tuple(sides),
        channels_first=has_channels and bool(sides),
        offset=np.tile(offset, source.positions),
        scale=np.tile(scale * slope, source.positions),
    )


def _names(given: Any, classes: int) -> tuple[str, ...]:
    names = range(classes) if given is None else given
    names = names.tolist() if hasattr(names, "tolist") else names
    if isinstance(names, str) or not isinstance(names, Sequence) or len(names) != classes:
        raise refusal("class_names", given, f"a list of {classes} names, one for each output")
    return tuple(map(name_of, names))
