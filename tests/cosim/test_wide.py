"""Shared weight reads, wide ports and paired products, in the emitted Verilog.

The regression's cores `wide` and `random-wide` add malformed packets, resets, layers and learning.
"""

from dataclasses import replace

import numpy as np
import pytest
from cocotb.task import resume
from cocotbext.axi import AxiStreamFrame

from ni1000.cosim.bench.compare import compare
from ni1000.cosim.runner import simulate
from ni1000.firmware import Driver, codec
from ni1000.firmware.errors import ModelDoesNotFit
from ni1000.hdl import timing
from ni1000.spec import Config, Status, packets
from ni1000.spec.kinds import Kind
from ni1000.spec.packets import Opcode, Section
from ni1000.spec.presets import fit
from ni1000.spec.shape import Shape
from ni1000.spec.words import from_bytes
from tests import models, nets
from tests.conftest import WIDE, core
from tests.cosim.scenarios import BOTH_ENDS, EVERYTHING, assert_exact, run_models

pytestmark = pytest.mark.accept

# A head that pairs its products, and a port that a vector's words do not line up with.
PAIRED = Config(
    bits=3,
    lanes=256,
    units=16,
    samples=2,
    port_bits=128,
    weights=8192,
    neurons=100,
    inputs=64,
    classes=5,
    output_weights=672,
    hidden_per_cycle=16,
    classes_per_cycle=2,
    modes=("cityblock",),
    one_distance=True,
)


def random_mlp(rng, shape, make=models.random_image):
    return replace(make(rng, replace(shape, distances=2)), distances=shape.distances)


def run(config, scenario, *arguments, **options):
    return simulate(core(config, "verilator"), scenario, *arguments, **options)


def every_batch_size(link, images, x):
    driver = Driver(link)
    for image in images:
        driver.load(models.as_model(image))
        for size in range(1, len(x) + 1):
            assert_exact(driver, image, x[-size:], BOTH_ENDS[size % 3 > 0])
    return driver.config


@pytest.mark.parametrize("stall", [0, 0.5])
def test_batches_of_every_size_keep_their_order(rng, stall):
    shape = Shape(5, 21, 11, 4)
    images = [random_mlp(rng, replace(shape, distances=count)) for count in (1, 2)]
    images.append(models.random_prototypes(rng, replace(shape, kind=Kind.KNN, neighbours=2)))
    found = run(WIDE, every_batch_size, images, models.random_inputs(rng, shape, 19), stall=stall)
    assert found == replace(WIDE, save_rams=False, relays=0)  # which no register reports


@pytest.mark.parametrize("stall", [0, 0.4])
def test_paired_products_and_vectors_that_straddle_transfers(rng, stall):
    full = Shape(3, 64, 100, 5)
    cases = [(models.extreme_image(full), models.extreme_inputs(full), [EVERYTHING])]
    # Each model leaves stale weights in the padding of the next one's last slot.
    for n, (inputs, neurons) in enumerate(
        [(61, 97), (1, 1), (16, 33), (17, 16), (28, 2), (41, 17)]
    ):
        shape = Shape(3, inputs, neurons, 2 + n % 4, distances=1 + n % 2)
        image = random_mlp(rng, shape, models.wild_image if n % 3 else models.random_image)
        cases.append((image, models.random_inputs(rng, shape, 9), BOTH_ENDS))
    assert run(PAIRED, run_models, cases, stall=stall)[0] == PAIRED


