"""Fit the weights of the combined method, by maximum likelihood on several tasks at once.

python benchmarks/dictionary_weights.py DATA

Setswana to Sepedi is fitted on the tuning half of its reference list. The other pairs have 1,000
lines a side, so that confidences hold for little text too; word alignment gives their references.
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
from datasets import Dataset
from scipy.optimize import minimize
from sotho_tswana import english_pairs, lines_at, reference_halves, untranslated

from hf_lowmt import Dictionary, align_words
from hf_lowmt.lexicon.induction.combined import last_findings
from hf_lowmt.lexicon.induction.induce import Induction
from hf_lowmt.lexicon.induction.pivot import PivotPairs
from hf_lowmt.lexicon.induction.weights import WEIGHTS, WEIGHTS_WITH_PIVOT
from hf_lowmt.lexicon.numbered_text import word_keys

NEIGHBOURS = [
    ("spa_Latn", "cat_Latn"),
    ("glg_Latn", "spa_Latn"),
    ("hin_Deva", "mag_Deva"),
    ("mai_Deva", "hin_Deva"),
]
LEAST_LINKS, LEAST_SHARE = 3, 0.2
# The chance that a reference is wrong, and the pull of each scaled weight towards 0.
MISLABELLED, SHRINKAGE = 0.002, 3.0


def aligned_reference(sources, targets):
    pairs = zip(map(word_keys, sources), map(word_keys, targets), strict=True)
    linked = Counter(
        (source[i], target[j])
        for (source, target), links in zip(pairs, align_words(sources, targets), strict=True)
        for i, j in links
    )
    totals = Counter(word for word, _ in linked.elements())
    return Dictionary(
        pair
        for pair, times in linked.items()
        if totals[pair[0]] >= LEAST_LINKS and times >= LEAST_SHARE * totals[pair[0]]
    )


def tasks(data, with_pivot):
    """Each has two texts, any pairs with English, and a reference."""
    texts = untranslated(data)
    tuning, _ = reference_halves(data, texts)
    pairs = english_pairs(data) if with_pivot else []
    yield texts, pairs, tuning
    tenth = [corpus.select(range(0, len(corpus), 10)) for corpus in pairs]
    yield [text[::10] for text in texts], tenth, tuning
    for codes in NEIGHBOURS:
        dev, devtest = (
            {code: lines_at(data / "flores200" / part, code) for code in (*codes, "eng_Latn")}
            for part in ("dev", "devtest")
        )
        sides = list(zip(codes, (dev, devtest), strict=True))
        pairs = [
            Dataset.from_dict({it: part[it] for it in (code, "eng_Latn")}) for code, part in sides
        ]
        reference = aligned_reference(*(dev[code] + devtest[code] for code in codes))
        yield [part[code] for code, part in sides], pairs if with_pivot else [], reference


def examples(evidence, findings, reference, names):
    """For the candidates of the reference's words: the word, the features, and if it is right."""
    sources, targets = evidence.source.words, evidence.target.words
    asked = np.array([word in reference for word in sources])[findings.sources]
    pairs = zip(findings.sources[asked], findings.targets[asked], strict=True)
    is_right = np.array([targets[other] in reference[sources[one]] for one, other in pairs])
    features = np.column_stack([findings.features[name][asked] for name in names]).astype(float)
    much = findings.amount_of_text
    return findings.sources[asked], np.hstack([features * (1 - much), features * much]), is_right


def fit(found):
    words = np.concatenate([it[0] + (task << 32) for task, it in enumerate(found)])
    words = np.unique(words, return_inverse=True)[1]
    features, is_right = (np.concatenate([it[part] for it in found]) for part in (1, 2))
    little, much = np.hsplit(features, 2)
    has_answer, spread = np.bincount(words, is_right) > 0, np.tile((little + much).std(0), 2)
    is_constant = spread < 1e-9
    spread[is_constant], pull = 1, SHRINKAGE * ~is_constant
    features /= spread

    def loss(weights):
        odds = np.exp(np.minimum(features @ weights, 300))
        total = 1 + np.bincount(words, odds)
        chances = odds / total[words]
        right = np.where(has_answer, np.bincount(words, chances * is_right), 1 / total)
        slopes = chances * (is_right - right[words]) / (right + MISLABELLED)[words]
        value = -np.log(right + MISLABELLED).sum() + weights @ (pull * weights) / 2
        return value, pull * weights - features.T @ slopes

    best = minimize(loss, -3.0 * is_constant, jac=True, method="L-BFGS-B").x
    return (best / spread).reshape(2, -1).T


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    for weights in (WEIGHTS, WEIGHTS_WITH_PIVOT):
        found = []
        for texts, pairs, reference in tasks(data, "pivot" in weights):
            evidence, seeds = Induction().evidence(*texts, PivotPairs.of(*pairs) if pairs else [])
            findings = last_findings(evidence, seeds, weights)
            found.append(examples(evidence, findings, reference, list(weights)))
        print(dict(zip(weights, fit(found).round(1).tolist(), strict=True)))


if __name__ == "__main__":
    main()
