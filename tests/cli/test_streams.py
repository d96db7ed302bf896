"""`--sensor` and `--no-host`, from a user's files."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest

from ni1000.golden import load_model, save_model
from ni1000.golden.front_end.windows import Windowing
from ni1000.golden.train.front_end.recordings import by_pitch
from ni1000.hdl import HostlessCore, to_verilog
from ni1000.hdl.front_end.raw.compressor import Compressor
from ni1000.hdl.sensor.inlet import Inlet
from ni1000.spec import PRESETS
from ni1000.spec.kinds import Kind
from ni1000.spec.shape import Shape
from tests import models, sensors
from tests.bugs import Bug, flipped, stuck
from tests.native import run

FORMS = [("--no-host",), ("--sensor", "--preset", "fit")]
ICARUS = ("--sim", "icarus")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch, rng):
    """A table's MLP with its rows, and a model of prototypes with labelled recordings."""
    monkeypatch.chdir(tmp_path)
    image = models.random_image(rng, Shape(5, 7, 3, 3))
    save_model(sensors.with_front_end(image, sensors.random_table(rng, 7, 2, 5)), "table.npz")
    np.savez("rows.npz", x=sensors.wild_readings(rng, 30, 1).reshape(6, 5))
    image = models.random_prototypes(rng, Shape(5, 24, 2, 2, Kind.RCE, 1))
    save_model(sensors.sensor_model(rng, "plain", image=image), "sensor.npz")
    x = np.stack([sensors.wild_readings(rng, 14, 3) for _ in range(3)])
    np.savez("takes.npz", x=x, y=["new", "other", "new"])


@pytest.mark.parametrize("form", FORMS)
def test_a_table_goes_in_a_row_at_a_time(results, form):
    found = results("cosim", "table.npz", "rows.npz", *form, *ICARUS, "--stall", 0.3)
    assert (found["samples"], found["mismatches"]) == (6, 0)
    assert found["cycles_per_sample"] < found["cycles_per_reading"]


@pytest.mark.parametrize("form", FORMS)
def test_the_label_input_teaches_recordings(results, form):
    saves = ("-o", "taught.npz") * ("--sensor" in form)
    found = results(
        "cosim", "sensor.npz", "takes.npz", *form, *ICARUS, "--learn", "takes.npz", *saves
    )
    assert (found["samples"], found["learned_samples"], found["mismatches"]) == (9, 9, 0)
    assert found["committed"] > 0 == found["memory_full"]
    if saves:
        assert load_model("taught.npz").neurons == 2 + found["committed"]


def test_a_core_with_a_front_end_is_checked_from_raw_values_too(ni1000, tmp_path):
    (tmp_path / "c.toml").write_text(
        "lanes = 8\nunits = 1\nweights = 64\nneurons = 4\ninputs = 8\nhidden_per_cycle = 1\n"
        "classes_per_cycle = 1\nclasses = 4\noutput_weights = 16\n"
        'modes = ["cityblock"]\ncoefficients = 7'
    )
    command = ("cosim", "table.npz", "rows.npz", "--preset", "c.toml", *ICARUS)
    with Bug(Compressor, "o", flipped(12)).planted():
        assert ni1000("verilog", "--preset", "c.toml", "-o", "bad")[0] == 0
    assert ni1000(*command)[0] == 0
    status, out, _ = ni1000(*command[:3], *ICARUS, "--verilog", "bad/ni1000.v")
    assert status == 1 and "raw sample" in out


@pytest.mark.parametrize(
    ("bug", "says"),
    [
        (Bug(Compressor, "o", flipped(12)), r"sample \d+, stage"),
        (Bug(Inlet, "feed.valid", stuck(0)), "time-out"),
        (Bug(Inlet, "overrun", stuck(1)), "lost"),
    ],
)
def test_cosim_and_the_bench_both_catch_a_fault(ni1000, tmp_path, bug, says):
    with bug.planted():
        assert ni1000("verilog", "--no-host", "--model", "table.npz", "-o", ".")[0] == 0
    status, out, err = ni1000(
        "cosim", "table.npz", "rows.npz", "--no-host", "--verilog", "ni1000.v", *ICARUS
    )
    assert status == 1 and re.search(says, out + err)
    run("iverilog", "-o", "sim", "ni1000.v", "ni1000_tb.v", folder=tmp_path)
    assert "FAIL" in run("vvp", "-n", "sim", folder=tmp_path, check=False).stdout


