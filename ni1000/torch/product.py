"""The integer model's ``product``, exactly, in tensor operations."""

import torch
from torch import Tensor
from torch.nn import functional

from ni1000.golden.layers.dense import product
from ni1000.spec.formats import largest_value

TABLE_VALUES = 1 << 22
PATCH_VALUES = 1 << 22

Pair = tuple[int, int]


def products(x: Tensor, w: Tensor, stride: Pair, bits: int, distances: int) -> Tensor:
    """Like ``conv2d(x, w)`` with no padding, for whole numbers. It gives 64-bit integers."""
    (neurons, _, tall, wide), limit = w.shape, largest_value(bits)
    patches = (x.nan_to_num() + limit).int().unfold(2, tall, stride[0]).unfold(3, wide, stride[1])
    patches = patches.permute(0, 2, 3, 1, 4, 5)  # samples x rows x columns x a kernel's axes
    w = w.flatten(1)
    both = torch.cat([w, -w if distances == 2 else torch.zeros_like(w[:1])])
    blocks = patches.split(max(1, PATCH_VALUES // (patches.shape[1:].numel() or 1)))
    found = torch.cat([_distances(block.flatten(3), both, limit) for block in blocks]).long()
    minus, plus = found[..., :neurons], found[..., neurons:]
    own = plus if distances == 2 else w.abs().sum(1).long()
    return product(minus, own, plus, distances).permute(0, 3, 1, 2)


def _distances(patches: Tensor, w: Tensor, limit: int) -> Tensor:
    """``sum(|w - x|)`` along the last axis of ``patches``, which hold ``x + limit``.

    An input has few values, so ``|w - x|`` is looked up for all the neurons at once. For long
    patches that is much faster than ``cdist``. Single precision is exact: no sum reaches 2**24.
    """
    inputs, values = w.shape[1], torch.arange(-limit, limit + 1, device=w.device, dtype=w.dtype)
    starts = torch.arange(inputs, device=w.device, dtype=patches.dtype) * len(values)
    rows, sums = (patches + starts).reshape(-1, inputs), []
    for some in w.split(max(1, TABLE_VALUES // (inputs * len(values)))):
        table = (some.T.contiguous()[:, None] - values[:, None]).abs_().flatten(0, 1)
        sums.append(functional.embedding_bag(rows, table, mode="sum"))
    return torch.cat(sums, 1).view(*patches.shape[:-1], len(w))
