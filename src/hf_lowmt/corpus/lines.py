"""Lines of text, and files whose lines belong together."""

import codecs
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, zip_longest
from pathlib import Path
from typing import BinaryIO

from hf_lowmt.corpus.packing import File
from hf_lowmt.corpus.rows import Row
from hf_lowmt.errors import InputError

DEFAULT_ENCODING = "utf-8-sig"
MAX_LINE_CHARACTERS = 1_000_000
_BLOCK = 2**18
_SUFFIXES = ("", ".gz", ".txt", ".txt.gz")
_ADVICE = (
    "save it as UTF-8, or name its encoding with --encoding (`encoding` in Python and recipes)"
)


def read_lines(
    stream: BinaryIO, name: str, encoding: str = DEFAULT_ENCODING, strip: str | None = None
) -> Iterator[str]:
    """Trimmed lines. A CR or a U+2028 inside a line stays there: splitting would shift pairs."""
    check_encoding(encoding, name)
    decode = codecs.getincrementaldecoder(encoding)().decode
    done, rest, ending, is_over = 0, "", "", False
    while not is_over:
        block = stream.read(_BLOCK)
        is_over = not block
        try:
            text = rest + decode(block, is_over)
        except UnicodeDecodeError as error:
            before = rest.encode() + error.object[: error.start]
            number = done + 1 + (before.count(b"\n") or before.count(b"\r"))
            cause = f"not {encoding.removesuffix('-sig')} text"
            raise InputError(
                f"{name}, line {number}: {cause}; {_ADVICE}. If only this line is in another "
                "encoding, retype it"
            ) from None
        except UnicodeError as error:
            raise InputError(f"{name}, line {done + 1}: {error}; {_ADVICE}") from None
        ending = ending or _line_ending(text, is_over)
        *lines, rest = text.split(ending) if ending else [text]
        if is_over and rest not in ("", "\n"):
            lines.append(rest)
        if len(text) > MAX_LINE_CHARACTERS or "\0" in text:
            _check_lines([*lines, rest], name, done)
        done += len(lines)
        yield from [line.removeprefix("\ufeff").strip(strip) for line in lines]


def check_encoding(encoding: str, name: object) -> None:
    try:
        "a".encode(encoding)
    except (LookupError, ValueError) as error:
        raise InputError(f"{name}: {error}; give --encoding one such as utf-8 or cp1252") from None


def file_lines(
    file: Path | File, encoding: str = DEFAULT_ENCODING, strip: str | None = None
) -> Iterator[str]:
    with (file if isinstance(file, File) else File(file)).open() as stream:
        yield from read_lines(stream, str(file), encoding, strip)


def side_by_side(texts: Sequence[tuple[object, Iterator[str]]]) -> Iterator[Row]:
    """The lines of named texts as rows. None is ever cut to the length of another."""
    rows = zip_longest(*(lines for _, lines in texts))
    blank = [0] * len(texts)
    for done, row in enumerate(rows):
        if not all(row):
            if None in row:
                raise _unequal([name for name, _ in texts], done, blank, [row], rows)
            blank = [count + (not line) for count, line in zip(blank, row, strict=True)]
        yield row


def files_at(stem: Path, languages: Sequence[str]) -> list[Path]:
    """A file that holds all the languages, or `STEM.CODE` for each, with any `.txt` and `.gz`."""
    if stem.is_file() and (
        len(languages) == 1 or not all(_names_at(stem, language) for language in languages)
    ):
        return [stem]
    if stem.suffix and any(parent.is_file() for parent in stem.parents):
        return [stem]  # In an archive.
    if not stem.parent.is_dir():
        raise InputError(f"the folder {stem.parent} does not exist (looked in {Path.cwd()})")
    return [_file_of(stem, language) for language in languages]


def _line_ending(text: str, is_over: bool) -> str:
    """CR only in a file without LF before its very end. Empty while that is not known."""
    if "\n" in text.rstrip("\r\n"):
        return "\n"
    if not is_over and len(text) <= MAX_LINE_CHARACTERS:
        return ""
    return "\r" if "\r" in text.rstrip("\r\n") or "\n" not in text else "\n"


def _check_lines(lines: list[str], name: str, done: int) -> None:
    for number, line in enumerate(lines, done + 1):
        if len(line) > MAX_LINE_CHARACTERS:
            raise InputError(
                f"{name}, line {number}: longer than {MAX_LINE_CHARACTERS:,} characters; "
                "put one sentence on each line"
            )
        if "\0" in line:
            raise InputError(f"{name}, line {number}: not plain text (NUL bytes); {_ADVICE}")


def _unequal(names: list[object], done: int, blank: list[int], *rests: Iterable[Row]) -> InputError:
    totals = [done] * len(names)
    for row in chain(*rests):
        for side, line in enumerate(row):
            totals[side] += line is not None
            blank[side] += line == ""
    sizes = ", but ".join(
        f"{name} has {total} lines" + (f" ({empty} blank)" if empty else "")
        for name, total, empty in zip(names, totals, blank, strict=True)
    )
    return InputError(
        f"files of unequal length: {sizes}. Line N of each file must hold the same sentence, so "
        "all need the same number of lines"
    )


def _names_at(stem: Path, language: str) -> list[Path]:
    return [path for suffix in _SUFFIXES if (path := Path(f"{stem}.{language}{suffix}")).is_file()]


def _file_of(stem: Path, language: str) -> Path:
    found = _names_at(stem, language)
    if len(found) > 1:
        raise InputError(f"both {found[0]} and {found[1]} exist; keep one, or list the `files`")
    if not found:
        names = ", ".join(f"{stem.name}.{language}{suffix}" for suffix in _SUFFIXES)
        raise InputError(
            f"the file {stem}.{language} does not exist; accepted names: {names}, or {stem.name} "
            "for a table"
        )
    return found[0]
