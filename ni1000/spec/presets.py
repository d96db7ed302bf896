"""Ready-made configurations, and those that are sized for a model."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from types import MappingProxyType
from typing import Any

from ni1000.spec.arguments import as_integer
from ni1000.spec.config import (
    MAX_LANES,
    MAX_PER_CYCLE,
    MAX_WEIGHTS,
    MIN_ACTIVATIONS,
    MIN_HISTORY,
    Config,
)
from ni1000.spec.errors import InputError
from ni1000.spec.footprint import Footprint
from ni1000.spec.front_end import HISTORY_SLACK
from ni1000.spec.layer_shape import MAX_ACTIVATIONS
from ni1000.spec.shape import MAX_NEURONS, MIN_CLASSES, Shape
from ni1000.spec.words import WORD_BITS, WORD_BYTES, ceil_div

DEFAULT_PRESET = "small"
LAYERS_PRESET = "deep"  # the default for a model with layers, or with products of one distance
FIT = "fit"
# The room that FIT leaves a model to learn from a sensor: more prototypes, and classes in all.
SPARE_PROTOTYPES, TAUGHT_CLASSES = 64, 16

# From the smallest up.
PRESETS: Mapping[str, Config] = MappingProxyType(
    {
        "tiny": Config(
            lanes=16,
            units=1,
            weights=4096,
            neurons=32,
            inputs=128,
            classes=16,
            output_weights=512,
            hidden_per_cycle=1,
            classes_per_cycle=2,
            modes=("cityblock",),
        ),
        "small": Config(),
        "deep": Config(
            units=16,
            inputs=2048,
            output_weights=4096,
            hidden_per_cycle=4,
            classes_per_cycle=2,
            neighbours=1,
            modes=("cityblock", "rce", "knn"),
            save_rams=True,
            layers=12,
            one_distance=True,
            coefficients=169,
        ),
        "full": Config(
            lanes=1024,
            units=16,
            weights=524288,
            output_weights=20480,
            hidden_per_cycle=4,
            classes_per_cycle=10,
        ),
        "fast": Config(
            bits=3,
            lanes=512,
            units=16,
            samples=4,
            port_bits=64,
            weights=262144,
            inputs=256,
            classes=32,
            output_weights=20480,
            hidden_per_cycle=8,
            classes_per_cycle=10,
            neighbours=1,
            modes=("cityblock", "rce", "knn"),
            one_distance=True,
        ),
    }
)


def fit(shape: Shape, /, lanes: int = PRESETS["tiny"].lanes, **given: Any) -> Config:
    """A core of one unit, with only the mode and the memory that a model needs.

    ``given`` sets other fields of ``Config``, and the memories follow them.
    """
    tiny, layers = PRESETS["tiny"], shape.layers
    lanes = as_integer("lanes", lanes, WORD_BYTES, MAX_LANES)
    slot = as_integer("hidden_per_cycle", given.get("hidden_per_cycle", 1), 1, MAX_PER_CYCLE)
    # Enough classes a cycle that the output layer keeps up with the fabric, which spends a cycle on
    # each chunk of the inputs.
    width = min(ceil_div(shape.classes, ceil_div(shape.inputs, lanes)), tiny.classes_per_cycle)
    width = as_integer("classes_per_cycle", given.get("classes_per_cycle", width), 1, MAX_PER_CYCLE)
    sizes: dict[str, Any] = {
        "lanes": max(lanes, 2 * WORD_BYTES) if layers else lanes,
        "bits": shape.bits,
        "inputs": max([shape.inputs, *(layer.inputs for layer in layers)]),
        "classes": max(shape.classes, MIN_CLASSES),
        "classes_per_cycle": width,
        "neighbours": max(shape.neighbours, 1),
        "modes": (shape.kind.name,),
        **_products(shape),
    }
    # Padding depends on the geometry. So make a core with the largest memories, then shrink them.
    roomy: dict[str, Any] = {"neurons": MAX_NEURONS, "weights": MAX_WEIGHTS}
    roomy["output_weights"] = slot * width
    roomy |= {"layers": len(layers), "activations": MAX_ACTIVATIONS} if layers else {}
    config = replace(tiny, **sizes | roomy | given)
    config = replace(config, **_memories(config, shape, "neurons" in given) | given)
    return replace(fit_front_end(config, shape), **given) if shape.front_end else config


def _memories(config: Config, shape: Shape, neurons_given: bool) -> dict[str, Any]:
    """The least memories that hold a model, with its head grown to fill any ``neurons`` given."""
    layers, footprint = shape.layers, Footprint(config, shape)
    first, slot = footprint.first_slot * config.hidden_per_cycle, config.hidden_per_cycle
    if neurons_given and shape.has_neurons:
        shape = replace(shape, neurons=max(shape.neurons, config.neurons - first))
    own = max(shape.neurons, 1) if shape.has_neurons else 0
    sizes = {
        "neurons": first + own if own else max(first, footprint.feature_slots * slot),
        "weights": config.weights_for(shape),
        "output_weights": max(config.output_weights_for(shape), config.multipliers),
    }
    if layers:
        values = (each.source.size + each.output.size for each in layers)
        least = max(MIN_ACTIVATIONS, 4 * config.beat, *values)
        sizes["activations"] = 1 << (least - 1).bit_length()
        sizes["pooled_neurons"] = max([1, *(each.neurons for each in layers if each.reduces)])
    return sizes


def _products(shape: Shape) -> dict[str, Any]:
    """The fields of a core that runs only the model's product."""
    return {"one_distance": shape.distances == 1, "two_distances": shape.distances == 2}


