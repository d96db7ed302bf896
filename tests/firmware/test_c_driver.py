"""The C driver, from the generated files alone, against the Verilated core."""

from dataclasses import replace

import numpy as np
import pytest

from ni1000.export import c_driver
from ni1000.firmware import codec
from ni1000.golden.heads import learning
from ni1000.golden.train import train
from ni1000.hdl import to_verilog
from ni1000.spec.kinds import Kind
from ni1000.spec.packets import Section
from ni1000.spec.shape import Shape
from ni1000.spec.words import from_bytes
from tests import models
from tests.conftest import COMPACT
from tests.firmware.c_programs import (
    HERE,
    cells,
    compile_program,
    core_library,
    expected_rows,
    load,
    scale,
    session,
)
from tests.native import run

BUSES = ["polling", "sleeping", "streams"]
ALL = 64


@pytest.fixture(scope="module")
def library():
    return core_library(to_verilog(COMPACT, window=True))


@pytest.fixture
def host(tmp_path, library):
    def make(model, *flags):
        for name, text in (c_driver.driver_files() | c_driver.model_files(model, "ni1000")).items():
            (tmp_path / name).write_text(text)
        program = compile_program(tmp_path, library, HERE / "host.c", flags=flags)
        return lambda *commands: session(program, commands)

    return make


def hard_samples(rng, rows):
    """A model, and samples with exact ties, their nearest neighbours, and values far outside."""
    model = models.as_model(models.random_image(rng, Shape(5, 21, 13, 6)))
    offset, factor = rng.normal(0, 50, 21), rng.lognormal(0, 3, 21) * rng.choice([-1, 1], 21)
    offset[:7], factor[:7] = rng.integers(-9, 9, 7), 2.0 ** rng.integers(-3, 4, 7)
    factor[20] = 0
    wanted = rng.normal(0, 9, (rows, 21))
    wanted[::2] = np.floor(wanted[::2]) + 0.5
    samples = wanted / np.where(factor, factor, 1) + offset
    samples[::6] = np.nextafter(samples[::6], rng.choice([-np.inf, np.inf], samples[::6].shape))
    samples[1::50] = rng.choice([1e100, -1e100, 3e9, -0.0, 5e-324], samples[1::50].shape)
    return replace(model, front_end=replace(model.front_end, offset=offset, scale=factor)), samples


def test_ten_thousand_rows_through_the_window(host, rng):
    model, samples = hard_samples(rng, 10_000)
    scaled = (samples - model.front_end.offset) * model.front_end.scale
    assert np.sum((np.abs(scaled) < 15) & (scaled % 1 == 0.5)) > 20_000
    assert np.sum(np.abs(scaled) > 15.5) > 10_000
    commands = [each for row in samples for each in (scale(row), f"classify {ALL}")]
    found = host(model)("sleeping", "load", *commands)[2:]
    assert found[0::2] == model.encode(samples).tolist()
    assert found[1::2] == expected_rows(model, samples)


@pytest.mark.parametrize("flags", [[], ["-O3", "-ffast-math", "-march=native"]])
def test_scaling_refuses_what_the_model_refuses(host, rng, flags):
    model, samples = hard_samples(rng, 600)
    bad = [np.nan, -np.nan, np.inf, -np.inf, np.nextafter(1e100, np.inf)]
    rows = [np.where(np.arange(21) == 5 * n, value, 0) for n, value in enumerate(bad)]
    found = host(model, *flags)(*map(scale, [*rows, *samples]))
    assert found == ["ARGUMENT"] * len(bad) + model.encode(samples).tolist()
    for row in rows:
        with pytest.raises(ValueError, match="must be a number"):
            model.encode([row])


@pytest.mark.parametrize("flags", [[], ["-O3", "-ffast-math", "-march=native"]])
@pytest.mark.parametrize("bits", [3, 8])
def test_compression_and_mixtures_are_exact(host, rng, flags, bits):
    model = models.table_model(rng, bits)
    front_end = model.front_end
    samples = rng.standard_cauchy((3000, front_end.width))
    samples[::3] = np.round(samples[::3] * 512) / 512  # ties, in the columns that are not scaled
    samples[1::20] = rng.choice([1e100, -1e100, 3e9, -0.0, 5e-324], samples[1::20].shape)
    samples[2] = front_end.centre
    expected = model.encode(samples)
    assert len(np.unique(expected[:, front_end.width :])) == 2**bits - 1
    assert host(model, *flags)(*map(scale, samples)) == expected.tolist()


