import json
import re
from itertools import product

import pytest

from ni1000.flow import carry_chains, steps, tools
from ni1000.flow.families.ecp5 import DEVICES, ECP5
from ni1000.flow.netlist import editing, net
from tests.flow.test_sb_mac16 import simulated

# Sums and differences of odd and even widths, with and without their last carry.
DESIGN = """
module top(input clk, input [95:0] i, output reg [199:0] o);
  always @(posedge clk) o <= {
    {1'b0, i[3:0]} + i[7:4], {1'b0, i[13:8]} - i[19:14], i[27:20] + i[35:28], i[44:36] - i[53:45],
    i[62:54] < i[71:63], i[79:72] >= i[87:80], o[6:0] + i[94:88] + i[95]
  };
endmodule
"""


def cells_after_packing(folder):
    options = [*DEVICES["85f"].options, "--json", steps.NETLIST, "--out-of-context", "--pack-only"]
    tools.run("nextpnr-ecp5", [*options, "--report", "packed.json"], folder, "Packing")
    return json.loads((folder / "packed.json").read_text())["utilization"]["TRELLIS_COMB"]["used"]


@pytest.mark.accept  # the first use of Yosys takes over a minute
def test_slices_are_saved_and_no_output_changes(tmp_path):
    (tmp_path / "top.v").write_text(DESIGN)
    steps.synthesise(ECP5, ["top.v"], "top", tmp_path)
    models = "".join(tools.yosys_file(f"lattice/{name}_sim.vh") for name in ("common", "ccu2c"))
    models = re.sub("`include.*", "", models)
    before = simulated(tmp_path, models + steps.gates(tmp_path).decode())
    assert len(set(before)) == 40 and "x" not in "".join(before)
    cells = cells_after_packing(tmp_path)

    carry_chains.trim(tmp_path / steps.NETLIST)
    saved = cells - cells_after_packing(tmp_path)
    with editing(tmp_path / steps.NETLIST) as top:
        adders = [cell for cell in top["cells"].values() if cell["type"] == "CCU2C"]
        heads = [cell for cell in adders if net(cell, "CIN") == "x"]
        for cell, pin in product(adders, ("S0", "COUT")):  # Verilog cannot drive an x
            if net(cell, pin) == "x":
                del cell["connections"][pin]
    assert {int(cell["parameters"]["INIT0"], 2) for cell in heads} == {0, 0b1010}
    assert saved > 4 * len(heads)
    assert simulated(tmp_path, models + steps.gates(tmp_path).decode()) == before
