"""The scenario behind ``ni1000 cosim --sensor`` and ``--no-host``: from raw values to answers."""

from collections.abc import Iterator

import numpy as np

from ni1000.cosim.bench import feeder
from ni1000.cosim.bench.compare import Comparison
from ni1000.cosim.bench.feeder import Action, Played
from ni1000.cosim.bench.job import report_progress
from ni1000.cosim.bench.link import SimulatedLink, SimulatedSensor
from ni1000.cosim.bench.patience import patience
from ni1000.cosim.bench.teach import Learned, ToLearn, check_images
from ni1000.cosim.scoreboard import Scoreboard
from ni1000.firmware import codec
from ni1000.firmware.driver import Driver
from ni1000.firmware.errors import ModelDoesNotFit, ProtocolError
from ni1000.golden import kinds
from ni1000.golden.front_end.encoding import RawRuns
from ni1000.golden.labels import extend_classes
from ni1000.golden.model import Model, to_lessons
from ni1000.golden.stages import Stages
from ni1000.spec.config import Config
from ni1000.spec.formats import Integers
from ni1000.spec.image import raw_shape
from ni1000.spec.packets import NONE
from ni1000.spec.shape import Shape

BATCH_VALUES = 1 << 15  # about the most in one script, so that progress shows
LAST_CYCLES = 64  # after the last answer, in which there must be no other


def compare_streams(
    link: SimulatedSensor,
    model: Model,
    x: Integers,
    raw: RawRuns,
    to_learn: ToLearn | None = None,
    built_in: bool = False,
    config: Config | None = None,
) -> Comparison:
    """Feed the values as fast as the core has room. ``config`` is for a core with no host."""
    driver, shape, scoreboard, learned = None, raw_shape(model), Scoreboard(), None
    if isinstance(link, SimulatedLink):
        config = (driver := Driver(link)).config
    assert config is not None
    link.ports.patience = patience(config, shape)
    if driver:
        (driver.attach if built_in else driver.load)(model)
    if to_learn is not None:
        learned = _teach(link, driver, config, model, to_learn, scoreboard)
        model = learned.model

    played = play(link, shape, raw)
    found = stages_of({name: rows[raw.windows] for name, rows in played.answers.items()}, shape)
    golden = kinds.answer_stages(model.image, x)
    if "distances" in golden:
        golden["distances"] = golden["distances"][:, :1]
    scoreboard.check(golden, found, range(len(x)))
    gaps = np.diff(played.answers["cycle"], prepend=0)
    return Comparison(
        config=config,
        mismatches=len(scoreboard.failed),
        first_mismatch=scoreboard.first,
        stage_mismatches=scoreboard.stage_mismatches,
        rtl=found,
        cycles_per_sample=float(np.median(gaps[len(gaps) // 2 :])),
        latency_cycles=int(played.answers["cycle"][0] - played.marks[0]),
        learned=learned,
    )


def stages_of(answers: dict[str, Integers], shape: Shape) -> Stages:
    """The answer ports, under the golden model's names."""
    detail, stages = answers["detail"], {"class": answers["best"], "verdict": answers["verdict"]}
    if not shape.neighbours:
        return stages | {"margin": detail}
    return stages | {"distances": detail.astype(np.int32)[:, None]}


def play(
    link: SimulatedSensor, shape: Shape, raw: RawRuns, labels: Integers | None = None
) -> Played:
    """Every window's answer, as if from one script. ``labels`` has one for each, or ``NONE``."""
    parts, done, cycle = list[Played](), 0, 0
    for script, windows in _scripts(shape, raw, labels):
        link.start(script)
        part = link.finish()
        if len(part.overruns) or len(part.answers["cycle"]) != windows:
            raise ProtocolError(
                f"the core gave {len(part.answers['cycle'])} answers for {windows} windows, "
                f"and lost {len(part.overruns)} values for which it had room"
            )
        parts.append(part)
        part.answers["cycle"] += cycle
        cycle = part.answers["cycle"][-1]
        report_progress(int(np.sum((done <= raw.windows) & (raw.windows < done + windows))))
        done += windows
    answers = {
        name: np.concatenate([each.answers[name] for each in parts]) for name in part.answers
    }
    return Played(answers, part.overruns, parts[0].marks)


def _scripts(shape: Shape, raw: RawRuns, labels: Integers | None) -> Iterator[tuple[Integers, int]]:
    """Each script, and its number of windows. A run goes on from one script to the next."""
    before, hop = 0, shape.readings(2) - shape.readings(1)
    for run in raw.runs:
        total, step = shape.windows(len(run)), max(BATCH_VALUES // (hop * run.shape[1]), 1)
        for first in range(0, total, step):
            steps, count = [] if first else [feeder.step(Action.RESTART)], min(step, total - first)
            for n in range(first, first + count):
                values = feeder.values(run[shape.readings(n) if n else 0 : shape.readings(n + 1)])
                values[-1, 0] |= feeder.flag("marked") * (n == 0)
                if labels is not None and labels[before + n] != NONE:
                    steps.append(feeder.step(Action.AWAIT, n - first))
                    steps.append(feeder.step(Action.LABEL, value=labels[before + n]))
                steps.append(values)
            steps += [feeder.step(Action.AWAIT, count), feeder.step(Action.QUIET, LAST_CYCLES)]
            yield np.concatenate(steps), count
        before += total


def _teach(
    link: SimulatedSensor,
    driver: Driver | None,
    config: Config,
    model: Model,
    to_learn: ToLearn,
    scoreboard: Scoreboard,
) -> Learned:
    """Teach through the label input, which has no counting pass. A host reads the model back."""
    shape, count = raw_shape(model), len(to_learn.samples)
    raw = model._raw_runs(to_learn.samples)
    names, indices = extend_classes(to_learn.labels, count, model.class_names)
    if len(names) > config.classes:
        raise ModelDoesNotFit(
            f"these labels would make {len(names)} classes, but the core has {config.classes}"
        )
    labels = np.full(sum(shape.windows(len(run)) for run in raw.runs), NONE)
    labels[raw.windows] = indices
    answers = play(link, shape, raw, labels).answers
    if not np.array_equal(answers["taught"] == 1, labels != NONE):
        raise ProtocolError("the core taught other windows than those that had a label")
    found = to_lessons(codec.decode_lessons(answers["detail"][raw.windows]))
    learned, expected = model.learn(
        to_learn.samples, to_learn.labels, capacity=model.capacity(config)
    )
    scoreboard.check(vars(expected), vars(found), range(count), "lesson")
    if driver:
        driver.attach(model)
        golden, rtl = (kinds.prototypes_of(each.image) for each in (learned, driver.read_back()))
        check_images(golden, rtl, scoreboard)
    cycles = answers["cycle"][-1] / len(labels)
    return Learned(learned, count, int(found.committed.sum()), int(found.full.sum()), cycles)
