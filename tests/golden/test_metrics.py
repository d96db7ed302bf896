import numpy as np
import pytest

from ni1000.golden.metrics import measure
from ni1000.golden.threshold import best_threshold


def test_the_figure_of_merit_charges_ten_for_an_accepted_error():
    truth, classes, verdicts = np.zeros((3, 100), int)
    classes[:3] = 1
    verdicts[2:7] = 1  # one of the three errors, and four right answers
    found = measure(classes, verdicts, truth)
    assert (found.accuracy, found.rejected, found.fom) == pytest.approx((0.97, 0.05, 100 - 5 - 20))


@pytest.mark.parametrize("seed", range(5))
def test_the_threshold_is_the_lowest_of_the_best(seed):
    rng = np.random.default_rng(seed)
    margins = rng.integers(0, 40, 200)
    right = rng.random(200) < 0.7 + margins / 60
    foms = [measure(right, margins < threshold, np.ones(200)).fom for threshold in range(42)]
    assert best_threshold(margins, right) == np.argmax(foms)


def test_nothing_is_rejected_when_nothing_is_wrong():
    assert best_threshold(np.array([0, 5]), np.array([True, True])) == 0
