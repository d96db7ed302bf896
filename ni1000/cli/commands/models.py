"""The commands that make and use a model."""

import logging
import sys
from argparse import Namespace
from dataclasses import asdict

import numpy as np

from ni1000.cli.files import check_outputs, read
from ni1000.cli.output import Exit, report
from ni1000.data.predictions import columns_of, to_csv, to_json
from ni1000.data.source import about
from ni1000.firmware.remote import classify_on_board
from ni1000.golden.defaults import DEFAULT_FALSE_ALARMS
from ni1000.golden.detection import detect
from ni1000.golden.front_end.sensor import window_facts
from ni1000.golden.kinds import is_detector, mlp_of
from ni1000.golden.metrics import Evaluation, clipped_shares, measure, recalls, true_classes, worst
from ni1000.golden.model_file import load_model, save_model
from ni1000.golden.threshold import choose_threshold
from ni1000.spec.errors import InputError
from ni1000.spec.presets import PRESETS, default_preset, explain_misfit
from ni1000.spec.serial import DEFAULT_BAUD
from ni1000.support.files import write_atomically

log = logging.getLogger(__name__)

MOST_CLIPPED = 3  # the features that `eval` names
# The options of `train` that do not belong to one kind of model.
COMMON_OPTIONS = (
    *("kind", "layers", "distances", "features", "augment", "bits", "seed", "teacher_input"),
    *("window_size", "hop", "bands", "silence", "anomaly", "false_alarms"),
)


def run_train(arguments: Namespace) -> Exit:
    from ni1000.golden.train.training import kinds_taking, train_and_score

    check_outputs([arguments.output], [*arguments.data, arguments.validation])
    options = {
        name: value
        for name, value in vars(arguments).items()
        if name in COMMON_OPTIONS or kinds_taking(name)
    }
    labelled = None if arguments.anomaly or arguments.teacher else True
    teacher_shape = None
    if arguments.teacher:
        from ni1000.golden.train.teacher.runtime import Teacher  # an optional extra

        options["teacher"] = teacher = Teacher(arguments.teacher)
        check_outputs([arguments.output], teacher.files)
        teacher_shape = teacher.shape
    data = read(arguments.data, arguments, None, labelled, "train", teacher_shape=teacher_shape)
    validation = None
    if arguments.validation:
        more = read(arguments.validation, arguments, data, labelled, "validation")
        validation = more.samples, more.labels
    model, fitted = train_and_score(
        data.samples, data.labels, validation, True, data.columns, **options
    )
    hold_out = fitted.hold_out
    save_model(model, arguments.output)
    shape = model.image.shape
    preset = default_preset(shape)
    # For a model with layers, the trainer has already given this note.
    if not shape.layers and (reason := explain_misfit(PRESETS[preset], shape)):
        log.warning("Note: this does not fit the default core, '%s': %s", preset, reason)
    results = {
        "model": str(arguments.output),
        "kind": model.kind,
        "samples": None,  # the trainer's choices fill in the keys that are None here
        **window_facts(model.front_end),
        "label_column": data.columns.label or None,
        "left_out": tuple(filter(None, data.columns.left_out.values())),
        "feature_count": model.front_end.width,
        "bits": shape.bits,
        "inputs": shape.width,
        "teacher_layers": None,
        "layers": model.layers or None,
        "distances": shape.distances if shape.has_products else None,
        "neurons": shape.neurons if shape.has_neurons else None,
        "classes": shape.classes,
        "ensemble": None,
        "augmentation": None,
        "threshold": model.threshold,
        "neighbours": shape.neighbours or None,
        "max_radius": None,
        "hold_out_samples": hold_out.samples if hold_out else 0,
        "hold_out_accuracy": hold_out and hold_out.accuracy,
        "hold_out_rejected": hold_out and hold_out.rejected,
        "hold_out_fom": hold_out and hold_out.fom,
    }
    report(results | fitted.choices | _teacher_scores(hold_out), arguments.json)
    return Exit.DONE


