"""Attention and dropout: torch's own on a GPU, and faster ones on a CPU."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional


def attention(query: Tensor, key: Tensor, value: Tensor, mask: Tensor, rate: float) -> Tensor:
    """Of tensors (head, sentence, position, size). `mask` is added to each head's scores."""
    if query.device.type != "cpu":
        return fused_attention(query, key, value, mask, rate)
    # In bf16 on a CPU, the fused kernel takes ten times as long.
    scores = _Scores.apply(query, key)  # type: ignore[no-untyped-call]
    scores = mask.add(scores, alpha=query.size(-1) ** -0.5)
    return dropout(scores.softmax(-1).to(value.dtype), rate) @ value


def fused_attention(query: Tensor, key: Tensor, value: Tensor, mask: Tensor, rate: float) -> Tensor:
    query, key, value = (it.transpose(0, 1) for it in (query, key, value))
    mask = mask.unsqueeze(1).to(query.dtype)
    return functional.scaled_dot_product_attention(query, key, value, mask, rate).transpose(0, 1)


def dropout(states: Tensor, rate: float) -> Tensor:
    if states.device.type != "cpu" or not 0 < rate < 1 or torch.compiler.is_compiling():
        return functional.dropout(states, rate)
    # torch draws 64 bits for each value, one by one, where 16 are enough.
    bits = torch.empty(-(-states.numel() // 4), dtype=torch.int64).random_(-(2**63), None)
    draws = bits.view(torch.int16)[: states.numel()].view(states.shape)
    kept = torch.ge(draws, int(rate * 2**16) - 2**15, out=torch.empty_like(states))
    return (states * kept).mul_(1 / (1 - rate))


class _Scores(torch.autograd.Function):
    """`query @ key.mT`. Autograd's gradient of the key is transposed, and slow to copy."""

    @staticmethod
    def forward(ctx: Any, query: Tensor, key: Tensor) -> Tensor:
        ctx.save_for_backward(query, key)
        return query @ key.mT

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, Tensor]:
        query, key = ctx.saved_tensors
        return upstream @ key, upstream.mT @ query
