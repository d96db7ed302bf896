"""How near a model comes to its teacher, with default options and no labels.

Each teacher is trained on 70% of a table and exported by skl2onnx. The model learns from the same
rows, and both are scored on the rest. It needs the extra `onnx`, and skl2onnx.
"""

import argparse
import os
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from sklearn import datasets
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ni1000.data.dataset import read_labelled
from ni1000.golden.train import train

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

TEACHERS = {
    "MLP": lambda seed: make_pipeline(StandardScaler(), MLPClassifier(random_state=seed)),
    "forest": lambda seed: RandomForestClassifier(random_state=seed),
}


def compare(name: str, x: Any, y: Any, kind: str, seed: int) -> str:
    from skl2onnx import to_onnx

    x, y = np.asarray(x, np.float32), np.asarray(y).astype(str)
    x, x_test, y, y_test = train_test_split(x, y, test_size=0.3, random_state=seed, stratify=y)
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        teacher, path = TEACHERS[kind](seed).fit(x, y), Path(folder, "teacher.onnx")
        path.write_bytes(to_onnx(teacher, x[:1]).SerializeToString())
        start = time.perf_counter()
        model = train(x, teacher=path, seed=seed)
        seconds, ours = time.perf_counter() - start, model.classify(x_test).labels
    theirs = teacher.predict(x_test)
    shares = (np.mean(a == b) for a, b in ((theirs, y_test), (ours, y_test), (ours, theirs)))
    cells = name, f"{len(y_test):,}", kind, *(f"{share:.2%}" for share in shares), f"{seconds:.0f}"
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="*", help="tables of numbers, with labels")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    tables = {path.stem: read_labelled(path) for path in arguments.data} or {
        name: getattr(datasets, f"load_{name}")(return_X_y=True)
        for name in ("breast_cancer", "digits")
    }
    print("| Table | Test rows | Teacher | Its accuracy | The model's | Agreement | Seconds |")
    runs = (
        delayed(compare)(name, *table, kind, arguments.seed)
        for name, table in tables.items()
        for kind in TEACHERS
    )
    for line in Parallel(-1, return_as="generator")(runs):
        print(line, flush=True)


if __name__ == "__main__":
    main()
