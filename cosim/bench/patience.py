"""The time-out: how many cycles with no transfer count as a hang."""

from ni1000.spec.config import Config
from ni1000.spec.shape import Shape

PATIENCE = 4096  # cycles, which is enough for a small core
LAYER_CHANGE = 100  # cycles to empty the pipeline after a layer
POSITION = 8  # cycles for the shortest patch to wait for a bank of the input buffer
LEVEL = 64  # cycles to compute one input of a frame


def patience(config: Config, shape: Shape | None = None) -> int:
    """The longest silence to allow in a load or a classification on this core, in cycles.

    Layers read their weights again at each position, so only the model can say how long they take.
    """
    cycles = config.weight_rows + config.slots + config.output_rows
    for each in shape.layers if shape else ():
        reads = each.kernel[0] + each.inputs // config.beat
        fabric = each.layer.rows(config) + each.layer.groups(config) * config.group_slots
        cycles += LAYER_CHANGE + each.grid.positions * (reads + fabric + POSITION)
    if shape and shape.front_end:  # a frame's levels, and a window
        cycles += shape.width + shape.front_end.frame_inputs * (LEVEL + shape.front_end.averaged)
    return PATIENCE + 2 * cycles
