"""The regression of a sensor's streams: random models on random cores, with a host or without.

The script loses values, restarts and teaches at random. The log says which values the core lost,
and the golden model then says what it must have answered for the unbroken runs between them.
"""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from ni1000.cosim.bench import feeder
from ni1000.cosim.bench.feeder import Action
from ni1000.cosim.bench.patience import patience
from ni1000.cosim.bench.streams import stages_of
from ni1000.cosim.build import build
from ni1000.cosim.runner import simulate
from ni1000.cosim.simulators import find_simulator
from ni1000.firmware import Driver, codec, requests
from ni1000.golden import kinds
from ni1000.golden.heads import learning
from ni1000.hdl import HostlessCore, timing, to_verilog
from ni1000.spec import packets
from ni1000.spec.image import raw_shape
from ni1000.spec.packets import Section, Verdict
from ni1000.spec.presets import fit_streams
from tests import sensors
from tests.conftest import LAYERED
from tests.regression import coverage, stimulus
from tests.regression.runs import random_layered_options, random_options

FORCED, MARKED, LAST = (feeder.flag(name) for name in ("forced", "marked", "last"))
BINS = frozenset(
    [
        *(("sensor", name) for name in coverage.FRONT_ENDS),
        *(
            ("sensor", name)
            for name in ("layers", "overrun", "wrong last", "restart", "taught", "full")
        ),
        *(("sensor", "host", name) for name in ("classifies", "saves", "loads")),
    ]
)


@dataclass(frozen=True)
class StreamRun:
    """With a host, a run loads `length` models. With none, it has one, and `length` rounds."""

    core: str  # "sensor" or "no-host"
    seed: int
    length: int
    simulator: str = "verilator"

    def __str__(self):
        return (
            f"--core {self.core} --seed {self.seed} --length {self.length} --sim {self.simulator}"
        )

    def __call__(self):
        rng, seed = np.random.default_rng([self.seed, 3]), self.seed
        config = (random_layered_options if seed % 2 else random_options)(seed).config
        config, model = replace(config, coefficients=40, scratch=130, history=256), None
        if self.core == "sensor":
            config = config if seed else LAYERED
            verilog = to_verilog(config, sensor=True)
        else:
            model = stimulus.raw_model(rng, config)
            config = HostlessCore(
                model, config if seed % 3 else fit_streams(raw_shape(model))
            ).config
            verilog = to_verilog(config, model=model, no_host=True)
        compiled = build(verilog.encode(), find_simulator(self.simulator))
        try:
            hits, paced = simulate(compiled, session, config, model, seed, self.length, seed=seed)
            rates = [_rates(config, each, model is not None) for each in paced]
            simulate(compiled, at_the_stated_rate, config, model is None, paced, rates, seed=seed)
        except Exception as error:
            error.add_note(f'To replay it: make regress ARGS="{self}"')
            raise
        return hits


def _rates(config, model, is_fixed):
    shape = raw_shape(model)
    return timing.value_cycles(shape, is_fixed), timing.reading_cycles(config, shape, is_fixed)


def session(link, config, fixed, seed, length):
    rng, hits, seen = np.random.default_rng(seed), Counter(), []
    driver, model = None if fixed else Driver(link), fixed
    for _ in range(length):
        if driver:
            driver.load(model := stimulus.raw_model(rng, config))
        shape = raw_shape(model)
        seen += [model] * (not seen or not fixed)
        link.ports.patience = 20 * patience(config, shape)
        hits.update(
            ("sensor", name)
            for name, has in coverage.FRONT_ENDS.items()
            if has(shape.front_end, shape.width)
        )
        hits["sensor", "layers"] += bool(shape.layers)
        link.ports.stall = stimulus.pick(rng, coverage.STALLS)
        rough(link, driver, model, rng, hits)
        if shape.kind.family.learns:
            model = taught(link, driver, config, model, rng, hits)
        if driver and rng.random() < 0.4:
            replaced(link, driver, config, model, rng, hits)
    return +hits, seen


def readings_for(rng, model, windows):
    shape = raw_shape(model)
    return sensors.wild_readings(rng, shape.readings(windows), shape.front_end.channels)


def vectors_of(model, runs):
    shape, empty = raw_shape(model), np.zeros((0, model.inputs), np.int8)
    whole = [run for run in runs if shape.windows(len(run))]
    return np.vstack([empty, *(model.front_end.encode_raw(run, model.bits) for run in whole)])


def check(model, x, answers):
    assert len(answers["cycle"]) == len(x), f"{len(answers['cycle'])} answers for {len(x)} windows"
    golden = kinds.answer_stages(model.image, x)
    for name, found in stages_of(answers, model.image.shape).items():
        expected = golden[name][:, :1] if name == "distances" else golden[name]
        assert np.array_equal(found, expected), f"{name} is {found}, and not {expected}"


