"""The C driver, on damaged images and on a core that answers badly.

The core is the regression's reference, to which the RTL is held.
"""

import re
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.random import Generator

from ni1000.firmware import DriverError, codec
from ni1000.spec import PRESETS
from ni1000.spec.config import Config
from ni1000.spec.errors import InputError
from ni1000.spec.image import Image, decode_shape
from ni1000.spec.layer_table import decode_table
from ni1000.spec.packets import Opcode, Section, Status
from ni1000.spec.registers import Feature, Register
from ni1000.spec.shape import MAX_CLASSES, Shape
from ni1000.spec.words import from_bytes, to_bytes
from tests import models, sensors
from tests.conftest import COMPACT, LAYERED
from tests.fuzz.cases import showing
from tests.fuzz.harness import Registers, Result, harness
from tests.regression import damage, stimulus, tables
from tests.regression.reference import Reference
from tests.regression.session import CoreOptions
from tests.regression.stimulus import between, pick

Words = list[int]

SOURCE = replace(LAYERED, neighbours=15)  # every sound image fits this core
TIGHTER = {"bits": 4, "layers": 1, "inputs": 20, "activations": 64, "pooled_neurons": 3}
TIGHTER |= {"neurons": 12, "weights": 256, "classes": 3, "neighbours": 1, "output_weights": 32}
TIGHTER |= {"coefficients": 5, "scratch": 9, "history": 32, "one_distance": False}
TIGHTER |= {"two_distances": False, "modes": ("cityblock", "knn")}
CONFIGS = [SOURCE] * 20 + [replace(SOURCE, **{name: TIGHTER[name]}) for name in TIGHTER]
CONFIGS += [COMPACT, replace(SOURCE, coefficients=0), PRESETS["deep"], PRESETS["fast"]]
EXTREMES = (0, 1, 2, 0x7FFF, 0x8000, 0xFFFF, 0x10000, 2**30, 2**31, 2**32 - 2, 2**32 - 1)


class Bench:
    """A driver and its core. While the core `lies`, its answers and registers may be wrong."""

    def __init__(self, rng: Generator, config: Config, has_sensor: bool = False) -> None:
        features = CoreOptions(config, window=True).features | Feature.SENSOR * has_sensor
        self.rng, self.core, self.has_sensor = rng, Reference(config, features), has_sensor
        self.lies = False
        self.answer: Words = []  # the last that the driver got
        self.status: Status | None = None  # the core's true one, if the last call sent a request
        assert self.call("open", rng.integers(2)).code == "OK"

    def call(self, command: str, *arguments: object) -> Result:
        self.answer, self.status = [], None
        harness().call("registers", self._registers())
        return harness().call(command, *arguments, serve=self._serve)

    def with_image(self, command: str, words: Words, *arguments: object) -> Result:
        harness().call("image", np.array(words, np.uint32))
        return self.call(command, *arguments)

    def _serve(self, request: Words) -> tuple[Words, Registers]:
        answer = self.core.answer(request)
        self.answer, self.status = [int(word) for word in answer.words], answer.status
        if self.lies:
            self.answer = _scrambled(self.rng, self.answer) or [0]
        return self.answer, self._registers()

    def _registers(self) -> Registers:
        registers = self.core.registers()
        if self.lies and self.rng.random() < 0.25:
            at = pick(self.rng, [pick(self.rng, [*registers]), Register.MODEL_NEURONS])
            registers[at] = pick(self.rng, [*EXTREMES, registers[at] + 1, between(self.rng, 0, 99)])
        return registers


def case(rng: Generator, folder: Path) -> str:
    image = _sound_image(rng)
    if rng.random() < 0.25:
        with showing(image.shape):
            _check_bad_answers(rng, image)
        return "bad answers"
    config, sound = pick(rng, CONFIGS), from_bytes(image.encode()).tolist()
    bench = Bench(rng, config, bool(config.coefficients) and rng.random() < 0.3)
    words = sound if rng.random() < 0.15 else _damaged(rng, sound)
    with showing((f"{len(words)} words", [hex(word) for word in words[:24]], config)):
        if bench.with_image("load", sound).code == "OK":
            _check_attach(bench, image, words)
        _check_fit(bench, words)
        answer = np.array(_scrambled(rng, [0] * between(rng, 0, 40)), np.uint32)
        bench.with_image("decode", words, image.shape.classes, answer)
        return _check_load(bench, words, words == sound)


