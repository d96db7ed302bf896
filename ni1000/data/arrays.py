"""Samples and labels as NumPy saves them: both in an ``.npz`` archive, or each in an ``.npy``."""

import logging
import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ni1000.data.reading import Reading
from ni1000.data.source import about
from ni1000.spec.errors import InputError
from ni1000.support.npz import read_npy, read_npz

log = logging.getLogger(__name__)

Pair = tuple[Any, NDArray[Any] | None]  # an array or recordings, and any labels

NPY = b"\x93NUMPY"
SAVEZ = "save data with numpy.savez(file, x=samples, y=labels)"
# What may follow "x" and "y" in the names of an archive's arrays, for each part of the data.
_PARTS = {"train": ("_train",), "validation": ("_val", "_valid", "_test"), "test": ("_test",)}
_SAMPLES = re.compile(r"(?<![a-z])(x|data|features|images|samples|inputs)(?![a-z])", re.IGNORECASE)


def read_archive(path: Path, reading: Reading) -> Pair:
    names = read_npz(path, only=())
    endings = ("", *_PARTS[reading.part])
    with about(path):
        ending = next((each for each in endings if _find(names, f"x{each}")), "")
        x, y = _find(names, f"x{ending}"), _find(names, f"y{ending}")
        if x is None:
            raise _missing(names, "x", "samples")
        if y is None and reading.labelled:
            raise _missing(names, f"y{ending}", "labels")
    if ending:
        log.warning("Note: the samples are the array %r", x)
    y = None if reading.labelled is False else y
    arrays = read_npz(path, only=(x, y or x))
    return arrays[x], None if y is None else _class_numbers(arrays[y])


def read_array(path: Path, labelled: bool | None) -> Pair:
    beside = None if labelled is False else labels_beside(path)
    return read_npy(path), None if beside is None else _class_numbers(read_npy(beside))


def labels_beside(samples: Path) -> Path | None:
    """The file of these samples' labels: y.npy for X.npy, or labels_train.npy for x_train.npy."""
    words = ("y", "Y", "labels", "label", "targets", "target")
    paths = (samples.with_name(_SAMPLES.sub(word, samples.name, count=1)) for word in words)
    return next((path for path in paths if path != samples and path.is_file()), None)


def _class_numbers(labels: NDArray[Any]) -> NDArray[Any]:
    """One-hot rows as the number of each one's column. Other labels are unchanged."""
    if labels.ndim != 2 or labels.shape[1] < 2 or labels.dtype.kind not in "biuf":
        return labels
    if not (np.isin(labels, (0, 1)).all() and np.all(labels.sum(axis=1) == 1)):
        return labels
    log.warning("Note: the labels are one-hot, so the classes are their columns, counted from 0")
    return labels.argmax(axis=1)


def _find(arrays: dict[str, NDArray[Any]], name: str) -> str | None:
    found = [each for each in (name, name.capitalize()) if each in arrays]
    if len(found) > 1:
        raise InputError(f"it has arrays named both '{found[0]}' and '{found[1]}': keep one")
    return found[0] if found else None


def _missing(arrays: dict[str, NDArray[Any]], name: str, what: str) -> InputError:
    if "format" in arrays and "class_names" in arrays:
        return InputError("this is a model file, not data")
    found = ", ".join(map(repr, list(arrays)[:8])) or "nothing"
    return InputError(f"it has no array '{name}' of {what}, only {found}; {SAVEZ}")
