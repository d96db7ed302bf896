"""Requests to bytes, and answers back to arrays."""

import numpy as np

from ni1000.firmware.errors import ProtocolError, RequestRefused
from ni1000.golden.integer_mlp import Stages
from ni1000.spec import packets
from ni1000.spec.formats import Integers
from ni1000.spec.image import Shape
from ni1000.spec.packets import LoadOption, Opcode, Section, Status
from ni1000.spec.words import WORD_BYTES, from_bytes, pack_vectors, to_bytes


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


def answer_words(shape: Shape, sections: Section) -> int:
    """The words that answer one vector."""
    traced, scored = Section.TRACE in sections, Section.SCORES in sections
    head = 2 * shape.neurons * traced + 1 + (Section.MARGIN in sections)
    return head + shape.classes * (traced + scored)


def open_answer(answer: bytes, vectors: int, words_each: int) -> Integers:
    """Vectors x words, once the trailer has shown that the request succeeded in full."""
    if not answer or len(answer) % WORD_BYTES:
        raise ProtocolError(f"an answer of {len(answer)} bytes is not made of whole words")
    words = from_bytes(answer)
    trailer = packets.TRAILER.unpack(words[-1])
    code, count = int(trailer["status"]), int(trailer["count"])
    if code not in list(Status):
        raise ProtocolError(f"the answer ends with the unknown status {code}")
    if code != Status.OK:
        raise RequestRefused(Status(code), count)
    if count != vectors or len(words) - 1 != vectors * words_each:
        raise ProtocolError(
            f"the core answered {count} vectors in {len(words) - 1} words, "
            f"not {vectors} in {vectors * words_each}"
        )
    return words[:-1].reshape(vectors, words_each)


def decode_stages(words: Integers, shape: Shape, sections: Section) -> Stages:
    """The stages that the vectors' answers report, under the golden model's names."""
    stages: Stages = {}
    if Section.TRACE in sections:
        trace, words = np.split(words, [2 * shape.neurons], axis=1)
        fields = packets.TRACE_MINUS.unpack(trace[:, 0::2])
        stages |= {"minus": fields["minus"], "plus": trace[:, 1::2], "hidden": fields["hidden"]}
    result, words = packets.RESULT.unpack(words[:, 0]), words[:, 1:]
    if result["reserved"].any():
        raise ProtocolError("a result word has reserved bits set")
    stages |= {"class": result["best"], "verdict": result["verdict"]}
    if Section.MARGIN in sections:
        stages["margin"], words = words[:, 0], words[:, 1:]
    per_class = words.reshape(len(words), shape.classes, words.shape[1] // shape.classes)
    if Section.SCORES in sections:
        stages["scores"] = per_class[:, :, 0]
    if Section.TRACE in sections:
        stages["sums"] = per_class[:, :, -1].astype(np.int32).astype(np.int64)
    return stages
