"""The fabric's schedule."""

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.data import StructLayout, View
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ni1000.hdl import layouts
from ni1000.hdl.blocks.credit import Pace
from ni1000.spec.config import Config


class Sequencer(wiring.Component):
    """Walks a vector's chunks once for each group of neurons, one chunk a cycle.

    A group starts when there is ``room`` for its results, which it takes with ``claim``, and
    then runs to its end. ``first`` and ``last`` mark the ends of a group. ``opens`` says that
    the next group is a vector's first.
    """

    shape: View
    filled: Signal
    release: Signal
    room: Signal
    claim: Signal
    opens: Signal
    o: stream.Interface

    def __init__(self, config: Config) -> None:
        self._config = config
        step = StructLayout(
            {
                "row": layouts.index(config.weight_rows),
                "chunk": layouts.index(config.chunks),
                "first": 1,
                "last": 1,
            }
        )
        super().__init__(
            {
                "shape": In(layouts.model_shape(config)),
                "filled": In(1),
                "release": Out(1),
                "room": In(1),
                "claim": Out(1),
                "opens": Out(1, init=1),
                "o": Out(layouts.flow(step)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, step = self._config, self.o.payload
        m.submodules.pace = pace = Pace(config.group_slots)
        row, chunk = Signal(layouts.index(config.weight_rows)), Signal(layouts.index(config.chunks))
        group, running = Signal(layouts.index(config.groups)), Signal()
        last_group = group == self.shape.last_neuron[exact_log2(config.units) :]

        m.d.comb += [
            self.claim.eq(~running & self.filled & self.room & pace.available),
            pace.take.eq(self.claim),
            self.o.valid.eq(running | self.claim),
            step.row.eq(row),
            step.chunk.eq(chunk),
            step.first.eq(~running),
            step.last.eq(chunk == self.shape.last_input[exact_log2(config.unit_lanes) :]),
            self.release.eq(self.o.valid & step.last & last_group),
        ]
        with m.If(self.o.valid):
            m.d.sync += [
                running.eq(~step.last),
                chunk.eq(Mux(step.last, 0, chunk + 1)),
                row.eq(Mux(step.last & last_group, 0, row + 1)),
            ]
            with m.If(step.last):
                m.d.sync += [group.eq(Mux(last_group, 0, group + 1)), self.opens.eq(last_group)]
        return m
