"""The register window: its two FIFOs, its interrupt, and its turns with the stream ports."""

from cocotb.task import resume

from ni1000.firmware import LinkError
from ni1000.spec.packets import LoadOption, Opcode, Status
from ni1000.spec.registers import WINDOW_STATUS, WINDOW_WORDS, Control, Interrupt, Register, State
from ni1000.spec.words import words_for
from tests.regression.checked_link import compare

POLLS = 200


def _status(host):
    fields = WINDOW_STATUS.unpack(host.link.raw.read_register(Register.WINDOW_STATUS))
    assert not fields["reserved"]
    return int(fields["room"]), int(fields["waiting"]), int(fields["ends"])


def _until(host, holds):
    for _ in range(POLLS):
        if holds(*(status := _status(host))[:2]):
            return status
        host.link.wait(50)
    raise AssertionError(f"the window is stuck at {status}")


def _write(host, words, last=True):
    for count, word in enumerate(words, start=1):
        ends = last and count == len(words)
        address = Register.WINDOW_SEND_LAST if ends else Register.WINDOW_SEND
        host.link.raw.write_register(address, word)


def _refused(host, access, *arguments):
    try:
        access(*arguments)
    except LinkError:
        host.reference.record(Status.BAD_REGISTER)
    else:
        raise AssertionError("the window took an access that it should refuse")


@resume
async def _irq(ports):
    await ports.idle(2)
    return int(ports.dut.core.irq.value)


def _check_interrupts(host, pending):
    raw, reference = host.link.raw, host.reference
    pending |= Interrupt.ERROR * bool(raw.read_register(Register.ERRORS))
    reference.interrupts_enabled = enabled = host.pick([*Interrupt, int(host.rng.integers(8))])
    raw.write_register(Register.INTERRUPT_ENABLE, enabled)
    assert raw.read_register(Register.INTERRUPTS) == pending, f"INTERRUPTS should be {pending!r}"
    assert _irq(host.link.ports) == bool(pending & enabled), f"irq, with {pending!r} pending"
    if enabled in list(Interrupt):
        host.hit("irq", Interrupt(enabled).name, int(bool(pending & enabled)))


def _take(host, request, due, unsent=False):
    """Take an answer word by word, with the status and the interrupts right at each."""
    found = []
    while len(found) < len(due):
        left = len(due) - len(found)
        waiting, ends = min(left, WINDOW_WORDS), left <= WINDOW_WORDS
        status = _until(host, lambda room, there, waiting=waiting: there >= waiting)
        assert status[1:] == (waiting, ends), f"the status is {status} with {left} words left"
        if not unsent and host.rng.random() < 0.3:
            assert host.link.raw.read_register(Register.STATUS) & State.BUSY
            room = Interrupt.ROOM * (_status(host)[0] == WINDOW_WORDS)
            _check_interrupts(host, Interrupt.ANSWER | room)
        found.append(host.link.raw.read_register(Register.WINDOW_RECEIVE))
    compare(found, due, request)
    host.hit("read", "WINDOW_RECEIVE")


def _short_request(host):
    """One that the window holds whole, with an answer of a few windows at most."""
    for _ in range(5):
        request = host.request(host.pick([Opcode.CLASSIFY, Opcode.SAVE]), words=24)
        if len(request) <= WINDOW_WORDS and host.link.foresee(request) <= 40:
            return request
    return [int(host.rng.integers(1 << 32))]


def slow_reader(host):
    """Two requests at once. The second's answer waits until the first has been taken."""
    first, second = _short_request(host), [0, 0]
    first = first if len(first) + len(second) <= WINDOW_WORDS else [0]
    _write(host, first)
    _write(host, second)
    _take(host, first, host.link.expect(first), unsent=True)
    _take(host, second, host.link.expect(second))
    host.hit("window", "answer waits")
    _refused(host, host.link.raw.read_register, Register.WINDOW_RECEIVE)
    host.hit("window", "empty")
    if host.rng.random() < 0.5:
        host.driver.take_errors()
    _check_interrupts(host, Interrupt.ROOM)
    host.check_registers()


