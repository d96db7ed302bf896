"""The reads that make up a patch."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.data import View
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ni1000.hdl.blocks import layouts
from ni1000.hdl.blocks.pipeline import below, delay, masked, register, valid_chain
from ni1000.hdl.blocks.position import Position
from ni1000.hdl.blocks.rotate import up_to
from ni1000.hdl.layers.patches.payloads import offset_range, origin_layout, read_layout
from ni1000.hdl.store.descriptor import descriptor_layout
from ni1000.spec.config import Config
from ni1000.spec.words import ceil_div


class Scanner(wiring.Component):
    """Steps through a patch, a beat a cycle: along the run under each row of the kernel in turn.

    A patch starts only when the fabric has room for it, and then runs to its end with no stall.
    """

    descriptor: View  # steady from 2 cycles before a layer's first patch until its last has left
    i: stream.Interface  # each patch's origin; it is taken with the patch's last beat
    vacant: Signal  # the fabric's input buffer has room for a vector
    reserve: Signal  # takes that room; it pulses with a patch's first beat
    o: stream.Interface  # the reads, `latency` cycles later

    latency = 3

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "descriptor": In(descriptor_layout(config)),
                "i": In(stream.Signature(origin_layout(config))),
                "vacant": In(1),
                "reserve": Out(1),
                "o": Out(layouts.flow(read_layout(config))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, layer, origin, out = self._config, self.descriptor, self.i.payload, self.o.payload
        place_bits, offset = exact_log2(config.beat), offset_range(config)
        m.submodules.beat = beat = Position(ceil_div(config.inputs, config.beat))
        m.submodules.run = run = Position(config.inputs)
        running, down = Signal(), Signal(offset)
        steps, ends = self.i.valid & (running | self.vacant), beat.at_last & run.at_last
        with m.If(steps):
            m.d.sync += running.eq(~ends)
            with m.If(beat.at_last):
                m.d.sync += down.eq(masked(down + layer.pitch, ~run.at_last))

        line = register(m, origin.line + down, "line", offset)
        column = register(m, origin.column + (beat.o << place_bits), "column", offset)
        last_place = Mux(beat.at_last, layer.last_in_run[:place_bits], config.beat - 1)
        last_place = delay(m, last_place, 2, "last_place")
        inside = self._inside(m, line, column) & up_to(last_place, config.beat)
        m.d.comb += [
            beat.last.eq(layer.last_in_run[place_bits:]),
            beat.step.eq(steps),
            run.last.eq(layer.last_kernel_row),
            run.step.eq(steps & beat.at_last),
            self.i.ready.eq((running | self.vacant) & ends),
            self.reserve.eq(steps & ~running),
            self.o.valid.eq(valid_chain(m, steps, self.latency)[-1]),
            out.offset.eq(delay(m, (line + column)[: len(out.offset)], 2, "offset")),
            out.inside.eq(register(m, inside, "inside")),
            out.last_place.eq(register(m, last_place, "length")),
            out.last.eq(delay(m, ends, self.latency, "last")),
            out.position.eq(delay(m, origin.position, self.latency, "position")),
        ]
        return m

    def _inside(self, m: Module, line: Value, column: Value) -> Value:
        """A cycle later, a bit for each value of the beat that is not in the padding."""
        layer, count = self.descriptor, self._config.beat
        bits = exact_log2(count)
        in_rows = register(m, ~line[-1] & below(line, layer.size), "in_rows")
        first = register(m, column, "first")
        # Negative for as many values as are left in the row.
        overrun = register(m, column - layer.pitch, "overrun")

        def negative(start: Value) -> Value:
            """A bit for each ``n`` for which ``start + n`` is below zero."""
            is_near = start[bits:].all()
            return masked(up_to(~start[:bits], count) | (~is_near).replicate(count), start[-1])

        return masked(Cat(negative(overrun) & ~negative(first)), in_rows)
