"""Training on recordings: the frames, the hold-out, the shifts and the result."""

import numpy as np
import pytest

from ni1000.golden.front_end.columns import Columns
from ni1000.golden.train import train
from ni1000.golden.train.deep.batches import WindowBatches
from ni1000.golden.train.front_end.augment import Augmentation, filtered
from ni1000.golden.train.front_end.frames import fit_frames
from ni1000.golden.train.front_end.recordings import choose_windowing
from ni1000.golden.train.intake import of_recordings
from ni1000.golden.train.training import train_and_score
from tests import sensors

pytestmark = pytest.mark.filterwarnings("ignore::ni1000.golden.DataWarning")


def examples_of(recordings, labels, size=16, hop=None, bands=None):
    return of_recordings(recordings, labels, None, "raw", Columns(), False, size, hop, bands)


def numbered(lengths):
    """Recordings in which every reading has a value of its own."""
    return np.split(np.arange(sum(lengths)), np.cumsum(lengths)[:-1])


@pytest.mark.parametrize(
    ("size", "hop", "channels", "averaged", "expected"),
    [
        (8192, None, 1, False, (128, 4096)),
        (8000, None, 1, False, (125, 4000)),
        (44100, None, 1, False, (735, 22050)),
        (8192, 64, 1, False, (64, 64)),
        (8192, None, 16, False, (512, 4096)),
        (128, None, 3, False, (8, 64)),
        (1024, None, 1, True, (512, 512)),
        (1024, 96, 1, True, (32, 96)),
        (1021, None, 1, True, (1021, 1021)),
    ],
)
def test_a_frame_divides_the_window_and_the_hop(size, hop, channels, averaged, expected):
    found = choose_windowing(size, hop, 24, channels, averaged)
    assert (found.frame, found.hop) == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (dict(window_size=8192, hop=1000, bands=8), "frames of 128 readings: try 1024"),
        (dict(window_size=1021, bands=8), "does not divide into frames for the bands: try 1024"),
        (dict(window_size=8, bands=8), "bands need at least 16"),
        (dict(window_size=64, bands=65), "bands is 65"),
        (dict(window_size=1), "window_size is 1"),
        (dict(window_size=64, hop=0), "hop is 0"),
        (dict(window_size=64, features="gradient"), "raw for recordings"),
        (dict(window_size=64, hidden=8), "hidden is for a plain MLP"),
        (dict(window_size=40_000), "give a shorter window, or --bands"),
        (dict(hop=4), "hop is for recordings, so needs window_size"),
        (
            dict(window_size=64, validation=(np.zeros((2, 99, 2)), ["low"] * 2)),
            "validation.*2 chan",
        ),
        (dict(window_size=64, validation=(np.zeros((1, 99, 1)), ["new"])), "validation.*'new'"),
    ],
)
def test_bad_options_are_refused(rng, options, message):
    with pytest.raises(ValueError, match=message):
        train(*sensors.tones(rng, 6), **options)


def test_many_recordings_are_held_out_whole(rng):
    examples = examples_of(numbered([64] * 40), np.arange(40) % 2)
    (held,), recording = examples.hold_outs(rng), examples.timeline.labelled.windows.recording
    assert np.bincount(examples.truth[held]).tolist() == [14, 14]
    assert not set(recording[held]) & set(recording[~held])
    np.testing.assert_array_equal(examples.apart_from(held), ~held)


@pytest.mark.parametrize("hop", [1, 3, 8, 40])
@pytest.mark.parametrize("seed", range(3))
def test_no_shift_reaches_a_held_reading_or_another_label(hop, seed):
    labels = [np.repeat(["a", "b", "", "a"], [300, 410, 30, 260]), "b", "c"]
    examples = examples_of(numbered([1000, 700, 900]), labels, hop=hop)
    (held,) = examples.hold_outs(np.random.default_rng(seed))
    shares = np.bincount(examples.truth[held]) / np.bincount(examples.truth)
    assert np.all((shares > 0.05) & (shares < 0.25))
    first, (low, high) = np.asarray(examples.samples)[:, 0, 0], examples.timeline.shifts
    label_of = np.concatenate([labels[0], ["b"] * 700, ["c"] * 900])
    learned = examples.apart_from(held)
    assert learned.mean() > 0.7 and np.all(high > low)
    for n in np.flatnonzero(learned):
        reached = np.arange(first[n] + low[n], first[n] + high[n] + 16)
        assert not np.isin(reached, examples.samples[held]).any()
        assert set(label_of[reached]) == {examples.class_names[examples.truth[n]]}


@pytest.mark.parametrize("bands", [None, 3])
def test_a_shifted_window_is_what_the_model_makes_of_a_later_start(rng, bands):
    x, labels = sensors.tones(rng, 3, readings=20)
    examples = examples_of(x, labels, size=64, bands=bands)
    sensor = fit_frames(examples, np.ones(3, bool), 5)
    batches = WindowBatches.of(examples, sensor, 5)
    found = batches.take(np.ones(3000, int), Augmentation(shifts=True), rng).x
    delays = range(0, 64 - 20 + 1, sensor.windowing.frame)
    later = [np.pad(x[1], ((delay, 0), (0, 0)), "edge") for delay in delays]
    np.testing.assert_array_equal(
        np.unique(found, axis=0), np.unique(sensor.encode(later, 5), axis=0)
    )


@pytest.mark.parametrize(
    "options", [dict(), dict(bands=6), dict(bands=6, kind="knn"), dict(layers="conv8:8/4,mean")]
)
def test_tones_are_told_apart(rng, options):
    (x, y), (test, truth) = sensors.tones(rng, 6, 400, 2), sensors.tones(rng, 9, 200, 2)
    model = train(x, y, window_size=128, **options)
    assert (model.window_size, model.hop) == (128, 64) and model.layers
    assert model.classify(test).labels.tolist() == truth.repeat(2).tolist()
    assert model.front_end.scale.tolist() == [1, 1]


def test_a_random_filter_keeps_each_mean_and_changes_a_tone_by_3_db(rng):
    tone = 1000 * np.sin(np.arange(128) * np.pi / 4)
    found = filtered(np.tile(np.column_stack([tone + 500, -tone]), (999, 1, 1)), rng)
    np.testing.assert_allclose(found.sum(axis=2), 500, atol=1)
    assert np.log2(found[..., 1].std(axis=1)).std() == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize(("louder", "expected"), [(1.3, "shifts"), (8, "shifts and filters")])
def test_filters_are_dropped_where_they_hide_the_classes(rng, louder, expected):
    x = [
        np.rint(size * np.sin(np.arange(3000) + rng.normal(0, 0.1, 3000)))
        for size in (900, 900 * louder)
    ]
    options = dict(kind="cityblock", features="raw", augment="auto", bits=5, seed=0)
    _, fitted = train_and_score(
        x, [0, 1], None, False, window_size=32, layers="conv8:8/4,mean", **options
    )
    assert fitted.choices["augmentation"] == expected


def test_real_values_get_the_finest_raw_step_with_headroom(rng):
    x, y = sensors.tones(rng, 3)
    host = examples_of(x / 1e4 + 9.81, y).timeline.host
    peak = np.abs(host.mapped(x / 1e4 + 9.81)).max()
    assert 32767 / 40 < peak < 32767 / 10 and np.log2(host.scale[0]) % 1 == 0


def test_recordings_too_short_for_a_hold_out_are_refused(rng):
    with pytest.raises(ValueError, match="too short a recording"):
        train(*sensors.tones(rng, 3, 100), window_size=64)
