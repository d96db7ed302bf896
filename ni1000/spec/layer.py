"""A layer: the neurons that the fabric compares with one vector."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ni1000.spec.words import ceil_div

if TYPE_CHECKING:
    from ni1000.spec.config import Config


@dataclass(frozen=True)
class Layer:
    """docs/architecture.md draws its chunks, groups and slots."""

    inputs: int
    neurons: int

    def chunks(self, config: "Config") -> int:
        """The chunks in a vector. A unit takes one a cycle."""
        return ceil_div(self.inputs, config.unit_lanes)

    def groups(self, config: "Config") -> int:
        """The groups of neurons. The fabric reads the vector once for each."""
        return ceil_div(self.neurons, config.units)

    def slots(self, config: "Config") -> int:
        """The slots of neurons. The distances of one slot leave the fabric in a cycle."""
        return ceil_div(self.neurons, config.hidden_per_cycle)

    def rows(self, config: "Config") -> int:
        """The rows of the weight memory that it takes."""
        return self.groups(config) * self.chunks(config)
