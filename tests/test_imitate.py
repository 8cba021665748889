"""`Imitate`'s own settings, and spelling models in recipes. Its `map` contract is tested apart."""

from collections import Counter

import pytest
from datasets import Dataset

from hf_lowmt import Imitate, InputError, SpellingModel, Translator

from support import read_json, sample, sets, write_lines

LINES = [f"una camisa {number}" for number in range(1_000)]


def with_words(spelling, **words):
    entries = {high: lows if isinstance(lows, dict) else {lows: 9} for high, lows in words.items()}
    return SpellingModel(spelling.as_dict() | {"words": entries, "rules": []})


def shares(transform):
    counts = Counter(line.rpartition(" ")[0] for line in transform.rewrite(LINES))
    return {text: pytest.approx(times / len(LINES), abs=0.05) for text, times in counts.items()}


def test_strength_is_a_share_of_words_and_untouched_one_of_rows(spelling):
    model = with_words(spelling, una="a", camisa="b")
    assert shares(Imitate(model, column="x")) == {"a b": 1}
    assert shares(Imitate(model, column="x", strength=0)) == {"una camisa": 1}
    assert shares(Imitate(model, column="x", untouched=1)) == {"una camisa": 1}
    assert shares(Imitate(model, column="x", untouched=0.3)) == {"a b": 0.7, "una camisa": 0.3}
    assert shares(Imitate(model, column="x", strength=0.5)) == dict.fromkeys(
        ["a b", "a camisa", "una b", "una camisa"], 0.25
    )


def test_each_row_takes_one_of_several_languages(spelling):
    one, other = (
        with_words(spelling, una="a", camisa="b"),
        with_words(spelling, una="c", camisa="d"),
    )
    for models in ([one, other], {"one": one, "other": other}):
        assert shares(Imitate(models, column="x")) == {"a b": 0.5, "c d": 0.5}


def test_a_words_commoner_form_is_favoured(spelling):
    model = with_words(spelling, una={"a": 20, "b": 10})
    assert shares(Imitate(model, column="x")) == {"a camisa": 0.8, "b camisa": 0.2}


def test_a_word_or_a_pair_elides_by_the_new_form_of_the_next(spelling):
    words = {"de la": {"da": 9, "de l'": 9}, "la": {"a": 9, "l'": 9}, "hoja": {"ulla": 9}}
    model = SpellingModel(spelling.as_dict() | {"words": words, "rules": [], "elides_before": "u"})
    lines = ["La hoja de la hoja", "de la sal, la  hoja", "de la", "hoja"]
    expected = ["L'ulla de l'ulla", "da sal, a  ulla", "da", "ulla"]
    assert Imitate(model, column="x").rewrite(lines) == expected


def test_a_frequent_word_does_not_take_a_form_that_was_hardly_seen(spelling):
    words = spelling.words | {"una": {"uña": 1}, "busca": {"brusca": 1}, "nube": {"borrina": 1}}
    model = SpellingModel(spelling.as_dict() | {"words": words, "rules": []})
    assert Imitate(model, column="x").rewrite(["busca una nube"]) == ["busca uña borrina"]


def test_the_map_cache_tells_settings_and_edits_apart(spelling, tmp_path):
    Dataset.from_dict({"x": LINES[:5]}).save_to_disk(tmp_path)
    corpus = Dataset.load_from_disk(tmp_path)

    def cache_file(model, **settings):
        return corpus.map(Imitate(model, column="x", **settings)).cache_files[0]["filename"]

    first = cache_file(spelling)
    assert cache_file(spelling) == cache_file(SpellingModel(spelling.as_dict())) == first
    others = [cache_file(spelling, strength=0.5), cache_file(with_words(spelling, una="a"))]
    assert len({first, *others}) == 3


def test_bad_settings_are_refused(spelling, pool):
    for wrong in (pool, "model.json", [], None):
        with pytest.raises(InputError, match="not a SpellingModel"):
            Imitate(wrong, column="x")
    for settings in ({"strength": 2}, {"untouched": -1}, {"strength": "all"}):
        with pytest.raises(InputError, match="between 0 and 1"):
            Imitate(spelling, column="x", **settings)


