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
from ni1000.spec.layer import Layer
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
        runs = each.kernel[0]
        last_slot = _last_slot(config, each.layer, runs, each.grid.positions, starts[-1])
        last_activation = last_slot + DenseLayer.latency_for(config)
        starts.append(last_activation + Loop.output_latency + change + Runner.latency)
    if not shape.has_neurons:
        return Schedule(starts, last_activation + Pooling.latency, starts[-1])
    last_slot = _last_slot(config, shape.layer, 1, 1, starts[-1], first_room)
    return Schedule(starts, last_slot, last_slot + Runner.latency)


def _last_slot(
    config: Config, layer: Layer, runs: int, patches: int, start: int, first_room: int = 0
) -> int:
    """The cycle of a layer's last slot. The scanner, the banks or the fabric may set the pace."""
    run, each = layer.inputs // runs, Fabric.cycles(config, layer)
    beats, last_beat = runs * ceil_div(run, config.beat), (run - 1) % config.beat + 1
    straddles = last_beat > (layer.inputs - 1) % config.unit_lanes + 1
    # The front end adds a cycle.
    filling = beats - 1 + Loop.patch_latency + straddles + 1 + InputBuffer.filling_latency
    idle = max(config.group_slots - layer.chunks(config), 0)
    using = each - idle - 1 + InputBuffer.freeing_latency
    scanned, begun = start + Loop.start_latency - beats, -each
    freed = deque([0] * InputBuffer.banks(config))
    for _ in range(patches):
        scanned = max(scanned + beats, freed.popleft())
        begun = max(scanned + filling, begun + each)
        freed.append(begun + using)
    return Fabric.last_slot(config, layer, begun - InputBuffer.filling_latency, first_room)
