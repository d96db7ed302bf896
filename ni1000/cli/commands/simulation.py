"""The commands that co-simulate."""

import logging
from argparse import Namespace
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ni1000.cli.cores import config_for, has_streams, preset_for, shape_for
from ni1000.cli.files import check_outputs, preset_file, read
from ni1000.cli.output import Exit, print_table, report
from ni1000.data.source import about
from ni1000.golden.front_end.sensor import window_facts
from ni1000.golden.front_end.windows import Windows
from ni1000.golden.kinds import prototypes_of
from ni1000.golden.metrics import true_classes
from ni1000.golden.model import Model
from ni1000.golden.model_file import load_model, save_model
from ni1000.spec.errors import InputError
from ni1000.spec.presets import FIT

if TYPE_CHECKING:
    from ni1000.cosim.bench.compare import Comparison
    from ni1000.cosim.bench.teach import ToLearn

log = logging.getLogger(__name__)


def run_demo(arguments: Namespace) -> Exit:
    from ni1000 import demo

    result = demo.run_demo(arguments.output, arguments.preset, arguments.sim)
    accuracy = result.accuracy
    files = {"model": str(result.model), "data": str(result.data), "verilog": str(result.verilog)}
    others = {"float_accuracy": accuracy["float"], "integer_accuracy": accuracy["integer"]}
    return _report_comparison(result.comparison, accuracy["rtl"], others | files, arguments.json)


def run_cosim(arguments: Namespace) -> Exit:
    from ni1000.cosim.cosimulate import cosimulate
    from ni1000.hdl.timing import reading_cycles
    from ni1000.report.parts import parts_of

    _check_options(arguments)
    model = load_model(arguments.model)
    with about(arguments.model):
        shape = shape_for(arguments, model)
    data = read(arguments.data, arguments, model, None, "test")
    samples = _first(data.samples, arguments.limit)
    to_learn, taught = _read_to_learn(arguments, model) if arguments.learn else (None, model)
    with about(arguments.data[0]):
        x, truth = model.encode(samples), None
        if data.labels is not None:
            truth = true_classes(taught, data.labels, len(data.samples))[: len(x)]
    # Preset fit is sized for all that will be learned. Any other need only hold the model as it is.
    assert shape is not None
    preset, shape = preset_for(arguments, shape), replace(shape, classes=len(taught.class_names))
    if preset.lower() == FIT:
        shape = replace(shape, neurons=taught.neurons)
    core = arguments.verilog or config_for(arguments, shape)
    # A run of raw values through filters is slow, so it is left to --sensor and --no-host.
    has_raw = model.front_end.scaling and (has_streams(arguments) or not _has_bands(model))
    comparison = cosimulate(
        model,
        x,
        core,
        raw=model._raw_runs(samples) if has_raw else None,
        sensor=arguments.sensor,
        no_host=arguments.no_host,
        to_learn=to_learn,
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
    if has_streams(arguments):
        results["cycles_per_reading"] = reading_cycles(comparison.config, shape, arguments.no_host)
    if arguments.report:
        from ni1000.report.page import write_report

        setting = {
            "Model": arguments.model,
            "Data": ", ".join(map(str, arguments.data)),
            "Core": arguments.verilog or preset,
            "Simulator": arguments.sim,
            "Stalls": f"{arguments.stall:.0%} of cycles",
        }
        write_report(arguments.report, model, samples, truth, comparison, setting, data.files)
        results["report"] = str(arguments.report)
    layers = [
        {"layer": number, "does": part.does, "cycles": part.cycles, "lane_use": part.lane_use}
        for number, part in enumerate(parts_of(model, comparison.config)[1:-1], start=1)
    ]
    status = _report_comparison(comparison, accuracy, results, arguments.json)
    if layers and not arguments.json:
        print_table(layers, title="Each layer, calculated and not measured:")
    return status


def _check_options(arguments: Namespace) -> None:
    if arguments.output and not arguments.learn:
        raise InputError("--output saves what the core has learned, so it needs --learn")
    if arguments.output and arguments.no_host:
        raise InputError("a core with no host cannot be read back, so there is no --output")
    if has_streams(arguments) and (arguments.trace or arguments.report):
        raise InputError(
            "a sensor's streams carry only answers, so there is no --trace or --report"
        )
    inputs = [arguments.model, *arguments.data, arguments.learn, arguments.verilog]
    inputs.append(preset_file(arguments.preset))
    check_outputs([arguments.output, arguments.trace, arguments.waves, arguments.report], inputs)


def _first(samples: Any, limit: int | None) -> Any:
    """The first samples. Recordings are trimmed to them, so that the rest is never filtered."""
    return samples[:limit].trimmed() if isinstance(samples, Windows) else samples[:limit]


def _has_bands(model: Model) -> bool:
    return window_facts(model.front_end)["bands"] is not None


def _read_to_learn(arguments: Namespace, model: Model) -> tuple["ToLearn", Model]:
    """The samples to learn, and what the model would become with no bound on its memory."""
    from ni1000.cosim.bench.teach import ToLearn

    with about(arguments.model):
        prototypes_of(model.image)
    lessons = read(arguments.learn, arguments, model, True, "train")
    samples, labels = (_first(each, arguments.limit) for each in lessons.pair)
    with about(arguments.learn):
        return ToLearn(samples, labels), model.learn(samples, labels)[0]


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
