"""The subcommands. Slow imports wait until a command needs them."""

import logging
import sys
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ni1000.cli.output import Exit, report
from ni1000.data.dataset import about, read_dataset, read_labelled, read_samples
from ni1000.data.predictions import to_csv, to_rows
from ni1000.firmware.remote import classify_on_board
from ni1000.flow.targets import BOARDS, choose_device
from ni1000.golden.files import check_writable, real_path, write_atomically
from ni1000.golden.kinds import mlp_of, prototypes_of
from ni1000.golden.metrics import choose_threshold, evaluate, true_classes
from ni1000.golden.model import Model
from ni1000.golden.model_file import load_model, save_model
from ni1000.spec.config import Config
from ni1000.spec.presets import DEFAULT_PRESET, PRESETS, choose_config, explain_misfit
from ni1000.spec.serial import DEFAULT_BAUD

if TYPE_CHECKING:
    from ni1000.cosim.bench.compare import Comparison
    from ni1000.cosim.bench.teach import Course

log = logging.getLogger(__name__)


def run_demo(arguments: Namespace) -> Exit:
    from ni1000 import demo

    result = demo.run_demo(arguments.output, arguments.preset, arguments.sim)
    accuracy = result.accuracy
    files = {"model": str(result.model), "data": str(result.data), "verilog": str(result.verilog)}
    others = {"float_accuracy": accuracy["float"], "integer_accuracy": accuracy["integer"]}
    return _report_comparison(result.comparison, accuracy["rtl"], others | files, arguments.json)


def run_train(arguments: Namespace) -> Exit:
    from ni1000.golden.train.recipe import Recipe, train_and_score

    _check_outputs([arguments.output], [arguments.data])
    recipe = Recipe(**{field.name: getattr(arguments, field.name) for field in fields(Recipe)})
    trained = train_and_score(*read_labelled(arguments.data), recipe, progress=True)
    model, hold_out = trained.model, trained.hold_out
    save_model(model, arguments.output)
    shape = model.image.shape
    if reason := explain_misfit(PRESETS[DEFAULT_PRESET], shape):
        log.warning("Note: this does not fit the default core, '%s': %s", DEFAULT_PRESET, reason)
    results = {
        "model": str(arguments.output),
        "kind": model.kind,
        **{size: getattr(shape, size) for size in ("bits", "inputs", "neurons", "classes")},
        "members": None if shape.kind.has_prototypes else recipe.members,
        "augmentation": trained.augmentation and str(trained.augmentation),
        "threshold": model.threshold,
        "neighbours": shape.neighbours or None,
        "max_radius": getattr(model.image, "max_radius", None),
        "hold_out_samples": hold_out.samples if hold_out else 0,
        "hold_out_accuracy": hold_out and hold_out.accuracy,
        "hold_out_rejected": hold_out and hold_out.rejected,
        "hold_out_fom": hold_out and hold_out.fom,
    }
    report(results, arguments.json)
    return Exit.DONE


def run_threshold(arguments: Namespace) -> Exit:
    if arguments.reject is not None and not arguments.data:
        raise ValueError("--reject is a share of some samples, so it needs --data")
    _check_outputs([arguments.output], [arguments.data])
    model, threshold = load_model(arguments.model), arguments.set
    with about(arguments.model):
        mlp_of(model.image)
    if arguments.data:
        samples, labels = (
            read_labelled(arguments.data)
            if arguments.reject is None
            else (read_samples(arguments.data), None)
        )
        with about(arguments.data):
            threshold = choose_threshold(model, samples, labels, arguments.reject)
    save_model(model.with_threshold(threshold), arguments.output)
    results = {"model": str(arguments.output), "threshold": threshold, "previous": model.threshold}
    report(results, arguments.json)
    return Exit.DONE


def run_eval(arguments: Namespace) -> Exit:
    model, (samples, labels) = load_model(arguments.model), read_labelled(arguments.data)
    with about(arguments.data):
        results = asdict(evaluate(model, samples, labels))
    if unknown := results.pop("unknown_labels"):
        log.warning("Note: %d samples are of classes that the model lacks, so are wrong", unknown)
    report(results, arguments.json)
    return Exit.DONE


