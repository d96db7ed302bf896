"""Dense and convolutional layers of City Block neurons."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ni1000.golden.quantise import quantise_records
from ni1000.golden.train.deep.layer import LEAST_VARIANCE, RECTIFIER_SPREAD
from ni1000.golden.train.front_end.fitting import CLIP_SIGMAS
from ni1000.golden.train.layers.network import WEIGHT_SIGMAS
from ni1000.golden.train.layers.product import square_scale
from ni1000.spec import formats
from ni1000.spec.arguments import as_integer, refusal
from ni1000.spec.errors import InputError
from ni1000.spec.formats import DEFAULT_BITS, MAX_BITS, MIN_BITS, Floats, largest_value
from ni1000.spec.layer_shape import MAX_ACTIVATIONS
from ni1000.spec.shape import MAX_INPUTS
from ni1000.torch.numbers import (
    as_array,
    by_channel,
    in_full_precision,
    to_lanes,
    track,
    with_slope,
)
from ni1000.torch.product import Pair, products

MOMENTUM = 0.1  # of the running moments, as in nn.BatchNorm2d
MOST_BIAS = 250  # leaves room in BIAS for the rectifier's corner


class Neurons(nn.Module):
    """Internal: an activation's argument, from products, batch normalisation and a bias.

    ``weight`` holds directions, as each neuron's weights are brought to one norm and then rounded.
    The backward pass is the dot product's.
    """

    axes: int  # of a sample, beside its channels

    def __init__(
        self,
        channels: int,
        neurons: int,
        kernel: Any,
        stride: Any,
        padding: Any,
        bits: int,
        distances: int,
    ) -> None:
        super().__init__()
        self.bits = as_integer("bits", bits, MIN_BITS, MAX_BITS)
        self.distances = as_integer("distances", distances, 1, 2)
        self.kernel, self.stride = self._pair("kernel_size", kernel), self._pair("stride", stride)
        self.same = self._is_same(padding)
        channels = as_integer("the number of inputs", channels, 1, MAX_INPUTS)
        neurons = as_integer("the number of outputs", neurons, 1, MAX_ACTIVATIONS)
        self.inputs = channels * math.prod(self.kernel)
        as_integer("the number of inputs of each neuron", self.inputs, 1, MAX_INPUTS)
        weight = torch.randn(neurons, channels, *self.kernel[2 - self.axes :])
        self.weight = nn.Parameter(weight / math.sqrt(3 * self.inputs))
        self.gain, self.bias = nn.Parameter(torch.ones(neurons)), nn.Parameter(torch.zeros(neurons))
        self.register_buffer("running_mean", torch.zeros(neurons))
        self.register_buffer("running_var", torch.ones(neurons))
        self.register_buffer("batches", torch.zeros((), dtype=torch.long))

    def forward(self, x: Tensor) -> Tensor:
        if x.dim() != 2 + self.axes or x.shape[1] != self.weight.shape[1]:
            wanted = " x ".join(["N", str(self.weight.shape[1]), *"HW"[2 - self.axes :]])
            raise InputError(f"{self} takes {wanted}, but got {' x '.join(map(str, x.shape))}")
        with in_full_precision(x.device):
            x, w = self._padded(to_lanes(x, self.bits)), self._planes(self.rounded_weights())
            exact = products(x.detach(), w.detach(), self.stride, self.bits, self.distances)
            if self.training:
                z = self._normalised(self._smooth(exact, x, w))
            else:
                z = with_slope(self._apply_gain(exact), lambda: self._frozen(exact, x, w))
        return z.reshape(*z.shape[:2], *z.shape[4 - self.axes :])

    def rounded_weights(self) -> Tensor:
        weight, limit = self.weight.float(), largest_value(self.bits)
        sigma = weight.flatten(1).square().mean(1).add(1e-30).sqrt()
        scaled = weight * (limit / WEIGHT_SIGMAS / sigma).view(-1, *[1] * (1 + self.axes))
        return with_slope(scaled.round().clamp(-limit, limit), lambda: scaled.clamp(-limit, limit))

    def line(self) -> tuple[Floats, Floats]:
        """The gain and the bias from a product to the output, with the normalisation folded in."""
        deviation = np.sqrt(as_array(self.running_var) + LEAST_VARIANCE)
        gain = RECTIFIER_SPREAD * as_array(self.gain) / deviation
        bias = RECTIFIER_SPREAD * as_array(self.bias) - gain * as_array(self.running_mean)
        # With few digits, the bias takes an activation's offset with no change in its rounding.
        return gain * self._scale, np.round(bias.clip(-MOST_BIAS, MOST_BIAS) * 2**20) / 2**20

    def extra_repr(self) -> str:
        sizes = [f"{self.weight.shape[1]}, {self.weight.shape[0]}"]
        if self.axes:
            sizes.append(f"kernel_size={self.kernel[-self.axes :]}")
            sizes.append(f"stride={self.stride[-self.axes :]}" + ", padding='same'" * self.same)
        return ", ".join([*sizes, f"bits={self.bits}, distances={self.distances}"])

    @property
    def _scale(self) -> float:
        """Gives a product a variance of 1, for independent inputs of the usual size."""
        sigmas = largest_value(self.bits) ** 2 / (CLIP_SIGMAS * WEIGHT_SIGMAS)
        return square_scale(self.inputs, self.distances) / (sigmas * math.sqrt(self.inputs))

    def _smooth(self, exact: Tensor, x: Tensor, w: Tensor) -> Tensor:
        factor = self._scale / square_scale(self.inputs, self.distances)
        scaled = exact.float() * self._scale
        return with_slope(scaled, lambda: functional.conv2d(x, w * factor, stride=self.stride))

    def _normalised(self, y: Tensor) -> Tensor:
        if y.numel() == y.shape[1]:  # as in an epoch's last batch: one sample has no variance
            return self._by_running_moments(y)
        self.batches += 1
        track(self.running_mean, self.running_var, y, (1 / self.batches).clamp(min=MOMENTUM))
        gain, bias = (RECTIFIER_SPREAD * each.float() for each in (self.gain, self.bias))
        return functional.batch_norm(y, None, None, gain, bias, True, eps=LEAST_VARIANCE)

    def _frozen(self, exact: Tensor, x: Tensor, w: Tensor) -> Tensor:
        return self._by_running_moments(self._smooth(exact, x, w))

    def _by_running_moments(self, y: Tensor) -> Tensor:
        gain = self.gain / (self.running_var + LEAST_VARIANCE).sqrt()
        z = (y - by_channel(self.running_mean, y)) * by_channel(gain, y) + by_channel(self.bias, y)
        return RECTIFIER_SPREAD * z.float()

    def _apply_gain(self, squares: Tensor) -> Tensor:
        records = quantise_records(*self.line())
        gain, shift, bias = (
            by_channel(torch.as_tensor(records[name], device=squares.device), squares)
            for name in ("gain", "shift", "bias")
        )
        narrowed = squares << formats.PRESHIFT >> shift
        narrowed = narrowed.clamp(formats.NARROWED.min, formats.NARROWED.max)
        return (bias + (gain * narrowed >> formats.GAIN.fraction)).float() / formats.BIAS.one

    def _planes(self, tensor: Tensor) -> Tensor:
        """With rows and columns, whatever the number of axes."""
        return tensor.reshape(*tensor.shape[:2], *[1] * (2 - self.axes), *tensor.shape[2:])

    def _padded(self, x: Tensor) -> Tensor:
        x, (tall, wide) = self._planes(x), self.kernel
        zeros = (wide - 1) // 2, wide // 2, (tall - 1) // 2, tall // 2
        return functional.pad(x, zeros) if self.same else x

    def _pair(self, name: str, sizes: Any) -> Pair:
        sizes = sizes if isinstance(sizes, Sequence) else [sizes] * self.axes
        if len(sizes) != self.axes:
            raise refusal(name, sizes, "one number" + ", or two" * (self.axes == 2))
        down, across = (1, 1, *(as_integer(name, n, 1, MAX_ACTIVATIONS) for n in sizes))[-2:]
        return down, across

    def _is_same(self, padding: Any) -> bool:
        """PyTorch's numbers of zeros are taken too, where they mean one of the two."""
        halves = [(size - 1) / 2 for size in self.kernel[2 - self.axes :]]
        zeros = [*padding] if isinstance(padding, tuple | list) else [padding] * self.axes
        if padding == "valid" or zeros == [0] * self.axes:
            return False
        if padding == "same" or zeros == halves:
            return True
        raise refusal("padding", padding, "'valid' or 'same', which are all that the core has")


class Dense(Neurons):
    """In place of ``nn.Linear`` and its batch normalisation."""

    axes = 0

    def __init__(
        self, in_features: int, out_features: int, *, bits: int = DEFAULT_BITS, distances: int = 2
    ) -> None:
        super().__init__(in_features, out_features, (), (), "valid", bits, distances)


class _Convolution(Neurons):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: int | Sequence[int],
        stride: int | Sequence[int] = 1,
        padding: str | int | Sequence[int] = "valid",
        *,
        bits: int = DEFAULT_BITS,
        distances: int = 2,
    ) -> None:
        super().__init__(in_channels, out_channels, kernel_size, stride, padding, bits, distances)


class Conv1d(_Convolution):
    """In place of ``nn.Conv1d`` and its batch normalisation."""

    axes = 1


class Conv2d(_Convolution):
    """In place of ``nn.Conv2d`` and its batch normalisation."""

    axes = 2
