"""The reject curve: the error rate that remains as the least confident answers are rejected."""

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from ni1000.report.svg import INK, MARK, inline_svg
from ni1000.spec.formats import Floats, Integers

POINTS = 400


def reject_curve(sureness: Integers, wrong: NDArray[np.bool_]) -> tuple[Floats, Floats]:
    """At each threshold, the share rejected, and the share of the rest that is wrong."""
    _, level, counts = np.unique(sureness, return_inverse=True, return_counts=True)
    kept, errors = (np.cumsum(each[::-1])[::-1] for each in (counts, np.bincount(level, wrong)))
    return 1 - kept / len(wrong), errors / kept


def plot(sureness: Integers, wrong: NDArray[np.bool_], rejected: NDArray[np.bool_]) -> str:
    """The curve, with the model's own verdicts marked, as an ``svg`` element."""
    shares, errors = (100 * each for each in reject_curve(sureness, wrong))
    own = 100 * rejected.mean(), 100 * wrong[~rejected].sum() / max((~rejected).sum(), 1)
    reach = min(max(30, 1.25 * own[0]), 100)
    shown = np.unique(np.linspace(0, np.sum(shares < reach), POINTS).astype(int))
    shown = shown[shown < len(shares)]
    figure = Figure(figsize=(6.4, 3.2), layout="constrained")
    axes = figure.subplots()
    axes.plot(shares[shown], errors[shown], color=INK, zorder=3)
    axes.plot(*own, "o", color=MARK, clip_on=False, zorder=4, label="The model's own verdicts")
    axes.set(xlabel="Rejected, %", ylabel="Wrong among the rest, %", xlim=(0, reach))
    axes.set_ylim(0, max(1.15 * errors[shown].max(), 1.15 * own[1], 1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    axes.legend(frameon=False)
    return inline_svg(figure)
