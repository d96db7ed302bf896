"""From a user's samples, any labels and a teacher, to the examples and the layers to train."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ni1000.golden.front_end.coding import Coding
from ni1000.golden.front_end.columns import column_titles
from ni1000.golden.train.examples import Examples
from ni1000.golden.train.guidance import Guidance, Start, Variants
from ni1000.golden.train.layers.descent import Draw
from ni1000.golden.train.progress import Progress
from ni1000.golden.train.teacher.chain import Chain, find_chain
from ni1000.golden.train.teacher.classes import advise, classes_of, read_labels
from ni1000.golden.train.teacher.doubts import note_noise
from ni1000.golden.train.teacher.graph import NoChain
from ni1000.golden.train.teacher.layout import Grid, grid_of, guess_grid, teacher_order
from ni1000.golden.train.teacher.questions import Questions
from ni1000.golden.train.teacher.runtime import Teacher
from ni1000.golden.train.teacher.variants import make_variants, sharpened
from ni1000.spec.errors import InputError
from ni1000.spec.formats import Integers
from ni1000.spec.packets import NONE
from ni1000.spec.volume import Volume

log = logging.getLogger(__name__)

START_ROWS = 2000
START_VALUES = 1 << 22


def consult(
    teacher: Teacher,
    formula: Any,
    examples: Examples,
    labels: tuple[Any, Any],
    column_names: tuple[str, ...],
    has_layers: bool,
    seed: int,
    step: Progress,
) -> Examples:
    """The ``examples`` have raw features and no classes yet.

    ``labels`` are those of the training and of the validation samples. Either may be None.
    """
    count, given, rng = len(examples.truth), examples.given, Draw.TEACHER.rng(seed)
    known = read_labels([(labels[0], given), (labels[1], count - given)])
    flat, shape = _as_given(examples, column_names)
    with teacher.naming():
        order = teacher_order(shape, teacher.shape, bool(examples.timeline))
        chain, grid = _structure(teacher, order, shape, examples)
    questions = Questions(teacher, flat[:given], order, grid, step)
    line, examples = questions.line(formula), _arranged(examples, grid)
    made, parents = make_variants(flat[: given * (examples.is_table and has_layers)], rng)
    with teacher.naming():
        opinion = questions.ask(line, np.concatenate([flat, made]) if len(made) else flat)
        names, truth = classes_of(known, opinion)
    note_noise(opinion, known, lambda other, rows: questions.ask(questions.line(other), flat[rows]))
    advice, start = advise(opinion, truth), None
    if chain and max(len(chain.layers[-1].bias), 2) != len(names):
        log.info("The teacher's last layer is not its classes, so its layers are not taken")
        chain = None
    if chain:
        rows = rng.permutation(given)[: min(START_ROWS, START_VALUES // order.size)]
        inputs = questions.inputs(line, flat[rows]).reshape(len(rows), -1)
        start = Start(chain.layers, rows, inputs[:, chain.places])
    spec = chain.spec if chain else None
    variants = Variants(made, sharpened(advice[count:]), parents) if len(made) else None
    return replace(
        examples,
        truth=np.where(truth == NONE, opinion.answer[:count], truth),
        class_names=names,
        guidance=Guidance(advice[:count], variants, spec, start),
    )


def _as_given(examples: Examples, names: tuple[str, ...]) -> tuple[NDArray[Any], tuple[int, ...]]:
    """Each sample as one row, in the user's units and order, and the shape that it had."""
    if examples.timeline:
        readings = examples.timeline.readings()
        return readings.reshape(len(readings), -1), readings.shape[1:]
    for column in examples.coding.categories:
        title = column_titles(names, len(examples.coding.fill))[column]
        raise InputError(
            f"{title} holds text, but a teacher takes numbers: encode it as for the teacher, "
            "or name it with --label or --ignore"
        )
    return examples.samples.reshape(len(examples.samples), -1), examples.sample_shape


def _structure(
    teacher: Teacher, order: Integers, shape: tuple[int, ...], examples: Examples
) -> tuple[Chain | None, Grid]:
    """The teacher's layers, if the core can have them, and how a sample's values lie."""
    is_window = examples.timeline is not None
    grid = Grid(Volume(1, *shape), False) if is_window else guess_grid(shape, order.shape)
    try:
        chain = find_chain(teacher.trace(np.zeros(order.shape)))
        if (source := chain.layers[0].shape.source).positions > 1:
            own = grid_of(order.ravel()[chain.places], source)
            if own is None or (is_window and own != grid):
                raise NoChain("it rearranges the samples before its first layer")
            grid = own
    except NoChain as reason:
        log.info("The teacher is not a chain of the core's layers: %s", reason)
        return None, grid
    others = "".join(f"; {ours} stands in for {its}" for its, ours in chain.stand_ins.items())
    log.info("The teacher's layers are %s, and an output layer%s", chain.spec, others)
    return chain, grid


def _arranged(examples: Examples, grid: Grid) -> Examples:
    """Images and signals with their channels last, even if they came as a table's rows."""
    if examples.timeline or len(grid.shape) == 1:
        return examples
    return replace(
        examples,
        samples=grid.arranged(examples.samples),
        sample_shape=grid.shape,
        coding=Coding(),
        channels_first=grid.channels_first,
    )
