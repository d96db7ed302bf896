"""The engine with no shell: packets on plain streams, and plain register accesses."""

from dataclasses import replace

import numpy as np
from amaranth.hdl import Fragment

from ni1000.firmware import codec
from ni1000.golden import kinds
from ni1000.hdl.engine import Engine
from ni1000.hdl.protocol.registers import Registers
from ni1000.spec import PRESETS
from ni1000.spec.image import crc_of
from ni1000.spec.kinds import Kind
from ni1000.spec.packets import Opcode
from ni1000.spec.registers import IDENTITY, Control, Feature, Register, State
from ni1000.spec.shape import Shape
from ni1000.spec.words import from_bytes, to_bytes
from tests import models, sensors
from tests.hdl.cores import PAIRS, any_image, shape_for
from tests.hdl.simulation import moves, offer, run


async def exchange(ctx, rng, engine, request):
    """The answer to a packet, with stalls at both ends."""
    words, answer, waits = from_bytes(request).tolist(), [], False
    for _ in range(2000):
        is_offered = bool(waits or (words and rng.random() < 0.7))
        offer(
            ctx, engine.requests, {"data": words[0], "last": not words[1:]} if is_offered else None
        )
        ctx.set(engine.answers.ready, rng.random() < 0.7)
        waits = is_offered and not moves(ctx, engine.requests)
        words = words[is_offered and not waits :]
        if moves(ctx, engine.answers):
            answer.append(ctx.get(engine.answers.payload))
        await ctx.tick()
        if answer and answer[-1].last:
            assert not words
            return to_bytes([beat.data for beat in answer])
    raise AssertionError(f"the answer stopped after {len(answer)} words")


async def read(ctx, access, register):
    ctx.set(access.read_address, register)
    ctx.set(access.read, 1)
    *_, readable, value = await ctx.tick().sample(access.readable, access.read_data)
    ctx.set(access.read, 0)
    assert readable
    return value


def test_it_loads_and_classifies_each_kind_and_its_registers_say_so(rng):
    engine = Engine(PAIRS)

    async def bench(ctx):
        assert await read(ctx, engine.access, Register.IDENTITY) == IDENTITY
        assert await read(ctx, engine.access, Register.STATUS) == 0
        for kind in Kind:
            shape, sections = shape_for(PAIRS, kind, 9, 5), kind.answer.sections
            image, x = any_image(rng, shape), models.random_inputs(rng, shape, 2)
            load = codec.request(Opcode.LOAD, image.encode())
            codec.open_answer(await exchange(ctx, rng, engine, load), 0, 0)
            answer = await exchange(ctx, rng, engine, codec.classify_request(x, sections))
            expected = codec.encode_stages(kinds.stages(image, x), shape, sections).ravel()
            np.testing.assert_array_equal(codec.open_answer(answer, 2, len(expected)), expected)
            for _ in range(20):
                assert not ctx.get(engine.answers.valid)
                await ctx.tick()
            assert await read(ctx, engine.access, Register.STATUS) == State.LOADED
            assert await read(ctx, engine.access, Register.MODEL_CRC) == crc_of(image.encode())

    run(engine, bench)


def test_a_soft_reset_as_a_load_removes_the_model_gives_no_turn_to_a_dropped_window(rng):
    """That turn would never end, so no later request would be answered."""
    config = replace(PRESETS["tiny"], lanes=4, inputs=4, coefficients=1, scratch=0, history=32)
    image = models.random_image(rng, Shape(5, 1, 1, 2))
    model = sensors.with_front_end(image, sensors.random_table(rng, 1, 0, 5))
    load = codec.request(Opcode.LOAD, model.image_for(config).encode())
    engine, kept = Engine(config, sensor=True), set()

    async def bench(ctx):
        ctx.set(engine.sample_last, 1)
        ctx.set(engine.answer_ready, 1)
        ctx.set(engine.access.write_address, Register.CONTROL)
        ctx.set(engine.access.write_data, Control.SOFT_RESET)
        for delay in range(8, 18):
            codec.open_answer(await exchange(ctx, rng, engine, load), 0, 0)
            ctx.set(engine.answers.ready, 1)
            for n, word in enumerate(from_bytes(load)[:4].tolist()):
                if n == 2:  # the request has begun, so this row's window must wait
                    await ctx.tick().until(engine.sample_room)
                    ctx.set(engine.sample_valid, 1)
                    await ctx.tick()
                    ctx.set(engine.sample_valid, 0)
                    await ctx.tick().repeat(40)
                offer(ctx, engine.requests, {"data": word, "last": 0})
                await ctx.tick().until(engine.requests.ready)
                offer(ctx, engine.requests, None)
            await ctx.tick().repeat(delay)
            ctx.set(engine.access.write, 1)
            await ctx.tick()
            ctx.set(engine.access.write, 0)
            await ctx.tick().repeat(10)
            kept.add(bool(await read(ctx, engine.access, Register.STATUS) & State.LOADED))
        codec.open_answer(await exchange(ctx, rng, engine, load), 0, 0)

    run(engine, bench)
    assert kept == {False, True}  # the delays span the cycle in which the model goes


def test_every_bit_of_the_counters_counts(rng):
    """No simulation can count to their top bits, so it starts them there."""
    registers = Registers(PAIRS, Feature(0))
    design = Fragment.get(registers, None)
    counters = [each for each in design.statements["sync"]._lhs_signals() if len(each) == 32]
    starts = [(1 << n) - less for n in range(33) for less in (1, 2)]
    starts += rng.integers(1 << 32, size=50).tolist()

    async def bench(ctx):
        for start in starts:
            for counter in counters:
                ctx.set(counter, start)
            for pulse in (registers.closed.valid, registers.answered):
                ctx.set(pulse, 1)
                await ctx.tick()
                ctx.set(pulse, 0)
            for address in (Register.REQUESTS, Register.VECTORS):
                assert await read(ctx, registers.access, address) == (start + 1) % (1 << 32)

    run(design, bench)


def test_the_count_of_loads_wraps_at_16_bits():
    registers = Registers(PAIRS, Feature.MODEL_LOADS)

    async def bench(ctx):
        ctx.set(registers.committed, 1)
        await ctx.tick().repeat(0xFFFF)
        counts = [await read(ctx, registers.access, Register.MODEL_LOADS) for _ in range(3)]
        assert counts == [0xFFFF, 0, 1]

    run(registers, bench)
