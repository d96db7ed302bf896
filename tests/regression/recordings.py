"""The reference for a sensor's streams: which windows are due, and the answer to each."""

import numpy as np

from ni1000.cosim.bench.streams import stages_of
from ni1000.golden import kinds
from ni1000.golden.heads import learning
from ni1000.spec.image import raw_shape
from ni1000.spec.packets import LESSON, NONE, Verdict
from tests.regression import front_ends
from tests.regression.wild_front_ends import WildModel


def lost_values(played):
    """Whether each marked value was lost."""
    lost = np.isin(played.marks + 1, played.overruns)
    assert lost.sum() == len(played.overruns), "an overrun for no value"
    return lost


def unbroken_runs(readings, is_last, lost, restarts):
    """The whole readings that the core took, in runs. Each must have begun with a reading."""
    channels, runs = readings.shape[1], []
    for part in np.split(np.arange(len(lost)), sorted({*np.flatnonzero(lost), *restarts})):
        if len(part := part[~lost[part]]):
            assert part[0] in (0, *restarts) or is_last[part[0] - 1], "a run began in mid-reading"
            assert np.array_equal(is_last[part], np.arange(1, len(part) + 1) % channels == 0)
            runs.append(
                readings.ravel()[part][: len(part) // channels * channels].reshape(-1, channels)
            )
    return runs


def vectors_of(model, runs):
    shape, empty = raw_shape(model), np.zeros((0, model.inputs), np.int8)
    whole = [run for run in runs if shape.windows(len(run))]
    if isinstance(model, WildModel):
        image = model.image_for(None)
        return np.vstack([empty, *(front_ends.vectors(image, run.tolist()) for run in whole)])
    return np.vstack([empty, *(model.front_end.encode_raw(run, model.bits) for run in whole)])


def check_answers(host, x, answers, labels=(), may_drop=False):
    """Each window is classified, or else taught with its label, which changes the reference.

    With `may_drop`, one stretch of the windows may have no answers.
    """
    found = stages_of(answers, host.image.shape) | {"taught": answers["taught"]}
    found = np.column_stack([found[name] for name in found]).tolist()
    if any(label != NONE for label in labels):
        due = [_answers(host, *each)[0] for each in zip(x[:, None], labels, strict=True)]
    else:
        due = _answers(host, x, NONE)
    if may_drop and (gap := len(due) - len(found)) > 0:
        at = next((n for n, each in enumerate(found) if each != due[n]), len(found))
        due = due[:at] + due[at + gap :]
    assert len(found) == len(due), f"{len(found)} answers for {len(due)} windows"
    for n, (one, other) in enumerate(zip(found, due, strict=True)):
        assert one == other, f"window {n}'s class, verdict, detail and lesson: {one}, not {other}"


def _answers(host, x, label):
    image, config = host.image, host.config
    if label == NONE:
        stages = kinds.answer_stages(image, x)
        detail = stages["margin"] if "margin" in stages else stages["distances"][:, 0]
        return np.column_stack([stages["class"], stages["verdict"], detail, 0 * detail]).tolist()
    known = np.array([label if label < config.classes else NONE])
    host.reference.image, lesson = learning.learn(image, x, known, config.capacity_for(image.shape))
    host.hit("sensor", "full" if lesson["full"] else "taught")
    verdict = Verdict.UNKNOWN if lesson["full"] else Verdict.IDENTIFIED
    return [[label, verdict, int(LESSON.pack(**lesson)[0]), 1]]
