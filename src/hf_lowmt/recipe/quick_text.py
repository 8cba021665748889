"""`hf-lowmt train`: a user's files, split into the run folder."""

import logging
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import TextIO

from datasets import Dataset

from hf_lowmt.corpus.cleaning import HEADING, has_blank, normalized
from hf_lowmt.corpus.columns import columns_of
from hf_lowmt.corpus.packing import files_in
from hf_lowmt.corpus.reading import file_rows
from hf_lowmt.corpus.rows import Row, RowCounts, build_corpus, keep_placed, rows_of
from hf_lowmt.corpus.splitting import held_out_rows
from hf_lowmt.corpus.tables import is_table
from hf_lowmt.corpus.texts import table_and_column
from hf_lowmt.errors import InputError
from hf_lowmt.files import digest_files, digest_value
from hf_lowmt.text.languages import Direction

logger = logging.getLogger(__name__)

_FEWEST_PAIRS = 20
# For each held-out part: its share of the pairs, and its most rows.
_HELD_OUT = {"valid": (0.05, 500), "test": (0.1, 1_000)}


@dataclass(frozen=True)
class UserText:
    files: Sequence[Path]
    direction: Direction
    headers: Mapping[str, str | None]
    sheet: str | None
    held_out: Mapping[str, Sequence[Path]]
    """The user's own files for `valid` or `test`."""
    untranslated: Mapping[str, Path]
    encoding: str
    split_seed: int

    @cached_property
    def pairs(self) -> Dataset:
        """Rows with a blank side stay, so that the run counts and lists them."""
        rows = self._rows(self.files, self.headers, self.sheet)
        return build_corpus(rows, self.direction, {}, None)

    @cached_property
    def usable(self) -> int:
        return sum(not has_blank(row) for row in rows_of(self.pairs))

    def choose_held_out(self) -> dict[int, str]:
        origin = ", ".join(map(str, self.files))
        if self.usable < _FEWEST_PAIRS:
            raise InputError(
                f"{origin}: {self.usable} of {len(self.pairs):,} rows have text on both sides; at "
                f"least {_FEWEST_PAIRS} pairs are needed"
            )
        sizes = {
            part: min(round(share * self.usable), most)
            for part, (share, most) in _HELD_OUT.items()
            if not self.held_out.get(part)
        }
        chosen = held_out_rows(rows_of(self.pairs), sizes, self.split_seed)
        if set(chosen.values()) != set(sizes):
            raise InputError(
                f"{origin}: too few distinct pairs to hold some out; the two sides must be "
                "different sentences"
            )
        for part in sizes:
            logger.info("%s: %s pairs are held out", part, f"{[*chosen.values()].count(part):,}")
        return chosen

    def write(self, chosen: Mapping[int, str], out: Path) -> str:
        """Into a folder that is named by its content, so that no earlier split is replaced."""
        with tempfile.TemporaryDirectory(dir=out, prefix=".split-") as scratch:
            (draft := Path(scratch, "text")).mkdir()
            numbered = enumerate(rows_of(self.pairs))
            _write(((chosen.get(at, "train"), row) for at, row in numbered), self.direction, draft)
            for part, files in self.held_out.items():
                rows = self._rows(files, self._headers_in(files)) if files else ()
                _write(((part, row) for row in rows), self.direction, draft)
            for code, file in self.untranslated.items():
                table, header = table_and_column(file)
                rows = self._rows([table], {code: header})
                _write((("untranslated", row) for row in rows), [code], draft)
            written = sorted(draft.iterdir())
            name = f"text-{digest_value([[it.name for it in written], digest_files(written)])[:8]}"
            if not (out / name).exists():
                draft.rename(out / name)
        return name

    def _headers_in(self, files: Sequence[Path]) -> Mapping[str, str | None]:
        """Held-out pairs may be text files, though the rest is a table."""
        has_table = any(is_table(it, self.encoding) for it in files_in(files[0]))
        return self.headers if has_table else dict.fromkeys(self.direction)

    def _rows(
        self, files: Sequence[Path], headers: Mapping[str, str | None], sheet: str | None = None
    ) -> Iterable[Row]:
        rows = file_rows(files, columns_of(headers), self.encoding, sheet)
        return (row for _, row in normalized(keep_placed(rows, HEADING, RowCounts())))


def _write(rows: Iterable[tuple[str, Row]], codes: Sequence[str], folder: Path) -> None:
    with ExitStack() as stack:

        @cache
        def file_of(name: str) -> TextIO:
            return stack.enter_context((folder / name).open("w", encoding="utf-8", newline="\n"))

        for part, row in rows:
            for code, cell in zip(codes, row, strict=True):
                file_of(f"{part}.{code}").write(f"{cell}\n")
