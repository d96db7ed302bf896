"""scikit-learn estimators. Each predicts with the integer model, so exactly as the core will."""

import numbers
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import (
    Tags,
    assert_all_finite,
    check_consistent_length,
    check_random_state,
    column_or_1d,
)
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import check_is_fitted, validate_data

from ni1000.golden.arrays import as_array
from ni1000.golden.defaults import DEFAULT_HIDDEN
from ni1000.golden.front_end.columns import Columns, names_of
from ni1000.golden.front_end.tables import has_text
from ni1000.golden.heads.learning import storing_all
from ni1000.golden.kinds import answer_stages, mlp_of, prototypes_of
from ni1000.golden.labels import class_indices, index_labels
from ni1000.golden.model_file import save_model
from ni1000.golden.notes import note
from ni1000.golden.quantise import sum_unit
from ni1000.golden.stages import Stages
from ni1000.golden.train import train
from ni1000.spec.arguments import refusal
from ni1000.spec.errors import InputError
from ni1000.spec.footprint import Footprint
from ni1000.spec.formats import DEFAULT_BITS, Floats
from ni1000.spec.kinds import Kind
from ni1000.spec.presets import PRESETS, default_preset

__all__ = ["CityBlockClassifier", "KNNClassifier", "PRCEClassifier", "RCEClassifier"]

Seed = int | np.random.RandomState | None


class _InputTypeError(InputError, TypeError):
    """Bad input for which scikit-learn's conventions require a ``TypeError``."""


@contextmanager
def _checking_input() -> Iterator[None]:
    """Raise the errors of scikit-learn's checks as ``InputError``, with the same messages."""
    try:
        yield
    except TypeError as error:
        raise _InputTypeError(str(error)) from error
    except (ValueError, OverflowError) as error:
        raise InputError(str(error)) from error


class _Classifier(ClassifierMixin, BaseEstimator):
    """The parameters are ``train``'s options, with ``random_state`` for its ``seed``."""

    _kind: ClassVar[str]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        samples, labels = self._labelled(X, y, reset=True)
        with _checking_input():
            self.classes_, truth = np.unique(labels, return_inverse=True)
        options = self.get_params()
        if options["layers"] is not None:
            options = {name: v for name, v in options.items() if not _is_default_size(name, v)}
        seed = options.pop("random_state")
        if seed is None or seed is np.random or isinstance(seed, np.random.RandomState):
            seed = check_random_state(seed).randint(2**31)
        if not isinstance(seed, numbers.Integral):
            raise refusal("random_state", seed, "an integer, a RandomState or None")
        model = train(samples, truth, kind=self._kind, seed=int(seed), **options)
        self.model_ = replace(
            model,
            class_names=_names(self.classes_),
            columns=Columns(names=tuple(getattr(self, "feature_names_in_", ())) or names_of(X)),
        )
        return self

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Each sample's best class, rejected or not. ``model_.classify`` has the verdicts."""
        best = self._stages(X)["class"]
        # Classes that were learned later come last in the model, but `classes_` is sorted.
        places = class_indices(
            self.model_.class_names, len(self.model_.class_names), _names(self.classes_)
        )
        return self.classes_[places[best]]

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy of ``predict``."""
        predicted = self.predict(X)
        with _checking_input():
            return accuracy_score(y, predicted, sample_weight=sample_weight)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file that the commands take. A pipeline's other steps are not in it."""
        check_is_fitted(self)
        save_model(self.model_, path)

    def _stages(self, samples: ArrayLike) -> Stages:
        check_is_fitted(self)
        vectors = self.model_.encode(self._checked(samples, reset=False))
        return answer_stages(self.model_.image, vectors)

    def _checked(self, X: ArrayLike, reset: bool) -> Any:
        """The samples after scikit-learn's checks. A data frame keeps its names and its types."""
        with _checking_input():
            if is_frame := hasattr(X, "iloc") and np.ndim(X) == 2:
                X = _with_names_of_one_type(X)
            if _is_text(X):
                X = X if is_frame else as_array("samples", X)
                return validate_data(self, X, reset=reset, skip_check_array=True)
            options = {"ensure_all_finite": "allow-nan", "ensure_min_samples": 1 + reset}
            options["allow_nd"] = self.get_params().get("layers") is not None
            checked = validate_data(self, X, reset=reset, **options)
        return X if is_frame else checked

    def _labelled(self, X: ArrayLike, y: ArrayLike, reset: bool) -> tuple[Any, NDArray[Any]]:
        with _checking_input():
            if y is None:
                raise InputError("a classifier requires y to be passed, but the target y is None")
            labels = column_or_1d(y, warn=True)
            assert_all_finite(labels, input_name="y")
            check_classification_targets(labels)
        samples = self._checked(X, reset)
        with _checking_input():
            check_consistent_length(samples, labels)
        return samples, labels


