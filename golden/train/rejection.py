"""Choosing the reject threshold on a hold-out."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from ni1000.golden.metrics import ERROR_COST
from ni1000.spec.formats import Floats

# Cross-entropy makes a margin about the log-odds of being right: slope 1 and intercept 0.
EXPECTED = np.array([1.0, 0.0])
DOUBT = np.array([0.5, 1.0])  # standard deviations


def break_even_margin(margins: Floats, right: NDArray[np.bool_]) -> float:
    """The margin at which an answer costs the figure of merit as much as a rejection.

    The chance of an error comes from a logistic curve through the hold-out. That is steadier than
    the hold-out's own best threshold, which hangs on a few errors, or on none.
    """
    sign = np.where(right, 1, -1)

    def surprise(line: Floats) -> float:
        odds = sign * (line[0] * margins + line[1])
        return np.logaddexp(0, -odds).sum() + 0.5 * np.square((line - EXPECTED) / DOUBT).sum()

    slope, intercept = minimize(surprise, EXPECTED, bounds=[(1e-3, None), (None, None)]).x
    return max(0.0, float((math.log(ERROR_COST - 1) - intercept) / slope))
