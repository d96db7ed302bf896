"""What the protocol makes of an image's front end, from its words alone.

The layout is written out again here, from docs/protocol.md, and the arithmetic is in plain loops.
So this is a witness beside the golden model, which never reads those words.
"""

from types import SimpleNamespace

import numpy as np

from ni1000.spec.front_end import FrontEndShape
from tests import sensors
from tests.regression.tables import FRONT_END


def bits(word, low, count, signed=False):
    value = int(word) >> low & (1 << count) - 1
    return value - (value >> count - 1 << count) * signed


def read(config, words, at):
    """The length of the section that begins at this word, and whether it has had a fault so far."""
    if not words[0] & FRONT_END:
        return 0, False
    first, second, third, fourth = [*words[at:][:4], 0, 0, 0, 0][:4]
    largest = max(bits(first, 0, 16), bits(first, 16, 16), bits(second, 0, 14))
    is_large = largest >= config.coefficients or bits(second, 14, 17) > config.scratch
    return 4 + 3 * (bits(first, 0, 16) + 1), is_large or second >> 31 or third >> 31 or fourth >> 20


class Held:
    """A core keeps any section whose sizes are within its own, even if they disagree."""

    def __init__(self, words):
        self._words, self.records = np.array(words), np.reshape(words[4:], (-1, 3))
        try:
            self.shape = FrontEndShape.decode(self._words)
            self.is_sound = np.array_equal(self.shape.encode(), words[:4])
        except ValueError:
            self.is_sound = False
        if not self.is_sound:  # any shape of this length, with these channels
            channels = bits(words[1], 0, 14) + 1
            self.shape = FrontEndShape(channels=channels, mixtures=len(self.records) - channels)

    def words(self):
        return self._words


def vectors(image, readings):
    """Those of every whole window of one recording."""
    (first, _, third, fourth), width = image.front_end.words()[:4], image.shape.width
    records, features = image.front_end.records.tolist(), bits(first, 16, 16) + 1
    frames = [list(reading) for reading in readings]
    if bits(third, 30, 1):
        frames, records = _levels(frames, records[features:], third), records[:features]
    inputs = [each for frame in frames for each in _scaled(frame, records, image.bits)]
    starts = range(0, len(inputs) - width + 1, int(fourth) + 1)
    return np.array([inputs[n : n + width] for n in starts], np.int8).reshape(-1, width)


def _levels(readings, bands, word):
    frame, averaged = bits(word, 0, 16) + 1, bits(word, 21, 6) + 1
    bands = [(bits(first, 0, 18) // 2, bits(second, 0, 18, True)) for first, second, _ in bands]
    channels = zip(*readings, strict=True)
    outputs = [sensors.plain_filter(list(x), *band) for x in channels for band in bands]
    levels = [
        [sum(abs(v) >> 7 for v in y[end - frame : end]) >> bits(word, 16, 5) for y in outputs]
        for end in range(frame, len(readings) + 1, frame)
    ]
    return [
        [sum(each) >> bits(word, 27, 3) for each in zip(*levels[end - averaged : end], strict=True)]
        for end in range(averaged, len(levels) + 1)
    ]


def _scaled(values, records, model_bits):
    fine, inputs = [0], []
    for n, (source, slope, bias) in enumerate(records):
        own = {
            "gain": bits(slope, 0, 15),
            "shift": bits(slope, 15, 5),
            "bias": bits(bias, 0, 32, True),
        }
        own |= {"centre": bits(source, 0, 16, True), "knee": bits(source, 16, 6, True)}
        if n < len(values):
            value = values[n]
        else:
            terms, own["knee"] = [bits(source, 8 * k, 8, True) for k in range(4)], -1
            value = sum(fine[term] if term > 0 else -fine[-term] for term in terms)
        scaling = SimpleNamespace(**{name: [number] for name, number in own.items()})
        fine.append(sensors.plain_fine(scaling, 0, value, model_bits))
        inputs.append(sensors.plain_input(scaling, 0, value, model_bits))
    return inputs
