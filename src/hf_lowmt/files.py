"""Atomic writes and content digests."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from os import PathLike
from pathlib import Path
from typing import Any

Notes = dict[str, Any]
"""Facts on their way to or from a JSON file."""


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft that then takes the file's place, so that no reader and no crash sees half of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.draft")
    try:
        yield draft
        draft.replace(path)
    finally:
        shutil.rmtree(draft) if draft.is_dir() else draft.unlink(missing_ok=True)


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, ensure_ascii=False, indent=2) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def user_path(path: str | PathLike[str]) -> Path:
    """With `~` expanded, as no shell has done in a notebook or a recipe."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path's method raises for an unknown user)


def move_aside(path: Path) -> Path:
    names = (path.with_name(f"{path.name}.kept{number}") for number in count(1))
    return path.rename(next(name for name in names if not name.exists()))


def copy_files(files: Iterable[Path], folder: Path) -> None:
    """Their content alone, since some file systems refuse to set permissions."""
    folder.mkdir(parents=True, exist_ok=True)
    for file in files:
        shutil.copyfile(file, folder / file.name)


def digest_files(paths: Iterable[Path]) -> str:
    digests = []
    for path in paths:
        with path.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    return digest_value(digests)


def digest_value(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:24]
