"""The weights side of a family of checkpoints: building, loading, resizing and saving a model."""

from pathlib import Path
from typing import Any, ClassVar

import torch
from safetensors.torch import save_file
from transformers import AutoConfig, AutoModelForSeq2SeqLM, PreTrainedConfig, PreTrainedModel

from hf_lowmt.errors import InputError
from hf_lowmt.files import read_json, write_json
from hf_lowmt.models.families.processor import Processor
from hf_lowmt.models.folder import CONFIG_FILE, explained


class Architecture:
    """The defaults here suit any `AutoModelForSeq2SeqLM`.

    Args:
        processor: Its vocabularies give the sizes of the embeddings.
    """

    model_class: ClassVar[Any] = AutoModelForSeq2SeqLM
    config_class: ClassVar[Any] = AutoConfig

    def __init__(self, processor: Processor) -> None:
        self.processor = processor

    @property
    def learning_rate(self) -> float:
        """The default for full fine-tuning. T5's weights are many times larger than others'."""
        return 5e-4 if "t5" in self.processor.config["model_type"] else 5e-5

    def load_config(self, folder: Path) -> PreTrainedConfig:
        with explained(folder):
            config: PreTrainedConfig = self.config_class.from_pretrained(
                str(folder),
                trust_remote_code=False,
                attn_implementation=None,  # A config may name a kernel on the Hub here.
            )
        return config

    def load_weights(
        self, location: str | Path, config: PreTrainedConfig, revision: str | None = None
    ) -> PreTrainedModel:
        """In float32, whatever they are stored in."""
        with explained(location):
            model, report = self.model_class.from_pretrained(
                str(location),
                config=config,
                revision=revision or "main",
                dtype=torch.float32,
                use_safetensors=True,
                trust_remote_code=False,
                # transformers would otherwise download kernels from the Hub, and run them.
                use_kernels=False,
                output_loading_info=True,
            )
        if missing := sorted(report["missing_keys"]):
            raise InputError(
                f"{location}: {len(missing)} weights are missing, such as {missing[0]}"
            )
        return model  # type: ignore[no-any-return]

    def build(self, config: PreTrainedConfig) -> PreTrainedModel:
        """An untrained model."""
        return self.model_class.from_config(config)  # type: ignore[no-any-return]

    def save_weights(self, model: PreTrainedModel, folder: Path) -> None:
        model.config.use_cache = True  # Trainer turns it off, and that would be saved.
        model.save_pretrained(folder)
        inputs, outputs = model.get_decoder().get_input_embeddings(), model.get_output_embeddings()
        if inputs.weight is not outputs.weight:
            # T5's config always claims a tie, on which other loaders would drop the output layer.
            stored = read_json(folder / CONFIG_FILE)
            write_json(folder / CONFIG_FILE, stored | {"tie_word_embeddings": False})

    def _save_untied(self, model: PreTrainedModel, folder: Path) -> None:
        model.config.use_cache = True
        model.config.save_pretrained(folder)
        model.generation_config.save_pretrained(folder)
        weights = {name: weight.cpu().clone() for name, weight in model.state_dict().items()}
        save_file(weights, folder / "model.safetensors", {"format": "pt"})

    def set_sizes(self, config: PreTrainedConfig) -> None:
        for side, key in self.processor.size_keys().items():
            setattr(config, key, self.processor.vocab_size(side))

    def after_resizing(self, model: PreTrainedModel) -> None:
        """Bring all else that depends on the size of the vocabulary into line with it."""
        self.set_sizes(model.config)

    def fixed_rows(self, model: PreTrainedModel) -> list[int]:
        """Rows of the target's embeddings that training must never change."""
        return []
