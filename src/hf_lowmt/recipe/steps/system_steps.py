"""The steps from clean corpora to one system's model and translations."""

import shutil
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

import numpy as np
from transformers import GenerationConfig

from hf_lowmt.corpus.rows import lines_of
from hf_lowmt.decoding.translator import Translator
from hf_lowmt.errors import InputError
from hf_lowmt.files import Notes, read_json, write_json, write_text
from hf_lowmt.hub.cards import CardFacts, write_model_card
from hf_lowmt.models.folder import ADAPTER_SETTINGS, ADAPTER_WEIGHTS, add_to_high, is_hub_id
from hf_lowmt.recipe.entries.made_corpora import MadeCorpus
from hf_lowmt.recipe.steps.data_steps import DataSteps, dataset_of
from hf_lowmt.recipe.steps.fitting import ADAPTER_PREFIX, Fitting
from hf_lowmt.recipe.steps.pretrained_starts import (
    NEW_ROWS_FILE,
    FromCheckpoint,
    FromSystem,
    Parent,
    Pretrained,
)
from hf_lowmt.recipe.steps.special_starts import AsLanguageModel, Grafted
from hf_lowmt.recipe.steps.starts import FromPreset, Start
from hf_lowmt.recipe.steps.store import Step
from hf_lowmt.recipe.steps.training_text import TrainingText
from hf_lowmt.training.blocks import too_long_rows

TRANSLATION_FILE = "translation.txt"


