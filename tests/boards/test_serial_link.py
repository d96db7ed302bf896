"""pyserial and the driver, through a pseudo-terminal, against the board's Verilog."""

import errno
import os
import termios
from collections import Counter

import numpy as np
import pytest
import serial

from ni1000.firmware import Driver, DriverError, LinkError, SerialLink, codec, frames
from ni1000.golden import blank_model, save_model
from ni1000.spec import Status
from ni1000.spec.kinds import Kind
from ni1000.spec.packets import Section
from ni1000.spec.registers import IDENTITY, Register
from ni1000.spec.serial import BODY_WORDS, CALL, END, REPLY, Action, Outcome
from ni1000.spec.shape import Shape
from ni1000.spec.words import from_bytes, to_bytes
from tests import models
from tests.boards.conftest import BUILT_IN
from tests.conftest import COMPACT
from tests.cosim.scenarios import assert_exact, assert_same_image
from tests.test_docs import examples

PATIENT = 60  # seconds, so that a busy machine causes no retries


def test_the_built_in_model_and_then_every_kind(board, rng):
    with SerialLink(board.port, timeout=PATIENT) as link:
        driver = Driver(link)
        assert driver.config == COMPACT
        driver.attach(BUILT_IN)
        assert_exact(driver, BUILT_IN.image, models.random_inputs(rng, BUILT_IN.image.shape, 30))
        for kind in Kind:
            shape = Shape(5, 37, 21, 5, kind, {Kind.CITYBLOCK: 0, Kind.KNN: 3}.get(kind, 1))
            image = (models.random_prototypes if kind else models.random_image)(rng, shape)
            driver.load(models.as_model(image))
            assert_exact(driver, image, models.near_inputs(rng, image, 25))
        assert driver.take_errors() == set()
        assert link.retries == 0


def lessons(rng, count):
    return rng.integers(-15, 16, (count, 10)), rng.choice(["a", "b", "c"], count)


def learn_and_count(link, x, labels):
    """A counting pass shows any vector that reached the core twice."""
    driver, blank = Driver(link), blank_model(10, ["a"], kind="prce", max_radius=110)
    driver.load(blank)
    expected, golden = blank.learn(x, labels, capacity=COMPACT.capacity(10))
    np.testing.assert_equal(vars(driver.learn(x, labels)), vars(golden))
    expected = expected.count(x, labels)
    driver.count(x, labels)
    np.testing.assert_equal(vars(driver.classify(x, scores=True)), vars(expected.classify(x)))
    assert_same_image(driver.read_back().image, expected.image)
    assert driver.take_errors() == set()


def test_learning(board, rng):
    with SerialLink(board.port, timeout=PATIENT) as link:
        learn_and_count(link, *lessons(rng, 100))


class Noise:
    """Damages every few frames once, in each way in turn, at any place."""

    def __init__(self, seed):
        self.rng, self.done, self.left = np.random.default_rng(seed), Counter(), 0
        self.ends = 0

    def __call__(self, data):
        arrived = bytearray()
        for byte in data:
            self.ends += byte == END
            if self.ends >= 8 and not self.left:
                self.ends, self.left = 0, int(self.rng.choice([1, 2, 3, 6, 10, 14, 40, 200]))
            if self.left != 1:
                self.left -= self.left > 0
                arrived.append(byte)
                continue
            faults = {
                "dropped": [],
                "added": [int(self.rng.integers(256)), byte],
                "flipped": [byte ^ 1 << int(self.rng.integers(8))],
                "cut": [END, byte],
                "doubled": [byte, byte],
            }
            fault = list(faults)[self.done.total() % len(faults)]
            self.done[fault] += 1
            self.left = self.ends = 0
            arrived += bytes(faults[fault])
        return bytes(arrived)


@pytest.mark.accept
@pytest.mark.parametrize("direction", ["to_board", "to_host"])
def test_a_damaged_byte_gives_a_retry(board, rng, direction):
    setattr(board, direction, noise := Noise(1))
    with SerialLink(board.port) as link:
        learn_and_count(link, *lessons(rng, 300))
        assert len(noise.done) == 5
        assert link.retries >= 5


