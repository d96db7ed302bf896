"""A classifier: a front end, class names and the image that the core runs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ni1000.golden.arrays import as_array
from ni1000.golden.front_end.columns import Columns
from ni1000.golden.front_end.encoding import FrontEnd, RawRuns
from ni1000.golden.front_end.section import section_of
from ni1000.golden.front_end.sensor import Sensor
from ni1000.golden.front_end.windows import Windows
from ni1000.golden.heads import learning
from ni1000.golden.kinds import answer_stages, is_detector, kind_named, mlp_of, prototypes_of
from ni1000.golden.labels import class_indices, extend_classes
from ni1000.golden.lazy import Rows
from ni1000.golden.stages import Stages
from ni1000.spec.arguments import as_flag, as_integer, refusal
from ni1000.spec.config import Config
from ni1000.spec.errors import InputError
from ni1000.spec.families.mlp import MlpImage
from ni1000.spec.formats import DEFAULT_BITS, MARGIN, MAX_BITS, MIN_BITS, Integers
from ni1000.spec.image import Image
from ni1000.spec.shape import MAX_INPUTS, MAX_NEIGHBOURS, MAX_NEURONS, Shape
from ni1000.spec.words import check_range

LONG_NAME = 256

Samples = ArrayLike | Windows


@dataclass(frozen=True, eq=False, kw_only=True)
class Answers:
    """What the core, or the integer model, says about each of a batch of samples."""

    labels: NDArray[np.str_]
    classes: Integers
    verdicts: Integers
    margins: Integers | None
    scores: Integers | None
    distances: Integers | None
    prototypes: Integers | None
    prototype_classes: Integers | None


@dataclass(frozen=True, eq=False, kw_only=True)
class Lessons:
    """What came of learning each of a batch of samples."""

    shrunk: Integers
    committed: NDArray[np.bool_]
    full: NDArray[np.bool_]


class HoldOut(NamedTuple):
    """The integer model's score on the samples that training held out."""

    samples: int
    accuracy: float


