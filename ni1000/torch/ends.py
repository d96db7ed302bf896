"""The first and the last module of a net: the front end, and the output layer."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from ni1000.golden.float_mlp import FloatMlp
from ni1000.golden.quantise import output_layer, quantise_output
from ni1000.golden.train.front_end.fitting import CLIP_SIGMAS
from ni1000.spec import formats
from ni1000.spec.arguments import as_integer, refusal
from ni1000.spec.errors import InputError
from ni1000.spec.formats import DEFAULT_BITS, MAX_BITS, MIN_BITS, largest_value
from ni1000.spec.layer_shape import MAX_ACTIVATIONS
from ni1000.spec.shape import MAX_CLASSES, MAX_INPUTS
from ni1000.torch.numbers import (
    UNIT,
    as_array,
    by_channel,
    in_full_precision,
    lane_step,
    track,
    with_slope,
)

EXACT_TERMS = 512  # single precision holds any sum of this many products of 8 bits by 8
LEAST_SPREAD = 1e-6  # a channel that varies by less than this share of its mean is constant


class Input(nn.Module):
    """Centres, scales and rounds each channel, by its moments over all the training batches.

    ``shape`` is a sample's: features, or channels and steps, or channels, rows and columns.
    """

    def __init__(self, *shape: int, bits: int = DEFAULT_BITS) -> None:
        super().__init__()
        if not 1 <= len(shape) <= 3:
            raise refusal("the shape", shape, "1 to 3 sizes, as in Input(1, 28, 28)")
        self.shape = tuple(as_integer("a size of the shape", n, 1, MAX_ACTIVATIONS) for n in shape)
        as_integer("the size of the input", math.prod(self.shape), 1, MAX_ACTIVATIONS)
        self.bits = as_integer("bits", bits, MIN_BITS, MAX_BITS)
        self.register_buffer("running_mean", torch.zeros(self.shape[0]))
        self.register_buffer("running_var", torch.ones(self.shape[0]))
        self.register_buffer("samples", torch.zeros((), dtype=torch.long))

    def forward(self, x: Tensor) -> Tensor:
        if [n for n in x.shape[1:] if n != 1] != [n for n in self.shape if n != 1] or not x.dim():
            wanted, given = (" x ".join(map(str, each)) for each in (self.shape, x.shape))
            raise InputError(f"{self} takes N x {wanted}, but got {given}")
        x, limit = x.reshape(len(x), *self.shape), largest_value(self.bits)
        if self.training and len(x):
            self.samples += len(x)
            track(self.running_mean, self.running_var, x.float(), len(x) / self.samples)
        # The host scales in double precision, which Apple's GPUs lack.
        host = torch.device("cpu") if x.device.type == "mps" else x.device
        offset, scale = (by_channel(each, x) for each in self.scaling(host))
        scaled = ((x.to(host).double() - offset) * scale).clamp(-limit, limit)
        lanes = with_slope(scaled.round(), lambda: scaled).float().to(x.device)
        return lanes * lane_step(self.bits)

    def scaling(self, device: torch.device) -> tuple[Tensor, Tensor]:
        """Internal: each channel's offset and scale."""
        mean, spread = (each.to(device).double() for each in (self.running_mean, self.running_var))
        spread = spread.sqrt()
        scale = largest_value(self.bits) / CLIP_SIGMAS / spread
        return mean, torch.where(spread > LEAST_SPREAD * mean.abs(), scale, 0)

    def extra_repr(self) -> str:
        return f"{', '.join(map(str, self.shape))}, bits={self.bits}"


class Output(nn.Module):
    """The output layer: ``nn.Linear`` in training, and the core's rounded sums in evaluation."""

    def __init__(self, in_features: int, classes: int) -> None:
        super().__init__()
        in_features = as_integer("in_features", in_features, 1, MAX_INPUTS)
        plain = nn.Linear(in_features, as_integer("classes", classes, 2, MAX_CLASSES))
        self.weight, self.bias = plain.weight, plain.bias

    def forward(self, x: Tensor) -> Tensor:
        if x.shape[1:] != self.weight.shape[1:]:
            given = " x ".join(map(str, x.shape))
            raise InputError(f"{self} takes N x {self.weight.shape[1]}, but got {given}")
        if self.training:
            return self._plain(x)
        with in_full_precision(x.device):
            return with_slope(self._sums(x.detach()), lambda: self._plain(x).float())

    def realise(self, distances: int = 2) -> FloatMlp:
        """Internal: the layer as the quantiser takes it."""
        return output_layer(as_array(self.weight) / UNIT, as_array(self.bias), distances)

    def extra_repr(self) -> str:
        return f"{self.weight.shape[1]}, {self.weight.shape[0]}"

    def _plain(self, x: Tensor) -> Tensor:
        return functional.linear(x.to(self.weight.dtype), self.weight, self.bias)

    def _sums(self, x: Tensor) -> Tensor:
        weights, bias, shift = quantise_output(self.realise())
        rows = torch.as_tensor(weights.T, dtype=torch.float32, device=x.device)
        hidden = x.float() * UNIT + formats.ACTIVATION_MIDDLE
        parts = zip(hidden.split(EXACT_TERMS, 1), rows.split(EXACT_TERMS), strict=True)
        sums = sum(((a @ b).long() for a, b in parts), torch.as_tensor(bias, device=x.device))
        return sums.float() / (formats.SIGMOID_INPUT.one << shift)
