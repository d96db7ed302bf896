"""What `ni1000 verilog` writes, in the tools that users have."""

import json
import re
import sys
from dataclasses import replace

import numpy as np
import pytest
from markdown_it import MarkdownIt

from ni1000.export.datasheet import datasheet
from ni1000.export.form import Form
from ni1000.export.package import write_package
from ni1000.golden import blank_model, save_model
from ni1000.hdl import to_verilog
from ni1000.hdl.heads.mlp.decide import Decide
from ni1000.spec import PRESETS, Status
from ni1000.spec.kinds import Kind
from ni1000.spec.presets import fit
from ni1000.spec.registers import Register
from ni1000.spec.shape import Shape
from ni1000.support.text import one_line
from tests import models, nets
from tests.bugs import Bug, stuck
from tests.cli.faults import appended
from tests.conftest import COMPACT, ROOT
from tests.native import run

pytestmark = pytest.mark.accept

NAMES = models.AWKWARD_NAMES


def awkward(image):
    return replace(models.as_model(image), class_names=NAMES)


@pytest.fixture(scope="module")
def mlp():
    return awkward(models.random_image(np.random.default_rng(3), Shape(5, 11, 6, len(NAMES))))


@pytest.fixture(scope="module")
def package(tmp_path_factory, mlp):
    folder = tmp_path_factory.mktemp("with a space")
    write_package(PRESETS["tiny"], folder, name="first", window=True, model=mlp)
    return folder


def bench(folder, *files, language="2005", check=True):
    assert not run("iverilog", f"-g{language}", "-o", "sim", *files, folder=folder).stderr
    return run("vvp", "-n", "sim", folder=folder, check=check)


@pytest.mark.parametrize("language", ["2005", "2012"])
def test_the_bench_passes_and_prints_names_as_text(package, language):
    *lines, last = bench(package, "first.v", "first_tb.v", language=language).stdout.splitlines()
    shown = [line.split(": ", 1)[1] for line in lines if line.startswith("Vector")]
    assert len(shown) == 16
    assert set(shown) <= {one_line(name) or " " for name in NAMES}
    assert "PASS" in (last, lines[-1])  # Icarus may add a line about $finish


@pytest.mark.parametrize("kind", [Kind.RCE, Kind.PRCE, Kind.KNN, None])
def test_the_bench_of_prototypes(tmp_path, rng, kind):
    model = blank_model(3, ["a"], kind="knn", neighbours=2)
    if kind:
        shape = Shape(4, 5, 2, len(NAMES), kind, 3 if kind is Kind.KNN else 1)
        model = awkward(models.random_prototypes(rng, shape))
    write_package(COMPACT if kind is Kind.RCE else fit(model.image.shape), tmp_path, model=model)
    assert "\nPASS\n" in bench(tmp_path, "ni1000.v", "ni1000_tb.v").stdout


def test_the_package_of_a_core_on_wishbone(ni1000, tmp_path, monkeypatch, mlp, rng):
    monkeypatch.chdir(tmp_path)
    save_model(mlp, "m.npz")
    np.savez("d.npz", x=models.random_inputs(rng, mlp.image.shape, 5))
    assert ni1000("verilog", "--preset", "fit", "--model", "m.npz", "--wishbone", "-o", ".")[0] == 0
    assert "\nPASS\n" in bench(tmp_path, "ni1000.v", "ni1000_tb.v").stdout
    run("verilator", "--lint-only", "-Wall", "ni1000.vlt", "ni1000.v", folder=tmp_path)
    text = (tmp_path / "ni1000.md").read_text()
    assert "| `s_wb_adr` | In | 10 |" in text and "`irq`" in text
    assert "s_axil" not in text + (tmp_path / "ni1000.v").read_text() and "SLVERR" not in text
    status, out, err = ni1000("cosim", "m.npz", "d.npz", "--verilog", "ni1000.v", "--sim", "icarus")
    assert status == 0 and re.search(r"mismatches +0", out), err


def test_the_package_of_a_wide_core(tmp_path, rng):
    """Its built-in biases must allow for the paired products, as loaded ones do."""
    shape = Shape(3, 9, 3, 2)
    config = replace(fit(shape), lanes=128, units=16, weights=256, samples=2, port_bits=64)
    config = replace(config, hidden_per_cycle=16, classes_per_cycle=1, output_weights=32)
    write_package(config, tmp_path, model=models.as_model(models.random_image(rng, shape)))
    assert "\nPASS\n" in bench(tmp_path, "ni1000.v", "ni1000_tb.v").stdout
    datasheet = (tmp_path / "ni1000.md").read_text()
    for text in ("`s_axis_tkeep` | In | 8", "`SAMPLES` | Read | 2", "`PORT_BITS` | Read | 64"):
        assert text in datasheet


