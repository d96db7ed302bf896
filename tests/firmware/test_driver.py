"""The driver against devices that misbehave. tests/cosim runs it against the real core."""

import pickle
import subprocess
import sys

import numpy as np
import pytest

from ni1000.firmware import (
    CoreTimeout,
    Driver,
    DriverError,
    LinkError,
    ModelDoesNotFit,
    ProtocolError,
    RequestRefused,
)
from ni1000.golden import blank_model
from ni1000.spec import Config, Status
from ni1000.spec.packets import Opcode
from ni1000.spec.registers import GEOMETRY, IDENTITY, Register, State
from ni1000.spec.shape import Shape
from ni1000.spec.words import to_bytes
from tests import models


class ScriptedLink:
    max_request = 4096

    def __init__(self, *answers, **registers):
        self.answers, self.requests = list(answers), []
        self.registers = {address: getattr(Config(), name) for name, address in GEOMETRY.items()}
        contents = {"IDENTITY": IDENTITY, "PROTOCOL": 1, "MODES": 15, "STATUS": State.LOADED}
        contents |= {"MODEL_CRC": 0, "FEATURES": 0}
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


class LearningLink(ScriptedLink):
    """It holds a blank model of one class, and ``taught`` prototypes and classes after a lesson."""

    def __init__(self, *answers, taught, **registers):
        super().__init__(*answers, MODEL_NEURONS=0, MODEL_CLASSES=1, **registers)
        self.taught = taught

    def exchange(self, request, max_answer):
        if request[0] == Opcode.LEARN:
            sizes = (Register.MODEL_NEURONS, Register.MODEL_CLASSES)
            self.registers.update(zip(sizes, self.taught, strict=True))
        return super().exchange(request, max_answer)


def learner(*answers, taught=(0, 1), **registers):
    link = LearningLink(LOADED, *answers, taught=taught, **registers)
    driver = Driver(link)
    driver.load(blank_model(3, ["a"]))
    return driver, link


def test_lessons_word_by_word():
    driver, link = learner(to_bytes([0x10000, 0x20003, 0x200]), taught=(1, 2))
    lessons = driver.learn([[1, -1, 2], [0, 0, 3]], ["b", "a"])
    assert link.requests[1].hex(" ", 4) == "03000300 04000000 01000000 01ff0200 00000000 00000300"
    np.testing.assert_equal(vars(lessons), {"shrunk": [0, 3], "committed": [1, 0], "full": [0, 1]})


def test_a_counter_example_has_the_label_none():
    driver, link = learner(to_bytes([0, 0x100]))
    driver.learn([[1, 2, 3]], None)
    assert link.requests[1][8:12].hex() == "ffff0000"


def test_more_classes_than_the_core_has_are_refused_before_any_is_learned():
    driver, link = learner(CLASSES=2)
    with pytest.raises(ModelDoesNotFit, match="would make 3 classes, but the core has 2"):
        driver.learn(np.eye(3), ["a", "b", "c"])
    assert len(link.requests) == 1


def test_a_failed_lesson_leaves_only_the_classes_that_the_core_took():
    taught = blank_model(3, ["a"]).learn([[1, 0, 0]], ["b"])[0]
    aborted, saved = to_bytes([0x10000, 0x100 | Status.ABORTED]), taught.image.encode() + bytes(4)
    driver, _ = learner(aborted, saved, taught=(1, 2))
    with pytest.raises(RequestRefused, match="ABORTED after 1"):
        driver.learn(np.eye(3), ["b", "c", "d"])
    assert driver.read_back().class_names == ("a", "b")


def test_a_link_that_fails_before_a_lesson_leaves_no_new_class(monkeypatch):
    driver, link = learner(blank_model(3, ["a"]).image.encode() + bytes(4))

    def fail(address):
        raise LinkError("unplugged")

    with monkeypatch.context() as patch, pytest.raises(LinkError):
        patch.setattr(link, "read_register", fail)
        driver.learn(np.eye(3), ["b", "c", "d"])
    assert driver.read_back().class_names == ("a",)


def test_a_damaged_read_back_is_never_taken_for_a_model():
    image = bytearray(blank_model(3, ["a"]).image.encode())
    image[12] ^= 1
    with pytest.raises(ProtocolError, match="damaged model, or another: its CRC-32 is wrong"):
        learner(bytes(image) + bytes(4))[0].read_back()


def test_a_core_that_holds_another_model_is_noticed():
    driver, _ = learner(to_bytes([0, 0x100]), taught=(0, 7))
    with pytest.raises(ProtocolError, match="lost or gained prototypes"):
        driver.learn([[1, 2, 3]], None)


def test_so_is_one_after_a_failed_lesson():
    driver, _ = learner(to_bytes([Status.ABORTED]), taught=(0, 7))
    with pytest.raises(RequestRefused):
        driver.learn([[1, 2, 3]], None)
    with pytest.raises(ProtocolError, match="7 classes, which cannot have come from"):
        driver.classify([[1, 2, 3]])


def test_a_core_that_was_reset_is_noticed():
    driver, link = learner()
    link.registers[Register.MODEL_CLASSES] = 0
    with pytest.raises(DriverError, match="holds no model: it was reset"):
        driver.learn([[1, 2, 3]], None)
    assert len(link.requests) == 1


@pytest.mark.parametrize(
    ("kind", "sample", "label"),
    [("knn", [1, 2, 3], "a"), ("rce", [1, 2, 4], "a"), ("rce", [1, 2, 3], "b")],
)
def test_another_model_of_the_same_size_is_never_adopted(kind, sample, label):
    ours = blank_model(3, ["a", "b"]).learn([[1, 2, 3]], ["a"])[0]
    other = blank_model(3, ["a", "b"], kind=kind).learn([sample], [label])[0].image.encode()
    saved = other + bytes(4)
    driver = Driver(ScriptedLink(saved, LOADED, saved, MODEL_NEURONS=1, MODEL_CLASSES=2))
    with pytest.raises(ProtocolError, match="holds another model"):
        driver.attach(ours)
    driver.load(ours)
    with pytest.raises(ProtocolError, match="holds another model"):
        driver.read_back()


def test_an_mlp_neither_learns_nor_reads_back(model):
    driver = Driver(ScriptedLink(LOADED))
    driver.load(model)
    x = np.zeros((1, 5))
    for call in (
        lambda: driver.learn(x, ["c0"]),
        lambda: driver.count(x, ["c0"]),
        driver.read_back,
    ):
        with pytest.raises(ValueError, match="the model is an MLP"):
            call()


def test_a_host_needs_only_numpy():
    code = (
        "import sys; before = set(sys.modules); import ni1000.firmware, ni1000.golden;"
        "print(*{m.split('.')[0] for m in set(sys.modules) - before} - sys.stdlib_module_names)"
    )
    imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {name for name in imported if not name.startswith("_")} == {"ni1000", "numpy"}
