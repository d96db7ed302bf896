"""The build parameters of a core, and the sizes that follow from them."""

from dataclasses import dataclass, fields

import numpy as np

from ni1000.spec import formats
from ni1000.spec.arguments import as_integer, refusal, shown
from ni1000.spec.errors import InputError
from ni1000.spec.family import Family
from ni1000.spec.footprint import Footprint
from ni1000.spec.front_end import HEADER_FIELDS
from ni1000.spec.kinds import KINDS, Kind
from ni1000.spec.layer import Layer
from ni1000.spec.layer_shape import MAX_ACTIVATIONS, MAX_LAYERS
from ni1000.spec.shape import (
    MAX_CLASSES,
    MAX_INPUTS,
    MAX_NEIGHBOURS,
    MAX_NEURONS,
    MIN_CLASSES,
    Shape,
)
from ni1000.spec.words import WORD_BITS, WORD_BYTES, ceil_div, check_range

MAX_LANES = 4096
MAX_WEIGHTS = 1 << 24
MAX_PER_CYCLE = 64
MAX_SAMPLES = 8
MAX_PORT_BITS = 256
MIN_ACTIVATIONS = 16
MIN_HISTORY, MAX_HISTORY = 32, 1 << 17
MOST_UNRELAYED = 256  # with more lanes, the wires are long enough to need relays
MOST_UNPAIRED = 12  # with more hidden units a cycle, the largest ECP5 has too few multipliers


class _Unset(int):
    """Marks a ``relays`` that was not given, so ``replace`` derives it again from ``lanes``."""


def _ordered_modes(modes: object) -> tuple[str, ...]:
    """The modes in lower case and in a fixed order, so that equal cores compare equal."""
    listed = modes if isinstance(modes, list | tuple) else ()
    names = {mode.lower() if isinstance(mode, str) else "" for mode in listed}
    if not names or names - KINDS.keys():
        raise InputError(f"modes is {shown(modes)}, but must list one or more of {list(KINDS)}")
    return tuple(name for name in KINDS if name in names)


