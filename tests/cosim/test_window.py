"""The register window, and hosts that read only after they have written."""

from functools import cache

import numpy as np
import pytest
from cocotb.task import resume
from cocotb.triggers import ClockCycles, with_timeout

from ni1000.cosim.bench.clocked import PERIOD
from ni1000.cosim.bench.patience import PATIENCE
from ni1000.cosim.build import build
from ni1000.cosim.runner import simulate
from ni1000.cosim.simulators import find_simulator
from ni1000.firmware import Driver, LinkError, WindowLink, codec
from ni1000.golden import kinds
from ni1000.hdl import to_verilog
from ni1000.spec import PRESETS, Status
from ni1000.spec.kinds import Kind
from ni1000.spec.packets import Section
from ni1000.spec.registers import WINDOW_STATUS, WINDOW_WORDS, Interrupt, Register, State
from ni1000.spec.shape import Shape
from ni1000.spec.words import from_bytes, to_bytes
from tests import models
from tests.conftest import COMPACT, core
from tests.cosim.scenarios import assert_exact, assert_same_image, assert_teaches

pytestmark = pytest.mark.accept

RNG = np.random.default_rng(7)
MLP = models.random_image(RNG, Shape(5, 3, 4, 12))
PRCE = models.random_prototypes(RNG, Shape(5, 6, 5, 3, Kind.PRCE, 1))
X = models.random_inputs(RNG, MLP.shape, 40)


@cache
def windowed():
    return build(to_verilog(COMPACT, window=True).encode(), find_simulator("icarus"))


def window_of(link):
    return WindowLink(link.read_register, link.write_register, timeout=120)


def status(link):
    fields = WINDOW_STATUS.unpack(link.read_register(Register.WINDOW_STATUS))
    return fields["room"], fields["waiting"], fields["ends"]


def send(link, request, last=True):
    *words, final = from_bytes(request)
    for word in words:
        link.write_register(Register.WINDOW_SEND, word)
    link.write_register(Register.WINDOW_SEND_LAST if last else Register.WINDOW_SEND, final)


@resume
async def irq_after(ports, cycles):
    await ClockCycles(ports.dut.clk, cycles)
    return int(ports.dut.core.irq.value)


def everything(driver):
    driver.load(models.as_model(MLP))
    assert_exact(driver, MLP, X[:12], Section.SCORES)
    assert_exact(driver, MLP, X, Section(0))
    driver.load(models.as_model(PRCE))
    rng = np.random.default_rng(0)
    x = models.random_inputs(rng, PRCE.shape, 12)
    learned = assert_teaches(driver, PRCE, x, rng.integers(0, 3, len(x)))
    assert_same_image(driver.read_back().image, learned)
    assert driver.take_errors() == set()


def through_the_window(link):
    everything(Driver(window_of(link)))


@pytest.mark.parametrize("stall", [0, 0.4])
def test_a_cpu_can_do_everything(stall):
    simulate(windowed(), through_the_window, stall=stall)


def overfill(link):
    driver = Driver(window_of(link))
    driver.load(models.as_model(MLP))
    assert status(link) == (WINDOW_WORDS, 0, 0)
    with pytest.raises(LinkError, match="SLVERR"):
        link.read_register(Register.WINDOW_RECEIVE)
    assert driver.take_errors() == {Status.BAD_REGISTER}

    with pytest.raises(LinkError, match="SLVERR"):
        send(link, codec.classify_request(X, Section.SCORES))
    irq_after(link.ports, 300)
    assert status(link)[1:] == (WINDOW_WORDS, 0)
    assert link.read_register(Register.STATUS) & State.BUSY
    # A new link finds all of that, and must not take it for its own answer.
    driver = Driver(window_of(link))
    driver.attach(models.as_model(MLP))
    assert_exact(driver, MLP, X[5:8])
    assert driver.take_errors() == {Status.BAD_REGISTER, Status.ABORTED}


def test_a_host_that_only_writes_gets_an_error_and_recovers():
    simulate(windowed(), overfill)


