"""A sensor's streams, beside a host or with none.

A script loses values, restarts and teaches at random. Its log says which values the core lost,
and the golden model then says what it must have answered for the unbroken runs between them.
"""

from dataclasses import replace

import numpy as np
from cocotb.task import resume

from ni1000.cosim.bench import feeder
from ni1000.cosim.bench.feeder import Action, step
from ni1000.firmware import codec
from ni1000.hdl import timing
from ni1000.spec.image import raw_shape
from ni1000.spec.packets import NONE, LoadOption, Opcode, Status
from ni1000.spec.words import from_bytes
from tests import sensors
from tests.regression import coverage, damage, stimulus, wild_front_ends
from tests.regression.episodes import resets, traffic
from tests.regression.recordings import check_answers, lost_values, unbroken_runs, vectors_of

FORCED, MARKED, LAST = (feeder.flag(name) for name in ("forced", "marked", "last"))
MOST_FEATURES = 2500  # of all a script's readings, unless one window needs more
RESTART, ROOM = step(Action.RESTART), step(Action.ROOM)


def _prepare(host, windows):
    """Load a model if there is a host. Returns readings for about so many windows."""
    if host.driver:
        model = stimulus.raw_model(host.rng, host.config)
        is_wild = host.rng.random() < 0.3
        host.load(model=wild_front_ends.with_any_records(host.rng, model) if is_wild else model)
    shape = raw_shape(host.model)
    for name in coverage.of_front_end(shape):
        host.hit("sensor", name)
    return _readings(host, windows)


def _readings(host, windows):
    shape = raw_shape(host.model)
    while windows > 1 and shape.readings(windows) * shape.front_end.features > MOST_FEATURES:
        windows -= 1
    return sensors.wild_readings(host.rng, shape.readings(windows), shape.front_end.channels)


def _start(host, *steps):
    """A script may have to wait while a host has the core."""
    host.link.allow_for(host.model.image_for(host.config).shape)
    ports = host.link.ports
    usual, ports.patience = ports.patience, 15 * ports.patience
    host.link.raw.start(np.vstack(steps))
    ports.patience = usual


def _play(host, *steps):
    _start(host, *steps)
    return host.link.raw.finish()


def _quiet(host, more=0):
    """Wait for longer than a window that has begun its turn can take."""
    shape = raw_shape(host.model)
    if shape.kind.family.learns:
        shape = replace(shape, neurons=host.config.capacity_for(shape))
    return step(Action.QUIET, 2 * timing.latency(host.config, shape) + 300 + more)


def _ending(host):
    """After a restart there is room once every window has gone. Their answers then follow."""
    return np.vstack([RESTART, ROOM, _quiet(host)])


def _label(host):
    return int(host.rng.integers(1 << host.config.last_class.bit_length()))


def bursts(host):
    """Bursts that ignore the room, values out of step, and restarts. A host works meanwhile."""
    rng, readings = host.rng, _prepare(host, stimulus.between(host.rng, 3, 40))
    steps = feeder.values(readings) | [MARKED, 0]
    steps[:, 1] = rng.integers(0, host.pick([1, 1, 4, 30]), len(steps))
    for start in rng.integers(0, len(steps), rng.integers(3)):
        steps[start : start + stimulus.between(rng, 1, 300)] |= [FORCED, 0]
    if rng.random() < 0.2:
        steps[rng.integers(len(steps)), 0] ^= LAST
        host.hit("sensor", "wrong last")
    restarts = np.sort(rng.integers(0, len(readings), rng.integers(2))) * readings.shape[1]
    _start(host, RESTART, np.insert(steps, restarts, RESTART, axis=0), _ending(host))
    for _ in range(rng.integers(4) if host.driver else 0):
        host.hit("sensor", "host", (work := host.pick(HOST_WORK)).__name__)
        work(host)
    played = host.link.raw.finish()
    lost = lost_values(played)
    runs = unbroken_runs(readings, steps[:, 0] & LAST != 0, lost, restarts)
    check_answers(host, vectors_of(host.model, runs), played.answers)
    host.link.hits.update([("sensor", "overrun")] * int(lost.any()))
    host.link.hits.update([("sensor", "restart")] * len(restarts))


