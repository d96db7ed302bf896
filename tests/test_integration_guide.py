"""The examples of docs/integration.md and docs/c-driver.md, in one folder and in their order."""

import ctypes
import math
import re
from dataclasses import replace

import numpy as np
import pytest
from amaranth import ClockDomain, Module
from amaranth.back import rtlil
from amaranth.sim import Simulator

from ni1000.firmware import codec, requests
from ni1000.golden import kinds, save_model
from ni1000.hdl import Core
from ni1000.spec.packets import TRAILER, Opcode, Section, Status
from ni1000.spec.presets import fit
from ni1000.spec.shape import Shape
from ni1000.spec.words import from_bytes, to_bytes
from tests import models
from tests.firmware.c_programs import compile_program, core_library
from tests.native import run
from tests.test_docs import examples

RNG = np.random.default_rng(2)
MODEL = models.as_model(models.random_image(RNG, Shape(5, 9, 5, 4)))
MODEL = replace(MODEL, front_end=replace(MODEL.front_end, offset=RNG.normal(size=9)))
SAMPLES = RNG.normal(0, 9, (50, 9))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guide")
    save_model(MODEL, folder / "model.npz")
    np.savez(folder / "test.npz", x=SAMPLES)
    run("sh", "-ec", examples("integration", "sh")[0], folder=folder)
    return folder


@pytest.fixture(scope="module")
def library(folder):
    return core_library((folder / "ip/digits.v").read_text(), "digits")


def test_the_checks(folder):
    checks = examples("integration", "sh")[1]
    out = "".join(run("sh", "-ec", line, folder=folder).stdout for line in checks.splitlines())
    assert out.count("\nPASS\n") == 2
    assert re.search(r"^mismatches +0$", out, re.M)


def test_amaranth(folder, monkeypatch):
    monkeypatch.chdir(folder)
    exec(examples("integration", "python")[0], names := {})
    assert "\\irq" in rtlil.convert(names["m"], ports=[names["core"].irq])


@pytest.mark.accept
def test_c(folder, library):
    (folder / "main.c").write_text(examples("c-driver", "c")[0])
    program = compile_program(folder / "ip", library, "../main.c")
    rows = "\n".join(" ".join(map(repr, row)) for row in SAMPLES.tolist())
    answers = MODEL.classify(SAMPLES)
    labels = np.char.add(answers.labels, np.where(answers.verdicts, "?", "")).tolist()
    assert len(set(labels)) > 1
    assert run(program, folder=folder, input=rows).stdout.split() == labels
    refused = run(program, folder=folder, input="nan " * 9, check=False)
    assert (refused.returncode, refused.stdout, refused.stderr) == (1, "", "ni1000: ARGUMENT\n")


@pytest.mark.accept
def test_python_on_the_cpu(library):
    core, value = ctypes.CDLL(library), ctypes.c_uint32()

    def read(address):
        assert core.board_read(None, address, ctypes.byref(value)) == 0
        return value.value

    def write(address, word):
        assert core.board_write(None, address, ctypes.c_uint32(word)) == 0

    exec(examples("integration", "python")[1], names := {})
    found = names["ask_the_core"](read, write, MODEL, SAMPLES)
    np.testing.assert_equal(vars(found), vars(MODEL.classify(SAMPLES)) | {"scores": None})


def test_no_packet_exceeds_a_dmas_default_limit(rng):
    sizes = []

    class Dma:
        max_request = 16383

        def exchange(self, request, max_answer):
            sizes.extend([len(request), max_answer])
            vectors = (len(request) - 8) // 8 * (request[0] == Opcode.CLASSIFY)
            trailer = TRAILER.pack(status=Status.OK, count=vectors)
            return bytes(max_answer - 4) + int(trailer).to_bytes(4, "little")

    shape = Shape(5, 8, 4, 40)
    requests.load(Dma(), bytes(140_000))
    requests.classify(Dma(), shape, models.random_inputs(rng, shape, 5000), Section.SCORES)
    assert 16_000 < max(sizes) <= 16383 and sum(sizes) > 900_000


@pytest.mark.parametrize("core_period", [0.31, 2.7])
def test_crossing_clock_domains(core_period):
    exec(examples("integration", "python")[2], names := {})
    m = Module()
    m.domains.sync, m.domains.other = host, other = ClockDomain("sync"), ClockDomain("other")
    m.submodules.dut = dut = names["CrossedCore"](Core(fit(MODEL.image.shape), model=MODEL))
    m.d.comb += dut.core_clk.eq(other.clk)
    x, rng = MODEL.encode(SAMPLES[:16]), np.random.default_rng(4)
    request = from_bytes(codec.classify_request(x, Section.DETAILS)).tolist()

    async def exchange(ctx, cycles):
        """Both streams stall at random. Gives each word that came, with its TLAST."""
        sent, answer = 0, []
        for _ in range(cycles):
            if not ctx.get(dut.s_axis.tvalid) and sent < len(request) and rng.random() < 0.8:
                ctx.set(dut.s_axis.tdata, request[sent])
                ctx.set(dut.s_axis.tlast, sent == len(request) - 1)
                ctx.set(dut.s_axis.tvalid, 1)
            ctx.set(dut.m_axis.tready, ready := rng.random() < 0.6)
            out = (dut.m_axis.tvalid, dut.m_axis.tdata, dut.m_axis.tlast)
            *_, taken, valid, word, last = await ctx.tick().sample(dut.s_axis.tready, *out)
            if taken and ctx.get(dut.s_axis.tvalid):
                sent += 1
                ctx.set(dut.s_axis.tvalid, 0)
            answer += [(word, last)] * (valid and ready)
        return answer

    async def reset(ctx):
        ctx.set(dut.s_axis.tvalid, 0)
        ctx.set(host.rst, 1)
        for _ in range(math.ceil(8 * max(core_period, 1))):
            assert not ctx.get(dut.m_axis.tvalid)
            await ctx.tick()
        ctx.set(host.rst, 0)
        # The news takes two of the core's cycles to reach it, and two of ours to come back.
        for _ in range(2 + int(core_period)):
            assert not ctx.get(dut.s_axis.tready)
            await ctx.tick()

    async def bench(ctx):
        await reset(ctx)
        assert 0 < len(await exchange(ctx, int(50 + 50 * core_period))) < 2 * len(x)
        await reset(ctx)
        words, lasts = zip(*await exchange(ctx, int(200 + 400 * core_period)), strict=True)
        assert lasts == (0,) * 2 * len(x) + (1,)
        body = codec.open_answer(to_bytes(np.array(words)), len(x), 2 * len(x))
        found = codec.decode_stages(body, MODEL.image.shape, Section.DETAILS)
        golden = kinds.stages(MODEL.image, x)
        np.testing.assert_equal(
            found, {name: golden[name] for name in ("class", "verdict", "margin")}
        )

    simulator = Simulator(m)
    simulator.add_clock(1e-6)
    simulator.add_clock(core_period * 1e-6, domain="other")
    simulator.add_testbench(bench)
    simulator.run()
