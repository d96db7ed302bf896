"""A teacher's outputs, their classes, and the warnings about them. These need no ONNX."""

import warnings

import numpy as np
import pytest
from scipy.special import expit, log_softmax, softmax

from ni1000.golden.train.teacher.classes import advise, classes_of, read_labels
from ni1000.golden.train.teacher.doubts import note_noise
from ni1000.golden.train.teacher.outputs import read_outputs

TRUTH = np.arange(90) % 3
LOGITS = 4 * np.eye(3)[TRUTH] + np.random.default_rng(0).normal(0, 0.3, (90, 3))
SHARES = softmax(LOGITS, axis=1)
WORDS = np.array(["ant", "bee", "cat"], object)


def opinion_of(*outputs):
    return read_outputs({str(n): each.reshape(90, -1) for n, each in enumerate(outputs)})


@pytest.mark.parametrize(
    "outputs",
    [
        [LOGITS],
        [SHARES],
        [log_softmax(LOGITS, axis=1)],
        [np.tile(LOGITS, 5), LOGITS],
        [LOGITS[:, :2], SHARES],
        [TRUTH, SHARES],
    ],
    ids=["logits", "shares", "logs", "wide features", "narrow features", "with numbers"],
)
def test_scores_of_any_sort_give_the_probabilities(outputs):
    found = opinion_of(*outputs)
    np.testing.assert_allclose(found.shares, SHARES, atol=1e-6)
    assert found.answer.tolist() == TRUTH.tolist() and found.names == ()


@pytest.mark.parametrize("change", [lambda z: z, expit])
def test_one_score_is_the_second_of_two_classes(change):
    z = LOGITS[:, 0] - 2
    np.testing.assert_allclose(opinion_of(change(z)).shares[:, 1], expit(z), atol=1e-6)


@pytest.mark.parametrize("factor", [1e-2, 1e4])
def test_logits_of_an_odd_size_are_tempered(factor):
    found = opinion_of(factor * (LOGITS - 2))
    assert 0.5 < np.median(found.shares.max(axis=1)) < 0.999


@pytest.mark.parametrize(
    "outputs",
    [
        [WORDS[TRUTH]],
        [WORDS[TRUTH], LOGITS],
        [WORDS[TRUTH], np.array([dict(zip(WORDS, row, strict=True)) for row in SHARES])],
        [WORDS[TRUTH], np.random.default_rng(1).normal(size=(90, 3))],
    ],
    ids=["alone", "with scores", "with a map", "with scores of something else"],
)
def test_labels_name_the_classes(outputs):
    found = opinion_of(*outputs)
    assert found.names == tuple(WORDS) and found.answer.tolist() == TRUTH.tolist()
    assert found.shares.argmax(axis=1).tolist() == TRUTH.tolist()


def test_a_label_overrules_its_score():
    labels = np.append(1, TRUTH[1:])
    found = opinion_of(labels, SHARES)
    assert found.shares.argmax(axis=1).tolist() == found.answer.tolist() == labels.tolist()


@pytest.mark.parametrize(
    ("outputs", "cause"),
    [
        ([LOGITS * np.nan], "not finite"),
        ([np.zeros(90, int)], "'0' for every sample"),
        ([np.zeros((90, 3), int)], "no output has a class"),
    ],
)
def test_outputs_that_teach_nothing_are_refused(outputs, cause):
    with pytest.raises(ValueError, match=cause):
        opinion_of(*outputs)


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        (None, ("0", "1", "2")),
        (WORDS[TRUTH], ("ant", "bee", "cat")),
        (WORDS[[2, 0, 1]][TRUTH], ("cat", "ant", "bee")),
        (TRUTH + 1, ("1", "2", "3")),
        (np.array([1, 10, 2])[TRUTH], ("1", "10", "2")),
        (np.where(TRUTH == 0, None, WORDS[TRUTH]), ("0", "bee", "cat")),
        (np.where(TRUTH == 2, np.nan, TRUTH + 1), ("1", "2", "output 2")),
    ],
)
def test_the_classes_keep_the_order_of_the_outputs(labels, names):
    found, truth = classes_of(read_labels([(labels, 90)]), opinion_of(SHARES))
    assert found == names
    assert np.all((truth == TRUTH) | (truth == -1)) and (labels is None) == np.all(truth == -1)


