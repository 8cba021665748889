"""Model folders: loading one safely, and what ours record beyond transformers' own settings."""

import shutil
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import hf_hub_download
from safetensors import SafetensorError
from transformers import (
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
    PreTrainedConfig,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)

from hf_lowmt.errors import InputError
from hf_lowmt.files import read_json, write_json
from hf_lowmt.text.languages import check_code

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


def add_to_high(folder: Path, spelling_files: Mapping[str, Path]) -> None:
    """Put each small language's spelling model into a saved model's folder."""
    config = read_json(folder / "config.json")
    config[_CONFIG_KEY]["to_high"] = list(spelling_files)
    write_json(folder / "config.json", config)
    for code, file in spelling_files.items():
        shutil.copyfile(file, to_high_file(str(folder), code))


def to_high_file(location: str, code: str) -> Path:
    name = f"to_high.{check_code(code)}.json"
    return (
        Path(location, name) if Path(location).is_dir() else Path(hf_hub_download(location, name))
    )


def recorded_source(config: PreTrainedConfig) -> str | None:
    """The language that the model was trained to read, if hf-lowmt trained it."""
    return _record(config).get("source")


def recorded_target(config: PreTrainedConfig) -> str | None:
    """The language that the model writes, if hf-lowmt trained it."""
    return _record(config).get("target")


def recorded_to_high(config: PreTrainedConfig) -> list[str]:
    """The small languages whose spelling models the folder carries."""
    return list(_record(config).get("to_high", []))


def _record(config: PreTrainedConfig) -> dict[str, Any]:
    record: dict[str, Any] = getattr(config, _CONFIG_KEY, None) or {}
    if record and record["version"] > FORMAT_VERSION:
        raise InputError(
            f"{config.name_or_path}: model format version {record['version']}, but this hf-lowmt "
            f"reads version {FORMAT_VERSION}; upgrade hf-lowmt"
        )
    return record
