"""The integer front end: against plain loops, against floating point, and on users' shapes."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import signal

from ni1000.golden import DataWarning, load_model, save_model
from ni1000.golden.front_end import bands
from ni1000.golden.front_end.columns import Columns
from ni1000.golden.front_end.recordings import Recordings
from ni1000.golden.front_end.windows import Labelled
from ni1000.golden.train.front_end.recordings import by_pitch, evenly
from ni1000.spec.kinds import Kind
from ni1000.spec.shape import Shape
from tests import models, sensors

pytestmark = pytest.mark.filterwarnings("ignore::ni1000.golden.DataWarning")

BANKS = {
    "speech": by_pitch(24, 128),
    "narrowest": by_pitch(64, 4096),
    "widest": by_pitch(2, 8),
    "even": evenly(64),
}


def outputs(bank, x):
    changes = x.astype(np.int64) - x[np.maximum(np.arange(len(x)) - 2, 0)]
    blocks = bank.outputs(changes, np.zeros((2, *x.shape[1:], len(bank)), np.int64))
    return np.concatenate([block for _, block in blocks]) / 2**bands.STATE_FRACTION


@pytest.mark.parametrize("bits", [3, 5, 8])
def test_scaling_equals_plain_arithmetic(rng, bits):
    scaling, raw = sensors.random_scaling(rng, 20, bits), sensors.wild_readings(rng, 600, 20)
    scaling.check(20)
    expected = [
        [sensors.plain_fine(scaling, *pair, bits) for pair in enumerate(row)]
        for row in raw.tolist()
    ]
    fine = scaling.fine(raw, bits)
    assert fine.tolist() == expected
    inside = np.abs(fine) < fine.max()
    assert inside.mean() > 0.5
    # The logarithm loses under one of its 1024ths, and the shift under one 256th of an input.
    allowed = np.where(scaling.knee < 0, 0, scaling.gain / 2.0**scaling.shift) + 1
    assert np.all(np.abs(fine - 256 * scaling.unrounded(raw)) * inside <= allowed)


@pytest.mark.parametrize("name", sensors.CUTS)
def test_windows_equal_plain_loops(rng, name, monkeypatch):
    monkeypatch.setattr(bands, "BLOCK_VALUES", 100)  # so that blocks end inside frames
    model = sensors.sensor_model(rng, name)
    size, channels = model.window_size, model.front_end.width
    lengths = [1, size - 1, size, size + model.hop - 1, size + model.hop, 400, 333]
    recordings = [sensors.wild_readings(rng, length, channels) for length in lengths]
    each = [sensors.plain_vectors(model, one) for one in recordings]
    assert list(map(len, each))[:5] == [1, 1, 1, 1, 2]
    assert model.encode(recordings).tolist() == [vector for own in each for vector in own]
    assert len(np.unique(model.encode(recordings))) > 3
    windows = model.windows(recordings)
    places = [(n, model.hop * k) for n, own in enumerate(each) for k in range(len(own))]
    assert list(zip(windows.recording, windows.start, strict=True)) == places
    np.testing.assert_array_equal(model.encode(windows[3::2]), model.encode(recordings)[3::2])


@pytest.mark.parametrize("name", BANKS)
def test_a_filter_follows_floating_point_and_dies_away(rng, name):
    bank, x = BANKS[name], np.append(rng.integers(-32768, 32768, 2000), np.zeros(40_000, int))
    x[0] = 0
    y = outputs(bank, x)
    for band, (width, tuning) in enumerate(
        zip(bank.width / 2**16, bank.tuning / 2**16, strict=True)
    ):
        real = signal.lfilter([width, 0, -width], [1, -tuning, 1 - 2 * width], x)
        assert np.abs(y[:, band] - real).max() < 1
    assert np.abs(y[-1000:]).max() < 0.5


@pytest.mark.parametrize("name", BANKS)
def test_no_signal_can_overflow_a_designed_filter(name):
    """The largest output is the sum of the impulse response's sizes, times full scale."""
    impulse = np.zeros(40_000, int)
    impulse[1] = 32767
    assert np.abs(outputs(BANKS[name], impulse)).sum(axis=0).max() < 0.98 * 2**16


@pytest.mark.parametrize("name", BANKS)
def test_a_full_scale_tone_passes_whole_at_each_centre(name):
    bank = BANKS[name]
    tones = np.rint(32767 * np.sin(2 * np.pi * np.arange(14_000)[:, None] * bank.centres))
    peaks = np.abs(outputs(bank, tones.astype(np.int16))[-2000:]).max(axis=0)
    np.testing.assert_allclose(peaks.diagonal(), 32767, rtol=0.02)
    assert np.array_equal(peaks.argmax(axis=1), np.arange(len(bank)))


def test_an_offset_does_not_ring_the_filters():
    assert not outputs(BANKS["speech"], np.full(500, -32768)).any()


