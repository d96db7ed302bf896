"""A core's latency and throughput for a model, summed from its blocks' own figures.

The tests check them against the simulated core.
"""

from itertools import pairwise

from ni1000.hdl.blocks.skid_buffer import SkidBuffer
from ni1000.hdl.fabric.fabric import Fabric
from ni1000.hdl.front_end.front_end import FrontEnd
from ni1000.hdl.heads.head import head_of
from ni1000.hdl.layers.timing import schedule
from ni1000.hdl.protocol.collector import Collector
from ni1000.hdl.protocol.decoder import Decoder
from ni1000.spec.config import Config
from ni1000.spec.shape import Shape
from ni1000.spec.words import words_for


def latency(config: Config, shape: Shape) -> int:
    """From a request's first word to its first result, in an idle core."""
    head = head_of(shape.kind.family)
    # The datapath's cycle 0 is the first after its reset, in which it takes the first word.
    if shape.layers:
        last_slot = schedule(config, shape, True, head.first_room(config, shape)).last_slot
    else:
        last_chunk = words_for(shape.inputs) - 1 + FrontEnd.latency_for(config)
        last_slot = Fabric.last_slot(
            config, shape.layer, last_chunk, head.first_room(config, shape)
        )
    datapath = head.first_word(config, shape, last_slot) + Collector.latency
    return SkidBuffer.latency + Decoder.latency + datapath + SkidBuffer.latency


def least_cycles(config: Config, shape: Shape) -> int:
    """What the slowest stage takes for a sample: a lower bound on the steady state."""
    head = head_of(shape.kind.family).cycles(config, shape)
    if shape.layers:
        return max(schedule(config, shape, False).vacant, head)
    return max(words_for(shape.inputs), Fabric.cycles(config, shape.layer), head)


def part_cycles(config: Config, shape: Shape) -> list[int]:
    """The cycles that a sample spends in the input, in each layer, and in the head.

    With layers these follow one another, except that an output layer works beside the next sample.
    With none, the input overlaps the head too.
    """
    head = head_of(shape.kind.family).cycles(config, shape)
    if not shape.layers:
        return [words_for(shape.inputs), max(Fabric.cycles(config, shape.layer), head)]
    starts, _, vacant = schedule(config, shape, False)
    parts = [end - start for start, end in pairwise([0, *starts])]
    return [*parts, vacant - starts[-1] if shape.has_neurons else head]
