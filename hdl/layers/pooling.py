"""Max pooling and the global mean."""

from collections.abc import Callable
from typing import Any

from amaranth import Cat, Module, Mux, Shape, Signal, Value, signed
from amaranth.lib import stream, wiring
from amaranth.lib.data import View
from amaranth.lib.wiring import In, Out

from ni1000.hdl.blocks import layouts
from ni1000.hdl.blocks.narrow import Narrow
from ni1000.hdl.blocks.pipeline import LUT_RAM, below, delay, lut_ram, masked, register, valid_chain
from ni1000.hdl.layers.payloads import outputs_layout
from ni1000.hdl.store.descriptor import descriptor_layout
from ni1000.spec import formats
from ni1000.spec.config import Config
from ni1000.spec.words import ceil_div


class Pooling(wiring.Component):
    """``global_mean(max_pool(hidden))`` for each neuron, a slot a cycle.

    A layer with no pool has pools of one position, and one with no mean has a mean of each position
    alone. The sums are wide enough for any number of positions, so only ``narrow`` saturates.
    """

    descriptor: View  # says whether there is a mean, and its shift; steady during a layer
    i: stream.Interface  # the activations at each position; those of a pool must come together
    o: stream.Interface  # the layer's output, `latency` cycles after the slot that completes it

    latency = 3 + Narrow.latency

    def __init__(self, config: Config) -> None:
        self._config = config
        slots = layouts.flow(outputs_layout(config))
        super().__init__(
            {"descriptor": In(descriptor_layout(config)), "i": In(slots), "o": Out(slots)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        options, out = self.descriptor.options, self.o.payload
        slot, valid = register(m, self.i.payload, "arrived"), valid_chain(m, self.i.valid, 1)

        def larger(new: Value, old: Value, is_first: Value) -> Value:
            return Mux(is_first | below(old, new), new, old)

        def add(new: Value, old: Value, is_first: Value) -> Value:
            return masked(old, ~is_first) + _flip_top(new).as_signed()

        ends_pool = slot.position.ends_pool
        old = self._memory(m, "pool", slot.hidden[0].shape(), self.i.payload.index)
        highest = self._reduce(m, "pool", valid, slot, ends_pool, larger, old)
        pooled = layouts.signal(slot.shape(), "pooled")
        m.d.comb += [pooled.eq(register(m, slot, "slot")), pooled.hidden.eq(Cat(highest))]
        is_pooled = valid_chain(m, valid & ends_pool, 1, "is_pooled")

        ends_mean = pooled.position.last | ~options.mean
        wide = signed(formats.MEAN.bits + (self._config.activations - 1).bit_length())
        old = self._memory(m, "mean", wide, slot.index)
        sums = self._reduce(m, "mean", is_pooled, pooled, ends_mean, add, old)
        m.d.comb += [
            self.o.valid.eq(valid_chain(m, is_pooled & ends_mean, 1 + Narrow.latency)[-1]),
            out.eq(delay(m, pooled, 1 + Narrow.latency, "averaged")),
        ]
        for n, total in enumerate(sums):
            m.submodules[f"narrow_{n}"] = narrow = Narrow(wide, formats.MEAN_SHIFT, formats.MEAN)
            m.d.comb += [narrow.i.eq(total), narrow.shift.eq(options.mean_shift)]
            m.d.comb += out.hidden[n].eq(masked(_flip_top(narrow.o), out.live[n]))
        return m

    def _memory(self, m: Module, name: str, shape: Shape, coming: Value) -> tuple[Any, Any]:
        """A write port, and the running results of the slot that was ``coming`` a cycle ago."""
        config = self._config
        row = layouts.Row(shape, config.hidden_per_cycle)
        depth = ceil_div(config.pooled_neurons, row.length)
        m.submodules[name] = memory = lut_ram(
            row.size, depth, LUT_RAM if config.save_rams else None
        )
        write = memory.write_port()
        read = memory.read_port(transparent_for=[write])
        m.d.comb += read.addr.eq(coming)
        return write, row(read.data)

    def _reduce(
        self,
        m: Module,
        name: str,
        valid: Value,
        slot: Any,
        ends: Value,
        combine: Callable[[Value, Value, Value], Value],
        memory: tuple[Any, Any],
    ) -> list[Value]:
        """Each neuron's running result, a cycle later. It restarts after ``ends``."""
        write, old = memory
        is_first = Signal(name=f"first_of_{name}", init=1)
        new = layouts.signal(old.shape(), f"new_{name}")
        with m.If(valid & slot.last):
            m.d.sync += is_first.eq(ends)
        m.d.comb += [new[n].eq(combine(slot.hidden[n], old[n], is_first)) for n in range(len(old))]
        m.d.comb += [write.en.eq(valid), write.addr.eq(slot.index), write.data.eq(new)]
        return list(register(m, new, f"{name}_so_far"))


def _flip_top(value: Value) -> Value:
    """From an activation to its distance from ``ACTIVATION_MIDDLE``, or back."""
    return Cat(value[:-1], ~value[-1])
