"""What a search finds."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor


class Hypothesis(NamedTuple):
    ids: list[int]
    """The start token, and what was written: up to the end token, or else the length limit."""
    log_probabilities: Sequence[float] = ()
    """Natural logarithms, one for each token after the start. A token that was forced has 0."""
    score: float = math.nan
    """Their sum, divided by their number to the power of the length penalty."""


class NotFiniteError(ArithmeticError):
    """The model gave NaN for a score."""


class Trellis:
    """Each token that a search has considered, with a link to the one before it.

    It stays on the device until the search ends. Node 0 is the start token of all sentences.
    """

    def __init__(self, start_token: int, device: torch.device) -> None:
        zero = torch.zeros(1, dtype=torch.long, device=device)
        self._steps = [(zero, zero + start_token, zero, zero.float(), zero - torch.inf)]
        self._nodes = 1

    def add(
        self, sentences: Tensor, tokens: Tensor, origins: Tensor, totals: Tensor, scores: Tensor
    ) -> Tensor:
        """Record one position's candidates, and return their nodes.

        Args:
            sentences: The number of each row's sentence. All else is (row, candidate).
            tokens: What each candidate writes.
            origins: The node that it continues.
            totals: The sum of the log-probabilities up to and with its token.
            scores: Its score if it is a finished hypothesis, and otherwise -inf.
        """
        owners = sentences.unsqueeze(1).expand_as(tokens)
        self._steps.append((owners, tokens, origins, totals, scores))
        first, self._nodes = self._nodes, self._nodes + tokens.numel()
        return torch.arange(first, self._nodes, device=tokens.device).view(tokens.shape)

    def best(self, sentences: int, count: int, *, is_scored: bool) -> list[list[Hypothesis]]:
        """Up to `count` finished hypotheses for each of so many `sentences`, best first."""
        owners, tokens, origins, totals, scores = (
            torch.cat([part.flatten() for part in column])
            for column in zip(*self._steps, strict=True)
        )
        if (totals.isnan() | totals.isposinf()).any():
            raise NotFiniteError
        ends = scores.isfinite().nonzero()[:, 0]
        ends = ends[scores[ends].argsort(descending=True, stable=True)]
        ends = ends[owners[ends].argsort(stable=True)]
        ranks = torch.arange(len(ends), device=ends.device)
        ends = ends[ranks - torch.searchsorted(owners[ends], owners[ends]) < count]
        # Backwards, so a short path is followed by node 0 again and again.
        nodes = [ends]
        for _ in range(len(self._steps) - 1):
            nodes.append(origins[nodes[-1]])
        paths = torch.stack(nodes, 1)
        lengths = paths.count_nonzero(1).tolist()
        ids = tokens[paths].cpu().numpy()
        hypotheses = [
            Hypothesis(row[length::-1].tolist()) for row, length in zip(ids, lengths, strict=True)
        ]
        if is_scored:
            values = (totals - totals[origins])[paths].cpu().numpy()
            hypotheses = [
                Hypothesis(plain.ids, row[len(plain.ids) - 2 :: -1].tolist(), score)
                for plain, row, score in zip(hypotheses, values, scores[ends].tolist(), strict=True)
            ]
        found: list[list[Hypothesis]] = [[] for _ in range(sentences)]
        for owner, hypothesis in zip(owners[ends].tolist(), hypotheses, strict=True):
            found[owner].append(hypothesis)
        return found
