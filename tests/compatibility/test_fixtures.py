"""What each released version saved and said. A failure here means a broken promise."""

from pathlib import Path

import numpy as np
import pytest

from ni1000.cosim.runner import simulate
from ni1000.golden import load_model, save_model
from ni1000.golden.model_file import VERSION
from ni1000.spec import Status
from ni1000.spec.kinds import KINDS
from ni1000.spec.packets import Opcode
from ni1000.spec.registers import Feature, Register
from tests.compatibility import exchange
from tests.compatibility.record import MODELS, PLAIN_MODELS, facts
from tests.conftest import core

pytestmark = pytest.mark.filterwarnings("ignore:.*missing values are filled")

FOLDERS = [Path(__file__).with_name(f"version-{n}") for n in range(1, VERSION + 1)]
FILES = [FOLDERS[0] / f"{name}.npz" for name in PLAIN_MODELS]
FILES += [FOLDERS[1] / f"{name}.npz" for name in MODELS]
each_version = pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
each_file = pytest.mark.parametrize("file", FILES, ids=lambda it: f"{it.parent.name}/{it.stem}")
# The bits of `FEATURES` that are newer than a version's record.
NEW_FEATURES = {"version-1": Feature.MODEL_LOADS}


def lines_of(folder):
    return exchange.parse((folder / "exchange.txt").read_text())


def facts_of(file):
    return dict(np.load(file.with_suffix(".facts.npz")))


@each_file
def test_a_released_model_file_opens_whole_and_answers_as_it_did(file):
    then = facts_of(file)
    np.testing.assert_equal(facts(load_model(file), then["samples"]), then)


@each_file
def test_a_released_model_keeps_its_arrays_and_its_answers_when_saved_again(file, tmp_path):
    save_model(load_model(file), tmp_path / "now.npz")
    then, now, known = np.load(file), np.load(tmp_path / "now.npz"), facts_of(file)
    assert set(now) == set(then) or now["version"] > then["version"]
    for array in set(then) - {"version"}:
        np.testing.assert_array_equal(now[array], then[array], strict=True)
    np.testing.assert_equal(facts(load_model(tmp_path / "now.npz"), known["samples"]), known)


@pytest.mark.parametrize("name", PLAIN_MODELS)
def test_a_model_of_version_1_refuses_a_missing_value(name, tmp_path):
    save_model(model := load_model(FOLDERS[0] / f"{name}.npz"), tmp_path / "now.npz")
    samples = np.load(FOLDERS[0] / f"{name}.facts.npz")["samples"].astype(float)
    samples.flat[1] = np.nan
    for each in (model, load_model(tmp_path / "now.npz")):
        with pytest.raises(ValueError, match="is nan, but must be a number"):
            each.classify(samples)


@each_version
def test_the_fixtures_have_every_kind_feature_and_status(folder):
    held = [load_model(file) for file in FILES if file.parent == folder]
    assert {model.kind for model in held} == set(KINDS)
    assert {model.front_end.features for model in held} == {"raw", "gradient", "3x2"}
    assert any(len(model.front_end.mixtures) for model in held)
    assert any(model.front_end.squeeze.any() for model in held)
    statuses = {words[-1] & 0xFF for word, words in lines_of(folder) if word == "answer"}
    assert statuses == set(Status) - {Status.ABORTED, Status.BAD_REGISTER}


def test_the_latest_fixtures_use_every_array_opcode_and_register():
    files = [np.load(file) for file in FILES if file.parent == FOLDERS[-1]]
    used = {name for file in files for name in file if file[name].astype(bool).any()}
    assert {name for file in files for name in file} - used == set()
    lines = lines_of(FOLDERS[-1])
    assert {words[0] & 0xFF for word, words in lines if word == "request"} >= set(Opcode)
    registers = {each for each in Register if each < Register.WINDOW_STATUS}
    assert {words[0] for word, words in lines if word == "reads"} == registers


@each_version
def test_the_core_answers_a_released_host_as_it_did(folder):
    lines, new = lines_of(folder), NEW_FEATURES.get(folder.name, 0)
    assert simulate(core(exchange.PLANS[folder.name].core), exchange.replay, lines, new) == lines


@each_version
def test_the_driver_speaks_to_a_released_core_as_it_did(folder):
    plan = exchange.PLANS[folder.name]
    exchange.converse(link := exchange.RecordedCore(lines_of(folder), plan.max_request), folder)
    assert sum(word == "request" for word, _ in link.lines) == len(plan.malformed)
