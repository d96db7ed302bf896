"""What ``ni1000 info`` says of a model."""

from dataclasses import dataclass

from ni1000.golden.model import Model
from ni1000.hdl import timing
from ni1000.report.parts import Part, is_timed, parts_of
from ni1000.spec.config import Config
from ni1000.spec.errors import InputError
from ni1000.spec.footprint import Footprint
from ni1000.spec.front_end import HISTORY_SLACK
from ni1000.spec.preset_option import named_config
from ni1000.spec.presets import FIT, PRESETS, default_preset, fit
from ni1000.spec.shape import Shape
from ni1000.spec.words import WORD_BYTES


@dataclass(frozen=True)
class Memory:
    needs: int
    has: int


@dataclass(frozen=True, kw_only=True)
class Info:
    """docs/commands.md describes the fields, which are the command's keys."""

    kind: str
    bits: int
    distances: int | None
    inputs: int
    classes: int
    layers: str | None
    image_bytes: int
    preset: str
    misfit: str | None
    least_cycles_per_sample: int | None
    latency_cycles: int | None
    capacity: int | None
    parts: list[Part]
    memory: dict[str, Memory]
    presets: list[str]
    misfits: dict[str, str]  # why each other preset does not hold it; shown, but no key


def describe(model: Model, preset: str | None = None) -> Info:
    """The model on the core that ``--preset`` names, which need not hold it."""
    shape, family = model.image.shape, model.image.shape.kind.family
    preset = default_preset(shape) if preset is None else preset
    config = named_config(preset, shape)
    parts, misfit, timed = parts_of(model, config), config.misfit(shape), is_timed(config, shape)
    reasons = {name: each.misfit(shape) for name, each in PRESETS.items()}
    reasons[FIT] = _too_large_for_any_core(shape)
    return Info(
        kind=model.kind,
        bits=shape.bits,
        distances=shape.distances if shape.has_products else None,
        inputs=shape.width,
        classes=shape.classes,
        layers=model.layers or None,
        image_bytes=family.layout.length(shape) * WORD_BYTES,
        preset=preset,
        misfit=misfit,
        least_cycles_per_sample=timing.least_cycles(config, shape) if timed else None,
        latency_cycles=timing.latency(config, shape) if timed else None,
        capacity=config.capacity_for(shape) if family.learns and not misfit else None,
        parts=parts,
        memory=_memory(
            config, model.image_for(None).shape, max(part.activations for part in parts)
        ),
        presets=[name for name, reason in reasons.items() if not reason],
        misfits={name: reason for name, reason in reasons.items() if reason},
    )


def _too_large_for_any_core(shape: Shape) -> str | None:
    try:
        return fit(shape).misfit(shape)
    except InputError as error:
        return f"no core is large enough: {error}"


def _memory(config: Config, shape: Shape, activations: int) -> dict[str, Memory]:
    """Each memory that the model uses, under the name of the parameter that sizes it."""
    footprint, slot = Footprint(config, shape), config.hidden_per_cycle
    neurons = footprint.first_slot * slot + shape.has_neurons * shape.layer.neurons
    if not shape.has_neurons:  # the same parameter sizes the buffer of the output layer's inputs
        neurons = max(neurons, footprint.feature_slots * slot)
    memories = {
        "weights": Memory(config.weights_for(shape), config.weights),
        "neurons": Memory(neurons, config.neurons),
        "output_weights": Memory(config.output_weights_for(shape), config.output_weights),
        "activations": Memory(activations, config.activations if config.layers else 0),
    }
    if shape.front_end and config.coefficients:
        memories |= {
            "coefficients": Memory(shape.front_end.records, config.coefficients),
            "scratch": Memory(shape.front_end.scratch, config.scratch),
            "history": Memory(shape.width + HISTORY_SLACK, config.history),
        }
    return {name: memory for name, memory in memories.items() if memory.needs}
