import os
import warnings
from dataclasses import asdict, replace

import numpy as np
import pytest

from ni1000.golden import DataWarning, load_model, save_model
from ni1000.spec.kinds import Kind
from ni1000.spec.shape import Shape
from ni1000.support.files import write_atomically
from tests import models, sensors


@pytest.fixture
def model(rng):
    plain = models.as_model(models.wild_image(rng, Shape(6, 6, 4, 3)))
    front_end = replace(
        plain.front_end, features="2x3", sample_shape=(5, 4), offset=rng.normal(size=6)
    )
    return replace(plain, front_end=front_end, class_names=("naïve", 'a,"b"\n', "猫"))


@pytest.fixture
def path(tmp_path, model):
    save_model(model, tmp_path / "model.ni")
    return tmp_path / "model.ni"


def test_a_model_comes_back_whole(model, path):
    back = load_model(str(path))
    assert (back.class_names, back.bits, back.inputs) == (model.class_names, 6, 6)
    assert back.image.encode() == model.image.encode()
    np.testing.assert_equal(asdict(back.front_end), asdict(model.front_end))
    assert list(path.parent.iterdir()) == [path]


def test_arguments_the_wrong_way_round_are_explained(model, path):
    with pytest.raises(ValueError, match="the path comes second"):
        save_model(path, model)


def test_a_tables_model_comes_back_whole(rng, path):
    save_model(model := models.table_model(rng), path)
    np.testing.assert_equal(asdict(load_model(path)), asdict(model))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"mixture_terms": np.full((16, 4), -6)}, "mixture_terms holds -6"),
        ({"mixture_shift": np.full(16, 16)}, "mixture_shift holds 16"),
        ({"mixture_bias": np.zeros(15, int)}, "mixture_bias has shape"),
        ({"squeeze": np.full(5, 1e200)}, "squeeze must be within"),
        ({"centre": np.zeros(0)}, "centre must hold 5 finite"),
        ({"columns": list("abcdd")}, "5 distinct column names"),
        ({"label_place": 6}, "label_place is 6"),
    ],
)
def test_a_tables_model_with_wrong_contents_is_explained(rng, path, changes, message):
    save_model(models.table_model(rng), path)
    rewrite(path, **changes)
    with pytest.raises(ValueError, match=f"damaged: .*{message}"):
        load_model(path)


@pytest.mark.parametrize("neurons", [0, 5])
@pytest.mark.parametrize(("kind", "neighbours"), [(Kind.RCE, 1), (Kind.PRCE, 1), (Kind.KNN, 3)])
def test_prototypes_come_back_whole(rng, path, kind, neighbours, neurons):
    image = models.wild_prototypes(rng, Shape(8, 300, neurons, 1000, kind, neighbours))
    save_model(models.as_model(image), path)
    np.testing.assert_equal(vars(load_model(path).image), vars(image))
    rewrite(path, min_radius=0)
    with pytest.raises(ValueError, match="damaged: min_radius is 0"):
        load_model(path)


def rewrite(path, **changes):
    with np.load(path, allow_pickle=False) as archive:
        arrays = {
            name: value for name, value in {**archive, **changes}.items() if value is not None
        }
    with path.open("wb") as file:
        np.savez(file, **arrays)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"version": 3, "weights": None}, "version 3, newer than the 2"),
        ({"version": 0}, "damaged: its version is 0"),
        ({"version": "one"}, "damaged: 'version' has type"),
        ({"kind": "forest"}, "kind 'forest'"),
        ({"format": None}, "not an ni1000 model"),
        ({"gain": None}, "damaged: it has no array 'gain'"),
        ({"weights": np.full((4, 6), 32)}, "damaged: weights holds 32"),
        ({"scale": np.full(6, np.nan)}, "damaged: scale must hold 6 finite"),
        ({"features": "gradient"}, "damaged: offset must hold 120"),
        ({"sample_shape": [0, -4]}, "damaged: sample_shape"),
        ({"class_names": ["a", "a", "b"]}, "3 distinct class names"),
        ({"class_names": np.array(["a", "b", None], object)}, "Python objects"),
        ({"scale": np.full(6, -1e300)}, "damaged: offset and scale are so large"),
        ({"offset": np.full(6, 1.7e308)}, "damaged: offset and scale are so large"),
        ({"band_width": [5]}, "damaged: it has bands or a sample_rate, but no window_size"),
        ({"sample_rate": 8000}, "but no window_size"),
        ({"version": 1, "decimal": ","}, "damaged: its version is 1, but 'decimal' is of"),
        ({"left_out": ["a", "b"], "left_out_places": [1, 1]}, "holds a place twice"),
        ({"features": "raw", "sample_shape": [6] + [1] * 70}, "length of sample_shape is 71"),
        ({"bias": np.full(4, 2**63, np.uint64)}, "'bias' holds 9223372036854775808"),
        ({"weights": np.full((4, 6), 256)}, "damaged: weights holds 256"),
        ({"columns": np.zeros(2**22 + 1, "U1")}, "'columns' has type"),
        ({"kind": "a" * 5000}, "kind '.{78}', which"),
        ({"features": "a" * 5000}, "features is '.{78}', but"),
    ],
)
def test_a_file_with_wrong_contents_is_explained(path, changes, message):
    rewrite(path, **changes)
    with pytest.raises(ValueError, match=message):
        load_model(path)


def test_the_types_in_a_file_change_no_arithmetic(rng, path):
    model = sensors.sensor_model(
        rng, "bands", image=models.random_prototypes(rng, Shape(5, 60, 4, 2, Kind.RCE, 1))
    )
    save_model(model, path)
    rewrite(
        path,
        count=model.image.count.astype(np.uint64),
        band_width=model.front_end.windowing.bands.width.astype(">u2"),
        fill=model.front_end.coding.fill.astype(np.float16),
    )
    readings = sensors.wild_readings(rng, 200, 2)
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        warnings.simplefilter("error", RuntimeWarning)
        taught = [each.learn([readings], ["new"])[0] for each in (load_model(path), model)]
    assert taught[0].image_for(None).encode() == taught[1].image_for(None).encode()


def test_damage_anywhere_is_refused_or_harmless(model, path, rng):
    whole, refused = path.read_bytes(), 0
    for at in rng.choice(len(whole), 300, replace=False):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 0x10]) + whole[at + 1 :]):
            path.write_bytes(damaged)
            try:
                back = load_model(path)
            except ValueError:
                refused += 1
                continue
            assert (back.image.encode(), back.class_names) == (
                model.image.encode(),
                model.class_names,
            )
            np.testing.assert_equal(asdict(back.front_end), asdict(model.front_end))
    assert refused > 450


def test_an_interrupted_write_leaves_the_old_file(path):
    before = path.read_bytes()
    with pytest.raises(KeyboardInterrupt), write_atomically(path) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_a_private_file_stays_private(model, path):
    path.chmod(0o600)
    save_model(model, path)
    assert path.stat().st_mode & 0o777 == 0o600


def test_links_and_pipes_are_written_through(tmp_path):
    (tmp_path / "link").symlink_to("target")
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    for name in ("link", "pipe"):
        with write_atomically(tmp_path / name) as file:
            file.write(b"new")
    assert (tmp_path / "target").read_bytes() == os.read(reader, 9) == b"new"
    os.close(reader)
