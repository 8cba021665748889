"""Learning a spelling model, its file, and `to_high`."""

import json
import pickle
import random
import re
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hf_lowmt import Imitate, InputError, SpellingModel
from hf_lowmt.lexicon.spelling import big_text

from spelling_support import SPANISH, in_devanagari, in_dialect, share_of_words_right
from support import HINDI, ROOT, python, read_json, sample

HIGH, LOW = SPANISH[:700], [in_dialect(line) for line in SPANISH[700:]]
TEST = sample("test.spa_Latn")


@pytest.fixture(scope="module")
def dialect():
    return SpellingModel.learn(high=iter(HIGH), low=iter(LOW))


def imitated(model, lines):
    return Imitate(model, column="text").rewrite(lines)


def edited(model, **entries):
    return SpellingModel(model.as_dict() | entries)


def test_it_learns_sound_changes_and_a_word_that_spelling_cannot_explain(dialect):
    expected = [in_dialect(line) for line in TEST]
    assert share_of_words_right(TEST, expected) < 0.75
    assert share_of_words_right(imitated(dialect, TEST), expected) > 0.98
    assert share_of_words_right(dialect.to_high(expected), TEST) > 0.98
    assert list(dialect.words["una"]) == ["zog"]
    assert all(list(lows) == [in_dialect(high)] for high, lows in dialect.words.items())
    assert "una -> zog" in str(dialect)
    assert "[o -> u]$" in str(dialect)


def test_rules_reach_words_that_neither_text_has(dialect):
    assert imitated(dialect, ["un zapato rojo"]) == ["un zapatu roxu"]


def test_an_abugida_is_learned_as_well():
    high, low, test = (list(map(in_devanagari, lines)) for lines in (HIGH, LOW, TEST))
    model = SpellingModel.learn(high, low)
    expected = [in_devanagari(in_dialect(line)) for line in TEST]
    assert share_of_words_right(imitated(model, test), expected) > 0.95
    assert share_of_words_right(model.to_high(expected), test) > 0.95
    assert model.to_high(["espexu ABC"]) == imitated(model, ["espexu ABC"]) == ["espexu ABC"]


def test_the_galician_sample_is_read_as_spanish(spelling):
    galician = sample("test.glg_Latn")
    assert share_of_words_right(galician, TEST) < 0.4
    assert share_of_words_right(spelling.to_high(galician), TEST) > 0.6
    assert share_of_words_right(imitated(spelling, TEST), galician) > 0.6


def test_one_word_can_stand_for_two():
    def fused(line):
        return line.replace("en el ", "nel ")

    model = SpellingModel.learn(HIGH, map(fused, SPANISH[500:]))
    lines = [line for line in TEST if "en el " in line]
    assert lines
    assert model.to_high(map(fused, lines)) == lines
    assert imitated(model, lines) == list(map(fused, lines))


def test_a_language_that_capitalises_its_nouns_is_not_all_names():
    def capitalised(line):
        return " ".join(word.capitalize() if len(word) > 4 else word for word in line.split())

    model = SpellingModel.learn(map(capitalised, HIGH), map(capitalised, LOW))
    assert model.to_high(["El Panaderu busca un Espexu."]) == ["El Panadero busca un Espejo."]


@pytest.mark.parametrize(
    "line",
    [
        "",
        " \t ",
        "¿…? 12,50 € 3rd",
        "https://example.org/espejo/espexu espejo@example.org espexu.org",
        "de Espejo a Espexu y iPodo",
        "Zorrillo",
        "ESPEXU ESPEJO",
        "o" * 100,
    ],
)
def test_names_numbers_and_addresses_stay_as_they_are(dialect, line):
    assert dialect.to_high([line]) == imitated(dialect, [line]) == [line]


def test_a_name_of_the_big_text_is_no_word_even_at_the_start():
    high = [f"Paco dice a Paco: {line}" for line in HIGH[:100]] + HIGH
    model = SpellingModel.learn(high, [*LOW, "un pacu", "el pacu grande"])
    assert "paco" not in model.words
    assert imitated(model, ["Paco busca un espejo."]) == ["Paco busca un espexu."]