def close_up(host):
    """The last bits of the features, and the top bits of the counters and the sums."""
    model, readings = wild_front_ends.close_up(host.rng, host.config, host.affords(0.4))
    host.load(model=model)
    played = _play(host, RESTART, feeder.values(readings), _ending(host))
    assert not len(played.overruns), "the core lost a value for which it had room"
    check_answers(host, vectors_of(host.model, [readings]), played.answers)
    for name in coverage.of_front_end(raw_shape(host.model)):
        host.hit("sensor", name)


def classifies(host):
    assert host.link.send(host.request(Opcode.CLASSIFY, words=60)).status is Status.OK


def errs(host):
    words = host.request(Opcode.CLASSIFY, words=60)
    host.link.send(host.pick([damage.cut_short, damage.run_on])(host.rng, host.config, words))


def aborts(host):
    """A soft reset is for requests alone: it must not touch a window."""
    resets.soft_reset(host, Opcode.CLASSIFY)


HOST_WORK = [classifies, classifies, traffic.read_back, errs, aborts]


def lessons(host):
    """Label some windows, each after the answer before it. An MLP must drop its labels."""
    readings = _prepare(host, int(host.rng.integers(2, 9)))
    shape = host.image.shape
    if host.driver and shape.kind.family.learns and host.rng.random() < 0.4:  # all but full
        shape = replace(shape, neurons=max(host.config.capacity_for(shape) - 1, 0), front_end=None)
        host.load(model=replace(host.model, image=stimulus.random_image(host.rng, shape)))
    unfinished = feeder.values(readings[:1])[:-1]  # a restart drops it
    _lessons(host, readings, RESTART, unfinished, RESTART)


def _lessons(host, readings, *script, waiting=NONE):
    """`waiting` is a label that the core already has."""
    shape, script, labels = raw_shape(host.model), list(script), []
    for n in range(count := shape.windows(len(readings))):
        script.append(step(Action.AWAIT, n))
        given = [_label(host) for _ in range(host.pick([0, 0, 1, 1, 2]))]  # the later one counts
        script += [step(Action.LABEL, value=label) for label in given]
        labels.append([NONE if n else waiting, *given][-1])
        first = shape.readings(n) if n else 0
        script.append(feeder.values(readings[first : shape.readings(n + 1)]))
    played = _play(host, *script, step(Action.AWAIT, count), step(Action.QUIET, 20))
    assert not len(played.overruns), "the core lost a value for which it had room"
    learns = shape.kind.family.learns
    check_answers(host, vectors_of(host.model, [readings]), played.answers, labels * learns)
    host.link.hits.update([("sensor", "label dropped")] * (max(labels) != NONE and not learns))
    if host.driver:
        traffic.read_back(host)
        host.check_registers()


