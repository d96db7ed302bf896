"""Whether a model fits, decided before a load touches any memory."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.data import View
from amaranth.lib.wiring import In, Out, connect, flipped
from amaranth.utils import exact_log2

from ni1000.hdl.blocks import layouts
from ni1000.hdl.blocks.pipeline import register
from ni1000.hdl.store.descriptor import draft_port
from ni1000.hdl.store.model_kind import runs_output_layer
from ni1000.hdl.store.payloads import last_value, shape_layout
from ni1000.hdl.store.planner import Planner
from ni1000.hdl.store.sizes import take_sizes
from ni1000.spec.config import Config
from ni1000.spec.front_end import HISTORY_SLACK
from ni1000.spec.layer_table import CELL_BITS
from ni1000.spec.words import WORD_BITS


class ShapeCheck(wiring.Component):
    """Checks that a model fits the core, as ``Config.misfit`` does in software.

    To avoid a multiplier, it counts the rows of memory by repeated subtraction. That takes a cycle
    for each group of neurons, and one for each pass of the output layer. A ``Planner`` checks
    the table of any layers first.
    """

    word: Signal  # a word of the shape; it must be valid from the cycle before its pulse
    first: Signal  # pulses when `word` is the image's first word
    second: Signal  # pulses when it is the second, which starts the check
    fits: Signal  # pulses at the end of the check, if the model fits
    misfit: Signal  # pulses instead, if it does not
    o: View  # the shape; valid with `fits`
    # Only with layers. Reset it before each image, as a table can be cut short.
    cells: stream.Interface  # the table's cells
    more: Signal  # pulses when it can take one more word of the table
    draft: Any  # where the table goes

    def __init__(self, config: Config) -> None:
        self._config = config
        layers = {
            "cells": In(layouts.flow(CELL_BITS)),
            "more": Out(1),
            "draft": Out(draft_port(config)),
        }
        super().__init__(
            {
                "word": In(WORD_BITS),
                "first": In(1),
                "second": In(1),
                "fits": Out(1),
                "misfit": Out(1),
                "o": Out(shape_layout(config)),
                **(layers if config.layers else {}),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, shape = self._config, self.o
        has_output_layer = runs_output_layer(config, shape)
        legal = take_sizes(m, config, self)

        # Both count down, and stop as soon as they are negative.
        most_rows = max(config.weight_rows, config.output_rows)
        rows = Signal(range(-max(config.chunks, config.slots), most_rows + 1), reset_less=True)
        longest = max(config.groups, config.classes)
        left = Signal(range(-config.classes_per_cycle, longest), reset_less=True)
        chunks_less_one = shape.last_input[exact_log2(config.unit_lanes) :]
        slots_less_one = shape.last_neuron[exact_log2(config.hidden_per_cycle) :]
        planner = self._planner(m) if config.layers else None
        if config.coefficients:
            most = config.history - HISTORY_SLACK
            is_long = register(m, shape.front_end & (last_value(shape) >= most), "is_long")
        with m.FSM():
            with m.State("idle"), m.If(self.second):
                m.next = "sizes"
            with m.State("sizes"):
                m.d.sync += rows.eq(config.weight_rows)
                m.d.sync += left.eq(shape.last_neuron[exact_log2(config.units) :])
                m.next = "misfit"
                with m.If(legal):
                    m.next = "weights"
                    if planner:
                        m.d.sync += [
                            shape.last_value.eq(shape.last_input),
                            shape.last_channel.eq(shape.last_neuron),
                        ]
                        with m.If(shape.layered):
                            m.d.comb += self.more.eq(1)
                            m.next = "table"
            if planner:
                self._add_table(m, planner, has_output_layer, rows, left)
            with m.State("weights"):
                m.d.sync += [rows.eq(rows - chunks_less_one - 1), left.eq(left - 1)]
                with m.If(rows[-1]):
                    m.next = "misfit"
                with m.Elif(left[-1]):
                    m.d.sync += [rows.eq(config.output_rows), left.eq(shape.last_class)]
                    m.next = "fits"
                    with m.If(has_output_layer):
                        m.next = "output weights"
            with m.State("output weights"):
                m.d.sync += rows.eq(rows - slots_less_one - 1)
                m.d.sync += left.eq(left - config.classes_per_cycle)
                with m.If(rows[-1]):
                    m.next = "misfit"
                with m.Elif(left[-1]):
                    m.next = "fits"
            with m.State("fits"):
                m.d.comb += self.fits.eq(1)
                if config.coefficients:
                    m.d.comb += [self.fits.eq(~is_long), self.misfit.eq(is_long)]
                m.next = "idle"
            with m.State("misfit"):
                m.d.comb += self.misfit.eq(1)
                m.next = "idle"
        return m

    def _planner(self, m: Module) -> Planner:
        m.submodules.planner = planner = Planner(self._config)
        connect(m, flipped(self.cells), planner.i)
        connect(m, planner.draft, flipped(self.draft))
        m.d.comb += self.more.eq(planner.more)
        return planner

    def _add_table(
        self, m: Module, planner: Planner, has_output_layer: Value, rows: Signal, left: Signal
    ) -> None:
        """Add the states that wait for the planner, and check the head against what it leaves."""
        config, shape, found = self._config, self.o, planner.results
        width, fits = config.hidden_per_cycle, Signal(2)
        last_feature = found.last_output_slot << exact_log2(width) | width - 1
        after_layers = (found.slots << exact_log2(width)) + shape.last_neuron
        last_neuron = register(m, Mux(has_output_layer, last_feature, after_layers), "last_neuron")
        with m.State("table"):
            is_chained = found.last_output == shape.last_input
            m.d.sync += fits.eq(Cat(is_chained, last_neuron < config.neurons))
            with m.If(planner.failed):
                m.next = "misfit"
            with m.Elif(planner.done):
                m.next = "head"
        with m.State("head"):
            m.d.sync += [shape[name].eq(found[name]) for name in ("last_value", "last_channel")]
            m.d.sync += rows.eq(found.free_rows)
            with m.If(has_output_layer):  # it has no neurons, so no group to count
                m.d.sync += [shape.last_neuron.eq(last_feature), left.eq(-1)]
            m.next = "misfit"
            with m.If(fits.all()):
                m.next = "weights"
