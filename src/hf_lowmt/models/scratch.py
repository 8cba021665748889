"""Building an untrained model from a preset."""

from transformers import (
    M2M100Config,
    M2M100ForConditionalGeneration,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)

from hf_lowmt.models.hardware import seeded
from hf_lowmt.models.presets import Preset


def build_model(preset: Preset, tokenizer: PreTrainedTokenizerBase, seed: int) -> PreTrainedModel:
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
        bos_token_id=tokenizer.bos_token_id,
        pad_token_id=tokenizer.pad_token_id,
        eos_token_id=tokenizer.eos_token_id,
        decoder_start_token_id=tokenizer.eos_token_id,
    )
    with seeded(seed):
        return M2M100ForConditionalGeneration(config)
