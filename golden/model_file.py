"""The model file: an ``.npz`` archive of plain arrays. docs/model-file.md lists them."""

import os
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ni1000.golden.front_end import stored
from ni1000.golden.front_end.columns import Columns
from ni1000.golden.model import HoldOut, Model
from ni1000.spec.answer_layout import layer_stage
from ni1000.spec.arguments import path_text, refusal, shown
from ni1000.spec.errors import InputError
from ni1000.spec.family import Family
from ni1000.spec.image_layout import HIDDEN_UNIT
from ni1000.spec.kinds import KINDS
from ni1000.spec.layer_image import LayerImage
from ni1000.spec.layer_table import decode_table, encode_table
from ni1000.spec.shape import Per
from ni1000.support.files import write_atomically
from ni1000.support.npz import read_npz

FORMAT = "ni1000 model"
VERSION = 2
# The longest list in a file: far more than any model has, and few enough to hold as Python objects.
MOST_ITEMS = 1 << 22

# The file holds these fields of an image under other names.
_ELSEWHERE = ("kind", "classes", "layers", "front_end")
# The arrays of each layer's neurons, with their dimensions and their types in the file.
_LAYER_ARRAYS = {"weights": (2, np.int8), **dict.fromkeys(HIDDEN_UNIT.fields, (1, np.int16))}

# Any file may lack these, as they change no answer.
_NO_HOLD_OUT = {"hold_out_samples": np.array(0), "hold_out_accuracy": np.array(0.0)}
# A file may lack this too, which then counts as 0.
_CHANNELS_LAST = {"channels_first": stored.PLAIN["channels_first"]}
# The arrays that version 1 lacks, with the contents that keep a model's answers and refusals.
_SINCE_VERSION_2 = stored.PLAIN | {
    "left_out": np.zeros(0, str),
    "left_out_places": np.zeros(0, np.int64),
    "decimal": np.array(""),
    "distances": np.array(2),
    "layer_table": np.zeros(0, np.int64),
}


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    """Write a model file. An interrupted write leaves any older file as it was."""
    if not isinstance(model, Model):
        raise refusal("model", model, "a Model; the path comes second")
    with write_atomically(Path(path_text("path", path))) as file:
        np.savez(file, allow_pickle=False, **to_arrays(model))


def to_arrays(model: Model) -> dict[str, NDArray[Any]]:
    image, held = model.image, model.hold_out or HoldOut(0, 0.0)
    arrays: dict[str, Any] = {
        "format": FORMAT,
        "version": VERSION,
        "kind": model.kind,
        "class_names": model.class_names,
        **stored.to_arrays(model.front_end),
        "columns": np.array(model.columns.names, str),
        "label_column": model.columns.label,
        "label_place": model.columns.label_place,
        "left_out": np.array([*model.columns.left_out.values()], str),
        "left_out_places": np.array([*model.columns.left_out], np.int64),
        "decimal": model.columns.decimal,
        "hold_out_samples": held.samples,
        "hold_out_accuracy": float(held.accuracy),
        "layer_table": encode_table(image.shape.layers),
    }
    for number, layer in enumerate(image.layers, start=1):
        for name, (_, kind) in _LAYER_ARRAYS.items():
            arrays[layer_stage(number, name)] = np.asarray(getattr(layer, name), kind)
    for name, (_, saved) in _saved_fields(image.shape.kind.family).items():
        arrays[name] = np.asarray(getattr(image, name), saved)
    return {name: np.asarray(value) for name, value in arrays.items()}


def load_model(path: str | os.PathLike[str]) -> Model:
    """Read a model file. Raises ``OSError``, or ``ValueError`` with what is wrong in it."""
    path = path_text("path", path)
    arrays = read_npz(Path(path))
    mark = arrays.get("format", np.zeros(0))
    if mark.shape or str(mark) != FORMAT:
        raise InputError(f"{path} is not an ni1000 model file; `ni1000 train` makes one")
    try:
        version = _take(arrays, "version", 0, "iu").item()
        kind = _take(arrays, "kind", 0, "U").item() if version <= VERSION else None
        if version < 1:
            raise InputError(f"its version is {version}")
        if kind in KINDS:
            arrays = _NO_HOLD_OUT | _CHANNELS_LAST | arrays
            return from_arrays(_from_version_1(arrays) if version == 1 else arrays)
    except InputError as error:
        raise InputError(f"{path} is damaged: {error}") from error
    if version > VERSION:
        raise InputError(
            f"{path} has format version {version}, newer than the {VERSION} "
            "that this ni1000 reads: upgrade ni1000"
        )
    raise InputError(f"{path} holds a model of kind {shown(kind)}, which this ni1000 does not know")


