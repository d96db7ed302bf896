"""The examples and the layers of a model that learns from a teacher."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ni1000.golden.front_end.columns import in_order
from ni1000.golden.front_end.encoding import read_samples
from ni1000.golden.kinds import kind_named
from ni1000.golden.train.anomaly import Alike
from ni1000.golden.train.deep.grammar import parse
from ni1000.golden.train.deep.plan import plan
from ni1000.golden.train.examples import Examples
from ni1000.golden.train.guidance import Guidance
from ni1000.golden.train.intake import (
    check_examples,
    of_recordings,
    with_features,
    with_validation,
)
from ni1000.golden.train.progress import progress_bar
from ni1000.golden.train.request import Pair, Plan, Request
from ni1000.golden.train.teacher.classes import read_labels
from ni1000.golden.train.teacher.intake import Unjudged, consult
from ni1000.golden.train.teacher.runtime import Teacher
from ni1000.spec.layer_shape import LayerShape

log = logging.getLogger(__name__)

_UNKNOWN: Any = Alike("unknown")


def pupil_of(
    teacher: Teacher | Path, formula: Any, training: Pair, validation: Pair | None, request: Request
) -> Plan:
    """The user's layers or plain MLP, or else the teacher's layers, or else those of ``auto``."""
    if not isinstance(teacher, Teacher):
        teacher = Teacher(teacher)
    unjudged = _unjudged(training, validation, request)
    with progress_bar(request.progress, "Asking the teacher", delay=3) as step:
        examples = consult(teacher, formula, unjudged, request, step)
    guidance = examples.guidance
    assert guidance is not None
    examples = with_features(examples, request.features, not request.is_plain)
    own = _own_layers(examples, guidance, request)
    if request.is_plain:
        layers: tuple[LayerShape, ...] = ()
    elif own and request.spec is None:
        layers = own
    else:
        spec = "auto" if request.spec is None else request.spec
        examples, layers = plan(examples, spec, kind_named(request.others["kind"]))
    if not own or layers != own:
        return replace(examples, guidance=replace(guidance, start=None)), layers
    log.info("Training starts from the teacher's weights")
    return examples, layers


def _unjudged(training: Pair, validation: Pair | None, request: Request) -> Unjudged:
    columns, gaps = request.columns, np.zeros(0, bool)
    labels = [training[1], validation[1] if validation else None]
    if request.window["window_size"] is None:
        examples = check_examples(training[0], _UNKNOWN, "raw", columns.names)
        if validation:
            examples = with_validation(examples, (validation[0], _UNKNOWN), columns)
        if examples.coding:
            parts = [training[0], *([in_order(validation[0], columns)] if validation else [])]
            shape, coding = examples.sample_shape, examples.coding
            gaps = np.isnan(np.vstack([read_samples(x, shape, coding, (), False) for x in parts]))
    else:
        own, more = (_UNKNOWN if each is None else each for each in labels)
        given = training[0], own, validation and (validation[0], more), request.features, columns
        examples = of_recordings(*given, False, **request.window, has_classes=False)
        assert examples.timeline is not None
        found = np.split(examples.timeline.labelled.labels, [examples.given])
        labels = [None if each is None else part for each, part in zip(labels, found, strict=True)]
    counts = examples.given, len(examples.truth) - examples.given
    return Unjudged(examples, read_labels([*zip(labels, counts, strict=True)]), gaps)


def _own_layers(examples: Examples, guidance: Guidance, request: Request) -> tuple[LayerShape, ...]:
    """The teacher's, if the core has such layers and they would take the same inputs."""
    has_bands = examples.timeline and examples.timeline.windowing.bands
    if not (guidance.spec and guidance.start) or examples.features != "raw" or has_bands:
        return ()
    if (source := guidance.start.layers[0].shape.source).positions > 1:
        return parse(guidance.spec, source)
    return plan(examples, guidance.spec, kind_named(request.others["kind"]))[1]
