import numpy as np
import pytest

from ni1000.golden.train.front_end.formula import read_formula

STATISTICS = {"mean": lambda: np.array([1.0, 2.0]), "std": lambda: np.array([2.0, 4.0])}


@pytest.mark.parametrize(
    ("text", "slope", "intercept"),
    [
        ("x", 1, 0),
        (" X / 255. ", 1 / 255, 0),
        ("255 - x", -1, 255),
        ("2 * (x/4 - 0.5)", 0.5, -1),
        ("-x \u00d7 1e-3 \u2212 1", -0.001, -1),
        ("(x - [1, -2]) / [2]", 0.5, [-0.5, 1]),
        ("(x - mean) / std", [0.5, 0.25], -0.5),
    ],
)
def test_a_formula_is_a_line_for_each_channel(text, slope, intercept):
    found = read_formula("f", text, 2, STATISTICS)
    assert found.slope.shape == found.intercept.shape == (2,)
    np.testing.assert_allclose(found.slope, slope)
    np.testing.assert_allclose(found.intercept, intercept)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "a formula in x"),
        ("/255", "a formula in x"),
        ("1/255", "does not depend on x"),
        ("x/0", "divides by zero"),
        ("x*x", "straight line"),
        ("1/x", "straight line"),
        ("x/127,5", "needs a point"),
        ("x - [1, 2, 3]", "3 numbers, for 2"),
        ("x - [x, 1]", "only numbers"),
        ("x - median", "only x, mean, std, numbers"),
        ("__import__('os').getpid() * x", "may have only"),
        ("x * 1" + "0" * 400, "a formula in x"),
        ("x" + "+1" * 100_000, "a formula in x"),
        ("x\0", "a formula in x"),
        (255, "a formula in x"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_a_bad_formula_is_refused_with_its_cause(text, cause):
    with pytest.raises(ValueError, match=f"^f is .*{cause}"):
        read_formula("f", text, 2, STATISTICS)
