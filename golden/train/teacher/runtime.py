"""A classifier in ONNX Runtime."""

import math
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from joblib import cpu_count
from numpy.typing import NDArray

from ni1000.golden.lazy import Rows
from ni1000.golden.train.progress import Progress
from ni1000.golden.train.teacher.graph import NoChain, Node, Trace
from ni1000.spec.errors import InputError, ToolError
from ni1000.spec.formats import Floats
from ni1000.spec.shape import MAX_CLASSES
from ni1000.support.text import some

# ONNX Runtime reports its use to its maker, unless this is set before it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

try:
    import onnx
    import onnxruntime

    from ni1000.golden.train.teacher import allowance
    from ni1000.golden.train.teacher.onnx_file import read_model
except ModuleNotFoundError as missing:
    raise ToolError(
        f"a teacher needs {missing.name}: in ni1000's folder, run pip install '.[onnx]'"
    ) from missing

MOST_BATCH = 4096  # a larger size in the file is only that of the example it was exported with
BATCH_VALUES = 1 << 18
MOST_INPUT_VALUES = 1 << 25  # of a batch
MOST_TRACED_WEIGHTS = 1 << 25  # no chain of the core's layers has more
RETREAT = 16  # a batch that takes too much memory or time is made this many times smaller
GAP_OPERATORS = "Imputer|IsNaN|TreeEnsemble"
FATAL = 4  # ONNX Runtime's level of log messages; it raises its errors as well


class Teacher:
    """A classifier from an ONNX file.

    ``shape`` is that of one sample, with None for an axis of any size. It is None itself if the
    file does not say.
    """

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
            self.shape = tuple(sizes[self._has_batches :]) or None
            if self._batch and self._batch > MOST_BATCH:
                self._batch, tensor.shape.dim[0].dim_param = None, "samples"
            self._check_input(math.prod(filter(None, self.shape or ())))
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
        self, samples: Rows, prepare: Callable[[Any], Floats], step: Progress
    ) -> dict[str, Any]:
        """Each output that has a row for every sample, by its name, as samples x values."""
        values = samples.size // len(samples)
        size = self._batch or min(max(BATCH_VALUES // values, 1), MOST_BATCH)
        block = size * max(1, BATCH_VALUES // (size * values))
        names, parts = [each.name for each in self._session.get_outputs()], []
        with allowance.watching() as watch:
            for start in range(0, len(samples), block):
                x = prepare(samples[start : start + block])
                while len(x):
                    try:
                        parts.append(self._rows(x[:size], watch))
                        x = x[size:]
                    except (allowance.TooLarge, allowance.TooSlow):
                        if self._batch or len(x[:size]) == 1:
                            raise
                        size = max(len(x[:size]) // RETREAT, 1)
                step(f"{start / len(samples):.0%}")
        found = dict(zip(names, zip(*parts, strict=True), strict=True))
        return {
            name: np.concatenate(own)
            for name, own in found.items()
            if all(part is not None and part.shape[1:] == own[0].shape[1:] for part in own)
        }

    def trace(self, sample: Floats) -> Trace:
        graph, outputs = self._model.graph, len(self._model.graph.output)
        if sum(math.prod(each.dims) for each in graph.initializer) > MOST_TRACED_WEIGHTS:
            raise NoChain("it has too many weights")
        names = [name for node in graph.node for name in node.output if name]
        known = {each.name for each in graph.output}
        graph.output.extend(onnx.ValueInfoProto(name=n) for n in names if n not in known)
        try:
            session = _session(self._model)
        finally:
            del graph.output[outputs:]
        batch = self._as_batch(sample[None])
        values = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}
        try:
            with allowance.watching() as watch:
                values |= zip(names, _run(session, names, {self._input: batch}, watch), strict=True)
        except allowance.TooLarge as error:  # a plain run keeps fewer, so may still succeed
            raise NoChain("its tensors are too large") from error
        values[self._input] = batch
        return Trace([*map(_node, graph.node)], values, self._input, self._batch or 1)

    def _rows(self, x: Floats, watch: allowance.Watch) -> list[Any]:
        found = _run(self._session, None, {self._input: self._as_batch(x)}, watch)
        arrays = (np.asarray(each, None if hasattr(each, "shape") else object) for each in found)
        count = self._batch or len(x)
        rows = [
            each.reshape(count, -1)[: len(x)]
            if each.size and (self._batch == 1 or each.shape[:1] == (count,))
            else None
            for each in arrays
        ]
        # A wider output is not the classes, and keeping it for every sample could fill the memory.
        if (least := min((r.shape[1] for r in rows if r is not None), default=0)) > MAX_CLASSES:
            raise InputError(f"it has {least:,} outputs, but the most is {MAX_CLASSES:,}")
        return [None if r is None or r.shape[1] > MAX_CLASSES else r.copy() for r in rows]

    def _check_input(self, values: int) -> None:
        if (values := values * (self._batch or 1)) > MOST_INPUT_VALUES:
            raise InputError(
                f"its input has {values:,} values, and the limit is {MOST_INPUT_VALUES:,}: "
                "export it for smaller samples, or for a batch of any size"
            )

    def _as_batch(self, x: Floats) -> NDArray[Any]:
        self._check_input(x[0].size)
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
        return allowance.limited_session(model.SerializeToString(), options)
    except Exception as error:  # its errors have no common base
        is_new = re.search("IR version|official released", str(error))
        advice = "upgrade onnxruntime, or export for an older one" if is_new else "export it again"
        raise InputError(f"ONNX Runtime cannot load it ({_reason(error)}): {advice}") from error


def _run(
    session: Any, names: list[str] | None, inputs: dict[str, Any], watch: allowance.Watch
) -> list[Any]:
    try:
        return watch.run(session, names, inputs)
    except InputError:
        raise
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