def run_predict(arguments: Namespace) -> Exit:
    _check_outputs([arguments.output], [arguments.model, arguments.data])
    model, samples = load_model(arguments.model), read_samples(arguments.data)
    if arguments.port is None:
        if arguments.baud is not None:
            raise ValueError("--baud is the speed of a serial line, so it needs --port")
        with about(arguments.data):
            answers = model.classify(samples)
    else:
        with about(arguments.data):
            model.encode(samples)  # so that bad data are refused before the board is touched
        answers = classify_on_board(model, samples, arguments.port, arguments.baud or DEFAULT_BAUD)
    if arguments.output:
        with write_atomically(arguments.output) as file:
            file.write(to_csv(answers).encode())
    if arguments.json:
        report({"samples": len(samples), "predictions": to_rows(answers)}, as_json=True)
    elif not arguments.output:
        sys.stdout.write(to_csv(answers))
    return Exit.DONE


def run_verilog(arguments: Namespace) -> Exit:
    from ni1000.export.package import write_package

    config, model = _core(arguments)
    paths = write_package(
        config,
        arguments.output,
        name=arguments.name,
        window=arguments.window,
        model=model,
        check=lambda paths: _check_outputs(paths, [arguments.model, Path(arguments.preset)]),
    )
    files = tuple(path.name for path in paths)
    report({"verilog": str(paths[0]), "files": files, **asdict(config)}, arguments.json)
    return Exit.DONE


def run_build(arguments: Namespace) -> Exit:
    from ni1000.flow import build

    given = {"clock_mhz": arguments.clock, "baud": arguments.baud, "seed": arguments.seed}
    given["soft_registers"] = arguments.soft_registers
    options = {name: value for name, value in given.items() if value is not None}
    if options and not arguments.board:
        names = "--clock, --baud, --seed and --soft-registers"
        raise ValueError(f"{names} shape a bitstream, so they need --board")
    config, model = _core(arguments)
    device = choose_device(arguments.preset, arguments.board, arguments.device)
    is_least = arguments.preset.lower() == "fit" and not arguments.board
    goal = arguments.optimise or ("area" if is_least else "speed")
    device = device.for_area() if goal == "area" else device
    if arguments.board:
        board = BOARDS[arguments.board]
        built = build.build_board(config, board, device, arguments.output, model=model, **options)
    else:
        built = build.build_core(
            config, device, arguments.output, window=arguments.window, model=model
        )
    path = built.critical_path
    results = {
        "device": device.title,
        "stage": "routed" if arguments.board else "synthesised",
        "optimised_for": goal,
        **asdict(built.area),
        "clock_mhz": built.clock_mhz,
        "fmax_mhz": built.fmax_mhz,
        "critical_path": path and (asdict(path) if arguments.json else str(path)),
        "bitstream": built.bitstream and str(built.bitstream),
        "netlist": built.netlist and str(built.netlist),
    }
    report(results, arguments.json)
    if arguments.board and not built.bitstream:
        log.error("Timing is missed, so no bitstream was written: try a lower --clock")
        return Exit.CORE_FAILED
    return Exit.DONE


def run_cosim(arguments: Namespace) -> Exit:
    from ni1000.cosim.cosimulate import cosimulate

    if arguments.output and not arguments.learn:
        raise ValueError("--output saves what the core has learned, so it needs --learn")
    inputs = [arguments.model, arguments.data, arguments.learn, arguments.verilog]
    _check_outputs([arguments.output, arguments.trace, arguments.waves], inputs)
    model, data = load_model(arguments.model), read_dataset(arguments.data)
    course, taught = _read_course(arguments, model) if arguments.learn else (None, model)
    with about(arguments.data):
        x, truth = model.encode(data.samples[: arguments.limit]), None
        if data.labels is not None:
            truth = true_classes(taught, data.labels, len(data.samples))[: len(x)]
    # Only preset fit takes the size of all that is learned; in any other, the memory may fill.
    preset, shape = arguments.preset or DEFAULT_PRESET, taught.image.shape
    if preset.lower() != "fit":
        shape = replace(shape, neurons=model.neurons)
    comparison = cosimulate(
        model,
        x,
        arguments.verilog or choose_config(preset, shape),
        course=course,
        built_in=arguments.built_in,
        traced=not arguments.untraced,
        simulator=arguments.sim,
        stall=arguments.stall,
        seed=arguments.seed,
        trace=arguments.trace,
        waves=arguments.waves,
    )
    accuracy = None if truth is None else float(np.mean(comparison.rtl["class"] == truth))
    results = _report_learning(comparison, arguments.output)
    return _report_comparison(comparison, accuracy, results, arguments.json)


