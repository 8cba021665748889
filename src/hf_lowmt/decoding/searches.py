"""Greedy search, sampling and beam search, which spend nothing on a sentence that has ended."""

from typing import NamedTuple

import torch
from torch import Tensor

from hf_lowmt.decoding.kernels import top
from hf_lowmt.decoding.rules import Rules
from hf_lowmt.decoding.stepping import Stepper
from hf_lowmt.models.families.base import Rows

_UNWRITTEN = -1


def run_search(stepper: Stepper, rules: Rules) -> Rows:
    """Each output has the start token, and the end token unless it reached the limit."""
    outputs = stepper.sentences.new_full((len(stepper.sentences), rules.max_length), _UNWRITTEN)
    outputs[:, 0] = rules.decoder_start_token_id
    (_follow_one_path if rules.num_beams == 1 else _follow_beams)(stepper, rules, outputs)
    lengths = outputs.ne(_UNWRITTEN).sum(1).tolist()
    return [ids[:length] for ids, length in zip(outputs.tolist(), lengths, strict=True)]


def _follow_one_path(stepper: Stepper, rules: Rules, outputs: Tensor) -> None:
    tokens = outputs[:, :1]
    for length in range(1, rules.max_length):
        logits = rules.constrained(stepper.step(tokens), length)[:, 0]
        tokens = _drawn(logits, rules.top_k) if rules.do_sample else top(logits, 1)[1]
        outputs[stepper.sentences, length] = tokens[:, 0]
        tokens = tokens[stepper.keep(tokens[:, 0] != rules.eos_token_id)]
        if not len(tokens):
            return


def _drawn(logits: Tensor, top_k: int) -> Tensor:
    if top_k:
        best, tokens = top(logits, top_k)
        return tokens.gather(1, _drawn(best, 0))
    # One random number a row, where `multinomial` takes one a token. It is never 0, at which a
    # suppressed first token would be found.
    cumulative = logits.softmax(1).cumsum(1)
    total = cumulative[:, -1:]
    return torch.searchsorted(cumulative, total * (1 - torch.rand_like(total)))


class _Beams(NamedTuple):
    """Each is laid out as (sentence, beam), with a sentence's best beam first."""

    paths: Tensor
    scores: Tensor
    parents: Tensor

    def extended(self, log_probabilities: Tensor, count: int) -> "_Beams":
        """The best `count` ways to add a token."""
        vocabulary = log_probabilities.shape[2]
        scores, chosen = top(log_probabilities.add_(self.scores[..., None]).flatten(1), count)
        parents, tokens = chosen // vocabulary, chosen % vocabulary
        paths = self.paths.take_along_dim(parents[..., None], 1)
        return _Beams(torch.cat([paths, tokens[..., None]], 2), scores, parents)


def _follow_beams(stepper: Stepper, rules: Rules, outputs: Tensor) -> None:
    """The search of `generate`, which starts here from one beam, since all would be alike."""
    width, zeros = rules.num_beams, torch.zeros_like(outputs[:, :1])
    beams = _Beams(outputs[:, None, :1], zeros.float(), zeros)
    finished = beams.scores.new_full((len(outputs), width), -torch.inf)
    for length in range(1, rules.max_length):
        logits = stepper.step(beams.paths[..., -1], beams.parents)
        # Twice the width, so that enough are left even if each beam ends.
        paths, scores, parents = beams.extended(
            rules.constrained(logits.log_softmax(2), length), 2 * width
        )
        ends = (paths[..., -1] == rules.eos_token_id) | (length + 1 == rules.max_length)

        # An end counts only if it is among the best `width`. Only the very best needs its path.
        final = rules.penalised(scores, length).where(ends, -torch.inf)[:, :width]
        best, beam = final.max(1)
        improved = (best > finished[:, 0]).nonzero()[:, 0]
        outputs[stepper.sentences[improved], : length + 1] = paths[improved, beam[improved]]
        finished, _ = top(torch.cat([finished, final], 1), width)

        scores, running = top(scores.masked_fill(ends, -torch.inf), width)
        kept = stepper.keep(rules.can_improve(scores[:, 0], finished[:, -1], length))
        if not len(kept):
            return
        chosen = kept[:, None], running[kept]
        beams, finished = _Beams(paths[chosen], scores[kept], parents[chosen]), finished[kept]
