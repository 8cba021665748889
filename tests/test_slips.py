import random

import pytest

from hf_lowmt.corpus.slips import find_slips
from hf_lowmt.corpus.swaps import columns_look_swapped, find_swapped

from support import HINDI, MAGAHI, sample

SPANISH, ENGLISH = sample("train.spa_Latn"), sample("train.eng_Latn")
PAIRS = list(zip(SPANISH, ENGLISH, strict=True))


def unspaced_pairs(count, seed=0, ratio=0.3):
    generator = random.Random(seed)
    lengths = [generator.lognormvariate(4.3, 0.5) for _ in range(count)]
    return [
        ("a" * round(it), "字" * round(1 + it * ratio * generator.lognormvariate(0, 0.15)))
        for it in lengths
    ]


def word_list(count, seed=0):
    generator = random.Random(seed)

    def word():
        return "".join(generator.choices("aeioubdklmnst", k=generator.randint(2, 14)))

    return [(word(), word()) for _ in range(count)]


def with_lags(pairs, lags):
    return [(first, pairs[row - lags.get(row, 0)][1]) for row, (first, _) in enumerate(pairs)]


def the_slip(rows):
    [slip] = find_slips(lambda: iter(rows))
    return slip


def near(first, last):
    return pytest.approx((first, last), abs=8)


@pytest.mark.parametrize("offset", [1, -2, 15])
@pytest.mark.parametrize("pairs", [PAIRS, unspaced_pairs(1000)], ids=["demo", "unspaced"])
def test_a_slip_is_found_with_its_offset(pairs, offset):
    slip = the_slip(with_lags(pairs, dict.fromkeys(range(400, 500), offset)))
    assert slip[:2] == near(400, 499)
    assert slip.offset == offset


@pytest.mark.parametrize(("start", "deleted", "offset"), [(0, 1, -1), (20, 1, -1), (200, 90, None)])
def test_deleted_cells_make_a_slip_to_the_end(start, deleted, offset):
    rows = list(zip(SPANISH, ENGLISH[:start] + ENGLISH[start + deleted :], strict=False))
    slip = the_slip(rows)
    assert slip[:2] == near(start, len(rows) - 1)
    assert slip.offset == offset


def test_a_drifting_slip_is_one_stretch_without_an_offset():
    lags = {row: 1 + (row - 1900) // 40 for row in range(1900, 2100)}
    slip = the_slip(with_lags(unspaced_pairs(2500), lags))
    assert slip[:2] == near(1900, 2099)
    assert slip.offset is None


def test_numbers_in_any_script_reveal_a_slip_too_short_for_lengths():
    generator, devanagari = random.Random(0), str.maketrans("0123456789", "०१२३४५६७८९")
    numbers = [str(generator.randrange(1000, 10_000)) for _ in PAIRS]
    numbered = [
        (a + n, b + n.translate(devanagari)) for (a, b), n in zip(PAIRS, numbers, strict=True)
    ]
    lags = dict.fromkeys(range(500, 508), 1)
    assert find_slips(lambda: with_lags(PAIRS, lags)) == []
    assert the_slip(with_lags(numbered, lags)) == (500, 507, 1)


CLEAN = {
    "none": [],
    "one": PAIRS[:1],
    "thirty": PAIRS[:30],
    "demo": PAIRS,
    "sorted": sorted(PAIRS),
    "by length": sorted(PAIRS, key=lambda row: len(row[0])),
    "repeated": PAIRS[:5] * 100,
    "equal lengths": [("abc", "xyz")] * 200,
    "identical": [(it, it) for it in ENGLISH],
    "mostly identical": [(it, it) for it, _ in word_list(700)] + PAIRS[:300],
    "words": word_list(2000),
    "words after sentences": unspaced_pairs(500, ratio=1) + sorted(word_list(500)),
    "two length ratios": unspaced_pairs(700) + unspaced_pairs(300, seed=1, ratio=0.7),
    "close languages": list(zip(sample("test.spa_Latn"), sample("test.glg_Latn"), strict=True)),
    "odd characters": [*PAIRS[:99], ("İ\ud800😀", "\0"), ("1" * 5000, "2")],
}


@pytest.mark.parametrize("name", CLEAN)
def test_clean_corpora_raise_no_alarm(name):
    assert find_slips(lambda: iter(CLEAN[name])) == []
    assert find_swapped(lambda: iter(CLEAN[name])) == []


@pytest.mark.parametrize(
    "swapped", [[0, 17, 2001, 2999], list(range(600, 1200)), list(range(0, 3000, 10))]
)
def test_swapped_rows_are_found(swapped):
    rows = PAIRS * 3
    for row in swapped:
        rows[row] = rows[row][::-1]
    assert find_swapped(lambda: iter(rows)) == swapped


def test_a_word_list_does_not_hide_a_swapped_sentence():
    assert find_swapped(lambda: [PAIRS[0][::-1], *PAIRS[1:], *word_list(1000)]) == [0]


def test_an_untranslated_row_is_not_swapped():
    assert find_swapped(lambda: [*PAIRS, (ENGLISH[0], ENGLISH[1]), (SPANISH[0], "Smith")]) == []


def looks_swapped(columns, codes):
    return columns_look_swapped(zip(*columns, strict=False), codes)


def test_columns_are_judged_by_function_words():
    english = ["It is not for you to say that he was in the house with the rest of us and them."]
    codes = ["eng_Latn", "xho_Latn"]
    assert looks_swapped([SPANISH, english], codes)
    assert looks_swapped([english, SPANISH], codes[::-1])
    assert not looks_swapped([english, SPANISH], codes)
    assert not looks_swapped([english, english], codes)
    assert not looks_swapped([SPANISH, english], ["zul_Latn", "xho_Latn"])
    assert not looks_swapped([["water"], ["to be in to be in"]], codes)
    assert not looks_swapped([[], english], codes)
    assert not looks_swapped([HINDI, MAGAHI], ["hin_Deva", "mag_Deva"])
