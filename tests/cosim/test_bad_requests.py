"""Each bad request gets its status and its sticky bit, and the core works afterwards."""

from dataclasses import dataclass

import numpy as np
import pytest
from cocotb.task import resume

from ni1000.cosim.bench.link import SimulatedLink
from ni1000.cosim.runner import simulate
from ni1000.firmware import Driver, LinkError, ModelDoesNotFit, RequestRefused, codec
from ni1000.golden.heads import mlp
from ni1000.spec import PRESETS, Status, packets
from ni1000.spec.packets import LoadOption, Opcode, Section
from ni1000.spec.registers import IDENTITY, Control, Register, State
from ni1000.spec.shape import Shape
from ni1000.spec.words import to_bytes
from tests import models
from tests.conftest import cases, core
from tests.cosim.requests import load, patch, resealed, send, start_and_abandon, take_answer
from tests.cosim.scenarios import assert_exact

SMALL = PRESETS["small"]
SHAPE = Shape(4, 6, 5, 3)  # fewer bits than the core, and padding in both kinds of vector
_rng = np.random.default_rng(2)
IMAGE, OTHER = models.random_image(_rng, SHAPE), models.random_image(_rng, SHAPE)
X = models.random_inputs(_rng, SHAPE, 4)
CLASSIFY = codec.classify_request(X, Section(0))
BODY = OTHER.encode()
NEURONS_AT = 16
CLASSES_AT = NEURONS_AT + SHAPE.neurons * 12


def load_patched(at, value):
    return load(resealed(patch(BODY, at, value)))


def load_shape(kind=0, bits=5, inputs=8, neurons=8, classes=2, neighbours=0):
    first = packets.SHAPE_FIRST.pack(kind=kind, bits=bits, neighbours=neighbours, inputs=inputs)
    second = packets.SHAPE_SECOND.pack(neurons=neurons, classes=classes)
    return load(to_bytes([first, second]) + BODY[8:])


@dataclass
class Bad:
    request: bytes
    status: Status
    answered: int = 0
    keeps_model: bool = True


def fatal(request, status):
    return Bad(request, status, keeps_model=False)


BAD = {
    "opcode zero": Bad(bytes(8), Status.UNKNOWN_OPCODE),
    "unknown opcode": Bad(codec.request(0x81, CLASSIFY), Status.UNKNOWN_OPCODE),
    "unknown section": Bad(patch(CLASSIFY, 1, 4), Status.BAD_HEADER),
    "reserved bits of the length": Bad(patch(CLASSIFY, 7, 1), Status.BAD_HEADER),
    "unknown load option": Bad(load(BODY, options=2), Status.BAD_HEADER),
    "width in a load": Bad(load(BODY, width=6), Status.BAD_HEADER),
    "wrong width": Bad(patch(CLASSIFY, 2, 7), Status.WRONG_WIDTH),
    "one word": Bad(CLASSIFY[:4], Status.EARLY_TLAST),
    "header alone": Bad(CLASSIFY[:8], Status.EARLY_TLAST),
    "load's header alone": Bad(load(BODY)[:8], Status.EARLY_TLAST),
    "cut between vectors": Bad(CLASSIFY[:-8], Status.EARLY_TLAST, 3),
    "cut inside a vector": Bad(CLASSIFY[:-12], Status.EARLY_TLAST, 2),
    "two requests in a packet": Bad(CLASSIFY + load(BODY), Status.MISSING_TLAST, 4),
    "words after an empty request": Bad(patch(CLASSIFY, 4, 0), Status.MISSING_TLAST),
    "part of a vector": Bad(patch(CLASSIFY[:-4], 4, 7), Status.BAD_LENGTH, 3),
    "input past the model's bits": Bad(patch(CLASSIFY, 24, 8), Status.ILLEGAL_VALUE, 2),
    "most negative input": Bad(patch(CLASSIFY, 13, -8), Status.ILLEGAL_VALUE, 0),
    "input of -128": Bad(patch(CLASSIFY, 37, -128), Status.ILLEGAL_VALUE, 3),
    "input's padding": Bad(patch(CLASSIFY, 22, 1), Status.ILLEGAL_VALUE, 1),
    "continuing no load": Bad(load(BODY, options=LoadOption.CONTINUE), Status.NO_LOAD),
    "an MLP cannot learn": Bad(patch(CLASSIFY, 0, Opcode.LEARN), Status.WRONG_KIND),
    "or be saved": Bad(codec.save_request(0, 9), Status.WRONG_KIND),
    "neighbours of an MLP": Bad(load_shape(neighbours=1), Status.BAD_SHAPE),
    "unknown kind": Bad(load_shape(kind=9), Status.BAD_SHAPE),
    "too many bits": Bad(load_shape(bits=6), Status.BAD_SHAPE),
    "too few bits": Bad(load_shape(bits=2), Status.BAD_SHAPE),
    "no inputs": Bad(load_shape(inputs=0), Status.BAD_SHAPE),
    "too many inputs": Bad(load_shape(inputs=2305), Status.BAD_SHAPE),
    "no neurons": Bad(load_shape(neurons=0), Status.BAD_SHAPE),
    "too many neurons": Bad(load_shape(neurons=1025), Status.BAD_SHAPE),
    "one class": Bad(load_shape(classes=1), Status.BAD_SHAPE),
    "too many classes": Bad(load_shape(classes=65), Status.BAD_SHAPE),
    "too many weights": Bad(load_shape(inputs=129, neurons=817), Status.BAD_SHAPE),
    "too many output weights": Bad(load_shape(neurons=683, classes=11), Status.BAD_SHAPE),
    "load cut inside its shape": Bad(load(BODY)[:12], Status.EARLY_TLAST),
    "load cut short": fatal(load(BODY)[:-4], Status.EARLY_TLAST),
    "load without TLAST": fatal(load(BODY) + bytes(4), Status.MISSING_TLAST),
    "words after the CRC": fatal(load(BODY + bytes(4)), Status.BAD_LENGTH),
    "wrong CRC": fatal(load(patch(BODY, len(BODY) - 1, ~BODY[-1])), Status.BAD_CRC),
    "damaged threshold": fatal(load(patch(BODY, 12, BODY[12] ^ 1)), Status.BAD_CRC),
    "damaged shape": fatal(load(patch(BODY, 1, 5)), Status.BAD_CRC),
    "illegal weight": fatal(load_patched(NEURONS_AT, -8), Status.ILLEGAL_VALUE),
    "weight's padding": fatal(load_patched(CLASSES_AT - 5, 1), Status.ILLEGAL_VALUE),
    "reserved setting": fatal(load_patched(8, 16), Status.ILLEGAL_VALUE),
    "output weight's padding": fatal(load_patched(CLASSES_AT + 5, 1), Status.ILLEGAL_VALUE),
    "reserved bits of a bias": fatal(load_patched(len(BODY) - 5, 1), Status.ILLEGAL_VALUE),
}


