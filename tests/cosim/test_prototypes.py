"""RCE, PRCE and nearest neighbour in the emitted Verilog: answers, learning and reading back."""

from dataclasses import replace

import numpy as np
import pytest

from ni1000.cosim.bench.compare import compare
from ni1000.cosim.bench.teach import ToLearn
from ni1000.cosim.runner import simulate
from ni1000.firmware import Driver
from ni1000.golden import load_model, save_model
from ni1000.spec import PRESETS, Config, formats
from ni1000.spec.kinds import Kind
from ni1000.spec.packets import LearnOption, Section
from ni1000.spec.presets import fit
from ni1000.spec.shape import Shape
from tests import models, neuromem
from tests.conftest import OVERSIZED, RELAYED, core, seeds
from tests.cosim.scenarios import (
    BOTH_ENDS,
    EVERYTHING,
    MODES,
    assert_exact,
    assert_same_image,
    assert_teaches,
    check,
    random_core,
)

SMALL = PRESETS["small"]
KINDS = [Kind.RCE, Kind.PRCE, Kind.KNN]
RECOUNT = LearnOption.COUNT | LearnOption.RESTART


def sized(kind, inputs, neurons, classes, bits=5, neighbours=4):
    return Shape(bits, inputs, neurons, classes, kind, neighbours if kind is Kind.KNN else 1)


def case(rng, shape, count, modes=BOTH_ENDS, make=models.random_prototypes):
    image = make(rng, shape)
    return image, models.near_inputs(rng, image, count), modes


def extreme_case(shape):
    return models.extreme_prototypes(shape), models.extreme_inputs(shape), [EVERYTHING]


def neuromem_example(link):
    driver = Driver(link)
    driver.load(neuromem.blank())

    def learn(samples, labels):
        driver.learn(samples, labels)
        return driver.read_back()

    return neuromem.check_example(learn, driver.classify)


@pytest.mark.parametrize("simulator", ["verilator", "icarus"])
def test_the_neuromem_example(simulator):
    assert simulate(core(SMALL, simulator), neuromem_example)


@pytest.mark.parametrize("stall", [0, 0.6])
@pytest.mark.parametrize("kind", KINDS)
def test_models_in_turn_in_every_answer_mode(rng, kind, stall):
    shapes = [
        sized(kind, 120, 21, 10),
        sized(kind, 1, 1, 1, bits=3, neighbours=1),
        sized(kind, 33, 0, 2),
        sized(kind, 7, 67, 64, bits=4, neighbours=3),
        sized(kind, 2, 3, 2),
    ]
    cases = [case(rng, shape, 6, MODES) for shape in shapes]
    for make in (models.wild_prototypes, models.tied_prototypes):
        cases += [case(rng, sized(kind, 5, neurons, 3), 12, make=make) for neurons in (2, 7, 18)]
    check(SMALL, "verilator", cases, stall=stall)


@pytest.mark.parametrize("kind", KINDS)
def test_small_at_its_limits(rng, kind):
    cases = [
        case(rng, sized(kind, 128, 1024, 64), 4),
        extreme_case(sized(kind, SMALL.inputs, 3, 2)),
        extreme_case(sized(kind, 1, SMALL.neurons, 64)),
    ]
    check(SMALL, "verilator", cases)


@pytest.mark.parametrize("stall", [0, 0.85])
def test_long_requests_of_short_vectors(rng, stall):
    sizes = [(1, 1, 2), (3, 40, 2), (4, 3, 64)]
    modes = [Section(0), Section.DETAILS | Section.SCORES]
    cases = [case(rng, sized(kind, *size), 24, modes) for kind in KINDS for size in sizes]
    check(SMALL, "verilator", cases, stall=stall)


@pytest.mark.parametrize("stall", [0, 0.5])
def test_one_core_runs_every_kind_in_turn_with_no_reset(rng, stall):
    def mlp():
        shape = Shape(5, 70, 19, 10)
        return models.random_image(rng, shape), models.random_inputs(rng, shape, 8), BOTH_ENDS

    between = [case(rng, sized(kind, 30 + 9 * kind, 50 - kind, 4 + kind), 8) for kind in KINDS]
    check(SMALL, "verilator", [mlp(), *between, mlp()], stall=stall)


