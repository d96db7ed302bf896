"""The commands that generate and build the core."""

import logging
from argparse import Namespace
from dataclasses import asdict, replace
from pathlib import Path

from ni1000.cli.cores import config_for, preset_for, shape_for, with_streams
from ni1000.cli.files import check_outputs, preset_file
from ni1000.cli.output import Exit, report
from ni1000.golden.model import Model
from ni1000.golden.model_file import load_model
from ni1000.spec.errors import InputError
from ni1000.spec.shape import Shape

log = logging.getLogger(__name__)


def run_verilog(arguments: Namespace) -> Exit:
    from ni1000.export.package import write_package

    model, shape = _model(arguments)
    config = config_for(arguments, shape)
    if arguments.split_memories:
        config = replace(config, split_memories=True)
    paths = write_package(
        config,
        arguments.output,
        name=arguments.name,
        window=arguments.window,
        model=model,
        active_low_reset=arguments.active_low_reset,
        sensor=arguments.sensor,
        no_host=arguments.no_host,
        wishbone=arguments.wishbone,
        check=lambda paths: check_outputs(paths, [arguments.model, preset_file(arguments.preset)]),
    )
    files = tuple(path.name for path in paths)
    report({"verilog": str(paths[0]), "files": files, **asdict(config)}, arguments.json)
    return Exit.DONE


def run_build(arguments: Namespace) -> Exit:
    from ni1000.flow import build, figures
    from ni1000.flow.boards import find_board
    from ni1000.flow.targets import choose_device, default_goal, smaller_core

    given = {"clock_mhz": arguments.clock, "baud": arguments.baud, "seed": arguments.seed}
    given["soft_registers"] = arguments.soft_registers
    options = {name: value for name, value in given.items() if value is not None}
    if options and not arguments.board:
        names = "--clock, --baud, --seed and --soft-registers"
        raise InputError(f"{names} apply only to a bitstream, so they need --board")
    if arguments.wishbone and arguments.board:
        raise InputError("--wishbone is not allowed with --board, whose core is on a serial bridge")
    model, shape = _model(arguments)
    preset = preset_for(arguments, shape)
    board = None if arguments.board is None else find_board(arguments.board)
    device = choose_device(preset, board, arguments.device)
    smaller = smaller_core(device, preset, shape) if arguments.preset is None else None
    config = with_streams(arguments, smaller, shape) if smaller else config_for(arguments, shape)
    streams = {"sensor": arguments.sensor, "no_host": arguments.no_host}
    goal = arguments.optimise or default_goal(preset, config, bool(arguments.board))
    device = device.for_goal(goal)
    if board:
        built = build.build_board(
            config, board, device, arguments.output, model=model, **options, **streams
        )
    else:
        buses = {"window": arguments.window, "wishbone": arguments.wishbone}
        built = build.build_core(config, device, arguments.output, model=model, **buses, **streams)
    asked = (arguments.sensor, arguments.no_host)
    figures.record(arguments.output, config, model, device, built, goal, _around(arguments), asked)
    path, missed = built.critical_path, built.missed_mhz
    missed_text = ", ".join(f"{each:.2f}" for each in missed or ())
    results = {
        "device": device.title,
        "stage": built.stage(device),
        "optimised_for": goal if device.family.other_goals else None,
        **asdict(built.area),
        "clock_mhz": built.clock_mhz,
        "fmax_mhz": built.fmax_mhz,
        "missed_mhz": missed if arguments.json else missed_text or None,
        "critical_path": path and (asdict(path) if arguments.json else str(path)),
        "bitstream": built.bitstream and str(built.bitstream),
        "netlist": built.netlist and str(built.netlist),
    }
    report(results, arguments.json)
    if not device.family.backend:
        note = (
            "Note: this is Yosys's estimate, in %s. The vendor's own tools will give another area"
        )
        log.warning(note, device.family.lut_name)
    if arguments.board and not built.bitstream:
        advice = "try a lower --baud" if arguments.clock is None else "lower --clock, or omit it"
        log.error("Timing is missed, so no bitstream was written: %s", advice)
        return Exit.CORE_FAILED
    return Exit.DONE


def _around(arguments: Namespace) -> str:
    """What was built around the core, in the datasheet's words."""
    if arguments.board:
        return f"With the serial bridge of board {Path(arguments.board).name}"
    bus = "Wishbone and the window" if arguments.wishbone else "the window" * arguments.window
    return f"Alone, with {bus}" if bus else "Alone"


def _model(arguments: Namespace) -> tuple[Model | None, Shape | None]:
    model = load_model(arguments.model) if arguments.model else None
    return model, shape_for(arguments, model)
