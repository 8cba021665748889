"""Checking a conversion against transformers: a wrong one loads and runs without any error."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

import torch
from transformers import PreTrainedModel

from hf_lowmt.decoding.ctranslate.conversion import suppressed_ids
from hf_lowmt.decoding.ctranslate.engine import CTranslate2Engine
from hf_lowmt.decoding.engine import Search
from hf_lowmt.errors import InputError
from hf_lowmt.models.families.processor import Processor, Rows
from hf_lowmt.text.languages import Direction

_TOKENS = 24
_MADE_UP_LENGTHS = range(2, 18, 2)
# In natural logarithms. Rounding moves a log-probability by far less, and a fault by far more.
_TOLERANCE = 0.02


@dataclass(frozen=True)
class Parity:
    sentences: int
    same: int
    """Those of which transformers would have chosen every token too."""
    largest_gap: float
    """Between the two engines' log-probabilities of a token."""

    def require(self) -> None:
        if self.same < self.sentences or not self.largest_gap <= _TOLERANCE:
            raise InputError(
                f"CTranslate2 does not translate as this model does ({self}); use it with the "
                "transformers engine"
            )

    def __str__(self) -> str:
        return (
            f"{self.same} of {self.sentences} greedy translations are the same, and "
            f"log-probabilities differ by at most {self.largest_gap:.2g}"
        )


def compare(model: PreTrainedModel, engine: CTranslate2Engine, lines: Sequence[str] = ()) -> Parity:
    """On `lines`, or else on random tokens of the vocabulary, which need no language."""
    processor, direction = engine.processor, _any_direction(engine.processor)
    encoded = processor.encode_sources(list(lines or _made_up(processor)), direction)
    sources = [ids[: engine.max_length] for ids in encoded]
    plain = copy.copy(engine)
    plain.generation = copy.deepcopy(engine.generation)
    plain.generation.max_length = engine.max_length if lines else min(_TOKENS, engine.max_length)
    plain.generation.repetition_penalty = plain.generation.no_repeat_ngram_size = None
    outputs = plain.generate(sources, direction, Search(num_beams=1))
    is_forced = bool(
        processor.forced_first_token(direction) or plain.generation.forced_bos_token_id
    )
    same, gaps = 0, []
    for source, output, theirs in zip(
        sources, outputs, _scores(engine, sources, outputs), strict=True
    ):
        chosen, best = _log_probabilities(model, source, output)
        same += bool((best - chosen)[int(is_forced) :].le(_TOLERANCE).all())
        gaps.append((chosen[: len(theirs)] - torch.tensor(theirs)).abs())
    return Parity(len(sources), same, float(torch.cat(gaps).max()))


def _scores(engine: CTranslate2Engine, sources: Rows, outputs: Rows) -> list[list[float]]:
    # CTranslate2 scores an end token after the given ones, for which the model needs a position.
    return engine.log_probabilities(sources, [ids[: engine.max_length - 1] for ids in outputs])


@torch.no_grad()
def _log_probabilities(
    model: PreTrainedModel, source: list[int], output: list[int]
) -> tuple[torch.Tensor, torch.Tensor]:
    """At each place, of the output's token and of the most likely one."""
    inputs = torch.tensor([source])
    read = torch.tensor([[model.config.decoder_start_token_id, *output[1:-1]]])
    logits = model(inputs, torch.ones_like(inputs), decoder_input_ids=read).logits[0]
    logits[:, suppressed_ids(model)] = -torch.inf
    scores = logits.log_softmax(-1)
    return scores[range(len(scores)), output[1:]], scores.max(-1).values


def _made_up(processor: Processor) -> list[str]:
    vocabulary, generator = processor.vocabularies["source"], Random(0)
    ids = sorted(vocabulary.ids.values())
    return vocabulary.decode([generator.choices(ids, k=length) for length in _MADE_UP_LENGTHS])


def _any_direction(processor: Processor) -> Direction:
    """A checkpoint from elsewhere finds a tag by its own name for the language too."""
    name = next(iter(processor.tags), "")
    return processor.record.directions[0] if processor.record.directions else (name, name)