def _teacher_scores(hold_out: Evaluation | None) -> dict[str, float | None]:
    """The teacher's keys. With no labels in the hold-out, this also makes the accuracies null."""
    from ni1000.golden.train.guidance import Comparison

    if not isinstance(hold_out, Comparison):
        return {"teacher_accuracy": None, "agreement": None}
    found = {"teacher_accuracy": hold_out.teacher_accuracy, "agreement": hold_out.agreement}
    unknown = ("teacher_accuracy", "hold_out_accuracy", "hold_out_fom")
    return {**found, **dict.fromkeys(() if hold_out.has_labels else unknown)}


def run_threshold(arguments: Namespace) -> Exit:
    option = "--reject" if arguments.false_alarms is None else "--false-alarms"
    share = arguments.reject if arguments.false_alarms is None else arguments.false_alarms
    if share is not None and not arguments.data:
        raise InputError(f"{option} is a share of some samples, so it needs --data")
    check_outputs([arguments.output], [arguments.data])
    model, threshold = load_model(arguments.model), arguments.set
    labelled: bool | None = share is None
    with about(arguments.model):
        if is_detector(model.image):
            share, labelled = DEFAULT_FALSE_ALARMS if share is None else share, None
        elif mlp_of(model.image) and arguments.false_alarms is not None:
            raise InputError("it is an MLP, which takes --reject in place of --false-alarms")
    if arguments.data:
        data = read(arguments.data, arguments, model, labelled, "train")
        with about(arguments.data):
            threshold = choose_threshold(model, data.samples, data.labels, share)
    save_model(model.with_threshold(threshold), arguments.output)
    results = {"model": str(arguments.output), "threshold": threshold, "previous": model.threshold}
    report(results, arguments.json)
    return Exit.DONE


def run_eval(arguments: Namespace) -> Exit:
    model = load_model(arguments.model)
    samples, labels = read(arguments.data, arguments, model, True, "test", arguments.normal).pair
    detection = {}
    with about(arguments.data[0]):
        if arguments.normal:
            found, labels = detect(model, samples, labels, arguments.normal)
            detection = asdict(found)
        answers, truth = model.classify(samples), true_classes(model, labels, len(samples))
    results = asdict(measure(answers.classes, answers.verdicts, truth))
    if (unknown := results.pop("unknown_labels")) and not (detection and is_detector(model.image)):
        advice = "; --normal LABEL scores it as a detector" * is_detector(model.image)
        text = "Note: %d samples are of classes that the model lacks, so are wrong%s"
        log.warning(text, unknown, advice)
    clipped = clipped_shares(model, samples)
    results |= {
        "recall": recalls(answers.classes, truth, model.class_names),
        "clipped": float(np.mean(list(clipped.values()))),
        "most_clipped": worst(clipped, MOST_CLIPPED),
    }
    if detection and is_detector(model.image) and not arguments.json:
        results = {name: results[name] for name in ("samples", "clipped", "most_clipped")}
    report({"samples": len(samples)} | detection | results, arguments.json)
    return Exit.DONE


def run_predict(arguments: Namespace) -> Exit:
    check_outputs([arguments.output], [arguments.model, *arguments.data])
    if arguments.baud is not None and arguments.port is None:
        raise InputError("--baud is the speed of a serial line, so it needs --port")
    model = load_model(arguments.model)
    data = read(arguments.data, arguments, model, False, "test")
    samples = data.samples
    if arguments.port is None:
        with about(arguments.data[0]):
            answers = model.classify(samples)
    else:
        with about(arguments.data[0]):
            model._vectors(samples)  # refuses bad data before the port is opened
        answers = classify_on_board(model, samples, arguments.port, arguments.baud or DEFAULT_BAUD)
    columns = columns_of(answers, data)
    if arguments.output:
        with write_atomically(arguments.output) as file:
            file.writelines(text.encode(errors="backslashreplace") for text in to_csv(columns))
    if arguments.json or not arguments.output:
        for text in (to_json if arguments.json else to_csv)(columns):
            sys.stdout.write(text)
    return Exit.DONE
