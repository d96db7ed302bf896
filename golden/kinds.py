"""Runs the integer model of any kind, by dispatching to its family's head."""

from importlib import import_module
from types import ModuleType

import numpy as np

from ni1000.golden.layers import stack
from ni1000.golden.lazy import Rows
from ni1000.golden.stages import COLUMNS, Stages, concatenate
from ni1000.spec.arguments import refusal
from ni1000.spec.errors import InputError
from ni1000.spec.families.mlp import MlpImage
from ni1000.spec.families.prototypes import PrototypeImage
from ni1000.spec.formats import Integers
from ni1000.spec.image import Image
from ni1000.spec.kinds import KINDS, Kind
from ni1000.spec.shape import Per

BLOCK_ACTIVATIONS = 1 << 20


def kind_named(name: str) -> Kind:
    if not isinstance(name, str) or name.lower() not in KINDS:
        raise refusal("kind", name, f"one of {', '.join(KINDS)}")
    return KINDS[name.lower()]


def head_of(image: Image) -> ModuleType:
    """The module of ``golden.heads`` that computes this image's answers."""
    return import_module(f"ni1000.golden.heads.{image.shape.kind.family.name}")


def mlp_of(image: Image) -> MlpImage:
    """Return the image if it is an MLP's, and otherwise raise ``InputError``."""
    if not isinstance(image, MlpImage):
        kind = image.shape.kind.name.lower()
        raise InputError(
            f"the model is of kind {kind}, but only an MLP has a reject threshold, and only an "
            "anomaly detector that has been taught no other class has a radius to tune"
        )
    return image


def is_detector(image: Image) -> bool:
    """Whether it is an anomaly detector: RCE of one class, so any other sample is "unknown"."""
    shape = image.shape
    return shape.kind is Kind.RCE and shape.classes == 1 and shape.neurons > 0


def prototypes_of(image: Image) -> PrototypeImage:
    """Return the image if it holds prototypes, and otherwise raise ``InputError``."""
    if not isinstance(image, PrototypeImage):
        title = image.shape.kind.family.title
        raise InputError(f"the model is {title}, which has no prototypes: train rce, prce or knn")
    return image


def stages(image: Image, x: Integers) -> Stages:
    """Everything that the core can report about each row of ``x``."""
    head = head_of(image)
    if not image.layers:
        return head.stages(image, x)
    found, hidden = stack.stages(image, x)
    return found | head.stages(image, head.take(hidden, image.bits))


def head_inputs(image: Image, x: Rows) -> Integers:
    """What the head takes for each row of ``x``."""
    if not image.layers:
        return np.asarray(x)
    return head_of(image).take(stack.activations(image, x), image.bits)


def answer_stages(image: Image, x: Rows) -> Stages:
    """Like ``stages``, without those that have a value for each neuron, to save memory."""
    shape = image.shape
    step = max(1, BLOCK_ACTIVATIONS // max(shape.neurons, shape.inputs, shape.classes))
    blocks = []
    for start in range(0, max(len(x), 1), step):
        found = head_of(image).stages(image, head_inputs(image, x[start : start + step]))
        blocks.append({name: found[name] for name in found if COLUMNS.get(name) != Per.NEURON})
    return concatenate(blocks)
