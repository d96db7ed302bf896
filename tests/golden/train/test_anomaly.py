"""Anomaly detectors: their radius, their room for faults, and their scores."""

import numpy as np
import pytest
from scipy import signal
from sklearn.metrics import roc_auc_score

from ni1000.golden import DataWarning
from ni1000.golden.detection import auc, detect
from ni1000.golden.threshold import alarm_radius
from ni1000.golden.train import train
from ni1000.spec import Verdict


def healthy(rng, rows):
    """Two states of a machine, with a different unit in each column."""
    return (rng.normal(size=(rows, 12)) + 6 * (rng.random((rows, 1)) < 0.3)) * 10.0 ** np.arange(12)


def hum(rng, readings, fault=None):
    """Noise, with a resonance at the pitch ``fault`` that is about 8 times as large."""
    x = rng.normal(0, 30, readings)
    if fault:
        x += signal.lfilter(*signal.iirpeak(fault, 10), rng.normal(0, 1000, readings))
    return np.rint(x)


def alarms(model, samples):
    return np.mean(model.classify(samples).verdicts == Verdict.UNKNOWN)


@pytest.mark.parametrize("share", [0.01, 0.1])
def test_false_alarms_on_new_data_are_near_the_target(rng, share):
    model = train(healthy(rng, 2000), anomaly=True, false_alarms=share)
    assert (model.kind, model.class_names, model.neurons) == ("rce", ("normal",), 200)
    assert share / 5 < alarms(model, healthy(rng, 10_000)) < 1.5 * share
    mixed = healthy(rng, 500)
    mixed[:, :6] = healthy(rng, 500)[:, :6]  # each column is ordinary, but the states disagree
    assert alarms(model, mixed) > 0.35


def test_validation_data_set_the_radius(rng):
    x, wider = (
        healthy(rng, 300),
        healthy(rng, 999) + rng.normal(size=(999, 12)) * 10.0 ** np.arange(12),
    )
    model = train(x, anomaly=True, validation=(wider, None))
    assert 0.003 < alarms(model, wider) < 0.01 < alarms(train(x, anomaly=True), wider) / 5


def test_the_radius_leaves_out_no_more_than_the_share():
    distances = np.arange(199)
    assert [alarm_radius(distances, share) for share in (0, 0.005, 0.01, 0.5)] == [
        199,
        199,
        198,
        100,
    ]
    with pytest.warns(DataWarning, match=r"too few .* 0.10% false alarms: expect up to 0.5%"):
        assert alarm_radius(distances, 0.001) == 199


def test_a_constant_column_still_raises_an_alarm(rng):
    x = np.column_stack([rng.normal(size=(500, 2)), np.zeros(500)])
    model = train(x, anomaly=True)
    assert (alarms(model, [[0, 0, 0]]), alarms(model, [[0, 0, 3]])) == (0, 1)


def test_faults_can_be_taught_to_a_detector_of_recordings(rng):
    model = train([hum(rng, 40_000)], ["fine"], window_size=512, anomaly=True)
    assert (model.inputs, model.layers, model.class_names) == (32, "", ("fine",))
    assert alarms(model, hum(rng, 100_000)) < 0.02
    pitches = {"a": 0.2, "b": 0.3, "c": 0.7}
    lessons, tests = ([hum(rng, 5000, each) for each in pitches.values()] for _ in range(2))
    assert alarms(model, tests) == 1
    assert np.abs(model.encode(tests)).max() < 15
    taught, _ = model.learn(lessons, [*pitches])
    assert taught.classify(tests).labels.tolist() == np.repeat([*pitches], 18).tolist()
    assert taught.threshold is None
    found, _ = detect(
        taught, model.windows([hum(rng, 5000), *tests]), np.repeat(["fine", *pitches], 18), ["fine"]
    )
    assert found.detected == found.auc == 1


def test_the_threshold_is_the_radius(rng):
    model, x = train(healthy(rng, 300), anomaly=True), healthy(rng, 500)
    distances = model.classify(x).distances[:, 0]
    for radius in (1, int(np.median(distances)), 3 * model.threshold):
        assert model.with_threshold(radius).threshold == radius
        assert alarms(model.with_threshold(radius), x) == np.mean(distances >= radius)
    with pytest.raises(ValueError, match="threshold is 0"):
        model.with_threshold(0)


def test_the_area_equals_scikit_learns(rng):
    is_normal = rng.random(300) < 0.7
    strangeness = rng.integers(0, 9, 300) + 3 * ~is_normal
    assert auc(strangeness, is_normal) == pytest.approx(roc_auc_score(~is_normal, strangeness))
    assert auc(strangeness, np.ones(300, bool)) is None


@pytest.mark.parametrize("kind", ["cityblock", "knn"])
def test_a_classifier_can_be_scored_as_a_detector(rng, kind):
    y = np.arange(300) % 3
    x = rng.normal(size=(300, 4)) + 9 * np.eye(3, 4)[y]
    model = train(x, y, kind=kind, seed=1)
    found, _ = detect(model, x, y, ["0", "2"])
    assert found.detected == 1 and found.false_alarms < 0.02 and found.auc > 0.999
    with pytest.raises(ValueError, match="has no class '7'"):
        detect(model, x, y, ["7"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (dict(labels=np.arange(50) % 2), "normal samples alone, but the labels are '0', '1'"),
        (dict(layers="auto"), "has no layers"),
        (dict(kind="knn"), "rce for an anomaly detector"),
        (dict(max_radius=9), "in place of max_radius"),
        (dict(hidden=3), "hidden is for the kind cityblock"),
        *((dict(false_alarms=bad), "false_alarms is") for bad in (0, 1, -0.1, "1%", np.nan, True)),
        (dict(anomaly=False, labels=np.arange(50) % 2, false_alarms=0.1), "needs anomaly"),
        (dict(anomaly=False), "there are no labels"),
    ],
)
def test_bad_options_are_refused(rng, options, message):
    with pytest.raises(ValueError, match=message):
        train(healthy(rng, 50), **{"anomaly": True} | options)
