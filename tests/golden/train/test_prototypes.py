import numpy as np
import pytest
from sklearn.datasets import load_digits, load_wine

from ni1000.golden.train import train
from ni1000.golden.train.heads import condense
from ni1000.spec import PRESETS, Verdict
from tests.models import evaluate

KINDS = ["rce", "prce", "knn"]


@pytest.fixture(scope="module")
def digits():
    x, y = load_digits(return_X_y=True)
    kept = np.arange(len(y)) % 4 == 0
    return (x[~kept], y[~kept]), (x[kept], y[kept])


@pytest.mark.parametrize("neurons", [None, 60])
@pytest.mark.parametrize("kind", KINDS)
def test_it_learns_digits_within_its_memory(digits, kind, neurons):
    model = train(*digits[0], kind=kind, neurons=neurons)
    assert evaluate(model, *digits[1]).accuracy > 0.92
    assert model.kind == kind
    assert len(model.image.label) <= (neurons or PRESETS["small"].capacity(64) - 1)


def test_rce_that_fits_identifies_every_training_sample(digits):
    found = evaluate(train(*digits[1], kind="rce"), *digits[1])
    assert (found.accuracy, found.rejected) == (1, 0)


@pytest.mark.parametrize("kind", ["rce", "prce"])
def test_noise_is_unknown(digits, rng, kind):
    noise = rng.choice([0, 16], (100, 64))
    verdicts = train(*digits[0], kind=kind).classify(noise).verdicts
    assert np.mean(verdicts == Verdict.UNKNOWN) > 0.9


def test_refinement_improves_on_k_means(digits, monkeypatch):
    def score():
        return evaluate(train(*digits[0], kind="knn", neurons=10), *digits[1]).accuracy

    refined = score()
    monkeypatch.setattr(condense, "EPOCHS", 0)
    assert refined > score() + 0.01


def test_few_samples_are_kept_as_they_are():
    x, y = load_wine(return_X_y=True)
    model = train(x, y, kind="knn", neighbours=3)
    np.testing.assert_array_equal(model.image.weights, model.encode(x))
    assert model.classify(x).prototypes.shape == (len(x), 3)


@pytest.mark.filterwarnings("error", "ignore::ni1000.golden.DataWarning")
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("samples", "labels", "neurons"),
    [
        pytest.param(np.eye(3), [0, 1, 2], None, id="one example of each class"),
        pytest.param(np.eye(3), [0, 0, 0], 2, id="one class"),
        pytest.param(np.eye(3).repeat(9, axis=0), np.arange(27) // 9, 5, id="copies"),
    ],
)
def test_scant_data(kind, samples, labels, neurons):
    found = evaluate(train(samples, labels, kind=kind, neurons=neurons), samples, labels)
    assert (found.accuracy, found.rejected) == (1, 0)


@pytest.mark.parametrize("kind", KINDS)
def test_labels_that_contradict_each_other_do_not_hang_it(rng, kind):
    x = rng.integers(0, 2, (300, 2))
    assert len(train(x, rng.integers(0, 3, 300), kind=kind, neurons=8).image.label) <= 8


def test_a_rare_class_keeps_a_prototype():
    assert condense.share_out(np.array([10000, 1, 100, 3]), 14).tolist() == [11, 1, 1, 1]
    assert condense.share_out(np.array([4, 1]), 14).tolist() == [4, 1]


@pytest.mark.parametrize("kind", KINDS)
def test_the_seed_decides_the_model(digits, kind):
    first, again, other = (
        train(*digits[1], kind=kind, neurons=30, seed=seed).image.encode() for seed in (1, 1, 2)
    )
    assert first == again != other


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "rce", "hidden": 4}, "hidden is for the kind cityblock, not rce"),
        ({"neurons": 4}, "neurons is for the kind rce or prce or knn, not cityblock"),
        ({"kind": "knn", "neighbours": 9, "neurons": 4}, "9, but there are only 4 neurons"),
        ({"kind": "prce", "neighbours": 3}, "neighbours is for the kind knn"),
        ({"kind": "knn", "neighbours": 16}, "neighbours is 16"),
        ({"kind": "knn", "neurons": 1}, "each of 2 classes needs one"),
        ({"kind": "rce", "max_radius": 122}, "max_radius is 122, but must be from 2 to 121"),
    ],
)
def test_an_option_that_does_not_suit_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        train(np.eye(4), [0, 0, 1, 1], **options)


@pytest.mark.parametrize("constant", [0, 0.1, -3000])
def test_a_class_that_differs_only_in_a_constant_feature_can_be_learned(rng, constant):
    old = np.column_stack([rng.normal(size=50), np.full(50, constant)])
    new = old + np.array([0, max(abs(constant), 1)])
    model = train(old, ["ok"] * 50, kind="rce").learn(new, ["fault"] * 50)[0]
    assert not model.encode(old)[:, 1].any()
    assert model.classify([*old, *new]).labels.tolist() == ["ok"] * 50 + ["fault"] * 50
