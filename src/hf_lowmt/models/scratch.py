"""Building an untrained model from a preset."""

import torch
from transformers import (
    GenerationConfig,
    M2M100Config,
    M2M100ForConditionalGeneration,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)

from hf_lowmt.models.folder import record_direction
from hf_lowmt.models.presets import Preset


def build_model(
    preset: Preset, tokenizer: PreTrainedTokenizerBase, direction: tuple[str, str], seed: int
) -> PreTrainedModel:
    token_ids = {
        "bos_token_id": tokenizer.bos_token_id,
        "pad_token_id": tokenizer.pad_token_id,
        "eos_token_id": tokenizer.eos_token_id,
        "decoder_start_token_id": tokenizer.eos_token_id,
    }
    config = M2M100Config(
        vocab_size=len(tokenizer),
        d_model=preset.width,
        encoder_layers=preset.encoder_layers,
        decoder_layers=preset.decoder_layers,
        encoder_attention_heads=preset.heads,
        decoder_attention_heads=preset.heads,
        encoder_ffn_dim=preset.feed_forward,
        decoder_ffn_dim=preset.feed_forward,
        max_position_embeddings=preset.max_length,
        dropout=preset.dropout,
        attention_dropout=0.0,
        encoder_layerdrop=0.0,
        decoder_layerdrop=0.0,
        # At the default 0.02 the positions drown the words of a narrow model, which learns late.
        init_std=(2 * preset.width) ** -0.5,
        **token_ids,
    )
    record_direction(config, direction)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        model = M2M100ForConditionalGeneration(config)
    model.generation_config = GenerationConfig(
        max_length=preset.max_length,
        # None of these is ever a training label, but label smoothing leaves them some chance.
        suppress_tokens=[tokenizer.bos_token_id, tokenizer.pad_token_id, tokenizer.unk_token_id],
        use_cache=True,
        **token_ids,
    )
    return model
