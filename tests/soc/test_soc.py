"""A real RISC-V CPU runs the C driver in a LiteX SoC, and gets the integer model's answers."""

import numpy as np
import pytest
from sklearn.datasets import load_digits

from ni1000.export import c_driver
from ni1000.golden import blank_model
from ni1000.golden.front_end.scaling import to_raw
from ni1000.golden.train import train
from ni1000.litex import add_ni1000
from ni1000.spec import PRESETS
from ni1000.spec.presets import fit
from ni1000.spec.words import from_bytes
from tests.soc import cycles
from tests.soc.simulated import Simulated, c_array, new_soc
from tests.test_docs import examples

COUNT_IDLING = "-DNI1000_IDLE()=do { extern unsigned long idled; idled++; } while (0)"


def answers_of(model, rows):
    found = model.classify(rows)
    return np.stack([found.classes, found.verdicts, found.distances[:, 0]], axis=1).ravel()


@pytest.mark.accept
@pytest.mark.parametrize("bus", ["wishbone", "axi-lite"])
def test_it_loads_classifies_and_learns(tmp_path, bus):
    x, y = load_digits(return_X_y=True)
    model, rows, labels = (
        train(x[y < 9][99:], y[y < 9][99:], kind="rce", neurons=60),
        x[:30],
        y[:30],
    )
    taught, lessons = model.learn(rows, labels)
    assert len(taught.class_names) == 10 and lessons.committed.any() and lessons.shrunk.any()
    due = [
        *answers_of(model, rows),
        *np.stack([lessons.shrunk, lessons.committed], axis=1).ravel(),
        *answers_of(taught, rows),
        *from_bytes(taught.image.encode()).astype(np.uint32).view(np.int32),
    ]

    soc = Simulated(tmp_path, bus, preset=fit(taught.image.shape, 4))
    data = c_array("int16_t", "raw", to_raw(model.front_end.mapped(rows)))
    files = c_driver.model_files(model, "taught", PRESETS["small"])
    files["data.h"] = data + c_array("int32_t", "labels", labels)
    for use_interrupt in (0, 1):
        _, words = soc.run("learning.c", files, f"-DUSE_INTERRUPT={use_interrupt}", COUNT_IDLING)
        np.testing.assert_equal(words[:-1], due)
        assert bool(words[-1]) == bool(use_interrupt)  # it waited, and the interrupt woke it


@pytest.mark.accept
def test_the_core_with_its_front_end_is_ten_times_as_fast_as_plain_c(tmp_path):
    taken, classes, due = cycles.measure(tmp_path)
    np.testing.assert_equal(classes[:3], [due] * 3)
    core, scaled, plain, _ = taken
    assert 10 * core.max() < plain.min() and core.max() < scaled.min()


@pytest.mark.accept
def test_the_firmware_in_the_manual(tmp_path):
    x, y = load_digits(return_X_y=True)
    model = train(x[y < 3], y[y < 3], hidden=4)
    rows = c_array("int16_t", "raw", to_raw(model.front_end.mapped(x[:3])))
    files = {"data.h": rows, "manual.c": examples("c-driver", "c")[-1]}
    _, words = Simulated(tmp_path, model=model, front_end=True).run("manual_main.c", files)
    assert words.tolist() == model.classify(x[:3]).classes.tolist() == [0, 1, 2]


def test_two_cores_get_their_own_addresses_and_interrupts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    soc, model = new_soc(), blank_model(3, ["a"])
    first = add_ni1000(soc, model=model)
    second = add_ni1000(soc, model=model, name="other", origin=0x9000_0000, folder="a b")
    soc.finalize()
    assert [path.name for path in first] == [
        "ni1000.c",
        "ni1000_fit.c",
        "ni1000_model.c",
        "ni1000_soc.c",
    ]
    assert first[0].parent == tmp_path / "build/sim/ni1000" and second[0].parent == tmp_path / "a b"
    regions = [soc.bus.regions[name] for name in ("ni1000", "other")]
    assert [(each.origin, each.cached) for each in regions] == [(1 << 31, False), (9 << 28, False)]
    assert soc.constants["NI1000_INTERRUPT"] != soc.constants["OTHER_INTERRUPT"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "sizes the core for a model"),
        ({"preset": "huge"}, "no such file"),
        ({"preset": 5}, "must be a path"),
        ({"model": "model.npz"}, "must be a Model"),
        ({"preset": "tiny", "model": blank_model(3, ["a"])}, "needs the mode rce"),
        ({"preset": "tiny", "name": "cpu"}, "already has something named cpu"),
        ({"preset": "tiny", "name": "a b"}, "letters, digits and underscores"),
        ({"preset": "tiny", "origin": 0x8000_0100}, "a multiple of 0x1000"),
    ],
)
def test_a_bad_argument_leaves_the_soc_as_it_was(tmp_path, arguments, message):
    soc = new_soc()
    before = set(soc.bus.regions)
    with pytest.raises(ValueError, match=message):
        add_ni1000(soc, folder=tmp_path / "core", **arguments)
    assert set(soc.bus.regions) == before and not (tmp_path / "core").exists()
