"""Three operations for which torch's usual kernel is slow at the sizes that a search has."""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

_HAS_WIDE_ONEDNN = (
    torch.backends.mkldnn.is_available()
    and torch.backends.cpu.get_cpu_capability() == "AVX512"
    and hasattr(torch.ops.mkldnn, "_linear_pointwise")
)
# oneDNN pays from this many multiplications on. It compiles for each shape, so rows are rounded up.
_LARGE_PRODUCT, _ROW_STEP = 2**21, 32
# On rows shorter than a vector register, a CPU's softmax is several times slower.
_SHORTEST_SOFTMAX = 16
_BLOCK = 64


def linear(module: nn.Module, states: Tensor) -> Tensor:
    """`module(states)`. On an AMD EPYC, oneDNN multiplies twice as fast as torch's default, MKL."""
    if not _suits_onednn(module, states):
        return module(states)  # type: ignore[no-any-return]
    rows = states.flatten(0, -2)
    padded = pad(rows, (0, 0, 0, spare)) if (spare := -len(rows) % _ROW_STEP) else rows
    product: Tensor = torch.ops.mkldnn._linear_pointwise(
        padded, module.weight, module.bias, "none", [], ""
    )
    return product[: len(rows)].view(*states.shape[:-1], -1)


def _suits_onednn(module: nn.Module, states: Tensor) -> bool:
    """An adapter or a hook computes more than the product, so such a module must be called."""
    return (
        _HAS_WIDE_ONEDNN
        and type(module) is nn.Linear
        and states.numel() >= _ROW_STEP * module.in_features
        and states.numel() * module.out_features >= _LARGE_PRODUCT
        and states.is_cpu
        and states.dtype == module.weight.dtype == torch.float32
        and not (module._forward_hooks or module._forward_pre_hooks)
    )


def dot_product_attention(
    queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None
) -> Tensor:
    """For few queries and small heads, two products beat `scaled_dot_product_attention`."""
    scores: Tensor = (queries * queries.shape[-1] ** -0.5) @ keys.mT
    if mask is not None:
        scores += mask
    if (width := scores.shape[-1]) >= _SHORTEST_SOFTMAX:
        return scores.softmax(-1) @ values
    padded = pad(scores, (0, _SHORTEST_SOFTMAX - width), value=-torch.inf)
    return padded.softmax(-1)[..., :width] @ values


def top(scores: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """`topk` of each row, or all of a row that is shorter.

    The best k lie in the k blocks with the highest maxima, and maxima are far cheaper.
    """
    count, width = scores.shape
    if width < 4 * k * _BLOCK:
        return scores.topk(min(k, width))
    _, blocks = scores.unfold(1, _BLOCK, _BLOCK).amax(2).topk(k, sorted=False)
    within = torch.arange(_BLOCK, device=scores.device)
    left_over = torch.arange(width - width % _BLOCK, width, device=scores.device).expand(count, -1)
    columns = torch.cat([(blocks[..., None] * _BLOCK + within).flatten(1), left_over], 1)
    best, places = scores.gather(1, columns).topk(k)
    return best, columns.gather(1, places)
