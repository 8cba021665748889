"""What several commands share."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

Encoding = Annotated[str, typer.Option(help="Of the files.")]
DictionaryEncoding = Annotated[str, typer.Option(help="Of the dictionary; ours are UTF-8.")]
Seed = Annotated[int, typer.Option(help="The same seed gives the same result.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, not a table.")]


def given(**options: Any) -> dict[str, Any]:
    """Those that the user set, so that each default stands only in the library."""
    return {name: value for name, value in options.items() if value is not None}


def lines_in(files: Iterable[Path], encoding: str) -> Iterator[str]:
    """Of one file after the other. A missing file is found before any is read."""
    from hf_lowmt.corpus.lines import file_lines
    from hf_lowmt.corpus.reading import require_text_files

    require_text_files(files := list(files))
    return (line for file in files for line in file_lines(file, encoding))


def hide_library_bars() -> None:
    """transformers draws a bar for every load and save, which breaks up ours."""
    from transformers.utils.logging import disable_progress_bar

    disable_progress_bar()
