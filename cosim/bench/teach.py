"""Learning in the core and in the golden model, side by side."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ni1000.cosim.bench.job import report_progress
from ni1000.cosim.bench.ports import Ports
from ni1000.cosim.scoreboard import Scoreboard
from ni1000.firmware.driver import Driver
from ni1000.golden.kinds import prototypes_of
from ni1000.golden.model import Model
from ni1000.spec.families.prototypes import PrototypeImage

BATCH = 256


@dataclass(frozen=True)
class ToLearn:
    """Labelled samples to learn."""

    samples: NDArray[Any]
    labels: NDArray[Any]

    def work(self, model: Model) -> int:
        """The number of vectors to send. PRCE sends each twice: to learn it, and to count it."""
        return len(self.samples) * (1 + prototypes_of(model.image).uses_counts)


@dataclass(frozen=True)
class Learned:
    model: Model  # as it was read back from the core
    samples: int
    committed: int
    refused: int  # samples that needed a prototype when the memory was full
    cycles_per_sample: float


def teach(
    driver: Driver, ports: Ports, model: Model, to_learn: ToLearn, scoreboard: Scoreboard
) -> Learned:
    """Check each sample's lesson, and then every field of the model that the core holds."""
    capacity = model.capacity(driver.config)
    every = range(len(to_learn.samples))
    batches = [slice(start, start + BATCH) for start in every[::BATCH]]
    committed = refused = cycles = 0
    for batch in batches:
        samples, labels = to_learn.samples[batch], to_learn.labels[batch]
        model, expected = model.learn(samples, labels, capacity=capacity)
        found = driver.learn(samples, labels)
        scoreboard.check(vars(expected), vars(found), every[batch], "lesson")
        committed, refused = committed + found.committed.sum(), refused + found.full.sum()
        assert ports.timing.request is not None
        cycles += ports.timing.answer[-1] - ports.timing.request
        report_progress(len(samples))
    if prototypes_of(model.image).uses_counts:
        model = model.count(to_learn.samples, to_learn.labels)
        for batch in batches:
            driver.count(to_learn.samples[batch], to_learn.labels[batch])
            report_progress(len(every[batch]))
    learned = driver.read_back()
    check_images(prototypes_of(model.image), prototypes_of(learned.image), scoreboard)
    return Learned(learned, len(every), int(committed), int(refused), cycles / len(every))


def check_images(golden: PrototypeImage, rtl: PrototypeImage, scoreboard: Scoreboard) -> None:
    """Compare every prototype, and then the settings.

    The driver has already refused an image whose layers or front end are not as it loaded.
    """
    names = [field.name for field in fields(golden) if field.name not in ("layers", "front_end")]
    arrays = [name for name in names if np.ndim(getattr(golden, name))]
    shared = min(len(golden.label), len(rtl.label))
    expected, found = (
        {name: getattr(image, name)[:shared] for name in arrays} for image in (golden, rtl)
    )
    scoreboard.check(expected, found, range(shared), "prototype")
    expected, found = (
        {"neurons": np.array([len(image.label)])}
        | {name: np.array([getattr(image, name)]) for name in names if name not in arrays}
        for image in (golden, rtl)
    )
    scoreboard.check(expected, found, range(1), "model")
