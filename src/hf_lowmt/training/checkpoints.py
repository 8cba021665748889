"""The checkpoints of one training run: which are whole, which are best, and their average."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

from hf_lowmt.files import read_json, write_json
from hf_lowmt.training.batches import Cursor

# Trainer writes a checkpoint's files one by one; this one comes last and leaves first.
_SEAL = "progress.json"
_WEIGHTS = "model.safetensors"


@dataclass(frozen=True)
class Checkpoint:
    folder: Path
    step: int
    cursor: Cursor
    scores: dict[int, float]
    """Every validation score up to this step."""

    def seal(self) -> None:
        state = {"step": self.step, "cursor": self.cursor, "scores": list(self.scores.items())}
        write_json(self.folder / _SEAL, state)


def folder_of(output: Path, step: int) -> Path:
    return output / f"checkpoint-{step}"


def latest_checkpoint(output: Path) -> Checkpoint | None:
    """The last checkpoint that was written to the end."""
    states = [read_json(seal) for seal in output.glob(f"checkpoint-*/{_SEAL}")]
    if not states:
        return None
    state = max(states, key=lambda state: state["step"])
    step = state["step"]
    return Checkpoint(
        folder_of(output, step), step, Cursor(*state["cursor"]), dict(state["scores"])
    )


def keep_only(output: Path, steps: Sequence[int]) -> None:
    for folder in set(output.glob("checkpoint-*")) - {folder_of(output, step) for step in steps}:
        (folder / _SEAL).unlink(missing_ok=True)
        shutil.rmtree(folder)


def best_steps(scores: dict[int, float], count: int) -> list[int]:
    """Best first. Of equal scores the later wins: it has been trained longer."""
    return sorted(scores, key=lambda step: (scores[step], step), reverse=True)[:count]


def validations_since_best(scores: dict[int, float]) -> int:
    values = list(scores.values())
    return len(values) - 1 - values.index(max(values)) if values else 0


def save_trained_weights(model: torch.nn.Module, folder: Path) -> None:
    """Frozen weights are left out, and a tied one is saved under one of its names."""
    folder.mkdir(parents=True, exist_ok=True)
    weights = {
        name: weight.detach().cpu()
        for name, weight in model.named_parameters()
        if weight.requires_grad
    }
    save_file(weights, folder / _WEIGHTS)


def load_average(model: torch.nn.Module, folders: Sequence[Path]) -> None:
    totals: dict[str, torch.Tensor] = {}
    for folder in folders:
        for name, weight in load_file(folder / _WEIGHTS).items():
            totals[name] = weight.double() + totals.get(name, 0)
    with torch.no_grad():
        for name, total in totals.items():
            model.get_parameter(name).copy_(total / len(folders))
