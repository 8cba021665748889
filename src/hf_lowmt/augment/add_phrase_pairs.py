"""Adding a sentence pair's phrase pairs as rows of their own."""

from numbers import Real
from random import Random
from typing import Any

from hf_lowmt.augment.columns import as_columns, holding, in_form_of, is_batch, rows_at, texts_in
from hf_lowmt.augment.transform import Seeded
from hf_lowmt.errors import InputError
from hf_lowmt.lexicon.phrases.pairs import PhrasePair
from hf_lowmt.lexicon.phrases.table import PhraseTable


class AddPhrasePairs(Seeded):
    """Follows each row with the table's pairs that stand in it. It needs `batched=True`.

    New rows repeat the other columns.

    Args:
        table: The phrase pairs.
        source: The column of its source phrases. By default the one that the table names.
        target: The same for its target phrases.
        per_sentence: Draw so many pairs on average. By default all are added.
    """

    version = 1

    def __init__(
        self,
        table: PhraseTable,
        *,
        source: str | None = None,
        target: str | None = None,
        per_sentence: float | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(seed)
        if not isinstance(table, PhraseTable):
            raise InputError("give a PhraseTable, from PhraseTable.extract or PhraseTable.load")
        if not (per_sentence is None or (isinstance(per_sentence, Real) and per_sentence >= 0)):
            raise InputError(f"per_sentence is {per_sentence!r}; accepted: None, or 0 or more")
        self.table = table
        self.source, self.target = source or table.source, target or table.target
        self.per_sentence = per_sentence

    def __call__(self, rows: Any, *_indices_or_rank: object) -> Any:
        columns, names = as_columns(rows, self.source), (self.source, self.target)
        if not all(is_batch(columns, name) for name in names):
            raise InputError("AddPhrasePairs adds rows, so it needs map(..., batched=True)")
        sentences = zip(*(texts_in(columns, name, batched=True) for name in names), strict=True)
        written = [
            (at, pair)
            for at, (source, target) in enumerate(sentences)
            for pair in [(source, target), *self._phrases(source or "", target or "")]
        ]
        repeated = rows_at(rows, [at for at, _ in written])
        result, changed = dict(as_columns(repeated, self.source)), dict[str, Any]()
        for side, name in enumerate(names):
            changed |= holding(result, name, [pair[side] for _, pair in written], batched=True)
            result |= changed
        return result if isinstance(repeated, dict) else in_form_of(repeated, changed)

    def _phrases(self, source: str, target: str) -> list[PhrasePair]:
        pairs = [
            pair for pair in self.table.pairs_in(source, target) if pair[:2] != (source, target)
        ]
        if self.per_sentence is None:
            return pairs
        generator = Random(self.key_of(f"{source}\0{target}"))
        return generator.sample(pairs, int(min(self.per_sentence + generator.random(), len(pairs))))
