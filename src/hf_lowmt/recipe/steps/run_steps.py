"""All steps of a run. Corpora can come from systems, as systems come from corpora."""

from functools import partial

from hf_lowmt.models.loading import open_family
from hf_lowmt.recipe.entries.graph import Entry
from hf_lowmt.recipe.entries.loading import Plan
from hf_lowmt.recipe.entries.made_corpora import BackTranslation, MadeCorpus, WordReplacement
from hf_lowmt.recipe.steps.data_steps import DataSteps
from hf_lowmt.recipe.steps.making import back_translation_step, phrase_pairs_step, replacement_step
from hf_lowmt.recipe.steps.rounds import Rounds
from hf_lowmt.recipe.steps.store import Step, Store
from hf_lowmt.recipe.steps.system_steps import SystemSteps
from hf_lowmt.synthesis.iteration import Outcome


class Steps(DataSteps):
    def __init__(self, plan: Plan, store: Store) -> None:
        super().__init__(plan, store)
        self._systems: dict[str, SystemSteps] = {}
        self._outcomes: dict[str, Outcome] = {}

    def system(self, name: str) -> SystemSteps:
        """Made once, so that children share their parent's. An iterated one is its best round."""
        if name not in self._systems:
            self.iteration(name)
            parents = self.recipe.systems[name].init.references()
            self._systems[name] = SystemSteps(
                name, self, {it.key: self.system(it.name) for it in parents}
            )
        return self._systems[name]

    def iteration(self, name: str) -> Outcome | None:
        """Trains the rounds that are due, if this system is one of an iterated pair."""
        written = self.plan.recipe
        name = written.reverse_of(name) or name
        if name in written.systems and written.systems[name].iterate and name not in self._outcomes:
            with self.plan.at("systems", name, "iterate"):
                self._outcomes[name] = Rounds(name, self).run()
        return self._outcomes.get(name)

    def prepare_early(self, names: list[str]) -> list[SystemSteps]:
        """Do all that needs no trained model. Returns the systems that are ready to train."""
        graph, ready = self.plan.recipe.graph, list[SystemSteps]()
        for entry in graph.in_order(Entry("systems", name) for name in names):
            section, name = entry
            if section == "systems" and self.recipe.systems[name].iterate:
                if not any(graph.waits_for_a_model(it) for _, it in graph.edges(entry)):
                    ready += map(self.system, Rounds(name, self).first_systems())
            elif graph.waits_for_a_model(entry):
                if section == "corpora":
                    self._check_checkpoint(name)
            elif section == "systems":
                ready.append(self.system(name))
            elif section == "lexicons":
                self.lexicon(name)
            elif section == "corpora" and name not in self.recipe.validation_corpora():
                self.training_text(name)
        for system in ready:
            system.prepare()
        return ready

    def total_steps(self, name: str) -> int:
        """Its own, and those of its parents, its corpora's translators and all rounds tried."""
        trained: dict[str, int] = {}
        for needed in self.plan.recipe.graph.with_needed_systems([name]):
            outcome = self.iteration(needed)
            for it in [candidate.system for candidate in outcome.tried] if outcome else [needed]:
                weights = self.system(it).weights
                trained[weights.folder.name] = weights.notes["steps"]
        return sum(trained.values())

    def _make(self, name: str, corpus: MadeCorpus) -> Step:
        if isinstance(maker := corpus.maker, BackTranslation):
            return back_translation_step(
                name, corpus, maker, self, lambda it: self.system(it).model
            )
        if isinstance(maker, WordReplacement):
            return replacement_step(corpus, maker, self)
        return phrase_pairs_step(corpus, maker, self)

    def _check_checkpoint(self, corpus: str) -> None:
        synthesis = self.recipe.synthesis_of(corpus)
        if synthesis and synthesis.checkpoint and synthesis.direction:
            with self.plan.at("corpora", corpus, synthesis.kind, "checkpoint"):
                self.store.once(partial(self.plan.translator_id, synthesis.checkpoint))
                family = open_family(synthesis.checkpoint)
                read, written = synthesis.direction
                family.direction(family.record.to_high.get(read, read), written)