def half_an_answer(host):
    """The interrupt calls for a reader at half a window, though the answer goes on."""
    host.recover()
    inputs, count = host.image.shape.width, int(host.rng.integers(6, 10))
    each = words_for(inputs)
    if each > 3:
        return
    request = [Opcode.CLASSIFY | inputs << 16, each * (count + 1), *[0] * (each * (count + 1))]
    due = host.link.expect(request)
    for word in request[:-each]:
        _until(host, lambda room, waiting: room)
        _write(host, [word], last=False)
    _until(host, lambda room, waiting: waiting >= count)
    assert _status(host) == (WINDOW_WORDS, count, 0)
    _check_interrupts(host, Interrupt.ROOM | Interrupt.ANSWER * (count >= WINDOW_WORDS // 2))
    _write(host, request[-each:])
    _take(host, request, due)


def turns(host):
    """The window fills while the ports have the core, and then the two take turns."""
    link = host.link
    stuck, after = [0] * 4, [_short_request(host), [0]]
    ours = _short_request(host)
    ours += [0] * (WINDOW_WORDS - len(ours))  # the core drops the excess
    link.hold_back(True)
    link.offer(stuck, stuck, stuck, *after)  # the third answer finds the port's buffer full
    link.wait(400)
    for room in range(WINDOW_WORDS, 0, -1):
        assert _status(host) == (room, 0, 0), f"the status with room for {room}"
        _write(host, [ours[-room]], last=room == 1)
    assert _status(host) == (0, 0, 0)
    _refused(host, _write, host, [0])
    host.hit("window", "full")
    _check_interrupts(host, Interrupt(0))

    link.hold_back(False)
    for _ in range(3):
        compare(link.receive(4), link.expect(stuck), stuck)
    due = link.expect(ours)
    if len(due) > WINDOW_WORDS:
        link.wait(200)
        assert link.ports.sink.empty(), "the ports went before the window"
    _take(host, ours, due, unsent=True)
    for request in after:
        due = link.expect(request)
        compare(link.receive(len(request) + len(due)), due, request)
    link.drain()
    host.hit("queued", "beside the window")
    host.check_registers()


def fair_turns(host):
    """The window's request goes before the ports' last, which succeeds only in that order."""
    link, stuck = host.link, [[0, 0]] * 8
    begins, goes_on = [Opcode.LOAD, 0], [Opcode.LOAD | LoadOption.CONTINUE << 8, 0]
    link.send([Opcode.LOAD, 2, 0, 0])  # no such shape, so no load is under way
    link.hold_back(True)
    link.offer(*stuck, goes_on)
    link.wait(200)
    _write(host, begins)
    link.hold_back(False)
    _take(host, begins, link.expect(begins), unsent=True)
    for request in [*stuck, goes_on]:
        compare(link.receive(4), link.expect(request), request)
    link.drain()


def dropped_words(host):
    """A soft reset drops what the window has not sent, and closes what it has begun."""
    link, raw = host.link, host.link.raw
    for _ in range(2):
        _write(host, [0, 0])  # the first's answer waits, and holds up the second's
    _write(host, [1, 2, 3], last=False)
    link.wait(30)
    raw.write_register(Register.CONTROL, Control.SOFT_RESET)
    due = link.expect([0, 0])
    assert raw.read_register(Register.STATUS) & State.RESETTING
    assert _status(host) == (0, 1, 1)
    _refused(host, _write, host, [0])
    _take(host, [0, 0], due, unsent=True)
    _take(host, [0, 0], [Status.ABORTED])
    host.reference.close(Status.ABORTED, 0)
    host.reference.loading = None
    assert _status(host) == (WINDOW_WORDS, 0, 0)
    host.hit("soft reset", "in the window")
    host.check_registers(8)
