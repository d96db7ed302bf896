"""A core's TOML file, as `--preset` takes it."""

import json
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from numpy.random import Generator

from ni1000.export.datasheet import datasheet
from ni1000.export.form import Form
from ni1000.flow import area
from ni1000.flow.targets import choose_device
from ni1000.hdl import timing
from ni1000.spec.config import Config
from ni1000.spec.errors import InputError
from ni1000.spec.kinds import KINDS
from ni1000.spec.preset_option import named_config
from ni1000.spec.presets import DEFAULT_PRESET, FIT, PRESETS, explain_misfit
from tests.conftest import LAYERED
from tests.fuzz.cases import showing
from tests.fuzz.text import refused
from tests.fuzz.toml_text import read_toml, write_toml
from tests.regression.stimulus import pick, random_shape

KEYS = [field.name for field in fields(Config)]


def case(rng: Generator, folder: Path) -> str:
    path, shape = folder / "core.toml", random_shape(rng, LAYERED) if rng.random() < 0.7 else None
    data = write_toml(rng, path, _table(rng), ["base", *KEYS])
    with showing((shape, data)):
        try:
            config = named_config(str(path), shape)
        except InputError as error:
            return refused(error, path)
        given = read_toml(data)
        _check_meaning(config, given.pop("base", DEFAULT_PRESET).lower(), given)
        if shape and not explain_misfit(config, shape):
            assert timing.latency(config, shape) > 0 < timing.least_cycles(config, shape)
        area.least_area(config, choose_device(str(path), None, None).family)
        if rng.random() < 0.1 and config.neurons <= 1024:  # it tries each number of neurons
            datasheet(config, None, Form())
        path.write_text("\n".join(f"{k} = {json.dumps(v)}" for k, v in asdict(config).items()))
        assert named_config(str(path), None) == config
        return "taken"


def _table(rng: Generator) -> dict[str, Any]:
    table = {"base": pick(rng, [*PRESETS, FIT, FIT, "Deep"])} if rng.random() < 0.7 else {}
    for key in rng.choice(KEYS, pick(rng, [0, 1, 1, 2, 3, 6])).tolist():
        value = getattr(pick(rng, [*PRESETS.values(), LAYERED]), key)
        if key == "modes":
            value = [pick(rng, [*KINDS, "RCE"]) for _ in range(rng.integers(4))]
        elif isinstance(value, bool):
            value = bool(rng.integers(2))
        elif rng.random() < 0.5:
            value = pick(rng, [2 * value, value // 2, value + 1, 1 << int(rng.integers(26)), 1])
        table[key] = value
    return table


def _check_meaning(config: Config, base: str, given: dict[str, Any]) -> None:
    """It has each value of the file, in the field's own type, and its base's for the rest."""
    wanted = {} if base == FIT else asdict(PRESETS[base])
    wanted.pop("relays", None)  # which follows the lanes
    for key, value in (wanted | given).items():
        found = getattr(config, key)
        if key == "modes":
            assert set(found) == {mode.lower() for mode in value}
        else:
            assert found == value and (type(found) is type(value) or key == "relays"), key
