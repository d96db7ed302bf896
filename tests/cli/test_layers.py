"""The commands, on models with layers."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from ni1000.golden import kinds, load_model, save_model
from ni1000.spec import PRESETS
from ni1000.spec.kinds import Kind
from ni1000.spec.shape import Shape
from tests import models, nets

LAYERS = nets.chain((3, 4, 1), dict(neurons=3, kernel=(2, 2), pool=(2, 1)), dict(neurons=4))
COSIM = ("cosim", "m.npz", "d.npz", "--preset", "fit", "--sim", "icarus")


@pytest.fixture
def saved(tmp_path, monkeypatch, rng):
    """Saves a model as m.npz, and as d.npz some images that it gets right."""
    monkeypatch.chdir(tmp_path)

    def save(kind=Kind.CITYBLOCK, **changes):
        shape = nets.net_shape(LAYERS, kind)
        model = models.as_model(replace(nets.random_net(rng, shape), **changes))
        model = replace(model, front_end=replace(model.front_end, sample_shape=(3, 4)))
        x = models.random_inputs(rng, shape, 4).reshape(-1, 3, 4)
        save_model(model, "m.npz")
        np.savez("d.npz", x=x, y=model.classify(x).labels)
        return model, x

    return save


def test_eval_predict_and_threshold(ni1000, saved):
    model, x = saved()
    margins = model.classify(x).margins
    assert json.loads(ni1000("eval", "m.npz", "d.npz", "--json")[1])["accuracy"] == 1
    rows = json.loads(ni1000("predict", "m.npz", "d.npz", "--json")[1])["predictions"]
    assert [row["margin"] for row in rows] == margins.tolist()
    assert ni1000("threshold", "m.npz", "--data", "d.npz", "--reject", 0.5, "-o", "n.npz")[0] == 0
    changed = load_model("n.npz")
    assert (changed.layers, changed.threshold) == (model.layers, np.sort(margins)[1] + 1)


def test_cosim_traces_each_layer_and_prints_its_cycles(ni1000, saved):
    model, _ = saved()
    status, out, err = ni1000(*COSIM, "--trace", "t.npz")
    assert status == 0 and "preset deep" not in err
    trace = np.load("t.npz")
    assert trace["layer1_hidden"].shape == (4, 2, 3, 3)
    assert np.array_equal(trace["layer1_w"], model.image.layers[0].weights)
    for stage, values in kinds.stages(model.image, trace["x"]).items():
        assert stage.endswith("_z") or np.array_equal(trace[stage], values)
    _, first, _ = out.partition("calculated and not measured:\n")[2].splitlines()
    part = json.loads(ni1000("info", "m.npz", "--preset", "fit", "--json")[1])["parts"][1]
    assert first.split() == ["1", part["does"], str(part["cycles"]), f"{part['lane_use']:.1%}"]


def test_cosim_learns_a_class_on_the_layers(ni1000, saved):
    model, x = saved(Kind.KNN, max_radius=1, radius=np.ones(5, int))
    np.savez("new.npz", x=x, y=["new"] * len(x))
    status, out, _ = ni1000(*COSIM, "--learn", "new.npz", "-o", "n.npz", "--untraced", "--json")
    found = json.loads(out)
    assert (status, found["committed"], found["memory_full"]) == (0, 4, 0)
    assert load_model("n.npz").image.encode() == model.learn(x, ["new"] * 4)[0].image.encode()


class Chosen(BaseException):
    """Ends a command once it has chosen its core, which would be slow to generate."""


@pytest.mark.parametrize("command", ["cosim m.npz d.npz", "verilog --model m.npz -o ip"])
@pytest.mark.parametrize("has", ["layers", "products of one distance", None])
def test_the_default_preset_suits_the_model(ni1000, saved, rng, monkeypatch, capsys, command, has):
    def stop(config, **_):
        raise Chosen(config)

    monkeypatch.setattr("ni1000.cosim.cosimulate.to_verilog", stop)
    monkeypatch.setattr("ni1000.export.package.to_verilog", stop)
    model, _ = saved()
    if has != "layers":
        shape = Shape(5, model.inputs, 2, 3, distances=1 if has else 2)
        save_model(replace(model, image=models.random_image(rng, shape)), "m.npz")
    with pytest.raises(Chosen) as chosen:
        ni1000(*command.split())
    assert chosen.value.args == (PRESETS["deep" if has else "small"],)
    assert (f"has {has}, so this is preset deep" in capsys.readouterr().err) == bool(has)


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        (Kind.KNN, "--preset small", "built without them; preset 'deep' would hold it"),
        (Kind.KNN, "--preset core.toml", "layer 1 (conv3:2x2,pool2x1) needs 3 pooled neurons"),
        (Kind.PRCE, "", "needs the mode prce"),
    ],
)
def test_a_model_that_does_not_fit_gets_one_line(ni1000, saved, kind, options, message):
    saved(kind)
    Path("core.toml").write_text("layers = 2\npooled_neurons = 2\n")
    for command in ("cosim m.npz d.npz", "verilog --model m.npz -o ip", "build --model m.npz -o b"):
        status, _, err = ni1000(*command.split(), *options.split())
        assert (status, err.count("\n")) == (2, 1) and message in err
