"""All that a spelling model holds, as its file has it, checked since people edit that file."""

from collections import Counter
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    PlainSerializer,
    ValidationError,
    model_validator,
)

from hf_lowmt.errors import InputError
from hf_lowmt.lexicon.spelling.channel import END, START, Pair
from hf_lowmt.lexicon.spelling.punctuation import Punctuation
from hf_lowmt.lexicon.spelling.rules import Rule, Rules
from hf_lowmt.lexicon.spelling.tokens import ELISION, LONGEST_WORD, MARKERS, is_word, word_key
from hf_lowmt.lexicon.spelling.writing import Writing
from hf_lowmt.text.characters import Kind, kind_of, main_script

MOST_WORDS_IN_ALL = 400_000
Count = Annotated[int, Field(gt=0, lt=10**12)]
_AS_MAPPING = PlainSerializer(lambda fields: fields._asdict())


def entry_key(entry: str) -> str:
    """One side of a word pair, as the model looks it up."""
    key = " ".join(word_key(entry).split())
    words = key.replace("-", " ").split(" ")
    if len(words) > 2 or not all(is_word(word.strip(ELISION)) for word in words):
        raise InputError(
            f"{entry!r} cannot be in a word pair; accepted: one word or two, of up to "
            f"{LONGEST_WORD} letters each"
        )
    return key


def _folded_words(words: dict[str, dict[str, int]]) -> dict[str, dict[str, int]]:
    folded: dict[str, dict[str, int]] = {}
    for high, lows in words.items():
        for low, times in lows.items():
            forms, key = folded.setdefault(entry_key(high), {}), entry_key(low)
            forms[key] = forms.get(key, 0) + times
    return folded


def _letters(text: str) -> str:
    if any(
        kind_of(character) == Kind.FIXED and character not in f"{ELISION}·-"
        for character in word_key(text)
    ):
        raise InputError(f"{text!r} holds something other than letters and marks")
    return word_key(text)


class RuleEntry(BaseModel):
    model_config = ConfigDict(extra="forbid")

    old: Annotated[str, AfterValidator(_letters)]
    new: Annotated[str, AfterValidator(_letters)]
    before: Annotated[str, AfterValidator(word_key)] = ""
    after: Annotated[str, AfterValidator(word_key)] = ""
    words: NonNegativeInt = 0
    example: str = ""

    @model_validator(mode="after")
    def _can_apply(self) -> Self:
        _letters(self.before.removeprefix(START) + self.after.removesuffix(END))
        if not self.old and self.after != END:
            raise InputError(f'"old" may be empty only to add an ending, with "after": "{END}"')
        return self


class Contents(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    rules: list[RuleEntry]
    words: Annotated[dict[str, dict[str, Count]], AfterValidator(_folded_words)]
    """For a word of the big language, how often the small one had each form of it."""
    unmatched: dict[str, Count]
    big_writing: Annotated[Writing, _AS_MAPPING]
    small_writing: Annotated[Writing, _AS_MAPPING]
    punctuation: Annotated[Punctuation, _AS_MAPPING]
    elides_before: str
    """The letters before which the small language uses forms such as l'."""
    names: dict[str, Count]
    bigrams: dict[str, dict[str, Count]] = Field(min_length=1)

    @classmethod
    def checked(cls, given: Any) -> Self:
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            fault = error.errors()[0]
            cause = fault.get("ctx", {}).get("error", fault["msg"])
            raise InputError(f"{'.'.join(map(str, fault['loc']))}: {cause}".lstrip(": ")) from None

    @model_validator(mode="after")
    def _has_a_big_language(self) -> Self:
        if self.bigrams.keys() <= set(MARKERS):
            raise InputError("bigrams: holds no word of the big language")
        if spaced := [word for word in self.bigrams if " " in word or not word]:
            raise InputError(f"bigrams: {spaced[0]!r} is not one word")
        script = main_script(Counter(word[0] for word in self.bigrams))
        if {self.big_writing.script, self.small_writing.script} != {script}:
            raise InputError(f"the script of both writings must be {script!r}, as the words are")
        if len(self.bigrams) + 2 * len(self.words) > MOST_WORDS_IN_ALL:
            raise InputError(f"words: too many; accepted: up to {MOST_WORDS_IN_ALL // 4:,}")
        return self

    def pair_counts(self) -> dict[Pair, int]:
        return {(high, low): n for high, lows in self.words.items() for low, n in lows.items()}

    def spelling_rules(self) -> Rules:
        return Rules(Rule(**vars(entry)) for entry in self.rules)
