"""Each opcode as a function of integer arrays, cut into packets that suit the link.

These know nothing of samples or class names, and keep no state. ``Driver`` adds those. A bench
calls them itself, to see every stage that the core reports.
"""

import numpy as np

from ni1000.firmware import codec
from ni1000.firmware.link import Link
from ni1000.golden.front_end.encoding import RawRuns
from ni1000.golden.lazy import Lazy, Rows
from ni1000.golden.stages import Stages, concatenate
from ni1000.spec import packets
from ni1000.spec.errors import InputError
from ni1000.spec.formats import Integers
from ni1000.spec.packets import LearnOption, Section
from ni1000.spec.shape import Shape
from ni1000.spec.words import WORD_BYTES, ceil_div, to_bytes, words_for

SAVE_WORDS = 2  # in the body of a SAVE


def load(link: Link, encoded: bytes) -> None:
    for request in codec.load_requests(encoded, body_words(link, at_least=1)):
        _exchange(link, request, vectors=0, length=0)


def classify(link: Link, shape: Shape, x: Rows, sections: Section) -> Stages:
    """What a core that holds a model of this shape reports for these vectors."""
    if not isinstance(x, Lazy):  # a Lazy comes from the model's own front end, so is in range
        shape.check_inputs(x)
    words_each, blocks = shape.kind.answer.length(shape, sections), []
    for batch in _batches(link, len(x), words_for(shape.width), words_each):
        request, vectors = codec.classify_request(np.asarray(x[batch]), sections), len(x[batch])
        words = _exchange(link, request, vectors, vectors * words_each)
        blocks.append(codec.decode_stages(words, shape, sections))
    return concatenate(blocks)


def classify_raw(link: Link, shape: Shape, raw: RawRuns, sections: Section) -> Stages:
    """As ``classify``, but from raw values, for a core that holds the model's front end."""
    words_each = shape.kind.answer.length(shape, sections)
    hop = shape.readings(2) - shape.readings(1)
    blocks = [codec.decode_stages(np.zeros(0, np.int64), shape, sections)]
    for run in raw.runs:
        reading = ceil_div(run.shape[1], 2)
        step = min(body_words(link, reading) // reading, _answerable(link, words_each) * hop)
        for start in range(0, len(run), step):
            piece = run[start : start + step]
            vectors = shape.windows(start + len(piece)) - shape.windows(start)
            request = codec.raw_request(piece, sections, continues=start > 0)
            words = _exchange(link, request, vectors, vectors * words_each)
            blocks.append(codec.decode_stages(words, shape, sections))
    return {name: rows[raw.windows] for name, rows in concatenate(blocks).items()}


def learn(link: Link, x: Integers, labels: Integers, options: LearnOption) -> Stages:
    """The fields of each vector's ``LESSON`` word."""
    blocks = []
    for batch in _batches(link, len(x), 1 + words_for(x.shape[1]), 1):
        request, vectors = codec.learn_request(x[batch], labels[batch], options), len(x[batch])
        blocks.append(codec.decode_lessons(_exchange(link, request, vectors, vectors)))
        options &= ~LearnOption.RESTART
    return concatenate(blocks)


def save(link: Link, shape: Shape) -> bytes:
    """The encoded image of the model that the core holds, which has this shape."""
    total, step = shape.kind.family.layout.length(shape), body_words(link, at_least=SAVE_WORDS)
    pieces = []
    for skip in range(0, total, step):
        words = min(step, total - skip)
        pieces.append(to_bytes(_exchange(link, codec.save_request(skip, words), 0, words)))
    return b"".join(pieces)


def body_words(link: Link, at_least: int) -> int:
    """The most words that can follow a request's header on this link."""
    words = link.max_request // WORD_BYTES - packets.HEADER_WORDS
    if words < at_least:
        needed = (packets.HEADER_WORDS + at_least) * WORD_BYTES
        raise InputError(
            f"the link's max_request is {link.max_request} bytes, "
            f"but the shortest request for this needs {needed}"
        )
    return min(words, packets.COUNT.max)


def _batches(link: Link, vectors: int, words_each: int, answer_each: int) -> list[slice]:
    """Split the vectors so that the link can carry each batch, and buffer its answer."""
    step = min(body_words(link, words_each) // words_each, _answerable(link, answer_each))
    return [slice(start, start + step) for start in range(0, max(vectors, 1), step)]


def _answerable(link: Link, answer_each: int) -> int:
    """The most vectors whose answers the link can buffer while it is still sending.

    One vector needs no buffer, as the core takes all of its request before it answers.
    """
    buffer = getattr(link, "receive_buffer", link.max_request) // WORD_BYTES
    return max(1, (buffer - 1) // answer_each)


def _exchange(link: Link, request: bytes, vectors: int, length: int) -> Integers:
    answer = link.exchange(request, (length + 1) * WORD_BYTES)
    return codec.open_answer(answer, vectors, length)
