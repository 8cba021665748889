"""Atomic writes and content digests."""

import hashlib
import json
import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

logger = logging.getLogger(__name__)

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
        draft.unlink(missing_ok=True)


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, ensure_ascii=False, indent=2) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def link(path: Path, target: Path) -> None:
    """Point `path` at `target`, relatively so that their common folder can be moved.

    A real file or folder in the link's place is someone's work, and is moved aside.
    """
    if path.exists() and not path.is_symlink():
        logger.warning("%s was not a link into the store, and is now %s", path, move_aside(path))
    with replacing(path) as draft:
        draft.symlink_to(os.path.relpath(target, path.parent))


def move_aside(path: Path) -> Path:
    names = (path.with_name(f"{path.name}.kept{number}") for number in count(1))
    return path.rename(next(name for name in names if not name.exists()))


def digest_files(paths: Iterable[Path]) -> str:
    digests = []
    for path in paths:
        with path.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    return digest_value(digests)


def digest_value(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:24]
