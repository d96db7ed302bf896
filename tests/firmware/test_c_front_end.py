"""The C front end in integers equals the golden one, and overflows nothing."""

import platform
from dataclasses import replace

import numpy as np
import pytest

from ni1000.export import c_driver
from ni1000.golden.front_end.mixtures import Mixtures
from ni1000.golden.train import train
from ni1000.spec.shape import Shape
from tests import models, sensors
from tests.firmware.c_programs import HERE, STRICT
from tests.native import run

pytestmark = pytest.mark.filterwarnings("ignore::ni1000.golden.DataWarning")

# A signed overflow or a bad shift stops the program, with no library needed.
TRAPS = ["-fsanitize=undefined", "-fsanitize-undefined-trap-on-error"]


@pytest.fixture
def program(tmp_path):
    def make(model, *flags):
        for name, text in (c_driver.driver_files() | c_driver.model_files(model, "ni1000")).items():
            (tmp_path / name).write_text(text)
        sources = "ni1000.c", "ni1000_model.c", HERE / "front_end.c"
        run("cc", *STRICT, *TRAPS, *flags, "-I.", *sources, "-o", "run", folder=tmp_path)

        def vectors(rows, *arguments):
            text = " ".join(map(repr, np.ravel(rows).tolist()))
            lines = run(
                tmp_path / "run", *arguments, folder=tmp_path, input=text
            ).stdout.splitlines()
            return [list(map(int, line.split()[1:])) for line in lines]

        return vectors

    return make


@pytest.mark.parametrize(("bits", "features", "mixtures"), [(3, 20, 16), (8, 100, 28), (5, 300, 0)])
def test_a_table_from_raw_values(program, rng, bits, features, mixtures):
    model = models.as_model(models.random_image(rng, Shape(bits, features + mixtures, 2, 2)))
    mixed = Mixtures(
        terms=rng.integers(-features, features + 1, (mixtures, 4)),
        bias=rng.integers(-999, 999, mixtures),
        shift=np.arange(mixtures) % 16,
    )
    plain = dict(sample_shape=(features,), offset=np.zeros(features), scale=np.ones(features))
    scaling = sensors.random_scaling(rng, features, bits)
    model = replace(
        model, front_end=replace(model.front_end, scaling=scaling, mixtures=mixed, **plain)
    )
    raw = sensors.wild_readings(rng, 1500, features)
    expected = model.encode(raw)
    assert len(np.unique(expected)) == 2**bits - 1
    assert program(model, "-DNI1000_NO_FLOAT")(raw) == expected.tolist()


@pytest.mark.parametrize("flags", [[], ["-O3", "-ffast-math", "-march=native"]])
def test_a_trained_table_from_real_values(program, rng, flags):
    normal = rng.normal(size=(2000, 4))
    x = np.column_stack(
        [np.exp(normal[:, :2] * [2, 8]), np.rint(5e4 + 99 * normal[:, 2]), normal[:, 3]]
    )
    model = train(x[:200], normal[:200, 3] > 0, hidden=2)
    assert model.front_end.squeeze.any() and model.front_end.scaling.knee.max() > 0
    x[::3, 2] += 0.5
    x[1::20] = rng.choice([1e100, -1e100, 3e9, -0.0, np.nan], x[1::20].shape)
    vectors = program(model, *flags)
    assert vectors(x) == vectors(x, "scale") == model.encode(x).tolist()


@pytest.mark.parametrize("name", sensors.CUTS)
def test_a_recording_a_reading_at_a_time(program, rng, name):
    model = sensors.sensor_model(rng, name, bits=8)
    raw = sensors.wild_readings(rng, 5000, model.front_end.width)
    assert program(model, "-DNI1000_NO_FLOAT")(raw) == model.encode(raw).tolist()


@pytest.mark.parametrize("name", ["plain", "bands", "averaged"])
def test_a_recording_from_real_values(program, rng, name):
    model = sensors.sensor_model(rng, name)
    channels, size = model.front_end.width, model.window_size
    host = dict(offset=rng.normal(size=channels), scale=2.0 ** rng.integers(1, 3, channels))
    model = replace(model, front_end=replace(model.front_end, **host))
    x = sensors.wild_readings(rng, 40 * size, channels) / 3
    x[5::50] = np.nan
    vectors = program(model)
    assert vectors(x) == model.encode(x).tolist()
    assert vectors(x, "scale") == model.encode(x.reshape(40, size, channels)).tolist()


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the flag is for x86-64")
def test_the_driver_builds_with_no_floating_point_unit(tmp_path):
    for name, text in c_driver.driver_files().items():
        (tmp_path / name).write_text(text)
    flags = "-DNI1000_NO_FLOAT", "-mgeneral-regs-only", "-fno-stack-protector"
    run("cc", *STRICT, *flags, "-c", "ni1000.c", folder=tmp_path)
    needed = run("nm", "--undefined-only", "--format=just-symbols", "ni1000.o", folder=tmp_path)
    assert set(needed.stdout.split()) <= {"memcpy", "memset", "_GLOBAL_OFFSET_TABLE_"}
