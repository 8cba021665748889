"""What users stored with a released hf-lowmt opens, whole."""

import json
import shutil
import tarfile

import pytest

from hf_lowmt import (
    CandidatePool,
    Dictionary,
    InputError,
    PhraseTable,
    Run,
    SpellingModel,
    Translator,
    read_corpus,
    run_recipe,
    train,
    train_model,
)
from hf_lowmt.models.ancestry import seen_by

from loopback_hub import TOKEN
from support import ROOT, read_json, sample

DIRECTION = {"source": "spa_Latn", "target": "eng_Latn"}
FILES = ["train.spa_Latn", "train.eng_Latn"]


@pytest.fixture(autouse=True)
def released(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "recipes/demo", folder := tmp_path / "released"))
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    with tarfile.open(ROOT / "tests/fixtures/released/74aeae8.tar.xz") as archive:
        archive.extractall(filter="data")
    return folder


def contents_of(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.mark.parametrize(
    ("folder", "system", "test"), [("run", "noised", "spanish"), ("trained", "trained", "test")]
)
def test_a_run_reports_translates_and_is_pushed(folder, system, test, cli):
    run, tables = Run(folder), (Run(folder).path / "report.md").read_text("utf-8")
    assert run.scores == read_json(run.path / "results.json")
    assert cli("report", folder)[1].startswith(tables)
    sources = [source for source, _ in run.test_rows(test)]
    assert run.translator()(sources) == run.translations(system, test)
    assert len(set(run.translations(system, test))) == len(sources)
    run.push_to_hub(f"someone/released-{folder}")
    assert Translator(f"someone/released-{folder}")(sources) == run.translations(system, test)


def test_lexicons_open_and_are_saved_as_they_were(released):
    for kind, name in {
        CandidatePool: "run/lexicons/pool.json",
        PhraseTable: "run/lexicons/table.json",
        Dictionary: "run/lexicons/words.spa_Latn.tsv",
        SpellingModel: "trained/lexicons/spelling.glg_Latn.json",
    }.items():
        kind.load(name).save_pretrained("again")
        assert (released / "again" / kind.file_name).read_bytes() == (released / name).read_bytes()


def test_an_old_models_spelling_model_works_and_is_pruned_when_pushed(hub):
    galician = Run("trained").translator().translate_in_detail(["unha camisa"], "glg_Latn")
    assert galician[0].read_as == "una camisa"
    Run("trained").push_to_hub("someone/released-pruned")
    whole = SpellingModel.load("trained/systems/trained/model/to_high.glg_Latn.json")
    pushed = hub.repositories["models", "someone/released-pruned"]["to_high.glg_Latn.json"]
    whole.without_rare_text().save("pruned.json")
    assert pushed == Run("trained").path.with_name("pruned.json").read_bytes()
    assert whole != whole.without_rare_text()


@pytest.mark.parametrize(
    ("recipe", "folder", "system"),
    [("recipe.yaml", "run", "noised"), ("trained/recipe.yaml", "trained", "trained")],
)
def test_a_rerun_deletes_nothing_and_the_earlier_results_stay_open(
    recipe, folder, system, released
):
    old, lines = Run(folder), sample("test.spa_Latn")[:5]
    stored, translations = contents_of(released / folder / "store"), old.translator()(lines)
    names = set(contents_of(released / folder))
    new = run_recipe(recipe, folder, {f"systems.{system}.training.max_steps": 2})
    assert new.scores != old.scores
    assert stored.items() <= contents_of(released / folder / "store").items()
    assert all(file.exists() for file in names)
    earlier = Run(f"{folder}/version-1")
    assert (earlier.scores, earlier.translator()(lines)) == (old.scores, translations)
    assert str(earlier) == (earlier.path / "report.md").read_text("utf-8").strip()


def test_a_child_of_an_old_model_is_never_tested_on_its_training_text(released):
    [trained_on] = (released / "trained").glob("text-*/train.spa_Latn")
    model = "trained/systems/trained/model"
    run = train(FILES, **DIRECTION, model=model, max_steps=1, out="child")
    tested = {source for source, _ in run.test_rows("test")}
    assert tested
    assert tested.isdisjoint(trained_on.read_text("utf-8").splitlines())

    shutil.copytree(model, "copy")
    with pytest.raises(InputError, match="does not say which pairs it was trained on"):
        train(FILES, **DIRECTION, model="copy", max_steps=1, out="other")
    own = {part: [f"{part}.spa_Latn", f"{part}.eng_Latn"] for part in ("valid", "test")}
    child = train(FILES, **DIRECTION, model="copy", max_steps=1, out="other", **own)
    with pytest.raises(InputError, match="or an ancestor of it is from an earlier"):
        train(FILES, **DIRECTION, model=child.model_folder(), max_steps=1, out="third")


def test_an_old_models_text_is_followed_through_its_recipe_and_by_train_model(released):
    """`run` stands in for a run that started from the model of `trained`."""
    parent, model = (Run(name).model_folder().resolve() for name in ("trained", "run"))
    [trained_on] = (released / "trained").glob("text-*/train.spa_Latn")
    last = trained_on.read_text("utf-8").splitlines()[-1:]
    assert not seen_by(model).holds(last)
    (step := released / "run/store/extension-0").mkdir()
    (step / "step.json").write_text('{"inputs": ["of another folder"], "files": {}}')
    assert seen_by(model).unknown_languages == set(DIRECTION.values())
    recipe = {"systems": {"trained": {"init": {"checkpoint": str(parent)}}}}
    (released / "run/recipe.yaml").write_text(json.dumps(recipe))

    pairs = read_corpus(["test.spa_Latn", "test.eng_Latn"], codes := list(DIRECTION.values()))
    config = {"init": {"checkpoint": model}, "direction": codes, "training": {"max_steps": 1}}
    seen = seen_by(train_model(pairs, config, "child"))
    assert (seen.holds(last), seen.unknown_languages) == (True, set())
