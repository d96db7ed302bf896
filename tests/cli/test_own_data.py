"""Tables and image folders, through the commands."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.datasets import load_digits, load_iris

from ni1000.golden import load_model


@pytest.fixture
def iris(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x, y = load_iris(return_X_y=True, as_frame=True)
    table = x.assign(species=np.array(["NA", "=1+1", "ß"])[y])
    table.to_csv("iris.csv", index=False)
    return table


@pytest.mark.accept
def test_a_table_trains_as_its_arrays_do(ni1000, iris):
    np.savez("iris.npz", x=iris.iloc[:, :4], y=iris.species.to_numpy(str))
    iris.to_csv("iris.txt", sep=";", decimal=",", index=False, header=False)
    for name in ("iris.csv", "iris.npz", "iris.txt"):
        assert ni1000("train", name, "-o", f"{name}.model", "--hidden", 4)[0] == 0
    assert len({load_model(path).image.encode() for path in Path().glob("*.model")}) == 1


def test_every_command_finds_the_columns_by_name(ni1000, iris):
    iris.iloc[::3, ::-1].rename(columns=str.upper).to_csv("other.tsv", sep="\t", index=False)
    options = ("--validation", "other.tsv", "--hidden", 4, "--json")
    trained = json.loads(ni1000("train", "iris.csv", "-o", "m", *options)[1])
    assert [trained[key] for key in ("label_column", "feature_count", "inputs")] == [
        "species",
        4,
        64,
    ]
    assert trained["hold_out_samples"] == 50 and trained["hold_out_accuracy"] > 0.9
    scored = json.loads(ni1000("eval", "m", "other.tsv", "--json")[1])
    simulated = ni1000("cosim", "m", "other.tsv", "--preset", "fit", "--sim", "icarus", "--json")
    assert json.loads(simulated[1])["accuracy"] == scored["accuracy"] > 0.9
    assert ni1000("threshold", "m", "--data", "other.tsv", "-o", "m")[0] == 0
    every_row = ni1000("predict", "m", "iris.csv")[1].splitlines()
    assert ni1000("predict", "m", "other.tsv")[1].splitlines()[1:] == every_row[1::3]
    assert {line.split(",")[0] for line in every_row[1:]} == {"NA", "'=1+1", "ß"}


def test_eval_gives_recall_and_clipping(ni1000, iris):
    ni1000("train", "iris.csv", "-o", "m", "--kind", "knn")
    rows = iris.iloc[[0, 1, 2, 50]].assign(species=["NA", "NA", "=1+1", "=1+1"])
    rows.iloc[0, 1] = 99
    rows.to_csv("few.csv", index=False)
    found = json.loads(ni1000("eval", "m", "few.csv", "--json")[1])
    assert found["recall"] == {"=1+1": 0.5, "NA": 1, "ß": None}
    assert (found["clipped"], found["most_clipped"]) == (1 / 16, {"sepal width (cm)": 0.25})
    text = [line.split() for line in ni1000("eval", "m", "few.csv")[1].splitlines()]
    assert ["=1+1", "50.00%"] in text and ["clipped", "6.25%"] in text


def test_a_pipe_in_and_an_ascii_locale_out(ni1000, iris):
    ni1000("train", "iris.csv", "-o", "m", "--kind", "knn")
    done = subprocess.run(
        [sys.executable, "-m", "ni1000", "predict", "m", "/dev/stdin"],
        input=Path("iris.csv").read_bytes(),
        env=os.environ | {"PYTHONIOENCODING": "ascii"},
        capture_output=True,
    )
    assert done.stdout.decode() == ni1000("predict", "m", "iris.csv")[1] != ""


def test_folders_of_images(ni1000, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    digits = load_digits(n_class=3)
    for n, (image, label) in enumerate(zip(digits.images[:90], digits.target, strict=False)):
        folder = Path("new") if n < 12 else Path("known", f"digit {label}")
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray((image * 15).astype(np.uint8)).save(folder / f"={n}.png")
    assert ni1000("train", "known", "-o", "m", "--kind", "knn", "--features", "gradient")[0] == 0
    assert ni1000("predict", "m", "new", "-o", "out.csv")[0] == 0
    found = pd.read_csv("out.csv")
    assert found.file.tolist() == [f"'={n}.png" for n in range(12)]
    assert np.mean(found.label == [f"digit {label}" for label in digits.target[:12]]) > 0.8


def test_help_imports_nothing_slow():
    command = [sys.executable, "-X", "importtime", "-m", "ni1000", "--help"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.split()[-1] for line in lines}
    assert "argparse" in imported
    assert not imported & {"numpy", "amaranth", "PIL", "jinja2"}