@pytest.mark.parametrize(
    ("high", "low"),
    [
        ("Espejo  nuevo,\tsí ...", "Espexu  nuevu,\tsí ..."),
        ("UN ESPEJO NUEVO", "UN ESPEXU NUEVU"),
        (unicodedata.normalize("NFD", "espejo días"), unicodedata.normalize("NFD", "espexu días")),
    ],
)
def test_case_spacing_and_unchanged_words_are_kept(dialect, high, low):
    assert imitated(dialect, [high]) == [low]
    assert dialect.to_high([low]) == [high]


def test_elided_forms_stand_before_the_letters_that_call_for_them(dialect):
    model = edited(dialect, words={"el": {"lu": 50, "l'": 20, "'l": 20}}, elides_before="ae")
    model = edited(model, small_writing=model.as_dict()["small_writing"] | {"elides": True})
    assert imitated(model, ["El abogado y el perro, el «abogado» y el"]) == [
        "L'abogadu y lu perru, lu «abogadu» y lu"
    ]
    assert model.to_high(["L’abogadu busca'l libru"]) == ["El abogado busca el libro"]


def test_to_high_marks_questions_as_the_big_text_does(dialect):
    lines = ["Busca un espexu ? Sí ! «Busca?»", "Sí, ¿busca?", "12 ... ?", "Ver example.org/a?b"]
    lines += ["¿Es de EE. UU. y no?", "Busca el Sr. Martin?"]
    assert dialect.to_high(lines) == [line.replace("espexu", "espejo") for line in lines]
    model = SpellingModel.learn([*HIGH, "¿Busca un libro?", "¡Sí!"], LOW)
    assert model.to_high(lines) == ["¿Busca un espejo? Sí! «¿Busca?»", *lines[1:]]
    assert model.to_high(["Busca... y no!?", 'Mi padre: "Busca?"']) == [
        "¿Busca... y no!?",
        'Mi padre: "¿Busca?"',
    ]
    assert imitated(model, ["¿Un espejo?"]) == ["¿Un espexu?"]


def test_an_apostrophe_may_be_a_letter_or_an_elision():
    def glottal(line):
        return re.sub("t(?=[aeiou])", "t'", line)

    def elided(line):
        return re.sub(
            r"\b([Ee]l|[Ll]a) (?=[aeiou])", lambda it: "l'" if it[0].islower() else "L'", line
        )

    for change in (glottal, elided):
        model = SpellingModel.learn(HIGH, [*map(change, SPANISH[700:]), "un abogado estudiante"])
        changed = list(map(change, TEST))
        assert changed != TEST
        assert share_of_words_right(model.to_high(changed), TEST) > 0.97
        assert share_of_words_right(imitated(model, TEST), changed) > 0.85
    assert imitated(model, ["La enfermera y la mujer"]) == ["L'enfermera y la mujer"]
    model = edited(model, words={"hoy": {"aujourd'hui": 9}})
    assert model.to_high(imitated(model, ["busca hoy"])) == ["busca hoy"]


def test_turkic_capitals(dialect):
    writing = dialect.as_dict()["big_writing"] | {"dotless_i": True}
    words = {"iyi": {"yaxşı": 9}, "ışık": {"işıq": 9}}
    model = edited(dialect, words=words, big_writing=writing, small_writing=writing)
    high, low = ["İyi", "Işık", "İYİ IŞIK İYİ"], ["Yaxşı", "İşıq", "YAXŞI İŞIQ YAXŞI"]
    assert (imitated(model, high), model.to_high(low)) == (low, high)


def test_a_unit_after_a_number_is_not_taken_for_another(dialect):
    model = edited(dialect, words={"cm": {"km": 5}, "y": {"e": 100}})
    assert model.to_high(["5 e 6 km"]) == ["5 y 6 km"]


def test_a_space_before_a_question_mark_is_seen_after_a_vowel_sign():
    high = [in_devanagari(line).replace("।", " ?") for line in HIGH]
    assert not SpellingModel.learn(high, high).as_dict()["punctuation"]["closes_up_marks"]


TEXTS = st.lists(
    st.text(" \t.,?'’-·aeouxjlLÉß\u0301\u200dकि्😀\ud800İ", max_size=30) | st.text(), max_size=4
)


@settings(max_examples=60)
@given(TEXTS)
def test_any_text_gives_one_line_each_whatever_the_other_lines(dialect, lines):
    rewritten = dialect.to_high(lines)
    assert rewritten == [dialect.to_high([line])[0] for line in lines]
    for old, *new in zip(lines, rewritten, imitated(dialect, lines), strict=True):
        for kept in (str.isdigit, ".,?\t\n".__contains__):
            assert all(list(filter(kept, it)) == list(filter(kept, old)) for it in new)


