"""`ni1000 info`."""

import json
import re
from dataclasses import fields, replace
from pathlib import Path

import pytest

from ni1000.golden import blank_model, load_model, save_model
from ni1000.report.parts import Part
from ni1000.spec.kinds import Kind
from tests import models, nets
from tests.conftest import ROOT
from tests.test_docs import examples, page


@pytest.fixture
def info(ni1000, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(model, *options, name="m.npz"):
        save_model(model, name)
        status, text, err = ni1000("info", name, *options)
        assert (status, err) == (0, "")
        return json.loads(ni1000("info", name, *options, "--json")[1]), text

    return run


def net(rng, layers, kind=Kind.CITYBLOCK, **sizes):
    return models.as_model(nets.random_net(rng, nets.net_shape(layers, kind, **sizes), "extreme"))


def test_the_digits_net_is_the_documented_example(info, rng):
    model = net(rng, nets.DIGITS, classes=10)
    image_front_end = replace(model.front_end, sample_shape=(28, 28))
    found, text = info(replace(model, front_end=image_front_end), name="digits.npz")
    columns = {name: [part[name] for part in found["parts"]] for name in found["parts"][0]}
    assert columns["output"] == [[28, 28, 1], [12, 12, 16], [4, 4, 32], [64], [10]]
    assert columns["weights"] == [0, 400, 12800, 32768, 0]
    assert columns["activations"] == [0, 784 + 2304, 2304 + 512, 512 + 64, 0]
    assert columns["output_weights"] == [0, 0, 0, 0, 640]
    assert sum(columns["padded_weights"]) == found["memory"]["weights"]["needs"]
    for part, work in zip(found["parts"][1:], (576 * 400, 64 * 12800, 32768), strict=False):
        assert work == pytest.approx(part["lane_use"] * part["cycles"] * 256)
        assert 0.1 < part["lane_use"] <= 1
    assert (found["preset"], found["presets"], found["inputs"]) == ("deep", ["deep", "fit"], 784)
    assert found["image_bytes"] == len(model.image.encode())
    assert examples("commands", "console") == [f"$ ni1000 info digits.npz\n{text}"]
    section = page("commands").partition("## info")[2].partition("\n## ")[0]
    documented = set(re.findall(r"`(\w+)`", "".join(re.findall(r"^\|.*?\|", section, re.M))))
    assert documented == {*found, *(field.name for field in fields(Part))}


def test_a_core_without_layers_has_no_cycles_for_them(info, rng):
    found, text = info(net(rng, nets.MIXED, Kind.RCE), "--preset", "small")
    assert text.count(found["misfit"]) > 1 and "small" not in found["presets"]
    assert {found["latency_cycles"], found["capacity"], found["parts"][1]["cycles"]} == {None}
    assert found["memory"]["activations"] == {"needs": 126 + 60, "has": 0}


def test_a_core_that_is_too_small_names_the_layer(info, rng):
    Path("core.toml").write_text("layers = 4\nactivations = 128\n")
    found, _ = info(net(rng, nets.MIXED), "--preset", "core.toml")
    assert found["misfit"].startswith("layer 1 (conv5:3x3:same,pool2) needs 186 activations")
    assert found["memory"]["activations"] == {"needs": 186, "has": 128}
    assert all(part["cycles"] for part in found["parts"])


def test_the_capacity_is_what_the_layers_leave(info, rng):
    found, _ = info(net(rng, nets.MIXED, Kind.KNN, neurons=5), "--preset", "FIT")
    assert (found["misfit"], found["capacity"], found["parts"][-1]["neurons"]) == (None, 5, 5)
    assert all(
        each["needs"] == each["has"] for each in map(found["memory"].get, ("weights", "neurons"))
    )


def test_a_model_that_no_core_holds(info, rng):
    layers = nets.chain((1, 30000, 1), dict(neurons=1, kernel=(1, 1), pool=(1, 2)))
    found, text = info(net(rng, layers))
    assert found["presets"] == [] and "no core is large enough" in text


@pytest.mark.parametrize("name", ["cityblock", "gradient", "knn", "prce", "rce"])
def test_version_1_files(ni1000, name):
    path = ROOT / "tests" / "compatibility" / "version-1" / f"{name}.npz"
    found, model = json.loads(ni1000("info", path, "--json")[1]), load_model(path)
    front, head = found["parts"]
    assert (front["output"], head["weights"]) == ([model.inputs], model.image.weights.size)
    assert (found["preset"], found["layers"]) == ("small", None)
    assert ("deep" in found["presets"]) == (name not in ("prce", "knn"))  # several prototypes vote
    assert found["least_cycles_per_sample"] == max(front["cycles"], head["cycles"])


def test_a_blank_model_with_an_awkward_name(info):
    found, text = info(blank_model(3, ["a"]), name="a\x1b[2J\n.npz")
    assert r"a\x1b[2J\n.npz" in text and found["capacity"] == 1024


def test_an_unknown_preset_is_refused(ni1000, model):
    status, out, err = ni1000("info", "m.npz", "--preset", "huge")
    assert (status, out) == (2, "") and "'huge' is neither" in err
