"""Which sentences a model and its ancestors were trained on, kept as one-way hashes."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from pathlib import Path
from typing import Self
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from hf_lowmt.errors import InputError
from hf_lowmt.text.words import comparison_key

FORMAT_VERSION = 1
PUBLIC_FILE, PRIVATE_FILE = "seen.npz", "seen_short.npz"
# Someone could guess a sentence with fewer letters, such as a name, and have its hash confirm it.
_SHORTEST_PUBLIC = 30

Hashes = NDArray[np.uint64]


@dataclass(frozen=True)
class Seen:
    """Case, spacing, punctuation and language play no part, as in `remove_overlap`."""

    public: Hashes = field(default_factory=lambda: np.empty(0, np.uint64))
    """Of each long sentence, and of each pair of short ones as a whole. Sorted."""
    private: Hashes = field(default_factory=lambda: np.empty(0, np.uint64))
    """Of each short sentence. These are never published."""
    unknown_languages: frozenset[str] = frozenset()
    """Those of an ancestor from an earlier hf-lowmt, whose text could not be found."""

    @classmethod
    def of(cls, rows: Iterable[Sequence[str]]) -> Self:
        public, private = array("Q"), array("Q")
        for row in rows:
            for is_public, digest in _hashes_of(row):
                (public if is_public else private).append(digest)
        return cls(
            np.unique(np.asarray(public, np.uint64)), np.unique(np.asarray(private, np.uint64))
        )

    @classmethod
    def load(cls, folder: Path) -> Self:
        """What `save` wrote. A download lacks the private file."""
        public, unknown = _read(folder / PUBLIC_FILE)
        if not (folder / PRIVATE_FILE).is_file():
            return cls(public, unknown_languages=unknown)
        return cls(public, _read(folder / PRIVATE_FILE)[0], unknown)

    def save(self, folder: Path) -> None:
        unknown = np.array(sorted(self.unknown_languages), str)
        for name, hashes in {PUBLIC_FILE: self.public, PRIVATE_FILE: self.private}.items():
            np.savez(folder / name, version=FORMAT_VERSION, hashes=hashes, unknown=unknown)

    def __or__(self, other: "Seen") -> "Seen":
        return Seen(
            np.union1d(self.public, other.public),
            np.union1d(self.private, other.private),
            self.unknown_languages | other.unknown_languages,
        )

    def __bool__(self) -> bool:
        return bool(len(self.public) or len(self.private))

    def holds(self, row: Sequence[str]) -> bool:
        """Whether any sentence of the row was trained on."""
        for is_public, digest in _hashes_of(row):
            hashes, wanted = self.public if is_public else self.private, np.uint64(digest)
            if hashes.searchsorted(wanted) != hashes.searchsorted(wanted, "right"):
                return True
        return False


def _hashes_of(row: Sequence[str]) -> Iterator[tuple[bool, int]]:
    keys = [comparison_key(cell) for cell in row if cell]
    for key in keys:
        yield len(key) >= _SHORTEST_PUBLIC, _hash(key)
    if len(pair := sorted(keys[:2])) == 2 and max(map(len, pair)) < _SHORTEST_PUBLIC:
        yield True, _hash("\0".join(pair))


def _hash(key: str) -> int:
    return int.from_bytes(blake2b(key.encode("utf-8", "surrogatepass"), digest_size=8).digest())


def _read(file: Path) -> tuple[Hashes, frozenset[str]]:
    try:
        with np.load(file, allow_pickle=False) as stored:
            version, hashes = stored["version"].item(), stored["hashes"]
            unknown = frozenset(stored["unknown"].tolist())
    except (OSError, ValueError, KeyError, TypeError, EOFError, BadZipFile) as error:
        raise InputError(f"{file} is damaged: {error}") from None
    if version != FORMAT_VERSION:
        raise InputError(f"{file} has format version {version}; upgrade hf-lowmt")
    return np.asarray(hashes, np.uint64), unknown
