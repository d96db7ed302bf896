"""The raw path's parts, wired together.

raw values ──→ queue ─┬─→ changes ──→ filters ──→ levels ─┬─→ scaler ──→ windows ──→ vectors
                      └─────────── with no bands ─────────┘
"""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Const, Module, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.data import View
from amaranth.lib.wiring import In, Out, connect, flipped

from ni1000.hdl.blocks import layouts
from ni1000.hdl.blocks.credit import Credit
from ni1000.hdl.blocks.pipeline import LUT_RAM, valid_chain
from ni1000.hdl.blocks.position import Position
from ni1000.hdl.blocks.queue import Queue
from ni1000.hdl.front_end.raw.changes import Changes
from ni1000.hdl.front_end.raw.filters import Filters
from ni1000.hdl.front_end.raw.levels import Levels
from ni1000.hdl.front_end.raw.payloads import PHASES, RAW_VALUE, Sizes, fetch_port
from ni1000.hdl.front_end.raw.scaler import Scaler
from ni1000.hdl.front_end.raw.scratch import Scratch
from ni1000.hdl.front_end.raw.windows import Windows
from ni1000.hdl.protocol.payloads import BEAT
from ni1000.hdl.store.payloads import last_value, shape_layout
from ni1000.spec.front_end import RAW, RECORD_WORDS

QUEUE = 16  # raw values: a reading of the most channels

# The raw path's input, as its source sees it.
FEED = wiring.Signature(
    {
        "valid": Out(1),  # a value comes; only while there is `room`
        "data": Out(layouts.number(RAW)),
        "room": In(1),
        "ends_reading": In(1),  # the next value is its reading's last; valid with `room`
        "busy": In(1),  # a value that came 2 or more cycles ago, or a window, is under way
        "restart": Out(1),  # holds the path in reset; the next value then begins a recording
    }
)


class RawPath(wiring.Component):
    """The model's integer front end. Hold it in reset while there is no model that has one."""

    header: View  # the model's
    shape: View  # and its shape, which gives a window's length and the largest input
    feed: Any  # the raw values. Its `restart` is for the caller, who must reset this block
    words: Sequence[Any]  # fetch the word `fetched(sizes)[n]` of a record
    pause: Signal  # start no more fetches; the last is within `PAUSE` cycles
    o: stream.Interface  # the words of each window's vector

    PAUSE = 4 * PHASES

    def __init__(self, sizes: Sizes) -> None:
        self._sizes = sizes
        super().__init__(
            {
                "header": In(sizes.header),
                "shape": In(shape_layout(sizes.config)),
                "feed": In(FEED),
                "words": Out(fetch_port(sizes)).array(len(self.fetched(sizes))),
                "pause": In(1),
                "o": Out(stream.Signature(BEAT)),
            }
        )

    @staticmethod
    def fetched(sizes: Sizes) -> list[int]:
        """The scaler's words of a record, and then the filters'."""
        return [*range(RECORD_WORDS), *range(2 * sizes.has_bands)]

    def elaborate(self, platform: object) -> Module:
        m = Module()
        sizes = self._sizes
        m.submodules.scaler = scaler = Scaler(sizes)
        m.submodules.windows = windows = Windows(sizes)
        phase, turn = Signal(PHASES, init=1), Signal()
        m.d.sync += [phase.eq(phase.rotate_left(1)), turn.eq(phase[-1] & ~self.pause)]
        values, busy = self._queue(m)
        for port, outer in zip(scaler.words, self.words, strict=False):
            connect(m, port, flipped(outer))
        connect(m, scaler.o, windows.i)
        connect(m, windows.o, flipped(self.o))
        m.d.comb += [
            scaler.header.eq(self.header),
            scaler.largest.eq(self.shape.largest),
            scaler.turn.eq(turn),
            scaler.room.eq(windows.room),
            scaler.i.valid.eq(values.valid),
            scaler.i.payload.eq(values.payload.data),
            values.ready.eq(scaler.i.ready),
            windows.header.eq(self.header),
            windows.last_value.eq(last_value(self.shape)),
        ]

        users: list[tuple[Any, Value]] = [(scaler.scratch, Const(1))] if sizes.has_mixtures else []
        if sizes.has_bands:
            filters, levels = self._bands(m, values, scaler)
            m.d.comb += [filters.phase.eq(phase), filters.turn.eq(turn & ~scaler.busy)]
            users += [(filters.scratch, self.header.filtered[0]), (levels.scratch, levels.busy)]
            busy |= filters.i.valid | filters.busy
        if users:
            m.submodules.scratch = scratch = Scratch(sizes, len(users))
            m.d.comb += scratch.active.eq(Cat(active for _, active in users))
            for (user, _), port in zip(users, scratch.users, strict=True):
                connect(m, user, port)
        m.d.sync += self.feed.busy.eq(busy | scaler.busy | windows.busy)
        return m

    def _queue(self, m: Module) -> tuple[stream.Interface, Value]:
        """The raw values with the ends of their readings, and whether any are on their way."""
        sizes, feed = self._sizes, self.feed
        m.submodules.channel = channel = Position(sizes.most["last_channel"] + 1)
        primed, value = valid_chain(m, Const(1), 1, "primed"), Cat(feed.data, channel.at_last)
        m.d.comb += [
            channel.last.eq(self.header.last_channel),
            channel.step.eq(feed.valid),
            feed.ends_reading.eq(channel.at_last),
        ]
        if sizes.takes_every_cycle:
            values = stream.Signature(RAW_VALUE).create(path=("values",))
            m.d.comb += [values.valid.eq(feed.valid), values.payload.eq(value)]
            m.d.comb += feed.room.eq(primed & values.ready)
            return values, feed.valid
        m.submodules.queue = queue = Queue(
            RAW_VALUE, QUEUE, LUT_RAM if sizes.config.save_rams else None
        )
        m.submodules.free = free = Credit(QUEUE)
        m.d.sync += free.give.eq(queue.o.valid & queue.o.ready)
        m.d.comb += [
            queue.i.valid.eq(feed.valid),
            queue.i.payload.eq(value),
            free.take.eq(feed.valid),
            feed.room.eq(primed & free.available),
        ]
        return queue.o, feed.valid | valid_chain(m, feed.valid, 1, "entering") | queue.o.valid

    def _bands(self, m: Module, values: stream.Interface, scaler: Scaler) -> tuple[Filters, Levels]:
        """Put the filters between the raw values and the scaler, if the model has any."""
        m.submodules.changes = changes = Changes(self._sizes)
        m.submodules.filters = filters = Filters(self._sizes)
        m.submodules.levels = levels = Levels(self._sizes)
        connect(m, changes.o, filters.i)
        for port, outer in zip(filters.factors, self.words[RECORD_WORDS:], strict=True):
            connect(m, port, flipped(outer))
        m.d.comb += [block.header.eq(self.header) for block in (changes, filters, levels)]
        m.d.comb += [
            changes.i.payload.eq(values.payload),
            levels.start.eq(filters.ended),
            levels.o.ready.eq(scaler.i.ready),
            filters.resume.eq(levels.done),
        ]
        with m.If(self.header.filtered[0]):
            m.d.comb += [changes.i.valid.eq(values.valid), values.ready.eq(changes.i.ready)]
            m.d.comb += [scaler.i.valid.eq(levels.o.valid), scaler.i.payload.eq(levels.o.payload)]
        return filters, levels