@dataclass(frozen=True, eq=False, kw_only=True)
class Model:
    """A classifier, from ``train``, ``blank_model`` or ``load_model``."""

    front_end: FrontEnd
    class_names: tuple[str, ...]
    image: Image
    columns: Columns = field(default_factory=Columns)
    hold_out: HoldOut | None = None  # internal; a model that has since been taught has none

    def __post_init__(self) -> None:
        shape = self.image.shape
        if self.front_end.inputs != shape.width:
            raise InputError(
                f"the front end gives {self.front_end.inputs} inputs, not {shape.width}"
            )
        if not len(set(self.class_names)) == len(self.class_names) == shape.classes:
            raise InputError(f"the model needs {shape.classes} distinct class names")
        names, width = self.columns.names, math.prod(self.front_end.sample_shape)
        if names and not len(set(names)) == len(names) == width:
            raise InputError(f"the model needs {width} distinct column names, or none")
        texts = [self.class_names, names, [self.columns.label], self.columns.left_out.values()]
        for name in chain(*texts, *self.front_end.coding.categories.values()):
            if name.endswith("\0"):
                raise InputError(f"the name {name!r} ends in a NUL, which a model file cannot hold")
        check_range("label_place", self.columns.label_place, -1, width)
        for place in self.columns.left_out:
            check_range("left_out_places", place, 0, width + len(self.columns.left_out))
        if self.columns.decimal not in ("", ".", ","):
            raise refusal("decimal", self.columns.decimal, "a point, a comma or empty")
        if self.hold_out and not (self.hold_out.samples > 0 and 0 <= self.hold_out.accuracy <= 1):
            raise refusal("the hold-out", tuple(self.hold_out), "a count and a fraction")

    @property
    def kind(self) -> str:
        return self.image.shape.kind.name.lower()

    @property
    def bits(self) -> int:
        return self.image.shape.bits

    @property
    def inputs(self) -> int:
        """The length of the vectors that the core takes."""
        return self.image.shape.width

    @property
    def neurons(self) -> int:
        """The hidden units, or the prototypes so far."""
        return self.image.shape.neurons

    @property
    def layers(self) -> str:
        """The layers before the head, as ``--layers`` takes them. Empty if there are none."""
        return ",".join(map(str, self.image.shape.layers))

    @property
    def threshold(self) -> int | None:
        """The least margin that an MLP accepts, or the distance at which a sample is an anomaly."""
        if is_detector(self.image):
            return int(prototypes_of(self.image).radius.max())
        return self.image.threshold if isinstance(self.image, MlpImage) else None

    @property
    def window_size(self) -> int | None:
        """The readings in a sample, for a model of recordings."""
        return self.front_end.windowing.size if isinstance(self.front_end, Sensor) else None

    @property
    def hop(self) -> int | None:
        """The readings from the start of one window to that of the next."""
        return self.front_end.windowing.hop if isinstance(self.front_end, Sensor) else None

    def capacity(self, config: Config) -> int:
        """The most prototypes of this model that a core holds, beside any layers."""
        if not isinstance(config, Config):
            raise refusal("config", config, "a Config, such as driver.config")
        return config.capacity_for(prototypes_of(self.image).shape)

    def image_for(self, config: Config | None) -> Image:
        """Internal: the image, with its front end if the core holds that or ``config`` is None."""
        if not self.front_end.scaling or (config and not config.coefficients):
            return self.image
        whole = replace(self.image, front_end=section_of(self.front_end))
        return self.image if config and config.misfit(whole.shape) else whole

    def with_threshold(self, threshold: int) -> "Model":
        """The same model, with another ``threshold``."""
        if is_detector(self.image):
            return replace(self, image=learning.with_radius(prototypes_of(self.image), threshold))
        image = mlp_of(self.image)
        threshold = as_integer("threshold", threshold, MARGIN.min, MARGIN.max)
        return replace(self, image=replace(image, threshold=threshold))

    def _taught(self, image: Image, class_names: tuple[str, ...]) -> "Model":
        """The model after lessons. If they changed it, its hold-out no longer describes it."""
        images = (replace(each, front_end=None).encode() for each in (self.image, image))
        hold_out = self.hold_out if self.hold_out and len(set(images)) == 1 else None
        return replace(self, class_names=class_names, image=image, hold_out=hold_out)

    def windows(self, recordings: Any) -> Windows:
        """The windows that a model of recordings answers, in the order of its answers."""
        if not isinstance(self.front_end, Sensor):
            raise InputError("the model takes no recordings, as it was trained with no window_size")
        return self.front_end.samples_of(recordings, self.columns)

    def encode(self, samples: Samples) -> Integers:
        """The integer vectors that the core takes for these samples: samples x inputs.

        A data frame's columns are matched by name, if the model has names. A ``DataWarning`` tells
        of missing values, unseen categories, and samples far from the model's range.
        """
        samples = self.front_end.samples_of(samples, self.columns)
        return self.front_end.encode(samples, self.bits, self.columns.names)

    def _vectors(self, samples: Samples) -> Rows:
        """As ``encode``, but the result may be ``Lazy``: take a few of its rows at a time."""
        samples = self.front_end.samples_of(samples, self.columns)
        return self.front_end.vectors(samples, self.bits, self.columns.names)

    def _raw_runs(self, samples: Samples) -> RawRuns:
        """The samples as a core's front end takes them."""
        return self.front_end.raw_runs(self.front_end.samples_of(samples, self.columns))

    def _labelled(self, samples: Samples, labels: Any) -> tuple[Integers, Any]:
        """Vectors with a label each. A recording's windows with no single label are left out."""
        samples, labels = self.front_end.labelled(samples, labels, self.columns)
        return self.encode(samples), labels

    def classify(self, samples: Samples) -> Answers:
        """Classify with the integer model, exactly as the core does."""
        return to_answers(self.class_names, answer_stages(self.image, self._vectors(samples)))

    def learn(
        self, samples: Samples, labels: ArrayLike | None, *, capacity: int = MAX_NEURONS
    ) -> tuple["Model", Lessons]:
        """The model after learning, exactly as in a core that holds ``capacity`` prototypes.

        A new label adds a class. With ``None`` for the labels, the samples are counter-examples.
        """
        image, (x, labels) = prototypes_of(self.image), self._labelled(samples, labels)
        capacity = as_integer("capacity", capacity, 0, MAX_NEURONS)
        names, indices = extend_classes(labels, len(x), self.class_names)
        image, lessons = learning.learn(image, x, indices, capacity)
        return self._taught(image, names), to_lessons(lessons)

    def count(self, samples: Samples, labels: ArrayLike, *, restart: bool = False) -> "Model":
        """The model after a counting pass, exactly as in a core."""
        image, (x, labels) = prototypes_of(self.image), self._labelled(samples, labels)
        indices = class_indices(labels, len(x), self.class_names, "all")
        image, _ = learning.count(image, x, indices, as_flag("restart", restart))
        return self._taught(image, self.class_names)


