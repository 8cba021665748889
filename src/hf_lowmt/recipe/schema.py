"""The recipe: its systems, and the checks that need more than one entry."""

import dataclasses
from collections import Counter
from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, PlainValidator, PositiveFloat, PositiveInt, model_validator

from hf_lowmt.errors import unknown
from hf_lowmt.evaluation.metrics import METRICS
from hf_lowmt.models.presets import PRESETS, Preset
from hf_lowmt.recipe.augmentations import AUGMENTATIONS, AugmentationSpec, TokenNoiseSpec
from hf_lowmt.recipe.document import FaultError, Place
from hf_lowmt.recipe.lexicons import LEXICONS, WANTED_BY_KEY, LexiconSpec
from hf_lowmt.recipe.sources import CorpusSpec, TestSpec
from hf_lowmt.recipe.spec import AS_LIST, Direction, Name, Spec, among, one_of
from hf_lowmt.recipe.training_settings import check_together, check_training
from hf_lowmt.recipe.vocabularies import VocabularySpec
from hf_lowmt.training.arguments import TranslationArguments


class Init(Spec):
    preset: Annotated[str, among(PRESETS, "preset")]
    vocab_size: PositiveInt | None = None
    dropout: Annotated[float, Field(ge=0, lt=1)] | None = None
    max_length: Annotated[int, Field(ge=4, le=4_096)] | None = None

    def resolved(self) -> Preset:
        changes = self.model_dump(exclude={"preset"}, exclude_none=True)
        return dataclasses.replace(PRESETS[self.preset], **changes)


class TrainingCorpus(Spec):
    refers_to: ClassVar = {"corpus": "corpora"}

    corpus: str
    weight: PositiveFloat | None = None
    augment: Annotated[
        list[Annotated[AugmentationSpec, one_of(AUGMENTATIONS, "augmentation")]], AS_LIST
    ] = Field(default_factory=list)


class Decoding(Spec):
    num_beams: PositiveInt = 4
    length_penalty: float = 1.0


class System(Spec):
    refers_to: ClassVar = {
        "valid": "corpora",
        "tests": "tests",
        "vocabulary": "vocabularies",
        "to_high": "lexicons",
    }
    resolved_keys = ("like",)

    init: Init
    direction: Direction
    train: Annotated[list[TrainingCorpus], AS_LIST, Field(min_length=1)]
    vocabulary: str | None = None
    token_noise: TokenNoiseSpec = Field(default_factory=TokenNoiseSpec)
    valid: str | None = None
    seeds: PositiveInt = 1
    training: Annotated[dict[str, Any], PlainValidator(check_training)] = Field(
        default_factory=dict
    )
    decoding: Decoding = Field(default_factory=Decoding)
    to_high: Annotated[list[str], AS_LIST] = Field(default_factory=list)
    tests: Annotated[list[str], AS_LIST] | None = None

    @property
    def training_settings(self) -> dict[str, Any]:
        defaults = dict(self.init.resolved().training)
        if "num_train_epochs" in self.training:
            del defaults["max_steps"]
        return defaults | self.training

    @property
    def seed(self) -> int:
        return int(self.training.get("seed", TranslationArguments.seed))

    @model_validator(mode="after")
    def _training_is_possible(self) -> Self:
        check_together(self.training_settings)
        return self


_REFERRING: list[type[Spec]] = [System, TrainingCorpus, VocabularySpec]
_REFERRING += [*LEXICONS.values(), *AUGMENTATIONS.values()]
REFERENCES = {key: section for spec in _REFERRING for key, section in spec.refers_to.items()}
"""A key names entries of the same section wherever it stands, which sweeps rely on."""


