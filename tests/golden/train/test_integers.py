"""A table's integer front end, against the floating point one that it is made from."""

import numpy as np
import pytest

from ni1000.golden.front_end.scaling import LINEAR
from ni1000.golden.train.front_end.fitting import fit_table
from ni1000.golden.train.front_end.integers import in_integers

ROWS = 4000


def columns(rng):
    normal = rng.normal(size=ROWS)
    return {
        "signed counts": np.rint(900 * normal),
        "unsigned counts": np.rint(50_000 + 900 * normal),
        "a flag": (normal > 1) * 1.0,
        "heavy counts": np.rint(5 * rng.standard_cauchy(ROWS)).clip(-3e4, 3e4),
        "large counts": np.rint(1e7 * normal),
        "tiny": 1e-30 * normal,
        "a large offset": 1e9 + normal,
        "heavy": rng.standard_t(1.5, ROWS) / 1000,
        "over many decades": np.exp(8 * normal),
        "constant": np.full(ROWS, 7.5),
    }


@pytest.mark.parametrize("bits", [3, 5, 8])
@pytest.mark.parametrize("learns", [False, True])
def test_integers_follow_floating_point(rng, bits, learns):
    values = np.column_stack(list(columns(rng).values()))
    real = fit_table(values, np.zeros(ROWS, int), values.shape[1:], bits, learns)
    found = in_integers(real, values, bits)
    limit = 2 ** (bits - 1) - 1
    error = np.abs(found.quantise(values, bits) - real.scaled(values).clip(-limit, limit))
    assert np.all(error.max(axis=0) < 0.5 + 0.1 + limit / 100)


def test_a_sensors_counts_are_its_raw_values(rng):
    named = columns(rng)
    values = np.column_stack(list(named.values()))
    found = in_integers(fit_table(values, np.zeros(ROWS, int), (10,), 5, False), values, 5)
    assert found.offset[:4].tolist() == [0, 32768, 0, 0] and found.scale[:4].tolist() == [1] * 4
    assert np.all(np.log2(found.scale) % 1 == 0)
    where = {"in integers": found.scaling.knee != LINEAR, "on the host": found.squeeze != 0}
    compressed = {key: [*np.array([*named])[each]] for key, each in where.items()}
    assert compressed == {
        "in integers": ["heavy counts", "heavy"],
        "on the host": ["over many decades"],
    }
