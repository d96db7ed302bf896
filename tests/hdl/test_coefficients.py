"""Words of a front end that Python's classes never write, but that a host can load."""

from dataclasses import replace

import pytest

from ni1000.hdl.front_end.raw.payloads import Sizes
from ni1000.hdl.front_end.raw.scaler import Scaler
from ni1000.hdl.store.coefficients import Coefficients
from ni1000.hdl.store.contents import EMPTY
from ni1000.hdl.store.shape_check import ShapeCheck
from ni1000.spec import PRESETS
from ni1000.spec.front_end import (
    HEADER,
    HISTORY_SLACK,
    INTERCEPT,
    LINEAR,
    SLOPE,
    SOURCE,
    FrontEndShape,
)
from ni1000.spec.image import encode_shape
from ni1000.spec.shape import Shape
from tests.hdl.simulation import run

SIZES = Sizes.of(PRESETS["deep"], EMPTY)
TABLE = FrontEndShape(channels=2, mixtures=1)
BANDS = FrontEndShape(channels=2, bands=1, frame=4, averaged=4)


def refused(shape, header, record, source):
    """The places of the illegal words, once the header and one record's first word are changed."""
    words = [word.pack(**shape.header | header) for word in HEADER] + [0, 0, 0] * shape.records
    words[len(HEADER) + 3 * record] = SOURCE.pack(**{"centre": 0, "knee": 0} | source)
    block, found = Coefficients(SIZES, EMPTY, [0]), []

    async def bench(ctx):
        ctx.set(block.section.writes, 1)
        for _ in range(2):  # the second load must not depend on the first
            found.clear()
            for place, word in enumerate(words):
                ctx.set(block.section.word, int(word))
                await ctx.tick().repeat(3)
                found.extend([place] * ctx.get(block.section.illegal))
                ctx.set(block.section.step, 1)
                await ctx.tick()
                ctx.set(block.section.step, 0)
            ctx.set(block.rewind, 1)
            await ctx.tick()
            ctx.set(block.rewind, 0)

    run(block, bench)
    return found


@pytest.mark.parametrize(
    ("header", "due"),
    [
        ({}, []),
        ({"last_feature": 2}, []),
        ({"last_feature": 3}, [0]),
        ({"last_reading": 4}, [2]),
        ({"last_reading": 0, "frame_shift": 0}, []),
        ({"last_reading": 1, "frame_shift": 0}, [2]),
        ({"last_reading": 32768, "frame_shift": 15}, [2]),
        ({"last_reading": 65535, "frame_shift": 16}, []),
        ({"last_averaged": 4}, [2]),
        ({"last_averaged": 32, "mean_shift": 5}, [2]),
        ({"last_averaged": 63, "mean_shift": 6}, []),
        ({"frame_shift": 31, "mean_shift": 7}, []),
    ],
)
def test_a_header_is_refused_if_a_level_could_overflow(header, due):
    assert refused(BANDS, header, 0, {}) == due


@pytest.mark.parametrize(
    ("shape", "source", "is_legal"),
    [
        (TABLE, {"knee": 19, "centre": -32768}, True),
        (TABLE, {"knee": 20}, False),
        (TABLE, {"knee": 31}, False),
        (TABLE, {"knee": -1}, True),
        (TABLE, {"knee": -32}, True),
        (BANDS, {"knee": 19}, True),
        (BANDS, {"knee": 20}, False),
        (BANDS, {"knee": -1}, False),
        (BANDS, {"centre": 1}, False),
        (BANDS, {"centre": -32768}, False),
    ],
)
def test_a_feature_is_refused_if_its_logarithm_could_overflow(shape, source, is_legal):
    for record, place in ((0, 4), (1, 7)):
        assert refused(shape, {}, record, source) == ([] if is_legal else [place])
    assert refused(shape, {}, 2, source) == []  # a mixture or a band has other fields there


@pytest.mark.parametrize(("value", "bias"), [(32767, 2**31 - 1), (-32768, -(2**31))])
def test_the_largest_bias_does_not_turn_an_input_around(value, bias):
    block = Scaler(SIZES)
    words = (
        SOURCE.pack(centre=0, knee=LINEAR),
        SLOPE.pack(gain=32767, shift=20),
        INTERCEPT.pack(bias=bias),
    )

    async def bench(ctx):
        for port, word in zip(block.words, words, strict=True):
            ctx.set(port.word, int(word))
        for port in (block.turn, block.room, block.i.valid):
            ctx.set(port, 1)
        ctx.set(block.largest, 15)
        ctx.set(block.i.payload, value)
        await ctx.tick().repeat(block.latency)
        assert ctx.get(block.o.valid) and ctx.get(block.o.payload) == (12 if value > 0 else -12)

    run(block, bench)


def test_a_window_is_judged_by_its_own_length_and_not_by_that_of_the_load_before():
    config = replace(PRESETS["tiny"], coefficients=1, history=32)
    check, longest = ShapeCheck(config), config.history - HISTORY_SLACK

    async def bench(ctx):
        for width in (longest + 1, longest, longest + 1, longest + 1, 1):
            shape = Shape(5, width, 1, 2, front_end=FrontEndShape(channels=1))
            for word, pulse in zip(encode_shape(shape), (check.first, check.second), strict=False):
                ctx.set(check.word, int(word))
                await ctx.tick()
                ctx.set(pulse, 1)
                await ctx.tick()
                ctx.set(pulse, 0)
            ends = [(await ctx.tick().sample(check.fits, check.misfit))[2:] for _ in range(20)]
            assert [each for each in ends if any(each)] == [(width <= longest, width > longest)]

    run(check, bench)


def test_every_bit_of_the_header_is_kept(rng):
    block = Coefficients(SIZES, EMPTY, [0])

    async def bench(ctx):
        ctx.set(block.section.writes, 1)
        for _ in range(40):
            header = {name: int(rng.integers(most + 1)) for name, most in SIZES.most.items()}
            ctx.set(block.rewind, 1)
            await ctx.tick()
            ctx.set(block.rewind, 0)
            ctx.set(block.section.step, 1)
            for word in HEADER:
                ctx.set(block.section.word, int(word.pack(**header)))
                await ctx.tick()
            ctx.set(block.section.step, 0)
            assert {name: ctx.get(block.header[name]) for name in header} == header

    run(block, bench)
