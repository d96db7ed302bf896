"""A classifier in ONNX Runtime."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from joblib import cpu_count
from numpy.typing import NDArray

from ni1000.golden.train.progress import Progress
from ni1000.golden.train.teacher.graph import Node, Trace
from ni1000.spec.errors import InputError, ToolError
from ni1000.spec.formats import Floats
from ni1000.support.text import some

# ONNX Runtime reports its use to its maker, unless this is set before it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

try:
    import onnx
    import onnxruntime

    from ni1000.golden.train.teacher.onnx_file import read_model
except ModuleNotFoundError as missing:
    raise ToolError(
        f"a teacher needs {missing.name}: in ni1000's folder, run pip install '.[onnx]'"
    ) from missing

MOST_BATCH = 4096  # a larger size in the file is only that of the example it was exported with
BATCH_VALUES = 1 << 18
GAP_OPERATORS = "Imputer|IsNaN|TreeEnsemble"
FATAL = 4  # ONNX Runtime's level of log messages; it raises its errors as well

Sizes = tuple[int | None, ...]  # None where any size will do


class Teacher:
    """``shape`` is that of one sample, or None if the file does not say."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self.naming():
            self._model, self.files = read_model(path)
            source = _only_input(self._model.graph)
            self._input, tensor = source.name, source.type.tensor_type
            self._type = _number_type(tensor.elem_type)
            sizes = [size.dim_value if size.dim_value > 0 else None for size in tensor.shape.dim]
            self._has_batches = len(sizes) != 1
            self._batch = (sizes[0] if sizes else None) if self._has_batches else 1
            self.shape: Sizes | None = tuple(sizes[self._has_batches :]) or None
            if self._batch and self._batch > MOST_BATCH:
                self._batch, tensor.shape.dim[0].dim_param = None, "samples"
            del self._model.graph.value_info[:]  # these often keep the example's number of samples
            for output in self._model.graph.output:
                if output.type.HasField("tensor_type"):
                    output.type.tensor_type.ClearField("shape")
            self._session = _session(self._model)

    @property
    def takes_gaps(self) -> bool:
        """Whether it has its own rule for NaN. A rectifier may turn one into a finite number."""
        return any(re.match(GAP_OPERATORS, str(node.op_type)) for node in self._model.graph.node)

    @contextmanager
    def naming(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from error

    def ask(
        self, samples: NDArray[Any], prepare: Callable[[Any], Floats], step: Progress
    ) -> dict[str, Any]:
        """Each output that has a row for every sample: an array, or a list of dicts."""
        size = self._batch or min(max(BATCH_VALUES // samples[0].size, 1), MOST_BATCH)
        block = size * max(1, BATCH_VALUES // (size * samples[0].size))
        names, parts = [each.name for each in self._session.get_outputs()], []
        for start in range(0, len(samples), block):
            x = prepare(samples[start : start + block])
            parts += [self._rows(x[at : at + size]) for at in range(0, len(x), size)]
            step(f"{start / len(samples):.0%}")
        found = dict(zip(names, zip(*parts, strict=True), strict=True))
        return {
            name: np.concatenate(own)
            for name, own in found.items()
            if all(part is not None and part.shape[1:] == own[0].shape[1:] for part in own)
        }

    def trace(self, sample: Floats) -> Trace:
        graph, outputs = self._model.graph, len(self._model.graph.output)
        names = [name for node in graph.node for name in node.output if name]
        known = {each.name for each in graph.output}
        graph.output.extend(onnx.ValueInfoProto(name=n) for n in names if n not in known)
        try:
            session = _session(self._model)
        finally:
            del graph.output[outputs:]
        batch = self._as_batch(sample[None])
        values = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}
        values |= zip(names, _run(session, names, {self._input: batch}), strict=True)
        values[self._input] = batch
        return Trace([*map(_node, graph.node)], values, self._input, self._batch or 1)

    def _rows(self, x: Floats) -> list[Any]:
        found, count = _run(self._session, None, {self._input: self._as_batch(x)}), self._batch
        arrays = (np.asarray(each, None if hasattr(each, "shape") else object) for each in found)
        return [
            each.reshape(count or len(x), -1)[: len(x)]
            if each.size and (count == 1 or each.shape[:1] == (count or len(x),))
            else None
            for each in arrays
        ]

    def _as_batch(self, x: Floats) -> NDArray[Any]:
        if self._batch and len(x) < self._batch:
            x = x[np.arange(self._batch) % len(x)]
        if self._type.kind in "iu":
            x = np.rint(x).clip(np.iinfo(self._type).min, np.iinfo(self._type).max)
        with np.errstate(over="ignore"):
            return np.ascontiguousarray(x if self._has_batches else x[0], self._type)


def _only_input(graph: Any) -> Any:
    constants = {each.name for each in graph.initializer}
    inputs = [each for each in graph.input if each.name not in constants]
    names, advice = [str(each.name) for each in inputs], "export it to take a single array"
    if any("normalization" in name for name in names[1:]):  # tf2onnx leaves its constants out
        advice = "export it without its Normalization layer, and give that as --teacher-input"
    if len(inputs) != 1:
        raise InputError(f"it has {len(inputs)} inputs, {some(names)}, but must have one: {advice}")
    return inputs[0]


def _number_type(code: int) -> np.dtype[Any]:
    is_known = code in onnx.helper.get_all_tensor_dtypes()
    found = np.dtype(onnx.helper.tensor_dtype_to_np_dtype(code) if is_known else object)
    if found.kind not in "fiu":
        raise InputError("its input is not an array of numbers: export it to take float32")
    return found


def _session(model: Any) -> Any:
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = FATAL, cpu_count()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    try:
        return onnxruntime.InferenceSession(
            model.SerializeToString(), options, ["CPUExecutionProvider"], enable_fallback=False
        )
    except Exception as error:  # its errors have no common base
        is_new = re.search("IR version|official released", str(error))
        advice = "upgrade onnxruntime, or export for an older one" if is_new else "export it again"
        raise InputError(f"ONNX Runtime cannot load it ({_reason(error)}): {advice}") from error


def _run(session: Any, names: list[str] | None, inputs: dict[str, Any]) -> list[Any]:
    try:
        return session.run(names, inputs)
    except Exception as error:
        shape = " x ".join(map(str, next(iter(inputs.values())).shape))
        raise InputError(f"it fails on a batch of {shape}: {_reason(error)}") from error


def _reason(error: Exception) -> str:
    """The message, without its codes and its places in ONNX Runtime's source."""
    text = re.sub(r"^\[ONNXRuntimeError\] : \d+ : \w+ : ", "", " ".join(str(error).split()))
    text = re.sub(r"\S+\.(cc|h|cpp):\d+ .*?\)( const)?( \[with .*?\])? ", "", text)
    return text[:240].rstrip(". ")


def _node(node: Any) -> Node:
    simple = (each for each in node.attribute if each.type and not each.ref_attr_name)
    attributes = {each.name: onnx.helper.get_attribute_value(each) for each in simple}
    return Node(str(node.op_type), [*node.input], [*node.output], attributes)
