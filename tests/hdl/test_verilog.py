import os
import re
import subprocess
import sys
from collections import Counter
from dataclasses import replace

import pytest

from ni1000.cosim.simulators import find_simulator
from ni1000.hdl import to_verilog
from ni1000.spec import PRESETS
from ni1000.spec.kinds import Kind
from ni1000.spec.presets import fit
from ni1000.spec.shape import Shape
from tests import nets
from tests.conftest import LAYERED, OVERSIZED, cases, verilog_for

CONFIGS = [LAYERED, PRESETS["small"], PRESETS["tiny"], fit(Shape(3, 1, 1, 2)), OVERSIZED]
CONFIGS += [fit(Shape(3, 1, 1, 1, kind, 1)) for kind in Kind if kind.family.learns]
ONE_VALUE = nets.chain((1, 1, 1), dict(neurons=1))
CONFIGS += [fit(nets.net_shape(ONE_VALUE, kind, neurons=1)) for kind in (Kind.CITYBLOCK, Kind.KNN)]


@pytest.mark.parametrize(
    ("modes", "expected"),
    [
        (PRESETS["small"].modes, {"mlp": 14, "prototypes": 4}),
        (["cityblock"], {"mlp": 14}),
        (["rce", "knn"], {}),
    ],
)
def test_only_the_mlp_and_prce_multiply(modes, expected):
    module = r"^module \\ni1000\.(?:engine\.datapath\.)?(\w+)(.*?)^endmodule"
    config, products = replace(PRESETS["small"], modes=modes), Counter()
    for layer, body in re.findall(module, verilog_for(config), re.S | re.M):
        # Indexing an array multiplies by a constant stride, which needs no multiplier.
        products[layer] += len(re.findall(r" \* (?!\d+'h)", body))
    assert "fabric" in products
    assert +products == expected
    assert {"mlp", "prototypes"} & set(products) == {family.name for family in config.families}


def test_the_ports():
    top = re.search(r"^module ni1000\(.*?^endmodule", verilog_for(PRESETS["tiny"]), re.S | re.M)[0]
    found = {
        name: (direction, int(msb or 0) + 1)
        for direction, msb, name in re.findall(
            r"^  (input|output) (?:\[(\d+):0\] )?(\w+);", top, re.M
        )
    }
    expected = {}
    for direction, prefix, ports in (
        ("input", "", "clk rst"),
        ("input", "s_axis_", "tdata:32 tvalid tlast"),
        ("output", "s_axis_", "tready"),
        ("output", "m_axis_", "tdata:32 tvalid tlast"),
        ("input", "m_axis_", "tready"),
        ("input", "s_axil_", "awaddr:12 awvalid wdata:32 wstrb:4 wvalid bready"),
        ("input", "s_axil_", "araddr:12 arvalid rready"),
        ("output", "s_axil_", "awready wready bresp:2 bvalid arready rdata:32 rresp:2 rvalid"),
    ):
        for name, _, width in (port.partition(":") for port in ports.split()):
            expected[prefix + name] = (direction, int(width or 1))
    assert found == expected


@pytest.mark.parametrize("config", CONFIGS)
def test_the_text_avoids_what_trips_tools(config):
    text = verilog_for(config)
    assert not re.search(r"always @\*(?! begin\s+if \(\\\$auto)", text), "a block may never wake"
    assert "[-1:0]" not in text, "an empty vector, which Verilog takes for two bits"
    assert not re.search(r"\\\S*\[", text), "a name like x[0], which Yosys confuses with a bit"
    assert not re.search(r"^module [^;]*;\s*endmodule", text, re.M), "an empty module"


@pytest.mark.parametrize("config", cases(CONFIGS, quick=2))
def test_verilators_lint(tmp_path, config):
    (tmp_path / "ni1000.v").write_text(verilog_for(config))
    verilator = find_simulator("verilator")
    lint = subprocess.run(
        [verilator.program, "--lint-only", "-Wall", "ni1000.v"],
        cwd=tmp_path,
        env=os.environ | {"PATH": verilator.search_path},
        capture_output=True,
        text=True,
    )
    assert lint.returncode == 0, lint.stderr[:3000]


def test_another_process_writes_the_same_text(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "ni1000", "verilog", "--preset", "tiny", "-o", "."],
        cwd=tmp_path,
        env=os.environ | {"PYTHONHASHSEED": "7"},
        check=True,
    )
    assert (tmp_path / "ni1000.v").read_text() == verilog_for(PRESETS["tiny"])


def test_arguments_of_the_wrong_type_are_explained():
    with pytest.raises(ValueError, match="config is 'small', but must be a Config"):
        to_verilog("small")
    with pytest.raises(ValueError, match=r"model is 'm\.npz', but must be a Model"):
        to_verilog(PRESETS["tiny"], model="m.npz")
