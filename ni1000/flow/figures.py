"""The area and Fmax that builds have measured, kept for the datasheet.

A build adds them to a file in its folder. The presets' own come with the package.
"""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, fields, replace
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

from ni1000.cosim.cache import content_key, source_digest
from ni1000.flow.family import Device
from ni1000.golden.model import Model
from ni1000.spec.config import Config
from ni1000.spec.image import crc_of
from ni1000.spec.presets import PRESETS
from ni1000.support.files import write_atomically

if TYPE_CHECKING:
    from ni1000.flow.build import Built

FILE = "figures.json"
OF_THE_PRESETS = "presets.json"  # in the same form, with a preset's name as each one's core


@dataclass(frozen=True)
class Figures:
    core: str  # a digest of all that decides its size
    device: str
    built: str  # in words: what was around the core, and the goal of synthesis
    stage: str
    luts: int
    ffs: int
    brams: int
    dsps: int
    fmax_mhz: float | None

    def __post_init__(self) -> None:
        if not all(isinstance(getattr(self, each.name), each.type) for each in fields(self)):  # type: ignore[arg-type]
            raise TypeError(self)


def record(
    folder: Path,
    config: Config,
    model: Model | None,
    device: Device,
    built: "Built",
    goal: str,
    around: str = "Alone",
    streams: tuple[bool, bool] = (False, False),
) -> None:
    """Add a build's figures to the folder's, in place of any from the same kind of build.

    ``around`` says what was built with the core. ``streams`` is ``--sensor`` and ``--no-host``.
    """
    words = around + f", optimised for {goal}" * bool(device.family.other_goals)
    area, key = built.area, _key(config, model, streams)
    counts = area.luts, area.ffs, area.brams, area.dsps
    new = Figures(
        key,
        device.title,
        words,
        built.stage(device),
        *counts,
        built.fmax_mhz and float(built.fmax_mhz),
    )
    kept = {(each.core, each.device, each.built, each.stage): each for each in (*_in(folder), new)}
    with write_atomically(folder / FILE) as file:
        file.write(json.dumps([*map(asdict, kept.values())], indent=1).encode())


def known(
    folder: Path, config: Config, model: Model | None, streams: tuple[bool, bool]
) -> list[Figures]:
    """The figures of this core, from builds in ``folder`` and from the package."""
    plain, key = replace(config, split_memories=False), _key(config, model, streams)
    names = [name for name, each in PRESETS.items() if each == plain and not any(streams)]
    published = _parse((files(__package__) / OF_THE_PRESETS).read_bytes())
    return [each for each in (*_in(folder), *published) if each.core in (key, *names)]


def _key(config: Config, model: Model | None, streams: tuple[bool, bool]) -> str:
    """With no host the model is constant, and so shapes the logic. Otherwise it barely matters."""
    fixed = crc_of(model.image_for(None).encode()) if model and streams[1] else None
    sizes = asdict(replace(config, split_memories=False))
    return content_key(source_digest("spec", "hdl"), sizes, [*map(bool, streams)], fixed)


def _in(folder: Path) -> list[Figures]:
    """A file that is missing or damaged holds none."""
    with suppress(OSError, ValueError, TypeError, RecursionError):
        return _parse((folder / FILE).read_bytes())
    return []


def _parse(text: bytes) -> list[Figures]:
    return [Figures(**each) for each in json.loads(text)]
