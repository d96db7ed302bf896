"""Teach faults to a detector of healthy recordings, and compare that with training again."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np

from ni1000.data.dataset import read_dataset
from ni1000.data.reading import Reading
from ni1000.golden import Model
from ni1000.golden.detection import detect
from ni1000.golden.train import train

LESSONS = 20  # windows of each fault


def read(path: Path) -> tuple[list[Any], list[Any]]:
    data = read_dataset(path, Reading(labelled=True, recordings=True))
    return data.samples.each, data.labels


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path, help="WAV files, in a folder for each class")
    parser.add_argument("test", type=Path, help="the same")
    parser.add_argument("--normal", default="healthy")
    parser.add_argument("--window-size", type=int, default=1024)
    parser.add_argument("--seeds", type=int, nargs="+", default=[100, 101, 102])
    options = parser.parse_args()
    (x, y), (test, truth), size = read(options.train), read(options.test), options.window_size
    healthy = [one for one, label in zip(x, y, strict=True) if label == options.normal]
    names = [options.normal] * len(healthy)
    faults = np.repeat(sorted(set(y) - {options.normal}), LESSONS).tolist()

    def accuracy(model: Model) -> float:
        windows = model.windows(test)
        return float(np.mean(model.classify(windows).labels == np.take(truth, windows.recording)))

    for seed in options.seeds:
        rng = np.random.default_rng(seed)
        chosen = (x[rng.choice(np.flatnonzero(np.equal(y, fault)))] for fault in faults)
        lessons = [one[rng.integers(len(one) - size) :][:size] for one in chosen]
        detector = train(healthy, names, window_size=size, anomaly=True, seed=seed)
        windows = detector.windows(test)
        print(detect(detector, windows, np.take(truth, windows.recording), [options.normal])[0])
        taught, _ = detector.learn(lessons, faults)
        again = train(healthy + lessons, names + faults, window_size=size, seed=seed)
        print(f"Taught: {accuracy(taught):.2%}    Trained again: {accuracy(again):.2%}", flush=True)


if __name__ == "__main__":
    main()
