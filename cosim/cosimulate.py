"""A whole co-simulation, from a model and its inputs to the comparison."""

import logging
from pathlib import Path

import numpy as np
from tqdm import tqdm

from ni1000.cosim.bench.compare import Comparison, compare
from ni1000.cosim.bench.teach import ToLearn
from ni1000.cosim.build import build
from ni1000.cosim.errors import VerilogRejected
from ni1000.cosim.runner import simulate
from ni1000.cosim.simulators import find_simulator
from ni1000.golden.model import Model
from ni1000.hdl.verilog import to_verilog
from ni1000.spec.answer_layout import layer_stage
from ni1000.spec.config import Config
from ni1000.spec.errors import InputError
from ni1000.spec.formats import Integers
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
    """
    if not 0 <= stall <= MAX_STALL:
        raise InputError(f"stall is {stall}, but must be a fraction from 0 to {MAX_STALL}")
    if isinstance(core, Config):
        log.info("Generating Verilog")
        verilog = to_verilog(core, model=model if built_in else None).encode()
    else:
        verilog = core.read_bytes()
    try:
        compiled = build(verilog, find_simulator(simulator), waves=waves is not None)
    except VerilogRejected as error:
        if isinstance(core, Config):
            raise
        raise InputError(f"{core}: {error}") from error
    total = len(x) + (to_learn.work(model) if to_learn else 0)
    log.info("Simulating %d samples", total)
    if traced and len(x) * sum(each.grid.size for each in model.image.shape.layers) > LONG_TRACE:
        log.warning("Note: tracing every layer of these is slow; consider --limit or --untraced")
    with tqdm(total=total, unit="sample", leave=False, disable=None) as bar:
        comparison = simulate(
            compiled,
            compare,
            model,
            x,
            trace is not None,
            to_learn,
            built_in,
            traced,
            stall=stall,
            seed=seed,
            waves=waves,
            on_progress=lambda done: bar.update(done - bar.n),
        )
    if trace is not None:
        image = (comparison.learned.model if comparison.learned else model).image
        # Saved as int32, so that a user who computes w - x from the trace gets no overflow.
        sent = {"x": x.astype(np.int32), "w": image.weights.astype(np.int32)}
        for number, layer in enumerate(image.layers, start=1):
            sent[layer_stage(number, "w")] = layer.weights.astype(np.int32)
        with write_atomically(trace) as file:
            np.savez(file, allow_pickle=False, **sent, **comparison.rtl)
    return comparison
