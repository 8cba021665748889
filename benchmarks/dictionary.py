"""Setswana to Sepedi: each induced dictionary beside copying and edit distance.

python benchmarks/dictionary.py DATA FOLDER [--json FILE]

The dictionaries are kept in FOLDER, and one that is there already is only scored.
"""

import argparse
import time
from collections import Counter
from pathlib import Path

from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import extractOne
from sotho_tswana import CODES, LEAST_COUNT, english_pairs, lines_at, reference_halves, untranslated
from tabulate import tabulate

from hf_lowmt import Dictionary, FastText, ReplaceWords, score_dictionary
from hf_lowmt.evaluation.metrics import score
from hf_lowmt.files import write_json
from hf_lowmt.text.words import has_letters, phrase_key


def by_edit_distance(texts):
    """The nearest spelling. Of equals, the more frequent word wins."""
    counts = (Counter(word for line in text for word in phrase_key(line)) for text in texts)
    sources, targets = (
        [word for word, times in it.most_common() if times >= LEAST_COUNT and has_letters(word)]
        for it in counts
    )
    scorer = Levenshtein.normalized_similarity
    return Dictionary({word: extractOne(word, targets, scorer=scorer)[0] for word in sources})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--json", type=Path)
    options = parser.parse_args()
    texts = untranslated(options.data)
    tuning, reporting = reference_halves(options.data, texts)
    pairs = dict(zip(["source_pairs", "target_pairs"], english_pairs(options.data), strict=True))
    setswana, sepedi = (lines_at(options.data / "flores200/devtest", code) for code in CODES)
    makers = {
        "copying": Dictionary,
        "edit-distance": lambda: by_edit_distance(texts),
        "paper-skipgram": lambda: Dictionary.induce(*texts, method="paper"),
        "paper-cbow": lambda: Dictionary.induce(*texts, method="paper", vectors=FastText("cbow")),
        "combined": lambda: Dictionary.induce(*texts),
        "combined-through-english": lambda: Dictionary.induce(*texts, **pairs),
    }
    results = []
    for name, make in makers.items():
        file, seconds = options.folder / f"{name}.tsv", None
        if not file.exists():
            start = time.process_time()
            make().save(file)
            seconds = round(time.process_time() - start)
        dictionary = Dictionary.load(file)
        replaced = ReplaceWords(dictionary, column="text").rewrite(setswana)
        reported = score_dictionary(dictionary, reporting)
        results.append(
            {
                "method": name,
                "entries": len(dictionary),
                "words": reported.words,
                "precision_at_1": reported.precision_at_1,
                "coverage": reported.coverage,
                "on_tuning_half": score_dictionary(dictionary, tuning).precision_at_1,
                "chrf": score("chrf", replaced, sepedi, CODES[1]).value,
                "cpu_seconds": seconds,
            }
        )
    print(tabulate(results, "keys", floatfmt=".1f"))
    if options.json:
        write_json(options.json, results)


if __name__ == "__main__":
    main()
