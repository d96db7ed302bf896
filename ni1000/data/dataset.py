"""Reading data files and folders of any kind. docs/data.md describes them."""

import logging
import math
import re
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ni1000.data import arrays, idx, images, listing
from ni1000.data.foreign import refuse_foreign
from ni1000.data.reading import Dataset, Reading
from ni1000.data.source import about, first_bytes, unpacked
from ni1000.golden.front_end.samples import as_samples
from ni1000.golden.labels import from_text, index_labels
from ni1000.spec.errors import InputError
from ni1000.support.npz import check_size
from ni1000.support.text import some

log = logging.getLogger(__name__)

# In a folder, only files with these endings are read. Any other file is known by its contents.
ENDINGS = {
    ".csv",
    ".tsv",
    ".tab",
    ".txt",
    ".dat",
    ".data",
    ".log",
    ".arff",
    ".xlsx",
    ".npy",
    ".npz",
}
_NOT_DATA = re.compile(r"readme|licen[cs]e", re.IGNORECASE)

# Each file's class by its name or its folder's, or None. It raises if the layout gives no classes.
Classes = Callable[[], list[str] | None]


def read_dataset(paths: Path | Sequence[Path], reading: Reading) -> Dataset:
    """One file or folder, or several. ``InputError`` names the file, and says what is wrong."""
    paths = [paths] if isinstance(paths, Path) else list(paths)
    if len(paths) == 1 and paths[0].is_dir():
        return _read_folder(paths[0], reading)
    files = [each for path in paths for each in _named_files(path)]
    beside = {_labels_beside(path) for path in files}
    files = [path for path in files if path not in beside]
    if len({path.resolve() for path in files if path.is_file()}) < sum(map(Path.is_file, files)):
        raise InputError("a data file is given twice")
    return _read_files(Path(), files, partial(_classes_of_named, files, reading), reading)


def read_labelled(path: Path) -> tuple[Any, NDArray[Any]]:
    return read_dataset(path, Reading(labelled=True)).pair


def _named_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    with about(path):
        return [path / each for each in _data_files(path)]


def _data_files(folder: Path) -> list[Path]:
    """A folder's images, or else its tables and arrays."""
    files = listing.files_below(folder)
    pictures = [path for path in files if path.suffix.lower() in images.ENDINGS]
    others = [p for p in files if listing.ending_of(p) in ENDINGS and not _NOT_DATA.match(p.name)]
    # Images often have a text file each, and tables a plot or two.
    chosen, what = (others, "data") if len(others) > 2 * len(pictures) else (pictures, "images")
    if not chosen:
        endings = ", ".join(sorted(ENDINGS))
        for path in files[:1]:
            with about(path):
                refuse_foreign(path, first_bytes(folder / path))
        raise InputError(f"it is a folder with no images, and no file that ends in {endings}")
    if rest := sorted(map(str, set(files) - set(chosen))):
        log.warning("Note: %d files are not %s, so are left out: %s", len(rest), what, some(rest))
    return chosen


def _read_folder(folder: Path, reading: Reading) -> Dataset:
    with about(folder):
        files = _data_files(folder)
    beside = {_labels_beside(folder / path) for path in files}
    files = [path for path in files if folder / path not in beside]
    are_images = files[0].suffix.lower() in images.ENDINGS

    def classes() -> list[str] | None:
        with about(folder):
            found = listing.folder_classes(files)
        return found if found or are_images else listing.file_classes(files, reading.class_names)

    if reading.labelled and not are_images:  # even if a column has the labels: never mix the splits
        with about(folder):
            listing.refuse_splits({Path(path.parts[0]).stem for path in files}, "parts")
    data = _read_files(folder, files, classes, reading)
    return replace(data, sources=(folder, *data.sources))


def _classes_of_named(files: list[Path], reading: Reading) -> list[str] | None:
    """The folders' names if the files are in several, and otherwise the files' own."""
    folders = [path.absolute().parent.name for path in files]
    are_classes = len(set(folders)) > 1 or set(folders) <= set(reading.class_names)
    if are_classes and not listing.are_splits(set(folders)):
        return listing.folder_classes([Path(name, "file") for name in folders])
    if files[0].suffix.lower() in images.ENDINGS:
        return None
    return listing.file_classes(files, reading.class_names)


