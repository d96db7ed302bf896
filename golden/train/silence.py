"""``--silence``: training on clips of one word each, to find those words in a live stream.

A stream brings a word at any place in the window, at any gain and in noise, and often brings none.
So each clip is drawn in those ways, and the windows with no word are a further class.
"""

import math
from dataclasses import replace

import numpy as np

from ni1000.golden.front_end.windows import Labelled
from ni1000.golden.train.examples import Examples
from ni1000.golden.train.front_end.augment import FILTER_OCTAVES, noise_levels, smooth_curves
from ni1000.golden.train.timeline import ENOUGH_RECORDINGS, Timeline
from ni1000.spec.errors import InputError
from ni1000.spec.formats import Floats, Integers
from ni1000.support.text import some

SILENCE = "silence"  # the class of windows with no word
CLIPS_FOR_SILENCE = 2  # it gets a window for every so many clips
LIVE_BLOCK = 256

# Each pair is a range of gains in octaves, which are 6 dB each.
GAIN = (-2.0, 2.0)
NOISE = (-9.0, -2.0)  # beside a word, against its loudest frame
NOISE_ALONE = (-9.0, 1.0)
MARGIN = 1 / 16  # of the window, at each end. A word there could not be told from a fragment
FRAGMENT = 0.6  # a window with no more than this share of a word has no word
NEIGHBOURS = 0.4  # the chance of a fragment at each end of a window
LEAST_PAUSE = 1 / 8  # from a word to a fragment, as a share of the window
BURSTS = 0.25  # the share of the windows with no word in which a further noise comes and goes
NOISELESS = 0.1  # the share of the windows that get no steady noise


def with_silence(examples: Examples) -> Examples:
    """One window for each clip as a live stream may bring it, and further ones with no word.

    Training draws these anew for each batch. This draw sets the scaling and scores the hold-out.
    """
    timeline = examples.timeline
    assert timeline is not None
    old, names = timeline.labelled, tuple(dict.fromkeys((*examples.class_names, SILENCE)))
    clips = np.unique(old.windows.recording, return_index=True)[1]
    _check_clips(examples, timeline, clips)
    # A silent window stays beside the clip that it is made from, to be held out with it.
    rows = np.sort(np.concatenate([clips, clips[::CLIPS_FOR_SILENCE]]))
    silent = np.diff(rows, prepend=-1) == 0
    truth = np.where(silent, names.index(SILENCE), examples.truth[rows])
    labelled = Labelled(old.windows[rows], np.array(names)[truth], old.since[rows], old.until[rows])
    timeline, rng = replace(timeline, labelled=labelled, silent=silent), np.random.default_rng(0)
    # Each clip is its own neighbour here, so that none strays into the hold-out.
    blocks = np.array_split(np.arange(len(rows)), math.ceil(len(rows) / LIVE_BLOCK))
    samples = np.concatenate([live_windows(timeline, each, each, rng) for each in blocks])
    given = int(np.sum(rows < examples.given))
    return replace(
        examples, samples=samples, truth=truth, class_names=names, given=given, timeline=timeline
    )


def _check_clips(examples: Examples, timeline: Timeline, clips: Integers) -> None:
    labelled, windowing = timeline.labelled, timeline.windowing
    lengths = labelled.windows.lengths[labelled.windows.recording]
    if np.any(labelled.until - labelled.since < lengths):
        raise InputError(
            "silence is for clips of one word each, but the label changes within a recording: "
            "cut it into clips"
        )
    if examples.class_names == (SILENCE,):
        raise InputError(f"every clip is of the class {SILENCE!r}, so there is no word to learn")
    counts = np.bincount(examples.truth[clips[clips < examples.given]])
    for name, count in zip(examples.class_names, counts, strict=True):
        if count < ENOUGH_RECORDINGS and name != SILENCE:
            raise InputError(
                f"silence needs {ENOUGH_RECORDINGS} clips of each word, with one word in each "
                f"clip, but {some([name])} has {count}"
            )
    usual = int(np.median(np.diff(timeline.words[clips]))) * windowing.frame
    if usual >= windowing.size:
        raise InputError(
            f"silence is for words that are shorter than the window of {windowing.size:,} "
            f"readings, but the usual one lasts {usual:,}: give a longer window, or shorter clips"
        )


def live_windows(
    timeline: Timeline, rows: Integers, neighbours: Integers, rng: np.random.Generator
) -> Integers:
    """The levels of these clips as a stream may bring them: anywhere, at any gain, and in noise.

    A window may also have the end or the beginning of its neighbour's word. A silent one has
    nothing but those and noise.
    """
    assert timeline.silent is not None
    windowing, silent, count = timeline.windowing, timeline.silent[rows], len(rows)
    span, bands = windowing.span, len(windowing.bands)
    begin, end = timeline.words[rows].T
    margin = np.clip((span - end + begin) // 4, 0, int(MARGIN * span))
    low, high = np.sort([end - span + margin, begin - margin], axis=0)  # a long word is cropped
    shifts = rng.integers(low, high, count, endpoint=True)
    # Unrelated sounds add their powers, so this needs no second pass through the filters.
    power = np.square(timeline.shifted(rows, shifts), dtype=float)
    loudest = power.mean(axis=2).max(axis=1)
    power[silent] = 0

    first, last = timeline.words[neighbours].T
    for is_before, room in ((True, begin - shifts), (False, span - end + shifts)):
        seen = (rng.random(count) * FRAGMENT * np.minimum(last - first, span)).astype(int)
        fits = silent | (room - seen >= LEAST_PAUSE * span)
        chosen = fits & (rng.random(count) < NEIGHBOURS)
        starts = last - seen if is_before else first + seen - span
        power[chosen] += np.square(
            timeline.shifted(neighbours[chosen], starts[chosen]), dtype=float
        )

    def noise(octaves: Floats) -> Floats:
        levels = np.tile(noise_levels(windowing, count, rng), power.shape[2] // bands)
        return np.square(levels) * (loudest * 4**octaves)[:, None, None]

    steady = np.where(silent, rng.uniform(*NOISE_ALONE, count), rng.uniform(*NOISE, count))
    power += noise(steady) * (rng.random((count, 1, 1)) >= NOISELESS)
    since, until = np.sort(rng.integers(-span // 4, span + span // 4, (2, count, 1)), axis=0)
    bursts = (silent & (rng.random(count) < BURSTS))[:, None]
    bursts = bursts & (since <= np.arange(span)) & (np.arange(span) <= until)
    power += noise(rng.uniform(*NOISE_ALONE, count)) * bursts[..., None]

    octaves = rng.uniform(*GAIN, (count, 1)) + smooth_curves(count, bands, FILTER_OCTAVES, rng)
    gains = np.tile(2 ** octaves[:, None], power.shape[2] // bands)
    return np.rint(np.sqrt(power) * gains).astype(np.int32)
