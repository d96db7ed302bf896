import contextlib
import itertools

import numpy as np
import pytest
from sklearn.datasets import load_digits, load_wine
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PowerTransformer
from sklearn.utils.estimator_checks import check_estimator

from ni1000.estimators import CityBlockClassifier, KNNClassifier, PRCEClassifier, RCEClassifier
from ni1000.golden import DataWarning, load_model
from ni1000.spec.errors import InputError
from tests import models
from tests.golden.train.test_arguments import ODD_VALUES, X, Y, brief  # noqa: F401

PROTOTYPES = [RCEClassifier, PRCEClassifier, KNNClassifier]


@pytest.mark.parametrize(
    "kind", [pytest.param(CityBlockClassifier, marks=pytest.mark.accept), *PROTOTYPES]
)
def test_scikit_learns_own_checks(kind, monkeypatch):
    # The checks fit many times. Every trial still runs, but briefly; the final descent is whole.
    monkeypatch.setattr("ni1000.golden.train.layers.trials.TRIAL_STEPS", (20, 20))
    results = check_estimator(kind(), on_skip=None)
    assert sum(each["status"] == "passed" for each in results) > 50


@pytest.mark.parametrize("kind", [CityBlockClassifier, *PROTOTYPES])
def test_the_saved_model_answers_as_the_estimator_does(ni1000, tmp_path, kind):
    x, y = load_wine(return_X_y=True, as_frame=True)
    y = y.map({0: 10.0, 1: 2.0, 2: -1.0})
    with pytest.raises(NotFittedError):
        kind().save(tmp_path / "m.npz")
    estimator = kind().fit(x[::2], y[::2])
    estimator.save(tmp_path / "m.npz")
    backwards = x.iloc[:, ::-1]
    backwards.to_csv(tmp_path / "d.csv", index=False)
    out = ni1000("predict", tmp_path / "m.npz", tmp_path / "d.csv")[1]
    expected = [f"{label:g}" for label in estimator.predict(x)]
    assert [line.split(",")[0] for line in out.splitlines()[1:]] == expected
    assert load_model(tmp_path / "m.npz").classify(backwards).labels.tolist() == expected
    assert estimator.score(x[1::2], y[1::2]) > 0.85


@pytest.mark.accept
def test_a_grid_search_over_a_pipeline():
    pipeline = make_pipeline(PowerTransformer(), CityBlockClassifier(inputs=16))
    grid = {"cityblockclassifier__hidden": np.array([1, 6])}
    x, y = load_wine(return_X_y=True)
    search = GridSearchCV(pipeline, grid, cv=2, scoring="neg_log_loss", error_score="raise")
    assert search.fit(x, y).best_estimator_[-1].model_.neurons == 6
    assert np.mean(search.predict(x) == y) > 0.95


@pytest.mark.usefixtures("brief")
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", [CityBlockClassifier, *PROTOTYPES])
def test_a_wrong_type_works_or_raises_an_input_error(kind):
    fitted = kind().fit(X, Y)
    calls = [
        lambda value: kind().fit(value, Y),
        lambda value: kind().fit(X, value),
        lambda value: fitted.score(X, value),
        lambda value: fitted.score(X, Y, value),
        fitted.predict,
        *(lambda value, name=name: kind(**{name: value}).fit(X, Y) for name in kind().get_params()),
    ]
    for call, value in itertools.product(calls, ODD_VALUES):
        with contextlib.suppress(InputError):
            call(value)


def test_a_bad_random_state_is_shown():
    with pytest.raises(InputError, match=r"random_state is 1\.5, but must be an integer"):
        KNNClassifier(random_state=1.5).fit(X, Y)


@pytest.mark.filterwarnings("ignore::ni1000.golden.DataWarning")
@pytest.mark.parametrize("kind", [CityBlockClassifier, KNNClassifier])
def test_gaps_and_categories_give_the_same_answers_from_a_file(ni1000, tmp_path, rng, kind):
    x, y = models.gappy_table(rng)
    x = x.rename(columns={"doors": 7})
    estimator = kind().fit(x[:80], y[:80])
    assert estimator.score(x[80:], y[80:]) > 0.85
    estimator.save(tmp_path / "m.npz")
    x.iloc[:, ::-1].to_csv(tmp_path / "d.csv", index=False)
    out = ni1000("predict", tmp_path / "m.npz", tmp_path / "d.csv")[1]
    assert [line.split(",")[0] for line in out.splitlines()[1:]] == estimator.predict(x).tolist()


@pytest.mark.filterwarnings("error:X does not have valid feature names")
@pytest.mark.parametrize("kind", PROTOTYPES)
def test_partial_fit_adds_a_class(kind):
    x, y = load_digits(n_class=4, return_X_y=True, as_frame=True)
    y, known = np.array([*"dacb"])[y], y != 1
    estimator = kind().partial_fit(x[known][::2], y[known][::2])
    before = estimator.model_.neurons
    estimator.partial_fit(x[~known][::2], y[~known][::2])
    assert estimator.classes_.tolist() == [*"abcd"]
    assert np.mean(estimator.predict(x[~known][1::2]) == "a") > 0.8
    assert estimator.score(x[known], y[known]) > 0.85
    assert (estimator.model_.neurons - before == len(x[~known][::2])) == (kind is KNNClassifier)


def test_partial_fit_says_when_the_memory_is_full():
    estimator = KNNClassifier(neurons=9).partial_fit(X, Y, classes=[0, 1, 5])
    assert estimator.classes_.tolist() == [0, 1, 5]
    with pytest.warns(DataWarning, match="7 samples were not stored"):
        estimator.partial_fit(X, Y + 4)
