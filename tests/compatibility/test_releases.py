"""Each release's drivers against today's Verilog, and today's drivers against its Verilog."""

import shutil
from functools import cache

import numpy as np
import pytest

from ni1000.export import c_driver
from ni1000.golden import load_model
from ni1000.hdl import to_verilog
from ni1000.spec import Config
from ni1000.spec.words import from_bytes
from tests.compatibility.record import PLAIN_MODELS
from tests.compatibility.releases import HERE, RELEASES, package, run_from, source_tree
from tests.compatibility.test_fixtures import FOLDERS
from tests.conftest import ROOT
from tests.firmware.c_programs import (
    compile_program,
    core_library,
    expected_rows,
    load,
    scale,
    session,
)

# Every mode, and just large enough for the fixtures, so that learning fills the memory.
CORE = {
    "lanes": 8,
    "units": 2,
    "weights": 512,
    "neurons": 10,
    "inputs": 120,
    "classes": 5,
    "output_weights": 32,
    "hidden_per_cycle": 1,
    "classes_per_cycle": 2,
    "neighbours": 3,
}

pytestmark = [
    pytest.mark.accept,
    pytest.mark.parametrize("release", RELEASES.values(), ids=list(RELEASES)),
    pytest.mark.parametrize("driver", ["released", "current"], ids="{}-driver".format),
]


@cache
def other_core(release, driver):
    """Today's core for a released driver, and the released core for today's."""
    source_tree(release)  # skips, before anything is built
    if driver == "released":
        return core_library(to_verilog(Config(**CORE), window=True))
    return core_library((package(release, CORE, None) / "ni1000.v").read_text())


def folders_for(release, driver):
    """Today's drivers also take today's model files to the released core."""
    return [HERE / release.fixtures] if driver == "released" else FOLDERS


def tree_of(release, driver):
    return source_tree(release) if driver == "released" else ROOT


@pytest.mark.parametrize("bus", ["streams", "window"])
def test_the_python_driver(release, driver, bus):
    library = other_core(release, driver)
    for folder in folders_for(release, driver):
        files = [folder / f"{name}.npz" for name in PLAIN_MODELS]
        run_from(tree_of(release, driver), HERE / "python_host.py", library, bus, *files)


@pytest.mark.parametrize("name", PLAIN_MODELS)
def test_the_c_driver(release, driver, name, tmp_path):
    for folder in folders_for(release, driver):
        check_c_driver(release, driver, folder / f"{name}.npz", tmp_path)


def check_c_driver(release, driver, file, tmp_path):
    library = other_core(release, driver)
    model, facts = load_model(file), np.load(file.with_suffix(".facts.npz"))
    if driver == "released":
        for source in package(release, None, file).glob("*.[ch]"):
            shutil.copy(source, tmp_path)
    else:
        for made, text in (c_driver.driver_files() | c_driver.model_files(model, "ni1000")).items():
            (tmp_path / made).write_text(text)
    host = tree_of(release, driver) / "tests" / "firmware" / "host.c"
    program = compile_program(tmp_path, library, host)
    for bus in ("polling", "sleeping", "streams"):  # the first two use the register window
        commands, expected = zip(*c_script(model, facts, bus), strict=True)
        assert session(program, commands) == list(expected), bus


def c_script(model, facts, bus):
    """Commands for tests/firmware/host.c, each with its right result."""
    samples, image = facts["samples"], facts["image"].tobytes()
    features = np.concatenate(list(model.front_end.feature_blocks(samples)))
    vectors = list(zip(map(scale, features), facts["inputs"].tolist(), strict=True))
    classify = f"classify {CORE['classes'] if 'scores' in facts else 0}"

    def answers_of(model):
        for vector, row in zip(vectors, expected_rows(model, samples), strict=True):
            yield from (vector, (classify, row))

    yield from ((bus, []), ("attach", "NO_MODEL"), ("load", []), *answers_of(model))
    yield from (("poke -128", []), (classify, "ILLEGAL_VALUE"))
    # A bus error in mid-request makes the next call start with a soft reset.
    yield from (vectors[0], ("fuse 7", []), (classify, "BUS"), *answers_of(model))
    if model.kind == "cityblock":
        yield from (("learn 0", "WRONG_KIND"), ("save 999", "WRONG_KIND"))
    else:
        model = yield from c_lessons(model, facts, vectors)
    yield load(image[:-4] + bytes(4)), "BAD_CRC"  # which the driver refuses to send
    yield from ((bus, []), ("attach", []), *answers_of(model))


def c_lessons(model, facts, vectors):
    """Teach wrong labels and a new class, count and save. Returns the model that results."""
    samples, labels = facts["samples"], ["new", *facts["labels"][:-1]]
    model, lessons = model.learn(samples, labels, capacity=CORE["neurons"])
    assert lessons.committed.any() and lessons.full.any()
    classes = [model.class_names.index(label) for label in labels]
    results = np.column_stack([lessons.shrunk, lessons.committed, lessons.full]).tolist()
    for vector, index, result in zip(vectors, classes, results, strict=True):
        yield from (vector, (f"learn {index}", result))
    for number, (vector, index) in enumerate(zip(vectors, classes, strict=True)):
        yield from (vector, (f"{'count' if number else 'restart'} {index}", []))
    model = model.count(samples, labels, restart=True)
    yield "save 999", from_bytes(model.image.encode()).tolist()
    return model
