"""Line-aligned text files, plain or gzipped."""

import gzip
import io
import zlib
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import BinaryIO, cast

from hf_lowmt.corpus.rows import Row
from hf_lowmt.errors import InputError

DEFAULT_ENCODING = "utf-8-sig"
MAX_LINE_CHARACTERS = 1_000_000
_SUFFIXES = ("", ".gz", ".txt", ".txt.gz")


def read_lines(
    stream: BinaryIO, name: str, encoding: str = DEFAULT_ENCODING, strip: str | None = None
) -> Iterator[str]:
    """Trimmed lines. A CR or a U+2028 inside a line stays there: splitting would shift pairs."""
    advice = "save it as UTF-8, or name its encoding with the `encoding` option"
    number = 0
    try:
        text = io.TextIOWrapper(stream, encoding=encoding, newline="\n")
        while line := text.readline(MAX_LINE_CHARACTERS + 1):
            number += 1
            if len(line) > MAX_LINE_CHARACTERS:
                raise InputError(
                    f"{name}, line {number}: longer than {MAX_LINE_CHARACTERS:,} characters; "
                    "put one sentence on each line, ended by LF or CRLF"
                )
            if "\0" in line:
                raise InputError(f"{name}, line {number}: not plain text (NUL bytes); {advice}")
            ends_lines_with_cr = number == 1 and not line.endswith("\n")
            for part in line.removesuffix("\r").split("\r") if ends_lines_with_cr else [line]:
                yield part.removeprefix("\ufeff").strip(strip)
    except UnicodeDecodeError as error:
        number += 1 + error.object.count(b"\n", 0, error.start)
        raise InputError(f"{name}, line {number}: not {error.encoding} text; {advice}") from None
    except (LookupError, UnicodeError) as error:
        raise InputError(f"{name}: {error}; name an encoding such as utf-8 or cp1252") from None


def file_lines(
    path: Path, encoding: str = DEFAULT_ENCODING, strip: str | None = None
) -> Iterator[str]:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
            yield from read_lines(cast(BinaryIO, stream), str(path), encoding, strip)
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: cannot be read: {cause}") from None


def aligned_rows(
    paths: Sequence[Path], encoding: str = DEFAULT_ENCODING, strip: str | None = None
) -> Iterator[Row]:
    for row in zip_longest(*(file_lines(path, encoding, strip) for path in paths)):
        if None in row:
            sizes = ", but ".join(_describe_size(path, encoding) for path in paths)
            raise InputError(
                f"files of unequal length: {sizes}. Line N of each file must hold the same "
                "sentence, so all need the same number of lines"
            )
        yield row


def files_at(stem: Path, languages: Sequence[str]) -> list[Path]:
    """The file `STEM.CODE` of each language, with or without `.txt` and `.gz`."""
    if len(languages) == 1 and stem.is_file():
        return [stem]
    if not stem.parent.is_dir():
        raise InputError(f"the folder {stem.parent} does not exist (looked in {Path.cwd()})")
    return [_file_of(stem, language) for language in languages]


def _file_of(stem: Path, language: str) -> Path:
    accepted = [Path(f"{stem}.{language}{suffix}") for suffix in _SUFFIXES]
    found = [path for path in accepted if path.is_file()]
    if len(found) > 1:
        raise InputError(f"both {found[0]} and {found[1]} exist; keep one, or list the `files`")
    if not found:
        names = ", ".join(path.name for path in accepted)
        raise InputError(f"the file {accepted[0]} does not exist; accepted names: {names}")
    return found[0]


def _describe_size(path: Path, encoding: str) -> str:
    total = blank = 0
    for line in file_lines(path, encoding):
        total += 1
        blank += not line
    return f"{path} has {total} lines" + (f" ({blank} blank)" if blank else "")
