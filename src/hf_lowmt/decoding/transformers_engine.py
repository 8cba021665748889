"""Running a transformers model: with our own search where that applies, or with `generate`."""

from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import torch
from transformers import PreTrainedModel

from hf_lowmt.decoding.engine import Engine, Search
from hf_lowmt.decoding.layers import layers_of
from hf_lowmt.decoding.rules import Rules
from hf_lowmt.decoding.searches import run_search
from hf_lowmt.decoding.stepping import Stepper
from hf_lowmt.models.families.base import Family, Rows
from hf_lowmt.models.hardware import seeded, without_cudnn_attention
from hf_lowmt.text.languages import Direction

_CPU_BATCH, _GPU_BATCH = 32, 64
# Sentences x beams x tokens x the model's width. Even a short source may get a long translation.
_BATCH_VOLUME, _LEAST_TOKENS = 2**21, 32


class TransformersEngine(Engine):
    name = "transformers"

    def __init__(self, model: PreTrainedModel, family: Family) -> None:
        super().__init__(family, model.generation_config)
        self.model = model
        self._layers = layers_of(model)

    @property
    def end_id(self) -> int:
        return int(self.model.config.eos_token_id)

    def batch_size(self, search: Search, length: int) -> int:
        usual = _CPU_BATCH if self.model.device.type == "cpu" else _GPU_BATCH
        if not (self._layers and self._rules(self._options(search))):
            # `generate` keeps a whole batch going until its last sentence ends.
            return usual
        volume: int = self.beams(search) * max(length, _LEAST_TOKENS) * self.model.config.d_model
        return max(usual, _BATCH_VOLUME // volume)

    def seeded(self, seed: int) -> AbstractContextManager[None]:
        return seeded(seed, self.model.device)

    @without_cudnn_attention
    def _generate(self, sources: Rows, direction: Direction, search: Search) -> Rows:
        options = self._options(search) | self.family.forced_first_token(direction)
        pad, was_training = self.model.config.pad_token_id, self.model.training
        try:
            model: Any = self.model.eval()
            inputs = _padded(sources, pad).to(model.device)
            if self._layers and (rules := self._rules(options)):
                with torch.inference_mode():
                    return run_search(Stepper(self._layers, inputs, inputs.ne(pad)), rules)
            outputs = model.generate(inputs, attention_mask=inputs.ne(pad).long(), **options)
            return list(outputs.tolist())
        finally:
            self.model.train(was_training)

    def _options(self, search: Search) -> dict[str, Any]:
        """What takes precedence over the model's generation settings."""
        options = {"max_length": self.max_length, "num_beams": self.beams(search)}
        # Left unset, top_k would be 50, or whatever the checkpoint says.
        sampling = {"top_k": search.top_k, "top_p": 1.0, "temperature": 1.0}
        return options | {"do_sample": search.is_random} | (sampling if search.is_random else {})

    def _rules(self, options: dict[str, Any]) -> Rules | None:
        return Rules.of(self.model.generation_config.to_diff_dict() | options)


def _padded(rows: Rows, pad: int) -> torch.Tensor:
    table = np.full((len(rows), max(map(len, rows))), pad)
    for line, ids in zip(table, rows, strict=True):
        line[: len(ids)] = ids
    return torch.from_numpy(table)
