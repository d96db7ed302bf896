"""The blocks that layers add, each alone."""

import operator
from dataclasses import replace

import numpy as np
import pytest
from amaranth import signed

from ni1000.golden.layers.dense import sigmoid, to_lanes
from ni1000.hdl.blocks.banked_memory import Geometry
from ni1000.hdl.blocks.shared_memory import SharedMemory
from ni1000.hdl.layers.patches.stitcher import Stitcher
from ni1000.hdl.layers.sigmoid import LogicSigmoid
from ni1000.hdl.layers.to_lanes import ToLanes
from ni1000.hdl.store.calculator import Calculator
from ni1000.hdl.store.plan import Op
from ni1000.spec import PRESETS, formats
from tests.conftest import COMPACT, LAYERED, verilog_for
from tests.hdl.simulation import Resettable, offer, run, through_pipeline


def test_the_sigmoid_in_logic_is_the_table():
    block, z = LogicSigmoid(signed(12)), np.arange(-520, 520)
    assert through_pipeline(block, [(block.i, z.tolist())], block.o) == sigmoid(z).tolist()


@pytest.mark.parametrize(("core_bits", "bits"), [(3, 3), (5, 3), (5, 4), (5, 5), (8, 6), (8, 8)])
def test_every_activation_in_the_lanes_bits(core_bits, bits):
    block, hidden = ToLanes(replace(LAYERED, bits=core_bits)), np.arange(256)
    inputs = [(block.i, hidden.tolist()), (block.largest, [formats.largest_value(bits)] * 256)]
    found = through_pipeline(block, inputs, block.o)
    values = [-each.magnitude if each.negative else each.magnitude for each in found]
    assert values == to_lanes(hidden, bits).tolist()


@pytest.mark.parametrize(
    ("op", "exact"),
    [
        (Op.ADD, operator.add),
        (Op.SUBTRACT, operator.sub),
        (Op.MULTIPLY, operator.mul),
        (Op.DIVIDE, lambda a, b: a // b if b else 15),
        (Op.REMAINDER, lambda a, b: a % b if b else a),
        (Op.AT_MOST, lambda a, b: a if a <= b else -1),
        (Op.KEEP, lambda a, b: a),
    ],
)
def test_the_calculator_is_exact_or_fails_for_every_pair(op, exact):
    block = Resettable(calculator := Calculator(4))

    async def work(ctx, op, operand):
        ctx.set(calculator.op, op)
        await ctx.tick()
        ctx.set(calculator.operand, operand)
        ctx.set(calculator.start, 1)
        await ctx.tick()
        ctx.set(calculator.start, 0)
        for _ in range(8):
            await ctx.tick()
            if ctx.get(calculator.done):
                return None if ctx.get(calculator.failed) else ctx.get(calculator.value)
        raise AssertionError("it never finished")

    async def bench(ctx):
        for a, b in np.ndindex(16, 16):
            await block.reset(ctx)
            await work(ctx, Op.TAKE, a)
            assert await work(ctx, op, b) == (exact(a, b) if 0 <= exact(a, b) < 16 else None), (
                a,
                b,
            )

    run(block.design, bench)


@pytest.mark.parametrize("config", [LAYERED, PRESETS["deep"]], ids=["layered", "deep"])
def test_the_stitcher_joins_runs_of_any_length_with_no_gap_between_patches(rng, config):
    block, beat, lanes = Stitcher(config), config.beat, config.unit_lanes

    def beats_of(patch):
        for row, values in enumerate(patch):
            for at in range(0, len(values), beat):
                part, turn = values[at : at + beat], int(rng.integers(beat))
                padded = np.roll(np.pad(part, (0, beat - len(part))), turn).tolist()
                yield {
                    "values": [{"magnitude": abs(v), "negative": v < 0} for v in padded],
                    "turn": turn,
                    "last_place": len(part) - 1,
                    "last": row == len(patch) - 1 and at + beat >= len(values),
                }

    async def bench(ctx):
        for runs, length in np.ndindex(4, 2 * beat + 1):
            patches, found, norms = rng.integers(-15, 16, (3, runs + 1, length + 1)), [], []
            for each in [b for patch in patches for b in beats_of(patch)] + [None] * 5:
                offer(ctx, block.i, each)
                await ctx.tick()
                if ctx.get(block.o.valid):
                    chunk = ctx.get(block.o.payload)
                    found += [-v.magnitude if v.negative else v.magnitude for v in chunk.data]
                    norms += [chunk.norm] * chunk.last
            vectors = patches.reshape(3, -1)
            assert (
                found == np.pad(vectors, ((0, 0), (0, -vectors.shape[1] % lanes))).ravel().tolist()
            )
            assert norms == np.abs(vectors).sum(axis=1).tolist()

    run(block, bench)


def test_a_shared_memory_serves_whichever_user_has_it():
    block = SharedMemory(Geometry(10, 3, 4), Geometry(19, 1, 6, init=[7, 1 << 18]))

    async def read(ctx, port, row):
        ctx.set(port.row, row)
        await ctx.tick().repeat(2)
        return list(ctx.get(port.o))

    async def bench(ctx):
        ctx.set(block.is_second, 1)
        ctx.set(block.first.write, {"data": [1023, 5, 513], "banks": 0b101, "row": 1})
        assert [await read(ctx, block.second, row) for row in (0, 1, 1)] == [[7], *[[1 << 18]] * 2]
        ctx.set(block.is_second, 0)
        await ctx.tick()
        assert await read(ctx, block.first, 1) == [1023, 1, 513]

    run(block, bench)


def test_a_core_without_layers_has_none_of_their_blocks():
    names = ("cursor", "runner", "loop", "table", "planner")
    assert all(f".{name} " in verilog_for(LAYERED) for name in names)
    assert not any(f".{name} " in verilog_for(COMPACT) for name in names)
