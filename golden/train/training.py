"""From labelled samples to a model, for every kind: check the arguments, and call a trainer."""

import logging
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from ni1000.golden.front_end.columns import Columns, names_of
from ni1000.golden.kinds import kind_named
from ni1000.golden.model import HoldOut, Model
from ni1000.golden.train import anomaly
from ni1000.golden.train.checks import LABEL_ADVICE, note_doubts, note_lag
from ni1000.golden.train.deep.budget import check_budget
from ni1000.golden.train.deep.plan import announce, plan
from ni1000.golden.train.examples import Examples
from ni1000.golden.train.front_end.outliers import without_wild_rows
from ni1000.golden.train.guidance import Comparison
from ni1000.golden.train.heads import FLAG, MAX_SEED, PLAIN_OPTIONS, Fitted, Options, trainer_of
from ni1000.golden.train.intake import as_pair, check_examples, of_recordings, with_validation
from ni1000.golden.train.progress import progress_bar
from ni1000.golden.train.request import Pair, Plan, Request
from ni1000.golden.train.silence import with_silence
from ni1000.spec.arguments import as_flag, as_integer, path_text, refusal
from ni1000.spec.errors import InputError
from ni1000.spec.formats import DEFAULT_BITS, MAX_BITS, MIN_BITS
from ni1000.spec.kinds import KINDS
from ni1000.spec.layer_shape import LayerShape
from ni1000.spec.shape import MAX_INPUTS
from ni1000.support.files import naming
from ni1000.support.text import some

log = logging.getLogger(__name__)

WINDOW_OPTIONS = ("window_size", "hop", "bands")


def train(
    samples: ArrayLike,
    labels: ArrayLike | None = None,
    *,
    validation: tuple[ArrayLike, ArrayLike] | None = None,
    kind: str = "cityblock",
    layers: str | None = None,
    distances: int = 2,
    hidden: int | None = None,
    ensemble: int | None = None,
    inputs: int | None = None,
    augment: str = "auto",
    neurons: int | None = None,
    neighbours: int | None = None,
    max_radius: int | None = None,
    store_all: bool = False,
    features: str = "raw",
    window_size: int | None = None,
    hop: int | None = None,
    bands: int | None = None,
    silence: bool = False,
    anomaly: bool = False,
    false_alarms: float | None = None,
    teacher: str | os.PathLike[str] | None = None,
    teacher_input: str | None = None,
    bits: int = DEFAULT_BITS,
    seed: int = 0,
    progress: bool = False,
    **others: int | None,
) -> Model:
    """Train a model for the core. One seed gives one model on one machine.

    The options are those of ``ni1000 train``, and ``validation`` is a pair of samples and labels.
    ``progress`` reports on standard error. ``others`` are any further options of the kind.
    """
    if unknown := [name for name in others if not kinds_taking(name)]:
        raise InputError(f"there is no option named {unknown[0]}")
    if teacher is not None:  # a bad name is the same error with or without the extra
        (teacher := Path(path_text("teacher", teacher))).open("rb").close()
    common = dict(kind=kind, features=features, augment=augment, bits=bits, seed=seed)
    common |= dict(layers=layers, distances=distances, anomaly=anomaly, false_alarms=false_alarms)
    common |= dict(window_size=window_size, hop=hop, bands=bands, silence=silence)
    common |= dict(teacher=teacher, teacher_input=teacher_input)
    own = dict(hidden=hidden, ensemble=ensemble, inputs=inputs)
    own |= dict(neurons=neurons, neighbours=neighbours, max_radius=max_radius, **others)
    own["store_all"] = as_flag("store_all", store_all) or None
    return train_and_score(samples, labels, validation, progress, None, **common, **own)[0]


def train_and_score(
    samples: Any,
    labels: Any,
    validation: Any,
    progress: bool,
    columns: Columns | None = None,
    **given: Any,
) -> tuple[Model, Fitted]:
    """As ``train``, but also returns the hold-out's scores and the choices that training made.

    ``columns`` is for a table from a file.
    """
    is_listed = isinstance(samples, list | tuple) and len(samples) and given.get("window_size")
    columns = columns or Columns(names=names_of(samples[0] if is_listed else samples))
    spec, features = given.pop("layers", None), given.pop("features")
    window = {name: given.pop(name, None) for name in WINDOW_OPTIONS}
    is_detector = as_flag("anomaly", given.pop("anomaly", False))
    if has_silence := as_flag("silence", given.pop("silence", False)):
        _check_silence(window, is_detector, given["augment"])
    if is_detector:
        given, labels = anomaly.checked(given, spec), anomaly.one_class(labels)
    elif given.get("false_alarms") is not None:
        raise InputError("false_alarms is for an anomaly detector, so needs anomaly")
    teacher, formula = given.pop("teacher", None), given.pop("teacher_input", None)
    _check_teacher(teacher, formula, is_detector, has_silence)
    if validation is not None:
        validation = as_pair(validation, labels if is_detector else None)
    needless = [name for name, value in window.items() if value is not None]
    if needless and window["window_size"] is None:
        raise InputError(f"{needless[0]} is for recordings, so needs window_size")
    request = Request(spec, features, window, columns, given, as_flag("progress", progress))
    if teacher is None:
        planned = _by_labels((samples, labels), validation, request, is_detector, has_silence)
    else:
        from ni1000.golden.train.teacher.pupil import pupil_of  # it needs an optional extra

        planned = pupil_of(teacher, formula, (samples, labels), validation, request)
    examples, given["layers"] = planned
    options = check_options(examples, **given)
    trainer = anomaly if is_detector else trainer_of(options.kind)
    shape = trainer.shape(examples, options)
    if not ((guidance := examples.guidance) or examples.timeline):
        examples = without_wild_rows(examples)
        examples = with_validation(examples, validation, columns) if validation else examples
    if shape.layers:
        check_budget(examples, shape)
        announce(examples, shape)
    log.info("Training on %d samples", examples.given)
    # The matrices are small: threads would cost time, and make the result depend on their number.
    with threadpool_limits(1), progress_bar(request.progress) as step:
        with naming(Path("Numba's cache of compiled code")):  # which is all that training writes
            found = trainer.fit(examples, shape, options, step)
    facts = {"samples": examples.given, "teacher_layers": guidance and guidance.spec}
    found = replace(found, choices=found.choices | facts)
    return _model(examples, found, columns, is_detector), found


