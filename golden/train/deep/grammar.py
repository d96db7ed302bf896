"""From a ``--layers`` SPEC to the layers' shapes. docs/training.md gives the grammar."""

import math
import re
from dataclasses import replace

from ni1000.spec.arguments import as_integer, shown
from ni1000.spec.errors import InputError
from ni1000.spec.layer_shape import MAX_LAYERS, LayerShape, Pair
from ni1000.spec.shape import MAX_INPUTS
from ni1000.spec.volume import Volume

# Far beyond any preset. They keep a slip of the finger from taking all the host's memory.
MOST_WEIGHTS = 1 << 23
MOST_PATCH_VALUES = 1 << 22
MOST_PRODUCTS = 1 << 20

_NUMBER = r"[0-9]{1,20}"
_SIZE = rf"{_NUMBER}(?:x{_NUMBER})?"
_ENDINGS = r"(?P<endings>(?::[a-z]+)*)"
# Each word's pattern, and an example.
_ITEMS = {
    "conv": (
        rf"conv(?P<neurons>{_NUMBER}):(?P<kernel>{_SIZE})(?:/(?P<stride>{_SIZE}))?{_ENDINGS}",
        "conv16:5x5 or conv32:8/2, which give the filters, the kernel and any stride",
    ),
    "dense": (rf"dense(?P<neurons>{_NUMBER}){_ENDINGS}", "dense64 or dense64:sigmoid"),
    "pool": (rf"pool(?P<pool>{_SIZE})", "pool2 or pool2x1"),
    "mean": ("mean", "mean, with nothing after it"),
}


def items_of(spec: str) -> list[str]:
    """The items, in lower case, and with no spaces but those that part two numbers."""
    text = re.sub(r"(?<![0-9]) | (?![0-9])", "", " ".join(spec.lower().split()))
    return text.replace("\u00d7", "x").split(",")


def first_kernel(spec: str) -> int:
    """How many numbers the first item's kernel has: 0 if that item is no convolution."""
    found = re.fullmatch(_ITEMS["conv"][0], items_of(spec)[0])
    return len(found["kernel"].split("x")) if found else 0


def parse(spec: str, source: Volume) -> tuple[LayerShape, ...]:
    """The layers that a SPEC puts on ``source``. ``InputError`` names the item at fault."""
    layers: list[LayerShape] = []
    items, before = items_of(spec), ""
    for number, item in enumerate(items, start=1):
        try:
            word, parts = _read(item)
            if word in ("conv", "dense"):
                layers.append(_layer(layers[-1].output if layers else source, parts))
            elif before in ("conv", "dense") or (before, word) == ("pool", "mean"):
                layers[-1] = _pooled(layers[-1], parts["pool"]) if parts else _averaged(layers[-1])
            else:
                place = f"follows {before}" if before else "comes first"
                raise InputError(f"{word} must follow a convolution, but it {place}")
            if word != "mean" and not (items[number:] and re.match("pool|mean", items[number])):
                layers[-1] = replace(layers[-1], mean=False)
            _check_sizes(layers, is_last=number == len(items))
        except InputError as error:
            raise InputError(f"layers: item {number}, {shown(item)}: {error}") from error
        before = word
    return tuple(layers)


def _read(item: str) -> tuple[str, dict[str, str]]:
    if not item:
        raise InputError("it is empty; give auto, or a list such as conv16:5x5,pool2,dense64")
    word = re.split("[^a-z]", item)[0]
    if word not in _ITEMS:
        raise InputError("an item must be conv, dense, pool or mean, and auto must stand alone")
    pattern, example = _ITEMS[word]
    if not (found := re.fullmatch(pattern, item)):
        raise InputError(f"write it like {example}")
    return word, found.groupdict("")


def _layer(source: Volume, parts: dict[str, str]) -> LayerShape:
    endings, is_dense = parts["endings"].split(":")[1:], "kernel" not in parts
    allowed = ("sigmoid",) if is_dense else ("same", "sigmoid")
    for ending in endings:
        if ending not in allowed:
            raise InputError(f"it can end in :{' or :'.join(allowed)}, but not in :{ending[:20]}")
    sizes, same = (source.height, source.width), "same" in endings
    kernel = sizes if is_dense else _pair(parts["kernel"], sizes)
    if not same:
        _check_within("kernel", kernel, sizes)
    stride = _pair(parts.get("stride") or "1", sizes)
    _check_within("stride", stride, sizes)
    # LayerShape refuses too large an output, which a later pool may yet shrink. So the layer has
    # a mean for the time being, and `parse` removes that once the layer is complete.
    return LayerShape(
        source=source,
        neurons=int(parts["neurons"]),
        kernel=kernel,
        stride=stride,
        same=same,
        sigmoid="sigmoid" in endings,
        mean=True,
    )


def _pooled(layer: LayerShape, text: str) -> LayerShape:
    sizes = layer.grid.height, layer.grid.width
    _check_within("pool", pool := _pair(text, sizes), sizes)
    return replace(layer, pool=pool)


def _averaged(layer: LayerShape) -> LayerShape:
    return replace(layer, mean=True, mean_shift=mean_shift(layer.pooled.positions, layer.sigmoid))


def mean_shift(positions: int, sigmoid: bool = False) -> int:
    """A mean varies less than what it averages, so a rectifier's is about doubled."""
    doublings = math.log2(positions)
    return math.ceil(doublings) if sigmoid else max(round(doublings) - 1, 0)


def _pair(text: str, sizes: Pair) -> Pair:
    """One number serves each axis that has more than one position."""
    down, _, across = text.partition("x")
    if across:
        return int(down), int(across)
    return int(down) if sizes[0] > 1 else 1, int(down) if sizes[1] > 1 or sizes[0] == 1 else 1


def _check_within(name: str, pair: Pair, sizes: Pair) -> None:
    is_row = pair[0] == sizes[0] == 1
    given, room = (" x ".join(map(str, each[is_row:])) for each in (pair, sizes))
    if 0 in pair:
        raise InputError(f"the {name} is {given}, but must be at least 1")
    if pair[0] > sizes[0] or pair[1] > sizes[1]:
        raise InputError(f"the {name}, {given}, is larger than its input, {room}")


def _check_sizes(layers: list[LayerShape], is_last: bool) -> None:
    last = layers[-1]
    as_integer("the number of layers", len(layers), 1, MAX_LAYERS)
    as_integer("the number of inputs of each neuron", last.inputs, 1, MAX_INPUTS)
    weights = sum(each.neurons * each.inputs for each in layers)
    as_integer("the number of weights so far", weights, 1, MOST_WEIGHTS)
    as_integer("the number of products for a sample", last.grid.size, 1, MOST_PRODUCTS)
    values = last.grid.positions * last.inputs
    as_integer("the kernel's size times its positions", values, 1, MOST_PATCH_VALUES)
    if is_last:
        as_integer("the size of the last output", last.output.size, 1, MAX_INPUTS)
