import numpy as np
import pytest
from scipy.special import expit
from sklearn.datasets import load_digits, load_wine

from ni1000.golden.train import train
from ni1000.golden.train.examples import Vectors, choose_hold_out
from ni1000.golden.train.heads import mlp, score
from ni1000.golden.train.heads.mlp import break_even_margin
from ni1000.golden.train.intake import check_examples
from ni1000.golden.train.layers import descent
from ni1000.golden.train.layers.descent import CROSS_ENTROPY, LossFunction
from ni1000.golden.train.layers.network import city_block_network
from ni1000.golden.train.training import check_options
from ni1000.spec.shape import Shape
from tests import models
from tests.models import evaluate


@pytest.fixture(scope="module")
def digits():
    data = load_digits()
    kept = np.arange(len(data.target)) % 4 == 0
    return (data.images[~kept], data.target[~kept]), (data.images[kept], data.target[kept])


@pytest.mark.parametrize(
    "options", [{}, {"bits": 3}, {"bits": 8}, {"features": "gradient"}, {"features": "6x6"}]
)
def test_it_learns_digits(digits, options):
    model = train(*digits[0], **options)
    assert evaluate(model, *digits[1]).accuracy > 0.94
    assert model.image.bits == options.get("bits", 5)
    answers = model.classify(digits[1][0])
    ordered = np.sort(answers.scores, axis=1)
    assert np.median(ordered[:, -2]) < 128 < np.median(ordered[:, -1])


@pytest.mark.filterwarnings("error")
def test_columns_in_different_units_and_a_constant_one():
    x, y = load_wine(return_X_y=True)
    x, names = np.column_stack([x, np.full(len(x), 0.1)]), np.array(["red", "rosé", "white"])[y]
    model = train(x[::2], names[::2])
    assert evaluate(model, x[1::2], names[1::2]).accuracy > 0.9
    assert train(x[::2, :, None], names[::2]).image.encode() == model.image.encode()
    np.testing.assert_array_equal(model.encode(x + 5 * np.eye(14)[-1]), model.encode(x))


def test_one_input_and_one_hidden_unit(rng):
    x = rng.normal(size=(200, 1))
    assert evaluate(train(x, x > 0.3, hidden=1), x, x > 0.3).accuracy > 0.93


def test_the_seed_decides_the_model(digits, capsys):
    first, again, other = (train(*digits[1], hidden=4, seed=s).image.encode() for s in (1, 1, 2))
    assert first == again != other
    assert capsys.readouterr() == ("", "")


def test_the_hold_out_stops_training_and_picks_the_net(rng):
    """The labels are noise, so the hold-out soon gets worse while the training loss falls."""
    shape, losses = Shape(5, 20, 16, 2), []
    training, hold_out = (
        Vectors(models.random_inputs(rng, shape, 100), rng.integers(0, 2, 100)) for _ in range(2)
    )

    def recorded(sums, truth):
        losses.append(CROSS_ENTROPY.value(sums, truth))
        return losses[-1]

    network = city_block_network(shape)
    moving = descent.Descent(network, LossFunction(recorded, CROSS_ENTROPY.slopes), rng)
    best = descent.EarlyStopping(training, 100, hold_out).run(moving, "", lambda _: None)
    loss = CROSS_ENTROPY.value(network.sums(best, hold_out.x), hold_out.truth)
    assert len(losses) < descent.MAX_ROUNDS / 4
    assert loss == min(losses) < losses[-1]


def test_an_ensemble_is_its_members_side_by_side(digits):
    one, three = (train(*digits[0], hidden=5, ensemble=count) for count in (1, 3))
    members = np.split(three.image.weights, 3)
    np.testing.assert_array_equal(members[0], one.image.weights)
    assert len({member.tobytes() for member in members}) == 3
    assert evaluate(three, *digits[1]).accuracy > evaluate(one, *digits[1]).accuracy