def test_a_swap_shows_in_two_labels_of_each_class_and_is_suspected_from_one():
    swapped, opinion = WORDS[[1, 0, 2]][TRUTH], opinion_of(SHARES)
    two, one = (read_labels([(np.where(np.arange(90) < n, swapped, None), 90)]) for n in (6, 3))
    assert classes_of(two, opinion)[0] == ("bee", "ant", "cat")
    with pytest.warns(match="may have 'ant', 'bee' in another order"):
        assert classes_of(one, opinion)[0] == tuple(WORDS)


def test_level_probabilities_are_sharpened():
    found = opinion_of(TRUTH, softmax(LOGITS / 1000, axis=1))
    assert np.median(found.shares.max(axis=1)) > 0.55 and found.lead is None


@pytest.mark.filterwarnings("ignore:the teacher may have")
def test_noise_does_not_shuffle_the_classes(rng):
    for _ in range(20):
        labels = read_labels([(WORDS[rng.permutation(TRUTH)], 90)])
        assert classes_of(labels, opinion_of(SHARES))[0] == tuple(WORDS)


def test_one_label_for_every_training_sample_is_none():
    with pytest.warns(match="every sample has the label 'new', so the labels are not used"):
        labels = read_labels([(["new"] * 3, 3), (["ant"] * 2, 2)])
    assert (labels.names, labels.places.tolist()) == (("ant",), [-1, -1, -1, 0, 0])


def test_more_labels_than_outputs_are_refused():
    with pytest.raises(ValueError, match="it has 3 classes, but the labels have 4"):
        classes_of(read_labels([(np.arange(90) % 4, 90)]), opinion_of(SHARES))


def test_a_label_is_half_of_what_is_learned():
    advice = advise(opinion_of(SHARES), np.array([2, -1]))
    np.testing.assert_allclose(advice.shares[0], (SHARES[0] + [0, 0, 1]) / 2, atol=1e-6)
    np.testing.assert_allclose(advice.shares[1:], SHARES[1:], atol=1e-6)
    assert np.flatnonzero(advice.labelled).tolist() == [0]


def notes(scores, labels, better=None, is_unscaled=False):
    def ask(formula, rows):
        return read_outputs({"": (LOGITS if formula == better else scores)[rows]})

    with warnings.catch_warnings(record=True, action="always") as caught:
        note_noise(opinion_of(scores), read_labels([(labels, 90)]), ask, 1, is_unscaled)
    return " ".join(str(each.message) for each in caught)


def test_a_sound_teacher_gets_no_note():
    assert notes(LOGITS, None) == notes(LOGITS, TRUTH) == notes(LOGITS, None, None, True) == ""
    assert notes(LOGITS * 255, None, "x/255") == ""  # it answers alike at both scales


def test_noise_is_noted(rng):
    assert "one of its 3 classes for 100%" in notes(LOGITS + np.array([9, 0, 0]), None)
    assert "hardly prefers" in notes(LOGITS / 100 - 1, None)
    assert "scores are huge" in notes(rng.permutation(LOGITS) * 255, None, "x/255")
    assert "more varied" in notes(LOGITS - np.array([9, 0, 0]), None, "x/255", True)
    assert "look like noise" in notes(rng.permutation(LOGITS), TRUTH)


@pytest.mark.parametrize("formula", ["x/255", "x/32768"])
def test_a_better_formula_is_named(formula):
    found = notes(LOGITS + np.array([4, 0, 0]), TRUTH, formula)
    assert f"with --teacher-input '{formula}' it scores about 100%" in found
