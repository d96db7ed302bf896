"""The fabric, with nothing beside it but a store of built-in weights."""

from dataclasses import dataclass, replace
from types import SimpleNamespace

import numpy as np
import pytest
from amaranth import Module
from amaranth.lib.wiring import connect

from ni1000.golden.layers.distance import minus_and_plus
from ni1000.hdl.fabric.fabric import Fabric
from ni1000.hdl.front_end.front_end import FrontEnd
from ni1000.hdl.store.contents import Contents
from ni1000.hdl.store.weights import WeightStore
from ni1000.spec.layer import Layer
from ni1000.spec.shape import Shape
from ni1000.spec.words import WORD_BYTES, words_for
from tests import models
from tests.hdl.cores import PAIRS, RELAYED, SINGLE, any_image, chunks_of, contents_of
from tests.hdl.simulation import Resettable, moves, offer, run

CORES = {"pairs": PAIRS, "relayed": RELAYED, "single": SINGLE}
CORES |= {"shared": replace(PAIRS, samples=4), "shared-relayed": replace(RELAYED, samples=2)}
CORES["six"] = replace(PAIRS, samples=6)
each_core = pytest.mark.parametrize("config", CORES.values(), ids=CORES)
QUIET = 40  # cycles, which is longer than the pipeline


@dataclass(frozen=True)
class Placed(Layer):
    first_row: int = 0
    first_slot: int = 0


class Bench:
    """Stores a layer for each matrix of weights, one after the other."""

    def __init__(self, rng, config, *matrices):
        self.rng, self.config, self.layers, rows, norms = rng, config, [], [], []
        for weights in matrices:
            neurons, inputs = weights.shape
            self.layers.append(Placed(inputs, neurons, len(rows), len(norms)))
            image = any_image(rng, Shape(config.bits, inputs, neurons, 2))
            contents = contents_of(config, replace(image, weights=weights))
            rows, norms = [*rows, *contents.weights], [*norms, *contents.norms]
        m = Module()
        m.submodules.store = store = WeightStore(config, Contents(weights=rows, norms=norms))
        m.submodules.fabric = self.fabric = fabric = Fabric(config)
        for reader, memory in zip(fabric.weights, store.weights, strict=True):
            connect(m, reader, memory)
        connect(m, fabric.norms, store.norms)
        self.block = Resettable(m)

    async def start(self, ctx, layer):
        sizes = {"last_input": layer.inputs - 1, "last_neuron": layer.neurons - 1}
        places = {"first_row": layer.first_row, "first_slot": layer.first_slot}
        ctx.set(self.fabric.layer, sizes | places)
        await self.block.reset(ctx)

    async def send(self, ctx, layer, x, *, stall=0.0, places=None, first_room=0):
        """The slots that `x` gives. The consumer has `places` for groups, and frees them slowly."""
        await self.start(ctx, layer)
        config, fabric, rng = self.config, self.fabric, self.rng
        chunks = [chunk for vector in x for chunk in chunks_of(config, vector)]
        seen = SimpleNamespace(slots=[], last_chunks=[], last_slots=[])
        groups, places = layer.groups(config), places or len(x) * layer.groups(config) + 1
        claimed = arrived = freed = quiet = 0
        for cycle in range(5000):
            sends = (
                cycle >= FrontEnd.latency_for(config)
                and ctx.get(fabric.vacant)
                and rng.random() >= stall
            )
            chunk = chunks.pop(0) if chunks and sends else None
            ends = bool(chunk and chunk["last"])
            offer(ctx, fabric.i, chunk)
            ctx.set(fabric.reserve, ends)
            ctx.set(fabric.room, cycle >= first_room and claimed - freed < places)
            seen.last_chunks += [cycle] * ends
            if ctx.get(fabric.claim):
                assert claimed - freed < places, "a group began with no room"
                assert ctx.get(fabric.opens) == (claimed % groups == 0)
                claimed += 1
            if ctx.get(fabric.o.valid):
                assert arrived < claimed, "a slot came that no group had claimed"
                seen.slots.append(slot := ctx.get(fabric.o.payload))
                seen.last_slots += [cycle] * slot.last
                arrived += slot.ends_group
            freed += freed < arrived and rng.random() >= stall
            await ctx.tick()
            quiet += len(seen.last_slots) >= len(x)
            if quiet == QUIET:
                assert claimed == arrived == len(x) * groups
                return seen
        raise AssertionError(f"only {len(seen.last_slots)} of {len(x)} vectors were answered")

    def check(self, slots, layer, weights, x):
        config, count = self.config, layer.slots(self.config)
        width, expected = config.hidden_per_cycle, []
        for n in range(count):
            live = (1 << min(width, layer.neurons - n * width)) - 1
            last = n == count - 1
            expected.append((n, live, last or (n + 1) % config.group_slots == 0, last))
        assert [(s.index, s.live, s.ends_group, s.last) for s in slots] == expected * len(x)
        for name, golden in zip(("minus", "plus"), minus_and_plus(x, weights), strict=True):
            found = np.reshape([each[name] for s in slots for each in s.neurons], (len(x), -1))
            np.testing.assert_array_equal(found[:, : layer.neurons], golden, err_msg=name)


