"""Random integer front ends, recordings to feed them, and the same arithmetic in plain loops."""

from dataclasses import replace

import numpy as np

from ni1000.golden.front_end.bands import Bands
from ni1000.golden.front_end.coding import Coding
from ni1000.golden.front_end.encoding import FrontEnd
from ni1000.golden.front_end.mixtures import Mixtures
from ni1000.golden.front_end.scaling import LINEAR, Scaling
from ni1000.golden.front_end.sensor import Sensor
from ni1000.golden.front_end.windows import Windowing
from ni1000.golden.train.front_end.recordings import by_pitch
from ni1000.spec.shape import Shape
from tests import models

# Each has its channels, and the arguments of its windows.
CUTS = {
    "plain": (3, dict(size=8, hop=3)),
    "skipping": (1, dict(size=4, hop=9)),
    "sixteen channels": (16, dict(size=2, hop=1)),
    "bands": (2, dict(size=36, hop=12, frame=6, bands=by_pitch(5, 6))),
    "skipping bands": (1, dict(size=16, hop=40, frame=8, bands=by_pitch(3, 8))),
    "averaged": (2, dict(size=48, hop=32, frame=16, bands=by_pitch(4, 16), averaged=True)),
    "skipping averaged": (1, dict(size=10, hop=15, frame=5, bands=by_pitch(2, 5), averaged=True)),
    # These have poles outside the unit circle, so they saturate.
    "unstable": (
        1,
        dict(
            size=64,
            hop=64,
            frame=4,
            bands=Bands(width=np.array([32767, 1, 32767]), tuning=np.array([131071, -131072, 0])),
        ),
    ),
}


def random_scaling(rng, features, bits=5, of_bands=False):
    """Ordinary raw values reach every input, and a few features are at the formats' limits."""
    knee = rng.integers(0, 15, features)
    knee = knee if of_bands else np.where(rng.random(features) < 0.5, LINEAR, knee)
    gain = rng.integers(1 << 13, 1 << 15, features)
    scaling = Scaling(
        centre=rng.integers(-999, 999, features) * (not of_bands),
        knee=knee,
        gain=gain,
        bias=-gain * np.where(of_bands, 9000 - 500 * knee, rng.integers(-999, 999, features)),
        shift=np.full(features, 20 - bits),
    )
    if features > 8 and not of_bands:
        scaling.centre[:4], scaling.knee[:4] = [-32768, 32767, 0, 0], [0, 19, LINEAR, LINEAR]
        scaling.gain[:4], scaling.shift[2:4] = 32767, [0, 31]
        scaling.bias[2:4] = [1 << 30, -(1 << 30)]
    return scaling


def sensor_model(rng, name, bits=5, image=None):
    channels, cut = CUTS[name]
    sensor = random_sensor(rng, channels, Windowing(**cut), bits)
    return with_front_end(
        image or models.random_image(rng, Shape(bits, sensor.inputs, 3, 2)), sensor
    )


def random_sensor(rng, channels, windowing, bits):
    return Sensor(
        features="raw",
        sample_shape=(channels,),
        offset=np.zeros(channels),
        scale=np.ones(channels),
        coding=Coding(fill=np.arange(channels, dtype=float)),
        scaling=random_scaling(rng, windowing.shape(channels)[1], bits, bool(windowing.bands)),
        windowing=windowing,
    )