def test_the_threshold_pays_and_can_be_changed(digits):
    model = train(*digits[0], hidden=6)
    lenient = model.with_threshold(0)
    assert (lenient.threshold, evaluate(lenient, *digits[1]).rejected) == (0, 0)
    assert evaluate(model, *digits[1]).fom > evaluate(lenient, *digits[1]).fom + 10
    np.testing.assert_equal(*(each.classify(digits[1][0]).margins for each in (model, lenient)))


@pytest.mark.parametrize(("slope", "intercept"), [(1, 0), (2, -1), (0.5, 0.5)])
def test_the_threshold_is_where_one_answer_in_ten_is_wrong(rng, slope, intercept):
    margins = rng.uniform(0, 10, 50_000)
    right = rng.random(len(margins)) < expit(slope * margins + intercept)
    found = break_even_margin(margins, right)
    assert expit(slope * found + intercept) == pytest.approx(0.9, abs=0.005)


def test_thresholds_for_a_perfect_and_a_hopeless_hold_out(rng):
    margins = rng.uniform(4, 10, 40)
    assert 1 < break_even_margin(margins, np.ones(40, bool)) < 4
    assert break_even_margin(margins, np.zeros(40, bool)) > 10


def test_every_class_is_held_out_unless_it_has_one_sample(rng):
    truth = np.repeat([0, 1, 2], [200, 3, 1])
    assert np.bincount(truth[choose_hold_out(truth, rng)], minlength=3).tolist() == [20, 1, 0]


@pytest.mark.parametrize(
    ("samples", "labels", "options", "message"),
    [
        (np.eye(4), [0, 0, 0, 0], {}, "one class.*--label"),
        (np.eye(4), [0, 1, 2, 3], {}, "only one sample"),
        (np.ones((4, 2)), [0, 0, 1, 1], {}, "all the same"),
        (np.eye(4), [0, 0, 1, 1], {"features": "gradient"}, "need grey images"),
        (np.eye(4), [0, 0, 1, 1], {"hidden": 0}, "hidden is 0"),
        (np.eye(4), [0, 0, 1, 1], {"ensemble": 0}, "ensemble is 0"),
        (np.eye(4), [0, 0, 1, 1], {"ensemble": 600}, "hidden x ensemble is 19200"),
        (np.eye(4), [0, 0, 1, 1], {"ensemble": 2, "kind": "knn"}, "for the kind cityblock"),
        (np.eye(4), [0, 0, 1, 1], {"augment": False}, "must be auto or none"),
        (np.eye(4), [0, 0, 1, 1], {"bits": 4.5}, "bits is 4.5"),
        (np.eye(4), [0, 0, 1, 1], {"seed": -1}, "seed is -1"),
        (np.ones((4, 2, 2)), [0, 0, 1, 1], {"features": "999x999"}, "inputs is 998001"),
    ],
)
def test_hopeless_requests_are_refused(samples, labels, options, message):
    with pytest.raises(ValueError, match=message):
        train(samples, labels, **options)


@pytest.mark.parametrize("sample_shape", [(4,), (2, 2)])
def test_the_descent_follows_the_loss_that_it_is_given(rng, sample_shape):
    """This loss asks for the other class."""
    truth = np.arange(100) % 2
    samples = (rng.normal(size=(100, 4)) + 8 * truth[:, None]).reshape(-1, *sample_shape)
    contrary = LossFunction(
        lambda sums, truth: CROSS_ENTROPY.value(sums, 1 - truth),
        lambda sums, truth: CROSS_ENTROPY.slopes(sums, 1 - truth),
    )
    examples = check_examples(samples, truth, "raw")
    options = check_options(examples, kind="cityblock", bits=5, seed=0, augment="none", hidden=2)
    fitted = mlp.fit(examples, mlp.shape(examples, options), options, lambda _: None, contrary)
    assert fitted.hold_out.accuracy == 0
    assert score(fitted.image, Vectors(fitted.front_end.encode(samples, 5), truth)).accuracy == 0
