"""The Marathi and Mizo recipes have their papers' systems, and their pages have their results."""

import gzip

import pytest

from hf_lowmt.recipe.loading import load_plan
from hf_lowmt.recipe.sources import Source

from support import ROOT, read_json

COMBINED = ["cc", "cc-bt", "cc-pti", "cc-pti-bt"]
PIVOTS = ["direct-pivot", "stepwise-pivot", "multilingual"]
ROWS = {
    "marathi": ["baseline", "pti", "bt", "bt-pti", *COMBINED, *PIVOTS],
    "mizo": ["baseline", "spa", "ppa", "lm", "spa-ppa-lm"],
}


@pytest.fixture
def rows_of(monkeypatch):
    """The systems of a recipe that take tests. Its corpora need not be there."""
    monkeypatch.setattr(Source, "local_files", lambda _: [])

    def rows(name):
        recipe = load_plan(ROOT / "recipes" / name).recipe
        return set(filter(recipe.tests_of, recipe.systems))

    return rows


@pytest.mark.parametrize("paper", ROWS)
def test_the_recipes_have_every_row_of_the_papers_table(paper, rows_of):
    assert set(ROWS[paper]) <= rows_of(f"{paper}/paper.yaml") < rows_of(f"{paper}/small.yaml")


@pytest.mark.parametrize("paper", ROWS)
def test_the_table_is_that_of_the_results_and_has_an_equal_baseline(paper, rows_of):
    folder, scores = ROOT / "recipes" / paper, {}
    for row in read_json(folder / "results.json"):
        scores.setdefault(row["system"], {})[row["metric"]] = row["score"]
    training = read_json(folder / "training.json")
    steps = {name: it["total_steps"] for name, it in training.items()}
    assert set(scores) == rows_of(f"{paper}/small.yaml")
    assert steps["baseline-long"] == max(steps.values())
    best = max(scores, key=lambda it: training[it]["validation_chrf"])
    headline = f"| {scores['baseline-long']['chrf']:.1f} | {scores[best]['chrf']:.1f} |"
    assert headline in (ROOT / "README.md").read_text("utf-8")
    page = (folder / "README.md").read_text("utf-8")
    for system, found in scores.items():
        assert (
            f"`{system}` | {found['chrf']:.1f} | {found['bleu']:.1f} | {steps[system]:,} |" in page
        )
        [kept] = (folder / "translations" / system).iterdir()
        assert gzip.decompress(kept.read_bytes()).count(b"\n") == 1_000
