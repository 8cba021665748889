"""A user's files or datasets, as the corpora of a recipe."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import pyarrow.parquet as pq
from datasets import Dataset, DatasetDict

from hf_lowmt.corpus.cleaning import READING
from hf_lowmt.corpus.columns import columns_of
from hf_lowmt.corpus.hub import dataset_rows
from hf_lowmt.corpus.lines import DEFAULT_ENCODING
from hf_lowmt.corpus.packing import files_in
from hf_lowmt.corpus.reading import file_rows
from hf_lowmt.corpus.rows import (
    CHUNK_ROWS,
    Row,
    RowCounts,
    keep_placed,
    numbered,
    scratch_file,
    write_rows,
)
from hf_lowmt.corpus.tables import is_table
from hf_lowmt.corpus.texts import table_and_column
from hf_lowmt.errors import InputError, checked_lines, unknown
from hf_lowmt.files import Notes, digest_files, replacing, user_path

FilePath = str | PathLike[str]
Pairs: TypeAlias = Dataset | FilePath | Sequence[FilePath]
Untranslated: TypeAlias = FilePath | Dataset | Iterable[str]

_PARTS = {"train": "train", "test": "test"} | dict.fromkeys(["valid", "validation", "dev"], "valid")
_FEWEST_PAIRS = 20


def parts_of(
    pairs: Pairs | DatasetDict, valid: Pairs | None, test: Pairs | None
) -> dict[str, Pairs]:
    """`train`, and those of `valid` and `test` that the user has."""
    parts: dict[str, Pairs] = {}
    splits = pairs if isinstance(pairs, Mapping) else {"train": pairs}
    given = {
        part: rows for part, rows in {"valid": valid, "test": test}.items() if rows is not None
    }
    for split, rows in [*splits.items(), *given.items()]:
        if split not in _PARTS:
            raise InputError(unknown("split", split, _PARTS))
        if _PARTS[split] in parts:
            raise InputError(f"there are two {_PARTS[split]} sets; give one")
        parts[_PARTS[split]] = rows
    if "train" not in parts:
        raise InputError(f"there is no split named train, only {', '.join(splits) or 'none'}")
    return parts


@dataclass(frozen=True)
class Sources:
    """Gives the recipe's entry for some text. What is only in memory is saved into `out` first.

    Args:
        out: The run folder.
        headers: For the source and the target, the column's header if the user has named it.
        encoding: Of the files.
    """

    out: Path
    headers: Mapping[str, str | None]
    encoding: str

    def of_pairs(self, pairs: Pairs, part: str, sheet: str | None) -> Notes:
        if isinstance(pairs, Dataset):
            rows = dataset_rows(pairs, columns_of(self.headers), f"the {part} set")
            return self._saved(rows, list(self.headers), part)
        files = _paths(pairs, part)
        # Held-out pairs may be text files, though the rest is a table.
        has_table = any(is_table(file, self.encoding) for file in files_in(files[0]))
        return self._entry(files, self.headers if has_table or part == "train" else {}, sheet)

    def of_untranslated(self, code: str, text: Untranslated) -> Notes:
        if isinstance(text, str | PathLike):
            table, header = table_and_column(user_path(text))
            files_in(table)
            return self._entry([table], {code: header}, None)
        if isinstance(text, Dataset):
            return self._saved(dataset_rows(text, columns_of([code]), code), [code], code)
        return self._saved(zip(checked_lines(code, text), strict=True), [code], code)

    def count(self, pairs: Pairs, sheet: str | None, most: int) -> int:
        """The rows with text on both sides, up to `most`. Too few for training are refused."""
        columns, counts = columns_of(self.headers), RowCounts()
        if isinstance(pairs, Dataset):
            origin = "the train set"
            rows = numbered(dataset_rows(pairs, columns, origin))
        else:
            origin = ", ".join(map(str, files := _paths(pairs, "train")))
            rows = file_rows(files, columns, self.encoding, sheet)
        usable = sum(1 for _ in islice(keep_placed(rows, READING, counts), most))
        if usable < _FEWEST_PAIRS:
            raise InputError(
                f"{origin}: {usable} of {counts.read:,} rows have text on both sides; at least "
                f"{_FEWEST_PAIRS} pairs are needed"
            )
        return usable

    def _entry(
        self, files: Sequence[Path], headers: Mapping[str, str | None], sheet: str | None
    ) -> Notes:
        entry = {
            "files": [_literal(str(file.absolute())) for file in files],
            "columns": {code: _literal(header) for code, header in headers.items() if header},
            "sheet": sheet and _literal(sheet),
            "encoding": self.encoding != DEFAULT_ENCODING and self.encoding,
        }
        return {key: value for key, value in entry.items() if value}

    def _saved(self, rows: Iterable[Row], codes: Sequence[str], name: str) -> Notes:
        """Into a folder that is named by its content, so that no earlier text is replaced."""
        corpus = write_rows(rows, codes, scratch := scratch_file(".arrow"))
        file = Path(f"data-{digest_files([scratch])[:8]}", f"{name}.parquet")
        if not (self.out / file).exists():
            with replacing(self.out / file) as draft:
                pq.write_table(corpus.data.table, draft, row_group_size=CHUNK_ROWS)
        return {"files": [f"${{recipe_dir}}/{file.as_posix()}"]}


def _paths(given: Any, part: str) -> list[Path]:
    files = given if isinstance(given, list | tuple) and given else [given]
    if not all(isinstance(file, str | PathLike) for file in files):
        raise InputError(
            f"the {part} set is a {type(given).__name__}; accepted: a datasets.Dataset, a table's "
            "file, or a text file for each language"
        )
    return list(map(user_path, files))


def _literal(text: str) -> str:
    return text.replace("${", "$${")
