"""docs/protocol.md as a program: the answer to any packet, and the registers after it.

The golden model does the arithmetic. This knows nothing of cycles.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from ni1000.golden import kinds
from ni1000.golden.heads import learning
from ni1000.spec import formats, packets
from ni1000.spec.packets import NONE, LearnOption, LoadOption, Opcode, Section, Status
from ni1000.spec.registers import (
    FRONT_END_GEOMETRY,
    GEOMETRY,
    IDENTITY,
    LAYER_GEOMETRY,
    WIDE_GEOMETRY,
    Feature,
    Register,
    State,
)
from ni1000.spec.words import from_bytes, words_for
from tests.regression import front_ends, loads, tables

WORD = 0xFFFFFFFF
OPTIONS = {
    Opcode.LOAD: {0, LoadOption.CONTINUE},
    Opcode.CLASSIFY: {low | trace for low in range(4) for trace in (0, Section.TRACE)},
    Opcode.LEARN: {0, LearnOption.COUNT, LearnOption.COUNT | LearnOption.RESTART},
    Opcode.SAVE: {0},
}
OPTIONS[Opcode.CLASSIFY_RAW] = {each | more for each in OPTIONS[Opcode.CLASSIFY] for more in (0, 4)}


@dataclass(frozen=True)
class Answer:
    status: Status
    count: int = 0
    body: list = field(default_factory=list)
    stages: dict = field(default_factory=dict)  # of the golden model, for coverage

    @property
    def words(self):
        return [*self.body, self.status | self.count << 8]


class Reference:
    """`copy.copy` takes a snapshot, as no attribute is changed in place."""

    def __init__(self, config, features, built_in=None):
        self.config, self.features = config, features
        if built_in and built_in.front_end:
            built_in = replace(built_in, front_end=front_ends.Held(built_in.front_end.words()))
        self.image, self.crc = built_in, from_bytes(built_in.encode())[-1] if built_in else 0
        self.loads = 0  # which no reset clears
        self.reset()

    def reset(self):
        if Feature.BUILT_IN not in self.features:
            self.image = None
        self.loading = None  # the words of the load that is under way
        self.recording = ()  # the readings since the front end began one
        self.errors = self.requests = self.vectors = self.interrupts_enabled = 0

    def registers(self):
        """Those of an idle core, but for the window's."""
        shape = self.image.shape if self.image else None
        counts_loads = Feature.MODEL_LOADS in self.features
        geometry = GEOMETRY | (LAYER_GEOMETRY if self.config.layers else {})
        geometry |= FRONT_END_GEOMETRY if self.config.coefficients else {}
        geometry |= WIDE_GEOMETRY if Feature.WIDE in self.features else {}
        state = State.LOADED | State.FRONT_END * bool(shape.front_end) if shape else 0
        return {
            Register.IDENTITY: IDENTITY,
            Register.PROTOCOL: packets.PROTOCOL_VERSION,
            Register.MODES: sum(1 << kind for kind in self.config.kinds),
            Register.FEATURES: self.features,
            Register.STATUS: state,
            Register.ERRORS: self.errors,
            Register.CONTROL: 0,
            Register.REQUESTS: self.requests & WORD,
            Register.VECTORS: self.vectors & WORD,
            Register.MODEL_NEURONS: shape.neurons if shape else 0,
            Register.MODEL_CLASSES: shape.classes if shape else 0,
            Register.MODEL_CRC: self.crc if shape else 0,
            **({Register.MODEL_LOADS: self.loads & 0xFFFF} if counts_loads else {}),
            **{address: getattr(self.config, name) for name, address in geometry.items()},
        }

    def answer(self, words):
        """Serve a packet that has TLAST on its last word."""
        answer = self._serve(np.asarray(words, np.int64))
        self.close(answer.status, answer.count)
        return answer

    def close(self, status, count):
        self.requests, self.vectors = self.requests + 1, self.vectors + count
        self.record(status)

    def record(self, status):
        self.errors |= (status != Status.OK) << status

    def _serve(self, words):
        if len(words) < packets.HEADER_WORDS:
            return Answer(Status.EARLY_TLAST)
        command = packets.COMMAND.unpack(words[0])
        opcode, options, width = (int(command[name]) for name in packets.COMMAND.fields)
        length, sent = int(words[1]), len(words) - packets.HEADER_WORDS
        if length > packets.COUNT.max:
            return Answer(Status.BAD_HEADER)
        if refusal := self._refusal(opcode, options, width):
            return Answer(refusal)
        broken = Status.EARLY_TLAST if sent < length else Status.MISSING_TLAST
        broken = Status.OK if sent == length else broken
        if broken and 0 in (sent, length):
            return Answer(broken)
        handler = getattr(self, f"_{Opcode(opcode).name.lower()}")
        return handler(words[packets.HEADER_WORDS :][:length], options, broken)

    def _refusal(self, opcode, options, width):
        needs_prototypes = opcode in (Opcode.LEARN, Opcode.SAVE)
        is_raw = opcode == Opcode.CLASSIFY_RAW
        has_width = is_raw or opcode in (Opcode.CLASSIFY, Opcode.LEARN)
        if is_raw and (not self.config.coefficients or Feature.SENSOR in self.features):
            return Status.UNKNOWN_OPCODE
        if opcode not in OPTIONS or (needs_prototypes and not self.config.learns):
            return Status.UNKNOWN_OPCODE
        if options not in OPTIONS[opcode] or (width and not has_width):
            return Status.BAD_HEADER
        if opcode == Opcode.LOAD:
            return Status.NO_LOAD if options and self.loading is None else Status.OK
        if self.image is None:
            return Status.NO_MODEL
        shape = self.image.shape
        if needs_prototypes and not shape.kind.family.learns:
            return Status.WRONG_KIND
        if is_raw and not shape.front_end:
            return Status.WRONG_KIND
        if has_width and width != (shape.front_end.channels if is_raw else shape.width):
            return Status.WRONG_WIDTH
        if (
            opcode in (Opcode.CLASSIFY, Opcode.CLASSIFY_RAW)
            and options & Section.SCORES
            and Section.SCORES not in shape.kind.answer.sections
        ):
            return Status.WRONG_KIND
        return Status.OK

    def _load(self, body, options, broken):
        words = np.concatenate([self.loading, body]) if options else body
        status, image = Status.OK, None
        if len(words) >= 2:
            shape = tables.fitting_shape(self.config, words)
            if shape is None:
                status = Status.BAD_SHAPE
            elif shape is not tables.WAITING:
                self.image, self.recording = None, ()
                status, image = loads.judge(self.config, shape, words)
        status = broken or status
        self.loading = None if status or image else words
        if image and not status:
            self.image, self.crc, self.loads = image, int(words[-1]), self.loads + 1
        return Answer(status)

    def _vectors(self, body, labelled):
        """The whole rows before the first fault, their vectors, and the status."""
        shape = self.image.shape
        each = labelled + words_for(shape.width)
        rows = np.pad(body, (0, -len(body) % each)).reshape(-1, each)
        illegal = np.zeros(rows.shape, bool)
        largest = formats.largest_value(shape.bits)
        illegal[:, labelled:] = loads.illegal_words(rows[:, labelled:], shape.width, largest)
        if labelled:
            illegal[:, 0] = (rows[:, 0] >= self.config.classes) & (rows[:, 0] != NONE & 0xFFFF)
        status, sound = Status.BAD_LENGTH if len(body) % each else Status.OK, len(body)
        if illegal.any():
            status, sound = Status.ILLEGAL_VALUE, illegal.argmax()
        rows = rows[: sound // each]
        return rows, loads.values_of(rows[:, labelled:])[:, : shape.width], status

    def _classify(self, body, sections, broken):
        _, x, status = self._vectors(body, labelled=0)
        return self._answer_vectors(x, sections, broken or status)

    def _classify_raw(self, body, options, broken):
        channels = self.image.shape.front_end.channels
        each, before = (channels + 1) // 2, self.recording if options & 4 else ()
        words = body[: len(body) // each * each].astype("<u4")
        readings = [*before, *words.view("<i2").reshape(-1, 2 * each)[:, :channels].tolist()]
        status = broken or (Status.BAD_LENGTH if len(body) % each else Status.OK)
        self.recording = () if status else tuple(readings)
        x = front_ends.vectors(self.image, readings)
        return self._answer_vectors(
            x[len(front_ends.vectors(self.image, before)) :], options & ~4, status
        )

    def _answer_vectors(self, x, sections, status):
        stages = kinds.stages(self.image, x)
        words = _answer_words(stages, Section(sections))
        if sections & Section.TRACE:
            words = np.hstack([*_layer_traces(stages, self.image.shape), words])
        return Answer(status, len(x), words.ravel().tolist(), stages)

    def _learn(self, body, options, broken):
        rows, x, status = self._vectors(body, labelled=1)
        labels = packets.LABEL.unpack(rows[:, 0])["label"]
        if options:
            restart = bool(options & LearnOption.RESTART)
            self.image, lessons = learning.count(self.image, x, labels, restart)
        else:
            capacity = self.config.capacity_for(self.image.shape)
            self.image, lessons = learning.learn(self.image, x, labels, capacity)
        words = packets.LESSON.pack(**lessons).tolist()
        return Answer(broken or status, len(x), words, {**lessons, "labels": labels})

    def _save(self, body, options, broken):
        if broken or len(body) != 2:
            return Answer(broken or Status.BAD_LENGTH)
        if body.max() > packets.COUNT.max:
            return Answer(Status.ILLEGAL_VALUE)
        skip, most = body
        return Answer(Status.OK, 0, from_bytes(self.image.encode())[skip:][:most].tolist())


def _layer_traces(stages, shape):
    """The words of each position in turn: pool by pool, and within each pool row by row."""
    for number, layer in enumerate(shape.layers, start=1):
        minus, plus, hidden = (stages[f"layer{number}_{n}"] for n in ("minus", "plus", "hidden"))
        words, (tall, wide) = np.stack([minus | hidden << 24, plus], axis=-1), layer.pool
        places = np.ndindex(minus.shape[1:3])
        for row, column in sorted(places, key=lambda at: (at[0] // tall, at[1] // wide, at)):
            yield words[:, row, column].reshape(len(words), 2 * layer.neurons)


def _answer_words(stages, sections):
    """A row of words for each vector."""

    def interleaved(*arrays):
        count, each = arrays[0].shape
        return np.stack(arrays, axis=2).reshape(count, each * len(arrays))

    is_mlp, traced = "sums" in stages, Section.TRACE in sections
    parts = [(stages["class"] | stages["verdict"] << 16)[:, None]]
    if traced:
        first = stages["minus"] | stages["hidden" if is_mlp else "fires"].astype(np.int64) << 24
        parts.insert(0, interleaved(first, stages["plus"]) if is_mlp else first)
    if Section.DETAILS in sections and is_mlp:
        parts.append(stages["margin"][:, None])
    elif Section.DETAILS in sections:
        pair = stages["prototype_classes"] & 0xFFFF | stages["prototypes"] << 16
        parts.append(interleaved(pair, stages["distances"]))
    per_class = ["scores"] * (Section.SCORES in sections) + ["sums"] * (traced and is_mlp)
    if per_class:
        parts.append(interleaved(*(stages[name] for name in per_class)))
    return np.hstack(parts).astype(np.int64) & WORD
