"""A model as the core sees it: a shape and integer arrays, independent of any core's lanes."""

import zlib
from dataclasses import dataclass

import numpy as np

from ni1000.spec import formats, packets
from ni1000.spec.formats import Integers
from ni1000.spec.words import WORD_BYTES, check_range, pack_vectors, to_bytes

# Within these limits every distance fits its 24 bits of trace, and every margin a word.
MAX_INPUTS = 16384
MAX_NEURONS = 16384
MIN_CLASSES = 2
MAX_CLASSES = 1024


@dataclass(frozen=True)
class Shape:
    """The sizes of a model."""

    bits: int
    inputs: int
    neurons: int
    classes: int

    def __post_init__(self) -> None:
        check_range("bits", self.bits, formats.MIN_BITS, formats.MAX_BITS)
        check_range("the number of inputs", self.inputs, 1, MAX_INPUTS)
        check_range("the number of neurons", self.neurons, 1, MAX_NEURONS)
        check_range("the number of classes", self.classes, MIN_CLASSES, MAX_CLASSES)

    def check_inputs(self, x: Integers) -> None:
        """Raise ``ValueError`` unless ``x`` is samples x inputs of legal values."""
        if x.ndim != 2 or x.shape[1] != self.inputs:
            raise ValueError(f"the vectors have shape {x.shape}, not (samples, {self.inputs})")
        limit = formats.largest_value(self.bits)
        check_range("the input", x, -limit, limit)


@dataclass(frozen=True, eq=False, kw_only=True)
class Image:
    """A City Block MLP in integers. docs/arithmetic.md gives each array's meaning."""

    bits: int
    weights: Integers  # neurons x inputs
    gain: Integers  # neurons
    shift: Integers  # neurons
    bias: Integers  # neurons
    output_weights: Integers  # classes x neurons
    output_bias: Integers  # classes
    score_shift: int
    threshold: int

    def __post_init__(self) -> None:
        if self.weights.ndim != 2 or self.output_weights.ndim != 2:
            raise ValueError("weights and output_weights must have two dimensions each")
        shape = self.shape
        limit = formats.largest_value(self.bits)
        check_range("weights", self.weights, -limit, limit)
        for name, sizes, number in (
            ("gain", (shape.neurons,), formats.GAIN),
            ("shift", (shape.neurons,), formats.SHIFT),
            ("bias", (shape.neurons,), formats.BIAS),
            ("output_weights", (shape.classes, shape.neurons), formats.OUTPUT_WEIGHT),
            ("output_bias", (shape.classes,), formats.OUTPUT_BIAS),
            ("score_shift", (), formats.SCORE_SHIFT),
            ("threshold", (), formats.MARGIN),
        ):
            values = getattr(self, name)
            if np.shape(values) != sizes:
                raise ValueError(f"{name} has shape {np.shape(values)}, not {sizes}")
            check_range(name, values, number.min, number.max)

    @property
    def shape(self) -> Shape:
        neurons, inputs = self.weights.shape
        return Shape(self.bits, inputs, neurons, len(self.output_weights))

    def encode(self) -> bytes:
        """The words that load this model into any core that it fits, the CRC-32 included."""
        shape = self.shape
        head = [
            packets.SHAPE_FIRST.pack(
                kind=packets.Kind.CITYBLOCK, bits=shape.bits, inputs=shape.inputs
            ),
            packets.SHAPE_SECOND.pack(neurons=shape.neurons, classes=shape.classes),
            packets.MLP_SETTINGS.pack(score_shift=self.score_shift),
            self.threshold,
        ]
        neurons = np.column_stack([
            pack_vectors(self.weights),
            packets.MLP_NEURON.pack(gain=self.gain, shift=self.shift, bias=self.bias),
        ])  # fmt: skip
        classes = np.column_stack([
            pack_vectors(self.output_weights),
            packets.MLP_CLASS.pack(output_bias=self.output_bias),
        ])  # fmt: skip
        body = to_bytes(head) + to_bytes(neurons) + to_bytes(classes)
        return body + zlib.crc32(body).to_bytes(WORD_BYTES, "little")
