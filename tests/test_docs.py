"""The examples in the docs run, and their links lead somewhere."""

import re
import shutil
from statistics import fmean

import pytest

from support import ROOT, read_json, sets

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("recipes/*/README.md")]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.S)


def pages(with_blocks_in=None):
    chosen = [page for page in sorted(PAGES) if not with_blocks_in or blocks(page, with_blocks_in)]
    return pytest.mark.parametrize("page", chosen, ids=lambda page: str(page.relative_to(ROOT)))


@pytest.fixture
def demo_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "recipes/demo", tmp_path / "demo"))
    return tmp_path / "demo"


@pages("python")
def test_python_examples_run(page, demo_folder, trained_model):
    shutil.copytree(trained_model, demo_folder / "runs/demo/systems/vanilla/model")
    exec(compile("\n".join(blocks(page, "python")), page, "exec"), {"__name__": "example"})


@pages("yaml")
def test_recipe_examples_run(page, demo_folder, cli):
    [recipe] = blocks(page, "yaml")
    (demo_folder / "mine.yaml").write_text(recipe)
    shorter = sets("systems.vanilla.training.max_steps=2", "systems.vanilla.decoding.num_beams=1")
    status, _, error = cli("run", "mine.yaml", *shorter)
    assert status == 0, error
    assert len(read_json(demo_folder / "runs/demo-mine/results.json")) == 4


def test_the_figures_in_the_readmes_are_those_of_results_json():
    folder = ROOT / "recipes/selectnoise"
    chrf = {}
    for row in read_json(folder / "results.json"):
        if row["metric"] == "chrf":
            chrf.setdefault(row["system"], []).append(row["score"])
    means = [fmean(scores[1:]) for scores in chrf.values()]

    def cells(numbers):
        return " | ".join(f"{number:.1f}" for number in numbers)

    assert f"| {cells(means)} |" in (ROOT / "README.md").read_text("utf-8")
    for (system, scores), mean in zip(chrf.items(), means, strict=True):
        assert f"`{system}` | {cells([*scores, mean])} |" in (folder / "README.md").read_text(
            "utf-8"
        )


@pages()
def test_links_lead_to_files(page):
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target
