"""The file of dropped rows, for people to open in a spreadsheet."""

import csv
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from hf_lowmt.errors import InputError
from hf_lowmt.text.markup import cell_text

Place = tuple[str, int]
"""What is counted, such as `line` or `sheet 'a', row`, and its number."""
OnDrop = Callable[[str, Place, Sequence[str]], object]

_HEADINGS = ("dropped as", "place")
# With this mark, Excel reads the file as UTF-8.
_ENCODING = "utf-8-sig"


def start_anew(file: Path) -> None:
    """Removes an earlier list of dropped rows, and nothing else."""
    if file.exists():
        start = "\t".join(_HEADINGS).encode(_ENCODING)
        with file.open("rb") as stream:
            if stream.read(len(start)) != start:
                raise InputError(f"{file} exists and is no list of dropped rows; name a new file")
        file.unlink()


@contextmanager
def appending_to(file: Path, languages: Sequence[str]) -> Iterator[OnDrop]:
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("a", encoding=_ENCODING, newline="") as stream:
        write = csv.writer(stream, delimiter="\t", lineterminator="\n").writerow
        if not stream.tell():
            write([*_HEADINGS, *languages])
        yield lambda reason, place, row: write(
            [reason, *map(cell_text, ["{} {}".format(*place), *row])]
        )
