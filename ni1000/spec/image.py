"""An image: a model as the core sees it, which is a shape and integer arrays.

It does not depend on a core's geometry. The same words serve a load, a read-back, built-in
weights and C hosts.
"""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, Protocol, Self

import numpy as np

from ni1000.spec import packets
from ni1000.spec.errors import InputError
from ni1000.spec.formats import Integers
from ni1000.spec.front_end import FrontEndImage, FrontEndShape
from ni1000.spec.image_layout import OUTPUT_WEIGHTS, SHAPE_WORDS, WEIGHTS, Part, layer_words
from ni1000.spec.kinds import Kind
from ni1000.spec.layer_image import LayerImage
from ni1000.spec.layer_table import decode_table, encode_table, table_words
from ni1000.spec.packets import Structure
from ni1000.spec.shape import Shape
from ni1000.spec.words import (
    WORD_BYTES,
    check_field,
    from_bytes,
    pack_vectors,
    to_bytes,
    unpack_vectors,
)

if TYPE_CHECKING:
    from ni1000.spec.config import Config


@dataclass(frozen=True, eq=False, kw_only=True)
class Image(ABC):
    """The base of each family's frozen dataclass of fields. Constructing one validates it."""

    bits: int
    weights: Integers  # the head's: neurons x inputs
    layers: tuple[LayerImage, ...] = ()  # what a sample goes through before the head
    distances: int = 2
    front_end: FrontEndImage | None = None  # see `Model.image_for`

    @property
    @abstractmethod
    def shape(self) -> Shape: ...

    @property
    def _structure(self) -> dict[str, Any]:
        """The part of ``shape`` that is the same for every family."""
        return {
            "layers": tuple(each.shape for each in self.layers),
            "distances": self.distances,
            "front_end": self.front_end and self.front_end.shape,
        }

    def __post_init__(self) -> None:
        for vector in (WEIGHTS, OUTPUT_WEIGHTS):
            if hasattr(self, vector.name) and getattr(self, vector.name).ndim != 2:
                raise InputError(f"{vector.name} must have two dimensions")
        shape = self.shape
        self._check_kind(shape.kind)
        for number, layer in enumerate(self.layers, start=1):
            try:
                layer.check(shape.bits)
            except InputError as error:
                raise InputError(f"layer {number}: {error}") from error
        layout = shape.kind.family.layout
        for part in layout:
            if part.vector:
                name, sizes = part.vector.name, shape.sizes(part.per, part.vector.along)
                check_field(name, getattr(self, name), sizes, *part.vector.limits(shape))
            for name, form in part.fields.items():
                low, high = form.min, form.max
                if limit := layout.limits.get(name):
                    low = getattr(self, limit.low) if isinstance(limit.low, str) else limit.low
                    high = getattr(shape, limit.high)
                check_field(name, getattr(self, name), shape.sizes(part.per), low, high)

    @classmethod
    def _check_kind(cls, kind: Kind) -> None:
        if not issubclass(cls, kind.family.image):
            raise InputError(f"a model of kind {kind.name.lower()} is not a {cls.__name__}")

    @classmethod
    def from_fields(cls, values: Mapping[str, Any]) -> Self:
        """The image of the kind ``values["kind"]``, from those values that are its own fields."""
        image = cls(**{field.name: values[field.name] for field in fields(cls)})
        if image.shape.kind is not values["kind"]:
            raise NotImplementedError(f"{cls.__name__} serves several kinds, so it needs a `kind`")
        return image

    def encode(self) -> bytes:
        """The words that load this model into any core that it fits, the CRC-32 included."""
        shape = self.shape
        words = [encode_shape(shape), *([self.front_end.words()] if self.front_end else [])]
        words += [layer.rows() for layer in self.layers]
        words += [self._rows(part) for part in shape.kind.family.layout]
        body = b"".join(map(to_bytes, words))
        return body + checksum(body)

    def _rows(self, part: Part) -> Integers:
        """A row of words for each repeat of the part."""
        vectors = [pack_vectors(getattr(self, part.vector.name))] if part.vector else []
        return np.column_stack([*vectors, *(word.pack(**vars(self)) for word in part.words)])

    @classmethod
    def decode(cls, data: bytes) -> Self:
        """The inverse of ``encode``. ``InputError`` says what is wrong with the bytes."""
        if len(data) <= SHAPE_WORDS * WORD_BYTES or len(data) % WORD_BYTES:
            raise InputError(f"{len(data)} bytes cannot be an image")
        if checksum(data[:-WORD_BYTES]) != data[-WORD_BYTES:]:
            raise InputError("its CRC-32 is wrong")
        words = from_bytes(data)
        shape = decode_shape(words)
        cls._check_kind(shape.kind)
        family = shape.kind.family
        if (length := family.layout.length(shape)) != len(words):
            raise InputError(
                f"it has {len(words)} words, but its number of {family.neurons_title} "
                f"and its other sizes need {length}"
            )
        layers, rest = [], words[SHAPE_WORDS + table_words(len(shape.layers)) :]
        front_end = None
        if shape.front_end:
            own, rest = np.split(rest, [shape.front_end.words])
            front_end = FrontEndImage.from_words(shape.front_end, own)
        for layer in shape.layers:
            own, rest = np.split(rest, [layer_words(layer)])
            layers.append(LayerImage.from_words(layer, own))
        values = vars(shape) | {"layers": tuple(layers), "front_end": front_end}
        for part in family.layout:
            own, rest = np.split(rest, [part.length(shape)])
            values |= _decode_part(part, shape, own)
        image = cls.from_fields(values)
        if image.encode() != data:
            raise InputError("its padding or a reserved bit is wrong")
        return image


