"""The coprocessor's parts, wired together."""

from amaranth import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.data import View
from amaranth.lib.wiring import In, Out, connect, flipped

from ni1000.hdl import layouts
from ni1000.hdl.mlp.answer import Answer
from ni1000.hdl.mlp.decide import Decide
from ni1000.hdl.mlp.hidden_buffer import HiddenBuffer
from ni1000.hdl.mlp.hidden_layer import HiddenLayer
from ni1000.hdl.mlp.loader import Loader
from ni1000.hdl.mlp.output_layer import OutputLayer
from ni1000.hdl.mlp.scorer import Scorer
from ni1000.hdl.mlp.tracer import Tracer
from ni1000.spec.config import Config
from ni1000.spec.words import WORD_BITS


class Coprocessor(wiring.Component):
    """The rest of Eq. 9, from the fabric's distances to the words of each sample's answer.

    During a load it takes the ``image``, keeps its own part and passes the ``weights`` on to the
    fabric. Only ``o`` can stall. ``room`` and ``claim`` hold the fabric back when it does.
    """

    shape: View
    image: stream.Interface
    progress: View
    weights: stream.Interface
    sections: View
    room: Signal
    claim: Signal
    i: stream.Interface
    o: stream.Interface

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "shape": In(layouts.model_shape(config)),
                "image": In(layouts.flow(layouts.IMAGE_BYTE)),
                "progress": Out(layouts.LOAD_PROGRESS),
                "weights": Out(layouts.flow(WORD_BITS)),
                "sections": In(layouts.SECTIONS),
                "room": Out(1),
                "claim": In(1),
                "i": In(layouts.flow(layouts.slot(config))),
                "o": Out(stream.Signature(layouts.BEAT)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config = self._config
        m.submodules.loader = loader = Loader(config)
        m.submodules.hidden_layer = hidden = HiddenLayer(config)
        m.submodules.hidden_buffer = buffer = HiddenBuffer(config)
        m.submodules.output_layer = output = OutputLayer(config)
        m.submodules.scorer = scorer = Scorer(config)
        m.submodules.decide = decide = Decide(config)
        m.submodules.tracer = tracer = Tracer(config)
        m.submodules.answer = answer = Answer(config)

        connect(m, flipped(self.image), loader.i)
        connect(m, loader.weights, flipped(self.weights))
        connect(m, loader.neurons, hidden.neurons)
        connect(m, loader.output_weights, output.weights)
        connect(m, loader.output_biases, output.biases)

        connect(m, flipped(self.i), hidden.i)
        connect(m, flipped(self.i), tracer.slots)
        connect(m, hidden.o, buffer.i)
        connect(m, hidden.o, tracer.hidden)
        connect(m, buffer.o, output.i)
        connect(m, output.o, scorer.i)
        connect(m, output.o, decide.i)
        connect(m, tracer.o, answer.trace)
        connect(m, decide.o, answer.decisions)
        connect(m, scorer.o, answer.classes)
        connect(m, answer.o, flipped(self.o))

        m.d.comb += [part.shape.eq(self.shape) for part in (loader, buffer, output)]
        m.d.comb += [
            self.progress.eq(loader.progress),
            scorer.shift.eq(loader.score_shift),
            decide.threshold.eq(loader.threshold),
            answer.sections.eq(self.sections),
            tracer.enable.eq(self.sections.trace),
            self.room.eq(buffer.room & tracer.room),
            buffer.claim.eq(self.claim),
            tracer.claim.eq(self.claim),
            buffer.answer_room.eq(answer.room),
            answer.claim.eq(buffer.answer_claim),
        ]
        return m
