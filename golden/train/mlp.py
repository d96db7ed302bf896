"""Training a City Block MLP: the descent, and then the settings that depend on the hold-out."""

from dataclasses import replace

import numpy as np

from ni1000.golden.float_mlp import FloatMlp
from ni1000.golden.kinds import answer_stages
from ni1000.golden.metrics import best_threshold
from ni1000.golden.quantise import quantise
from ni1000.golden.train.descent import Round, class_sums, descend
from ni1000.golden.train.progress import Progress
from ni1000.golden.train.vectors import Vectors
from ni1000.spec.formats import Integers
from ni1000.spec.image import Shape
from ni1000.spec.mlp_image import MlpImage


def fit_mlp(
    shape: Shape, training: Vectors, hold_out: Vectors, rng: np.random.Generator, step: Progress
) -> MlpImage:
    def show(latest: Round) -> None:
        step(f"hold-out loss {latest.loss:.4f}, accuracy {latest.accuracy:.2%}")

    net = descend(shape, training, hold_out, rng, show)
    image = quantise(_centre_scores(net, hold_out.x), shape.bits)
    answers = answer_stages(image, hold_out.x)
    right = answers["class"] == hold_out.truth
    return replace(image, threshold=best_threshold(answers["margin"], right))


def _centre_scores(net: FloatMlp, x: Integers) -> FloatMlp:
    """Cross-entropy leaves the sums' common level free: put the usual winner above one half."""
    top_two = np.sort(class_sums(net, x), axis=1)[:, -2:]
    return replace(net, output_bias=net.output_bias - np.median(top_two.mean(axis=1)))
