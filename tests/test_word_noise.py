"""`WordNoise`."""

from collections import Counter

import pytest
from datasets import Dataset
from hypothesis import given
from hypothesis import strategies as st

from hf_lowmt import InputError, WordNoise

WORDS = [a + b for a in "abcde" for b in "âêîôû"]
LINES = [
    " ".join(WORDS[at % 25 :] + WORDS[: at % 25] + ["x" * (at // 25 + 1)]) for at in range(400)
]


def noised(text, **settings):
    return WordNoise(column="a", **settings)({"a": text})["a"]


def test_a_tenth_of_the_words_is_deleted_and_a_tenth_masked():
    words = Counter(" ".join(noised(LINES)).split())
    total = 26 * len(LINES)
    assert words.total() / total == pytest.approx(0.9, abs=0.01)
    assert words["<mask>"] / total == pytest.approx(0.1, abs=0.01)
    assert set(words) == {"<mask>", *" ".join(LINES).split()}


@pytest.mark.parametrize("swap", [1, 3, 10])
def test_a_word_moves_up_to_swap_places_and_no_further(swap):
    moves = {
        abs(line.split().index(word) - at)
        for line, result in zip(LINES, noised(LINES, delete=0, mask=0, swap=swap), strict=True)
        for at, word in enumerate(result.split())
    }
    assert swap - 2 <= max(moves) <= swap
    assert max(moves) > 0


@given(st.text("ab \t\u00a0.1\u0302"), st.integers(0, 9))
def test_only_chosen_words_change(text, seed):
    assert noised(text, delete=0, mask=0, swap=0, seed=seed) == text
    shuffled = noised(text, delete=0, mask=0, seed=seed)
    assert sorted(shuffled.split()) == sorted(text.split())
    assert list(filter(str.isspace, shuffled)) == list(filter(str.isspace, text))
    left = noised(text, delete=0.5, mask=0.5, seed=seed).split()
    assert Counter(left) - Counter(text.split()) <= Counter({"<mask>": len(left)})
    assert bool(set(left) - {"<mask>"}) == bool(text.split())


def test_numbers_addresses_and_tags_stay():
    text = "<BT> pay 12.50 at https://example.org/a1 , now"
    for seed in range(20):
        words = noised(text, delete=0, mask=1, swap=10, seed=seed).split()
        assert words[::2] == ["<BT>", "12.50", "https://example.org/a1", words[6]]
        assert words.count("<mask>") == 2


def test_numbers_in_other_digits_stay():
    assert noised("१९वीं सदी", delete=0, mask=1) == "१९वीं सदी"


def test_it_is_a_transform_like_the_others():
    rows, noise = Dataset.from_dict({"a": LINES[:20], "b": LINES[:20]}), WordNoise(column="a")
    result = rows.map(noise)
    assert result[:] == rows.map(noise, batched=True, batch_size=3)[:]
    assert result[:]["b"] == LINES[:20] != result[:]["a"] != rows.map(noise.for_epoch(1))[:]["a"]


@pytest.mark.parametrize(
    "settings", [{"delete": 10}, {"delete": 0.6, "mask": 0.6}, {"swap": 0.1}, {"mask_token": ""}]
)
def test_bad_settings_are_named(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        WordNoise(column="a", **settings)
