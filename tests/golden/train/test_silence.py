"""Training clips for a live stream: the windows that are made, and the model that they give."""

from itertools import groupby

import numpy as np
import pytest

from ni1000.golden.front_end.columns import Columns
from ni1000.golden.train import silence, train
from ni1000.golden.train.intake import of_recordings

pytestmark = pytest.mark.filterwarnings("ignore::ni1000.golden.DataWarning")

OPTIONS = dict(window_size=1024, hop=128, bands=8, silence=True)
PITCHES = {"rising": (0.05, 0.2), "falling": (0.2, 0.05), "level": (0.2, 0.2)}


def words(rng, count):
    """Clips of two notes each. A note alone does not say which word it is from."""
    labels, clips = np.resize(list(PITCHES), count), []
    for label in labels:
        pitch = np.repeat(PITCHES[label], rng.integers(150, 200)) * rng.uniform(0.95, 1.05)
        clips.append(np.rint(rng.uniform(1000, 4000) * np.sin(2 * np.pi * pitch.cumsum())))
    return clips, labels


def examples_of(clips, labels, validation=None):
    return silence.with_silence(
        of_recordings(clips, labels, validation, "raw", Columns(), False, 1024, 128, 8)
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (dict(window_size=None, hop=None, bands=None), "needs window_size and bands"),
        (dict(bands=None), "needs bands"),
        (dict(anomaly=True), "an anomaly detector has only one"),
        (dict(augment="none"), "augment none turns off"),
        (dict(window_size=256, hop=32), "shorter than the window of 256 readings"),
    ],
)
def test_bad_options_are_refused(rng, options, message):
    with pytest.raises(ValueError, match=message):
        train(*words(rng, 15), **OPTIONS | options)


def test_recordings_that_are_not_clips_of_words_are_refused(rng):
    clips, labels = words(rng, 15)
    with pytest.raises(ValueError, match=r"5 clips of each word.*'level' has 4"):
        train(clips[:-1], labels[:-1], **OPTIONS)
    with pytest.raises(ValueError, match="no word to learn"):
        train(clips, ["silence"] * 15, **OPTIONS)
    with pytest.raises(ValueError, match="label changes within a recording"):
        train([*clips, np.ones(4000)], [*labels, np.repeat(labels[:2], 2000)], **OPTIONS)


def test_a_word_is_found_within_its_clip_and_placed_whole(rng, monkeypatch):
    for name, value in dict(NEIGHBOURS=0, BURSTS=0, NOISELESS=1).items():
        monkeypatch.setattr(silence, name, value)
    clips, labels = words(rng, 15)
    clips[0] = np.pad(clips[0][:288], (1600, 900))
    timeline = examples_of(clips, labels).timeline
    begin, end = timeline.words[0]
    assert begin == 1600 // 16 and 18 <= end - begin <= 20
    rows = np.zeros(2000, int)
    sizes = np.linalg.norm(silence.live_windows(timeline, rows, rows, rng), axis=2)
    assert set(np.argmax(sizes > 0, axis=1)) == set(range(4, 64 - 4 - (end - begin) + 1))
    assert 16 < sizes.sum(axis=1).max() / sizes.sum(axis=1).min() < 100
    assert timeline.silent[1] and not silence.live_windows(timeline, rows + 1, rows, rng).any()


def test_a_silent_window_has_only_parts_of_words_and_only_at_its_ends(rng, monkeypatch):
    for name, value in dict(BURSTS=0, NOISELESS=1, GAIN=(0, 0), FILTER_OCTAVES=0).items():
        monkeypatch.setattr(silence, name, value)
    timeline, rows = examples_of(*words(rng, 15)).timeline, np.ones(500, int)
    sizes = np.linalg.norm(silence.live_windows(timeline, rows, rows, rng), axis=2)
    heard = sizes > sizes.max() / 5
    most = int(0.6 * np.diff(timeline.words[1])[0])
    assert heard[:, most - 3].any() and heard[:, 2 - most].any()
    assert not heard[:, most:-most].any()


def test_a_clip_is_held_out_with_the_silence_that_is_made_from_it(rng):
    examples = examples_of(*words(rng, 60))
    (held,), recording = examples.hold_outs(rng), examples.timeline.labelled.windows.recording
    assert set(examples.truth[held]) == {0, 1, 2, 3}
    assert not set(recording[held]) & set(recording[examples.apart_from(held)])
    examples = examples_of(*words(rng, 30), validation=words(rng, 6))
    (held,), recording = examples.hold_outs(rng), examples.timeline.labelled.windows.recording
    np.testing.assert_array_equal(held, recording >= 30)


def test_a_users_own_silence_joins_the_class(rng):
    clips, labels = words(rng, 15)
    examples = examples_of([*clips, rng.normal(0, 99, 5000).round()], [*labels, "silence"])
    assert examples.class_names == ("falling", "level", "rising", "silence")
    assert np.bincount(examples.truth).tolist() == [5, 5, 5, 9]


@pytest.mark.parametrize("kind", ["cityblock", "knn"])
def test_words_are_found_in_a_stream_and_noise_is_silence(rng, kind):
    layers = "conv16:4/2,pool2,conv16:5,mean"
    model = train(*words(rng, 45), **OPTIONS, layers=layers, kind=kind)
    clips, labels = words(rng, 12)
    stream = np.concatenate([np.pad(clip, (rng.integers(1024, 2048), 1024)) for clip in clips])
    answers = model.classify([np.rint(rng.normal(stream, 30))]).labels
    agreed = [label for label, run in groupby(answers) if len(list(run)) >= 3]
    assert [label for label in agreed if label != "silence"] == labels.tolist()
    noises = [rng.normal(0, size, 4096).round() for size in (0, 1, 30, 1000)]
    assert set(model.classify(noises).labels) == {"silence"}
