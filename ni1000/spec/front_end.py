"""The integer front end's formats, and its optional section of an image.

docs/arithmetic.md gives the arithmetic, and docs/protocol.md the words.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ni1000.spec.errors import InputError
from ni1000.spec.formats import Format, Integers
from ni1000.spec.words import Word, check_field

RAW = Format(16, signed=True)
LINEAR = -1  # in place of a knee: the value is not compressed
MAX_KNEE = 19
LOG = Format(RAW.bits, signed=True, fraction=10)
FINE_FRACTION = 8  # the fraction bits that a scaled feature keeps when it is mixed
FINE_REACH = 8  # a feature is clipped to this many times the largest input before it is mixed
TERMS = 4  # of a mixture
TERM = Format(8, signed=True)
COEFFICIENT = Format(18, signed=True, fraction=16)  # as an ECP5's multiplier takes
# A filter's output has a bit of headroom above a raw value, as a square wave comes out larger than
# it went in, and enough fraction bits that rounding cannot keep a narrow band ringing.
STATE = Format(28, signed=True, fraction=11)
LEVEL = Format(20, fraction=4)

# The section begins with these words. A field called `last_` holds its count less one.
HEADER = (
    Word(last_record=Format(16), last_feature=Format(16)),
    Word(last_channel=Format(14), scratch=Format(17)),
    Word(
        last_reading=Format(16),  # of a frame
        frame_shift=Format(5),
        last_averaged=Format(6),  # of the frames in a mean
        mean_shift=Format(3),
        filtered=Format(1),  # the records after the features' are bands, and not mixtures
    ),
    Word(last_step=Format(20)),  # of the inputs from one window's start to the next one's
)
HEADER_FIELDS = {name: form for word in HEADER for name, form in word.fields.items()}
# Then come the records: one for each feature, and one for each mixture or band.
RECORD_WORDS = 3
SOURCE = Word(centre=RAW, knee=Format(6, signed=True))  # a mixture has its terms here
SLOPE = Word(gain=Format(15), shift=Format(5))
INTERCEPT = Word(bias=Format(32, signed=True))
FACTOR = Word(factor=COEFFICIENT)  # a band has twice its width, then its tuning, and then zero

FILTER_WORDS = 3  # of scratch memory: two outputs and a sum. Each averaged frame takes one more
# The inputs that can still arrive after the memory of windows has said that it is full.
HISTORY_SLACK = 24


@dataclass(frozen=True, kw_only=True)
class FrontEndShape:
    """The sizes of a model's front end. A table's row is one reading, one frame and one window."""

    channels: int  # the raw values of a reading
    mixtures: int = 0
    bands: int = 0
    frame: int = 1  # in readings
    averaged: int = 1  # the frames in a mean
    hop: int = 1  # in frames

    @property
    def features(self) -> int:
        return self.channels * max(self.bands, 1)

    @property
    def frame_inputs(self) -> int:
        return self.features + self.mixtures

    @property
    def records(self) -> int:
        return self.features + self.mixtures + self.bands

    @property
    def scratch(self) -> int:
        """The words that its filters work in, or that hold its features until they are mixed."""
        if self.bands:
            return self.features * (FILTER_WORDS + self.averaged)
        return self.features + 1 if self.mixtures else 0  # a term of 0 reads the first word

    @property
    def words(self) -> int:
        return len(HEADER) + RECORD_WORDS * self.records

    @property
    def header(self) -> dict[str, int]:
        return {
            "last_record": self.records - 1,
            "last_feature": self.features - 1,
            "last_channel": self.channels - 1,
            "scratch": self.scratch,
            "last_reading": self.frame - 1,
            "frame_shift": (self.frame - 1).bit_length(),
            "last_averaged": self.averaged - 1,
            "mean_shift": (self.averaged - 1).bit_length(),
            "filtered": int(self.bands > 0),
            "last_step": self.hop * self.frame_inputs - 1,
        }

    def encode(self) -> Integers:
        return np.array([word.pack(**self.header) for word in HEADER])

    @classmethod
    def decode(cls, words: Integers) -> Self:
        """The sizes of the section that begins with these words."""
        if len(words) < len(HEADER):
            raise InputError("its front end is cut short")
        found: dict[str, int] = {}
        for word, value in zip(HEADER, words, strict=False):
            found |= {name: int(field) for name, field in word.unpack(value).items()}
        others = found["last_record"] - found["last_feature"]
        if others < 0:
            raise InputError("its front end has fewer records than features")
        bands, mixtures = (others, 0) if found["filtered"] else (0, others)
        return cls(
            channels=found["last_channel"] + 1,
            mixtures=mixtures,
            bands=bands,
            frame=found["last_reading"] + 1,
            averaged=found["last_averaged"] + 1,
            hop=(found["last_step"] + 1) // (found["last_feature"] + 1 + mixtures),
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class FrontEndImage:
    """The section: its sizes, and the words of each record."""

    shape: FrontEndShape
    records: Integers

    def __post_init__(self) -> None:
        sizes = (self.shape.records, RECORD_WORDS)
        check_field("the front end's records", self.records, sizes, 0, Format(32).max)

    @property
    def knees(self) -> Integers:
        return SOURCE.unpack(self.records[: self.shape.features, 0])["knee"]

    @classmethod
    def from_words(cls, shape: FrontEndShape, words: Integers) -> Self:
        return cls(shape=shape, records=words[len(HEADER) :].reshape(-1, RECORD_WORDS))

    def words(self) -> Integers:
        return np.concatenate([self.shape.encode(), self.records.ravel()])


def pack_readings(raw: Integers) -> Integers:
    """A row of words for each reading: two raw values a word, padded with zero."""
    return np.pad(raw.astype("<i2"), ((0, 0), (0, raw.shape[1] % 2))).copy().view("<u4")
