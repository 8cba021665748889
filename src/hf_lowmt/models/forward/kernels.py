"""Attention, dropout and matrix products: torch's own on a GPU, and faster ones on a CPU."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from hf_lowmt.models.internals import HAS_ONEDNN_LINEAR, onednn_linear

# Added to the score of a hidden key. It is finite in float16, and its exponential is exactly 0.
HIDDEN = -1e4
# On rows shorter than a vector register, a CPU's softmax is several times slower.
_SHORTEST_SOFTMAX = 16
_PREFERS_ONEDNN = HAS_ONEDNN_LINEAR and torch.backends.cpu.get_cpu_capability() == "AVX512"
# oneDNN pays from this many multiplications on. It compiles for each shape, so rows are rounded up.
_LARGE_PRODUCT, _ROW_STEP = 2**21, 32


def attention_mask(is_visible: Tensor, dtype: torch.dtype) -> Tensor:
    """From (row, query, key) to what is added to the scores of every head."""
    mask = torch.where(is_visible, 0.0, HIDDEN).unsqueeze(1)
    # On a CPU, adding it also takes the scores to float32. A GPU's kernel needs that of the keys.
    return mask if mask.is_cpu else mask.to(dtype)


def attention(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, scale: float, rate: float = 0
) -> Tensor:
    """Attention over tensors of the form (row, head, position, size).

    Args:
        query: One for each position of the result.
        key: What the queries are compared with.
        value: One for each key.
        mask: From `attention_mask`.
        scale: Multiplies the scores before that.
        rate: Of dropout on the attention weights.
    """
    if not query.is_cpu:
        return fused_attention(query, key, value, mask, scale, rate)
    # The fused kernel is no faster in float32, and takes ten times as long in bf16.
    needs_gradient = query.requires_grad or key.requires_grad
    scores = _Scores.apply(query, key) if needs_gradient else query @ key.mT  # type: ignore[no-untyped-call]
    scores = scores * scale if mask is None else mask.add(scores, alpha=scale)
    if (width := scores.size(-1)) < _SHORTEST_SOFTMAX:
        scores = functional.pad(scores, (0, _SHORTEST_SOFTMAX - width), value=-torch.inf)
        weights = scores.softmax(-1)[..., :width]
    else:
        weights = scores.softmax(-1)
    return dropout(weights.to(value.dtype), rate) @ value


def fused_attention(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, scale: float, rate: float = 0
) -> Tensor:
    """`attention` as a GPU computes it."""
    return functional.scaled_dot_product_attention(query, key, value, mask, rate, scale=scale)


def dropout(states: Tensor, rate: float) -> Tensor:
    """Zero each of `states` with the probability `rate`, and scale up the others."""
    if not rate:
        return states
    if not states.is_cpu or rate >= 1 or torch.compiler.is_compiling():
        return functional.dropout(states, rate)
    # torch draws 64 bits for each value, one by one, where 16 are enough.
    bits = torch.empty(-(-states.numel() // 4), dtype=torch.int64).random_(-(2**63), None)
    draws = bits.view(torch.int16)[: states.numel()].view(states.shape)
    kept = torch.ge(draws, int(rate * 2**16) - 2**15, out=torch.empty_like(states))
    return (states * kept).mul_(1 / (1 - rate))


def linear(rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """`rows @ weight.T + bias`. On an AMD CPU with AVX-512, oneDNN is twice as fast as MKL."""
    if not (
        _PREFERS_ONEDNN
        and rows.is_cpu
        and not torch.is_grad_enabled()
        and rows.dtype == weight.dtype == torch.float32
        and len(rows) >= _ROW_STEP
        and len(rows) * weight.numel() >= _LARGE_PRODUCT
    ):
        return functional.linear(rows, weight, bias)
    padded = functional.pad(rows, (0, 0, 0, spare)) if (spare := -len(rows) % _ROW_STEP) else rows
    return onednn_linear(padded, weight, bias)[: len(rows)]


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
