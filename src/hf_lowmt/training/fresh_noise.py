"""Fresh noise each epoch for a user's own Trainer. `set_epoch` never reaches a `map` function."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import datasets
import torch
from transformers import Trainer, TrainerCallback, TrainerState

from hf_lowmt.augment.transform import Transform
from hf_lowmt.errors import InputError
from hf_lowmt.training.mixture import noised_rows

Tokenize = Callable[[dict[str, list[Any]]], Mapping[str, Sequence[Any]]]


def use_fresh_noise(trainer: Trainer, *transforms: Transform, tokenize: Tokenize) -> None:
    """Make `trainer` noise and tokenise its training text as it reads it, anew in each epoch.

    `trainer.train_dataset` is a `datasets.Dataset` of text, and `tokenize` the function that you
    would give to its `map(batched=True)`.
    """
    if not isinstance(trainer.train_dataset, datasets.Dataset):
        raise InputError(
            "fresh noise needs a trainer whose train_dataset is a datasets.Dataset of text; for a "
            "stream, chain stream.map(transform.for_epoch(n)) over the epochs"
        )
    rows = _FreshRows(trainer.train_dataset, transforms, tokenize)
    trainer.train_dataset = rows
    trainer.add_callback(rows)


class _FreshRows(torch.utils.data.Dataset[dict[str, Any]], TrainerCallback):
    def __init__(
        self, text: datasets.Dataset, transforms: Sequence[Transform], tokenize: Tokenize
    ) -> None:
        self._text = text
        self._transforms = transforms
        self._tokenize = tokenize
        # In shared memory, or persistent loader workers would keep the first epoch for ever.
        self._epoch = torch.zeros((), dtype=torch.long).share_memory_()

    def on_epoch_begin(self, args: Any, state: TrainerState, *_: Any, **__: Any) -> None:
        self._epoch.fill_(int(state.epoch or 0))

    def __len__(self) -> int:
        return len(self._text)

    def __getitem__(self, index: int) -> dict[str, Any]:
        return self.__getitems__([index])[0]

    def __getitems__(self, indices: list[int]) -> list[dict[str, Any]]:
        encoded = self._tokenize(
            noised_rows(self._text, self._transforms, indices, int(self._epoch))
        )
        return [
            {name: cells[row] for name, cells in encoded.items()} for row in range(len(indices))
        ]
