"""The first two words of an image, as the fields of a shape."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value

from ni1000.hdl.blocks import layouts
from ni1000.hdl.blocks.pipeline import register
from ni1000.hdl.store.model_kind import of_family, runs, runs_output_layer
from ni1000.spec import formats, packets
from ni1000.spec.config import Config
from ni1000.spec.packets import Structure


def take_sizes(m: Module, config: Config, check: Any) -> Value:
    """Decode the two words into a ``ShapeCheck``'s ``o``. Return whether every size is in range."""
    shape = check.o
    first = layouts.word(packets.SHAPE_FIRST)(check.word)
    second = layouts.word(packets.SHAPE_SECOND)(check.word)
    first_legal, second_legal = Signal(), Signal()
    known, (number, layered, one_distance, front_end) = [], _split_kind(config, first.kind)
    for kind in config.kinds:
        low, high = kind.neighbour_limits(config.neighbours)
        known.append((number == kind) & first.neighbours.matches(*range(low, high + 1)))
        if config.one_distance and not kind.family.layout.has_output_layer:
            known[-1] &= layered | ~one_distance
        if not config.two_distances and kind.family.layout.has_output_layer:
            known[-1] &= one_distance
        elif not config.two_distances and config.layers:
            known[-1] &= ~layered | one_distance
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
        has_output_layer = runs_output_layer(config, shape)
        has_no_neurons = shape.layered & has_output_layer
        second_checks = Cat(second_checks, ~has_no_neurons | (second.neurons == 0))
    second_checks = register(m, second_checks, "second_checks")
    with m.If(check.first):
        m.d.sync += [
            shape.last_input.eq(first.inputs - 1),
            shape.neighbours.eq(first.neighbours),
        ]
        m.d.sync += [shape.largest[n].eq(first.bits > n + 1) for n in range(config.bits - 1)]
        m.d.sync += [shape.kind[kind].eq(number == kind) for kind in config.kinds]
        m.d.sync += [shape.layered.eq(layered)] if config.layers else []
        m.d.sync += [shape.one_distance.eq(one_distance)] if config.one_distance else []
        m.d.sync += [shape.front_end.eq(front_end)] if config.coefficients else []
        m.d.sync += first_legal.eq(first_checks.all())
    with m.If(check.second):
        m.d.sync += [
            shape.last_neuron.eq(Mux(empty, 0, second.neurons - 1)),
            shape.empty.eq(empty),
        ]
        m.d.sync += shape.last_class.eq(second.classes - 1)
        m.d.sync += second_legal.eq(second_checks.all())
    return first_legal & second_legal


def _split_kind(config: Config, kind: Value) -> tuple[Value, ...]:
    """An image's ``kind`` less the ``Structure`` bits that the core knows, and those three bits."""
    known = Structure.LAYERS * bool(config.layers) | Structure.ONE_DISTANCE * config.one_distance
    known |= Structure.FRONT_END * bool(config.coefficients)
    bits = (Structure.LAYERS, Structure.ONE_DISTANCE, Structure.FRONT_END)
    return kind & ~int(known) if known else kind, *(kind[bit.bit_length() - 1] for bit in bits)
