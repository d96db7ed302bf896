"""The cycles that a sample's layers take, summed from the blocks' own figures."""

from collections import deque
from typing import NamedTuple

from ni1000.hdl.fabric.fabric import Fabric
from ni1000.hdl.fabric.input_buffer import InputBuffer
from ni1000.hdl.front_end.assembler import Assembler
from ni1000.hdl.layers.dense import DenseLayer
from ni1000.hdl.layers.loop import Loop
from ni1000.hdl.layers.pooling import Pooling
from ni1000.hdl.layers.runner import Runner
from ni1000.hdl.store.cursor import Cursor
from ni1000.spec.config import Config
from ni1000.spec.layer_shape import LayerShape
from ni1000.spec.shape import Shape
from ni1000.spec.words import ceil_div, words_for


class Schedule(NamedTuple):
    """Cycles, counted from the one in which the core takes a sample's first word."""

    starts: list[int]  # of each layer, and then of the head
    last_slot: int  # the head gets its last slot
    vacant: int  # the core can take the next sample


def schedule(config: Config, shape: Shape, is_first: bool, first_room: int = 0) -> Schedule:
    """For a request's first sample, or for a later one. Nothing stalls it."""
    arriving, change = Assembler.latency - 1, Cursor.latency_for(config) + 1
    # The reset that starts a request takes the cursor to the first layer. Later, a sample does.
    ready = change - 1 if is_first else arriving + change
    starts = [max(arriving + words_for(shape.width), ready) + Runner.latency]
    last_activation = 0
    for each in shape.layers:
        last_slot = _last_slot(config, shape, each, starts[-1])
        last_activation = last_slot + DenseLayer.latency_for(config)
        starts.append(last_activation + Loop.output_latency + change + Runner.latency)
    if not shape.has_neurons:
        return Schedule(starts, last_activation + Pooling.latency, starts[-1])
    last_slot = _last_slot(config, shape, None, starts[-1], first_room)
    return Schedule(starts, last_slot, last_slot + Runner.latency)


def _last_slot(
    config: Config, shape: Shape, each: LayerShape | None, start: int, first_room: int = 0
) -> int:
    """The cycle of the last slot of a layer, or of the head's neurons.

    The scanner, the banks or the fabric may set the pace.
    """
    layer = each.layer if each else shape.layer
    runs, patches = (each.kernel[0], each.grid.positions) if each else (1, 1)
    run, size = layer.inputs // runs, Fabric.batch_size(config, shape)
    beats, last_beat = runs * ceil_div(run, config.beat), (run - 1) % config.beat + 1
    straddles = last_beat > (layer.inputs - 1) % config.unit_lanes + 1
    # From a patch's first beat until the input buffer has all of it. The front end adds a cycle.
    filling = beats - 1 + Loop.patch_latency + straddles + 1 + InputBuffer.filling_latency
    period = Fabric.batch_cycles(config, layer)
    idle = max(config.drain_cycles - layer.chunks(config), 0)
    # From a batch's start until its banks of the input buffer are free again.
    using = period - idle - 1 + InputBuffer.freeing_latency
    sending = layer.groups(config) * config.group_slots  # for each vector, out of a `Reorder`

    # The cycles in which the latest patch and the latest batch began, and that batch's patches.
    scanned, begun, batch, last_slot = start + Loop.start_latency - beats, -period, size, -sending
    freed = deque([0] * InputBuffer.banks(config) * size)
    for _ in range(patches):
        scanned = max(scanned + beats, freed.popleft())
        if batch == size or scanned + filling > begun:
            begun, batch = max(scanned + filling, begun + period), 0
        alone = Fabric.last_slot(config, layer, begun - InputBuffer.filling_latency, first_room)
        last_slot, batch = max(alone, last_slot + sending), batch + 1
        freed.append(begun + using)
    return last_slot