def blank_model(
    inputs: int,
    class_names: Sequence[object],
    *,
    kind: str = "rce",
    bits: int = DEFAULT_BITS,
    neighbours: int = 1,
    min_radius: int = learning.DEFAULT_MIN_RADIUS,
    max_radius: int | None = None,
    store_all: bool = False,
) -> Model:
    """A model with no prototypes, for samples that are on the core's scale already.

    With ``store_all``, a ``knn`` model stores every sample that it is taught.
    """
    if as_array("class_names", class_names).ndim != 1:
        raise refusal("class_names", class_names, "a list of names")
    names, _ = extend_classes(np.asarray(class_names, object), len(class_names), ())
    if not kind_named(kind).family.learns:
        raise InputError(f"a model of kind {kind} cannot start blank, as it does not learn")
    bits = as_integer("bits", bits, MIN_BITS, MAX_BITS)
    inputs = as_integer("inputs", inputs, 1, MAX_INPUTS)
    limits = kind_named(kind).neighbour_limits(MAX_NEIGHBOURS)
    neighbours = as_integer("neighbours", neighbours, *limits)
    shape = Shape(bits, inputs, 0, len(class_names), kind_named(kind), neighbours)
    zeros = np.zeros(shape.inputs)
    front_end = FrontEnd(features="raw", sample_shape=zeros.shape, offset=zeros, scale=zeros + 1)
    largest = shape.radius_limit if max_radius is None else max_radius
    min_radius = as_integer("min_radius", min_radius, 1, shape.radius_limit)
    largest = as_integer("max_radius", largest, min_radius, shape.radius_limit)
    image = learning.blank_image(shape, min_radius, largest)
    if as_flag("store_all", store_all):
        learning.check_can_store_all(shape.kind, max_radius)
        image = learning.storing_all(image)
    return Model(front_end=front_end, class_names=names, image=image)


def to_answers(class_names: Sequence[str], stages: Stages) -> Answers:
    # An array of text would give every sample room for the longest name.
    names = np.array(class_names, object if max(map(len, class_names)) > LONG_NAME else str)
    return Answers(
        labels=names[stages["class"]],
        classes=stages["class"],
        verdicts=stages["verdict"],
        margins=stages.get("margin"),
        scores=stages.get("scores"),
        distances=stages.get("distances"),
        prototypes=stages.get("prototypes"),
        prototype_classes=stages.get("prototype_classes"),
    )


def to_lessons(stages: Stages) -> Lessons:
    return Lessons(
        shrunk=stages["changed"], committed=stages["committed"] != 0, full=stages["full"] != 0
    )
