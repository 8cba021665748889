"""`hf-lowmt lexicon` and `hf-lowmt augment` do what the library does, on files."""

import gzip
import json
import shutil

import pytest
from datasets import Dataset

from hf_lowmt import (
    AddPhrasePairs,
    CandidatePool,
    Dictionary,
    Imitate,
    PhraseTable,
    RandomNoise,
    ReplaceWords,
    SelectNoise,
    SpellingModel,
    WordNoise,
)

from support import ROOT, sample, write_lines

TEXTS = ["--high", "train.spa_Latn", "--low", "untranslated.glg_Latn"]
PAIRS = ["valid.spa_Latn", "valid.eng_Latn"]
WORDS = Dictionary({"el": "o", "una": "unha", "mesa": "mesa"})


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "recipes/demo", tmp_path / "demo"))
    WORDS.save("words.tsv")
    return tmp_path / "demo"


@pytest.fixture
def ok(cli):
    def run(*arguments):
        status, output, error = cli(*arguments)
        assert status == 0, error
        return output

    return run


def lines(path):
    return path.read_bytes().decode().split("\n")[:-1]


def test_a_pool_and_a_spelling_model_are_learned_and_shown(ok, pool, spelling):
    ok("lexicon", "pool", *TEXTS, "--out", "pool.json")
    ok("lexicon", "spelling", *TEXTS, "--out", "spelling.any")
    assert dict(CandidatePool.load("pool.json")) == dict(pool)
    assert SpellingModel.load("spelling.any") == spelling
    assert ok("lexicon", "show", "pool.json").strip() == repr(pool)
    assert ok("lexicon", "show", "pool.json", "J").startswith("J -> ")
    assert ok("lexicon", "show", "spelling.any", "Mujer").startswith("Mujer -> muller (")


def test_a_phrase_table_is_learned_shown_and_added(ok, cli, folder):
    learn = ["lexicon", "phrases", *PAIRS, "--source", "spa_Latn", "--target", "eng_Latn"]
    ok(*learn, "--out", "table.json")
    ok(*learn, "--out", "moses.txt", "--moses")
    table = PhraseTable.load("table.json")
    assert len(PhraseTable.from_moses("moses.txt", "spa_Latn", "eng_Latn")) == len(table) > 5
    first = next(iter(table))
    assert f"{first.source} -> {first.target}" in ok("lexicon", "show", "table.json")
    assert f"{first.target} (" in ok("lexicon", "show", "table.json", first.source)
    ok("augment", "add-phrase-pairs", *PAIRS, "--table", "table.json", "--out", "out")
    pairs = Dataset.from_dict({name[6:]: sample(name) for name in PAIRS})
    added = pairs.map(AddPhrasePairs(table), batched=True)
    assert [lines(folder / "out" / it) for it in PAIRS] == [added[it[6:]][:] for it in PAIRS]
    swapped = cli(
        "augment", "add-phrase-pairs", *PAIRS[::-1], "--table", "table.json", "--out", "b"
    )
    assert swapped[0] == 2


def test_a_dictionary_is_induced_from_several_files_and_pairs(ok, folder):
    ok(
        *("lexicon", "dictionary", "--source", "train.spa_Latn", "--source", "test.spa_Latn"),
        *(
            "--target",
            "untranslated.glg_Latn",
            "--size",
            8,
            "--epochs",
            1,
            "--out",
            "induced.tsv.gz",
        ),
        *("--source-pairs", *PAIRS, "--target-pairs", "test.glg_Latn", "test.eng_Latn"),
    )
    assert ok("lexicon", "show", "induced.tsv.gz", "una", "zzz").startswith("una -> unha (")
    assert "una -> unha" in ok("lexicon", "show", "induced.tsv.gz")


def test_a_dictionary_is_scored_with_missing_words_as_copied(ok, folder):
    rows = ["El\to", "el\tél", "una\tuna", "libro\tlibro", "mujer\tmuller", "ñu\tñu"]
    write_lines(folder / "right.tsv", rows)
    score = ["lexicon", "score", "words.tsv", "--reference", "right.tsv"]
    expected = {"words": 5, "precision_at_1": 60, "copying": 60, "coverage": 40}
    assert json.loads(ok(*score, "--json")) == expected
    texts = ["--source", "train.spa_Latn", "--target", "untranslated.glg_Latn"]
    assert ok(*score, *texts, "--min-count", 2).startswith("precision at 1: 66.7% of 3 words")


