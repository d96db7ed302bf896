"""The path from a layer's activations back to the fabric.

a sample's words ──┐
                   ↓
──→ pooling ──→ ring ──→ stitcher ──→ patches, for the fabric
      │            ↑
      ↓         scanner ←── origins ←── runner
to an output layer
"""

from amaranth import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.data import View
from amaranth.lib.wiring import In, Out, connect, flipped

from ni1000.hdl.blocks import layouts
from ni1000.hdl.blocks.pipeline import delay, register, valid_chain
from ni1000.hdl.front_end.payloads import vector_chunk_layout, word_layout
from ni1000.hdl.layers.patches.origins import Origins
from ni1000.hdl.layers.patches.ring import Ring
from ni1000.hdl.layers.patches.scanner import Scanner
from ni1000.hdl.layers.patches.stitcher import Stitcher
from ni1000.hdl.layers.payloads import activations_layout, outputs_layout
from ni1000.hdl.layers.pooling import Pooling
from ni1000.hdl.layers.to_lanes import ToLanes
from ni1000.hdl.store.descriptor import descriptor_layout
from ni1000.spec.config import Config


class Loop(wiring.Component):
    """Keeps a sample and each layer's output, and cuts the next layer's patches out of them."""

    descriptor: View  # of the layer that is running
    largest: Signal  # the largest magnitude that the model's bits allow
    start: Signal  # from the runner: cut out a layer's patches
    turn: Signal  # from the runner, to the ring
    words: stream.Interface  # a sample's values; send none while a layer runs
    vacant: Signal  # the fabric's input buffer has room for a vector
    reserve: Signal  # takes that room
    patches: stream.Interface  # the chunks of each patch
    i: stream.Interface  # the activations at each patch's position
    outputs: stream.Interface  # the layer's output, `Pooling.latency` cycles after them
    ended: Signal  # pulses as the layer's last output goes into the ring

    # From `start` to the first patch's first beat, and from any beat to the stitcher's output.
    start_latency = Origins.latency
    patch_latency = Scanner.latency + Ring.latency + Stitcher.latency
    output_latency = Pooling.latency + ToLanes.latency + 1  # from the last activation to `ended`

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "descriptor": In(descriptor_layout(config)),
                "largest": In(config.bits - 1),
                **{name: In(1) for name in ("start", "turn", "vacant")},
                "words": In(layouts.flow(word_layout(config))),
                "reserve": Out(1),
                "patches": Out(layouts.flow(vector_chunk_layout(config))),
                "i": In(layouts.flow(outputs_layout(config))),
                "outputs": Out(layouts.flow(activations_layout(config))),
                "ended": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config = self._config
        m.submodules.origins = origins = Origins(config)
        m.submodules.scanner = scanner = Scanner(config)
        m.submodules.ring = ring = Ring(config)
        m.submodules.stitcher = stitcher = Stitcher(config)
        m.submodules.pooling = pooling = Pooling(config)
        connect(m, origins.o, scanner.i)
        connect(m, scanner.o, ring.reads)
        connect(m, ring.o, stitcher.i)
        connect(m, stitcher.o, flipped(self.patches))
        connect(m, flipped(self.i), pooling.i)

        slot = pooling.o.payload
        is_output = valid_chain(m, pooling.o.valid, ToLanes.latency)[-1]
        new = layouts.signal(ring.i.payload.shape(), "new")
        for n, hidden in enumerate(slot.hidden):
            m.submodules[f"to_lanes_{n}"] = to_lanes = ToLanes(config)
            m.d.comb += [to_lanes.largest.eq(self.largest), to_lanes.i.eq(hidden)]
            m.d.comb += new.values[n].eq(to_lanes.o)
        m.d.comb += new.live.eq(delay(m, slot.live, ToLanes.latency, "live"))
        with m.If(self.words.valid):
            m.d.comb += [new[name].eq(self.words.payload[name]) for name in ("values", "live")]
        is_last = delay(m, slot.last & slot.position.last, ToLanes.latency, "is_last")
        m.d.sync += [
            ring.i.valid.eq(is_output | self.words.valid),
            self.ended.eq(is_output & is_last),
        ]

        m.d.comb += [block.descriptor.eq(self.descriptor) for block in (origins, scanner, pooling)]
        m.d.comb += [
            ring.i.payload.eq(register(m, new, "appended")),
            ring.turn.eq(self.turn),
            origins.start.eq(self.start),
            scanner.vacant.eq(self.vacant),
            self.reserve.eq(scanner.reserve),
            self.outputs.valid.eq(pooling.o.valid),
            self.outputs.payload.eq(slot.hidden),
        ]
        return m
