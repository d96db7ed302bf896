"""The cycles that a sample takes as the hidden units grow, from the simulated Verilog."""

from dataclasses import replace

import numpy as np

from ni1000.cosim.bench.compare import TIMED_VECTORS, compare
from ni1000.cosim.bench.link import SimulatedLink
from ni1000.cosim.build import build
from ni1000.cosim.errors import SimulationFailed
from ni1000.cosim.runner import simulate
from ni1000.cosim.simulators import find_simulator
from ni1000.golden.float_mlp import FloatMlp
from ni1000.golden.model import Model, blank_model
from ni1000.golden.quantise import quantise
from ni1000.hdl.verilog import to_verilog
from ni1000.spec.formats import Integers, largest_value
from ni1000.spec.presets import PRESETS
from ni1000.spec.shape import Shape
from ni1000.studies.spread import Arrays


def measure_cycles(preset: str, shapes: tuple[Shape, ...]) -> Arrays:
    """The cycles for each of the shapes, which must all fit."""
    core = build(to_verilog(PRESETS[preset]).encode(), find_simulator("verilator"))
    return {"cycles": np.array(simulate(core, time_shapes, shapes))}


def time_shapes(link: SimulatedLink, shapes: tuple[Shape, ...]) -> list[float]:
    cycles = []
    for shape in shapes:
        found = compare(link, *_arbitrary(shape), keep_stages=False)
        if found.mismatches:
            raise SimulationFailed(f"the core differs from the model: {found.first_mismatch}")
        cycles.append(found.cycles_per_sample)
    return cycles


def _arbitrary(shape: Shape) -> tuple[Model, Integers]:
    """A model and inputs for it. The core's timing does not depend on their values."""
    rng, limit = np.random.default_rng(0), largest_value(shape.bits)
    net = FloatMlp(
        weights=rng.integers(-limit, limit + 1, (shape.neurons, shape.inputs)),
        bias=rng.normal(size=shape.neurons),
        output_weights=rng.normal(size=(shape.classes, shape.neurons)),
        output_bias=rng.normal(size=shape.classes),
    )
    blank = blank_model(shape.inputs, range(shape.classes))
    x = rng.integers(-limit, limit + 1, (TIMED_VECTORS, shape.inputs))
    return replace(blank, image=quantise(net, shape.bits)), x
