"""The cores that hold a model and no more, from the slowest to the fastest."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import astuple, dataclass
from itertools import product

from ni1000.flow import area, area_model
from ni1000.flow.family import Area, Device
from ni1000.hdl import timing
from ni1000.spec.config import MAX_PER_CYCLE, MOST_UNPAIRED, Config
from ni1000.spec.errors import InputError
from ni1000.spec.presets import fit
from ni1000.spec.shape import Shape
from ni1000.spec.words import WORD_BYTES, ceil_div

LANES = tuple(WORD_BYTES << n for n in range(9))  # up to `full`'s
UNITS = (1, 2, 4, 8, 16, 32)
SLOTS = tuple(each for each in UNITS if each <= MOST_UNPAIRED)
LEAST_AREA_SHARE = 0.9  # synthesis may give as little as this share of the area model's figures
CLEARLY_FASTER = 0.9  # a core is clearly faster if it takes under this share of the time


def geometries(shape: Shape, lanes: int) -> Iterator[Config]:
    """Each core with this many lanes, unless half its units or half a unit's lanes are idle."""
    neurons = max(shape.neurons, *(each.neurons for each in shape.layers), 1)
    inputs = max([shape.inputs, *(each.inputs for each in shape.layers)])
    passes = range(1, shape.classes + 1) if shape.kind.family.layout.has_output_layer else ()
    widths = sorted({min(ceil_div(shape.classes, n), MAX_PER_CYCLE) for n in passes}) or [1]
    for units, slot, width in product(UNITS, SLOTS, widths):
        if units < 2 * neurons and lanes // units < 2 * max(inputs, 2 * WORD_BYTES):
            with suppress(InputError):  # not every combination is a core
                config = fit(
                    shape, lanes, units=units, hidden_per_cycle=slot, classes_per_cycle=width
                )
                if config.lanes == lanes:
                    yield config


@dataclass(frozen=True)
class Sized:
    """A core for a model."""

    config: Config
    area: Area  # estimated
    cycles: int  # its latency


def cores_with(shape: Shape, lanes: int, device: Device) -> Iterator[Sized]:
    """Those geometries that may fit the device. Synthesis has the last word."""
    for config in geometries(shape, lanes):
        guess = area_model.estimate(config, device)
        best_case = Area(*(each and round(each * LEAST_AREA_SHARE) for each in astuple(guess)))
        least = area.least_area(config, device.family)
        if not area.excess(best_case, device) and not area.excess(least, device):
            yield Sized(config, guess, timing.latency(config, shape))


def smallest_core(shape: Shape, device: Device, cycles: float) -> Sized | None:
    """The one with the fewest LUTs that takes no more than so many cycles, if any does."""
    found: list[Sized] = []
    products = shape.has_neurons * shape.inputs * shape.neurons
    products += sum(each.inputs * each.grid.size for each in shape.layers)
    for lanes in (each for each in LANES if products / each <= cycles):
        had_one = bool(found)  # twice the lanes may give fewer LUTs in all, but not four times
        found += [each for each in cores_with(shape, lanes, device) if each.cycles <= cycles]
        if had_one:
            break
    return min(found, key=lambda each: (each.area.luts, each.cycles), default=None)


def front(shape: Shape, device: Device) -> list[Sized]:
    """The Pareto front: from the smallest core up, each clearly faster than the one before."""
    every = (each for lanes in LANES for each in cores_with(shape, lanes, device))
    found: list[Sized] = []
    for each in sorted(every, key=lambda each: (each.area.luts, each.cycles)):
        if not found or each.cycles < CLEARLY_FASTER * found[-1].cycles:
            found.append(each)
    return found
