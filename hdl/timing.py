"""A core's latency and throughput for a model, summed from its blocks' own figures.

The tests check them against the simulated core.
"""

from dataclasses import replace
from itertools import pairwise

from ni1000.hdl.blocks.skid_buffer import SkidBuffer
from ni1000.hdl.bus.lookahead import Lookahead
from ni1000.hdl.fabric.fabric import Fabric
from ni1000.hdl.front_end.front_end import FrontEnd
from ni1000.hdl.front_end.raw.filters import Filters
from ni1000.hdl.front_end.raw.levels import Levels
from ni1000.hdl.front_end.raw.path import QUEUE
from ni1000.hdl.front_end.raw.payloads import PHASES
from ni1000.hdl.front_end.raw.scaler import Scaler
from ni1000.hdl.front_end.raw.windows import Windows
from ni1000.hdl.heads.head import head_of
from ni1000.hdl.layers.timing import schedule
from ni1000.hdl.protocol.collector import Collector
from ni1000.hdl.protocol.decoder import Decoder
from ni1000.hdl.sensor.dispatcher import Dispatcher
from ni1000.spec.config import Config
from ni1000.spec.front_end import HISTORY_SLACK
from ni1000.spec.packets import HEADER_WORDS
from ni1000.spec.shape import Shape
from ni1000.spec.words import ceil_div, words_for

# From a request's last result to its trailer: `answered`, the count of vectors in flight, `done`,
# the decoder's state, and the outcome.
TO_TRAILER = 5


def latency(config: Config, shape: Shape) -> int:
    """From a request's first word to its first result, in an idle core.

    With wide ports, it is for a request of one vector, whose result leaves with the trailer.
    """
    head = head_of(shape.kind.family)
    # The datapath's cycle 0 is the first after its reset, in which it takes the first word.
    if shape.layers:
        last_slot = schedule(config, shape, True, head.first_room(config, shape)).last_slot
    else:
        words, width = words_for(shape.inputs), config.port_words
        # No leap takes a word of the packet's last transfer.
        leaps = max((HEADER_WORDS + words - 1) // width * width - HEADER_WORDS, 0) // width
        last_chunk = words - leaps * (width - 1) - 1 + FrontEnd.latency_for(config)
        last_slot = Fabric.last_slot(
            config, shape.layer, last_chunk, head.first_room(config, shape)
        )
    datapath = head.first_word(config, shape, last_slot) + Collector.latency
    wide = Lookahead.latency + TO_TRAILER if config.port_words > 1 else 0
    return SkidBuffer.latency + Decoder.latency + datapath + wide + SkidBuffer.latency


def input_cycles(config: Config, shape: Shape) -> int:
    """The cycles that a vector takes at the port. Its words leap while they fill a transfer."""
    words = words_for(shape.width)
    return words if shape.layers else sum(divmod(words, config.port_words))


def least_cycles(config: Config, shape: Shape) -> int:
    """What the slowest stage takes for a sample: a lower bound on the steady state."""
    head = head_of(shape.kind.family).cycles(config, shape)
    if shape.layers:
        return max(schedule(config, shape, False).vacant, head)
    return max(input_cycles(config, shape), Fabric.cycles(config, shape), head)


def value_cycles(shape: Shape, is_fixed: bool) -> int:
    """The least cycles between the values of one reading. The queue holds a short one."""
    assert shape.front_end is not None
    return 1 if is_fixed or shape.front_end.channels <= QUEUE else PHASES


def reading_cycles(config: Config, shape: Shape, is_fixed: bool) -> int:
    """Readings this many cycles apart never overrun, if each answer is taken and no host is busy.

    It is a bound: it lets no window overlap the next, and a model that learns fills its memory.
    """
    if shape.kind.family.learns:
        shape = replace(shape, neurons=config.capacity_for(shape))
    front = shape.front_end
    assert front is not None
    scaling = Scaler.most_latency + 2 * PHASES
    # The work for each reading, and the further work at the end of each frame.
    if front.bands:
        per_reading = front.channels * max(PHASES * front.bands, Filters.latency)
        per_frame = Filters.latency + Levels.cycles(front) + scaling
    else:
        per_reading = front.channels * (1 if is_fixed else PHASES)
        per_frame = PHASES * front.mixtures + scaling if front.mixtures else 0
    # From a window's last value until the datapath has all of it, and until it is answered.
    to_sent = shape.width + Windows.latency + Dispatcher.overhead + scaling
    to_answered = to_sent + latency(config, shape) + 3 * shape.neighbours
    longest_wait = per_reading + per_frame + per_reading * bool(front.bands)
    spare_frames = (config.history - HISTORY_SLACK - shape.width) // front.frame_inputs
    return max(
        per_reading + ceil_div(per_frame, front.frame),  # the work keeps up on average
        ceil_div(longest_wait, QUEUE // front.channels + 1),  # the queue never fills
        ceil_div(to_sent + per_frame, front.frame * (spare_frames + 1)),  # nor does the history
        ceil_div(to_answered, front.frame * front.hop),  # a window is answered before the next
    )


def part_cycles(config: Config, shape: Shape) -> list[int]:
    """The cycles that a sample spends in the input, in each layer, and in the head.

    With layers these follow one another, except that an output layer works beside the next sample.
    With none, the input overlaps the head too.
    """
    head = head_of(shape.kind.family).cycles(config, shape)
    if not shape.layers:
        return [input_cycles(config, shape), max(Fabric.cycles(config, shape), head)]
    starts, _, vacant = schedule(config, shape, False)
    parts = [end - start for start, end in pairwise([0, *starts])]
    return [*parts, vacant - starts[-1] if shape.has_neurons else head]
