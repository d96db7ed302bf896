"""A core's area without synthesis: a weighted sum of the sizes of its parts.

``make area-model`` fits each family's weights to the synthesis of random cores, optimised for area.
The estimate holds only for cores like those: no front end, one sample at a time and 32-bit ports.
"""

import json
from functools import cache
from importlib.resources import files
from math import log2

from ni1000.flow import area
from ni1000.flow.family import Area, Device, Family
from ni1000.spec import formats
from ni1000.spec.config import Config
from ni1000.spec.kinds import Kind

WEIGHTS = "area_model.json"  # by family, by field of an Area, and by term
SHALLOW = 64  # a memory with so few rows may be made of LUTs
UNPAIRED = 0.5  # the share of the flip-flops that take a logic cell apart from any LUT


def terms(config: Config, family: Family) -> dict[str, float]:
    """The sizes to which the parts of a core are proportional."""
    c, least = config, area.least_area(config, family)
    mlp, layered, products = Kind.CITYBLOCK in c.kinds, bool(c.layers), c.has_products
    sums, slot, distance_bits = 1 + c.sums_both, c.hidden_per_cycle, log2(c.max_norm)
    row, output_row = c.lanes * c.bits, c.multipliers * formats.OUTPUT_WEIGHT.bits
    return {
        "output layer": mlp,
        "prototypes": c.learns,
        "densities": Kind.PRCE in c.kinds,
        "layers": layered,
        "lanes": c.lanes * sums,
        "lane bits": row * sums,
        "weight bits": row,
        "chunk bits": c.unit_lanes * c.bits,
        "accumulator bits": c.units * sums * distance_bits,
        "products": slot * products,
        "product bits": slot * products * distance_bits,
        "squared bits": slot * products * distance_bits**2,
        "norm bits": slot * c.one_distance * distance_bits,
        "matcher bits": slot * c.learns * distance_bits,
        "prototype bits": c.learns * distance_bits,
        "kernels": slot * (Kind.PRCE in c.kinds),
        "scores in flip-flops": slot
        * c.classes
        * (Kind.PRCE in c.kinds and not family.lut_ram_style),
        "output multipliers": c.multipliers * mlp,
        "class sums": c.classes_per_cycle * mlp,
        "value bits": c.bits,
        "neuron address bits": log2(c.neurons),
        "input address bits": log2(c.inputs),
        "class address bits": log2(c.classes),
        "row address bits": log2(c.weight_rows),
        "patch bits": layered * c.unit_lanes * c.bits,
        "pools": layered * slot,
        "layer address bits": layered * log2(c.activations * c.weight_rows * c.neurons),
        "shallow weights": row * max(c.weight_rows, 16) * (c.weight_rows <= SHALLOW),
        "shallow output weights": mlp
        * output_row
        * max(c.output_rows, 16)
        * (c.output_rows <= SHALLOW),
        "shallow records": slot * max(c.slots, 16) * (c.slots <= SHALLOW),
        "least block RAMs": least.brams,
        "least multipliers": least.dsps,
    }


def estimate(config: Config, device: Device) -> Area:
    family = device.family
    sizes = terms(config, family)
    found = {
        part: round(sum(weight * sizes[term] for term, weight in weights.items()))
        for part, weights in _weights()[family.name].items()
    }
    if device.capacity.logic_cells:
        found["logic_cells"] = round(found["luts"] + UNPAIRED * found["ffs"])
    return Area(**found)


@cache
def _weights() -> dict[str, dict[str, dict[str, float]]]:
    return json.loads((files(__package__) / WEIGHTS).read_text())
