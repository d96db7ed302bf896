"""The driver against devices that misbehave. tests/cosim runs it against the real core."""

import pickle
import subprocess
import sys

import numpy as np
import pytest

from ni1000.firmware import CoreTimeout, Driver, DriverError, ProtocolError, RequestRefused
from ni1000.spec import Config, Status
from ni1000.spec.image import Shape
from ni1000.spec.registers import GEOMETRY, IDENTITY, Register, State
from ni1000.spec.words import to_bytes
from tests import models


class ScriptedLink:
    max_request = 4096

    def __init__(self, *answers, **registers):
        self.answers, self.requests = list(answers), []
        self.registers = {address: getattr(Config(), name) for name, address in GEOMETRY.items()}
        contents = {"IDENTITY": IDENTITY, "PROTOCOL": 1, "MODES": 15, "STATUS": State.LOADED}
        self.registers |= {Register[name]: value for name, value in (contents | registers).items()}

    def exchange(self, request, max_answer):
        self.requests.append(request)
        return self.answers.pop(0)

    def discard(self):
        pass

    def read_register(self, address):
        return self.registers[address]

    def write_register(self, address, value):
        pass


LOADED = bytes(4)


@pytest.fixture
def model(rng):
    return models.as_model(models.random_image(rng, Shape(5, 5, 2, 3)))


def test_a_request_and_its_answer_word_by_word(model):
    link = ScriptedLink(LOADED, to_bytes([0x10002, 77, 0x100]))
    driver = Driver(link)
    driver.load(model)
    answers = driver.classify([[1, -1, 2, 99, 3]])
    assert link.requests[0] == bytes.fromhex("01000000 11000000") + model.image.encode()
    assert link.requests[1].hex(" ", 4) == "02010500 02000000 01ff020f 03000000"
    assert (answers.labels[0], answers.verdicts[0], answers.margins[0]) == ("c2", 1, 77)


@pytest.mark.parametrize(
    ("registers", "message"),
    [
        ({"IDENTITY": 0xFFFFFFFF}, "reads 0xffffffff"),
        ({"PROTOCOL": 2}, "speaks protocol 2"),
        ({"LANES": 0}, "impossible geometry: lanes is 0"),
        ({"MODES": 0}, "impossible geometry: modes is"),
    ],
)
def test_another_device_is_refused(registers, message):
    with pytest.raises(ProtocolError, match=message):
        Driver(ScriptedLink(**registers))


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (b"", "0 bytes"),
        (bytes(7), "7 bytes"),
        (to_bytes([0, 0, 0x1EE]), "unknown status 238"),
        (to_bytes([0, 0, 0x200]), "answered 2 vectors"),
        (to_bytes([0, 0x100]), "in 1 words, not 1 in 2"),
        (to_bytes([1 << 31, 0, 0x100]), "reserved bits"),
        (to_bytes([3, 0, 0x100]), "does not exist"),
        (to_bytes([3 << 16, 0, 0x100]), "does not exist"),
    ],
)
def test_a_malformed_answer_is_never_taken_for_a_result(model, answer, message):
    driver = Driver(ScriptedLink(LOADED, answer))
    driver.load(model)
    with pytest.raises(ProtocolError, match=message):
        driver.classify(np.zeros((1, 5)))


def test_after_a_failed_load_there_is_no_model(model):
    driver = Driver(ScriptedLink(LOADED, to_bytes([Status.BAD_CRC])))
    driver.load(model)
    with pytest.raises(RequestRefused, match="BAD_CRC") as raised:
        driver.load(model)
    assert pickle.loads(pickle.dumps(raised.value)).status is Status.BAD_CRC
    with pytest.raises(DriverError, match="no model is loaded"):
        driver.classify(np.zeros((1, 5)))


def test_a_load_that_the_core_does_not_confirm(model):
    with pytest.raises(ProtocolError, match="does not report it as loaded"):
        Driver(ScriptedLink(LOADED, STATUS=0)).load(model)


def test_a_link_too_short_for_one_vector(model):
    link = ScriptedLink()
    link.max_request = 15
    with pytest.raises(ValueError, match=r"15 bytes.*needs 16"):
        Driver(link).load(model)


def test_a_reset_that_never_ends_times_out():
    with pytest.raises(CoreTimeout):
        Driver(ScriptedLink(STATUS=State.RESETTING)).reset()


def test_a_host_needs_only_numpy():
    code = (
        "import sys; before = set(sys.modules); import ni1000.firmware, ni1000.golden;"
        "print(*{m.split('.')[0] for m in set(sys.modules) - before} - sys.stdlib_module_names)"
    )
    imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {name for name in imported if not name.startswith("_")} == {"ni1000", "numpy"}
