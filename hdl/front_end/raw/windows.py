"""The memory of the latest inputs, from which each window is sent as a vector."""

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import stream, wiring
from amaranth.lib.data import View
from amaranth.lib.wiring import In, Out

from ni1000.hdl.blocks import layouts
from ni1000.hdl.blocks.pipeline import add_with_carry, masked, ram, valid_chain
from ni1000.hdl.blocks.position import Position
from ni1000.hdl.front_end.raw.payloads import Sizes
from ni1000.hdl.protocol.payloads import BEAT
from ni1000.spec.front_end import HISTORY_SLACK
from ni1000.spec.words import WORD_BYTES


class Windows(wiring.Component):
    """Sends each window once it is whole, an input a cycle, and then moves on by a step.

    A table's row is a window whose step is its own length. A reset begins a recording.
    """

    header: View  # gives the step
    last_value: Signal  # the inputs of a window, less one
    room: Signal  # it can take `HISTORY_SLACK` more inputs
    i: stream.Interface  # the inputs; send none in the cycle after a reset
    o: stream.Interface  # the words of each window's vector
    busy: Signal  # a whole window has not yet left

    latency = 4  # from a window's last input to its first word, less that word's other values

    def __init__(self, sizes: Sizes) -> None:
        self._sizes, config = sizes, sizes.config
        super().__init__(
            {
                "header": In(sizes.header),
                "last_value": In(layouts.index(config.width)),
                "room": Out(1),
                "i": In(layouts.flow(signed(config.bits))),
                "o": Out(stream.Signature(BEAT)),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, last_step = self._sizes.config, self.header.last_step
        m.submodules.memory = memory = ram(signed(config.bits), config.history)
        m.submodules.place = place = Position(config.width)
        write, read = memory.write_port(), memory.read_port()
        head, start, cursor = (Signal.like(write.addr, name=n) for n in ("head", "start", "cursor"))
        reading, moves, steps = Signal(), Signal(), Signal()
        begun = valid_chain(m, steps & ~reading, 2, "begun")
        ended, primed = (
            valid_chain(m, steps & place.at_last, 1, "ended"),
            valid_chain(m, Const(1), 1),
        )

        # Both count the inputs, and fall by a step for each window. `excess` is not negative when
        # the next window is whole, and `used` when the memory is full.
        reach = config.history + self._sizes.most["last_step"] + 1
        excess = Signal(range(-reach, config.history + 1))
        used = Signal(excess.shape(), init=HISTORY_SLACK - config.history)
        fall = Mux(primed, masked(last_step, begun[0]), self.last_value)
        m.d.sync += [
            excess.eq(_count(excess, self.i.valid, fall, begun[0] | ~primed)),
            used.eq(_count(used, self.i.valid, masked(last_step, ended), ended)),
        ]
        whole = primed & ~excess[-1]

        with m.If(self.i.valid):
            m.d.sync += head.eq(head + 1)
        with m.If(begun[0]):
            m.d.sync += start.eq(add_with_carry(start, last_step, 1))
        with m.If(steps | ~reading):
            m.d.sync += cursor.eq(Mux(steps & ~place.at_last, cursor + 1, start))
        with m.If(steps):
            m.d.sync += reading.eq(~place.at_last)
        m.d.comb += [
            steps.eq(moves & (reading | (whole & ~begun.any()))),
            place.last.eq(self.last_value),
            place.step.eq(steps),
            write.en.eq(self.i.valid),
            write.addr.eq(head),
            write.data.eq(self.i.payload),
            read.en.eq(moves),
            read.addr.eq(cursor),
            self.room.eq(used[-1]),
        ]
        has_value = self._pack(m, read.data, steps, place, moves)
        m.d.comb += self.busy.eq(whole | reading | has_value | self.o.valid)
        return m

    def _pack(self, m: Module, value: Value, steps: Value, place: Position, moves: Signal) -> Value:
        """Gather the values that are read into words. Return whether one is on its way.

        A whole word waits in a register of its own, so a short stall holds up no read.
        """
        lanes, is_whole = Signal(WORD_BYTES), Signal()  # `lanes` is one-hot
        last = Signal(2, reset_less=True)  # of the value that is read, and of the gathered word
        gathered = [
            Signal(value.shape(), name=f"gathered_{n}", reset_less=True) for n in range(WORD_BYTES)
        ]
        word = layouts.signal(layouts.Row(signed(8), WORD_BYTES), "word", reset_less=True)
        with m.If(self.o.ready):
            m.d.sync += self.o.valid.eq(0)
        with m.If(moves):
            m.d.sync += [
                lanes.eq(masked(layouts.one_hot(place.o, WORD_BYTES), steps)),
                last.eq(last << 1 | steps & place.at_last),
                is_whole.eq(lanes[-1] | (lanes.any() & last[0])),
            ]
            with m.If(is_whole):
                m.d.sync += [self.o.valid.eq(1), self.o.payload.last.eq(last[1])]
                m.d.sync += [word[n].eq(each) for n, each in enumerate(gathered)]
        for n, each in enumerate(gathered):
            with m.If(moves & (lanes[n] | lanes[0])):
                m.d.sync += each.eq(Mux(lanes[0], 0, value) if n else value)
        m.d.comb += [moves.eq(~(self.o.valid & is_whole)), self.o.payload.data.eq(word)]
        return lanes.any() | is_whole


def _count(count: Value, up: Value, last_down: Value, down: Value) -> Value:
    """``count + up - down * (last_down + 1)`` in one adder. ``last_down`` is 0 unless ``down``."""
    inverse = Cat(last_down, Const(0, len(count) - len(last_down)))
    return add_with_carry(count, inverse ^ down.replicate(len(count)), up)
