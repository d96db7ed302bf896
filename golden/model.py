"""A trained classifier: a front end, class names and the image that the core runs."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ni1000.golden import integer_mlp
from ni1000.golden.front_end import FrontEnd
from ni1000.golden.integer_mlp import Stages
from ni1000.spec.formats import Integers
from ni1000.spec.image import Image

BLOCK_ACTIVATIONS = 1 << 20
ANSWER_STAGES = ("class", "verdict", "margin", "scores")


@dataclass(frozen=True, eq=False, kw_only=True)
class Answers:
    """What the core, or the integer model, says about each of a batch of samples."""

    labels: NDArray[np.str_]
    classes: Integers
    verdicts: Integers
    margins: Integers | None
    scores: Integers | None


@dataclass(frozen=True, eq=False, kw_only=True)
class Model:
    """A trained classifier, from ``train`` or ``load_model``."""

    front_end: FrontEnd
    class_names: tuple[str, ...]
    image: Image

    def __post_init__(self) -> None:
        shape = self.image.shape
        if self.front_end.inputs != shape.inputs:
            raise ValueError(
                f"the front end gives {self.front_end.inputs} inputs, not {shape.inputs}"
            )
        if not len(set(self.class_names)) == len(self.class_names) == shape.classes:
            raise ValueError(f"the model needs {shape.classes} distinct class names")

    def encode(self, samples: ArrayLike) -> Integers:
        """The integer vectors that the core takes for these samples: samples x inputs."""
        return self.front_end.encode(samples, self.image.bits)

    def classify(self, samples: ArrayLike) -> Answers:
        """Classify with the integer model, exactly as the core does."""
        return to_answers(self, answer_stages(self.image, self.encode(samples)))


def to_answers(model: Model, stages: Stages) -> Answers:
    return Answers(
        labels=np.array(model.class_names)[stages["class"]],
        classes=stages["class"],
        verdicts=stages["verdict"],
        margins=stages.get("margin"),
        scores=stages.get("scores"),
    )


def answer_stages(image: Image, x: Integers) -> Stages:
    """The integer model's last stages, without holding every sample's distances at once."""
    step = max(1, BLOCK_ACTIVATIONS // image.shape.neurons)
    blocks = []
    for start in range(0, max(len(x), 1), step):
        stages = integer_mlp.stages(image, x[start : start + step])
        blocks.append({name: stages[name] for name in ANSWER_STAGES})
    return concatenate(blocks)


def concatenate(blocks: list[Stages]) -> Stages:
    """One batch from several."""
    return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
