"""The ring buffer between the hidden and output layers, and the output layer's schedule."""

from amaranth import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.data import View
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2, exact_log2

from ni1000.hdl.blocks import layouts
from ni1000.hdl.blocks.credit import Credit
from ni1000.hdl.blocks.pace import Pace
from ni1000.hdl.blocks.pipeline import ram, register
from ni1000.hdl.blocks.position import Position
from ni1000.hdl.heads.mlp import payloads
from ni1000.hdl.layers.payloads import activations_layout
from ni1000.hdl.store.payloads import shape_layout
from ni1000.spec.config import Config

# The least depth of the ring, in groups. It covers the groups that can be in the pipeline between
# the sequencer and here, so that even the smallest model does not wait for room.
MIN_GROUPS = 32
SAMPLES = 2


class HiddenBuffer(wiring.Component):
    """Replays each sample's activations in one *pass* for every ``classes_per_cycle`` classes.

    The first pass reads the activations as they arrive, and the last frees them. The ring holds two
    samples of the largest model, so the two layers can work on different samples at once.

    Pooling leaves no fixed number of activations for each group. So for a model with layers,
    ``room`` and ``claim`` count whole samples.
    """

    shape: View  # the loaded model's; it gives the numbers of slots and passes
    room: Signal  # the ring can take one more whole group
    claim: Signal  # takes that room; it pulses as the group starts in the fabric
    i: stream.Interface  # the activations of the groups that have claimed, a slot at a time
    answer_room: Signal  # the answer's buffer can take one more sample
    answer_claim: Signal  # takes that room; it pulses as a sample's first pass starts
    o: stream.Interface  # a step for each slot; passes end `classes_per_cycle` cycles apart or more

    latency = 2  # from a slot's activations to their step of the first pass

    def __init__(self, config: Config) -> None:
        self._config = config
        self._groups = max(SAMPLES << ceil_log2(config.groups), MIN_GROUPS)
        super().__init__(
            {
                "shape": In(shape_layout(config)),
                "room": Out(1),
                "claim": In(1),
                "i": In(layouts.flow(activations_layout(config))),
                "answer_room": In(1),
                "answer_claim": Out(1),
                "o": Out(layouts.flow(payloads.output_step(config))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, out, width = self._config, self.o.payload, self._config.classes_per_cycle
        depth = self._groups * config.group_slots
        m.submodules.memory = memory = ram(activations_layout(config), depth)
        m.submodules.free = free = Credit(self._groups)
        m.submodules.pace = pace = Pace(width)
        m.submodules.slot = slot = Position(config.slots)
        write, read = memory.write_port(), memory.read_port()

        # One bit more than an address, to tell a full ring from an empty one.
        head, tail, cursor = (Signal(range(2 * depth), name=n) for n in ("head", "tail", "cursor"))
        row = Signal(layouts.index(config.output_rows))
        # The highest class of the next pass.
        reach = Signal(range(config.classes + 2 * width), init=2 * width - 1)
        in_sample, step, reached = Signal(), Signal(), Signal()
        last = slot.at_last
        last_pass = reached | register(m, self.shape.last_class < width, "one_pass")
        ends_group = last | slot.o[: exact_log2(config.group_slots)].all()

        with m.If(self.i.valid):
            m.d.sync += head.eq(head + 1)
        with m.If(step):
            m.d.sync += [cursor.eq(cursor + 1), row.eq(row + 1), in_sample.eq(1)]
            with m.If(last & last_pass):
                m.d.sync += [tail.eq(cursor + 1), reach.eq(reach.init), row.eq(0), in_sample.eq(0)]
                m.d.sync += reached.eq(0)
            with m.Elif(last):
                m.d.sync += [cursor.eq(tail), reach.eq(reach + width)]
                m.d.sync += reached.eq(reach >= self.shape.last_class)
        m.d.sync += [self.o.valid.eq(step), free.give.eq(step & last_pass & ends_group)]

        m.d.comb += [
            step.eq((cursor != head) & (in_sample | self.answer_room) & (~last | pace.available)),
            slot.last.eq(self.shape.last_neuron[exact_log2(config.hidden_per_cycle) :]),
            slot.step.eq(step),
            pace.take.eq(step & last),
            self.answer_claim.eq(step & ~in_sample),
            self.room.eq(free.available),
            free.take.eq(self.claim),
            write.en.eq(self.i.valid),
            write.addr.eq(head),
            write.data.eq(self.i.payload),
            read.addr.eq(cursor),
            out.hidden.eq(read.data),
            out.row.eq(register(m, row, "step_row")),
            out.first.eq(register(m, slot.o == 0, "step_first")),
            out.last.eq(register(m, last, "step_last")),
        ]
        if config.layers:
            m.submodules.samples = samples = Credit(SAMPLES)
            m.d.sync += samples.give.eq(step & last_pass & last & self.shape.layered)
            with m.If(self.shape.layered):
                m.d.comb += [self.room.eq(samples.available), samples.take.eq(self.claim)]
                m.d.comb += free.take.eq(0)
                m.d.sync += free.give.eq(0)
        return m
