"""Writing a loaded model into a folder of its own."""

from pathlib import Path

from transformers import PreTrainedModel

from hf_lowmt.errors import InputError
from hf_lowmt.files import copy_files
from hf_lowmt.models.families.processor import Processor
from hf_lowmt.models.folder import (
    ADAPTER_SETTINGS,
    CONFIG_FILE,
    EXPORT_KEY,
    EXPORT_WEIGHTS,
    companion_files,
    file_of,
)
from hf_lowmt.models.loading import architecture_of, load_model


def save_model(
    location: str, processor: Processor, model: PreTrainedModel | None, folder: Path
) -> None:
    """Save a model with the files that came with it.

    Args:
        location: Its folder or Hub id.
        processor: Its own.
        model: Its weights as they are now. Without it, they are those that are stored.
        folder: It must not hold a model yet.
    """
    files = companion_files(location, processor.record)
    names = [CONFIG_FILE, "model.safetensors", EXPORT_WEIGHTS, *(file.name for file in files)]
    if folder.is_file() or any((folder / name).exists() for name in names):
        raise InputError(f"{folder} holds a model's files already, or is a file; name a new folder")
    is_adapter = (processor.folder / ADAPTER_SETTINGS).exists()
    if not (is_adapter or (folder / "README.md").exists()):
        files += processor.folder.glob("README.md")
    if EXPORT_KEY in processor.config:
        copy_files(
            [file_of(location, EXPORT_WEIGHTS), *files, processor.folder / CONFIG_FILE], folder
        )
        return
    model = model or load_model(location, processor)[0]
    copy_files(files, folder)
    model.config.update(processor.record.as_config() if processor.record.family else {})
    architecture_of(processor).save_weights(model, folder)
