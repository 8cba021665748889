"""Lexicons on disk and on the Hub: versioned JSON that a speaker can read and edit."""

import json
from os import PathLike
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download

from hf_lowmt.errors import InputError
from hf_lowmt.files import write_json, write_text

_SUFFIXES = (".json", ".tsv", ".csv", ".txt", ".gz", ".zip", ".xlsx", ".xls", ".ods")


def save_lexicon(
    path: str | PathLike[str], kind: str, version: int, body: dict[str, Any], *, dense: bool = False
) -> None:
    """`dense` gives each entry of a long list or mapping a single line."""
    file, document = (
        file_in(Path(path), f"{kind}.json"),
        {"format": kind, "version": version, **body},
    )
    if dense:
        write_text(file, _dense_json(document, levels=2) + "\n")
    else:
        write_json(file, document)


def load_lexicon(location: str | PathLike[str], kind: str, version: int) -> dict[str, Any]:
    """Read a file, or `KIND.json` in a folder or in a Hub repository."""
    try:
        document = json.loads(
            locate(location, f"{kind}.json").read_bytes(), object_pairs_hook=_each_once
        )
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"{location}: no {kind} can be read from it: {error}") from error
    if not isinstance(document, dict) or document.pop("format", None) != kind:
        raise InputError(f'{location}: not a {kind}; expected JSON with "format": "{kind}"')
    if (found := document.pop("version", None)) != version:
        raise InputError(
            f"{location}: {kind} format version {found!r}, but this hf-lowmt reads version "
            f"{version}; correct it, or upgrade hf-lowmt"
        )
    return document


def _dense_json(value: object, levels: int, indent: str = "\n") -> str:
    if not (levels and value and isinstance(value, dict | list)):
        return json.dumps(value, ensure_ascii=False)
    inner = f"{indent}  "
    if isinstance(value, list):
        return f"[{','.join(inner + _dense_json(it, levels - 1, inner) for it in value)}{indent}]"
    entries = (
        f"{inner}{_dense_json(key, 0)}: {_dense_json(item, levels - 1, inner)}"
        for key, item in value.items()
    )
    return f"{{{','.join(entries)}{indent}}}"


def file_in(path: Path, name: str) -> Path:
    return path / name if path.is_dir() else path


def locate(location: str | PathLike[str], file_name: str) -> Path:
    """A file, or the one of this name in a folder or in a Hub repository."""
    path = Path(location)
    if isinstance(location, str) and not path.exists():
        owner, _, name = location.partition("/")
        if owner[:1].isalnum() and name and "/" not in name and path.suffix not in _SUFFIXES:
            return Path(hf_hub_download(location, file_name))
    return file_in(path, file_name)


def _each_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON keeps the last of two equal keys, which would lose an edit without a word."""
    entries: dict[str, Any] = {}
    for key, value in pairs:
        if key in entries:
            raise ValueError(f"the key {key!r} is given twice")
        entries[key] = value
    return entries
