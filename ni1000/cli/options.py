"""The options that several commands share."""

import argparse
from collections.abc import Callable
from pathlib import Path

from ni1000.cli.values import new_file, positive, share
from ni1000.flow.families import DEVICES
from ni1000.spec.presets import DEFAULT_PRESET, LAYERS_PRESET, PRESETS
from ni1000.spec.serial import DEFAULT_BAUD


def add_core(parser: argparse.ArgumentParser, group: argparse._ActionsContainer) -> None:
    """``--window`` goes into ``group``, so that a command can make it exclude other options."""
    parser.add_argument(
        "--model",
        type=Path,
        metavar="MODEL",
        help="build this model in; with --preset fit, also size the core for it",
    )
    summary = "add irq and the register window, through which a CPU reaches the core's streams"
    group.add_argument("--window", action="store_true", help=summary)
    summary = "put the registers on Wishbone, not AXI4-Lite; it implies --window"
    parser.add_argument("--wishbone", action="store_true", help=summary)
    add_streams(parser)


def add_streams(parser: argparse.ArgumentParser) -> None:
    add = parser.add_mutually_exclusive_group().add_argument
    add("--sensor", action="store_true", help="add ports for a sensor's raw values and the answers")
    add("--no-host", action="store_true", help="keep only the sensor's ports; build the model in")


def add_device(parser: argparse.ArgumentParser, default: str) -> None:
    summary = f"the FPGA: {', '.join(DEVICES)} (default: {default})"
    parser.add_argument("--device", type=str.lower, choices=DEVICES, metavar="NAME", help=summary)


def add_baud(parser: argparse.ArgumentParser) -> None:
    summary = f"the serial line's speed (default: {DEFAULT_BAUD})"
    parser.add_argument("--baud", type=positive, metavar="N", help=summary)


def add_false_alarms(add: Callable[..., object], more: str) -> None:
    summary = f"the share of normal samples that an anomaly detector may flag {more}"
    add("--false-alarms", type=share, metavar="FRACTION", help=summary)


def add_jobs(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--jobs", type=positive, metavar="N", help="parallel runs (default: one for each CPU core)"
    )


def add_workers(parser: argparse.ArgumentParser) -> None:
    spread = parser.add_mutually_exclusive_group()
    add_jobs(spread)
    spread.add_argument("--cluster", metavar="ADDRESS", help="use this Dask scheduler's workers")


def add_features(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--features",
        default="raw",
        metavar="raw|gradient|HxW",
        help="the samples as they are, 120 gradient features, or a resize (default: %(default)s)",
    )


def add_windows(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    group = parser.add_argument_group("recordings", "lengths are in readings")
    add = group.add_argument
    add("--window-size", type=positive, metavar="N", help="take DATA as recordings, in windows")
    summary = "the step from one window to the next (default: half a window)"
    add("--hop", type=positive, metavar="N", help=summary)
    add("--bands", type=positive, metavar="N", help="filter each channel into this many bands")
    return group


def add_model_and_data(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    add_data(parser)


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a file from ni1000 train")


def add_data(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data",
        type=Path,
        nargs="+",
        metavar="DATA",
        help="tables (CSV, ARFF, .xlsx), arrays (.npz, .npy, IDX), images, WAV files, or folders",
    )
    add_table(parser)


def add_table(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("tables", "COLUMN is a name, or a position from 1").add_argument
    add(
        "--label",
        metavar="COLUMN",
        help="the labels (default: the model's, or one named class or label, or the last)",
    )
    add(
        "--ignore",
        action="append",
        default=[],
        metavar="COLUMN",
        help="leave this column out; may be repeated",
    )
    add(
        "--keep",
        action="append",
        default=[],
        metavar="COLUMN",
        help="make this a feature, though it looks like an identifier or a time; may be repeated",
    )
    add(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="whether the first row holds names (default: from its contents)",
    )
    add(
        "--decimal",
        type=str.lower,
        choices=["point", "comma"],
        help="the decimal mark (default: from the contents)",
    )


def add_output(
    parser: argparse.ArgumentParser,
    metavar: str,
    summary: str,
    *,
    required: bool = False,
    default: str | None = None,
) -> None:
    parser.add_argument(
        "-o",
        "--output",
        type=Path if metavar == "DIR" else new_file,
        metavar=metavar,
        help=summary,
        required=required,
        default=default,
    )


def add_preset(
    parser: argparse._ActionsContainer, for_model: bool = True, unless: str = ""
) -> None:
    """With ``for_model`` the default depends on the model, which is not read yet, so it is None.

    ``unless`` ends the help's account of the default.
    """
    if for_model:
        unless = f", or {LAYERS_PRESET} for a model with layers or one distance{unless}"
    parser.add_argument(
        "--preset",
        default=None if for_model else DEFAULT_PRESET,
        metavar="P",
        help=f"{', '.join(PRESETS)}, fit or a TOML file (default: {DEFAULT_PRESET}{unless})",
    )


def add_simulator(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--sim",
        type=str.lower,
        choices=["verilator", "icarus"],
        default="verilator",
        help="the simulator (default: %(default)s)",
    )


def add_seed(parser: argparse.ArgumentParser, what: str) -> None:
    parser.add_argument(
        "--seed", type=int, default=0, metavar="S", help=f"seeds {what} (default: %(default)s)"
    )
