"""A board's TOML file, as `--board` takes it."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from numpy.random import Generator

from ni1000.flow import build, pll
from ni1000.flow.baud import SERIAL_CHIPS
from ni1000.flow.board import KEYS, PORTS, SENSOR_PORTS, STANDARDS, Board, backend_of
from ni1000.flow.boards import board_names, find_board
from ni1000.flow.families import DEVICES
from ni1000.flow.family import Device
from ni1000.flow.targets import choose_device
from ni1000.spec import serial
from ni1000.spec.errors import InputError
from tests.fuzz.cases import showing
from tests.fuzz.text import refused
from tests.fuzz.toml_text import read_toml, write_toml
from tests.regression.stimulus import pick

# All that a file of pins may hold, for each family's tool.
PIN_LINE = re.compile(
    r'set_io -pullup (yes|no) \w+ \w+|LOCATE COMP "\w+" SITE "\w+";|IO_LOC "\w+" \w+;'
    r'|(IOBUF PORT|IO_PORT) "\w+" IO_TYPE=\w+ PULL_?MODE=(UP|NONE);',
    re.ASCII,
)


def case(rng: Generator, folder: Path) -> str:
    path = folder / "board.toml"
    data = write_toml(rng, path, _table(rng), ["base", *KEYS])
    with showing(data):
        try:
            board = find_board(str(path))
        except InputError as error:
            return refused(error, path)
        _check_meaning(board, read_toml(data))
        device = choose_device("small", board, pick(rng, board.devices))
        _check_tools_files(board, device)
        if rng.random() < 0.03:  # it tries every setting of the PLL
            _check_clock(board, device, folder)
        return "taken"


def _table(rng: Generator) -> dict[str, Any]:
    def pin() -> int | str:
        number = int(rng.integers(1, 60))
        return pick(rng, [number, str(number), f"{pick(rng, 'ABPr')}{number}"])

    name = pick(rng, list(DEVICES))
    device = DEVICES[name]
    standards = (device.family.backend and device.family.backend.standards) or ["LVCMOS33"]
    table = {
        "device": pick(rng, [name, name, name.upper(), [name, pick(rng, list(DEVICES))]]),
        "package": pick(rng, device.packages or ["none"]),
        "oscillator_mhz": pick(rng, [1, 12, 25, 27, 400, rng.uniform(0, 410)]),
        **{port: pin() for port in PORTS},
    }
    if board_names() and rng.random() < 0.3:
        table = {key: value for key, value in table.items() if rng.random() < 0.2}
        table["base"] = pick(rng, board_names())
    others = [
        {port: pin() for port in SENSOR_PORTS},
        {"speed": pick(rng, [6, "7", 8])},
        {pick(rng, list(STANDARDS)): pick(rng, standards)},
        {"serial_chip": pick(rng, list(SERIAL_CHIPS))},
        {"held_high": [pin() for _ in range(rng.integers(3))]},
    ]
    return table | {k: v for each in others if rng.random() < 0.3 for k, v in each.items()}


def _check_meaning(board: Board, given: dict[str, Any]) -> None:
    def spelled(value: object) -> str:
        assert type(value) in (str, int), value
        return str(value).strip().upper()

    pins = {**board.pins, **board.sensor_pins, **board.held_high}
    assert len(set(pins.values())) == len(pins)
    for port in given.keys() & {*PORTS, *SENSOR_PORTS}:
        assert pins[port] == spelled(given[port])
    for key in given.keys() & STANDARDS.keys():
        if backend_of(DEVICES[board.devices[0]]).standards:
            assert {board.standards[port] for port in STANDARDS[key]} == {spelled(given[key])}
    if "held_high" in given:
        assert [*board.held_high.values()] == [*map(spelled, given["held_high"])]
    if given.get("serial_chip", "") != "":
        assert board.serial_chip.title == spelled(given["serial_chip"])
    assert board.speed == spelled(given.get("speed", board.speed))
    assert board.oscillator_mhz == given.get("oscillator_mhz", board.oscillator_mhz)


def _check_tools_files(board: Board, device: Device) -> None:
    """Nothing of the user's text is more than a name in a tool's files or among its options."""
    backend = backend_of(device)
    board = board.with_sensor() if board.sensor_pins else board
    assert all(map(PIN_LINE.fullmatch, board.constraints(backend).splitlines()))
    for option in backend.select(board.package, board.speed):
        assert re.fullmatch(r"[-\w/:]{1,60}", option, re.ASCII), option[:99]


def _check_clock(board: Board, device: Device, folder: Path) -> None:
    with suppress(InputError):  # no clock from this oscillator may suit the serial line
        clock, *_ = build._clocks(board, device, None, serial.DEFAULT_BAUD)
        pll.write_module(board.clock_source(backend_of(device)), clock, folder)
        assert board.serial_chip.can_talk(clock.mhz, serial.DEFAULT_BAUD)