def interrupts(link):
    def raised(cause):
        link.write_register(Register.INTERRUPT_ENABLE, cause)
        assert link.read_register(Register.INTERRUPT_ENABLE) == cause
        level = irq_after(link.ports, 150)
        assert level == bool(link.read_register(Register.INTERRUPTS) & cause)
        return level

    driver = Driver(window_of(link))
    driver.load(models.as_model(MLP))
    assert irq_after(link.ports, 2) == 0
    assert [raised(cause) for cause in Interrupt] == [0, 1, 0]
    # Two requests at once: the second's answer waits until the first has been taken.
    send(link, codec.classify_request(X[:1], Section(0)))
    send(link, codec.request(99, b""))
    for words in (2, 1):
        assert raised(Interrupt.ANSWER)
        assert status(link) == (WINDOW_WORDS, words, 1)
        last = [link.read_register(Register.WINDOW_RECEIVE) for _ in range(words)][-1]
    assert last == Status.UNKNOWN_OPCODE
    assert [raised(cause) for cause in Interrupt] == [0, 1, 1]
    driver.take_errors()
    assert not raised(Interrupt.ERROR)
    # An answer that is longer than the window calls for a reader before it ends.
    send(link, codec.classify_request(X[:2], Section.SCORES))
    assert raised(Interrupt.ANSWER)
    assert status(link)[2] == 0


def test_the_interrupt():
    simulate(windowed(), interrupts)


def share(link):
    window, golden = window_of(link), kinds.stages(MLP, X)
    Driver(window).load(models.as_model(MLP))
    parts = [slice(start, start + 10) for start in range(0, 40, 10)]

    async def queue():
        for part in parts:
            link.ports.source.send_nowait(
                from_bytes(codec.classify_request(X[part], Section.DETAILS)).tolist()
            )

    def check(answer, part):
        words = codec.open_answer(answer, 10, 20)
        np.testing.assert_equal(words[1::2], golden["margin"][part])

    resume(queue)()
    check(window.exchange(codec.classify_request(X[7:17], Section.DETAILS), 84), slice(7, 17))
    assert link.ports.sink.count() < len(parts), "the window had to wait for all of them"
    for part in parts:
        check(to_bytes(resume(link.ports.sink.recv)().tdata), part)


def test_the_ports_and_the_window_take_turns():
    simulate(windowed(), share, stall=0.2)


def no_window(link):
    with pytest.raises(LinkError, match="generate it with --window"):
        window_of(link)
    with pytest.raises(LinkError, match="SLVERR"):
        link.read_register(Register.WINDOW_STATUS)


def test_a_core_without_one_says_so():
    simulate(core(PRESETS["tiny"]), no_window)


class WritesFirst:
    """A host that holds so many bytes of answer, and reads no more until it has written all."""

    def __init__(self, link, max_request, holds):
        self.max_request, self._holds, self._ports = max_request, holds, link.ports
        self.read_register, self.write_register = link.read_register, link.write_register

    @resume
    async def exchange(self, request, max_answer):
        source, sink = self._ports.source, self._ports.sink
        sink.pause = max_answer > self._holds
        source.send_nowait(from_bytes(request).tolist())
        await with_timeout(source.wait(), PATIENCE * PERIOD)
        sink.pause = False
        return to_bytes((await sink.recv()).tdata)


def write_first(link):
    everything(Driver(WritesFirst(link, max_request=256, holds=256)))
    unbuffered = WritesFirst(link, max_request=1 << 20, holds=0)
    unbuffered.receive_buffer = 0
    everything(Driver(unbuffered))
    # The same host does block, if it claims a buffer that it lacks.
    with pytest.raises(TimeoutError):
        everything(Driver(WritesFirst(link, max_request=1 << 20, holds=0)))
    resume(link.ports.reset)()


def test_a_host_that_reads_after_it_has_written_never_deadlocks():
    simulate(core(COMPACT), write_first)