@pytest.mark.parametrize(
    ("kind", "distances"),
    [(Kind.CITYBLOCK, 2), (Kind.KNN, 1)],
)
def test_the_package_of_a_model_with_layers(tmp_path, rng, monkeypatch, kind, distances):
    monkeypatch.setattr("ni1000.export.bench.LAYER_CYCLES", 0)
    layers = nets.chain((4, 3, 1), dict(neurons=3, kernel=(2, 2), pool=(2, 2)), dict(neurons=2))
    shape = nets.net_shape(layers, kind, distances=distances)
    write_package(fit(shape), tmp_path, model=models.as_model(nets.random_net(rng, shape)))
    out = bench(tmp_path, "ni1000.v", "ni1000_tb.v").stdout
    assert "\nPASS\n" in out and out.count("Vector") == 5
    datasheet = (tmp_path / "ni1000.md").read_text()
    for text in (
        "with 12 inputs",
        "| 1 | `conv3:2x2,pool2` | 4 x 3 x 1 | 3 |",
        "`LAYERS` | Read | 2",
    ):
        assert text in datasheet
    assert "MODEL_INPUTS 12\n" in (tmp_path / "ni1000_model.h").read_text()


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (Bug(Decide, "threshold", stuck(0)), "Word"),
        ("initial force m_axis_tvalid = 0;", "Time-out"),
        ("initial force m_axis_tlast = 1'bx;", "TLAST x"),
    ],
    ids=str,
)
def test_the_bench_fails_a_broken_core(package, tmp_path, mlp, fault, message):
    if isinstance(fault, Bug):
        with fault.planted():
            broken = to_verilog(PRESETS["tiny"], name="first", window=True, model=mlp)
    else:
        broken = appended((package / "first.v").read_text(), fault, "first")
    (tmp_path / "broken.v").write_text(broken)
    done = bench(tmp_path, "broken.v", package / "first_tb.v", check=False)
    assert done.returncode == 1
    assert message in done.stdout
    assert "FAIL" in done.stdout
    assert "PASS" not in done.stdout


def test_two_named_cores_in_one_design(package, tmp_path, rng):
    model = models.as_model(models.random_prototypes(rng, Shape(3, 4, 5, 2, Kind.RCE, 1)))
    write_package(fit(model.image.shape), tmp_path, name="second", model=model)
    for name, folder in (("first", package), ("second", tmp_path)):
        text = (folder / f"{name}_tb.v").read_text()
        waits = re.sub(r'("PASS"\);\s+)\$finish', r"\1wait (rst)", text)  # for the other bench
        (tmp_path / f"{name}_part.v").write_text(waits)
    (tmp_path / "both.v").write_text(
        "module both; first_tb a(); second_tb b(); initial #30000 $finish; endmodule"
    )
    files = (package / "first.v", "second.v", "first_part.v", "second_part.v", "both.v")
    out = bench(tmp_path, *files).stdout
    assert (out.count("PASS"), out.count("FAIL")) == (2, 0)

    for file in ("ni1000.c", "ni1000.h"):
        assert (package / file).read_text() == (tmp_path / file).read_text()
    sources = ("ni1000.c", "second_model.c", package / "first_model.c")
    run("cc", "-shared", "-fPIC", *sources, folder=tmp_path)


@pytest.mark.parametrize("target", ["default", "lint", "sim"])
def test_fusesoc(package, tmp_path, target):
    done = run(
        "fusesoc", "--cores-root", package, "run", "--target", target, "first", folder=tmp_path
    )
    assert ("PASS" if target == "sim" else "verilator") in done.stdout


def test_the_waiver_file_is_enough(package, tmp_path):
    text = (package / "first.v").read_text()
    (tmp_path / "first.v").write_text(re.sub(r"/\* verilator .*", "", text))
    lint = ("verilator", "--lint-only", "-Wall")
    run(*lint, package / "first.vlt", "first.v", folder=tmp_path)
    assert run(*lint, "first.v", folder=tmp_path, check=False).returncode


