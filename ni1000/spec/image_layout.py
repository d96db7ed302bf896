"""The classes with which a family declares the layout of its image."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from ni1000.spec import formats
from ni1000.spec.formats import Format
from ni1000.spec.layer_shape import LayerShape
from ni1000.spec.layer_table import table_words
from ni1000.spec.shape import Per, Shape
from ni1000.spec.words import Word, words_for

SHAPE_WORDS = 2  # an image begins with these, and ends with a CRC-32

# The record of a layer's neuron, or of an MLP's hidden unit.
HIDDEN_UNIT = Word(gain=formats.GAIN, shift=formats.SHIFT, bias=formats.BIAS)


@dataclass(frozen=True)
class Vector:
    """A signed byte for each input or feature (``along``), padded with zeros to whole words.

    ``name`` is both the image's field, and the parameter of ``Config`` that sizes its memory.
    """

    name: str
    along: Per
    format: Format | None = None  # None for the symmetric range of the model's bits

    def limits(self, shape: Shape) -> tuple[int, int]:
        largest = formats.largest_value(shape.bits)
        return (self.format.min, self.format.max) if self.format else (-largest, largest)


WEIGHTS = Vector("weights", Per.INPUT)
OUTPUT_WEIGHTS = Vector("output_weights", Per.FEATURE, formats.OUTPUT_WEIGHT)


@dataclass(frozen=True)
class Part:
    """A part of an image, repeated for each ``per``: an optional ``vector``, then ``words``."""

    per: Per
    vector: Vector | None
    words: tuple[Word, ...]

    @property
    def fields(self) -> dict[str, Format]:
        return {name: form for word in self.words for name, form in word.fields.items()}

    def vector_words(self, shape: Shape) -> int:
        return words_for(shape.count(self.vector.along)) if self.vector else 0

    def length(self, shape: Shape) -> int:
        """The words of all its repeats together."""
        return shape.count(self.per) * (self.vector_words(shape) + len(self.words))


@dataclass(frozen=True)
class Limit:
    """A field's legal range, where that is narrower than its format's.

    ``low`` is a number, or the name of an earlier setting. ``high`` names an attribute of both
    ``Shape`` and ``Config``: the first limits a model, and the second sets how many bits a core
    stores.
    """

    low: int | str
    high: str


@dataclass(frozen=True, kw_only=True)
class ImageLayout:
    """The words between an image's layers and its CRC-32, in the order of these members.

    Each field of a word holds the attribute of the same name in the family's ``Image``.
    """

    settings: tuple[Word, ...]  # once; one word or more
    record: tuple[Word, ...]  # after each neuron's WEIGHTS; one word or more
    class_record: tuple[Word, ...] = ()  # after each class's OUTPUT_WEIGHTS, if there are any
    limits: Mapping[str, Limit] = field(default_factory=dict)

    @property
    def has_output_layer(self) -> bool:
        return bool(self.class_record)

    def part(self, per: Per) -> Part:
        return {
            Per.ONCE: Part(Per.ONCE, None, self.settings),
            Per.NEURON: Part(Per.NEURON, WEIGHTS, self.record),
            Per.CLASS: Part(Per.CLASS, OUTPUT_WEIGHTS, self.class_record),
        }[per]

    def __iter__(self) -> Iterator[Part]:
        """The parts that are not empty, in order."""
        parts = map(self.part, (Per.ONCE, Per.NEURON, Per.CLASS))
        return (part for part in parts if part.words)

    def length(self, shape: Shape) -> int:
        """The words of a whole image, with its shape, front end, layers and CRC-32."""
        layers = table_words(len(shape.layers)) + sum(map(layer_words, shape.layers))
        front_end = shape.front_end.words if shape.front_end else 0
        return SHAPE_WORDS + front_end + layers + sum(part.length(shape) for part in self) + 1


def layer_words(layer: LayerShape) -> int:
    """The words of a layer's neurons: for each, its weights and a ``HIDDEN_UNIT``."""
    return layer.neurons * (words_for(layer.inputs) + 1)
