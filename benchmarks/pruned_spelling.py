"""Zero-shot chrF with a run's whole spelling models, and with those that its model publishes.

python benchmarks/pruned_spelling.py RUN [--system imitate] [--json]

RUN is a finished run of recipes/selectnoise/small.yaml, at least of that system.
"""

import argparse
from statistics import fmean

from hf_lowmt import Run, SpellingModel, score

from timing_support import report


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Run)
    parser.add_argument("--system", default="imitate")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    run, rows = options.run, []
    for test in run.systems[options.system]["zero_shot"]:
        source, target = run.tests[test]["direction"]
        lines, references = zip(*run.test_rows(test), strict=True)
        whole = SpellingModel.load(run.path / f"lexicons/spelling.{source}.json")
        choices = {"none": False, "whole": whole, "published": whole.without_rare_text()}
        rows.append({"test": test})
        for name, spelling in choices.items():
            translator = run.translator(options.system, to_high=spelling)
            chrf = score("chrf", translator(lines, source, target), references, target).value
            rows[-1][name] = round(chrf, 2)
    means = {name: round(fmean(row[name] for row in rows), 2) for name in choices}
    report(options, [*rows, {"test": "mean", **means}])


if __name__ == "__main__":
    main()
