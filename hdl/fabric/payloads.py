"""What the fabric gives, and what passes between its blocks."""

from amaranth.lib.data import StructLayout

from ni1000.hdl.blocks.layouts import Row, index
from ni1000.hdl.front_end.payloads import POSITION, norm_range
from ni1000.spec.config import Config


def probe_layout(config: Config) -> StructLayout:
    """A test input that replaces a chunk: the largest value of one sign in one lane, else zeros."""
    return StructLayout(
        {
            "enable": 1,  # replace the chunk
            "lane": range(config.unit_lanes),  # the one lane that is not zero
            "negative": 1,  # the sign of that lane's value
        }
    )


def both_sums_layout(config: Config) -> StructLayout:
    """The sums of ``min(|w|, |x|)`` where the signs agree, and where they differ."""
    return StructLayout({"agree": norm_range(config), "differ": norm_range(config)})


def sums_layout(config: Config) -> StructLayout:
    """The sums that a unit gives. ``sum(|w - x|)`` needs only ``agree``."""
    only_agree = StructLayout({"agree": norm_range(config)})
    return both_sums_layout(config) if config.sums_both else only_agree


def distance_range(config: Config) -> range:
    return range(2 * config.max_norm + 1)


def distances_layout(config: Config) -> StructLayout:
    """``sum(|w - x|)`` and ``sum(|w + x|)``. With one distance, ``plus`` is ``sum(|w|)``."""
    return StructLayout({"minus": distance_range(config), "plus": distance_range(config)})


def slot_layout(config: Config) -> StructLayout:
    """The distances of the neurons that leave the fabric in one cycle."""
    return StructLayout(
        {
            **({"input_norm": norm_range(config)} if config.one_distance else {}),
            **({"position": POSITION} if config.layers else {}),
            "neurons": Row(distances_layout(config), config.hidden_per_cycle),  # in order of index
            "live": config.hidden_per_cycle,  # a bit for each; clear for padding after the last
            "index": index(config.slots),  # counted from the layer's first slot
            "ends_group": 1,  # the last slot of its group
            "last": 1,  # the last slot of its vector
        }
    )
