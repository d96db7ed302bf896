"""A front end as the arrays of a model file. docs/model-file.md lists them."""

from collections.abc import Callable
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ni1000.golden.front_end import bands, scaling
from ni1000.golden.front_end.coding import Coding
from ni1000.golden.front_end.encoding import FrontEnd
from ni1000.golden.front_end.mixtures import Mixtures
from ni1000.golden.front_end.samples import LARGEST_SAMPLE_VALUE
from ni1000.golden.front_end.sensor import Sensor
from ni1000.golden.front_end.windows import Windowing
from ni1000.spec.arguments import refusal
from ni1000.spec.errors import InputError
from ni1000.spec.words import check_range

# Gives an array by its name, its number of dimensions and NumPy's letters for its possible kinds.
Take = Callable[[str, int, str], NDArray[Any]]

_REALS = ("offset", "scale", "centre", "squeeze")
_MIXTURES = {"terms": 2, "bias": 1, "shift": 1}
_WINDOW = {"window_size": "size", "hop": "hop", "frame": "frame", "averaged": "averaged"}
_NUMBERS = -1  # in category_counts
_LONGEST_FEATURES = 20
_MOST_AXES = 63  # NumPy has 64, and a batch of samples takes one
_MOST_MAPPED = 1e300  # a gain, and then a sum over the features, still leave this finite
_NONE = np.zeros(0, np.int64)

# What a front end holds if it has no coding, no integer scaling and no windows.
PLAIN = {
    "fill": np.zeros(0),
    "category_counts": _NONE,
    "categories": np.zeros(0, str),
    "least_size": np.array(0.0),
    "channels_first": np.array(0),
    **{f"raw_{name}": _NONE for name in scaling.LIMITS},
    **{f"band_{name}": _NONE for name in bands.LIMITS},
    **dict.fromkeys((*_WINDOW, "sample_rate"), np.array(0)),
}


def to_arrays(front_end: FrontEnd) -> dict[str, Any]:
    _check_reach(front_end)
    arrays: dict[str, Any] = PLAIN | {
        "features": front_end.features,
        "sample_shape": front_end.sample_shape,
        "least_size": front_end.least_size,
        "channels_first": int(front_end.channels_first),
        **{name: getattr(front_end, name) for name in _REALS},
        **_coding_arrays(front_end.coding),
    }
    parts: list[tuple[str, object, list[str]]] = [("mixture", front_end.mixtures, [*_MIXTURES])]
    parts += [("raw", front_end.scaling, [*scaling.LIMITS])] if front_end.scaling else []
    if isinstance(front_end, Sensor):
        parts.append(("band", front_end.windowing.bands, [*bands.LIMITS]))
        arrays |= {key: int(getattr(front_end.windowing, name)) for key, name in _WINDOW.items()}
        arrays["sample_rate"] = front_end.sample_rate
    for prefix, part, names in parts:
        arrays |= {f"{prefix}_{name}": np.asarray(getattr(part, name), np.int32) for name in names}
    return arrays


def from_arrays(take: Take) -> FrontEnd:
    _check_reach(front_end := _front_end(take))
    return front_end


def _check_reach(front_end: FrontEnd) -> None:
    reach = LARGEST_SAMPLE_VALUE + np.abs(front_end.offset, dtype=np.float64)
    if np.any(np.abs(front_end.scale) > _MOST_MAPPED / reach):
        raise InputError("offset and scale are so large that a sample could overflow")


def _front_end(take: Take) -> FrontEnd:
    raw = {name: take(f"raw_{name}", 1, "iu") for name in scaling.LIMITS}
    check_range("channels_first", first := take("channels_first", 0, "iu").item(), 0, 1)
    features, sizes = take("features", 0, "U").item(), take("sample_shape", 1, "iu")
    if len(features) > _LONGEST_FEATURES:
        raise refusal("features", features, "raw, gradient or a size like 16x16")
    check_range("the length of sample_shape", len(sizes), 1, _MOST_AXES)
    common: dict[str, Any] = {
        "channels_first": bool(first),
        "features": features,
        "sample_shape": tuple(sizes.tolist()),
        "scaling": scaling.Scaling(**raw) if any(map(len, raw.values())) else None,
        "mixtures": Mixtures(
            **{name: take(f"mixture_{name}", n, "iu") for name, n in _MIXTURES.items()}
        ),
        "coding": _coding(take),
        "least_size": take("least_size", 0, "f").item(),
        **{name: take(name, 1, "f") for name in _REALS},
    }
    window = {name: take(key, 0, "iu").item() for key, name in _WINDOW.items()}
    filters = bands.Bands(**{name: take(f"band_{name}", 1, "iu") for name in bands.LIMITS})
    rate = take("sample_rate", 0, "iu").item()
    if not any(window.values()):
        if rate or filters.width.size or filters.tuning.size:
            raise InputError("it has bands or a sample_rate, but no window_size")
        return FrontEnd(**common)
    check_range("averaged", window["averaged"], 0, 1)
    return Sensor(**common, windowing=Windowing(**window, bands=filters), sample_rate=rate)


def _coding_arrays(coding: Coding) -> dict[str, NDArray[Any]]:
    lists = [coding.categories.get(column) for column in range(len(coding.fill))]
    counts = [_NUMBERS if names is None else len(names) for names in lists]
    return {
        "fill": coding.fill,
        "category_counts": np.array(counts, np.int64),
        "categories": np.array([name for names in lists for name in names or ()], str),
    }


def _coding(take: Take) -> Coding:
    fill, names = take("fill", 1, "f"), take("categories", 1, "U").tolist()
    counts = take("category_counts", 1, "iu").tolist()
    sizes = {column: count for column, count in enumerate(counts) if count != _NUMBERS}
    if len(counts) != len(fill) or min(counts, default=0) < _NUMBERS:
        raise InputError("category_counts must hold a count for each value of fill")
    if sum(sizes.values()) != len(names):
        raise InputError("category_counts does not add up to the number of categories")
    rest = iter(names)
    return Coding(fill=fill, categories={n: tuple(islice(rest, size)) for n, size in sizes.items()})
