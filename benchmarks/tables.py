"""Accuracy on tables with default options, beside a scaled MLP in floating point.

With no argument, on scikit-learn's bundled tables and on generated faults. Otherwise on the
data files that are named, which may have missing values and categories.
"""

import argparse
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from numpy.typing import NDArray
from sklearn import datasets
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.metrics import recall_score
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from ni1000.data.dataset import read_dataset
from ni1000.data.reading import Reading
from ni1000.estimators import CityBlockClassifier
from ni1000.golden import DataWarning
from ni1000.golden.defaults import DEFAULT_HIDDEN

Array = NDArray[Any]
FOLDS = 5
FAULTS = {"normal": 0.92, "mild": 0.06, "severe": 0.02}


def faults(rows: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Ten sensors in different units, with Student's t noise. A fault moves four of them."""
    kind = rng.choice(len(FAULTS), rows, p=list(FAULTS.values()))
    x = rng.standard_t(2.5, (rows, 10))
    x[:, :4] += (np.array([0, 3, 60])[kind] * rng.lognormal(0, 0.3, rows))[:, None]
    return x * np.logspace(-3, 6, 10), np.array(list(FAULTS))[kind]


def predictions(x: Any, y: Array, test: Any, seed: int) -> list[Array]:
    """Ours, and the baseline's. It fills with medians, and a missing category is a category."""
    columns = make_column_transformer(
        (
            OneHotEncoder(handle_unknown="ignore", sparse_output=False),
            make_column_selector(dtype_include="category"),
        ),
        remainder=make_pipeline(SimpleImputer(strategy="median"), StandardScaler()),
    )
    baseline = MLPClassifier((DEFAULT_HIDDEN,), max_iter=2000, random_state=seed)
    both = CityBlockClassifier(random_state=seed), make_pipeline(columns, baseline)
    x, test = pd.DataFrame(x), pd.DataFrame(test)
    with warnings.catch_warnings():
        for category in (ConvergenceWarning, DataWarning):
            warnings.simplefilter("ignore", category)
        return [each.fit(x, y).predict(test) for each in both]


def accuracies(x: Any, y: Array, repeats: int) -> Array:
    folds = RepeatedStratifiedKFold(n_splits=FOLDS, n_repeats=repeats, random_state=0)
    splits, x = list(folds.split(x, y)), pd.DataFrame(x)
    found = Parallel(-1)(
        delayed(predictions)(x.iloc[rows], y[rows], x.iloc[held], seed)
        for seed, (rows, held) in enumerate(splits)
    )
    right = [np.array(both) == y[held] for both, (_, held) in zip(found, splits, strict=True)]
    return np.hstack(right).mean(axis=1)


def fault_recalls(repeats: int) -> Array:
    """Classes x (ours, the baseline's)."""
    tables = [faults(25_000, np.random.default_rng(seed)) for seed in range(repeats)]
    found = Parallel(-1)(
        delayed(predictions)(x[:5000], y[:5000], x[5000:], seed)
        for seed, (x, y) in enumerate(tables)
    )
    recalls = [
        [recall_score(y[5000:], each, labels=list(FAULTS), average=None) for each in both]
        for both, (_, y) in zip(found, tables, strict=True)
    ]
    return np.mean(recalls, axis=0).T


def results(files: list[Path], label: str | None, repeats: int) -> Iterator[tuple[str, Array]]:
    for path in files:
        yield (
            path.name,
            accuracies(*read_dataset(path, Reading(labelled=True, label=label)).pair, repeats),
        )
    if not files:
        for name in ("wine", "breast_cancer", "digits"):
            x, y = getattr(datasets, f"load_{name}")(return_X_y=True)
            yield name, accuracies(x, y, repeats)
        yield from zip((f"recall, {name}" for name in FAULTS), fault_recalls(repeats), strict=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, metavar="DATA")
    parser.add_argument("--repeats", type=int, default=10)
    parser.add_argument("--label", metavar="COLUMN")
    arguments = parser.parse_args()
    print(f"{'':20} ni1000  MLPClassifier")
    for name, (ours, theirs) in results(arguments.files, arguments.label, arguments.repeats):
        print(f"{name:20} {ours:6.2%}  {theirs:6.2%}", flush=True)


if __name__ == "__main__":
    main()
