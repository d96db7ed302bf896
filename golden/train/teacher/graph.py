"""An ONNX graph's nodes, and the path that a sample takes through them."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ni1000.spec.formats import Floats

PRODUCTS = ("Conv", "Gemm", "MatMul")
SHAPES = ("Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Identity", "Cast", "Dropout")
LINES = ("Add", "Sub", "Mul", "Div", "BatchNormalization", "Scaler")
POOLS = ("MaxPool", "AveragePool", "GlobalMaxPool", "GlobalAveragePool", "ReduceMax", "ReduceMean")


class Node(NamedTuple):
    operator: str
    inputs: list[str]
    outputs: list[str]
    attributes: dict[str, Any]


class Trace(NamedTuple):
    """A graph, with every value in it for one batch. So no shape or constant needs working out."""

    nodes: list[Node]
    values: dict[str, Any]
    input: str
    batch: int


class NoChain(Exception):
    """The message says why the core cannot have this graph's shape."""


def path_of(trace: Trace) -> Iterator[Node]:
    """From the input to the last product, and through any scaling of that."""
    users, varying, last = defaultdict(list), {trace.input}, None
    for node in trace.nodes:
        if (taken := varying.intersection(node.inputs)) and node.operator not in ("Shape", "Size"):
            for name in taken:
                users[name].append(node)
            varying.update(node.outputs)
            last = node if node.operator in PRODUCTS else last
    name, is_past = trace.input, False
    while len(users[name]) == 1:
        node = users[name][0]
        if sum(each in varying for each in node.inputs) > 1:
            break
        if is_past and node.operator not in (*SHAPES, *LINES):
            return
        yield node
        name, is_past = node.outputs[0], is_past or node is last
    if not is_past:
        raise NoChain("it has branches" if users[name] else "it has no output layer")


def line_of(node: Node, constants: list[Floats], is_first: bool, axes: int) -> tuple[Any, Any]:
    """The factor that one of ``LINES`` multiplies by, and what it then adds.

    A sample has this many ``axes``, and ``is_first`` among the node's inputs, or not.
    """
    if node.operator == "BatchNormalization":
        gain, bias, mean, variance = (each.reshape(-1, *[1] * (axes - 1)) for each in constants)
        scale = gain / np.sqrt(variance + node.attributes.get("epsilon", 1e-5))
        return scale, bias - mean * scale
    if node.operator == "Scaler":
        scale = np.array(node.attributes.get("scale", 1.0))
        return scale, -np.array(node.attributes.get("offset", 0.0)) * scale
    (constant,) = constants
    if node.operator == "Div" and not (is_first and constant.all()):
        raise NoChain("it divides by its input, or by zero")
    if node.operator in ("Mul", "Div"):
        return constant if node.operator == "Mul" else 1 / constant, 0.0
    if node.operator == "Add":
        return 1.0, constant
    return (1.0, -constant) if is_first else (-1.0, constant)
