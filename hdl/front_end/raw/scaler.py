"""From raw values or levels to inputs."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Const, Module, Mux, Shape, Signal, Value, signed
from amaranth.lib import stream, wiring
from amaranth.lib.data import View
from amaranth.lib.wiring import In, Out, connect, flipped

from ni1000.hdl.blocks import layouts
from ni1000.hdl.blocks.narrow import Narrow
from ni1000.hdl.blocks.pipeline import delay, register, valid_chain
from ni1000.hdl.front_end.raw.compressor import Compressor
from ni1000.hdl.front_end.raw.mixer import Mixer
from ni1000.hdl.front_end.raw.payloads import Sizes, fetch_port, scratch_port
from ni1000.spec.formats import Format
from ni1000.spec.front_end import (
    FINE_FRACTION,
    HISTORY_SLACK,
    INTERCEPT,
    RECORD_WORDS,
    SLOPE,
    SOURCE,
)


def clip(value: Value, largest: Value, fraction: int = 0) -> Value:
    """The nearest to ``value`` within ``+-(largest << fraction)``. ``largest`` is ``2**n - 1``."""
    negative, whole = value[-1], value[fraction:-1]
    size = whole ^ negative.replicate(len(whole))
    is_over = size[len(largest) :].any() | (size[: len(largest)] & ~largest).any()
    is_over |= (size[: len(largest)] | ~largest).all()
    limit = Cat(Const(0, fraction), 1, (largest ^ negative.replicate(len(largest)))[1:], negative)
    return Mux(is_over, limit, value[: len(limit)]).as_signed()


class Scaler(wiring.Component):
    """``to_inputs((value * gain + bias) >> shift)`` for each feature, and then for any mixtures.

    A feature's value comes through the compressor, and a mixture's from the mixer. Each starts in a
    turn, except that a fixed model's features can start in any cycle.
    """

    header: View  # gives the numbers of features and mixtures
    largest: Signal  # the largest magnitude that the model's bits allow
    turn: Signal  # it may start a value
    room: Signal  # `o` can take `latency` more inputs
    i: stream.Interface  # the features of each frame, in order
    words: Sequence[Any]  # fetch each word of a record
    scratch: Any  # only with mixtures: for the mixer
    o: stream.Interface  # the inputs, `latency` cycles after they start
    busy: Signal  # a value is under way, or a mixture is due

    most_latency = HISTORY_SLACK - 1  # so that `room` is in time

    def __init__(self, sizes: Sizes) -> None:
        self._sizes, self.latency = sizes, self.latency_for(sizes)
        super().__init__(
            {
                "header": In(sizes.header),
                "largest": In(sizes.config.bits - 1),
                **{name: In(1) for name in ("turn", "room")},
                "i": In(stream.Signature(sizes.value)),
                "words": Out(fetch_port(sizes)).array(RECORD_WORDS),
                **({"scratch": Out(scratch_port(sizes))} if sizes.has_mixtures else {}),
                "o": Out(layouts.flow(signed(sizes.config.bits))),
                "busy": Out(1),
            }
        )

    @staticmethod
    def _to_value(sizes: Sizes) -> int:
        """The cycles from a start to the value in a register.

        The mixer's latency is odd, so a record's three words are fetched in different phases.
        """
        if sizes.has_mixtures or not sizes.is_fixed:
            return sizes.fetch_latency + Mixer.latency + 1
        return sizes.fetch_latency + (Compressor.latency if sizes.knees else 1)

    @classmethod
    def latency_for(cls, sizes: Sizes) -> int:
        return cls._to_value(sizes) + 2 + Narrow.latency + 2

    def elaborate(self, platform: object) -> Module:
        m = Module()
        sizes, starts, mixing = self._sizes, Signal(), Signal()
        valid = Cat(starts, valid_chain(m, starts, self.latency))
        records = [self._step(m, starts, mixing, valid[1:].any())]
        for cycle in range(self.latency):
            records.append(register(m, records[-1], f"record_{cycle + 1}"))

        # Each word is fetched to arrive as it is needed.
        at, wait = self._to_value(sizes), sizes.fetch_latency
        for port, cycle in zip(self.words, (0, at - 1 - wait, at + 1 - wait), strict=True):
            m.d.comb += [port.valid.eq(valid[cycle]), port.record.eq(records[cycle])]
        slope = layouts.word(SLOPE)(self.words[1].word)
        bias = layouts.word(INTERCEPT)(self.words[2].word).bias
        value = self._compressed(m, at - sizes.has_mixtures)
        if sizes.has_mixtures:
            m.submodules.mixer = mixer = Mixer(sizes)
            connect(m, mixer.scratch, flipped(self.scratch))
            mixed = Cat(mixing, valid_chain(m, starts & mixing, self.latency, "mixed"))
            m.d.comb += [mixer.i.valid.eq(mixed[wait]), mixer.i.payload.eq(self.words[0].word)]
            value = register(m, Mux(mixed[at - 1], mixer.o, value), "value")

        product = register(m, value * register(m, slope.gain, "gain"), "product")
        # A load takes any gain and bias. A fixed model's are within limits that save the top bits.
        total = register(m, product + bias, "total", bias.shape() if sizes.is_fixed else None)
        # A bit more than is kept, so that what has saturated here is clipped later.
        kept = Shape.cast(sizes.fine).width
        kept = kept if sizes.has_mixtures else sizes.config.bits + FINE_FRACTION
        narrow = Narrow(total.shape(), SLOPE.fields["shift"], Format(kept + 1, signed=True))
        m.submodules.narrow = narrow
        rounded = register(m, (narrow.o.shift_right(FINE_FRACTION - 1) + 1).shift_right(1), "near")
        m.d.comb += [
            narrow.i.eq(total),
            narrow.shift.eq(delay(m, slope.shift, 3, "shift")),
            self.o.valid.eq(valid[-1]),
            self.o.payload.eq(register(m, clip(rounded, self.largest), "input")),
        ]
        if sizes.has_mixtures:
            fine = clip(narrow.o, self.largest, len(narrow.o) - 1 - sizes.config.bits)
            m.d.comb += [
                mixer.features.valid.eq(valid[-2] & ~mixed[-2]),
                mixer.features.payload.fine.eq(register(m, fine, "fine")),
                mixer.features.payload.record.eq(records[-2]),
            ]
        return m

    def _step(self, m: Module, starts: Signal, mixing: Signal, under_way: Value) -> Value:
        """Step through a frame's records, and return the number of the one that starts next."""
        sizes, header = self._sizes, self.header
        record, settled = Signal(sizes.record), Signal()
        ends = record == Mux(mixing, header.last_record, header.last_feature)
        mixes = Const(0)
        if sizes.has_mixtures:
            mixes = ~header.filtered[0] & (header.last_record != header.last_feature)
            mixes = register(m, mixes, "mixes")
        with m.If(starts):
            m.d.sync += record.eq(record + 1)
            with m.If(ends):
                m.d.sync += mixing.eq(mixes & ~mixing)
                with m.If(mixing | ~mixes):
                    m.d.sync += record.eq(0)
        # The first mixture waits until the last feature has been kept.
        m.d.sync += settled.eq(mixing & (settled | ~under_way))
        m.d.comb += [
            self.i.ready.eq((self.turn | sizes.is_fixed) & self.room & ~mixing),
            starts.eq(Mux(mixing, self.turn & self.room & settled, self.i.valid & self.i.ready)),
        ]
        m.d.sync += self.busy.eq(starts | under_way | mixing)
        return record

    def _compressed(self, m: Module, cycles: int) -> Value:
        """A feature's value, this many cycles after it starts."""
        sizes = self._sizes
        if not sizes.knees:
            return delay(m, self.i.payload, cycles, "plain")
        m.submodules.compressor = compressor = Compressor(sizes.value, sizes.knees)
        m.d.comb += [
            compressor.i.eq(delay(m, self.i.payload, sizes.fetch_latency, "arriving")),
            compressor.source.eq(layouts.word(SOURCE)(self.words[0].word)),
        ]
        wait = cycles - sizes.fetch_latency - compressor.latency
        return delay(m, compressor.o, wait, "compressed")
