"""Systems that start from a checkpoint or from another system."""

import logging
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

from transformers import PreTrainedConfig, PreTrainedModel

from hf_lowmt.errors import InputError
from hf_lowmt.files import Notes, read_json, write_json
from hf_lowmt.models.audit import Audit
from hf_lowmt.models.extension import Extension
from hf_lowmt.models.families.base import Family
from hf_lowmt.models.folder import is_hub_id
from hf_lowmt.models.loading import open_family
from hf_lowmt.models.rows import NewRow, NewRows, grow
from hf_lowmt.recipe.steps.data_steps import DataSteps
from hf_lowmt.recipe.steps.starts import Start
from hf_lowmt.recipe.steps.store import Step
from hf_lowmt.recipe.steps.training_text import TrainingText
from hf_lowmt.text.languages import SIDES
from hf_lowmt.text.listing import listed

logger = logging.getLogger(__name__)

NEW_ROWS_FILE = "new_rows.json"


class Pretrained(Start):
    """Keeps the vocabulary of its base, with what the training text needs added to it."""

    @property
    @abstractmethod
    def base(self) -> Family: ...

    @abstractmethod
    def base_weights(self) -> tuple[str, str | None]:
        """A folder or a Hub id, and its revision."""

    def base_of_adapter(self) -> tuple[str, str | None]:
        """As `base_weights`, but such that it names the same weights later."""
        return self.base_weights()

    @abstractmethod
    def _base_vocabulary_id(self) -> object: ...

    @abstractmethod
    def _base_config(self) -> PreTrainedConfig: ...

    def _vocabulary_step(self) -> Step:
        def build(output: Path) -> Notes:
            logger.info("%s: checking the vocabulary against the text", self.name)
            extension = Extension(self.base, self.spec.directions, self.spec.related)
            audits = {side: Audit(self.base, side) for side in SIDES}
            for direction, sides in self.text.each_pair():
                for audit, texts, code in zip(audits.values(), sides, direction, strict=True):
                    audit.add(texts, code)
            missing = {side: audit.missing() for side, audit in audits.items()}
            shielded = {side: audit.normalized_away() for side, audit in audits.items()}
            nothing = dict.fromkeys(SIDES, ())
            added = (missing, shielded) if self.spec.add_characters else (nothing, nothing)
            family, rows = extension.save(output, *added)
            write_json(output / NEW_ROWS_FILE, rows)
            return {
                "family": family.name,
                "new_tags": extension.new_tags,
                "unused_related": extension.unused_related,
                **{
                    side: {
                        "unknown_tokens": audit.unknown_tokens,
                        "missing": missing[side] + shielded[side],
                        "not_kept": audit.not_kept_by(family),
                    }
                    for side, audit in audits.items()
                },
            }

        settings = self.spec.model_dump(include={"related", "add_characters"})
        inputs = [self._base_vocabulary_id(), self.text.inputs, self.spec.directions, settings]
        return self.data.store.step("extension", inputs, build)

    @cached_property
    def family(self) -> Family:
        return open_family(self.vocabulary.output)

    @property
    def max_length(self) -> int:
        wanted, most = self.spec.init.max_length, self.family.positions
        if wanted and most and wanted > most:
            raise InputError(f"init.max_length is {wanted}; the model has {most} positions")
        return wanted or self._usual_max_length()

    def _usual_max_length(self) -> int:
        return self.family.default_max_length

    def config(self) -> PreTrainedConfig:
        config = self._base_config()
        if getattr(config, "decoder_start_token_id", None) is None:
            raise InputError("the checkpoint's config.json needs a decoder_start_token_id")
        # Layers that are skipped at random would stall training on several processes.
        changes: dict[str, Any] = dict.fromkeys(["encoder_layerdrop", "decoder_layerdrop"], 0.0)
        if self.spec.init.dropout is not None:
            changes |= dict.fromkeys(["dropout", "dropout_rate"], self.spec.init.dropout)
        config.update({key: value for key, value in changes.items() if hasattr(config, key)})
        return config

    def model(self) -> PreTrainedModel:
        location, revision = self.base_weights()
        model = self.family.load_weights(location, self.config(), revision)
        grow(model, self.family, self.new_rows)
        return model

    @cached_property
    def new_rows(self) -> NewRows:
        stored = read_json(self.vocabulary.output / NEW_ROWS_FILE)
        return {side: [NewRow(*row) for row in rows] for side, rows in stored.items()}

    @property
    def audit(self) -> Notes:
        return self.vocabulary.notes

    def findings(self) -> Iterator[str]:
        for tag, related in self.audit["new_tags"].items():
            start = ", ".join(related) if len(related) < 6 else f"{len(related)} other tags"
            yield f"the new tag {tag} starts from {start or 'the end token'}"
        for code in self.audit["unused_related"]:
            yield f"`related` is not used for {code}, which needs no new token as its tag"
        for side in SIDES:
            found = self.audit[side]
            if found["unknown_tokens"]:
                yield f"the old vocabulary gives {found['unknown_tokens']:,} unknown {side} tokens"
            if found["missing"]:
                action = "added" if self.spec.add_characters else "add_characters would add them"
                missing = listed(Counter(found["missing"]))
                yield f"{side} characters that the vocabulary lacks ({action}): {missing}"
            if found["not_kept"]:
                lost = listed(Counter(found["not_kept"]))
                yield f"the model changes or drops these characters of the {side} text: {lost}"


class FromCheckpoint(Pretrained):
    @cached_property
    def base(self) -> Family:
        return open_family(*self.base_weights())

    def base_weights(self) -> tuple[str, str | None]:
        return str(self.spec.init.checkpoint), self.spec.init.revision

    def base_of_adapter(self) -> tuple[str, str | None]:
        location, revision = self.base_weights()
        # Weights that the Hub converted from a pickle are not in the commit.
        is_in_commit = is_hub_id(location) and any(self.base.folder.glob("model*.safetensors"))
        return location, self.base.folder.name if is_in_commit else revision

    def inputs(self) -> object:
        return [self._base_vocabulary_id(), self.spec.init.dropout, self.max_length]

    def _base_vocabulary_id(self) -> object:
        return self.data.checkpoint_id(*self.base_weights())

    def _base_config(self) -> PreTrainedConfig:
        return self.base.load_config(self.base.folder)


class Parent(Protocol):
    start: Start

    @property
    def weights(self) -> Step: ...


class FromSystem(Pretrained):
    def __init__(self, name: str, data: DataSteps, text: TrainingText, parent: Parent) -> None:
        super().__init__(name, data, text)
        self._parent = parent

    @property
    def base(self) -> Family:
        return self._parent.start.family

    def base_weights(self) -> tuple[str, None]:
        return str(self._parent.weights.output.resolve()), None

    def inputs(self) -> object:
        return [self._parent.weights.digest, self.spec.init.dropout, self.max_length]

    def _base_vocabulary_id(self) -> object:
        return self._parent.start.vocabulary.digest

    def _base_config(self) -> PreTrainedConfig:
        config = self._parent.start.config()
        self.base.set_sizes(config)
        return config

    def _usual_max_length(self) -> int:
        return self._parent.start.max_length
