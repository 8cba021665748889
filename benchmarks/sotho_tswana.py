"""The Setswana and Sepedi text, and the reference list, that the dictionary benchmarks share."""

import xxhash

from hf_lowmt import Dictionary, read_corpus
from hf_lowmt.corpus.lines import file_lines, files_at
from hf_lowmt.lexicon.precision import attested_words

CODES = ("tsn_Latn", "nso_Latn")
LEAST_COUNT = 5


def lines_at(stem, code):
    return list(file_lines(*files_at(stem, [code])))


def english_pairs(data):
    stems = {code: data / f"autshumato-eng-{code[:3]}/train" for code in CODES}
    sides = {code: ["eng_Latn", code] for code in CODES}
    return [read_corpus(files_at(stems[it], sides[it]), sides[it]) for it in CODES]


def untranslated(data):
    """For each language: its monolingual files, and its side of its pairs with English."""
    return [
        [line for file in sorted(data.glob(f"mono-{code[:3]}/*")) for line in file_lines(file)]
        + lines_at(data / f"autshumato-eng-{code[:3]}/train", code)
        for code in CODES
    ]


def reference_halves(data, texts):
    """The listed words that the texts attest, split by their hash: for tuning, for reporting."""
    reference = Dictionary.load(data / "dictionaries/gatitos-silver.tsn_Latn-nso_Latn.tsv.gz")
    words = attested_words(reference, *texts, LEAST_COUNT)
    return [
        Dictionary(
            {it: reference[it] for it in words if xxhash.xxh3_64_intdigest(it.encode()) % 2 == half}
        )
        for half in (0, 1)
    ]
