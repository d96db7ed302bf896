"""From labelled recordings to windows to train on: the raw map, the frames and the filters."""

import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ni1000.golden.front_end import bands as filters
from ni1000.golden.front_end.coding import Coding
from ni1000.golden.front_end.columns import Columns, column_titles
from ni1000.golden.front_end.encoding import FrontEnd
from ni1000.golden.front_end.recordings import Recordings, in_blocks
from ni1000.golden.front_end.sensor import raw_readings
from ni1000.golden.front_end.windows import MAX_AVERAGED, MAX_WINDOW, Labelled, Windowing
from ni1000.golden.train.front_end.integers import finest_map, zero_of_counts
from ni1000.golden.train.timeline import Timeline
from ni1000.spec.arguments import as_integer
from ni1000.spec.errors import InputError
from ni1000.spec.formats import Floats

log = logging.getLogger(__name__)

STEPS = 64  # the frames in a window, if they are long enough
LEAST_FRAME = 8
FRAME_SLACK = 3  # a frame may be this many times as long or as short as is best
MOST_VALUES = 6144  # in a window of bands, so that it fits `deep` beside the first layer's output
DEFAULT_BANDS = 32  # of an anomaly detector, if its window has LEAST_FRAME readings for each
MOST_OVERLAP = 8  # training takes no more windows than this for each window's length
# The bands' centres, as shares of the sample rate. At 8 kHz, they run from 150 to 3,700 Hz.
HIGHEST, LOWEST, LOWEST_POSSIBLE = 0.4625, 0.01875, 0.004
LEAST_CYCLES = 2.4  # in a frame. A longer frame lets the lowest band go down to that
WIDEST = 0.2
HEADROOM = 16  # later readings may be this many times as far from the median as nearly all were
JUDGED_READINGS = 1 << 20


