"""What the store holds. The families' declarations and the configuration give every width."""

from collections.abc import Sequence
from typing import Any

from amaranth import Value
from amaranth.hdl import ShapeLike
from amaranth.lib import wiring
from amaranth.lib.data import StructLayout
from amaranth.lib.wiring import In, Out

from ni1000.hdl.blocks import layouts
from ni1000.hdl.blocks.banked_memory import Geometry
from ni1000.hdl.blocks.layouts import Row, index
from ni1000.hdl.front_end.payloads import chunk_layout, norm_range
from ni1000.spec import formats
from ni1000.spec.config import Config
from ni1000.spec.family import Family
from ni1000.spec.image_layout import HIDDEN_UNIT
from ni1000.spec.shape import Per
from ni1000.spec.words import WORD_BITS, WORD_BYTES

# An image passes a byte a cycle, together with the whole word that the byte is in. A word is thus
# steady for four cycles, so a registered check of it is ready by its last byte.
IMAGE_BYTE = StructLayout({"word": WORD_BITS, "byte_index": range(WORD_BYTES), "byte": 8})

LOAD_PROGRESS = StructLayout(
    {
        "complete": 1,  # the image's CRC word has passed
        "excess": 1,  # something followed it
        "illegal": 1,  # a field was out of range, or a reserved bit was set
    }
)

# The memory of the image's front end, as a load or a save sees it.
SECTION = wiring.Signature(
    {
        "step": Out(1),  # moves on to the next word
        "writes": Out(1),  # and first stores `word`
        "word": Out(WORD_BITS),
        "illegal": In(1),  # that has a value past its limit, or a reserved bit; it lags by a cycle
        "at_last": In(1),  # the word is the section's last; it lags `step` by 2 cycles
        "reading": Out(1),  # takes the read port, to give the word on `found` 3 cycles later
        "found": In(WORD_BITS),
    }
)


def shape_layout(config: Config) -> StructLayout:
    """The loaded model's ``Shape``. Sizes are held as the last index, which is one less."""
    layers = {
        "layered": 1,  # it has layers
        "last_value": index(config.width),  # of a request's vector
        # An output layer after layers takes each position's channels in slots of their own.
        # `last_neuron` then counts that padding too, and the head is `empty`.
        "last_channel": index(config.neurons),
    }
    return StructLayout(
        {
            "last_input": index(config.inputs),
            "last_neuron": index(config.neurons),
            "last_class": range(config.classes),
            "largest": config.bits - 1,  # the largest magnitude that the model's bits allow
            "kind": max(config.kinds) + 1,  # one-hot
            "neighbours": range(config.ranks + 1),
            "empty": 1,  # it has no neurons; the fabric then runs one dummy neuron
            **(layers if config.layers else {}),
            **({"one_distance": 1} if config.one_distance else {}),
            **({"front_end": 1} if config.coefficients else {}),
        }
    )


def last_value(shape: Any) -> Value:
    """The length of a request's vectors, less one."""
    return shape.last_value if "last_value" in shape.shape().members else shape.last_input


def layer_layout(config: Config) -> StructLayout:
    """A ``Layer`` and its place in the memories: what the fabric is to compute."""
    return StructLayout(
        {
            "last_input": index(config.inputs),  # the number of inputs, less one
            "last_neuron": index(config.neurons),  # the number of neurons, less one
            "first_row": index(config.weight_rows),  # where it begins in the weight memory
            "first_slot": index(config.slots),  # and in the memories of norms and records
        }
    )


def place_layout(config: Config) -> StructLayout:
    """Where a new neuron goes: its index in its layer, and its first row. ``full`` if none fits."""
    return StructLayout(
        {"neuron": range(config.neurons + 1), "row": range(config.weight_rows + 1), "full": 1}
    )


def fields_layout(config: Config, family: Family, per: Per) -> StructLayout:
    """A family's settings, record or class record, each field as wide as this core needs."""
    members: dict[str, ShapeLike] = {}
    for name, form in family.layout.part(per).fields.items():
        limit = family.layout.limits.get(name)
        members[name] = range(getattr(config, limit.high) + 1) if limit else layouts.number(form)
    return StructLayout(members)


def settings_layout(config: Config) -> StructLayout:
    """The settings of each family, under its name."""
    return StructLayout({f.name: fields_layout(config, f, Per.ONCE) for f in config.families})


def record_bits(config: Config) -> int:
    """The width of a neuron's record. The families share one memory, so it is the widest's."""
    sizes = [fields_layout(config, family, Per.NEURON).size for family in config.families]
    return max(*sizes, layouts.word(HIDDEN_UNIT).size if config.layers else 0)


def shared_record_bits(config: Config) -> int:
    """The top bits of a record that are kept in the output layer's memory, if any are.

    A model with an output layer never uses them, and a model that uses them has no output layer.
    """
    families = [family for family in config.families if family.layout.has_output_layer]
    if not (config.save_rams and families):
        return 0
    used = max(fields_layout(config, family, Per.NEURON).size for family in families)
    return record_bits(config) - max(used, layouts.word(HIDDEN_UNIT).size)


def output_memory(config: Config, init: Sequence[int] = ()) -> Geometry:
    """The output layer's weights: a bank for each class of a pass."""
    return Geometry(
        output_weights_layout(config), config.classes_per_cycle, config.output_rows, init
    )


def records_layout(config: Config) -> Row:
    """The records of one slot."""
    return Row(record_bits(config), config.hidden_per_cycle)


def record_write_layout(config: Config) -> StructLayout:
    return layouts.bank_write(record_bits(config), config.hidden_per_cycle, config.slots)


def output_weights_layout(config: Config) -> Row:
    """One class's weights for the neurons of one slot."""
    return Row(layouts.number(formats.OUTPUT_WEIGHT), config.hidden_per_cycle)


def weights_port(config: Config) -> wiring.Signature:
    """One cluster's share of the weight memory: a chunk for each of its units."""
    return layouts.read_port(config.weight_rows, Row(chunk_layout(config), config.hidden_per_cycle))


def norms_port(config: Config) -> wiring.Signature:
    """``sum(|w|)`` for each neuron of a slot."""
    return layouts.read_port(config.slots, Row(norm_range(config), config.hidden_per_cycle))
