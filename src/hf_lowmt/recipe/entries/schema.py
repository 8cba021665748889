"""The recipe, and what follows from several of its entries together."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, PlainValidator, model_validator

from hf_lowmt.evaluation.metrics import distinct_metrics
from hf_lowmt.models.presets import FINE_TUNING
from hf_lowmt.recipe.entries.augmentations import AUGMENTATIONS, AugmentationSpec
from hf_lowmt.recipe.entries.checks import check_and_complete
from hf_lowmt.recipe.entries.document import FaultError
from hf_lowmt.recipe.entries.graph import REVERSE, Graph
from hf_lowmt.recipe.entries.iteration import Iteration
from hf_lowmt.recipe.entries.lexicon_spec import LexiconSpec
from hf_lowmt.recipe.entries.lexicons import LEXICONS
from hf_lowmt.recipe.entries.made_corpora import MAKERS, BackTranslation, MadeCorpus
from hf_lowmt.recipe.entries.origins import Init
from hf_lowmt.recipe.entries.publications import Publication
from hf_lowmt.recipe.entries.sources import CorpusSpec, TestSpec
from hf_lowmt.recipe.entries.spec import AS_LIST, Name, Spec, check_keys, one_of, validated
from hf_lowmt.recipe.entries.systems import System, TrainingCorpus
from hf_lowmt.recipe.entries.training_settings import overridden
from hf_lowmt.recipe.entries.vocabularies import VocabularySpec
from hf_lowmt.text.languages import Direction

_REFERRING: list[type[Spec]] = [System, Init, Iteration, TrainingCorpus, VocabularySpec]
_REFERRING += [*MAKERS.values(), *LEXICONS.values(), *AUGMENTATIONS.values()]
REFERENCES = {key: section for spec in _REFERRING for key, section in spec.refers_to.items()}
"""A key names entries of the same section wherever it stands, which sweeps rely on."""


def _read_or_made(given: Any) -> Spec:
    check_keys(given, {**CorpusSpec.model_fields, **MadeCorpus.model_fields})
    is_made = any(kind in given for kind in MAKERS)
    return validated(MadeCorpus if is_made else CorpusSpec, given)


class Recipe(Spec):
    resolved_keys = ("extends",)

    version: Literal[1] = 1
    data: str | None = None
    corpora: dict[Name, Annotated[CorpusSpec | MadeCorpus, PlainValidator(_read_or_made)]]
    lexicons: dict[Name, Annotated[LexiconSpec, one_of(LEXICONS, "lexicon")]] = Field(
        default_factory=dict
    )
    vocabularies: dict[Name, VocabularySpec] = Field(default_factory=dict)
    systems: Annotated[dict[Name, System], Field(min_length=1)]
    tests: dict[Name, TestSpec] = Field(default_factory=dict)
    metrics: Annotated[list[str], AS_LIST, AfterValidator(distinct_metrics)] = Field(
        default=["bleu", "chrf"]
    )
    baseline: str | None = None
    publish: Annotated[list[Publication], AS_LIST] = Field(default_factory=list)

    @property
    def graph(self) -> Graph:
        return Graph(self)

    def tests_of(self, name: str) -> list[str]:
        """Those that the system lists, or else all into its target languages."""
        system = self.systems[name]
        targets = {target for _, target in system.directions if not system.is_language_model}
        return [
            test
            for test in dict.fromkeys(self.tests if system.tests is None else system.tests)
            if self.tests[test].direction[1] in targets
            and system.has_in_group(self.tests[test].direction)
        ]

    def zero_shot_tests(self, name: str) -> list[str]:
        """Of all tests, so that the groups of a system agree."""
        trained = self.systems[name].direction
        return [test for test, it in self.tests.items() if it.direction not in trained]

    def synthesis_of(self, corpus: str) -> BackTranslation | None:
        spec = self.corpora[corpus]
        return spec.back_translate if isinstance(spec, MadeCorpus) else None

    def held_by(
        self, corpus: str, system: System, directions: Iterable[Direction] | None = None
    ) -> list[Direction]:
        """The system's directions in a corpus. A model's side is a target only as a last resort."""
        languages = self.corpora[corpus].languages
        held = [
            it for it in directions or system.directions if set(system.reads(it)) <= {*languages}
        ]
        synthetic = languages[0] if self.synthesis_of(corpus) else None
        return [it for it in held if it[1] != synthetic] or held

    def training_parts(self, name: str) -> list[tuple[TrainingCorpus, Direction]]:
        """Each training corpus with each direction that it holds, and what can augment that."""
        system = self.systems[name]
        return [
            (entry.model_copy(update={"augment": self._applying(entry, system, way[0])}), way)
            for entry in system.train
            for way in self.held_by(entry.corpus, system)
        ]

    def validation_parts(self, name: str) -> list[tuple[str, Direction]]:
        system = self.systems[name]
        return [(it, way) for it in system.valid for way in self.held_by(it, system)]

    def validation_corpora(self) -> list[str]:
        return sorted({name for system in self.systems.values() for name in system.valid})

    def lineage(self, name: str) -> list[str]:
        """The systems whose vocabulary this one inherits, oldest first, and then itself."""
        parent = self.systems[name].init.parent
        return [*(self.lineage(parent) if parent else ()), name]

    def origin(self, name: str) -> Init:
        """The preset or the checkpoint that a system descends from."""
        return self.systems[self.lineage(name)[0]].init

    def reverse_of(self, name: str) -> str | None:
        """The iterated system that brings this one with it, for the other direction."""
        forward = self.systems.get(name.removesuffix(REVERSE)) if name.endswith(REVERSE) else None
        return name.removesuffix(REVERSE) if forward and forward.iterate else None

    def training_settings(self, name: str, changes: Mapping[str, Any] = {}) -> dict[str, Any]:
        """With the defaults of its oldest ancestor. A checkpoint's learning rate is left open."""
        origin, given = self.origin(name), overridden(self.systems[name].training, changes)
        defaults = dict(origin.resolved().training if origin.preset else FINE_TUNING)
        if "num_train_epochs" in given:
            del defaults["max_steps"]
        return defaults | given

    @model_validator(mode="after")
    def _entries_fit_together(self) -> Self:
        for name, system in list(self.systems.items()):
            if system.iterate and name + REVERSE in self.systems:
                raise FaultError(
                    ("systems", name, "iterate"), f"gives the name {name}{REVERSE} twice"
                )
            if system.iterate:
                self.systems[name + REVERSE] = system.reversed()
        check_and_complete(self)
        return self

    def _applying(
        self, entry: TrainingCorpus, system: System, source: str
    ) -> list[AugmentationSpec]:
        """Each augmentation with those of its lexicons that are for `source`, if it has any."""
        applying = []
        for method in entry.augment:
            named = list(method.references())
            fitting = [
                it for it in named if source in self.lexicons[it.name].rewrites(self.corpora)
            ]
            if len(fitting) == len(named):
                applying.append(method)
            elif fitting:
                names = [it.name for it in fitting]
                applying.append(method.model_copy(update={fitting[0].key: names}))
        synthesis = None if system.is_language_model else self.synthesis_of(entry.corpus)
        if synthesis and source == self.corpora[entry.corpus].languages[0]:
            applying += synthesis.marking
        return applying
