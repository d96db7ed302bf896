"""The core's integers as tensors of reals.

Modules pass on an activation's distance from ``ACTIVATION_MIDDLE``, divided by ``UNIT``. That is a
power of two, so the reals are exact, and of the size that optimisers' defaults expect.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor

from ni1000.spec.formats import SIGMOID_OUTPUT, Floats, largest_value

UNIT = 64


def lane_step(bits: int) -> float:
    """What one step of a lane's input is worth."""
    return (SIGMOID_OUTPUT.one >> bits) / UNIT


def to_lanes(values: Tensor, bits: int) -> Tensor:
    exact, limit = values.float() / lane_step(bits), largest_value(bits)
    return with_slope(exact.floor().clamp(-limit, limit), lambda: exact)


def with_slope(exact: Tensor, smooth: Callable[[], Tensor]) -> Tensor:
    """The values of ``exact``, with the gradient of ``smooth()``."""
    if not torch.is_grad_enabled():
        return exact
    stand_in = smooth()
    return exact.detach() + (stand_in - stand_in.detach())


def in_full_precision(device: torch.device) -> AbstractContextManager[Any]:
    """Turns off any ``autocast``, whose 16 bits cannot hold a sum."""
    if not torch.amp.is_autocast_available(device.type):
        return nullcontext()
    return torch.autocast(device.type, enabled=False)


def as_array(tensor: Tensor) -> Floats:
    return tensor.detach().cpu().double().numpy()


def track(mean: Tensor, variance: Tensor, batch: Tensor, rate: Tensor | float) -> None:
    """Move each channel's running moments towards those of a batch of samples x channels x ..."""
    with torch.no_grad():
        axes = [0, *range(2, batch.dim())]
        own = batch.mean(axes, keepdim=True)
        spread, away = (batch - own).square().mean(axes), own.flatten() - mean
        variance += rate * (spread + (1 - rate) * away.square() - variance)
        mean += rate * away


def by_channel(values: Tensor, like: Tensor) -> Tensor:
    """A value for each channel, shaped to broadcast over a batch."""
    return values.view(-1, *[1] * (like.dim() - 2))
