"""A built-in model: what a load would leave in the memories and the registers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ni1000.hdl.store.payloads import fields_layout, record_bits
from ni1000.hdl.store.plan import planned_table
from ni1000.spec import formats
from ni1000.spec.config import Config
from ni1000.spec.errors import InputError
from ni1000.spec.footprint import Footprint
from ni1000.spec.formats import Integers
from ni1000.spec.front_end import FrontEndImage
from ni1000.spec.image import HasImage, Image, crc_of
from ni1000.spec.image_layout import OUTPUT_WEIGHTS
from ni1000.spec.presets import checked_config
from ni1000.spec.shape import Per
from ni1000.spec.words import ceil_div


@dataclass(frozen=True, kw_only=True)
class Contents:
    """The rows of each memory, and the fields of each register. The default is no model."""

    state: Mapping[str, Any] = field(default_factory=dict)  # of ModelState
    settings: Mapping[str, Mapping[str, int]] = field(default_factory=dict)  # by family
    weights: Sequence[int] = ()
    norms: Sequence[int] = ()
    records: Sequence[int] = ()
    output_weights: Sequence[int] = ()
    class_records: Sequence[int] = ()
    table: Sequence[int] = ()  # of layers
    front_end: FrontEndImage | None = None
    fixed: bool = False  # nothing can load another model, or read this one back


EMPTY = Contents()


def check_arguments(config: object, model: object) -> None:
    if not isinstance(config, Config):
        raise InputError(f"config is {config!r}, but must be a Config, such as PRESETS['small']")
    if model is not None and not hasattr(model, "image_for"):
        raise InputError(f"model is {model!r}, but must be a Model, such as load_model gives")


def built_in(config: Config, model: HasImage | None, fixed: bool = False) -> Contents:
    if model is None:
        return EMPTY
    image = model.image_for(config)
    checked_config(config, image.shape)
    family, layers = image.shape.kind.family, image.shape.layers
    parts = [(each.weights, each.rows()[:, -1].tolist()) for each in image.layers]
    rows, norms, records = [], [], []
    for vectors, own_records in [*parts, (image.weights, _records(config, image, Per.NEURON))]:
        weights = vectors.astype(np.int64)
        values = np.abs(weights) | (weights < 0) << config.bits - 1
        rows += _dealt(values, config.bits, config.unit_lanes, config.units)
        norms += _slots(config, np.abs(weights).sum(axis=1).tolist(), config.max_norm.bit_length())
        records += _slots(config, own_records, record_bits(config))
    names = family.layout.part(Per.ONCE).fields
    return Contents(
        state=_state(config, image),
        settings={family.name: {name: int(getattr(image, name)) for name in names}},
        weights=rows,
        norms=norms,
        records=records,
        table=planned_table(config, layers) if layers else (),
        front_end=image.front_end,
        fixed=fixed,
        **(_output_layer(config, image) if family.layout.has_output_layer else {}),
    )


def _state(config: Config, image: Image) -> dict[str, Any]:
    shape = image.shape
    footprint = Footprint(config, shape)
    free_row = footprint.first_row + shape.neurons // config.units * shape.layer.chunks(config)
    more = {"one_distance": int(shape.distances == 1)} if config.one_distance else {}
    if config.coefficients:
        more["front_end"] = int(shape.front_end is not None)
    if config.layers:
        more |= {"layered": int(bool(shape.layers)), "last_value": shape.width - 1}
        more["last_channel"] = (shape.layers[-1] if shape.layers else shape.layer).neurons - 1
    if not shape.has_neurons:
        more["last_neuron"] = footprint.feature_slots * config.hidden_per_cycle - 1
    return {
        "shape": {
            "last_input": shape.inputs - 1,
            "last_neuron": shape.layer.neurons - 1,
            "last_class": shape.last_class,
            "largest": formats.largest_value(shape.bits),
            "kind": 1 << shape.kind,
            "neighbours": shape.neighbours,
            "empty": int(shape.neurons == 0),
            **more,
        },
        "free": {"neuron": shape.neurons, "row": free_row},
        "crc": crc_of(image.encode()),
        "loaded": 1,
    }


def _output_layer(config: Config, image: Image) -> dict[str, Any]:
    weights, bits = getattr(image, OUTPUT_WEIGHTS.name), formats.OUTPUT_WEIGHT.bits
    if image.layers:  # each position begins a slot
        output = image.shape.layers[-1].output
        padding = (0, 0), (0, 0), (0, -output.channels % config.hidden_per_cycle)
        by_position = weights.reshape(len(weights), output.positions, output.channels)
        weights = np.pad(by_position, padding).reshape(len(weights), -1)
    biases = _records(config, image, Per.CLASS)
    if config.pairs_products:  # see heads/mlp/pairing.py
        even = np.pad(weights.astype(np.int64), ((0, 0), (0, weights.shape[1] % 2)))
        crossed = (even[:, ::2] * even[:, 1::2]).sum(axis=1)
        biases = (vars(image)["output_bias"] - crossed).tolist()
    return {
        "output_weights": _dealt(weights, bits, config.hidden_per_cycle, config.classes_per_cycle),
        "class_records": biases,
    }


def _records(config: Config, image: Image, per: Per) -> list[int]:
    """The bits of each neuron's record, or of each class's."""
    layout = fields_layout(config, image.shape.kind.family, per)
    columns = (
        (getattr(image, name).astype(object) % (1 << place.width)) << place.offset
        for name, place in layout
    )
    return [int(sum(fields)) for fields in zip(*columns, strict=True)]


def _slots(config: Config, values: Sequence[int], bits: int) -> list[int]:
    """The rows of a memory with one value for each neuron."""
    count = config.hidden_per_cycle
    slots = (values[start : start + count] for start in range(0, len(values), count))
    return [sum(value << n * bits for n, value in enumerate(slot)) for slot in slots]


def _dealt(vectors: Integers, bits: int, per_row: int, banks: int) -> list[int]:
    """The rows of a banked memory: ``banks`` vectors side by side, ``per_row`` values of each."""
    count, length = vectors.shape
    groups, depth = ceil_div(count, banks), ceil_div(length, per_row)
    padded = np.zeros((groups * banks, depth * per_row), np.int64)
    padded[:count, :length] = vectors
    rows = padded.reshape(groups, banks, depth, per_row).swapaxes(1, 2).reshape(-1, banks * per_row)
    packed = (np.packbits(row[:, None] >> np.arange(bits) & 1, bitorder="little") for row in rows)
    return [int.from_bytes(row.tobytes(), "little") for row in packed]
