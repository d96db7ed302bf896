"""The core that a command's options ask for."""

import logging
from argparse import Namespace

from ni1000.golden.model import Model
from ni1000.spec.config import Config
from ni1000.spec.errors import InputError
from ni1000.spec.image import raw_shape
from ni1000.spec.preset_option import choose_config, named_config
from ni1000.spec.presets import (
    DEFAULT_PRESET,
    FIT,
    LAYERS_PRESET,
    PRESETS,
    default_preset,
    with_room,
    with_sensor,
    without_host,
)
from ni1000.spec.shape import Shape

log = logging.getLogger(__name__)


def has_streams(arguments: Namespace) -> bool:
    return bool(arguments.sensor or arguments.no_host)


def shape_for(arguments: Namespace, model: Model | None) -> Shape | None:
    """The model's shape. With a sensor's streams, it includes the front end."""
    if arguments.no_host and model is None:
        raise InputError("a core with no host cannot load a model: give one with --model")
    for option in ("window", "wishbone"):
        if arguments.no_host and getattr(arguments, option, False):
            raise InputError(f"a core with no host has no registers, so it cannot have --{option}")
    if model is None:
        return None
    return raw_shape(model) if has_streams(arguments) else model.image.shape


def preset_for(arguments: Namespace, shape: Shape | None) -> str:
    usual = LAYERS_PRESET if arguments.sensor else default_preset(shape)
    usual = FIT if arguments.no_host else usual
    return usual if arguments.preset is None else arguments.preset


def config_for(arguments: Namespace, shape: Shape | None) -> Config:
    preset = preset_for(arguments, shape)
    if not has_streams(arguments):
        config = choose_config(preset, shape)
        _note_default(arguments.preset, config, shape)
        return config
    return with_streams(arguments, named_config(preset, shape and with_room(shape)), shape)


def with_streams(arguments: Namespace, config: Config, shape: Shape | None) -> Config:
    """The core as ``--sensor`` or ``--no-host`` changes it."""
    if arguments.no_host:
        assert shape is not None
        return without_host(config, shape)
    return with_sensor(config, shape) if arguments.sensor else config


def _note_default(given: str | None, config: Config, shape: Shape | None) -> None:
    """Say so if the model, and not the user, chose another core than the usual one."""
    if given is None and shape is not None and config == PRESETS[LAYERS_PRESET]:
        has = "layers" if shape.layers else "products of one distance"
        note = "Note: the model has %s, so this is preset %s, not %s"
        log.warning(note, has, LAYERS_PRESET, DEFAULT_PRESET)
