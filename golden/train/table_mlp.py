"""Training an MLP on a table. Rows may be few, so the final net learns from all of them."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ni1000.golden.kinds import answer_stages
from ni1000.golden.metrics import Evaluation, measure
from ni1000.golden.quantise import sum_unit
from ni1000.golden.train import descent, mlp
from ni1000.golden.train.adam import Adam
from ni1000.golden.train.network import Network, Parameters, cross_entropy
from ni1000.golden.train.progress import Progress
from ni1000.golden.train.rejection import break_even_margin
from ni1000.golden.train.vectors import Vectors
from ni1000.spec.mlp_image import MlpImage
from ni1000.spec.packets import Verdict

NOISE = 0.15  # of each input's own standard deviation
# The penalties to try on the squares of the gains and output weights, against the summed loss.
DECAYS = (0.15, 0.6, 2.5, 10.0)
EPOCHS = 150
STEPS = (1500, 30_000)
TRIAL_STEPS = (600, 4000)
LAST_RATE = 0.02  # of the first
AVERAGED = 0.1  # the last share of the steps
REPORT_STEPS = 500
# Sums are lowered by this share of the log of their class's size. Near the best boundary, that
# buys recall of a rare class for next to no accuracy.
RARE_FAVOUR = 0.2

Split = tuple[Vectors, Vectors]  # to learn from, and to score on


def fit(
    network: Network,
    training: Vectors,
    splits: Sequence[Split],
    members: int,
    seed: int,
    step: Progress,
) -> tuple[MlpImage, Evaluation]:
    """The net, and how short trials on the ``splits`` did. They choose its decay and threshold."""
    best: tuple[float, float, list[Parameters]] | None = None
    for decay in DECAYS:
        task, rng = f"trying decay {decay:g}", mlp.Draw.TRIAL.rng(seed)
        nets = [_descend(network, part, decay, TRIAL_STEPS, rng, task, step) for part, _ in splits]
        loss = sum(
            len(held) * cross_entropy(network.sums(net, held.x), held.truth)
            for net, (_, held) in zip(nets, splits, strict=True)
        )
        if best is None or loss < best[0]:
            best = loss, decay, nets
    assert best is not None
    _, decay, nets = best
    margin, hold_out = _score(network, nets, splits)
    final = [
        _descend(
            network, training, decay, STEPS, mlp.Draw.MEMBER.rng(seed, n), f"member {n + 1}", step
        )
        for n in range(members)
    ]
    return mlp.rejecting(mlp.fold(network, final, training), margin), hold_out


def _score(
    network: Network, nets: list[Parameters], splits: Sequence[Split]
) -> tuple[float, Evaluation]:
    """The margin to reject below, and the integer nets' scores with it."""
    found = []
    for net, (_, held) in zip(nets, splits, strict=True):
        image = mlp.fold(network, [net], held)
        answers = answer_stages(image, held.x)
        found.append((answers["class"], answers["margin"] / sum_unit(image), held.truth))
    classes, margins, truth = map(np.concatenate, zip(*found, strict=True))
    margin = break_even_margin(margins, classes == truth)
    verdicts = np.where(margins < margin, Verdict.UNCERTAIN, Verdict.IDENTIFIED)
    return margin, measure(classes, verdicts, truth)


def _descend(
    network: Network,
    training: Vectors,
    decay: float,
    limits: tuple[int, int],
    rng: np.random.Generator,
    task: str,
    step: Progress,
) -> Parameters:
    """A fixed number of steps, at a rate that falls in a straight line."""
    steps = int(np.clip(EPOCHS * len(training) / descent.BATCH, *limits))
    spread = np.minimum(training.x.std(axis=0, dtype=np.float32) / network.sigma, 1)
    batches = descent.batches(replace(network, noise=NOISE), training, rng, spread)
    parameters = network.initialise(rng)
    optimiser, rates = Adam(parameters), descent.first_rates(network, parameters)
    mean = {name: np.zeros_like(values) for name, values in parameters.items()}
    averaged = math.ceil(AVERAGED * steps)
    for number in range(steps):
        slopes, pace = network.gradients(parameters, *next(batches)), 1 - number / steps
        for name in ("length", "output_weights"):
            slopes[name] += decay / len(training) * parameters[name]
        paced = {name: rate * max(pace, LAST_RATE) for name, rate in rates.items()}
        optimiser.step(parameters, slopes, paced)
        if number >= steps - averaged:
            for name, values in parameters.items():
                mean[name] += values / averaged
        if number % REPORT_STEPS == 0:
            step(f"{task}, {1 - pace:.0%}")
    sizes = np.bincount(training.truth, minlength=network.shape.classes)
    mean["output_bias"] -= RARE_FAVOUR * np.log(np.maximum(sizes, 1))
    return mean
