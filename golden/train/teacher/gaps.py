"""A table's missing values, for a teacher that has its own rule for them."""

from dataclasses import replace

import numpy as np

from ni1000.golden.train.examples import Examples, Mask

ENOUGH_GAPS = 20  # in a column, for a net to learn what they mean
APART = 1.0  # standard deviations below the column's lowest usual value


def with_visible_gaps(examples: Examples, gaps: Mask) -> Examples:
    """Fill a column's frequent gaps with a value below its range, so the model can see them."""
    fill = examples.coding.fill.copy()
    for column in np.flatnonzero(gaps[: examples.given].sum(axis=0) >= ENOUGH_GAPS):
        known = examples.samples[: examples.given, column][~gaps[: examples.given, column]]
        if len(known):
            low, high = np.quantile(known, [0.01, 0.99])
            fill[column] = low - (APART * known.clip(low, high).std() or 1)
    samples = np.where(gaps, fill, examples.samples)
    return replace(examples, samples=samples, coding=replace(examples.coding, fill=fill))
