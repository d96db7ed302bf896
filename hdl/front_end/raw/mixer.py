"""The sum of a mixture's terms."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.data import StructLayout
from amaranth.lib.wiring import In, Out

from ni1000.hdl.blocks import layouts
from ni1000.hdl.blocks.pipeline import delay, masked, register, valid_chain
from ni1000.hdl.front_end.raw.payloads import Sizes, scratch_port
from ni1000.hdl.front_end.raw.scratch import Scratch
from ni1000.spec.front_end import TERM, TERMS


class Mixer(wiring.Component):
    """Keeps a row's scaled features, and adds and subtracts those that a mixture names."""

    features: stream.Interface  # each one's fine value, 2 cycles or more before a mixture of it
    i: stream.Interface  # each mixture's terms, at least `TERMS` cycles apart
    scratch: Any  # the features, in the words from 1 on, as the terms count them
    o: Signal  # the sum, `latency` cycles after `i`

    latency = 1 + Scratch.latency + TERMS + 1

    def __init__(self, sizes: Sizes) -> None:
        feature = StructLayout({"fine": sizes.fine, "record": sizes.record})
        super().__init__(
            {
                "features": In(layouts.flow(feature)),
                "i": In(layouts.flow(TERM.bits * TERMS)),
                "scratch": Out(scratch_port(sizes)),
                "o": Out(range(TERMS * sizes.fine[0], TERMS * sizes.fine[-1] + 1)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        scratch, feature = self.scratch, self.features.payload
        terms = Signal(len(self.i.payload), reset_less=True)
        m.d.sync += terms.eq(Mux(self.i.valid, self.i.payload, terms >> TERM.bits))
        term = terms[: TERM.bits]
        m.d.comb += [
            scratch.write.eq(self.features.valid),
            scratch.write_at.base.eq(feature.record),
            scratch.write_at.offset.eq(1),
            scratch.value.eq(feature.fine),
            scratch.read_at.base.eq(term[:-1] ^ term[-1].replicate(TERM.bits - 1)),
            scratch.read_at.offset.eq(term[-1]),
        ]
        subtracts = delay(m, term[-1], Scratch.latency, "subtracts")
        exists = delay(m, term.any(), Scratch.latency, "exists")
        fine = scratch.found[: len(feature.fine)]
        addend = masked(fine ^ subtracts.replicate(len(fine)), exists).as_signed()
        addend, carry = register(m, addend, "addend"), register(m, subtracts, "carry")
        first = valid_chain(m, self.i.valid, self.latency - TERMS, "first")[-1]
        total = Signal(self.o.shape(), reset_less=True)
        # As `add_with_carry`, but the addend is signed.
        both = Cat(1, masked(total, ~first)) + Cat(carry, addend).as_signed()
        m.d.sync += total.eq(both[1:])
        m.d.comb += self.o.eq(total)
        return m
