"""The C front end, on models whose files have extreme values but still open."""

import re
from pathlib import Path

import numpy as np
from numpy.random import Generator

from ni1000.export import c_driver
from ni1000.golden import load_model
from ni1000.golden.front_end.encoding import read_samples
from ni1000.golden.front_end.features import extract
from ni1000.golden.front_end.samples import channels_last
from ni1000.golden.model import Model
from ni1000.spec.errors import InputError
from tests.fuzz import archives
from tests.fuzz.archives import Array
from tests.fuzz.cases import showing
from tests.fuzz.harness import compile_c, driver_folder, harness
from tests.fuzz.model_files import samples_for


def case(rng: Generator, folder: Path) -> str:
    program, model = harness(), _extreme_model(rng, folder / "model.npz")
    if (samples := samples_for(rng, model)) is None:
        return "too large"
    for name, text in (files := c_driver.model_files(model, "own")).items():
        (folder / name).write_text(text)
    compile_c(folder, "-I", driver_folder(), "-shared", "-fPIC", "own_model.c", "-o", "own.so")
    defined = dict(re.findall(r"#define OWN_MODEL_(\w+) (\d+)", files["own_model.h"]))
    sizes = [defined.get(name, 0) for name in ("RAW_VALUES", "STREAM_WORDS")]

    def vectors(command: str, rows: Array) -> list[int]:
        return program.call(command, *sizes, len(rows), *rows.astype(float)).values

    with showing(model.front_end):
        program.call("model", folder / "own.so")
        features, expected = _features(model, samples), model.encode(samples)
        if model.front_end.scaling:
            assert vectors("integers", features) == expected.ravel().tolist()
        if model.window_size:
            features, expected = features[: model.window_size].reshape(1, -1), expected[:1]
        assert features.shape[1] == int(defined["FEATURES"])
        assert vectors("scale", features) == expected.ravel().tolist()
        for column, names in model.front_end.coding.categories.items():
            fill = model.front_end.coding.fill[column]
            for index, name in enumerate(names):
                found = program.call("category", np.frombuffer(name.encode() + b"\0", "u1"), column)
                assert found.values == [index if name else fill]
    return "recordings" if model.window_size else "rows"


def _extreme_model(rng: Generator, path: Path) -> Model:
    arrays = archives.sound_arrays(rng)
    archives.write(path, arrays)
    model = load_model(path)
    for _ in range(8):
        archives.write(path, changed := archives.at_limits(rng, arrays))
        try:
            model, arrays = load_model(path), changed
        except InputError:
            continue
    return model


def _features(model: Model, samples: Array) -> Array:
    """The driver computes no features of images, and takes a category as its index."""
    front_end = model.front_end
    if model.window_size:
        return samples
    if front_end.channels_first:
        samples = channels_last(samples, front_end.sample_shape)
    values = read_samples(samples, front_end.sample_shape, front_end.coding)
    return extract(front_end.features, values)
