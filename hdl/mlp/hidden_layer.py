"""From distances to hidden activations."""

from amaranth import Module
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ni1000.hdl import layouts
from ni1000.hdl.blocks.banked_memory import BankedMemory
from ni1000.hdl.blocks.pipeline import delay, masked, valid_chain
from ni1000.hdl.mlp.gain import ApplyGain
from ni1000.hdl.mlp.sigmoid import Sigmoid
from ni1000.hdl.mlp.squarer import Squarer
from ni1000.spec import packets
from ni1000.spec.config import Config

NEURON = layouts.word(packets.MLP_NEURON)


class HiddenLayer(wiring.Component):
    """``sigmoid(bias + gain * (plus**2 - minus**2))`` for a slot a cycle, in ``latency`` cycles.

    Padding gives zero, so it adds nothing to the output layer. ``neurons`` stores each unit's
    gain, shift and bias during a load.
    """

    neurons: stream.Interface
    i: stream.Interface
    o: stream.Interface

    latency = Squarer.latency + ApplyGain.latency + Sigmoid.latency

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "neurons": In(layouts.flow(layouts.sequence(NEURON))),
                "i": In(layouts.flow(layouts.slot(config))),
                "o": Out(layouts.flow(layouts.activations(config))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, slot = self._config, self.i.payload
        m.submodules.memory = memory = BankedMemory(NEURON, config.hidden_per_cycle, config.slots)
        wiring.connect(m, wiring.flipped(self.neurons), memory.i)
        live = delay(m, slot.live, self.latency, "live")
        m.d.comb += [
            memory.row.eq(delay(m, slot.index, Squarer.latency - memory.latency, "index")),
            self.o.valid.eq(valid_chain(m, self.i.valid, self.latency)[-1]),
        ]
        for n in range(config.hidden_per_cycle):
            m.submodules[f"squarer_{n}"] = squarer = Squarer(config)
            m.submodules[f"apply_gain_{n}"] = gain = ApplyGain(squarer.o.shape())
            m.submodules[f"sigmoid_{n}"] = sigmoid = Sigmoid(gain.o.shape())
            m.d.comb += [
                squarer.i.eq(slot.neurons[n]),
                gain.squares.eq(squarer.o),
                gain.neuron.eq(memory.o[n]),
                sigmoid.i.eq(gain.o),
                self.o.payload[n].eq(masked(sigmoid.o, live[n])),
            ]
        return m
