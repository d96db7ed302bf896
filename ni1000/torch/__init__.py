"""City Block layers for PyTorch, and their export. docs/own-net.md describes them."""

from importlib.util import find_spec

if find_spec("torch") is None:
    raise ModuleNotFoundError(
        "ni1000.torch needs PyTorch: in ni1000's folder, run pip install '.[torch]'", name="torch"
    )

from ni1000.torch.activations import Mean, Rectifier, Sigmoid
from ni1000.torch.ends import Input, Output
from ni1000.torch.export import to_model
from ni1000.torch.layers import Conv1d, Conv2d, Dense

__all__ = [
    "Conv1d",
    "Conv2d",
    "Dense",
    "Input",
    "Mean",
    "Output",
    "Rectifier",
    "Sigmoid",
    "to_model",
]
