"""Choosing a front end's offsets, scales, compression and mixtures from the training samples."""

from dataclasses import replace
from typing import Any

import numpy as np

from ni1000.golden.front_end import mixtures
from ni1000.golden.front_end.coding import NUMBER, Coding
from ni1000.golden.front_end.encoding import MAX_SQUEEZE, FrontEnd, compress
from ni1000.golden.front_end.mixtures import Mixtures
from ni1000.golden.train.examples import Examples, Mask, all_features
from ni1000.golden.train.front_end.integers import in_integers
from ni1000.golden.train.front_end.outliers import tamed, wild_images
from ni1000.spec.errors import InputError
from ni1000.spec.formats import Floats, Integers, largest_value
from ni1000.spec.layer_shape import LayerShape
from ni1000.spec.shape import Shape

# The largest input stands for this many standard deviations. Weights are kept on a similar scale,
# where Eq. 7 is closest to the dot product.
CLIP_SIGMAS = 2.5
TAIL = 0.005  # a column is heavy-tailed if this share of it lies past HEAVY_SPREADS
HEAVY_SPREADS = 6
LINEAR_SPREADS = 2  # how far from its median such a column stays uncompressed
GENTLE_SPREADS = 16  # the same, for a table whose classes depend on sums of large values
CLASS_TAIL = 0.01  # the largest share of any class that is clipped, at either end of a column
CATEGORY_SIGMAS = 1.5  # a category is worth at most this many standard deviations
SIZED_SAMPLES = 2000
CHANNEL_VALUES = 1 << 22  # channels are scaled by a part of the samples, of about this many values
SIZES = (1, 2, 1, 4)  # the mixtures take these numbers of terms in turn
MIXTURE_SIGMAS = 3  # the largest input stands for this many standard deviations of a mixture


def fit_front_ends(
    examples: Examples,
    held: Mask,
    shape: Shape,
    rng: np.random.Generator,
    learns: bool = False,
    zoom: float = 1,
) -> list[FrontEnd]:
    """The usual front end, and for a heavy-tailed table a second to try, which compresses less.

    ``learns`` is for a model that goes on learning in the core. It gets only the usual one.
    A ``zoom`` below 1 leaves more room around the samples.
    """
    rows, bits = np.arange(len(held)) < examples.given, shape.bits
    # Fit to the samples that the final model learns from. An MLP's hold-out is not among them.
    rows = rows if examples.is_table or learns else ~held
    if not examples.is_table:
        rows &= ~wild_images(examples.samples, examples.truth)
    values, truth = examples.values[rows], examples.truth[rows]
    if examples.is_table:
        values = tamed(values, truth)
        found = [fit_table(values, truth, values.shape[1:], bits, learns)]
        if found[0].squeeze.any() and not learns:
            found.append(fit_table(values, truth, values.shape[1:], bits, learns, GENTLE_SPREADS))
        found = [_with_even_categories(each, examples.coding, bits) for each in found]
    else:
        found = [_standardise(values, examples.features, examples.sample_shape, bits, learns)]
    found = [replace(each, scale=each.scale * zoom) for each in found]
    if examples.is_table:
        found = [widen(each, values, truth, shape.inputs, bits, rng) for each in found]
        found = [in_integers(each, values, bits) for each in found]
    given: dict[str, Any] = {"sample_shape": examples.sample_shape, "coding": examples.coding}
    return [replace(each, least_size=least_size(each, values), **given) for each in found]


def rows_are_channels(first: LayerShape) -> bool:
    """Whether a first layer's kernel spans a grey image's rows, and so moves only along them."""
    source = first.source
    spans = first.kernel[0] == source.height > 1 and not (first.same or first.is_dense)
    return spans and source.channels == 1