def _sound_image(rng: Generator) -> Image:
    if rng.random() < 0.4:
        return stimulus.raw_model(rng, SOURCE).image_for(SOURCE)
    return stimulus.random_image(rng, stimulus.random_shape(rng, SOURCE))


def _scrambled(rng: Generator, words: Words) -> Words:
    """With a word or half of one changed, or cut short, or longer."""
    if not words:
        return words
    at = int(rng.integers(pick(rng, [len(words), min(len(words), 2), min(len(words), 20)])))
    half = pick(rng, [0, 16])
    cell = words[at] & ~(0xFFFF << half) | (pick(rng, EXTREMES) & 0xFFFF) << half
    word = pick(rng, [pick(rng, EXTREMES), cell, words[at] ^ 1 << int(rng.integers(32))])
    changed, more = [*words[:at], word, *words[at + 1 :]], [0] * between(rng, 1, 40)
    return pick(rng, [*[changed] * 4, words[:at], words[:at] + words[-1:], more + words])


def _damaged(rng: Generator, sound: Words) -> Words:
    """The regression's ways spoil a request, so the image goes through them as one."""
    request = [int(Opcode.LOAD), len(sound), *sound]
    ways = [damage.one_bit, damage.one_value, damage.shorter_body, damage.longer_body]
    ways += [damage.front_end] * 3 * bool(sound[0] & tables.FRONT_END)
    if (chance := rng.random()) < 0.25:
        words = pick(rng, ways)(rng, SOURCE, request)[2:]
    elif chance < 0.45:
        start = pick(rng, [damage.table_at_a_limit, damage.shape_at_a_limit])(rng, SOURCE, request)
        words = start[2:] + pick(rng, [sound[2:], [0], [0] * 3])
    else:
        words = _scrambled(rng, sound)
        words = _scrambled(rng, words) if rng.random() < 0.3 else words
    words = [int(word) for word in words]
    return damage.resealed([Opcode.LOAD, 0, *words])[2:] if rng.random() < 0.75 else words


def _is_sealed(words: Words) -> bool:
    return len(words) > 2 and zlib.crc32(to_bytes(words[:-1])) == words[-1]


def _shape(words: Words) -> Shape | None:
    try:
        return decode_shape(np.array(words[:-1])) if len(words) > 4 else None
    except InputError:
        return None


def _decoded(words: Words) -> Image | None:
    try:
        return (shape := _shape(words)) and shape.kind.family.image.decode(to_bytes(words))
    except InputError:
        return None


def _misfit(bench: Bench, shape: Shape) -> str | None:
    """Only a core with a sensor must hold the front end."""
    return bench.core.config.misfit(shape if bench.has_sensor else replace(shape, front_end=None))


def _check_fit(bench: Bench, words: Words) -> None:
    code, (layer, needs, has) = bench.with_image("fit", words)
    shape = _shape(words)
    if shape and shape.front_end and not _decoded(words):
        return  # Python works out the sizes of a front end, which the driver takes as they stand
    if shape:
        reason = _misfit(bench, shape)
        assert code == ("BAD_SHAPE" if reason else "OK"), (code, reason)
        if reason and (
            amounts := re.search(r"^(?:layer (\d+))?.*needs (\d+) .* has (\d+)", reason)
        ):
            assert [layer, needs, has] == [int(each or 0) for each in amounts.groups()], reason
    elif code == "OK":
        assert len(words) > 4
        if words[0] & tables.LAYERS:  # its layers must be possible
            decode_table(np.array(tables.cells_of(words[2:])))


def _check_attach(bench: Bench, loaded: Image, words: Words) -> None:
    """It takes no other image than the core's, or its sizes could overrun the caller's buffers."""
    sound = from_bytes(loaded.encode()).tolist()
    code, sizes = bench.with_image("attach", words)
    if bench.core.image.front_end or not loaded.front_end:
        assert (code == "OK") == (words == sound), code
    assert code != "OK" or sizes == _sizes(loaded.shape)
    _check_use(bench, bench.core.image)  # whether it took this one or not


