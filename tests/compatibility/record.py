"""Makes the fixtures of a new format version: `python -m tests.compatibility.record`.

Those of a released version never change.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ni1000.cosim.runner import simulate
from ni1000.golden import load_model, save_model
from ni1000.golden.front_end.columns import Columns
from ni1000.golden.model_file import VERSION
from ni1000.golden.train import train
from tests.compatibility import exchange
from tests.conftest import core


def table(rng, rows):
    """Three classes, in five columns of which one has a heavy tail."""
    labels = rng.integers(0, 3, rows)
    x = rng.normal(size=(rows, 5)) + np.eye(5)[labels] * 2
    x[:, 4] = np.exp(3 * x[:, 4] + labels)
    return x, np.array(["plain", "Grüße", "7"])[labels]


def pictures(rng, rows):
    """A bright row or a bright column, in noise."""
    labels, x = rng.integers(0, 2, rows), rng.integers(0, 99, (rows, 12, 10))
    x[labels == 0, 5, :] += 150
    x[labels == 1, :, 4] += 150
    return x.astype(np.uint8), labels


def messy_table(rng, rows):
    """As text, with gaps, a column of categories, and a tail too long for 16 bits."""
    x, labels = table(rng, rows)
    x[:, 3], x[:, 4] = np.rint(900 + 20 * rng.standard_t(1.5, rows)), x[:, 4] ** 3
    cells = np.char.mod("%.6g", x)
    cells[:, 0] = np.array(["low", "mid", "hoch"])[np.digitize(x[:, 0], [0, 1.5])]
    cells[rng.random(cells.shape) < 0.08] = ""
    return cells, labels


def colour_pictures(rng, rows):
    x, labels = pictures(rng, rows)
    return np.stack([x[:, 2:8, 1:7], 255 - x[:, 2:8, 1:7]], axis=3), labels


def tones(rng, count):
    """Recordings of two channels in a sensor's counts, at one of three pitches."""
    labels, time = rng.integers(0, 3, count), np.arange(40)[:, None]
    phases = 0.4 * (1 + 2 * labels[:, None, None]) * time + rng.uniform(0, 7, (count, 1, 2))
    x = 900 * np.sin(phases) + rng.normal(500, 200, phases.shape)
    return x.astype(np.int16), np.array(["low", "middle", "high"])[labels]


def tones_in_volts(rng, count):
    x, labels = tones(rng, count)
    return x / 3277, labels


def one_tone(rng, count):
    x, labels = tones(rng, 4 * count)
    return x[labels == "low"][:count], None


# What a table's file would have told the model.
COLUMNS = Columns(
    names=tuple("abcdé"), label="state", label_place=2, left_out={1: "time"}, decimal=","
)
WINDOWS = {"window_size": 16, "hop": 12, "augment": "none"}
PLAIN_MODELS = {
    "cityblock": (table, {"hidden": 3, "inputs": 9}),
    "gradient": (pictures, {"hidden": 2, "ensemble": 2, "features": "gradient", "augment": "none"}),
    "rce": (table, {"kind": "rce", "neurons": 6}),
    "prce": (table, {"kind": "prce", "neurons": 6, "bits": 4}),
    "knn": (pictures, {"kind": "knn", "neurons": 5, "neighbours": 3, "features": "3x2"}),
}
MODELS = PLAIN_MODELS | {
    "categories": (messy_table, {"hidden": 3, "inputs": 10, "distances": 1, "bits": 3}),
    "layers": (
        pictures,
        {"layers": "conv2:3x3/2:same,pool2,conv3:2x2:sigmoid,dense4", "augment": "none"},
    ),
    "knn-on-layers": (
        colour_pictures,
        {"layers": "conv4:3x3,pool2", "kind": "knn", "neurons": 4, "distances": 1},
    ),
    "windows": (tones_in_volts, WINDOWS | {"layers": "conv4:4/2,mean"}),
    "bands": (tones, WINDOWS | {"layers": "conv3:2,mean", "bands": 3}),
    "anomaly": (one_tone, WINDOWS | {"anomaly": True, "bands": 4, "neurons": 3}),
}


def facts(model, samples):
    """All that a model means, under names that do not depend on the file's layout."""
    answers = {name: a for name, a in vars(model.classify(samples)).items() if a is not None}
    with_front_end = model.image_for(None)
    if with_front_end.front_end:
        answers["image_with_front_end"] = np.frombuffer(with_front_end.encode(), np.uint8)
    return answers | {
        "samples": samples,
        "inputs": model.encode(samples),
        "image": np.frombuffer(model.image.encode(), np.uint8),
        "class_names": model.class_names,
        "columns": [*model.columns.names, model.columns.label, str(model.columns.label_place)],
    }


def main():
    folder, rng = Path(__file__).with_name(f"version-{VERSION}"), np.random.default_rng(0)
    folder.mkdir()
    for name, (source, options) in MODELS.items():
        model = train(*source(rng, 300), **options)
        if source is table:
            model = replace(model, columns=COLUMNS)
        if source is tones:  # as from WAV files
            model = replace(model, front_end=replace(model.front_end, sample_rate=8000))
        samples = source(rng, 24)[0]
        if source is colour_pictures:  # as from PyTorch
            model = replace(model, front_end=replace(model.front_end, channels_first=True))
            samples = np.moveaxis(samples, 3, 1)
        save_model(model, folder / f"{name}.npz")
        found = facts(load_model(folder / f"{name}.npz"), samples)
        np.savez_compressed(folder / f"{name}.facts.npz", **found)
    record = simulate(core(exchange.PLANS[folder.name].core), exchange.record, folder)
    (folder / "exchange.txt").write_text(record)


if __name__ == "__main__":
    main()
