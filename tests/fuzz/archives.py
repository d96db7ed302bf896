"""Model files of every kind and version, and ways to spoil their arrays and their bytes."""

import io
import math
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ni1000.golden.front_end.coding import Coding
from ni1000.golden.front_end.columns import Columns
from ni1000.golden.model import HoldOut, Model
from ni1000.golden.model_file import to_arrays
from ni1000.spec.kinds import Kind
from ni1000.spec.shape import Shape
from tests import models, sensors
from tests.conftest import LAYERED, ROOT
from tests.fuzz.text import awkward, mistyped
from tests.regression import stimulus
from tests.regression.stimulus import pick

Array = NDArray[Any]
Arrays = dict[str, Array]

RELEASED = sorted(
    path
    for path in (ROOT / "tests/compatibility").glob("version-*/*.npz")
    if "facts" not in path.name
)
INTEGER_TYPES = ("i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", ">i2", ">i8", ">u4")
REAL_TYPES = ("f2", "f4", ">f8", "g")
OTHER_TYPES = ("?", "f8", "i8", "c16", "U8", ">U8", "S8", "M8[s]", "m8[s]", "V8", "i4,i4", "O")
REALS = (0.0, -0.0, 0.5, -1.0, 5e-324, 1e100, 1.1e100, 1e150, 1e200, -1e300, 1.7e308)
WORDS = (
    "",
    "raw",
    "gradient",
    "1x1",
    "2x3",
    "999999x999999",
    "0x4",
    "knn",
    "rce",
    "prce",
    ",",
    "NA",
)


def sound_arrays(rng: Generator) -> Arrays:
    if rng.random() < 0.15:
        with np.load(pick(rng, RELEASED)) as archive:
            return dict(archive)
    makers = [_plain, _with_front_end, _with_front_end, _of_images, _with_categories, _detector]
    model = pick(rng, [*makers, models.table_model])(rng)
    return to_arrays(replace(model, hold_out=pick(rng, [None, HoldOut(40, 0.75)])))


def _plain(rng: Generator) -> Model:
    return models.as_model(stimulus.random_image(rng, stimulus.random_shape(rng, LAYERED)))


def _with_front_end(rng: Generator) -> Model:
    image = _plain(rng).image
    front_end = sensors.random_front_end(rng, image.shape.width, image.bits)
    return sensors.with_front_end(image, front_end)


def _of_images(rng: Generator) -> Model:
    model = models.as_model(models.random_image(rng, Shape(5, 12, 3, 2)))
    features, shape = pick(rng, [("3x4", (6, 5)), ("2x2", (5, 4, 3)), ("raw", (2, 2, 3))])
    changes = {"features": features, "sample_shape": shape, "channels_first": rng.random() < 0.5}
    return replace(model, front_end=replace(model.front_end, **changes))


def _with_categories(rng: Generator) -> Model:
    coding = Coding(
        fill=np.array([0.5, 2, 0, 0]), categories={1: ("", "*/", "red"), 2: (), 3: ("2", "3+")}
    )
    table = sensors.random_table(rng, 9, 3, 5)
    scaling = pick(rng, [table.scaling, None])
    front_end = replace(table, sample_shape=(4,), coding=coding, scaling=scaling)
    columns = Columns(
        names=models.AWKWARD_NAMES[:4], label="y", left_out={0: "id", 3: ""}, decimal=","
    )
    model = sensors.with_front_end(models.random_image(rng, Shape(5, 9, 3, 2)), front_end)
    return replace(model, columns=columns)


def _detector(rng: Generator) -> Model:
    image = models.random_prototypes(rng, Shape(5, 12, 6, 1, Kind.RCE, 1))
    return sensors.with_front_end(image, sensors.random_front_end(rng, 12, 5))


def retyped(rng: Generator, arrays: Arrays) -> Arrays:
    """The same values in other types and another order, as another program might write them."""

    def one(array: Array) -> Array:
        types = {"i": INTEGER_TYPES, "f": REAL_TYPES}.get(array.dtype.kind, [array.dtype])
        with np.errstate(all="ignore"):
            others = [array.astype(each, order=pick(rng, "CF")) for each in types]
        others = [each for each in others if each.tolist() == array.tolist()]
        return pick(rng, [others[0], pick(rng, others)])

    share = pick(rng, [0.1, 0.3, 1])
    return {name: one(each) if rng.random() < share else each for name, each in arrays.items()}


def spoiled(rng: Generator, arrays: Arrays) -> tuple[Arrays, dict[str, Array | None]]:
    """The arrays with a few changes, and those changes. None stands for an array that is lost."""
    changes: dict[str, Array | None] = {}
    for _ in range(pick(rng, [1, 1, 1, 2, 3])):
        name = pick(rng, pick(rng, [[*arrays], [name for name in arrays if arrays[name].size]]))
        chance = rng.random()
        if chance < 0.04:
            changes[name] = None
        elif chance < 0.08:
            other = pick(rng, ["extra", "layer9_gain", "hop", "fill", "label", f"{name}.npy"])
            changes[other] = arrays[name]
        elif chance < 0.2:  # a whole part of another model, sound in itself
            prefix = name.partition("_")[0]
            changes |= {k: v for k, v in sound_arrays(rng).items() if k.startswith(prefix)}
        else:
            way = pick(rng, [_other_values] * 4 + [_other_shape, _other_shape, _other_type])
            with np.errstate(all="ignore"):
                changes[name] = np.asarray(way(rng, arrays[name]))
    return {k: v for k, v in (arrays | changes).items() if v is not None}, changes


