"""A link that holds every answer and every register to the reference."""

from collections import Counter
from copy import copy

import cocotb
from cocotb.task import resume
from cocotb.triggers import with_timeout
from cocotbext.axi import AxiStreamFrame

from ni1000.cosim.bench.clocked import PERIOD
from ni1000.cosim.bench.patience import patience
from ni1000.cosim.bench.ports import Timing
from ni1000.firmware import WindowLink
from ni1000.spec.registers import Register
from ni1000.spec.words import WORD_BYTES, from_bytes, to_bytes
from tests.regression import coverage

WINDOW_WORDS = 40  # longer exchanges would spend the run in register accesses


class CheckedLink:
    """`route` says how the next exchanges travel. `raw` is the same link with no checks."""

    def __init__(self, link, reference):
        self.raw, self.ports, self.reference = link, link.ports, reference
        self.route, self.hits = "buffers", Counter()
        self.latest = None  # the reference's answer
        # The core stays busy while it drops the words that its buffers hold, one a cycle.
        self._tail = 4 * reference.config.port_words

    @property
    def max_request(self):
        return self.raw.max_request

    def allow_for(self, shape, saves=False):
        """Wait as long as this model can need, and no longer, so that a hang shows soon."""
        config = self.reference.config
        cycles = patience(config, shape) + saves * (3 * config.weights + 20 * config.neurons)
        self.ports.patience = max(cycles, self.ports.patience)

    def hit(self, *name):
        self.hits[name] += 1

    def expect(self, words):
        """The answer that is due to a packet, which the caller then sends."""
        before = self.reference.image
        self.latest = answer = self.reference.answer(words)
        config, after = self.reference.config, self.reference.image
        self.hits.update(coverage.of_exchange(config, before, after, words, answer))
        self.allow_for(before and before.shape, saves=coverage.opcode_of(words) == "SAVE")
        return answer.words

    def foresee(self, words):
        """The length of the answer that a packet would get."""
        return len(copy(self.reference).answer(words).words)

    def exchange(self, request, max_answer=None):
        words = from_bytes(request).tolist()
        due, route = self.expect(words), self.route
        if route == "window" and len(words) + len(due) <= WINDOW_WORDS:
            window = WindowLink(self._bounded_reads(), self.raw.write_register, timeout=3600)
            window._in_step = True  # or it would begin with a soft reset
            answer = window.exchange(request, len(due) * WORD_BYTES)
        else:
            route = "drivers" if route == "drivers" else "buffers"
            self.ports.long_words = 200 if route == "drivers" else 0
            answer = self.raw.exchange(request, len(due) * WORD_BYTES)
        self.hit("route", route, self.ports.stall)
        compare(from_bytes(answer).tolist(), due, words)
        if self.latest.status and self._tail > 4:
            self.wait(self._tail)
        return answer

    def _bounded_reads(self):
        """The link's own time-out is in seconds, so it would depend on the machine's load."""
        polls = iter(range(self.ports.patience))

        def read(address):
            assert next(polls, None) is not None, "the window hung"
            return self.raw.read_register(address)

        return read

    def send(self, words):
        self.exchange(to_bytes(words))
        return self.latest

    def read_register(self, address):
        found, due = self.raw.read_register(address), self.reference.registers()[address]
        assert found == due, f"{Register(address).name} reads {found:#x}, not {due:#x}"
        self.hit("read", Register(address).name)
        return found

    def write_register(self, address, value):
        assert address == Register.ERRORS
        self.reference.errors &= ~value
        self.raw.write_register(address, value)

    @resume
    async def wait(self, cycles):
        await self.ports.idle(cycles)

    @resume
    async def offer(self, *requests):
        """Start sending packets, and do not wait."""
        for words in requests:
            self.ports.source.send_nowait(list(words))

    @resume
    async def offer_in_parts(self, words, kept):
        """The same for one packet on a wide port, with a bit of TKEEP for each word."""
        self.ports.source.send_nowait(AxiStreamFrame(words, tkeep=kept))

    @resume
    async def count_words(self, count):
        """Wait until the core has sent so many words."""
        self.ports.timing = Timing()
        watcher = cocotb.start_soon(self.ports._note_answer())
        for _ in range(self.ports.patience + 400 * count):
            if len(self.ports.timing.answer) >= count:
                return watcher.cancel()
            await self.ports.idle(1)
        raise AssertionError(f"the core hung before word {count} of its answer")

    @resume
    async def hold_back(self, held):
        """Stop taking answers at the stream port, or go on."""
        self.ports.stall_by(self.ports.stall)
        if held:
            self.ports.sink.clear_pause_generator()
        self.ports.sink.pause = held

    @resume
    async def receive(self, words):
        """The next packet at the stream port, which should take about so many words' time."""
        cycles = self.ports.patience + 400 * words + 10_000 * self.reference.config.layers
        return list((await with_timeout(self.ports.sink.recv(), cycles * PERIOD)).tdata)

    @resume
    async def drain(self):
        """Wait until the core has taken the tail of the last packet."""
        await with_timeout(self.ports.source.wait(), self.ports.patience * PERIOD)
        await self.ports.idle(self._tail)


def compare(found, due, request):
    if found != due:
        at = next((n for n, (a, b) in enumerate(zip(found, due, strict=False)) if a != b), -1)
        raise AssertionError(
            f"the answer to {' '.join(f'{word:08x}' for word in request[:6])} ({len(request)} "
            f"words) has {len(found)} words, of {len(due)} due; word {at} is {found[at]:08x}, "
            f"and should be {due[at]:08x}"
        )