def results(image, x):
    stages = mlp.stages(image, x)
    return packets.RESULT.pack(best=stages["class"], verdict=stages["verdict"]).tolist()


def loaded_driver(link, image=IMAGE):
    driver = Driver(link)
    driver.load(models.as_model(image))
    return driver


def every_bad_request(link):
    driver = loaded_driver(link)
    for name, bad in BAD.items():
        expected = (bad.status, bad.answered, results(IMAGE, X)[: bad.answered])
        assert send(link, bad.request) == expected, name
        if not bad.keeps_model:
            assert send(link, CLASSIFY) == (Status.NO_MODEL, 0, []), name
            assert send(link, load(b"", options=LoadOption.CONTINUE))[0] == Status.NO_LOAD, name
            driver.load(models.as_model(IMAGE))
        assert_exact(driver, IMAGE, X)
        later = set() if bad.keeps_model else {Status.NO_MODEL, Status.NO_LOAD}
        assert driver.take_errors() == {bad.status} | later, name
        assert driver.take_errors() == set(), name


def no_model_or_half_of_one(link):
    assert send(link, CLASSIFY) == (Status.NO_MODEL, 0, [])
    driver = loaded_driver(link)
    for cut in (8, 20, len(BODY) - 4):
        assert send(link, load(BODY[:cut])) == (Status.OK, 0, [])
        assert not link.read_register(Register.STATUS) & State.LOADED
        with pytest.raises(RequestRefused, match="NO_MODEL"):
            driver.classify(X)
        assert send(link, bytes(8))[0] == Status.UNKNOWN_OPCODE  # neither refusal ends the load
        assert send(link, load(BODY[cut:], options=LoadOption.CONTINUE)) == (Status.OK, 0, [])
        driver.attach(models.as_model(OTHER))
        assert_exact(driver, OTHER, X)
    send(link, load(BODY[:24]))
    assert_exact(loaded_driver(link), IMAGE, X)  # a new load takes over from an unfinished one


def a_model_that_does_not_fit(link):
    driver, before = loaded_driver(link), link.read_register(Register.REQUESTS)
    large = models.random_image(np.random.default_rng(0), Shape(5, 256, 513, 2))
    with pytest.raises(ModelDoesNotFit, match=r"133120 weights.*131072; preset 'full'"):
        driver.load(models.as_model(large))
    assert link.read_register(Register.REQUESTS) == before
    assert_exact(driver, IMAGE, X)


def bad_register_accesses(link):
    driver = loaded_driver(link)
    for access in (
        lambda: link.read_register(0x1C),
        lambda: link.read_register(0x800 + Register.BITS),
        lambda: link.write_register(0xFFC, 1),
        lambda: link.write_register(Register.IDENTITY, 0),
    ):
        with pytest.raises(LinkError, match="SLVERR"):
            access()
        assert driver.take_errors() == {Status.BAD_REGISTER}
    assert link.read_register(Register.IDENTITY) == IDENTITY
    assert_exact(driver, IMAGE, X)


