"""What ``--layers`` means for these samples: an image, a signal or a table, and each layer."""

import logging
import math
from dataclasses import replace
from typing import Any

import numpy as np

from ni1000.golden.defaults import DEFAULT_INPUTS
from ni1000.golden.front_end.coding import Coding
from ni1000.golden.front_end.features import resized_shape
from ni1000.golden.front_end.samples import is_row
from ni1000.golden.notes import note
from ni1000.golden.train.deep import auto
from ni1000.golden.train.deep.grammar import first_kernel, items_of, parse
from ni1000.golden.train.examples import Examples
from ni1000.golden.train.front_end.fitting import rows_are_channels
from ni1000.spec.arguments import refusal
from ni1000.spec.errors import InputError
from ni1000.spec.kinds import Kind
from ni1000.spec.layer_shape import MAX_ACTIVATIONS, LayerShape
from ni1000.spec.presets import LAYERS_PRESET, explain_misfit
from ni1000.spec.shape import Shape
from ni1000.spec.volume import Volume

log = logging.getLogger(__name__)

LEAST_SIDE = 8  # under a kernel of one number, a sample with a shorter side is a signal
PICTURE_RATIO = 1.5  # under a kernel of one number, an image's sides differ by at most this factor
SIGNAL_RATIO = 2.5  # with no kernel to go by, a signal is this many times as long as it is wide
MOST_CHANNELS = 64
MOST_COLOURS = 4
MOST_ROWS = 16  # of a signal that has a channel in each row
ROW_RATIO = 10  # such a signal has at least this many steps for each row
LEAST_STEPS = 64  # of a row that `auto` may take as a signal
JUDGED_ROWS = 1000


def plan(examples: Examples, spec: Any, kind: Kind) -> tuple[Examples, tuple[LayerShape, ...]]:
    """The layers, and the examples with any resize that ``auto`` needs."""
    if not isinstance(spec, str):
        raise refusal("layers", spec, "text: 'auto', or a list such as 'conv16:5x5,pool2,dense64'")
    if examples.timeline:
        return examples, _for_windows(examples, spec, kind)
    if items_of(spec) != ["auto"]:
        source = _source(examples, first_kernel(spec))
        if source.size > MAX_ACTIVATIONS:
            advice = "give --layers auto, or a smaller size in --features"
            raise refusal(
                "the number of inputs", source.size, f"{MAX_ACTIVATIONS} or less: {advice}"
            )
        try:
            return examples, parse(spec, source)
        except InputError as error:
            if source.height == 1 and _has_channels_first(examples):
                taken = f"a sample is taken as {source.width} steps of {source.channels} channels"
                raise InputError(f"{error}; {taken}, so put time first, or give auto") from error
            raise
    if _has_channels_first(examples):
        return _along_rows(examples, kind)
    has_order = not examples.is_table or _is_like_a_signal(examples)
    is_too_wide = examples.width > auto.DEEP.inputs and not examples.coding.categories
    source = _source(examples, int(examples.is_table and (has_order or is_too_wide)))
    if is_too_wide and not has_order:
        log.info("The columns show no order, so are taken as a table's; a signal's shape is T x 1")
    if examples.features == "raw" and (small := auto.shrunk(source)) != source:
        examples, source = _resized(examples, small), small
    return examples, auto.choose(source, len(examples.class_names), kind, has_order)


def _has_channels_first(examples: Examples) -> bool:
    """Whether the samples are signals of channels x time, as PyTorch lays them out."""
    if examples.features != "raw" or examples.is_table or len(examples.sample_shape) != 2:
        return False
    rows, steps = examples.sample_shape
    return rows <= MOST_ROWS and steps >= ROW_RATIO * rows


def _along_rows(examples: Examples, kind: Kind) -> tuple[Examples, tuple[LayerShape, ...]]:
    """The net for the same signals with time first. Its first kernel spans all the rows."""
    rows, steps = examples.sample_shape
    signal = auto.shrunk(Volume(1, steps, rows))
    first, *others = auto.choose(signal, len(examples.class_names), kind, True)
    first = replace(first, source=Volume(rows, signal.width, 1), kernel=(rows, first.kernel[1]))
    features = "raw" if signal.width == steps else f"{rows}x{signal.width}"
    return replace(examples, features=features), (first, *others)


def _for_windows(examples: Examples, spec: str, kind: Kind) -> tuple[LayerShape, ...]:
    source = Volume(1, *examples.sample_shape)
    if source.size > MAX_ACTIVATIONS:
        advice = "give a shorter window, or --bands"
        raise refusal("the number of inputs", source.size, f"{MAX_ACTIVATIONS} or less: {advice}")
    if items_of(spec) != ["auto"]:
        return parse(spec, source)
    return auto.choose(source, len(examples.class_names), kind, True)


