"""`hf-lowmt train`."""

import unicodedata

import pytest
import torch
import yaml
from hypothesis import given
from hypothesis import strategies as st

from hf_lowmt import Translator
from hf_lowmt.corpus.splitting import held_out_rows
from hf_lowmt.text.words import comparison_key

from support import ROOT, edit, read_json, sample, sets, write_lines
from table_support import write_xlsx

DEMO = ROOT / "recipes/demo"
SPANISH, ENGLISH = sample("train.spa_Latn")[:60], sample("train.eng_Latn")[:60]
QUICK = sets("systems.trained.init.max_length=60", "systems.trained.decoding={num_beams: 1}")


@pytest.fixture
def train(cli, tmp_path):
    files = [
        write_lines(tmp_path / "a.txt", ["", *SPANISH]),
        write_lines(tmp_path / "b.txt", ["x", *ENGLISH]),
    ]

    def run(*options, files=files):
        languages = ["--source", "spa_Latn", "--target", "eng_Latn"]
        return cli(
            "train",
            *files,
            *languages,
            "--max-steps",
            2,
            "--out",
            tmp_path / "out",
            *QUICK,
            *options,
        )

    return run


def test_it_splits_trains_and_leaves_a_recipe_that_runs(train, cli, tmp_path):
    status, printed, _ = train()
    out = tmp_path / "out"
    assert status == 0
    assert printed.endswith(f"{out}/systems/trained/model\n")
    counts = read_json(out / "systems/trained/data.json")
    assert [part["read"] for part in counts.values()] == [52, 3, 6]
    assert counts["train.train"]["dropped"]["blank"] == 1
    parts = [file.read_text().splitlines() for file in out.glob("text-*/*.spa_Latn")]
    assert sorted(line for part in parts for line in part) == sorted(["", *SPANISH])
    moved = out.rename(tmp_path / "moved")
    _, printed, _ = cli("run", moved / "recipe.yaml", "--out", moved, "--dry-run")
    assert "systems.trained: already trained" in printed


def test_a_spreadsheet_trains_as_its_text_files_do(train, tmp_path):
    rows = [("Mine", "English"), (None, "x"), *zip(SPANISH, ENGLISH, strict=True)]
    rows[2] = tuple(unicodedata.normalize("NFD", cell).replace(" ", "\n", 1) for cell in rows[2])
    train()
    status, _, log = train(
        "--source", "spa_Latn=Mine", files=[write_xlsx(tmp_path / "a.xlsx", rows)]
    )
    assert status == 0, log
    assert len([*tmp_path.glob("out/text-*"), *tmp_path.glob("out/store/weights-*")]) == 2


def test_a_rerun_trains_nothing_and_keeps_an_edited_recipe(train, tmp_path):
    train()
    edit(tmp_path / "out/recipe.yaml", "max_steps: 2", "max_steps: 7")
    assert train()[0] == 0
    assert len(list(tmp_path.glob("out/store/weights-*"))) == 1
    assert "max_steps: 7" in (tmp_path / "out/recipe.yaml.kept1").read_text()


@pytest.mark.parametrize(
    ("setting", "has_muon"),
    [
        ("init.preset=tiny", True),
        ("init.preset=small", False),
        ("training.muon=false", False),
        ("training.optim=adafactor", False),
    ],
)
def test_tiny_gets_muon_unless_the_user_chooses(setting, has_muon, train, tmp_path):
    status, _, log = train(*sets("systems.trained.init.preset=tiny", f"systems.trained.{setting}"))
    assert status == 0, log
    system = yaml.safe_load((tmp_path / "out/recipe.yaml").read_text())["systems"]["trained"]
    assert system["training"].get("muon", False) is has_muon


@pytest.mark.parametrize(
    ("pairs", "init", "steps", "interval"),
    [
        (3_000, {"preset": "tiny", "dropout": 0.2}, 5_000, 1_000),
        (50_000, {"preset": "tiny"}, 5_000, 1_000),
        (120_000, {"preset": "small"}, 12_000, 2_400),
        (9_000_000, {"preset": "small"}, 30_000, 3_000),
    ],
)
def test_a_gpus_default_is_sized_by_the_data(
    pairs, init, steps, interval, cli, tmp_path, monkeypatch
):
    monkeypatch.setattr("hf_lowmt.recipe.quick.best_device", lambda: torch.device("cuda"))
    monkeypatch.setattr("hf_lowmt.recipe.quick_text.UserText.usable", pairs)
    monkeypatch.setattr("hf_lowmt.recipe.runner.run_recipe", lambda *_: None)
    files = [DEMO / f"train.{code}" for code in ("spa_Latn", "eng_Latn")]
    held_out = ["--valid", *files, "--test", *files]
    cli(
        "train",
        *files,
        "--source",
        "spa_Latn",
        "--target",
        "eng_Latn",
        "--out",
        tmp_path,
        *held_out,
    )
    system = yaml.safe_load((tmp_path / "recipe.yaml").read_text())["systems"]["trained"]
    assert system["init"] == init
    assert system["training"] == {
        "max_steps": steps,
        "eval_steps": interval,
        "save_steps": interval,
        **({"muon": True} if init["preset"] == "tiny" else {}),
    }


