import re

import pytest

from ni1000.flow import carry_gates, steps, tools
from ni1000.flow.families.ecp5 import ECP5
from ni1000.flow.netlist import editing

# Each sum, and how many of the gates before it can be absorbed.
SUMS = {
    "(a & {8{p}}) + (b & {8{q}})": 16,
    "(a & {8{~p}}) + (b & {8{~q}})": 16,
    "(p ? a : b) + c": 8,
    "c - (a ^ b)": 8,
    "(a | b) - c": 8,
    "(a ^ b) + (c | {8{p}})": 16,
    "(p ? a : b) + (c & {8{q}})": 8,  # five inputs, so only one gate fits
    "(a & b | c & {8{p}}) + d": 0,  # no room
    "((a & b) + c) ^ ((a & b) + d)": 0,  # each gate has two readers
}
pytestmark = pytest.mark.accept  # the first use of Yosys takes over a minute


def is_unchanged(folder, before):
    """Prove that the netlist equals the Verilog ``before``, with Lattice's models of the cells."""
    models = "".join(tools.yosys_file(f"lattice/{name}_sim.vh") for name in ("common", "ccu2c"))
    before = before.replace("module top", "module before")
    text = re.sub("`include.*", "", models) + before + steps.gates(folder).decode()
    (folder / "both.v").write_text(text)
    script = (
        "read_verilog -sv both.v; miter -equiv before top both; prep -flatten -top both; "
        "sat -prove trigger 0"
    )
    return "no model found: SUCCESS" in tools.run("yosys", ["-p", script], folder, "Proving")


def test_gates_are_absorbed_and_no_output_changes(tmp_path):
    inputs = ", ".join(f"input [7:0] a{n}, b{n}, c{n}, d{n}, input p{n}, q{n}" for n in range(9))
    sums = [re.sub(r"\b[abcdpq]\b", rf"\g<0>{n}", each) for n, each in enumerate(SUMS)]
    design = f"module top({inputs}, output [71:0] o); assign o = {{{', '.join(sums)}}}; endmodule\n"
    (tmp_path / "top.v").write_text(design)
    area = steps.synthesise(ECP5, ["top.v"], "top", tmp_path)
    left = carry_gates.absorb(tmp_path / steps.NETLIST, area)
    assert area.luts - left.luts == sum(SUMS.values())
    assert is_unchanged(tmp_path, design)

    with editing(tmp_path / steps.NETLIST) as top:  # the proof must notice a wrong table
        types = [cell["type"] for cell in top["cells"].values()]
        adder = next(cell for cell in top["cells"].values() if cell["type"] == "CCU2C")
        adder["parameters"]["INIT0"] = "0" * 16
    assert types.count("LUT4") + 2 * types.count("CCU2C") == left.luts
    assert not is_unchanged(tmp_path, design)
