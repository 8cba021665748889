"""With no translation model: how close each method brings a big language and its neighbours.

python benchmarks/closeness.py DATA RUN_FOLDER... [--json FILE]

Uses the lexicons of finished runs of recipes/selectnoise, on FLORES devtest from line 501.
"""

import argparse
from pathlib import Path
from statistics import fmean

from tabulate import tabulate

from hf_lowmt import CandidatePool, Imitate, SelectNoise, SpellingModel
from hf_lowmt.corpus.lines import file_lines, files_at
from hf_lowmt.evaluation.metrics import score
from hf_lowmt.files import write_json

BIG_LANGUAGES = {"Latn": "spa_Latn", "Deva": "hin_Deva"}
TUNING_LINES = 500


def devtest(data, code):
    [file] = files_at(data / "flores200/devtest", [code])
    return list(file_lines(file))[TUNING_LINES:]


def measure(data, spelling_file):
    code = spelling_file.name.split(".")[1]
    big_code = BIG_LANGUAGES[code[4:]]
    small, big = devtest(data, code), devtest(data, big_code)
    spelling = SpellingModel.load(spelling_file)
    pool = CandidatePool.load(spelling_file.with_name("pool.json"))
    towards_small = {
        "big": big,
        "SelectNoise": SelectNoise(pool, column="text").rewrite(big),
        "Imitate": Imitate(spelling, column="text").rewrite(big),
    }
    towards_big = {"small": small, "to_high": spelling.to_high(small)}
    return code, {
        **{name: score("chrf", lines, small, code).value for name, lines in towards_small.items()},
        **{name: score("chrf", lines, big, big_code).value for name, lines in towards_big.items()},
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("runs", type=Path, nargs="+")
    parser.add_argument("--json", type=Path)
    options = parser.parse_args()
    results, rows = {}, []
    for run in options.runs:
        files = sorted(run.glob("lexicons/spelling.*.json"))
        if not files:
            parser.error(f"{run} has no spelling models; run its system `imitate` first")
        family = dict(measure(options.data, file) for file in files)
        results |= family
        means = map(fmean, zip(*(scores.values() for scores in family.values()), strict=True))
        rows += [*([code, *scores.values()] for code, scores in family.items()), ["mean", *means]]
    print(tabulate(rows, ["chrF", *next(iter(results.values()))], "github", floatfmt=".1f"))
    if options.json:
        write_json(options.json, results)


if __name__ == "__main__":
    main()
