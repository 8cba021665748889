"""How well slipped rows, swapped rows and swapped columns are found, and the false alarms.

python benchmarks/slips.py DATA [--json]

A corpus's `misaligned` split is placed in the middle of its `train`. Swaps are artificial: 2% of
the rows, or both columns in blocks of 100 rows.
"""

import argparse
import json
import random
from collections.abc import Collection
from pathlib import Path
from statistics import fmean

from tabulate import tabulate

from hf_lowmt.corpus.lines import file_lines, files_at
from hf_lowmt.corpus.slips import find_slips
from hf_lowmt.corpus.swaps import columns_look_swapped, find_swapped

Pairs = list[tuple[str, str]]
Figures = dict[str, float]

CORPORA = [
    ("autshumato-eng-nso/train", "eng_Latn", "nso_Latn"),
    ("mafand-eng-tsn/train", "eng_Latn", "tsn_Latn"),
    ("autshumato-eng-tsn/train", "eng_Latn", "tsn_Latn"),
    ("wmt-indic-eng-kha/train", "eng_Latn", "kha_Latn"),
    ("wmt-indic-eng-mni/train", "eng_Latn", "mni_Beng"),
    ("bible-eng-hin-mar-asm/train", "hin_Deva", "mar_Deva"),
    ("tatoeba-spa-eng/train", "spa_Latn", "eng_Latn"),
    ("europarl-spa-eng/train", "spa_Latn", "eng_Latn"),
    ("naacl2003-eng-fra/train", "eng_Latn", "fra_Latn"),
    ("flores200/devtest", "tsn_Latn", "nso_Latn"),
    ("flores200/devtest", "spa_Latn", "glg_Latn"),
    ("flores200/devtest", "spa_Latn", "ast_Latn"),
    ("flores200/devtest", "hin_Deva", "mag_Deva"),
]
BLOCK_ROWS = 100


def read_pairs(stem: Path, codes: list[str]) -> Pairs:
    return list(zip(*map(file_lines, files_at(stem, codes)), strict=True))


def shares(name: str, flagged: set[int], wrong: Collection[int], rows: int) -> Figures:
    found = {f"{name} found": 100 * len(flagged & set(wrong)) / len(wrong)} if wrong else {}
    return found | {f"{name} false": 100 * len(flagged - set(wrong)) / (rows - len(wrong))}


def measure_slips(clean: Pairs, misaligned: Pairs) -> Figures:
    middle = len(clean) // 2
    rows = [*clean[:middle], *misaligned, *clean[middle:]]
    flagged = {row for it in find_slips(lambda: rows) for row in range(it.first, it.last + 1)}
    return shares("slips", flagged, range(middle, middle + len(misaligned)), len(rows))


def measure_swaps(clean: Pairs) -> Figures:
    chosen = set(random.Random(0).sample(range(len(clean)), len(clean) // 50))
    rows = [(b, a) if row in chosen else (a, b) for row, (a, b) in enumerate(clean)]
    return shares("swaps", set(find_swapped(lambda: rows)), chosen, len(rows))


def measure_columns(clean: Pairs, codes: list[str]) -> Figures:
    starts = range(0, len(clean) - BLOCK_ROWS + 1, BLOCK_ROWS)
    blocks = [list(zip(*clean[it : it + BLOCK_ROWS], strict=True)) for it in starts]
    return {
        name: 100
        * fmean(columns_look_swapped(zip(*block, strict=True), declared) for block in blocks)
        for name, declared in (("columns found", codes[::-1]), ("columns false", codes))
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    results = []
    for name, *codes in CORPORA:
        clean = read_pairs(options.data / name, codes)
        stem = (options.data / name).with_name("misaligned")
        misaligned = read_pairs(stem, codes) if any(stem.parent.glob("misaligned.*")) else []
        results.append(
            {"corpus": " ".join([name, *codes]), "rows": len(clean)}
            | measure_slips(clean, misaligned)
            | measure_swaps(clean)
            | measure_columns(clean, codes)
        )
    if options.json:
        print(json.dumps(results, indent=2))
    else:
        print("In percent", tabulate(results, "keys", "github", floatfmt=".2f"), sep="\n")


if __name__ == "__main__":
    main()