def test_a_frame_that_comes_twice_acts_once(board, rng):
    with SerialLink(board.port) as link:
        ends = 0

        def lose_every_other_reply(data):
            nonlocal ends
            kept = bytearray()
            for byte in data:
                kept += bytes([byte] * (ends % 4 >= 2))
                ends += byte == END
            return bytes(kept)

        board.to_host = lose_every_other_reply
        learn_and_count(link, *lessons(rng, 20))
        assert link.retries >= link.read_register(Register.REQUESTS) > 4


def test_a_dead_line_is_an_error_and_the_link_recovers(board, rng):
    x = models.random_inputs(rng, BUILT_IN.image.shape, 200)
    with SerialLink(board.port) as link:
        driver = Driver(link)
        driver.attach(BUILT_IN)
        passed = iter(range(4))
        board.to_board = lambda data: data if next(passed, None) is not None else b""
        with pytest.raises(LinkError, match=r"no sound reply .* in 8 attempts"):
            driver.classify(x)
        board.to_board = lambda data: data
        assert_exact(driver, BUILT_IN.image, x[::-1], Section.SCORES)


def test_a_program_that_died_in_a_request_leaves_no_trace(board, rng):
    x = models.random_inputs(rng, BUILT_IN.image.shape, 200)
    with SerialLink(board.port, timeout=PATIENT) as link:
        link._step(memoryview(codec.classify_request(x, Section.SCORES)))
        link._port.write(frames.wrap(bytes(40))[:-9])
    with SerialLink(board.port, timeout=PATIENT) as link:
        driver = Driver(link)
        driver.attach(BUILT_IN)
        assert_exact(driver, BUILT_IN.image, x[:5])


def test_a_board_that_was_reset_never_answers_with_its_built_in_model(board, rng):
    other = models.as_model(models.random_image(rng, BUILT_IN.image.shape))
    x = models.random_inputs(rng, other.image.shape, 3)
    with SerialLink(board.port, timeout=PATIENT) as link:
        driver = Driver(link)
        driver.load(other)
        board.power_cycle()
        with pytest.raises(LinkError, match="was reset"):
            driver.classify(x)
        with pytest.raises(DriverError, match="another model"):
            driver.classify(x)
        driver.load(other)
        assert_exact(driver, other.image, x)


def test_a_driver_notices_that_its_lessons_are_gone(board, rng):
    blank, (x, labels) = blank_model(10, ["a"], max_radius=110), lessons(rng, 5)
    with SerialLink(board.port, timeout=PATIENT) as link:
        driver = Driver(link)
        driver.load(blank)
        driver.learn(x, labels)
        Driver(link).load(blank)
        for use in (lambda: driver.classify(x), lambda: driver.learn(x, labels)):
            with pytest.raises(DriverError, match="lost or gained prototypes"):
                use()


def test_refusals_leave_the_link_working(board):
    with SerialLink(board.port, timeout=PATIENT) as link:
        for address in (0xFFC, 0x1000):
            with pytest.raises(LinkError, match="refused the access"):
                link.read_register(address)
        with pytest.raises(LinkError, match="refused the access"):
            link.write_register(Register.IDENTITY, 0)
        # This is refused at its header, long before its last frame.
        answer = link.exchange(codec.request(99, bytes(2000)), 4)
        assert from_bytes(answer).tolist() == [Status.UNKNOWN_OPCODE]
        assert link.read_register(Register.IDENTITY) == IDENTITY
        with pytest.raises(LinkError, match="it is in use"):
            SerialLink(board.port)


