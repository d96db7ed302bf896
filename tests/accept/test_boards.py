"""Every board's pins and PLL in the real tools, and bitstreams for boards of each family."""

import json
import re
from dataclasses import replace

import pytest

from ni1000.flow import pll, steps
from ni1000.flow.board import from_table
from ni1000.flow.boards import board_names, find_board
from ni1000.flow.families import DEVICES, ice40
from ni1000.flow.rehearsal import rehearse
from tests.accept.test_bitstream import succeed
from tests.test_docs import examples

pytestmark = pytest.mark.accept

LEAST = 'base = "tiny"\nlanes = 4\nbits = 3\nclasses_per_cycle = 1\n'
SLOW_TO_ROUTE = "tang_primer_20k"
ECP5_SYNC, ICE40_SYNC = bytes.fromhex("ffffbdb3"), bytes.fromhex("7eaa997e")
GOWIN_SYNC = b"\n1010010111000011\n"


def rehearsed(board, device, folder):
    source = board.clock_source(device.family.backend)
    clock = pll.settings(source, board.oscillator_mhz)[-1]
    rehearse(board.with_sensor() if board.sensor_pins else board, device, clock, folder)


@pytest.mark.parametrize(
    "name",
    [pytest.param(n, marks=[pytest.mark.long] * (n == SLOW_TO_ROUTE)) for n in board_names()],
)
def test_every_boards_pins_and_pll_can_be_routed(tmp_path, name):
    board = find_board(name)
    rehearsed(board, DEVICES[board.devices[0]], tmp_path)
    assert (tmp_path / steps.ROUTED).stat().st_size


@pytest.mark.long
@pytest.mark.parametrize(
    ("device", "package", "pad"),
    [
        (name, package, pad)
        for name in ice40.DEVICES
        for package, pads in getattr(ice40, name.upper()).items()
        for pad in pads
    ],
)
def test_nextpnr_agrees_on_the_pads_of_the_ice40s_plls(tmp_path, monkeypatch, device, package, pad):
    """It refuses SB_PLL40_PAD on any other pin."""
    table = dict(device=device, package=package, oscillator_mhz=12, oscillator=pad, rx=1, tx=2)
    backend = DEVICES[device].family.backend
    only_the_pad = replace(
        backend,
        constrain_pin=lambda pin: backend.constrain_pin(pin) * (pin.port == "oscillator"),
        nextpnr_options=("--pcf-allow-unconstrained",),
    )
    family = replace(DEVICES[device].family, backend=only_the_pad)
    rehearsed(from_table("pads", table), replace(DEVICES[device], family=family), tmp_path)
    assert "SB_PLL40_PAD" in (tmp_path / pll.SOURCE).read_text()


@pytest.mark.parametrize(
    ("board", "sync"),
    [
        ("mine.toml", ECP5_SYNC),
        pytest.param("tang_nano_9k", GOWIN_SYNC, marks=pytest.mark.long),
        pytest.param("ice40_hx8k_b_evn", ICE40_SYNC, marks=pytest.mark.long),
        pytest.param("versa_ecp5", ECP5_SYNC, marks=pytest.mark.long),
        pytest.param("tang_primer_20k", GOWIN_SYNC, marks=pytest.mark.long),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bitstream(ni1000, tmp_path, monkeypatch, board, sync):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.toml").write_text(examples("boards", "toml")[0])
    (tmp_path / "core.toml").write_text(LEAST)
    found = succeed(ni1000, "build", "--board", board, "--preset", "core.toml", "-o", "out")
    assert found["fmax_mhz"] >= found["clock_mhz"] > 30
    assert sync in (tmp_path / found["bitstream"]).read_bytes()[:400]
    # nextpnr does not time one address port of Gowin's true dual-port RAMs.
    cells = json.loads((tmp_path / "out/work/cells.json").read_text())["design"][
        "num_cells_by_type"
    ]
    assert not any(re.fullmatch("DP(X9)?B?", cell) for cell in cells)


def test_a_pin_that_does_not_exist_is_found_before_the_core_is_built(ni1000, tmp_path):
    (tmp_path / "b.toml").write_text('base = "icebreaker"\nrx = 99')
    status, _, err = ni1000("build", "--board", tmp_path / "b.toml", "-o", tmp_path)
    assert status == 2 and "pins cannot be placed" in err and "'99'" in err
    assert not (tmp_path / "work/ni1000_board.v").exists()


@pytest.mark.parametrize("device", ["xc7a35t", "5cseba6"])
def test_an_estimate(ni1000, tmp_path, device):
    status, out, err = ni1000(
        "build", "--preset", "tiny", "--device", device, "-o", tmp_path, "--json"
    )
    found = json.loads(out)
    assert (status, found["stage"], found["bitstream"]) == (0, "estimated", None)
    assert "Yosys's estimate" in err
    assert 1000 < found["luts"] < 5000 and found["brams"] >= 1 and found["dsps"] >= 4
