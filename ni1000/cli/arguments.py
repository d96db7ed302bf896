"""The commands' arguments. docs/commands.md describes them for users."""

import argparse
import math
from pathlib import Path

from ni1000.cli.options import (
    add_baud,
    add_core,
    add_data,
    add_device,
    add_false_alarms,
    add_features,
    add_jobs,
    add_model,
    add_model_and_data,
    add_output,
    add_preset,
    add_seed,
    add_simulator,
    add_streams,
    add_table,
    add_windows,
    add_workers,
)
from ni1000.cli.values import accuracy, amount, new_file, positive, share
from ni1000.golden.defaults import DEFAULT_FALSE_ALARMS, DEFAULT_HIDDEN
from ni1000.spec.formats import DEFAULT_BITS, MAX_BITS, MIN_BITS
from ni1000.spec.kinds import KINDS
from ni1000.spec.presets import DEFAULT_PRESET, LAYERS_PRESET

SIZE_DEVICE = "25f"  # the default of size --device: the FPGA that the default preset is for


def _demo(parser: argparse.ArgumentParser) -> None:
    add_output(
        parser, "DIR", "the folder for its files (default: %(default)s)", default="build/demo"
    )
    add_preset(parser, for_model=False)
    add_simulator(parser)


def _train(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_data(parser)
    add_output(parser, "MODEL", "the model file to write", required=True)
    add("--validation", type=Path, metavar="DATA", help="the hold-out (default: cut from DATA)")
    add(
        "--kind",
        type=str.lower,
        choices=list(KINDS),
        default="cityblock",
        help="the kind of model (default: %(default)s, the MLP)",
    )
    add(
        "--layers",
        metavar="auto|SPEC",
        help="layers before the head, such as conv16:5x5,pool2,conv32:5x5,pool2,dense64",
    )
    add(
        "--teacher",
        type=Path,
        metavar="NET.onnx",
        help="learn from this classifier, and take its layers if possible; DATA needs no labels",
    )
    add(
        "--teacher-input",
        metavar="FORMULA",
        help="what the teacher takes for a sample x, such as x/255 or '(x - mean) / std'",
    )
    add(
        "--distances",
        type=int,
        choices=[1, 2],
        default=2,
        help="the city block distances in each product (default: %(default)s)",
    )
    add(
        "--hidden", type=int, metavar="N", help=f"an MLP's hidden units (default: {DEFAULT_HIDDEN})"
    )
    add(
        "--ensemble",
        type=int,
        metavar="K",
        help="average K MLPs, which the core runs as one net (default: 1)",
    )
    add(
        "--inputs",
        type=int,
        metavar="N",
        help="an MLP's inputs, for a table; those beyond its columns are mixtures of them "
        "(default: the number of columns, at least 64)",
    )
    add(
        "--augment",
        type=str.lower,
        choices=["auto", "none"],
        default="auto",
        help="whether a net may also learn from warped or mirrored images (default: %(default)s)",
    )
    add(
        "--neurons",
        type=int,
        metavar="N",
        help=f"the most prototypes (default: 7/8 of what preset {DEFAULT_PRESET} holds, "
        f"or of the room that layers leave in {LAYERS_PRESET})",
    )
    add("--neighbours", type=int, metavar="K", help="the prototypes that vote in knn (default: 1)")
    add(
        "--max-radius",
        type=int,
        metavar="R",
        help="the largest radius of a prototype (default: one that takes in most of a class)",
    )
    add(
        "--store-all",
        action="store_true",
        default=None,
        help="make a knn model store every sample that it is later taught",
    )
    add_features(parser)
    add(
        "--bits",
        type=int,
        default=DEFAULT_BITS,
        metavar="B",
        help=f"bits of a weight or input, {MIN_BITS} to {MAX_BITS} (default: %(default)s)",
    )
    add_seed(parser, "the training")
    add_windows(parser).add_argument(
        "--silence",
        action="store_true",
        help="learn clips anywhere in a noisy stream, and add the class 'silence' for no word",
    )
    add = parser.add_argument_group("anomalies").add_argument
    add("--anomaly", action="store_true", help="learn normal samples alone, and flag all others")
    add_false_alarms(add, f"(default: {DEFAULT_FALSE_ALARMS})")


def _eval(parser: argparse.ArgumentParser) -> None:
    add_model_and_data(parser)
    parser.add_argument(
        "--normal",
        action="append",
        default=[],
        metavar="LABEL",
        help="score the model as an anomaly detector, with this label normal; may be repeated",
    )


def _threshold(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument(
        "--set",
        type=int,
        metavar="N",
        help="an MLP rejects margins below N; an anomaly detector flags distances of N and more",
    )
    source.add_argument(
        "--data",
        type=Path,
        metavar="DATA",
        help="choose the threshold with the best figure of merit on these samples",
    )
    shares = parser.add_mutually_exclusive_group()
    shares.add_argument(
        "--reject",
        type=share,
        metavar="FRACTION",
        help="with --data, choose the threshold that rejects this share of the samples",
    )
    add_false_alarms(shares.add_argument, f"among DATA (default: {DEFAULT_FALSE_ALARMS})")
    add_table(parser)
    add_output(parser, "MODEL", "the model file to write, which may be the same one", required=True)


def _info(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    add_preset(parser)


def _predict(parser: argparse.ArgumentParser) -> None:
    add_model_and_data(parser)
    add_output(parser, "FILE.csv", "write here, not to standard output")
    parser.add_argument(
        "--port", metavar="SERIAL", help="load the model into the board on this port, and ask it"
    )
    add_baud(parser)


def _verilog(parser: argparse.ArgumentParser) -> None:
    add_output(parser, "DIR", "the folder for the files", required=True)
    add_preset(parser)
    add_core(parser, parser)
    parser.add_argument(
        "--name", default="ni1000", help="the top module and the files (default: %(default)s)"
    )
    parser.add_argument(
        "--active-low-reset", action="store_true", help="give the core rst_n in place of rst"
    )
    parser.add_argument(
        "--split-memories",
        action="store_true",
        help="one memory for each bank, which Quartus needs to infer block RAMs",
    )


def _build(parser: argparse.ArgumentParser) -> None:
    from ni1000.flow.boards import board_names

    add = parser.add_argument
    add_output(parser, "DIR", "the folder for the bitstream and the logs", required=True)
    where = parser.add_mutually_exclusive_group()
    add_preset(parser, unless="; tiny or fit on a device too small for that")
    add_core(parser, where)
    where.add_argument(
        "--board",
        metavar="NAME|FILE.toml",
        help=f"a file, or one of amaranth-boards: {', '.join(board_names()) or 'not installed'}; "
        "without a board, only synthesise the core",
    )
    add_device(parser, "the preset's")
    add(
        "--clock",
        type=float,
        metavar="MHZ",
        help="the core's clock (default: the device's or the preset's, or lower if timing fails)",
    )
    add_baud(parser)
    add(
        "--optimise",
        type=str.lower,
        choices=["speed", "balance", "area"],
        help="on an ECP5, balance gives up clock speed to save LUTs, and area also spends block "
        "RAMs "
        "(default: area for preset fit with no board, balance for deep, and otherwise speed)",
    )
    add("--seed", type=int, metavar="S", help="seeds the placer (default: 0)")
    add(
        "--soft-registers",
        action="store_true",
        default=None,
        help="leave unused the registers inside an ECP5's block RAMs and multipliers",
    )


def _cosim(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_model_and_data(parser)
    core = parser.add_mutually_exclusive_group()
    add_preset(core)
    core.add_argument("--verilog", type=Path, metavar="FILE", help="check this file's core")
    add_streams(parser)
    add_simulator(parser)
    add("--built-in", action="store_true", help="use the model as built in, and do not load it")
    add("--learn", type=Path, metavar="DATA", help="first learn these samples, in the core")
    add_output(parser, "MODEL", "with --learn, save the model that is read back from the core")
    add("--limit", type=positive, metavar="N", help="use only the first N samples of each file")
    add(
        "--stall",
        type=float,
        default=0.0,
        metavar="FRACTION",
        help="stall both ends of every bus in this share of cycles",
    )
    add_seed(parser, "the stalls")
    depth = parser.add_mutually_exclusive_group()
    depth.add_argument(
        "--trace",
        type=new_file,
        metavar="FILE.npz",
        help="save the inputs, weights and RTL stages",
    )
    depth.add_argument(
        "--untraced", action="store_true", help="compare only classes and verdicts, which is faster"
    )
    add("--waves", type=new_file, metavar="FILE.vcd", help="save waveforms")
    add("--report", type=new_file, metavar="FILE.html", help="write an HTML report of the run")


def _size(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_data(parser)
    add_output(parser, "DIR", "the folder for the files; an interrupted run resumes", required=True)
    summary = "the least share of samples to get right, such as 0.95 or 95%%"
    add("--accuracy", type=accuracy, metavar="A", required=True, help=summary)
    summary = "the most microseconds from a vector's first word to its result (default: no limit)"
    add("--latency-us", type=amount, default=math.inf, metavar="T", help=summary)
    add_device(parser, SIZE_DEVICE)
    add("--clock", type=amount, metavar="MHZ", help="the clock to plan for (default: the device's)")
    add("--validation", type=Path, metavar="DATA", help="the hold-out (default: cut from DATA)")
    add_features(parser)
    add_windows(parser)
    add_seed(parser, "the training")
    add_workers(parser)
    parser.set_defaults(device=SIZE_DEVICE)


def _paper(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--data", type=Path, metavar="DIR", required=True, help="a folder from ni1000 paper-data")
    add_output(
        parser, "DIR", "the folder for the report; an interrupted run resumes", required=True
    )
    add("--quick", action="store_true", help="try everything, on few samples and few nets")
    add_workers(parser)


def _bench(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--data",
        type=Path,
        metavar="DIR",
        help="a folder from ni1000 paper-data (default: the bundled 8 x 8 digits)",
    )
    summary = "the folder for the report; an interrupted run resumes (default: %(default)s)"
    add_output(parser, "DIR", summary, default="build/bench")
    add_jobs(parser)


def _paper_data(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "downloads", type=Path, metavar="DOWNLOADS", help="a folder with the unpacked downloads"
    )
    add_output(parser, "DIR", "the folder for the data sets", required=True)


ARGUMENTS = {
    "demo": _demo,
    "train": _train,
    "threshold": _threshold,
    "info": _info,
    "eval": _eval,
    "predict": _predict,
    "verilog": _verilog,
    "build": _build,
    "cosim": _cosim,
    "size": _size,
    "paper": _paper,
    "paper-data": _paper_data,
    "bench": _bench,
}
