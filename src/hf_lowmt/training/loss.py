"""Label-smoothed cross-entropy, summed over tokens."""

from typing import Any

import torch
from torch import Tensor

from hf_lowmt.models.forward.weights import output_matrix

IGNORED_LABEL = -100
# Logits at a time: what a CPU's cache holds, and what keeps a GPU busy.
_CHUNK_LOGITS_ON_CPU = 2**22
_CHUNK_LOGITS_ON_GPU = 2**27
_FEWEST_CHUNK_ROWS = 512
# Of the output matrix, whose gradient is added up in parts so that it is never held twice.
_MATRIX_ROWS = 2**16


class _SummedCrossEntropy(torch.autograd.Function):
    """`cross_entropy(reduction="sum", label_smoothing=...)` with its gradient in closed form.

    Autograd builds four more tensors of the logits' size, a third of a small model's step.
    """

    @staticmethod
    def forward(ctx: Any, logits: Tensor, labels: Tensor, smoothing: float) -> Tensor:
        counted = (labels != IGNORED_LABEL).unsqueeze(1)
        labels = labels.clamp(min=0).unsqueeze(1)
        log_probabilities = logits.log_softmax(-1, dtype=torch.float32)
        ctx.save_for_backward(log_probabilities, labels, counted)
        ctx.smoothing = smoothing
        of_label = log_probabilities.gather(1, labels)
        of_any = log_probabilities.mean(1, keepdim=True)
        return -(((1 - smoothing) * of_label + smoothing * of_any) * counted).sum()

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, None, None]:
        log_probabilities, labels, counted = ctx.saved_tensors
        gradient = log_probabilities.exp_().sub_(ctx.smoothing / log_probabilities.size(1))
        gradient.scatter_add_(1, labels, gradient.new_full(labels.shape, ctx.smoothing - 1))
        return gradient.mul_(counted * upstream), None, None


class _OutputLayerLoss(torch.autograd.Function):
    """Takes the gradient as it goes, so that it holds only a chunk of the logits at a time."""

    @staticmethod
    def forward(
        ctx: Any,
        states: Tensor,
        matrix: Tensor,
        bias: Tensor | None,
        labels: Tensor,
        smoothing: float,
    ) -> Tensor:
        counted, vocabulary = (labels != IGNORED_LABEL).unsqueeze(1), len(matrix)
        states, weights, mean_row = (
            states * counted,
            output_matrix(matrix, states.dtype),
            matrix.mean(0),
        )
        # Smoothing pulls on all logits alike, so its part needs no pass over them.
        of_matrix, of_states, losses = None, [], []
        if ctx.needs_input_grad[1]:
            pull = states.sum(0, dtype=matrix.dtype) * (-smoothing / vocabulary)
            of_matrix = pull.repeat(vocabulary, 1)
        size = _chunk_rows(matrix)
        for rows, ids in zip(states.split(size), labels.clamp(min=0).split(size), strict=True):
            logits, mean_logit = rows @ weights.T, (rows * mean_row).sum(1)
            logits[:, vocabulary:].fill_(-torch.inf)
            if bias is not None:
                logits[:, :vocabulary].add_(bias)
                mean_logit += bias.mean()
            losses.append(_turn_into_gradient(logits, ids, mean_logit, smoothing))
            of_states.append(logits @ weights - smoothing * mean_row)
            if of_matrix is not None:
                for start in range(0, vocabulary, _MATRIX_ROWS):
                    part = of_matrix[start : start + _MATRIX_ROWS]
                    part += (logits[:, start : start + _MATRIX_ROWS].T @ rows)[: len(part)]
            del logits
        ctx.gradients = torch.cat(of_states) * counted, of_matrix
        return (torch.cat(losses) * counted.squeeze(1)).sum()

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        # Taken and scaled in place, so that one matrix of the vocabulary's size is enough.
        (of_states, of_matrix), ctx.gradients = ctx.gradients, None
        of_matrix = None if of_matrix is None else of_matrix.mul_(upstream)
        return of_states * upstream, of_matrix, None, None, None


def _turn_into_gradient(
    logits: Tensor, ids: Tensor, mean_logit: Tensor, smoothing: float
) -> Tensor:
    """Overwrite `logits` with their gradient, less the smoothing's, and return each row's loss."""
    # On a CPU, `scatter_` would convert the whole chunk from bf16 and back.
    at_label = torch.arange(len(ids), device=ids.device), ids
    label_logit = logits[at_label].float()
    # fp16 cannot hold a small probability, so there its logarithm is found from the highest.
    highest_logit = logits.amax(1).float() if logits.dtype == torch.float16 else None
    probabilities = torch.softmax(logits, 1, out=logits)
    of_label = probabilities[at_label].float()
    if highest_logit is None:
        log_probability = of_label.clamp(min=1e-37).log()
    else:
        log_probability = label_logit - highest_logit + probabilities.amax(1).float().log()
    probabilities[at_label] = (of_label - (1 - smoothing)).to(logits.dtype)
    return smoothing * (label_logit - mean_logit) - log_probability


def _chunk_rows(matrix: Tensor) -> int:
    logits = _CHUNK_LOGITS_ON_CPU if matrix.is_cpu else _CHUNK_LOGITS_ON_GPU
    return _FEWEST_CHUNK_ROWS * max(round(logits / len(matrix) / _FEWEST_CHUNK_ROWS), 1)


def output_layer_loss(
    states: Tensor, matrix: Tensor, bias: Tensor | None, labels: Tensor, smoothing: float
) -> Tensor:
    """The loss of the logits `states @ matrix.T + bias`, in the precision of `states`.

    Args:
        states: (token, width).
        matrix: (vocabulary, width).
        bias: It gets no gradient.
        labels: An id for each token, or `IGNORED_LABEL`.
        smoothing: The share of each label that is spread over the vocabulary.
    """
    summed: Tensor = _OutputLayerLoss.apply(  # type: ignore[no-untyped-call]
        states, matrix, bias, labels, smoothing
    )
    return summed


def logits_loss(logits: Tensor, labels: Tensor, smoothing: float) -> Tensor:
    """As `output_layer_loss`, for `logits` of the form (token, vocabulary)."""
    summed: Tensor = _SummedCrossEntropy.apply(  # type: ignore[no-untyped-call]
        logits, labels, smoothing
    )
    return summed
