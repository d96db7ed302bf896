"""Default options on tables, beside a scaled MLP in floating point."""

import json
import runpy

import numpy as np
import pytest
from sklearn import datasets
from sklearn.metrics import recall_score

from tests import models
from tests.conftest import ROOT

pytestmark = pytest.mark.accept


@pytest.mark.parametrize("name", ["wine", "breast_cancer", "digits"])
def test_a_bundled_table_from_csv_to_rtl(ni1000, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    table = getattr(datasets, f"load_{name}")(as_frame=True).frame
    table[::2].to_csv("train.csv", index=False)
    table[1::2].to_csv("test.csv", index=False)
    assert ni1000("train", "train.csv", "-o", "m.npz")[0] == 0
    found = json.loads(ni1000("cosim", "m.npz", "test.csv", "--json")[1])
    assert (found["samples"], found["mismatches"]) == (len(table) // 2, 0)
    assert found["accuracy"] > 0.93


def test_rare_faults_in_heavy_tails_are_recalled(rng):
    benchmark = runpy.run_path(ROOT / "benchmarks" / "tables.py")
    x, y = benchmark["faults"](25_000, rng)
    both = benchmark["predictions"](x[:5000], y[:5000], x[5000:], 0)
    ours, theirs = (recall_score(y[5000:], found, average=None) for found in both)
    assert np.all(ours > theirs - 0.03), (ours, theirs)


@pytest.mark.parametrize("kind", ["cityblock", "prce"])
def test_gaps_and_categories_from_csv_to_rtl(ni1000, tmp_path, monkeypatch, rng, kind):
    monkeypatch.chdir(tmp_path)
    x, y = models.gappy_table(rng, 300)
    x.assign(kind=y)[:200].to_csv("train.csv", index=False)
    x.assign(kind=y)[200:].replace({"doors": {"2": "5+"}}).to_csv("test.csv", index=False)
    assert ni1000("train", "train.csv", "-o", "m.npz", "--kind", kind)[0] == 0
    learn = ("--learn", "train.csv") * (kind == "prce")
    found = json.loads(
        ni1000("cosim", "m.npz", "test.csv", *learn, "--report", "r.html", "--json")[1]
    )
    assert (found["samples"], found["mismatches"]) == (100, 0)
    assert found["accuracy"] > 0.85
