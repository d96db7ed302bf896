"""What passes between the blocks that cut out patches."""

from amaranth.lib.data import StructLayout

from ni1000.hdl.blocks.layouts import Row, index
from ni1000.hdl.front_end.payloads import POSITION, value_layout
from ni1000.spec.config import Config
from ni1000.spec.words import WORD_BYTES


def offset_range(config: Config) -> range:
    """A distance from the start of a layer's input. In the padding it is outside that input."""
    return range(-2 * config.activations, 2 * config.activations)


def origin_layout(config: Config) -> StructLayout:
    """A patch's first value is at ``line + column``. ``line`` is the start of a row."""
    offset = offset_range(config)
    return StructLayout({"line": offset, "column": offset, "position": POSITION})


def appended_layout(config: Config) -> StructLayout:
    """Values for the memory: the first ones of a row, those whose bit of ``live`` is set."""
    count = max(WORD_BYTES, config.hidden_per_cycle)
    return StructLayout({"values": Row(value_layout(config), count), "live": count})


def read_layout(config: Config) -> StructLayout:
    """A *beat*: consecutive values of one run of a patch."""
    return StructLayout(
        {
            "offset": index(config.activations),  # of its first value
            "inside": config.beat,  # a bit for each value that is to be read; the others are zero
            "last_place": range(config.beat),  # its length, less one
            "last": 1,  # it ends its patch
            "position": POSITION,
        }
    )


def beat_layout(config: Config) -> StructLayout:
    """The values of a read. They are rotated: the first is ``values[turn]``."""
    members = dict(read_layout(config).members)
    values = {"values": Row(value_layout(config), config.beat), "turn": range(config.beat)}
    return StructLayout(
        values | {name: members[name] for name in ("last_place", "last", "position")}
    )