@pytest.mark.parametrize("bus", BUSES)
@pytest.mark.parametrize("kind", [Kind.RCE, Kind.PRCE, Kind.KNN])
def test_learning_counting_and_saving(host, rng, kind, bus):
    shape = Shape(5, 10, 2, 2, kind, 3 if kind is Kind.KNN else 1)
    model = models.as_model(models.random_prototypes(rng, shape))
    x, labels = models.random_inputs(rng, shape, 120), models.random_labels(rng, 5, 120)
    image, lessons = learning.learn(model.image, x, labels, COMPACT.capacity(10))
    assert lessons["full"].any()
    counted = labels >= 0
    image, _ = learning.count(image, x[counted], labels[counted], True)
    classify = f"classify {ALL * (Section.SCORES in kind.answer.sections)}"

    script = [(bus, []), ("load", []), (scale(x[0]), x[0].tolist())]
    script += [(classify, expected_rows(model, x[:1])[0])]
    answers = np.column_stack([lessons[name] for name in ("changed", "committed", "full")])
    for row, label, answer in zip(x, labels, answers.tolist(), strict=True):
        script += [(scale(row), row.tolist()), (f"learn {label}", answer)]
    for n, (row, label) in enumerate(zip(x[counted], labels[counted], strict=True)):
        script += [(scale(row), row.tolist()), (f"{'count' if n else 'restart'} {label}", [])]
    words = from_bytes(image.encode()).tolist()
    script += [(f"save {len(words) - 1}", "SPACE"), (f"save {len(words)}", words)]
    script += [(bus, []), (classify, "NO_MODEL"), ("attach", [])]
    for before in ([], [("load", []), (load(image.encode()), []), ("attach", "MODEL")]):
        script += before
        for row, answer in zip(x[:20], expected_rows(models.as_model(image), x[:20]), strict=True):
            script += [(scale(row), row.tolist()), (classify, answer)]
    commands, expected = zip(*script, strict=True)
    assert host(model)(*commands) == list(expected)


@pytest.mark.parametrize("bus", BUSES)
def test_a_refusal_changes_nothing(host, rng, bus):
    model = models.as_model(models.random_image(rng, Shape(5, 7, 5, 12)))
    x = models.random_inputs(rng, model.image.shape, 1)
    too_wide = models.random_image(rng, Shape(5, COMPACT.inputs + 1, 9, 2)).encode()
    script = [
        *((bus, []), ("classify 0", "NO_MODEL"), ("attach", "NO_MODEL"), ("load", [])),
        (load(too_wide), "BAD_SHAPE"),
        (load(model.image.encode()[:-4]), "BAD_CRC"),
        (load(b""), "ARGUMENT"),
        *(("learn 0", "WRONG_KIND"), ("learn -2", "ARGUMENT"), ("learn 65536", "ARGUMENT")),
        *(("save 999", "WRONG_KIND"), ("classify 11", "SPACE")),
        *(("poke -16", []), ("classify 0", "ILLEGAL_VALUE")),
        *((scale(x[0]), x[0].tolist()), ("classify 12", expected_rows(model, x)[0])),
    ]
    commands, expected = zip(*script, strict=True)
    assert host(model)(*commands) == list(expected)


@pytest.mark.parametrize("bus", BUSES)
def test_a_bus_error_at_any_access_never_gives_a_wrong_answer(host, rng, bus):
    model = models.as_model(models.random_image(rng, Shape(5, 7, 5, 12)))
    x = models.random_inputs(rng, model.image.shape, 240)
    commands = []
    for fuse, (first, second) in enumerate(zip(x[::2], x[1::2], strict=True)):
        commands += [f"fuse {fuse}", scale(first), f"classify {ALL}"]
        commands += ["fuse -1", scale(second), f"classify {ALL}"]
    found, expected = host(model)(bus, "load", *commands)[4::3], expected_rows(model, x)
    assert found[1::2] == expected[1::2]
    failed = found.count("BUS")
    assert 20 < failed < 120
    assert found[2 * failed :: 2] == expected[2 * failed :: 2]


@pytest.mark.parametrize("bus", BUSES)
def test_a_lesson_that_met_a_bus_error_can_be_repeated(host, rng, bus):
    shape = Shape(5, 10, 2, 2, Kind.RCE, 1)
    model = models.as_model(models.random_prototypes(rng, shape))
    x = models.random_inputs(rng, shape, 1)
    image, lessons = learning.learn(model.image, x, np.array([3]), COMPACT.capacity(10))
    assert lessons["committed"].all()
    commands = [bus, scale(x[0])]
    for fuse in range(60):
        commands += ["load", f"fuse {fuse}", "learn 3", "fuse -1", "learn 3", "save 999"]
    found = host(model)(*commands)[2:]
    assert found[5::6] == [from_bytes(image.encode()).tolist()] * 60
    # Some errors come before the core has learned the vector, and some after.
    tries = zip(found[2::6], found[4::6], strict=True)
    assert {again[1] for first, again in tries if first == "BUS"} == {0, 1}


def test_it_notices_what_another_host_did(host, rng):
    shape = Shape(5, 10, 2, 2, Kind.RCE, 1)
    model, other = (models.as_model(models.random_prototypes(rng, shape)) for _ in range(2))
    x = models.random_inputs(rng, shape, 1)
    refused = [("swap", []), ("classify 0", "MODEL"), ("learn 0", "MODEL"), ("save 999", "MODEL")]
    _, lesson = learning.learn(model.image, x, np.array([3]), COMPACT.capacity(10))
    script = [("polling", []), ("load", []), (scale(x[0]), x[0].tolist())]
    script += [("learn 3", [int(lesson["changed"][0]), 1, 0])]
    script += [("swap", []), ("polling", []), ("load", []), *refused]
    script += [("attach", []), ("classify 0", expected_rows(model, x)[0])]
    script += [("swap", []), (load(other.image.encode()), []), *refused]
    commands, expected = zip(*script, strict=True)
    assert host(model)(*commands) == list(expected)