def ending(link):
    """After a restart there is room once every window has gone. Their answers then follow."""
    quiet = feeder.step(Action.QUIET, link.ports.patience // 10)
    return np.vstack([feeder.step(Action.RESTART), feeder.step(Action.ROOM), quiet])


def rough(link, driver, model, rng, hits):
    """Bursts that ignore the room, values out of step, and restarts. A host works meanwhile."""
    readings = readings_for(rng, model, stimulus.between(rng, 3, 40))
    steps = feeder.values(readings)
    steps[:, 0] |= MARKED
    steps[:, 1] = rng.integers(0, stimulus.pick(rng, [1, 1, 4, 30]), len(steps))
    for start in rng.integers(0, len(steps), rng.integers(3)):
        steps[start : start + stimulus.between(rng, 1, 300)] |= [FORCED, 0]
    if rng.random() < 0.2:
        steps[rng.integers(len(steps)), 0] ^= LAST
        hits["sensor", "wrong last"] += 1
    restarts = np.sort(rng.integers(0, len(readings), rng.integers(2))) * readings.shape[1]
    script = np.insert(steps, restarts, feeder.step(Action.RESTART), axis=0)
    link.start(np.vstack([feeder.step(Action.RESTART), script, ending(link)]))
    for _ in range(rng.integers(4) if driver else 0):
        host_works(link, driver, model, rng, hits)
    played = link.finish()

    lost = np.isin(played.marks + 1, played.overruns)
    assert lost.sum() == len(played.overruns), "an overrun for no value"
    runs = unbroken_runs(readings, steps[:, 0] & LAST != 0, lost, restarts)
    check(model, vectors_of(model, runs), played.answers)
    hits.update([("sensor", "overrun")] * int(lost.any()) + [("sensor", "restart")] * len(restarts))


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


def host_works(link, driver, model, rng, hits):
    shape = model.image.shape
    if shape.kind.family.learns and rng.random() < 0.5:
        link.ports.patience *= 10
        assert driver.read_back().image.encode() == model.image.encode()
        link.ports.patience //= 10
        hits["sensor", "host", "saves"] += 1
        return
    x, sections = stimulus.vectors_for(rng, model.image, 3), shape.kind.answer.sections
    sections &= Section(int(rng.integers(256)) & sum(Section))
    found, golden = requests.classify(link, shape, x, sections), kinds.stages(model.image, x)
    assert all(np.array_equal(found[name], golden[name]) for name in found)
    hits["sensor", "host", "classifies"] += 1


def taught(link, driver, config, model, rng, hits):
    """Label some windows. Return the model as it then is, by each lesson in turn."""
    shape, count = raw_shape(model), int(rng.integers(2, 9))
    readings, script = readings_for(rng, model, count), [feeder.step(Action.RESTART)]
    most = 1 << config.last_class.bit_length()
    labels = np.where(rng.random(count) < 0.6, rng.integers(most, size=count), packets.NONE)
    for n, label in enumerate(labels):
        script.append(feeder.step(Action.AWAIT, n))
        script += [feeder.step(Action.LABEL, value=label)] * int(label != packets.NONE)
        script.append(
            feeder.values(readings[shape.readings(n) if n else 0 : shape.readings(n + 1)])
        )
    link.start(
        np.vstack([*script, feeder.step(Action.AWAIT, count), feeder.step(Action.QUIET, 20)])
    )
    answers, image = link.finish().answers, model.image
    assert np.array_equal(answers["taught"], labels != packets.NONE)
    for n, x in enumerate(vectors_of(model, [readings])[:, None]):
        own = {name: column[n : n + 1] for name, column in answers.items()}
        if labels[n] == packets.NONE:
            check(model, x, own)
            continue
        label = np.where(labels[n : n + 1] < config.classes, labels[n], packets.NONE)
        image, lesson = learning.learn(image, x, label, config.capacity_for(image.shape))
        model = replace(model, image=image, class_names=tuple(map(str, range(image.classes))))
        found = codec.decode_lessons(own["detail"])
        assert all(found[name] == lesson[name] for name in found) and own["best"] == labels[n]
        assert own["verdict"] == (Verdict.UNKNOWN if lesson["full"] else Verdict.IDENTIFIED)
        hits["sensor", "full" if lesson["full"] else "taught"] += 1
    if driver:
        assert requests.save(link, raw_shape(model)) == model.image_for(None).encode()
    return model


def replaced(link, driver, config, old, rng, hits):
    """The same model is loaded while a sensor runs, which ends the recording at some value."""
    readings = readings_for(rng, old, 12)
    steps = feeder.values(readings) | [MARKED | FORCED, 0]
    steps[:, 1] = 40
    link.ports.stall = 0.0
    link.start(
        np.vstack([feeder.step(Action.RESTART), feeder.step(Action.ROOM), steps, ending(link)])
    )
    driver.load(old)
    played = link.finish()
    lost = np.isin(played.marks + 1, played.overruns)
    runs = unbroken_runs(readings, steps[:, 0] & LAST != 0, lost, [])
    # The load drops any windows that were waiting, so the answers are some of those that are due.
    golden = kinds.answer_stages(old.image, vectors_of(old, runs))
    details = golden["margin"] if "margin" in golden else golden["distances"][:, 0] % 2**32
    due = iter(zip(golden["class"], details, strict=True))
    assert all(
        each in due for each in zip(played.answers["best"], played.answers["detail"], strict=True)
    )
    hits["sensor", "host", "loads"] += 1


def at_the_stated_rate(link, config, has_host, models, rates):
    """A sensor that never waits loses nothing."""
    rng = np.random.default_rng(0)
    for model, (spacing, period) in zip(models, rates, strict=True):
        if has_host:
            Driver(link).load(model)
        link.ports.patience = patience(config, raw_shape(model))
        readings = readings_for(rng, model, 12)
        steps = feeder.values(readings) | [FORCED, spacing]
        steps[:: readings.shape[1], 1] = period - spacing * (readings.shape[1] - 1)
        link.start(
            np.vstack(
                [feeder.step(Action.ROOM), steps, feeder.step(Action.QUIET, link.ports.patience)]
            )
        )
        played = link.finish()
        assert not len(played.overruns), f"{raw_shape(model)} overruns at {period} cycles a reading"
        check(model, vectors_of(model, [readings]), played.answers)
