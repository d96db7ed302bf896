"""Requests to bytes, and answers back to arrays."""

import numpy as np

from ni1000.firmware.errors import ProtocolError, RequestRefused
from ni1000.golden.stages import Stages
from ni1000.spec import packets
from ni1000.spec.formats import Integers
from ni1000.spec.image import Shape
from ni1000.spec.packets import LearnOption, LoadOption, Opcode, Section, Status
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


def learn_request(x: Integers, labels: Integers, options: LearnOption) -> bytes:
    body = np.column_stack([packets.LABEL.pack(label=labels), pack_vectors(x)])
    return request(Opcode.LEARN, to_bytes(body), options=options, width=x.shape[1])


def save_request(skip: int, words: int) -> bytes:
    return request(Opcode.SAVE, to_bytes(packets.WINDOW.pack(words=[skip, words])))


def all_sections(shape: Shape) -> Section:
    """Everything that a model of this kind can be asked for."""
    return Section(Section.DETAILS | Section.TRACE | Section.SCORES * shape.kind.has_scores)


def answer_words(shape: Shape, sections: Section) -> int:
    """The words that answer one vector."""
    words = {Section.SCORES: shape.classes}
    if shape.kind.has_prototypes:
        words |= {Section.TRACE: shape.neurons, Section.DETAILS: 2 * shape.neighbours}
    else:
        words |= {Section.TRACE: 2 * shape.neurons + shape.classes, Section.DETAILS: 1}
    return 1 + sum(words[section] for section in sections)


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
    rows = words.reshape(-1, answer_words(shape, sections))
    return (_prototype_stages if shape.kind.has_prototypes else _mlp_stages)(rows, shape, sections)


def decode_lessons(words: Integers) -> Stages:
    return _unpack(packets.LESSON, words)


def _mlp_stages(words: Integers, shape: Shape, sections: Section) -> Stages:
    stages: Stages = {}
    if Section.TRACE in sections:
        trace, words = np.split(words, [2 * shape.neurons], axis=1)
        first = _unpack(packets.TRACE_MINUS, trace[:, 0::2])
        stages |= {"minus": first["minus"], "plus": trace[:, 1::2], "hidden": first["activation"]}
    result, words = _unpack(packets.RESULT, words[:, 0]), words[:, 1:]
    stages |= {"class": result["best"], "verdict": result["verdict"]}
    if Section.DETAILS in sections:
        stages["margin"], words = words[:, 0], words[:, 1:]
    per_class = words.reshape(len(words), shape.classes, words.shape[1] // shape.classes)
    if Section.SCORES in sections:
        stages["scores"] = per_class[:, :, 0]
    if Section.TRACE in sections:
        stages["sums"] = _signed(per_class[:, :, -1])
    return stages


def _prototype_stages(words: Integers, shape: Shape, sections: Section) -> Stages:
    stages: Stages = {}
    if Section.TRACE in sections:
        trace, words = np.split(words, [shape.neurons], axis=1)
        fields = _unpack(packets.TRACE_MINUS, trace)
        stages |= {"minus": fields["minus"], "fires": fields["activation"]}
    result, words = _unpack(packets.RESULT, words[:, 0]), words[:, 1:]
    stages |= {"class": result["best"], "verdict": result["verdict"]}
    if Section.DETAILS in sections:
        pairs, words = np.split(words, [2 * shape.neighbours], axis=1)
        fields = _unpack(packets.NEIGHBOUR, pairs[:, 0::2])
        stages |= {"prototypes": fields["prototype"], "prototype_classes": fields["label"]}
        stages["distances"] = _signed(pairs[:, 1::2])
    if Section.SCORES in sections:
        stages["scores"] = words
    return stages


def _unpack(layout: Word, words: Integers) -> Stages:
    fields = layout.unpack(words)
    if fields.pop("reserved").any():
        raise ProtocolError("a result word has reserved bits set")
    return fields


def _signed(words: Integers) -> Integers:
    return words.astype(np.int32).astype(np.int64)
