import numpy as np
import pytest

from ni1000.cosim.scoreboard import Mismatch, Scoreboard


def stages():
    return {
        "minus": np.zeros((4, 3), int),
        "hidden": np.zeros((4, 3), int),
        "class": np.zeros(4, int),
    }


def test_the_first_mismatch_is_the_earliest_stage_of_the_earliest_sample():
    rtl, scoreboard = dict(reversed(stages().items())), Scoreboard()
    rtl["minus"][3, 0] = rtl["class"][1] = 1
    rtl["hidden"][1, 1:] = 7
    scoreboard.check(stages(), rtl, range(10, 14))
    scoreboard.check(stages(), {"class": rtl["class"]}, range(10, 14))
    assert scoreboard.failed == {("sample", 11), ("sample", 13)}
    assert scoreboard.first == Mismatch("sample", 11, stage="hidden", index=1, golden=0, rtl=7)
    assert (
        str(scoreboard.first)
        == "sample 11, stage hidden, neuron 1: the RTL gave 7, the golden model 0"
    )


@pytest.mark.parametrize("rtl", [{}, {"other": np.zeros(4)}, {"class": np.zeros(1)}])
def test_missing_results_cannot_pass(rtl):
    with pytest.raises(LookupError):
        Scoreboard().check(stages(), rtl, range(4))
