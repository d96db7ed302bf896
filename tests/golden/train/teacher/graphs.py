"""ONNX files for the tests. Importing this skips a test file if the extras are missing."""

import warnings

import numpy as np
import pytest

REASON = "needs the extras that `make accept` installs"
onnx, skl2onnx, torch = (
    pytest.importorskip(name, reason=REASON) for name in ("onnx", "skl2onnx", "torch")
)
node = onnx.helper.make_node


def by_hand(path, nodes, shape, constants, opset=17, kind=np.float32, inputs="x"):
    """A graph from `x` to `y`."""
    code = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(kind))
    arrays = {name: np.asarray(value) for name, value in constants.items()}
    graph = onnx.helper.make_graph(
        nodes,
        "net",
        [onnx.helper.make_tensor_value_info(name, code, shape) for name in inputs],
        [onnx.helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, None)],
        [
            onnx.numpy_helper.from_array(each.astype("f") if each.dtype == float else each, name)
            for name, each in arrays.items()
        ],
    )
    opsets = [onnx.helper.make_opsetid("", opset)]
    path.write_bytes(
        onnx.helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()
    )
    return path


def from_torch(path, net, shape, dynamo=False, **options):
    with warnings.catch_warnings(action="ignore"):
        example = (torch.zeros(shape),)
        torch.onnx.export(net.eval(), example, path, dynamo=dynamo, verbose=False, **options)
    return path


def from_sklearn(path, estimator, x, y, **options):
    with warnings.catch_warnings(action="ignore"):
        estimator.fit(x, y)
        model = skl2onnx.to_onnx(estimator, np.asarray(x[:1], "f"), options=options or None)
    path.write_bytes(model.SerializeToString())
    return path


def fitted(net, x, truth, epochs, rate=0.01):
    """By an ordinary loop."""
    samples = torch.utils.data.TensorDataset(torch.tensor(x).float(), torch.tensor(truth).long())
    loader = torch.utils.data.DataLoader(samples, 64, shuffle=True)
    optimiser = torch.optim.AdamW(net.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, epochs * len(loader))
    for _ in range(epochs):
        for batch, classes in loader:
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(net(batch), classes, label_smoothing=0.05).backward()
            optimiser.step()
            schedule.step()
    return net.eval()
