"""The placer, on a small design with every kind of cell. docs/results.md has the presets."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest

from ni1000.flow import placer, steps, tools
from ni1000.flow.boards import find_board
from ni1000.flow.families import DEVICES
from ni1000.flow.netlist import editing, top_of
from ni1000.flow.placer.slots import Needs, Slots
from ni1000.spec.errors import ToolError

DEVICE, SITES = DEVICES["85f"], DEVICES["85f"].sites
BOARD = replace(find_board("ulx3s"), held_high={})
# The chain of `count` is longer than a tile, and `seen` takes a constant.
DESIGN = """
module top (input oscillator, input rx, output reg tx);
  reg [23:0] count = 0, shifted = 0;
  reg [7:0] few [0:15], many [0:1023], a, b;
  reg [15:0] product;
  reg seen = 0;
  always @(posedge oscillator) begin
    shifted <= {shifted, rx};
    if (shifted[9]) count <= 0; else if (shifted[3]) count <= count + shifted;
    if (shifted[5]) seen <= 0; else if (shifted[7]) seen <= 1;
    if (rx) few[count[3:0]] <= shifted[7:0];
    if (shifted[1]) many[count[9:0]] <= shifted[15:8];
    {a, b} <= {few[shifted[19:16]], many[count[23:14]]};
    product <= a * b;
    tx <= ^product ^ seen;
  end
endmodule
"""


def read(path):
    return top_of(json.loads(path.read_text()))


def nextpnr(folder, netlist, *options):
    pins = ["--lpf", "pins.lpf"] * (folder / "pins.lpf").exists()
    arguments = [
        *DEVICE.options,
        *DEVICE.family.backend.select(BOARD.package, BOARD.speed),
        "--json",
        netlist,
        *pins,
        *options,
    ]
    tools.run_cached("nextpnr-ecp5", arguments, folder, "Placing", inputs=[netlist, *pins[1:]])


@pytest.fixture(scope="module")
def routed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("placer")
    (folder / "top.v").write_text(DESIGN)
    steps.synthesise(DEVICE.family, ["top.v"], "top", folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(placer, "TRIES", 1)
        fmax, _ = steps.route(BOARD, DEVICE, 100, 0, folder)
    return folder, fmax


@pytest.mark.accept
def test_nextpnr_takes_every_site_and_routes(routed):
    folder, fmax = routed
    assert "placement for 0 cells" in (folder / "nextpnr-ecp5.log").read_text()
    kinds = {cell["type"] for cell in read(folder / steps.PLACED)["cells"].values()}
    assert kinds > set(placer.groups.PLACED)
    # The multiplier's path takes 10 ns alone, and a wire across the die would add 8.
    assert fmax > 70


def settings_of(path):
    """Those of a routed design, by tile, less the router's choices of wires."""
    tiles = re.findall(r"^\.(tile|tile_group|bram_init) (.*)\n((?:.+\n)*)", path.read_text(), re.M)
    return {
        (name, re.sub(r"\b(LSR|CLK)[01]\.", r"\1.", line))
        for _, name, lines in tiles
        for line in lines.splitlines()
        if not line.startswith("arc:")
    }


@pytest.mark.accept
def test_a_packed_design_that_is_read_again_gives_the_same_settings(routed):
    """With the sites that nextpnr chooses in one run, so that the two can be compared."""
    folder, fixed = routed[0], "--disable-router-lutperm"
    nextpnr(folder, steps.NETLIST, fixed, "--textcfg", "once.txt", "--write", "once.json")
    (folder / "again.json").write_bytes((folder / steps.PLACED).read_bytes())
    once = read(folder / "once.json")["cells"]
    with editing(folder / "again.json") as top:
        for name, cell in top["cells"].items():
            if "BEL" in cell["attributes"]:
                cell["attributes"]["BEL"] = once[name]["attributes"]["NEXTPNR_BEL"]
    nextpnr(folder, "again.json", fixed, "--no-pack", "--textcfg", "again.txt")
    first, second = (settings_of(folder / f"{name}.txt") for name in ("once", "again"))
    assert first == second and len(first) > 1000


@pytest.mark.accept
def test_the_estimate_is_near_the_routed_path(routed):
    packed = placer.Packed.of(read(routed[0] / steps.PLACED))
    places = placer._places([cell["attributes"].get("BEL", "X0/Y0") for cell in packed.cells])
    assert placer.Paths(packed).slowest(places).max() == pytest.approx(1000 / routed[1], rel=0.15)


@pytest.mark.accept
def test_nextpnr_has_every_site(tmp_path):
    counts = 8 * len(SITES.columns) * len(SITES.rows), len({*SITES.rams}), len({*SITES.multipliers})
    assert counts == (DEVICE.capacity.luts, DEVICE.capacity.brams, DEVICE.capacity.dsps)
    luts = [f"X{x}/Y{SITES.rows[0]}/SLICEA.K0" for x in SITES.columns]
    luts += [f"X{SITES.columns[-1]}/Y{y}/SLICED.K1" for y in SITES.rows]
    kinds = {"DP16KD": SITES.rams, "MULT18X18D": SITES.multipliers, "LUT4": luts}
    cells = {
        site: {"type": kind, "attributes": {"BEL": site}, "parameters": {}, "connections": {}}
        for kind, sites in kinds.items()
        for site in sites
    }
    top = {"attributes": {"top": "1"}, "ports": {}, "netnames": {}, "cells": cells}
    (tmp_path / "a.json").write_text(json.dumps({"modules": {"top": top}}))
    nextpnr(tmp_path, "a.json", "--no-route", "--placer", "sa", "--write", "b.json")
    placed = read(tmp_path / "b.json")["cells"]
    assert all(placed[site]["attributes"]["NEXTPNR_BEL"] == site for site in cells)


def test_flip_flops_share_a_tiles_reset_and_a_slices_enable():
    def flip_flop(reset, enable):
        return Needs(0, 1, 1, ((0, 8, reset), (0, 2, enable)))

    slots = Slots([2, 3], [5])
    wanted = [("r", "a"), ("r", "b"), ("r", "a"), ("s", "a")]
    assert [slots.take(flip_flop(*each), 2, 5)[1] for each in wanted] == [0, 2, 1, 8]
    with pytest.raises(ToolError, match="cannot be placed"):
        slots.take(flip_flop("t", "a"), 2, 5)


def test_a_carry_chain_begins_at_a_slice_and_stays_in_its_row():
    slots, chain = Slots([2, 3], [5, 7]), Needs(0b1111_1111_1111, 0, 2, ())
    assert slots.take(Needs(1, 0, 1, ()), 2, 5) == (5, 0)
    np.testing.assert_equal([slots.take(chain, 3, 5) for _ in range(2)], [(5, 2), (7, 0)])
