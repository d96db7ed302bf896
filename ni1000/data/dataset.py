"""Data files: an ``.npz`` archive with the samples in ``x`` and any labels in ``y``."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from ni1000.golden.files import read_npz
from ni1000.golden.front_end import as_samples
from ni1000.golden.labels import index_labels


@dataclass(frozen=True, eq=False)
class Dataset:
    samples: NDArray[Any]
    labels: NDArray[Any] | None


@contextmanager
def about(path: Path) -> Iterator[None]:
    """Name a file in any complaint about what was in it."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error


def read_dataset(path: Path) -> Dataset:
    """The samples, and the labels if the file has them."""
    return _read(path, labelled=False)


def read_labelled(path: Path) -> tuple[NDArray[Any], NDArray[Any]]:
    data = _read(path, labelled=True)
    assert data.labels is not None
    return data.samples, data.labels


def read_samples(path: Path) -> NDArray[Any]:
    """The samples alone. Labels may be missing or unfinished."""
    arrays = read_npz(path, only=("x", "X"))
    with about(path):
        return _samples(arrays)


def _read(path: Path, labelled: bool) -> Dataset:
    arrays = read_npz(path, only=("x", "X", "y", "Y"))
    with about(path):
        samples, labels = _samples(arrays), _find(arrays, "y")
        if labels is not None:
            index_labels(labels, len(samples))
        elif labelled:
            raise _missing(arrays, "y", "labels")
    return Dataset(samples, labels)


def _samples(arrays: dict[str, NDArray[Any]]) -> NDArray[Any]:
    found = _find(arrays, "x")
    if found is None:
        raise _missing(arrays, "x", "samples")
    samples = as_samples(found)
    if not len(samples):
        raise ValueError("there are no samples")
    return samples


def _find(arrays: dict[str, NDArray[Any]], name: str) -> NDArray[Any] | None:
    if name in arrays and name.upper() in arrays:
        raise ValueError(f"it has arrays named both '{name}' and '{name.upper()}': keep one")
    return arrays.get(name, arrays.get(name.upper()))


def _missing(arrays: dict[str, NDArray[Any]], name: str, what: str) -> ValueError:
    if "format" in arrays and "class_names" in arrays:
        return ValueError("this is a model file, not data")
    found = ", ".join(map(repr, list(arrays)[:8])) or "nothing"
    return ValueError(
        f"it has no array '{name}' of {what}, only {found}; "
        "save data with numpy.savez(file, x=samples, y=labels)"
    )
