"""The interface of every head."""

from abc import abstractmethod
from importlib import import_module
from typing import Any, ClassVar

from amaranth import Signal
from amaranth.lib import stream, wiring
from amaranth.lib.data import View
from amaranth.lib.wiring import In, Out

from ni1000.hdl.blocks import layouts
from ni1000.hdl.fabric.payloads import slot_layout
from ni1000.hdl.layers.payloads import activations_layout
from ni1000.hdl.product import CITY_BLOCK, Product
from ni1000.hdl.protocol.payloads import BEAT, SECTIONS, lesson_layout
from ni1000.hdl.store.contents import EMPTY, Contents
from ni1000.hdl.store.payloads import (
    fields_layout,
    output_memory,
    output_weights_layout,
    record_bits,
    record_write_layout,
    records_layout,
    shape_layout,
    shared_record_bits,
)
from ni1000.spec.config import Config
from ni1000.spec.family import Family
from ni1000.spec.shape import Per, Shape


class Head(wiring.Component):
    """Turns the fabric's distances into the words that its family's answer layout declares.

    The ``Tracer`` sends the trace words for each neuron, and the head sends all the others. Only
    ``o`` can stall, so the head applies backpressure to the fabric through ``room``.

    A head is held in reset while the model is of another family. It must then send nothing, and
    keep ``room`` high. It is also reset as each request starts.
    """

    shape: View  # the loaded model's kind and sizes
    settings: View  # its family's settings, from the image
    sections: View  # what the request asks for; it changes only just before a reset
    room: Signal  # it can take one more whole group of neurons
    claim: Signal  # pulses as a group takes that room
    opens: Signal  # the group that claims next is a sample's first
    i: stream.Interface  # the distances, a slot a cycle
    records: View  # the records of each slot, `Records.latency` cycles after it
    activations: stream.Interface  # for the trace: one item for each slot, some cycles after it
    o: stream.Interface  # the answers; `last` ends each sample's
    # Only if the family has an output layer:
    output_weights: stream.Interface  # in a load, each class's weights, a slot at a time
    class_records: stream.Interface  # and then that class's record
    output_memory: Any  # and only if the store keeps those weights: their memory
    # And in a core with layers, whose `DenseLayer` is outside the head: the activations. For a
    # model with layers, `room` and `claim` then count samples in place of groups
    hidden: stream.Interface
    # Only if the family learns:
    lesson: View  # what to do with the current vector of LEARN; steady until it is answered
    full: Signal  # the store has no place for another neuron
    learned: stream.Interface  # a new neuron's record; its weights are in the store already
    update: View  # new records for the neurons that exist
    taught: stream.Interface  # the class of each vector that it learns

    family: ClassVar[Family]

    def __init__(
        self, config: Config, contents: Contents = EMPTY, product: Product = CITY_BLOCK
    ) -> None:
        self._config, self._contents, self._product = config, contents, product
        members: dict[str, Any] = {
            "shape": In(shape_layout(config)),
            "settings": In(fields_layout(config, self.family, Per.ONCE)),
            "sections": In(SECTIONS),
            "room": Out(1),
            "claim": In(1),
            "opens": In(1),
            "i": In(layouts.flow(slot_layout(config))),
            "records": In(records_layout(config)),
            "activations": Out(layouts.flow(activations_layout(config))),
            "o": Out(stream.Signature(BEAT)),
        }
        if self.family.layout.has_output_layer:
            members |= {
                "output_weights": In(layouts.flow(layouts.sequence(output_weights_layout(config)))),
                "class_records": In(layouts.flow(fields_layout(config, self.family, Per.CLASS))),
                **(
                    {"hidden": In(layouts.flow(activations_layout(config)))}
                    if config.layers
                    else {}
                ),
            }
            if shared_record_bits(config):
                members |= {"output_memory": Out(output_memory(config).port)}
        if self.family.learns:
            members |= {
                "lesson": In(lesson_layout(config)),
                "full": In(1),
                "learned": Out(layouts.flow(record_bits(config))),
                "update": Out(record_write_layout(config)),
                "taught": Out(layouts.flow(range(config.classes))),
            }
        super().__init__(members)

    @staticmethod
    @abstractmethod
    def first_word(config: Config, shape: Shape, last_slot: int) -> int:
        """The cycle of a sample's first answer word in an idle core, given that of its last slot.

        After layers, an output layer's last slot is their last output. Cycle 0 is the first after a
        reset, here and in ``first_room``.
        """

    @staticmethod
    def first_room(config: Config, shape: Shape) -> int:
        """The first cycle in which it has ``room``."""
        return 0

    @staticmethod
    def cycles(config: Config, shape: Shape) -> int:
        """A lower bound on the cycles from one sample to the next."""
        return 0

    @staticmethod
    def multipliers(config: Config) -> int:
        """The head's multipliers. A build uses this to reject early a core that cannot fit."""
        return 0


def head_of(family: Family) -> type[Head]:
    return import_module(f"ni1000.hdl.heads.{family.name}.head").HEAD
