"""The rows that reading and cleaning steps drop, kept beside a step's output with their places."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from hf_lowmt.corpus.dropped import OnDrop, listing_in
from hf_lowmt.corpus.rows import Placed, Row, numbered

DROPPED_FILE = "dropped.tsv"
_PLACES_FILE = "places.txt"
_NOT_ASKED_FOR = ("outside_lines", "outside_sample")


@contextmanager
def listing_drops(
    step: Path, languages: Sequence[str], earlier: Path | None = None
) -> Iterator[OnDrop]:
    with listing_in(step / DROPPED_FILE, languages, earlier and earlier / DROPPED_FILE) as write:
        yield lambda reason, place, row: reason in _NOT_ASKED_FOR or write(reason, place, row)


def noting_places(rows: Iterable[Placed], step: Path) -> Iterator[Row]:
    with (step / _PLACES_FILE).open("w", encoding="utf-8", errors="replace") as places:
        for (unit, number), row in rows:
            places.write(f"{unit} {number}\n")
            yield row


def with_places(rows: Iterable[Row], step: Path) -> Iterator[Placed]:
    """A corpus that the run made has none but its own order."""
    if not (step / _PLACES_FILE).exists():
        yield from numbered(rows)
        return
    with (step / _PLACES_FILE).open(encoding="utf-8") as places:
        for place, row in zip(places, rows, strict=True):
            unit, _, number = place.rpartition(" ")
            yield (unit, int(number)), row
