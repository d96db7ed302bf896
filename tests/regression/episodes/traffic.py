"""Requests, sound and malformed."""

from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest

from ni1000.firmware import Driver, ProtocolError, codec
from ni1000.hdl.timing import latency, least_cycles
from ni1000.spec import formats
from ni1000.spec.packets import LearnOption, LoadOption, Opcode, Section, Status
from ni1000.spec.words import from_bytes, words_for
from tests import sensors
from tests.regression import damage, stimulus, wild_front_ends
from tests.regression.checked_link import compare

TIMED_VECTORS = 24
BARRAGE = 25


def new_model(host):
    """Load any model, and work it."""
    host.load(stimulus.random_image(host.rng, stimulus.random_shape(host.rng, host.config)))
    host.hit("load", "one packet")
    opcodes = [Opcode.CLASSIFY] * 3
    if host.image.shape.kind.family.learns:
        opcodes += [Opcode.LEARN, Opcode.LEARN, Opcode.SAVE]
    for opcode in host.rng.permutation(opcodes):
        assert host.link.send(host.request(Opcode(opcode))).status is Status.OK
    if host.image.shape.kind.family.learns:
        read_back(host)
    host.check_registers()


def raw_values(host):
    """A model with a front end: through the driver, and then in packets with others between."""
    host.load(model=(model := stimulus.raw_model(host.rng, host.config)))
    shape, is_table = host.image.shape, model.window_size is None
    raw = sensors.wild_readings(host.rng, shape.readings(3), shape.front_end.channels)
    found = host.driver.classify(raw if is_table else [raw], raw=True)
    golden = model.classify(raw if is_table else [raw])
    assert all(
        np.array_equal(getattr(found, n), getattr(golden, n))
        for n in ("classes", "margins", "distances")
    )
    if host.rng.random() < 0.4:
        host.load(model=wild_front_ends.with_any_records(host.rng, model))
    for _ in range(6):
        host.link.send(host.request(host.pick([Opcode.CLASSIFY_RAW] * 5 + list(Opcode)[1:]), 100))
    if shape.kind.family.learns:
        read_back(host)
    host.check_registers()


def raw_close_up(host):
    """The last bits of the features, and the top bits of the counters and the sums."""
    model, readings = wild_front_ends.close_up(host.rng, host.config, host.affords(0.3))
    host.set_pace("buffers", 0.0)
    host.load(model=model)
    host.link.exchange(codec.raw_request(readings, Section.TRACE))
    assert host.link.latest.count


def odd_front_ends(host):
    """Headers with a size on a limit of the core or just past it, or with any bit changed."""
    host.set_pace("buffers", 0.0)
    rng, config = host.rng, host.config
    for own, count in ((config, 6), (replace(config, layers=0), 100)):  # a table is slow to check
        image = stimulus.raw_model(rng, own, 40).image_for(config)
        sound = from_bytes(codec.request(Opcode.LOAD, image.encode())).tolist()
        for _ in range(count):
            host.hit("front end", host.link.send(damage.front_end(rng, config, sound)).status.name)
    host.load(model=stimulus.raw_model(rng, config, 60))


def read_back(host):
    host.link.exchange(codec.save_request(0, 1 << 20))


def on_the_edges(host):
    """Lessons for prototypes that lie around the least radius, with counts all but full."""
    rng, shape = host.rng, stimulus.plain_shape(host.rng, host.config)
    if not shape.kind.family.learns:
        return
    shape = replace(shape, neurons=min(17, host.config.most_neurons(shape.inputs)))
    limit, size = formats.largest_value(shape.bits), shape.neurons
    x, least = (
        rng.choice([-limit, limit], (1, shape.inputs)),
        int(rng.integers(1, shape.radius_limit)),
    )
    near = [
        stimulus.at_distance(rng, x[0], least + step, limit) for step in rng.integers(-4, 5, size)
    ]
    image = replace(
        stimulus.random_image(rng, shape),
        weights=np.array(near),
        label=np.zeros(size, int),
        min_radius=least,
        max_radius=shape.radius_limit,
        radius=np.minimum(least + rng.choice([-1, 0, 1, 2, *[9] * 8], size), shape.radius_limit),
        count=formats.VECTOR_COUNT.max & ~(1 << rng.permutation(17)[:size]),
    )
    host.load(image)
    for label, options in ((0, LearnOption.COUNT), (1, LearnOption(0))):
        host.link.exchange(codec.learn_request(x, np.array([label]), options))
    read_back(host)


