"""The steps from clean corpora to one system's model and translations."""

import dataclasses
import logging
import shutil
import time
from collections.abc import Iterator
from functools import cached_property
from itertools import count
from pathlib import Path

import numpy as np
from transformers import GenerationConfig, PreTrainedModel, PreTrainedTokenizerBase

from hf_lowmt.corpus.rows import CHUNK_ROWS, lines_of
from hf_lowmt.decoding.translator import Translator
from hf_lowmt.errors import InputError
from hf_lowmt.evaluation.metrics import score
from hf_lowmt.files import write_text
from hf_lowmt.hub.cards import write_model_card
from hf_lowmt.models.folder import add_to_high, load_tokenizer
from hf_lowmt.models.scratch import build_model
from hf_lowmt.models.vocabulary import characters_in, learn_vocabulary, save_vocabulary
from hf_lowmt.recipe.data_steps import DataSteps, dataset_of
from hf_lowmt.recipe.store import Notes, Step
from hf_lowmt.recipe.training_settings import settings_that_shape_weights
from hf_lowmt.training.arguments import TranslationArguments
from hf_lowmt.training.batches import TokenBatches, too_long_rows
from hf_lowmt.training.mixture import Ingredient, Mixture
from hf_lowmt.training.token_noise import TokenNoise
from hf_lowmt.training.trainer import Scorer, TranslationTrainer

logger = logging.getLogger(__name__)

TRANSLATION_FILE = "translation.txt"
# Noise makes most words unique, and the BPE trainer holds every distinct word in memory.
_VOCABULARY_SAMPLE = 1_000_000
_VALIDATION_BATCH_SIZE = 64


