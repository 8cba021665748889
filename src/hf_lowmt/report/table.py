"""Scores as Markdown tables, which read well in a terminal too."""

from collections.abc import Collection, Mapping, Sequence
from statistics import fmean

from tabulate import tabulate

from hf_lowmt.evaluation.results import Result


def score_tables(results: Sequence[Result], zero_shot: Mapping[str, Collection[str]]) -> str:
    """One table for each metric and each group of systems that took the same tests.

    `zero_shot` names, for each system, the tests from a language that it was not trained on.
    """
    blocks = []
    for metric in dict.fromkeys(result["metric"] for result in results):
        of_metric = [result for result in results if result["metric"] == metric]
        scores: dict[str, dict[str, float]] = {}
        for result in of_metric:
            scores.setdefault(result["system"], {})[result["test"]] = result["score"]
        tables: dict[tuple[tuple[str, ...], tuple[str, ...]], list[list[object]]] = {}
        for system, by_test in scores.items():
            unseen = tuple(test for test in by_test if test in zero_shot[system])
            mean = [fmean(by_test[test] for test in unseen)] if len(unseen) > 1 else []
            rows = tables.setdefault((tuple(by_test), unseen), [])
            rows.append([system, *by_test.values(), *mean])
        for (tests, unseen), rows in tables.items():
            headers = [metric, *tests, *(["zero-shot mean"] if len(unseen) > 1 else [])]
            blocks.append(tabulate(rows, headers, "github", floatfmt=".1f", disable_numparse=[0]))
        signatures = dict.fromkeys(result["signature"] for result in of_metric)
        blocks.append("\n".join(f"{metric}: {signature}" for signature in signatures))
    return "\n\n".join(blocks)
