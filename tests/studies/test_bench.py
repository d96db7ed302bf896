"""The bench's rivals compute what their models do, and its table says what was measured."""

import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from amaranth.back import rtlil

from ni1000.cosim.errors import SimulationFailed
from ni1000.flow.family import Area
from ni1000.hdl.product import CITY_BLOCK
from ni1000.spec import Config
from ni1000.spec.formats import largest_value
from ni1000.spec.kinds import Kind
from ni1000.spec.shape import Shape
from ni1000.studies.bench import cores, cpu, lanes, study, unrolled
from ni1000.studies.bench.nets import Net, NetChoice
from tests import models, nets

NARROW = Config(
    lanes=16,
    units=2,
    weights=1024,
    neurons=4,
    inputs=120,
    classes=10,
    output_weights=40,
    hidden_per_cycle=1,
    classes_per_cycle=2,
    modes=("cityblock",),
)
RIVALS = ("ternary", "dsp")


def extreme_net(rng, bits, product="dot", shape=None):
    """Random, but with the largest products of both signs."""
    image, largest = models.random_image(rng, shape or Shape(bits, 21, 4, 3)), largest_value(bits)
    weights, x = image.weights.copy(), models.random_inputs(rng, image.shape, 16)
    weights[0], weights[1], x[0], x[1] = largest, -largest, largest, -largest
    weights = weights.clip(-1, 1) if product == "ternary" else weights
    return Net(
        NetChoice(None, "raw", 4, bits, product), replace(image, weights=weights), x, 1, 1, 1
    )


@pytest.mark.accept
@pytest.mark.parametrize("bits", [3, 4])
@pytest.mark.parametrize(("kind", "cycles"), [("lut", 10), ("dsp", 10.5)])
def test_multiplier_lanes_give_the_dot_product(rng, kind, cycles, bits):
    design = cores.Design(kind, replace(NARROW, bits=bits, inputs=21))
    assert cores.time_nets(design, (extreme_net(rng, bits),), "icarus")["cycles"] == [cycles]


@pytest.mark.accept
@pytest.mark.parametrize("kind", ["ternary", "dsp"])
def test_the_rivals_share_their_weight_reads_too(rng, kind):
    design = cores.Design(kind, replace(NARROW, bits=3, lanes=8, units=1, neurons=8, samples=2))
    net = extreme_net(rng, 3, design.product, Shape(3, 48, 8, 2))
    assert cores.time_nets(design, (net,), "icarus")["cycles"] == [48 * 8 / 16]


@pytest.mark.accept
def test_a_core_that_differs_from_its_model_ends_the_bench(rng):
    net = extreme_net(rng, 5, "cityblock")
    with pytest.raises(SimulationFailed, match="stage minus"):
        cores.time_nets(cores.Design("lut", NARROW), (net,), "icarus")


@pytest.mark.parametrize(("bits", "packed"), [(3, 3), (4, 2), (5, 2)])
def test_lanes_share_a_dsp_block(bits, packed):
    text = rtlil.convert(lanes.DspUnit(replace(NARROW, bits=bits)))
    assert text.count("cell $mul") == -(-NARROW.unit_lanes // packed)


def test_a_rival_meets_our_fastest_net_that_is_as_accurate_on_the_hold_out():
    def row(design, features, hold_out, speed):
        choice = NetChoice(None, features, 4, 3, design)
        return Net(choice, None, None, 1 - hold_out, hold_out, 900), {
            "design": design,
            "per_lut": speed,
        }

    ours = [row("cityblock", "raw", *each) for each in ((0.88, 30), (0.895, 20), (0.93, 10))]
    rivals = [row("dsp", "raw", 0.9, 1), row("dsp", "raw", 0.95, 1), row("dsp", "3x2", 0.5, 1)]
    found = study.compared(ours + rivals)[len(ours) :]
    assert [each["ours_per_lut"] for each in found] == [20, None, None]


@pytest.mark.skipif(not cpu.is_possible(), reason="the CPU's kernel needs x86-64 and cc")
def test_the_cpu_must_give_the_models_sums(rng, monkeypatch):
    monkeypatch.setattr(cpu, "SECONDS", 0)
    layers = nets.chain((8, 8, 1), dict(neurons=5, kernel=(3, 3), pool=(2, 2)))
    layers += nets.chain((3, 3, 5), dict(neurons=7, kernel=(3, 3)))
    plain = replace(models.random_image(rng, Shape(3, 21, 37, 3)), distances=1)
    for image in (nets.random_net(rng, nets.net_shape(layers, Kind.CITYBLOCK, distances=1)), plain):
        x = models.random_inputs(rng, image.shape, 12)
        net = Net(None, image, x, 1, 1, 1)
        assert cpu.measure(net)["per_second"] > 0
    with pytest.raises(SimulationFailed, match="sums differ"):
        cpu.measure(replace(net, image=replace(plain, distances=2)))


@pytest.mark.accept
def test_the_command_with_routing_stood_in_for(ni1000, tmp_path, monkeypatch):
    pytest.importorskip("da4ml", reason="da4ml has no package for Linux on Arm")
    time_nets = cores.time_nets
    ours = replace(NARROW, one_distance=True, two_distances=False)
    designs = [cores.Design("cityblock", ours), *(cores.Design(n, NARROW) for n in RIVALS)]
    monkeypatch.setattr(study, "DESIGNS", dict.fromkeys(designs, (("gradient", 4),)))
    monkeypatch.setattr(cpu, "SECONDS", 0)
    monkeypatch.setattr(cores, "SAMPLES", 16)
    monkeypatch.setattr(
        cores,
        "time_nets",
        lambda design, own: time_nets(design, (replace(own[0], x=own[0].x[:2]),), "icarus"),
    )

    def build_board(*_, product, **__):
        return SimpleNamespace(
            area=Area(1000 if product is CITY_BLOCK else 2000, 1, 2, 3), fmax_mhz=90.0
        )

    monkeypatch.setattr(cores, "build_board", build_board)
    monkeypatch.setattr(
        unrolled,
        "measure",
        lambda *job: {**unrolled.time_net(*job), **cores.routed(Area(500, 0, 0, 0), 60.0)},
    )
    status, out, err = ni1000("bench", "-o", tmp_path, "--jobs", 1, "--json")
    assert status == 0, err
    rows = {row["design"]: row for row in json.loads(out)["rows"]}
    assert [row["per_second"] for row in rows.values()] == [90e6 / 32.5] * 3 + [60e6]
    assert all(row["accuracy"] > 0.7 for row in rows.values())
    assert np.isclose(rows["da4ml"]["accuracy"], rows["dsp"]["accuracy"], atol=0.05)
    assert 2 < rows["da4ml"]["latency"] < rows["cityblock"]["latency"]

    status, out, _ = ni1000("bench", "-o", tmp_path, "--jobs", 1)
    assert status == 0 and out.strip() in (tmp_path / "bench.md").read_text()
    assert [line.split()[-2] for line in out.splitlines()[3:]] == ["0.50", "0.50", "43.33"]
    losses = (tmp_path / "bench.md").read_text().split("loses\n\n")[1].split("\n\n")[0]
    assert losses == "- da4ml, unrolled at 5 bits, 120-4-10: 43.33 times our speed for each LUT4."
    assert "This core, 5 bits: 3 DSP blocks" in (tmp_path / "bench.svg").read_text()


def test_a_folder_without_the_digits_is_refused(ni1000, tmp_path):
    status, _, err = ni1000("bench", "--data", tmp_path, "-o", tmp_path / "out")
    assert status == 2 and "digits-train.npz: No such file" in err
