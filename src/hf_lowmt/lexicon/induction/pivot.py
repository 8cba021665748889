"""Evidence from a third language, with which both have translated sentences."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple, Self

import numpy as np
from datasets import Dataset

from hf_lowmt.corpus.rows import check_is_dataset, lines_of
from hf_lowmt.errors import InputError
from hf_lowmt.lexicon.alignment import links_of
from hf_lowmt.lexicon.induction.contexts import Table, unit_rows
from hf_lowmt.lexicon.induction.links import Links
from hf_lowmt.lexicon.induction.neighbours import highest
from hf_lowmt.lexicon.induction.word_text import RARE, WordText, key_of, tokens_of
from hf_lowmt.lexicon.numbered_text import NumberedText
from hf_lowmt.lexicon.spelling.big_text import numbering

# Links to a word with no translation, so that one chance link does not make two words alike.
_DOUBT = 1.0
LINES_COMPARED, _CLEARLY_MORE = 5_000, 0.15
_OFFERED_A_WORD, _ROWS_AT_A_TIME = 4, 200


class PivotPairs(NamedTuple):
    """One language's sentences with their translations into the third."""

    corpus: Dataset
    own: str
    third: str

    @classmethod
    def of(cls, source_pairs: Dataset | None, target_pairs: Dataset | None) -> list[Self]:
        if source_pairs is None and target_pairs is None:
            return []
        if source_pairs is None or target_pairs is None:
            raise InputError("source_pairs and target_pairs go together; give both, or neither")
        corpora = [source_pairs, target_pairs]
        for corpus in corpora:
            check_is_dataset(corpus)
        ones, others = (set(corpus.column_names) for corpus in corpora)
        if not (len(ones) == len(others) == 2 and len(ones & others) == 1):
            raise InputError(
                f"source_pairs has the columns {sorted(ones)} and target_pairs {sorted(others)}; "
                "each needs two: its own language, and a third that both share, such as eng_Latn"
            )
        [third] = ones & others
        return [
            cls(corpus, (set(corpus.column_names) - {third}).pop(), third) for corpus in corpora
        ]

    def own_lines(self) -> Iterator[str]:
        return lines_of(self.own, self.corpus)


def require_in_order(pivots: Sequence[PivotPairs], texts: Sequence[Sequence[str]]) -> None:
    """Sides that are mixed up would quietly mix up the dictionary. `texts` may be empty."""
    owns, thirds = (
        [_counted(lines_of(getattr(pivot, column), pivot.corpus)) for pivot in pivots]
        for column in ("own", "third")
    )
    if not all(owns + thirds):
        raise InputError("source_pairs or target_pairs has no words; give sentence pairs in both")
    others = [(owns[0], owns[1]), (owns[0], thirds[1]), (thirds[0], owns[1])]
    if max(_share_known(*other) for other in others) > _share_known(*thirds) + _CLEARLY_MORE:
        raise InputError(
            "source_pairs and target_pairs do not have their third language in common: their "
            "sides seem to be the wrong way round. Give a language's own side first"
        )
    # Between close languages, one text's domain can outweigh its language; both texts' cannot.
    if all(
        _share_known(owns[1 - side], text) > _share_known(owns[side], text) + _CLEARLY_MORE
        for side, text in enumerate(map(_counted, texts))
    ):
        raise InputError(
            "the source text reads like target_pairs, and the target text like source_pairs; "
            "they seem to be the wrong way round"
        )


def _counted(lines: Iterable[str]) -> Counter[str]:
    return Counter(word for line in islice(lines, LINES_COMPARED) for word in _words(line))


def _share_known(words: Counter[str], known: Counter[str]) -> float:
    return sum(times for word, times in words.items() if word in known) / words.total()


def link_profiles(sides: list[tuple[PivotPairs, WordText]], seed: int) -> list[Table]:
    """For each language: by word, the third language's words that it was aligned with."""
    third_ids = numbering()
    links = [np.array(list(_links(*side, third_ids, seed)), int).reshape(-1, 2).T for side in sides]
    tables = []
    for (_, text), (words, thirds) in zip(sides, links, strict=True):
        counts = Table((np.ones(len(words)), (words, thirds)), (len(text.words), len(third_ids)))
        shrink = np.sqrt(counts.sum(1) / (counts.sum(1) + _DOUBT))
        tables.append(Table(unit_rows(counts.power(0.75)) * shrink[:, None], dtype=np.float32))
    return tables


def likeliest_links(sources: Table, targets: Table) -> Links:
    """The few target words that are linked most like each source word, with their cosines."""
    linked, columns = np.flatnonzero(sources.sum(1)), targets.T.tocsr()
    found: dict[tuple[int, int], float] = {}
    for start in range(0, len(linked), _ROWS_AT_A_TIME):
        words = linked[start : start + _ROWS_AT_A_TIME]
        block = (sources[words] @ columns).toarray()
        for word, row, best in zip(words, block, highest(block, _OFFERED_A_WORD), strict=True):
            found |= {(word, link): row[link] for link in best if row[link]}
    return Links.of(found)


def _links(
    pairs: PivotPairs, text: WordText, third_ids: dict[str, int], seed: int
) -> Iterator[tuple[int, int]]:
    def sentences(column: str) -> Iterator[list[str]]:
        return map(_words, lines_of(column, pairs.corpus))

    own, third = (NumberedText(map(" ".join, sentences(side))) for side in (pairs.own, pairs.third))
    rows = zip(
        links_of(own, third, seed), sentences(pairs.own), sentences(pairs.third), strict=True
    )
    for links, words, translation in rows:
        for i, j in sorted(links):
            if (word := text.ids.get(words[i], RARE)) != RARE:
                yield word, third_ids[translation[j]]


def _words(line: str) -> list[str]:
    return [key for key in map(key_of, tokens_of(line)) if key]
