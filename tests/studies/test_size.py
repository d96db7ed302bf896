"""`ni1000 size`, with stand-ins for the FPGA tools. tests/accept runs it with the real ones."""

import csv
import json
import shutil
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from sklearn.datasets import load_digits, load_wine

from ni1000.flow import area_model
from ni1000.flow.build import Built
from ni1000.flow.families import DEVICES
from ni1000.golden import load_model
from ni1000.golden.model_file import to_arrays
from ni1000.hdl import timing
from ni1000.spec.preset_option import choose_config
from ni1000.spec.shape import Shape
from ni1000.studies.size import confirm, geometries, recipes, search, study
from ni1000.studies.size.scores import Score
from ni1000.studies.spread import Store, workers
from tests import models, nets

DEVICE = DEVICES["25f"]
DIGITS = recipes.Data(*load_digits(return_X_y=True))


@pytest.mark.parametrize("name", DEVICES)
def test_the_area_model_knows_every_device(name):
    small, large = (geometries.fit(Shape(5, 64, 32, 10), lanes) for lanes in (4, 64))
    few, many = (area_model.estimate(each, DEVICES[name]).luts for each in (small, large))
    assert 1000 < few < many < 4 * few


@pytest.mark.parametrize("shape", [Shape(4, 64, 24, 10), nets.net_shape(nets.MIXED)])
def test_the_core_is_the_smallest_of_all_that_are_in_time(shape):
    every = [e for lanes in geometries.LANES for e in geometries.cores_with(shape, lanes, DEVICE)]
    assert len(every) > 20 and not any(each.config.misfit(shape) for each in every)
    for limit in np.quantile([each.cycles for each in every], [0, 0.1, 0.5, 0.9, 1]):
        least = min(each.area.luts for each in every if each.cycles <= limit)
        assert geometries.smallest_core(shape, DEVICE, limit).area.luts == least
    assert geometries.smallest_core(shape, DEVICE, 20) is None
    for slow, fast in pairwise(geometries.front(shape, DEVICE)):
        assert slow.area.luts <= fast.area.luts and slow.cycles > fast.cycles


def test_more_seeds_narrow_the_bounds_unless_the_hold_out_is_fixed():
    run = {"hold_out_samples": 100, "hold_out_accuracy": 0.96, "drawn_from": 1000}
    one, four = (Score.of([run] * count, False) for count in (1, 4))
    assert (one.samples, four.samples) == (100, 344)
    assert 0.91 < one.bounds[0] < four.bounds[0] < 0.96 < four.bounds[1] < one.bounds[1] < 0.99
    assert one.is_open(0.95) and one.is_open(0.9) and not one.is_open(0.97)
    assert not Score.of([run], True).is_open(0.95) and not Score.of([run] * 8, False).is_open(0.95)


def true_accuracy(recipe):
    """More neurons and bits always help, and only layers pass 97%."""
    shape = recipe.shape
    size = shape.neurons + sum(each.neurons for each in shape.layers)
    return 0.97 + 0.03 * bool(shape.layers) - 0.4 / size - 0.02 / shape.bits


def pretend_to_train(data, recipe, seed):
    rng, shape = np.random.default_rng(0), recipe.shape
    draw = models.random_prototypes if shape.kind.family.learns else models.random_image
    model = models.as_model((nets.random_net if shape.layers else draw)(rng, shape))
    held = {
        "hold_out_samples": 10**6,
        "hold_out_accuracy": true_accuracy(recipe),
        "drawn_from": 10**6,
    }
    return to_arrays(model) | {name: np.array(value) for name, value in held.items()}


@pytest.mark.accept
@pytest.mark.parametrize(("accuracy", "latency"), [(0.9, 10), (0.951, 2), (0.981, 30)])
def test_bisection_finds_what_trying_everything_would(tmp_path, monkeypatch, accuracy, latency):
    monkeypatch.setattr(search, "train", pretend_to_train)
    target, ladders = search.Target(accuracy, latency, DEVICE), recipes.ladders(DIGITS)
    tried = search.Search(DIGITS, target, 0, Store(tmp_path, "")).run(*ladders)
    every = [recipe for stage in ladders for ladder in stage for recipe in ladder]
    enough = [each.shape for each in every if true_accuracy(each) > accuracy + 0.0004]
    cores = filter(None, (geometries.smallest_core(each, DEVICE, target.cycles) for each in enough))
    best = study.ranked(tried)[0][0]
    assert best.core.area.luts == min(each.area.luts for each in cores)
    assert bool(best.model.layers) == (accuracy > 0.97) and len(tried) < len(every) / 2


