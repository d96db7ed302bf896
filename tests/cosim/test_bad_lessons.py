"""Bad requests and resets while the core holds prototypes: what it has learned stays whole."""

from dataclasses import replace

import numpy as np
import pytest
from cocotb.task import resume

from ni1000.cosim.runner import simulate
from ni1000.firmware import Driver, codec
from ni1000.golden.heads import learning
from ni1000.spec import PRESETS, Status, packets
from ni1000.spec.families.prototypes import PrototypeImage
from ni1000.spec.kinds import Kind
from ni1000.spec.packets import LearnOption, LoadOption, Opcode, Section
from ni1000.spec.presets import fit
from ni1000.spec.registers import Control, Register
from ni1000.spec.shape import Shape
from ni1000.spec.words import from_bytes, to_bytes
from tests import models
from tests.conftest import cases, core
from tests.cosim.requests import load, patch, resealed, send, start_and_abandon, take_answer
from tests.cosim.scenarios import assert_exact, assert_same_image

SMALL = PRESETS["small"]
SHAPE = Shape(4, 6, 5, 3, Kind.RCE, 1)
_rng = np.random.default_rng(3)
IMAGE = models.random_prototypes(_rng, SHAPE)
X, LABELS = models.near_inputs(_rng, IMAGE, 4), np.array([3, 4, 5, 6])  # so each one commits
LEARN, SAVE = codec.learn_request(X, LABELS, LearnOption(0)), codec.save_request(0, 1000)
CLASSIFY, BODY = codec.classify_request(X, Section(0)), IMAGE.encode()
SECOND, THIRD = 20, 32  # where those lessons start
FIRST_RECORD = 28

# The request, its status, and the vectors that it learns first.
BAD = {
    "unknown option": (patch(LEARN, 1, 4), Status.BAD_HEADER, 0),
    "restart with no count": (patch(LEARN, 1, LearnOption.RESTART), Status.BAD_HEADER, 0),
    "wrong width": (patch(LEARN, 2, 5), Status.WRONG_WIDTH, 0),
    "class past the core's": (patch(LEARN, THIRD, 64), Status.ILLEGAL_VALUE, 2),
    "negative class": (patch(LEARN, SECOND + 1, -1), Status.ILLEGAL_VALUE, 1),
    "reserved bits of a label": (patch(LEARN, 8 + 2, 1), Status.ILLEGAL_VALUE, 0),
    "illegal input": (patch(LEARN, THIRD + 4, -8), Status.ILLEGAL_VALUE, 2),
    "illegal last input": (patch(LEARN, len(LEARN) - 3, 8), Status.ILLEGAL_VALUE, 3),
    "padding": (patch(LEARN, THIRD - 1, 1), Status.ILLEGAL_VALUE, 1),
    "header alone": (LEARN[:8], Status.EARLY_TLAST, 0),
    "cut between lessons": (LEARN[:THIRD], Status.EARLY_TLAST, 2),
    "cut after a label": (LEARN[: THIRD + 4], Status.EARLY_TLAST, 2),
    "cut inside a vector": (LEARN[: THIRD + 8], Status.EARLY_TLAST, 2),
    "a label with no vector": (patch(LEARN[:-8], 4, 10), Status.BAD_LENGTH, 3),
    "part of a vector": (patch(LEARN[:-4], 4, 11), Status.BAD_LENGTH, 3),
    "two requests in a packet": (LEARN + LEARN, Status.MISSING_TLAST, 4),
    "no lessons": (codec.request(Opcode.LEARN, b"", width=6), Status.OK, 0),
    "scores of RCE": (patch(CLASSIFY, 1, Section.SCORES), Status.WRONG_KIND, 0),
    "option of a save": (patch(SAVE, 1, 1), Status.BAD_HEADER, 0),
    "width in a save": (patch(SAVE, 2, 6), Status.BAD_HEADER, 0),
    "save with no excerpt": (codec.request(Opcode.SAVE, b""), Status.BAD_LENGTH, 0),
    "half an excerpt": (codec.request(Opcode.SAVE, SAVE[12:]), Status.BAD_LENGTH, 0),
    "two windows": (codec.request(Opcode.SAVE, 2 * SAVE[8:]), Status.BAD_LENGTH, 0),
    "reserved bits of an excerpt": (patch(SAVE, 11, 1), Status.ILLEGAL_VALUE, 0),
    "save cut short": (SAVE[:-4], Status.EARLY_TLAST, 0),
    "save without TLAST": (SAVE + bytes(4), Status.MISSING_TLAST, 0),
    "no neighbours": (load(patch(BODY, 1, 0x04)), Status.BAD_SHAPE, 0),
    "two neighbours in RCE": (load(patch(BODY, 1, 0x24)), Status.BAD_SHAPE, 0),
    "too many in knn": (load(bytes([Kind.KNN, 0x54]) + BODY[2:]), Status.BAD_SHAPE, 0),
    "no classes": (load(patch(BODY, 6, 0)), Status.BAD_SHAPE, 0),
}
# A byte of the image, and a value that it cannot have.
ILLEGAL = {
    "reserved setting": (11, 1),
    "minimum radius of zero": (12, 0),
    "minimum radius past the core's": (14, 2),
    "maximum below the minimum": (16, 0),
    "maximum radius past the core's": (19, 1),
    "weight": (20, -8),
    "radius past the core's": (FIRST_RECORD + 2, 2),
    "class past the model's": (FIRST_RECORD + 2, 3 << 6),
    "reserved bits of a record": (FIRST_RECORD + 7, 0x10),
}


