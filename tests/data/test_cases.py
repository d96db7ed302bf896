"""Files as people in this field save them, through the commands. Their values are invented."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ni1000.data.dataset import read_dataset
from ni1000.data.reading import Reading
from ni1000.golden import load_model

KNN = ("-o", "m.npz", "--kind", "knn", "--json")
LOADS, SENSORS = ("heavy", "idle", "light"), ("hum", "buzz", "heat")


@pytest.fixture(autouse=True)
def cases(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).with_name("cases"), tmp_path / "cases"))


def labels(out):
    return [line.split(",")[0] for line in out.splitlines()[1:]]


def test_an_identifier_is_left_out_unless_it_is_kept(ni1000):
    _, out, err = ni1000("train", "id-train.csv", "-o", "m.npz", "--json")
    assert json.loads(out)["left_out"] == ["Id"]
    assert "('Id') holds identifiers" in err and "--keep Id" in err
    assert json.loads(ni1000("eval", "m.npz", "id-test.csv", "--json")[1])["accuracy"] >= 0.95
    assert json.loads(ni1000("train", "id-train.csv", *KNN, "--keep", "Id")[1])["left_out"] == []
    assert load_model("m.npz").columns.names == ("Id", *SENSORS)


@pytest.mark.parametrize(
    ("data", "samples", "features", "classes", "note"),
    [
        ("class-first.csv", 90, 4, ("0", "1", "2"), "the labels are column 1 ('class')"),
        ("serial-stamps.txt", 90, 3, LOADS, "column 1 holds time stamps"),
        ("serial-stamps.txt --ignore 1", 90, 3, LOADS, "the labels are column 5"),
        ("per-class", 180, 3, LOADS, "the names of the files"),
        ("per-class/heavy.csv per-class/idle.csv per-class/light.csv", 180, 3, LOADS, "files"),
        ("per-class-folders", 60, 3, LOADS, "the names of the files or folders"),
        ("missing.data", 90, 3, LOADS, "3 missing values are filled"),
        ("category.csv", 90, 6, LOADS, "3 of 'grade'"),
        ("r-write-table.csv", 90, 3, LOADS, "row numbers or names"),
        ("commented.arff", 90, 3, LOADS, "the labels are column 4 ('load')"),
        ("joined.csv", 60, 3, LOADS, "repeat the header"),
        ("footer.csv", 90, 3, LOADS, "the footer 'checked by the night shift'"),
        ("keras-names.npz", 60, 3, ("0", "1", "2"), "'x_train'"),
        ("one-hot.npz", 90, 3, ("0", "1", "2"), "one-hot"),
        ("photos --features 8x8", 12, 64, ("flat", "upright"), "Training"),
    ],
)
def test_it_trains(ni1000, data, samples, features, classes, note):
    status, out, err = ni1000("train", *data.split(), *KNN)
    found = json.loads(out)
    assert (status, found["samples"], found["feature_count"]) == (0, samples, features)
    assert load_model("m.npz").class_names == classes
    assert note in err
    again = [word for word in data.split() if word not in ("--features", "8x8")]
    assert json.loads(ni1000("eval", "m.npz", *again, "--json")[1])["accuracy"] > 0.9


@pytest.mark.parametrize("name", ["footer.csv", "commented.arff", "serial-stamps.txt"])
def test_the_values_are_those_of_the_plain_file(name):
    plain = pd.read_csv("plain.csv")
    data = read_dataset(Path(name), Reading(labelled=True))
    np.testing.assert_equal(data.pair, (plain[[*SENSORS]].to_numpy(), plain.load.to_numpy()))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("per-class/idle.csv", "('heat') has 13 values in 60 rows, so holds measurements"),
        ("plain.csv --label heat", "column 4 ('load') is likelier, so try --label load"),
        ("one-hot.csv", "('is_heavy') is one of a one-hot set, 'is_idle', 'is_light', 'is_heavy'"),
        ("one-hot.csv --label is_light", "('is_light') is one of a one-hot set"),
        ("flat-split", "'test', 'train' are splits"),
        ("split", "'test', 'train' are splits"),
        ("X.npy", "a NumPy .npy file, with no labels beside it"),
        ("table.mat", "a MATLAB file"),
        ("sparse.libsvm", "a sparse LIBSVM file"),
        ("photos", "--features"),
    ],
)
def test_it_is_refused(ni1000, data, message):
    status, out, err = ni1000("train", *data.split(), *KNN)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err and not Path("m.npz").exists()


def test_the_model_keeps_its_categories(ni1000):
    ni1000("train", "category.csv", *KNN)
    assert sorted(load_model("m.npz").front_end.coding.categories[0]) == ["A", "B", "C"]
    Path("new.csv").write_text("hum,buzz,heat,grade\n1.6,4.9,0.8,Z\n1.6,,0.8,A\n")
    _, out, err = ni1000("predict", "m.npz", "new.csv")
    assert labels(out) == ["idle", "idle"]
    assert "1 of 2 samples, 'grade' is not one of the model's" in err and "'Z'" in err
    assert "1 missing value is filled: 1 in 'buzz'" in err


def test_predict_notes_other_units_and_an_empty_row(ni1000):
    ni1000("train", "plain.csv", *KNN)
    assert ni1000("predict", "m.npz", "plain.csv")[2] == ""
    assert "outside the model's training range" in ni1000("predict", "m.npz", "other-units.csv")[2]
    _, out, err = ni1000("predict", "m.npz", "empty-row.csv")
    assert labels(out) == ["idle", "light"] and "row 3 is empty" in err


def test_the_model_keeps_its_decimal_mark(ni1000):
    ni1000("train", "comma-train.tsv", *KNN)
    assert labels(ni1000("predict", "m.npz", "comma-new.tsv")[1]) == ["high", "high"]
    assert (
        labels(ni1000("predict", "m.npz", "comma-new.tsv", "--decimal", "point")[1]) == ["low"] * 2
    )


def test_an_uncompressed_tiff_is_turned_upright():
    tagged, upright = read_dataset(Path("sideways"), Reading()).samples
    assert upright.std() > 0
    np.testing.assert_array_equal(tagged, upright)


def test_one_image_gets_one_answer(ni1000):
    ni1000("train", "split/train", *KNN)
    assert labels(ni1000("predict", "m.npz", "split/test/flat/0.png")[1]) == ["flat"]


def test_an_array_with_its_labels_beside_it_and_a_workbook(ni1000):
    plain = pd.read_csv("plain.csv")
    np.save("X.npy", plain[[*SENSORS]].to_numpy())
    np.save("y.npy", plain.load.to_numpy(str))
    plain.to_excel("plain.xlsx", index=False)
    images = set()
    for data in ("plain.csv", "plain.xlsx", "X.npy", "X.npy y.npy"):
        assert ni1000("train", *data.split(), *KNN)[0] == 0
        images.add(load_model("m.npz").image.encode())
    assert len(images) == 1


@pytest.mark.parametrize(
    "command",
    [
        "train split/train -o split/train/flat/0.png",
        "train per-class -o per-class/idle.csv",
        "predict m.npz split/test -o split/test/flat/0.png",
        "train a-images-idx3-ubyte -o a-labels-idx1-ubyte",
        "cosim m.npz split/test --preset core.toml --report core.toml",
        "cosim m.npz split/test --learn split/train --trace split/train/flat/0.png",
    ],
)
def test_no_output_overwrites_an_input(ni1000, command):
    ni1000("train", "split/train", *KNN)
    Path("core.toml").write_text("lanes = 16\n")
    sizes = bytes([0, 0, 0, 2])
    Path("a-images-idx3-ubyte").write_bytes(b"\0\0\x08\x03" + sizes * 3 + bytes(range(8)))
    Path("a-labels-idx1-ubyte").write_bytes(b"\0\0\x08\x01" + sizes + b"\0\1")
    before = (output := Path(command.split()[-1])).read_bytes()
    status, _, err = ni1000(*command.split())
    assert (status, output.read_bytes()) == (2, before)
    assert "already one of this command's files" in err
