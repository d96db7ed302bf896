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
    faults = [is_large, second >> 31, third >> 31, fourth >> 20]
    faults.append(bits(first, 16, 16) > bits(first, 0, 16))
    faults.append(bits(third, 0, 16) >> bits(third, 16, 5))
    faults.append(bits(third, 21, 6) >> bits(third, 27, 3))
    for source in words[at + 4 :: 3][: bits(first, 16, 16) + 1]:
        knee = bits(source, 16, 6, True)
        faults += [knee > 19, bits(third, 30, 1) and (knee < 0 or bits(source, 0, 16))]
    return 4 + 3 * (bits(first, 0, 16) + 1), any(faults)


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
    scaling = _scaling(records[:features] if bits(third, 30, 1) else records, features)
    frames = frames_of(image.front_end, readings)
    inputs = [each for frame in frames for each in _scaled(frame, scaling, image.bits)]
    starts = range(0, len(inputs) - width + 1, int(fourth) + 1)
    return np.array([inputs[n : n + width] for n in starts], np.int8).reshape(-1, width)


def frames_of(section, readings):
    """The features of each frame, before they are scaled."""
    (first, _, third), frames = section.words()[:3], [list(reading) for reading in readings]
    bands = section.records.tolist()[bits(first, 16, 16) + 1 :]
    return _levels(frames, bands, third) if bits(third, 30, 1) else frames


def _levels(readings, bands, word):
    frame, averaged = bits(word, 0, 16) + 1, bits(word, 21, 6) + 1
    bands = [
        (bits(first, 0, 18, True) / 2, bits(second, 0, 18, True)) for first, second, _ in bands
    ]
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


def _scaling(records, features):
    sources, slopes, biases = zip(*records, strict=True)
    knees = [max(bits(each, 16, 6, True), -1) for each in sources[:features]]
    return SimpleNamespace(
        gain=[bits(each, 0, 15) for each in slopes],
        shift=[bits(each, 15, 5) for each in slopes],
        bias=[bits(each, 0, 32, True) for each in biases],
        centre=[bits(each, 0, 16, True) for each in sources],
        knee=knees + [-1] * (len(records) - features),
        terms=[[bits(each, 8 * k, 8, True) for k in range(4)] for each in sources],
    )


def _scaled(values, scaling, model_bits):
    fine, inputs = [0], []
    for n, terms in enumerate(scaling.terms):
        if n < len(values):
            value = values[n]
        else:
            value = sum(fine[term] if term > 0 else -fine[-term] for term in terms)
        fine.append(sensors.plain_fine(scaling, n, value, model_bits))
        inputs.append(sensors.plain_input(scaling, n, value, model_bits))
    return inputs
