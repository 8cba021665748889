"""Label-smoothed cross-entropy, normalised by the target tokens of a whole optimizer step."""

from typing import Any

import torch

IGNORED_LABEL = -100
# Logits at a time: what a CPU's cache holds, and what keeps a GPU busy.
_CHUNK_LOGITS_ON_CPU = 2**22
_CHUNK_LOGITS_ON_GPU = 2**27
_FEWEST_CHUNK_ROWS = 512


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


class _OutputLayerLoss(torch.autograd.Function):
    """Takes the gradient as it goes, so that it holds only a chunk of the logits at a time."""

    @staticmethod
    def forward(
        ctx: Any, states: torch.Tensor, table: torch.Tensor, labels: torch.Tensor, smoothing: float
    ) -> torch.Tensor:
        counted = (labels != IGNORED_LABEL).unsqueeze(1)
        states, weights, mean_row = states * counted, table.to(states.dtype), table.mean(0)
        # Smoothing pulls on all logits alike, so its part needs no pass over them.
        of_table, of_states, losses = None, [], []
        if ctx.needs_input_grad[1]:
            pull = states.sum(0, dtype=table.dtype) * (-smoothing / len(table))
            of_table = pull.repeat(len(table), 1)
        size = _chunk_rows(table)
        for rows, ids in zip(states.split(size), labels.clamp(min=0).split(size), strict=True):
            # On a CPU, `scatter_` would convert the whole chunk from bf16 and back.
            at_label = torch.arange(len(ids), device=ids.device), ids
            logits = rows @ weights.T
            gradient = logits.softmax(1, dtype=logits.dtype)
            of_label = gradient[at_label].float()
            above_mean = logits[at_label] - (rows * mean_row).sum(1)
            losses.append(smoothing * above_mean - of_label.clamp(min=1e-37).log())
            gradient[at_label] = (of_label - (1 - smoothing)).to(gradient.dtype)
            of_states.append(gradient @ weights - smoothing * mean_row)
            if of_table is not None:
                of_table += gradient.T @ rows
        ctx.save_for_backward(torch.cat(of_states) * counted, of_table)
        return (torch.cat(losses) * counted.squeeze(1)).sum()

    @staticmethod
    def backward(ctx: Any, upstream: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        return *(it if it is None else it * upstream for it in ctx.saved_tensors), None, None


def _chunk_rows(table: torch.Tensor) -> int:
    logits = _CHUNK_LOGITS_ON_CPU if table.device.type == "cpu" else _CHUNK_LOGITS_ON_GPU
    return _FEWEST_CHUNK_ROWS * max(round(logits / len(table) / _FEWEST_CHUNK_ROWS), 1)


def output_layer_loss(
    states: torch.Tensor, table: torch.Tensor, labels: torch.Tensor, smoothing: float
) -> torch.Tensor:
    """The summed loss of the logits `states @ table.T`, in the precision of `states`."""
    summed: torch.Tensor = _OutputLayerLoss.apply(  # type: ignore[no-untyped-call]
        states, table, labels, smoothing
    )
    return summed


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