def _check_load(bench: Bench, words: Words, is_sound: bool) -> str:
    before, decoded = bench.core.image, _decoded(words)
    code, sizes = bench.with_image("load", words)
    if not _is_sealed(words):
        assert code == ("BAD_CRC" if len(words) > 4 else "ARGUMENT") and bench.status is None
    elif decoded and decoded.front_end and code == "ILLEGAL_VALUE":
        assert not is_sound  # the core checks a front end's records, and `decode` does not
    elif decoded:
        assert code == ("BAD_SHAPE" if _misfit(bench, decoded.shape) else "OK"), code
    if bench.status:
        assert code == bench.status.name
    if code == "OK":
        assert bench.core.image is not before and sizes == _sizes(bench.core.image.shape)
        if decoded:
            fits = not bench.core.config.misfit(decoded.shape)
            sent = decoded if fits else replace(decoded, front_end=None)
            assert bench.core.image.encode() == sent.encode()
            _check_use(bench, sent)
    elif before and code in ("BAD_SHAPE", "BAD_CRC", "ARGUMENT") and bench.status != Status.BAD_CRC:
        _check_use(bench, before)
    return code


def _sizes(shape: Shape) -> Words:
    return [shape.kind, shape.width, shape.classes, shape.neighbours]


def _check_use(bench: Bench, image: Image) -> None:
    shape = image.shape
    code, row = bench.call("classify", models.random_inputs(bench.rng, shape, 1), 0)
    assert (code, row) == ("OK", _row(bench.answer, shape, Section.DETAILS))
    if shape.kind.family.learns:
        words = from_bytes(image.encode()).tolist()
        assert bench.call("save", len(words)) == ("OK", words)


def _row(answer: Words, shape: Shape, sections: Section) -> Words | None:
    """What the harness must print for an answer, or None if Python's codec refuses it."""
    try:
        words = codec.open_answer(to_bytes(answer), 1, shape.kind.answer.length(shape, sections))
        found = {k: v[0].tolist() for k, v in codec.decode_stages(words, shape, sections).items()}
    except DriverError:
        return None
    row = [found["class"], found["verdict"], found.get("margin", 0)]
    names = ("prototype_classes", "prototypes", "distances")
    for near in zip(*(found.get(name, []) for name in names), strict=True):
        row += [-1] * 3 if near[:2] == (-1, -1) else near
    return row + found.get("scores", [])


def _check_bad_answers(rng: Generator, image: Image) -> None:
    """A call may fail. If it does not, it gives what the answer holds, and only legal classes."""
    bench, shape, words = Bench(rng, SOURCE), image.shape, from_bytes(image.encode()).tolist()
    assert bench.with_image("load", words).code == "OK"
    commands = ["classify"] * 3 + ["decode", "fit", "attach", "save", "save", "learn", "count"]
    for command in rng.choice(commands + ["raw"] * 2 * bool(shape.front_end), 6).tolist():
        x, bench.lies = models.random_inputs(rng, shape, 1), True
        if command == "classify":
            sections = shape.kind.answer.sections & pick(rng, [Section.DETAILS, Section(3)])
            code, row = bench.call(command, x, shape.classes * (Section.SCORES in sections))
            if code == "OK" and len(row) == len(
                expected := _row(bench.answer, shape, sections) or ()
            ):
                _check_row(row, expected, shape, MAX_CLASSES)
            elif code == "OK":  # a register gave fewer classes, and the answer as many scores
                assert Section.SCORES in sections
        elif command == "decode":
            sound = bench.core.answer(from_bytes(codec.classify_request(x, Section.DETAILS))).body
            answer = _scrambled(rng, sound)
            code, row = bench.call(command, shape.classes, np.array(answer, np.uint32))
            if code == "OK":
                expected = _row([*answer[: len(sound)], 1 << 8], shape, Section.DETAILS)
                _check_row(row, expected, shape, MAX_CLASSES if shape.neighbours else shape.classes)
        elif command == "raw":
            readings = between(rng, 0, shape.readings(2))
            raw = sensors.wild_readings(rng, readings + 1, shape.front_end.channels)[1:]
            bench.call(command, raw, readings)
        elif command == "save":
            code, saved = bench.call(command, len(words) + pick(rng, [0, 0, 999, -1]))
            assert code != "OK" or saved == from_bytes(bench.core.image.encode()).tolist()
        elif command in ("learn", "count"):
            bench.call(command, x, rng.integers(shape.classes))
        else:
            bench.call(command)
        bench.lies = False
        assert bench.call("attach").code == "OK"
    _check_use(bench, bench.core.image)


def _check_row(row: Words, expected: Words | None, shape: Shape, classes: int) -> None:
    assert row == expected
    assert all(-1 <= each < classes for each in [row[0], *row[3::3][: shape.neighbours]]), row