def _is_default_size(name: str, value: Any) -> bool:
    """Whether this is a size that does not apply with layers, and has its default value."""
    defaults = {"hidden": DEFAULT_HIDDEN, "ensemble": 1}
    return isinstance(value, int) and defaults.get(name) == value


def _names(classes: NDArray[Any]) -> tuple[str, ...]:
    names, places = index_labels(classes, len(classes))
    return tuple(names[place] for place in places)


def _is_text(samples: Any) -> bool:
    try:
        return has_text(samples)
    except InputError:  # scikit-learn's own check then words the error
        return False


def _with_names_of_one_type(frame: Any) -> Any:
    """scikit-learn refuses a data frame in which only some of the names are text."""
    is_mixed = len({isinstance(name, str) for name in frame.columns}) > 1
    return frame.rename(columns=str) if is_mixed else frame


class CityBlockClassifier(_Classifier):
    """The City Block MLP."""

    _kind = "cityblock"

    def __init__(
        self,
        *,
        hidden: int = DEFAULT_HIDDEN,
        ensemble: int = 1,
        inputs: int | None = None,
        layers: str | None = None,
        distances: int = 2,
        bits: int = DEFAULT_BITS,
        random_state: Seed = 0,
    ) -> None:
        self.hidden = hidden
        self.ensemble = ensemble
        self.inputs = inputs
        self.layers = layers
        self.distances = distances
        self.bits = bits
        self.random_state = random_state

    def decision_function(self, X: ArrayLike) -> Floats:
        """The core's sums, as log-odds. With two classes, the second minus the first."""
        sums = self._sums(X)
        return sums[:, 1] - sums[:, 0] if len(self.classes_) == 2 else sums

    def predict_proba(self, X: ArrayLike) -> Floats:
        """The softmax of the core's sums."""
        return softmax(self._sums(X), axis=1)

    def _sums(self, samples: ArrayLike) -> Floats:
        return self._stages(samples)["sums"] / sum_unit(mlp_of(self.model_.image))


class _PrototypeClassifier(_Classifier):
    neurons: int | None

    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Learn more samples, as the core does. The first call is ``fit``, and fixes the scaling.

        A new label adds a class, whether or not ``classes`` listed it.
        """
        if not hasattr(self, "model_"):
            self.fit(X, y)
            return self if classes is None else self._with_classes(classes)
        samples, labels = self._labelled(X, y, reset=False)
        model, image = self.model_, prototypes_of(self.model_.image)
        if image.kind is Kind.KNN:
            model = replace(model, image=storing_all(image))
        # This is Config.capacity_for, but also for a model that is too wide for the preset.
        capacity = self.neurons or Footprint(PRESETS[default_preset(image.shape)], image.shape).room
        model, lessons = model.learn(samples, labels, capacity=capacity)
        if lessons.full.any():
            note(
                f"{lessons.full.sum():,} samples were not stored, as {capacity:,} neurons are full"
            )
        self._with_classes(labels)
        self.model_ = model.count(samples, labels) if image.uses_counts else model
        return self

    def _with_classes(self, labels: ArrayLike) -> Self:
        with _checking_input():
            self.classes_ = unique_labels(self.classes_, labels)
        return self


class _RadiusClassifier(_PrototypeClassifier):
    def __init__(
        self,
        *,
        neurons: int | None = None,
        max_radius: int | None = None,
        layers: str | None = None,
        distances: int = 2,
        bits: int = DEFAULT_BITS,
        random_state: Seed = 0,
    ) -> None:
        self.neurons = neurons
        self.max_radius = max_radius
        self.layers = layers
        self.distances = distances
        self.bits = bits
        self.random_state = random_state


class RCEClassifier(_RadiusClassifier):
    """Prototypes that each give their class to the samples within their radius."""

    _kind = "rce"


class PRCEClassifier(_RadiusClassifier):
    """Prototypes whose kernels add up to each class's density."""

    _kind = "prce"


class KNNClassifier(_PrototypeClassifier):
    """A vote of the nearest prototypes."""

    _kind = "knn"

    def __init__(
        self,
        *,
        neurons: int | None = None,
        neighbours: int = 1,
        layers: str | None = None,
        distances: int = 2,
        bits: int = DEFAULT_BITS,
        random_state: Seed = 0,
    ) -> None:
        self.neurons = neurons
        self.neighbours = neighbours
        self.layers = layers
        self.distances = distances
        self.bits = bits
        self.random_state = random_state