def test_every_shape_of_one_recording_gives_the_same_vectors(rng):
    model = replace(sensors.sensor_model(rng, "plain"), columns=Columns(names=("x", "y", "z")))
    one = sensors.wild_readings(rng, 30, 3)
    frame = pd.DataFrame(one, columns=["x", "y", "z"])[["z", "x", "y"]].assign(more=1)
    for given in (one[None], [one], one.tolist(), [one.tolist()], one * 1.0, frame, [frame]):
        assert model.encode(given).tolist() == sensors.plain_vectors(model, one)
    mono, two = sensors.sensor_model(rng, "skipping"), sensors.wild_readings(rng, 40, 2)
    expected = [v for n in range(2) for v in sensors.plain_vectors(mono, two[:, n : n + 1])]
    for given in (two.T, two.T[..., None], list(two.T), [pd.Series(each) for each in two.T]):
        assert mono.encode(given).tolist() == expected
    assert mono.encode(two[:, 0]).tolist() == expected[: len(expected) // 2]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (np.zeros((2, 30, 2)), "recording 1 has 2 channels, but the model takes 3"),
        (np.zeros(30), "has 1 channel, but the model takes 3"),
        (np.zeros((2, 3, 30)), "time must come before the channels"),
        (np.zeros((0, 3)), "has no readings"),
        ([], "no recordings"),
        (np.zeros((1, 1, 30, 3)), "recordings x time x channels"),
        (np.full((30, 3), np.inf), "must be a number"),
        (np.full((30, 3), "a"), "must be real numbers"),
        (Recordings([np.zeros((30, 3))], 44100), "44,100 Hz, but the model's is 8,000 Hz"),
    ],
)
def test_unsuitable_recordings_are_refused(rng, given, message):
    model = sensors.sensor_model(rng, "plain")
    model = replace(model, front_end=replace(model.front_end, sample_rate=8000))
    with pytest.raises(ValueError, match=message):
        model.encode(given)


def test_windows_belong_to_the_model_that_cut_them(rng, tmp_path):
    model, x = sensors.sensor_model(rng, "bands"), sensors.wild_readings(rng, 99, 2)
    save_model(model, tmp_path / "m.npz")
    np.testing.assert_array_equal(
        load_model(tmp_path / "m.npz").encode(model.windows(x)), model.encode(x)
    )
    rescaled = replace(model, front_end=replace(model.front_end, scale=np.full(2, 4.0)))
    for other in (rescaled, sensors.sensor_model(rng, "averaged")):
        with pytest.raises(ValueError, match="cut by another model"):
            other.encode(model.windows(x))
    with pytest.raises(ValueError, match="takes no recordings"):
        models.table_model(rng).windows(x)


def test_gaps_and_wrong_units_get_a_warning(rng):
    model, x = sensors.sensor_model(rng, "plain"), rng.normal(0, 500, (30, 3))
    gappy, filled = x.copy(), x.copy()
    gappy[4, 2], filled[4, 2] = np.nan, 2
    with pytest.warns(DataWarning, match="1 missing value is filled: 1 in channel 3"):
        np.testing.assert_array_equal(model.encode(gappy), model.encode(filled))
    for factor, message in ((1e3, "clipped to the model's 16 bits"), (1e-4, "vary so little")):
        with pytest.warns(DataWarning, match=message):
            model.encode(x * factor)


@pytest.mark.parametrize("none", [None, "", np.nan, pd.NA])
def test_a_window_needs_one_label_throughout(rng, none):
    model = sensors.sensor_model(rng, "plain")  # 8 readings, every 3
    labels = np.array(["a"] * 11 + ["b"] * 10 + [none] * 9 + ["a"] * 8, object)
    windows = model.windows([np.zeros((38, 3)), np.zeros((5, 3)), np.zeros((5, 3))])
    with pytest.warns(DataWarning, match="8 of 13 windows have no label, or span two"):
        found = Labelled.of(windows, [labels, "c", ["c"] * 4 + ["a"]])
    assert found.windows.start.tolist() == [0, 3, 12, 30, 0]
    assert found.labels.tolist() == ["a", "a", "b", "a", "c"]


def test_a_recording_is_learned_a_window_at_a_time(rng):
    image = models.random_prototypes(rng, Shape(5, 24, 0, 1, Kind.KNN, 1))
    model, x = sensors.sensor_model(rng, "plain", image=image), sensors.wild_readings(rng, 40, 3)
    taught, lessons = model.learn([x[:20], x[20:]], ["p", "q"])
    assert len(lessons.committed) == 10 and taught.class_names == ("c0", "p", "q")
    same, _ = model.learn(model.windows([x[:20], x[20:]]), ["p"] * 5 + ["q"] * 5)
    assert taught.image.encode() == same.image.encode()
    with pytest.raises(ValueError, match="3 labels, but 2 recordings"):
        model.learn([x[:20], x[20:]], ["p", "q", "r"])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("window_size", 37), ("window_size", 0), ("hop", 0), ("hop", 5), ("frame", 0)),
        *(("averaged", 2), ("averaged", 1), ("sample_rate", -1), ("fill", np.zeros(0))),
        *(("band_width", np.full(5, 1 << 15)), ("band_tuning", np.zeros(4, int))),
        *(("raw_knee", np.full(10, -1)), ("raw_centre", np.ones(10, int))),
        *(("raw_gain", np.zeros(9, int)), ("raw_shift", np.full(10, 32))),
        ("raw_bias", np.zeros(10)),
    ],
)
def test_a_damaged_front_end_is_refused(rng, tmp_path, name, value):
    save_model(sensors.sensor_model(rng, "bands"), path := tmp_path / "m.npz")
    np.savez(path, **dict(np.load(path)) | {name: value})
    with pytest.raises(ValueError, match="is damaged"):
        load_model(path)
