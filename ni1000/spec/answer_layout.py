"""The classes with which a family declares the layout of one vector's answer."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from operator import or_

from ni1000.spec import packets
from ni1000.spec.layer_shape import LayerShape
from ni1000.spec.packets import Section
from ni1000.spec.shape import Per, Shape
from ni1000.spec.words import Word

ALWAYS = Section(0)


@dataclass(frozen=True)
class AnswerWord:
    """A word that is sent if the request asks for its ``section``.

    Each field reports the golden model's stage of the same name, unless ``renamed`` gives the
    stages' names, in the order of the fields.
    """

    section: Section
    word: Word
    renamed: tuple[str, ...] = ()

    @property
    def stages(self) -> dict[str, str]:
        """The stage of each field."""
        return dict(zip(self.word.fields, self.renamed or self.word.fields, strict=True))


RESULT = AnswerWord(ALWAYS, packets.RESULT, ("class", "verdict"))

# For each neuron of a layer, at each position. The positions of one pool come together.
LAYER_TRACE = (
    AnswerWord(Section.TRACE, packets.TRACE_FIRST, ("minus", "hidden")),
    AnswerWord(Section.TRACE, packets.TRACE_SECOND),
)


@dataclass(frozen=True)
class Run:
    """Consecutive words that are sent once, or repeated for each neuron, neighbour or class."""

    per: Per
    words: tuple[AnswerWord, ...]


class AnswerLayout:
    """The runs of an answer, in order."""

    def __init__(self, *runs: Run) -> None:
        self._runs = runs

    @property
    def sections(self) -> Section:
        """Every section that a request may ask for."""
        return reduce(or_, (word.section for run in self._runs for word in run.words))

    @property
    def axes(self) -> dict[str, Per]:
        """For each stage that can be reported, what its values are indexed by."""
        words = ((run.per, word) for run in self._runs for word in run.words)
        return {stage: per for per, word in words for stage in word.stages.values()}

    def runs(self, sections: Section) -> Iterator[Run]:
        """What is sent when a request asks for these sections."""
        for run in self._runs:
            if words := tuple(word for word in run.words if word.section in sections):
                yield Run(run.per, words)

    def length(self, shape: Shape, sections: Section) -> int:
        """The words in one vector's answer."""
        layers = sum(layer.grid.size for layer in traced_layers(shape, sections)) * len(LAYER_TRACE)
        return layers + sum(shape.count(run.per) * len(run.words) for run in self.runs(sections))


def traced_layers(shape: Shape, sections: Section) -> tuple[LayerShape, ...]:
    """The layers whose ``LAYER_TRACE`` begins an answer."""
    return shape.layers if Section.TRACE in sections else ()


def layer_stage(number: int, stage: str) -> str:
    """The name of a stage of a layer. The first layer is number 1."""
    return f"layer{number}_{stage}"


def split_stage(name: str) -> tuple[int | None, str]:
    """The inverse of ``layer_stage``. Any other stage has no layer."""
    found = re.fullmatch(r"layer(\d+)_(.+)", name)
    return (int(found[1]), found[2]) if found else (None, name)