@pytest.mark.parametrize(
    ("config", "shape", "cycles"),
    [
        pytest.param(WIDE, Shape(5, 64, 64, 2, distances=1), 32, id="four samples share a read"),
        pytest.param(WIDE, Shape(5, 64, 64, 2), 64, id="or two, with Eq. 9"),
        pytest.param(WIDE, Shape(5, 64, 96, 2, Kind.RCE, 1), 48, id="or four, with prototypes"),
        pytest.param(WIDE, Shape(5, 128, 8, 2, distances=1), 16, id="two words a cycle"),
        pytest.param(PAIRED, Shape(3, 64, 96, 2, distances=1), 12, id="sixteen neurons a cycle"),
    ],
)
def test_cycle_counts(rng, config, shape, cycles):
    make = models.random_prototypes if shape.kind.family.learns else random_mlp
    model, x = models.as_model(make(rng, shape)), models.random_inputs(rng, shape, 5)
    found = run(config, compare, model, x, False, None, False, False)
    assert (found.mismatches, found.cycles_per_sample) == (0, cycles)
    assert timing.least_cycles(config, shape) == cycles
    # That is of a lone sample, so it has waited for no partner.
    assert found.latency_cycles == timing.latency(config, shape)


def test_a_convolutions_positions_share_their_weight_reads(rng):
    layers = nets.chain((6, 6, 4), dict(neurons=32, kernel=(4, 4)), dict(neurons=2, kernel=(1, 1)))
    shape = nets.net_shape(layers, Kind.CITYBLOCK, distances=1)
    shared, alone = (timing.part_cycles(replace(WIDE, samples=n), shape)[1] for n in (4, 1))
    assert shared < 0.8 * alone
    model, x = models.as_model(nets.random_net(rng, shape)), models.random_inputs(rng, shape, 2)
    found = run(WIDE, compare, model, x, False)
    assert (found.mismatches, found.latency_cycles) == (0, timing.latency(WIDE, shape))
    assert found.cycles_per_sample == timing.least_cycles(WIDE, shape)


@resume
async def exchange_frame(ports, words, keep):
    ports.source.send_nowait(AxiStreamFrame(words, keep))
    answer = await ports.sink.recv(compact=False)
    return answer.tdata, answer.tkeep


def with_short_transfers(link, model, request, sizes):
    """Each transfer holds the next of `sizes` words, and then rubbish."""
    Driver(link).load(model)
    words, keep, rest = [], [], list(request)
    for size in sizes:
        part, rest = rest[:size], rest[size:]
        words += part + [0xDEADBEEF] * (4 - len(part)) * bool(part)
        keep += [1] * len(part) + [0] * (4 - len(part)) * bool(part)
    assert not rest
    return exchange_frame(link.ports, words, keep)


def test_a_transfer_may_be_short_but_only_an_answers_last_is(rng):
    shape = Shape(3, 40, 3, 2)
    model, x = models.as_model(random_mlp(rng, shape)), models.random_inputs(rng, shape, 5)
    request = from_bytes(codec.classify_request(x, Section(0))).tolist()
    words, keep = run(PAIRED, with_short_transfers, model, request, [4, 4, 1, 4, 3, 2] * 4)
    assert keep == [1] * 6 + [0] * 2 and words[6:] == [0, 0]
    assert [word & 0xFFFF for word in words[:5]] == model.classify(x).classes.tolist()
    assert words[5] == packets.TRAILER.pack(status=Status.OK, count=5)


def load_both_products(link, one, two, x):
    driver = Driver(link)
    driver.load(models.as_model(one))
    with pytest.raises(ModelDoesNotFit, match="lacks two_distances"):
        driver.load(models.as_model(two))
    trailer = from_bytes(link.exchange(codec.request(Opcode.LOAD, two.encode()), 4))
    assert_exact(driver, one, x)
    return trailer.tolist()


def test_fit_has_lanes_of_one_distance_and_refuses_eq_9(rng):
    shape = Shape(4, 9, 3, 2, distances=1)
    config, one = fit(shape), random_mlp(rng, shape)
    assert not config.sums_both and fit(replace(shape, distances=2)).sums_both
    arguments = one, replace(one, distances=2), models.random_inputs(rng, shape, 3)
    trailer = simulate(core(config), load_both_products, *arguments)
    np.testing.assert_equal(trailer, [packets.TRAILER.pack(status=Status.BAD_SHAPE, count=0)])
