"""The output layer: an ordinary dot product, with multipliers."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.data import View
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ni1000.hdl.blocks import layouts
from ni1000.hdl.blocks.dealt_memory import DealtMemory
from ni1000.hdl.blocks.pipeline import LUT_RAM, adder_tree, delay, masked, register, valid_chain
from ni1000.hdl.blocks.serialiser import Serialiser
from ni1000.hdl.heads.mlp import payloads
from ni1000.hdl.store.contents import EMPTY, Contents
from ni1000.hdl.store.payloads import (
    output_memory,
    output_weights_layout,
    shape_layout,
    shared_record_bits,
)
from ni1000.spec import formats
from ni1000.spec.config import Config

BIAS = layouts.number(formats.OUTPUT_BIAS)


class OutputLayer(wiring.Component):
    """``output_bias + sum(output_weights * hidden)``, exactly, for each class in turn.

    Each pass over the activations computes ``classes_per_cycle`` classes. The weights and biases
    are in memories here, which a load fills.
    """

    shape: View  # the loaded model's; it gives the number of classes
    # in a load: each class's weights, a slot at a time; `last` ends a class's
    weights: stream.Interface
    biases: stream.Interface  # in a load: each class's bias, with `last` set
    i: stream.Interface  # the steps; passes must end `classes_per_cycle` cycles apart or more
    o: stream.Interface  # a sum a cycle, from `latency_for` after each pass; `last` ends a sample's
    storage: Any  # only if the store keeps the weights: their memory

    def __init__(self, config: Config, contents: Contents = EMPTY, relayed: bool = False) -> None:
        """``relayed`` puts a register before the multipliers, even if the core has no relays."""
        self._config, self._contents, self._relays = config, contents, max(config.relays, relayed)
        self._is_shared = bool(shared_record_bits(config))
        super().__init__(
            {
                "shape": In(shape_layout(config)),
                "weights": In(layouts.flow(layouts.sequence(output_weights_layout(config)))),
                "biases": In(layouts.flow(layouts.sequence(BIAS))),
                "i": In(layouts.flow(payloads.output_step(config))),
                "o": Out(layouts.flow(layouts.sequence(payloads.class_sum(config)))),
                **({"storage": Out(output_memory(config).port)} if self._is_shared else {}),
            }
        )

    @staticmethod
    def latency_for(config: Config) -> int:
        """From a pass's last step to its first class's sum."""
        products = DealtMemory.latency + config.relays + 1
        totals = products + exact_log2(config.hidden_per_cycle) + 1
        return totals + Serialiser.latency + 1  # the last cycle adds the bias

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, step, width = self._config, self.i.payload, self._config.classes_per_cycle
        class_sum = payloads.class_sum(config)
        m.submodules.alpha = alpha = DealtMemory(
            *output_memory(config, self._contents.output_weights),
            config.split_memories,
            outside=self._is_shared,
        )
        if self._is_shared:
            wiring.connect(m, alpha.storage, wiring.flipped(self.storage))
        style = LUT_RAM if config.save_rams else None
        m.submodules.alpha_0 = alpha_0 = DealtMemory(
            BIAS, 1, config.classes, self._contents.class_records, style=style
        )
        m.submodules.classes = classes = Serialiser(class_sum, width, config.classes)
        # This serialiser carries no data. It counts classes early, so that each bias is read in
        # time for its sum.
        m.submodules.ahead = ahead = Serialiser(1, width, config.classes)
        wiring.connect(m, wiring.flipped(self.weights), alpha.i)
        wiring.connect(m, wiring.flipped(self.biases), alpha_0.i)

        # A pass has gaps while it waits for the fabric. The activations are zero in those cycles,
        # so the accumulators need no enable.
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