USES = ["classify 0", "learn 0", "count 0", "save 999"]


@pytest.fixture
def two_hosts(host, rng):
    """Runs commands after each host has loaded one model. `learn 3` adds a prototype to it."""
    shape = Shape(5, 10, 2, 2, Kind.RCE, 1)
    program = host(models.as_model(models.random_prototypes(rng, shape)))
    start = [scale(models.random_inputs(rng, shape, 1)[0]), *["swap", "polling", "load"] * 2]
    return lambda *commands: program(*start, *commands)[len(start) :]


def test_it_notices_a_reload_that_is_taught_to_the_same_sizes(two_hosts):
    by_another = ["swap", "attach", "learn 3", "swap"]
    for knows in (["learn 3"], [*by_another, "attach"], [*by_another, "classify 0"]):
        found = two_hosts(*knows, "swap", "load", "learn 3", "swap", *USES, "attach", *USES)
        assert found[-9:-5] == ["MODEL"] * 4
        assert not any(isinstance(result, str) for result in found[:-9] + found[-5:])


@pytest.mark.parametrize("use", USES)
def test_a_reload_is_harmless_if_it_knows_of_no_lesson(two_hosts, use):
    (expected,) = two_hosts(use)
    assert not isinstance(expected, str)
    assert two_hosts("learn 3", "load", "swap", "load", "swap", use)[-1] == expected


@pytest.mark.parametrize("use", USES)
def test_it_notices_a_load_between_its_check_and_its_request(two_hosts, use):
    assert two_hosts("race", use) == [[], "MODEL"]


def test_it_knows_a_class_that_another_host_taught(host, rng):
    shape = Shape(5, 10, 2, 2, Kind.PRCE, 1)
    model = models.as_model(models.random_prototypes(rng, shape))
    x = models.random_inputs(rng, shape, 1)
    image, _ = learning.learn(model.image, x, np.array([3]), COMPACT.capacity(10))
    first, second = ("polling", "load", "swap"), ("polling", "attach", scale(x[0]), "learn 3")
    found = host(model)(*first, *second, "swap", "classify 3", "classify 4")
    assert found[-2:] == ["SPACE", *expected_rows(models.as_model(image), x)]


@pytest.mark.parametrize("kind", [Kind.CITYBLOCK, Kind.KNN])
def test_decoding_needs_no_bus(host, rng, kind):
    shape = Shape(5, 10, 6, 3, kind, 3 * kind.family.learns)
    model = models.as_model((models.random_prototypes if kind else models.random_image)(rng, shape))
    x = models.near_inputs(rng, model.image, 5)
    requests = [codec.classify_request(row[None], Section.DETAILS) for row in x]
    requests.append(codec.classify_request(x[:1], Section(0)))
    (image,) = codec.load_requests(model.image.encode(), 4096)
    *found, short = host(model)(*(load(each, "dma") for each in (image, *requests)))[1:]
    assert found == [row[: 3 + 3 * shape.neighbours] for row in expected_rows(model, x)]
    assert short == "SPACE"


def test_class_names_stay_text(host, rng):
    model = replace(
        models.as_model(models.random_image(rng, Shape(5, 2, 2, len(models.AWKWARD_NAMES)))),
        class_names=models.AWKWARD_NAMES,
    )
    found = host(model)(*(f"name {n}" for n in range(len(model.class_names))))
    assert tuple(bytes(name).decode() for name in found) == model.class_names


def test_it_needs_no_heap_and_suits_cpp(tmp_path):
    for name, text in c_driver.driver_files().items():
        (tmp_path / name).write_text(text)
    for source in ("ni1000.c", "ni1000_fit.c"):
        run("cc", "-std=c99", "-fno-stack-protector", "-c", source, "-o", "part.o", folder=tmp_path)
        needed = run("nm", "--undefined-only", "--format=just-symbols", "part.o", folder=tmp_path)
        assert set(needed.stdout.split()) <= {"memcpy", "memset"}
    run("c++", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", "-xc++", "ni1000.h", folder=tmp_path)


@pytest.mark.filterwarnings("ignore::ni1000.golden.DataWarning")
@pytest.mark.parametrize("flags", [[], ["-O3", "-ffast-math", "-march=native"]])
@pytest.mark.parametrize("kind", ["cityblock", "knn"])
def test_missing_values_and_categories_are_exact(host, rng, flags, kind):
    x, y = models.gappy_table(rng)
    model = train(x, y, kind=kind)
    x.loc[:9, "colour"], x.loc[10:19, "doors"] = "blue", "NA"
    rows = [*map(cells, x.to_numpy()), cells([np.inf, "red", "2", "a"])]
    assert host(model, *flags)(*rows) == [*model.encode(x).tolist(), "ARGUMENT"]
