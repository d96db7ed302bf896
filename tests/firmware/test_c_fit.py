"""`ni1000_check_fit` against `Config.misfit`, with a core's registers in a dictionary."""

import ctypes
import re
from ctypes import POINTER, c_char_p, c_int, c_size_t, c_uint32, c_void_p
from dataclasses import replace

import numpy as np
import pytest

from ni1000.export import c_driver
from ni1000.spec import PRESETS, Config, Status
from ni1000.spec.image import encode_shape
from ni1000.spec.kinds import Kind
from ni1000.spec.registers import GEOMETRY, IDENTITY, LAYER_GEOMETRY, Feature, Register
from tests import nets
from tests.firmware.c_programs import STRICT
from tests.native import run

Read = ctypes.CFUNCTYPE(c_int, c_void_p, c_uint32, POINTER(c_uint32))
Write = ctypes.CFUNCTYPE(c_int, c_void_p, c_uint32, c_uint32)
BUS, DEVICE, ARGUMENT = -1, -3, -4
ROOMY = Config(lanes=32, units=4, layers=4, one_distance=True)
# For each parameter, the values at which small nets begin to exceed it.
TIGHT = {
    "bits": [4],
    "layers": [0, 1, 2],
    "one_distance": [False],
    "two_distances": [False],
    "modes": [("rce",), ("cityblock", "knn")],
    "inputs": range(1, 30),
    "activations": [16, 64, 256],
    "pooled_neurons": range(1, 9),
    "neurons": range(1, 40),
    "weights": range(32, 900, 32),
    "classes": range(2, 9),
    "neighbours": [1, 2],
    "output_weights": range(10, 200, 10),
}


class Bus(ctypes.Structure):
    _fields_ = (("read", Read), ("write", Write), ("rest", c_void_p * 4))


class Misfit(ctypes.Structure):
    _fields_ = (("layer", c_uint32), ("limit", c_char_p), ("needs", c_uint32), ("has", c_uint32))


@pytest.fixture(scope="module")
def check(tmp_path_factory):
    folder = tmp_path_factory.mktemp("driver")
    for name, text in c_driver.driver_files().items():
        (folder / name).write_text(text)
    sources = ("ni1000.c", "ni1000_fit.c")
    run("cc", *STRICT, "-shared", "-fPIC", *sources, "-o", "driver.so", folder=folder)
    library = ctypes.CDLL(folder / "driver.so")

    def check(config, words, **changes):
        """A register that the core lacks, or that is changed to None, gives a bus error."""
        features = Feature.LAYERS * bool(config.layers) | Feature.ONE_DISTANCE * config.one_distance
        features |= Feature.NO_TWO_DISTANCES * (not config.two_distances)
        sizes = GEOMETRY | (LAYER_GEOMETRY if config.layers else {})
        held = {at.name: getattr(config, name) for name, at in sizes.items()}
        held |= {"IDENTITY": IDENTITY, "PROTOCOL": 1, "STATUS": 0, "WINDOW_STATUS": 0}
        held |= {"MODES": config.mode_bits, "FEATURES": features | Feature.WINDOW} | changes

        def read(_, address, value):
            value[0] = held.get(Register(address).name) or 0
            return held.get(Register(address).name) is None

        bus, core, misfit = Bus(Read(read), Write(lambda *_: 0)), (c_void_p * 64)(), Misfit()
        assert library.ni1000_open(core, ctypes.byref(bus)) == 0
        image = (c_uint32 * len(words))(*words)
        status = library.ni1000_check_fit(core, image, c_size_t(len(words)), ctypes.byref(misfit))
        return status, misfit.layer, (misfit.limit or b"").decode(), misfit.needs, misfit.has

    return check


def start_of(shape):
    """The only words of an image that matter here, and a few more."""
    return [*encode_shape(shape).tolist(), 0, 0, 0]


def test_it_agrees_with_python(check, rng):
    seen = set()
    for _ in range(1500):
        shape = nets.random_shape(rng, ROOMY, Kind(rng.integers(4)), side=5)
        if shape.kind is Kind.KNN:
            shape = replace(shape, neighbours=3)
        if rng.random() < 0.2:
            shape = replace(shape, layers=(), distances=2, neurons=int(rng.integers(1, 30)))
        limit = str(rng.choice(list(TIGHT)))
        config = replace(ROOMY, **{limit: TIGHT[limit][rng.integers(len(TIGHT[limit]))]})
        found, reason = check(config, start_of(shape)), config.misfit(shape)
        if reason is None:
            assert found == (0, 0, "", 0, 0)
            continue
        layer = int(reason.split()[1]) if reason.startswith("layer") else 0
        assert found[:3] == (Status.BAD_SHAPE, layer, limit), reason
        if amounts := re.search(r"needs (\d+) .* has (\d+)", reason):
            assert found[3:] == tuple(map(int, amounts.groups())), reason
        seen.add((limit, layer > 1))
    assert {limit for limit, _ in seen} == set(TIGHT)
    assert sum(is_later for _, is_later in seen) >= 4


@pytest.mark.parametrize(
    ("cell", "value", "layer"),
    [(1, 8, 0), (7, 0, 0), (7, 4, 0), (4, 0, 1), (6, 0, 1), (12, 0, 1), (16, 4, 2), (18, 0, 2)],
)
def test_an_impossible_table(check, cell, value, layer):
    cells = np.array(start_of(nets.net_shape(nets.MIXED)), "<u4").view("<u2")
    cells[cell] = value
    assert check(ROOMY, cells.view("<u4").tolist())[:2] == (ARGUMENT, layer)


@pytest.mark.parametrize("options", [1 << 7, 1 << 15, 1 << 3], ids=["reserved", "top", "no mean"])
def test_impossible_options(check, options):
    cells = np.array(start_of(nets.net_shape(nets.MIXED)), "<u4").view("<u2")
    cells[11] |= options
    assert check(ROOMY, cells.view("<u4").tolist())[:2] == (ARGUMENT, 1)


def test_huge_sizes_do_not_wrap_round(check):
    cells = np.array(start_of(nets.net_shape(nets.MIXED)), "<u4").view("<u2")
    cells[4:7] = 2**15, 2**15, 4
    found = check(PRESETS["deep"], cells.view("<u4").tolist())
    assert found == (Status.BAD_SHAPE, 1, "activations", 2**31 - 1, PRESETS["deep"].activations)


def test_a_core_that_answers_badly(check):
    words = start_of(nets.net_shape(nets.MIXED))
    assert check(ROOMY, words[:4])[0] == ARGUMENT
    assert [check(ROOMY, words, **{name: None})[0] for name in ("MODES", "LAYERS")] == [BUS] * 2
    for name in ("LANES", "UNITS", "HIDDEN_PER_CYCLE", "CLASSES_PER_CYCLE"):
        assert check(ROOMY, words, **{name: 0})[0] == DEVICE
