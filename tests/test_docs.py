"""The examples in the docs run, and their links lead somewhere."""

import io
import re
import shutil
from pathlib import Path

import pytest

from hf_lowmt.recipe.loading import load_plan

from support import ROOT, read_json, sets

RESULTS = ROOT / "recipes/selectnoise"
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
    if page.name == "CONTRIBUTING.md":
        exec(*blocks(page, "python"), _defined := {"__name__": "example"})
        shutil.copytree(ROOT / "recipes/demo", demo_folder / "recipes/demo")
    (demo_folder / "mine.yaml").write_text(recipe)
    shorter = sets("systems.vanilla.training.max_steps=2", "systems.vanilla.decoding.num_beams=1")
    status, _, error = cli("run", "mine.yaml", *shorter)
    assert status == 0, error
    plan = load_plan(demo_folder / "mine.yaml")
    scored = {row["system"] for row in read_json(demo_folder / "runs/demo-mine/results.json")}
    assert scored == set(filter(plan.config.tests_of, plan.systems)) > {"vanilla"}


@pages("console")
def test_command_examples_run(page, demo_folder, cli, monkeypatch):
    brief = ["--max-steps", 2, *sets("systems.trained.init.max_length=40")]
    for line in "".join(blocks(page, "console")).splitlines():
        command, _, file = line.removeprefix("hf-lowmt ").partition(" < ")
        if file:
            monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(Path(file).read_bytes())))
        status, printed, error = cli(*command.split(), *brief * command.startswith("train"))
        assert status == 0, error
        if command.startswith("inspect sentences.csv"):
            assert all(shown in printed for shown in "".join(blocks(page, "text")).splitlines())


def cells(numbers):
    return " | ".join(f"{number:.1f}" for number in numbers)


def test_the_closeness_table_is_that_of_its_file():
    page = (RESULTS / "README.md").read_text("utf-8")
    for code, scores in read_json(RESULTS / "closeness.json").items():
        assert f"`{code}` | {cells(scores.values())} |" in page


@pages()
def test_links_lead_to_files(page):
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target
