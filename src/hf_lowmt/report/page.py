"""A run's report: one HTML page that needs no other file and no script, and its tables."""

import re
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from math import isfinite
from pathlib import Path

from jinja2 import Environment, StrictUndefined, Template

from hf_lowmt.evaluation.comparison import METHOD
from hf_lowmt.evaluation.formulas import LABELS, number
from hf_lowmt.files import Notes, write_json, write_text
from hf_lowmt.finished import FinishedRun
from hf_lowmt.report import table
from hf_lowmt.report.analyses import TestView, marked
from hf_lowmt.report.charts import Chart, chart
from hf_lowmt.report.verdict import main_metric, verdict
from hf_lowmt.text.languages import english_name, script_of, short_code
from hf_lowmt.text.markup import markdown_text

OUTPUTS = ("report.html", "report.md", "report.tex", "comparison.json")

_SWEPT = re.compile(r"\.(\w+)=(.*?)(?=\.\w+=|$)")
_CURVES_A_CHART = 8


def write_report(run: FinishedRun) -> Path:
    page, markdown, latex, comparison = (run.path / name for name in OUTPUTS)
    write_json(comparison, run.cells)
    write_text(markdown, summary(run) + "\n")
    write_text(latex, table.latex_tables(run.cells) + "\n")
    taken = {result["test"] for result in run.results}
    html = _template().render(
        run=run,
        verdict=verdict(run),
        tables=list(table.tables_of(run.cells)),
        curves=list(_learning_curves(run)),
        sweeps=list(_sweeps(run)),
        similarity=list(_similarity(run)),
        data=_gathered(run, "data"),
        examples=_examples(run),
        tests=[TestView(run, name) for name in run.tests if name in taken],
    )
    write_text(page, html)
    return page


def summary(run: FinishedRun) -> str:
    """The tables and the verdict, in Markdown."""
    paragraphs = (markdown_text(paragraph, in_table=False) for paragraph in verdict(run))
    return "\n\n".join(filter(None, [table.markdown_tables(run.cells), *paragraphs]))


@cache
def _template() -> Template:
    environment = Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=StrictUndefined
    )
    environment.globals |= {
        "METHOD": METHOD,
        "cell_text": table.cell_text,
        "number": number,
        "marked": marked,
        "english_name": english_name,
        "tag_of": lambda code: f"{short_code(code)}-{script_of(code)}",
    }
    return environment.from_string(files(__package__).joinpath("page.html").read_text("utf-8"))


def _learning_curves(run: FinishedRun) -> Iterator[Chart]:
    for measure, label in {"chrf": "chrF", "perplexity": "perplexity"}.items():
        groups: dict[str, list[tuple[str, list[tuple[float, float]]]]] = {}
        for name, about in run.systems.items():
            by_step = run.notes(name, "training").get(f"validation_{measure}_by_step", {})
            if curve := [
                (float(step), value) for step, value in by_step.items() if isfinite(value)
            ]:
                sets = ", ".join(
                    f"{corpus} ({' to '.join(way)})" for corpus, way in about["validation"]
                )
                groups.setdefault(sets, []).append((name, curve))
        for sets, curves in groups.items():
            for start in range(0, len(curves), _CURVES_A_CHART):
                yield chart(sets, ("step", label), dict(curves[start : start + _CURVES_A_CHART]))


def _sweeps(run: FinishedRun) -> Iterator[Chart]:
    """A chart for each swept key, with the other keys held still."""
    metric, swept = (
        main_metric(run),
        {about["row"] for about in run.systems.values() if about["is_swept"]},
    )
    found: dict[tuple[str, str], dict[str, dict[str, float]]] = {}
    for cell in run.cells:
        if cell["metric"] == metric and (row := cell["system"]) in swept:
            for match in _SWEPT.finditer(row):
                tests = found.setdefault((row[: match.start()] + row[match.end() :], match[1]), {})
                tests.setdefault(cell["test"], {})[match[2]] = cell["score"]
    for (system, key), tests in found.items():
        values = list(dict.fromkeys(value for scores in tests.values() for value in scores))
        series = {
            test: [(values.index(value), score) for value, score in scores.items()]
            for test, scores in tests.items()
        }
        yield chart(system, (key, LABELS[metric]), series, categories=values)


def _similarity(run: FinishedRun) -> Iterator[Chart]:
    metric, series = main_metric(run), dict[str, list[tuple[float, float]]]()
    for name, scored in run.scored:
        alike = run.systems[name]["similarity"].get(scored.test)
        if scored.metric == metric and alike is not None:
            series.setdefault(scored.row, []).append((alike, scored.score))
    rows = [line for line in series.items() if len({alike for alike, _ in line[1]}) > 1]
    for start in range(0, len(rows), _CURVES_A_CHART):
        labels = "similarity of the test's language to the trained one, %", LABELS[metric]
        yield chart(
            "A point a test", labels, dict(rows[start : start + _CURVES_A_CHART]), is_joined=False
        )


def _gathered(run: FinishedRun, kind: str) -> list[tuple[str, Notes, list[str]]]:
    """Each distinct entry of the systems' notes, with the systems that have it."""
    found: dict[str, tuple[str, Notes, list[str]]] = {}
    for name in run.systems:
        for key, notes in run.notes(name, kind).items():
            found.setdefault(f"{key} {notes}", (key, notes, []))[2].append(name)
    return sorted(found.values(), key=lambda point: point[0])


def _examples(run: FinishedRun) -> list[tuple[str, Notes]]:
    """Each augmentation of each corpus once, with the first system that has it."""
    found: dict[tuple[str, str], tuple[str, Notes]] = {}
    for name, about in run.systems.items():
        for example in about["examples"]:
            found.setdefault((example["method"], example["corpus"]), (name, example))
    return list(found.values())
