"""The examples and the layers of a model that learns from a teacher."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

from ni1000.golden.kinds import kind_named
from ni1000.golden.train.anomaly import Alike
from ni1000.golden.train.deep.grammar import parse
from ni1000.golden.train.deep.plan import plan
from ni1000.golden.train.examples import Examples
from ni1000.golden.train.guidance import Guidance
from ni1000.golden.train.heads import MAX_SEED
from ni1000.golden.train.intake import (
    check_examples,
    of_recordings,
    with_features,
    with_validation,
)
from ni1000.golden.train.progress import progress_bar
from ni1000.golden.train.request import Pair, Plan, Request
from ni1000.golden.train.teacher.intake import consult
from ni1000.golden.train.teacher.runtime import Teacher
from ni1000.spec.arguments import as_integer, path_text
from ni1000.spec.layer_shape import LayerShape

log = logging.getLogger(__name__)

_UNKNOWN: Any = Alike("unknown")


def pupil_of(
    teacher: Any, formula: Any, training: Pair, validation: Pair | None, request: Request
) -> Plan:
    """The user's layers or plain MLP, or else the teacher's layers, or else those of ``auto``.

    ``teacher`` is a ``Teacher``, or its file's name.
    """
    if not isinstance(teacher, Teacher):
        teacher = Teacher(Path(path_text("teacher", teacher)))
    seed = as_integer("seed", request.others["seed"], 0, MAX_SEED)
    examples, labels = _unjudged(training, validation, request)
    formula, names = "x" if formula is None else formula, request.columns.names
    with progress_bar(request.progress, "Asking the teacher", delay=3) as step:
        examples = consult(
            teacher, formula, examples, labels, names, not request.is_plain, seed, step
        )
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


def _unjudged(training: Pair, validation: Pair | None, request: Request) -> tuple[Examples, Pair]:
    """The samples as raw examples of no class, and the labels of the two parts."""
    labels, columns = (training[1], validation[1] if validation else None), request.columns
    if request.window["window_size"] is None:
        examples = check_examples(training[0], _UNKNOWN, "raw", columns.names)
        if validation:
            examples = with_validation(examples, (validation[0], _UNKNOWN), columns)
        return examples, labels
    own, more = (_UNKNOWN if each is None else each for each in labels)
    pair, window = validation and (validation[0], more), request.window
    examples = of_recordings(
        training[0], own, pair, request.features, columns, False, **window, has_classes=False
    )
    assert examples.timeline is not None
    found, given = examples.timeline.labelled.labels, examples.given
    return examples, (
        None if own is _UNKNOWN else found[:given],
        None if more is _UNKNOWN else found[given:],
    )


def _own_layers(examples: Examples, guidance: Guidance, request: Request) -> tuple[LayerShape, ...]:
    """The teacher's, if the core has such layers and they would take the same inputs."""
    has_bands = examples.timeline and examples.timeline.windowing.bands
    if not (guidance.spec and guidance.start) or examples.features != "raw" or has_bands:
        return ()
    if (source := guidance.start.layers[0].shape.source).positions > 1:
        return parse(guidance.spec, source)
    return plan(examples, guidance.spec, kind_named(request.others["kind"]))[1]
