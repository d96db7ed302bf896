"""The raw path alone, against the golden model's vectors."""

from dataclasses import replace

import numpy as np
import pytest
from amaranth import Module

from ni1000.golden.front_end.bands import Bands
from ni1000.golden.front_end.scaling import Scaling, compress
from ni1000.golden.front_end.windows import Windowing
from ni1000.hdl.front_end.raw.compressor import Compressor
from ni1000.hdl.front_end.raw.payloads import Sizes
from ni1000.hdl.front_end.raw.scaler import Scaler
from ni1000.hdl.raw_wiring import add_raw_path
from ni1000.hdl.store.contents import EMPTY, built_in
from ni1000.hdl.store.model_state import ModelState
from ni1000.spec import PRESETS
from ni1000.spec.front_end import LINEAR, MAX_KNEE
from ni1000.spec.image import raw_shape
from ni1000.spec.presets import fit
from ni1000.spec.shape import Shape
from ni1000.spec.words import pack_vectors
from tests import models, sensors
from tests.hdl.simulation import moves, run, through_pipeline


def words_of(model, readings, is_fixed, rng):
    """Feed the readings with gaps, stall the output, and collect it until the path is idle."""
    m, config, found = Module(), fit(raw_shape(model)), []
    contents = built_in(config, model, is_fixed)
    m.submodules.model = state = ModelState(config, contents)
    path, _, _ = add_raw_path(m, config, contents, state)

    async def bench(ctx):
        values, since = readings.ravel().tolist(), 0
        for _ in range(100_000):
            goes = bool(values and ctx.get(path.feed.room) and rng.random() < 0.9)
            ctx.set(path.feed.valid, goes)
            if goes:
                assert ctx.get(path.feed.ends_reading) == (
                    (len(values) - 1) % readings.shape[1] == 0
                )
                ctx.set(path.feed.data, values.pop(0))
            ctx.set(path.o.ready, rng.random() < 0.4)
            if moves(ctx, path.o):
                found.append((ctx.get(path.o.payload.data), ctx.get(path.o.payload.last)))
            since = 0 if goes else since + 1
            if not values and since >= 2 and not ctx.get(path.feed.busy):
                return
            await ctx.tick()
        raise AssertionError("the path never went idle")

    run(m, bench)
    return found


def assert_exact(model, readings, is_fixed, rng):
    rows = pack_vectors(model.front_end.encode_raw(readings, model.bits))
    due = [(int(word), n == len(row) - 1) for row in rows for n, word in enumerate(row)]
    assert len(rows) > 1 and words_of(model, readings, is_fixed, rng) == due


@pytest.mark.parametrize("is_fixed", [False, True])
@pytest.mark.parametrize("name", sensors.CUTS)
def test_recordings(rng, name, is_fixed):
    model = sensors.sensor_model(rng, name)
    count = raw_shape(model).readings(2 if name == "unstable" else 3) + 1
    assert_exact(model, sensors.wild_readings(rng, count, model.front_end.width), is_fixed, rng)


@pytest.mark.parametrize("is_fixed", [False, True])
def test_a_long_loud_frame_whose_sum_has_more_bits_than_a_filters_output(rng, is_fixed):
    """The filter is unstable, so each reading adds nearly the largest level."""
    frame, bands = 300, Bands(width=np.array([32767]), tuning=np.array([131071]))
    sensor = sensors.random_sensor(
        rng, 1, Windowing(size=frame, hop=frame, frame=frame, bands=bands), 8
    )
    own = {"centre": 0, "knee": 19, "gain": 16, "bias": 0, "shift": 0}
    scaling = Scaling(**{name: np.array([value]) for name, value in own.items()})
    image = models.random_image(rng, Shape(8, 1, 2, 2))
    model = sensors.with_front_end(image, replace(sensor, scaling=scaling))
    assert_exact(model, rng.integers(-32768, 32768, (2 * frame, 1)), is_fixed, rng)


@pytest.mark.parametrize("is_fixed", [False, True])
@pytest.mark.parametrize(
    ("bits", "width", "mixtures"), [(3, 1, 0), (5, 21, 0), (8, 33, 23), (4, 2, 1)]
)
def test_tables(rng, bits, width, mixtures, is_fixed):
    image = models.random_image(rng, Shape(bits, width, 2, 2))
    model = sensors.with_front_end(image, sensors.random_table(rng, width, mixtures, bits))
    assert_exact(
        model, sensors.wild_readings(rng, 12 * (width - mixtures), 1).reshape(12, -1), is_fixed, rng
    )


def test_a_mixtures_record_is_exact_at_every_shift_and_the_largest_biases(rng):
    front_end = sensors.random_table(rng, 2 + 96, 96, 8)
    biases = np.repeat([1 << 24, -(1 << 24), 1 << 22, -(1 << 22) - 1, 255, -1], 16)
    mixtures = replace(front_end.mixtures, shift=np.tile(np.arange(16), 6), bias=biases)
    image = models.random_image(rng, Shape(8, 98, 2, 2))
    model = sensors.with_front_end(image, replace(front_end, mixtures=mixtures))
    assert_exact(model, np.array([[32767, -32768], [0, 3], [-900, 700]]), True, rng)


def test_the_logarithm_on_both_sides_of_every_power_of_two():
    sizes = Sizes.of(PRESETS["deep"], EMPTY)
    block = Compressor(sizes.value, sizes.knees)
    values = sorted(
        {min(max((1 << n) + step, 0), (1 << 20) - 1) for n in range(21) for step in (-1, 0, 1)}
    )
    cases = [(value, 0, knee) for value in values for knee in (0, 1, 10, MAX_KNEE)]
    cases += [(a, b, 0) for a in (-32768, -1, 32767) for b in (-32768, 0, 32767)]
    value, centre, knee = np.array(cases).T
    inputs = [(block.i, value), (block.source.centre, centre), (block.source.knee, knee)]
    found = through_pipeline(block, [(port, each.tolist()) for port, each in inputs], block.o)
    assert found == compress(value - centre, knee).tolist()
    block = Compressor(sizes.value, sizes.knees)
    inputs = [(block.i, [-32768, 32767]), (block.source.knee, [LINEAR] * 2)]
    assert through_pipeline(block, inputs, block.o) == [-32768, 32767]


def test_the_windows_have_room_for_all_that_is_under_way():
    assert Scaler.latency_for(Sizes.of(PRESETS["deep"], EMPTY)) <= Scaler.most_latency
