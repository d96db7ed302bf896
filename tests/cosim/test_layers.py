"""Models with layers: the emitted Verilog equals the integer model, and takes the stated cycles."""

from dataclasses import replace

import numpy as np
import pytest
from amaranth import Mux

from ni1000.cosim.bench.compare import compare
from ni1000.cosim.bench.patience import patience
from ni1000.cosim.build import build
from ni1000.cosim.runner import simulate
from ni1000.cosim.simulators import find_simulator
from ni1000.firmware import Driver, ModelDoesNotFit, RequestRefused, codec, requests
from ni1000.golden import load_model
from ni1000.hdl import timing, to_verilog
from ni1000.hdl.layers.dense import DenseLayer
from ni1000.spec import PRESETS, Status
from ni1000.spec.kinds import Kind
from ni1000.spec.packets import LearnOption, Section
from ni1000.spec.presets import fit
from ni1000.spec.shape import Shape
from tests import models, nets
from tests.bugs import Bug
from tests.conftest import LAYERED, ROOT, cases, core
from tests.cosim.scenarios import (
    BOTH_ENDS,
    EVERYTHING,
    MODES,
    assert_exact,
    assert_same_image,
    assert_teaches,
    check,
    random_layered_core,
)

DEEP = PRESETS["deep"]
CORNERS = {
    "a kernel of 1": [(3, 5, 3), dict(neurons=7, kernel=(1, 1)), dict(neurons=1, kernel=(1, 1))],
    "a kernel as large as the input": [(5, 7, 3), dict(neurons=9, kernel=(5, 7))],
    "the largest padded kernel": [(2, 3, 2), dict(neurons=3, kernel=(5, 7), same=True)],
    "a stride past the kernel": [(9, 11, 1), dict(neurons=3, kernel=(2, 1), stride=(3, 4))],
    "one value": [(1, 1, 1), dict(neurons=1), dict(neurons=1, mean=True)],
    "one row": [(1, 37, 3), dict(neurons=5, kernel=(1, 8), stride=(1, 2), pool=(1, 2), mean=True)],
    "sizes that nothing divides": [(11, 13, 1), dict(neurons=11, kernel=(3, 5), pool=(2, 4))],
    "the most layers": [(4, 4, 1), *[dict(neurons=3, kernel=(3, 3), same=True)] * LAYERED.layers],
    "a full ring": [
        *[(16, 8, 1), dict(neurons=3, kernel=(3, 3), same=True)],
        *[
            dict(neurons=1, kernel=(1, 1)),
            dict(neurons=3, kernel=(1, 1)),
            dict(neurons=1, kernel=(1, 1), pool=(4, 4)),
        ],
    ],
    "full weights and the longest patch": [(1, 1, 128), dict(neurons=28), dict(neurons=12)],
    "the longest mean": [(1, 511, 1), dict(neurons=1, kernel=(1, 1), mean=True, mean_shift=9)],
}


def case(rng, shape, style="random", modes=BOTH_ENDS):
    x = models.extreme_inputs(shape) if style == "extreme" else models.random_inputs(rng, shape, 3)
    return nets.random_net(rng, shape, style), x, modes


@pytest.mark.parametrize("style", cases(nets.STYLES, quick=1))
def test_the_corners_of_each_size(rng, style):
    shapes = [
        nets.net_shape(nets.chain(*layers), kind, distances=distances)
        for layers in CORNERS.values()
        for kind, distances in ((Kind.CITYBLOCK, 2), (Kind.KNN, 1))
    ]
    check(LAYERED, "verilator", [case(rng, each, style) for each in shapes])


def test_the_corners_fill_the_memories():
    layers = {name: nets.chain(*each) for name, each in CORNERS.items()}
    first = layers["a full ring"][0]
    assert first.source.size + first.output.size == LAYERED.activations
    shape = nets.net_shape(layers["full weights and the longest patch"], Kind.KNN)
    assert LAYERED.weights_for(shape) == LAYERED.weights


@pytest.mark.parametrize("stall", cases([0.7, 0], quick=1))
def test_every_kind_in_every_answer_mode(rng, stall):
    shapes = [nets.net_shape(nets.MIXED, kind, bits=3 + kind % 3) for kind in Kind]
    shapes.append(nets.net_shape(nets.MIXED, Kind.RCE, neurons=0))
    check(LAYERED, "verilator", [case(rng, each, modes=MODES) for each in shapes], stall=stall)


def test_under_icarus(rng):
    shape = nets.net_shape(nets.MIXED, Kind.RCE, distances=1)
    image, x, modes = case(rng, shape, modes=[EVERYTHING])
    check(LAYERED, "icarus", [(image, x[:1], modes)], stall=0.3)


