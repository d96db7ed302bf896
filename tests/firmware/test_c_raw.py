"""The C driver with an image that has a front end, on cores that hold it and that do not."""

from dataclasses import replace

import numpy as np
import pytest

from ni1000.export import c_driver
from ni1000.hdl import to_verilog
from ni1000.spec.kinds import Kind
from ni1000.spec.shape import Shape
from ni1000.spec.words import from_bytes
from tests import models, nets, sensors
from tests.conftest import COMPACT, LAYERED
from tests.firmware.c_programs import (
    HERE,
    compile_program,
    core_library,
    expected_rows,
    load,
    scale,
    session,
)


@pytest.fixture
def host(tmp_path):
    def make(model, config):
        files = c_driver.driver_files() | c_driver.model_files(
            model, "ni1000", replace(LAYERED, coefficients=99)
        )
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        library = core_library(to_verilog(config, window=True))
        program = compile_program(tmp_path, library, HERE / "host.c")
        return lambda *commands: session(program, ["streams", *commands])[1:]

    return make


def raw(readings, restart=False):
    return f"raw {len(readings)} {int(restart)} {readings.size} " + " ".join(
        map(str, readings.flat)
    )


def table(rng, width, mixtures=0):
    image = models.random_prototypes(rng, Shape(5, width, 3, 2, Kind.KNN, 2))
    model = sensors.with_front_end(image, sensors.random_table(rng, width, mixtures, 5))
    return model, sensors.wild_readings(rng, 20 * (width - mixtures), 1).reshape(20, -1)


@pytest.mark.accept
def test_the_cpu_only_writes_raw_values(host, rng):
    model, rows = table(rng, 12, 5)
    found = host(model, LAYERED)(
        "load", *(raw(row[None]) for row in rows), raw(rows[:2]), "save 4096"
    )
    assert found[1:-1] == [*expected_rows(model, rows), "ARGUMENT"]
    assert found[-1] == from_bytes(model.image_for(LAYERED).encode()).tolist()


def test_a_recording_in_pieces_of_any_length(host, rng):
    layers = nets.chain((1, 6, 10), dict(neurons=3, kernel=(1, 3)))
    model = sensors.sensor_model(
        rng, "bands", image=nets.random_net(rng, nets.net_shape(layers, Kind.KNN))
    )
    readings = sensors.wild_readings(rng, 100, 2)
    pieces = np.split(readings, np.cumsum([1, 12, 5, 12, 12, 7, 12, 11, 12, 12]))
    commands = [raw(piece, restart=not n) for n, piece in enumerate(pieces)]
    found = host(model, LAYERED)("load", commands[1], *commands)[2:]
    assert [each for each in found if each != "AGAIN"] == expected_rows(
        model, model.windows([readings])
    )


@pytest.mark.parametrize(("config", "width"), [(COMPACT, 9), (LAYERED, LAYERED.coefficients + 1)])
def test_a_front_end_that_does_not_fit_is_left_out(host, rng, config, width):
    model, rows = table(rng, width)
    commands = ["load", "attach", raw(rows[:1]), scale(rows[0]), "classify 0", "save 4096"]
    loaded, attached, refused, _, answer, saved = host(model, config)(*commands)
    assert (loaded, attached, refused) == ([], [], "WRONG_KIND")
    assert answer == expected_rows(model, rows[:1])[0]
    assert saved == from_bytes(model.image.encode()).tolist()


def test_an_image_that_is_cut_inside_its_front_end_is_refused(host, rng):
    model, _ = table(rng, 9)
    whole = model.image_for(None).encode()
    assert host(model, COMPACT)(load(whole[:40]))[0] == "BAD_CRC"
