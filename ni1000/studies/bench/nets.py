"""The nets that the bench runs, with the core's operator or with a dot product."""

import math
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np
from amaranth import Shape as Bits

from ni1000.golden.front_end import features
from ni1000.golden.heads.mlp import stages, upper_stages
from ni1000.golden.quantise import quantise
from ni1000.golden.stages import Stages
from ni1000.golden.train.experiment import Experiment
from ni1000.golden.train.layers.descent import CROSS_ENTROPY
from ni1000.golden.train.layers.network import city_block_network
from ni1000.golden.train.layers.product import square_scale
from ni1000.hdl.fabric.payloads import distance_range
from ni1000.spec.config import Config
from ni1000.spec.families.mlp import MlpImage
from ni1000.spec.formats import Integers
from ni1000.spec.shape import Shape
from ni1000.studies.bench.lanes import dot_shape
from ni1000.studies.paper.tasks import Data
from ni1000.studies.paper.variants import dot_product
from ni1000.studies.spread import Arrays

IMAGE_FIELDS = [each.name for each in fields(MlpImage) if each.name not in ("layers", "front_end")]
SEED = 0


@dataclass(frozen=True)
class NetChoice:
    """Which net to train. With ``multiplies``, its product is the dot product."""

    data: Data
    features: str
    hidden: int
    bits: int
    multiplies: bool


@dataclass(frozen=True)
class Net:
    """A trained net and its scores. ``x`` holds the encoded test images."""

    choice: NetChoice
    image: MlpImage = field(repr=False)
    x: Integers = field(repr=False)
    accuracy: float
    hold_out_accuracy: float
    hold_out_samples: int

    @classmethod
    def of(cls, choice: NetChoice, found: Arrays) -> "Net":
        arrays: dict[str, Any] = {name: found[name] for name in IMAGE_FIELDS}
        image = MlpImage(**{name: v if v.ndim else v.item() for name, v in arrays.items()})
        figures = (found[name].item() for name in ("accuracy", "hold_out", "hold_out_samples"))
        return cls(choice, image, found["x"], *figures)

    def is_as_good_as(self, other: "Net") -> bool:
        """Whether it is within one standard error of the other on the hold-out, or ahead."""
        share = other.hold_out_accuracy
        error = math.sqrt(share * (1 - share) / other.hold_out_samples)
        return self.hold_out_accuracy >= share - error


def train(choice: NetChoice) -> Arrays:
    """Train a net with no augmentation. Both operators get the same trainer and hold-out."""
    data, inputs = choice.data, features.count(choice.features, choice.data.images.shape[1:])
    shape = Shape(choice.bits, inputs, choice.hidden, len(data.class_names))
    experiment = Experiment(data.images, data.truth, choice.features, shape, SEED)
    network = city_block_network(shape)
    if choice.multiplies:
        network = replace(network, product=dot_product)
    schedule = experiment.schedule(network)
    net = network.realise(experiment.descend(network, CROSS_ENTROPY, schedule))
    if choice.multiplies and net.gain is not None:
        # ``realise`` gives gains for a difference of squares, and a dot product is not one.
        net = replace(net, gain=net.gain / square_scale(inputs))
    image = quantise(net, choice.bits)
    x = experiment.front_end.encode(data.test_images, choice.bits)
    run = dot_stages if choice.multiplies else stages
    hold_out = schedule.hold_out
    return {
        **{name: np.asarray(getattr(image, name)) for name in IMAGE_FIELDS},
        "x": x,
        "accuracy": np.array(np.mean(run(image, x)["class"] == data.test_truth)),
        "hold_out": np.array(np.mean(run(image, hold_out.x)["class"] == hold_out.truth)),
        "hold_out_samples": np.array(len(hold_out)),
    }


def dot_stages(image: MlpImage, x: Integers, config: Config | None = None) -> Stages:
    """The integer model, with a dot product in place of ``plus**2 - minus**2``.

    With a ``config``, ``minus`` and ``plus`` are the product's bits as that core traces them.
    """
    dots = x.astype(np.int64) @ image.weights.astype(np.int64).T
    stages = upper_stages(image, dots)
    if config is None:
        return stages
    raw = dots % (1 << dot_shape(config).width)
    plus, minus = np.divmod(raw, 1 << Bits.cast(distance_range(config)).width)
    return {"minus": minus, "plus": plus} | stages
