"""The core that a command takes when it has no ``--preset``."""

import logging

from ni1000.spec.config import Config
from ni1000.spec.presets import DEFAULT_PRESET, LAYERS_PRESET, PRESETS
from ni1000.spec.shape import Shape

log = logging.getLogger(__name__)


def note_default(given: str | None, config: Config, shape: Shape | None) -> None:
    """Say so if the model, and not the user, chose another core than the usual one."""
    if given is None and shape is not None and config == PRESETS[LAYERS_PRESET]:
        has = "layers" if shape.layers else "products of one distance"
        note = "Note: the model has %s, so this is preset %s, not %s"
        log.warning(note, has, LAYERS_PRESET, DEFAULT_PRESET)
