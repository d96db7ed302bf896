"""Routing the words of an image to their memories, by its family's declared layout."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.data import View
from amaranth.lib.wiring import In, Out

from ni1000.hdl.blocks import layouts
from ni1000.hdl.store.contents import EMPTY, Contents
from ni1000.hdl.store.loader_states import States, state_of
from ni1000.hdl.store.model_kind import runs_family
from ni1000.hdl.store.payloads import (
    IMAGE_BYTE,
    LOAD_PROGRESS,
    SECTION,
    fields_layout,
    output_weights_layout,
    place_layout,
    record_bits,
    settings_layout,
    shape_layout,
)
from ni1000.spec.config import Config
from ni1000.spec.shape import Per
from ni1000.spec.words import WORD_BITS


class Loader(wiring.Component):
    """Takes an image after its shape and table, a byte a cycle, and sends each part to its memory.

    It is one state machine, with a state for each vector and word that the core's families declare.
    It never stalls. A reset returns it to the start of an image.
    """

    # the image's, but with the inputs and neurons of the layer that is being loaded; it must be
    # valid from the cycle after the reset
    shape: View
    free: View  # the neuron that is being loaded
    i: stream.Interface  # the image after its shape, with its CRC
    progress: View  # whether the image is complete, too long or illegal; a cycle after each byte
    settings: View  # each family's settings; no reset clears them
    weights: stream.Interface  # the words of each neuron's vector, for the front end
    records: stream.Interface  # each neuron's record, after its vector
    output_weights: stream.Interface  # each class's weights, a slot at a time
    class_records: stream.Interface  # each class's record, after its weights
    section: Any  # only with a front end: its memory
    # Only with layers:
    at_last: Signal  # the layer that is being loaded is the last
    ends_layer: Signal  # pulses with a layer's last record; end no word until `shape` has changed

    def __init__(self, config: Config, contents: Contents = EMPTY) -> None:
        self._config, self._contents = config, contents
        class_bits = max(fields_layout(config, f, Per.CLASS).size for f in config.families)
        self._has_output_layer = class_bits > 0
        super().__init__(
            {
                "shape": In(shape_layout(config)),
                "free": In(place_layout(config)),
                "i": In(layouts.flow(IMAGE_BYTE)),
                "progress": Out(LOAD_PROGRESS),
                "settings": Out(settings_layout(config)),
                "weights": Out(layouts.flow(WORD_BITS)),
                "records": Out(layouts.flow(record_bits(config))),
                "output_weights": Out(
                    layouts.flow(layouts.sequence(output_weights_layout(config)))
                ),
                "class_records": Out(layouts.flow(max(class_bits, 1))),
                **({"at_last": In(1), "ends_layer": Out(1)} if config.layers else {}),
                **({"section": Out(SECTION)} if config.coefficients else {}),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, families = self._config, self._config.families
        states = States(m, self, config, self._contents, self._has_output_layer)
        with m.FSM():
            if config.coefficients:
                states.add_front_end("start" if config.layers else "family")
            if config.layers:
                states.add_layers()
            if len(families) > 1 or config.layers or config.coefficients:
                with m.State("family"):
                    for family in families:
                        with m.If(runs_family(config, self.shape, family)):
                            m.next = state_of(family, Per.ONCE, 0)
            for family in families:
                states.add_family(family)
            with m.State("crc"), m.If(states.ends_word):
                m.d.sync += self.progress.complete.eq(1)
                m.next = "complete"
            with m.State("complete"), m.If(self.i.valid):
                m.d.sync += self.progress.excess.eq(1)
        states.finish()
        return m