@dataclass(frozen=True, kw_only=True)
class Config:
    """The sizes of the hardware. docs/core.md describes each; the defaults are ``small``."""

    bits: int = formats.DEFAULT_BITS
    lanes: int = 256
    units: int = 8
    weights: int = 131072
    neurons: int = 1024
    inputs: int = 2304
    classes: int = 64
    output_weights: int = 10240
    hidden_per_cycle: int = 2
    classes_per_cycle: int = 5
    neighbours: int = 4
    modes: tuple[str, ...] = ("cityblock", "rce", "prce", "knn")
    relays: int = _Unset()
    split_memories: bool = False
    save_rams: bool = False
    layers: int = 0
    activations: int = 8192
    pooled_neurons: int = 128
    one_distance: bool = False
    coefficients: int = 0
    scratch: int = 512
    history: int = 2048
    two_distances: bool = True
    samples: int = 1
    port_bits: int = WORD_BITS

    def __post_init__(self) -> None:
        self._convert_types()
        self._check_ranges()
        self._check_geometry()
        if self.has_products and not (self.one_distance or self.two_distances):
            raise InputError("an MLP or a layer needs a product: set one_distance or two_distances")
        if self.layers:
            self._check_layers()

    def _convert_types(self) -> None:
        """Turn NumPy's values into Python's, and refuse any other type."""
        object.__setattr__(self, "modes", _ordered_modes(self.modes))
        for name in ("split_memories", "save_rams", "one_distance", "two_distances"):
            if not isinstance(getattr(self, name), bool | np.bool_):
                raise refusal(name, getattr(self, name), "true or false")
            object.__setattr__(self, name, bool(getattr(self, name)))
        for field in fields(self):
            value = getattr(self, field.name)
            is_switch = field.name == "relays" and isinstance(value, bool | np.bool_)
            if isinstance(value, np.integer) or is_switch:
                object.__setattr__(self, field.name, int(value))
            elif field.type is int and type(value) not in (int, _Unset):
                raise refusal(field.name, value, "an integer")

    def _check_ranges(self) -> None:
        """Also derive ``relays``, once the fields that it depends on are known to be legal."""
        check_range("bits", self.bits, formats.MIN_BITS, formats.MAX_BITS)
        check_range("neurons", self.neurons, 1, MAX_NEURONS)
        check_range("inputs", self.inputs, 1, MAX_INPUTS)
        check_range("classes", self.classes, MIN_CLASSES, MAX_CLASSES)
        check_range("lanes", self.lanes, WORD_BYTES, MAX_LANES)
        check_range("units", self.units, 1, self.lanes // WORD_BYTES)
        check_range("hidden_per_cycle", self.hidden_per_cycle, 1, min(self.units, MAX_PER_CYCLE))
        check_range("classes_per_cycle", self.classes_per_cycle, 1, MAX_PER_CYCLE)
        check_range("neighbours", self.neighbours, 1, MAX_NEIGHBOURS)
        check_range("samples", self.samples, 1, MAX_SAMPLES)
        if isinstance(self.relays, _Unset):
            object.__setattr__(self, "relays", _Unset(self.lanes * self.samples > MOST_UNRELAYED))
        check_range("relays", self.relays, 0, 1)
        check_range("layers", self.layers, 0, MAX_LAYERS)
        check_range("activations", self.activations, MIN_ACTIVATIONS, MAX_ACTIVATIONS)
        check_range("pooled_neurons", self.pooled_neurons, 1, MAX_NEURONS)
        check_range("coefficients", self.coefficients, 0, MAX_INPUTS)
        check_range("scratch", self.scratch, 0, HEADER_FIELDS["scratch"].max)
        check_range("history", self.history, MIN_HISTORY, MAX_HISTORY)
        check_range("port_bits", self.port_bits, WORD_BITS, MAX_PORT_BITS)

    def _check_geometry(self) -> None:
        """The sizes must divide into whole rows, chunks and pairs."""
        if self.samples > 1 and self.samples % 2:
            raise refusal("samples", self.samples, "1 or an even number")
        for name in ("lanes", "units", "hidden_per_cycle", "activations", "history", "port_bits"):
            if getattr(self, name).bit_count() != 1:
                raise InputError(f"{name} is {getattr(self, name)}, but must be a power of two")
        for name, row in (("weights", self.lanes), ("output_weights", self.multipliers)):
            check_range(name, getattr(self, name), row, MAX_WEIGHTS)
            if getattr(self, name) % row:
                raise InputError(
                    f"{name} is {getattr(self, name)}, but must be a multiple of {row}, "
                    "the number that the core reads in a cycle"
                )
        if self.unit_lanes < self.port_values:
            raise InputError(
                f"lanes / units is {self.unit_lanes}, but with port_bits = {self.port_bits} it "
                f"must be {self.port_values} or more: a lane for each byte of the port"
            )

    def _check_layers(self) -> None:
        if self.unit_lanes < (least := 2 * max(WORD_BYTES, self.hidden_per_cycle)):
            raise InputError(
                f"lanes / units is {self.unit_lanes}, but with layers it must be {least} or more: "
                "at least 8, and twice hidden_per_cycle"
            )
        if self.activations < (least := 4 * self.beat):
            raise refusal("activations", self.activations, f"{least} or more, for these lanes")

    @property
    def kinds(self) -> tuple[Kind, ...]:
        return tuple(KINDS[mode] for mode in self.modes)

    @property
    def mode_bits(self) -> int:
        """The register ``MODES``."""
        return sum(1 << kind for kind in self.kinds)

    @property
    def families(self) -> tuple[Family, ...]:
        """The families of its modes. The core has a head for each."""
        return tuple(dict.fromkeys(kind.family for kind in self.kinds))

    @property
    def learns(self) -> bool:
        return any(family.learns for family in self.families)

    @property
    def ranks(self) -> int:
        """The number of nearest prototypes that the core keeps track of."""
        return max(1, *(kind.neighbour_limits(self.neighbours)[1] for kind in self.kinds))

    @property
    def unit_lanes(self) -> int:
        """The inputs that a unit takes in a cycle: one *chunk* of a vector."""
        return self.lanes // self.units

    @property
    def group_slots(self) -> int:
        """The cycles that a *group*, one neuron from each unit, takes to leave the fabric.

        The neurons that leave together in one cycle are a *slot*.
        """
        return self.units // self.hidden_per_cycle

    @property
    def drain_cycles(self) -> int:
        """The cycles that a group's sums take to leave the lanes: a slot for each sample."""
        return self.group_slots * self.samples

    @property
    def has_products(self) -> bool:
        """Whether it runs any neurons but prototypes."""
        return bool(self.layers) or any(each.layout.has_output_layer for each in self.families)

    @property
    def has_plus(self) -> bool:
        """Whether any of its models can need the second distance, ``sum(|w + x|)``."""
        return self.two_distances and self.has_products

    @property
    def sums_both(self) -> bool:
        """Whether each lane gives both distances. If not, ``plus`` is that of a sample ``-x``."""
        return self.has_plus and self.samples == 1

    @property
    def port_words(self) -> int:
        return self.port_bits // WORD_BITS

    @property
    def port_values(self) -> int:
        """The most values of a vector that the core takes in a cycle."""
        return self.port_words * WORD_BYTES

    @property
    def is_wide(self) -> bool:
        """Whether it has the registers of ``Feature.WIDE``."""
        return self.samples > 1 or self.port_words > 1

    @property
    def pairs_products(self) -> bool:
        """Whether the output layer gets two products from each multiplier."""
        return self.hidden_per_cycle > MOST_UNPAIRED

    @property
    def beat(self) -> int:
        """The activations that a core with layers reads in a cycle, to make a patch."""
        return min(max(WORD_BYTES, 2 * self.hidden_per_cycle), self.unit_lanes // 2)

    @property
    def width(self) -> int:
        """The longest vector that any model can take."""
        return max(self.inputs, self.activations) if self.layers else self.inputs

    @property
    def multipliers(self) -> int:
        """The products that the output layer forms in a cycle."""
        return self.hidden_per_cycle * self.classes_per_cycle

    @property
    def _largest_layer(self) -> Layer:
        return Layer(self.inputs, self.neurons)

    @property
    def chunks(self) -> int:
        return self._largest_layer.chunks(self)

    @property
    def groups(self) -> int:
        return self._largest_layer.groups(self)

    @property
    def slots(self) -> int:
        return self._largest_layer.slots(self)

    @property
    def weight_rows(self) -> int:
        return self.weights // self.lanes

    @property
    def output_rows(self) -> int:
        return self.output_weights // self.multipliers

    @property
    def max_norm(self) -> int:
        """The largest city block length of a vector. A distance can be twice this."""
        return self.inputs * formats.largest_value(self.bits)

    @property
    def radius_limit(self) -> int:
        """The largest ``Shape.radius_limit`` of any model that fits."""
        return 2 * self.max_norm + 1

    @property
    def last_class(self) -> int:
        return self.classes - 1

    @property
    def max_sum(self) -> int:
        """The largest magnitude of a class's sum, bias included."""
        product = -formats.OUTPUT_WEIGHT.min * formats.SIGMOID_OUTPUT.max
        return self.neurons * product - formats.OUTPUT_BIAS.min

    def weights_for(self, shape: Shape) -> int:
        """The weight memory that a model takes, padded to whole chunks and groups."""
        return Footprint(self, shape).rows * self.lanes

    def capacity(self, inputs: int) -> int:
        """The most prototypes of this many inputs that the core holds, which may be none."""
        inputs = as_integer("inputs", inputs, 1, MAX_INPUTS)
        return self.most_neurons(inputs) if self.learns and inputs <= self.inputs else 0

    def capacity_for(self, shape: Shape) -> int:
        """The same for a model, whose layers share the memories with its prototypes."""
        if not self.capacity(shape.inputs) or (shape.layers and not self.layers):
            return 0
        return Footprint(self, shape).room

    def most_neurons(self, inputs: int) -> int:
        """The most neurons of this many inputs that the memories hold, whatever their kind."""
        groups = self.weight_rows // ceil_div(inputs, self.unit_lanes)
        return min(groups * self.units, self.neurons)

    def output_weights_for(self, shape: Shape) -> int:
        """The output weight memory that a model takes, padded to whole cycles."""
        return self.passes_for(shape) * Footprint(self, shape).feature_slots * self.multipliers

    def passes_for(self, shape: Shape) -> int:
        """The passes of the output layer over a sample's activations, or 0 if it has none."""
        has_output_layer = shape.kind.family.layout.has_output_layer
        return ceil_div(shape.classes, self.classes_per_cycle) if has_output_layer else 0

    def misfit(self, shape: Shape) -> str | None:
        """The first limit that a model of this shape exceeds, in words, or None if it fits."""
        if shape.kind not in self.kinds:
            needed, modes = shape.kind.name.lower(), ", ".join(self.modes)
            return f"the model needs the mode {needed}, but the core has only {modes}"
        if shape.layers and not self.layers:
            return "the model has layers, but the core was built without them"
        if shape.distances == 1 and not self.one_distance:
            return "the model has products of one distance, but the core lacks one_distance"
        if shape.needs_plus and not self.two_distances:
            return "the model has products of two distances, but the core lacks two_distances"
        if shape.front_end and not self.coefficients:
            return "the image has a front end, but the core was built without one"
        for part, needs, has, what in Footprint(self, shape).needs():
            if needs > has:
                return f"{part} needs {needs} {what}, but the core has {has}"
        return None
