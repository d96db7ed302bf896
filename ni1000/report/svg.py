"""Plots as SVG."""

import io

import matplotlib
from matplotlib.figure import Figure

# The colours of the plots in a co-simulation's report: data, what stands out, and background.
INK, MARK, PALE = "#1f5fa8", "#c2410c", "#d5dbe3"


def to_svg(figure: Figure) -> bytes:
    """The same figure always gives the same bytes."""
    file = io.BytesIO()
    with matplotlib.rc_context({"svg.hashsalt": "ni1000", "svg.fonttype": "none"}):
        figure.savefig(
            file, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
        )
    return file.getvalue()


def inline_svg(figure: Figure) -> str:
    """The ``svg`` element without its XML prologue, to embed in HTML."""
    return "<svg" + to_svg(figure).decode().partition("<svg")[2]
