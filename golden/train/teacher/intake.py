"""From a user's samples, any labels and a teacher, to the examples to train on."""

import logging
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ni1000.golden.front_end.coding import Coding
from ni1000.golden.front_end.columns import Columns, column_titles
from ni1000.golden.lazy import Rows
from ni1000.golden.train.examples import Examples, Mask
from ni1000.golden.train.guidance import Guidance, Start, Variants
from ni1000.golden.train.heads import MAX_SEED
from ni1000.golden.train.layers.descent import Draw
from ni1000.golden.train.progress import Progress
from ni1000.golden.train.request import Request
from ni1000.golden.train.teacher.chain import Chain, find_chain
from ni1000.golden.train.teacher.classes import Labels, advise, classes_of
from ni1000.golden.train.teacher.doubts import note_noise
from ni1000.golden.train.teacher.gaps import with_visible_gaps
from ni1000.golden.train.teacher.graph import NoChain
from ni1000.golden.train.teacher.layout import Grid, grid_of, guess_grid, teacher_order
from ni1000.golden.train.teacher.outputs import Opinion
from ni1000.golden.train.teacher.questions import Questions
from ni1000.golden.train.teacher.runtime import Teacher
from ni1000.golden.train.teacher.variants import make_variants, sharpened
from ni1000.spec.arguments import as_integer
from ni1000.spec.errors import InputError
from ni1000.spec.formats import Integers
from ni1000.spec.packets import NONE
from ni1000.spec.volume import Volume
from ni1000.support.text import some

log = logging.getLogger(__name__)

START_ROWS = 2000
START_VALUES = 1 << 22


class Unjudged(NamedTuple):
    """The user's samples and labels, before the teacher has seen them."""

    examples: Examples  # with raw features, and no classes yet
    labels: Labels
    gaps: Mask  # for each value of a table, whether it was missing; or else empty


def consult(
    teacher: Teacher, formula: Any, unjudged: Unjudged, request: Request, step: Progress
) -> Examples:
    """Ask the teacher about every sample. The examples get its classes and its ``Guidance``."""
    rng = Draw.TEACHER.rng(as_integer("seed", request.others["seed"], 0, MAX_SEED))
    examples, labels, gaps = unjudged
    count, given = len(examples.truth), examples.given
    flat, shape = _as_given(examples, request.columns.names)
    with teacher.naming():
        order = teacher_order(shape, teacher.shape, _shape_advice(examples, request.columns))
        chain, grid = _structure(teacher, order, shape, examples)
        examples = _arranged(examples, grid, bool(gaps.any()))
    questions = Questions(teacher, flat[:given], order, grid, step)
    line = questions.line("x" if formula is None else formula)
    wanted = given * (examples.is_table and not request.is_plain)
    made, parents = make_variants(np.asarray(flat[:wanted]), rng)
    asked = np.concatenate([flat, made]) if len(made) else flat
    if gaps.any() and teacher.takes_gaps:
        examples, inherited = with_visible_gaps(examples, gaps), gaps[parents[:, 0]]
        asked = np.where(np.concatenate([gaps, inherited]), np.nan, asked)
        made = np.where(inherited, examples.coding.fill, made)
    with teacher.naming():
        opinion = questions.ask(line, asked)
        names, truth = classes_of(labels, opinion)

    def ask(other: str, rows: Integers) -> Opinion:
        return questions.ask(questions.line(other), asked[rows])

    note_noise(opinion, labels, ask, order.size, formula is None and not examples.is_table)
    advice, spec, start = advise(opinion, truth), None, None
    if chain and max(len(chain.layers[-1].bias), 2) != len(names):
        log.info("The teacher's last layer is not its classes, so its layers are not taken")
    elif chain:
        rows = rng.permutation(given)[: min(START_ROWS, START_VALUES // order.size)]
        inputs = questions.inputs(line, flat[rows]).reshape(len(rows), -1)
        spec, start = chain.spec, Start(chain.layers, rows, inputs[:, chain.places])
    variants = Variants(made, sharpened(advice[count:]), parents) if len(made) else None
    truth = np.where(truth == NONE, opinion.answer[:count], truth)
    guidance = Guidance(advice[:count], variants, spec, start)
    return replace(examples, truth=truth, class_names=names, guidance=guidance)


def _as_given(examples: Examples, names: tuple[str, ...]) -> tuple[Rows, tuple[int, ...]]:
    """Each sample as one row, in the user's units and order, and the shape that it had."""
    if examples.timeline:
        readings = examples.timeline.readings()
        return readings.flat(), readings.row_shape
    for column in examples.coding.categories:
        title = column_titles(names, len(examples.coding.fill))[column]
        raise InputError(
            f"{title} holds text, but a teacher takes numbers: encode it as for the teacher, "
            "or name it with --label or --ignore"
        )
    return examples.samples.reshape(len(examples.samples), -1), examples.sample_shape


def _shape_advice(examples: Examples, columns: Columns) -> str:
    if examples.timeline:
        return "check --window-size, and the channels"
    if not examples.is_table:
        return "give samples of its shape"
    unused = [name or f"column {place + 1}" for place, name in columns.left_out.items()]
    unused += filter(None, [columns.label])
    advice = "choose the columns with --label, --ignore or --keep"
    return f"{advice}, as these are not among them: {some(unused)}" if unused else advice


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


def _arranged(examples: Examples, grid: Grid, has_gaps: bool) -> Examples:
    """Images and signals with their channels last, even if they came as a table's rows."""
    if examples.timeline or len(grid.shape) == 1:
        return examples
    if has_gaps:
        raise InputError("it takes images or signals, which cannot have missing values: fill them")
    return replace(
        examples,
        samples=grid.arranged(examples.samples),
        sample_shape=grid.shape,
        coding=Coding(),
        channels_first=grid.channels_first,
    )
