"""RCE, PRCE and nearest neighbour in integers. The hardware must equal this, bit for bit."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ni1000.golden.layers import floats
from ni1000.golden.layers.dense import to_lanes
from ni1000.golden.layers.distance import city_block
from ni1000.golden.rounding import narrow, saturate
from ni1000.golden.stages import Stages
from ni1000.spec import formats
from ni1000.spec.families.prototypes import PrototypeImage
from ni1000.spec.formats import Floats, Integers
from ni1000.spec.kinds import Kind
from ni1000.spec.layer_shape import LayerShape
from ni1000.spec.packets import NONE, Verdict

_TABLE = formats.kernel_table()


def kernel(distance: Integers, decay: Integers, shift: int) -> Integers:
    """``2**-t``, where ``t`` is ``decay * distance``, scaled by ``shift``.

    A table gives the power for the fraction of ``t``, and a right shift applies its whole part.
    """
    halvings = narrow(decay.astype(np.int64) * distance, shift, formats.KERNEL_INPUT)
    whole, fraction = np.divmod(halvings, formats.KERNEL_INPUT.one)
    return _TABLE[fraction] >> whole


def densities(image: PrototypeImage, distance: Integers) -> Integers:
    """PRCE's scores, ``sum(count * exp(-decay * distance))`` for each class."""
    terms = image.count.astype(np.int64) * kernel(distance, image.decay, image.decay_shift)
    sums = [terms[:, image.label == label].sum(axis=1) for label in range(image.classes)]
    return saturate(np.stack(sums, axis=1), formats.DENSITY)


def nearest(image: PrototypeImage, distance: Integers, preferred: NDArray[np.bool_]) -> Stages:
    """The first ``neighbours`` prototypes: preferred ones, then by distance, class and index."""
    rank = (~preferred * image.shape.radius_limit + distance) * image.classes + image.label
    order = np.argsort(rank, axis=1, kind="stable")[:, : image.neighbours]
    found = {
        "distances": np.take_along_axis(distance, order, axis=1),
        "prototypes": order,
        "prototype_classes": image.label.astype(np.int64)[order],
    }
    missing = ((0, 0), (0, image.neighbours - order.shape[1]))
    return {name: np.pad(values, missing, constant_values=NONE) for name, values in found.items()}


def vote(labels: Integers) -> tuple[Integers, NDArray[np.bool_]]:
    """The commonest class of each row, the earliest in a tie, and whether there was a tie."""
    votes = (labels[:, :, None] == labels[:, None, :]).sum(axis=2) * (labels != NONE)
    most = votes.max(axis=1, keepdims=True)
    winner = np.take_along_axis(labels, votes.argmax(axis=1, keepdims=True), axis=1)
    return winner[:, 0], ((votes == most) & (labels != winner)).any(axis=1)


def answer(image: PrototypeImage, distance: Integers) -> Stages:
    """The stages that follow from the distances of each sample to each prototype."""
    fires = distance < image.radius.astype(np.int64)
    found = {"minus": distance, "fires": fires.astype(np.int8)}
    found |= nearest(image, distance, fires if image.kind is Kind.RCE else np.ones_like(fires))
    best, uncertain = vote(found["prototype_classes"])
    unknown = best == NONE
    if image.kind is Kind.RCE:
        unknown = ~fires.any(axis=1)
        uncertain = (fires & (image.label != best[:, None])).any(axis=1)
    elif image.kind is Kind.PRCE:
        found["scores"] = scores = densities(image, distance)
        unknown = ~scores.any(axis=1)
        uncertain = (scores == scores.max(axis=1, keepdims=True)).sum(axis=1) > 1
        best = np.where(unknown, best, scores.argmax(axis=1))
    verdict = np.select(
        [unknown, uncertain], [Verdict.UNKNOWN, Verdict.UNCERTAIN], Verdict.IDENTIFIED
    )
    return found | {"class": np.where(best == NONE, 0, best), "verdict": verdict}


def take(hidden: Integers, bits: int) -> Integers:
    """Prototypes run on the lanes, like one more layer."""
    return to_lanes(hidden, bits)


def float_take(layer: LayerShape, hidden: Floats, bits: int) -> Floats:
    return floats.to_lanes(layer, hidden, bits)


def stages(image: PrototypeImage, x: Integers) -> Stages:
    """Everything that the core can report about each row of ``x``."""
    if not image.layers:
        image.shape.check_inputs(x)
    return answer(image, city_block(x, image.weights))


def float_stages(image: PrototypeImage, x: Floats) -> dict[str, NDArray[Any]]:
    """The distances of inputs that are not rounded, and the class that those give."""
    distances = city_block(x, image.weights)
    best = answer(image, np.rint(distances).astype(np.int64))["class"]
    return {"minus": distances, "class": best}


def saturated(image: PrototypeImage, x: Integers, found: Stages) -> dict[str, NDArray[np.bool_]]:
    """A distance is exact, so nothing that the report compares can saturate."""
    return {}