class Recipe(Spec):
    resolved_keys = ("extends",)

    version: Literal[1] = 1
    data: str | None = None
    corpora: dict[Name, CorpusSpec]
    lexicons: dict[Name, Annotated[LexiconSpec, one_of(LEXICONS, "lexicon")]] = Field(
        default_factory=dict
    )
    vocabularies: dict[Name, VocabularySpec] = Field(default_factory=dict)
    systems: Annotated[dict[Name, System], Field(min_length=1)]
    tests: dict[Name, TestSpec] = Field(default_factory=dict)
    metrics: Annotated[list[Annotated[str, among(METRICS, "metric")]], AS_LIST] = Field(
        default=["bleu", "chrf"]
    )

    def tests_of(self, name: str) -> list[str]:
        """Those that the system lists, or else all into its target language."""
        system = self.systems[name]
        if system.tests is not None:
            return list(dict.fromkeys(system.tests))
        target = system.direction[1]
        return [name for name, test in self.tests.items() if test.direction[1] == target]

    def validation_corpora(self) -> list[str]:
        return sorted({system.valid for system in self.systems.values() if system.valid})

    def used_by(self, system: str, section: str) -> list[str]:
        """The entries of a section that a system names, itself or through another entry."""
        found = set()
        waiting = [spec for _, spec in self._parts_of(system)]
        while waiting:
            for reference in waiting.pop().references():
                waiting.append(getattr(self, reference.section)[reference.name])
                if reference.section == section:
                    found.add(reference.name)
        return sorted(found)

    @model_validator(mode="after")
    def _entries_fit_together(self) -> Self:
        lexicons = [(("lexicons", name, spec.kind), spec) for name, spec in self.lexicons.items()]
        parts = [part for name in self.systems for part in self._parts_of(name)]
        vocabularies = [(("vocabularies", name), spec) for name, spec in self.vocabularies.items()]
        for place, spec in [*lexicons, *vocabularies, *parts]:
            for key, section, name in spec.references():
                if name not in (entries := getattr(self, section)):
                    raise FaultError((*place, key), unknown(f"name in {section}", name, entries))
        for place, method in [*lexicons, *vocabularies]:
            try:
                method.check(self.corpora)
            except FaultError as fault:
                raise FaultError((*place, *fault.place), fault.cause) from None
        for name, system in self.systems.items():
            for place, spec in self._parts_of(name):
                for key, section, entry in spec.references():
                    if mismatch := self._mismatch(system.direction, key, section, entry):
                        raise FaultError((*place, key), mismatch)
            small = Counter(
                code
                for it in system.to_high
                for code in self.lexicons[it].small_languages(self.corpora)
            )
            if twice := [code for code in small if small[code] > 1]:
                raise FaultError(("systems", name, "to_high"), f"has two models of {twice[0]}")
        targets = sorted({system.direction[1] for system in self.systems.values()})
        for name, test in self.tests.items():
            if test.direction[1] not in targets:
                cause = f"no system writes {test.direction[1]}; accepted: {', '.join(targets)}"
                raise FaultError(("tests", name, "direction"), cause)
        return self

    def _parts_of(self, name: str) -> Iterator[tuple[Place, Spec]]:
        yield ("systems", name), self.systems[name]
        for number, entry in enumerate(self.systems[name].train):
            place = ("systems", name, "train", number)
            yield place, entry
            for index, augmentation in enumerate(entry.augment):
                yield (*place, "augment", index, augmentation.kind), augmentation

    def _mismatch(
        self, direction: tuple[str, str], key: str, section: str, name: str
    ) -> str | None:
        source, target = direction
        if section == "corpora" and not {source, target} <= set(self.corpora[name].languages):
            held = ", ".join(self.corpora[name].languages)
            return f"{name} holds {held}, but the system's direction needs {source} and {target}"
        if section == "tests" and (written := self.tests[name].direction[1]) != target:
            return f"{name} is into {written}, but the system writes {target}"
        if section == "vocabularies":
            learned = self.vocabularies[name].languages(self.corpora)
            if not {source, target} <= set(learned):
                return f"{name} is learned on {', '.join(learned)}; it needs {source} and {target}"
        if section == "lexicons":
            if (made := self.lexicons[name].makes) != WANTED_BY_KEY[key]:
                return f"{name} is a {made}; accepted: a {WANTED_BY_KEY[key]}"
            language = self.lexicons[name].rewritten_language(self.corpora)
            if language != source:
                return f"{name} is learned for {language}, not {source}; set its `language`"
        return None