def fit_channels(examples: Examples, held: Mask, first: LayerShape, bits: int) -> FrontEnd:
    """One offset and one scale for each channel, as a kernel meets every position alike."""
    source = first.source
    rows = np.flatnonzero(~held & ~wild_images(examples.samples, examples.truth))
    rows = rows[:: 1 + len(rows) * source.size // CHANNEL_VALUES]
    values = all_features(examples.features, examples.samples[rows])
    if examples.is_table:
        values = tamed(values, examples.truth[rows])
    places = np.tile(np.arange(source.channels), source.positions)
    each = values.reshape(-1, source.channels)
    if rows_are_channels(first):
        places = np.arange(source.height).repeat(source.width)
        each = (
            values.reshape(-1, source.height, source.width)
            .swapaxes(1, 2)
            .reshape(-1, source.height)
        )
    channels = _standardise(each, "raw", each.shape[1:], bits, False)
    front_end = FrontEnd(
        features=examples.features,
        sample_shape=examples.sample_shape,
        offset=channels.offset[places],
        scale=channels.scale[places],
        coding=examples.coding,
    )
    return replace(front_end, least_size=least_size(front_end, values))


def _with_even_categories(front_end: FrontEnd, coding: Coding, bits: int) -> FrontEnd:
    """Cap the step from 0 to 1 of a category, or a rare one would outweigh any measurement."""
    if not coding.categories:
        return front_end
    most = CATEGORY_SIGMAS * largest_value(bits) / CLIP_SIGMAS
    is_category = coding.sources[:, 1] != NUMBER
    return replace(
        front_end, scale=np.where(is_category, front_end.scale.clip(max=most), front_end.scale)
    )


def least_size(front_end: FrontEnd, values: Floats) -> float:
    """A size, as ``Strangeness`` measures it, that is well below that of nearly every sample."""
    some = values[:: 1 + len(values) // SIZED_SAMPLES]
    sizes = np.abs(front_end.scaled(some) - front_end.origin)[:, front_end.used].mean(axis=1)
    return float(np.quantile(sizes, 0.01)) / 4


def fit_table(
    values: Floats,
    truth: Integers,
    sample_shape: tuple[int, ...],
    bits: int,
    learns: bool,
    linear_spreads: float = LINEAR_SPREADS,
) -> FrontEnd:
    """Compress heavy tails, and then scale each column so that no class is mostly clipped."""
    centre, squeeze = np.transpose([_compression(column, linear_spreads) for column in values.T])
    values = compress(values, centre, squeeze)
    plain = _standardise(values, "raw", sample_shape, bits, learns)
    reach = np.zeros_like(plain.scale)
    for index in np.unique(truth):
        ends = np.quantile(values[truth == index], [CLASS_TAIL, 1 - CLASS_TAIL], axis=0)
        reach = np.maximum(reach, np.abs(ends - plain.offset).max(axis=0))
    excess = np.maximum(reach * plain.scale / largest_value(bits), 1)
    return replace(plain, centre=centre, squeeze=squeeze, scale=plain.scale / excess)


def _standardise(
    values: Floats, features: str, sample_shape: tuple[int, ...], bits: int, learns: bool
) -> FrontEnd:
    """Centre each feature and spread it over the integers.

    A constant feature is ignored, unless the model ``learns``, as a new class may differ only in
    it. The largest integer then stands for a change as large as the constant, and at least 1.
    """
    varies = values.max(axis=0) > values.min(axis=0)
    spread = np.where(varies, values.std(axis=0), 0)
    if not spread.any():
        raise InputError("the samples are all the same, so there is nothing to learn from")
    if features != "raw":
        # An image's features share a unit, so one that barely varies is noise: do not magnify it.
        spread = np.maximum(spread, np.sqrt(np.mean(spread**2)))
    elif learns:
        spread = np.where(spread > 0, spread, np.maximum(np.abs(values[0]), 1) / CLIP_SIGMAS)
    scale, used = np.zeros_like(spread), (varies | learns) & (spread > 0)
    np.divide(largest_value(bits) / CLIP_SIGMAS, spread, out=scale, where=used)
    return FrontEnd(
        features=features, sample_shape=sample_shape, offset=values.mean(axis=0), scale=scale
    )


def _compression(column: Floats, linear_spreads: float) -> tuple[float, float]:
    """The ``centre`` and the ``squeeze``, a power of two, or zeros for a column that needs none."""
    median, spread = _median_and_spread(column)
    reach = np.quantile(np.abs(column - median), 1 - TAIL)
    if not 1 / MAX_SQUEEZE < spread < reach / HEAVY_SPREADS:
        return 0.0, 0.0
    return median, 2.0 ** -round(np.log2(linear_spreads * spread))


def widen(
    front_end: FrontEnd,
    values: Floats,
    truth: Integers,
    inputs: int,
    bits: int,
    rng: np.random.Generator,
) -> FrontEnd:
    """Add random mixtures, up to this many ``inputs``.

    Each is scaled to its typical spread, and centred midway between two random samples. Every
    class is equally likely to give those samples, so a rare class gets its share of the resolution.
    """
    count = inputs - front_end.inputs
    if not count:
        return front_end
    terms = _terms(np.flatnonzero(front_end.scale) + 1, count, rng)
    totals = mixtures.totals(mixtures.to_fine(front_end.scaled(values), bits), terms)
    spread = np.minimum(totals.std(axis=0), [_median_and_spread(column)[1] for column in totals.T])
    steps = np.maximum(spread * MIXTURE_SIGMAS / largest_value(bits), 1)
    shift = np.minimum(np.rint(np.log2(steps)), mixtures.MAX_SHIFT).astype(np.int64)
    chances = 1 / np.bincount(truth)[truth]
    pairs = rng.choice(len(truth), (2, count), p=chances / chances.sum())
    middle = totals[pairs, np.arange(count)].sum(axis=0) // 2
    bias = (1 << shift) // 2 - middle
    return replace(front_end, mixtures=Mixtures(terms=terms, bias=bias, shift=shift))


def _terms(columns: Integers, count: int, rng: np.random.Generator) -> Integers:
    """Each mixture's signed columns. Those of one size use every column before any repeats."""
    terms = np.zeros((count, mixtures.TERMS), np.int64)
    decks: dict[int, list[int]] = {size: [] for size in SIZES}
    for row, size in zip(terms, np.resize(SIZES, count), strict=True):
        signed = rng.permutation(columns * rng.choice([-1, 1], len(columns)))
        if size > 1 and len(columns) <= size:
            row[:size] = rng.choice(signed, size)  # a repeat changes the mixture's direction
            continue
        if len(decks[size]) < size:
            decks[size] = signed.tolist()
        row[:size] = [decks[size].pop() for _ in range(size)]
    return terms


def _median_and_spread(column: Floats | Integers) -> tuple[float, float]:
    """The spread is a standard deviation that ignores outliers, and values equal to the median."""
    median = float(np.median(column))
    deviations = np.abs(column[column != median] - median)
    return median, 1.48 * float(np.median(deviations)) if len(deviations) else 0.0