def announce(examples: Examples, shape: Shape) -> None:
    """Say how a sample was taken, as its shape alone may allow two readings.

    Training takes minutes, so this is also the time to say that the net is too large.
    """
    source, first = shape.layers[0].source, shape.layers[0]
    channels = f"{source.channels} channel" + "s" * (source.channels > 1)
    taken = f"an image of {source.height} x {source.width} with {channels}"
    if source.channels > max(min(source.height, source.width), MOST_COLOURS):
        taken += " (the channels must come last)"
    if source.positions == 1:
        taken = f"a vector of {source.size} inputs"
    elif rows_are_channels(first):
        taken = f"a signal of {source.width} steps with {source.height} channels, one in each row"
    elif source.height == 1:
        taken = f"a signal of {source.width} steps with {channels}"
        if source.channels >= LEAST_SIDE and not (first.is_dense or examples.timeline):
            taken += " (for an image, give a kernel such as 5x5)"
    resized = ", after a resize" * (examples.features not in ("raw", "gradient"))
    log.info("Each sample is taken as %s%s", taken, resized)
    log.info("The layers are %s", ",".join(map(str, shape.layers)))
    if reason := explain_misfit(auto.DEEP, shape):
        is_long = examples.timeline and not examples.timeline.windowing.bands
        advice = (
            "; --bands would shorten the windows"
            if is_long and source.size > auto.MOST_VALUES
            else ""
        )
        if examples.guidance and examples.guidance.start:
            advice += "; in place of the teacher's shape, --layers auto gives a net that does"
        note(f"this does not fit the default core, '{LAYERS_PRESET}': {reason}{advice}")


def _source(examples: Examples, kernel: int) -> Volume:
    """A sample as the first layer's input: a vector, a signal or an image.

    ``kernel`` is how many numbers the first layer's kernel has, or 0 if none was given.
    """
    if examples.features == "gradient" or examples.is_table:
        if not kernel:
            least = DEFAULT_INPUTS * examples.is_table
            return Volume(1, 1, max(examples.width, least))
        if not examples.is_table or examples.coding.categories:
            what = "columns of text" if examples.is_table else "gradient features"
            raise InputError(
                f"layers: item 1 is a convolution, but {what} lie on no grid: begin with dense"
            )
        return Volume(1, examples.width, 1)
    shape = examples.sample_shape
    if examples.features != "raw":
        shape = resized_shape(examples.features, shape)
    shape = shape if len(shape) <= 3 else tuple(size for size in shape if size > 1)
    if len(shape) > 3:
        raise InputError(
            f"each sample has shape {shape}, but layers take at most height x width x channels"
        )
    if len(shape) == 3:
        return Volume(*shape)
    long, wide = shape
    if kernel == 1:
        is_signal = min(shape) < LEAST_SIDE or max(shape) > PICTURE_RATIO * min(shape)
    else:
        is_signal = not kernel and long >= SIGNAL_RATIO * wide and wide <= MOST_CHANNELS
    return Volume(1, long, wide) if is_signal and long > 1 else Volume(long, wide, 1)


def _is_like_a_signal(examples: Examples) -> bool:
    """Whether a table's rows are stretches of a signal.

    A signal's columns are like their neighbours in spread, and are correlated with near ones.
    Its spread may change slowly, as where short signals were padded.
    """
    if examples.coding.categories or examples.width < LEAST_STEPS:
        return False
    if examples.sample_shape[-1] == 1:
        return True
    rows = examples.samples[:: 1 + examples.given // JUDGED_ROWS].reshape(-1, examples.width)
    rows = rows[:, rows.std(axis=0) > 0]
    spread = rows.std(axis=0)
    if len(spread) < LEAST_STEPS or np.quantile(np.abs(np.diff(np.log2(spread))), 0.9) > 1:
        return False
    unit = (rows - rows.mean(axis=0)) / spread
    lags = *range(1, LEAST_STEPS // 2), len(spread) // 2
    by_lag = [np.mean(unit[:, lag:] * unit[:, :-lag]) for lag in lags]
    # Columns that are all correlated alike have no order.
    return bool(np.ptp(by_lag) > 0.3)


def _resized(examples: Examples, small: Volume) -> Examples:
    """The examples with the ``features`` that resize each sample to ``small``."""
    if (axes := len(examples.sample_shape)) > 3 and not examples.is_table:
        raise InputError(
            f"each sample has shape {examples.sample_shape}, so must be resized to fit the core, "
            f"but a resize takes at most height x width x channels, and this has {axes} axes: "
            "remove the axes of length 1"
        )
    if axes == 3 and not examples.is_table:
        return replace(examples, features=f"{small.height}x{small.width}")
    size = (small.width, small.channels) if small.height == 1 else (small.height, small.width)
    if is_row(examples.sample_shape):
        shape = math.prod(examples.sample_shape), 1
        samples = examples.samples.reshape(-1, *shape)
        examples = replace(examples, samples=samples, sample_shape=shape, coding=Coding())
    return replace(examples, features=f"{size[0]}x{size[1]}")
