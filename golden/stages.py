"""The form in which every integer model, and the core, reports its work."""

import numpy as np

from ni1000.spec.formats import Integers

# Named arrays in the order of their computation, each with one row a sample.
Stages = dict[str, Integers]

# What the second axis counts, in the stages that have one.
COLUMNS = {
    "minus": "neuron",
    "plus": "neuron",
    "hidden": "neuron",
    "fires": "neuron",
    "distances": "neighbour",
    "prototypes": "neighbour",
    "prototype_classes": "neighbour",
    "sums": "class",
    "scores": "class",
    "weights": "input",
}


def concatenate(blocks: list[Stages]) -> Stages:
    """One batch from several."""
    return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