def alternate(link, images, rounds, seed, max_request=None):
    """Learn, count and classify in a random order. Returns each image as it ends."""
    link.max_request = max_request or link.max_request
    driver, rng, ends = Driver(link), np.random.default_rng(seed), []
    link.ports.patience += 10 * driver.config.weights  # a late excerpt of the image starts slowly
    for image in images:
        driver.load(models.as_model(image))
        assert_same_image(driver.read_back().image, image)
        for _ in range(rounds):
            x = models.near_inputs(rng, image, int(rng.integers(1, 6)))
            labels = models.random_labels(rng, driver.config.classes, len(x))
            options = [LearnOption(0), LearnOption.COUNT, RECOUNT][rng.choice(3, p=[0.7, 0.2, 0.1])]
            if options:
                labels = np.minimum(labels, image.classes - 1)
            image = assert_teaches(driver, image, x, labels, options)
            if rng.random() < 0.7:
                assert_exact(driver, image, x[::-1], MODES[rng.integers(len(MODES))])
        assert_same_image(driver.read_back().image, image)
        ends.append(image)
    assert driver.take_errors() == set()
    return ends


@pytest.mark.accept
@pytest.mark.parametrize("stall", [0, 0.5])
@pytest.mark.parametrize("kind", KINDS)
def test_learning_and_classifying_alternate(rng, kind, stall):
    shapes = [sized(kind, 3, 0, 1), sized(kind, 70, 7, 3), sized(kind, 32, 16, 2, bits=3)]
    images = [models.random_prototypes(rng, shape) for shape in shapes]
    ends = simulate(core(SMALL, "verilator"), alternate, images, 14, int(kind), stall=stall)
    assert all(len(end.label) > len(image.label) for image, end in zip(images, ends, strict=True))


@pytest.mark.accept
@pytest.mark.parametrize(("inputs", "capacity"), [(4, 1024), (2304, 56), (1500, 80)])
def test_memory_fills_and_nothing_is_overwritten(rng, inputs, capacity):
    assert SMALL.capacity(inputs) == capacity
    image = models.random_prototypes(rng, sized(Kind.RCE, inputs, capacity - 2, 5))
    (end,) = simulate(core(SMALL, "verilator"), alternate, [image], 5, 0)
    assert len(end.label) == capacity
    np.testing.assert_array_equal(end.weights[:-2], image.weights)


def test_a_link_with_short_packets_splits_lessons_and_the_read_back(rng):
    image = models.random_prototypes(rng, sized(Kind.PRCE, 3, 2, 2))
    (end,) = simulate(core(SMALL, "verilator"), alternate, [image], 8, 1, 16)
    assert len(end.label) > 2


def saturate_counts(link, image):
    driver, x = Driver(link), np.zeros((3, 2), np.int8)
    driver.load(models.as_model(image))
    assert_teaches(driver, image, x, np.ones(3, int), LearnOption.COUNT)
    return driver.read_back().image.count.tolist()


def test_a_count_saturates():
    most = formats.VECTOR_COUNT.max
    image = models.extreme_prototypes(sized(Kind.PRCE, 2, 3, 2))
    image = replace(image, count=np.array([most - 4, most - 1, most]))
    assert simulate(core(SMALL, "verilator"), saturate_counts, image) == [most - 1, most, most]


def exercise(config, simulator, rng, full, **options):
    """Every mode of the core, on models of every size up to `full`."""
    cases, learners = [], []
    for kind in set(config.kinds) & set(KINDS):
        most = sized(kind, full.inputs, full.neurons, full.classes, full.bits, config.neighbours)
        some = replace(most, neurons=int(rng.integers(0, most.neurons)), neighbours=1)
        cases += [case(rng, most, 5), case(rng, most, 3, make=models.tied_prototypes)]
        cases += [extreme_case(most), case(rng, some, 3, [EVERYTHING], models.wild_prototypes)]
        learners.append(models.random_prototypes(rng, replace(some, classes=1)))
    check(config, simulator, cases, **options)
    simulate(core(config, simulator), alternate, learners, 8, 0, **options)


