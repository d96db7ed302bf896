"""The models that the search may train, in ladders from the smallest to the largest."""

import logging
import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import Any

import joblib
import numpy as np

from ni1000.golden.front_end.columns import Columns
from ni1000.golden.model_file import to_arrays
from ni1000.golden.notes import DataWarning
from ni1000.golden.train.deep.plan import plan
from ni1000.golden.train.examples import Examples
from ni1000.golden.train.heads import trainer_of
from ni1000.golden.train.intake import check_examples, of_recordings
from ni1000.golden.train.training import WINDOW_OPTIONS, check_options, train_and_score
from ni1000.spec.errors import InputError
from ni1000.spec.kinds import KINDS, Kind
from ni1000.spec.shape import Shape
from ni1000.studies.spread import Arrays

BITS = (3, 4, 5, 8)
LAYER_LANES = ((3, 1), (4, 1), (5, 2))  # bits and distances; few, as layers are slow to train
HIDDEN = (4, 6, 8, 12, 16, 24, 32, 48, 64, 128, 256)
PROTOTYPES_A_CLASS = (1, 2, 4, 8, 16, 32, 64, 128)
MOST_PROTOTYPES = 1024
LAYER_SHARES = (1 / 8, 1 / 4, 1 / 2, 1)  # of the neurons that --layers auto gives each layer


@dataclass(frozen=True, eq=False, repr=False)
class Data:
    """What every run trains on."""

    samples: Any
    labels: Any
    validation: tuple[Any, Any] | None = None
    columns: Columns = field(default_factory=Columns)
    options: Mapping[str, Any] = field(default_factory=dict)  # features, and those of recordings

    @cached_property
    def _digest(self) -> str:
        return joblib.hash((self.samples, self.labels, self.validation, self.columns, self.options))

    def __repr__(self) -> str:
        return f"Data({self._digest})"

    def __sizeof__(self) -> int:
        """joblib sends a large argument to a cluster once, and a small one with every run."""
        return 1 << 20


@dataclass(frozen=True)
class Recipe:
    options: tuple[tuple[str, Any], ...]  # for ``train``
    shape: Shape  # the largest that it may give

    def __str__(self) -> str:
        return " ".join(f"--{name} {value}" for name, value in self.options)


Ladder = list[Recipe]


def ladders(data: Data) -> tuple[list[Ladder], list[Ladder]]:
    """The ladders of plain models, and those of models with layers.

    The rungs of a ladder share their kind, bits and distances, and differ in their neurons.
    """
    examples, refusals = _examples(data), list[InputError]()
    if (classes := len(examples.class_names)) < 2:
        raise InputError("every sample is of one class, so there is no accuracy to search by")

    def ladder(rungs: Iterator[dict[str, Any]], **common: Any) -> Ladder:
        found = []
        for rung in rungs:
            try:
                found.append(_recipe(examples, common | rung))
            except InputError as error:  # such as too many inputs for a model with no layers
                refusals.append(error)
        return found

    plain, layered = [], []
    sizes = [classes * n for n in PROTOTYPES_A_CLASS if classes * n <= MOST_PROTOTYPES]
    sizes = [each for each in sizes if each < 2 * examples.given]
    for bits, (name, kind) in product(() if examples.timeline else BITS, KINDS.items()):
        if kind.family.learns:
            plain.append(ladder(({"neurons": n} for n in sizes), kind=name, bits=bits))
        for distances in () if kind.family.learns else (1, 2):
            rungs = ({"hidden": n} for n in HIDDEN)
            plain.append(ladder(rungs, kind=name, bits=bits, distances=distances))
    for bits, distances in LAYER_LANES:
        layered.append(ladder(_nets(examples), kind="cityblock", bits=bits, distances=distances))
    if not any(plain + layered):
        raise refusals[0]
    return plain, layered


def train(data: Data, recipe: Recipe, seed: int) -> Arrays:
    """The arrays of the model's file, and how many samples its hold-out was drawn from."""
    options = {"features": "raw", "augment": "auto", **data.options, **dict(recipe.options)}
    with quietly():
        model, fitted = train_and_score(
            data.samples, data.labels, data.validation, False, data.columns, seed=seed, **options
        )
    if model.hold_out is None:
        raise InputError("every class has only one sample, so none can be held out")
    return to_arrays(model) | {"drawn_from": np.array(fitted.choices["samples"])}


def _examples(data: Data) -> Examples:
    features = data.options.get("features", "raw")
    window: dict[str, Any] = {name: data.options.get(name) for name in WINDOW_OPTIONS}
    if window["window_size"] is not None:
        pair = data.samples, data.labels
        return of_recordings(*pair, data.validation, features, data.columns, False, **window)
    if needless := [name for name, value in window.items() if value is not None]:
        raise InputError(f"{needless[0]} is for recordings, so needs window_size")
    return check_examples(data.samples, data.labels, features, data.columns.names)


def _nets(examples: Examples) -> Iterator[dict[str, Any]]:
    """The net of ``--layers auto``, with a share of each layer's neurons."""
    with quietly():
        resized, layers = plan(examples, "auto", Kind.CITYBLOCK)
    resize = {"features": resized.features} if resized.features != examples.features else {}
    for share in LAYER_SHARES:
        items = (
            re.sub(r"\d+", str(max(round(each.neurons * share), 2)), str(each), count=1)
            for each in layers
        )
        yield {"layers": ",".join(items), **resize}


def _recipe(examples: Examples, options: dict[str, Any]) -> Recipe:
    given = dict(options)
    if "layers" in given:
        resized = replace(examples, features=given.pop("features", examples.features))
        examples, given["layers"] = plan(resized, given["layers"], Kind.CITYBLOCK)
    checked = check_options(examples, seed=0, augment="auto", **given)
    return Recipe(tuple(options.items()), trainer_of(checked.kind).shape(examples, checked))


@contextmanager
def quietly() -> Iterator[None]:
    """Most of the models are too small, and the trainer's notes on each would be noise."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore", category=DataWarning):
            yield
    finally:
        logging.disable(logging.NOTSET)
