"""The list of `--layers`, planned against a sample's shape."""

import re
from dataclasses import replace
from functools import cache
from pathlib import Path
from unittest.mock import sentinel

import numpy as np
from numpy.random import Generator

from ni1000.golden.front_end.coding import Coding
from ni1000.golden.train.deep.grammar import parse
from ni1000.golden.train.deep.plan import plan
from ni1000.golden.train.examples import Examples
from ni1000.spec.errors import InputError
from ni1000.spec.image import decode_shape, encode_shape
from ni1000.spec.kinds import Kind
from ni1000.spec.layer_shape import LayerShape
from ni1000.spec.layer_table import encode_table
from ni1000.spec.presets import PRESETS, explain_misfit
from ni1000.spec.volume import Volume
from tests import nets
from tests.fuzz.cases import showing
from tests.fuzz.text import SPACES, mistyped, refused
from tests.regression import tables
from tests.regression.stimulus import between, pick

Layers = tuple[LayerShape, ...]

SIDES = (1, 1, 2, 3, 3, 5, 8, 9, 12, 28, 64, 129, 181, 1000, 16384, 32768, 40000)
LARGE = (0, 30, 31, 255, 16384, 16385, 32768, 32769, 65536, 2**31, 2**63, 2**64, 10**20, 10**400)


def case(rng: Generator, folder: Path) -> str:
    if rng.random() < 0.1:
        return _a_sound_list_is_taken(rng)
    examples, kind = _examples(rng), pick(rng, list(Kind))
    spec = "auto" if rng.random() < 0.1 else _random_list(rng)
    spec = mistyped(rng, spec) if rng.random() < 0.3 else spec
    with showing((examples.sample_shape, examples.features, bool(examples.timeline), kind, spec)):
        try:
            planned, layers = plan(examples, spec, kind)
            width = planned.width  # which refuses a resize of a sample with four axes
        except InputError as error:
            return refused(error)
        _check_layers(layers, kind)
        assert layers[0].source.size == width or planned.is_table
        if "".join(spec.lower().split()) == "auto":
            return "auto"
        _check_meaning(spec, layers)
        assert plan(examples, _respelled(rng, spec), kind)[1] == layers
        return "planned"


def _a_sound_list_is_taken(rng: Generator) -> str:
    layers = nets.random_shape(rng, PRESETS["deep"], Kind.CITYBLOCK).layers
    with showing((layers[0].source, spec := _respelled(rng, _text(layers)))):
        assert _work(parse(spec, layers[0].source)) == _work(layers)
    return "sound"


def _examples(rng: Generator) -> Examples:
    """Tables, signals, images and windows, of shapes that training's intake lets through."""
    shape = tuple(
        pick(rng, SIDES[: between(rng, 8, len(SIDES))]) for _ in range(rng.integers(1, 5))
    )
    if np.prod(shape, dtype=float) > 2e5:
        return _examples(rng)
    samples = _noise()[: 2 * np.prod(shape)].reshape(2, *shape)
    examples = Examples(samples, np.arange(2), ("a", "b"), "raw", 2, shape)
    if examples.is_table:
        categories = {0: ("x",)} if rng.random() < 0.2 else {}
        return replace(
            examples, coding=Coding(fill=np.zeros(examples.width), categories=categories)
        )
    if len(shape) == 2 and rng.random() < 0.2:
        return replace(examples, timeline=sentinel.timeline)
    sizes = f"{pick(rng, SIDES)}x{pick(rng, SIDES)}"
    others = {2: ["gradient", sizes], 3: [sizes]}.get(len(shape), [])
    return replace(examples, features=pick(rng, ["raw"] * 4 + others))


@cache
def _noise() -> np.ndarray:
    return np.random.default_rng(0).integers(256, size=400_000, dtype=np.uint8)


def _random_list(rng: Generator) -> str:
    def number(usual: int) -> str:
        value = pick(rng, LARGE) if rng.random() < 0.03 else between(rng, 1, usual)
        return "0" * (rng.random() < 0.02) + str(value)

    def size(usual: int) -> str:
        return "x".join(number(usual) for _ in range(pick(rng, [1, 1, 2])))

    def maybe(text: str, chance: float = 0.3) -> str:
        return text * (rng.random() < chance)

    def item() -> str:
        conv = f"conv{number(20)}:{size(4)}" + maybe(f"/{size(2)}") + maybe(":same", 0.5)
        text = pick(rng, [conv, conv, f"dense{number(70)}"]) + maybe(":sigmoid")
        return text + maybe(f",pool{size(2)}") + maybe(",mean", 0.2)

    items = ",".join(item() for _ in range(pick(rng, [1, 1, 2, 3]))).split(",")
    items += ["dense2"] * pick(rng, [0] * 20 + [28, 29, 30])
    return ",".join(rng.permutation(items) if rng.random() < 0.1 else items)


def _respelled(rng: Generator, spec: str) -> str:
    """Case and spaces do not matter, but for a space within a number."""
    parts = re.findall(r"[0-9]+|.", spec, re.DOTALL)
    return "".join(
        pick(rng, ["", "", pick(rng, SPACES)]) + pick(rng, [part, part.upper()]) for part in parts
    )


def _text(layers: Layers) -> str:
    return ",".join(map(str, layers))


def _work(layers: Layers) -> list[object]:
    """What the layers compute. A stride with nowhere to go, for one, makes no difference."""

    def steps(each: LayerShape) -> list[int]:
        sizes = each.grid.height, each.grid.width
        return [stride * (size > 1) for stride, size in zip(each.stride, sizes, strict=True)]

    return [
        (each.source, each.kernel, each.padding, steps(each), each.pool, each.output, each.sigmoid)
        for each in layers
    ]


def _check_layers(layers: Layers, kind: Kind) -> None:
    """They make a model, their sizes are the protocol's, and they come back from both forms."""
    shape = nets.net_shape(layers, kind)
    explain_misfit(PRESETS["deep"], shape)
    assert decode_shape(encode_shape(shape)) == shape
    rows = encode_table(layers)[4:].reshape(-1, 8).tolist()
    for layer, row in zip(layers, rows, strict=True):
        assert Volume(*tables.output_of([*vars(layer.source).values()], row)) == layer.output
    again = parse(_text(layers), layers[0].source)
    assert (_text(again), _work(again)) == (_text(layers), _work(layers))


def _check_meaning(spec: str, layers: Layers) -> None:
    """Each layer has what its items say, and nothing in the text was passed over."""
    text = "".join(spec.lower().replace("\xd7", "x").split())
    assert re.fullmatch("[a-z0-9,:/]+", text) and not re.search(r"\d\s+\d", spec)
    for layer, own in zip(layers, re.split(",(?=conv|dense)", text), strict=True):
        flags = [word in own for word in ("same", "sigmoid", "mean")]
        assert flags == [layer.same, layer.sigmoid, layer.mean]
        assert int(re.findall(r"\d+", own)[0]) == layer.neurons
        assert own.startswith("conv") or layer.inputs == layer.source.size
        for mark, pair in ((":", layer.kernel), ("/", layer.stride), ("pool", layer.pool)):
            if not (found := re.search(rf"{mark}(\d+)(?:x(\d+))?", own)):
                assert pair == (1, 1) or mark == ":"
            elif found[2]:
                assert pair == (int(found[1]), int(found[2]))
            else:
                assert {int(found[1])} <= set(pair) <= {int(found[1]), 1}
