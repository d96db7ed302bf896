"""Features that the host computes from samples: ``raw``, ``gradient`` or an ``HxW`` resize.

These are part of the model file's format: a change here needs a new format version.
"""

import math
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ni1000.spec.errors import InputError
from ni1000.spec.formats import Floats

DIRECTIONS = 8
GRID = (5, 3)
SPREAD = 0.55  # the standard deviation of a pooling kernel, in grid steps
MOST_OVERLAPS = 1 << 21


def canonical_name(features: str) -> str:
    """The name as the model file stores it."""
    name = features.strip().lower()
    if name in ("raw", "gradient"):
        return name
    size = re.fullmatch(r"([1-9][0-9]{0,5}) *[x\u00d7] *([1-9][0-9]{0,5})", name)
    if size is None:
        raise InputError(
            f"features is {features!r}, but must be raw, gradient or a size like 16x16"
        )
    return f"{size[1]}x{size[2]}"


def count(features: str, sample_shape: tuple[int, ...]) -> int:
    """How many features a sample of this shape gives."""
    if features == "raw":
        return math.prod(sample_shape)
    if features != "gradient" and len(sample_shape) == 3:
        return math.prod(resized_shape(features, sample_shape))
    if len(sample_shape) != 2:
        raise needs_grey(features, sample_shape)
    return DIRECTIONS * math.prod(GRID) if features == "gradient" else math.prod(_size(features))


def needs_grey(features: str, sample_shape: tuple[int, ...]) -> InputError:
    return InputError(
        f"features '{features}' need grey images (samples x height x width), "
        f"but each sample has shape {sample_shape}"
    )


def resized_shape(features: str, sample_shape: tuple[int, ...]) -> tuple[int, ...]:
    """The shape of a sample after an ``HxW`` resize, which keeps any channels."""
    return *_size(features), *sample_shape[2:]


def extract(features: str, samples: NDArray[Any]) -> Floats:
    """Samples x features."""
    values: Floats = samples.astype(np.float64)
    if features == "gradient":
        values = gradient(values)
    elif features != "raw":
        values = resize(values, *_size(features))
    return values.reshape(len(samples), -1)


def resize(images: Floats, height: int, width: int) -> Floats:
    """Each new pixel is the mean of the area that it covers."""
    if images.ndim == 4:
        planes = np.moveaxis(images, 3, 1).reshape(-1, *images.shape[1:3])
        return np.moveaxis(
            resize(planes, height, width).reshape(len(images), -1, height, width), 1, 3
        )
    if height * images.shape[1] > MOST_OVERLAPS:
        return _shortened(images, height) @ _overlaps(width, images.shape[2]).T
    return _overlaps(height, images.shape[1]) @ images @ _overlaps(width, images.shape[2]).T


def gradient(images: Floats) -> Floats:
    """Sobel gradients in 8 directions, pooled on a 5 x 3 Gaussian grid, then square-rooted."""
    padded = np.pad(images, ((0, 0), (1, 1), (1, 1)), mode="edge")
    across, down = padded[:, :, 2:] - padded[:, :, :-2], padded[:, 2:] - padded[:, :-2]
    dx = across[:, :-2] + 2 * across[:, 1:-1] + across[:, 2:]
    dy = down[:, :, :-2] + 2 * down[:, :, 1:-1] + down[:, :, 2:]
    # A gradient is the sum of one step along the nearest axis and one along the nearest diagonal.
    right, left, below, above = (np.maximum(side, 0) for side in (dx, -dx, dy, -dy))
    sideways, upright = right + left, below + above
    planes = (
        np.maximum(right - upright, 0),
        np.minimum(right, below) * math.sqrt(2),
        np.maximum(below - sideways, 0),
        np.minimum(left, below) * math.sqrt(2),
        np.maximum(left - upright, 0),
        np.minimum(left, above) * math.sqrt(2),
        np.maximum(above - sideways, 0),
        np.minimum(right, above) * math.sqrt(2),
    )
    rows, columns = _gaussians(GRID[0], images.shape[1]), _gaussians(GRID[1], images.shape[2])
    return np.sqrt(np.stack([rows @ plane @ columns.T for plane in planes], axis=1))


def _size(features: str) -> tuple[int, int]:
    height, width = features.split("x")
    return int(height), int(width)


def _overlaps(new: int, old: int) -> Floats:
    """New x old: the share of each new pixel that each old pixel covers."""
    edges, pixels = np.linspace(0, old, new + 1)[:, None], np.arange(old)
    overlap = np.minimum(edges[1:], pixels + 1) - np.maximum(edges[:-1], pixels)
    return np.maximum(overlap, 0) * (new / old)


def _shortened(images: Floats, height: int) -> Floats:
    """The same as ``_overlaps(height, ...) @ images``, from running sums, for a long signal."""
    edges = np.linspace(0, images.shape[1], height + 1)
    rows = np.minimum(edges.astype(np.intp), images.shape[1] - 1)
    sums = images.cumsum(axis=1)[:, rows] - images[:, rows] * (rows + 1 - edges)[:, None]
    return np.diff(sums, axis=1) * (height / images.shape[1])


def _gaussians(points: int, pixels: int) -> Floats:
    """Points x pixels: kernels that sum to 1, a grid step from each other and from the edges."""
    position = (np.arange(pixels) + 0.5) * ((points + 1) / pixels)
    kernels = np.exp(-0.5 * ((position - np.arange(1, points + 1)[:, None]) / SPREAD) ** 2)
    return kernels / kernels.sum(axis=1, keepdims=True)
