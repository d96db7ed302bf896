"""What a layer gives."""

from amaranth.lib.data import StructLayout

from ni1000.hdl.blocks.layouts import Row, number
from ni1000.hdl.fabric.payloads import slot_layout
from ni1000.spec import formats
from ni1000.spec.config import Config


def activations_layout(config: Config) -> Row:
    """For each neuron of a slot: a hidden unit's output, or whether a prototype fires."""
    return Row(number(formats.SIGMOID_OUTPUT), config.hidden_per_cycle)


def outputs_layout(config: Config) -> StructLayout:
    """A slot of a layer's activations. The other fields are those of ``slot_layout``."""
    slot = slot_layout(config).members
    place = {name: slot[name] for name in ("live", "index", "last", "position")}
    return StructLayout({"hidden": activations_layout(config), **place})