def load_in_pieces(host):
    """Cut anywhere, with other requests between the pieces."""
    words = from_bytes(stimulus.small_image(host.rng, host.config).encode()).tolist()
    cuts = sorted(stimulus.between(host.rng, 0, len(words) - 1) for _ in range(3))
    for n, piece in enumerate(np.split(words, cuts)):
        host.link.send([Opcode.LOAD | LoadOption.CONTINUE * (n > 0) << 8, len(piece), *piece])
        if n < len(cuts) and host.rng.random() < 0.4:
            opcode = host.pick(list(Opcode)[1:])
            answer = host.link.send(host.request(opcode, words=40))
            if opcode is Opcode.LEARN and answer.status is Status.NO_MODEL:
                host.hit("load", "refuses a lesson")
            host.hit("load", "with requests between")
    host.hit("load", "in pieces")
    host.link.send(host.request(Opcode.CLASSIFY))
    host.check_registers()


def second_host(host):
    """Another driver loads the same model. That matters only if the first has taught the core."""
    host.load(stimulus.small_image(host.rng, host.config))
    x = stimulus.vectors_for(host.rng, host.image, 1)
    teaches = host.image.shape.kind.family.learns and host.rng.random() < 0.6
    if teaches:
        host.driver.learn(x, None)  # which changes no size
    Driver(host.link).load(host.model)
    if teaches:
        with pytest.raises(ProtocolError, match="loaded again"):
            host.driver.classify(x)
    else:
        host.driver.classify(x)
    host.hit("second host", "noticed" if teaches else "harmless")
    host.recover()


def malformed_request(host):
    return host.pick(damage.ways(host.config))(host.rng, host.config, host.request(words=60))


def malformed(host):
    """Damage can leave a request sound, so go on until one is refused. Then recover."""
    while host.link.send(malformed_request(host)).status is Status.OK:
        pass
    if host.rng.random() < 0.3:  # with whatever state the last one left
        host.link.send(host.request(words=30))
    if host.rng.random() < 0.5:
        host.driver.take_errors()
    host.check_registers(1)
    host.recover()
    host.hit("recovered", "malformed")


def barrage(host):
    """The same many times over, with no driver. A traced classification follows each."""
    link, rng, ways = host.link, host.rng, damage.ways(host.config)
    host.set_pace("buffers", link.ports.stall)
    host.load(stimulus.small_image(rng, host.config, 40))
    image, sound = host.image, [host.request(words=40) for _ in range(4)]
    load = from_bytes(codec.request(Opcode.LOAD, image.encode())).tolist()
    for x in stimulus.vectors_for(rng, image, BARRAGE)[:, None]:
        loads = host.reference.loads
        while link.send(host.pick(ways)(rng, host.config, host.pick(sound))).status is Status.OK:
            pass
        if not host.reference.image or host.reference.loads != loads:
            link.send(load)
        link.exchange(codec.classify_request(x, image.shape.kind.answer.sections))
        assert link.latest.count == 1
        host.hit("recovered", "malformed")
    host.check_registers()


def every_bit(host):
    """Each bit in turn of some words of a short request, each pair of options, and the CRC."""
    host.set_pace("buffers", 0.0)
    shape = stimulus.plain_shape(host.rng, host.config)
    shape = replace(shape, inputs=min(shape.inputs, 3), neurons=1, classes=min(shape.classes, 2))
    host.load(stimulus.random_image(host.rng, shape))
    load = from_bytes(codec.request(Opcode.LOAD, host.image.encode())).tolist()
    words = host.pick([load, load, host.request(host.pick(list(Opcode)[1:]), words=1)[:6]])
    for at in {0, 1, *host.rng.permutation(len(words))[:2].tolist()}:
        for bit in range(32):
            flipped = [*words[:at], words[at] ^ 1 << bit, *words[at + 1 :]]
            host.link.send(damage.resealed(flipped) if at < len(words) - 1 else flipped)
    for opcode, (low, high) in product(Opcode, combinations(range(8, 16), 2)):
        host.link.send([opcode | 1 << low | 1 << high, 0])
    if words is load:
        for bit in range(32):
            host.link.send(damage.nearly_sealed(load, bit))
    host.check_registers()


def odd_tables(host):
    """Many tables on the edge of what fits. Each that is refused must leave the model as it was."""
    host.set_pace("buffers", 0.0)
    host.recover()
    for way in [damage.table_at_a_limit] * 6 + [damage.head_at_a_limit] * 6:
        status = host.link.send(way(host.rng, host.config, [])).status
        host.hit("table", status.name, "model kept" if host.reference.image else "no model")
        host.link.send(host.request(Opcode.CLASSIFY, words=1))
    host.recover()


