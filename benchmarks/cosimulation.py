"""Times ``cosim --untraced`` beside a bare C++ Verilator loop that sends the same packets.

Our time is the whole run: starting the simulator and Python, the driver, the golden model and the
scoreboard. Neither time includes compiling, which uses the same Verilator and optimisation.
"""

import argparse
import os
import subprocess
import tempfile
import time
from importlib import import_module
from pathlib import Path

import numpy as np

from ni1000.cli.output import report
from ni1000.cosim.bench.compare import compare
from ni1000.cosim.bench.link import SimulatedLink
from ni1000.cosim.build import OPTIMISATION, build
from ni1000.cosim.runner import simulate
from ni1000.cosim.simulators import find_simulator
from ni1000.data.dataset import read_dataset
from ni1000.data.reading import Reading
from ni1000.golden import Model, load_model
from ni1000.hdl import to_verilog
from ni1000.spec.formats import Integers
from ni1000.spec.preset_option import choose_config
from ni1000.spec.presets import DEFAULT_PRESET
from ni1000.spec.words import WORD_BYTES


def record(link: SimulatedLink, model: Model, x: Integers) -> bytes:
    """Run ``cosim``'s own scenario, and return its packets as the bare loop reads them."""
    packets, exchange = [], link.exchange

    def recorded(request: bytes, max_answer: int) -> bytes:
        packets.append(np.uint32(len(request) // WORD_BYTES).tobytes() + request)
        return exchange(request, max_answer)

    link.exchange = recorded  # type: ignore[method-assign]
    if mismatch := compare(link, model, x, keep_stages=False, traced=False).first_mismatch:
        raise SystemExit(str(mismatch))
    return b"".join(packets)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--preset", default=DEFAULT_PRESET)
    arguments = parser.parse_args()
    model = load_model(arguments.model)
    x = model.encode(read_dataset(arguments.data, Reading()).samples)
    verilog = to_verilog(choose_config(arguments.preset, model.image.shape))
    verilator = find_simulator("verilator")
    compiled = build(verilog.encode(), verilator)

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "ni1000.v").write_text(verilog)
        (folder / "loop.cpp").write_text(Path(__file__).with_name("bare_loop.cpp").read_text())
        options = "--cc --exe --build -j 0 --prefix Vtop --top-module ni1000 -Wno-fatal -Wno-lint"
        flags = ["-MAKEFLAGS", " ".join(OPTIMISATION)]
        subprocess.run(
            ["verilator", *options.split(), *flags, "ni1000.v", "loop.cpp"],
            cwd=folder,
            env=os.environ | {"PATH": verilator.search_path},
            stdout=subprocess.DEVNULL,
            check=True,
        )
        start = time.perf_counter()
        (folder / "packets").write_bytes(simulate(compiled, record, model, x))
        ours = time.perf_counter() - start
        output = subprocess.check_output([folder / "obj_dir" / "Vtop", "packets"], cwd=folder)
    cycles, bare = map(float, output.split())
    rates = {"cosim_cycles_per_second": cycles / ours, "bare_cycles_per_second": cycles / bare}
    report({"cycles": int(cycles), **rates, "ratio": bare / ours}, as_json=False)


if __name__ == "__main__":
    # The simulator must import `record`, which it cannot do from __main__.
    import_module(Path(__file__).stem).main()