def taught_during_a_load(host):
    """Values and labels come as another model is loaded, and while the core has half of it."""
    rng, readings, raw = host.rng, _prepare(host, 8), host.link.raw
    shape, new = raw_shape(host.model), stimulus.raw_model(rng, host.config)
    period = timing.reading_cycles(host.config, shape, False)
    steps = feeder.values(readings) | [MARKED | FORCED, 0]
    steps[:, 1] = stimulus.between(rng, 1, 1 + period // readings.shape[1])
    label = step(Action.LABEL, value=(first := _label(host)))
    script = np.insert(steps, rng.integers(len(steps), size=12), label, axis=0)
    _start(host, RESTART, ROOM, script, _quiet(host, 20 * period))
    host.link.wait(1 + int(rng.integers(min(script[:, 1].sum(), 1500))))
    words, old = from_bytes(new.image_for(None).encode()).tolist(), host.reference.image
    cut = len(words) - int(rng.integers(1, 4))
    host.link.send([Opcode.LOAD, cut, *words[:cut]])
    played = raw.finish()

    # The load drops the windows that have not begun their turn, so the answers stop early.
    runs = unbroken_runs(readings, steps[:, 0] & LAST != 0, lost_values(played), [])
    taught = played.answers["taught"] == 1
    x, host.reference.image = vectors_of(host.model, runs), old
    check_answers(host, x[: len(taught)], played.answers, np.where(taught, first, NONE))
    host.reference.image = None
    host.link.hits.update([("load", "after a sensor's lesson")] * int(taught.any()))
    host.link.hits.update([("load", "drops a window")] * (len(x) > len(taught)))

    _loses_everything(host, step(Action.LABEL, value=(waiting := _label(host))))
    host.link.send([Opcode.LOAD | LoadOption.CONTINUE << 8, len(words) - cut, *words[cut:]])
    host.model = new
    _lessons(host, _readings(host, 2), waiting=waiting)
    host.link.hits.update([("load", "keeps a label")] * raw_shape(new).kind.family.learns)


def _loses_everything(host, *script):
    steps = feeder.values(np.zeros((3, 1), int)) | [MARKED | FORCED, 0]
    played = _play(host, *script, steps, step(Action.QUIET, 20))
    assert lost_values(played).all() and not len(played.answers["cycle"]), "it has no front end"


def no_front_end(host):
    host.load(stimulus.small_image(host.rng, host.config, 40))
    _loses_everything(host)
    host.hit("sensor", "no front end")


def reloaded(host):
    """The same model is loaded while a sensor runs, which ends the recording at some value."""
    readings = _prepare(host, 12)
    steps = feeder.values(readings) | [MARKED | FORCED, 0]
    steps[:, 1] = 8  # so that the load loses one, which shows where the recording ended
    _start(host, RESTART, ROOM, steps, _ending(host))
    host.link.exchange(codec.request(Opcode.LOAD, host.model.image_for(None).encode()))
    played = host.link.raw.finish()
    runs = unbroken_runs(readings, steps[:, 0] & LAST != 0, lost_values(played), [])
    check_answers(host, vectors_of(host.model, runs), played.answers, may_drop=True)
    host.hit("sensor", "host", "loads")


def load_cut_off(host):
    """A soft reset ends a load while windows wait. None may be left holding the core."""
    readings, steps = _prepare(host, 3), 40
    values = np.resize(feeder.values(readings) | [FORCED, 20], (steps * readings.shape[1], 2))
    host.set_pace("buffers", 0.0)
    _start(host, RESTART, values, step(Action.QUIET, 20_000))
    resets.soft_reset(host, Opcode.LOAD)
    host.link.raw.finish()  # its answers may be either model's
    lessons(host)


def reset_in_a_window(host):
    """`rst` comes while a window fills or is under way. Nothing of it may reach the next one."""
    readings, shape = _prepare(host, 3), raw_shape(host.model)
    steps = feeder.values(readings)[: 1 + host.rng.integers(readings.size)]
    x = vectors_of(host.model, [readings[: len(steps) // readings.shape[1]]])
    delay = step(Action.QUIET, int(host.rng.integers(timing.latency(host.config, shape))))
    # The reset must clear a label too. If a window took it, the lesson could be left half done.
    label = [step(Action.LABEL, value=_label(host))] * (not len(x))
    answers = _play(host, RESTART, *label, steps, delay).answers
    check_answers(host, x[: len(answers["cycle"])], answers)
    resume(host.link.ports.reset)(host.pick([1, 1, 2, 5]))
    host.reference.reset()
    is_busy = len(answers["cycle"]) < len(x)
    host.hit("sensor", "hard reset", "under way" if is_busy else "filling")
    if is_busy and shape.layers:
        host.hit("sensor", "hard reset", "with layers")
    if not host.reference.image:
        _loses_everything(host)
        host.load(model=host.model)
    _lessons(host, _readings(host, 2))
    host.hit("recovered", "hard reset")


def at_the_stated_rate(host):
    """A sensor that never waits loses nothing."""
    host.set_pace("buffers", 0.0)
    readings, shape, is_fixed = _prepare(host, 12), raw_shape(host.model), not host.driver
    spacing = timing.value_cycles(shape, is_fixed)
    period = timing.reading_cycles(host.config, shape, is_fixed)
    steps = feeder.values(readings) | [FORCED, spacing]
    steps[:: readings.shape[1], 1] = period - spacing * (readings.shape[1] - 1)
    played = _play(host, RESTART, ROOM, steps, _ending(host))
    assert not len(played.overruns), f"{shape} overruns at {period} cycles a reading"
    check_answers(host, vectors_of(host.model, [readings]), played.answers)
