"""Fields packed into 32-bit words, and words packed into bytes."""

from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ni1000.spec.arguments import refusal
from ni1000.spec.errors import InputError
from ni1000.spec.formats import Format, Integers

WORD_BITS = 32
WORD_BYTES = 4


class Word:
    """Named fields from bit 0 up. The bits above them are reserved and must be zero."""

    def __init__(self, **fields: Format) -> None:
        self.fields = fields
        self.reserved = WORD_BITS - sum(field.bits for field in fields.values())

    def places(self) -> dict[str, range]:
        """The bits of each field."""
        ends = accumulate(field.bits for field in self.fields.values())
        return {
            name: range(end - field.bits, end)
            for (name, field), end in zip(self.fields.items(), ends, strict=True)
        }

    def pack(self, **values: ArrayLike) -> Any:
        """One word from numbers, or an array of words from arrays. Other names are ignored."""
        word, position = np.zeros((), np.int64), 0
        for name, field in self.fields.items():
            value = np.asarray(values[name], np.int64)
            check_range(name, value, field.min, field.max)
            word = word | (value & (1 << field.bits) - 1) << position
            position += field.bits
        return word

    def unpack(self, words: ArrayLike) -> dict[str, Any]:
        """Each field of one word, or of an array of words, and the ``reserved`` bits."""
        rest, values = np.asarray(words, np.int64), {}
        for name, field in self.fields.items():
            values[name] = (rest - field.min) % (1 << field.bits) + field.min
            rest = rest >> field.bits
        return values | {"reserved": rest}


def check_range(name: str, values: ArrayLike, low: int, high: int) -> None:
    """Raise ``InputError`` unless every value is an integer from ``low`` to ``high``."""
    array = np.asarray(values)
    if array.dtype.kind not in "iu":
        wanted = f"an integer from {low} to {high}"
        if array.ndim == 0:
            raise refusal(name, values, wanted)
        raise InputError(f"{name} is of type {array.dtype}, but must be {wanted}")
    outside = array[(array < low) | (array > high)]
    if outside.size:
        verb = "is" if array.ndim == 0 else "holds"
        allowed = low if low == high else f"from {low} to {high}"
        raise InputError(f"{name} {verb} {outside[0]}, but must be {allowed}")


def check_field(name: str, values: ArrayLike, sizes: tuple[int, ...], low: int, high: int) -> None:
    """``check_range``, for an array that must have these dimensions."""
    if np.shape(values) != sizes:
        raise InputError(f"{name} has shape {np.shape(values)}, not {sizes}")
    check_range(name, values, low, high)


def words_for(values: int) -> int:
    """The words that a vector of this many values takes."""
    return ceil_div(values, WORD_BYTES)


def pack_vectors(vectors: Integers) -> Integers:
    """A row of words for each row of values: one signed byte a value, padded with zeros."""
    count, values = vectors.shape
    padded = np.zeros((count, words_for(values) * WORD_BYTES), np.int8)
    padded[:, :values] = vectors
    return padded.view("<u4")


def unpack_vectors(rows: Integers, values: int) -> Integers:
    """The vector of this many values that begins each row of words."""
    return rows.astype("<u4").view(np.int8)[:, :values]


def to_bytes(words: ArrayLike) -> bytes:
    return np.asarray(words).astype("<u4").tobytes()


def from_bytes(packet: bytes) -> Integers:
    return np.frombuffer(packet, "<u4").astype(np.int64)


def ceil_div(amount: int, step: int) -> int:
    return -(-amount // step)
