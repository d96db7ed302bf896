"""The report's geometry section: each claim, what was measured, and the verdict."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ni1000.studies.page import Section, prose, table
from ni1000.studies.paper import geometry_plots as plots
from ni1000.studies.paper.geometry_plots import Rows, column

Claim = tuple[str, str, bool]

CLOSE = 0.05  # The looser of the paper's own two tolerances, in footnote 1.
ROUGH = 0.15  # For figures that the paper gives to one digit.
ERRORS = 3
MOST = 0.9
TIGHTER = 10


def near(value: Any, expected: Any, tolerance: float) -> bool:
    return bool(np.all(np.abs(value / expected - 1) <= tolerance))


def span(values: Any, spec: str) -> str:
    return " to ".join(dict.fromkeys(format(end(values), spec) for end in (np.min, np.max)))


def scale_claims(results: dict[str, Any]) -> Iterator[Claim]:
    plane, *_, top = results["tangent"]
    yield (
        "Footnote 1: Eq. 2 is within 1% on about 20% of the circle, and within 5% on 40%",
        f"{plane['within_1']:.1%} and {plane['within_5']:.1%}",
        near(plane["within_1"], 0.2, ROUGH) and near(plane["within_5"], 0.4, ROUGH),
    )
    for claim, key in (
        ("Figure 1: as n grows, Eq. 2 is close on most of the sphere", "within_5"),
        ("The same, once rescaled to the mean Euclidean length", "rescaled_within_5"),
    ):
        yield claim, f"Within 5% on {top[key]:.1%} of it at n = {top['n']}", top[key] > MOST
    for name, each in results["scale"].items():
        top = each["rows"][-1]
        yield (
            f"Footnote 2: 1/√n is the right scale for large n ({name})",
            f"Lengths are {top['ratio']:.3f} times Eq. 2 at n = {top['n']} "
            f"(limit {each['limit']:.3f})",
            near(top["ratio"], 1, CLOSE),
        )


def bounded(rows: Rows, reading: str = "") -> tuple[bool, bool]:
    """Whether Eq. 4 bounds the mean, and Eq. 3 the variance, at every dimension."""
    alpha, eq3 = column(rows, f"alpha{reading}"), column(rows, f"eq3{reading}")
    mean = column(rows, "mean") + ERRORS * column(rows, "mean_error")
    variance = column(rows, "variance") - ERRORS * column(rows, "variance_error")
    return bool(np.all(alpha < mean)), bool(np.all(variance < eq3 * alpha**2))


def bound_claims(results: dict[str, Any]) -> Iterator[Claim]:
    rows, limit = results["bound"]["rows"], results["bound"]["limit"]
    mean_holds, variance_holds = bounded(rows)
    alpha, eq3 = column(rows, "alpha"), column(rows, "eq3")
    ratio, dimensions = column(rows, "variance") / alpha**2, span(column(rows, "n"), "d")
    slack = eq3 / ratio
    yield (
        "Eq. 4: μ_lower is below the mean length",
        f"The mean is {span(column(rows, 'mean') / alpha, '.3f')} times it for n = {dimensions}",
        mean_holds,
    )
    yield (
        "Eq. 3 bounds the variance",
        f"At its tightest, n = {rows[slack.argmin()]['n']}, it is {slack.min():.2f} times it",
        variance_holds,
    )
    yield (
        "For large n the bound stays under 0.4",
        f"{eq3[-1]:.3f} at n = {rows[-1]['n']} (limit {limit:.3f})",
        max(limit, eq3[-1]) <= 0.4,
    )
    yield (
        f"A much tighter bound exists (taken as {TIGHTER} times)",
        f"The true ratio is {ratio[-1]:.5f} at n = {rows[-1]['n']}",
        slack[-1] > TIGHTER,
    )


def slice_claims(results: dict[str, Any]) -> Iterator[Claim]:
    slices = results["slices"]
    n, fills = column(slices[0]["rows"], "n"), column(slices, "fill")
    spread, eq5 = (np.array([column(s["rows"], k) for s in slices]) for k in ("spread", "eq5"))
    yield (
        "Eq. 5 estimates the deviation inside the unit cube",
        f"It is {span(eq5 / spread, '.1f')} times the deviation, for n = {span(n, 'd')}",
        near(eq5, spread, ROUGH),
    )
    # The claim is asymptotic, so the smaller dimensions are left out of the fit.
    large = n >= np.median(n)
    powers = np.polyfit(np.log(n[large]), np.log(spread[:, large].T ** 2), 1)[0]
    yield (
        "Figure 2: the variance ratio falls at least as fast as 1/n",
        f"Fitted powers of n are {span(powers, '.2f')}, for n = {span(n[large], 'd')}",
        powers.max() <= ROUGH - 1,
    )
    yield (
        "Footnote 4: a larger S/n gives a smaller spread, at every n",
        f"{spread[0, -1]:.2%} at S/n = {fills[0]} and {spread[-1, -1]:.2%} at {fills[-1]}, "
        f"for n = {n[-1]}",
        bool(np.all(np.diff(spread, axis=0) < 0)),
    )


def cube_claims(results: dict[str, Any]) -> Iterator[Claim]:
    rows = results["cube"]
    n, spread = column(rows, "n"), column(rows, "spread")
    mean, variance = column(rows, "city_mean") / (n / 2), column(rows, "city_variance") / (n / 12)
    yield (
        "In the cube, S has mean n/2 and variance n/12",
        f"{span(mean, '.3f')} and {span(variance, '.3f')} times those",
        near(mean, 1, CLOSE) and near(variance, 1, CLOSE),
    )
    above, typical = column(rows, "longer_than_1"), column(rows, "typical")
    yield (
        "Most of the cube has S > 1 (footnote 3), and S/n between 0.2 and 0.8",
        f"{span(above, '.1%')} and {span(typical, '.1%')}, for n = {span(n, 'd')}",
        min(above.min(), typical.min()) > MOST,
    )
    yield (
        "Figure 3: the lengths bunch up as n grows",
        "Deviation over mean: " + ", ".join(f"{r['spread']:.1%} at n = {r['n']}" for r in rows),
        bool(np.all(np.diff(spread) < 0)),
    )
    (hundred,) = spread[n == 100]
    yield "Figure 3: that is about 5% at n = 100", f"{hundred:.2%}", near(hundred, 0.05, ROUGH)


def dot_claims(results: dict[str, Any]) -> Iterator[Claim]:
    for name, each in results["dot"].items():
        top = each["rows"][-1]
        yield (
            f"Eq. 7 approaches the dot product ({name} coordinates)",
            f"Correlation {top['correlation']:.3f} and slope {top['slope']:.3f} at n = {top['n']} "
            f"(limits {each['correlation_limit']:.3f} and {each['slope_limit']:.3f})",
            near(top["slope"], 1, CLOSE) and near(top["correlation"], 1, CLOSE),
        )


def section(results: dict[str, Any]) -> Section:
    groups = (scale_claims, bound_claims, slice_claims, cube_claims, dot_claims)
    claims = [claim for group in groups for claim in group(results)]
    rows, gaussian = results["bound"]["rows"], results["dot"]["Gaussian"]
    scales = [each["limit"] - 1 for each in results["scale"].values()]
    same = bounded(rows) == bounded(rows, "_under_root")
    text = f"""
        ## Geometry: Figures 1-3, Eq. 2-5 and Eq. 7

        Of the {len(claims)} claims in the table below, {sum(holds for *_, holds in claims)} hold.
        Here n is the dimension and S the city block length. Dotted horizontal lines are analytic
        limits.

        **Eq. 2** is exact on the diagonals and too small everywhere else. As n grows, the true
        length over the estimate settles at rms(z) / mean(|z|), which depends on the data. For the
        vectors here, true lengths end up {span(scales, ".0%")} longer. One constant removes that
        bias.

        ![The tangent regions, their share of the sphere, and the scale](geometry-tangent.svg)

        **Eq. 3 and 4** are checked on vectors drawn uniformly at a fixed S. Their mean square
        length is exactly 2S²/(n+1), so Eq. 3 is true just when μ_lower is below the mean. The text
        of Eq. 4 comes from OCR, and is read as:

        `alpha = (n-1)/(n+1) * sqrt(1 + e*n / (2*pi*(n-1))) * (n/2)^(1/(2n-2)) + 2/(n+1)`

        Moving the power of n/2 under the root gives the same limit and
        {"the same" if same else "different"} verdicts. **Eq. 5** is checked on exact uniform
        samples from the slice of the unit cube with sum S.

        ![Eq. 3, 4 and 5 against Monte Carlo](geometry-bounds.svg)

        **Figure 3** has {sum(results["cube"][0]["counts"]):,} points in each histogram. The paper's
        text names only one of its four dimensions, so the others are chosen here.

        ![Histograms of Euclidean length in the unit cube](geometry-histograms.svg)

        **Eq. 7** is regressed on the dot product of independent vectors. It subtracts two nearly
        equal squares, so Eq. 2's scatter shrinks no faster than the answer does. For large n it is
        proportional to Σ sign(xy) · min(|x|, |y|), not to Σ xy. For Gaussian vectors the slope
        tends to 2/π. A gain corrects that, but leaves {1 - gaussian["correlation_limit"] ** 2:.0%}
        of the dot product's variance unexplained.

        ![Correlation and slope of Eq. 7 against the dot product](geometry-dot.svg)

        A bound holds if no dimension breaks it by {ERRORS} standard errors. A scale, moment, slope
        or correlation must be within {CLOSE:.0%}. The paper's round figures, Eq. 5 and the power of
        n get {ROUGH:.0%}. "Most" means over {MOST:.0%}.
    """
    verdicts = [(*cells, "Holds" if holds else "Does not hold") for *cells, holds in claims]
    text = "\n\n".join([prose(text), table(("Claim", "Measured", "Verdict"), verdicts)])
    drawn = (plots.tangent, plots.bounds, plots.histograms, plots.dot)
    return Section(text, {f"geometry-{plot.__name__}.svg": plot(results) for plot in drawn})
