"""Logic that depends on the loaded model's kind. Each ``shape`` is a ``shape_layout`` signal."""

from collections.abc import Callable, Mapping
from typing import Any

from amaranth import Cat, Const, Mux, Value

from ni1000.spec.config import Config
from ni1000.spec.family import Family
from ni1000.spec.kinds import Kind


def runs(config: Config, shape: Any, test: Callable[[Kind], bool]) -> Value:
    """Whether the model's kind passes a test. It has no meaning while there is no model.

    It is a constant if all of the core's kinds pass or none does, so it then costs no logic.
    """
    passing = [shape.kind[kind] for kind in config.kinds if test(kind)]
    failing = [shape.kind[kind] for kind in config.kinds if not test(kind)]
    if not passing or not failing:
        return Const(not failing, 1)
    return Cat(passing).any() if len(passing) <= len(failing) else ~Cat(failing).any()


def runs_kind(config: Config, shape: Any, kind: Kind) -> Value:
    return runs(config, shape, lambda each: each is kind)


def runs_family(config: Config, shape: Any, family: Family) -> Value:
    return runs(config, shape, lambda kind: kind.family is family)


def runs_output_layer(config: Config, shape: Any) -> Value:
    return runs(config, shape, lambda kind: kind.family.layout.has_output_layer)


def runs_learner(config: Config, shape: Any) -> Value:
    return runs(config, shape, lambda kind: kind.family.learns)


def needs_plus(config: Config, shape: Any) -> Value:
    """Whether the model needs ``sum(|w + x|)``, as ``Shape.needs_plus`` says in software."""
    has_products = runs_output_layer(config, shape)
    has_products = has_products | shape.layered if config.layers else has_products
    return has_products & ~shape.one_distance if config.one_distance else has_products


def of_family(config: Config, shape: Any, values: Mapping[Family, Any]) -> Value:
    """Select the value for the loaded model's family. Undefined if ``values`` lacks it."""
    *others, last = values
    chosen = Value.cast(values[last])
    for family in others:
        chosen = Mux(runs_family(config, shape, family), values[family], chosen)
    return chosen
