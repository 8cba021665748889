"""Reading a user's files as a corpus."""

import re
from collections.abc import Iterable, Iterator, Sequence
from os import PathLike
from pathlib import Path

from datasets import Dataset

from hf_lowmt.corpus.cleaning import BLANK
from hf_lowmt.corpus.lines import DEFAULT_ENCODING, aligned_rows
from hf_lowmt.corpus.rows import Row, RowCounts, build_corpus
from hf_lowmt.errors import InputError
from hf_lowmt.text.languages import check_codes, is_name_for

FilePath = str | PathLike[str]

_NOT_LINE_ALIGNED = re.compile(r"\.(csv|tsv|xlsx?|ods|tmx|jsonl?|parquet|zip)(\.gz)?$", re.I)


def read_corpus(
    files: FilePath | Sequence[FilePath],
    languages: Iterable[str],
    *,
    encoding: str = DEFAULT_ENCODING,
    counts: RowCounts | None = None,
) -> Dataset:
    """Read line-aligned text files, one a language, as a dataset with one column a language.

    Only rows with a blank side are dropped; `counts` receives their number.
    """
    codes = check_codes(languages)
    paths = [Path(files)] if isinstance(files, str | PathLike) else [Path(file) for file in files]
    corpus = build_corpus(file_rows(paths, codes, encoding), codes, BLANK, counts)
    require_rows(corpus, ", ".join(map(str, paths)))
    return corpus


def read_columns(paths: Sequence[Path], names: Sequence[str], encoding: str) -> Dataset:
    """Line-aligned files whose languages need not be known."""
    require_text_files(paths)
    return build_corpus(aligned_rows(paths, encoding), names, BLANK, None)


def file_rows(paths: Sequence[Path], languages: Sequence[str], encoding: str) -> Iterator[Row]:
    require_text_files(paths)
    require_order(paths, languages)
    return aligned_rows(paths, encoding)


def require_text_files(paths: Iterable[Path]) -> None:
    for path in paths:
        if _NOT_LINE_ALIGNED.search(path.name):
            raise InputError(
                f"{path}: tables and archives cannot be read; accepted: plain or gzipped text, "
                "one file a language and one sentence a line"
            )
        if not path.exists():
            raise InputError(f"{path}: cannot be read: No such file or directory")


def require_order(paths: Sequence[Path], languages: Sequence[str]) -> None:
    if len(paths) != len(languages):
        raise InputError(
            f"{len(paths)} file(s) for {len(languages)} language(s); give one file for each of "
            f"{', '.join(languages)}, in that order"
        )
    for path, language in zip(paths, languages, strict=True):
        named = _languages_in_name(path, languages)
        if named and language not in named:
            raise InputError(
                f"{path} is given as {language}, but its name says {named[0]}; list files and "
                "languages in the same order"
            )


def require_rows(corpus: Dataset, origin: str) -> None:
    if not len(corpus):
        raise InputError(f"{origin}: the corpus is empty; it needs a row with text on every side")


def _languages_in_name(path: Path, languages: Sequence[str]) -> list[str]:
    ending = re.sub(r"(\.txt)?(\.gz)?$", "", path.name, flags=re.I).rpartition(".")[2]
    # "en-es" names a pair, not a regional variety.
    return [code for code in languages if "-" not in ending and is_name_for(ending, code)]
