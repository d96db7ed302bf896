"""What the core knows of its model. A soft reset leaves this alone."""

from amaranth import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.data import View
from amaranth.lib.wiring import In, Out

from ni1000.hdl import layouts
from ni1000.spec.config import Config


class ModelState(wiring.Component):
    """Takes a new shape at ``replace``, and is ``loaded`` from the next ``commit`` on."""

    replace: stream.Interface
    commit: Signal
    shape: View
    loaded: Signal

    def __init__(self, config: Config) -> None:
        super().__init__(
            {
                "replace": In(layouts.flow(layouts.model_shape(config))),
                "commit": In(1),
                "shape": Out(layouts.model_shape(config)),
                "loaded": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        with m.If(self.replace.valid):
            m.d.sync += [self.shape.eq(self.replace.payload), self.loaded.eq(0)]
        with m.If(self.commit):
            m.d.sync += self.loaded.eq(1)
        return m