class HasImage(Protocol):
    """The part of a ``Model`` that the hardware needs."""

    def image_for(self, config: "Config | None") -> Image: ...


def raw_shape(model: HasImage) -> Shape:
    """The model's shape with its front end, which a sensor's streams need."""
    shape = model.image_for(None).shape
    if shape.front_end is None:
        raise InputError(
            "the model scales its samples in floating point, so a core cannot take them raw: "
            "a sensor's streams need a model of a table or of recordings, of format version 2"
        )
    return shape


def crc_of(encoded: bytes) -> int:
    """The CRC-32 that ends an encoded image."""
    return int.from_bytes(encoded[-WORD_BYTES:], "little")


def checksum(body: bytes) -> bytes:
    return zlib.crc32(body).to_bytes(WORD_BYTES, "little")


def encode_shape(shape: Shape) -> Integers:
    """The words that a core checks before it gives up its old model: the sizes, and any table."""
    sizes = vars(shape) | {"kind": shape.kind | shape.structure.value}
    words = [word.pack(**sizes) for word in (packets.SHAPE_FIRST, packets.SHAPE_SECOND)]
    return np.concatenate([words, encode_table(shape.layers).astype("<u2").view("<u4")])


def decode_shape(words: Integers) -> Shape:
    """The shape of the image that begins with these words."""
    head = packets.SHAPE_FIRST.unpack(words[0]) | packets.SHAPE_SECOND.unpack(words[1])
    sizes: dict[str, Any] = {name: int(head[name]) for name in head if name != "reserved"}
    kind, structure = sizes["kind"] & ~sum(Structure), Structure(sizes["kind"] & sum(Structure))
    if kind not in list(Kind):
        raise InputError(f"its kind is {sizes['kind']}, which this ni1000 does not know")
    if Structure.LAYERS in structure:
        sizes["layers"] = decode_table(words[SHAPE_WORDS:].astype("<u4").view("<u2"))
    if Structure.FRONT_END in structure:
        start = SHAPE_WORDS + table_words(len(sizes.get("layers", ())))
        sizes["front_end"] = FrontEndShape.decode(words[start:])
    sizes["distances"] = 1 if Structure.ONE_DISTANCE in structure else 2
    sizes["kind"] = Kind(kind)
    return Shape(**sizes)


def _decode_part(part: Part, shape: Shape, words: Integers) -> dict[str, Any]:
    skip = part.vector_words(shape)
    rows, values = words.reshape(-1, skip + len(part.words)), dict[str, Any]()
    if part.vector:
        values[part.vector.name] = unpack_vectors(rows, shape.count(part.vector.along))
    for word, column in zip(part.words, rows.T[skip:], strict=True):
        found = word.unpack(column)
        values |= {n: found[n] if shape.sizes(part.per) else found[n].item() for n in word.fields}
    return values
