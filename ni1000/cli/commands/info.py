"""The command that describes a model."""

from argparse import Namespace
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from ni1000.cli.output import Exit, print_table, report
from ni1000.golden.model_file import load_model

if TYPE_CHECKING:
    from ni1000.report.info import Info

TABLES = ("parts", "memory", "presets")
SUMMED = ("neurons", "weights", "padded_weights", "output_weights")


def run_info(arguments: Namespace) -> Exit:
    from ni1000.report.info import describe

    info = describe(load_model(arguments.model), arguments.preset)
    results = {"model": str(arguments.model), **asdict(info)}
    del results["misfits"]
    if arguments.json:
        report(results, as_json=True)
        return Exit.DONE
    titles = {"misfit": "does not fit"}
    report({titles.get(key, key): results[key] for key in results if key not in TABLES}, False)
    print_table(_part_rows(info))
    print_table([{"memory": name, **asdict(each)} for name, each in info.memory.items()])
    holds = dict.fromkeys(info.presets, "yes") | {k: f"no: {v}" for k, v in info.misfits.items()}
    print_table([{"preset": name, "holds it": answer} for name, answer in holds.items()])
    return Exit.DONE


def _part_rows(info: "Info") -> list[dict[str, Any]]:
    from ni1000.report.parts import sizes_text

    rows = [
        {"part": part.name, "does": part.does}
        | {"input": sizes_text(part.input), "output": sizes_text(part.output)}
        | {name: getattr(part, name) or None for name in (*SUMMED, "activations", "cycles")}
        | {"lane_use": part.lane_use}
        for part in info.parts
    ]
    totals = {name: sum(getattr(part, name) for part in info.parts) or None for name in SUMMED}
    return [*rows, {"part": "total", **totals}]
