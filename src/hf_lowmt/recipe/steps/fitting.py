"""The step that trains a system."""

import logging
import math
import tempfile
import time
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import torch
from transformers import PreTrainedModel, set_seed

from hf_lowmt.corpus.rows import lines_of
from hf_lowmt.decoding.translator import Translator
from hf_lowmt.errors import InputError
from hf_lowmt.evaluation.metrics import score
from hf_lowmt.files import Notes
from hf_lowmt.models import lora
from hf_lowmt.models.folder import ADAPTER_SETTINGS, ADAPTER_WEIGHTS
from hf_lowmt.models.freezing import Trainable, freeze_stacks, hold_rows
from hf_lowmt.models.hardware import best_device, best_precision
from hf_lowmt.recipe.entries.training_settings import settings_that_shape_weights
from hf_lowmt.recipe.steps.data_steps import dataset_of
from hf_lowmt.recipe.steps.starts import Start
from hf_lowmt.recipe.steps.store import Step
from hf_lowmt.text.languages import Direction
from hf_lowmt.training.arguments import TranslationArguments
from hf_lowmt.training.blocks import Blocks
from hf_lowmt.training.language_model import mean_log_probability
from hf_lowmt.training.mixture import Mixture
from hf_lowmt.training.token_noise import TokenNoise
from hf_lowmt.training.trainer import TranslationTrainer

logger = logging.getLogger(__name__)

# transformers would take a folder with a file of the usual name for an adapter.
ADAPTER_PREFIX = "kept_"
_LORA_RATE_FACTOR = 5


