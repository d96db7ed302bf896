"""How a model's real values map to its raw integers, as text."""

from typing import NamedTuple

from ni1000.golden.front_end.encoding import FrontEnd
from ni1000.golden.front_end.scaling import to_raw
from ni1000.golden.model import Model

SIGNED_LOG = "`signed_log(u)` is `sign(u) * log2(1 + |u|)`, with log2 linear between powers of two."


class RawValue(NamedTuple):
    title: str
    formula: str
    missing: int | None  # what to send if the value is missing, if the model has a rule for that


def raw_values(model: Model) -> list[RawValue]:
    """Each feature's or channel's formula. There are none if the model scales in floating point."""
    front_end, coding = model.front_end, model.front_end.coding
    if not front_end.scaling:
        return []
    word = "channel" if model.window_size else "feature"
    names = model.columns.names or [
        f"{word} {n}" for n in range(len(coding.fill) or front_end.width)
    ]
    titles = coding.feature_titles(names) if coding else names
    missing = [None] * len(titles)
    if coding:
        missing = to_raw(front_end.mapped(coding.apply(coding.fill[None])))[0].tolist()
    return [RawValue(title, _formula(front_end, n), missing[n]) for n, title in enumerate(titles)]


def raw_notes(model: Model) -> list[str]:
    """What a reader needs to know to use the formulas."""
    notes = [SIGNED_LOG] if model.front_end.squeeze.any() else []
    if model.front_end.coding.categories:
        notes.append("A category's value is 1 in a row that has it, and otherwise 0.")
    return notes


def _formula(front_end: FrontEnd, n: int) -> str:
    text = "value"
    if front_end.squeeze.size and front_end.squeeze[n]:
        text = f"signed_log({_mapped(text, front_end.centre[n], front_end.squeeze[n])})"
    return _mapped(text, front_end.offset[n], front_end.scale[n])


def _mapped(text: str, offset: float, scale: float) -> str:
    if offset:
        text = f"{text} {'-' if offset > 0 else '+'} {abs(offset):.17g}"
    return text if scale == 1 else f"{f'({text})' if offset else text} * {scale:.17g}"