@pytest.mark.accept
@pytest.mark.parametrize("name", ["table.npz", "sensor.npz"])
@pytest.mark.parametrize("form", [(*FORMS[0], "--active-low-reset"), FORMS[1]])
def test_the_package(results, tmp_path, form, name):
    files = results("verilog", "--model", name, *form, "-o", ".", "--name", "own")["files"]
    assert ("ni1000.c" in files) == ("--sensor" in form)
    assert not run("iverilog", "-g2005", "-o", "sim", "own.v", "own_tb.v", folder=tmp_path).stderr
    assert re.search(r"\nWindow 15: .*\nPASS\n", run("vvp", "-n", "sim", folder=tmp_path).stdout)
    run("verilator", "--lint-only", "-Wall", "own.vlt", "own.v", folder=tmp_path)

    text, sheet = (tmp_path / "own.v").read_text(), (tmp_path / "own.md").read_text()
    top = re.search(r"^module own\(.*?^endmodule", text, re.M | re.S)[0]
    ports = re.findall(r"^  (in|out)put (?:signed )?(?:\[(\d+):0\] )?(\w+);", top, re.M)
    due = {(port, way.title(), str(int(msb or 0) + 1)) for way, msb, port in ports}
    listed = set(re.findall(r"^\| `(\w+)` \| (In|Out) \| (\d+) \|", sheet, re.M))
    assert (
        listed | {("clk", "In", "1"), ("rst_n" if "--no-host" in form else "rst", "In", "1")} == due
    )
    assert re.search(r"sustains a (row|reading) every \d+ cycles", sheet)
    if "--no-host" in form:
        assert not re.search("axi|loader|decoder|registers|tracer|saver", text + sheet, re.I)


@pytest.mark.accept
def test_full_scale_steps_silence_and_a_tone_at_each_centre(results, rng):
    cut = Windowing(size=256, hop=128, frame=128, bands=by_pitch(24, 128))
    sensor = sensors.random_sensor(rng, 1, cut, 8)
    gain, knee = np.full(24, 1 << 14), np.full(24, 4)  # so that a level of full scale is in range
    scaling = replace(sensor.scaling, knee=knee, gain=gain, bias=-8192 * gain, shift=knee + 9)
    image = models.random_image(rng, Shape(8, 48, 8, 4))
    save_model(model := sensors.with_front_end(image, replace(sensor, scaling=scaling)), "m.npz")
    phases = 2 * np.pi * cut.bands.centres[:, None] * np.arange(512)
    steps = np.where(np.arange(512) // [[1], [2], [100], [256]] % 2, 32767, -32768)
    x = np.vstack([32767 * np.sin(phases), 32767 * np.sign(np.sin(phases)), steps, np.zeros(512)])
    np.savez("d.npz", x=x.astype(np.int16)[..., None])
    assert 50 < model.encode(x.astype(np.int16)[..., None]).max() < 127
    found = results("cosim", "m.npz", "d.npz", "--no-host")
    assert (found["samples"], found["mismatches"]) == (3 * len(x), 0)


@pytest.mark.parametrize(
    ("command", "says"),
    [
        ("verilog -o x --no-host", "give one with --model"),
        ("build -o x --no-host --window --model table.npz", "cannot have --window"),
        ("verilog -o x --no-host --sensor --model table.npz", "not allowed with"),
        ("verilog -o x --sensor --model plain.npz", "scales its samples in floating point"),
        ("cosim plain.npz rows.npz --no-host", "scales its samples in floating point"),
        ("verilog -o x --no-host --preset tiny --model sensor.npz", "needs the mode rce"),
        ("verilog -o x --sensor --model wide.npz", "the front end needs 200 records.*'fit' would"),
        ("cosim table.npz rows.npz --sensor --trace t.npz", "no --trace"),
        ("cosim sensor.npz takes.npz --no-host --learn takes.npz -o t.npz", "cannot be read back"),
        ("cosim table.npz rows.npz --verilog none.v", "has no host: add --no-host"),
        ("cosim table.npz rows.npz --verilog host.v --no-host", "has a host"),
        ("cosim table.npz rows.npz --verilog host.v --sensor", "has no sensor"),
        ("cosim sensor.npz takes.npz --verilog none.v --no-host", "holds another model"),
    ],
)
def test_a_bad_request_names_its_cause(ni1000, tmp_path, rng, command, says):
    save_model(models.as_model(models.random_image(rng, Shape(5, 5, 2, 2))), "plain.npz")
    image = models.random_image(rng, Shape(5, 200, 2, 2))
    save_model(sensors.with_front_end(image, sensors.random_table(rng, 200, 0, 5)), "wide.npz")
    if "--verilog" in command:
        (tmp_path / "host.v").write_text(to_verilog(PRESETS["tiny"]))
        text = to_verilog(PRESETS["tiny"], model=load_model("table.npz"), no_host=True)
        (tmp_path / "none.v").write_text(text)
    status, _, err = ni1000(*command.split())
    assert status == 2 and re.search(says, err), err
    assert not (tmp_path / "x").exists()


def test_a_package_for_a_core_with_no_front_end_has_an_image_with_none(ni1000, tmp_path):
    model = load_model("table.npz")
    for folder, more in (("plain", ()), ("whole", ("--sensor",))):
        _, out, _ = ni1000(
            "verilog", "--model", "table.npz", "--preset", "fit", *more, "-o", folder, "--json"
        )
        assert json.loads(out)["coefficients"] == 7 * len(more)
    assert (tmp_path / "plain/ni1000_model.bin").read_bytes() == model.image.encode()
    whole = type(model.image).decode((tmp_path / "whole/ni1000_model.bin").read_bytes())
    assert whole.front_end.words().tolist() == model.image_for(None).front_end.words().tolist()
    with pytest.raises(ValueError, match="must be a Model"):
        HostlessCore(None)