def _from_version_1(arrays: dict[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    for name, plain in _SINCE_VERSION_2.items():
        found = arrays.get(name, plain)
        if found.shape != plain.shape or found.tolist() != plain.tolist():
            raise InputError(f"its version is 1, but '{name}' is of version 2")
    return arrays | _SINCE_VERSION_2


def _saved_fields(family: Family) -> dict[str, tuple[int, np.dtype[Any]]]:
    """Each field of the family's image, with its number of dimensions and its type in the file."""
    arrays: dict[str, tuple[int, np.dtype[Any]]] = {}
    for part in family.layout:
        if part.vector:
            arrays[part.vector.name] = 2, np.dtype(np.int8)
        for name, form in part.fields.items() if part.per is not Per.ONCE else ():
            bits = max(form.bits + (not form.signed), family.least_file_bits)
            arrays[name] = 1, np.min_scalar_type(-(1 << bits - 1))
    names = (field.name for field in fields(family.image) if field.name not in _ELSEWHERE)
    return {name: arrays.get(name, (0, np.dtype(np.int64))) for name in names}


def from_arrays(arrays: dict[str, NDArray[Any]]) -> Model:
    """The inverse of ``to_arrays``."""
    kind, held = KINDS[arrays["kind"].item()], _take(arrays, "hold_out_samples", 0, "iu").item()
    names = tuple(_take(arrays, "class_names", 1, "U").tolist())
    values: dict[str, Any] = {"kind": kind, "classes": len(names), "layers": _layers(arrays)}
    values["front_end"] = None
    for name, (ndim, _) in _saved_fields(kind.family).items():
        array = _take(arrays, name, ndim, "iu")
        values[name] = array if ndim else array.item()
    left_out, places = _take(arrays, "left_out", 1, "U"), _take(arrays, "left_out_places", 1, "iu")
    if len(left_out) != len(places):
        raise InputError("left_out and left_out_places differ in length")
    if len(np.unique(places)) < len(places):
        raise InputError("left_out_places holds a place twice")
    return Model(
        front_end=stored.from_arrays(partial(_take, arrays)),
        columns=Columns(
            names=tuple(_take(arrays, "columns", 1, "U").tolist()),
            label=_take(arrays, "label_column", 0, "U").item(),
            label_place=_take(arrays, "label_place", 0, "iu").item(),
            left_out=dict(zip(places.tolist(), left_out.tolist(), strict=True)),
            decimal=_take(arrays, "decimal", 0, "U").item(),
        ),
        class_names=names,
        hold_out=HoldOut(held, _take(arrays, "hold_out_accuracy", 0, "f").item()) if held else None,
        image=kind.family.image.from_fields(values),
    )


def _layers(arrays: dict[str, NDArray[Any]]) -> tuple[LayerImage, ...]:
    cells, layers = _take(arrays, "layer_table", 1, "iu"), []
    shapes = decode_table(cells) if len(cells) else ()
    if not np.array_equal(encode_table(shapes), cells):
        raise InputError("layer_table goes on after its last layer")
    for number, shape in enumerate(shapes, start=1):
        own = {
            name: _take(arrays, layer_stage(number, name), ndim, "iu")
            for name, (ndim, _) in _LAYER_ARRAYS.items()
        }
        layers.append(LayerImage(shape=shape, **own))
    return tuple(layers)


def _take(arrays: dict[str, NDArray[Any]], name: str, ndim: int, kinds: str) -> NDArray[Any]:
    if name not in arrays:
        raise InputError(f"it has no array '{name}'")
    array = arrays[name]
    is_vast = array.ndim == 1 and len(array) > MOST_ITEMS
    if array.ndim != ndim or array.dtype.kind not in kinds or is_vast:
        raise InputError(f"'{name}' has type {array.dtype!s:.40} and shape {shown(array.shape)}")
    return _in_usual_type(name, array)


def _in_usual_type(name: str, array: NDArray[Any]) -> NDArray[Any]:
    """The same values, so that no arithmetic depends on the types that a file's writer chose."""
    if array.dtype.kind == "f":
        with np.errstate(over="ignore"):  # what becomes infinite is refused later
            return array.astype(np.float64)
    if array.dtype.kind == "U" or not array.ndim:
        return array
    low, high = int(array.min(initial=0)), int(array.max(initial=0))
    usual = np.iinfo(np.int8 if array.ndim == 2 else np.int64)
    if low < usual.min or high > usual.max:
        if array.ndim == 2:
            return array  # its own check gives the limits, which are within a byte's
        raise InputError(f"'{name}' holds {high}, which is too large")
    return array.astype(usual.dtype, order="C", copy=False)
