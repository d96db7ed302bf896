"""Both drivers with layers, against one Verilated core."""

import ctypes
from dataclasses import replace

import numpy as np
import pytest

from ni1000.export import c_driver
from ni1000.firmware import Driver, ModelDoesNotFit, ProtocolError, WindowLink, codec
from ni1000.golden.heads import learning
from ni1000.hdl import to_verilog
from ni1000.spec.kinds import Kind
from ni1000.spec.packets import Section
from ni1000.spec.shape import Shape
from ni1000.spec.words import from_bytes
from tests import models, nets
from tests.compatibility.releases import RELEASES, source_tree
from tests.conftest import COMPACT
from tests.firmware.c_programs import (
    HERE,
    compile_program,
    core_library,
    expected_rows,
    load,
    scale,
    session,
)

pytestmark = pytest.mark.accept

CORE = replace(COMPACT, layers=3, activations=1024, pooled_neurons=6, one_distance=True)
# Its vectors are longer than the core's `inputs`, and take it thousands of cycles.
LARGE = nets.chain((28, 28, 1), dict(neurons=3, kernel=(5, 5), pool=(6, 6)), dict(neurons=6))
TOO_POOLED = nets.chain((2, 2, 1), *[dict(neurons=n, kernel=(1, 1), mean=True) for n in (2, 7)])


@pytest.fixture(scope="module")
def library():
    return core_library(to_verilog(CORE, window=True))


def check_script(folder, library, model, script, host=HERE / "host.c"):
    for name, text in (c_driver.driver_files() | c_driver.model_files(model, "ni1000")).items():
        (folder / name).write_text(text)
    commands, expected = zip(*script, strict=True)
    assert session(compile_program(folder, library, host), commands) == list(expected)


def answers(image, x):
    classify = f"classify {64 * (Section.SCORES in image.shape.kind.answer.sections)}"
    for row, answer in zip(x, expected_rows(models.as_model(image), x), strict=True):
        yield from ((scale(row), row.tolist()), (classify, answer))


@pytest.mark.parametrize(
    ("layers", "kind", "distances", "bus"),
    [
        (nets.MIXED, Kind.RCE, 1, "polling"),
        (nets.MIXED, Kind.PRCE, 2, "streams"),
        (LARGE, Kind.KNN, 2, "sleeping"),
    ],
)
def test_c_learns_counts_and_saves(tmp_path, library, rng, layers, kind, distances, bus):
    shape = nets.net_shape(layers, kind, distances=distances)
    start = replace(nets.random_net(rng, shape), max_radius=2)
    x, labels = models.random_inputs(rng, shape, 40), rng.integers(0, 9, 40)
    image, lessons = learning.learn(start, x, labels, CORE.capacity_for(shape))
    assert lessons["committed"].any() and lessons["full"].any()
    image, _ = learning.count(image, x[:1], labels[:1], True)
    script = [(bus, []), ("load", []), *answers(start, x[:3])]
    results = np.column_stack([lessons[name] for name in ("changed", "committed", "full")])
    for row, label, result in zip(x, labels, results.tolist(), strict=True):
        script += [(scale(row), row.tolist()), (f"learn {label}", result)]
    words = from_bytes(image.encode()).tolist()
    saves = [(f"save {len(words) - 1}", "SPACE"), (f"save {len(words)}", words)]
    script += [(scale(x[0]), x[0].tolist()), (f"restart {labels[0]}", []), *saves]
    script += [(bus, []), ("attach", []), *saves, (load(image.encode()), []), *saves]
    check_script(tmp_path, library, models.as_model(start), [*script, *answers(image, x[:3])])


@pytest.mark.parametrize("has_layers", [True, False])
def test_c_keeps_an_mlp_when_another_does_not_fit(tmp_path, library, rng, has_layers):
    shape = nets.net_shape(LARGE) if has_layers else Shape(5, 9, 4, 3, distances=1)
    image = (nets.random_net if has_layers else models.random_image)(rng, shape)
    x, other = models.random_inputs(rng, shape, 3), nets.random_net(rng, nets.net_shape(TOO_POOLED))
    script = []
    for bus in ("polling", "sleeping", "streams"):
        script += [(bus, []), ("load", []), (load(other.encode()), "BAD_SHAPE")]
        script += [("misfit", [2, 7, 6]), *answers(image, x), ("save 999", "WRONG_KIND")]
    request = load(codec.classify_request(x[:1], Section.DETAILS), "dma")
    script += [(request, expected_rows(models.as_model(image), x)[0][:3])]
    check_script(tmp_path, library, models.as_model(image), script)


def test_a_program_of_the_first_release_runs_layers(tmp_path, library, rng):
    shape = nets.net_shape(nets.MIXED, Kind.KNN)
    image, x = nets.random_net(rng, shape), models.random_inputs(rng, shape, 3)
    saved = ("save 999", from_bytes(image.encode()).tolist())
    script = [("polling", []), ("load", []), *answers(image, x), saved]
    host = source_tree(RELEASES["0.1.0"]) / "tests" / "firmware" / "host.c"
    check_script(tmp_path, library, models.as_model(image), script, host)


def window_link(library):
    core, word = ctypes.CDLL(library), ctypes.c_uint32()

    def read(address):
        assert not core.board_read(None, address, ctypes.byref(word))
        return word.value

    return WindowLink(read, lambda at, value: core.board_write(None, at, ctypes.c_uint32(value)))


def test_python_attaches_and_reads_back_through_the_window(library, rng):
    shape = nets.net_shape(LARGE, Kind.KNN)
    model, alike = (models.as_model(nets.random_net(rng, shape)) for _ in range(2))
    x, labels = models.random_inputs(rng, shape, 3), ["new", "c0", "new"]
    first = Driver(window_link(library))
    assert first.config == CORE
    first.load(model)
    first.learn(x, labels)
    with pytest.raises(ModelDoesNotFit, match=r"layer 2 .* needs 7 pooled neurons"):
        first.load(models.as_model(nets.random_net(rng, nets.net_shape(TOO_POOLED))))
    second, taught = Driver(window_link(library)), model.learn(x, labels)[0]
    with pytest.raises(ProtocolError, match="another model"):
        second.attach(replace(model, image=replace(model.image, layers=alike.image.layers)))
    second.attach(model)
    assert second.read_back().image.encode() == taught.image.encode() != model.image.encode()
    np.testing.assert_array_equal(second.classify(x).distances, taught.classify(x).distances)
