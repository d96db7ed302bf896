"""The parts of a report: Markdown tables and SVG plots."""

import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

PANEL_INCHES = (3.4, 2.9)


@dataclass(frozen=True)
class Section:
    """Markdown, and the plots that it shows, by file name."""

    text: str
    plots: dict[str, Figure] = field(default_factory=dict)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def panels(count: int) -> tuple[Figure, list[Axes]]:
    """A figure with a row of plots."""
    width, height = PANEL_INCHES
    figure = Figure(figsize=(width * max(count, 1.6), height), layout="constrained")
    axes = list(figure.subplots(1, count, squeeze=False)[0])
    for each in axes:
        each.grid(alpha=0.3)
        each.spines[["top", "right"]].set_visible(False)
    return figure, axes


def to_svg(figure: Figure) -> bytes:
    """The same figure always gives the same bytes."""
    file = io.BytesIO()
    with matplotlib.rc_context({"svg.hashsalt": "ni1000", "svg.fonttype": "none"}):
        figure.savefig(file, format="svg", metadata={"Date": None, "Creator": None})
    return file.getvalue()
