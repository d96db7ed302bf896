"""The geometry study against closed forms, and its section against its results."""

import copy
import json
import re
from math import acos, asinh, pi, sqrt

import numpy as np
import pytest
from scipy.stats import ks_2samp

from ni1000.report.svg import to_svg
from ni1000.studies.paper import geometry
from ni1000.studies.paper.geometry_section import section


@pytest.fixture(scope="module")
def results():
    return json.loads(json.dumps(geometry.measure(quick=True), allow_nan=False))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def failures(results):
    rows = section(results).text.splitlines()
    return [row.split(" | ")[0][2:] for row in rows if row.endswith("| Does not hold |")]


def test_tangent_regions_are_arcs_of_the_circle_and_vanish_on_the_sphere(results):
    plane, *_, top = results["tangent"]
    assert plane["within_1"] == pytest.approx(acos(0.99) / (pi / 4), abs=0.01)
    assert plane["within_5"] == pytest.approx(acos(0.95) / (pi / 4), abs=0.01)
    assert (top["within_5"], top["rescaled_within_5"]) == (0, 1)


def test_scales_reach_their_limits(results):
    for each, limit in zip(results["scale"].values(), (4 / 3, pi / 2, 2), strict=True):
        assert each["limit"] == pytest.approx(sqrt(limit))
        assert each["rows"][-1]["ratio"] == pytest.approx(sqrt(limit), rel=0.003)


def test_lengths_at_a_fixed_city_block_length_have_the_exact_moments(results):
    rows = results["bound"]["rows"]
    assert rows[0]["mean"] == pytest.approx(sqrt(0.5) + asinh(1) / 2, abs=4 * rows[0]["mean_error"])
    for row in rows:
        square = 2 * row["n"] / (row["n"] + 1)
        assert row["mean"] ** 2 + row["variance"] == pytest.approx(square, rel=0.004)
    top = rows[-1]
    assert top["variance"] == pytest.approx(1 / (2 * top["n"]), abs=4 * top["variance_error"])


def test_formulas_give_values_worked_out_separately(results):
    assert geometry.alpha(3) == pytest.approx(0.5 * 1.28411 * 1.10668 + 0.5, rel=1e-5)
    assert geometry.alpha(3, power_under_root=True) == pytest.approx(1.1554, rel=1e-4)
    assert geometry.eq5(3, 0.25) == pytest.approx(0.5 / 1.21055, rel=1e-5)
    assert geometry.eq3(10**9) == pytest.approx(results["bound"]["limit"])
    assert geometry.eq7(np.array([[1.0, -2]]), np.array([[3.0, 1]])) == [0]
    assert geometry.eq7(np.array([[1.0, 2]]), np.array([[3.0, 1]])) == [5]


@pytest.mark.parametrize(("n", "fill"), [(2, 0.3), (5, 0.1), (4, 0.35), (4, 0.5), (5, 0.7)])
def test_slice_sampler_agrees_with_plain_rejection_from_the_simplex(rng, n, fill):
    z = geometry.cube_slice(fill)(rng, (10_000, n))
    assert z.shape == (10_000, n) and z.min() >= 0 and z.max() <= 1
    assert z.sum(axis=1) == pytest.approx(fill * n)
    plain = rng.dirichlet(np.ones(n), 200_000) * fill * n
    plain = plain[plain.max(axis=1) <= 1][:10_000]
    # The last coordinate is solved for, so a wrong weight would show there first.
    for statistic in (lambda z: z[:, 0], lambda z: z[:, -1], lambda z: (z**2).sum(axis=1)):
        assert ks_2samp(statistic(z), statistic(plain)).pvalue > 0.001


def test_middle_slice_has_the_limiting_deviation(rng):
    # With the sum fixed, each x^2 keeps a variance of 1/180, which leaves the length 1/240.
    euclid = geometry.lengths(rng, geometry.cube_slice(0.5), 2000, 200)[1]
    assert euclid.var() == pytest.approx(1 / 240, rel=0.1)


@pytest.mark.parametrize("fill", [0, 1, float("nan")])
def test_slice_must_cut_the_cube(fill):
    with pytest.raises(ValueError, match=f"fill is {fill}"):
        geometry.cube_slice(fill)


def test_cube_has_the_known_moments(results):
    for row in results["cube"]:
        assert sum(row["counts"]) == 200_000
        assert row["city_mean"] == pytest.approx(row["n"] / 2, rel=0.003)
        assert row["city_variance"] == pytest.approx(row["n"] / 12, rel=0.015)
        assert row["spread"] == pytest.approx(1 / sqrt(5 * row["n"]), rel=0.01 + 0.4 / row["n"])
    assert results["cube"][0]["longer_than_1"] == pytest.approx(23 / 24, abs=0.002)


@pytest.mark.parametrize("name", geometry.DOT_LIMITS)
def test_eq7_reaches_its_limits(rng, name):
    sampler, correlation, slope = geometry.DOT_LIMITS[name]
    row = geometry.dot(rng, sampler, 20_000, 200)
    assert row["correlation"] == pytest.approx(correlation, abs=0.003)
    assert row["slope"] == pytest.approx(slope, abs=0.007)


def test_section_shows_each_plot_and_keeps_it_small(results):
    page = section(results)
    assert page.text.startswith("## ")
    assert re.findall(r"!\[.+\]\((.+)\)", page.text) == list(page.plots)
    assert all(len(to_svg(figure)) < 60_000 for figure in page.plots.values())


def test_verdicts_follow_the_results(results):
    before = failures(results)
    expected = ["Figure 1", *["Footnote 2"] * 3, "Eq. 5", "Eq. 7", "Eq. 7"]
    assert all(claim.startswith(start) for claim, start in zip(before, expected, strict=True))
    changed = copy.deepcopy(results)
    changed["bound"]["rows"][1]["variance"] *= 2
    changed["tangent"][-1]["within_5"] = 1.0
    assert set(failures(changed)) ^ set(before) == {"Eq. 3 bounds the variance", before[0]}
