import json

import numpy as np
import pytest
from sklearn.datasets import load_iris

from ni1000.golden import load_model
from ni1000.golden.threshold import rejecting_threshold
from tests.models import evaluate


def test_setting_it_in_place_changes_nothing_else(ni1000, model):
    before = dict(np.load("m.npz"))
    status, out, _ = ni1000("threshold", "m.npz", "--set", 2**32 - 1, "-o", "m.npz", "--json")
    assert (status, json.loads(out)["previous"]) == (0, model.threshold)
    np.testing.assert_equal(dict(np.load("m.npz")), before | {"threshold": 2**32 - 1})
    assert json.loads(ni1000("eval", "m.npz", "d.npz", "--json")[1])["rejected"] == 1


def test_data_choose_the_best_figure_of_merit(ni1000, model):
    x, y = np.load("d.npz").values()
    assert ni1000("threshold", "m.npz", "--data", "d.npz", "-o", "new.npz")[0] == 0
    candidates = [0, *(model.classify(x).margins + 1).tolist()]
    foms = [evaluate(model.with_threshold(each), x, y).fom for each in candidates]
    assert evaluate(load_model("new.npz"), x, y).fom == max(foms) > foms[0]


def test_a_share_to_reject_needs_no_labels(ni1000, model):
    np.savez("x.npz", x=np.load("d.npz")["x"])
    assert (
        ni1000("threshold", "m.npz", "--data", "x.npz", "--reject", 0.25, "-o", "new.npz")[0] == 0
    )
    assert json.loads(ni1000("eval", "new.npz", "d.npz", "--json")[1])["rejected"] == 0.25


@pytest.mark.parametrize(
    ("margins", "share", "threshold"),
    [
        (range(100), 0, 0),
        (range(100), 0.29, 29),  # 0.29 * 100 is just under 29
        (range(100), 0.9999999999, 99),
        ([3, 7, 7, 7], 0.5, 4),
        ([7, 7], 0.5, 0),
    ],
)
def test_no_more_than_the_share_is_rejected(margins, share, threshold):
    assert rejecting_threshold(np.array(margins), share) == threshold


def test_an_ensemble_runs_in_the_core_with_its_verdicts(ni1000, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savez("d.npz", x=load_iris().data, y=load_iris().target)
    out = ni1000("train", "d.npz", "--hidden", 3, "--ensemble", 4, "-o", "m.npz", "--json")[1]
    assert [json.loads(out)[key] for key in ("neurons", "ensemble")] == [12, 4]
    ni1000("threshold", "m.npz", "--data", "d.npz", "--reject", 0.2, "-o", "m.npz")
    assert ni1000("cosim", "m.npz", "d.npz", "--trace", "t.npz")[0] == 0
    assert 0.15 < np.load("t.npz")["verdict"].mean() <= 0.2
