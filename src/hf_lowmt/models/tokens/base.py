"""Text to ids and back, for one side of a model."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sentencepiece import SentencePieceNormalizer, set_min_log_level
from sentencepiece.sentencepiece_model_pb2 import NormalizerSpec

WORD_START = "▁"


@dataclass(frozen=True)
class Additions:
    ids: dict[str, int] = field(default_factory=dict)
    """New tokens, numbered on from the last old one. All but `characters` are special tokens."""
    characters: Sequence[str] = ()
    """Those to become tokens. One may have an id already, which its subword model never gives."""
    shielded: Sequence[str] = ()
    """Characters that the normaliser must from now on leave alone."""


class Vocabulary(ABC):
    """Text that spells a tag or a special token is encoded as text."""

    ids: Mapping[str, int]
    unknown_id: int | None

    @abstractmethod
    def encode(self, texts: list[str], *, ended: bool = True) -> list[list[int]]:
        """`ended` adds the special tokens of a sentence, such as its end."""

    @abstractmethod
    def decode(self, rows: Sequence[Sequence[int]]) -> list[str]:
        """Without special tokens and tags."""

    @abstractmethod
    def normalize(self, text: str) -> str:
        """The text as the subword model gets it."""

    @abstractmethod
    def has(self, character: str) -> bool:
        """Whether a normalised character gets an id, also where no longer token covers it."""

    @abstractmethod
    def save(self, folder: Path, additions: Additions) -> None:
        """Write the files in the checkpoint's own format. All older ids keep their values."""

    @property
    def can_grow(self) -> bool:
        return True


def rules_without(compiled: bytes, characters: Collection[str]) -> bytes:
    """SentencePiece's compiled normalisation rules, less those that touch these characters."""
    spec, shielded = NormalizerSpec(precompiled_charsmap=compiled), set(characters)
    set_min_log_level(2)
    rules = SentencePieceNormalizer(normalizer_spec=spec).Decompile()
    kept = [(old, new) for old, new in rules if shielded.isdisjoint(old)]
    spec.ParseFromString(SentencePieceNormalizer(norm_map=kept).serialized_normalizer_spec())
    return bytes(spec.precompiled_charsmap)
