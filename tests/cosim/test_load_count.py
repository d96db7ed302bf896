"""`MODEL_LOADS`: which cores have it, and what it counts."""

from dataclasses import replace

import numpy as np
import pytest
from cocotb.task import resume

from ni1000.cosim.runner import simulate
from ni1000.firmware import Driver, LinkError, ProtocolError, codec
from ni1000.golden import blank_model
from ni1000.spec.packets import Opcode
from ni1000.spec.registers import Feature, Register, State
from ni1000.spec.words import from_bytes
from tests.conftest import COMPACT, core

MODEL = blank_model(3, ["a"], max_radius=5)


def reload_after_a_reset(link):
    first, second, x = Driver(link), Driver(link), 9 * np.eye(3)
    first.load(MODEL)
    first.learn(x[:1], ["ours"])
    resume(link.ports.reset)()
    second.load(MODEL)
    second.learn(x[1:2], ["theirs"])
    return first.classify(x[1:2]).labels


def test_a_second_hosts_class_never_gets_the_first_hosts_name():
    with pytest.raises(ProtocolError, match="loaded again"):
        simulate(core(COMPACT), reload_after_a_reset)


@resume
async def start_a_load(ports, cycles):
    ports.source.send_nowait(from_bytes(codec.request(Opcode.LOAD, MODEL.image.encode())).tolist())
    await ports.idle(cycles)


def cut_off_loads(link):
    """A soft reset in each cycle of a load. Returns what was counted, and whether it is loaded."""
    driver, found = Driver(link), []
    for cycles in range(1, 60):
        resume(link.ports.reset)()
        before = link.read_register(Register.MODEL_LOADS)
        start_a_load(link.ports, cycles)
        driver.reset()
        loaded = link.read_register(Register.STATUS) & State.LOADED
        found.append((link.read_register(Register.MODEL_LOADS) - before, int(loaded)))
    return found


def test_a_load_counts_exactly_when_its_model_is_whole():
    assert set(simulate(core(COMPACT), cut_off_loads)) == {(0, 0), (1, 1)}


def read_the_count(link):
    assert not link.read_register(Register.FEATURES) & Feature.MODEL_LOADS
    link.read_register(Register.MODEL_LOADS)


def test_a_core_that_cannot_learn_has_no_count():
    with pytest.raises(LinkError):
        simulate(core(replace(COMPACT, modes=("cityblock",))), read_the_count)
