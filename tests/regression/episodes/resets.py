"""Soft and hard resets, at any cycle of any request."""

from copy import copy
from dataclasses import replace

from cocotb.task import resume
from cocotbext.axi.axil_channels import AxiLiteARTransaction

from ni1000.cosim.bench.register_bus import WishboneRegisters
from ni1000.firmware import Driver, codec
from ni1000.spec.image import encode_shape
from ni1000.spec.packets import LearnOption, Opcode, Section, Status
from ni1000.spec.registers import Control, Register, State
from ni1000.spec.words import from_bytes, to_bytes, words_for
from tests import nets
from tests.regression import coverage, stimulus
from tests.regression.episodes import traffic

PLANNING = 1500  # about the cycles in which a core checks a layer


def _begin(host, opcode=None):
    """Start a request, and come back at a random cycle from its first to just past its last."""
    host.recover()
    is_sound = opcode or host.rng.random() < 0.85
    words = host.request(opcode, words=60) if is_sound else traffic.malformed_request(host)
    finished = copy(host.reference)
    answer = finished.answer(words)
    cycles = {"LOAD": 4 * len(words), "LEARN": 50 * answer.count, "SAVE": 9 * len(answer.body)}
    cycles = cycles.get(coverage.opcode_of(words), len(words) + len(answer.body) + 50) + 20
    cycles += 20 * len(words) * (coverage.opcode_of(words) == "CLASSIFY_RAW")
    if coverage.opcode_of(words) == "LOAD":
        cycles += PLANNING * len(finished.image.layers if finished.image else ())
    else:
        cycles += answer.count * stimulus.layer_work(host.image.shape)
    host.link.offer(words)
    if wait := host.pick([int(host.rng.integers(cycles))] * 8 + [0, 3 * cycles]):
        host.link.wait(wait)
    return words, answer, finished


