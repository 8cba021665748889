"""A model as the fast forward pass sees it."""

from typing import Any, NamedTuple

from torch import Tensor
from transformers import (
    M2M100ForConditionalGeneration,
    MarianMTModel,
    MT5ForConditionalGeneration,
    PreTrainedModel,
    T5ForConditionalGeneration,
)

from hf_lowmt.models.families.indictrans_model import IndicTransForConditionalGeneration
from hf_lowmt.models.forward.architectures import M2M100Stack, MarianStack, T5Stack
from hf_lowmt.models.forward.stack import Stack
from hf_lowmt.models.forward.weights import EmbeddingMatrix

# By exact class: even a subclass may compute something else.
_STACKS: dict[type, type[Stack]] = {
    M2M100ForConditionalGeneration: M2M100Stack,
    IndicTransForConditionalGeneration: M2M100Stack,
    MarianMTModel: MarianStack,
    T5ForConditionalGeneration: T5Stack,
    MT5ForConditionalGeneration: T5Stack,
}


class Embeddings(NamedTuple):
    """Tied ones are one and the same tensor."""

    source: Tensor
    target: Tensor
    output: Tensor


class Transformer:
    """The encoder, the decoder and the output layer of a model that `has_fast_forward`.

    It reads the model's own weights, so make it once the model is on its device.
    """

    def __init__(self, model: Any) -> None:
        stack = _STACKS[type(model)]
        self.encoder, self.decoder = stack(model.get_encoder()), stack(model.get_decoder())
        self._matrices = [EmbeddingMatrix(module) for module in _embedding_modules(model)]
        bias = getattr(model, "final_logits_bias", None)
        self.output_bias: Tensor | None = None if bias is None else bias[0]
        """Marian's, which is never trained."""
        is_scaled = type(model) is T5ForConditionalGeneration and model.config.scale_decoder_outputs
        self._output_scale = model.config.d_model**-0.5 if is_scaled else None

    def embeddings(self) -> Embeddings:
        """The embedding matrices as they are now."""
        distinct = {matrix.weight: matrix for matrix in self._matrices}
        current = {weight: matrix.current() for weight, matrix in distinct.items()}
        return Embeddings(*(current[matrix.weight] for matrix in self._matrices))

    def for_output_layer(self, states: Tensor) -> Tensor:
        """The decoder's `states` as the output matrix is to multiply them."""
        return states * self._output_scale if self._output_scale else states


def has_fast_forward(model: PreTrainedModel) -> bool:
    """Whether `Transformer` computes what `model` does."""
    return type(model) in _STACKS and all(map(EmbeddingMatrix.can_read, _embedding_modules(model)))


def _embedding_modules(model: Any) -> list[Any]:
    return [model.get_encoder().embed_tokens, model.get_decoder().embed_tokens, model.lm_head]