def random_front_end(rng, width, bits, most_bands=6):
    """One that gives `width` inputs: a table, or windows of readings, bands or their means."""

    def divisor(number, most):
        return int(rng.choice([n for n in range(1, min(number, most) + 1) if number % n == 0]))

    style = rng.choice(["table", "mixtures", "readings", "bands", "averaged"])
    if style == "table" or (style == "mixtures" and 1 < width <= 128):
        return random_table(
            rng, width, 0 if style == "table" else int(rng.integers(1, width)), bits
        )
    channels = divisor(width, 16)
    bands = divisor(width // channels, most_bands) * (style != "readings")
    averaged = style == "averaged" and width // channels <= 64
    bands = width // channels if averaged else bands
    span = int(rng.choice([1, 2, 3, 5])) if averaged else width // channels // max(bands, 1)
    frame = int(rng.choice([1, 2, 3, 4, 7])) if bands else 1
    hop = int(rng.choice([1, span, rng.integers(1, 2 * span + 2)]))
    filters = Bands()
    if bands:
        wild = Bands(
            width=rng.integers(0, 1 << 15, bands), tuning=rng.integers(-(1 << 17), 1 << 17, bands)
        )
        filters = wild if rng.random() < 0.2 else by_pitch(bands, frame)
    cut = Windowing(
        size=span * frame, hop=hop * frame, frame=frame, bands=filters, averaged=averaged
    )
    return random_sensor(rng, channels, cut, bits)


def random_table(rng, width, mixtures, bits):
    """Its columns are raw values already. Some mixtures have a bias or a shift at its limit."""
    columns = width - mixtures
    shift = np.where(rng.random(mixtures) < 0.6, 9, rng.integers(0, 16, mixtures))
    bias = rng.integers(-(1 << 24), 1 << 24, mixtures) >> rng.choice([0, 2, 12, 14], mixtures)
    terms = rng.integers(-columns, columns + 1, (mixtures, 4))
    return FrontEnd(
        features="raw",
        sample_shape=(columns,),
        offset=np.zeros(columns),
        scale=np.ones(columns),
        scaling=random_scaling(rng, columns, bits),
        mixtures=Mixtures(terms=terms, bias=bias, shift=shift),
    )


def with_front_end(image, front_end):
    return replace(models.as_model(image), front_end=front_end)


def wild_readings(rng, readings, channels):
    """Noise whose size wanders over 16 bits, with stretches of silence and of full scale."""
    size = 2 ** np.repeat(rng.uniform(0, 16, readings), 20)[:readings]
    x = (rng.normal(size=(readings, channels)) * size[:, None]).clip(-32768, 32767)
    for start in rng.integers(0, readings, 1 + readings // 150):
        x[start : start + 12] = rng.choice([-32768, 0, 32767])
    return x.astype(np.int16)


def tones(rng, count, readings=600, channels=1):
    """Recordings of three classes, which differ in pitch, and their labels."""
    labels = np.array(["low", "middle", "high"])[np.arange(count) % 3]
    pitch = np.array([0.03, 0.11, 0.3])[np.arange(count) % 3]
    phase = pitch[:, None, None] * np.arange(readings)[:, None] + rng.random((count, 1, channels))
    x = 3000 * np.sin(2 * np.pi * phase) + rng.normal(0, 300, (count, readings, channels))
    return x.astype(np.int16), labels


def plain_value(centre, knee, value):
    """docs/arithmetic.md, for one value, in Python's own integers."""
    if knee == LINEAR:
        return value
    size = abs(value - centre) + 2**knee
    top = size.bit_length() - 1
    log = 1024 * (top - knee) + 1024 * (size - 2**top) // 2**top
    return log if value >= centre else -log


def plain_fine(scaling, feature, value, bits):
    centre, knee, gain, bias, shift = (
        int(getattr(scaling, name)[feature]) for name in ("centre", "knee", "gain", "bias", "shift")
    )
    value, limit = plain_value(centre, knee, value), 8 * 256 * (2 ** (bits - 1) - 1)
    return max(-limit, min(limit, (value * gain + bias) // 2**shift))


def plain_input(scaling, feature, value, bits):
    limit = 2 ** (bits - 1) - 1
    return max(-limit, min(limit, (plain_fine(scaling, feature, value, bits) + 128) // 256))


def plain_filter(x, width, tuning):
    """An image holds twice the width, so a core can be given a half too."""
    x, y = [x[0], x[0], *x], [0, 0]
    for n in range(2, len(x)):
        total = int(2 * width) * (1024 * (x[n] - x[n - 2]) + y[-2]) + tuning * y[-1]
        y.append(max(1 - 2**27, min(2**27 - 1, (total + 2**15) // 2**16 - y[-2])))
    return y[2:]


def plain_vectors(model, readings):
    """The vectors of one recording's windows."""
    cut, scaling = model.front_end.windowing, model.front_end.scaling
    rows = readings.tolist()
    rows += rows[-1:] * (cut.size - len(rows))
    features = list(zip(*rows, strict=True))
    if cut.bands:
        filters = list(zip(cut.bands.width.tolist(), cut.bands.tuning.tolist(), strict=True))
        outputs = [plain_filter(list(x), *band) for x in features for band in filters]
        ends = range(cut.frame, len(rows) + 1, cut.frame)
        features = [
            [_mean([abs(v) // 128 for v in y[n - cut.frame : n]]) for n in ends] for y in outputs
        ]
    vectors = []
    for start in range(0, len(rows) - cut.size + 1, cut.hop):
        window = [each[start // cut.frame :][: cut.span] for each in features]
        steps = [[_mean(each) for each in window]] if cut.averaged else zip(*window, strict=True)
        vectors.append(
            [plain_input(scaling, n, v, model.bits) for step in steps for n, v in enumerate(step)]
        )
    return vectors


def _mean(values):
    return sum(values) // 2 ** int(np.ceil(np.log2(len(values))))