def reset_in_a_layer(host):
    """A trace shows how far a vector has come, as the core can be only a few words ahead of it."""
    rng, config = host.rng, host.config
    host.load(nets.random_net(rng, nets.random_shape(rng, config, host.pick(config.kinds), 4, 40)))
    request = codec.classify_request(stimulus.vectors_for(rng, host.image, 2), Section.TRACE)
    words, finished = from_bytes(request).tolist(), copy(host.reference)
    traces = [2 * layer.grid.size for layer in host.image.shape.layers]
    number, kind = rng.integers(len(traces)), host.pick(["soft", "hard"])
    answer = finished.answer(words)
    host.link.offer(words)
    host.link.count_words(sum(traces[:number]) + 1 + rng.integers(traces[number] // 2))
    (_soft_reset if kind == "soft" else _hard_reset)(host, words, answer, finished)
    host.hit("mid-layer", kind, "later" if number else "first")


def reset_in_a_torrent(host):
    """Results leave in most cycles, so a reset meets one. Thousands fill the trailer's count."""
    rng, config = host.rng, host.config
    shape = stimulus.plain_shape(rng, config, config.kinds[0])
    host.load(stimulus.random_image(rng, replace(shape, inputs=1, neurons=1, classes=2)))
    host.set_pace("buffers", 0.0)
    x = stimulus.vectors_for(rng, host.image, rng.integers(2048, 5000) if host.affords(0.3) else 60)
    host.link.exchange(codec.classify_request(x, Section(0)))
    words = from_bytes(codec.classify_request(x[:60], Section(0))).tolist()
    for reset in [_soft_reset, _soft_reset, _hard_reset]:
        answer = (finished := copy(host.reference)).answer(words)
        host.link.offer(words)
        host.link.count_words(1)
        host.link.wait(int(rng.integers(1, 20)))
        reset(host, words, answer, finished)


class _Resetter:
    """The driver's way to the core while it resets it. It keeps what the driver drops."""

    def __init__(self, link):
        self.read_register, self.write_register = link.raw.read_register, link.raw.write_register
        self.link, self.answers = link, []

    @resume
    async def stop_sending(self):
        self.link.ports.source.clear()
        self.link.ports.source.assert_reset()

    def discard(self):
        self.stop_sending()
        self.link.wait(1)
        while not self.link.ports.sink.empty():
            self.answers.append(list(self.link.ports.sink.recv_nowait().tdata))


def soft_reset(host, opcode=None):
    _soft_reset(host, *_begin(host, opcode))


def _soft_reset(host, words, whole, finished):
    link, resetter = host.link, _Resetter(host.link)
    driver = copy(host.driver)
    driver._link = resetter
    if host.rng.random() < 0.25:
        _reset_with_the_answer_held_back(host, resetter)
    driver.reset()
    link.wait(2)
    resetter.discard()

    opcode, reference = coverage.opcode_of(words), host.reference
    assert len(resetter.answers) <= 1, "one request had several answers"
    is_whole_load = finished.loads != reference.loads
    if not resetter.answers:
        host.hit("soft reset", "not begun")
    elif resetter.answers[0] == whole.words:
        link.reference = finished
        host.hit("soft reset", opcode, "answered")
    else:
        *body, trailer = resetter.answers[0]
        each = len(whole.body) // whole.count if whole.count else 0
        count = len(body) // each if each else 0
        assert body == whole.body[: len(body)], "the aborted answer is not the start of the whole"
        assert trailer == Status.ABORTED | count << 8, f"the trailer is {trailer:#x}"
        if opcode == "LOAD":
            _settle_load(host, finished)
        if opcode == "LEARN" and whole.count:
            _settle_lessons(host, words, count, whole.count)
        reference.close(Status.ABORTED, count)
        host.hit("soft reset", opcode, "aborted")
        if (finished.image or host.image).layers:
            host.hit("layers", "soft reset", opcode)
        if each and len(body) % each:
            host.hit("soft reset", "inside a vector's words")
    host.reference.loading, host.reference.recording = None, ()
    if is_whole_load and host.config.learns:
        counted = link.read_register(Register.MODEL_LOADS) == finished.loads
        host.hit("load and reset", "soft", "counted" if counted else "not counted")
    _check_afterwards(host)
    host.hit("recovered", "soft reset")


def _reset_with_the_answer_held_back(host, resetter):
    """The reset must wait for the trailer to be taken, and say so."""
    link = host.link
    link.hold_back(True)
    link.wait(60)
    resetter.stop_sending()
    link.wait(2)
    resetter.write_register(Register.CONTROL, Control.SOFT_RESET)
    link.wait(8)
    state, before = (
        resetter.read_register(Register.STATUS),
        resetter.read_register(Register.REQUESTS),
    )
    link.hold_back(False)
    link.wait(100)
    closed_late = resetter.read_register(Register.REQUESTS) != before
    assert bool(state & State.RESETTING) == closed_late, f"STATUS was {state:#x}"
    if closed_late:
        assert state & State.BUSY
        host.hit("soft reset", "answer held back")


def _settle_load(host, finished):
    """A load that is cut off leaves the old model, none, or the new one."""
    reference, raw = host.reference, host.link.raw
    if finished.image is reference.image:
        return
    if not raw.read_register(Register.STATUS) & State.LOADED:
        reference.image = None
    elif host.config.learns:  # it must hold the new model if it counted the load, and else the old
        if raw.read_register(Register.MODEL_LOADS) != reference.loads:
            reference.image, reference.crc = finished.image, finished.crc
            reference.loads = finished.loads
        host.link.read_register(Register.MODEL_CRC)
    elif raw.read_register(Register.MODEL_CRC) != reference.crc or reference.image is None:
        reference.image, reference.crc = finished.image, finished.crc
    elif finished.image and finished.crc == reference.crc:  # either: so put the core beyond doubt
        host.link.send(_shape_alone(finished.image))


def _shape_alone(image):
    words = encode_shape(image.shape).tolist()
    return [Opcode.LOAD, len(words), *words]


def _settle_lessons(host, words, answered, sent):
    """Do as the protocol says: send the unanswered lesson again, or restart a counting pass."""
    reference, each = host.reference, 1 + words_for(host.image.shape.width)
    counters = reference.requests, reference.vectors
    reference.answer([words[0], answered * each, *words[2:][: answered * each]])
    reference.requests, reference.vectors = counters
    if answered < sent:
        restart = LearnOption.RESTART << 8 if words[0] >> 8 & LearnOption.COUNT else 0
        again = [words[0] | restart, each, *words[2 + answered * each :][:each]]
        reference.answer(again)
        codec.open_answer(host.link.raw.exchange(to_bytes(again), 8), vectors=1, length=1)


def hard_reset(host):
    _hard_reset(host, *_begin(host))


def _hard_reset(host, words, whole, finished):
    cycles = host.pick([1, 1, 2, 5])
    sent, answered = _pulse_reset(host.link.ports, cycles, host.pick([None, Register.STATUS]))
    changing = finished.image is not host.reference.image
    host.reference.reset()
    if finished.loads != host.reference.loads and host.config.learns:
        _settle_count(host, finished, sent, answered)
    if host.core.built_in and changing:  # `rst` leaves a built-in model as far as it had come
        host.link.send(_shape_alone(host.image))
    elif host.core.built_in:
        host.hit("hard reset", "model kept")
    host.hit("hard reset", coverage.opcode_of(words), cycles)
    if not answered and finished.image and finished.image.layers:
        host.hit("layers", "hard reset", coverage.opcode_of(words))
    if host.rng.random() < 0.2:
        host.driver = Driver(host.link)
    _check_afterwards(host)
    host.hit("recovered", "hard reset")


def _settle_count(host, finished, sent, answered):
    """A load counts between its last word and its answer, and `rst` does not take that back."""
    reference, link = host.reference, host.link
    if host.core.built_in:  # the model stays, and shows how far the load came
        _settle_load(host, finished)
    elif sent and link.raw.read_register(Register.MODEL_LOADS) != reference.loads:
        reference.loads = finished.loads
    counted = link.read_register(Register.MODEL_LOADS) == finished.loads
    assert answered <= counted <= sent, f"the load: {sent=}, {counted=}, {answered=}"
    host.hit("load and reset", "hard", "counted" if counted else "not counted")


@resume
async def _pulse_reset(ports, cycles, address):
    """With a register's read under way too, if there is an `address`.

    Returns whether the request had all been sent by then, and whether it had been answered.
    """
    dut, is_wishbone = ports.dut, isinstance(ports.registers, WishboneRegisters)
    if address is not None:
        if is_wishbone:
            dut.s_wb_adr.value, dut.s_wb_cyc.value, dut.s_wb_stb.value = address // 4, 1, 1
        else:
            await ports.registers.read_if.ar_channel.send(AxiLiteARTransaction(araddr=address))
        await ports.idle(1 + cycles % 3)
    progress = ports.source.idle(), not ports.sink.empty()
    ports.source.clear()
    await ports.reset(cycles)
    if is_wishbone:
        dut.s_wb_cyc.value = dut.s_wb_stb.value = 0
    ports.sink.clear()
    return progress


def _check_afterwards(host):
    host.check_registers(3)
    host.link.read_register(Register.VECTORS)
    if host.config.learns:
        host.link.read_register(Register.MODEL_LOADS)
    if host.rng.random() < 0.3:
        host.link.send([Opcode.LOAD | 1 << 8, 0])  # no load is under way
    if host.reference.image and host.image.shape.kind.family.learns:
        traffic.read_back(host)
    host.recover()
