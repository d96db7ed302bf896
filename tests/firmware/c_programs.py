"""C programs, compiled from generated files and linked with a Verilated core."""

from pathlib import Path

import numpy as np

from ni1000.spec.words import from_bytes
from tests.native import run, verilated

HERE = Path(__file__).parent
STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-Werror", "-O2"]


def core_library(verilog, top="ni1000"):
    flags = ("-CFLAGS", "-fPIC", "-LDFLAGS", "-shared -static-libstdc++")
    return verilated(verilog, top, HERE / "core.cpp", "libcore.so", *flags)


def compile_program(folder, library, *sources, flags=()):
    generated = sorted(path.name for path in folder.glob("*.c"))
    link = (library, "-Wl,--allow-shlib-undefined")
    run("cc", *STRICT, *flags, "-I.", *generated, *sources, *link, "-o", "host", folder=folder)
    return folder / "host"


def session(program, commands):
    """Each command's result: its values, or the name of its error."""
    lines = run(program, folder=program.parent, input="\n".join(commands)).stdout.splitlines()
    assert len(lines) == len(commands)
    rows = [line.split() for line in lines]
    return [list(map(int, values)) if name == "OK" else name for name, *values in rows]


def scale(row):
    """The command that makes these features the current vector."""
    return "scale " + " ".join(float(value).hex() for value in row)


def load(image, command="image"):
    """The command that sends these bytes."""
    words = from_bytes(image)
    return f"{command} {len(words)} " + " ".join(map(str, words))


def expected_rows(model, samples):
    """What `classify` must print for each sample."""
    found = model.classify(samples)
    margins = 0 * found.classes if found.margins is None else found.margins
    columns = [found.classes, found.verdicts, margins]
    if found.distances is not None:
        near = np.stack([found.prototype_classes, found.prototypes, found.distances], axis=2)
        columns.append(near.reshape(len(samples), -1))
    return np.column_stack(columns + [found.scores] * (found.scores is not None)).tolist()


def cells(row):
    """As `scale`, for a row with categories, whose names have no spaces."""
    words = [f"'{cell}" if isinstance(cell, str) else float(cell).hex() for cell in row]
    return "cells " + " ".join(words)
