"""A dense layer, after the fabric: from distances to activations."""

from collections.abc import Callable
from typing import Any

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.data import View
from amaranth.lib.wiring import In, Out

from ni1000.hdl.blocks import layouts
from ni1000.hdl.blocks.pipeline import delay, masked, register, valid_chain
from ni1000.hdl.fabric.payloads import slot_layout
from ni1000.hdl.layers.gain import ApplyGain
from ni1000.hdl.layers.payloads import activations_layout, outputs_layout
from ni1000.hdl.layers.sigmoid import rectifier, sigmoid_for
from ni1000.hdl.layers.squarer import Squarer
from ni1000.hdl.store.payloads import records_layout, shape_layout
from ni1000.spec.config import Config


class DenseLayer(wiring.Component):
    """``sigmoid(bias + gain * (plus**2 - minus**2))`` for a slot a cycle, after ``latency_for``.

    A product of one distance adds the square of the input's norm, which a slot's neurons share.
    The padding after the last neuron gives zero, so it adds nothing in the output layer.
    """

    records: View  # each neuron's gain, shift and bias, `Squarer.latency` cycles after its slot
    i: stream.Interface  # the distances, up to a slot a cycle
    o: stream.Interface  # the activations in 256ths
    shape: View  # only with layers or `one_distance`: the loaded model's; it gives the product
    # Only with layers:
    rectifies: Signal  # use the rectifier in place of the sigmoid; steady during a layer
    outputs: View  # the payload of `o`, with its slot's place in the layer

    def __init__(self, config: Config, squarer: Callable[[Config], Any] = Squarer) -> None:
        self._config, self._squarer = config, squarer
        layers = (
            {"rectifies": In(1), "outputs": Out(outputs_layout(config))} if config.layers else {}
        )
        super().__init__(
            {
                "records": In(records_layout(config)),
                "i": In(layouts.flow(slot_layout(config))),
                "o": Out(layouts.flow(activations_layout(config))),
                **({"shape": In(shape_layout(config))} if layers or config.one_distance else {}),
                **layers,
            }
        )

    @staticmethod
    def latency_for(config: Config) -> int:
        sigmoid = sigmoid_for(config).latency
        return Squarer.latency + config.one_distance + ApplyGain.latency + sigmoid

    @staticmethod
    def multipliers(config: Config) -> int:
        """A squarer's and a gain's for each neuron of a slot, and one for the input's norm."""
        return 2 * config.hidden_per_cycle + config.one_distance

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, slot = self._config, self.i.payload
        latency, records = self.latency_for(config), self.records
        live = delay(m, slot.live, latency, "live")
        m.d.comb += self.o.valid.eq(valid_chain(m, self.i.valid, latency)[-1])
        if config.one_distance:
            norm = register(m, masked(slot.input_norm, self.shape.one_distance), "input_norm")
            squared_norm = register(m, norm * norm, "squared_norm")
            records = register(m, records, "later_records")
        for n in range(config.hidden_per_cycle):
            m.submodules[f"squarer_{n}"] = squarer = self._squarer(config)
            m.submodules[f"apply_gain_{n}"] = gain = ApplyGain(squarer.o.shape())
            m.submodules[f"sigmoid_{n}"] = sigmoid = sigmoid_for(config)(gain.o.shape())
            squares: Value = squarer.o
            hidden: Value = sigmoid.o
            if config.one_distance:
                squares = register(m, squares + squared_norm, f"squares_{n}", squares.shape())
            if config.layers:
                line = delay(m, rectifier(m, gain.o, f"z_{n}"), sigmoid.latency - 1, f"line_{n}")
                hidden = Mux(self.rectifies, line, hidden)
            m.d.comb += [
                squarer.i.eq(slot.neurons[n]),
                gain.squares.eq(squares),
                gain.neuron.eq(records[n]),
                sigmoid.i.eq(gain.o),
                self.o.payload[n].eq(masked(hidden, live[n])),
            ]
        if config.layers:
            m.d.comb += [self.outputs.hidden.eq(self.o.payload), self.outputs.live.eq(live)]
            for name in ("index", "last", "position"):
                m.d.comb += self.outputs[name].eq(delay(m, slot[name], latency, name))
        return m