def _by_labels(
    training: Pair, validation: Pair | None, request: Request, is_detector: bool, has_silence: bool
) -> Plan:
    spec, features, window, columns, others, _ = request
    if window["window_size"] is None:
        examples = check_examples(*training, features, columns.names, spec is not None)
    else:
        examples = of_recordings(*training, validation, features, columns, is_detector, **window)
        examples = with_silence(examples) if has_silence else examples
        spec = "auto" if spec is None and not is_detector else spec
    return (examples, ()) if spec is None else plan(examples, spec, kind_named(others["kind"]))


def _model(examples: Examples, found: Fitted, columns: Columns, is_detector: bool) -> Model:
    front_end = replace(found.front_end, channels_first=examples.channels_first)
    names, held = examples.class_names, found.hold_out
    model = Model(front_end=front_end, class_names=names, image=found.image, columns=columns)
    note_lag(examples, held)
    if is_detector or (isinstance(held, Comparison) and not held.has_labels):
        return model
    note_doubts(examples, held)
    return replace(model, hold_out=HoldOut(held.samples, held.accuracy) if held else None)


def _check_teacher(teacher: Any, formula: Any, is_detector: bool, has_silence: bool) -> None:
    if teacher is None and formula is not None:
        raise InputError("teacher_input says how a teacher's inputs are scaled, so needs teacher")
    if teacher is not None and (is_detector or has_silence):
        option = "anomaly" if is_detector else "silence"
        raise InputError(f"{option} cannot go with a teacher, which has its own classes")


def _check_silence(window: dict[str, Any], is_detector: bool, augment: Any) -> None:
    if is_detector:
        raise InputError("silence adds a class, but an anomaly detector has only one")
    if missing := [name for name in ("window_size", "bands") if window[name] is None]:
        raise InputError(f"silence is for recordings of sound, so needs {' and '.join(missing)}")
    if str(augment).lower() == "none":
        raise InputError("silence is learned from shifts and noise, which augment none turns off")


def check_options(
    examples: Examples,
    /,
    kind: Any,
    bits: Any,
    seed: Any,
    augment: Any,
    layers: tuple[LayerShape, ...] = (),
    distances: Any = 2,
    false_alarms: float | None = None,
    **own: Any,
) -> Options:
    """Check the options that every kind takes, and the others against the trainer's limits."""
    kind, bits = kind_named(kind), as_integer("bits", bits, MIN_BITS, MAX_BITS)
    seed = as_integer("seed", seed, 0, MAX_SEED)
    if len(examples.class_names) == 1 < kind.family.least_classes:
        raise InputError(
            f"every sample is of one class, {some(examples.class_names)}, but "
            f"{kind.family.title} needs two: {LABEL_ADVICE}"
        )
    distances = as_integer("distances", distances, 1, 2)
    if (width := layers[-1].output.size if layers else examples.width) > MAX_INPUTS:
        advice = "" if examples.is_table else ": give --features gradient, or a size such as 16x16"
        raise refusal("the number of inputs", width, f"from 1 to {MAX_INPUTS}{advice}")
    limits = trainer_of(kind).limits(kind, width, bits)
    own = {name: value for name, value in own.items() if value is not None}
    for name, value in own.items():
        if layers and name in PLAIN_OPTIONS:
            raise InputError(f"{name} is for a plain MLP: with layers, the SPEC gives every size")
        if limits.get(name) is FLAG:
            own[name] = as_flag(name, value)
        elif name in limits:
            own[name] = as_integer(name, value, *limits[name])
        else:
            owners = " or ".join(kinds_taking(name))
            raise InputError(f"{name} is for the kind {owners}, not {kind.name.lower()}")
    if str(augment).lower() not in ("auto", "none"):
        raise refusal("augment", augment, "auto or none")
    augments = str(augment).lower() == "auto"
    return Options(kind, bits, seed, augments, own, layers, distances, false_alarms or 0.0)


def kinds_taking(option: str) -> list[str]:
    """The names of the kinds that have an option of this name."""
    limits = {name: trainer_of(kind).limits(kind, 1, DEFAULT_BITS) for name, kind in KINDS.items()}
    return [name for name in limits if option in limits[name]]
