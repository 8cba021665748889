"""Iterative back-translation in a recipe: each round's corpora and systems are entries too."""

import logging
from collections.abc import Iterator
from typing import TYPE_CHECKING

from hf_lowmt.corpus.rows import RowCounts
from hf_lowmt.recipe.entries.graph import REVERSE
from hf_lowmt.recipe.entries.made_corpora import BackTranslation, MadeCorpus, Synthesis
from hf_lowmt.recipe.entries.origins import Init
from hf_lowmt.recipe.entries.systems import System, TrainingCorpus
from hf_lowmt.recipe.entries.training_settings import overridden
from hf_lowmt.synthesis.iteration import Candidate, Outcome, iterate

if TYPE_CHECKING:
    from hf_lowmt.recipe.steps.run_steps import Steps

logger = logging.getLogger(__name__)


class Rounds:
    """Adds to the run's own copy of the recipe. The store makes a second pass cost nothing."""

    def __init__(self, name: str, steps: "Steps") -> None:
        self._steps, self._recipe = steps, steps.recipe
        self._written = {it: steps.plan.recipe.systems[it] for it in (name, name + REVERSE)}
        self._names = {system.direction[0]: it for it, system in self._written.items()}
        settings = self._written[name].iterate
        assert settings
        self._settings = settings

    def first_systems(self) -> list[str]:
        """One for each direction, trained without synthetic text."""
        return [self._add(f"{name} round 0", it) for name, it in self._written.items()]

    def run(self) -> Outcome:
        """Leaves each direction's best round in the recipe under the system's own name."""
        forward, backward = (self._scored(name, 0, None) for name in self.first_systems())
        outcome = iterate(forward, backward, self._settings.rounds, self._train)
        for direction, name in self._names.items():
            best = outcome.best[direction].system
            self._log(f"{name}: keeping {best}")
            self._recipe.systems[name] = self._recipe.systems[best]
        return outcome

    def _train(self, number: int, own: Candidate, other: Candidate) -> list[Candidate]:
        system = self._written[name := self._names[own.direction]]
        changes: dict[str, object] = {
            "training": overridden(system.training, self._settings.training)
        }
        if self._settings.keep_weights:
            changes |= {"init": Init.model_validate({"system": own.system}), "vocabulary": None}
        found = []
        for ratio, corpus in self._corpora(system, other):
            label = f"{name} round {number}" + (f" at {ratio}" if ratio else "")
            self._recipe.corpora[label] = corpus
            if not (counts := RowCounts.from_dict(self._steps.cleaned(label).notes)).kept:
                self._log(f"{label} is left out: {corpus.empty(counts)}", logging.WARNING)
                continue
            self._log(f"{label}: synthetic pairs: {counts}")
            train = [*system.train, self._weighted(label, system)]
            self._add(label, system.model_copy(update=changes | {"train": train}))
            found.append(self._scored(label, number, ratio))
        return found

    def _corpora(self, system: System, other: Candidate) -> Iterator[tuple[str | None, MadeCorpus]]:
        read, written = other.direction
        text = next(it for it in self._settings.text if read in self._recipe.corpora[it].languages)
        settings = {key: getattr(self._settings, key) for key in Synthesis.model_fields}
        for ratio in self._settings.ratios_of(text):
            real = self._real(system) if ratio else []
            maker = BackTranslation.model_construct(
                **settings,
                text=text,
                system=other.system,
                direction=other.direction,
                ratio=ratio,
                real=real,
            )
            yield ratio, MadeCorpus.model_construct(back_translate=maker, languages=[written, read])

    def _real(self, system: System) -> list[str]:
        """The corpora that are read from files, unless all are made."""
        names = list(dict.fromkeys(entry.corpus for entry in system.train))
        return [it for it in names if not isinstance(self._recipe.corpora[it], MadeCorpus)] or names

    def _weighted(self, corpus: str, system: System) -> TrainingCorpus:
        """Beside weighted corpora, a synthetic pair is drawn as often as a real one."""
        weight = None
        if any(entry.weight for entry in system.train):
            real = self._real(system)
            total = sum(entry.weight or 1 for entry in system.train if entry.corpus in real)
            weight = total * self._steps.rows_in([corpus]) / self._steps.rows_in(real)
        return TrainingCorpus.model_validate({"corpus": corpus, "weight": weight})

    def _log(self, line: str, level: int = logging.INFO) -> None:
        # The scoreboard goes through the rounds again, only to look them up.
        if self._steps.store.is_writable:
            logger.log(level, "%s", line)

    def _add(self, name: str, system: System) -> str:
        # The spaces keep these names apart from any that a recipe can give.
        self._recipe.systems[name] = system.model_copy(update={"iterate": None})
        return name

    def _scored(self, name: str, number: int, ratio: str | None) -> Candidate:
        score = self._steps.system(name).weights.notes["validation_chrf"]
        self._log(f"{name}: chrF {score:.1f} on validation")
        return Candidate(name, self._recipe.systems[name].direction[0], number, ratio, score)