def counters_and_sticky_bits(link):
    loaded_driver(link)
    for request in (CLASSIFY, bytes(8), BAD["wrong width"].request, CLASSIFY[:-8]):
        send(link, request)
    assert [link.read_register(r) for r in (Register.REQUESTS, Register.VECTORS)] == [5, 7]
    assert link.read_register(Register.STATUS) == State.LOADED
    kept = 1 << Status.EARLY_TLAST | 1 << Status.WRONG_WIDTH
    link.write_register(Register.ERRORS, 1 << Status.UNKNOWN_OPCODE)
    assert link.read_register(Register.ERRORS) == kept

    async def clear_second_byte():
        await link.ports.registers.write(Register.ERRORS + 1, b"\xff")

    resume(clear_second_byte)()
    assert link.read_register(Register.ERRORS) == 1 << Status.EARLY_TLAST


def a_tlast_that_never_comes(link):
    driver = loaded_driver(link)
    resume(start_and_abandon)(link.ports, CLASSIFY + bytes(4000), 200)
    *words, trailer = resume(take_answer)(link.ports)
    assert words == results(IMAGE, X)
    assert trailer == packets.TRAILER.pack(status=Status.MISSING_TLAST, count=len(X))
    assert link.read_register(Register.STATUS) & State.BUSY
    driver.reset()
    assert_exact(driver, IMAGE, X)


def soft_resets(link):
    driver, many = loaded_driver(link), np.tile(X, (200, 1))
    driver.reset()
    for cycles in range(20, 200, 13):
        resume(start_and_abandon)(link.ports, codec.classify_request(many, Section.DETAILS), cycles)
        link.write_register(Register.CONTROL, Control.SOFT_RESET)
        *words, trailer = resume(take_answer)(link.ports)
        assert trailer == packets.TRAILER.pack(status=Status.ABORTED, count=len(words) // 2)
        assert words[::2] == results(IMAGE, many)[: (len(words) + 1) // 2]
        assert driver.take_errors() == {Status.ABORTED}
        assert_exact(driver, IMAGE, X)
    resume(start_and_abandon)(link.ports, load(BODY), 90)
    link.write_register(Register.CONTROL, Control.SOFT_RESET)
    assert resume(take_answer)(link.ports) == [packets.TRAILER.pack(status=Status.ABORTED, count=0)]
    assert send(link, CLASSIFY)[0] == Status.NO_MODEL
    assert_exact(loaded_driver(link, OTHER), OTHER, X)


def hard_reset(link):
    loaded_driver(link)
    resume(start_and_abandon)(link.ports, codec.classify_request(np.tile(X, (50, 1)), 0), 90)
    resume(link.ports.reset)()
    assert [link.read_register(r) for r in (Register.STATUS, Register.VECTORS)] == [0, 0]
    assert_exact(loaded_driver(link, OTHER), OTHER, X)


@pytest.mark.parametrize("stall", cases([0.5, 0], quick=1))
@pytest.mark.parametrize(
    "scenario",
    [
        every_bad_request,
        no_model_or_half_of_one,
        a_model_that_does_not_fit,
        bad_register_accesses,
        counters_and_sticky_bits,
        a_tlast_that_never_comes,
        soft_resets,
        hard_reset,
    ],
)
def test_recovery(scenario, stall):
    """The scenario's assertions fail in the simulator, and are raised again here."""
    simulate(core(SMALL, "verilator"), scenario, stall=stall)


class DmaLink(SimulatedLink):
    """Takes words from the core only when it is told to."""

    def exchange(self, *arguments):
        self.ports.sink.pause = False
        return super().exchange(*arguments)

    def discard(self):
        self.ports.sink.pause = False
        super().discard()
        self.ports.sink.pause = True


def reset_with_the_answer_stuck(link):
    driver = loaded_driver(DmaLink(link.ports))
    link.ports.sink.pause = True
    resume(start_and_abandon)(link.ports, codec.classify_request(np.tile(X, (50, 1)), 0), 200)
    driver.reset()
    assert_exact(driver, IMAGE, X)
    return driver.take_errors()


def test_the_driver_drains_the_answer_that_a_reset_closes():
    assert simulate(core(SMALL, "verilator"), reset_with_the_answer_stuck) == {Status.ABORTED}


def test_every_status_has_a_case():
    elsewhere = {Status.OK, Status.NO_MODEL, Status.ABORTED, Status.BAD_REGISTER}
    assert {bad.status for bad in BAD.values()} == set(Status) - elsewhere


def test_a_scenario_that_fails_fails_the_test():
    with pytest.raises(AssertionError, match="Arrays are not equal"):
        simulate(core(SMALL, "verilator"), wrong_model)


def wrong_model(link):
    assert_exact(loaded_driver(link), OTHER, X)