def choose_windowing(size: Any, hop: Any, bands: Any, channels: int, averaged: bool) -> Windowing:
    size = as_integer("window_size", size, 2, MAX_WINDOW)
    given = None if hop is None else as_integer("hop", hop, 1, MAX_WINDOW)
    if bands is None and not averaged:
        return Windowing(size=size, hop=given or size // 2)
    usual = min(DEFAULT_BANDS, max(size // LEAST_FRAME, 1))
    count = as_integer("bands", usual if bands is None else bands, 1, filters.MAX_BANDS)
    if size < 2 * LEAST_FRAME:
        raise InputError(
            f"window_size is {size}, but bands need at least {2 * LEAST_FRAME} readings"
        )
    frame = _frame(size, given, channels * count, averaged)
    hop = given or max(size // 2 // frame, 1) * frame
    bank = evenly(count) if averaged else by_pitch(count, frame)
    return Windowing(size=size, hop=hop, frame=frame, bands=bank, averaged=averaged)


def by_pitch(count: int, frame: int) -> filters.Bands:
    """Centres evenly spaced in log frequency, as the ear hears them."""
    lowest = min(max(LEAST_CYCLES / frame, LOWEST_POSSIBLE), LOWEST)
    centres = np.geomspace(lowest, HIGHEST, count) if count > 1 else np.sqrt([lowest * HIGHEST])
    ratio = (HIGHEST / lowest) ** (0.5 / max(count - 1, 1))
    return design(centres, centres * (ratio - 1 / ratio))


def evenly(count: int) -> filters.Bands:
    """Bands of one width, for a window's mean. A narrower band's level would wander more."""
    return design((np.arange(count) + 0.5) / (2 * count), np.full(count, 0.5 / count))


def design(centres: Floats, widths: Floats) -> filters.Bands:
    """Both are shares of the sample rate. A band's width is between its points of half power."""
    one, tangent = 1 << filters.COEFFICIENT_FRACTION, np.tan(np.pi * np.minimum(widths, WIDEST))
    width = np.rint(one * tangent / (1 + tangent)).astype(np.int64)
    tuning = np.rint(2 * (one - width) * np.cos(2 * np.pi * centres)).astype(np.int64)
    return filters.Bands(width=width, tuning=tuning)


def make_timeline(
    parts: Sequence[tuple[Recordings, list[Any]]], columns: Columns, windowing: Windowing
) -> Timeline:
    """The labelled windows of the training data, and then of any validation data."""
    recordings = parts[0][0]
    least = math.ceil(windowing.span / MOST_OVERLAP) * windowing.frame
    sparse = replace(windowing, hop=max(windowing.hop, least))
    sparse.counts([one for part, _ in parts for one in part.each])
    titles = column_titles(columns.names, recordings.channels, "channel")
    host = _host_map(recordings.each)
    raw = [one for part, _ in parts for one in raw_readings(host, part, titles)]
    labelled = Labelled.of(sparse.cut(raw), [own for _, labels in parts for own in labels])
    if windowing.bands and recordings.sample_rate:
        centres = windowing.bands.centres * recordings.sample_rate
        log.info("The bands run from %.0f to %.0f Hz", centres[0], centres[-1])
    return Timeline(host, windowing, recordings.sample_rate, labelled)


def _frame(size: int, hop: int | None, features: int, averaged: bool) -> int:
    """The best length that divides both the window and the hop."""
    best = max(size / min(STEPS, MOST_VALUES // features), LEAST_FRAME)
    least, most = max(best / FRAME_SLACK, LEAST_FRAME / 2), min(best * FRAME_SLACK, size / 2)
    if averaged:
        best, least, most = size / (1 if hop else 2), size / MAX_AVERAGED, size
    lengths = np.arange(math.ceil(least), min(int(most), filters.MAX_FRAME) + 1)
    lengths = lengths[size % lengths == 0]
    # Frames that are too short cost memory, so count for more than those that are too long.
    lengths = lengths[np.argsort(np.abs(np.log(lengths / best) - 0.1), kind="stable")]
    if not len(lengths):
        nearby = max(round(size / STEPS), 1) * STEPS
        raise InputError(
            f"window_size is {size}, which does not divide into frames for the bands: try {nearby}"
        )
    if hop and not len(suitable := lengths[hop % lengths == 0]):
        frame = lengths.min() if averaged else lengths[0]
        raise InputError(
            f"hop is {hop}, but must be a whole number of the bands' frames of {frame} readings: "
            f"try {max(round(hop / frame), 1) * frame}"
        )
    return int((suitable if hop else lengths)[0])


def _judge_channel(recordings: Sequence[Floats], channel: int) -> tuple[Floats, int | None]:
    """Evenly spaced values of a channel, and the ``zero_of_counts`` of all its values."""

    def blocks() -> Iterator[Floats]:
        for each in recordings:
            yield from (block[~np.isnan(block)] for block in in_blocks(each[:, channel]))

    step, seen = 1 + sum(map(len, blocks())) // JUDGED_READINGS, 0
    some, ends, are_whole = [], list[float](), True
    for block in blocks():
        some.append(block[-seen % step :: step].astype(np.float64))
        ends += [block.min(), block.max()] if len(block) else []
        are_whole &= block.dtype.kind != "f" or np.array_equal(block, np.rint(block))
        seen += len(block)
    zero = zero_of_counts(np.array(ends, np.float64)) if seen and are_whole else None
    return np.concatenate(some), zero


def _host_map(recordings: Sequence[Floats]) -> FrontEnd:
    """A sensor's own 16-bit counts stay as they are. Other values get the finest step that fits."""
    zeros, scales, fills = [], [], []
    for channel in range(recordings[0].shape[1]):
        some, zero = _judge_channel(recordings, channel)
        median = float(np.median(some)) if len(some) else 0.0
        if zero is None:
            away = np.abs(some[some != median] - median)
            reach = np.quantile(away, 0.999) if len(away) else max(abs(median), 1)
            zeros.append((found := finest_map(median, HEADROOM * reach))[0])
            scales.append(found[1])
        else:
            zeros.append(zero)
            scales.append(1)
        fills.append(median)
    return FrontEnd(
        features="raw",
        sample_shape=(len(zeros),),
        offset=np.array(zeros, float),
        scale=np.array(scales, float),
        coding=Coding(fill=np.array(fills)),
    )
