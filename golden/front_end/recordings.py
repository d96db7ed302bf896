"""A user's recordings and their labels, in whichever shape they were given."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ni1000.golden.arrays import as_array, factorise
from ni1000.golden.front_end.columns import Columns, in_order
from ni1000.golden.front_end.samples import as_samples
from ni1000.golden.front_end.tables import is_absent
from ni1000.golden.labels import name_of
from ni1000.spec.arguments import refusal
from ni1000.spec.errors import InputError
from ni1000.spec.formats import Integers

MAX_CHANNELS = 16
BLOCK_READINGS = 1 << 15


@dataclass(frozen=True, eq=False)
class Recordings:
    """Some recordings. Each is readings x channels of real values, with NaN for a missing one."""

    each: list[NDArray[Any]]
    sample_rate: int = 0  # in hertz; 0 if it is not known

    @property
    def channels(self) -> int:
        return self.each[0].shape[1]

    @property
    def nbytes(self) -> int:
        return sum(one.nbytes for one in self.each)

    def __len__(self) -> int:
        return len(self.each)


@dataclass(frozen=True, eq=False)
class Runs:
    """The stretches of a recording that each have one label, or none."""

    edges: Integers  # where each begins, and then the recording's length
    labels: list[Any]  # None where there is none


def as_recordings(samples: Any, channels: int | None, columns: Columns | None = None) -> Recordings:
    """``channels`` is how many a model takes, or None in training."""
    if not isinstance(samples, Recordings):
        each = [in_order(one, columns or Columns()) for one in _apart(samples, channels)]
        samples = Recordings([_readings(one) for one in each])
    if not samples.each:
        raise InputError("there are no recordings")
    for number, one in enumerate(samples.each, start=1):
        which = f"recording {number}" if len(samples) > 1 else "the recording"
        check_recording(one, channels or samples.channels, which, bool(channels))
    return samples


def check_recording(one: NDArray[Any], channels: int, which: str, for_model: bool) -> None:
    readings, found = one.shape
    if not readings:
        raise InputError(f"{which} has no readings")
    if found > MAX_CHANNELS or found != channels:
        other = "the model takes" if for_model else "the first has"
        limit = f"the most is {MAX_CHANNELS}" if found == channels else f"{other} {channels}"
        advice = ": time must come before the channels" * (readings <= MAX_CHANNELS < found)
        raise InputError(f"{which} has {found:,} channel{'s' * (found > 1)}, but {limit}{advice}")


def in_blocks(readings: NDArray[Any]) -> Iterator[NDArray[Any]]:
    """Views of a recording that are short enough to work on in floating point."""
    return (readings[at : at + BLOCK_READINGS] for at in range(0, len(readings), BLOCK_READINGS))


def per_recording(labels: Any, count: int) -> list[Any]:
    """For each recording, one label or else one for each of its readings."""
    is_ragged = isinstance(labels, list | tuple) and any(np.ndim(each) for each in labels)
    each = labels if is_ragged else np.atleast_1d(as_array("labels", labels))
    if count == 1 and len(each) != 1:
        each = [each]
    if len(each) != count:
        raise InputError(
            f"there are {len(each):,} labels, but {count:,} recordings: give each recording "
            "one label, or one for each of its readings"
        )
    return list(each)


def label_runs(labels: Any, lengths: Integers) -> list[Runs]:
    each = per_recording(labels, len(lengths))
    return [_runs(own, length) for own, length in zip(each, lengths, strict=True)]


def distinct_names(labels: Any) -> tuple[str, ...]:
    """The classes among any labels, whether those are of samples, recordings or readings."""
    each = labels if isinstance(labels, list | tuple) else [labels]
    found = dict.fromkeys(one for own in each for one in as_array("labels", own).ravel().tolist())
    return tuple(sorted({name_of(label) for label in found if not is_no_label(label)}))


def _apart(samples: Any, channels: int | None) -> list[Any]:
    """A list's items, or an array's rows, unless they are the readings of one recording."""
    if hasattr(samples, "iloc"):
        return [samples]
    is_nested = isinstance(samples, list | tuple) and all(hasattr(s, "__len__") for s in samples)
    if is_nested and (len({*map(len, samples)}) != 1 or hasattr(samples[0], "iloc")):
        return list(samples)
    array = as_array("samples", samples)
    if array.ndim == 1 and array.dtype == object and all(map(np.ndim, array)):
        return list(array)
    if not 1 <= array.ndim <= 3:
        wanted = "recordings x time x channels"
        raise refusal("the shape of the samples", array.shape, wanted)
    is_one = array.ndim == 1 or (array.ndim == 2 and array.shape[1] <= MAX_CHANNELS)
    if array.ndim == 2 and (channels or 1) > 1:
        is_one = True
    return [array] if is_one else list(array)


def _readings(one: Any) -> NDArray[Any]:
    if not hasattr(one, "columns") and (one := as_array("samples", one)).ndim == 1:
        one = one[:, None]
    if one.ndim != 2:
        raise refusal("the shape of a recording", one.shape, "time x channels")
    return as_samples(one, missing=True)


def _runs(labels: Any, length: int) -> Runs:
    array = as_array("labels", labels)
    if array.shape not in ((), (1,), (length,), (length, 1)):
        raise InputError(
            f"a recording of {length:,} readings has labels of shape {array.shape}: give it one "
            "label, or one for each reading"
        )
    array = array.ravel()
    places = array
    if array.dtype == object:
        _, places = factorise(None if is_no_label(each) else each for each in array)
    changes = places[1:] != places[:-1]
    if places.dtype.kind == "f":
        changes &= ~(np.isnan(places[1:]) & np.isnan(places[:-1]))
    begins = np.append(0, np.flatnonzero(changes) + 1)
    found = [None if is_no_label(each) else each for each in array[begins].tolist()]
    return Runs(np.append(begins, length), found)


def is_no_label(label: Any) -> bool:
    if not (is_absent(label) or np.isscalar(label)):
        raise refusal("a label", label, "a number or text")
    return is_absent(label) or label != label or label in ("", b"")
