"""Every command on recordings, and on an anomaly detector."""

import csv
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ni1000.golden import load_model, save_model
from ni1000.golden.train import train
from ni1000.spec.kinds import Kind
from ni1000.spec.shape import Shape
from tests import models, sensors
from tests.data.test_recordings import write_pcm

ODD_NAME = "<b>$x^$ & co"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_tones(folder, rng, count, readings):
    for n, (x, label) in enumerate(zip(*sensors.tones(rng, count, readings), strict=True)):
        write_pcm(Path(folder, label.replace("low", ODD_NAME), f"{n}.wav"), x, 2)


@pytest.mark.parametrize("options", [(), ("--json",)])
def test_answers_are_the_same_when_written_in_blocks(ni1000, rng, monkeypatch, options):
    save_model(sensors.sensor_model(rng, "plain"), "m.npz")
    np.save("x.npy", rng.integers(-999, 999, (2, 20, 3)))
    whole = ni1000("predict", "m.npz", "x.npy", *options)
    monkeypatch.setattr("ni1000.data.predictions.BLOCK_ROWS", 3)
    assert ni1000("predict", "m.npz", "x.npy", *options) == whole and whole[1].count("x.npy") == 10


def test_from_wav_files_to_the_simulated_core(ni1000, results, rng):
    write_tones("train", rng, 6, 900)
    write_tones("test", rng, 3, 300)
    options = "--window-size", 128, "--bands", 4, "--layers", "conv4:3,mean", "--validation", "test"
    found = results("train", "train", "-o", "m.npz", *options)
    keys = ("samples", "hold_out_samples", "hop", "bands", "frame", "sample_rate", "augmentation")
    assert [found[key] for key in keys] == [78, 9, 64, 4, 8, 8000, "shifts"]
    assert results("eval", "m.npz", "test")["accuracy"] == 1
    assert results("info", "m.npz")["parts"][0]["does"] == "4 bands in frames of 8, hop 64"

    rows = list(csv.DictReader(io.StringIO(ni1000("predict", "m.npz", "test/high/2.wav")[1])))
    assert [(row["label"], row["file"], row["start"]) for row in rows] == [
        ("high", "test/high/2.wav", start) for start in ("0", "64", "128")
    ]
    found = results(
        "cosim", "m.npz", "test", "--preset", "fit", "--sim", "icarus", "--report", "r.html"
    )
    assert (found["samples"], found["mismatches"], found["accuracy"]) == (9, 0, 1)
    plot = Path("r.html").read_text().partition('id="along-time"')[2].partition("</svg>")[0]
    assert ">&lt;b&gt;$x^$ &amp; co<" in plot and ">high/2.wav<" in plot and ">Seconds<" in plot

    write_pcm(Path("fast.wav"), np.zeros((300, 1)), 2, rate=16000)
    write_pcm(Path("stereo.wav"), np.zeros((300, 2)), 2)
    for name, message in (
        ("fast", "16,000 Hz, but the model's is 8,000"),
        ("stereo", "2 channels"),
    ):
        status, _, err = ni1000("predict", "m.npz", f"{name}.wav")
        assert status == 2 and f"{name}.wav" in err and message in err


def test_predict_numbers_the_recordings_of_an_array(results, rng):
    save_model(sensors.sensor_model(rng, "plain"), "m.npz")
    np.savez("a.npz", x=rng.normal(0, 999, (2, 11, 3)))
    rows = results("predict", "m.npz", "a.npz")["predictions"]
    assert [(row["recording"], row["start"]) for row in rows] == [(0, 0), (0, 3), (1, 0), (1, 3)]


