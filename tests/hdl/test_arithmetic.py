"""Each arithmetic block equals the golden function of its name."""

from itertools import product

import numpy as np
import pytest
from amaranth import signed

from ni1000.golden import rounding
from ni1000.golden.layers import dense
from ni1000.hdl.blocks.narrow import Narrow
from ni1000.hdl.fabric.unit import Unit
from ni1000.hdl.layers.gain import ApplyGain
from ni1000.hdl.layers.sigmoid import Sigmoid
from ni1000.hdl.layers.squarer import Squarer
from ni1000.spec import Config, formats
from tests.hdl.simulation import through_pipeline
from tests.models import draw


def edges(bits):
    """Signed values on both sides of every power of two."""
    near = {sign * (1 << n) + step for sign in (1, -1) for n in range(bits) for step in (-1, 0, 1)}
    return sorted(value for value in near if -(1 << bits - 1) <= value < 1 << bits - 1)


@pytest.mark.parametrize(
    ("bits", "compact", "save_rams"),
    [(3, False, False), (5, False, False), (5, True, False), (5, False, True)],
)
def test_one_comparison_gives_both_distances_for_every_pair_of_values(bits, compact, save_rams):
    config = Config(bits=bits, lanes=4, units=1, hidden_per_cycle=1, save_rams=save_rams)
    unit = Unit(config, compact)
    limit = formats.largest_value(bits)
    pairs = np.array(list(product(range(-limit, limit + 1), repeat=2)))
    w, x = np.stack([np.roll(pairs, 7 * lane, axis=0) for lane in range(4)]).transpose(2, 1, 0)

    def chunks(rows):
        return [[{"magnitude": abs(v), "negative": v < 0} for v in row] for row in rows.tolist()]

    inputs = [(unit.w, chunks(w)), (unit.x, chunks(x)), (unit.first, [1] * len(w))]
    sums, norms = through_pipeline(unit, inputs, unit.o), (abs(w) + abs(x)).sum(axis=1)
    np.testing.assert_array_equal(norms - [2 * s.agree for s in sums], abs(w - x).sum(axis=1))
    np.testing.assert_array_equal(norms - [2 * s.differ for s in sums], abs(w + x).sum(axis=1))


@pytest.mark.parametrize("config", [Config(), Config(bits=8, inputs=16384)])
def test_squarer(rng, config):
    squarer, most = Squarer(config), config.max_norm
    larger = np.append(rng.integers(0, most, 300), [most, most, most, 0])  # sum(max(|w|, |x|))
    gap = np.append(rng.integers(-larger[:300], larger[:300] + 1), [most, -most, 0, 0])
    plus, minus = larger + gap, larger - gap
    inputs = [(squarer.i.plus, plus.tolist()), (squarer.i.minus, minus.tolist())]
    assert through_pipeline(squarer, inputs, squarer.o) == (plus**2 - minus**2).tolist()


@pytest.mark.parametrize(
    ("bits", "shift", "into"),
    [
        (40, formats.SHIFT, formats.NARROWED),
        (13, formats.SHIFT, formats.NARROWED),
        (27, formats.SCORE_SHIFT, formats.SIGMOID_INPUT),
    ],
)
def test_narrow(bits, shift, into):
    block = Narrow(signed(bits), shift, into)
    values, shifts = np.array(list(product(edges(bits), range(shift.max + 1)))).T
    inputs = [(block.i, values.tolist()), (block.shift, shifts.tolist())]
    assert (
        through_pipeline(block, inputs, block.o) == rounding.narrow(values, shifts, into).tolist()
    )


def test_apply_gain(rng):
    block = ApplyGain(signed(34))
    fields = {"gain": formats.GAIN, "shift": formats.SHIFT, "bias": formats.BIAS}
    corners = product((-(1 << 33), (1 << 33) - 1), *((f.min, f.max) for f in fields.values()))
    drawn = [rng.integers(-(1 << 33), 1 << 33, 999) >> rng.integers(0, 33, 999)]
    drawn += [draw(rng, form, 999) for form in fields.values()]
    columns = np.hstack([np.array(list(corners)).T, drawn])
    signals = [block.squares, *(block.neuron[name] for name in fields)]
    found = through_pipeline(block, list(zip(signals, columns.tolist(), strict=True)), block.o)
    assert found == dense.apply_gain(*columns).tolist()


def test_sigmoid_over_its_whole_table_and_beyond():
    block, z = Sigmoid(signed(17)), [*range(-600, 600), *edges(17)]
    assert through_pipeline(block, [(block.i, z)], block.o) == dense.sigmoid(np.array(z)).tolist()
