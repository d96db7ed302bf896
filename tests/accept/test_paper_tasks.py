"""The paper's tasks with `train`'s defaults, on the sets of docs/studies.md."""

import json

import pytest

from tests.accept.trained import trained

pytestmark = pytest.mark.accept


def run(ni1000, *arguments):
    status, out, err = ni1000(*arguments, "--json")
    assert status == 0, err
    return json.loads(out)


# `ni1000 paper` has the ensembles of ten. These are small enough for every change, and their floors
# leave room for another processor's rounding, which acts like another seed.
@pytest.mark.parametrize(
    ("task", "options", "accuracy"),
    [
        ("uppercase", "gradient --hidden 20 --ensemble 2", 0.956),
        ("faces", "62x37 --hidden 12 --ensemble 3", 0.9),
    ],
)
def test_an_ensemble_is_accurate_and_exact(ni1000, real_data, task, options, accuracy):
    model = trained(real_data / f"{task}-train.npz", "--features", *options.split())
    test = real_data / f"{task}-test.npz"
    assert run(ni1000, "eval", model, test)["accuracy"] >= accuracy
    assert run(ni1000, "cosim", model, test, "--limit", 120)["mismatches"] == 0
