"""Class names. A label is text, whatever type it came in, so 7, 7.0 and "7" are one class."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ni1000.golden.arrays import as_array, factorise
from ni1000.spec.errors import InputError
from ni1000.spec.formats import Integers
from ni1000.spec.packets import NONE
from ni1000.spec.shape import MAX_CLASSES
from ni1000.support.text import some

FEW_CLASSES = 10

Known = Literal["all", "some", "none"]


def one_each(labels: ArrayLike, samples: int) -> NDArray[Any]:
    """The labels as an array, or ``InputError`` unless there is one for each sample."""
    array = as_array("labels", labels)
    if array.shape not in ((samples,), (samples, 1)):
        raise InputError(
            f"the labels have shape {array.shape}, but must be one for each of {samples} samples"
        )
    return array


def from_values(labels: Sequence[Any]) -> NDArray[Any]:
    """An array of objects if any label is text, as NumPy would turn the numbers into text too."""
    is_text = any(isinstance(label, str | bytes) for label in labels)
    return np.array(labels, object if is_text else None)


def index_labels(labels: ArrayLike, samples: int) -> tuple[tuple[str, ...], Integers]:
    """The distinct names, in the order of their values, and each label's index among them."""
    array = one_each(labels, samples)
    if array.dtype.kind in "OSU":
        names, places = factorise(_checked_name(*label) for label in enumerate(array.flat))
        return tuple(sorted(names)), np.argsort(np.argsort(np.array(names, object)))[places]
    if array.dtype.kind not in "biuf":
        raise InputError(f"the labels must be numbers or text, but their type is {array.dtype}")
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        where = np.isfinite(array).argmin()
        raise InputError(f"the label at index {where} is {array.flat[where]}")
    values, indices = np.unique(array.ravel(), return_inverse=True)
    return tuple(name_of(value) for value in values), indices


def from_text(names: Sequence[str]) -> NDArray[Any]:
    """Labels as integers if that loses nothing, so that their classes are in numerical order."""
    whole = all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", name) for name in set(names))
    return np.array(names).astype(np.int64) if whole else np.array(names, object)


def class_indices(
    labels: ArrayLike, samples: int, classes: Sequence[str], known: Known = "some"
) -> Integers:
    """Each label's index in ``classes``, or ``NONE``.

    ``known`` says how many of the labels must be in ``classes``: all, at least one, or none.
    """
    names, indices = index_labels(labels, samples)
    position = _positions(names, classes)
    unknown = [name for name in names if name not in position]
    if unknown and known == "all":
        raise InputError(f"the model has no class {some(unknown)}: learn it before counting")
    if unknown and known == "some" and len(unknown) == len(names):
        raise InputError(
            f"no label ({some(names)}) is one of the model's classes ({some(classes)})"
        )
    return np.array([position.get(name, NONE) for name in names], np.int64)[indices]


def extend_classes(
    labels: ArrayLike | None, samples: int, classes: Sequence[str]
) -> tuple[tuple[str, ...], Integers]:
    """The classes with the new labels appended, in order of appearance, and each label's index.

    With no labels, every index is ``NONE``.
    """
    if labels is None:
        return tuple(classes), np.full(samples, NONE)
    names, indices = index_labels(labels, samples)
    known = _positions(names, classes)
    extended = (*classes, *dict.fromkeys(names[n] for n in indices if names[n] not in known))
    if len(extended) > MAX_CLASSES:
        raise InputError(f"the labels make {len(extended)} classes, but the most is {MAX_CLASSES}")
    return extended, class_indices(labels, samples, extended)


def plain_name(name: str) -> str:
    """A name as a table's reader gives it: no outer spaces, accents composed, and "7.0" as "7"."""
    name = unicodedata.normalize("NFC", name.strip())
    return name.partition(".")[0] if re.fullmatch(r"-?[0-9]+\.0+", name) else name


def are_measurements(names: Sequence[str], counts: Integers, chosen: bool) -> bool:
    """Whether distinct labels, with these numbers of rows, look like a continuous quantity.

    A measurement has many values, and some are rare. If the user has ``chosen`` these labels, the
    doubt goes their way, and whole numbers are always classes.
    """
    try:
        values = np.array([float(name.replace(",", ".")) for name in names])
    except ValueError:
        return False
    distinct, rows, rarest = len(names), counts.sum(), counts.min(initial=MAX_CLASSES)
    if any(np.isfinite(value) and not value.is_integer() for value in values):
        if chosen:
            return distinct > FEW_CLASSES and rarest <= 2
        is_scattered = distinct > min(rows / 2, 2 * FEW_CLASSES) or 4 * rarest < counts.max()
        return distinct > FEW_CLASSES / 2 and is_scattered
    if chosen or distinct <= FEW_CLASSES:
        return False
    are_numbered = np.mean((values >= -1) & (values < 1.25 * distinct)) > 0.9
    has_tails = np.sum(counts <= 2) > 1
    return distinct > max(rows / 2, 2 * FEW_CLASSES) or bool(has_tails and not are_numbered)


def _positions(names: Sequence[str], classes: Sequence[str]) -> dict[str, int]:
    """The index of each name that is a class: exactly, or else once both are made plain."""
    exact = {name: index for index, name in enumerate(classes)}
    plain = {_matched(name): index for name, index in reversed(exact.items())}
    found = {name: exact.get(name, plain.get(_matched(name))) for name in names}
    return {name: index for name, index in found.items() if index is not None}


def _matched(name: str) -> str:
    """A name as it is compared. R and spreadsheets write TRUE where Python writes True."""
    name = plain_name(name)
    return name.lower() if name.lower() in ("true", "false") else name


def _checked_name(index: int, value: Any) -> str:
    is_number = isinstance(value, int | float | np.integer | np.floating | np.bool_)
    if not (isinstance(value, str | bytes) or (is_number and abs(value) < np.inf)):
        raise InputError(f"the label at index {index} is {value}, but must be a number or text")
    return name_of(value)


def name_of(value: Any) -> str:
    if isinstance(value, float | np.floating) and value.is_integer():
        value = int(value)
    try:
        return value.decode() if isinstance(value, bytes) else str(value)
    except UnicodeDecodeError as error:
        raise InputError(f"the label {bytes(value)[:60]!r} is not in UTF-8") from error
    except ValueError as error:  # Python limits the digits of an integer's text
        raise InputError("a label is a number with too many digits") from error
