"""The schedule of a sample's layers."""

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out


class Runner(wiring.Component):
    """Takes one sample at a time through each layer, and then through the head's neurons.

    A layer starts when the one before has left the pipeline, so one descriptor serves every block.
    The cursor stays at the head until the next sample arrives, as learning may still be writing.
    """

    vacant: Signal  # it can take a sample's words
    reserve: Signal  # pulses as the front end takes a sample's last word
    arriving: Signal  # a word of a sample goes into the ring
    arrived: Signal  # with `arriving`: it is the last
    ready: Signal  # from the cursor: its descriptor is valid
    at_head: Signal  # from the cursor: it is past the last layer
    advance: Signal  # to the cursor
    has_neurons: Signal  # the head has neurons; if not, it takes the last layer's output
    room: Signal  # a head with no neurons can take a whole sample
    claim: Signal  # takes that room
    start: Signal  # pulses to cut out the patches of a layer, or of the head
    turn: Signal  # to the ring: pulses before each layer, and before each sample
    layer_ended: Signal  # a layer's last output goes into the ring
    head_ended: Signal  # the head's last slot leaves the fabric

    latency = 1  # from what it waits for to `start` or `vacant`

    def __init__(self) -> None:
        super().__init__(
            {
                **{name: In(1) for name in ("reserve", "arriving", "arrived", "ready", "at_head")},
                **{name: In(1) for name in ("has_neurons", "room", "layer_ended", "head_ended")},
                **{name: Out(1) for name in ("advance", "claim", "start", "turn")},
                "vacant": Out(1, init=1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        is_whole = Signal()
        m.d.sync += [pulse.eq(0) for pulse in (self.claim, self.start, self.turn)]
        with m.If(self.reserve):
            m.d.sync += self.vacant.eq(0)
        with m.If(self.arriving & self.arrived):
            m.d.sync += is_whole.eq(1)

        def start(then: str) -> None:
            m.d.sync += [self.start.eq(1), self.turn.eq(1)]
            m.next = then

        def finish() -> None:
            m.d.sync += [self.vacant.eq(1), self.turn.eq(1)]
            m.next = "rest"

        with m.FSM():
            with m.State("first"), m.If(is_whole & self.ready & (self.room | self.has_neurons)):
                m.d.sync += [is_whole.eq(0), self.claim.eq(1)]
                start("layer")
            with m.State("layer"), m.If(self.layer_ended):
                m.d.comb += self.advance.eq(1)
                m.next = "next"
            with m.State("next"), m.If(self.ready):
                with m.If(~self.at_head):
                    start("layer")
                with m.Elif(self.has_neurons):
                    start("head")
                with m.Else():
                    finish()
            with m.State("head"), m.If(self.head_ended):
                finish()
            with m.State("rest"), m.If(self.arriving):
                m.d.comb += self.advance.eq(1)
                m.next = "first"
        return m
