"""A user's samples as an array of numbers, in the shape that a model takes."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ni1000.golden.arrays import as_array, is_series
from ni1000.golden.front_end.tables import is_absent
from ni1000.spec.arguments import REAL_TYPES, refusal
from ni1000.spec.errors import InputError
from ni1000.spec.formats import Floats

# Far above any measurement, and low enough that no sum of squares overflows.
LARGEST_SAMPLE_VALUE = 1e100
LUMA = np.array([299, 587, 114])  # thousandths of red, green and blue in grey (ITU-R BT.601)


def as_samples(samples: ArrayLike, missing: bool = False) -> NDArray[Any]:
    """An array of finite numbers, one sample a row. Images lose a colour axis of length 1.

    With ``missing``, a table may have missing values, which become NaN.
    """
    if is_series(samples):
        raise InputError(
            "the samples are a Series, which could be a row or a column: "
            "give series.to_frame().T for one sample, or series.to_frame() for one feature"
        )
    array = _from_frame(samples) if hasattr(samples, "iloc") else as_array("samples", samples)
    missing = missing and is_row(array.shape[1:])
    if array.dtype.kind == "O":
        array = _from_objects(array, missing)
    if array.dtype.kind not in "biuf":
        raise InputError(f"the samples must be real numbers, but their type is {array.dtype}")
    if array.ndim < 2 or 0 in array.shape[1:]:
        raise InputError(f"the samples have shape {array.shape}, but must be samples x values")
    if array.dtype.kind == "f":
        _check_sizes(array, missing)
    if array.ndim == 4 and len(squeezed(array.shape[1:])) == 2:
        return array.reshape(len(array), *squeezed(array.shape[1:]))
    return array


def _check_sizes(array: Floats, missing: bool) -> None:
    """Refuse a value that is out of range. Valid samples are not copied, as they may be huge."""
    ends = (np.fmin, np.fmax) if missing else (np.minimum, np.maximum)
    limit = np.float64(LARGEST_SAMPLE_VALUE)
    if all(abs(end.reduce(array, axis=None, initial=0)) <= limit for end in ends):
        return
    usable = ~(np.abs(array) > limit) if missing else np.abs(array) <= limit
    where = [int(index) for index in np.unravel_index(usable.argmin(), array.shape)]
    raise InputError(
        f"the value at index {where} of the samples is {array[tuple(where)]}, "
        f"but must be a number within +-{LARGEST_SAMPLE_VALUE:g}"
    )


def is_row(sample_shape: tuple[int, ...]) -> bool:
    """Whether a sample of this shape is a row of a table, and not an image."""
    return len(squeezed(sample_shape)) == 1


def shaped(samples: NDArray[Any], sample_shape: tuple[int, ...]) -> NDArray[Any]:
    """Samples in the training data's shape.

    Flat rows and images convert to each other, and colour images convert to grey ones, or to RGB
    with the channels last.
    """
    given, wanted = (squeezed(shape) for shape in (samples.shape[1:], sample_shape))
    if len(wanted) == 2 and (converted := grey(samples)).shape[1:] == wanted:
        return converted.reshape(len(samples), *sample_shape)
    if len(wanted) == 3 and given != wanted and (converted := colour(samples)).shape[1:] == wanted:
        return converted.reshape(len(samples), *sample_shape)
    flat = len(given) == 1 or len(wanted) == 1
    if given != wanted and not (flat and math.prod(given) == math.prod(wanted)):
        raise InputError(
            f"each sample has {_describe(given)} values, but the model takes {_describe(wanted)}"
        )
    return samples.reshape(len(samples), *sample_shape)


def channels_last(samples: NDArray[Any], sample_shape: tuple[int, ...]) -> NDArray[Any]:
    """Samples that have the last axis of ``sample_shape`` first, with that axis moved back.

    Those that can only have it last already, as image files do, are unchanged.
    """
    first = (sample_shape[-1], *sample_shape[:-1])
    if squeezed(samples.shape[1:]) == squeezed(sample_shape) != squeezed(first):
        return samples
    return np.moveaxis(shaped(samples, first), 1, -1)


def grey(samples: NDArray[Any]) -> NDArray[Any]:
    """RGB or opaque RGBA images in grey, with the channels last or first. Others are unchanged."""
    planes = _rgb_planes(samples)
    return samples if planes is None else np.einsum("c,c...->...", LUMA, planes) / 1000


def colour(samples: NDArray[Any]) -> NDArray[Any]:
    """The same images in RGB with the channels last, as layers take them."""
    planes = _rgb_planes(samples)
    return samples if planes is None else np.moveaxis(planes, 0, 3)


def _rgb_planes(samples: NDArray[Any]) -> NDArray[Any] | None:
    for axis in (3, 1) if samples.ndim == 4 else ():
        planes = np.moveaxis(samples, axis, 0)
        if len(planes) == 3 or (len(planes) == 4 and np.all(planes[3] == planes[3].max(initial=0))):
            return planes[:3]
    return None


def _from_frame(frame: Any) -> NDArray[Any]:
    """Floats if each column has a NumPy type of number, and otherwise objects, to be checked."""
    # Left to choose, pandas casts a missing value among integer categories to an integer.
    is_plain = all(isinstance(each, np.dtype) and each.kind in "biuf" for each in frame.dtypes)
    return np.asarray(frame).astype(np.float64) if is_plain else frame.astype(object).to_numpy()


def _from_objects(array: NDArray[np.object_], missing: bool) -> Floats:
    if not array.ndim:
        raise refusal("samples", array.item(), "a dense array, a data frame or a list of rows")
    if missing:
        array = np.where(np.frompyfunc(is_absent, 1, 1)(array).astype(bool), np.nan, array)
    others = {each for each in map(type, array.flat) if not issubclass(each, REAL_TYPES)}
    if others:
        where, value = next(cell for cell in np.ndenumerate(array) if type(cell[1]) in others)
        raise refusal(f"the value at index {list(where)} of the samples", value, "a real number")
    try:
        return array.astype(np.float64)
    except OverflowError as error:
        raise InputError(f"the samples must be within +-{LARGEST_SAMPLE_VALUE:g}") from error


def squeezed(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(size for size in shape if size != 1) or (1,)


def _describe(shape: tuple[int, ...]) -> str:
    return " x ".join(map(str, shape))