@pytest.fixture
def size(ni1000, tmp_path, monkeypatch):
    """Runs it on the wine, with few ladders. The stand-in for routing reaches `fmax`."""
    monkeypatch.chdir(tmp_path)
    np.savez("wine.npz", **dict(zip("xy", load_wine(return_X_y=True), strict=True)))
    monkeypatch.setattr(recipes, "BITS", (4,))
    monkeypatch.setattr(recipes, "LAYER_LANES", ())
    monkeypatch.setattr(recipes, "HIDDEN", (4, 16))

    def simulate(candidate, built, data):
        cycles = timing.latency(candidate.core.config, candidate.model.image.shape)
        return confirm.Confirmed(candidate, built, cycles, 0)

    def run(*options, fmax=150.0):
        def build(candidate, folder, routed):
            return Built(candidate.core.area, fmax_mhz=fmax if routed else None)

        monkeypatch.setattr(confirm, "_build", build)
        monkeypatch.setattr(confirm, "simulate", simulate)
        monkeypatch.setattr(study, "workers", lambda jobs, cluster: workers(1, cluster))
        status, out, err = ni1000("size", "wine.npz", "-o", "out", "--json", *options)
        return status, json.loads(out or "{}"), err

    return run


@pytest.mark.accept
def test_it_writes_a_model_and_its_preset_and_resumes(size, tmp_path):
    status, found, _ = size("--accuracy", "90%", "--latency-us", 2)
    assert status == 0 and found["met"] and found["least_accuracy"] >= 0.9
    model = load_model(found["model"])
    config = choose_config(found["preset"], model.image.shape)
    assert config == choose_config(found["preset"], None) and config.lanes == found["lanes"]
    assert found["latency_us"] == timing.latency(config, model.image.shape) / 120 <= 2
    rows = list(csv.DictReader((tmp_path / found["table"]).open()))
    assert [row["outcome"] for row in rows].count("meets, chosen") == 1
    assert "<svg" in (tmp_path / found["plot"]).read_text()

    def kept():
        return {path: path.stat().st_mtime_ns for path in (tmp_path / "out/runs").iterdir()}

    (lost := min(kept())).write_bytes(b"cut short")
    before = kept()
    assert size("--accuracy", 0.9, "--latency-us", 2)[1] == found
    assert [path for path, time in kept().items() if time != before.get(path)] == [lost]


@pytest.mark.accept
def test_a_cluster_gives_the_same(size, cluster):
    alone = size("--accuracy", 0.9, "--latency-us", 0.8)[1]
    shutil.rmtree("out")
    assert size("--accuracy", 0.9, "--latency-us", 0.8, "--cluster", cluster)[1] == alone


def test_a_core_that_routes_too_slowly_is_planned_again(size):
    status, found, err = size("--accuracy", 0.9, "--latency-us", 1, fmax=80.5)
    assert "planning for 74 MHz" in err
    assert (status, found["clock_mhz"]) == (0, 74) and found["latency_cycles"] <= 74


def test_a_latency_that_nothing_meets_shows_the_nearest(size, tmp_path):
    status, found, err = size("--accuracy", 0.9, "--latency-us", 0.05)
    assert (status, found["met"]) == (1, False) and 0.05 < found["latency_us"] < 1
    assert (
        "No core was found that meets 90% in 0.05 µs" in err and "The least latency at 90%" in err
    )
    assert "No core was found" in (tmp_path / found["report"]).read_text()


def test_a_target_that_few_samples_cannot_prove_is_noted(size):
    status, found, err = size("--accuracy", 0.975)
    assert status == 0 and found["least_accuracy"] < 0.975 <= found["accuracy"]
    assert "beyond chance" in err


def test_an_accuracy_that_nothing_meets_shows_the_nearest(size):
    x, y = load_wine(return_X_y=True)
    np.savez("wine.npz", x=x, y=np.where(np.arange(len(y)) % 5, y, (y + 1) % 3))
    status, found, err = size("--accuracy", 0.99)
    assert (status, found["met"]) == (1, False)
    assert f"The best accuracy in time is {found['accuracy']:.2%}" in err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--accuracy 95", "such as 0.95, or a percentage"),
        ("--accuracy nan", "such as 0.95"),
        ("--accuracy 0.9 --latency-us 0", "a number above 0"),
        ("--accuracy 0.9 --device 26f", "invalid choice"),
        ("--accuracy 0.9 --device hx1k", "fits the iCE40HX1K: choose a larger --device"),
        ("--accuracy 0.9 --hop 4", "needs window_size"),
        ("--accuracy 0.9 --seed -1", "seed is -1"),
    ],
)
def test_bad_input(size, options, message):
    status, _, err = size(*options.split())
    assert status == 2 and message in err


def test_it_never_overwrites_its_data(ni1000, tmp_path):
    np.savez(tmp_path / "model.npz", x=np.eye(4), y=[0, 0, 1, 1])
    status, _, err = ni1000("size", tmp_path / "model.npz", "-o", tmp_path, "--accuracy", 0.9)
    assert status == 2 and "already one of this command's files" in err


def test_recordings_and_large_images_get_layers():
    rng = np.random.default_rng(0)
    signals = recipes.Data(rng.normal(size=(12, 256, 2)), [0, 1] * 6, options={"window_size": 64})
    plain, layered = recipes.ladders(signals)
    assert not plain and all(len(each) == len(recipes.LAYER_SHARES) for each in layered)
    plain, layered = recipes.ladders(
        replace(signals, samples=rng.random((12, 130, 130)), options={})
    )
    assert not any(plain) and "--features" in str(layered[0][0])
