"""Requests to bytes, and answers back to arrays."""

import math
from collections.abc import Sequence

import numpy as np

from ni1000.firmware.errors import ProtocolError, RequestRefused
from ni1000.golden.layers.pooling import by_pool, in_rows
from ni1000.golden.stages import Stages
from ni1000.spec import packets
from ni1000.spec.answer_layout import LAYER_TRACE, AnswerWord, layer_stage, traced_layers
from ni1000.spec.formats import Integers
from ni1000.spec.front_end import pack_readings
from ni1000.spec.packets import LearnOption, LoadOption, Opcode, RawOption, Section, Status
from ni1000.spec.shape import Shape
from ni1000.spec.words import WORD_BYTES, Word, from_bytes, pack_vectors, to_bytes


def request(opcode: int, body: bytes, *, options: int = 0, width: int = 0) -> bytes:
    command = packets.COMMAND.pack(opcode=opcode, options=options, width=width)
    return to_bytes([command, packets.LENGTH.pack(length=len(body) // WORD_BYTES)]) + body


def load_requests(image: bytes, body_words: int) -> list[bytes]:
    """The packets that carry an encoded image, with at most ``body_words`` of it in each."""
    step = body_words * WORD_BYTES
    return [
        request(Opcode.LOAD, image[at : at + step], options=LoadOption.CONTINUE if at else 0)
        for at in range(0, len(image), step)
    ]


def classify_request(x: Integers, sections: Section) -> bytes:
    return request(Opcode.CLASSIFY, to_bytes(pack_vectors(x)), options=sections, width=x.shape[1])


def raw_request(readings: Integers, sections: Section, continues: bool = False) -> bytes:
    options, body = int(sections) | RawOption.CONTINUE.value * continues, pack_readings(readings)
    return request(Opcode.CLASSIFY_RAW, to_bytes(body), options=options, width=readings.shape[1])


def learn_request(x: Integers, labels: Integers, options: LearnOption) -> bytes:
    body = np.column_stack([packets.LABEL.pack(label=labels), pack_vectors(x)])
    return request(Opcode.LEARN, to_bytes(body), options=options, width=x.shape[1])


def save_request(skip: int, words: int) -> bytes:
    return request(Opcode.SAVE, to_bytes(packets.EXCERPT.pack(words=[skip, words])))


def open_answer(answer: bytes, vectors: int, length: int) -> Integers:
    """The words before the trailer, once that has shown that the request succeeded in full."""
    if not answer or len(answer) % WORD_BYTES:
        raise ProtocolError(f"an answer of {len(answer)} bytes is not made of whole words")
    words = from_bytes(answer)
    trailer = packets.TRAILER.unpack(words[-1])
    code, count = int(trailer["status"]), int(trailer["count"])
    if code not in list(Status):
        raise ProtocolError(f"the answer ends with the unknown status {code}")
    if code != Status.OK:
        raise RequestRefused(Status(code), count)
    if count != vectors or len(words) - 1 != length:
        raise ProtocolError(
            f"the core answered {count} vectors in {len(words) - 1} words, "
            f"not {vectors} in {length}"
        )
    return words[:-1]


def decode_stages(words: Integers, shape: Shape, sections: Section) -> Stages:
    """The stages that the vectors' answers report, under the golden model's names."""
    layout, stages = shape.kind.answer, Stages()
    rows = words.reshape(-1, layout.length(shape, sections))
    for number, layer in enumerate(traced_layers(shape, sections), start=1):
        own, rows = np.split(rows, [layer.grid.size * len(LAYER_TRACE)], axis=1)
        found = _decode_run(LAYER_TRACE, own.reshape(len(own), layer.grid.size, len(LAYER_TRACE)))
        stages |= {layer_stage(number, name): in_rows(layer, each) for name, each in found.items()}
    for run in layout.runs(sections):
        own, rows = np.split(rows, [shape.count(run.per) * len(run.words)], axis=1)
        own = own.reshape(len(own), *shape.sizes(run.per), len(run.words))
        stages |= _decode_run(run.words, own)
    return stages


def _decode_run(layouts: Sequence[AnswerWord], words: Integers) -> Stages:
    """The stages in ``words``, whose last axis has a word for each layout."""
    stages = Stages()
    for place, word in enumerate(layouts):
        fields = _unpack(word.word, words[..., place])
        stages |= {stage: fields[name] for name, stage in word.stages.items()}
    return stages


def encode_stages(stages: Stages, shape: Shape, sections: Section) -> Integers:
    """The inverse of ``decode_stages``: the row of words that a core must send for each vector."""
    columns = []
    for number, layer in enumerate(traced_layers(shape, sections), start=1):
        names = (stage for word in LAYER_TRACE for stage in word.stages.values())
        own = {name: by_pool(layer, stages[layer_stage(number, name)]) for name in names}
        columns.append(_encode_run(LAYER_TRACE, own))
    columns += [_encode_run(run.words, stages) for run in shape.kind.answer.runs(sections)]
    return np.hstack(columns)


def _encode_run(layouts: Sequence[AnswerWord], stages: Stages) -> Integers:
    words = [
        each.word.pack(**{name: stages[stage] for name, stage in each.stages.items()})
        for each in layouts
    ]
    run = np.stack(words, axis=-1)
    return run.reshape(len(run), math.prod(run.shape[1:]))


def decode_lessons(words: Integers) -> Stages:
    return _unpack(packets.LESSON, words)


def _unpack(layout: Word, words: Integers) -> Stages:
    fields = layout.unpack(words)
    if fields.pop("reserved").any():
        raise ProtocolError("a result word has reserved bits set")
    return fields
