"""A plot of the answers to a recording's windows, in the order of time."""

from collections.abc import Sequence
from dataclasses import dataclass

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ni1000.golden.front_end.sensor import window_facts
from ni1000.golden.front_end.windows import Windows
from ni1000.golden.kinds import is_detector
from ni1000.golden.model import Answers, Model
from ni1000.report.svg import INK, MARK, PALE, inline_svg
from ni1000.spec.formats import Floats, Integers
from ni1000.spec.packets import NONE, Verdict
from ni1000.support.text import one_line

MOST_WINDOWS = 1500
MOST_NAMED = 12  # recordings
MOST_CLASSES = 40  # that are named on the axis
NAME_LENGTH = 24


@dataclass(frozen=True)
class Plot:
    svg: str
    shown: int  # the windows in it


def plot(
    model: Model, windows: Windows, files: Sequence[str], answers: Answers, truth: Integers | None
) -> Plot:
    """Each window's class, or for an anomaly detector its distance."""
    windows, rate = windows[:MOST_WINDOWS], window_facts(model.front_end)["sample_rate"]
    count, size = len(windows), windows.windowing.size
    _, first, number = np.unique(windows.recording, return_index=True, return_inverse=True)
    lengths = np.maximum.reduceat(windows.start, first) + size
    edges = np.append(0, np.cumsum(lengths)) / (rate or 1)
    time = edges[number] + (windows.start + size / 2) / (rate or 1)
    # A name is text, even with dollar signs in it.
    with matplotlib.rc_context({"text.parse_math": False}):
        rows = min(len(model.class_names), MOST_CLASSES)
        figure = Figure(figsize=(9.3, max(3.2, 2.2 + 0.2 * rows)), layout="constrained")
        axes = figure.subplots()
        if is_detector(model.image):
            _distances(axes, model, time, answers)
        else:
            _classes(axes, model, time, answers, truth)
        axes.vlines(edges[1:-1], 0, 1, transform=axes.get_xaxis_transform(), color=PALE, lw=0.6)
        if len(files) and len(first) <= MOST_NAMED:
            names = [_short(files[row]) for row in first]
            top = axes.secondary_xaxis("top")
            top.set_xticks(edges[:-1], names, rotation=30, ha="left", fontsize="small")
        axes.set(xlabel="Seconds" if rate else "Readings", xlim=(0, edges[-1]))
        figure.legend(loc="outside lower center", ncols=3, frameon=False)
        return Plot(inline_svg(figure), count)


def _classes(
    axes: Axes, model: Model, time: Floats, answers: Answers, truth: Integers | None
) -> None:
    found, names = answers.classes[: len(time)], model.class_names
    if truth is not None:
        known = truth[: len(time)] != NONE
        axes.plot(time[known], truth[: len(time)][known], "s", color=PALE, ms=8, label="Label")
    _marks(axes, time, found, answers, "Uncertain or unknown")
    if len(names) <= MOST_CLASSES:
        axes.set_yticks(range(len(names)), [*map(_short, names)])
    axes.set_ylim(len(names) - 0.5, -0.5)


def _distances(axes: Axes, model: Model, time: Floats, answers: Answers) -> None:
    assert answers.distances is not None and model.threshold is not None
    axes.axhline(model.threshold, color=MARK, lw=0.8, label="Radius")
    _marks(axes, time, answers.distances[: len(time), 0], answers, "Alarm")
    axes.set_ylabel("Distance to the nearest prototype")
    axes.set_ylim(bottom=0)


def _marks(axes: Axes, time: Floats, values: Integers, answers: Answers, other: str) -> None:
    sure = answers.verdicts[: len(time)] == Verdict.IDENTIFIED
    axes.plot(time[sure], values[sure], ".", color=INK, ms=4, label="Identified")
    axes.plot(time[~sure], values[~sure], "x", color=MARK, ms=4, label=other)


def _short(name: str) -> str:
    name = one_line(name)
    return name if len(name) <= NAME_LENGTH else "..." + name[3 - NAME_LENGTH :]
