"""Bad input stops a run before any training, with one message and status 2."""

import pytest

from support import ROOT, edit, sets, write_lines


@pytest.fixture
def refusal(cli, recipe, tmp_path):
    def run(*options, path=recipe):
        status, out, error = cli("run", path, "--out", tmp_path / "out", *options)
        assert (status, out) == (2, "")
        assert not list(tmp_path.glob("out/store/weights*"))
        [message] = [line for line in error.splitlines() if line.startswith("error: ")]
        assert error.endswith(f"{message}\n")
        return message

    return run


# fmt: off
FAULTS = [
    ("systems:", "sistems:", 8, ["did you mean 'systems'", "corpora, lexicons"]),
    ("valid: valid", "vaild: valid", 13, ["systems.vanilla.vaild", "like, init, direction"]),
    ("max_steps", "max_stepz", 14, ["training.max_stepz", "did you mean 'max_steps'"]),
    ("{pool: pool}", "{pool: pool, rat: 1}", 18, ["select_noise.rat", "pool, rate, sampling"]),
    ("{pool: pool}", "{}", 18, ["'pool' is missing"]),
    ("select_noise", "selectnoise", 18, ["random_noise, replace_words, select_noise"]),
    ("candidate_pool", "pool", 7, ["accepted: candidate_pool, supervised_pool"]),
    ("preset: tiny", "preset: huge", 10, ["accepted: tiny, small, base"]),
    ("corpus: pairs}", "corpus: pears}", 12, ["train.0.corpus", "pairs, valid, galician"]),
    ("{pool: pool}", "{pool: lake}", 18, ["'lake'", "accepted: pool"]),
    ("low: [galician]", "low: [gallego]", 7, ["pool.candidate_pool.low", "pairs, valid"]),
    ("like: vanilla", "like: plain", 17, ["noised.like", "accepted: vanilla, noised"]),
    ("valid: valid", "like: noised", 13, ["cycle: vanilla -> noised -> vanilla"]),
    ("like: vanilla", "like: noised", 17, ["cycle: noised -> noised", "vanilla"]),
    ("data:", "extends: recipe.yaml\ndata:", 1, ["extends: a cycle"]),
    ("${data}/train", "${dta}/train", 3, ["did you mean 'data'"]),
    ("${data}/train", "${data}/trian", 3, ["corpora.pairs", "trian.spa_Latn.gz"]),
    ('"${data}/train"', "${data}/train", 3, ["not valid YAML", "in quotes"]),
    ("  noised:", "  vanilla:", 16, ["'vanilla' is given twice"]),
    ("  noised:", "  ../noised:", 16, ["cannot name a file"]),
    ("[glg_Latn]", "[gl]", 5, ["as in spa_Latn"]),
    ("max_steps: 4", "max_steps: many", 14, ["max_steps", "integer"]),
    ("max_steps: 4", "max_steps: 0", 14, ["max_steps is 0", "above 0"]),
    ("max_steps: 4", "lr_scheduler_type: bumpy", 14, ["inverse_sqrt"]),
    ("max_steps: 4", "per_device_train_batch_size: 4", 14, ["batch_tokens"]),
    ("max_steps: 4", "max_steps: 4, num_train_epochs: 2", 14, ["one of the two to null"]),
    ("max_steps: 4", "lr_scheduler_type: reduce_lr_on_plateau", 14, ["not supported"]),
    ("max_steps: 4", "lr_scheduler_type: cosine_with_min_lr", 14, ["min_lr"]),
    ("max_steps: 4", "adam_epsilon: -1", 14, ["epsilon"]),
    ("max_steps: 4", "optim: adamw_bnb_8bit", 14, ["bitsandbytes"]),
    ("max_steps: 4", "report_to: clearml", 14, ["clearml"]),
    ("${data}/train", "~nobody-at-all/train", 3, ["does not exist"]),
    ("max_steps: 4", "push_to_hub: true", 14, ["uploads nothing"]),
    ("{pool: pool}", "{pool: pool, rate: 10}", 18, ["between 0 and 1"]),
    ("{pool: pool}", "{pool: pool, sampling: beam}", 18, ["accepted: greedy, top-k, top-p"]),
    ("{path:", "{hub: a/b, path:", 3, ["exactly one of: path, files, hub"]),
    ("{path:", "{split: test, path:", 3, ["pairs.split", "`hub`"]),
    ("corpus: pairs}", "corpus: galician}", 12, ["needs spa_Latn and eng_Latn"]),
    ("high: pairs", "high: pairs, language: eng_Latn", 18, ["learned for eng_Latn, not spa_Latn"]),
    ("[glg_Latn, eng_Latn]", "[eng_Latn, glg_Latn]", 20, ["no system writes glg_Latn"]),
    ("valid: valid", "valid: pairs", 3, ["80 overlap"]),
    ("${data}/valid", "${data}/test", 4, ["corpora.valid", "4 overlap"]),
    ("max_length: 32", "max_length: 4", 9, ["systems.vanilla", "raise init.max_length"]),
    ("{select_noise: {pool: pool}}", "{random_noise: {alphabet: '!'}}", 16, ["no letters"]),
    ("{select_noise: {pool: pool}}", "{imitate: {spelling: pool}}", 18, ["accepted: a spelling"]),
    ("candidate_pool", "spelling_model", 18, ["is a spelling model; accepted: a candidate pool"]),
    ("valid: valid", "to_high: pool", 13, ["vanilla.to_high", "is a candidate pool"]),
    ("valid: valid", "token_noise: {word_drop: 10}", 13, ["word_drop", "between 0 and 1"]),
    ("valid: valid", "vocabulary: joint", 13, ["unknown name in vocabularies"]),
    ("valid: valid", "seeds: [1, 2]", 13, ["how many seeds"]),
    ("valid: valid", "seeds: 5000", 9, ["over 1,000"]),
    ("{pool: pool}", "{pool: pool, k: {sweep: 5}}", 18, ["select_noise.k", "{sweep: [VALUE"]),
    ("{pool: pool}", "{pool: pool, k: {sweep: [5, 0]}}", 18, ["systems.noised.train", "1 or more"]),
    ("{pool: pool}", "{pool: pool, k: {sweep: [5, 5]}}", 16, ["noised.k=5 twice"]),
    ("{path:", "{first_line: 5, last_line: 4, path:", 3, ["first_line (5) or more"]),
    ("{path:", "{first_line: 500, path:", 3, ["empty", "80 outside_lines"]),
    ("{path:", "{normalize_indic: spa_Latn, path:", 3, ["unknown Indic script 'Latn'"]),
    ("{path:", "{convert_from: {asm_Deva: asm_Beng}, path:", 3, ["accepted: spa_Latn, eng_Latn"]),
]
# fmt: on