class SystemSteps:
    def __init__(self, name: str, data: DataSteps, parents: Mapping[str, Parent]) -> None:
        """`parents` are the systems that `init` names, by their key."""
        self.name = name
        self.data = data
        self.store = data.store
        self.spec = data.recipe.systems[name]
        self.text = TrainingText(name, data)
        self.start: Start
        if self.spec.init.is_graft:
            self.start = Grafted(name, data, self.text, parents)
        elif parents:
            self.start = FromSystem(name, data, self.text, parents["system"])
        elif self.spec.is_language_model:
            self.start = AsLanguageModel(name, data, self.text)
        else:
            kind = FromPreset if self.spec.init.preset else FromCheckpoint
            self.start = kind(name, data, self.text)
        self._fitting = Fitting(self.start)

    def prepare(self) -> None:
        """Do every step that comes before training, and so find all bad input."""
        with self.data.plan.at("systems", self.name):
            _ = self.lengths, self.start.unused_rows, self._fitting.validation, self._to_high_files
            self._fitting.rehearse()
        for test in self.data.recipe.tests_of(self.name):
            source, target = self.data.recipe.tests[test].direction
            big_language, _file = self._to_high_files.get(source, (source, None))
            with self.data.plan.at("systems", self.name):
                try:
                    self.start.family.direction(big_language, target)
                except InputError as error:
                    raise InputError(
                        f"the test {test}: {error}. Give the system `to_high`, or borrow a tag "
                        f"with `related: {{{source}: CODE}}`, or list its `tests`"
                    ) from None

    def finish(self) -> None:
        """Train, save and translate the tests."""
        with self.data.plan.at("systems", self.name):
            for test in self.data.recipe.tests_of(self.name):
                self.translation(test)
            _ = self.model, self.adapter

    @cached_property
    def lengths(self) -> Step:
        """Finds the pairs that exceed `max_length`. They are dropped, never cut."""
        inputs: list[object] = [self.text.inputs, self.start.vocabulary.digest]
        limit = self.start.max_length
        # A preset's vocabulary holds its limit.
        inputs += [limit] if isinstance(self.start, Pretrained) else []

        def build(output: Path) -> Notes:
            counts = []
            for number, ingredient in enumerate(self.text.ingredients):
                rows = too_long_rows(ingredient, self.start.family, limit)
                if len(rows) == len(ingredient.corpus):
                    raise InputError(
                        f"every pair of {self.text.parts[number][0].corpus} is longer than {limit} "
                        "tokens; put one sentence on each line, or raise init.max_length"
                    )
                np.save(output / f"{number}.npy", rows)
                counts.append(len(rows))
            return {"too_many_tokens": counts}

        return self.store.step("lengths", inputs, build)

    @cached_property
    def weights(self) -> Step:
        """The one step that all processes take part in."""
        return self._fitting.step(self.lengths)

    @cached_property
    def model(self) -> Step:
        """Apart from the weights, so that other decoding settings retrain nothing."""
        decoding, vocabulary, weights = self.spec.decoding, self.start.vocabulary, self.weights

        def build(output: Path) -> Notes:
            leave_out = shutil.ignore_patterns(NEW_ROWS_FILE, f"{ADAPTER_PREFIX}*")
            for step in (vocabulary, weights):
                shutil.copytree(step.output, output, ignore=leave_out, dirs_exist_ok=True)
            generation = GenerationConfig.from_pretrained(output)
            generation.num_beams = decoding.num_beams
            if decoding.num_beams > 1:
                generation.length_penalty = decoding.length_penalty
            generation.save_pretrained(output)
            if self._to_high_files:
                add_to_high(output, self._to_high_files)
            write_model_card(output, self.start.family, CardFacts(**self._card))
            return {}

        inputs = [weights.digest, vocabulary.digest, decoding.model_dump(), self._card]
        inputs += [self.data.lexicon(name).digest for name in self.spec.to_high]
        return self.store.step("model", inputs, build)

    @cached_property
    def adapter(self) -> Step | None:
        """The model's folder with LoRA's weights in place of the model's."""
        if not (self.spec.lora and isinstance(self.start, Pretrained)):
            return None
        model, weights = self.model, self.weights
        base = dict(
            zip(["base_model_name_or_path", "revision"], self.start.base_of_adapter(), strict=True)
        )

        def build(output: Path) -> Notes:
            leave_out = shutil.ignore_patterns("model*.safetensors*", "README.md")
            shutil.copytree(model.output, output, ignore=leave_out, dirs_exist_ok=True)
            shutil.copyfile(
                weights.output / (ADAPTER_PREFIX + ADAPTER_WEIGHTS), output / ADAPTER_WEIGHTS
            )
            settings = read_json(weights.output / (ADAPTER_PREFIX + ADAPTER_SETTINGS))
            write_json(output / ADAPTER_SETTINGS, settings | base)
            write_model_card(output, self.start.family, CardFacts(**self._card), is_adapter=True)
            return {}

        return self.store.step("adapter", [model.digest, weights.digest, base], build)

    def translation(self, test: str) -> Step:
        source, target = self.data.recipe.tests[test].direction
        test_set = self.data.test_set(test)

        def build(output: Path) -> Notes:
            translations = Translator(self.model.output).translate_in_detail(
                lines_of(source, dataset_of(test_set)),
                source,
                target,
                progress=f"{self.name} on {test}",
            )
            write_text(output / TRANSLATION_FILE, "".join(f"{it.text}\n" for it in translations))
            return {"reached_length_limit": sum(it.reached_limit for it in translations)}

        return self.store.step("translation", [self.model.digest, test_set.digest], build)

    @cached_property
    def _card(self) -> Notes:
        recipe, origin = self.data.recipe, self.data.recipe.origin(self.name)
        kinds = sorted({method.kind for entry, _ in self.text.parts for method in entry.augment})
        corpora = (recipe.corpora[entry.corpus] for entry in self.spec.train)
        kinds += sorted({it.maker.kind for it in corpora if isinstance(it, MadeCorpus)})
        kinds += ["graft"] * self.spec.init.is_graft
        return {
            **({"is_language_model": True} if self.spec.is_language_model else {}),
            "preset": origin.preset,
            "base_model": origin.checkpoint
            if origin.checkpoint and is_hub_id(origin.checkpoint)
            else None,
            "is_fine_tuned": not self.spec.init.preset,
            "methods": [*kinds, *self.spec.token_noise.model_dump(exclude_defaults=True)]
            + [key for key in ("freeze", "lora") if getattr(self.spec, key)],
            "steps": self.weights.notes["steps"],
            "to_high": {small: big for small, (big, _) in self._to_high_files.items()},
        }

    @cached_property
    def _to_high_files(self) -> dict[str, tuple[str, Path]]:
        """For each small language, its big one and its spelling model."""
        recipe = self.data.recipe
        return {
            file.stem: (big, file)
            for name in self.spec.to_high
            if (big := recipe.lexicons[name].rewritten_language(recipe.corpora))
            in {source for source, _ in self.spec.directions}
            for file in self.data.lexicon_files(name)
        }
