"""The report of a co-simulation, as one self-contained HTML page."""

from collections import Counter
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from ni1000.cosim.bench.compare import Comparison
from ni1000.golden.front_end.windows import Windows
from ni1000.golden.metrics import clipped_shares, measure, recalls, worst
from ni1000.golden.model import Answers, Model
from ni1000.golden.stages import COLUMNS
from ni1000.report import along_time, rejection
from ni1000.report.parts import parts_of, sizes_text
from ni1000.report.precision import affordable_rows, compare_with_floats
from ni1000.spec.answer_layout import split_stage
from ni1000.spec.formats import Integers
from ni1000.spec.packets import NONE, Verdict
from ni1000.spec.shape import Per, Shape
from ni1000.support.files import write_atomically
from ni1000.support.text import one_line

MATRIX_CLASSES = 64  # past this, the page lists the commonest mistakes
MOST_LISTED = 10

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("ni1000.report", "."),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {
    "visible": lambda value: one_line(str(value)),
    "percent": lambda share: "" if share is None else f"{share:.2%}",
    "count": lambda number: f"{number:,}",
    "sizes": sizes_text,
    "split_stage": split_stage,
}


def write_report(
    path: Path,
    model: Model,
    samples: Any,
    truth: Integers | None,
    comparison: Comparison,
    setting: Mapping[str, object],
    files: Sequence[str] = (),
) -> None:
    """``setting`` says what was run. Each sample's class and file are given if they are known."""
    model = comparison.learned.model if comparison.learned else model
    answers, rtl = model.classify(samples), comparison.rtl["class"]
    shape, every = model.image.shape, np.arange(len(samples))
    some = affordable_rows(shape, len(samples))
    is_sampled = len(some) < len(samples)
    floats, losses = compare_with_floats(
        model, samples.take(some, axis=0) if is_sampled else samples
    )
    ways: list[tuple[str, Integers, Integers]]
    ways = [("Integer model", answers.classes, every), ("RTL", rtl, every)]
    if is_sampled:
        on = f", on {len(some):,} samples"
        ways += [(f"Integer model{on}", answers.classes[some], some)]
        ways += [(f"Floating point{on}", floats, some)]
    else:
        ways.insert(0, ("Floating point", floats, every))
    values = {
        "version": version("ni1000"),
        "setting": setting,
        "model": model,
        "shape": shape,
        "parts": parts_of(model, comparison.config),
        "samples": len(samples),
        "float_samples": len(some),
        "comparison": comparison,
        "ways": [
            {
                "name": name,
                "accuracy": None if truth is None else np.mean(found == truth[rows]),
                "differing": np.sum(found != answers.classes[rows]),
            }
            for name, found, rows in ways
        ],
        "losses": losses,
        "stages": _stages(shape, [*losses, *comparison.stage_mismatches]),
        "most_clipped": worst(clipped_shares(model, samples), MOST_LISTED),
        "answers": Counter(model.class_names[index] for index in rtl).most_common(MATRIX_CLASSES),
        "labelled": truth is not None,
    }
    values["along_time"] = isinstance(samples, Windows) and along_time.plot(
        model, samples, files, answers, truth
    )
    if truth is not None:
        sureness, values["order"] = _sureness(answers)
        rejected = answers.verdicts != Verdict.IDENTIFIED
        values |= _confusion(model.class_names, truth, rtl) | {
            "scores": measure(answers.classes, answers.verdicts, truth),
            "curve": rejection.plot(sureness, answers.classes != truth, rejected),
        }
    with write_atomically(path) as file:
        page = _TEMPLATES.get_template("page.html.jinja").render(values)
        file.write(page.encode(errors="backslashreplace"))  # a file's name may not be UTF-8


def _stages(shape: Shape, names: list[str]) -> list[str]:
    """The stages' names, each once, without those of the head's neurons if it has none."""
    unique = dict.fromkeys(names)
    return [name for name in unique if shape.has_neurons or COLUMNS.get(name) is not Per.NEURON]


def _sureness(answers: Answers) -> tuple[Integers, str]:
    """A confidence for each answer, and a phrase for the order in which it rejects them."""
    if answers.margins is not None:
        return answers.margins, "from the least margin up"
    if answers.distances is not None:
        return -answers.distances[:, 0], "from the greatest distance down"
    return -answers.verdicts, "by their verdicts"


def _confusion(names: tuple[str, ...], truth: Integers, found: Integers) -> dict[str, Any]:
    # The last row is for the labels that the model lacks.
    matrix = np.zeros((len(names) + 1, len(names)), np.int64)
    np.add.at(matrix, (np.where(truth == NONE, len(names), truth), found), 1)
    titles, recall = (*names, "(another class)"), [*recalls(found, truth, names).values(), None]
    rows = [
        {"title": title, "index": n, "counts": row, "total": sum(row), "recall": recall[n]}
        for n, (title, row) in enumerate(zip(titles, matrix.tolist(), strict=True))
        if any(row)
    ]
    pairs = (pair for pair in np.argwhere(matrix) if pair[0] != pair[1])
    mistakes = Counter({(titles[true], names[said]): matrix[true, said] for true, said in pairs})
    return {
        "rows": rows,
        "has_matrix": len(names) <= MATRIX_CLASSES,
        "mistakes": mistakes.most_common(MOST_LISTED),
    }
