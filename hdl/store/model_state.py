"""The registers that describe the loaded model. A soft reset does not change them."""

from typing import Any

from amaranth import Const, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.data import View
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ni1000.hdl.blocks import layouts
from ni1000.hdl.blocks.pipeline import register
from ni1000.hdl.store.contents import Contents
from ni1000.hdl.store.payloads import IMAGE_BYTE, layer_layout, place_layout, shape_layout
from ni1000.spec.config import Config
from ni1000.spec.words import WORD_BITS


class ModelState(wiring.Component):
    """The registers that describe what the memories hold.

    With a built-in model not even ``rst`` clears them, because it does not clear the memories.
    """

    replace: stream.Interface  # a new model's shape; from then on the old model is gone
    image: stream.Interface  # the new model's words; it keeps the last, which is the CRC
    commit: Signal  # pulses when the new model is whole
    stored: Signal  # pulses for each new neuron; once `loaded`, that also adds it to `shape`
    taught: stream.Interface  # a class that was learned; `shape` grows to include it
    shape: View  # the model's kind and sizes
    layer: View  # the head's neurons, if they begin at the start of each memory
    free: View  # the place of the next neuron; its `full` follows the rest by 1 or 2 cycles
    loaded: Signal  # there is a whole model
    crc: Signal  # the CRC-32 of the image that was loaded; learning does not change it
    # Only with layers:
    current: View  # the layer that `free` is in
    layer_stored: Signal  # with `stored`: the next neuron begins another layer

    def __init__(self, config: Config, contents: Contents) -> None:
        self._config, self._contents = config, contents
        layers = {"current": In(layer_layout(config)), "layer_stored": In(1)}
        super().__init__(
            {
                "replace": In(layouts.flow(shape_layout(config))),
                "image": In(layouts.flow(IMAGE_BYTE)),
                "commit": In(1),
                "stored": In(1),
                "taught": In(layouts.flow(range(config.classes))),
                "shape": Out(shape_layout(config)),
                "layer": Out(layer_layout(config)),
                "free": Out(place_layout(config)),
                "loaded": Out(1),
                "crc": Out(WORD_BITS),
                **(layers if config.layers else {}),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, state = self._config, self._contents.state
        m.d.comb += [
            self.layer[name].eq(self.shape[name]) for name in ("last_input", "last_neuron")
        ]
        if self._contents.fixed and not config.learns:
            for name, value in state.items():
                output = getattr(self, name)
                m.d.comb += output.eq(Const(value, output.shape()))
            return m
        shape, free, loaded, crc = (
            self._kept(m, name) for name in ("shape", "free", "loaded", "crc")
        )
        last_input, neurons = shape.last_input, free.neuron
        if config.layers:
            last_input = self.current.last_input
            before = self.current.first_slot << exact_log2(config.hidden_per_cycle)
            neurons = register(m, before + free.neuron, "all_neurons")
        chunks = register(m, last_input[exact_log2(config.unit_lanes) :] + 1, "chunks")
        next_row = free.row + chunks
        with m.If(self.stored):
            m.d.sync += free.neuron.eq(free.neuron + 1)
            with m.If(layouts.low_bits(free.neuron, config.units) == config.units - 1):
                m.d.sync += free.row.eq(next_row)
        if config.layers:
            with m.If(self.layer_stored):
                m.d.sync += [free.neuron.eq(0), free.row.eq(next_row)]

        if config.learns:
            m.d.sync += free.full.eq((neurons == config.neurons) | (next_row > config.weight_rows))
            with m.If(self.stored & loaded):
                m.d.sync += [shape.last_neuron.eq(free.neuron), shape.empty.eq(0)]
            with m.If(self.taught.valid & (self.taught.payload > shape.last_class)):
                m.d.sync += shape.last_class.eq(self.taught.payload)

        with m.If(self.replace.valid):
            m.d.sync += [shape.eq(self.replace.payload), free.eq(0), loaded.eq(0)]
        with m.If(self.commit):
            m.d.sync += loaded.eq(1)
        with m.If(self.image.valid):
            m.d.sync += crc.eq(self.image.payload.word)
        return m

    def describe(self, m: Module, datapath: Any) -> None:
        """Tell a datapath what its memories hold, and follow what it adds to them."""
        wiring.connect(m, datapath.taught, self.taught)
        names = ("shape", "free", "layer", *(["loaded"] if self._config.layers else []))
        m.d.comb += [getattr(datapath, name).eq(getattr(self, name)) for name in names]
        names = ("stored", *(["current", "layer_stored"] if self._config.layers else []))
        m.d.comb += [getattr(self, name).eq(getattr(datapath, name)) for name in names]

    def _kept(self, m: Module, name: str) -> Any:
        """The register behind an output."""
        output, state = getattr(self, name), self._contents.state
        kept = Signal(
            output.shape(), name=f"kept_{name}", init=state.get(name), reset_less=bool(state)
        )
        m.d.comb += output.eq(kept)
        return kept