@pytest.mark.parametrize("seed", seeds(14, quick=1))
def test_random_cores(seed):
    rng = np.random.default_rng(100 + seed)
    config, full = random_core(rng, bits=3 + seed % 6)
    modes = [kind.name for kind in Kind if (seed + 2) >> kind & 1]  # every set but the MLP alone
    config = replace(config, modes=modes, neighbours=[1, 2, 3, 5, 8][seed % 5])
    exercise(config, "icarus", rng, full, stall=0.4 * (seed % 3 == 0), seed=seed)


@pytest.mark.accept
@pytest.mark.parametrize("kind", KINDS)
def test_the_smallest_fitted_core(rng, kind):
    shape = sized(kind, 1, 1, 1, bits=3, neighbours=1)
    exercise(fit(shape), "icarus", rng, shape)


@pytest.mark.accept
def test_a_datapath_wider_than_the_largest_model(rng):
    exercise(OVERSIZED, "icarus", rng, Shape(5, 2, 2, 2))


def test_a_core_with_registers_in_its_long_wires(rng):
    image = models.random_prototypes(rng, sized(Kind.PRCE, 5, 3, 2))
    (end,) = simulate(core(RELAYED), alternate, [image], 5, 0)
    assert len(end.label) > 4


def learn_and_read_back(link, model, samples, labels):
    driver = Driver(link)
    driver.load(model)
    lessons = driver.learn(samples, labels)
    driver.learn(samples[:2] + 1, None)
    driver.count(samples, labels, restart=True)
    return lessons, driver.read_back(), driver.classify(samples, scores=True)


def test_a_saved_model_goes_on_learning_in_another_core(rng, tmp_path):
    other = Config(lanes=8, units=2, weights=512, neurons=40, inputs=9, classes=8, modes=["prce"])
    golden = models.as_model(models.random_prototypes(rng, sized(Kind.PRCE, 9, 3, 2)))
    save_model(golden, tmp_path / "model.npz")
    for compiled, names in ((core(SMALL, "verilator"), ["c0", "fox"]), (core(other), ["owl", 7])):
        samples, labels = rng.normal(0, 9, (12, 9)), rng.choice(names, 12)
        model = load_model(tmp_path / "model.npz")
        lessons, model, answers = simulate(compiled, learn_and_read_back, model, samples, labels)
        save_model(model, tmp_path / "model.npz")
        golden, expected = golden.learn(samples, labels)
        golden = golden.learn(samples[:2] + 1, None)[0].count(samples, labels, restart=True)
        np.testing.assert_equal(vars(lessons), vars(expected))
        np.testing.assert_equal(vars(answers), vars(golden.classify(samples)))
        assert_same_image(model.image, golden.image)
    assert set(load_model(tmp_path / "model.npz").class_names) == {"c0", "c1", "fox", "owl", "7"}


def restart_the_host(link, model):
    first, second = Driver(link), Driver(link)
    first.load(model)
    first.learn(neuromem.vectors(15, 20), [33, "new"])
    second.attach(model)
    second.learn(neuromem.vectors(13), ["newer"])
    return second.read_back(), second.classify(neuromem.vectors(21, 13)).labels.tolist()


def test_a_new_driver_keeps_what_the_core_has_learned():
    model = neuromem.blank().learn(neuromem.vectors(11), [55])[0]
    found, labels = simulate(core(SMALL, "verilator"), restart_the_host, model)
    expected = model.learn(neuromem.vectors(15, 20, 13), [33, "class 3", "newer"])[0]
    assert_same_image(found.image, expected.image)
    assert found.class_names == expected.class_names
    assert labels == ["class 3", "newer"]


@pytest.mark.parametrize(("kind", "latency"), [(Kind.RCE, 597), (Kind.PRCE, 687), (Kind.KNN, 597)])
def test_cycle_counts_of_small(rng, kind, latency):
    image, x, _ = case(rng, sized(kind, 128, 1024, 64), 16)
    to_learn = ToLearn(x, np.array([f"c{index}" for index in range(16)]))
    result = simulate(core(SMALL, "verilator"), compare, models.as_model(image), x, False, to_learn)
    assert result.mismatches == 0
    assert (result.cycles_per_sample, result.latency_cycles) == (512, latency)
    assert result.learned.cycles_per_sample == 585.6875
