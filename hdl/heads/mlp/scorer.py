"""The last sigmoid of Eq. 9."""

from amaranth import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ni1000.hdl.blocks import layouts
from ni1000.hdl.blocks.narrow import Narrow
from ni1000.hdl.blocks.pipeline import valid_chain
from ni1000.hdl.heads.mlp import payloads
from ni1000.hdl.layers.sigmoid import sigmoid_for
from ni1000.spec import formats
from ni1000.spec.config import Config


class Scorer(wiring.Component):
    """``sigmoid(narrow(sum, shift))`` for each class's sum, ``latency`` cycles later."""

    shift: Signal  # the model's `score_shift`; hold it steady
    i: stream.Interface  # each class's sum, up to one a cycle
    o: stream.Interface  # its score in 256ths, `latency` cycles later

    def __init__(self, config: Config) -> None:
        self._sigmoid = sigmoid_for(config)
        self.latency = Narrow.latency + self._sigmoid.latency
        super().__init__(
            {
                "shift": In(layouts.number(formats.SCORE_SHIFT)),
                "i": In(layouts.flow(layouts.sequence(payloads.class_sum(config)))),
                "o": Out(layouts.flow(layouts.number(formats.SIGMOID_OUTPUT))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        total = self.i.payload.data
        m.submodules.narrow = narrow = Narrow(
            total.shape(), formats.SCORE_SHIFT, formats.SIGMOID_INPUT
        )
        m.submodules.sigmoid = sigmoid = self._sigmoid(narrow.o.shape())
        m.d.comb += [
            narrow.i.eq(total),
            narrow.shift.eq(self.shift),
            sigmoid.i.eq(narrow.o),
            self.o.valid.eq(valid_chain(m, self.i.valid, self.latency)[-1]),
            self.o.payload.eq(sigmoid.o),
        ]
        return m
