"""IndicTrans2's architecture, as M2M100 with its differences and under the original's names."""

from typing import Any, ClassVar

import torch
from transformers import M2M100ForConditionalGeneration, M2M100Model, PreTrainedConfig
from transformers.models.m2m_100.modeling_m2m_100 import (
    M2M100Decoder,
    M2M100Encoder,
    M2M100PreTrainedModel,
    M2M100ScaledWordEmbedding,
)

from hf_lowmt.errors import InputError

_DEFAULTS: dict[str, Any] = {
    "encoder_vocab_size": 4,
    "decoder_vocab_size": 4,
    **{f"{stack}_embed_dim": 512 for stack in ("encoder", "decoder")},
    **{f"{stack}_layers": 6 for stack in ("encoder", "decoder")},
    **{f"{stack}_ffn_dim": 2_048 for stack in ("encoder", "decoder")},
    **{f"{stack}_attention_heads": 8 for stack in ("encoder", "decoder")},
    **{f"{stack}_layerdrop": 0.0 for stack in ("encoder", "decoder")},
    **{f"{stack}_normalize_before": False for stack in ("encoder", "decoder")},
    "max_source_positions": 210,
    "max_target_positions": 210,
    "layernorm_embedding": False,
    "share_decoder_input_output_embed": False,
    "scale_embedding": True,
    "activation_function": "relu",
    "dropout": 0.1,
    "attention_dropout": 0.0,
    "activation_dropout": 0.0,
    "init_std": 0.02,
    "use_cache": True,
    "bos_token_id": 0,
    "pad_token_id": 1,
    "eos_token_id": 2,
    "decoder_start_token_id": 2,
    "is_encoder_decoder": True,
}


class IndicTransConfig(PreTrainedConfig):
    model_type = "IndicTrans"
    attribute_map: ClassVar = {
        "vocab_size": "decoder_vocab_size",
        "d_model": "encoder_embed_dim",
        "hidden_size": "encoder_embed_dim",
        "max_position_embeddings": "max_source_positions",
        "num_attention_heads": "encoder_attention_heads",
        "num_hidden_layers": "encoder_layers",
    }

    def __init__(self, **given: Any) -> None:
        # Released files repeat some values under the mapped names, and name an attention kernel.
        ignored = {*self.attribute_map, "attn_implementation", "_attn_implementation"}
        settings = _DEFAULTS | {key: value for key, value in given.items() if key not in ignored}
        settings["tie_word_embeddings"] = settings["share_decoder_input_output_embed"]
        super().__init__(**settings)


class _Stacks(M2M100Model):
    _tied_weights_keys = None  # type: ignore[assignment]

    def __init__(self, config: Any) -> None:
        M2M100PreTrainedModel.__init__(self, config)
        self.encoder, self.decoder = M2M100Encoder(config), M2M100Decoder(config)
        target_table = self.decoder.embed_tokens
        self.encoder.embed_tokens = M2M100ScaledWordEmbedding(
            config.encoder_vocab_size, config.d_model, config.pad_token_id, target_table.embed_scale
        )
        for stack in (self.encoder, self.decoder) if config.layernorm_embedding else ():
            # M2M100's dropout would come before the norm, so it moves behind it.
            stack.layernorm_embedding = _EmbeddingNorm(config.d_model, config.dropout)
            stack.dropout = 0.0
            stack.layers[0].register_forward_pre_hook(stack.layernorm_embedding.before_layer)
        self.post_init()  # type: ignore[no-untyped-call]

    def get_input_embeddings(self) -> Any:
        return self.decoder.embed_tokens


class _EmbeddingNorm(torch.nn.LayerNorm):
    def __init__(self, width: int, dropout: float) -> None:
        super().__init__(width)
        self.dropout = dropout

    def before_layer(self, _layer: object, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
        normed = torch.nn.functional.dropout(self(inputs[0]), self.dropout, self.training)
        return normed, *inputs[1:]


class IndicTransForConditionalGeneration(M2M100ForConditionalGeneration):
    config: IndicTransConfig  # type: ignore[assignment]
    _tied_weights_keys = {"lm_head.weight": "model.decoder.embed_tokens.weight"}  # noqa: RUF012

    def __init__(self, config: Any) -> None:
        if not (
            config.encoder_normalize_before
            and config.decoder_normalize_before
            and config.encoder_embed_dim == config.decoder_embed_dim
        ):
            raise InputError(
                "this IndicTrans model is not built as the released ones are; accepted: "
                "encoder_normalize_before and decoder_normalize_before true, and one embed_dim"
            )
        M2M100PreTrainedModel.__init__(self, config)
        self.model = _Stacks(config)
        self.lm_head = torch.nn.Linear(config.d_model, config.decoder_vocab_size, bias=False)
        self.post_init()  # type: ignore[no-untyped-call]
