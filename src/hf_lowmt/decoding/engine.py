"""What runs a model: token ids in, token ids out."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import ClassVar, Literal, get_args

from transformers import GenerationConfig

from hf_lowmt.errors import InputError, checked_count, checked_seed, unknown
from hf_lowmt.models.families.base import Family, Rows
from hf_lowmt.models.hardware import is_out_of_memory
from hf_lowmt.text.languages import Direction

Decoding = Literal["beam", "sampling", "top-k"]
DEFAULT_K = 10


@dataclass(frozen=True)
class Search:
    decoding: Decoding = "beam"
    num_beams: int | None = None
    """None takes the model's own."""
    k: int = DEFAULT_K
    seed: int = 0

    def __post_init__(self) -> None:
        if self.decoding not in get_args(Decoding):
            raise InputError(unknown("decoding", self.decoding, get_args(Decoding)))
        beams = 1 if self.num_beams is None else checked_count("num_beams", self.num_beams)
        if beams > 1 and self.is_random:
            raise InputError(f"num_beams is for beam search, not for {self.decoding}")
        checked_count("k", self.k)
        checked_seed(self.seed)

    @property
    def is_random(self) -> bool:
        return self.decoding != "beam"

    @property
    def top_k(self) -> int:
        """Among how many tokens to draw; 0 is all."""
        return self.k if self.decoding == "top-k" else 0


class Engine(ABC):
    name: ClassVar[str]

    def __init__(self, family: Family, generation: GenerationConfig) -> None:
        self.family = family
        self.generation = generation

    @property
    def max_length(self) -> int:
        # transformers would stop after 20 tokens where a checkpoint sets no limit.
        limit = self.generation.max_length or self.family.default_max_length
        return int(min(limit, self.family.positions or limit))

    @property
    @abstractmethod
    def end_id(self) -> int: ...

    def beams(self, search: Search) -> int:
        return 1 if search.is_random else search.num_beams or self.generation.num_beams or 1

    @abstractmethod
    def batch_size(self, search: Search, length: int) -> int:
        """How many sources of up to `length` tokens are best translated at once."""

    @abstractmethod
    def seeded(self, seed: int) -> AbstractContextManager[None]:
        """Within it, the same calls draw the same tokens."""

    def generate(self, sources: Rows, direction: Direction, search: Search) -> Rows:
        """Each output begins with the start token. A batch too large for memory is halved."""
        try:
            return self._generate(sources, direction, search)
        except (RuntimeError, MemoryError) as error:
            if not is_out_of_memory(error):
                raise
            if len(sources) == 1:
                raise InputError(
                    "out of memory in translating a single sentence; lower num_beams (--beams), "
                    "or use a device with more memory"
                ) from error
        halves = sources[: len(sources) // 2], sources[len(sources) // 2 :]
        return [ids for half in halves for ids in self.generate(half, direction, search)]

    @abstractmethod
    def _generate(self, sources: Rows, direction: Direction, search: Search) -> Rows: ...
