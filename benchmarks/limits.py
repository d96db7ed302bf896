"""Time and memory at a usual size and at ten times it, and the time that each refusal takes.

Each command runs in a process of its own, with one thread and 3 GB of address space. Training is
cut to STEPS steps of descent, which leaves the parts that could grow with the data. It needs Linux,
and for the teachers the extra `onnx`.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.io import wavfile

CAP = 3 * 10**9
STEPS = 30
RATE = 16_000
PROGRAM = f"""
import os, resource, sys
resource.setrlimit(resource.RLIMIT_AS, ({CAP}, {CAP}))
os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
if sys.argv[1] == "train":
    from ni1000.golden.train.deep.course import Course
    Course.steps = lambda course, samples: {STEPS}
from ni1000.cli.main import main
status = main(sys.argv[1:])
print(next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1])
sys.exit(status)
"""
SOUND = "--window-size 8192 --bands 24"

Commands = Iterator[tuple[str, str]]  # each has a title. Its files are made just before it is given


def run(command: str, status: int) -> tuple[float, int, str]:
    """Processor seconds, peak resident megabytes, and the last line on standard error."""
    before = sum(os.times()[2:4])
    line = [sys.executable, "-c", PROGRAM, *command.split()]
    done = subprocess.run(line, capture_output=True, text=True)
    if done.returncode != status or "out of memory" in done.stderr:
        raise SystemExit(f"{command}: exit status {done.returncode}\n{done.stderr}")
    megabytes = int(done.stdout.split()[-1]) * 1024 // 10**6
    return sum(os.times()[2:4]) - before, megabytes, ["", *done.stderr.splitlines()][-1]


def write_sound(folder: str, minutes: int) -> None:
    """A tone in noise, in a file for each of two classes."""
    rng, time = np.random.default_rng(0), np.arange(30 * RATE)
    for name, pitch in (("low", 0.2), ("high", 0.7)):
        Path(folder, name).mkdir(parents=True, exist_ok=True)
        tone = (2000 * np.sin(pitch * time)).astype(np.int16)
        parts = [tone + rng.integers(-900, 900, len(time), np.int16) for _ in range(minutes)]
        wavfile.write(Path(folder, name, "take.wav"), RATE, np.concatenate(parts))


def write_motion(hours: int) -> None:
    """Three axes at 100 Hz, with a time and a label that changes each minute."""
    rng, time = np.random.default_rng(0), np.arange(hours * 360_000)
    state = time // 6000 % 3
    axes = np.sin(time * (state + 1) / 9)[:, None] + rng.normal(0, 0.2, (len(time), 3))
    frame = pd.DataFrame(axes.round(3), columns=[*"xyz"]).assign(time=time / 100)
    frame.assign(label=np.array(["sit", "walk", "run"])[state]).to_csv("motion.csv", index=False)


def write_images(count: int, side: int = 28) -> None:
    rng = np.random.default_rng(0)
    x, y = rng.integers(200, size=(count, side, side), dtype=np.uint8), np.arange(count) % 10
    x[np.arange(count), y] = 255
    np.savez("images.npz", x=x, y=y)


def write_teacher(nodes: list[Any], constants: dict[str, Any], shape: Any = ("n", 64)) -> str:
    """Each node is an operator, its inputs and its output, and may have attributes."""
    from onnx import TensorProto, helper, numpy_helper

    graph = helper.make_graph(
        [helper.make_node(kind, ins, [out], **dict(*more)) for kind, ins, out, *more in nodes],
        "net",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(np.asarray(each), name) for name, each in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    Path("net.onnx").write_bytes(model.SerializeToString())
    np.save("rows.npy", np.random.default_rng(0).normal(size=(20, 64)))
    return "train rows.npy --teacher net.onnx --layers dense16 -o taught.npz"


def write_chain(depth: int, width: int) -> str:
    rng, sizes, nodes = np.random.default_rng(0), [64, *[width] * depth, 10], []
    weights = {
        f"w{n}": rng.standard_normal(sizes[n : n + 2], np.float32) / sizes[n] ** 0.5
        for n in range(depth + 1)
    }
    for n in range(depth + 1):
        nodes += [("MatMul", [f"h{n}" if n else "x", f"w{n}"], f"z{n}")]
        nodes += [("Tanh", [f"z{n}"], "y" if n == depth else f"h{n + 1}")]
    return write_teacher(nodes, weights)


def sound(times: int) -> Commands:
    write_sound("sound", 18 * times)
    yield "Sound, 18 minutes: `train`", f"train sound {SOUND} -o m.npz"
    yield "`eval`", "eval m.npz sound"
    yield (
        "`train --anomaly`, on half of it",
        "train sound/low --window-size 1024 --anomaly -o a.npz",
    )


def motion(times: int) -> Commands:
    write_motion(times)
    options = "motion.csv --window-size 128 --hop 16"
    yield "Motion, 1 hour: `train`", f"train {options} -o m.npz"
    yield "`predict`", "predict m.npz motion.csv -o answers.csv"
    yield "`train --anomaly`", f"train {options} --anomaly --ignore label -o a.npz"


def hop(times: int) -> Commands:
    write_motion(1)
    options = f"--window-size 128 --hop {20 // times}"
    yield "Motion, a window every 20 readings: `train`", f"train motion.csv {options} -o m.npz"
    yield "`predict`", "predict m.npz motion.csv -o answers.csv"


def layers(times: int) -> Commands:
    train = "train images.npz --augment none -o m.npz --layers"
    write_images(1000, 16)
    yield "3 layers: `train`", f"{train} {'conv8:3:same,' * 3 * times}mean"
    yield "32 filters: `train`", f"{train} conv{32 * times}:5,pool2,dense32"
    write_images(6000 * times)
    yield "6,000 images: `train`", f"{train} conv16:5,pool2,conv32:5,pool2,dense64"
    yield "`eval`", "eval m.npz images.npz"


def teachers(times: int) -> Commands:
    yield "A teacher of 30 MB: `train`", write_chain(7 * times + 1, 1024)
    yield "A teacher of 2,000 nodes: `train`", write_chain(1000 * times - 1, 16)


def too_long_recordings() -> Commands:
    train = "train -o m.npz --anomaly --window-size"
    with Path("long.wav").open("wb") as file:
        file.truncate(2**30 + 1)
    yield "A file's size", f"{train} 1024 long.wav"
    np.save("clips.npy", np.ones((600, 20, 1), np.int16))
    yield "Values", f"{train} {1 << 20} clips.npy"
    wavfile.write("long.wav", RATE, np.zeros(3 * 3600 * RATE, np.int16))
    yield "Levels", f"{train} 256 --hop 8 long.wav"
    yield "Windows", f"{train} 16 --bands 1 --hop 16 long.wav"


def too_large_layers() -> Commands:
    write_images(100, 32)
    for title, spec in (
        ("Layers", "dense8," * 30 + "dense8"),
        ("Weights", "dense16384"),
        ("Comparisons", "conv32:11:same," * 10 + "mean"),
        ("Memory to train", "conv1024:1,mean"),
    ):
        yield title, f"train images.npz -o m.npz --layers {spec}"


def too_large_teachers() -> Commands:
    from onnx import TensorProto, helper

    yield "Nodes", (command := write_chain(10_000, 1))
    os.truncate("net.onnx", 513 << 20)
    yield "An ONNX file's size", command
    yield "Input values", write_teacher([("Relu", ["x"], "y")], {}, (1, 10**5, 10**5))
    nodes = [("Expand", ["x", "size"], "z"), ("ReduceSum", ["z"], "y")]
    yield "Tensors", write_teacher(nodes, {"size": [10**8, 1, 64]})
    n = helper.make_tensor_value_info("n", TensorProto.INT64, [])
    go = helper.make_tensor_value_info("go", TensorProto.BOOL, [])
    a, b = (helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in "ab")
    body = helper.make_graph([helper.make_node("Tanh", ["a"], ["b"])], "b", [n, go, a], [go, b])
    loop = "Loop", ["turns", "yes", "x"], "y", {"body": body}
    yield "Run time", write_teacher([loop], {"turns": 10**15, "yes": True})


def print_growth(case: Callable[[int], Commands]) -> None:
    usual, tenfold = ([(title, run(line, 0)) for title, line in case(n)] for n in (1, 10))
    for (title, small), (_, large) in zip(usual, tenfold, strict=True):
        print(f"| {title} | {small[0]:.1f} | {large[0]:.1f} | {small[1]:,} | {large[1]:,} |")


def print_refusals(case: Callable[[], Commands]) -> None:
    for title, command in case():
        seconds, megabytes, message = run(command, 2)
        print(f"| {title} | {seconds:.1f} | {megabytes:,} | {message} |")


def main() -> None:
    growth = {each.__name__: each for each in (sound, motion, hop, layers, teachers)}
    too_much = too_long_recordings, too_large_layers, too_large_teachers
    refusals = {each.__name__: each for each in too_much}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"any of {', '.join([*growth, *refusals])}")
    chosen = parser.parse_args().cases or [*growth, *refusals]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        print("| The usual size | Seconds | At ten times | MB | At ten times |")
        for name in filter(chosen.__contains__, growth):
            print_growth(growth[name])
        print("\n| Past the limit on | Seconds | MB | Message |")
        for name in filter(chosen.__contains__, refusals):
            print_refusals(refusals[name])


if __name__ == "__main__":
    main()
