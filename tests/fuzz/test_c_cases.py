"""Directed cases for the C driver under the sanitizers."""

import numpy as np
import pytest
from numpy.random import Generator

from ni1000.spec.kinds import Kind
from ni1000.spec.packets import Opcode
from ni1000.spec.registers import Register
from ni1000.spec.shape import Shape
from ni1000.spec.words import from_bytes
from tests import models
from tests.fuzz.c_images import SOURCE, Bench, Words
from tests.fuzz.cases import CannotRun
from tests.regression.damage import resealed

SHAPE = Shape(5, 16, 2, 3, Kind.RCE, 1)  # a prototype has as many words as the rest of the image
VECTOR = np.zeros(SHAPE.inputs, np.int8)


@pytest.fixture
def words(rng: Generator) -> Words:
    return from_bytes(models.random_prototypes(rng, SHAPE).encode()).tolist()


@pytest.fixture
def bench(rng: Generator, words: Words) -> Bench:
    try:
        bench = Bench(rng, SOURCE)
    except CannotRun as reason:
        pytest.skip(str(reason))
    assert bench.with_image("load", words).code == "OK"
    return bench


def test_attach_takes_no_sizes_from_a_damaged_image(bench: Bench, words: Words) -> None:
    assert bench.with_image("attach", [words[0] | 1 << 26, *words[1:]]).code == "BAD_CRC"
    assert bench.call("classify", VECTOR, 0).code == "OK"


@pytest.mark.parametrize("length", [3, 4])
def test_a_stub_of_an_image_leaves_the_model(bench: Bench, words: Words, length: int) -> None:
    stub = resealed([Opcode.LOAD, length, *words[:length]])[2:]
    assert bench.with_image("load", stub).code == "ARGUMENT"
    assert bench.call("classify", VECTOR, 0).code == "OK"


def test_decode_reads_nothing_of_an_empty_image(bench: Bench) -> None:
    assert bench.with_image("decode", [], 3, np.zeros(3, np.uint32)).code == "ARGUMENT"


@pytest.mark.parametrize("neighbour", [(1024, 0), (1 << 31, 0), (0, 1 << 31)])
def test_an_impossible_neighbour(bench: Bench, neighbour: tuple[int, int]) -> None:
    assert bench.call("decode", 3, np.array([0, *neighbour], np.uint32)).code == "DEVICE"


@pytest.mark.parametrize("register", [Register.MODEL_NEURONS, Register.MODEL_CLASSES])
def test_a_size_that_reads_as_all_ones(
    bench: Bench, monkeypatch: pytest.MonkeyPatch, register: Register
) -> None:
    """With so many neurons, the length of the image to save would wrap round to 0."""
    wrong = bench.core.registers() | {register: 2**32 - 1}
    monkeypatch.setattr(bench.core, "registers", lambda: wrong)
    assert [bench.call("save", 99).code, bench.call("attach").code] == ["DEVICE"] * 2
