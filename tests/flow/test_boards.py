"""The boards of amaranth-boards, and a user's own. tests/accept routes them."""

import inspect
import pkgutil
import re
from importlib import import_module

import amaranth_boards
import pytest
from amaranth.vendor import LatticePlatform, SiliconBluePlatform

from ni1000.flow import boards, build, steps, tools
from ni1000.flow.boards import board_names, find_board
from ni1000.flow.families import DEVICES
from ni1000.spec.presets import fit
from ni1000.spec.shape import Shape
from tests.native import run

LEAST = fit(Shape(3, 4, 1, 2), 4)
MINE = """\
device = "25f"
package = "CABGA256"
oscillator_mhz = 25
oscillator = "P6"
rx = "A9"
tx = "B9"
"""


def platforms(name):
    module = import_module(f"amaranth_boards.{name}")
    kinds = [each for _, each in inspect.getmembers(module, inspect.isclass)]
    own = [each for each in kinds if each.__module__ == module.__name__]
    return [each for each in own if hasattr(each, "resources") and not inspect.isabstract(each)]


def test_every_ice40_and_ecp5_board_with_a_clock_and_a_serial_port_is_listed():
    due = {"tang_nano_9k", "tang_primer_20k"}
    for module in pkgutil.iter_modules(amaranth_boards.__path__):
        for kind in platforms(module.name):
            is_ours = issubclass(kind, SiliconBluePlatform | LatticePlatform)
            names = {resource.name for resource in kind.resources}
            if (
                is_ours
                and re.match("iCE40|LFE5", kind.device)
                and {"uart", kind.default_clk} <= names
            ):
                due.add(module.name)
                assert kind.device in [DEVICES[d].part for d in find_board(module.name).devices]
    assert set(board_names()) == due and len(due) >= 19


@pytest.mark.parametrize("name", board_names())
def test_the_pins_are_those_that_amaranth_would_constrain(name):
    platform, board = platforms(name)[-1](), find_board(name)
    clock, uart = (platform.lookup(each) for each in (platform.default_clk, "uart"))
    lines = {line.name: line.ios[0].names[0] for line in uart.ios}
    first = getattr(clock.ios[0], "p", clock.ios[0]).names[0]
    assert board.pins == {"oscillator": first, "rx": lines["rx"], "tx": lines["tx"]}
    assert board.oscillator_mhz * 1e6 == clock.clock.frequency
    assert board.standards.get("oscillator") == clock.attrs.get("IO_TYPE")


class Elaborated(Exception):
    pass


@pytest.mark.accept
@pytest.mark.parametrize("name", board_names())
def test_every_board_elaborates(tmp_path, monkeypatch, name):
    def stop(*_):
        raise Elaborated

    monkeypatch.setattr(steps, "synthesise", stop)
    board = find_board(name)
    device = DEVICES[board.devices[0]]
    with pytest.raises(Elaborated):
        build.build_board(LEAST, board, device, tmp_path, model=None)
    top = (tmp_path / "work/ni1000_board.v").read_text().partition("endmodule")[0]
    ports = re.findall(r"^  (?:input|output) (\w+);", top, re.M)
    pins = board.constraints(device.family.backend)
    assert sorted(ports) == sorted([*board.pins, *board.held_high])
    assert all(
        re.search(rf'\b{port}"?( SITE)? "?{pin}\b', pins) for port, pin in board.pins.items()
    )
    # Everything is defined but a PLL's primitive.
    done = run(
        "iverilog", "-t", "null", "ni1000_board.v", "pll.v", folder=tmp_path / "work", check=False
    )
    unknown = set(re.findall(r"error: (.*)", done.stderr))
    assert all(re.fullmatch(r"Unknown module type: \w*PLL\w*", each) for each in unknown)


def from_text(tmp_path, text, encoding="utf-8"):
    (tmp_path / "My Board.toml").write_text(text, encoding)
    return find_board(str(tmp_path / "My Board.toml"))


