"""What wild training rows cost each kind of model, on scikit-learn's digits as a table."""

import argparse
import warnings

import numpy as np
from joblib import Parallel, delayed
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from ni1000.golden import DataWarning
from ni1000.golden.train import train
from ni1000.spec.kinds import KINDS

WILD_ROWS = (0, 1, 3, 10)
NO_READING = -9999


def accuracy(kind: str, rows: int, seed: int) -> float:
    x, y = load_digits(return_X_y=True)
    x, test, y, truth = train_test_split(x, y, stratify=y, random_state=seed)
    x[np.random.default_rng(seed).choice(len(x), rows, replace=False)] = NO_READING
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        model = train(x, y, kind=kind, seed=seed)
    return float(np.mean(model.classify(test).labels == truth.astype(str)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(100, 110))
    seeds = parser.parse_args().seeds
    print(f"{'Wild rows':10}", *(f"{rows:7}" for rows in WILD_ROWS), " Worst loss of one run")
    for kind in KINDS:
        runs = (delayed(accuracy)(kind, rows, seed) for rows in WILD_ROWS for seed in seeds)
        found = np.reshape(Parallel(-1)(runs), (len(WILD_ROWS), -1))
        means = (f"{mean:7.2%}" for mean in found.mean(axis=1))
        print(f"{kind:10}", *means, f"{np.max(found[0] - found):7.2%}", flush=True)


if __name__ == "__main__":
    main()
