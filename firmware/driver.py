"""Loading models into a core, and classifying with it."""

from numpy.typing import ArrayLike

from ni1000.firmware import codec
from ni1000.firmware.errors import (
    CoreTimeout,
    DriverError,
    ModelDoesNotFit,
    ProtocolError,
)
from ni1000.firmware.link import Link
from ni1000.golden.integer_mlp import Stages
from ni1000.golden.model import Answers, Model, concatenate, to_answers
from ni1000.spec import packets
from ni1000.spec.config import Config
from ni1000.spec.formats import Integers
from ni1000.spec.packets import PROTOCOL_VERSION, Section, Status, Verdict
from ni1000.spec.presets import explain_misfit
from ni1000.spec.registers import GEOMETRY, IDENTITY, Control, Register, State
from ni1000.spec.words import WORD_BYTES, words_for

RESET_POLLS = 1000


class Driver:
    """One core behind a link. Creating it reads the core's identity and ``config``."""

    config: Config

    def __init__(self, link: Link) -> None:
        self._link = link
        self._model: Model | None = None
        identity = link.read_register(Register.IDENTITY)
        if identity != IDENTITY:
            raise ProtocolError(
                f"the identity register reads {identity:#010x}, not an ni1000's {IDENTITY:#010x}"
            )
        version = link.read_register(Register.PROTOCOL)
        if version != PROTOCOL_VERSION:
            raise ProtocolError(
                f"the core speaks protocol {version}, but this driver speaks {PROTOCOL_VERSION}"
            )
        geometry = {name: link.read_register(address) for name, address in GEOMETRY.items()}
        try:
            self.config = Config(**geometry)
        except ValueError as error:
            raise ProtocolError(f"the core reports an impossible geometry: {error}") from error

    def load(self, model: Model) -> None:
        """Stream a model into the core. One that does not fit leaves the old one in place."""
        if reason := explain_misfit(self.config, model.image.shape):
            raise ModelDoesNotFit(reason)
        body_words = self._body_words(at_least=words_for(model.image.shape.inputs))
        self._model = None
        for request in codec.load_requests(model.image.encode(), body_words):
            self._exchange(request, vectors=0, words_each=0)
        if not self._link.read_register(Register.STATUS) & State.LOADED:
            raise ProtocolError("the core took the whole model, but does not report it as loaded")
        self._model = model

    def classify(
        self, samples: ArrayLike, *, margins: bool = True, scores: bool = False
    ) -> Answers:
        """Classify any number of samples with the loaded model, its front end included."""
        model = self._loaded()
        sections = Section(Section.MARGIN * bool(margins) | Section.SCORES * bool(scores))
        stages = self._stages(model.encode(samples), sections)
        if (stages["class"] >= len(model.class_names)).any() or (
            stages["verdict"] > max(Verdict)
        ).any():
            raise ProtocolError("the core answered with a class or verdict that does not exist")
        return to_answers(model, stages)

    def take_errors(self) -> set[Status]:
        """The errors that the core has recorded since the last call, which it then forgets."""
        bits = self._link.read_register(Register.ERRORS)
        self._link.write_register(Register.ERRORS, bits)
        return {status for status in Status if bits >> status & 1}

    def reset(self) -> None:
        """Abandon any request under way. A model that was fully loaded stays."""
        self._link.discard()
        self._link.write_register(Register.CONTROL, Control.SOFT_RESET)
        for _ in range(RESET_POLLS):
            working = self._link.read_register(Register.STATUS) & (State.RESETTING | State.BUSY)
            self._link.discard()  # the reset ends only when the aborted answer has been taken
            if not working:
                return
        raise CoreTimeout(f"time-out: the soft reset had not ended after {RESET_POLLS} polls")

    def _stages(self, x: Integers, sections: Section) -> Stages:
        """What the core reports for these integer vectors. The scoreboard reads this."""
        shape = self._loaded().image.shape
        shape.check_inputs(x)
        vector_words, words_each = words_for(shape.inputs), codec.answer_words(shape, sections)
        step = self._body_words(at_least=vector_words) // vector_words
        blocks = []
        for start in range(0, max(len(x), 1), step):
            batch = x[start : start + step]
            words = self._exchange(codec.classify_request(batch, sections), len(batch), words_each)
            blocks.append(codec.decode_stages(words, shape, sections))
        return concatenate(blocks)

    def _loaded(self) -> Model:
        if self._model is None:
            raise DriverError("no model is loaded: call load() first")
        return self._model

    def _body_words(self, at_least: int) -> int:
        words = self._link.max_request // WORD_BYTES - packets.HEADER_WORDS
        if words < at_least:
            needed = (packets.HEADER_WORDS + at_least) * WORD_BYTES
            raise ValueError(
                f"the link's max_request is {self._link.max_request} bytes, "
                f"but one vector of this model needs {needed}"
            )
        return min(words, packets.COUNT.max)

    def _exchange(self, request: bytes, vectors: int, words_each: int) -> Integers:
        answer = self._link.exchange(request, (vectors * words_each + 1) * WORD_BYTES)
        return codec.open_answer(answer, vectors, words_each)
