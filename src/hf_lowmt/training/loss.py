"""Label-smoothed cross-entropy, normalised by the target tokens of a whole optimizer step."""

from typing import Any

import torch

IGNORED_LABEL = -100


class _SummedCrossEntropy(torch.autograd.Function):
    """`cross_entropy(reduction="sum", label_smoothing=...)` with its gradient in closed form.

    Autograd builds four more tensors of the logits' size, a third of a small model's step.
    """

    @staticmethod
    def forward(
        ctx: Any, logits: torch.Tensor, labels: torch.Tensor, smoothing: float
    ) -> torch.Tensor:
        counted = (labels != IGNORED_LABEL).unsqueeze(1)
        labels = labels.clamp(min=0).unsqueeze(1)
        log_probabilities = logits.log_softmax(-1, dtype=torch.float32)
        ctx.save_for_backward(log_probabilities, labels, counted)
        ctx.smoothing = smoothing
        of_label = log_probabilities.gather(1, labels)
        of_any = log_probabilities.mean(1, keepdim=True)
        return -(((1 - smoothing) * of_label + smoothing * of_any) * counted).sum()

    @staticmethod
    def backward(ctx: Any, upstream: torch.Tensor) -> tuple[torch.Tensor, None, None]:
        log_probabilities, labels, counted = ctx.saved_tensors
        gradient = log_probabilities.exp_().sub_(ctx.smoothing / log_probabilities.size(1))
        gradient.scatter_add_(1, labels, gradient.new_full(labels.shape, ctx.smoothing - 1))
        return gradient.mul_(counted * upstream), None, None


def token_loss(
    outputs: Any, labels: torch.Tensor, num_items_in_batch: torch.Tensor | int, *, smoothing: float
) -> torch.Tensor:
    """A Trainer's `compute_loss_func`.

    The models' own loss is a mean over one micro-batch, which Trainer then fails to divide:
    with four accumulation steps the stock gradient is four times too large.
    """
    summed: torch.Tensor = _SummedCrossEntropy.apply(  # type: ignore[no-untyped-call]
        outputs.logits.flatten(0, 1), labels.flatten(), smoothing
    )
    return summed / num_items_in_batch
