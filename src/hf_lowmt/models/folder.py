"""Model folders: loading one safely, and what ours record beyond transformers' own settings."""

from os import PathLike
from pathlib import Path

import torch
from safetensors import SafetensorError
from transformers import (
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
    PreTrainedConfig,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)

from hf_lowmt.errors import InputError

FORMAT_VERSION = 1
_CONFIG_KEY = "hf_lowmt"


def load_tokenizer(location: str | PathLike[str]) -> PreTrainedTokenizerBase:
    return AutoTokenizer.from_pretrained(str(location), trust_remote_code=False)


def load_model(location: str | PathLike[str]) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """Load a folder or a Hub repository, without running its code or reading a pickle."""
    accepted = "accepted: a Hub id, or a folder with safetensors weights (RUN/systems/NAME/model)"
    path = Path(location)
    may_be_hub_id = len(path.parts) in (1, 2) and str(location)[0].isalnum() and not path.exists()
    if not may_be_hub_id and not (path / "config.json").is_file():
        raise InputError(f"{location}: there is no model here (no config.json); {accepted}")
    try:
        model = AutoModelForSeq2SeqLM.from_pretrained(
            str(location), dtype=torch.float32, use_safetensors=True, trust_remote_code=False
        )
        return model, load_tokenizer(location)
    except (OSError, ValueError, SafetensorError) as error:
        cause = str(error).splitlines()[0]
        what = "there is no such folder, and the Hub model" if may_be_hub_id else "the model"
        raise InputError(f"{location}: {what} cannot be loaded: {cause}; {accepted}") from error


def record_direction(config: PreTrainedConfig, direction: tuple[str, str]) -> None:
    source, target = direction
    setattr(config, _CONFIG_KEY, {"version": FORMAT_VERSION, "source": source, "target": target})


def recorded_target(config: PreTrainedConfig) -> str | None:
    """The language that the model writes, if hf-lowmt trained it."""
    record = getattr(config, _CONFIG_KEY, None)
    if record is None:
        return None
    if record["version"] > FORMAT_VERSION:
        raise InputError(
            f"{config.name_or_path}: model format version {record['version']}, but this hf-lowmt "
            f"reads version {FORMAT_VERSION}; upgrade hf-lowmt"
        )
    return str(record["target"])
