"""What the benchmarks of the transforms share: text, the peers, timing and printing.

Every contender goes through `Dataset.map`, in memory. Our first pass starts with empty caches and
includes the fingerprint that `map` takes. The peers are spared that, and their set-up.
"""

import argparse
import json
import math
import pickle
import random
import time
from importlib.metadata import version
from pathlib import Path

import datasets
from rapidfuzz.distance import Levenshtein

from hf_lowmt import CandidatePool, SelectNoise
from hf_lowmt.augment.random_noise import alphabet_of
from hf_lowmt.corpus.lines import file_lines

COLUMN = "text"
NEIGHBOURS = {"spa_Latn": "glg_Latn", "hin_Deva": "bho_Deva"}
_PACKAGES = ["datasets", "numpy", "textnoisr", "nlpaug", "opustrainer"]


def run(description, measure, rows):
    """`measure(options, language)` yields the lines of the table."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="the folder that holds flores200/")
    parser.add_argument("--rows", type=int, default=rows)
    parser.add_argument("--repeats", type=int, default=3, help="the best one counts")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    datasets.disable_progress_bars()
    random.seed(0)
    results = [{"language": it, **line} for it in NEIGHBOURS for line in measure(options, it)]
    if options.json:
        settings = {"repeats": options.repeats, "versions": {it: version(it) for it in _PACKAGES}}
        print(json.dumps({**settings, "results": results}, indent=2))
        return
    table = [list(results[0]), *(list(map(str, it.values())) for it in results)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for cells in table:
        print("  ".join(map(str.ljust, cells, widths)).rstrip())


def flores(data, language):
    files = (data / "flores200" / f"{split}.{language}.gz" for split in ("dev", "devtest"))
    return [line for file in files for line in file_lines(file)]


def select_noise(data, language):
    pool = CandidatePool.from_monolingual(
        flores(data, language), flores(data, NEIGHBOURS[language])
    )
    return SelectNoise(pool, column=COLUMN)


def error_rate(lines, changed):
    """Edit distance over length, in characters for strings and in words for lists."""
    return sum(map(Levenshtein.distance, lines, changed)) / sum(map(len, lines))


def race(ours, peers, lines, repeats, batched=True, word_rate=False):
    """One line for each contender. They take turns, so that a busy spell slows all alike."""
    corpus = datasets.Dataset.from_dict({COLUMN: lines})
    seconds, outputs = {}, {}

    def timed(name, function, **flags):
        started = time.process_time()
        outputs[name] = corpus.map(function, batched=batched, **flags)
        seconds[name] = min(seconds.get(name, math.inf), time.process_time() - started)

    for _ in range(repeats):
        for name, transform in ours.items():
            unused = pickle.loads(pickle.dumps(transform))
            timed(name, unused)
            timed(f"{name}, next epoch", unused.for_epoch(1))
        for name, rewrite in peers.items():
            timed(name, _for_map(rewrite, batched), new_fingerprint="unhashed")

    for name, spent in seconds.items():
        changed = outputs[name][COLUMN][:]
        line = {"name": name, "rows": len(lines), "rows_per_second": round(len(lines) / spent)}
        line["character_error_rate"] = round(error_rate(lines, changed), 4)
        if word_rate:
            words = ([it.split() for it in side] for side in (lines, changed))
            line["word_error_rate"] = round(error_rate(*words), 4)
        yield line


def with_ratios(lines, peers_of):
    """`peers_of(name)` are the names to compare a line with; the fastest of them counts."""
    lines = list(lines)
    speeds = {it["name"]: it["rows_per_second"] for it in lines}
    for line in lines:
        fastest = max(peers_of(line["name"]), key=speeds.get, default=None)
        ratio = round(line["rows_per_second"] / speeds[fastest], 1) if fastest else None
        yield {**line, "times": ratio, "against": fastest}


def _for_map(rewrite, batched):
    if batched:
        return lambda rows: {COLUMN: rewrite(rows[COLUMN])}
    return lambda row: {COLUMN: rewrite([row[COLUMN]])[0]}


def calibrated(peer, lines, rate):
    """A peer whose one setting is scaled until it has this character error rate."""
    sample, level = lines[:500], rate
    for _ in range(3):
        level *= rate / error_rate(sample, peer(level, sample)(sample))
    return peer(level, sample)


def textnoisr(level, sample):
    from textnoisr.noise import CharNoiseAugmenter

    actions = ("insert", "substitute", "delete")
    noise = CharNoiseAugmenter(level, actions, tuple(alphabet_of(sample)), seed=0)
    return lambda lines: list(map(noise.add_noise, lines))


# nlpaug's own tokenizer is slower, and breaks Devanagari words at every vowel sign.
NLPAUG_SPLITTING = {"tokenizer": str.split, "reverse_tokenizer": " ".join}


def nlpaug(level, sample):
    """One pass, of substitutions: each further operation would cost it another."""
    from nlpaug.augmenter.char import RandomCharAug

    return RandomCharAug(
        aug_word_p=min(3 * level, 1),
        aug_word_max=None,
        candidates=list(alphabet_of(sample)),
        **NLPAUG_SPLITTING,
    ).augment


def opustrainer(level, _sample):
    """A pass makes at most one typo of each kind, so it gets all kinds and the fewest passes."""
    from opustrainer.modifiers.typos import TypoModifier

    passes = math.ceil(15 * level)
    typos = TypoModifier(1, **dict.fromkeys(TypoModifier.modifiers, 15 * level / passes))

    def rewrite(lines):
        for _ in range(passes):
            lines = list(typos(lines))
        return lines

    return rewrite


def race_select_noise(options, language, peers, batched):
    """On FLORES, repeated: no contender remembers a sentence or a word."""
    noise, sentences = select_noise(options.data, language), flores(options.data, language)
    rate = error_rate(sentences, noise.rewrite(sentences))
    peers = {it.__name__: calibrated(it, sentences, rate) for it in peers}
    lines = [sentences[at % len(sentences)] for at in range(options.rows)]
    results = race({"SelectNoise": noise}, peers, lines, options.repeats, batched)
    return with_ratios(results, lambda name: [] if name in peers else peers)
