"""The worked example of General Vision's NeuroMem API manual, for any learner."""

import numpy as np

from ni1000.golden import blank_model
from ni1000.spec import Verdict


def vectors(*values):
    """Four equal components, less 15 to fit five bits."""
    return np.outer(np.array(values) - 15, np.ones(4))


def blank():
    return blank_model(4, [33, 55, 100], kind="rce", min_radius=2)


def check_example(learn, classify):
    """`learn(samples, labels)` returns the model that results."""

    def answer(value):
        found = classify(vectors(value))
        return Verdict(found.verdicts[0]), found.labels[0], found.distances[0, 0]

    model = learn(vectors(11, 15, 20), [55, 33, 100])
    assert model.image.label.tolist() == [1, 0, 2]
    assert model.image.radius.tolist() == [16, 16, 20]
    assert answer(12) == (Verdict.UNCERTAIN, "55", 4)
    assert answer(13) == (Verdict.UNCERTAIN, "33", 8)
    assert answer(30) == (Verdict.UNKNOWN, "100", 40)

    # At a distance equal to the radius nothing fires; one step nearer, it does.
    assert answer(25) == (Verdict.UNKNOWN, "100", 20)
    assert answer(7) == (Verdict.UNKNOWN, "55", 16)
    inside = classify(vectors(25) - [1, 0, 0, 0])
    assert (inside.verdicts[0], inside.distances[0, 0]) == (Verdict.IDENTIFIED, 19)

    assert learn(vectors(13), [100]).image.radius.tolist() == [8, 8, 20, 8]
    return True