def loaded_driver(link, image=IMAGE):
    driver = Driver(link)
    driver.load(models.as_model(image))
    return driver


def held(link):
    status, _, words = send(link, SAVE)
    assert status == Status.OK
    return PrototypeImage.decode(to_bytes(words))


def after(vectors, x=X, labels=LABELS):
    image, lessons = learning.learn(IMAGE, x[:vectors], labels[:vectors], SMALL.neurons)
    return image, packets.LESSON.pack(**lessons).tolist()


def every_bad_request(link):
    for name, (request, status, learned) in BAD.items():
        driver, (image, lessons) = loaded_driver(link), after(learned)
        assert send(link, request) == (status, learned, lessons), name
        assert_same_image(held(link), image)
        assert driver.take_errors() == {status} - {Status.OK}, name
        image, lessons = learning.learn(image, X[::-1], LABELS, SMALL.neurons)
        assert send(link, codec.learn_request(X[::-1], LABELS, LearnOption(0)))[0] == Status.OK
        assert_same_image(held(link), image)


def illegal_images(link):
    for name, (at, value) in ILLEGAL.items():
        assert send(link, load(resealed(patch(BODY, at, value))))[0] == Status.ILLEGAL_VALUE, name
        for request in (LEARN, SAVE, CLASSIFY):
            assert send(link, request) == (Status.NO_MODEL, 0, []), name
        assert_exact(loaded_driver(link), IMAGE, X)
    assert send(link, load(BODY + bytes(4)))[0] == Status.BAD_LENGTH


def refusals_inside_a_load(link):
    for cut in range(8, len(BODY), 12):
        loaded_driver(link, replace(IMAGE, radius=IMAGE.radius // 2))
        assert send(link, load(BODY[:cut]))[0] == Status.OK
        assert {send(link, request)[0] for request in (LEARN, SAVE)} == {Status.NO_MODEL}
        assert send(link, load(BODY[cut:], options=LoadOption.CONTINUE))[0] == Status.OK
        assert_same_image(held(link), IMAGE)


def windows(link):
    loaded_driver(link)
    words = from_bytes(BODY).tolist()
    for skip, most in (
        (0, 0),
        (0, 1),
        (6, 3),
        (len(words) - 1, 9),
        (len(words), 9),
        (2**24 - 1, 1),
    ):
        found = send(link, codec.save_request(skip, most))
        assert found == (Status.OK, 0, words[skip : skip + most])


def abandon(link, request, cycles):
    resume(start_and_abandon)(link.ports, request, cycles)
    link.write_register(Register.CONTROL, Control.SOFT_RESET)
    *words, trailer = resume(take_answer)(link.ports, 64)
    assert packets.TRAILER.unpack(trailer)["status"] == Status.ABORTED
    return words


def soft_resets_while_learning(link):
    """The lesson that is cut off may have begun. Sending it again gives the uncut result."""
    x, labels = np.tile(X, (12, 1)), np.arange(48)
    for cycles in range(20, 130):
        loaded_driver(link)
        words = abandon(link, codec.learn_request(x, labels, LearnOption(0)), cycles)
        done = len(words)
        assert words == after(done, x, labels)[1]
        rest = slice(done, done + 2)
        send(link, codec.learn_request(x[rest], labels[rest], LearnOption(0)))
        assert_same_image(held(link), after(rest.stop, x, labels)[0])


def soft_resets_while_saving(link):
    driver = loaded_driver(link)
    for cycles in range(20, 150, 7):
        words = abandon(link, SAVE, cycles)
        assert words == from_bytes(BODY)[: len(words)].tolist()
        assert_exact(driver, IMAGE, X)
        assert_same_image(held(link), IMAGE)


def soft_resets_while_scoring(link):
    image = replace(IMAGE, kind=Kind.PRCE)
    driver = loaded_driver(link, image)
    for cycles in range(20, 150, 7):
        abandon(link, codec.classify_request(np.tile(X, (50, 1)), Section.SCORES), cycles)
        assert_exact(driver, image, X)


@pytest.mark.parametrize("stall", cases([0.5, 0], quick=1))
@pytest.mark.parametrize(
    "scenario",
    [
        every_bad_request,
        illegal_images,
        refusals_inside_a_load,
        windows,
        soft_resets_while_learning,
        soft_resets_while_saving,
        soft_resets_while_scoring,
    ],
)
def test_recovery(scenario, stall):
    """The scenario's assertions fail in the simulator, and are raised again here."""
    simulate(core(SMALL, "verilator"), scenario, stall=stall)


def statuses(link, requests):
    return link.read_register(Register.MODES), [send(link, request)[0] for request in requests]


def test_a_mode_that_is_left_out_is_refused(rng):
    mlp, requests = models.random_image(rng, Shape(4, 6, 5, 3)), [load(BODY), LEARN, SAVE]
    assert simulate(core(fit(mlp.shape)), statuses, requests) == (
        0b0001,
        [Status.BAD_SHAPE, Status.UNKNOWN_OPCODE, Status.UNKNOWN_OPCODE],
    )
    requests = [load(mlp.encode()), load(patch(BODY, 0, Kind.PRCE)), load(BODY)]
    assert simulate(core(fit(SHAPE)), statuses, requests) == (
        0b0010,
        [Status.BAD_SHAPE, Status.BAD_SHAPE, Status.OK],
    )
