"""From ``--preset``, which is a name or a TOML file, to a configuration."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from ni1000.spec.arguments import refusal
from ni1000.spec.config import Config
from ni1000.spec.errors import InputError
from ni1000.spec.presets import DEFAULT_PRESET, FIT, PRESETS, checked_config, fit
from ni1000.spec.shape import Shape
from ni1000.spec.toml_file import toml_table

# A file whose base is FIT needs no model if it sets all of these.
FROM_THE_MODEL = {"bits", "inputs", "neurons", "classes", "modes", "weights", "output_weights"}


def choose_config(preset: str, shape: Shape | None) -> Config:
    """The configuration that ``--preset`` names, checked against the model if there is one."""
    return checked_config(named_config(preset, shape), shape)


def named_config(preset: str, shape: Shape | None) -> Config:
    """The same without the check. Only ``fit`` looks at the model."""
    with _settings(preset) as (base, given):
        if base != FIT:
            return replace(PRESETS[base], **given)
        if shape is not None:
            return fit(shape, **given)
        if not given.keys() >= FROM_THE_MODEL:
            raise InputError("preset 'fit' sizes the core for a model: give one with --model")
        return replace(PRESETS["tiny"], **given)


def base_of(preset: str) -> str:
    """The name of the preset itself, or of a file's ``base``. A file without one gives ``""``."""
    with _settings(preset, "") as (base, _):
        return base


@contextmanager
def _settings(preset: str, default: str = DEFAULT_PRESET) -> Iterator[tuple[str, dict[str, Any]]]:
    """A preset's name, and the fields that a file sets on top of it."""
    names = (*PRESETS, FIT)
    if preset.lower() in names:
        yield preset.lower(), {}
        return
    if not Path(preset).is_file():
        listed = ", ".join(PRESETS)
        raise InputError(f"preset {preset!r} is neither {listed} nor fit, and no such file exists")
    with toml_table(Path(preset), ["base", *(field.name for field in fields(Config))]) as table:
        if "base" in table and str(table["base"]).lower() not in names:
            raise refusal("base", table["base"], f"one of {', '.join(names)}")
        yield table.pop("base", default).lower(), table
