"""RCE, PRCE and nearest neighbour. docs/prototypes.md describes them.

The three kinds hold the same fields and learn by the same rule. They differ in how they answer.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ni1000.spec import formats
from ni1000.spec.answer_layout import RESULT, AnswerLayout, AnswerWord, Run
from ni1000.spec.family import Family
from ni1000.spec.formats import Format, Integers
from ni1000.spec.image import Image
from ni1000.spec.image_layout import ImageLayout, Limit
from ni1000.spec.kinds import Kind
from ni1000.spec.packets import NEIGHBOUR, TRACE_FIRST, Section
from ni1000.spec.shape import MAX_NEIGHBOURS, Per, Shape
from ni1000.spec.words import Word


@dataclass(frozen=True, eq=False, kw_only=True)
class PrototypeImage(Image):
    kind: Kind
    bits: int
    classes: int
    neighbours: int
    min_radius: int
    max_radius: int
    new_decay: int
    decay_shift: int
    weights: Integers  # prototypes x inputs; the rest have one value for each prototype
    label: Integers
    radius: Integers
    count: Integers
    decay: Integers

    @property
    def shape(self) -> Shape:
        neurons, inputs = self.weights.shape
        return Shape(
            self.bits, inputs, neurons, self.classes, self.kind, self.neighbours, **self._structure
        )

    @property
    def uses_counts(self) -> bool:
        """Whether its answers depend on ``count``, so that learning needs a counting pass."""
        return self.kind is Kind.PRCE

    def grew_from(self, earlier: Self) -> bool:
        """Whether learning could have made this from ``earlier``.

        Learning adds prototypes and classes, but changes no front end, layer, vector or label.
        """
        shape, kept = earlier.shape, slice(len(earlier.label))
        now, before = (each.front_end.records if each.front_end else [] for each in (self, earlier))
        return (
            replace(self.shape, neurons=shape.neurons, classes=shape.classes) == shape
            and self.classes >= earlier.classes
            and np.array_equal(now, before)
            and all(
                np.array_equal(layer.rows(), earlier_layer.rows())
                for layer, earlier_layer in zip(self.layers, earlier.layers, strict=True)
            )
            and np.array_equal(self.weights[kept], earlier.weights)
            and np.array_equal(self.label[kept], earlier.label)
        )


LAYOUT = ImageLayout(
    settings=(
        Word(new_decay=formats.DECAY, decay_shift=formats.SHIFT),
        Word(min_radius=formats.RADIUS),
        Word(max_radius=formats.RADIUS),
    ),
    record=(
        Word(radius=formats.RADIUS, label=Format(10)),
        Word(count=formats.VECTOR_COUNT, decay=formats.DECAY),
    ),
    limits={
        "min_radius": Limit(1, "radius_limit"),
        "max_radius": Limit("min_radius", "radius_limit"),
        "radius": Limit(0, "radius_limit"),
        "label": Limit(0, "last_class"),
    },
)

_NEAREST = (
    Run(Per.NEURON, (AnswerWord(Section.TRACE, TRACE_FIRST, ("minus", "fires")),)),
    Run(Per.ONCE, (RESULT,)),
    Run(
        Per.NEIGHBOUR,
        (
            AnswerWord(Section.DETAILS, NEIGHBOUR, ("prototype_classes", "prototypes")),
            AnswerWord(Section.DETAILS, Word(distances=Format(32, signed=True))),
        ),
    ),
)
_DENSITIES = Run(Per.CLASS, (AnswerWord(Section.SCORES, Word(scores=formats.DENSITY)),))

FAMILY = Family(
    name="prototypes",
    title="a model of prototypes",
    neurons_title="prototypes",
    image=PrototypeImage,
    layout=LAYOUT,
    answers={
        Kind.RCE: AnswerLayout(*_NEAREST),
        Kind.PRCE: AnswerLayout(*_NEAREST, _DENSITIES),
        Kind.KNN: AnswerLayout(*_NEAREST),
    },
    neighbours={Kind.RCE: (1, 1), Kind.PRCE: (1, 1), Kind.KNN: (1, MAX_NEIGHBOURS)},
    answers_unknown=True,
    learns=True,
    least_file_bits=32,
)
