"""Finding the best few of many scores."""

import torch
from torch import Tensor

_BLOCK = 64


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
