"""The host's side of a session: the real driver, on a checked link."""

import cocotb
import numpy as np
from cocotb.task import resume

from ni1000.firmware import Driver, DriverError, requests
from ni1000.golden import kinds
from ni1000.spec.packets import Opcode
from ni1000.spec.registers import Register
from ni1000.spec.words import from_bytes
from tests import models
from tests.regression import coverage, stimulus
from tests.regression.checked_link import CheckedLink
from tests.regression.reference import Reference

CHANGING = [each for each in Register if Register.STATUS <= each <= Register.MODEL_LOADS]


class Host:
    def __init__(self, link, core, seed):
        self.core, self.config, self.rng = core, core.config, np.random.default_rng(seed)
        built_in = core.built_in and core.built_in.image_for(core.config)
        self.link = CheckedLink(link, Reference(core.config, core.features, built_in))
        self.link.hits.update(coverage.of_core(core))
        self.driver, self.hit = None if core.no_host else Driver(self.link), self.link.hit
        self.model = core.built_in or models.as_model(stimulus.small_image(self.rng, self.config))
        if core.built_in and self.driver:
            self.driver.attach(self.model)

    @property
    def reference(self):
        return self.link.reference

    @property
    def image(self):
        """What the core holds, or else what it ought to."""
        return self.reference.image or self.model.image

    def pick(self, choices):
        return stimulus.pick(self.rng, choices)

    def affords(self, share):
        """Whether to do something long: in this share of cases, and never under Icarus."""
        return self.rng.random() < share and "icarus" not in cocotb.SIM_NAME.lower()

    @resume
    async def set_pace(self, route, stall):
        self.link.route, self.link.ports.stall = route, stall
        if self.driver:
            self.link.ports.stall_by(stall)

    def load(self, image=None, model=None):
        self.model = model or models.as_model(image)
        self.driver.load(self.model)

    def request(self, opcode=None, words=stimulus.REQUEST_WORDS):
        """The words of a sound request, most often of a sort that the model takes."""
        opcodes = [Opcode.LOAD, Opcode.CLASSIFY] * 3
        opcodes += [Opcode.LEARN, Opcode.SAVE] * (3 if self.image.shape.kind.family.learns else 1)
        takes_raw = self.image.front_end and self.core.takes_raw
        opcodes += [Opcode.CLASSIFY_RAW] * (6 if takes_raw else 1)
        opcode = opcode or self.pick(opcodes)
        request = stimulus.sound_request(self.rng, self.config, self.image, opcode, words)
        return from_bytes(request).tolist()

    def recover(self):
        """As a user's program would: classify, and load again if the driver says to."""
        try:
            self._classify()
        except DriverError as error:
            lost = self.reference.image is None or self.reference.crc != self.driver._crc
            grown = self.image.shape != self.driver._known_shape
            reloaded = self.driver._has_learned and self.reference.loads != self.driver._loads
            if not (lost or grown or reloaded or self.driver._model is None):
                raise AssertionError("the driver failed, though the model is whole") from error
            if len(self.model.image.encode()) > 1000:  # large ones are slow to load
                self.model = models.as_model(stimulus.small_image(self.rng, self.config))
            self.driver.load(self.model)
            self._classify()

    def check_registers(self, count=2):
        present = [each for each in CHANGING if each in self.reference.registers()]
        for address in self.rng.permutation(present)[:count]:
            self.link.read_register(Register(address))

    def _classify(self):
        x = stimulus.vectors_for(self.rng, self.model.image, 2)
        self.driver._check_not_replaced()
        shape = self.driver._shape()
        found = requests.classify(self.link, shape, x, shape.kind.answer.sections)
        golden = kinds.stages(self.reference.image, x)
        assert all(np.array_equal(found[name], golden[name]) for name in found)
