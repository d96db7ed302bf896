"""What each released version saved and said. A failure here means a broken promise."""

from pathlib import Path

import numpy as np
import pytest

from ni1000.cosim.runner import simulate
from ni1000.golden import load_model, save_model
from ni1000.spec import Status
from ni1000.spec.kinds import KINDS
from ni1000.spec.registers import Feature
from tests.compatibility import exchange
from tests.compatibility.record import MODELS, facts
from tests.compatibility.releases import RELEASES
from tests.conftest import core

FOLDERS = [Path(__file__).with_name(release.fixtures) for release in RELEASES.values()]
each_version = pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
# The bits of `FEATURES` that are newer than a version's record.
NEW_FEATURES = {"version-1": Feature.MODEL_LOADS}


def lines_of(folder):
    return exchange.parse((folder / "exchange.txt").read_text())


@each_version
@pytest.mark.parametrize("name", MODELS)
def test_a_released_model_file_opens_whole_and_answers_as_it_did(folder, name):
    then = dict(np.load(folder / f"{name}.facts.npz"))
    np.testing.assert_equal(facts(load_model(folder / f"{name}.npz"), then["samples"]), then)


@pytest.mark.parametrize("name", MODELS)
def test_a_released_model_keeps_its_arrays_and_its_answers_when_saved_again(name, tmp_path):
    save_model(load_model(FOLDERS[-1] / f"{name}.npz"), tmp_path / "now.npz")
    then, now = np.load(FOLDERS[-1] / f"{name}.npz"), np.load(tmp_path / "now.npz")
    assert set(now) == set(then) or now["version"] > then["version"]
    for array in set(then) - {"version"}:
        np.testing.assert_array_equal(now[array], then[array], strict=True)
    known = dict(np.load(FOLDERS[-1] / f"{name}.facts.npz"))
    np.testing.assert_equal(facts(load_model(tmp_path / "now.npz"), known["samples"]), known)


@pytest.mark.parametrize("name", MODELS)
def test_a_model_of_version_1_refuses_a_missing_value(name, tmp_path):
    save_model(model := load_model(FOLDERS[0] / f"{name}.npz"), tmp_path / "now.npz")
    samples = np.load(FOLDERS[0] / f"{name}.facts.npz")["samples"].astype(float)
    samples.flat[1] = np.nan
    for each in (model, load_model(tmp_path / "now.npz")):
        with pytest.raises(ValueError, match="is nan, but must be a number"):
            each.classify(samples)


def test_the_fixtures_have_every_kind_front_end_and_status():
    held = [load_model(FOLDERS[-1] / f"{name}.npz") for name in MODELS]
    assert {model.kind for model in held} == set(KINDS)
    assert {model.front_end.features for model in held} == {"raw", "gradient", "3x2"}
    assert len(held[0].front_end.mixtures) and held[0].front_end.squeeze.any()
    statuses = {words[-1] & 0xFF for word, words in lines_of(FOLDERS[-1]) if word == "answer"}
    assert statuses == set(Status) - {Status.ABORTED, Status.BAD_REGISTER}


@each_version
def test_the_core_answers_a_released_host_as_it_did(folder):
    lines, new = lines_of(folder), NEW_FEATURES.get(folder.name, 0)
    assert simulate(core(exchange.CORE), exchange.replay, lines, new) == lines


@each_version
def test_the_driver_speaks_to_a_released_core_as_it_did(folder):
    exchange.converse(link := exchange.RecordedCore(lines_of(folder)), folder)
    assert sum(word == "request" for word, _ in link.lines) == len(exchange.MALFORMED)
