"""A layer's part of an image."""

from dataclasses import dataclass

import numpy as np

from ni1000.spec import formats
from ni1000.spec.formats import Integers
from ni1000.spec.image_layout import HIDDEN_UNIT
from ni1000.spec.layer_shape import LayerShape
from ni1000.spec.words import check_field, pack_vectors, unpack_vectors


@dataclass(frozen=True, eq=False, kw_only=True)
class LayerImage:
    """The neurons of a layer. ``Image`` checks them, as only it knows their bits."""

    shape: LayerShape
    weights: Integers  # neurons x inputs, in the order of kernel row, kernel column and channel
    gain: Integers  # neurons
    shift: Integers  # neurons
    bias: Integers  # neurons

    def check(self, bits: int) -> None:
        limit, neurons = formats.largest_value(bits), self.shape.neurons
        check_field("weights", self.weights, (neurons, self.shape.inputs), -limit, limit)
        for name, form in HIDDEN_UNIT.fields.items():
            check_field(name, getattr(self, name), (neurons,), form.min, form.max)

    def rows(self) -> Integers:
        """A row of words for each neuron."""
        return np.column_stack([pack_vectors(self.weights), HIDDEN_UNIT.pack(**vars(self))])

    @classmethod
    def from_words(cls, shape: LayerShape, words: Integers) -> "LayerImage":
        rows = words.reshape(shape.neurons, -1)
        record = HIDDEN_UNIT.unpack(rows[:, -1])
        fields = {name: record[name] for name in HIDDEN_UNIT.fields}
        return cls(shape=shape, weights=unpack_vectors(rows, shape.inputs), **fields)
