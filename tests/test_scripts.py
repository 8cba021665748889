"""Script conversion and Indic normalisation."""

import sys
import unicodedata
from itertools import permutations

import pytest
from datasets import Dataset
from indicnlp.normalize import indic_normalize
from indicnlp.transliterate.unicode_transliterate import UnicodeIndicTransliterator

from hf_lowmt import InputError, RowCounts, convert_script, normalize_indic
from hf_lowmt.recipe.loading import load_plan
from hf_lowmt.text.scripts import indic_nlp_normalizer

from support import HINDI, write_lines

BLOCKS = {"Deva": 0x900, "Beng": 0x980, "Guru": 0xA00, "Gujr": 0xA80, "Orya": 0xB00}
BLOCKS |= {"Taml": 0xB80, "Telu": 0xC00, "Knda": 0xC80, "Mlym": 0xD00}


def converted(lines, source, target):
    corpus = Dataset.from_dict({f"und_{source}": lines})
    return convert_script(corpus, f"und_{source}", target)[f"und_{target}"][:]


@pytest.mark.parametrize(
    ("text", "source", "expected", "target"),
    [
        ("विश्व १२। (ok)", "Deva", "বিশ্ব ১২। (ok)", "Beng"),
        ("অসমীয়া ভাৰত হঠাৎ", "Beng", "असमीय़ा भारत हठात्", "Deva"),
        ("தமிழ் தேன் கொடு", "Taml", "तमिऴ् तेऩ् कॊटु", "Deva"),
        ("भारत देश", "Deva", "பாரத தேஶ", "Taml"),
        ("ਪੰਜਾਬ ਦੇ", "Guru", "पंजाब दे", "Deva"),
        ("ਸ਼ੇਰ ਪੱਕਾ", "Guru", "शेर पक्का", "Deva"),
        ("शेर", "Deva", "ਸ਼ੇਰ", "Guru"),
        ("അവൻ", "Mlym", "अवन्", "Deva"),
        ("डॉक्टर", "Deva", "ডোক্টর", "Beng"),
    ],
)
def test_letters_become_the_same_or_the_nearest(text, source, expected, target):
    [result] = converted([text], source, target)
    assert unicodedata.normalize("NFC", result) == unicodedata.normalize("NFC", expected)


@pytest.mark.parametrize(("source", "target"), list(permutations(BLOCKS, 2))[::5])
def test_no_conversion_gives_an_unassigned_code_point(source, target):
    block = [chr(BLOCKS[source] + offset) for offset in range(128)]
    [result] = converted([" ".join(it for it in block if unicodedata.name(it, ""))], source, target)
    assert all(unicodedata.name(character, "") for character in result)


@pytest.mark.parametrize(("target", "language"), [("Beng", "bn"), ("Gujr", "gu"), ("Knda", "kn")])
def test_hindi_converts_whole_and_as_indicnlp_does_where_that_is_valid(target, language):
    words = unicodedata.normalize("NFC", " ".join(HINDI)).split()
    for word, ours in zip(words, converted(words, "Deva", target), strict=True):
        assert not any("DEVANAGARI" in unicodedata.name(it) for it in ours.replace("।", ""))
        theirs = UnicodeIndicTransliterator.transliterate(word, "hi", language)
        assert ours == theirs or not all(unicodedata.name(it, "") for it in theirs)


def test_other_columns_and_bad_requests():
    corpus = Dataset.from_dict({"eng_Latn": ["क"], "hin_Deva": ["क"], "hin_Gujr": ["ક"]})
    assert convert_script(corpus, "hin_Deva", "Beng")[0] == {
        "eng_Latn": "क",
        "hin_Beng": "ক",
        "hin_Gujr": "ક",
    }
    for language, script, message in [
        ("hin_Deva", "Latn", "accepted: Beng, Deva"),
        ("eng_Latn", "Deva", "unknown Indic script 'Latn'"),
        ("mar_Deva", "Beng", "accepted: eng_Latn, hin_Deva"),
        ("hin_Deva", "Gujr", "already has a column hin_Gujr"),
    ]:
        with pytest.raises(InputError, match=message):
            convert_script(corpus, language, script)


def test_normalisation_works_for_any_language_of_the_script():
    corpus = Dataset.from_dict({"mai_Deva": ["\u095bरा क्\u200dष |"], "eng_Latn": ["a | b"]})
    assert normalize_indic(corpus, "mai_Deva")[0] == {
        "mai_Deva": "ज\u093cरा क्ष ।",
        "eng_Latn": "a | b",
    }


def test_a_missing_or_corrupting_library_is_named(monkeypatch):
    indic_nlp_normalizer.cache_clear()
    corpus = Dataset.from_dict({"hin_Deva": ["क"]})
    monkeypatch.setattr(indic_normalize.DevanagariNormalizer, "NUKTA", "\\u093C")
    with pytest.raises(InputError, match="uninstall indic-nlp-library-itt"):
        normalize_indic(corpus, "hin_Deva")
    monkeypatch.setitem(sys.modules, "indicnlp.normalize.indic_normalize", None)
    with pytest.raises(InputError, match=r"\[indic\]"):
        normalize_indic(corpus, "hin_Deva")


def test_a_recipe_converts_and_then_normalises(recipe, tmp_path):
    write_lines(tmp_path / "text.asm_Beng", ["ভাৰত |"])
    entry = "languages: asm_Deva, convert_from: {asm_Deva: asm_Beng}, normalize_indic: asm_Deva"
    plan = load_plan(recipe, [f'corpora.assamese={{path: "${{data}}/text", {entry}}}'])
    [(_, row)] = plan.config.corpora["assamese"].rows("", RowCounts())
    assert row == ("भारत ।",)
