"""The augmentations that recipes can name. A spec gives one its lexicon or its corpus."""

from abc import abstractmethod
from typing import Annotated, Any, ClassVar, Self

from datasets import Dataset
from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt, model_validator

from hf_lowmt.augment import select_noise, word_noise
from hf_lowmt.augment.character_noise import DEFAULT_RATE, rate_range
from hf_lowmt.augment.imitate import Imitate
from hf_lowmt.augment.random_noise import RandomNoise, alphabet_of
from hf_lowmt.augment.replace_words import ReplaceWords
from hf_lowmt.augment.transform import Transform
from hf_lowmt.corpus.rows import lines_of
from hf_lowmt.lexicon.candidate_pool import CandidatePool
from hf_lowmt.lexicon.dictionary import Dictionary
from hf_lowmt.lexicon.spelling.model import SpellingModel
from hf_lowmt.recipe.entries.document import FaultError
from hf_lowmt.recipe.entries.methods import Inputs, Method
from hf_lowmt.recipe.entries.plain_transforms import (
    as_json,
    built,
    checked_settings,
    plain_transforms,
)
from hf_lowmt.recipe.entries.spec import AS_LIST, Names, Share, Spec, chosen, validated

Rate = Annotated[tuple[float, float], BeforeValidator(rate_range)]


class AugmentationSpec(Method):
    @property
    def markers(self) -> list[str]:
        """What it writes that is no text, and gets a token of its own in a preset's vocabulary."""
        return []

    @abstractmethod
    def build(self, inputs: Inputs, corpus: Dataset, language: str, seed: int) -> Transform: ...


class SelectNoiseSpec(AugmentationSpec):
    kind, version = "select_noise", select_noise.SelectNoise.version
    refers_to: ClassVar = {"pool": "lexicons"}

    pool: str
    rate: Rate = DEFAULT_RATE
    sampling: select_noise.Sampling = "greedy"
    k: PositiveInt = select_noise.DEFAULT_K
    p: Annotated[float, Field(gt=0, le=1)] = select_noise.DEFAULT_P
    weighting: select_noise.Weighting = "counts"

    def build(self, inputs: Inputs, corpus: Dataset, language: str, seed: int) -> Transform:
        [file] = inputs.lexicon_files(self.pool)
        pool = CandidatePool.load(file)
        return select_noise.SelectNoise(pool, column=language, seed=seed, **self.settings())


class RandomNoiseSpec(AugmentationSpec):
    kind, version = "random_noise", RandomNoise.version

    alphabet: str | None = None
    rate: Rate = DEFAULT_RATE

    def build(self, inputs: Inputs, corpus: Dataset, language: str, seed: int) -> Transform:
        alphabet = self.alphabet or alphabet_of(lines_of(language, corpus))
        return RandomNoise(alphabet, column=language, rate=self.rate, seed=seed)


class ImitateSpec(AugmentationSpec):
    kind, version = "imitate", Imitate.version
    refers_to: ClassVar = {"spelling": "lexicons"}

    spelling: Names
    strength: Share = 1.0
    untouched: Share = 0.0

    def build(self, inputs: Inputs, corpus: Dataset, language: str, seed: int) -> Transform:
        files = [file for name in self.spelling for file in inputs.lexicon_files(name)]
        return Imitate(
            map(SpellingModel.load, files), column=language, seed=seed, **self.settings()
        )


class ReplaceWordsSpec(AugmentationSpec):
    kind, version = "replace_words", ReplaceWords.version
    refers_to: ClassVar = {"dictionaries": "lexicons"}

    dictionaries: Names
    probability: Share = 1.0

    def build(self, inputs: Inputs, corpus: Dataset, language: str, seed: int) -> Transform:
        files = [file for name in self.dictionaries for file in inputs.lexicon_files(name)]
        dictionaries = [Dictionary.load(file) for file in files if file.stem == language]
        return ReplaceWords(dictionaries, column=language, seed=seed, **self.settings())


class WordNoiseSpec(AugmentationSpec):
    kind, version = "word_noise", word_noise.WordNoise.version

    delete: Share = word_noise.DEFAULT_RATE
    mask: Share = word_noise.DEFAULT_RATE
    swap: NonNegativeInt = word_noise.DEFAULT_SWAP

    @property
    def markers(self) -> list[str]:
        return [word_noise.MASK] if self.mask else []

    def build(self, inputs: Inputs, corpus: Dataset, language: str, seed: int) -> Transform:
        return word_noise.WordNoise(language, seed=seed, **self.settings())

    @model_validator(mode="after")
    def _settings_agree(self) -> Self:
        word_noise.WordNoise("", **self.settings())
        return self


class TagSpec(AugmentationSpec):
    kind, version = "tag", word_noise.AddTag.version

    @property
    def markers(self) -> list[str]:
        return [word_noise.TAG]

    def build(self, inputs: Inputs, corpus: Dataset, language: str, seed: int) -> Transform:
        return word_noise.AddTag(column=language)


AUGMENTATIONS: dict[str, type[AugmentationSpec]] = {
    spec.kind: spec
    for spec in (SelectNoiseSpec, RandomNoiseSpec, ImitateSpec, ReplaceWordsSpec, WordNoiseSpec)
}


class PlainSpec(AugmentationSpec):
    """For any transform that states its `kind`."""

    name: str
    values: dict[str, Any]

    @property
    def kind(self) -> str:  # type: ignore[override]
        return self.name

    @property
    def version(self) -> int:  # type: ignore[override]
        return plain_transforms()[self.name].version

    def settings(self) -> dict[str, Any]:
        return as_json(self.values)

    def build(self, inputs: Inputs, corpus: Dataset, language: str, seed: int) -> Transform:
        return built(plain_transforms()[self.name], language, seed, self.values)


def _augmentation(given: Any) -> Spec:
    plain = plain_transforms()
    kind, settings = chosen(given, [*AUGMENTATIONS, *plain], "augmentation")
    if kind in AUGMENTATIONS and kind in plain:
        raise FaultError((kind,), f"{plain[kind].__name__} has a built-in `kind`; give it another")
    if kind in AUGMENTATIONS:
        return validated(AUGMENTATIONS[kind], settings, (kind,))
    return PlainSpec(name=kind, values=checked_settings(plain[kind], settings))


Augmentations = Annotated[
    list[Annotated[AugmentationSpec, BeforeValidator(_augmentation)]], AS_LIST
]


class TokenNoiseSpec(Spec):
    word_drop: Share = 0.0
    bpe_drop: Share = 0.0
    switchout: Share = 0.0
    bpe_dropout: Share = 0.0
