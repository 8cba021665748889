"""Running a network over many sentences, in batches of similar length."""

from collections.abc import Callable, Sequence

import torch
from torch.nn.utils.rnn import pad_sequence
from tqdm import tqdm

from hf_lowmt.errors import InputError, checked_lines

# COMET holds every layer's output: 0.4 GB for this many tokens of XLM-R large.
TOKENS_PER_BATCH = 4096

Row = tuple[int, ...]


def aligned(**columns: Sequence[str]) -> list[list[str]]:
    lines = {name: list(checked_lines(name, column)) for name, column in columns.items()}
    if len({len(column) for column in lines.values()}) > 1:
        counts = ", ".join(f"{len(column)} {name}" for name, column in lines.items())
        raise InputError(f"there are {counts}; accepted: equally many of each")
    return list(lines.values())


def in_batches(
    rows: Sequence[Row], run: Callable[[list[Row]], torch.Tensor], title: str
) -> torch.Tensor:
    """What `run` gives for each row, on the CPU. Equal rows run once, and so get equal results."""
    # The longest go first, so that a lack of memory shows at once.
    distinct = sorted(set(rows), key=lambda row: (-len(row), row))
    results: list[torch.Tensor] = []
    with tqdm(total=len(distinct), desc=title, disable=None, leave=False) as progress:
        done = 0
        while done < len(distinct):
            batch = distinct[done : done + max(1, TOKENS_PER_BATCH // len(distinct[done]))]
            results.append(run(batch).cpu())
            progress.update(len(batch))
            done += len(batch)
    place = {row: number for number, row in enumerate(distinct)}
    return torch.cat(results)[[place[row] for row in rows]]


def padded(
    rows: Sequence[Row], filler: int, device: torch.device
) -> tuple[torch.Tensor, torch.Tensor]:
    """The rows as one tensor, and its attention mask."""
    ids = pad_sequence([torch.tensor(row) for row in rows], batch_first=True, padding_value=filler)
    mask = torch.arange(ids.shape[1]) < torch.tensor([[len(row)] for row in rows])
    return ids.to(device), mask.long().to(device)