def test_the_command_writes_the_same_files_anywhere(package, tmp_path, mlp):
    save_model(mlp, tmp_path / "m.npz")
    options = ("--preset", "tiny", "--model", "m.npz", "--name", "first", "--window", "--json")
    done = run(sys.executable, "-m", "ni1000", "verilog", "-o", "ip", *options, folder=tmp_path)
    files = json.loads(done.stdout)["files"]
    assert sorted(files) == sorted(path.name for path in (tmp_path / "ip").iterdir())
    sheet = (package / "first.md").read_text()
    for name in files:
        contents = (tmp_path / "ip" / name).read_bytes()
        assert contents == (package / name).read_bytes()
        assert not any(str(place).encode() in contents for place in (ROOT, sys.prefix, tmp_path))
        assert name == "first.md" or f"`{name}`" in sheet
    assert (package / "first_model.bin").read_bytes() == mlp.image.encode()


def test_files_that_are_left_from_an_earlier_core_are_named(ni1000, tmp_path, mlp):
    save_model(mlp, tmp_path / "m.npz")
    command = ("verilog", "--preset", "tiny", "-o", tmp_path)
    assert "earlier" not in ni1000(*command, "--model", tmp_path / "m.npz")[2]
    named = re.findall(r"ni1000_\w+\.\w+", ni1000(*command)[2])
    of_the_model = {path.name for path in tmp_path.glob("ni1000_*")} - {"ni1000_fit.c"}
    assert sorted(named) == sorted(of_the_model) != []


def test_the_datasheet(package, mlp):
    sheet, verilog = (package / "first.md").read_text(), (package / "first.v").read_text()
    top = re.search(r"^module first\(.*?^endmodule", verilog, re.S | re.M)[0]
    ports = re.findall(r"^  (in|out)put (?:\[(\d+):0\] )?(\w+);", top, re.M)
    assert set(re.findall(r"^\| `(\w+)` \| (In|Out) \| (\d+) \|", sheet, re.M)) == {
        (name, way.title(), str(int(msb or 0) + 1)) for way, msb, name in ports
    }
    for window, layers, end in (
        (True, 2, max(Register) + 1),
        (False, 2, Register.WINDOW_STATUS),
        (False, 0, Register.LAYERS),
    ):
        config = replace(COMPACT, layers=layers, coefficients=layers, samples=1 + window)
        text = datasheet(config, None, Form("x", window))
        absent = [Register.HISTORY] * (not layers)
        absent += [Register.PORT_BITS, Register.SAMPLES] * (not config.is_wide)
        assert ("`activations`" in text) == bool(layers)
        rows = re.findall(r"^\| (0x\w+) \| `(\w+)` \|", text, re.M)
        assert {name: int(address, 16) for address, name in rows} == {
            each.name: each for each in Register if each < end and each not in absent
        }
        assert all(f"{status.value} `{status.name}`" in text for status in Status)
    assert "| 0x34 |" not in datasheet(replace(COMPACT, modes=("cityblock",)), None, Form())

    tokens = MarkdownIt("commonmark").enable("table").parse(sheet)
    cells = [token.children for token in tokens if token.type == "inline"]
    plain = [
        "".join(c.content for c in cell) for cell in cells if {c.type for c in cell} == {"text"}
    ]
    assert {one_line(name).strip() for name in NAMES} - {""} <= set(plain)


@pytest.mark.parametrize(
    "name", ["", "9lives", "a-b", "a b", "../up", "é", "x" * 65, "module", "logic"]
)
def test_a_bad_name_is_refused(ni1000, tmp_path, name):
    status, _, err = ni1000("verilog", "-o", tmp_path / "ip", "--name", name)
    assert status == 2
    assert "name is" in err
    assert not (tmp_path / "ip").exists()


def test_cosim_takes_a_named_core_and_its_built_in_model(package, ni1000, tmp_path, mlp, rng):
    np.savez(tmp_path / "d.npz", x=models.random_inputs(rng, mlp.image.shape, 3))
    cosim = ("cosim", tmp_path / "m.npz", tmp_path / "d.npz", "--sim", "icarus", "--built-in")
    save_model(mlp, tmp_path / "m.npz")
    for core in (("--verilog", package / "first.v"), ("--preset", "fit")):
        status, out, _ = ni1000(*cosim, *core, "--json")
        assert (status, json.loads(out)["mismatches"]) == (0, 0)
    save_model(mlp.with_threshold(1), tmp_path / "m.npz")
    status, _, err = ni1000(*cosim, "--verilog", package / "first.v")
    assert status == 1
    assert "another model" in err
