"""What Vivado, Quartus and ASIC flows need of the Verilog. None of those tools is run."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest

from ni1000.cosim.build import build
from ni1000.cosim.runner import simulate
from ni1000.cosim.simulators import find_simulator
from ni1000.golden import save_model
from ni1000.hdl import to_verilog
from ni1000.spec import PRESETS
from ni1000.spec.kinds import Kind
from ni1000.spec.shape import Shape
from tests import models
from tests.conftest import COMPACT, verilog_for
from tests.cosim.scenarios import EVERYTHING, run_models
from tests.native import run

PAIRS = replace(COMPACT, hidden_per_cycle=2)  # each banked memory has two banks
PART_WRITE = r"\]\[\d+(:\d+)?\] <="


def attributes(text):
    """For each port of the top module, its X_INTERFACE_INFO's words and its parameters."""
    top, rest = text.split("endmodule", 1)
    assert "X_INTERFACE" not in rest
    found = {}
    for line, port in re.findall(r"^(.*)\n  (?:in|out)put (?:\S+ )?(\w+);", top, re.M):
        values = dict(re.findall(r'\(\* X_INTERFACE_(\w+) = "(.*?)" \*\)', line))
        parameters = re.findall(r"(\w+) ([^,]+)", values.get("PARAMETER", ""))
        found[port] = (*values["INFO"].split(), dict(parameters))
    return found


@pytest.mark.parametrize(
    ("options", "reset", "polarity"),
    [({}, "rst", "ACTIVE_HIGH"), ({"active_low_reset": True}, "rst_n", "ACTIVE_LOW")],
)
def test_every_port_tells_vivado_what_it_is(options, reset, polarity):
    found = attributes(to_verilog(PRESETS["tiny"], window=True, **options))
    clocked = {"ASSOCIATED_BUSIF": "s_axis:m_axis:s_axil", "ASSOCIATED_RESET": reset}
    for port, kind, signal, parameters in (
        ("clk", "clock", "CLK", clocked),
        (reset, "reset", "RST", {"POLARITY": polarity}),
        ("irq", "interrupt", "INTERRUPT", {"SENSITIVITY": "LEVEL_HIGH"}),
    ):
        named = {"XIL_INTERFACENAME": port} | parameters
        assert found.pop(port) == (f"xilinx.com:signal:{kind}:1.0", port, signal, named)
    assert len(found) == 4 + 4 + 17
    for port, (kind, bus, signal, _) in found.items():
        assert port == f"{bus}_{signal.lower()}" and signal.isupper()
        assert kind == f"xilinx.com:interface:{'aximm' if bus == 's_axil' else 'axis'}:1.0"
    lite = {"XIL_INTERFACENAME": "s_axil", "PROTOCOL": "AXI4LITE"}
    assert [parameters for *_, parameters in found.values() if parameters] == [lite]


def test_a_package_with_an_active_low_reset_and_split_memories(ni1000, tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    shape = Shape(5, 20, 7, 5)
    save_model(models.as_model(models.random_image(rng, shape)), "m.npz")
    np.savez("d.npz", x=models.random_inputs(rng, shape, 4))
    options = ("--preset", "tiny", "--model", "m.npz", "--active-low-reset", "--split-memories")
    status, out, err = ni1000("verilog", *options, "--name", "low", "-o", ".", "--json")
    assert (status, json.loads(out)["split_memories"]) == (0, True), err
    assert not re.search(PART_WRITE, (tmp_path / "low.v").read_text())
    sheet = (tmp_path / "low.md").read_text()
    assert "| `rst_n` | In | 1 |" in sheet and "active low" in sheet and "`rst`" not in sheet

    run("verilator", "--lint-only", "-Wall", "low.vlt", "low.v", folder=tmp_path)
    run("iverilog", "-g2005", "low.v", "low_tb.v", folder=tmp_path)
    assert "\nPASS\n" in run("vvp", "-n", "a.out", folder=tmp_path).stdout
    cosim = ("cosim", "m.npz", "d.npz", "--verilog", "low.v", "--sim", "icarus", "--built-in")
    assert json.loads(ni1000(*cosim, "--json")[1])["mismatches"] == 0


def test_split_memories_are_written_a_whole_row_at_a_time():
    assert len(re.findall(PART_WRITE, verilog_for(PAIRS))) == 4 * 2
    assert not re.search(PART_WRITE, verilog_for(replace(PAIRS, split_memories=True)))


def test_each_ram_says_what_a_read_needs_when_it_meets_a_write():
    memories = re.findall(r"((?:  \(\*.*\n)*)  reg \S+ (\w+) \[\d+:0\];", verilog_for(PAIRS))
    rams = [(lines, name) for lines, name in memories if name != "rom"]
    asynchronous = set(re.findall(r"assign .* = (\w+)\[[a-z\\]", verilog_for(PAIRS)))
    assert len(rams) > 10 and {name[:4] for _, name in rams if name in asynchronous} == {"sums"}
    for lines, name in rams:
        assert ('rw_addr_collision = "yes"' in lines) == (name in asynchronous)
        assert ('ramstyle = "no_rw_check"' in lines) == (name not in asynchronous)


def scrambled(text, rng, but):
    """The Verilog with random initial values in its registers, and its memories but one."""

    def scramble(value):
        bits = int(value[1])
        return f"= {bits}'h{int.from_bytes(rng.bytes(bits // 8 + 1)) % 2**bits:x};"

    holders = rf"^  reg .*|^  initial begin\n    (?!{but}\[)(?s:.*?)^  end$"
    text = re.sub(
        holders, lambda each: re.sub(r"= (\d+)'\w+;", scramble, each[0]), text, flags=re.M
    )
    return build(text.encode(), find_simulator("icarus"))


@pytest.mark.accept
def test_the_sigmoids_table_is_the_only_initial_value_that_a_core_needs(rng):
    mlp = models.random_image(rng, Shape(5, 9, 6, 4))
    images = [mlp, *(models.random_prototypes(rng, Shape(5, 9, 6, 4, k, 1)) for k in Kind if k)]
    cases = [(image, models.near_inputs(rng, image, 3), [EVERYTHING]) for image in images]
    for _ in range(2):
        assert simulate(scrambled(verilog_for(COMPACT), rng, "rom"), run_models, cases)[1] == 12
    with pytest.raises(AssertionError, match="Arrays are not equal"):
        simulate(scrambled(verilog_for(COMPACT), rng, "none"), run_models, cases[:1])