class SystemSteps:
    def __init__(self, name: str, data: DataSteps) -> None:
        self.name = name
        self.data = data
        self.store = data.store
        self.spec = data.recipe.systems[name]
        self.preset = self.spec.init.resolved()

    def prepare(self) -> None:
        """Do every step that comes before training, and so find all bad input."""
        with self.data.plan.at("systems", self.name):
            _ = self.lengths, self.validation_set, self._to_high_files

    @cached_property
    def validation_set(self) -> Step | None:
        return self.data.validation_set(self.spec.valid) if self.spec.valid else None

    @cached_property
    def vocabulary(self) -> Step:
        named = self.data.recipe.vocabularies.get(self.spec.vocabulary or "")

        def build(output: Path) -> Notes:
            logger.info("%s: learning the vocabulary", self.name)
            if named:
                tokenizer = named.learn(self.data, self.preset.vocab_size)
            else:
                corpora = [ingredient.corpus for ingredient in self._ingredients]
                alphabet = set[str]().union(
                    *(characters_in(lines_of(code, *corpora)) for code in self.spec.direction)
                )
                tokenizer = learn_vocabulary(
                    self._noised_sample(), self.preset.vocab_size, alphabet=alphabet
                )
            save_vocabulary(tokenizer, self.preset.max_length, output)
            return {"tokens": tokenizer.get_vocab_size()}

        text = self.data.inputs_of(named) if named else self._text_inputs
        inputs = [text, self.preset.vocab_size, self.preset.max_length]
        return self.store.step("vocabulary", inputs, build)

    @cached_property
    def lengths(self) -> Step:
        """Finds the pairs that exceed `max_length`. They are dropped, never cut."""

        def build(output: Path) -> Notes:
            counts = []
            for number, entry in enumerate(self.spec.train):
                corpus = self.data.corpus(entry.corpus)
                rows = too_long_rows(corpus, self.spec.direction, self._tokenizer)
                if len(rows) == len(corpus):
                    raise InputError(
                        f"every pair of {entry.corpus} is longer than {self.preset.max_length} "
                        "tokens; put one sentence on each line, or raise init.max_length"
                    )
                np.save(output / f"{number}.npy", rows)
                counts.append(len(rows))
            return {"too_many_tokens": counts}

        return self.store.step("lengths", [self._text_inputs, self.vocabulary.digest], build)

    @cached_property
    def weights(self) -> Step:
        """The one step that all processes take part in."""
        inputs = {
            "text": self._text_inputs,
            "vocabulary": self.vocabulary.digest,
            "lengths": self.lengths.digest,
            "validation": self.validation_set and self.validation_set.digest,
            "model": dataclasses.asdict(dataclasses.replace(self.preset, training={})),
            "training": settings_that_shape_weights(self.spec.training_settings),
            **self.spec.model_dump(include={"token_noise"}, exclude_defaults=True),
        }
        checkpoints = self.store.folder_of("weights", inputs).with_suffix(".checkpoints")
        started = time.monotonic()
        if self.store.is_due("weights", inputs):
            trainer = self._trainer(checkpoints)
            final = trainer.fit()

        def build(output: Path) -> Notes:
            averaged, validation_score = trainer.load_best(final)
            trainer.model.config.use_cache = True  # Trainer turns it off, and that would be saved.
            trainer.model.save_pretrained(output)
            return {
                "steps": final.step,
                "checkpoints_averaged": averaged,
                "validation_chrf": validation_score,
                "validation_chrf_by_step": final.scores,
                "parameters": trainer.model.num_parameters(),
                "precision": trainer.args.precision,
                "processes": trainer.args.world_size,
                "seconds_since_last_start": round(time.monotonic() - started),
            }

        step = self.store.step("weights", inputs, build)
        self.store.discard(checkpoints)
        return step

    @cached_property
    def model(self) -> Step:
        """Apart from the weights, so that other decoding settings retrain nothing."""
        decoding = self.spec.decoding

        def build(output: Path) -> Notes:
            for step in (self.vocabulary, self.weights):
                shutil.copytree(step.output, output, dirs_exist_ok=True)
            generation = GenerationConfig.from_pretrained(output)
            generation.num_beams = decoding.num_beams
            if decoding.num_beams > 1:
                generation.length_penalty = decoding.length_penalty
            generation.save_pretrained(output)
            if self._to_high_files:
                add_to_high(output, self._to_high_files)
            write_model_card(output, **card)
            return {}

        kinds = {method.kind for entry in self.spec.train for method in entry.augment}
        card: Notes = {
            "direction": self.spec.direction,
            "preset": self.spec.init.preset,
            "augmentations": sorted(kinds),
            "steps": self.weights.notes["steps"],
        }
        if noises := self.spec.token_noise.model_dump(exclude_defaults=True):
            card["token_noises"] = list(noises)
        if self._to_high_files:
            card["to_high"] = list(self._to_high_files)
        inputs = [self.weights.digest, self.vocabulary.digest, decoding.model_dump(), card]
        inputs += [self.data.lexicon(name).digest for name in self.spec.to_high]
        return self.store.step("model", inputs, build)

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
    def _text_inputs(self) -> Notes:
        """All that the training text depends on."""
        corpora = [
            {
                "corpus": self.data.training_text(entry.corpus).digest,
                "weight": entry.weight,
                "augment": [self.data.inputs_of(method) for method in entry.augment],
            }
            for entry in self.spec.train
        ]
        return {"corpora": corpora, "direction": self.spec.direction, "seed": self.spec.seed}

    @cached_property
    def _to_high_files(self) -> dict[str, Path]:
        return {it.stem: it for name in self.spec.to_high for it in self.data.lexicon_files(name)}

    @cached_property
    def _tokenizer(self) -> PreTrainedTokenizerBase:
        return load_tokenizer(self.vocabulary.output)

    @cached_property
    def _ingredients(self) -> list[Ingredient]:
        is_weighted = any(entry.weight for entry in self.spec.train)
        # Each method has a seed of its own, so that a corpus listed twice is noised in two ways.
        seeds = (self.spec.seed + 2**32 * number for number in count())
        ingredients = []
        for entry in self.spec.train:
            corpus = self.data.corpus(entry.corpus)
            transforms = [
                method.build(self.data, corpus, self.spec.direction[0], next(seeds))
                for method in entry.augment
            ]
            weight = (entry.weight or 1) if is_weighted else len(corpus)
            ingredients.append(Ingredient(corpus, weight, transforms))
        return ingredients

    def _noised_sample(self) -> Iterator[str]:
        mixture = Mixture(self._ingredients, self.spec.direction, self.spec.seed)
        size = min(len(mixture), _VOCABULARY_SAMPLE)
        for start in range(0, size, CHUNK_ROWS):
            for side in mixture.pairs(start, min(start + CHUNK_ROWS, size)):
                yield from side

    def _trainer(self, checkpoints: Path) -> TranslationTrainer:
        ingredients = [
            ingredient.without(np.load(self.lengths.output / f"{number}.npy"))
            for number, ingredient in enumerate(self._ingredients)
        ]
        args = TranslationArguments(
            output_dir=str(checkpoints), run_name=self.name, **self.spec.training_settings
        )
        mixture = Mixture(ingredients, self.spec.direction, args.seed)
        noise = TokenNoise(**self.spec.token_noise.model_dump())
        return TranslationTrainer(
            build_model(self.preset, self._tokenizer, self.spec.direction, args.seed),
            args,
            TokenBatches(mixture, self._tokenizer, args.batch_tokens, noise),
            self._scorer(self.validation_set) if self.validation_set else None,
        )

    def _scorer(self, validation_set: Step) -> Scorer:
        corpus = dataset_of(validation_set)
        sources, references = (list(lines_of(code, corpus)) for code in self.spec.direction)

        def greedy_chrf(model: PreTrainedModel) -> float:
            translations = Translator.from_model(model, self._tokenizer).translate_in_detail(
                sources, num_beams=1, batch_size=_VALIDATION_BATCH_SIZE
            )
            hypotheses = [translation.text for translation in translations]
            return score("chrf", hypotheses, references, self.spec.direction[1]).value

        return greedy_chrf
