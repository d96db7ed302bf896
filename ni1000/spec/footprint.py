"""What a model takes of a core's memories."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from ni1000.spec.front_end import HEADER_FIELDS, HISTORY_SLACK
from ni1000.spec.shape import Shape

if TYPE_CHECKING:
    from ni1000.spec.config import Config


class Need(NamedTuple):
    part: str  # of the model, in words
    needs: int
    has: int
    what: str


@dataclass(frozen=True)
class Footprint:
    """The layers lie one after another in the memories, and the head's neurons follow them.

    Each begins a row of the weights, and a slot of the records.
    """

    config: "Config"
    shape: Shape

    @property
    def first_row(self) -> int:
        """Where the head's neurons begin in the weight memory."""
        return sum(each.layer.rows(self.config) for each in self.shape.layers)

    @property
    def first_slot(self) -> int:
        """Where they begin in the memories of norms and records."""
        return sum(each.layer.slots(self.config) for each in self.shape.layers)

    @property
    def rows(self) -> int:
        return self.first_row + self.shape.has_neurons * self.shape.layer.rows(self.config)

    @property
    def room(self) -> int:
        """The most neurons that the head could have."""
        config = self.config
        groups = (config.weight_rows - self.first_row) // self.shape.layer.chunks(config)
        records = config.neurons - self.first_slot * config.hidden_per_cycle
        return max(0, min(groups * config.units, records))

    @property
    def feature_slots(self) -> int:
        """The slots that an output layer takes for a sample. Each position begins one."""
        if self.shape.has_neurons:
            return self.shape.layer.slots(self.config)
        last = self.shape.layers[-1]
        return last.output.positions * last.layer.slots(self.config)

    def needs(self) -> Iterator[Need]:
        """Every limit that the core puts on the model's sizes."""
        config, shape, slot = self.config, self.shape, self.config.hidden_per_cycle
        yield Need("the model", shape.bits, config.bits, "bits")
        yield Need("the model", len(shape.layers), config.layers, "layers")
        yield from self._front_end_needs()
        yield from self._layers_need()
        head, after = ("the head", ", with the layers") if shape.layers else ("the model", "")
        neurons = self.first_slot * slot + shape.has_neurons * shape.layer.neurons
        yield Need(head, shape.inputs, config.inputs, "inputs")
        yield Need(head, neurons, config.neurons, f"neurons{after}")
        if not shape.has_neurons:
            yield Need(head, self.feature_slots * slot, config.neurons, "neurons, for its inputs")
        yield Need(head, shape.classes, config.classes, "classes")
        yield Need(head, shape.neighbours, config.neighbours, "neighbours")
        yield Need(head, self.rows * config.lanes, config.weights, f"weights with padding{after}")
        output_weights = config.output_weights_for(shape)
        yield Need(head, output_weights, config.output_weights, "output weights with padding")

    def _front_end_needs(self) -> Iterator[Need]:
        if own := self.shape.front_end:
            config, part, steps = self.config, "the front end", HEADER_FIELDS["last_step"].max + 1
            yield Need(part, own.records, config.coefficients, "records of coefficients")
            yield Need(part, own.scratch, config.scratch, "words of scratch")
            yield Need(part, self.shape.width + HISTORY_SLACK, config.history, "inputs of history")
            yield Need(part, own.hop * own.frame_inputs, steps, "inputs in a hop")

    def _layers_need(self) -> Iterator[Need]:
        config, weights, neurons = self.config, 0, 0
        for number, each in enumerate(self.shape.layers, start=1):
            part, after = f"layer {number} ({each})", ", with the layers before it" * (number > 1)
            weights += each.layer.rows(config) * config.lanes
            neurons += each.layer.slots(config) * config.hidden_per_cycle
            values = each.source.size + each.output.size
            yield Need(part, each.inputs, config.inputs, "inputs for each neuron")
            yield Need(part, values, config.activations, "activations, for its input and output")
            yield Need(part, each.neurons * each.reduces, config.pooled_neurons, "pooled neurons")
            yield Need(part, neurons, config.neurons, f"neurons{after}")
            yield Need(part, weights, config.weights, f"weights with padding{after}")
