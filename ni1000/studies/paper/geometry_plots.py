"""The plots of the report's geometry section."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ni1000.studies.page import finish, panels

Rows = list[dict[str, Any]]


def column(rows: Rows, key: str) -> np.ndarray:
    return np.array([row[key] for row in rows])


def curve(axes: Axes, rows: Rows, key: str, style: str = ".-", **options: Any) -> None:
    axes.semilogx(column(rows, "n"), column(rows, key), style, **options)
    axes.set_xlabel("dimensions")


def tangent(results: dict[str, Any]) -> Figure:
    figure, (plane, share, scale) = panels(3)
    circle = np.exp(1j * np.linspace(0, 2 * np.pi, 97))
    corners = circle[::24]
    plane.plot(circle.real, circle.imag, "k", linewidth=1)
    plane.plot(corners.real, corners.imag, ":", color="grey")
    plane.plot(np.sqrt(2) * corners.real, np.sqrt(2) * corners.imag, color="grey", linewidth=1)
    for percent, colour in ((5, "C0"), (1, "C1")):
        half = np.arccos(1 - percent / 100)
        for turn in range(4):
            arc = 1j**turn * np.exp(1j * (np.pi / 4 + np.linspace(-half, half, 9)))
            plane.plot(arc.real, arc.imag, colour, linewidth=4, solid_capstyle="butt")
    plane.set(aspect="equal", title="Figure 1: the tangent regions")

    curve(share, results["tangent"], "within_5", label="within 5%")
    curve(share, results["tangent"], "within_1", label="within 1%")
    curve(share, results["tangent"], "rescaled_within_5", label="within 5%, rescaled")
    share.set(title="Where Eq. 2 is close", ylabel="share of the sphere")

    for i, (name, each) in enumerate(results["scale"].items()):
        curve(scale, each["rows"], "ratio", label=name)
        scale.axhline(each["limit"], color=f"C{i}", linestyle=":")
    scale.axhline(1, color="k", linestyle="--", linewidth=1)
    scale.set(title="The scale of Eq. 2", ylabel="Euclidean length / Eq. 2", ylim=(0.97, 1.62))
    return finish(figure)


def bounds(results: dict[str, Any]) -> Figure:
    figure, (mean, variance, slices) = panels(3)
    rows = [r | {"ratio": r["variance"] / r["alpha"] ** 2} for r in results["bound"]["rows"]]
    curve(mean, rows, "mean", label="Monte Carlo")
    curve(mean, rows, "alpha", "--", label="μ_lower")
    mean.set(title="Eq. 4: the mean length", ylabel="length / (S/√n)")

    curve(variance, rows, "ratio", label="Monte Carlo")
    curve(variance, rows, "eq3", "--", label="Eq. 3")
    variance.axhline(results["bound"]["limit"], color="C1", linestyle=":")
    variance.set(title="Eq. 3: the variance", ylabel="variance / μ_lower²", yscale="log")

    for i, each in enumerate(results["slices"]):
        curve(slices, each["rows"], "spread", color=f"C{i}", label=f"S/n = {each['fill']}")
        curve(slices, each["rows"], "eq5", "--", color=f"C{i}")
    slices.set(title="Figure 2: Eq. 5 is dashed", ylabel="deviation / μ_lower", yscale="log")
    slices.set_ylim(top=4)  # Room for the legend.
    return finish(figure)


def histograms(results: dict[str, Any]) -> Figure:
    figure, (axes,) = panels(1)
    for row in results["cube"]:
        counts = np.array(row["counts"])
        edges = np.linspace(0, 1, len(counts) + 1)
        axes.stairs(counts / counts.sum() * len(counts), edges, label=f"n = {row['n']}")
    axes.set(title="Figure 3: distance to a corner of the cube", xlabel="Euclidean length / √n")
    axes.set(ylabel="density", xlim=(0, 1))
    return finish(figure)


def dot(results: dict[str, Any]) -> Figure:
    figure, both = panels(2)
    for axes, key in zip(both, ("correlation", "slope"), strict=True):
        for i, (name, each) in enumerate(results["dot"].items()):
            curve(axes, each["rows"], key, label=name if key == "correlation" else None)
            axes.axhline(each[f"{key}_limit"], color=f"C{i}", linestyle=":")
        axes.set(title="Eq. 7 against the dot product", ylabel=key)
    return finish(figure)