def test_a_line_with_no_sentence_end_may_be_very_long(dialect):
    assert dialect.to_high(["un espexu " * 2_000]) == ["un espejo " * 2_000]


def test_no_rule_leaves_a_mark_without_its_base(dialect):
    rules = [{"old": "क", "new": ""}, {"old": "", "new": "ि", "after": "$"}]
    writing = dialect.as_dict()["big_writing"] | {"script": "Devanagari"}
    entries = {"big_writing": writing, "small_writing": writing, "bigrams": {"क": {"क": 1}}}
    model = edited(dialect, rules=rules, words={}, **entries)
    assert imitated(model, ["किताब लड़की कमल"]) == ["किताब लड़की मलि"]


def test_pairs_seed_what_the_text_alone_cannot_tell():
    def renamed(line):
        return in_dialect(line.replace("espejo", "kibrat").replace("libro", "wumdek"))

    low = [in_dialect(it) for it in SPANISH[700:] if renamed(it) == in_dialect(it)]
    low, line = [*low, "Mi padre ve un kibrat y un wumdek."], ["un espejo y un libro"]
    assert imitated(SpellingModel.learn(HIGH, low), line) == ["un espexu y un libru"]
    for seeds in [
        {"word_pairs": [("Espejo", "kibrat"), ["libro", "wumdek"]]},
        {"word_pairs": {"espejo": "kibrat", "libro": "wumdek"}},
        {"sentence_pairs": ((it, renamed(it)) for it in SPANISH[:150])},
    ]:
        model = SpellingModel.learn(HIGH, low, **seeds)
        assert imitated(model, line) == ["un kibrat y un wumdek"]
        assert model.to_high(["un kibrat", "un wumdek"]) == ["un espejo", "un libro"]


def test_a_seed_counts_even_if_neither_text_has_it():
    model = SpellingModel.learn(HIGH, LOW, word_pairs=[("ballena", "gran pex")])
    assert imitated(model, ["la ballena"]) == ["la gran pex"]
    assert model.to_high(["la gran pex"]) == ["la ballena"]


def test_a_saved_model_is_the_same_model(dialect, tmp_path, hub):
    dialect.save(tmp_path)
    file = tmp_path / "spelling_model.json"
    assert '\n    "una": {"zog": ' in file.read_text("utf-8")
    hub.publish("models", "tests/spelling", tmp_path)
    for copy in (
        *map(SpellingModel.load, [file, tmp_path, "tests/spelling"]),
        pickle.loads(pickle.dumps(dialect)),
    ):
        assert copy == dialect
        assert copy.to_high(LOW[:20]) == dialect.to_high(LOW[:20])


def test_a_speakers_edits_take_effect_both_ways(dialect, tmp_path):
    dialect.save(file := tmp_path / "mine.json")
    document = read_json(file)
    document["words"]["Libro"] = {"Tomaq": 500}
    document["words"]["nube"] = {"borrina": 1}
    document["unmatched"]["borrina"] = 300
    document["rules"].insert(0, {"old": "cam", "new": "ch", "before": "^"})
    del document["words"]["libro"], document["words"]["camisa"]
    file.write_text(json.dumps(document))
    model = SpellingModel.load(file)
    high, low = ["un libro", "una camisa", "la nube"], ["un tomaq", "zog chisa", "la borrina"]
    assert (imitated(model, high), model.to_high(low)) == (low, high)


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"version": 2}, "upgrade hf-lowmt"),
        ({"format": "candidate_pool"}, "not a spelling_model"),
        ({"words": {"a": "b"}}, "words.a: .*dictionary"),
        ({"words": {"a": {"b": 0}}}, "words.a.b: .*greater than 0"),
        ({"words": {"a": {"b c d": 1}}}, "'b c d' cannot be in a word pair"),
        ({"words": {"": {"b": 1}}}, "'' cannot be in a word pair"),
        ({"rules": [{"old": "a"}]}, "rules.0.new: Field required"),
        ({"rules": [{"old": "a", "new": "b", "afer": "c"}]}, "rules.0.afer"),
        ({"rules": [{"old": "a$", "new": "b"}]}, "other than letters"),
        ({"rules": [{"old": "", "new": "b"}]}, "only to add an ending"),
        ({"bigrams": {}}, "bigrams"),
        ({"bigrams": {"a b": {"a": 1}}}, "not one word"),
        ({"words": {"a": {"b": 10**200}}}, "less than"),
        ({"big_writing": ["Latn", True, False, False]}, "must be 'Latin'"),
        ({"wrods": {}}, "wrods"),
    ],
)
def test_a_faulty_edit_is_named(dialect, tmp_path, entries, message):
    dialect.save(file := tmp_path / "mine.json")
    file.write_text(json.dumps(read_json(file) | entries))
    with pytest.raises(InputError, match=f"mine.json: .*{message}"):
        SpellingModel.load(file)


