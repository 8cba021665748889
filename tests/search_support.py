"""Comparing our own search with `generate`."""

from unittest.mock import patch

import pytest
import torch

from hf_lowmt.decoding.engine import Search
from hf_lowmt.decoding.transformers_engine import TransformersEngine

from support import sample

SPANISH = sample("test.spa_Latn")[:30]
INTO_ENGLISH = "spa_Latn", "eng_Latn"


def direction_of(processor):
    return ("eng_Latn", "fra_Latn") if processor.name == "generic" else INTO_ENGLISH


def searches_as_generate_does(model, processor, lines, **settings):
    """Asserts the same hypotheses and scores, and says whether our own search found them."""
    model.generation_config.update(**settings)
    engine, direction = TransformersEngine(model, processor, "fp32"), direction_of(processor)
    sources = lines if isinstance(lines[0], list) else processor.encode_sources(lines, direction)
    beams = engine.beams(Search())
    with patch.object(model, "generate", wraps=model.generate) as generate:
        outputs = engine.generate(sources, direction, Search())
        found = engine.n_best(sources, direction, Search(), beams)
    assert outputs == [best.ids for best, *_ in found]
    pad, ends = model.config.pad_token_id, torch.tensor(model.generation_config.eos_token_id)
    inputs = torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, sources)), True, pad)
    expected = model.eval().generate(
        inputs.to(model.device),
        attention_mask=inputs.ne(pad).to(model.device),
        num_return_sequences=beams,
        return_dict_in_generate=True,
        output_scores=True,
        **processor.forced_first_token(direction),
    )
    hypotheses = [hypothesis for row in found for hypothesis in row]
    for hypothesis, ids in zip(hypotheses, expected.sequences.cpu(), strict=True):
        is_end = torch.isin(ids[1:], ends).tolist()
        assert hypothesis.ids == ids[: is_end.index(True) + 2 if any(is_end) else None].tolist()
        assert len(hypothesis.log_probabilities) == len(hypothesis.ids) - 1
    if beams > 1:
        scores = [hypothesis.score for hypothesis in hypotheses]
        assert scores == pytest.approx(expected.sequences_scores.tolist(), rel=1e-3, abs=1e-4)
    return not generate.called
