"""A core's latency and throughput for a model, summed from its blocks' own figures.

The tests check them against the simulated core.
"""

from ni1000.hdl.blocks.skid_buffer import SkidBuffer
from ni1000.hdl.fabric.fabric import Fabric
from ni1000.hdl.front_end.front_end import FrontEnd
from ni1000.hdl.heads.head import head_of
from ni1000.hdl.protocol.collector import Collector
from ni1000.hdl.protocol.decoder import Decoder
from ni1000.spec.config import Config
from ni1000.spec.shape import Shape
from ni1000.spec.words import words_for


def latency(config: Config, shape: Shape) -> int:
    """From a request's first word to its first result, in an idle core."""
    head = head_of(shape.kind.family)
    # The datapath's cycle 0 is the first after its reset, in which it takes the first word.
    last_chunk = words_for(shape.inputs) - 1 + FrontEnd.latency_for(config)
    last_slot = Fabric.last_slot(config, shape.layer, last_chunk, head.first_room(config, shape))
    datapath = head.first_word(config, shape, last_slot) + Collector.latency
    return SkidBuffer.latency + Decoder.latency + datapath + SkidBuffer.latency


def least_cycles(config: Config, shape: Shape) -> int:
    """What the slowest stage takes for a sample: a lower bound on the steady state."""
    head = head_of(shape.kind.family).cycles(config, shape)
    return max(words_for(shape.inputs), Fabric.cycles(config, shape.layer), head)