def at_limits(rng: Generator, arrays: Arrays) -> Arrays:
    """With extreme values in one of the front end's arrays, which may still be legal."""
    prefixes = ("raw_", "band_", "mixture_", "offset", "scale", "centre", "squeeze", "fill", "hop")
    name = pick(rng, [name for name in arrays if name.startswith(prefixes) and arrays[name].size])
    return arrays | {name: _other_values(rng, arrays[name])}


def _other_values(rng: Generator, array: Array) -> Array:
    values = array.ravel().tolist() or [array.dtype.type().item()]
    at = int(rng.integers(len(values)))
    if array.dtype.kind == "U":
        texts = [awkward(rng), mistyped(rng, values[at]), pick(rng, WORDS), values[0], "\ud800"]
        value, kind = pick(rng, texts), "U"
    elif array.dtype.kind == "f":
        value, kind = pick(rng, [*REALS, math.nan, math.inf, values[at] * 1.1]), "f8"
    else:
        edge = pick(rng, [1, -1]) * 2 ** int(rng.integers(pick(rng, [8, 32, 65])))
        value = pick(rng, [edge, edge, values[at], values[0], 0]) + pick(rng, [0, 0, 1, -1])
        value, kind = max(min(value, 2**64 - 1), -(2**63)), "u8" if value >= 2**63 else "i8"
    is_whole = kind == "u8" or rng.random() < 0.2
    values = [value if is_whole or n == at else each for n, each in enumerate(values)]
    return np.array(values, kind).reshape(array.shape if array.size else (1,) * array.ndim)


def _other_shape(rng: Generator, array: Array) -> Array:
    if not array.ndim:
        return np.resize(array, pick(rng, [0, 1, 2, (1, 1)]))
    sizes, axis = [*array.shape], int(rng.integers(array.ndim))
    sizes[axis] = pick(rng, [0, 1, sizes[axis] + 1, abs(sizes[axis] - 1), 2 * sizes[axis], 70])
    ones = np.concatenate([array, np.ones((pick(rng, [1, 2, 70]), *array.shape[1:]), array.dtype)])
    vast = np.zeros((0, 2**40) if axis else (2**40, 0), array.dtype)  # which takes no room
    resized = np.resize(array, sizes)
    return pick(rng, [resized, resized, ones, vast, array.T[::-1], array[None], array.ravel()])


def _other_type(rng: Generator, array: Array) -> Array:
    kind = np.dtype(pick(rng, [*OTHER_TYPES, *INTEGER_TYPES, *REAL_TYPES]))
    is_cast = array.dtype.kind in "iuf" and kind.kind in "biufcUSO"
    return array.astype(kind) if is_cast else np.zeros(array.shape, kind)


def write(path: Path, arrays: Arrays) -> None:
    with path.open("wb") as file:
        np.savez(file, **arrays)


def with_false_header(rng: Generator, arrays: Arrays) -> bytes:
    """An archive whose checksums hold, but in which one member is not the array that it claims."""
    members = {f"{name}.npy": _npy(array) for name, array in arrays.items()}
    name = pick(rng, [*arrays])
    array, old = arrays[name], members.pop(f"{name}.npy")
    size = pick(rng, [0, -1, 1, array.size + 1, 2**26, 2**31, 2**40, -(2**40), 2**63, 10**30])
    header = {
        "descr": pick(rng, [array.dtype.str] * 3 + ["<U0", "|V0", "<U999999999", "(9,9)i4", "?!"]),
        "fortran_order": bool(rng.integers(2)),
        "shape": pick(rng, [(size,), (size, 0), (size, size), (1,) * 70, array.shape]),
    }
    np.lib.format.write_array_header_1_0(file := io.BytesIO(), header)
    forged = file.getvalue() + array.tobytes()
    contents = pick(rng, [forged, forged, forged, old[: rng.integers(len(old))], old + b"more"])
    members[pick(rng, [f"{name}.npy"] * 5 + [name])] = contents
    return _zipped(rng, members)


def with_bad_bytes(rng: Generator, arrays: Arrays) -> bytes:
    """Often in a member's header or in the directory, as the checksums cover neither."""
    data = _zipped(rng, {f"{name}.npy": _npy(array) for name, array in arrays.items()})
    for _ in range(pick(rng, [1, 1, 3])):
        at = int(rng.integers(len(data) + 1))
        if rng.random() < 0.7:
            at = max(data.find(pick(rng, [b"PK\1\2", b"PK\3\4", b"PK\5\6"]), at), 0)
            at += int(rng.integers(46))
        count = pick(rng, [1, 1, 2, 4])
        added = pick(rng, [rng.bytes(count), bytes(count), b"\xff" * count])
        data = data[:at] + added + data[at + pick(rng, [count] * 8 + [0, len(data)]) :]
    return data


def _npy(array: Array) -> bytes:
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def _zipped(rng: Generator, members: dict[str, bytes]) -> bytes:
    method = pick(rng, [zipfile.ZIP_STORED, zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, contents in members.items():
            archive.writestr(zipfile.ZipInfo(name), contents, method)  # with no time in it
    return file.getvalue()