def test_a_folder_trained_with_adamw_is_kept_by_turning_muon_off(train, tmp_path):
    train(*sets("systems.trained.training.muon=null"))
    assert "muon: true" not in (tmp_path / "out/recipe.yaml").read_text()
    assert train(*sets("systems.trained.training.muon=false"))[0] == 0
    assert len(list(tmp_path.glob("out/store/weights-*"))) == 1


def test_a_checkpoint_is_scored_before_and_after(train, checkpoint, tmp_path):
    own_test = [DEMO / "test.spa_Latn", DEMO / "test.eng_Latn"]
    status, _, log = train("--model", checkpoint("marian"), "--lora", "--test", *own_test)
    assert status == 0, log
    systems = tmp_path / "out/systems"
    assert {row["system"] for row in read_json(tmp_path / "out/results.json")} == {
        "before",
        "trained",
    }
    as_released = Translator(checkpoint("marian")).model.state_dict()
    for name, weight in Translator(systems / "before/model").model.state_dict().items():
        assert weight.equal(as_released[name])
    assert (systems / "trained/adapter/adapter_model.safetensors").is_file()
    assert read_json(systems / "trained/data.json")["test.test"]["read"] == len(
        sample("test.spa_Latn")
    )


def test_a_model_can_be_trained_further_in_its_own_folder(train, tmp_path):
    model = tmp_path / "out/systems/trained/model"
    train()
    first = model.resolve()
    status, _, log = train("--model", model, "--lora")
    assert status == 0, log
    assert model.resolve() != first
    assert "is an adapter" in train("--model", model.with_name("adapter"))[2]


@pytest.mark.parametrize("model", [None, "nllb"])
def test_imitate_builds_the_zero_shot_system(model, train, checkpoint, tmp_path):
    options = ["--imitate", f"glg_Latn={DEMO / 'untranslated.glg_Latn'}"]
    options += ["--model", checkpoint(model)] if model else []
    status, _, log = train(*options, files=[DEMO / "train.spa_Latn", DEMO / "train.eng_Latn"])
    assert status == 0, log
    recipe = yaml.safe_load((tmp_path / "out/recipe.yaml").read_text())
    assert "imitate" in recipe["systems"]["trained"]["train"][0]["augment"][0]
    translator = Translator(tmp_path / "out/systems/trained/model")
    assert translator.translate_in_detail(["unha camisa"], "glg_Latn")[0].read_as == "una camisa"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--target", "English"], "not a language code"),
        (["--target", "spa_Latn"], "each once"),
        (["--target", "eng_Latn=English"], "no headers"),
        (["--imitate", "glg_Latn"], "--imitate CODE=FILE"),
        (["--imitate", "glg_Latn=absent.txt"], "absent.txt: cannot be read"),
        (["--lora"], "name one with --model"),
        (["--model", "./absent"], "there is no model here"),
    ],
)
def test_bad_options_are_named(options, message, train):
    status, _, error = train(*options)
    assert (status, message in error) == (2, True), error


@pytest.mark.parametrize(
    ("spanish", "english", "message"),
    [
        (SPANISH[:19], ENGLISH[:19], "at least 20 pairs"),
        (SPANISH, ENGLISH[:-1], "files of unequal length"),
        (SPANISH, SPANISH, "too few distinct pairs"),
    ],
)
def test_bad_files_are_named(spanish, english, message, train, tmp_path):
    status, _, error = train(
        files=[write_lines(tmp_path / "c", spanish), write_lines(tmp_path / "d", english)]
    )
    assert (status, message in error) == (2, True), error


SENTENCES = st.text("abA .", max_size=3)


@given(st.lists(st.tuples(SENTENCES, SENTENCES), max_size=60), st.randoms())
def test_held_out_rows_share_no_sentence_and_do_not_depend_on_order(rows, random):
    def keys_by_part(rows):
        chosen = held_out_rows(rows, {"valid": 2, "test": 3})
        return [(comparison_key(cell), part) for at, part in chosen.items() for cell in rows[at]]

    found = keys_by_part(rows)
    assert len(dict(found)) == len(found) <= 10
    assert keys_by_part(random.sample(rows, len(rows))) == found
