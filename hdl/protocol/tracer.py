"""The trace: each neuron's distances and activation, as words."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.data import View
from amaranth.lib.wiring import In, Out

from ni1000.hdl.blocks import layouts
from ni1000.hdl.blocks.credit import Credit
from ni1000.hdl.blocks.pipeline import valid_chain
from ni1000.hdl.blocks.queue import Queue
from ni1000.hdl.fabric.payloads import slot_layout
from ni1000.hdl.layers.payloads import activations_layout
from ni1000.hdl.protocol.payloads import BEAT
from ni1000.hdl.store.model_kind import runs
from ni1000.hdl.store.payloads import shape_layout
from ni1000.spec import packets
from ni1000.spec.config import Config
from ni1000.spec.kinds import Kind

GROUPS = 2


def _traces_plus(kind: Kind) -> bool:
    return "plus" in kind.answer.axes


class Tracer(wiring.Component):
    """Sends ``TRACE_FIRST`` for each neuron, and then ``plus`` if the model's kind reports it.

    It buffers only ``GROUPS`` groups and slows the fabric to match, so a trace needs no block RAM.
    """

    enable: Signal  # if clear, it sends nothing and always has room; change it only before a reset
    shape: View  # the loaded model's; it gives the kind
    room: Signal  # it can take one more whole group
    claim: Signal  # pulses as a group takes that room
    slots: stream.Interface  # the distances, from the fabric
    activations: stream.Interface  # from the head: one item for each slot, no earlier than the slot
    o: stream.Interface  # the trace's words; `last` ends each sample's
    of_layer: Signal  # only with layers: the slot is a layer's, so its trace has `plus`

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "enable": In(1),
                "shape": In(shape_layout(config)),
                "room": Out(1),
                "claim": In(1),
                "slots": In(layouts.flow(slot_layout(config))),
                "activations": In(layouts.flow(activations_layout(config))),
                "o": Out(stream.Signature(BEAT)),
                **({"of_layer": In(1)} if config.layers else {}),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, depth = self._config, GROUPS * self._config.group_slots
        m.submodules.free = free = Credit(GROUPS)
        queues = {}
        for name, source in (("slots", self.slots), ("activations", self.activations)):
            m.submodules[name] = queues[name] = fifo = Queue(source.payload.shape(), depth)
            m.d.comb += fifo.i.valid.eq(source.valid & self.enable)
            m.d.comb += fifo.i.payload.eq(source.payload)
        slot, activations = (fifo.o.payload for fifo in queues.values())

        place, second_word = Signal(layouts.index(config.hidden_per_cycle)), Signal()
        has_plus = runs(config, self.shape, _traces_plus)
        if config.layers:
            m.submodules.of_layer = of_layer = Queue(1, depth)
            m.d.comb += [
                of_layer.i.valid.eq(queues["slots"].i.valid),
                of_layer.i.payload.eq(self.of_layer),
            ]
            queues["of_layer"] = of_layer
            has_plus |= of_layer.o.payload
        ends_neuron = second_word | ~has_plus
        ends_slot = ends_neuron & ~Cat(slot.live[1:], 0).bit_select(place, 1)
        sent = self.o.valid & self.o.ready
        with m.If(sent):
            m.d.sync += second_word.eq(~ends_neuron)
            with m.If(ends_neuron):
                m.d.sync += place.eq(Mux(ends_slot, 0, place + 1))

        first_word = layouts.signal(layouts.word(packets.TRACE_FIRST), "first_word")
        # If no kind uses `plus`, do not read it: synthesis can then remove the lanes' second sum.
        plus = (
            slot.neurons[place].plus if config.layers or any(map(_traces_plus, config.kinds)) else 0
        )
        # The queues are popped a cycle late, to keep their high-fanout enable off the critical path
        # of the stream's handshake.
        spent = valid_chain(m, sent & ends_slot, 1, "spent")
        m.d.comb += [fifo.o.ready.eq(spent) for fifo in queues.values()]
        m.d.comb += free.give.eq(spent & slot.ends_group)
        m.d.comb += [
            first_word.minus.eq(slot.neurons[place].minus),
            first_word.activation.eq(activations[place]),
            self.o.valid.eq(queues["activations"].o.valid & ~spent),  # activations arrive last
            self.o.payload.data.eq(Mux(second_word, plus, first_word)),
            self.o.payload.last.eq(ends_slot & slot.last),
            self.room.eq(free.available),
            free.take.eq(self.claim & self.enable),
        ]
        return m
