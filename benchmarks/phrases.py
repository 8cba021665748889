"""Alignment error, phrase extraction against nltk's, and time and memory as the corpus grows.

python benchmarks/phrases.py DATA [alignment] [extraction] [scaling]
"""

import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from random import Random

from datasets import Dataset
from nltk.translate.phrase_based import phrase_extraction

from hf_lowmt import PhraseTable, align_words
from hf_lowmt.corpus.lines import file_lines
from hf_lowmt.corpus.rows import write_rows
from hf_lowmt.lexicon.numbered_text import NumberedText
from hf_lowmt.lexicon.phrases.spans import Alignment, consistent_spans

SIZES = (50_000, 500_000)
MAX_LENGTH = 7


def hansard(data):
    folder = data / "naacl2003-eng-fra"
    return [
        [line for split in ("test", "train") for line in file_lines(folder / f"{split}.{code}.gz")]
        for code in ("eng_Latn", "fra_Latn")
    ]


def alignment(data):
    gold = [line.split() for line in file_lines(data / "naacl2003-eng-fra/test.links.gz")]
    sure = {(row, link) for row, links in enumerate(gold) for link in links if "-" in link}
    possible = {(row, link.replace("?", "-")) for row, links in enumerate(gold) for link in links}
    for seed in range(3):
        links = align_words(*hansard(data), seed=seed)[: len(gold)]
        found = {(row, f"{i}-{j}") for row, pairs in enumerate(links) for i, j in pairs}
        right = (len(found & sure) + len(found & possible)) / (len(found) + len(sure))
        print(f"seed {seed}: alignment error rate {100 * (1 - right):.1f}")


def seconds_of(work):
    started = time.process_time()
    work()
    return time.process_time() - started


def extraction(data):
    english, french = hansard(data)
    links, corpus = align_words(english, french), Dataset.from_dict({"en": english, "fr": french})
    everything = {"min_count": 1, "min_probability": 0, "min_inverse_probability": 0}
    ways = {
        "nltk, spans and their text": lambda: [
            len(phrase_extraction(*row, MAX_LENGTH))
            for row in zip(english, french, map(list, links), strict=True)
        ],
        "spans alone": lambda: list(
            consistent_spans(
                Alignment.of(NumberedText(english), NumberedText(french), links), MAX_LENGTH
            )
        ),
        "scored table, default filters": lambda: PhraseTable.extract(
            corpus, "en", "fr", links=links
        ),
        "scored table, every pair": lambda: PhraseTable.extract(
            corpus, "en", "fr", links=links, **everything
        ),
    }
    times = {name: min(seconds_of(work) for _ in range(3)) for name, work in ways.items()}
    for name, seconds in times.items():
        print(f"{name}: {seconds:.2f} s, {next(iter(times.values())) / seconds:.1f} times nltk")


def table_of(file):
    corpus, started = Dataset.from_file(str(file)), time.process_time()
    table = PhraseTable.extract(corpus, *corpus.column_names)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return f"{time.process_time() - started:.0f} s, {peak:.2f} GiB, {len(table):,} phrase pairs"


def scaling(data):
    """No corpus here is that large, so a row is three Tatoeba pairs: about 20 words a side."""
    codes, generator = ["spa_Latn", "eng_Latn"], Random(0)
    sides = [file_lines(data / f"tatoeba-spa-eng/train.{code}.gz") for code in codes]
    pairs = list(zip(*sides, strict=True))
    for size in SIZES:
        rows = (zip(*generator.sample(pairs, 3), strict=True) for _ in range(size))
        fresh = ProcessPoolExecutor(1, get_context("spawn"))
        with tempfile.TemporaryDirectory() as folder, fresh:
            write_rows(
                (tuple(map(" ".join, row)) for row in rows), codes, file := Path(folder, "a")
            )
            print(f"{size:,} pairs, with alignment: {fresh.submit(table_of, file).result()}")


if __name__ == "__main__":
    for part in (alignment, extraction, scaling):
        if part.__name__ in sys.argv[2:] or not sys.argv[2:]:
            part(Path(sys.argv[1]))
