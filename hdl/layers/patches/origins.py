"""The positions of a layer's kernel."""

from amaranth import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.data import View
from amaranth.lib.wiring import In, Out

from ni1000.hdl.blocks.position import Position
from ni1000.hdl.layers.patches.payloads import offset_range, origin_layout
from ni1000.hdl.store.descriptor import descriptor_layout
from ni1000.spec.config import Config


class Origins(wiring.Component):
    """Gives each patch's origin, up to one a cycle. The positions of a pool come together.

    So pooling needs to keep only one value for each neuron, and a layer's output is in order.
    """

    descriptor: View  # steady from 2 cycles before `start` until the last origin has left
    start: Signal  # pulse it for each layer; the first origin is valid in the next cycle
    o: stream.Interface  # where each patch begins

    latency = 1

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "descriptor": In(descriptor_layout(config)),
                "start": In(1),
                "o": Out(stream.Signature(origin_layout(config))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        layer, out, offset = self.descriptor, self.o.payload, offset_range(self._config)
        # From the counter that changes fastest. Each steps when all those before it wrap.
        steps, ends = [self.o.valid & self.o.ready], []
        for name in ("across_in_pool", "down_in_pool", "across", "down"):
            m.submodules[name] = counter = Position(self._config.activations)
            m.d.comb += [counter.last.eq(layer[f"last_{name}"]), counter.step.eq(steps[-1])]
            steps.append(steps[-1] & counter.at_last)
            ends.append(counter.at_last)

        line, column, pool_line, pool_column = (
            Signal(offset, name=name, reset_less=True)
            for name in ("line", "column", "pool_line", "pool_column")
        )
        below, beside = line + layer.step_down, column + layer.step_across
        ends_pool = ends[0] & ends[1]
        with m.If(~self.o.valid):
            m.d.sync += [each.eq(-layer.top) for each in (line, pool_line)]
            m.d.sync += [each.eq(-layer.left) for each in (column, pool_column)]
            m.d.sync += self.o.valid.eq(self.start)
        with m.Elif(self.o.ready):
            with m.If(~ends[0]):
                m.d.sync += column.eq(beside)
            with m.Elif(~ends[1]):
                m.d.sync += [line.eq(below), column.eq(pool_column)]
            with m.Elif(~ends[2]):
                m.d.sync += [line.eq(pool_line), column.eq(beside), pool_column.eq(beside)]
            with m.Else():
                m.d.sync += [each.eq(below) for each in (line, pool_line)]
                m.d.sync += [each.eq(-layer.left) for each in (column, pool_column)]
                m.d.sync += self.o.valid.eq(~ends[3])
        m.d.comb += [
            out.line.eq(line),
            out.column.eq(column),
            out.position.ends_pool.eq(ends_pool),
            out.position.last.eq(ends_pool & ends[2] & ends[3]),
        ]
        return m
