"""The scenario behind ``ni1000 cosim``: load a model, learn, classify, score and time."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ni1000.cosim.bench.job import report_progress
from ni1000.cosim.bench.link import SimulatedLink
from ni1000.cosim.bench.patience import patience
from ni1000.cosim.bench.teach import Learned, ToLearn, teach
from ni1000.cosim.scoreboard import Mismatch, Scoreboard
from ni1000.firmware import requests
from ni1000.firmware.driver import Driver
from ni1000.golden import kinds
from ni1000.golden.front_end.encoding import RawRuns
from ni1000.golden.model import Model
from ni1000.golden.stages import Stages, concatenate
from ni1000.spec.config import Config
from ni1000.spec.formats import Integers
from ni1000.spec.packets import Section
from ni1000.spec.words import ceil_div, words_for

BATCH_WORDS = 1 << 15
# The fewest vectors in a timed batch. Its first half fills the pipeline, and its second is timed.
TIMED_VECTORS = 16
TIMED_WITH_LAYERS = 4  # fewer, as layers take one sample at a time and are slow to simulate


@dataclass(frozen=True)
class Comparison:
    config: Config  # as the core's registers gave it
    mismatches: int  # samples, lessons and prototypes with any difference
    first_mismatch: Mismatch | None
    stage_mismatches: dict[str, int]  # the samples that differ, at each stage that was compared
    rtl: Stages  # the class of every sample, and the other stages if they were asked for
    cycles_per_sample: float
    latency_cycles: int
    learned: Learned | None


def compare(
    link: SimulatedLink,
    model: Model,
    x: Integers,
    keep_stages: bool,
    to_learn: ToLearn | None = None,
    built_in: bool = False,
    traced: bool = True,
    reference: Callable[..., Stages] = kinds.stages,
    raw: RawRuns | None = None,
) -> Comparison:
    """Classify each vector twice, and compare both answers with the golden model's.

    The first pass, made only if ``traced``, asks for every section. The second asks for none, and
    gives the timing. If the core has taken the model's front end, a third goes from the ``raw``
    values.
    """
    driver = Driver(link)
    config, scoreboard, learned = driver.config, Scoreboard(), None
    link.ports.patience = patience(config, model.image_for(config).shape)
    (driver.attach if built_in else driver.load)(model)
    if to_learn is not None:
        learned = teach(driver, link.ports, model, to_learn, scoreboard)
        model = learned.model
    shape = model.image.shape
    everything = shape.kind.answer.sections if traced else Section(0)
    words = max(words_for(shape.width), shape.kind.answer.length(shape, everything))
    # The results of a transfer leave together, and so may those that share their weight reads.
    burst = max(config.port_words, 1 if shape.layers else config.samples)
    timed = (TIMED_WITH_LAYERS if shape.layers else TIMED_VECTORS) * burst
    step = max(timed, BATCH_WORDS // words)
    kept, latencies = [], []
    intervals: list[int] = []
    for start in range(0, len(x), step):
        batch = x[start : start + step]
        samples, golden = range(start, start + len(batch)), reference(model.image, batch)
        passes = [requests.classify(link, shape, batch, everything)] if traced else []

        copies = ceil_div(timed, len(batch))
        plain = requests.classify(link, shape, np.tile(batch, (copies, 1)), Section(0))
        for copy in range(copies):
            passes.append({name: np.split(values, copies)[copy] for name, values in plain.items()})
        for found in passes:
            scoreboard.check(golden, found, samples)
        kept.append(passes[0] if keep_stages else {"class": passes[0]["class"]})
        timing = link.ports.timing
        results = timing.answer[:-1]
        assert timing.request is not None
        intervals.extend(_steady_gaps(results, burst))
        latencies.append(results[0] - timing.request)
        report_progress(len(batch))
    if config.port_words > 1:  # a first result waited for those that share its transfer
        lone = requests.classify(link, shape, x[:1], Section(0))
        scoreboard.check(reference(model.image, x[:1]), lone, range(1))
        latencies[0] = link.ports.timing.answer[0] - (link.ports.timing.request or 0)
    if raw is not None and driver._takes_raw:
        whole, sections = model.image_for(config).shape, everything & ~Section.TRACE
        found = requests.classify_raw(link, whole, raw, sections)
        scoreboard.check(kinds.answer_stages(model.image, x), found, range(len(x)), "raw sample")
    return Comparison(
        config=config,
        mismatches=len(scoreboard.failed),
        first_mismatch=scoreboard.first,
        stage_mismatches=scoreboard.stage_mismatches,
        rtl=concatenate(kept),
        cycles_per_sample=float(np.mean(intervals)),
        latency_cycles=latencies[0],
        learned=learned,
    )


def _steady_gaps(results: list[int], burst: int) -> Integers:
    """The cycles between the results in a request's second half, over whole bursts.

    The last burst may be short, so it is left out. A small model's results come in pairs.
    """
    period = max(burst, 2)
    gaps = np.diff(results[:-burst] if burst > 1 else results)
    return gaps[-period * (len(results) // (2 * period)) :]
