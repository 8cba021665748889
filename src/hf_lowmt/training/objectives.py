"""The summed loss of a batch: by the fast forward pass, and by the model's own."""

from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from hf_lowmt.models.forward.kernels import attention_mask
from hf_lowmt.models.forward.stack import Attend, Layer, Stack
from hf_lowmt.models.forward.transformer import Transformer
from hf_lowmt.training.batch import Batch
from hf_lowmt.training.layout import Dense, Layout
from hf_lowmt.training.loss import IGNORED_LABEL, logits_loss, output_layer_loss
from hf_lowmt.training.token_noise import zeroing_embeddings


class FastLoss(nn.Module):
    """For a model that `has_fast_forward`. It computes in the precision of autocast.

    Masks and positions are made on the device, and no value is read back from there.
    """

    def __init__(self, model: PreTrainedModel, smoothing: float, recomputes: bool = False) -> None:
        super().__init__()
        self.model = model
        self.smoothing = smoothing
        self.recomputes = recomputes
        self._transformer = Transformer(model)

    def forward(self, batch: Batch, layouts: tuple[Layout, Layout] | None = None) -> Tensor:
        """`batch` holds tensors, with any number of pairs in a row. `layouts` are of its sides."""
        transformer, dtype = self._transformer, _autocast_dtype(batch.source_ids.device)
        encoder, decoder = transformer.encoder, transformer.decoder
        source, target = layouts or (Dense(*batch.source_ids.shape), Dense(*batch.target_ids.shape))
        sources, targets = batch.source_segments, batch.target_segments
        embeddings = transformer.embeddings()

        ids, zeroed = _unmarked(source.tokens(batch.source_ids))
        states = encoder.embed(
            embeddings.source, ids, source.tokens(_positions(encoder, sources)), zeroed
        )
        within_source = _self_attention(encoder, source, _visible(sources, sources), dtype)
        encoded = encoder.run(
            states, encoder.layers(dtype), within_source, recomputes=self.recomputes
        )
        encoded = encoded.to(dtype)

        positions = _positions(decoder, targets)
        start = self.model.config.decoder_start_token_id
        ids = batch.target_ids.roll(1, 1).masked_fill(positions == 0, start)
        states = decoder.embed(embeddings.target, target.tokens(ids), target.tokens(positions))
        within_target = _self_attention(decoder, target, _visible(targets, targets).tril(), dtype)
        mask = attention_mask(_visible(targets, sources), dtype)

        def to_source(layer: Layer, projected: Tensor) -> Tensor:
            assert layer.source
            [query] = target.split_heads(projected, 1, decoder.heads)
            key, value = source.split_heads(layer.source(encoded), 2, decoder.heads)
            return target.join_heads(decoder.attend(query, key, value, mask))

        states = decoder.run(
            states, decoder.layers(dtype), within_target, to_source, recomputes=self.recomputes
        )
        return output_layer_loss(
            transformer.for_output_layer(states).to(dtype),
            embeddings.output,
            transformer.output_bias,
            target.tokens(_labels(batch)),
            self.smoothing,
        )


class OwnLoss(nn.Module):
    """For any model."""

    def __init__(self, model: PreTrainedModel, smoothing: float) -> None:
        super().__init__()
        self.model = model
        self.smoothing = smoothing

    def forward(self, batch: Batch) -> Tensor:
        """`batch` holds tensors, with at most one pair in a row."""
        config: Any = self.model.config
        ids, zeroed = _unmarked(batch.source_ids.long())
        is_token = batch.source_segments > 0
        is_token[:, 0] = True  # So that no row is fully masked.
        read = batch.target_ids.roll(1, 1).long()
        read = read.masked_fill(batch.target_segments == 0, config.pad_token_id)
        read[:, 0] = config.decoder_start_token_id
        encoder: Any = self.model.get_encoder()
        can_zero = hasattr(encoder, "embed_tokens")
        with zeroing_embeddings(encoder, zeroed) if can_zero else nullcontext():
            outputs = self.model(
                input_ids=ids.masked_fill(~is_token, config.pad_token_id),
                attention_mask=is_token.long(),
                decoder_input_ids=read,
            )
        return logits_loss(outputs.logits.flatten(0, 1), _labels(batch).flatten(), self.smoothing)


def on_device(batch: Batch, device: torch.device) -> Batch:
    """From arrays to tensors. Only CUDA takes its own copy before it lets the host go on."""
    return Batch(
        *(torch.from_numpy(array).to(device, non_blocking=device.type == "cuda") for array in batch)
    )


def _self_attention(stack: Stack, layout: Layout, is_visible: Tensor, dtype: torch.dtype) -> Attend:
    mask = attention_mask(is_visible, dtype)
    # Two tokens of a sentence are as far apart in its row as in itself.
    if (bias := stack.position_bias(is_visible.size(1))) is not None:
        mask = mask + bias.to(mask.dtype)

    def attend(_layer: Layer, projected: Tensor) -> Tensor:
        query, key, value = layout.split_heads(projected, 3, stack.heads)
        return layout.join_heads(stack.attend(query, key, value, mask))

    return attend


def _visible(queries: Tensor, keys: Tensor) -> Tensor:
    """A token sees those of its pair. Filler sees all, so that no row is fully masked."""
    queries = queries.unsqueeze(2)
    return (queries == keys.unsqueeze(1)) | (queries == 0)


def _positions(stack: Stack, segments: Tensor) -> Tensor:
    """The place of each token in its sentence, and 0 for filler."""
    stack.reserve_positions(width := segments.size(1))
    places = torch.arange(width, device=segments.device)
    starts = (places * (segments != segments.roll(1, 1))).cummax(1).values
    return (places - starts) * (segments > 0)


def _unmarked(ids: Tensor) -> tuple[Tensor, Tensor]:
    """The ids, and which of them were marked to be zeroed."""
    return ids.maximum(~ids), ids < 0


def _labels(batch: Batch) -> Tensor:
    labels: Tensor = batch.target_ids.long().masked_fill(batch.target_segments == 0, IGNORED_LABEL)
    return labels


def _autocast_dtype(device: torch.device) -> torch.dtype:
    kind = device.type
    is_mixed = torch.amp.is_autocast_available(kind) and torch.is_autocast_enabled(kind)
    return torch.get_autocast_dtype(kind) if is_mixed else torch.float32
