"""A user's samples and labels, checked, as examples to train on."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ni1000.golden.front_end.coding import Coding
from ni1000.golden.front_end.columns import Columns, column_titles, in_order
from ni1000.golden.front_end.encoding import read_samples
from ni1000.golden.front_end.features import canonical_name, needs_grey
from ni1000.golden.front_end.recordings import as_recordings, per_recording
from ni1000.golden.front_end.samples import as_samples, colour, grey, is_row
from ni1000.golden.front_end.sensor import check_rate
from ni1000.golden.front_end.tables import columns_of, has_text
from ni1000.golden.labels import are_measurements, class_indices, index_labels
from ni1000.golden.train.anomaly import Alike
from ni1000.golden.train.examples import Examples
from ni1000.golden.train.front_end.coding import code_table
from ni1000.golden.train.front_end.recordings import choose_windowing, make_timeline
from ni1000.spec.arguments import refusal
from ni1000.spec.errors import InputError
from ni1000.spec.formats import Integers
from ni1000.spec.packets import NONE
from ni1000.support.text import some


def check_examples(
    samples: ArrayLike,
    labels: ArrayLike,
    features: Any,
    column_names: Sequence[str] = (),
    has_layers: bool = False,
) -> Examples:
    features, coding = _features(features), Coding()
    if has_text(samples):
        columns = columns_of(samples)
        shape: tuple[int, ...] = (len(columns),)
    else:
        array = _for_features(as_samples(samples, missing=True), features, has_layers)
        shape = array.shape[1:]
        columns = list(array.reshape(len(array), math.prod(shape)).T) if is_row(shape) else []
    if columns:
        coding, array = code_table(columns, column_titles(column_names, len(columns)))
    names, truth = _classes(_spread(labels, len(array)), len(array))
    return Examples(array, truth, names, features, len(array), shape, coding)


def with_features(examples: Examples, features: Any, has_layers: bool) -> Examples:
    """Examples with raw features and their channels last, as these features need them."""
    if (features := _features(features)) == "raw" or examples.timeline:
        return examples
    array = _for_features(examples.samples, features, has_layers)
    is_first = examples.channels_first and array.shape == examples.samples.shape
    shape = array.shape[1:]
    return replace(
        examples, samples=array, features=features, sample_shape=shape, channels_first=is_first
    )


def _features(name: Any) -> str:
    if not isinstance(name, str):
        raise refusal("features", name, "text: 'raw', 'gradient' or a size like '16x16'")
    return canonical_name(name)


def _for_features(array: NDArray[Any], features: str, has_layers: bool) -> NDArray[Any]:
    if has_layers and features != "gradient":
        return colour(array)
    if features != "raw" and (array := grey(array)).ndim > 3:
        raise needs_grey(features, array.shape[1:])  # only layers take a resize with channels
    return array


def of_recordings(
    samples: Any,
    labels: Any,
    validation: tuple[Any, Any] | None,
    features: Any,
    columns: Columns,
    averaged: bool,
    window_size: Any,
    hop: Any,
    bands: Any,
    *,
    has_classes: bool = True,
) -> Examples:
    """Each window is a sample. Those of the ``validation`` data follow the others.

    Unless it ``has_classes``, the labels only say where a window may lie.
    """
    if not isinstance(features, str) or canonical_name(features) != "raw":
        raise refusal("features", features, "raw for recordings, which have bands in their place")
    recordings = as_recordings(samples, None, columns)
    windowing = choose_windowing(window_size, hop, bands, recordings.channels, averaged)
    parts = [(recordings, per_recording(_spread(labels, len(recordings)), len(recordings)))]
    if validation:
        with _about_validation():
            more = as_recordings(validation[0], recordings.channels, columns)
            check_rate(more.sample_rate, recordings.sample_rate, "that of the training data")
            parts.append((more, per_recording(_spread(validation[1], len(more)), len(more))))
    timeline = make_timeline(parts, columns, windowing)
    windows, found = timeline.labelled.windows, timeline.labelled.labels
    given = int(np.sum(windows.recording < len(recordings)))
    if not given or (validation and given == len(windows)):
        what = "validation" if given else "training"
        raise InputError(f"no window of the {what} data has one label throughout")
    found = found if has_classes else np.zeros(len(found))
    names, truth = _classes(found[:given], given)
    if validation:
        with _about_validation():
            truth = np.concatenate([truth, _known(found[given:], len(found) - given, names)])
    values = windows.values()
    return Examples(values, truth, names, "raw", given, values.shape[1:], timeline=timeline)


def as_pair(validation: Any, labels: Any = None) -> tuple[Any, Any]:
    """Its samples and its labels, or else these ``labels``."""
    try:
        samples, own = validation
    except (TypeError, ValueError):
        samples = own = None
    if isinstance(samples, str | None):  # a dict or a data frame unpacks into its keys
        raise refusal("validation", validation, "a pair of samples and labels")
    return samples, own if labels is None else labels


def with_validation(examples: Examples, pair: tuple[Any, Any], columns: Columns) -> Examples:
    with _about_validation():
        coding, shape = examples.coding, examples.sample_shape
        array = read_samples(in_order(pair[0], columns), shape, coding, columns.names)
        array = coding.apply(array) if coding else array
        truth = _known(_spread(pair[1], len(array)), len(array), examples.class_names)
    samples = np.concatenate([examples.samples, array])
    return replace(examples, samples=samples, truth=np.concatenate([examples.truth, truth]))


def _spread(labels: Any, count: int) -> Any:
    return np.full(count, labels.name, object) if isinstance(labels, Alike) else labels


def _classes(labels: Any, count: int) -> tuple[tuple[str, ...], Integers]:
    if labels is None:
        raise InputError("there are no labels: give them, or a teacher, or train with anomaly")
    names, truth = index_labels(labels, count)
    if are_measurements(names, np.bincount(truth), chosen=True):
        raise InputError(
            f"the labels have {len(names):,} values, such as {some(names)}, so are measurements "
            "and not classes: group them into classes"
        )
    return names, truth


def _known(labels: Any, count: int, classes: tuple[str, ...]) -> Integers:
    truth = class_indices(labels, count, classes, "none")
    if not count:
        raise InputError("there are no samples")
    if NONE in truth:
        unknown = [name for name in index_labels(labels, count)[0] if name not in classes]
        raise InputError(f"no training sample is of its class {some(unknown)}")
    return truth


@contextmanager
def _about_validation() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"the validation data: {error}") from error