def _read_files(folder: Path, files: list[Path], classes: Classes, reading: Reading) -> Dataset:
    paths = [folder / path for path in files]
    place = paths[0] if len(paths) == 1 or folder == Path() else folder
    sources = (*paths, *filter(None, map(_labels_beside, paths)))
    names = [path.as_posix() for path in files]
    if all(map(images.is_image, paths)):
        with about(place if folder == Path() else folder):
            _check_no_columns(reading)
            samples = images.read_images(folder, files, reading.sample_shape)
        labels = None if reading.labelled is False else classes()
        if labels is None and reading.labelled:
            raise InputError(
                f"{place}: its images have no labels: put each class in a folder of its name"
            )
        found = None if labels is None else from_text(labels)
        return Dataset(samples, found, files=tuple(names), sources=sources)

    parts, size = [], 0
    for path in paths:
        parts.append(part := _open(path, reading))
        with about(place):
            check_size(size := size + (len(part) if isinstance(part, bytes) else part[0].nbytes))
    usable = partial(_usable_classes, classes, len(files), reading)
    tables = [part for part in parts if isinstance(part, bytes)]
    if len(tables) == len(parts):
        from ni1000.data.table import read_tables  # pandas is slow to import

        data, sizes = read_tables(paths, tables, usable, reading)
    elif tables:
        raise InputError(f"{place}: some of the files are tables and some are not: give one kind")
    else:
        pairs = [part for part in parts if not isinstance(part, bytes)]
        data, sizes = _join_arrays(paths, pairs, usable, reading), [len(x) for x, _ in pairs]
    each = np.repeat(np.array(names, object), sizes) if len(files) > 1 else ()
    return replace(data, files=tuple(each), sources=sources)


def _usable_classes(classes: Classes, files: int, reading: Reading) -> list[str] | None:
    """The classes by name, unless the names are more likely to mean something else."""
    names = None if reading.labelled is False else classes()
    if names is None or set(names) <= set(reading.class_names):
        return names
    is_plain = reading.labelled and files > 1 and not listing.are_splits(set(names))
    return names if is_plain else None


def _open(path: Path, reading: Reading) -> bytes | arrays.Pair:
    """A table's contents, or else the samples and any labels."""
    start = first_bytes(path)
    if path.suffix.lower() == ".npz" or (start.startswith(b"PK\x03\x04") and _has_arrays(path)):
        x, y = arrays.read_archive(path, reading)
    elif start.startswith(arrays.NPY):
        x, y = arrays.read_array(path, reading.labelled)
    else:
        with about(path):
            if images.is_image(path):
                raise InputError("it is an image, but some of the other files are not")
            if not idx.is_idx(contents := unpacked(path)):
                return contents
            x, y = idx.parse_images(contents), _idx_labels(path, reading.labelled)
    with about(path):
        _check_no_columns(reading)
        is_one = x.shape == reading.sample_shape and math.prod(x.shape[1:]) != x.size
        x = as_samples(x[None] if is_one else x, missing=reading.fills)
        if not len(x):
            raise InputError("there are no samples")
        if y is not None:
            index_labels(y, len(x))
    return x, y


def _join_arrays(
    paths: list[Path], pairs: list[arrays.Pair], classes: Classes, reading: Reading
) -> Dataset:
    (first, labels), *others = pairs
    for path, (x, y) in zip(paths[1:], others, strict=True):
        if x.shape[1:] != first.shape[1:] or (y is None) != (labels is None):
            raise InputError(f"{path} and {paths[0]} differ in their samples' shape or labels")
    samples = np.concatenate([x for x, _ in pairs]) if others else first
    if labels is not None and others:
        labels = np.concatenate([np.ravel(y).astype(object) for _, y in pairs if y is not None])
    elif labels is None and (names := classes()):
        log.warning("Note: the classes are the names of the files or folders: %s", some(names))
        labels = np.repeat(from_text(names), [len(x) for x, _ in pairs])
    if labels is None and reading.labelled:
        raise InputError(
            f"{paths[0]}: it is a NumPy .npy file, with no labels beside it as y.npy is beside "
            f"X.npy: add them, or {arrays.SAVEZ}"
        )
    return Dataset(samples, labels)


def _has_arrays(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return any(name.endswith(".npy") and "/" not in name for name in archive.namelist())
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        return path.suffix.lower() not in (".xlsx", ".xlsm")  # its reader says what is damaged


def _check_no_columns(reading: Reading) -> None:
    if reading.sample_shape is None and (reading.label or reading.ignore or reading.keep):
        raise InputError("it is not a table, so has no columns for --label, --ignore or --keep")


def _labels_beside(path: Path) -> Path | None:
    if listing.ending_of(path) == ".npy":
        return arrays.labels_beside(path)
    return idx.labels_beside(path) if idx.may_be_idx(path, first_bytes(path)) else None


def _idx_labels(path: Path, labelled: bool | None) -> NDArray[np.uint8] | None:
    beside = None if labelled is False else idx.labels_beside(path)
    if beside is None and labelled:
        raise InputError(
            "there are no labels beside it: those of NAME-images-idx3-ubyte must be in "
            "NAME-labels-idx1-ubyte, gzipped or not"
        )
    return None if beside is None else idx.read_idx(beside, 1)
