"""A conversation between the driver and a core, and its record.

A line of the record is a word and then numbers in hexadecimal: a `request`, its `answer`, a
`write` of a register, or the address and the value of one that now `reads` otherwise than before.
"""

from dataclasses import dataclass, replace

import numpy as np

from ni1000.firmware import Driver
from ni1000.golden import load_model
from ni1000.spec import Config
from ni1000.spec.registers import Register
from ni1000.spec.words import from_bytes, to_bytes


@dataclass(frozen=True)
class Plan:
    """What one version's conversation is made of."""

    core: Config
    models: tuple[str, ...]
    malformed: tuple[str, ...]  # requests to send with the last model loaded
    max_request: int  # short, so that loads and saves take several packets
    raw: bool = False  # whether the samples also go as raw values


PLAIN = Config(
    lanes=8,
    units=2,
    weights=256,
    neurons=12,
    inputs=10,
    classes=5,
    output_weights=32,
    hidden_per_cycle=1,
    classes_per_cycle=2,
    neighbours=3,
)
KINDS = ("cityblock", "rce", "prce", "knn")
# Each of these gets another status.
MALFORMED = (
    *("9 0", "1001 0", "60002 1", "60002 0 0", "60002 1 0", "1 2 0 0", "60002 2 7f 0", "101 0"),
    *("70002 0", "60202 0", "1 6 11501 10000 0 1 1 0", "60002 0"),
)
EVERY_BLOCK = replace(
    PLAIN,
    lanes=16,
    weights=1024,
    neurons=16,
    inputs=24,
    layers=3,
    activations=256,
    pooled_neurons=4,
    coefficients=14,
    scratch=48,
    history=128,
    one_distance=True,
    samples=2,
    port_bits=64,
)
SINCE_VERSION_2 = ("categories", "layers", "knn-on-layers", "windows", "bands", "anomaly")
PLANS = {
    "version-1": Plan(PLAIN, KINDS, MALFORMED, 96),
    "version-2": Plan(
        EVERY_BLOCK, (*SINCE_VERSION_2, *KINDS), ("60005 0", *MALFORMED), 128, raw=True
    ),
}


def converse(link, folder):
    """Load each model, classify with it and teach it, and check the driver's results."""
    driver, plan = Driver(link), PLANS[folder.name]
    for stem in plan.models:
        model, facts = load_model(folder / f"{stem}.npz"), np.load(folder / f"{stem}.facts.npz")
        samples = facts["samples"][:4]
        due = slice(4 * len(facts["labels"]) // len(facts["samples"]))  # a recording has several
        driver.load(model)
        for name, found in vars(driver.classify(samples, scores=True)).items():
            np.testing.assert_equal(found, facts[name][due] if name in facts else None)
        brief = driver.classify(samples, details=False, raw=plan.raw)
        assert brief.labels.tolist() == list(facts["labels"][due])
        if model.kind != "cityblock":
            labels = ["new", *facts["labels"][:3]]
            model, lessons = model.learn(samples, labels)
            np.testing.assert_equal(vars(driver.learn(samples, labels)), vars(lessons))
            driver.learn(samples[:1], None)
            driver.count(samples, labels, restart=True)
            model = model.learn(samples[:1], None)[0].count(samples, labels, restart=True)
            assert driver.read_back().image.encode() == model.image.encode()


def parse(text):
    lines = [line.split() for line in text.splitlines()]
    return [(word, [int(number, 16) for number in numbers]) for word, *numbers in lines]


class Recorder:
    def __init__(self, link, max_request):
        self.link, self.max_request, self.lines, self.registers = link, max_request, [], {}
        self.read_register = link.read_register
        self._note_registers()

    def exchange(self, request, max_answer):
        answer = self.link.exchange(request, max_answer)
        self._note("request", *from_bytes(request))
        self._note("answer", *from_bytes(answer))
        self._note_registers()
        return answer

    def write_register(self, address, value):
        self.link.write_register(address, value)
        self._note("write", address, value)
        self._note_registers()

    def _note(self, word, *numbers):
        self.lines.append(" ".join([word, *(f"{number:08x}" for number in numbers)]) + "\n")

    def _note_registers(self):
        for address in (each for each in Register if each < Register.WINDOW_STATUS):
            if (value := self.link.read_register(address)) != self.registers.get(address):
                self.registers[address] = value
                self._note("reads", address, value)


def record(link, folder):
    plan = PLANS[folder.name]
    converse(recorder := Recorder(link, plan.max_request), folder)
    for request in plan.malformed:
        recorder.exchange(to_bytes([int(word, 16) for word in request.split()]), 64)
    recorder.write_register(Register.ERRORS, 0xF0)
    return "".join(recorder.lines)


def replay(link, lines, new_features):
    """Send the recorded requests. Returns the record, with the answers that the core gives now.

    `new_features` are left out of `FEATURES`, as the record's host ignores those bits.
    """
    found = []
    for word, numbers in lines:
        if word == "answer":
            numbers = from_bytes(link.exchange(to_bytes(found[-1][1]), 4096)).tolist()
        elif word == "reads":
            ignored = int(new_features) if numbers[0] == Register.FEATURES else 0
            numbers = [numbers[0], link.read_register(numbers[0]) & ~ignored]
        elif word == "write":
            link.write_register(*numbers)
        found.append((word, numbers))
    return found


class RecordedCore:
    """A link that expects the recorded requests, and gives the recorded answers."""

    def __init__(self, lines, max_request):
        self.lines, self.max_request, self.registers = list(lines), max_request, {}
        self._follow_registers()

    def exchange(self, request, max_answer):
        assert self.lines.pop(0) == ("request", from_bytes(request).tolist())
        answer = self.lines.pop(0)[1]
        self._follow_registers()
        return to_bytes(answer)

    def read_register(self, address):
        return self.registers[address]

    def _follow_registers(self):
        while self.lines[0][0] == "reads":
            self.registers.update([self.lines.pop(0)[1]])
