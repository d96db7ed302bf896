"""The output layer: a true dot product."""

from amaranth import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.data import View
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ni1000.hdl import layouts
from ni1000.hdl.blocks.dealt_memory import DealtMemory
from ni1000.hdl.blocks.pipeline import adder_tree, delay, masked, register, valid_chain
from ni1000.hdl.blocks.serialiser import Serialiser
from ni1000.hdl.contents import Contents
from ni1000.spec import formats
from ni1000.spec.config import Config

BIAS = layouts.number(formats.OUTPUT_BIAS)


def slot_weights(config: Config) -> layouts.Row:
    """One class's weights for the hidden units of one slot."""
    return layouts.Row(layouts.number(formats.OUTPUT_WEIGHT), config.hidden_per_cycle)


class OutputLayer(wiring.Component):
    """``output_bias + sum(output_weights * hidden)``, exactly, for each class in turn.

    Each pass on ``i`` serves ``classes_per_cycle`` classes, and passes must end at least that many
    cycles apart. ``weights`` and ``biases`` store a record for each class during a load.
    """

    shape: View
    weights: stream.Interface
    biases: stream.Interface
    i: stream.Interface
    o: stream.Interface

    def __init__(self, config: Config, contents: Contents) -> None:
        self._config, self._contents, self._relays = config, contents, config.relays
        super().__init__(
            {
                "shape": In(layouts.model_shape(config)),
                "weights": In(layouts.flow(layouts.sequence(slot_weights(config)))),
                "biases": In(layouts.flow(layouts.sequence(BIAS))),
                "i": In(layouts.flow(layouts.output_step(config))),
                "o": Out(layouts.flow(layouts.sequence(layouts.class_sum(config)))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, step, width = self._config, self.i.payload, self._config.classes_per_cycle
        class_sum = layouts.class_sum(config)
        m.submodules.alpha = alpha = DealtMemory(
            slot_weights(config), width, config.output_rows, self._contents.output_weights
        )
        m.submodules.alpha_0 = alpha_0 = DealtMemory(
            BIAS, 1, config.classes, self._contents.output_biases
        )
        m.submodules.classes = classes = Serialiser(class_sum, width, config.classes)
        # This one only counts. It runs ahead, so that each bias is fetched in time for its sum.
        m.submodules.ahead = ahead = Serialiser(1, width, config.classes)
        wiring.connect(m, wiring.flipped(self.weights), alpha.i)
        wiring.connect(m, wiring.flipped(self.biases), alpha_0.i)

        # A pass pauses while it waits for the fabric. Zero activations keep its sums still.
        fetched, valid = register(m, step.hidden, "fetched"), valid_chain(m, self.i.valid, 1)
        to_factors = alpha.latency + self._relays
        weights = delay(m, alpha.o, self._relays, "factors")
        hidden = [
            delay(m, masked(value, valid), to_factors - 1, f"hidden_{n}")
            for n, value in enumerate(fetched)
        ]
        to_sum = to_factors + 1 + exact_log2(config.hidden_per_cycle)
        keep = delay(m, ~step.first, to_sum, "keep")
        for k in range(width):
            products = [
                register(m, weights[k][n] * hidden[n], f"product_{k}_{n}")
                for n in range(config.hidden_per_cycle)
            ]
            total = Signal(class_sum, name=f"total_{k}", reset_less=True)
            m.d.sync += total.eq(masked(total, keep) + adder_tree(m, products, f"sum_{k}"))
            m.d.comb += classes.i.payload[k].eq(total)

        one = classes.o.payload
        summed = valid_chain(m, self.i.valid & step.last, to_sum + 1, "summed")
        m.d.comb += [
            alpha.row.eq(step.row),
            classes.i.valid.eq(summed[-1]),
            ahead.i.valid.eq(summed[-1 - alpha_0.latency]),
            ahead.last_index.eq(self.shape.last_class),
            classes.last_index.eq(self.shape.last_class),
            alpha_0.row.eq(ahead.o.payload.index),
            self.o.valid.eq(valid_chain(m, classes.o.valid, 1, "leaving")),
            self.o.payload.data.eq(register(m, one.data + alpha_0.o[0], "biased", class_sum)),
            self.o.payload.last.eq(register(m, one.last, "last")),
        ]
        return m