def vectors(rng, config, count, inputs):
    """The first are the extremes."""
    shape = Shape(config.bits, inputs, 1, 2)
    extreme = models.extreme_inputs(shape)[: (count + 1) // 2]
    return np.vstack([extreme, models.random_inputs(rng, shape, count - len(extreme))])


@each_core
@pytest.mark.parametrize(("inputs", "neurons"), [(1, 1), (9, 7), (24, 12)])
def test_distances_are_exact_with_and_without_stalls(rng, config, inputs, neurons):
    weights, x = vectors(rng, config, neurons, inputs), vectors(rng, config, 6, inputs)
    bench = Bench(rng, config, weights)

    async def scenario(ctx):
        (layer,) = bench.layers
        for stalls in ({}, {"stall": 0.7, "places": 2}):
            seen = await bench.send(ctx, layer, x, **stalls)
            bench.check(seen.slots, layer, weights, x)

    run(bench.block.design, scenario)


@each_core
def test_a_layer_can_begin_anywhere_in_the_store(rng, config):
    matrices = vectors(rng, config, 3, 17), vectors(rng, config, 7, 10)
    bench = Bench(rng, config, *matrices)
    assert bench.layers[1].first_row and bench.layers[1].first_slot

    async def scenario(ctx):
        for n in (1, 0):
            layer, x = bench.layers[n], vectors(rng, config, 3, bench.layers[n].inputs)
            seen = await bench.send(ctx, layer, x, stall=0.3, places=1)
            bench.check(seen.slots, layer, matrices[n], x)

    run(bench.block.design, scenario)


@each_core
def test_the_stated_cycles_are_those_simulated(rng, config):
    bench = Bench(rng, config, vectors(rng, config, config.neurons, config.inputs))

    async def scenario(ctx):
        for layer in (Placed(1, 1), Placed(24, 2), Placed(3, 11), Placed(17, 12)):
            for first_room in (0, 25):
                x = vectors(rng, config, 1, layer.inputs)
                seen = await bench.send(ctx, layer, x, first_room=first_room)
                stated = Fabric.last_slot(config, layer, *seen.last_chunks, first_room)
                assert seen.last_slots == [stated], layer
        size = Fabric.batch_size(config, Shape(config.bits, 1, 1, 2))
        # These take so long that the next vector is always there in time.
        for layer in (Placed(3, 11), Placed(17, 12)):
            seen = await bench.send(ctx, layer, vectors(rng, config, 1 + 3 * size, layer.inputs))
            later = seen.last_slots[1:]  # the first vector had no partner
            gaps = np.subtract(later[size:], later[:-size])
            assert set(gaps) == {Fabric.batch_cycles(config, layer)}, layer

    run(bench.block.design, scenario)


@pytest.mark.parametrize(
    "config", [PAIRS, RELAYED, CORES["shared"]], ids=["pairs", "relayed", "shared"]
)
def test_each_layers_weights_read_back(rng, config):
    matrices = vectors(rng, config, 1, 1), vectors(rng, config, 6, 17)
    bench = Bench(rng, config, *matrices)
    fabric = bench.fabric

    async def scenario(ctx):
        ctx.set(fabric.reading, 1)
        for layer, weights in zip(bench.layers, matrices, strict=True):
            await bench.start(ctx, layer)
            padding = words_for(layer.inputs) * WORD_BYTES - layer.inputs
            expected, found = np.pad(weights, ((0, 0), (0, padding))).ravel().tolist(), []
            for cycle in range(4 * len(expected) + 2 * QUIET):
                # The long stall fills the reader's queue.
                ctx.set(fabric.read_back.ready, cycle > QUIET and rng.random() < 0.6)
                if moves(ctx, fabric.read_back):
                    found.append(ctx.get(fabric.read_back.payload))
                assert not ctx.get(fabric.o.valid)
                await ctx.tick()
            assert found[: len(expected)] == expected  # it does not stop at the last neuron

    run(bench.block.design, scenario)