class Fitting:
    def __init__(self, start: Start) -> None:
        self._start = start
        self._name, self._spec, self._data = start.name, start.spec, start.data
        self._cut_by_score: dict[float | None, int] = {}

    @cached_property
    def validation(self) -> list[tuple[Step, Direction]]:
        parts = self._data.recipe.validation_parts(self._name)
        return [(self._data.validation_set(corpus), direction) for corpus, direction in parts]

    def rehearse(self) -> None:
        """Freeze and adapt a model without weights, so that a bad setting fails early."""
        if not self._spec.init.preset:
            config = self._start.config()
            self._start.family.set_sizes(config)
            if self._spec.freeze or self._spec.lora:
                with torch.device("meta"):
                    self._restrict(self._start.family.build(config))

    def step(self, lengths: Step) -> Step:
        store, inputs = self._data.store, self._inputs(lengths)
        checkpoints = store.folder_of("weights", inputs).with_suffix(".checkpoints")
        finish = self._train(lengths, checkpoints) if store.is_due("weights", inputs) else None
        step = store.step("weights", inputs, lambda output: finish(output) if finish else {})
        store.discard(checkpoints)
        return step

    def _inputs(self, lengths: Step) -> Notes:
        # Single values and absent keys keep the digests under which earlier runs are stored.
        validation: Any = [[step.digest, direction] for step, direction in self.validation]
        if len(self._spec.directions) == 1 and len(validation) < 2:
            validation = validation[0][0] if validation else None
        return {
            "text": self._start.text.inputs,
            "vocabulary": self._start.vocabulary.digest,
            "lengths": lengths.digest,
            "validation": validation,
            "model": self._start.inputs(),
            "training": settings_that_shape_weights(self._settings),
            **self._spec.model_dump(include={"token_noise"}, exclude_defaults=True),
            **({"freeze": self._spec.freeze} if self._spec.freeze else {}),
            **({"lora": self._spec.lora.model_dump()} if self._spec.lora else {}),
        }

    @cached_property
    def _settings(self) -> dict[str, Any]:
        rate = self._start.family.learning_rate * (_LORA_RATE_FACTOR if self._spec.lora else 1)
        return {"learning_rate": rate} | self._data.recipe.training_settings(self._name)

    def _train(self, lengths: Step, checkpoints: Path) -> Callable[[Path], Notes]:
        """Train, and return what the first process then does to save the result."""
        started, family, model = time.monotonic(), self._start.family, self._start.model()
        family.stamp(model, self._start.max_length)
        size = model.num_parameters()
        set_seed(self._spec.seed)
        adapted, trainable = self._restrict(model)
        notes: Notes = {"steps": 0, "parameters": size}
        trainer = None
        if self._settings.get("max_steps") != 0:
            notes["trainable_parameters"] = trained = trainable.count(model)
            share = f"{trained / model.num_parameters():.1%}"
            logger.info("%s: training %s weights (%s)", self._name, f"{trained:,}", share)
            trainer = self._trainer(model, trainable, lengths, checkpoints)
            final = trainer.fit()

        def finish(output: Path) -> Notes:
            if trainer:
                averaged, best = trainer.load_best(final)
                notes.update(
                    steps=final.step,
                    checkpoints_averaged=averaged,
                    **self._validation_notes(best, final.scores),
                    precision=trainer.args.precision,
                    processes=trainer.args.world_size,
                )
            if adapted:
                with tempfile.TemporaryDirectory(dir=output) as draft:
                    lora.save_adapter(adapted, Path(draft))
                    for name in (ADAPTER_SETTINGS, ADAPTER_WEIGHTS):
                        Path(draft, name).rename(output / (ADAPTER_PREFIX + name))
            family.save_weights(lora.merged(adapted) if adapted else model, output)
            return notes | {"seconds_since_last_start": round(time.monotonic() - started)}

        return finish

    def _restrict(self, model: PreTrainedModel) -> tuple[Any, Trainable]:
        """Add LoRA, if it is asked for, and freeze what is to stay."""
        family, new_rows, frozen = self._start.family, self._start.new_rows, self._spec.freeze
        if self._spec.lora:
            adapted = lora.add_adapter(model, family, new_rows, self._spec.lora.model_dump())
            trainable = Trainable({})
        else:
            adapted = None
            trainable = hold_rows(model, family, frozen, new_rows, self._start.unused_rows)
        freeze_stacks(model, family, frozen)
        if not trainable.count(model):
            raise InputError("`freeze` leaves no weight to train; take a part off the list")
        return adapted, trainable

    def _trainer(
        self, model: PreTrainedModel, trainable: Trainable, lengths: Step, checkpoints: Path
    ) -> TranslationTrainer:
        family, settings = self._start.family, self._settings
        if family.overflows_in_fp16 and best_precision(best_device()) == "fp16":
            settings = {"fp16": False} | settings
        args = TranslationArguments(output_dir=str(checkpoints), run_name=self._name, **settings)
        ingredients = [
            ingredient.without(np.load(lengths.output / f"{number}.npy"))
            for number, ingredient in enumerate(self._start.text.ingredients)
        ]
        noise = TokenNoise(**self._spec.token_noise.model_dump())
        mixture = Mixture(ingredients, args.seed)
        blocks = Blocks(mixture, family, args.batch_tokens, self._start.max_length, noise)
        scorer = self._likelihood if self._spec.is_language_model else self._greedy_chrf
        return TranslationTrainer(
            model, args, blocks, scorer if self.validation else None, trainable.held_rows
        )

    def _validation_notes(self, best: float | None, scores: dict[int, float]) -> Notes:
        if self._spec.is_language_model:
            by_step = {step: math.exp(-value) for step, value in scores.items()}
            perplexity = None if best is None else math.exp(-best)
            return {"validation_perplexity": perplexity, "validation_perplexity_by_step": by_step}
        return {
            "validation_chrf": best,
            "validation_chrf_by_step": scores,
            "validation_reached_length_limit": self._cut_by_score.get(best),
        }

    def _likelihood(self, model: PreTrainedModel) -> float:
        direction, family = self._spec.direction[0], self._start.family
        lines = lines_of(direction[1], *(dataset_of(step) for step, _ in self.validation))
        return mean_log_probability(model, family, list(lines), direction)

    def _greedy_chrf(self, model: PreTrainedModel) -> float:
        """The mean over the validation sets and their directions."""
        translator, scores, cut = Translator.from_model(model, self._start.family), [], 0
        for step, direction in self.validation:
            sources, references = (list(lines_of(code, dataset_of(step))) for code in direction)
            translations = translator.translate_in_detail(sources, *direction, num_beams=1)
            hypotheses = [translation.text for translation in translations]
            scores.append(score("chrf", hypotheses, references, direction[1]).value)
            cut += sum(translation.reached_limit for translation in translations)
        self._cut_by_score[fmean(scores)] = cut
        return fmean(scores)
