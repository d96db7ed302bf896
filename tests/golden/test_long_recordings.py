"""Memory follows a recording, and not its windows times their size. Too much is refused."""

import numpy as np
import pytest

from ni1000.golden.detection import detect
from ni1000.golden.front_end import bands, recordings
from ni1000.golden.train import train
from ni1000.golden.train.deep.course import Course
from ni1000.golden.train.front_end import recordings as training
from ni1000.golden.train.front_end.recordings import by_pitch
from tests import sensors
from tests.memory import peak_of

pytestmark = pytest.mark.filterwarnings("ignore::ni1000.golden.DataWarning")

QUICK = dict(layers="conv2:8/8,mean", augment="none")


@pytest.fixture(autouse=True)
def few_steps(monkeypatch):
    monkeypatch.setattr(Course, "steps", lambda course, samples: 2)


def noise(rng, *shape):
    return rng.integers(-999, 999, shape, np.int16)


def constant(readings, channels=1):
    """One recording, which takes no memory."""
    return np.broadcast_to(np.int16(1), (1, readings, channels))


@pytest.mark.parametrize("frame", [8, 100, 1000])
@pytest.mark.parametrize("filters", [12, 4096])
def test_stretches_side_by_side_equal_a_single_pass(rng, monkeypatch, frame, filters):
    """Silence keeps the states of two stretches apart, as rounding leaves a filter ringing."""
    x = [noise(rng, 9001, 2), noise(rng, 7, 2), sensors.wild_readings(rng, 3000, 2)]
    x[0][2000:6000], bank = 0, by_pitch(3, 4096)
    monkeypatch.setattr(bands, "PIECE", 10**6)
    single = np.concatenate([bank.levels([each], frame) for each in x])
    for name, value in dict(PIECE=20, LEAST_STRETCH=2, FILTERS_AT_ONCE=filters).items():
        monkeypatch.setattr(bands, name, value)
    np.testing.assert_array_equal(bank.levels(x, frame), single)


def test_a_long_recording_takes_few_steps_to_filter(rng, monkeypatch):
    steps, outputs = [], bands.Bands.outputs
    monkeypatch.setattr(
        bands.Bands, "outputs", lambda *given: steps.append(len(given[1])) or outputs(*given)
    )
    by_pitch(24, 128).levels([noise(rng, 1 << 20, 1)], 128)
    assert sum(steps) < (1 << 20) / 10


def test_stretches_that_never_meet_take_turns(monkeypatch):
    """A tone with no noise leaves each stretch in a cycle of its own."""
    tone, bank = np.rint(9000 * np.sin(np.arange(1 << 14) * np.pi / 8)), by_pitch(24, 128)
    pieces, outputs = [], bands.Bands.outputs
    monkeypatch.setattr(bands, "PIECE", 10**6)
    single = bank.levels(x := [tone.astype(np.int16)[:, None]], 16)
    monkeypatch.setattr(bands, "PIECE", 16)
    monkeypatch.setattr(
        bands.Bands, "outputs", lambda *given: pieces.append(given[1].shape[1]) or outputs(*given)
    )
    np.testing.assert_array_equal(bank.levels(x, 16), single)
    assert bands.MOST_PASSES < sum(pieces) / len(single) < bands.MOST_PASSES + 1.1


def test_blocks_of_readings_do_not_change_the_model(rng, monkeypatch):
    x = rng.normal(size=(2, 999, 3)) * [1, 50, 0] + noise(rng, 2, 999, 1) * [0, 0, 1]
    x[rng.random(x.shape) < 0.1] = np.nan
    monkeypatch.setattr(training, "JUDGED_READINGS", 300)
    whole = train(x, window_size=32, anomaly=True)
    monkeypatch.setattr(recordings, "BLOCK_READINGS", 10)
    blocked = train(x, window_size=32, anomaly=True)
    assert blocked.front_end._cut == whole.front_end._cut
    assert blocked.image.encode() == whole.image.encode()


@pytest.mark.parametrize(
    "options",
    [QUICK, QUICK | dict(kind="knn", neurons=4), dict(anomaly=True, bands=1, neurons=4)],
    ids=["mlp", "knn", "anomaly"],
)
def test_training_takes_a_few_bytes_for_each_further_reading(rng, options):
    def peak(readings):
        x, labels = noise(rng, 2, readings // 2, 1), None if "anomaly" in options else ["a", "b"]
        return peak_of(lambda: train(x, labels, window_size=1024, hop=128, **options))

    peak(20_000)  # which loads compiled code
    # Each reading is in eight windows. Both sizes fill every block.
    assert peak(3_000_000) - peak(1_000_000) < 6 * 2_000_000


def test_answering_never_holds_all_the_windows(rng):
    model = train(noise(rng, 2, 9000, 1), ["a", "b"], window_size=4096, hop=1, **QUICK)
    windows = model.windows(noise(rng, 1, 16_000, 1))
    labels, expanded = np.resize(["a", "b"], len(windows)), len(windows) * model.inputs
    assert peak_of(lambda: model.classify(windows)) < 0.8 * expanded
    assert peak_of(lambda: detect(model, windows, labels, ["a"])) < 0.8 * expanded


def test_the_first_windows_need_only_their_own_readings(rng):
    model = sensors.sensor_model(rng, "bands")
    windows = model.windows(noise(rng, 3, 2000, model.front_end.width))
    first = windows[:3].trimmed()
    assert sum(map(len, first.source.raw)) == model.window_size + 2 * model.hop
    np.testing.assert_array_equal(model.encode(first), model.encode(windows)[:3])


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        (constant(2**28 + 1, 2), {}, "536,870,914 values.* the limit is 536,870,912"),
        (np.ones((513, 20, 1)), dict(window_size=1 << 20), "537,919,488 values, with any padding"),
        (constant(10**8), dict(hop=8), "400,000,000 levels of bands.* the limit is 268,435,456"),
        (constant(4 * 10**8), dict(hop=32, bands=1), "12,499,993 windows.* limit is 10,000,000"),
    ],
)
def test_too_much_is_refused_before_it_is_read(x, options, message):
    def refused():
        with pytest.raises(ValueError, match=message):
            train(x, anomaly=True, **dict(window_size=256) | options)

    assert peak_of(refused) < 10**7


def test_a_model_refuses_too_many_windows_and_too_large_an_array(rng):
    model = train(noise(rng, 2, 9000, 1), ["a", "b"], window_size=1024, hop=1, **QUICK)
    with pytest.raises(ValueError, match="10,998,977 windows, and the limit is 10,000,000"):
        model.classify(constant(11_000_000))
    with pytest.raises(ValueError, match="2,046,952,448 values, and the limit is 1,073,741,824"):
        model.encode(constant(2_000_000))