@pytest.mark.parametrize(("old", "new", "line", "words"), FAULTS, ids=[row[1] for row in FAULTS])
def test_a_fault_is_named_with_its_line_and_the_choices(recipe, refusal, old, new, line, words):
    edit(recipe, old, new)
    message = refusal()
    assert message.startswith(f"error: {recipe}, line {line}: ")
    for word in words:
        assert word in message


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--only", "vanila"], "--only: unknown system 'vanila' (did you mean 'vanilla'?)"),
        (sets("systems.vanila.training.seed=2"), "accepted: vanilla, noised"),
        (sets("systems.vanilla.trainig.seed=2"), "--set systems.vanilla.trainig.seed=2: "),
        (sets("systems.vanilla.train.1.weight=2"), "unknown list index '1'; accepted: 0"),
        (sets("systems.noised.tests.0=glg"), "set the whole list"),
        (sets("data.folder=x"), "data is a single value"),
        (sets("data"), "key.path=value"),
        (sets("metrics=[blue]"), "accepted: bleu, chrf"),
        (sets("version=2"), "version: Input should be 1"),
    ],
    ids=str,
)
def test_a_fault_on_the_command_line_is_named(refusal, options, words):
    assert words in refusal(*options)


@pytest.mark.parametrize("options", [[], ["--dry-run"]])
def test_unequal_and_empty_files_stop_even_the_systems_that_do_not_use_them(
    refusal, tmp_path, options
):
    write_lines(tmp_path / "untranslated.glg_Latn", [])
    assert "untranslated.glg_Latn: the corpus is empty" in refusal(*options)
    write_lines(tmp_path / "train.eng_Latn", ["one", ""])
    message = refusal(*options)
    assert "train.spa_Latn has 80 lines" in message
    assert "train.eng_Latn has 2 lines" in message


def test_a_missing_data_folder_points_to_the_recipes_readme(refusal, tmp_path):
    small = ROOT / "recipes/selectnoise/small.yaml"
    message = refusal(*sets(f"data={tmp_path}/none"), path=small)
    assert f"{tmp_path}/none/tatoeba-spa-eng does not exist" in message
    assert str(small.with_name("README.md")) in message
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "not a recipe"),
        (b"- a list", "not a recipe"),
        (b"data: a\xf1o", "not valid YAML"),
        (b"data: !!python/object/apply:os.getcwd ''", "not valid YAML"),
        (b"data: &a [*a]", "30 levels"),
    ],
)
def test_a_file_that_is_no_recipe_is_refused(recipe, refusal, content, words):
    recipe.write_bytes(content)
    assert words in refusal()


def test_a_missing_recipe_is_named(refusal, tmp_path):
    assert "absent.yaml: the recipe cannot be read" in refusal(path=tmp_path / "absent.yaml")