def test_what_the_bridge_makes_of_odd_frames(board):
    def call(number, action, *body):
        return frames.wrap(to_bytes([CALL.pack(number=number, action=action), *body]))

    def outcome(frame):
        port.write(frame)
        assert port.read(1) == bytes([END])
        contents = frames.unwrap(port.read_until(bytes([END]))[:-1])
        header = REPLY.unpack(from_bytes(contents)[0])
        return header["number"], header["outcome"]

    with serial.Serial(board.port, timeout=PATIENT) as port:
        assert outcome(call(0, Action.READ, 0)) == (0, Outcome.NOT_OPEN)
        assert outcome(call(0, Action.OPEN)) == (0, Outcome.DONE)
        assert outcome(call(1, 77)) == (1, Outcome.BAD_CALL)
        assert outcome(call(2, Action.READ)) == (2, Outcome.BAD_CALL)
        assert outcome(call(3, Action.WRITE, 0x14)) == (3, Outcome.BAD_CALL)
        assert outcome(frames.wrap(to_bytes([1 << 31 | 4]))) == (4, Outcome.BAD_CALL)
        dropped = [call(5, Action.SEND, *[0] * (BODY_WORDS + 1)), frames.wrap(b"")]
        dropped += [frames.wrap(bytes(5)), call(5, Action.READ, 0)[:-1] + b"\xdb\xc0"]
        assert outcome(b"".join(dropped) + call(0xDBC0, Action.READ, 0)) == (0xDBC0, Outcome.DONE)


def test_a_line_that_echoes_is_not_a_board(board):
    board.to_board = lambda data: os.write(board._near, data) * b""
    with pytest.raises(LinkError, match="no sound reply"):
        SerialLink(board.port, timeout=0.2)


def test_an_adapter_that_refuses_its_settings(board, monkeypatch):
    def refuse(*_):
        raise termios.error(errno.EINVAL, "refused")

    monkeypatch.setattr(termios, "tcsetattr", refuse)
    with pytest.raises(LinkError, match=f"serial port {board.port}: Invalid argument$"):
        SerialLink(board.port)


def test_predict_through_the_port(board, ni1000, tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    for shape in (Shape(5, 20, 9, 3), Shape(4, 20, 9, 3, Kind.KNN, 2)):
        image = (models.random_prototypes if shape.kind else models.random_image)(rng, shape)
        save_model(models.as_model(image), "m.npz")
        np.savez("d.npz", x=models.random_inputs(rng, shape, 40))
        status, out, _ = ni1000("predict", "m.npz", "d.npz", "--port", board.port)
        assert (status, out) == ni1000("predict", "m.npz", "d.npz")[:2]
        assert len(out.splitlines()) == 41

    for port, message in (("nowhere", "No such file"), ("d.npz", "serial port d.npz")):
        status, out, err = ni1000("predict", "m.npz", "d.npz", "--port", port)
        assert (status, out) == (3, "")
        assert message in err
    save_model(models.as_model(models.random_image(rng, Shape(8, 20, 2, 2))), "m.npz")
    status, _, err = ni1000("predict", "m.npz", "d.npz", "--port", board.port)
    assert status == 2
    assert "needs 8 bits" in err


def test_the_example_in_the_docs(board, rng):
    exec(*examples("boards", "python"), names := {})
    x = models.random_inputs(rng, BUILT_IN.image.shape, 5)
    found = names["ask_the_board"](board.port, BUILT_IN, x)
    np.testing.assert_equal(found.margins, BUILT_IN.classify(x).margins)


# Version 1 on the line, which must never change.
TURNS = {
    "open": ("c00100000079b8f899c0", "c001000001010000002291542cc0"),
    "read IDENTITY, in a call whose number needs escapes": (
        "c0dbdcdbdd010000000000441c1c7dc0",
        "c0dbdcdbdd01014b31494eb4fd1f99c0",
    ),
    "write IDENTITY": ("c0030002000000000000000000a2c4be08c0", "c003000104aa85872dc0"),
    "send a word": ("c00400030009000000b7ecf41ac0", "c0040001019c493adbdcc0"),
    "send the last": ("c005000400000000001b9353b6c0", "c00500011101000000ffdbdda203c0"),
}


def test_the_bytes_of_a_conversation(board):
    with serial.Serial(board.port, timeout=PATIENT) as port:
        for name, (call, reply) in TURNS.items():
            port.write(bytes.fromhex(call))
            assert port.read(len(reply) // 2).hex() == reply, name
