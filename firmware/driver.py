"""Loading models into a core, classifying and learning with it, and reading it back."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from numpy.typing import ArrayLike

from ni1000.firmware import requests
from ni1000.firmware.errors import DriverError, ModelDoesNotFit, ProtocolError
from ni1000.firmware.identify import identify
from ni1000.firmware.link import Link
from ni1000.firmware.soft_reset import soft_reset
from ni1000.golden.heads.learning import check_lessons
from ni1000.golden.kinds import prototypes_of
from ni1000.golden.labels import class_indices, extend_classes
from ni1000.golden.model import Answers, Lessons, Model, Samples, to_answers, to_lessons
from ni1000.golden.stages import Stages
from ni1000.spec.arguments import as_flag, refusal
from ni1000.spec.config import Config
from ni1000.spec.errors import InputError
from ni1000.spec.families.prototypes import PrototypeImage
from ni1000.spec.formats import Integers
from ni1000.spec.image import Image, crc_of
from ni1000.spec.packets import LearnOption, Section, Status, Verdict
from ni1000.spec.presets import explain_misfit
from ni1000.spec.registers import (
    LOAD_COUNT,
    Feature,
    Register,
    State,
)
from ni1000.spec.shape import Shape
from ni1000.spec.words import words_for

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def _locked(
    method: Callable[Concatenate["Driver", Arguments], Result],
) -> Callable[Concatenate["Driver", Arguments], Result]:
    """Hold the driver's lock for the whole call, as a link cannot tell whose answer is whose."""

    @wraps(method)
    def locked(self: "Driver", /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        with self._lock:
            return method(self, *args, **kwargs)

    return locked


class Driver:
    """One core behind a link. Creating it reads the core's identity and ``config``.

    Threads may share a driver: their calls take turns.
    """

    config: Config

    def __init__(self, link: Link) -> None:
        if not hasattr(link, "read_register"):
            raise refusal("link", link, "a Link, such as SerialLink(port)")
        self._link, self._lock = link, threading.RLock()
        self._model: Model | None = None  # as it was loaded, with any front end in its image
        self._crc = 0
        self._loads = 0  # the core's count of loads, when it last held our model
        self._has_learned = False  # whether another load of the same image would lose lessons
        self._names: tuple[str, ...] = ()
        self._known_shape: Shape | None = None  # None after a failed lesson: then ask the core
        self.config, features = identify(link)
        self._counts_loads = bool(features & Feature.MODEL_LOADS)
        self._has_sensor = bool(features & Feature.SENSOR)

    @_locked
    def load(self, model: Model) -> None:
        """Stream a model into the core. One that does not fit leaves the old one in place."""
        _check_model(model)
        # A sensor needs the front end. Any other core gets it only if it fits.
        model = replace(model, image=model.image_for(None if self._has_sensor else self.config))
        if reason := explain_misfit(self.config, model.image.shape):
            raise ModelDoesNotFit(reason)
        # Refuse a link that could not carry one vector, while the old model is still in place.
        requests.body_words(self._link, at_least=words_for(model.inputs))
        encoded = model.image.encode()
        self._model, self._crc = None, crc_of(encoded)
        requests.load(self._link, encoded)
        if not self._link.read_register(Register.STATUS) & State.LOADED:
            raise ProtocolError("the core took the whole model, but does not report it as loaded")
        self._loads, self._has_learned = self._held_loads(), False
        self._model, self._names, self._known_shape = model, model.class_names, model.image.shape

    @_locked
    def attach(self, model: Model) -> None:
        """Take over a core that has ``model`` loaded or built in, and keep what it has learned.

        The core holds no names, so a class that ``model`` lacks is called ``class N``.
        """
        _check_model(model)
        loads = self._held_loads()  # first, so that a load from now on shows as a change
        if self._link.read_register(Register.STATUS) & State.FRONT_END:
            model = replace(model, image=model.image_for(None))
        start, (neurons, classes) = model.image, self._held_sizes()
        crc = self._link.read_register(Register.MODEL_CRC)
        if start.shape.kind.family.learns:
            image = self._held_image(start, replace(start.shape, neurons=neurons, classes=classes))
            unnamed = (f"class {n}" for n in range(start.shape.classes, classes))
            model = model._taught(image, (*model.class_names, *unnamed))
        elif crc != crc_of(start.encode()):
            raise ProtocolError("the core holds another model")
        self._model, self._crc = model, crc
        self._loads, self._has_learned = loads, crc != crc_of(model.image.encode())
        self._names, self._known_shape = model.class_names, model.image.shape

    @_locked
    def classify(
        self, samples: Samples, *, details: bool = True, scores: bool = False, raw: bool = False
    ) -> Answers:
        """Classify any number of samples with the loaded model, its front end included.

        With ``raw``, the core computes the front end if it can. The answers are the same.
        """
        shape = self._shape()
        details, scores = as_flag("details", details), as_flag("scores", scores)
        wanted = Section.DETAILS * details | Section.SCORES * scores
        model, sections = self._loaded(), shape.kind.answer.sections & wanted
        if is_raw := as_flag("raw", raw) and self._takes_raw:  # cut recordings only once
            samples = model.front_end.samples_of(samples, model.columns)
        x = model._vectors(samples)  # which also checks them, and warns
        with self._same_model():
            if is_raw:
                stages = requests.classify_raw(
                    self._link, shape, model._raw_runs(samples), sections
                )
            else:
                stages = requests.classify(self._link, shape, x, sections)
        if (stages["class"] >= shape.classes).any() or (stages["verdict"] > max(Verdict)).any():
            raise ProtocolError("the core answered with a class or verdict that does not exist")
        return to_answers(self._names, stages)

    @_locked
    def learn(self, samples: Samples, labels: ArrayLike | None) -> Lessons:
        """Learn each sample in turn, in the core.

        A new label adds a class. With ``None`` for the labels, the samples are counter-examples.
        """
        x, labels = self._lessons(samples, labels)
        names, indices = extend_classes(labels, len(x), self._names)
        if len(names) > self.config.classes:
            raise ModelDoesNotFit(
                f"these labels would make {len(names)} classes, "
                f"but the core has {self.config.classes}"
            )
        return to_lessons(self._teach(x, indices, LearnOption(0), names))

    @_locked
    def count(self, samples: Samples, labels: ArrayLike, *, restart: bool = False) -> None:
        """Add each sample to the counts of its class's prototypes that it fires, in the core."""
        x, labels = self._lessons(samples, labels)
        options = LearnOption(LearnOption.COUNT | LearnOption.RESTART * as_flag("restart", restart))
        self._teach(x, class_indices(labels, len(x), self._names, "all"), options)

    @_locked
    def read_back(self) -> Model:
        """The model that the core holds now, with all that it has learned."""
        start = prototypes_of(self._loaded().image)
        with self._same_model():
            image = self._held_image(start, self._shape())
        return self._loaded()._taught(replace(image, front_end=None), self._names)

    @_locked
    def take_errors(self) -> set[Status]:
        """The errors that the core has recorded since the last call, which it then forgets."""
        bits = self._link.read_register(Register.ERRORS)
        self._link.write_register(Register.ERRORS, bits)
        return {status for status in Status if bits >> status & 1}

    @_locked
    def reset(self) -> None:
        """Abandon any request under way. A model that was fully loaded stays."""
        soft_reset(self._link)

    @property
    def _takes_raw(self) -> bool:
        return self._loaded().image.front_end is not None and not self._has_sensor

    def _teach(
        self, x: Integers, labels: Integers, options: LearnOption, names: tuple[str, ...] = ()
    ) -> Stages:
        """Send a LEARN. ``names`` lists every class that the core may have afterwards."""
        check_lessons(self._loaded().image.shape, x, labels)
        self._check_not_replaced()
        before = self._shape()
        self._names, self._known_shape, self._has_learned = names or self._names, None, True
        lessons = requests.learn(self._link, x, labels, options)
        # Worked out, not read: the core's sizes may include another host's lessons.
        neurons = before.neurons + int(lessons["committed"].sum())
        self._known_shape = replace(before, neurons=neurons, classes=len(self._names))
        self._check_not_replaced()
        return lessons

    def _lessons(self, samples: Samples, labels: Any) -> tuple[Integers, Any]:
        """The vectors to teach, with a label each."""
        prototypes_of(self._loaded().image)  # refuses an MLP
        self._shape()  # after a failed lesson, drops the names of classes that the core never got
        return self._loaded()._labelled(samples, labels)

    def _loaded(self) -> Model:
        if self._model is None:
            raise DriverError(
                "no model is loaded: call load(), or attach() to keep what the core has learned"
            )
        return self._model

    @contextmanager
    def _same_model(self) -> Iterator[None]:
        """Check before and after a request that changes nothing, as a load may come between."""
        self._check_not_replaced()
        before = self._loads
        yield
        if not self._counts_loads:
            self._check_crc()
        elif self._held_loads() != before:
            self._check_not_replaced()
            # The CRC shows only the last load. An earlier one may have been of another model.
            if self._loads != (before + 1) & LOAD_COUNT.max:
                raise ProtocolError("the core was loaded several times during this call: repeat it")

    def _check_not_replaced(self) -> None:
        """Raise if another host has loaded or taught the core, or a power cycle has reset it.

        Another load of the same image is harmless, if the core had learned nothing for us.
        """
        loads = self._held_loads()
        self._check_crc()
        known = self._shape()
        if known.kind.family.learns and self._held_sizes() != (known.neurons, known.classes):
            raise ProtocolError("the core has lost or gained prototypes: attach or load again")
        if loads != self._loads and self._has_learned:
            raise ProtocolError(
                "the core was loaded again, and has lost what it learned: attach or load again"
            )
        self._loads = loads

    def _check_crc(self) -> None:
        # With no model the register reads 0. The core then refuses the request itself.
        if self._link.read_register(Register.MODEL_CRC) not in (self._crc, 0):
            raise ProtocolError("the core now holds another model: load this one again")

    def _shape(self) -> Shape:
        """The shape of the model in the core. Class names that it never got are dropped."""
        loaded = self._loaded().image.shape
        if self._known_shape is None:
            neurons, classes = self._held_sizes()
            if neurons < loaded.neurons or not loaded.classes <= classes <= len(self._names):
                raise ProtocolError(
                    f"the core has {neurons} prototypes and {classes} classes, "
                    "which cannot have come from this driver's model"
                )
            self._known_shape = replace(loaded, neurons=neurons, classes=classes)
            self._names = self._names[:classes]
        return self._known_shape

    def _held_loads(self) -> int:
        return self._link.read_register(Register.MODEL_LOADS) if self._counts_loads else 0

    def _held_sizes(self) -> tuple[int, int]:
        neurons = self._link.read_register(Register.MODEL_NEURONS)
        classes = self._link.read_register(Register.MODEL_CLASSES)
        if not classes:
            raise DriverError("the core holds no model: it was reset, or never fully loaded")
        if neurons > self.config.neurons or classes > self.config.classes:
            raise ProtocolError(f"the core cannot hold {neurons} neurons and {classes} classes")
        return neurons, classes

    def _held_image(self, loaded: Image, shape: Shape) -> PrototypeImage:
        """Read the image back, and check that learning could have made it from ``loaded``."""
        start, encoded = prototypes_of(loaded), requests.save(self._link, shape)
        try:
            image = PrototypeImage.decode(encoded)
        except InputError as error:
            raise ProtocolError(f"the core sent a damaged model, or another: {error}") from error
        if image.shape != shape or not image.grew_from(start):
            raise ProtocolError("the core holds another model, not one that grew from this")
        return image


def _check_model(model: object) -> None:
    if not isinstance(model, Model):
        raise refusal("model", model, "a Model, such as load_model(path) gives")
