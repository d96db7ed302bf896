"""The output layer, over its own hidden units or over layers. docs/arithmetic.md describes it."""

from dataclasses import dataclass

from ni1000.spec import formats
from ni1000.spec.answer_layout import LAYER_TRACE, RESULT, AnswerLayout, AnswerWord, Run
from ni1000.spec.family import Family
from ni1000.spec.formats import Format, Integers
from ni1000.spec.image import Image
from ni1000.spec.image_layout import HIDDEN_UNIT, ImageLayout
from ni1000.spec.kinds import Kind
from ni1000.spec.packets import Section
from ni1000.spec.shape import Per, Shape
from ni1000.spec.words import Word


@dataclass(frozen=True, eq=False, kw_only=True)
class MlpImage(Image):
    bits: int
    score_shift: int
    threshold: int
    weights: Integers  # neurons x inputs
    gain: Integers  # neurons
    shift: Integers  # neurons
    bias: Integers  # neurons
    output_weights: Integers  # classes x neurons, or classes x inputs after layers
    output_bias: Integers  # classes

    @property
    def shape(self) -> Shape:
        neurons, inputs = self.weights.shape
        classes = len(self.output_weights)
        return Shape(self.bits, inputs, neurons, classes, Kind.CITYBLOCK, **self._structure)


LAYOUT = ImageLayout(
    settings=(Word(score_shift=formats.SCORE_SHIFT), Word(threshold=formats.MARGIN)),
    record=(HIDDEN_UNIT,),
    class_record=(Word(output_bias=formats.OUTPUT_BIAS),),
)

ANSWER = AnswerLayout(
    Run(Per.NEURON, LAYER_TRACE),
    Run(Per.ONCE, (RESULT, AnswerWord(Section.DETAILS, Word(margin=formats.MARGIN)))),
    Run(
        Per.CLASS,
        (
            AnswerWord(Section.SCORES, Word(scores=Format(32))),
            AnswerWord(Section.TRACE, Word(sums=Format(32, signed=True))),
        ),
    ),
)

FAMILY = Family(
    name="mlp",
    title="an MLP",
    neurons_title="hidden units",
    image=MlpImage,
    layout=LAYOUT,
    answers={Kind.CITYBLOCK: ANSWER},
)
