"""What follows a layer's neurons: its activation, and any mean."""

import torch
from torch import Tensor, nn

from ni1000.golden.train.deep.grammar import mean_shift
from ni1000.golden.train.deep.layer import CORNER
from ni1000.spec import formats
from ni1000.spec.errors import InputError
from ni1000.spec.formats import ACTIVATION_MIDDLE, SIGMOID_INPUT, SIGMOID_OUTPUT
from ni1000.torch.numbers import UNIT, with_slope


class Rectifier(nn.Module):
    """The core's rectifier. It gives -0.625 for any argument up to 0, and saturates near 2."""

    def forward(self, z: Tensor) -> Tensor:
        argument = (z.float() * SIGMOID_INPUT.one).clamp(0, SIGMOID_INPUT.max - CORNER)
        line = (argument + CORNER) / 2**formats.RECTIFIER_SHIFT
        return with_slope(line.floor(), lambda: line) / UNIT


class Sigmoid(nn.Module):
    """The core's sigmoid table, which runs from -2 to nearly 2."""

    def __init__(self) -> None:
        super().__init__()
        table = torch.as_tensor(formats.sigmoid_table() - ACTIVATION_MIDDLE)
        self.register_buffer("table", table, persistent=False)

    def forward(self, z: Tensor) -> Tensor:
        argument = (z.float() * SIGMOID_INPUT.one).round().long()
        rows = argument.clamp(SIGMOID_INPUT.min, SIGMOID_INPUT.max) - SIGMOID_INPUT.min
        hidden = self.table[rows].float()
        return with_slope(hidden, lambda: z.float().sigmoid() * SIGMOID_OUTPUT.one) / UNIT


class Mean(nn.Module):
    """About twice each channel's mean over all positions, as samples x channels."""

    def forward(self, x: Tensor) -> Tensor:
        if x.dim() < 3:
            raise InputError("Mean takes a convolution's positions, but got none")
        shift = mean_shift(x.shape[2:].numel())
        total = (x.float() * UNIT).flatten(2).sum(2) / 2**shift
        total = total.clamp(formats.MEAN.min, formats.MEAN.max)
        return with_slope(total.floor(), lambda: total) / UNIT
