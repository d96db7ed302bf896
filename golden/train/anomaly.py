"""The trainer of anomaly detectors: prototypes of normal samples alone, with one radius.

A detector is an RCE model of one class. A sample that no prototype fires for is "unknown".
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ni1000.golden.defaults import DEFAULT_FALSE_ALARMS, NORMAL_CLASS, default_neurons
from ni1000.golden.front_end.encoding import FrontEnd
from ni1000.golden.front_end.recordings import distinct_names
from ni1000.golden.heads import learning
from ni1000.golden.kinds import kind_named
from ni1000.golden.layers.distance import nearest_distance
from ni1000.golden.threshold import alarm_radius
from ni1000.golden.train.examples import FOLDS, Examples, Mask, Vectors
from ni1000.golden.train.front_end.fitting import fit_front_ends
from ni1000.golden.train.front_end.frames import fit_frames
from ni1000.golden.train.heads import Fitted, Options
from ni1000.golden.train.heads.condense import condense
from ni1000.golden.train.progress import Progress
from ni1000.spec.arguments import REAL_TYPES, refusal
from ni1000.spec.errors import InputError
from ni1000.spec.formats import Integers
from ni1000.spec.kinds import Kind
from ni1000.spec.shape import Shape
from ni1000.support.text import some

MOST_PROTOTYPES = 256  # by default. More seldom help, and the rest of the core is left for faults
SAMPLES_EACH = 10  # a mean of several is steadier than one sample
ZOOM = 0.4  # of a table's usual scale, so that a fault has room before it is clipped
ENOUGH_HELD = 5000  # distances, to set the radius by
MOST_CLUSTERED = 20_000


@dataclass(frozen=True)
class Alike:
    """In place of labels: every sample is of this class."""

    name: str


def one_class(labels: Any) -> Alike:
    """A detector needs no labels. If it gets some, they must agree, and they name its class."""
    if len(names := distinct_names(labels)) > 1:
        raise InputError(
            "an anomaly detector learns from normal samples alone, but the labels are "
            f"{some(names)}: give only the normal ones, or no labels if all of these are normal"
        )
    return Alike(names[0] if names else NORMAL_CLASS)


def checked(options: dict[str, Any], layers: Any) -> dict[str, Any]:
    """``train``'s options, with a detector's kind and its share of false alarms."""
    if layers is not None or options.get("distances", 2) != 2:
        raise InputError(
            "an anomaly detector has no layers, as it has no labels to train them with"
        )
    if kind_named(options["kind"]) not in (Kind.RCE, Kind.CITYBLOCK):  # the second is the default
        raise refusal("kind", options["kind"], "rce for an anomaly detector")
    if options.get("max_radius") is not None:
        raise InputError("an anomaly detector takes false_alarms in place of max_radius")
    share: Any = options.get("false_alarms")
    share = DEFAULT_FALSE_ALARMS if share is None else share
    is_number = isinstance(share, REAL_TYPES)
    if not (is_number and 0 < share < 1):
        raise refusal("false_alarms", share, "a fraction above 0 and below 1, such as 0.01")
    return options | {"kind": "rce", "false_alarms": float(share)}


def shape(examples: Examples, options: Options) -> Shape:
    if examples.given < 2:
        raise InputError("there is only one sample, but an anomaly detector needs two or more")
    blank = Shape(options.bits, examples.width, 0, 1, Kind.RCE, 1)
    usual = min(MOST_PROTOTYPES, default_neurons(blank), math.ceil(examples.given / SAMPLES_EACH))
    return replace(blank, neurons=options.own.get("neurons") or max(usual, 1))


def fit(examples: Examples, shape: Shape, options: Options, step: Progress) -> Fitted:
    """Cluster the samples, and set the radius by some that a similar model has never seen."""
    rng = np.random.default_rng(options.seed)
    given = np.arange(len(examples.truth)) < examples.given
    front_end: FrontEnd
    if examples.timeline:
        front_end = fit_frames(examples, given, shape.bits)
        x = np.asarray(front_end.quantised(examples.samples, shape.bits))  # a byte for each band
    else:
        (front_end,) = fit_front_ends(examples, ~given, shape, rng, learns=True, zoom=ZOOM)
        x = front_end.quantise(examples.values, shape.bits)
    vectors = Vectors(x, examples.truth)

    def prototypes(rows: Mask) -> Integers:
        chosen = np.sort(rng.permutation(np.flatnonzero(rows))[:MOST_CLUSTERED])
        return condense(vectors[chosen], shape.neurons, shape.bits, rng, step).x

    weights = prototypes(given)
    if given.all():
        pairs = [(examples.apart_from(held), held) for held in _folds(examples, rng)]
        found = [
            nearest_distance(vectors.x[held], prototypes(rest))
            for rest, held in pairs
            if rest.any()
        ]
    else:
        found = [nearest_distance(vectors.x[~given], weights)]
    if not found:
        raise InputError("the windows all overlap, so none can be held out: record for longer")
    distances, share = np.concatenate(found), options.false_alarms
    radius = min(alarm_radius(distances, share), shape.radius_limit)
    blank = learning.blank_image(replace(shape, neurons=0), 1, radius)
    each = np.ones(len(weights), np.int64)
    image = replace(blank, weights=weights, label=0 * each, radius=each, count=each, decay=0 * each)
    image = learning.with_radius(image, radius)
    choices = {
        "max_radius": image.max_radius,
        "hold_out_samples": len(distances),
        "hold_out_false_alarms": float(np.mean(distances >= radius)),
    }
    return Fitted(front_end, image, None, choices)


def _folds(examples: Examples, rng: np.random.Generator) -> list[Mask]:
    """Fifths of the samples, or of the recordings or their time, until enough are held out."""
    count = len(examples.truth)
    groups = examples.timeline.groups(examples.truth) if examples.timeline else np.arange(count)
    fold = rng.permutation(groups.max() + 1)[groups] % FOLDS
    needed = min(math.ceil(ENOUGH_HELD * FOLDS / count), fold.max() + 1)
    return [fold == number for number in range(needed)]
