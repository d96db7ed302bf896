"""A self-checking bench in plain Verilog, with the integer model's answers in it."""

import numpy as np

from ni1000.cosim.bench.patience import patience
from ni1000.export.text import render
from ni1000.firmware import codec
from ni1000.golden import kinds
from ni1000.golden.model import Model
from ni1000.hdl import timing
from ni1000.spec import packets, registers
from ni1000.spec.config import Config
from ni1000.spec.formats import Integers, largest_value
from ni1000.spec.image import Image
from ni1000.spec.packets import Section, Status
from ni1000.spec.words import from_bytes

VECTORS = 16
# A sample can take thousands of cycles with layers, and an event-driven simulator is slow.
FEWEST_VECTORS = 5
LAYER_CYCLES = 20_000


def bench(config: Config, model: Model, name: str, window: bool, active_low_reset: bool) -> str:
    """A bench that classifies with the built-in model, reloads it, and classifies again."""
    shape, x = model.image.shape, _vectors(model.image)
    if shape.layers:
        x = x[: max(FEWEST_VECTORS, LAYER_CYCLES // timing.least_cycles(config, shape))]
    sections = shape.kind.answer.sections & ~Section.TRACE
    answers = codec.encode_stages(kinds.answer_stages(model.image, x), shape, sections)
    return render(
        "bench.v.jinja",
        name=name,
        window=window,
        active_low_reset=active_low_reset,
        model=model,
        vectors=len(x),
        classify=from_bytes(codec.classify_request(x, sections)),
        load=from_bytes(codec.request(packets.Opcode.LOAD, model.image.encode())),
        answer=[*answers.ravel(), packets.TRAILER.pack(status=Status.OK, count=len(x))],
        loaded=packets.TRAILER.pack(status=Status.OK, count=0),
        words_each=answers.shape[1],
        class_bits=packets.RESULT.fields["best"].bits,
        patience=patience(config, shape),
        registers=registers,
    )


def _vectors(image: Image) -> Integers:
    """The extremes, some of the neurons' own weights, and random vectors."""
    limit, rng = largest_value(image.bits), np.random.default_rng(0)
    x = rng.integers(-limit, limit, (VECTORS, image.shape.width), endpoint=True)
    x[:3] = [[limit], [-limit], [0]]
    if not image.layers:  # with layers, the head's neurons never meet a sample itself
        own = rng.permutation(len(image.weights))[: VECTORS // 2]
        x[3 : 3 + len(own)] = image.weights[own]
    return x