def fit_front_end(config: Config, shape: Shape) -> Config:
    """The same core with a front end that just holds a model's, and a frame more of history."""
    assert shape.front_end is not None
    values = max(MIN_HISTORY, shape.width + shape.front_end.frame_inputs + HISTORY_SLACK)
    return replace(
        config,
        coefficients=shape.front_end.records,
        scratch=shape.front_end.scratch,
        history=1 << (values - 1).bit_length(),
    )


def with_room(shape: Shape) -> Shape:
    """What ``fit`` holds for a sensor's streams: a model that learns has room for its lessons."""
    if not shape.kind.family.learns:
        return shape
    neurons = min(shape.neurons + SPARE_PROTOTYPES, MAX_NEURONS)
    return replace(shape, neurons=neurons, classes=max(shape.classes, TAUGHT_CLASSES))


def fit_streams(shape: Shape, lanes: int = PRESETS["tiny"].lanes) -> Config:
    """Preset ``fit`` for a sensor's streams."""
    return fit(with_room(shape), lanes)


def with_sensor(config: Config, shape: Shape | None) -> Config:
    """The core for ``--sensor``. One with no front end gets the model's, or else ``deep``'s."""
    if not config.coefficients:
        usual = replace(config, coefficients=PRESETS[LAYERS_PRESET].coefficients)
        config = fit_front_end(config, shape) if shape else usual
    return checked_config(config, shape)


def without_host(config: Config, shape: Shape) -> Config:
    """The core for ``--no-host``, less what its one model does not use."""
    config = checked_config(fit_front_end(config, shape), shape)
    modes, layers = (shape.kind.name,), len(shape.layers)
    return replace(config, modes=modes, layers=layers, port_bits=WORD_BITS, **_products(shape))


def default_preset(shape: Shape | None) -> str:
    is_deep = shape is not None and (shape.layers or shape.distances == 1)
    return LAYERS_PRESET if is_deep else DEFAULT_PRESET


def explain_misfit(config: Config, shape: Shape) -> str | None:
    """Why a model does not fit and which preset would do, or None if it fits."""
    limit = config.misfit(shape)
    if limit is None:
        return None
    for name, preset in PRESETS.items():
        if preset.misfit(shape) is None:
            return f"{limit}; preset '{name}' would hold it"
    with suppress(InputError):
        if not fit(shape).misfit(shape):
            return f"{limit}; preset 'fit' would hold it"
    return f"{limit}; no preset would hold it"


def checked_config(config: Config, shape: Shape | None) -> Config:
    """Return ``config``, or raise ``InputError`` if there is a model and it does not fit."""
    if shape is not None and (reason := explain_misfit(config, shape)):
        raise InputError(reason)
    return config
