"""The front end alone: words in, chunks out."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from ni1000.hdl.front_end.front_end import FrontEnd
from ni1000.spec import formats
from ni1000.spec.shape import Shape
from ni1000.spec.words import pack_vectors, words_for
from tests import models
from tests.hdl.cores import PAIRS, SINGLE, any_image, chunks_of, shape_port
from tests.hdl.simulation import Resettable, moves, offer, run


def feed(rng, config, shape, port, vectors, *, keep=False, stall=0.0):
    """The chunks on each output, and the cycles of each vector's last word and of its events."""
    front_end = FrontEnd(config)
    block, source = Resettable(front_end), getattr(front_end, port)
    words, length = pack_vectors(vectors).ravel().tolist(), words_for(shape.inputs)
    seen = SimpleNamespace(to_store=[], to_fabric=[], ends=[], left=[], reserved=[], accepted=[])

    def watch(ctx, cycle):
        for name in ("to_store", "to_fabric"):
            if ctx.get(getattr(front_end, name).valid):
                chunk = ctx.get(getattr(front_end, name).payload)
                data = [{"magnitude": v.magnitude, "negative": v.negative} for v in chunk.data]
                fields = {"data": data, "last": chunk.last, "norm": chunk.norm * chunk.last}
                getattr(seen, name).append(fields)
                seen.left += [cycle] * (chunk.last and cycle not in seen.left)
        seen.reserved += [cycle] * ctx.get(front_end.reserve)
        seen.accepted += [cycle] * ctx.get(front_end.intake.accepted)

    async def bench(ctx):
        ctx.set(front_end.shape, shape_port(config, any_image(rng, shape)))
        ctx.set(front_end.keep_samples, keep)
        await block.reset(ctx)
        taken, waits = 0, False
        for cycle in range(6 * len(words) + 20):
            is_vacant = rng.random() >= stall
            is_offered = waits or (taken < len(words) and rng.random() >= stall)
            ctx.set(front_end.vacant, is_vacant)
            offer(ctx, source, words[taken] if is_offered else None)
            assert ctx.get(front_end.samples.ready) == is_vacant
            assert ctx.get(front_end.intake.partial) == (taken % length != 0)
            assert ctx.get(front_end.intake.ends) == (taken % length == length - 1)
            waits = is_offered and not moves(ctx, source)
            if moves(ctx, source):
                taken += 1
                seen.ends += [cycle] * (taken % length == 0)
            watch(ctx, cycle)
            await ctx.tick()
        assert taken == len(words) and not ctx.get(front_end.intake.busy)
        seen.illegal = ctx.get(front_end.intake.illegal)

    run(block.design, bench)
    return seen


def all_chunks(config, vectors):
    return [chunk for vector in vectors for chunk in chunks_of(config, vector)]


@pytest.mark.parametrize(
    ("config", "inputs", "stall"),
    [(PAIRS, 1, 0), (PAIRS, 11, 0), (PAIRS, 24, 0.3), (SINGLE, 6, 0.3)],
)
@pytest.mark.parametrize(
    ("port", "keep", "sinks"),
    [
        ("weights", False, {"to_store"}),
        ("samples", False, {"to_fabric"}),
        ("samples", True, {"to_store", "to_fabric"}),
    ],
)
def test_each_vector_goes_only_where_it_belongs(rng, config, inputs, stall, port, keep, sinks):
    shape = Shape(config.bits, inputs, 1, 2)
    vectors = np.vstack([models.random_inputs(rng, shape, 3), models.extreme_inputs(shape)])
    seen = feed(rng, config, shape, port, vectors, keep=keep, stall=stall)
    for name in ("to_store", "to_fabric"):
        assert getattr(seen, name) == (all_chunks(config, vectors) if name in sinks else [])
    assert seen.left == [cycle + FrontEnd.latency_for(config) for cycle in seen.ends]
    assert seen.reserved == (seen.ends if port == "samples" else [])
    assert seen.accepted == (seen.left if port == "samples" else [])
    assert not seen.illegal


@pytest.mark.parametrize("port", ["weights", "samples"])
@pytest.mark.parametrize(
    ("config", "bits", "place", "value"),
    [
        (PAIRS, 5, 0, formats.largest_value(5) + 1),
        (PAIRS, 5, 4, -formats.largest_value(5) - 1),
        (PAIRS, 3, 2, formats.largest_value(3) + 1),  # the core could hold it, but not the model
        (replace(PAIRS, bits=8), 8, 3, -128),
        (PAIRS, 5, 5, 1),  # the padding
        (PAIRS, 5, 7, -1),
    ],
)
def test_an_illegal_value_stops_its_vector_and_all_after_it(rng, port, config, bits, place, value):
    shape = Shape(bits, 5, 1, 2)
    vectors = np.pad(models.random_inputs(rng, shape, 4), ((0, 0), (0, 3)))
    vectors[2, place] = value
    seen = feed(rng, config, shape, port, vectors)
    assert seen.illegal
    assert seen.to_store + seen.to_fabric == all_chunks(config, vectors[:2])
    assert len(seen.accepted) == (2 if port == "samples" else 0)