def run_paper(arguments: Namespace) -> Exit:
    from ni1000.studies.paper.study import run_study

    files = run_study(
        arguments.data, arguments.output, arguments.quick, arguments.jobs, arguments.cluster
    )
    report({name: str(path) for name, path in files.items()}, arguments.json)
    return Exit.DONE


def run_bench(arguments: Namespace) -> Exit:
    from ni1000.studies.bench import study
    from ni1000.studies.bench.report import bench_table

    results = study.run_bench(arguments.data, arguments.output, arguments.jobs)
    if arguments.json:
        report(results, as_json=True)
    else:
        print(bench_table(results["rows"]))
        log.info("The table and its method are in %s", results["report"])
    return Exit.DONE


def run_paper_data(arguments: Namespace) -> Exit:
    from ni1000.studies.paper.originals import convert

    report(convert(arguments.downloads, arguments.output), arguments.json)
    return Exit.DONE


def _core(arguments: Namespace) -> tuple[Config, Model | None]:
    model = load_model(arguments.model) if arguments.model else None
    return choose_config(arguments.preset, model.image.shape if model else None), model


def _read_course(arguments: Namespace, model: Model) -> tuple["Course", Model]:
    """The samples to learn, and what the model would become with no bound on its memory."""
    from ni1000.cosim.bench.teach import Course

    with about(arguments.model):
        prototypes_of(model.image)
    samples, labels = (array[: arguments.limit] for array in read_labelled(arguments.learn))
    with about(arguments.learn):
        return Course(samples, labels), model.learn(samples, labels)[0]


def _report_learning(comparison: "Comparison", output: Path | None) -> dict[str, Any]:
    if (learned := comparison.learned) is None:
        return {}
    if learned.refused:
        log.warning("Note: the memory was full for %d of the samples", learned.refused)
    if output and comparison.mismatches:
        log.warning("Note: %s is not written, as the core differs from the model", output)
    elif output:
        save_model(learned.model, output)
    return {
        "learned_samples": learned.samples,
        "committed": learned.committed,
        "memory_full": learned.refused,
        "neurons": learned.model.neurons,
        "learn_cycles_per_sample": learned.cycles_per_sample,
    }


def _report_comparison(
    comparison: "Comparison", accuracy: float | None, more: dict[str, Any], as_json: bool
) -> Exit:
    first = comparison.first_mismatch
    results = {
        "samples": len(comparison.rtl["class"]),
        "mismatches": comparison.mismatches,
        "first_mismatch": first and (asdict(first) if as_json else str(first)),
        "cycles_per_sample": comparison.cycles_per_sample,
        "latency_cycles": comparison.latency_cycles,
        "accuracy" if as_json else "RTL_accuracy": accuracy,
    }
    report(results | more, as_json)
    if first and as_json:
        log.error("First mismatch: %s", first)
    return Exit.CORE_FAILED if comparison.mismatches else Exit.DONE


def _check_outputs(outputs: Sequence[Path | None], inputs: Sequence[Path | None]) -> None:
    """Refuse, before any work, an output that cannot be written or would destroy another file."""
    taken = {real_path(path) for path in filter(None, inputs)}
    for path in filter(None, outputs):
        if real_path(path) in taken:
            raise ValueError(f"{path} is already one of this command's files: choose another name")
        check_writable(path)
        taken.add(real_path(path))
