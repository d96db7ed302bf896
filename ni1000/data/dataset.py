"""Reading data files and folders of any kind. docs/data.md describes them."""

import math
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ni1000.data import arrays, idx, images, recordings, wav
from ni1000.data.file_labels import labels_by_file
from ni1000.data.files import Files
from ni1000.data.reading import Classes, Dataset, Reading
from ni1000.data.source import ZIP, about, first_bytes, unpacked
from ni1000.golden.front_end.recordings import as_recordings
from ni1000.golden.front_end.samples import as_samples
from ni1000.golden.labels import from_text, index_labels
from ni1000.spec.errors import InputError
from ni1000.support.npz import check_size


def read_dataset(given: Path | Sequence[Path], reading: Reading) -> Dataset:
    """One file or folder, or several. ``InputError`` names the file, and says what is wrong."""
    files = Files.of([given] if isinstance(given, Path) else given)
    are_images = all(map(images.is_image, files.paths))
    read = _read_recordings if reading.recordings else _read_images if are_images else _read_others
    data, sizes = read(files, reading)
    names = np.array([name.as_posix() for name in files.names], object)
    each = tuple(names.repeat(sizes)) if are_images or reading.recordings or len(names) > 1 else ()
    return replace(data, files=each, sources=files.sources)


def read_labelled(path: Path) -> tuple[Any, NDArray[Any]]:
    return read_dataset(path, Reading(labelled=True)).pair


def _read_images(files: Files, reading: Reading) -> tuple[Dataset, list[int]]:
    labels = None if reading.labelled is False else files.folder_classes(reading.class_names)
    with about(files.place):
        _check_no_columns(reading)
        if labels is None and reading.labelled:
            raise InputError("its images have no labels: put each class in a folder of its name")
        folder = files.folder or Path()
        samples = images.read_images(folder, files.names, reading.image_shape, reading.colour)
    return Dataset(samples, None if labels is None else from_text(labels)), [1] * len(samples)


def _read_others(files: Files, reading: Reading) -> tuple[Dataset, list[int]]:
    """Tables or arrays, and how many samples each file has."""

    classes, (tables, pairs) = _classes(files, reading), _open_all(files, reading)
    if pairs:
        return _join_arrays(files.paths, pairs, classes, reading), [len(x) for x, _ in pairs]
    from ni1000.data.table import read_tables  # pandas is slow to import

    return read_tables(files.paths, tables, classes, reading)


def _read_recordings(files: Files, reading: Reading) -> tuple[Dataset, list[int]]:
    """Tables, arrays or WAV files as recordings, and how many each file has."""
    classes, (tables, pairs) = _classes(files, reading), _open_all(files, reading)
    if pairs:
        return recordings.of_arrays(files.paths, pairs, classes, reading)
    from ni1000.data.table import read_tables

    return recordings.of_tables(files.paths, *read_tables(files.paths, tables, classes, reading))


def _classes(files: Files, reading: Reading) -> Classes:
    """How to get each file's class from its name or its folder's, should the data have none."""
    if reading.labelled or reading.needs_no_labels:
        files.refuse_splits()
    if reading.needs_no_labels:
        return lambda: files.folder_classes(())
    if reading.labelled is False:
        return lambda: None
    return lambda: files.classes(reading.class_names, bool(reading.labelled))


def _open_all(files: Files, reading: Reading) -> tuple[list[bytes], list[arrays.Pair]]:
    tables, pairs, size = list[bytes](), list[arrays.Pair](), 0
    for path in files.paths:
        if isinstance(part := _open(path, reading), bytes):
            tables.append(part)
        else:
            pairs.append(part)
        with about(files.place):
            check_size(size := size + (len(part) if isinstance(part, bytes) else part[0].nbytes))
            if tables and pairs:
                raise InputError("some of the files are tables and some are not: give one kind")
    return tables, pairs


def _open(path: Path, reading: Reading) -> bytes | arrays.Pair:
    """A table's contents, or else the samples and any labels."""
    start = first_bytes(path)
    if path.suffix.lower() == ".npz" or (start.startswith(ZIP) and _has_arrays(path)):
        x, y = arrays.read_archive(path, reading)
    elif start.startswith(arrays.NPY):
        x, y = arrays.read_array(path, reading.labelled)
    else:
        with about(path):
            if images.is_image(path):
                other = (
                    "recordings are needed"
                    if reading.recordings
                    else "some of the other files are not"
                )
                raise InputError(f"it is an image, but {other}")
            if wav.is_wav(contents := unpacked(path)):
                x, y = wav.read_wav(path, contents, reading), None
            elif idx.is_idx(contents):
                x, y = idx.parse_images(contents), _idx_labels(path, reading.labelled)
            else:
                return contents
    with about(path):
        _check_no_columns(reading)
        if reading.recordings:
            return as_recordings(x, reading.sample_shape[0] if reading.sample_shape else None), y
        is_one = x.shape == reading.sample_shape and math.prod(x.shape[1:]) != x.size
        x = as_samples(x[None] if is_one else x, missing=reading.fills)
        if not len(x):
            raise InputError("there are no samples")
        if y is not None:
            may_lack = reading.needs_no_labels and y.dtype.kind == "f"
            index_labels(np.where(np.isnan(y), 0, y) if may_lack else y, len(x))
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
        labels = labels_by_file(names, [len(x) for x, _ in pairs])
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


def _idx_labels(path: Path, labelled: bool | None) -> NDArray[np.uint8] | None:
    beside = None if labelled is False else idx.labels_beside(path)
    if beside is None and labelled:
        raise InputError(
            "there are no labels beside it: those of NAME-images-idx3-ubyte must be in "
            "NAME-labels-idx1-ubyte, gzipped or not"
        )
    return None if beside is None else idx.read_idx(beside, 1)
