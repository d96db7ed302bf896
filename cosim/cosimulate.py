"""A whole co-simulation, from a model and its inputs to the comparison."""

import json
import logging
import re
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from ni1000.cosim.bench.compare import Comparison, compare
from ni1000.cosim.bench.streams import compare_streams
from ni1000.cosim.bench.teach import ToLearn
from ni1000.cosim.build import build
from ni1000.cosim.errors import VerilogRejected
from ni1000.cosim.runner import simulate
from ni1000.cosim.simulators import find_simulator
from ni1000.cosim.top_module import has_host, sensor_widths
from ni1000.golden import kinds
from ni1000.golden.front_end.encoding import RawRuns
from ni1000.golden.model import Model
from ni1000.hdl.verilog import to_verilog
from ni1000.spec.answer_layout import layer_stage
from ni1000.spec.config import Config
from ni1000.spec.errors import InputError
from ni1000.spec.formats import Integers
from ni1000.spec.image import crc_of
from ni1000.support.files import write_atomically

log = logging.getLogger(__name__)

# With more stalls than this, a working core could exceed the time-out.
MAX_STALL = 0.99
LONG_TRACE = 10_000_000  # activations, which take several minutes


def cosimulate(
    model: Model,
    x: Integers,
    core: Config | Path,
    *,
    raw: RawRuns | None = None,
    sensor: bool = False,
    no_host: bool = False,
    to_learn: ToLearn | None = None,
    built_in: bool = False,
    traced: bool = True,
    simulator: str = "verilator",
    stall: float = 0.0,
    seed: int = 0,
    trace: Path | None = None,
    waves: Path | None = None,
) -> Comparison:
    """Run the vectors ``x`` through a core: a configuration to generate, or a Verilog file.

    The core first learns any samples ``to_learn``. A model that is ``built_in`` is not loaded.
    ``raw`` is the same samples for a core's front end. With ``sensor`` or ``no_host``, only those
    are sent, on the sensor's streams.
    """
    if not 0 <= stall <= MAX_STALL:
        raise InputError(f"stall is {stall}, but must be a fraction from 0 to {MAX_STALL}")
    if isinstance(core, Config):
        log.info("Generating Verilog")
        held = model if built_in or no_host else None
        verilog = to_verilog(core, model=held, sensor=sensor, no_host=no_host).encode()
    else:
        verilog = core.read_bytes()
        _check_form(core, verilog, sensor, no_host)
    arguments: tuple[Any, ...] = trace is not None, to_learn, built_in, traced, kinds.stages, raw
    if streams := sensor or no_host:
        arguments = raw, to_learn, built_in, _stated_config(verilog, model) if no_host else None
    try:
        compiled = build(verilog, find_simulator(simulator), waves=waves is not None)
    except VerilogRejected as error:
        if isinstance(core, Config):
            raise
        raise InputError(f"{core}: {error}") from error
    total = len(x) + (to_learn.work(model) if to_learn else 0)
    log.info("Simulating %d samples", total)
    activations = len(x) * sum(each.grid.size for each in model.image.shape.layers)
    if traced and not streams and activations > LONG_TRACE:
        log.warning("Note: tracing every layer of these is slow; consider --limit or --untraced")
    with tqdm(total=total, unit="sample", leave=False, disable=None) as bar:
        comparison = simulate(
            compiled,
            compare_streams if streams else compare,
            model,
            x,
            *arguments,
            stall=stall,
            seed=seed,
            waves=waves,
            on_progress=lambda done: bar.update(done - bar.n),
        )
    if isinstance(core, Config):  # it has what no register reports
        comparison = replace(comparison, config=core)
    if trace is not None:
        _save_trace(trace, model, x, comparison)
    return comparison


def _save_trace(path: Path, model: Model, x: Integers, comparison: Comparison) -> None:
    """The inputs, the weights after any learning, and the core's stages."""
    image = (comparison.learned.model if comparison.learned else model).image
    # Saved as int32, so that a user who computes w - x from the trace gets no overflow.
    sent = {"x": x.astype(np.int32), "w": image.weights.astype(np.int32)}
    for number, layer in enumerate(image.layers, start=1):
        sent[layer_stage(number, "w")] = layer.weights.astype(np.int32)
    with write_atomically(path) as file:
        np.savez(file, allow_pickle=False, **sent, **comparison.rtl)


def _check_form(path: Path, verilog: bytes, sensor: bool, no_host: bool) -> None:
    if has_host(verilog) == no_host:
        advice = "has a host: leave out" if no_host else "has no host: add"
        raise InputError(f"the core in {path} {advice} --no-host")
    if sensor and not sensor_widths(verilog):
        raise InputError(f"the core in {path} has no sensor: generate it with --sensor")


def _stated_config(verilog: bytes, model: Model) -> Config:
    """A core with no host has no registers to ask, but its file begins with its settings."""
    stated = dict(re.findall(r"^//   (\w+) = (.*)", verilog.decode(errors="replace"), re.M))
    try:
        crc = int(stated["model_crc"])
        config = Config(**{field.name: json.loads(stated[field.name]) for field in fields(Config)})
    except (KeyError, ValueError):
        raise InputError("the Verilog has lost the comment with which it was generated") from None
    if crc != crc_of(model.image_for(None).encode()):
        raise InputError("the Verilog holds another model")
    return config
