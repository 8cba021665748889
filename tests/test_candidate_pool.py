import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hf_lowmt import CandidatePool, InputError
from hf_lowmt.lexicon.merges import differing_parts

from support import HINDI, read_json, sample

MERGES = st.lists(st.tuples(*[st.text("abc", min_size=1, max_size=2)] * 2), unique=True)


def test_merges_that_share_a_part_give_the_edits_of_the_other_part():
    pool = CandidatePool.from_monolingual(high=["ja ja"], low=["xa xa"])
    assert dict(pool) == {"j": {"I": 0, "D": 0, "S": {"x": 1}}}


@given(high=MERGES, low=MERGES)
def test_the_index_finds_what_the_papers_cartesian_product_finds(high, low):
    expected = [(q, s) for p, q in high for r, s in low if p == r]
    expected += [(p, r) for p, q in high for r, s in low if q == s]
    assert sorted(differing_parts(high, low)) == sorted(expected)


def test_parallel_text_gives_its_edits_without_case_or_punctuation():
    pool = CandidatePool.from_parallel(
        high=["Caja.", "queso", "ciudad", "rojo, 1"], low=["caixa!", "Queso", "cidad", "roxo 2"]
    )
    assert pool["u"] == {"I": 0, "D": 1, "S": {}}
    assert pool["j"]["S"]["x"] >= 1
    assert sum(pool.insertions().values()) == 1
    assert all(character.isalpha() and character.islower() for character in pool)


def test_missing_cells_are_blank_lines():
    assert CandidatePool.from_parallel(["ja", None], ["xa", "ya"])["j"]["S"] == {"x": 1}


def test_several_small_languages_add_up():
    pool = CandidatePool.from_monolingual(
        iter(["ja ja"]), {"one": ["xa xa"], "two": iter(["xa xa ya ya"])}
    )
    assert pool["j"]["S"] == {"x": 2, "y": 1}


def test_devanagari_marks_are_learned_inside_their_words():
    pool = CandidatePool.from_monolingual(high=["की की"], low=["के के"])
    assert pool["ी"]["S"] == {"े": 1}
    assert "◌ी -> ◌े 100%" in str(pool)


def test_learning_does_not_depend_on_the_order_of_lines(pool):
    again = CandidatePool.from_monolingual(
        sample("train.spa_Latn")[::-1], sample("untranslated.glg_Latn")[::-1]
    )
    assert again == pool


def test_printing_shows_the_main_rules():
    pool = CandidatePool({"j": {"S": {"i": 1, "x": 3}, "D": 2}, "h": {"I": 5}})
    assert str(pool).splitlines()[1:] == [
        "  j -> x 75%, i 25%",
        "  inserted: h 100%",
        "  deleted:  j 100%",
    ]


def test_a_saved_pool_is_readable_json_and_loads_whole(hindi_pool, tmp_path):
    hindi_pool.save(tmp_path / "pool.json")
    assert '"क": {' in (tmp_path / "pool.json").read_text("utf-8")
    assert read_json(tmp_path / "pool.json")["version"] == 1
    assert CandidatePool.load(tmp_path / "pool.json") == hindi_pool


def test_format_version_1_opens_also_as_notepad_saves_it(tmp_path):
    (tmp_path / "pool.json").write_text(
        '{"format": "candidate_pool", "version": 1,\r\n'
        '"characters": {"ñ": {"I": 1, "D": 2, "S": {"n": 3}}}}',
        "utf-8-sig",
    )
    assert dict(CandidatePool.load(tmp_path / "pool.json")) == {
        "ñ": {"I": 1, "D": 2, "S": {"n": 3}}
    }


def test_a_pool_loads_from_the_hub(pool, hub, tmp_path):
    pool.save(tmp_path)
    hub.publish("models", "someone/pool", tmp_path)
    assert CandidatePool.load("someone/pool") == pool


def pool_file(characters, version=1):
    return json.dumps({"format": "candidate_pool", "version": version, "characters": characters})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{", "line 1"),
        ("[]", "not a candidate_pool"),
        ('{"a": 1, "a": 2}', "given twice"),
        (pool_file({}, version=2), "version 2"),
        (pool_file({}), "is empty"),
        (pool_file({"a": {"I": -1}}), "characters.a.I"),
        (pool_file({"a": {"X": 1}}), "characters.a.X"),
        (pool_file({"a": {"S": {"ch": 1}}}), "'ch' is not one lower-case letter"),
    ],
)
def test_a_damaged_file_is_named_with_its_fault(tmp_path, text, message):
    (tmp_path / "pool.json").write_text(text)
    with pytest.raises(InputError, match=f"pool.json.*{message}"):
        CandidatePool.load(tmp_path / "pool.json")


@pytest.mark.parametrize(
    ("learn", "high", "low", "message"),
    [
        (CandidatePool.from_monolingual, ["la casa"] * 2, [], "is empty"),
        (CandidatePool.from_monolingual, ["ja ja"], {"a": ["xa xa"], "b": [None]}, "b is empty"),
        (CandidatePool.from_monolingual, ["ja ja"], [["xa xa"], ["ya ya"]], "low holds a list"),
        (CandidatePool.from_monolingual, ["ja ja"], ["ja ja"], "pool is empty"),
        (CandidatePool.from_monolingual, ["ja ja"], [*HINDI * 2, "xa xa"], "low in Devanagari"),
        (CandidatePool.from_parallel, ["casa"] * 9, [*HINDI, "cosa"], "same script"),
        (CandidatePool.from_monolingual, "spanish.txt", ["a casa"], "single string"),
        (CandidatePool.from_parallel, ["a", "b", "c"], ["x"], "3 lines and low has 1"),
    ],
)
def test_unusable_text_is_refused(learn, high, low, message):
    with pytest.raises(InputError, match=message):
        learn(high, low)
