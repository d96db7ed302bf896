"""More rows for the teacher to judge, as a table's own show little of its boundaries."""

from dataclasses import replace

import numpy as np
from scipy.stats import rankdata
from sklearn.neighbors import NearestNeighbors

from ni1000.golden.train.guidance import Advice
from ni1000.spec.formats import Floats, Integers

EACH = 100  # for each of the table's rows, at the most
MOST_ROWS = 200_000  # with the table's own
MOST_VALUES = 1 << 24
MOST_PARENTS = 30_000
NEIGHBOURS = 8
REACH = 0.3  # how far past either parent a value may lie, as a share of their difference


def make_variants(values: Floats, rng: np.random.Generator) -> tuple[Floats, Integers]:
    """Rows between near neighbours, column by column, and the two that each is made from."""
    rows, columns = values.shape
    count = min(EACH * rows, min(MOST_ROWS, MOST_VALUES // columns) - rows)
    if count < rows or rows < 2:
        return values[:0], np.zeros((0, 2), np.int64)
    chosen = rng.permutation(rows)[:MOST_PARENTS]
    # Ranks put every column on one scale, whatever its unit and its outliers.
    finder = NearestNeighbors(n_neighbors=min(NEIGHBOURS, len(chosen) - 1), algorithm="brute")
    near = finder.fit(rankdata(values[chosen], axis=0)).kneighbors(return_distance=False)
    first = np.arange(count) % len(chosen)
    parents = chosen[np.column_stack([first, near[first, rng.integers(near.shape[1], size=count)]])]
    own, other = values[parents[:, 0]], values[parents[:, 1]]
    made = own + rng.uniform(-REACH, 1 + REACH, own.shape) * (other - own)
    are_whole = np.all(values == np.rint(values), axis=0)
    made[:, are_whole] = np.rint(made[:, are_whole])
    return made.clip(values.min(axis=0), values.max(axis=0)), parents


def sharpened(advice: Advice) -> Advice:
    """Further rows are there to place the boundaries, which a forest's even votes would blur."""
    squares = advice.shares**2
    return replace(advice, shares=squares / squares.sum(axis=1, keepdims=True))
