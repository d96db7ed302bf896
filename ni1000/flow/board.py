"""A board, and its description as a table of plain values. docs/boards.md gives the keys."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ni1000.flow import pll
from ni1000.flow.baud import ANY_CHIP, SERIAL_CHIPS, SerialChip
from ni1000.flow.families import DEVICES
from ni1000.flow.family import Backend, Device, Pin, Pll
from ni1000.spec.arguments import refusal
from ni1000.spec.errors import InputError

PORTS = ("oscillator", "rx", "tx")
SENSOR_PORTS = ("sensor_rx", "sensor_tx")
REQUIRED = ("device", "package", "oscillator_mhz", *PORTS)
STANDARDS = {"oscillator_standard": PORTS[:1], "serial_standard": PORTS[1:]}
STANDARDS |= {"sensor_standard": SENSOR_PORTS}
KEYS = (*REQUIRED, "speed", *SENSOR_PORTS, *STANDARDS, "serial_chip", "held_high")
OSCILLATOR_MHZ = (1, 400)
SPEEDS = ("6", "7", "8")  # of an ECP5; the other families' tools do not ask
# These go into the tools' files, so nothing else may pass.
PIN_NAME = r"[A-Z]{0,2}[0-9]{1,3}"
GOWIN_PART = r"GW[A-Z0-9]{1,10}-[A-Z0-9]{1,30}(/[A-Z0-9]{1,10})?"


@dataclass(frozen=True)
class Board:
    name: str
    devices: tuple[str, ...]  # the FPGAs that it is sold with, the default first
    package: str
    speed: str  # the FPGA's grade, or ""
    oscillator_mhz: float
    pins: Mapping[str, str]  # of ``PORTS``
    sensor_pins: Mapping[str, str] = field(default_factory=dict)  # of ``SENSOR_PORTS``, or none
    standards: Mapping[str, str] = field(default_factory=dict)  # of the ports that state one
    serial_chip: SerialChip = ANY_CHIP
    held_high: Mapping[str, str] = field(default_factory=dict)  # more pins, to pull up, by name
    is_users: bool = False  # it is from a file, so its pins may not exist

    def clock_source(self, backend: Backend) -> Pll:
        """The PLL, if the package has one that can lock to the oscillator, or else a plain wire."""
        own = backend.pll(self.package, self.pins["oscillator"])
        is_usable = own and pll.settings(own, self.oscillator_mhz)
        return own if own and is_usable else pll.bypass(self.oscillator_mhz)

    def with_sensor(self) -> "Board":
        if not self.sensor_pins:
            raise InputError(
                f"board {self.name} has no pins for a sensor: give sensor_rx and sensor_tx in a "
                "TOML file, whose base may be another board"
            )
        return replace(self, pins={**self.pins, **self.sensor_pins})

    def constraints(self, backend: Backend) -> str:
        high = {"rx", "sensor_rx", *self.held_high}  # a serial line is high when idle
        return "".join(
            backend.constrain_pin(Pin(port, name, self.standards.get(port), port in high))
            for port, name in {**self.pins, **self.held_high}.items()
        )


def backend_of(device: Device) -> Backend:
    if device.family.backend is None:
        raise InputError(f"no bitstream can be made for the {device.title}, only an area report")
    return device.family.backend


def from_table(name: str, table: Mapping[str, Any]) -> Board:
    """``device`` may be a list of those that the board is sold with."""
    if missing := [key for key in REQUIRED if key not in table]:
        raise InputError(f"a board needs {', '.join(missing)}")
    listed = table["device"] if isinstance(table["device"], list) else [table["device"]]
    devices = tuple(_one_of("device", each, DEVICES) for each in listed or [""])
    first = DEVICES[devices[0]]
    backend, mhz = backend_of(first), table["oscillator_mhz"]
    if type(mhz) not in (int, float) or not OSCILLATOR_MHZ[0] <= mhz <= OSCILLATOR_MHZ[1]:
        raise refusal("oscillator_mhz", mhz, "a number from {} to {}".format(*OSCILLATOR_MHZ))
    if len(sensor := [port for port in SENSOR_PORTS if port in table]) == 1:
        raise InputError("a sensor needs both sensor_rx and sensor_tx")
    (package, *_) = (_package(DEVICES[each], table["package"]) for each in devices)
    named = table.get("serial_chip", "")
    chip = ANY_CHIP if named == "" else SERIAL_CHIPS[_one_of("serial_chip", named, SERIAL_CHIPS)]
    board = Board(
        name,
        devices,
        package,
        _one_of("speed", table["speed"], SPEEDS) if "speed" in table else "",
        mhz,
        pins={port: _pin(port, table[port]) for port in PORTS},
        sensor_pins={port: _pin(port, table[port]) for port in sensor},
        standards={
            port: _one_of(key, table[key], backend.standards)
            for key, ports in STANDARDS.items()
            for port in ports
            if key in table and backend.standards
        },
        serial_chip=chip,
        held_high=_held_high(table.get("held_high", [])),
    )
    used: dict[str, str] = {}
    for port, pin in {**board.pins, **board.sensor_pins, **board.held_high}.items():
        if used.setdefault(pin, port) != port:
            raise InputError(f"{used[pin]} and {port} are both on pin {pin}")
    return board


def _one_of(key: str, value: object, choices: Any) -> str:
    """The choice that the value spells, in either case."""
    spelled = {each.lower(): each for each in choices}
    if (text := str(value).strip().lower()) not in spelled:
        raise refusal(key, value, f"one of {', '.join(choices)}")
    return spelled[text]


def _package(device: Device, value: object) -> str:
    """Lattice's part numbers shorten an ECP5's packages, and Gowin's tools take the whole part."""
    text = str(value).strip().upper()
    if re.fullmatch(GOWIN_PART, device.packages[0] if device.packages else ""):
        if not re.fullmatch(GOWIN_PART, text):
            raise refusal("package", value, f"a whole part number, such as {device.packages[0]}")
        return text
    short = {"BG": "CABGA", "MG": "CSFBGA", "TG": "TQFP"}.get(text[:2], "") + text[2:]
    return short if short in device.packages else _one_of("package", value, device.packages)


def _pin(key: str, value: object) -> str:
    if isinstance(value, bool) or not re.fullmatch(PIN_NAME, name := str(value).strip().upper()):
        raise refusal(key, value, 'the name of one pin, such as "G2" or 35')
    return name


def _held_high(pins: object) -> dict[str, str]:
    if isinstance(pins, tuple):  # of a port's name and its pin, which no TOML file can give
        return dict(pins)
    if not isinstance(pins, list):
        raise refusal("held_high", pins, 'a list of pins, such as ["L2", "F1"]')
    return {f"held_high_{n}": _pin("held_high", pin) for n, pin in enumerate(pins, start=1)}
