"""Anomaly detection beside LocalOutlierFactor, with each class of a table in turn as normal."""

import argparse
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from sklearn import datasets
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import LocalOutlierFactor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ni1000.data.dataset import read_labelled
from ni1000.golden import DataWarning
from ni1000.golden.detection import detect
from ni1000.golden.train import train

BUNDLED = ("wine", "breast_cancer", "digits")
LEARNED = 0.6  # of the normal class. The rest of it, and all the other classes, are the test


def run(x: Any, y: Any, normal: Any, seed: int, share: float) -> list[float]:
    """Our AUC and false alarms, then the AUC of LOF on standardised and on raw columns."""
    own = np.random.default_rng(seed).permutation(np.flatnonzero(y == normal))
    learned = own[: round(LEARNED * len(own))]
    test, is_normal = np.delete(x, learned, axis=0), np.delete(y == normal, learned)
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        model = train(x[learned], anomaly=True, false_alarms=share, seed=seed)
        found, _ = detect(model, test, is_normal, ["True"])
    assert found.auc is not None and found.false_alarms is not None
    rivals = [
        make_pipeline(*first, LocalOutlierFactor(novelty=True))
        for first in ([StandardScaler()], [])
    ]
    scores = (each.fit(x[learned]).score_samples(test) for each in rivals)
    return [found.auc, found.false_alarms, *(roc_auc_score(is_normal, each) for each in scores)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="*", type=Path, help="tables (default: scikit-learn's)")
    parser.add_argument("--seeds", type=int, nargs="+", default=range(100, 105))
    parser.add_argument("--false-alarms", type=float, default=0.01)
    options = parser.parse_args()
    tables = {path.stem: read_labelled(path) for path in options.data}
    tables = tables or {
        name: getattr(datasets, f"load_{name}")(return_X_y=True) for name in BUNDLED
    }
    print(f"{'':16}     AUC  False alarms  LOF, scaled  LOF, raw")
    for name, (x, y) in tables.items():
        runs = [
            run(x, y, c, seed, options.false_alarms) for c in np.unique(y) for seed in options.seeds
        ]
        print(
            "{:16} {:7.4f} {:13.2%} {:12.4f} {:9.4f}".format(name, *np.mean(runs, axis=0)),
            flush=True,
        )


if __name__ == "__main__":
    main()
