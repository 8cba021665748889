"""The recipe, and the checks that need more than one entry."""

from collections import Counter
from collections.abc import Iterable, Iterator
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from hf_lowmt.errors import unknown
from hf_lowmt.evaluation.metrics import METRICS
from hf_lowmt.models.presets import FINE_TUNING
from hf_lowmt.recipe.augmentations import AUGMENTATIONS, AugmentationSpec, TokenNoiseSpec
from hf_lowmt.recipe.document import FaultError, Place
from hf_lowmt.recipe.groups import group_of, groups_of
from hf_lowmt.recipe.lexicons import LEXICONS, WANTED_BY_KEY, LexiconSpec
from hf_lowmt.recipe.sources import CorpusSpec, TestSpec
from hf_lowmt.recipe.spec import AS_LIST, Name, Spec, among, one_of
from hf_lowmt.recipe.systems import Init, System, TrainingCorpus
from hf_lowmt.recipe.training_settings import check_together
from hf_lowmt.recipe.vocabularies import VocabularySpec
from hf_lowmt.text.languages import Direction

_REFERRING: list[type[Spec]] = [System, Init, TrainingCorpus, VocabularySpec]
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
        """Those that the system lists, or else all into its target languages."""
        system = self.systems[name]
        targets = {target for _, target in system.directions}
        return [
            test
            for test in dict.fromkeys(self.tests if system.tests is None else system.tests)
            if self.tests[test].direction[1] in targets
            and system.has_in_group(self.tests[test].direction)
        ]

    def held_by(self, corpus: str, directions: Iterable[Direction]) -> list[Direction]:
        return [it for it in directions if set(it) <= set(self.corpora[corpus].languages)]

    def training_parts(self, name: str) -> list[tuple[TrainingCorpus, Direction]]:
        """Each training corpus with each direction that it holds, and what can augment that."""
        return [
            (entry.model_copy(update={"augment": self._applying(entry, direction[0])}), direction)
            for entry in self.systems[name].train
            for direction in self.held_by(entry.corpus, self.systems[name].directions)
        ]

    def validation_parts(self, name: str) -> list[tuple[str, Direction]]:
        system = self.systems[name]
        return [(it, way) for it in system.valid for way in self.held_by(it, system.directions)]

    def validation_corpora(self) -> list[str]:
        return sorted({name for system in self.systems.values() for name in system.valid})

    def lineage(self, name: str) -> list[str]:
        """The systems that this one descends from, oldest first, and then itself."""
        parent = self.systems[name].init.system
        return [*(self.lineage(parent) if parent else ()), name]

    def origin(self, name: str) -> Init:
        """The preset or the checkpoint that a system descends from."""
        return self.systems[self.lineage(name)[0]].init

    def with_parents(self, names: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(it for name in names for it in self.lineage(name)))

    def training_settings(self, name: str) -> dict[str, Any]:
        """With the defaults of its oldest ancestor. A checkpoint's learning rate is left open."""
        origin, given = self.origin(name), self.systems[name].training
        defaults = dict(origin.resolved().training if origin.preset else FINE_TUNING)
        if "num_train_epochs" in given:
            del defaults["max_steps"]
        return defaults | given

    def used_by(self, system: str, section: str) -> list[str]:
        """The corpora, lexicons or vocabularies that a system names, itself or through others."""
        found = set()
        waiting = [spec for _, spec in self._parts_of(system) if not isinstance(spec, Init)]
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
        self._check_no_system_is_its_own_parent()
        for name, system in self.systems.items():
            for place, spec in self._parts_of(name):
                for key, section, entry in spec.references():
                    if mismatch := self._mismatch(system, key, section, entry):
                        raise FaultError((*place, key), mismatch)
            try:
                self._check_system(name)
            except FaultError as fault:
                raise FaultError(("systems", name, *fault.place), fault.cause) from None
        targets = sorted({it for system in self.systems.values() for _, it in system.direction})
        for name, test in self.tests.items():
            if test.direction[1] not in targets:
                cause = f"no system writes {test.direction[1]}; accepted: {', '.join(targets)}"
                raise FaultError(("tests", name, "direction"), cause)
        return self

    def _check_no_system_is_its_own_parent(self) -> None:
        parents = {name: [it.init.system] for name, it in self.systems.items() if it.init.system}
        try:
            TopologicalSorter(parents).prepare()
        except CycleError as error:
            cycle = error.args[1][::-1]
            cause = f"a cycle: {' -> '.join(cycle)}; one must start from a preset or a checkpoint"
            raise FaultError(("systems", cycle[0], "init", "system"), cause) from None

    def _check_system(self, name: str) -> None:
        system = self.systems[name]
        check_together(self.training_settings(name), is_pretrained=not system.init.preset)
        small = Counter(
            code
            for it in system.to_high
            for code in self.lexicons[it].small_languages(self.corpora)
        )
        if twice := [code for code in small if small[code] > 1]:
            raise FaultError(("to_high",), f"has two models of {twice[0]}")
        trained = {direction for _, direction in self.training_parts(name)}
        for source, target in (it for it in system.directions if it not in trained):
            raise FaultError(("train",), f"no corpus here holds both {source} and {target}")
        if system.valid and not self.validation_parts(name):
            raise FaultError(("valid",), f"no corpus here is for the group {system.group}")
        if system.group_by:
            groups = dict.fromkeys(groups_of(system.direction, system.group_by))
            for test in system.tests or ():
                if (
                    group_of(self.tests[test].direction, system.direction, system.group_by)
                    not in groups
                ):
                    cause = f"{test} belongs to no group; accepted: tests of {', '.join(groups)}"
                    raise FaultError(("tests",), cause)
        from_preset = self.origin(name).preset
        if system.token_noise != TokenNoiseSpec() and not from_preset:
            raise FaultError(
                ("token_noise",), "needs the vocabulary of a preset, not a checkpoint's"
            )

    def _applying(self, entry: TrainingCorpus, source: str) -> list[AugmentationSpec]:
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
        return applying

    def _parts_of(self, name: str) -> Iterator[tuple[Place, Spec]]:
        yield ("systems", name), self.systems[name]
        yield ("systems", name, "init"), self.systems[name].init
        for number, entry in enumerate(self.systems[name].train):
            place = ("systems", name, "train", number)
            yield place, entry
            for index, augmentation in enumerate(entry.augment):
                yield (*place, "augment", index, augmentation.kind), augmentation

    def _mismatch(self, system: System, key: str, section: str, name: str) -> str | None:
        sources, targets = (
            list(dict.fromkeys(side)) for side in zip(*system.direction, strict=True)
        )
        if section == "corpora" and not self.held_by(name, system.direction):
            held = ", ".join(self.corpora[name].languages)
            needed = ", or ".join(map(" and ".join, system.direction))
            return f"{name} holds {held}, but the system's direction needs {needed}"
        if section == "tests" and (written := self.tests[name].direction[1]) not in targets:
            return f"{name} is into {written}, but the system writes {', '.join(targets)}"
        if section == "vocabularies":
            learned = self.vocabularies[name].languages(self.corpora)
            if not set(codes := dict.fromkeys([*sources, *targets])) <= set(learned):
                return f"{name} is learned on {', '.join(learned)}; it needs {' and '.join(codes)}"
        if section == "lexicons":
            if (made := self.lexicons[name].makes) != WANTED_BY_KEY[key]:
                return f"{name} is a {made}; accepted: a {WANTED_BY_KEY[key]}"
            if set(rewritten := self.lexicons[name].rewrites(self.corpora)).isdisjoint(sources):
                advice = "; set its `language`" if len(rewritten) == 1 else ""
                languages = f"{', '.join(rewritten)}, not {', '.join(sources)}"
                return f"{name} is learned for {languages}{advice}"
        return None