def queued(host):
    """Several packets with no gap, and perhaps nobody to take the answers at first."""
    requests, answers = [], []
    for _ in range(host.rng.integers(2, 5)):
        sound = host.rng.random() < 0.7
        requests.append(host.request(words=120) if sound else malformed_request(host))
        answers.append(host.link.expect(requests[-1]))
    held = host.rng.random() < 0.5
    host.link.hold_back(held)
    host.link.offer(*requests)
    host.link.wait(stimulus.between(host.rng, 20, 600) if held else 1)
    host.link.hold_back(False)
    for request, due in zip(requests, answers, strict=True):
        compare(host.link.receive(len(request) + len(due)), due, request)
    host.link.drain()
    host.hit("queued", "held back" if held else "flowing")
    host.check_registers()


def stop_and_go(host):
    """The answers stop for long enough to fill every queue, many times in one request."""
    rng, link = host.rng, host.link
    host.set_pace("buffers", 0.0)
    shape = stimulus.plain_shape(rng, host.config, host.pick([host.config.kinds[0], None]))
    if rng.random() < 0.7:  # so that the answers are what sets the pace
        shape = replace(shape, inputs=min(shape.inputs, 8), neurons=min(shape.neurons, 4))
    host.load(stimulus.random_image(rng, shape))
    sections = Section(host.pick([0, 1, 1, 2, 3, 129])) & shape.kind.answer.sections
    count = max(2, 160 // max(shape.kind.answer.length(shape, sections), words_for(shape.width)))
    requests = [codec.classify_request(stimulus.vectors_for(rng, host.image, count), sections)]
    requests += [codec.save_request(0, 60)] * shape.kind.family.learns
    for request in (from_bytes(each).tolist() for each in requests):
        due = link.expect(request)
        link.offer(request)
        for pause in [300, *rng.integers(20, 120, 8).tolist()]:
            link.hold_back(True)
            link.wait(pause)
            link.hold_back(False)
            link.wait(int(rng.integers(1, 12)))
        compare(link.receive(len(request) + len(due)), due, request)
        link.drain()


def short_transfers(host):
    """Any transfer of a wide port may be short. What follows its first gap is noise."""
    rng, width = host.rng, host.config.port_words
    if rng.random() < 0.5:
        host.load(stimulus.random_image(rng, stimulus.plain_shape(rng, host.config)))
    request = host.request(host.pick([None, Opcode.CLASSIFY]), words=120)
    due, left, words, kept = host.link.expect(request), request, [], []
    while left:
        count = min(len(left), host.pick([width, width, int(rng.integers(1, width + 1))]))
        words += left[:count] + rng.integers(1 << 32, size=width - count).tolist()
        kept += ([1] * count + [0, *rng.integers(2, size=width).tolist()])[:width]
        left = left[count:]
        if left and count < width:
            host.hit("wide", "short transfer")
    host.link.offer_in_parts(words, kept)
    compare(host.link.receive(len(request) + len(due)), due, request)
    host.link.drain()


def timed(host):
    """A batch with no stalls takes the cycles that the datasheet would state."""
    host.set_pace("buffers", 0.0)
    for draw in (stimulus.plain_shape, stimulus.random_shape):
        _time(host, draw(host.rng, host.config))


def _time(host, shape):
    host.load(stimulus.random_image(host.rng, shape))
    x = stimulus.vectors_for(
        host.rng, host.image, TIMED_VECTORS + 12 * (words_for(shape.width) < 9)
    )
    host.link.exchange(codec.classify_request(x, Section(0)))
    timing = host.link.ports.timing
    steady = (timing.answer[-2] - timing.answer[-10]) / 8
    if host.config.samples > 1 or host.config.port_words > 1:
        # Results come in bursts, so only the whole request bounds their rate.
        steady = (timing.answer[-1] - timing.request) / (len(x) - 1)
    if host.config.port_words > 1:  # a result waits for the words that share its transfer
        host.link.exchange(codec.classify_request(x[:1], Section(0)))
        timing = host.link.ports.timing
    first = timing.answer[0] - timing.request
    assert first == latency(host.config, shape), f"the latency of {shape} is {first}"
    assert steady >= least_cycles(host.config, shape), f"{shape} takes {steady} cycles"
