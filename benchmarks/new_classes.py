"""Train prototypes on layers without some classes, and teach those from a few samples each."""

import argparse

import numpy as np

from ni1000.golden import Model
from ni1000.golden.train import train
from ni1000.spec import PRESETS

LESSONS = 20
DRAWS = 5


def read(path: str) -> tuple[np.ndarray, np.ndarray]:
    with np.load(path) as data:
        return data["x"], data["y"].astype(str)


def accuracy(model: Model, x: np.ndarray, y: np.ndarray) -> float:
    return float(np.mean(model.classify(x).labels == y))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", help="an .npz file with x and y")
    parser.add_argument("test", help="another")
    parser.add_argument("new", nargs="+", help="the classes to leave out of training")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    (x, y), (test, truth) = read(options.train), read(options.test)
    known, is_new = ~np.isin(y, options.new), np.isin(truth, options.new)
    model = train(x[known], y[known], kind="knn", layers="auto", seed=options.seed)
    print(f"Known classes, before: {accuracy(model, test[~is_new], truth[~is_new]):.2%}")
    rng = np.random.default_rng(options.seed)
    for _ in range(DRAWS):
        drawn = [rng.choice(np.flatnonzero(y == name), LESSONS, False) for name in options.new]
        lessons = np.concatenate(drawn)
        taught, _ = model.learn(x[lessons], y[lessons], capacity=model.capacity(PRESETS["deep"]))
        new, old = (accuracy(taught, test[part], truth[part]) for part in (is_new, ~is_new))
        print(f"New classes: {new:.2%}    Known classes: {old:.2%}", flush=True)


if __name__ == "__main__":
    main()