@pytest.fixture
def run(cli, recipe, tmp_path):
    for name in ("train.spa_Latn", "train.eng_Latn", "untranslated.glg_Latn"):
        write_lines(tmp_path / name, sample(name)[:200])

    def run_(*overrides, status=0):
        lexicon = "lexicons.spelling={spelling_model: {high: pairs, low: galician}}"
        changes = sets("systems.vanilla.valid=null", "systems.noised=null", lexicon, *overrides)
        found, _, error = cli("run", recipe, "--out", tmp_path / "out", *changes)
        assert found == status, error
        return tmp_path / "out" if status == 0 else error

    return run_


def test_a_systems_model_carries_to_high_and_applies_it_by_source(run, hub, caplog):
    out = run(
        "systems.plain={like: vanilla, train: [{corpus: pairs}]}",
        "systems.plain.train.0.augment={imitate: {spelling: spelling}}",
        "systems.rewriting={like: plain, to_high: spelling}",
    )
    assert len(list(out.glob("store/weights-*"))) == 2
    folder, galician = out / "systems/rewriting/model", sample("test.glg_Latn")[:4]
    rewritten = SpellingModel.load(out / "lexicons/spelling.glg_Latn.json").to_high(galician)
    assert rewritten != galician
    hub.publish("models", "tests/carrying", folder)

    def read_as(translator, source):
        return [it.read_as for it in translator.translate_in_detail(galician, source)]

    for translator in map(Translator, [folder, "tests/carrying"]):
        assert read_as(translator, "glg_Latn") == rewritten
        assert read_as(translator, "spa_Latn") == galician
    assert read_as(Translator(folder, to_high=False), "glg_Latn") == galician
    assert "to_high" not in caplog.text
    assert read_as(Translator(folder), None) == galician
    assert "if source is one of: glg_Latn" in caplog.text
    written = (out / "systems/rewriting/translations/glg.txt").read_text("utf-8").splitlines()
    assert written == Translator(out / "systems/plain/model").translate(rewritten)
    card, example = (
        (folder / "README.md").read_text("utf-8"),
        {"location": folder, "lines": galician},
    )
    assert "Plain transformers skips" in card
    exec(card.rpartition("```python")[2].partition("```")[0], example)
    assert example["translations"] == written
    assert "to_high" not in (out / "systems/plain/model/README.md").read_text("utf-8")


def test_a_recipe_takes_seeds_and_an_edited_model(run, tmp_path):
    write_lines(tmp_path / "words.spa_Latn", ["ballena"])
    write_lines(tmp_path / "words.glg_Latn", ["balea"])
    out = run(
        'corpora.words={path: "${data}/words", languages: [spa_Latn, glg_Latn]}',
        "lexicons.spelling.spelling_model.word_pairs=words",
        "systems.vanilla.to_high=spelling",
    )
    learned = SpellingModel.load(out / "lexicons/spelling.glg_Latn.json")
    assert list(learned.words["ballena"]) == ["balea"]
    paths = '{glg_Latn: "${data}/mine.json"}'
    saved = f"lexicons.spelling={{saved_spelling: {{language: spa_Latn, paths: {paths}}}}}"
    for form in ("a", "b"):
        with_words(learned, una=form).save(tmp_path / "mine.json")
        run(saved, "systems.vanilla.to_high=spelling")
        carried = read_json(out / "systems/vanilla/model/to_high.glg_Latn.json")
        assert carried["words"] == {"una": {form: 9}}
    assert len(list(out.glob("store/weights-*"))) == 1


def test_too_little_text_stops_a_run_before_training(run, tmp_path):
    error = run("corpora.galician.last_line=20", "systems.vanilla.to_high=spelling", status=2)
    assert "lexicons.spelling: spa_Latn and glg_Latn: low has only" in error
    assert not list(tmp_path.glob("out/store/weights*"))