def test_a_file_gives_what_amaranth_boards_does(tmp_path):
    mine, listed = from_text(tmp_path, MINE + "speed = 6"), find_board("iCESugar-Pro")
    backend = DEVICES["25f"].family.backend
    assert mine.constraints(backend) == listed.constraints(backend)
    assert (mine.devices, mine.package, mine.speed) == (
        listed.devices,
        listed.package,
        listed.speed,
    )


def test_a_file_as_people_type_it(tmp_path):
    typed = (
        MINE.lower().replace('"25f"', '"25F"').replace("cabga256", "bg256").replace("\n", "\r\n")
    )
    assert from_text(tmp_path, typed, "utf-8-sig") == from_text(tmp_path, MINE)


def test_a_part_number_is_short_enough_for_a_command_line(tmp_path):
    with pytest.raises(ValueError, match="a whole part number"):
        from_text(tmp_path, f'base = "tang_nano_9k"\npackage = "GW1NR-{"9" * 200_000}"')


def test_a_base_is_extended(tmp_path):
    board = from_text(tmp_path, 'base = "tang_nano_9k"\nsensor_rx = 25\nsensor_tx = 26')
    assert board.with_sensor().pins == dict(
        oscillator="52", rx="18", tx="17", sensor_rx="25", sensor_tx="26"
    )
    board = from_text(tmp_path, 'base = "tinyfpga_bx"\nrx = "A2"\ntx = "A1"')
    assert (board.devices, board.package, board.pins["oscillator"]) == (("lp8k",), "cm81", "B2")
    board = from_text(tmp_path, 'base = "icebreaker"\nrx = 4\ntx = 2')  # which were the sensor's
    assert (board.pins["rx"], board.sensor_pins) == ("4", {})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ('device = "26f"', "device is '26f', but must be one of up5k"),
        ('device = "xc7a35t"', "only an area report"),
        ("device = []", "device is"),
        ('device = ["25f", "up5k"]', "package is"),
        ('device = "gw1nr-9"', "a whole part number, such as GW1NR-LV9QN88PC6/I5"),
        ('package = "CABGA756"', "must be one of CABGA381"),
        ("speed = 9", "must be one of 6, 7, 8"),
        ("oscillator_mhz = 25_000_000", "a number from 1 to 400"),
        ('oscillator_mhz = "25 MHz"', "a number from 1 to 400"),
        ("oscillator_mhz = nan", "a number from 1 to 400"),
        ('rx = "b9"', "rx and tx are both on pin B9"),
        ("rx = 'A9\"; FREQUENCY'", "the name of one pin"),
        ("rx = true", "the name of one pin"),
        ('sensor_rx = "A1"', "both sensor_rx and sensor_tx"),
        ('serial_standard = "5V"', "one of LVCMOS33"),
        ('serial_chip = "CH340"', "one of FT231X, FT2232H"),
        ("serial_chip = 0", "one of FT231X, FT2232H"),
        pytest.param("rx = [0x" + "f" * 5000 + "]", "64 bits", id="huge"),
        ('held_high = "A1"', "a list of pins"),
        ('base = "nothing"', "base 'nothing' is none of blackice"),
        ('clock = "P6"', "unknown key 'clock'"),
        ("tx = ", "not a TOML file"),
        ("tx", "a board needs tx"),
    ],
)
def test_a_bad_file_is_refused_at_once(ni1000, tmp_path, monkeypatch, change, message):
    monkeypatch.delattr(tools, "run_cached")
    key = change.split()[0]
    kept = [line for line in MINE.splitlines() if line.split()[0] != key]
    (tmp_path / "b.toml").write_text("\n".join([*kept, change * ("=" in change)]))
    status, _, err = ni1000("build", "--board", tmp_path / "b.toml", "-o", tmp_path / "out")
    assert status == 2 and message in err and "b.toml" in err


def test_without_amaranth_boards_only_a_file_works(ni1000, tmp_path, monkeypatch):
    monkeypatch.setattr(boards, "PACKAGE", "no_such_package")
    status, _, err = ni1000("build", "--board", "ulx3s", "-o", tmp_path)
    assert status == 3 and "pip install '.[fpga]'" in err
    assert from_text(tmp_path, MINE).package == "CABGA256"
