"""Cutting lines to a model's limit."""

from collections.abc import Callable
from itertools import chain

from hf_lowmt.models.families.processor import ModelInput
from hf_lowmt.text.sentences import split_to_fit
from hf_lowmt.text.words import has_letters

# A tokenizer needs far more memory for its result than the text does.
_ENCODED_AT_ONCE = 1_000


class Pieces:
    """What the model must translate of some lines: each piece once, and none without letters."""

    def __init__(
        self, lines: list[str], encode: Callable[[list[str]], list[ModelInput]], limit: int
    ) -> None:
        distinct, encoded = list(dict.fromkeys(lines)), dict[str, ModelInput]()
        for start in range(0, len(distinct), _ENCODED_AT_ONCE):
            some = distinct[start : start + _ENCODED_AT_ONCE]
            encoded.update(zip(some, encode(some), strict=True))

        def input_of(text: str) -> ModelInput:
            if text not in encoded:
                [encoded[text]] = encode([text])
            return encoded[text]

        self.by_line = {
            line: split_to_fit(line, lambda text: len(input_of(text).ids) <= limit)
            for line in distinct
        }
        needed = filter(has_letters, chain.from_iterable(self.by_line.values()))
        self.inputs = {piece: input_of(piece) for piece in needed}
