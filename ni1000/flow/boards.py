"""The boards that ``--board`` names: those of amaranth-boards, or a user's own TOML file."""

import pkgutil
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ni1000.flow.board import KEYS, PORTS, SENSOR_PORTS, SPEEDS, Board, from_table
from ni1000.flow.families import DEVICES
from ni1000.spec.arguments import shown
from ni1000.spec.errors import InputError, ToolError
from ni1000.spec.toml_file import toml_table

PACKAGE = "amaranth_boards"
# Keys of a board's table that amaranth-boards does not give.
ADDITIONS: dict[str, dict[str, Any]] = {
    # The Ethernet PHYs' reset. One of them makes the clock, and stops it while this is low.
    "colorlight_5a75b_r7_0": {"held_high": ["P5"]},
    "icebreaker": {"serial_chip": "FT2232H"},
    # This pin reconfigures the FPGA when it is low, and an unused pin is pulled down.
    "supercon19badge": {"held_high": ["R1"]},
    "ulx3s": {
        "device": ["25f", "12f", "45f", "85f"],
        "serial_chip": "FT231X",
        "sensor_rx": "B11",  # GP0
        "sensor_tx": "C11",  # GN0
        # If the ESP32's GPIO0 stays low, its stock firmware loads a bitstream of its own. GPIO0 is
        # on L2 up to v3.0 of the board, and on F1 from v3.1. Neither pin is driven: up to v3.0, F1
        # is the ESP32's enable, which a jumper can hold low, and from v3.1, L2 is its GPIO22.
        "held_high": (("esp32_gpio0_v30", "L2"), ("esp32_gpio0_v31", "F1")),
    },
}


def find_board(name: str) -> Board:
    if (listed := _spelling(name)) in _modules():
        table = _table(listed)
        if missing := [key for key in PORTS if key not in table]:
            raise InputError(
                f"amaranth-boards gives {listed} no pin for {' or '.join(missing)}: add what it "
                f'lacks in a TOML file, with base = "{listed}"'
            )
        return from_table(listed, table)
    if not Path(name).is_file():
        raise _unknown(f"board {name!r} is no file, and")
    with toml_table(Path(name), ("base", *KEYS)) as table:
        if "base" in table:
            if (base := _spelling(str(table["base"]))) not in _modules():
                raise _unknown(f"base {shown(table['base'])}")
            # If the file gives one of the base's sensor pins to another port, those are dropped.
            inherited, given = _table(base), {str(table.get(port)).upper() for port in PORTS}
            if given & {inherited.get(port) for port in SENSOR_PORTS}:
                inherited = {key: inherited[key] for key in inherited.keys() - SENSOR_PORTS}
            table = inherited | table
        return replace(from_table(name, table), is_users=True)


@cache
def board_names() -> tuple[str, ...]:
    """Every board that ``build`` takes by name. There are none without the extra ``fpga``."""
    found = []
    for name in _modules():
        with suppress(InputError):
            found.append(from_table(name, _table(name)).name)
    return tuple(found)


def _spelling(name: str) -> str:
    return name.lower().replace("-", "_")


def _unknown(subject: str) -> Exception:
    if not _modules():
        return ToolError(
            "amaranth-boards is not installed: in ni1000's folder, run pip install '.[fpga]'"
        )
    return InputError(f"{subject} is none of {', '.join(board_names())}")


def _modules() -> list[str]:
    package = find_spec(PACKAGE)
    folders = package and package.submodule_search_locations
    return [each.name for each in pkgutil.iter_modules(folders or []) if not each.ispkg]


def _table(name: str) -> dict[str, Any]:
    """The keys of a TOML file, from the platforms that a module of amaranth-boards exports."""
    module, parts = import_module(f"{PACKAGE}.{name}"), {d.part: n for n, d in DEVICES.items()}
    kinds = [getattr(module, each, None) for each in getattr(module, "__all__", ())]
    devices = {kind: parts[part] for kind in kinds if (part := _part(kind)) and part in parts}
    if not devices:
        raise InputError(f"board {name} has an FPGA for which no bitstream can be made here")
    platform = next(iter(devices))()
    resources = {key[0]: each for key, each in reversed(platform.resources.items())}
    clock, uart = resources.get(platform.default_clk), resources.get("uart")
    table: dict[str, Any] = {"device": list(dict.fromkeys(devices.values()))}
    table["package"] = getattr(platform, "part", None) or platform.package
    table |= {"speed": platform.speed} if getattr(platform, "speed", "") in SPEEDS else {}
    if clock is not None:
        table |= {"oscillator": _pins(clock)[0], "oscillator_mhz": clock.clock.frequency / 1e6}
        table |= _standard("oscillator_standard", clock, platform)
    if uart is not None:
        table |= {line.name: _pins(line)[0] for line in uart.ios if line.name in ("rx", "tx")}
        table |= _standard("serial_standard", uart, platform)
    return table | _sensor_pins(platform) | ADDITIONS.get(name, {})


def _part(kind: Any) -> str | None:
    names = (getattr(kind, each, None) for each in ("part", "device"))
    return next((each for each in names if isinstance(each, str)), None)


def _pins(signal: Any) -> list[str]:
    """Every pin of a resource or of a part of one. A differential pair's positive pins lead."""
    if hasattr(signal, "ios"):
        return [pin for each in signal.ios for pin in _pins(each)]
    return list(signal.names) if hasattr(signal, "names") else _pins(signal.p) + _pins(signal.n)


def _standard(key: str, resource: Any, platform: Any) -> dict[str, str]:
    standard = resource.attrs.get("IO_TYPE")
    return {key: standard(platform) if callable(standard) else standard} if standard else {}


def _sensor_pins(platform: Any) -> dict[str, str]:
    """Pins 1 and 2 of the first Pmod that shares no pin with anything else on the board."""
    taken = {pin for resource in platform.resources.values() for pin in _pins(resource)}
    for (kind, _), connector in platform.connectors.items():
        if kind == "pmod" and taken.isdisjoint(connector.mapping.values()):
            return dict(zip(SENSOR_PORTS, connector.mapping.values(), strict=False))
    return {}
