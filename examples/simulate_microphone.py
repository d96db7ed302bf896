"""Play WAV files to the microphone example's pins in Verilator, and report what its LEDs show.

    python examples/simulate_microphone.py MODEL WAV_OR_FOLDER...

The files make one stream, in a random order, with random pauses and white noise. Silence follows.
The exit status is 1 if the LEDs ever differ from what the golden model's answers should light.
"""

import argparse
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from microphone import AGREEING, DROPPED_BITS, WORD_BITS, Listener, patterns, sample_rate

from ni1000.cosim.cache import cached, content_key
from ni1000.cosim.simulators import find_simulator
from ni1000.data.dataset import read_dataset
from ni1000.data.reading import Reading
from ni1000.golden import Model, load_model
from ni1000.hdl.verilog import convert
from ni1000.spec.errors import InputError, ToolError
from ni1000.spec.formats import Floats, Integers

MICROPHONE = Path(__file__).with_name("inmp441.cpp")
PAUSE_WINDOWS = (0.75, 1.25)  # before each file
LAST_PAUSE_WINDOWS = 2  # by the end of this, the last word's LEDs have gone dark


def compiled(model: Model, divider: int) -> Path:
    """The design and the microphone as one program, which is kept in ni1000's cache."""
    verilog, simulator = convert(Listener(model, divider), "top"), find_simulator("verilator")

    def make(folder: Path) -> None:
        (folder / "top.v").write_text(verilog)
        command = (
            "verilator --cc --exe --build -j 2 -O3 -Wno-fatal -Wno-lint -MAKEFLAGS OPT_FAST=-O2"
        )
        done = subprocess.run(
            [*command.split(), "top.v", str(MICROPHONE.resolve())],
            cwd=folder,
            env=os.environ | {"PATH": simulator.search_path},
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise ToolError(f"Verilator failed: {done.stderr[-2000:]}")

    key = content_key(verilog, MICROPHONE.read_text(), simulator.version)
    return cached(f"builds/microphone-{key}", make) / "obj_dir" / "Vtop"


def simulated_leds(program: Path, words: Integers) -> Integers:
    """The LEDs as each of the microphone's words begins."""
    done = subprocess.run([program], input=words.astype(np.int32).tobytes(), capture_output=True)
    if done.returncode:
        raise ToolError(f"the simulation failed: {done.stderr.decode()}")
    return np.frombuffer(done.stdout, np.uint8)


def golden_leds(model: Model, words: Integers) -> Integers:
    """The LEDs after each window's answer."""
    classes = model.classify([np.clip(words >> DROPPED_BITS, -32768, 32767)]).classes
    leds, shown = np.zeros(len(classes), np.uint8), patterns(model)
    for n in range(AGREEING - 1, len(classes)):
        agree = np.all(classes[n + 1 - AGREEING : n] == classes[n])
        leds[n] = shown[classes[n]] if agree else leds[n - 1]
    return leds


def mismatches(model: Model, words: Integers, leds: Integers) -> int:
    """The windows whose LEDs differ just before the next ends, plus any changes in between."""
    assert model.window_size and model.hop
    found = leds[model.window_size + model.hop - 1 :: model.hop]
    wrong = np.count_nonzero(found != golden_leds(model, words)[: len(found)])
    checked = leds[: model.window_size + len(found) * model.hop]
    return int(wrong + len(changes(checked)) - len(changes(found)))


def changes(leds: Integers) -> Integers:
    return np.flatnonzero(np.diff(leds, prepend=0))


def stream(
    clips: Sequence[Floats], window: int, rng: np.random.Generator
) -> tuple[Floats, Integers]:
    """The clips with their pauses, and where each begins."""
    pauses = (window * rng.uniform(*PAUSE_WINDOWS, len(clips))).astype(int)
    parts = [np.pad(clip, (pause, 0)) for clip, pause in zip(clips, pauses, strict=True)]
    starts = np.cumsum([0, *map(len, parts[:-1])]) + pauses
    return np.concatenate([*parts, np.zeros(LAST_PAUSE_WINDOWS * window)]), starts


def main(arguments: argparse.Namespace) -> int:
    model, rng = load_model(arguments.model), np.random.default_rng(arguments.seed)
    rate, window = sample_rate(model), model.window_size or 0
    reading = Reading(labelled=False, recordings=True, sample_shape=(1,), sample_rate=rate)
    data = read_dataset(arguments.files, reading)
    model.windows(data.samples)  # refuses recordings that do not suit the model
    order = rng.permutation(len(data.files))
    sound, starts = stream([data.samples.each[n][:, 0] for n in order], window, rng)
    spoken, quiet = len(sound), round(arguments.silence * rate / 2)
    sound = np.pad(rng.normal(np.pad(sound, (0, quiet)), arguments.noise), (0, quiet))
    limit = 1 << WORD_BITS - 1
    words = np.rint(sound * 2**DROPPED_BITS).clip(-limit, limit - 1).astype(np.int32)

    leds = simulated_leds(compiled(model, arguments.divider), words)
    names = dict(zip(patterns(model), model.class_names, strict=True))
    lit = np.array([time for time in changes(leds) if leds[time]], int)
    outcomes = []
    for n, start, end in zip(order, starts, [*starts[1:], spoken], strict=True):
        shown = [names[int(leds[time])] for time in lit if start <= time < end]
        print(f"{start / rate:7.2f} s  {data.files[n]}  {' '.join(shown) or '-'}")
        if (label := Path(data.files[n]).parent.name) in model.class_names and label != "silence":
            outcomes.append("right" if shown == [label] else "wrong" if shown else "missed")
    for outcome in ("right", "wrong", "missed") if outcomes else ():
        print(f"{outcome:16}{outcomes.count(outcome)} of {len(outcomes)}")
    in_silence = np.count_nonzero(leds[: starts[0]]) + np.count_nonzero(leds[spoken:])
    print(f"lit in silence  {in_silence / rate:g} s")
    print(f"mismatches      {(count := mismatches(model, words, leds))}")
    return int(count > 0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("model", type=Path, help="from ni1000 train --silence")
    add("files", type=Path, nargs="+", help="WAV files or a folder. Class folders are scored")
    add("--noise", type=float, default=30, help="its RMS, in steps of 16 bits (default: 30)")
    add("--silence", type=float, default=2, help="seconds, half noise and half 0 (default: 2)")
    add("--divider", type=int, default=2, help="clock cycles in a period of SCK (default: 2)")
    add("--seed", type=int, default=0, help="of the order, pauses and noise (default: 0)")
    arguments = parser.parse_args()
    if not all(
        0 <= value < np.inf for value in (arguments.noise, arguments.silence, arguments.seed)
    ):
        parser.error("--noise, --silence and --seed must be 0 or more")
    try:
        sys.exit(main(arguments))
    except (InputError, ToolError, OSError) as error:
        parser.error(str(error))
