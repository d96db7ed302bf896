"""Choosing the device to build for, and the core for a device."""

import logging
from dataclasses import replace

from ni1000.flow import area
from ni1000.flow.board import Board
from ni1000.flow.families import DEVICES
from ni1000.flow.family import Device
from ni1000.spec.config import Config
from ni1000.spec.errors import InputError
from ni1000.spec.preset_option import base_of
from ni1000.spec.presets import DEFAULT_PRESET, FIT, PRESETS, fit, fit_streams
from ni1000.spec.shape import Shape

log = logging.getLogger(__name__)

# The device that each preset is sized for, and its default clock if that is not the device's.
PRESET_DEVICES = {"tiny": "up5k", "small": "25f", "deep": "25f", "full": "85f", "fast": "85f"}
PRESET_CLOCKS_MHZ = {"deep": 100, "fast": 130}
DEFAULT_DEVICE = "85f"  # for any other core: the largest that a board here has
# With fit's usual 16, a core for RCE or for 8 bits overfills an iCE40UP5K.
FEWEST_LANES = 4


def choose_device(preset: str, board: Board | None, device: str | None) -> Device:
    """The device that was asked for, or else the one that the preset is sized for.

    If the board is not sold with that one, or the preset has none, it is the board's default, or
    ``DEFAULT_DEVICE`` with no board. Its default clock is one that the preset reaches.
    """
    offered = board.devices if board else (DEFAULT_DEVICE, *DEVICES)
    base = base_of(preset)
    meant = PRESET_DEVICES.get(base)

    def like(name: str | None) -> str | None:
        """The offered device of this name, or else its die with SerDes: um5g-85f for 85f."""
        return next((each for each in offered if name in (each, each.rpartition("-")[2])), None)

    if board and device and not like(device):
        raise InputError(f"device is {device}, but board {board.name} has {' or '.join(offered)}")
    chosen = DEVICES[like(device or meant) or offered[0]]
    own = PRESET_CLOCKS_MHZ.get(base)
    is_meant = meant and chosen.capacity == DEVICES[meant].capacity
    is_reached = own and (is_meant or own < (chosen.clock_mhz or 0))
    return replace(chosen, clock_mhz=own) if is_reached else chosen


def default_goal(preset: str, config: Config, has_board: bool) -> str:
    """What synthesis optimises for, if the user does not say."""
    if base_of(preset) == FIT and not has_board:  # it is meant to take little of a larger design
        return "area"
    return "balance" if config.save_rams else "speed"  # such a core is short of LUTs too


def smaller_core(device: Device, preset: str, shape: Shape | None) -> Config | None:
    """On a device too small for the default ``preset``, a core that holds the model."""
    usual = PRESETS.get(preset, PRESETS[DEFAULT_PRESET])
    meant, has = DEVICES[PRESET_DEVICES.get(preset, "25f")].capacity, device.capacity
    if has.brams >= meant.brams and not area.excess(area.least_area(usual, device.family), device):
        return None
    if preset == FIT:
        assert shape is not None
        return fit_streams(shape, FEWEST_LANES)
    note = f"Note: the {device.title} cannot hold preset {preset}, so this is preset %s"
    if shape is None or not PRESETS["tiny"].misfit(shape):
        log.warning(note, "tiny")
        return PRESETS["tiny"]
    config = (fit_streams if shape.front_end else fit)(shape, FEWEST_LANES)
    log.warning(note, f"fit, with {config.lanes} lanes")
    return config
