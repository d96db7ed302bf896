"""Model files of each version and kind."""

import io
import json
import math
import re
from argparse import Namespace
from contextlib import redirect_stdout
from dataclasses import asdict
from pathlib import Path

import numpy as np
from numpy.random import Generator

from ni1000.cli.commands.info import run_info
from ni1000.export import c_driver
from ni1000.golden import load_model, save_model
from ni1000.golden.front_end.samples import LARGEST_SAMPLE_VALUE
from ni1000.golden.model import Model
from ni1000.golden.model_file import VERSION, to_arrays
from ni1000.spec.errors import InputError
from ni1000.spec.front_end import HEADER_FIELDS
from ni1000.spec.image import Image
from tests.fuzz import archives
from tests.fuzz.archives import Array, Arrays
from tests.fuzz.cases import showing
from tests.fuzz.text import refused
from tests.regression.stimulus import pick

MOST_VALUES = 20_000  # of a sample that is worth making


def case(rng: Generator, folder: Path) -> str:
    path, sound = folder / "model.npz", archives.sound_arrays(rng)
    way = pick(rng, ["arrays"] * 6 + ["limits", "types", "header", "bytes"])
    arrays, changes = sound, {}
    if way == "arrays":
        arrays, changes = archives.spoiled(rng, sound)
        archives.write(path, arrays)
    elif way == "limits":
        archives.write(path, arrays := archives.at_limits(rng, sound))
        changes = {name: each for name, each in arrays.items() if each is not sound[name]}
    elif way == "types":
        archives.write(path, arrays := archives.retyped(rng, sound))
        changes = {k: v.dtype for k, v in arrays.items() if v.dtype != sound[k].dtype}
    else:
        spoil = archives.with_false_header if way == "header" else archives.with_bad_bytes
        path.write_bytes(spoil(rng, sound))
    with showing((way, f"version {sound['version']}", changes)):
        try:
            model = load_model(path)
        except InputError as error:
            assert way != "types", error
            return refused(error, path)
        if way != "header":  # which may describe other values
            _check_meaning(model, arrays)
        _check_use(rng, model, path)
        if way in ("types", "bytes"):
            archives.write(path, sound)
            _check_same_answers(rng, model, load_model(path))
        return "opened"


def samples_for(rng: Generator, model: Model) -> Array | None:
    """A few samples, or one recording, of every size that is legal. None if they would be vast."""
    front_end = model.front_end
    shape = front_end.sample_shape
    if front_end.channels_first:
        shape = (shape[-1], *shape[:-1])
    rows = 6
    if model.window_size:
        rows, shape = model.window_size + min(3 * (model.hop or 0), 99), (front_end.width,)
    if rows * math.prod(shape) > MOST_VALUES:
        return None
    x = rng.normal(size=(rows, *shape)) * 10 ** rng.uniform(-1, 4, (rows, *shape))
    x.flat[rng.integers(x.size, size=3)] = LARGEST_SAMPLE_VALUE, -LARGEST_SAMPLE_VALUE, 0
    if front_end.coding:
        x.flat[rng.integers(x.size)] = np.nan
    if front_end.coding.categories:
        x = x.reshape(rows, -1).astype(object)
        for column, names in front_end.coding.categories.items():
            x[:, column] = [pick(rng, [*names, "unseen"]) for _ in x]
    return x


def _check_meaning(model: Model, arrays: Arrays) -> None:
    """The model holds what the file does: no value has wrapped round, or been passed over."""
    saved = to_arrays(model)
    unused = {"version"} | ({"hold_out_accuracy"} if model.hold_out is None else set())
    for name in (saved.keys() & arrays.keys()) - unused:
        if f"{name}.npy" not in arrays:
            given = arrays[name].astype(float) if arrays[name].dtype.kind == "f" else arrays[name]
            assert str(saved[name].tolist()) == str(given.tolist()), name  # as text, NaN is NaN


def _images(model: Model) -> list[Image]:
    """Also that with its front end, unless the hop is too long for any core, or for its field."""
    own = (whole := model.image_for(None)).shape.front_end
    is_held = own and own.header["last_step"] <= HEADER_FIELDS["last_step"].max
    return [model.image, whole] if is_held else [model.image]


def _check_use(rng: Generator, model: Model, path: Path) -> None:
    for image in _images(model):
        assert type(image).decode(encoded := image.encode()).encode() == encoded
    as_json = bool(rng.integers(2))
    with redirect_stdout(out := io.StringIO()):
        run_info(Namespace(model=path, preset=pick(rng, [None, "tiny", "fit"]), json=as_json))
    assert out.getvalue().replace("\n", "").isprintable()
    assert not as_json or json.loads(out.getvalue())["inputs"] == model.inputs
    for text in c_driver.model_files(model, "own").values():
        # Users' text is only in strings, which hold nothing that could end them or a comment.
        assert text.isascii() and text.count("/*") == text.count("*/") == 1
        assert '"' not in re.sub(r'"([\w .]|\\[0-7]{3})*"', "", text)
    save_model(model, path)
    back = load_model(path)
    assert to_arrays(back)["version"] == VERSION
    np.testing.assert_equal(to_arrays(back), to_arrays(model))
    _check_same_answers(rng, model, back)


def _check_same_answers(rng: Generator, model: Model, other: Model) -> None:
    assert _images(model)[-1].encode() == _images(other)[-1].encode()
    if (samples := samples_for(rng, model)) is not None:
        model.image.shape.check_inputs(x := model.encode(samples))
        np.testing.assert_equal(other.encode(samples), x)
        answers = model.classify(samples)
        np.testing.assert_equal(asdict(other.classify(samples)), asdict(answers))
        if model.image.shape.kind.family.learns and not model.window_size:
            taught = [each.learn(samples, ["new"] * len(x))[0].image for each in (model, other)]
            assert taught[0].encode() == taught[1].encode()
