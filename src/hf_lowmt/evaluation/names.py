"""Systems' names, from `[NAME=]FILE` arguments."""

import os
from collections.abc import Iterable
from pathlib import Path

from hf_lowmt.corpus.texts import table_and_column
from hf_lowmt.errors import InputError


def named_files(arguments: Iterable[str]) -> dict[str, Path]:
    systems: dict[str, Path] = {}
    for argument in arguments:
        name, file = split_name(argument)
        # A name from a file system in another encoding could not be written to the key.
        name = (name or _name_of(file)).encode(errors="backslashreplace").decode()
        if name in systems:
            raise InputError(
                f"{systems[name]} and {file} are both named {name!r}; give each as NAME=FILE"
            )
        systems[name] = file
    return systems


def split_name(argument: str) -> tuple[str, Path]:
    """Both a name and a path may hold a `=`, so the file that exists decides."""
    cuts = [0, *(at + 1 for at, character in enumerate(argument) if character == "=")]
    cut = next((at for at in cuts if _exists(Path(argument[at:]))), cuts[-1])
    return argument[:cut].removesuffix("="), Path(argument[cut:])


def _exists(file: Path) -> bool:
    return os.path.lexists(table_and_column(file)[0])


def _name_of(file: Path) -> str:
    # Not resolved: a run's folders are links into its store.
    match Path(os.path.normpath(file.absolute())).parts:
        case (*_, "systems", name, "translations", _):
            return name
    return table_and_column(file)[1] or Path(file.name.removesuffix(".gz")).stem
