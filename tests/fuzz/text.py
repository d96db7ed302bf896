"""Awkward text, and the check on a refusal's message."""

from numpy.random import Generator

from ni1000.spec.errors import InputError
from tests.models import AWKWARD_NAMES
from tests.regression.stimulus import pick

SPACES = " \t\n\r\f\x1c\x85\xa0\u2003\u2028\u3000"
# Digits that `int` takes, digits that it does not, and letters whose other case is in ASCII.
LOOKALIKES = "\u0663\uff15\u0967\U0001d7d8\xb2\u2164\u212a\u017f\u0131\u0130"
LETTERS = f"{SPACES}{LOOKALIKES}\0\x1b\x7f\u200b\u202e\ufeff\xd7x0123456789,:/.-+_=#'\"\\[]{{}}%e"
LONGEST_MESSAGE = 1000


def awkward(rng: Generator) -> str:
    noise = "".join(pick(rng, LETTERS) for _ in range(rng.integers(1, 6)))
    return pick(rng, [pick(rng, AWKWARD_NAMES), noise, noise, noise * 1000])


def mistyped(rng: Generator, text: str) -> str:
    """With a few letters added, changed, lost or repeated."""
    for _ in range(pick(rng, [1, 1, 2, 5])):
        at = int(rng.integers(len(text) + 1))
        end = at + pick(rng, [0, 0, 1, 1, 4])
        repeated = text[at:end] * pick(rng, [2, 2, 30, 3000])
        text = (
            text[:at]
            + pick(rng, ["", pick(rng, LETTERS), pick(rng, LETTERS), repeated])
            + text[end:]
        )
    return text


def refused(error: InputError, subject: object = "") -> str:
    """A refusal must name what it refuses, and be short enough to read."""
    assert str(subject) in str(error), str(error)[:LONGEST_MESSAGE]
    assert 20 < len(str(error)) <= LONGEST_MESSAGE, f"a long message: {str(error)[:150]!a}"
    return "refused"