@pytest.mark.accept
@pytest.mark.parametrize("seed", range(4))
def test_random_nets_on_random_cores(seed):
    rng = np.random.default_rng([seed, 17])
    config = replace(random_layered_core(rng, bits=8 - seed), save_rams=seed % 2 == 1)
    shapes = [nets.random_shape(rng, config, kind) for kind in [*Kind] * 6]
    styles = [*nets.STYLES, "random", "random"] * 5
    cases = [case(rng, shape, style) for shape, style in zip(shapes, styles, strict=False)]
    check(config, "verilator", cases, stall=0.2)


def test_a_plain_mlp_of_one_distance_needs_no_layers(rng):
    shape = Shape(5, 37, 6, 3, distances=1)
    images = [models.random_image(rng, shape), models.extreme_image(shape)]
    x = np.vstack([models.random_inputs(rng, shape, 2), models.extreme_inputs(shape)])
    assert not fit(shape).layers
    check(fit(shape), "icarus", [(image, x, [EVERYTHING]) for image in images])


def in_turn(link, loaded):
    driver = Driver(link)
    for model, x in loaded:
        link.ports.patience = patience(driver.config, model.image.shape)
        driver.load(model)
        assert_exact(driver, model.image, x)
    return len(loaded)


def version_1(name):
    return load_model(ROOT / f"tests/compatibility/version-1/{name}.npz")


def test_a_net_a_version_1_mlp_and_prototypes_in_turn(rng):
    net = models.as_model(nets.random_net(rng, nets.net_shape(nets.MIXED)))
    taught = models.as_model(nets.random_net(rng, nets.net_shape(nets.MIXED, Kind.KNN)))
    each = [net, version_1("cityblock"), version_1("rce"), taught, version_1("cityblock"), net]
    loaded = [(model, models.random_inputs(rng, model.image.shape, 3)) for model in each]
    assert simulate(core(LAYERED, "verilator"), in_turn, loaded) == len(each)


def learn_until_full(link, image, x, labels):
    driver = Driver(link)
    driver.load(models.as_model(image))
    image = assert_teaches(driver, image, x, labels)
    image = assert_teaches(driver, image, x[:9], labels[:9], LearnOption.COUNT)
    assert_exact(driver, image, x[:2])
    link.max_request = 400  # so that excerpts begin in a layer and in the head
    link.ports.patience += 3 * driver.config.weights  # for the words that an excerpt skips
    assert_same_image(driver.read_back().image, image)
    return image.shape.neurons


@pytest.mark.parametrize("full", ["weights", "neurons"])
def test_learning_on_layers_until_the_memory_is_full(rng, full):
    layers = nets.MIXED
    if full == "weights":
        layers = nets.chain((6, 6, 1), dict(neurons=7, kernel=(3, 3)))
    shape = nets.net_shape(layers, Kind.PRCE, neurons=0)
    image = replace(nets.random_net(rng, shape), max_radius=2)
    x, capacity = models.random_inputs(rng, shape, 110), models.as_model(image).capacity(LAYERED)
    assert full in LAYERED.misfit(replace(shape, neurons=capacity + 1))
    labels = models.random_labels(rng, LAYERED.classes, len(x))
    assert simulate(core(LAYERED, "verilator"), learn_until_full, image, x, labels) == capacity


def offer_misfits(link, image, x, misfits):
    driver, reasons = Driver(link), []
    driver.load(models.as_model(image))
    for each in misfits:
        with pytest.raises(ModelDoesNotFit) as refusal:
            driver.load(models.as_model(each))
        reasons.append(str(refusal.value))
        with pytest.raises(RequestRefused) as refusal:
            requests.load(link, each.encode())
        assert refusal.value.status is Status.BAD_SHAPE
        assert_exact(driver, image, x)
    return reasons


def test_a_net_that_does_not_fit_leaves_the_old_model(rng):
    first = dict(neurons=2, kernel=(1, 1))
    too_much = {
        "the model needs 9 layers": [(1, 1, 2), *[first] * 9],
        "layer 2 (dense2) needs 130 inputs": [(1, 65, 1), first, dict(neurons=2)],
        "layer 2 (conv6:1) needs 520 activations": [
            (1, 65, 1),
            first,
            first | dict(neurons=6),
            first | dict(pool=(1, 9)),
        ],
        "layer 2 (conv12:1,pool2) needs 12 pooled": [
            (1, 2, 1),
            first,
            first | dict(neurons=12, pool=(1, 2)),
        ],
        "layer 3 (dense2) needs 98 neurons": [(1, 1, 1), dict(neurons=93), first, first],
        "layer 2 (dense5) needs 4352 weights": [(1, 1, 128), dict(neurons=32), dict(neurons=5)],
        "the head needs 98 neurons, for its inputs": [(1, 49, 1), first | dict(neurons=1)],
    }
    misfits = [
        nets.random_net(rng, nets.net_shape(nets.chain(*each))) for each in too_much.values()
    ]
    image, x, _ = case(rng, nets.net_shape(nets.MIXED, Kind.RCE))
    reasons = simulate(core(LAYERED, "verilator"), offer_misfits, image, x[:1], misfits)
    assert [reason[: len(start)] for reason, start in zip(reasons, too_much, strict=True)] == [
        *too_much
    ]


