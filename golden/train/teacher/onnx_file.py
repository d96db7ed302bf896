"""Reading an ONNX file, with its external data, into memory."""

import logging
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import onnx
from google.protobuf.message import DecodeError, Message

from ni1000.spec.errors import InputError
from ni1000.support.text import some

log = logging.getLogger(__name__)

MAX_BYTES = 512 << 20  # of the file and its external data together
MAX_NODES = 20_000  # ONNX Runtime's time to load a graph grows faster than their number
LEAST_OPSET = 7  # ONNX Runtime's
EXPORT = "export the net to ONNX, as with torch.onnx.export or skl2onnx.to_onnx"
YOURSELF = "label the samples with it yourself, and train on those labels"
_OTHERS = {
    b"PK\x03\x04": "a zip archive, as PyTorch and Keras save their nets",
    b"\x80": "a pickle",
    b"\x89HDF": "an HDF5 file, as Keras saves its nets",
}


def read_model(path: Path) -> tuple[onnx.ModelProto, list[Path]]:
    """A model that needs no file, in an opset that ONNX Runtime takes, and the files it was in."""
    _check_size(path.stat().st_size)
    with path.open("rb") as file:
        contents = file.read(MAX_BYTES + 1)
    _check_size(len(contents))
    for start, what in _OTHERS.items():
        if contents.startswith(start):
            raise InputError(f"it is {what}, and not ONNX: {EXPORT}")
    if contents.startswith(b"version https://git-lfs"):
        raise InputError("it is a Git LFS pointer: fetch the file itself with git lfs pull")
    try:
        model = onnx.load_model_from_string(contents)
    except (DecodeError, ValueError):
        model = None
    if not (model and model.graph.node and model.opset_import):
        raise InputError(f"it is damaged, or is not ONNX: {EXPORT}")
    _check_nodes(model)
    files = _take_in_data(model, path.parent.resolve(), len(contents))
    return _with_usable_opset(model), [path, *files]


def _check_nodes(model: onnx.ModelProto) -> None:
    """Those of subgraphs count, and those of a function count for each call."""
    functions = {(each.domain, each.name, each.overload): each.node for each in model.functions}
    waiting, count = [model.graph.node], 0
    while waiting:
        if (count := count + len(nodes := waiting.pop())) > MAX_NODES:
            raise InputError(
                f"it has {count:,} nodes or more, and the limit is {MAX_NODES:,}: {YOURSELF}"
            )
        for node in nodes:
            waiting.append(functions.get((node.domain, node.op_type, node.overload), ()))
            waiting += [graph.node for each in node.attribute for graph in (each.g, *each.graphs)]


def _take_in_data(model: onnx.ModelProto, folder: Path, size: int) -> set[Path]:
    """Afterwards no tensor names a file, so ONNX Runtime opens none."""
    parts = [
        (tensor, *_place(tensor, folder))
        for tensor in _parts(model, onnx.TensorProto)
        if tensor.data_location == onnx.TensorProto.EXTERNAL
    ]
    # ONNX Runtime fills in a sparse tensor's zeros, at up to 8 bytes each.
    size += sum(8 * abs(math.prod(each.dims)) for each in _parts(model, onnx.SparseTensorProto))
    _check_size(size + sum(length for *_, length in parts))
    for tensor, path, offset, length in parts:
        with path.open("rb") as file:
            file.seek(offset)
            tensor.raw_data = file.read(length)
        tensor.data_location = onnx.TensorProto.DEFAULT
        del tensor.external_data[:]
    return {path for _, path, _, _ in parts}


def _place(tensor: onnx.TensorProto, folder: Path) -> tuple[Path, int, int]:
    """A tensor's file, offset and length."""
    entries = {entry.key: str(entry.value) for entry in tensor.external_data}
    name = entries.get("location", "")
    about = f"its external data, {some([name])},"
    try:
        path = (folder / name).resolve()
        offset, length = (int(entries.get(key, 0)) for key in ("offset", "length"))
    except (ValueError, RuntimeError) as error:  # a NUL in the name, or a loop of links
        raise InputError(f"{about} has a damaged name, offset or length") from error
    if not path.is_relative_to(folder):
        raise InputError(f"{about} lies outside its folder, so is not read: export it again")
    if not path.is_file():
        raise InputError(f"{about} is missing: keep the two files in one folder")
    rest = path.stat().st_size - offset
    if offset < 0 or not 0 <= length <= rest:
        raise InputError(f"{about} is too short: it is damaged, or is another net's")
    return path, offset, length if "length" in entries else rest


def _parts(message: Any, kind: type) -> Iterator[Any]:
    """At any depth, as attributes, subgraphs and functions may hold them too."""
    if isinstance(message, kind):
        yield message
    if isinstance(message, onnx.TensorProto):  # listing its fields would copy its data
        return
    for field, value in message.ListFields():
        if field.message_type:
            for each in [value] if isinstance(value, Message) else value:
                yield from _parts(each, kind)


def _with_usable_opset(model: onnx.ModelProto) -> onnx.ModelProto:
    versions = [each.version for each in model.opset_import if each.domain in ("", "ai.onnx")]
    # A graph of scikit-learn's operators alone may name any opset for the others.
    is_used = any(node.domain in ("", "ai.onnx") for node in model.graph.node)
    if not is_used or (opset := min(versions, default=LEAST_OPSET)) >= LEAST_OPSET:
        return model
    old = f"opset {opset}, which is too old for ONNX Runtime"
    try:
        converted = onnx.version_converter.convert_version(model, LEAST_OPSET)
    except Exception as error:  # its C++ raises many types
        raise InputError(f"it has {old}: export it again, with opset 13 or later") from error
    log.info("The teacher has %s, so is converted to opset %d", old, LEAST_OPSET)
    return converted


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"it has {size:,} bytes with any external data, so is over {MAX_BYTES >> 20} MiB, "
            f"which is the limit: {YOURSELF}"
        )
