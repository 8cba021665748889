"""Scores as tables: in Markdown, which reads well in a terminal too, and in LaTeX."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import stdev
from typing import NamedTuple

from tabulate import tabulate

from hf_lowmt.evaluation.comparison import METHOD, ZERO_SHOT_MEAN
from hf_lowmt.evaluation.formulas import LABELS, number
from hf_lowmt.evaluation.results import Cell
from hf_lowmt.text.markup import latex_text, markdown_text

MARKS = {"better": " ▲", "worse": " ▼"}
_LATEX_SIGNS = str.maketrans({"▲": r"$\uparrow$", "▼": r"$\downarrow$", "±": r"$\pm$"})


class Table(NamedTuple):
    """One metric, for systems that have tests in common."""

    metric: str
    tests: tuple[str, ...]
    rows: dict[str, list[Cell | None]]

    @property
    def headers(self) -> list[str]:
        tests = (ZERO_SHOT_MEAN if test.startswith(ZERO_SHOT_MEAN) else test for test in self.tests)
        return [LABELS[self.metric], *tests]

    @property
    def notes(self) -> list[str]:
        cells = [cell for row in self.rows.values() for cell in row if cell]
        by_test = {cell["test"]: cell["baseline"] for cell in cells}
        [(usual, _)] = Counter(by_test.values()).most_common(1)
        baselines = [
            usual,
            *(f"on {test}, {system}" for test, system in by_test.items() if system != usual),
        ]
        signatures = dict.fromkeys(cell["signature"] for cell in cells)
        means = (
            f"The {test.replace(' (', ' is of ')[:-1]}."
            for test in self.tests
            if test.startswith(ZERO_SHOT_MEAN)
        )
        return [f"Baseline: {'; '.join(baselines)}.", *means, *signatures]


def tables_of(cells: Sequence[Cell]) -> Iterator[Table]:
    for metric in dict.fromkeys(cell["metric"] for cell in cells):
        found = {(cell["system"], cell["test"]): cell for cell in cells if cell["metric"] == metric}
        systems, tests = (list(dict.fromkeys(side)) for side in zip(*found, strict=True))
        groups: list[set[str]] = []
        for system in systems:
            own = {test for test in tests if (system, test) in found}
            joined = own.union(*(group for group in groups if group & own))
            groups = [*(group for group in groups if not group & own), joined]
        for group in sorted(groups, key=lambda group: min(map(tests.index, group))):
            columns = tuple(test for test in tests if test in group)
            rows = {system: [found.get((system, test)) for test in columns] for system in systems}
            yield Table(metric, columns, {name: row for name, row in rows.items() if any(row)})


def cell_text(cell: Cell | None) -> str:
    if cell is None:
        return "-"
    score, low, high = (
        number(value, cell["metric"]) for value in (cell["score"], cell["low"], cell["high"])
    )
    spread = f" ±{number(stdev(cell['seeds']), cell['metric'])}" if cell["seeds"][1:] else ""
    return f"{score}{spread} [{low}, {high}]{MARKS.get(cell['verdict'], '')}"


def markdown_tables(cells: Sequence[Cell]) -> str:
    blocks = []
    for table in tables_of(cells):
        rows = [[markdown_text(name), *map(cell_text, row)] for name, row in table.rows.items()]
        headers = list(map(markdown_text, table.headers))
        blocks.append(tabulate(rows, headers, "github", disable_numparse=True))
        blocks.append(markdown_text(" ".join(table.notes), in_table=False))
    return "\n\n".join([*blocks, METHOD] if blocks else [])


def latex_tables(cells: Sequence[Cell]) -> str:
    def escaped(text: str) -> str:
        return latex_text(text).translate(_LATEX_SIGNS)

    blocks = []
    for table in tables_of(cells):
        rows = [table.headers, *([name, *map(cell_text, row)] for name, row in table.rows.items())]
        header, *body = (" & ".join(map(escaped, row)) + r" \\" for row in rows)
        lines = [
            r"\begin{table}\centering",
            rf"\begin{{tabular}}{{l{'l' * len(table.tests)}}}",
            *(r"\hline", header, r"\hline", *body, r"\hline"),
            r"\end{tabular}",
            rf"\caption{{{escaped(' '.join([*table.notes, METHOD]))}}}",
            r"\end{table}",
        ]
        blocks.append("\n".join(lines))
    return "\n\n".join(blocks)


def file_table(cells: Sequence[Cell]) -> str:
    """For `hf-lowmt score`: a line for each metric and system."""
    rows = [
        [
            LABELS[cell["metric"]],
            markdown_text(cell["system"]),
            cell_text(cell),
            "" if cell["p"] is None else number(cell["difference"], cell["metric"], "+"),
            "" if cell["p"] is None else f"{cell['p']:.4f}",
        ]
        for cell in cells
    ]
    headers = ["metric", "system", "score", "difference", "p"]
    signatures = dict.fromkeys(f"{LABELS[cell['metric']]}: {cell['signature']}" for cell in cells)
    table = tabulate(rows, headers, "github", disable_numparse=True)
    return "\n\n".join([table, "\n".join(signatures), METHOD])