def gibberish():
    generator = random.Random(0)
    words = [
        "".join(generator.choices("aeioukgwmnst", k=generator.randint(2, 8))) for _ in range(300)
    ]
    return [" ".join(generator.choices(words, k=8)) for _ in range(200)]


@pytest.mark.parametrize(
    ("high", "low", "message"),
    [
        (HIGH, [], "low is empty"),
        (HIGH, ["", " ", None, "12 ..."], "low is empty"),
        ([], LOW, "high is empty"),
        (HIGH, LOW[:20], r"low has only \d+ words"),
        (HIGH, LOW[:20] * 100, r"low has only \d+ words"),
        (HIGH[:20], LOW, r"high has only \d+ words"),
        (HIGH, HINDI, "Latin script and the small one in Devanagari"),
        (HIGH, sample("train.eng_Latn"), "do not look closely related"),
        (HIGH, gibberish(), "do not look closely related"),
        (HIGH, "unha frase", "low is a single string"),
        ([{"es": "hola"}], LOW, "high holds a dict"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_text_that_would_give_junk_is_refused(high, low, message):
    with pytest.raises(InputError, match=message):
        SpellingModel.learn(high, low)


@pytest.mark.parametrize("pairs", [["ab"], [("a", "b", "c")], [("a", None)], "pairs.tsv"])
def test_seeds_of_another_shape_are_refused(pairs):
    with pytest.raises(InputError, match="pairs of strings"):
        SpellingModel.learn(HIGH, LOW, word_pairs=pairs)


def test_a_language_is_its_own_neighbour():
    model = SpellingModel.learn(HIGH, SPANISH[700:])
    assert imitated(model, TEST) == model.to_high(TEST) == TEST


def test_counting_in_chunks_changes_nothing_and_the_limits_keep_the_frequent(monkeypatch):
    whole = big_text.count_big_text(HIGH)
    monkeypatch.setattr(big_text, "_CHUNK_TOKENS", 100)
    assert big_text.count_big_text(HIGH) == whole
    monkeypatch.setattr(big_text, "MOST_BIGRAMS", 150)
    monkeypatch.setattr(big_text, "MOST_WORDS", 60)
    cut = big_text.count_big_text(HIGH).followers
    assert len(cut) < len(whole.followers)
    for word in ("la", "busca"):
        assert sum(cut[word].values()) == sum(whole.followers[word].values())
    assert SpellingModel.learn(HIGH, LOW).to_high(["zog camisa"]) == ["una camisa"]


def test_a_new_process_learns_the_same_model_without_torch(spelling, tmp_path):
    script = (
        "import sys; from hf_lowmt import SpellingModel, Imitate; from support import sample;"
        "SpellingModel.learn(sample('train.spa_Latn'), sample('untranslated.glg_Latn'))"
        ".save(sys.argv[1]); print({'torch', 'transformers'} & set(sys.modules))"
    )
    assert python("-c", script, tmp_path / "there.json", cwd=ROOT / "tests").strip() == "set()"
    spelling.save(tmp_path / "here.json")
    assert (tmp_path / "there.json").read_bytes() == (tmp_path / "here.json").read_bytes()


def test_leaving_out_rare_text_keeps_a_speakers_pairs_and_changes_nothing_twice(spelling):
    entries = spelling.as_dict()
    entries["bigrams"]["zafiro"] = {"turbio": 1}
    entries["words"] |= {"zafiro": {"xoia": 50}, "turbio": {"turbo": 1}}
    published = SpellingModel(entries).without_rare_text()
    assert published.words["zafiro"] == {"xoia": 50}
    assert "turbio" not in str(published.as_dict())
    assert published.without_rare_text() == published
