"""The C driver's files, and a model as C."""

from ni1000.export.c_constants import FILTER_WORDS, header_constants
from ni1000.export.raw_values import raw_notes, raw_values
from ni1000.export.text import quoted, render
from ni1000.golden.front_end import scaling
from ni1000.golden.front_end.coding import NUMBER
from ni1000.golden.front_end.samples import LARGEST_SAMPLE_VALUE
from ni1000.golden.front_end.sensor import Sensor
from ni1000.golden.model import Model
from ni1000.spec.config import Config
from ni1000.spec.formats import largest_value
from ni1000.spec.words import from_bytes

DRIVER_PARTS = ("ni1000.c", "integers.c", "reals.c")  # a user compiles them as one file


def driver_files() -> dict[str, str]:
    """The driver's source files. They suit every core, so a program links them only once."""
    constants = header_constants()
    header = render("ni1000.h.jinja", constants=constants, largest_feature=LARGEST_SAMPLE_VALUE)
    driver = "\n".join(map(render, DRIVER_PARTS))
    return {"ni1000.h": header, "ni1000.c": driver, "ni1000_fit.c": render("ni1000_fit.c")}


def model_files(model: Model, name: str, config: Config | None = None) -> dict[str, str]:
    """A model's header and source.

    Its image includes the front end only if ``config`` holds that, so that the core can load it.
    """
    image = model.image_for(config) if config else model.image
    shape, front_end = model.image.shape, model.front_end
    mixed, compresses = front_end.mixtures, bool(front_end.squeeze.any())
    coding = front_end.coding
    parts = ("offset", "scale", *(("centre", "squeeze") * compresses))
    reals = {part: getattr(front_end, part) for part in parts}
    reals |= {"fill": coding.fill} if coding else {}
    sources = [
        (column, index, "NULL" if index == NUMBER else quoted(coding.categories[column][index]))
        for column, index in coding.sources.tolist()
    ]
    values = {
        "name": name,
        "model": model,
        "shape": shape,
        "features": len(coding.fill) or front_end.width,
        "largest": largest_value(shape.bits),
        "image": [f"{word:#010x}u" for word in from_bytes(image.encode())],
        # In hexadecimal, which every compiler reads exactly.
        "scaling": {part: [float(value).hex() for value in each] for part, each in reals.items()},
        "mixtures": list(zip(mixed.bias, mixed.terms.tolist(), mixed.shift, strict=True)),
        "sources": sources if coding.categories else [],
        "raw": raw_values(model),
        "raw_notes": raw_notes(model),
        "steps": _steps(front_end.scaling) if front_end.scaling else [],
        "cut": None,
    }
    if isinstance(front_end, Sensor):
        cut = front_end.windowing
        words = front_end.width * len(cut.bands) * (FILTER_WORDS + cut.averaged * cut.span)
        values |= {
            "cut": cut,
            "features": cut.size * front_end.width,
            "stream_words": max(words, 1),
        }
        values["bands"] = list(zip(cut.bands.width, cut.bands.tuning, strict=True))
    return {f"{name}_model.{end}": render(f"model.{end}.jinja", **values) for end in "hc"}


def _steps(own: scaling.Scaling) -> list[tuple[int, ...]]:
    """The initialisers of each ``ni1000_scaling``."""
    return list(zip(own.bias, own.centre, own.gain, own.knee, own.shift, strict=True))
