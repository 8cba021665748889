"""Writing a loaded model in CTranslate2's format, with the ids and the start token of our own."""

import copy
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

import torch
from transformers import PreTrainedModel

from hf_lowmt.errors import InputError
from hf_lowmt.models.embeddings import stacks_of
from hf_lowmt.models.families.processor import Processor
from hf_lowmt.text.languages import SIDES, Side

Quantization = Literal["float32", "float16", "int8"]

# CTranslate2's own loader for Marian removes the last token, which it takes for <pad>, and starts
# the decoder from zeros. That is wrong once tokens are added or the row has moved in training.
_LOADERS = {"m2m_100": "M2M100Loader", "marian": "BartLoader", "t5": "T5Loader", "mt5": "MT5Loader"}
_NEVER = -1e4


def require_ctranslate2() -> None:
    if not find_spec("ctranslate2"):
        raise InputError("this needs CTranslate2: pip install 'hf-lowmt[ctranslate2]'")


def can_convert(processor: Processor) -> bool:
    return processor.config.get("model_type") in _LOADERS


def tokens_of(processor: Processor, side: Side) -> list[str]:
    """A name for each row of the model, in the order of the ids."""
    names = {at: token for token, at in processor.vocabularies[side].ids.items()}
    return [names.get(at, f"<spare row {at}>") for at in range(processor.vocab_size(side))]


@torch.no_grad()
def convert(
    model: PreTrainedModel, processor: Processor, max_length: int, quantization: str, folder: Path
) -> None:
    config = model.config
    loaders = import_module("ctranslate2.converters.transformers")
    for stack in stacks_of(model).values() if config.model_type == "m2m_100" else ():
        # transformers grows this table on demand; CTranslate2 cannot.
        table = stack.embed_positions
        size = max(max_length + table.offset, len(table.weights))
        table.make_weights(size, table.embedding_dim, table.padding_idx)
    # Quantising scales the weights in place.
    stand_in = copy.copy(model) if quantization == "float32" else copy.deepcopy(model)
    # The loaders read these two from the config, and write to it.
    stand_in.config = copy.deepcopy(config)
    stand_in.config.update({"normalize_before": False, "normalize_embedding": False})
    spec = getattr(loaders, _LOADERS[config.model_type])().get_model_spec(stand_in)
    _suppress(spec.decoder.projection, model)
    source, target = (tokens_of(processor, side) for side in SIDES)
    spec.register_source_vocabulary(source)
    spec.register_target_vocabulary(target)
    spec.config.decoder_start_token = target[config.decoder_start_token_id]
    spec.config.bos_token = spec.config.decoder_start_token
    spec.config.eos_token = target[config.eos_token_id]
    spec.config.unk_token = target[processor.vocabularies["target"].unknown_id or 0]
    spec.config.layer_norm_epsilon = getattr(config, "layer_norm_epsilon", None)
    spec.validate()
    spec.optimize(quantization=quantization)
    spec.save(str(folder))


def suppressed_ids(model: PreTrainedModel) -> list[int]:
    generation = model.generation_config
    banned = [ids[0] for ids in generation.bad_words_ids or () if len(ids) == 1]
    return [*(generation.suppress_tokens or ()), *banned]


def _suppress(projection: Any, model: PreTrainedModel) -> None:
    """In the weights, so that it holds for those who load the export with CTranslate2 alone."""
    bias = projection.bias.clone() if projection.has_bias() else torch.zeros(len(projection.weight))
    bias[suppressed_ids(model)] = _NEVER
    projection.bias = bias