def test_phrases_are_scored_and_a_reference_has_its_own_encoding(ok, folder):
    Dictionary({"el panadero": "o panadeiro", "mañana": "mañá"}).save("ours.tsv")
    (folder / "right.csv").write_text("el panadero;o panadeiro\nmañana;mañá\n", "cp1252")
    score = ["lexicon", "score", "ours.tsv", "--reference", "right.csv", "--encoding", "cp1252"]
    write_lines(folder / "a", ["Vino el panadero"])
    write_lines(folder / "b", ["O panadeiro veu"])
    assert "100.0% of 2 words" in ok(*score)
    assert "100.0% of 1 words" in ok(*score, "--source", "a", "--target", "b", "--min-count", 1)


def test_each_transform_gives_what_map_gives(ok, folder, pool, spelling):
    pool.save("pool.json")
    spelling.save("spelling.json")
    common = {"column": "text", "seed": 3}
    transforms = {
        "select-noise --pool pool.json --rate 0.2 0.3": SelectNoise(
            pool, rate=(0.2, 0.3), **common
        ),
        "random-noise --alphabet xyz": RandomNoise("xyz", **common),
        "imitate --spelling spelling.json --strength 0.5": Imitate(
            spelling, strength=0.5, **common
        ),
        "replace-words --dictionary words.tsv": ReplaceWords(WORDS, **common),
        "word-noise --swap 0": WordNoise(swap=0, **common),
    }
    for number, (command, transform) in enumerate(transforms.items()):
        ok("augment", *command.split(), *PAIRS, "--out", number, "--seed", 3, "--epoch", 2)
        expected = transform.for_epoch(2).rewrite(sample(PAIRS[0]))
        assert lines(folder / str(number) / PAIRS[0]) == expected != sample(PAIRS[0])
        assert lines(folder / str(number) / PAIRS[1]) == sample(PAIRS[1])
    ok("augment", "to-high", "test.glg_Latn", "--spelling", "spelling.json", "--out", "high")
    assert lines(folder / "high/test.glg_Latn") == spelling.to_high(sample("test.glg_Latn"))


def test_lines_keep_their_place_and_spacing_and_are_dropped_together(ok, folder):
    (folder / "a.txt").write_bytes("\ufeff  El  año\u2028sí \r\n\r\nla mesa\r\n".encode())
    (folder / "b.gz").write_bytes(gzip.compress(b"one\ttab\ntwo\nthree"))
    command = ["augment", "replace-words", "a.txt", "b.gz", "--dictionary", "words.tsv"]
    ok(*command, "--out", "all")
    assert lines(folder / "all/a.txt") == ["  O  año\u2028sí ", "", "la mesa"]
    report = ok(*command, "--out", "some", "--min-share", 0.3)
    assert "3 read, 1 kept, dropped: 2 few_replaced" in report
    assert gzip.decompress((folder / "some/b.gz").read_bytes()) == b"one\ttab\n"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("augment word-noise valid.spa_Latn --out .", "exists; give --out another"),
        ("augment word-noise valid.spa_Latn train.eng_Latn --out new", "unequal length"),
        ("augment word-noise valid.spa_Latn ./valid.spa_Latn --out new", "two files are named"),
        ("augment word-noise words.tsv --out new", "Name it as FILE#HEADER"),
        ("augment word-noise none.txt --out new", "none.txt: cannot be read"),
        ("augment word-noise valid.spa_Latn --out words.tsv", "takes a folder"),
        ("augment word-noise valid.spa_Latn --out new --delete 2", "between 0 and 1"),
        (
            "augment replace-words test.eng_Latn --dictionary words.tsv --min-share 1 --out new",
            "60 few",
        ),
        ("lexicon pool --high a --low b --out words.tsv", "may hold corrections"),
        ("lexicon dictionary --source train.spa_Latn --out new", "target is too little text"),
        ("lexicon dictionary --vectors a b --size 9 --out new", "--vectors brings them"),
        ("lexicon dictionary --source a --target b --out new.json", "save it as TSV"),
        ("lexicon dictionary --source a --target b --out words.tsv/new", "cannot be written"),
        ("lexicon show none.json", "is no file"),
        ("lexicon score words.tsv --reference words.tsv --source test.spa_Latn", "go together"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(command, message, cli, folder):
    def contents():
        return {it: it.read_bytes() for it in folder.rglob("*") if it.is_file()}

    before = contents()
    status, _, error = cli(*command.split())
    assert status == 2
    assert message in error
    assert contents() == before
