"""The model file: an ``.npz`` archive of plain arrays. docs/model-file.md lists them."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ni1000.golden.files import read_npz, write_atomically
from ni1000.golden.front_end import FrontEnd
from ni1000.golden.model import Model
from ni1000.spec.image import Image

FORMAT = "ni1000 model"
VERSION = 1
KIND = "cityblock"

_IMAGE_NUMBERS = ("bits", "score_shift", "threshold")
_IMAGE_ARRAYS = {
    "weights": (2, np.int8),
    "gain": (1, np.int16),
    "shift": (1, np.int8),
    "bias": (1, np.int16),
    "output_weights": (2, np.int8),
    "output_bias": (1, np.int32),
}


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    """Write a model file. An interrupted write leaves any older file as it was."""
    front_end, image = model.front_end, model.image
    arrays: dict[str, Any] = {
        "format": FORMAT,
        "version": VERSION,
        "kind": KIND,
        "class_names": model.class_names,
        "features": front_end.features,
        "sample_shape": front_end.sample_shape,
        "offset": front_end.offset,
        "scale": front_end.scale,
    }
    arrays |= {name: getattr(image, name) for name in _IMAGE_NUMBERS}
    arrays |= {name: getattr(image, name).astype(to) for name, (_, to) in _IMAGE_ARRAYS.items()}
    with write_atomically(Path(path)) as file:
        np.savez(file, **arrays)


def load_model(path: str | os.PathLike[str]) -> Model:
    """Read a model file. Raises ``OSError``, or ``ValueError`` with what is wrong in it."""
    arrays = read_npz(Path(path))
    if str(arrays.get("format")) != FORMAT:
        raise ValueError(f"{path} is not an ni1000 model file; `ni1000 train` makes one")
    try:
        version = _take(arrays, "version", 0, "iu").item()
        kind = _take(arrays, "kind", 0, "U").item() if version <= VERSION else None
        if version < 1:
            raise ValueError(f"its version is {version}")
        if kind == KIND:
            return _build(arrays)
    except ValueError as error:
        raise ValueError(f"{path} is damaged: {error}") from error
    if version > VERSION:
        raise ValueError(
            f"{path} has format version {version}, newer than the {VERSION} "
            "that this ni1000 reads: upgrade ni1000"
        )
    raise ValueError(f"{path} holds a model of kind {kind!r}, which this ni1000 does not know")


def _build(arrays: dict[str, NDArray[Any]]) -> Model:
    image = {name: _take(arrays, name, 0, "iu").item() for name in _IMAGE_NUMBERS}
    image |= {name: _take(arrays, name, ndim, "iu") for name, (ndim, _) in _IMAGE_ARRAYS.items()}
    return Model(
        front_end=FrontEnd(
            features=_take(arrays, "features", 0, "U").item(),
            sample_shape=tuple(_take(arrays, "sample_shape", 1, "iu").tolist()),
            offset=_take(arrays, "offset", 1, "f"),
            scale=_take(arrays, "scale", 1, "f"),
        ),
        class_names=tuple(_take(arrays, "class_names", 1, "U").tolist()),
        image=Image(**image),
    )


def _take(arrays: dict[str, NDArray[Any]], name: str, ndim: int, kinds: str) -> NDArray[Any]:
    if name not in arrays:
        raise ValueError(f"it has no array '{name}'")
    array = arrays[name]
    if array.ndim != ndim or array.dtype.kind not in kinds:
        raise ValueError(f"'{name}' has type {array.dtype} and shape {array.shape}")
    return array
