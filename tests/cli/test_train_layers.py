"""`ni1000 train --layers` and `--distances`."""

import json

import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_digits

from ni1000.golden import load_model
from tests.golden.train.test_layers import brief  # noqa: F401


@pytest.fixture(autouse=True)
def digits(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savez("d.npz", x=load_digits().images[:600], y=load_digits().target[:600])


def pictures(folder, rng, colours):
    for name, colour in colours.items():
        (folder / name).mkdir(parents=True)
        for number in range(12):
            pixels = rng.integers(20, size=(10, 12, 1)) + colour
            Image.fromarray(pixels.astype(np.uint8)).save(folder / name / f"{number}.png")


def test_colours_that_are_one_grey_are_told_apart(ni1000, tmp_path, rng):
    pictures(tmp_path / "p", rng, {"red": (196, 0, 0), "green": (0, 100, 0)})
    status, out, err = ni1000("train", "p", "--layers", "auto", "-o", "m.npz", "--json")
    assert status == 0 and "an image of 10 x 12 with 3 channels" in err
    assert f"The layers are {json.loads(out)['layers']}\n" in err
    assert json.loads(ni1000("eval", "m.npz", "p", "--json")[1])["accuracy"] == 1
    assert "green" in ni1000("predict", "m.npz", "p/green/0.png")[1].splitlines()[1].split(",")


def test_grey_pictures_in_rgb_files_have_one_channel(ni1000, tmp_path, rng):
    pictures(tmp_path / "p", rng, {"dark": (9, 9, 9), "light": (99, 99, 99)})
    assert ni1000("train", "p", "--layers", "conv4:3,mean", "-o", "m.npz")[0] == 0
    assert load_model("m.npz").front_end.sample_shape == (10, 12)


def test_a_net_that_is_too_large_is_noted_before_it_is_trained(ni1000):
    status, _, err = ni1000("train", "d.npz", "--layers", "conv130:7x7,mean", "-o", "m.npz")
    note = "does not fit the default core, 'deep': layer 1 (conv130:7x7,mean) needs 130 pooled"
    assert status == 0 and err.count(note) == 1 and err.index(note) < err.index("Training")


def test_a_plain_mlp_takes_one_distance(ni1000):
    options = "--distances 1 --hidden 16 --augment none -o m.npz --json"
    found = json.loads(ni1000("train", "d.npz", *options.split())[1])
    assert found["distances"] == load_model("m.npz").image.distances == 1
    assert found["hold_out_accuracy"] > 0.85


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--layers conv4:3,pool9", "item 2, 'pool9': the pool, 9 x 9, is larger"),
        ("--layers auto --hidden 8", "hidden is for a plain MLP"),
        ("--layers auto --ensemble 2", "ensemble is for a plain MLP"),
        ("--layers auto --inputs 3", "inputs is for a plain MLP"),
        ("--layers conv4:3 --features gradient", "gradient features lie on no grid"),
        ("--kind knn --distances 1", "distances is for an MLP or for layers"),
        ("--distances 3", "invalid choice"),
    ],
)
def test_bad_options_get_one_line(ni1000, tmp_path, options, message):
    status, _, err = ni1000("train", "d.npz", "-o", "m.npz", *options.split())
    assert status == 2 and message in err.splitlines()[-1] and "Traceback" not in err
    assert not (tmp_path / "m.npz").exists()