def test_the_core_learns_the_labelled_windows_of_a_table(results, rng):
    image = models.random_prototypes(rng, Shape(5, 24, 1, 1, Kind.KNN, 1))
    save_model(model := sensors.sensor_model(rng, "plain", image=image), "m.npz")
    x, labels = sensors.wild_readings(rng, 40, 3), np.repeat(["p", "", "q"], [17, 7, 16])
    pd.DataFrame(x, columns=[*"xyz"]).assign(label=labels).to_csv("a.csv", index=False)
    options = "--preset", "fit", "--sim", "icarus", "--learn", "a.csv", "-o", "new.npz"
    found = results("cosim", "m.npz", "a.csv", *options)
    assert (found["samples"], found["learned_samples"], found["mismatches"]) == (7, 7, 0)
    with pytest.warns(UserWarning, match="4 of 11 windows"):
        assert load_model("new.npz").image.encode() == model.learn(x, labels)[0].image.encode()
    assert len(results("predict", "new.npz", "a.csv")["predictions"]) == 11


@pytest.mark.parametrize("more", [{}, {"state": "fine"}, {"class": 0}])
def test_a_detector_of_a_table(ni1000, results, rng, more):
    def write(name, rows, shift=0, **columns):
        values = rng.normal(size=(rows, 3)) + shift
        table = pd.DataFrame(values, columns=[*"abc"]).assign(gear=rng.integers(0, 3, rows))
        table.assign(**columns).to_csv(name, index=False)

    write("healthy.csv", 600, **more)
    found = results("train", "healthy.csv", "--anomaly", "-o", "m.npz")
    assert (found["feature_count"], found["classes"], found["hold_out_samples"]) == (4, 1, 600)
    assert found["hold_out_false_alarms"] <= 0.01

    write("test.csv", 400, 5 * (np.arange(400)[:, None] % 2), truth=["ok", "worn"] * 200)
    scores = results("eval", "m.npz", "test.csv", "--normal", "ok")
    assert scores["detected"] > 0.99 and scores["false_alarms"] < 0.03 and scores["auc"] > 0.999
    assert "false alarms" in ni1000("eval", "m.npz", "test.csv", "--normal", "ok")[1]
    assert (
        "no sample has the label 'okay'"
        in ni1000("eval", "m.npz", "test.csv", "--normal", "okay")[2]
    )

    write("more.csv", 999, **more)
    tuned = results(
        "threshold", "m.npz", "--data", "more.csv", "--false-alarms", 0.2, "-o", "n.npz"
    )
    assert tuned["threshold"] < tuned["previous"] == found["threshold"]
    assert 0.05 < results("eval", "n.npz", "test.csv", "--normal", "ok")["false_alarms"] < 0.25
    assert "normal samples" in ni1000("threshold", "m.npz", "--data", "test.csv", "-o", "n.npz")[2]


def test_a_detector_of_recordings_is_exact_in_the_core(results, rng):
    x, _ = sensors.tones(rng, 3, 9000)
    write_pcm(Path("healthy.wav"), x[0], 2)
    write_pcm(Path("test/healthy/1.wav"), x[0, 100:500], 2)
    write_pcm(Path("test/worn/1.wav"), x[2, :400], 2)
    results("train", "healthy.wav", "--anomaly", "--window-size", 128, "-o", "m.npz")
    assert results("eval", "m.npz", "test", "--normal", "healthy")["auc"] == 1
    found = results(
        "cosim", "m.npz", "test", "--preset", "fit", "--sim", "icarus", "--report", "r.html"
    )
    assert (found["samples"], found["mismatches"]) == (10, 0)
    assert ">Distance to the nearest prototype<" in Path("r.html").read_text()


def test_the_package_states_each_raw_value(results, rng):
    x = pd.DataFrame({"count": rng.integers(40_000, 50_000, 99), "a|*/": rng.normal(3, 1, 99)})
    save_model(model := train(x, anomaly=True, false_alarms=0.1), "m.npz")
    results("verilog", "--preset", "fit", "--model", "m.npz", "-o", "ip")
    zero, steps = model.front_end.offset[1], model.front_end.scale[1]
    for name in ("ni1000.md", "ni1000_model.h"):
        text = Path("ip", name).read_text()
        assert "value - 32768" in text and f"(value - {zero:.17g}) * {steps:.0f}" in text
        assert "a|*/" not in text