def reset_at_every_stage(link, image, x, cycles):
    """Returns how many of the resets came before the answer."""
    driver, request, aborted = Driver(link), codec.classify_request(x, Section(0)), 0
    driver.load(models.as_model(image))
    for wait in range(20, cycles, 13):
        link.ports.source.send_nowait(np.frombuffer(request, "<u4").tolist())
        for _ in range(wait // 4):
            link.read_register(0)
        driver.reset()
        aborted += Status.ABORTED in driver.take_errors()
        assert_exact(driver, image, x, Section.DETAILS)
    return aborted


def test_a_soft_reset_in_any_layer_keeps_the_model(rng):
    image, x, _ = case(rng, shape := nets.net_shape(nets.MIXED, Kind.RCE))
    cycles = timing.latency(LAYERED, shape)
    assert simulate(core(LAYERED, "verilator"), reset_at_every_stage, image, x[:1], cycles) > 20


def work_built_in(link, image, x, other):
    driver = Driver(link)
    driver.attach(models.as_model(image))
    assert_exact(driver, image, x)
    if image.shape.has_neurons:
        image = assert_teaches(driver, image, x, np.array([3]))
        assert_same_image(driver.read_back().image, image)
    driver.load(models.as_model(other))
    assert_exact(driver, other, x[:, :1])
    return True


@pytest.mark.parametrize("kind", [Kind.CITYBLOCK, Kind.RCE])
def test_built_in_layers(rng, kind):
    layers = nets.chain((4, 5, 1), dict(neurons=3, kernel=(2, 2)), dict(neurons=5, kernel=(2, 2)))
    image, x, _ = case(rng, nets.net_shape(layers, kind, distances=1))
    other = models.random_image(rng, Shape(5, 1, 1, 2))
    config = replace(LAYERED, modes=("cityblock", "rce"))
    verilog = to_verilog(config, model=models.as_model(image)).encode()
    assert simulate(build(verilog, find_simulator("icarus")), work_built_in, image, x[:1], other)


def time_each(link, cases):
    found = [compare(link, models.as_model(image), x, False, traced=False) for image, x, _ in cases]
    assert not any(each.mismatches for each in found)
    return [(each.latency_cycles, each.cycles_per_sample) for each in found]


def test_cycles_are_as_calculated(rng):
    shapes = [nets.random_shape(rng, LAYERED, kind) for kind in [*Kind] * 4]
    found = simulate(core(LAYERED, "verilator"), time_each, [case(rng, each) for each in shapes])
    assert found == [(timing.latency(LAYERED, s), timing.least_cycles(LAYERED, s)) for s in shapes]


@pytest.mark.accept
def test_the_cycles_of_deep(rng):
    shape = nets.net_shape(nets.DIGITS, classes=10)
    [(latency, cycles)] = simulate(core(DEEP, "verilator"), time_each, [case(rng, shape)])
    assert (latency, cycles) == (timing.latency(DEEP, shape), timing.least_cycles(DEEP, shape))
    assert cycles <= 8000


def wrong_at_a_last_position(hidden, find):
    return hidden ^ Mux(find("outputs.position.last") & find("outputs.last"), 1, 0)


def test_a_mismatch_names_the_layer_the_position_and_the_neuron(rng):
    shape = nets.net_shape(nets.chain((4, 7, 1), dict(neurons=3, kernel=(1, 2), pool=(2, 2))))
    image, x, _ = case(rng, shape)
    with Bug(DenseLayer, "o.payload", wrong_at_a_last_position).planted():
        verilog = to_verilog(fit(shape)).encode()
    compiled = build(verilog, find_simulator("icarus"))
    found = simulate(compiled, compare, models.as_model(image), x[:1], False).first_mismatch
    assert (found.layer, found.stage, found.position, found.index) == (1, "hidden", (3, 5), 2)
    assert "sample 0, layer 1, stage hidden, row 3, column 5, neuron 2: " in str(found)
