"""Files as recordings, and recordings as a model's windows."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ni1000.data.arrays import Pair
from ni1000.data.file_labels import labels_by_file
from ni1000.data.reading import Classes, Dataset, Reading
from ni1000.data.source import about
from ni1000.golden.front_end.recordings import (
    Recordings,
    check_recording,
    label_runs,
    per_recording,
)
from ni1000.golden.front_end.sensor import check_rate
from ni1000.golden.front_end.windows import Labelled
from ni1000.golden.model import Model
from ni1000.spec.errors import InputError


def of_tables(paths: Sequence[Path], data: Dataset, sizes: list[int]) -> tuple[Dataset, list[int]]:
    """Each file is one recording."""
    cuts = np.cumsum(sizes)[:-1]
    each = np.split(data.samples, cuts)
    with about(paths[0]):
        check_recording(each[0], each[0].shape[1], "it", False)
    labels = None if data.labels is None else np.split(data.labels, cuts)
    return replace(data, samples=Recordings(each), labels=labels), [1] * len(sizes)


def of_arrays(
    paths: Sequence[Path], pairs: Sequence[Pair], classes: Classes, reading: Reading
) -> tuple[Dataset, list[int]]:
    """The recordings of arrays or WAV files, and how many each file has."""
    first, labels = pairs[0][0], list[Any]()
    rate, whose = reading.sample_rate, "the model's"
    for path, (own, given) in zip(paths, pairs, strict=True):
        with about(path):
            check_recording(own.each[0], first.channels, "it", False)
            check_rate(own.sample_rate, rate, whose)
            if not rate:
                rate, whose = own.sample_rate, f"that of {path}"
            if (given is None) != (pairs[0][1] is None):
                raise InputError(f"only one of it and {paths[0]} has labels")
            if given is not None:
                label_runs(given, np.array([*map(len, own.each)]))  # to name the file at fault
                labels += per_recording(given, len(own))
    sizes = [len(own) for own, _ in pairs]
    if not labels and (names := classes()):
        labels = labels_by_file(names, sizes).tolist()
    if not labels and reading.labelled:
        raise InputError(f"{paths[0]}: it has no label: put each class in a folder of its name")
    each = [one for own, _ in pairs for one in own.each]
    return Dataset(Recordings(each, rate), labels or None), sizes


def in_windows(data: Dataset, model: Model) -> Dataset:
    """A sample for each window. If there are labels, a window must have one throughout."""
    windows, labels = model.windows(data.samples), None
    if data.labels is not None:
        labelled = Labelled.of(windows, data.labels)
        windows, labels = labelled.windows, labelled.labels
    files = tuple(data.files[number] for number in windows.recording)
    return replace(data, samples=windows, labels=labels, files=files)
