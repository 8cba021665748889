"""BPE merges of a language, and the parts in which two languages' merges differ."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import product

from tokenizers import Tokenizer, models, pre_tokenizers, trainers

from hf_lowmt.text.words import WORD, fold

Merge = tuple[str, str]

_ALPHABET_LIMIT = 1_000


def learn_merges(lines: Iterable[str], count: int) -> list[Merge]:
    """The first `count` merges over lower-cased words; fewer if too few pairs occur twice."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    trainer = trainers.BpeTrainer(
        vocab_size=count + _ALPHABET_LIMIT,
        limit_alphabet=_ALPHABET_LIMIT,
        min_frequency=2,
        show_progress=False,
    )
    tokenizer.train_from_iterator((" ".join(WORD.findall(fold(line))) for line in lines), trainer)
    return [(left, right) for left, right in json.loads(tokenizer.to_str())["model"]["merges"]][
        :count
    ]


def differing_parts(high: list[Merge], low: list[Merge]) -> Iterator[tuple[str, str]]:
    """For each two merges that share their left or their right part, their other parts."""
    for shared in (0, 1):
        low_parts = _other_parts(low, shared)
        for part, high_parts in _other_parts(high, shared).items():
            yield from product(high_parts, low_parts.get(part, ()))


def _other_parts(merges: list[Merge], shared: int) -> dict[str, list[str]]:
    index = defaultdict(list)
    for merge in merges:
        index[merge[shared]].append(merge[1 - shared])
    return index
