"""The file of dropped rows, for people to open in a spreadsheet."""

import csv
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from hf_lowmt.errors import InputError
from hf_lowmt.files import replacing
from hf_lowmt.text.markup import cell_text

Place = tuple[str, int]
"""What is counted, such as `line` or `sheet 'a', row`, and its number."""
OnDrop = Callable[[str, Place, Sequence[str]], object]

_HEADINGS = ("dropped as", "place")
# With this mark, Excel reads the file as UTF-8.
_ENCODING = "utf-8-sig"


def check_apart(file: str | PathLike[str] | None, inputs: Iterable[Path]) -> None:
    if file and Path(file).resolve() in map(Path.resolve, inputs):
        raise InputError(f"{file} is being read; list the dropped rows in another file")


def check_replaceable(file: Path) -> None:
    start = "\t".join(_HEADINGS).encode(_ENCODING)
    if file.is_file():
        with file.open("rb") as stream:
            if stream.read(len(start)) == start:
                return
    if file.exists():
        raise InputError(f"{file} exists and is no list of dropped rows; name a new file")


@contextmanager
def listing_in(file: Path, languages: Sequence[str], after: Path | None = None) -> Iterator[OnDrop]:
    """`after` is an earlier list to start with. `file` changes only if all goes well."""
    with replacing(file) as draft:
        if after and after.exists():
            shutil.copyfile(after, draft)
        with draft.open("a", encoding=_ENCODING, newline="") as stream:
            write = csv.writer(stream, delimiter="\t", lineterminator="\n").writerow
            if not stream.tell():
                write([*_HEADINGS, *languages])
            yield lambda reason, place, row: write(
                [reason, *map(cell_text, ["{} {}".format(*place), *row])]
            )
