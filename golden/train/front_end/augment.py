"""More training samples, made by warping and mirroring images, or by changing signals."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ni1000.golden.front_end.encoding import BLOCK_VALUES
from ni1000.golden.front_end.windows import Windowing
from ni1000.golden.train.jit import compiled
from ni1000.spec.formats import Floats

# Standard deviations at full strength: of each entry of the linear map, which turns, scales and
# shears, and of the shift, as a share of the image's side.
DISTORTION = 0.06
SHIFT = 0.025
FILTER_POINTS = 17  # across the spectrum, each with a gain of its own
FILTER_OCTAVES = 0.5  # the standard deviation of those gains: 3 dB
NOISE_WINDOWS = 8  # the length of the white noise that every window's noise is cut from
NOISE_SIZE = 4096
NOISE_OCTAVES = 1.0  # as FILTER_OCTAVES, for the colour of a noise
NOISE_TILT = (-5.0, 1.0)  # in octaves, from the lowest band to the highest. A room's noise falls
MOST_COPIES = 64
# Limits on the time and the memory that the copies take. One copy is made even if it exceeds them.
MOST_PIXELS = 1 << 29
MOST_VALUES = 1 << 27


@dataclass(frozen=True)
class Augmentation:
    strength: float = 0.0
    mirror: bool = False  # left to right, in half of the copies
    shifts: bool = False  # of a recording's windows, in time
    filters: bool = False  # a random smooth filter on each window
    noise: bool = False  # with the gains and the fragments of words that a live stream brings

    def __str__(self) -> str:
        warps = "warps" if self.strength >= 1 else "gentle warps" if self.strength else ""
        names = warps, "mirrors" * self.mirror, "shifts" * self.shifts, "filters" * self.filters
        return " and ".join(filter(None, (*names, "noise" * self.noise))) or "none"

    def copies(self, images: NDArray[Any], inputs: int, wanted: int) -> int:
        """How many copies of each image to make, to have about ``wanted`` in all."""
        if not (self.strength or self.mirror):
            return 0
        room = min(MOST_COPIES, MOST_PIXELS // images.size, MOST_VALUES // (len(images) * inputs))
        return max(1, min(math.ceil(wanted / len(images)), room))

    def apply(self, images: NDArray[Any], rng: np.random.Generator) -> Iterator[Floats]:
        """One copy of each image, a few images at a time. Any channels come last."""
        size = np.array(images.shape[1:3])
        linear = np.eye(2) + rng.normal(0, self.strength * DISTORTION, (len(images), 2, 2))
        if self.mirror:
            linear[:, :, 1] *= rng.choice([-1, 1], (len(images), 1))
        centre = (size - 1) / 2
        shift = rng.normal(0, self.strength * SHIFT * size, (len(images), 2))
        maps = np.dstack([linear, centre + shift - linear @ centre])
        step = max(1, BLOCK_VALUES // size.prod())
        for start in range(0, len(images), step):
            block = np.ascontiguousarray(images[start : start + step], np.float64)
            own = maps[start : start + step]
            if block.ndim == 3:
                yield resample(block, own)
            else:
                yield np.stack([resample(each.copy(), own) for each in np.moveaxis(block, 3, 0)], 3)


def filtered(windows: NDArray[Any], rng: np.random.Generator) -> Floats:
    """Windows x time x channels, each through a smooth filter, as another load or mounting gives.

    A window's channels share the filter, and keep their means.
    """
    spectra = np.fft.rfft(windows, axis=1)
    octaves = smooth_curves(len(windows), spectra.shape[1], FILTER_OCTAVES, rng)
    spectra[:, 1:] *= 2 ** octaves[:, 1:, None]
    return np.rint(np.fft.irfft(spectra, windows.shape[1], axis=1))


def smooth_curves(count: int, length: int, spread: float, rng: np.random.Generator) -> Floats:
    """Random values at ``FILTER_POINTS`` places, joined by straight lines."""
    places = np.linspace(0, FILTER_POINTS - 1, length)
    shares = np.maximum(1 - np.abs(places - np.arange(FILTER_POINTS)[:, None]), 0)
    return rng.normal(0, spread, (count, FILTER_POINTS)) @ shares


def noise_levels(windowing: Windowing, count: int, rng: np.random.Generator) -> Floats:
    """Windows x frames x bands of steady noise, each of its own colour and with a power of 1."""
    white, bands = _white_noise(windowing), len(windowing.bands)
    starts = rng.integers(len(white) - windowing.span, size=(count, 1))
    octaves = smooth_curves(count, bands, NOISE_OCTAVES, rng) * rng.random((count, 1))
    octaves += rng.uniform(*NOISE_TILT, (count, 1)) * np.linspace(0, 1, bands)
    levels = white[starts + np.arange(windowing.span)] * 2 ** octaves[:, None]
    return levels / np.sqrt(np.square(levels).mean(axis=(1, 2), keepdims=True))


@lru_cache(maxsize=1)
def _white_noise(windowing: Windowing) -> Floats:
    """Frames x bands. It goes through the model's own filters, so that it flickers as it will."""
    readings = np.random.default_rng(0).normal(0, NOISE_SIZE, (NOISE_WINDOWS * windowing.size, 1))
    return windowing.bands.levels([readings.astype(np.int16)], windowing.frame).astype(float)


@compiled
def resample(images: Floats, maps: Floats) -> Floats:
    """Warp images by bilinear interpolation. Each 2 x 3 map takes a new pixel to its old place."""
    _, height, width = images.shape
    result = np.empty_like(images)
    for n, image in enumerate(images):
        for row in range(height):
            for column in range(width):
                # Past the border, the edge pixels repeat: the background need not be black.
                y = maps[n, 0, 0] * row + maps[n, 0, 1] * column + maps[n, 0, 2]
                x = maps[n, 1, 0] * row + maps[n, 1, 1] * column + maps[n, 1, 2]
                y, x = min(max(y, 0.0), height - 1.0), min(max(x, 0.0), width - 1.0)
                top, left = int(y), int(x)
                low, right = min(top + 1, height - 1), min(left + 1, width - 1)
                upper = image[top, left] + (x - left) * (image[top, right] - image[top, left])
                lower = image[low, left] + (x - left) * (image[low, right] - image[low, left])
                result[n, row, column] = upper + (y - top) * (lower - upper)
    return result
