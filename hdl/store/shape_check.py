"""Whether a model fits, decided before a load touches any memory."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.data import View
from amaranth.lib.wiring import In, Out, connect, flipped
from amaranth.utils import exact_log2

from ni1000.hdl.blocks import layouts
from ni1000.hdl.blocks.pipeline import register
from ni1000.hdl.store.descriptor import draft_port
from ni1000.hdl.store.payloads import of_family, runs, shape_layout
from ni1000.hdl.store.planner import Planner
from ni1000.spec import formats, packets
from ni1000.spec.config import Config
from ni1000.spec.layer_table import CELL_BITS
from ni1000.spec.packets import Structure
from ni1000.spec.words import WORD_BITS


def _split_kind(config: Config, kind: Value) -> tuple[Value, Value, Value]:
    """An image's ``kind`` without the ``Structure`` bits that the core knows, and those two bits."""
    known = Structure.LAYERS * bool(config.layers) | Structure.ONE_DISTANCE * config.one_distance
    layered, one_distance = (
        kind[bit.bit_length() - 1] for bit in (Structure.LAYERS, Structure.ONE_DISTANCE)
    )
    return kind & ~int(known) if known else kind, layered, one_distance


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
        has_output_layer = runs(config, shape, lambda kind: kind.family.layout.has_output_layer)
        legal = self._take_sizes(m)

        # Both count down, and stop as soon as they are negative.
        most_rows = max(config.weight_rows, config.output_rows)
        rows = Signal(range(-max(config.chunks, config.slots), most_rows + 1), reset_less=True)
        longest = max(config.groups, config.classes)
        left = Signal(range(-config.classes_per_cycle, longest), reset_less=True)
        chunks_less_one = shape.last_input[exact_log2(config.unit_lanes) :]
        slots_less_one = shape.last_neuron[exact_log2(config.hidden_per_cycle) :]
        planner = self._planner(m) if config.layers else None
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
        slot_bits, fits = exact_log2(config.hidden_per_cycle), Signal(2)
        last_feature = (found.output_slots << slot_bits) - 1
        last_neuron = Mux(
            has_output_layer, last_feature, (found.slots << slot_bits) + shape.last_neuron
        )
        with m.State("table"):
            m.d.sync += fits.eq(
                Cat(found.outputs == shape.last_input + 1, last_neuron < config.neurons)
            )
            with m.If(planner.failed):
                m.next = "misfit"
            with m.Elif(planner.done):
                m.next = "head"
        with m.State("head"):
            m.d.sync += [
                shape.last_value.eq(found.values - 1),
                shape.last_channel.eq(found.channels - 1),
            ]
            m.d.sync += rows.eq(config.weight_rows - found.rows)
            with m.If(has_output_layer):  # it has no neurons, so no group to count
                m.d.sync += [shape.last_neuron.eq(last_feature), left.eq(-1)]
            m.next = "misfit"
            with m.If(fits.all()):
                m.next = "weights"

    def _take_sizes(self, m: Module) -> Value:
        """Register the shape, and return whether each size is within its own limits."""
        config, shape = self._config, self.o
        first = layouts.word(packets.SHAPE_FIRST)(self.word)
        second = layouts.word(packets.SHAPE_SECOND)(self.word)
        first_legal, second_legal = Signal(), Signal()
        known, (number, layered, one_distance) = [], _split_kind(config, first.kind)
        for kind in config.kinds:
            low, high = kind.neighbour_limits(config.neighbours)
            known.append((number == kind) & first.neighbours.matches(*range(low, high + 1)))
            if config.one_distance and not kind.family.layout.has_output_layer:
                known[-1] &= layered | ~one_distance
        first_checks = Cat(
            Cat(known).any(),
            first.bits.matches(*range(formats.MIN_BITS, config.bits + 1)),
            (first.inputs != 0) & (first.inputs <= config.inputs),
        )
        first_checks = register(m, first_checks, "first_checks")
        may_be_empty = runs(config, shape, lambda kind: kind.family.least_neurons == 0)
        if config.layers:
            may_be_empty |= shape.layered
        least_classes = {family: Const(family.least_classes) for family in config.families}
        empty = register(m, (second.neurons == 0) & may_be_empty, "is_empty")
        second_checks = Cat(
            ((second.neurons != 0) | may_be_empty) & (second.neurons <= config.neurons),
            (second.classes >= of_family(config, shape, least_classes))
            & (second.classes <= config.classes),
        )
        if config.layers:
            has_output_layer = runs(config, shape, lambda kind: kind.family.layout.has_output_layer)
            has_no_neurons = shape.layered & has_output_layer
            second_checks = Cat(second_checks, ~has_no_neurons | (second.neurons == 0))
        second_checks = register(m, second_checks, "second_checks")
        with m.If(self.first):
            m.d.sync += [
                shape.last_input.eq(first.inputs - 1),
                shape.neighbours.eq(first.neighbours),
            ]
            m.d.sync += [shape.largest[n].eq(first.bits > n + 1) for n in range(config.bits - 1)]
            m.d.sync += [shape.kind[kind].eq(number == kind) for kind in config.kinds]
            m.d.sync += [shape.layered.eq(layered)] if config.layers else []
            m.d.sync += [shape.one_distance.eq(one_distance)] if config.one_distance else []
            m.d.sync += first_legal.eq(first_checks.all())
        with m.If(self.second):
            m.d.sync += [
                shape.last_neuron.eq(Mux(empty, 0, second.neurons - 1)),
                shape.empty.eq(empty),
            ]
            m.d.sync += shape.last_class.eq(second.classes - 1)
            m.d.sync += second_legal.eq(second_checks.all())
        return first_legal & second_legal
