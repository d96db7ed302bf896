"""How a model's real values map to its raw integers, as text."""

from ni1000.golden.front_end.encoding import FrontEnd
from ni1000.golden.model import Model


def raw_values(model: Model) -> list[tuple[str, str]]:
    """The name and the formula of each. There are none if the model scales in floating point."""
    front_end, coding = model.front_end, model.front_end.coding
    if not front_end.scaling:
        return []
    word = "channel" if model.window_size else "feature"
    names = model.columns.names or [
        f"{word} {n}" for n in range(len(coding.fill) or front_end.width)
    ]
    titles = coding.feature_titles(names) if coding else names
    return [(title, _formula(front_end, n)) for n, title in enumerate(titles)]


def _formula(front_end: FrontEnd, n: int) -> str:
    text = "value"
    if front_end.squeeze.size and front_end.squeeze[n]:
        text = f"signed_log({_mapped(text, front_end.centre[n], front_end.squeeze[n])})"
    return _mapped(text, front_end.offset[n], front_end.scale[n])


def _mapped(text: str, offset: float, scale: float) -> str:
    if offset:
        text = f"{text} {'-' if offset > 0 else '+'} {abs(offset):.17g}"
    return text if scale == 1 else f"{f'({text})' if offset else text} * {scale:.17g}"
