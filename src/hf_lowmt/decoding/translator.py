"""Translating lines with a model."""

import logging
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from os import PathLike
from typing import Any, Self

import torch
from tqdm.auto import tqdm
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_lowmt.decoding.neighbours import Neighbours, ToHighChoice
from hf_lowmt.errors import InputError, checked_lines, unknown
from hf_lowmt.models.folder import load_model, recorded_target
from hf_lowmt.models.hardware import best_device
from hf_lowmt.text.languages import check_code
from hf_lowmt.text.sentences import split_to_fit
from hf_lowmt.text.words import has_letters

logger = logging.getLogger(__name__)

DEFAULT_BATCH_SIZE = 32
# For a checkpoint that sets no limit; transformers would stop after 20 tokens.
_FALLBACK_MAX_LENGTH = 256
_LANGUAGE_TAG = re.compile(r">>\w+<<|__[a-z]{2,3}__|<2\w+>|[a-z]{2,3}_[A-Z][A-Za-z]{1,3}")


@dataclass(frozen=True)
class Translation:
    text: str
    reached_limit: bool = False
    """The model was stopped at its length limit, so the text loops or lacks its end."""
    read_as: str = field(default="", compare=False)
    """The input as the model got it, after `to_high`."""


class Translator:
    """Translates with a model folder or Hub repository, as its generation config says.

    `to_high` says what first rewrites a small language as the big one: the spelling models that
    the folder carries (True), nothing (False), or your own, alone or by language code.
    """

    def __init__(
        self, model: str | PathLike[str], *, device: str | None = None, to_high: ToHighChoice = True
    ) -> None:
        self.model, self.tokenizer = load_model(model)
        self.model.to(torch.device(device or best_device()))
        self._refuse_tagged_model(str(model))
        self._neighbours = Neighbours(self.model.config, to_high)

    @classmethod
    def from_model(cls, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> Self:
        """Translate with a model that is already loaded, such as one being trained; no to_high."""
        translator = cls.__new__(cls)
        translator.model, translator.tokenizer = model, tokenizer
        translator._neighbours = Neighbours(model.config, False)
        return translator

    def translate(
        self,
        lines: Iterable[str],
        source: str | None = None,
        target: str | None = None,
        **options: Any,
    ) -> list[str]:
        """One translation for each line, in order. Options are those of `translate_in_detail`."""
        translations = self.translate_in_detail(lines, source, target, **options)
        if letters := self._unknown_letters([translation.read_as for translation in translations]):
            logger.warning("the model reads these letters as unknown: %s", " ".join(letters))
        if cut := sum(translation.reached_limit for translation in translations):
            logger.warning(
                "%d of %d translations reached the limit of %d tokens and were cut there",
                cut,
                len(translations),
                self._max_length,
            )
        return [translation.text for translation in translations]

    def translate_in_detail(
        self,
        lines: Iterable[str],
        source: str | None = None,
        target: str | None = None,
        *,
        num_beams: int | None = None,
        batch_size: int = DEFAULT_BATCH_SIZE,
        progress: str | None = None,
    ) -> list[Translation]:
        """Any `source` is accepted, which is zero-shot use. `progress` labels a progress bar.

        A line without letters is copied. One too long for the model is translated in pieces.
        """
        self._check_languages(source, target)
        if batch_size < 1 or (num_beams is not None and num_beams < 1):
            raise InputError("batch_size and num_beams must be 1 or more")
        lines = [_one_line(line) for line in checked_lines("lines", lines)]
        if spelling := self._neighbours.spelling_for(source):
            lines = spelling.to_high(lines)
        pieces = [split_to_fit(line, self._fits) for line in lines]
        sentences = {piece: None for line in pieces for piece in line if has_letters(piece)}
        waiting = iter(sorted(sentences, key=len, reverse=True))
        done: dict[str, Translation] = {}
        with tqdm(
            desc=progress, total=len(sentences), leave=False, disable=None if progress else True
        ) as bar:
            while batch := list(islice(waiting, batch_size)):
                done.update(zip(batch, self._generate(batch, num_beams), strict=True))
                bar.update(len(batch))
        return [
            _joined([done.get(piece, Translation(piece)) for piece in parts], line)
            for parts, line in zip(pieces, lines, strict=True)
        ]

    def _generate(self, sentences: list[str], num_beams: int | None) -> list[Translation]:
        options = {"max_length": self._max_length, "do_sample": False}
        if num_beams is not None:
            options["num_beams"] = num_beams
        inputs = self.tokenizer(
            sentences, padding=True, return_tensors="pt", return_token_type_ids=False
        )
        was_training = self.model.training
        try:
            model: Any = self.model.eval()
            outputs = model.generate(**inputs.to(model.device), **options)
        finally:
            self.model.train(was_training)
        texts = self.tokenizer.batch_decode(outputs, skip_special_tokens=True)
        # Some checkpoints force an end token into the last place, which is no real end.
        ended = outputs[:, 1 : self._max_length - 1].eq(self.tokenizer.eos_token_id).any(1)
        return [
            Translation(_one_line(text), reached_limit=not has_end)
            for text, has_end in zip(texts, ended.tolist(), strict=True)
        ]

    @property
    def _max_length(self) -> int:
        positions = getattr(self.model.config, "max_position_embeddings", _FALLBACK_MAX_LENGTH)
        return int(self.model.generation_config.max_length or min(positions, _FALLBACK_MAX_LENGTH))

    def _fits(self, text: str) -> bool:
        limit = min(self.tokenizer.model_max_length, self._max_length)
        return bool(len(self.tokenizer(text, verbose=False)["input_ids"]) <= limit)

    def _unknown_letters(self, lines: list[str]) -> list[str]:
        letters = sorted(filter(str.isalpha, set("".join(lines))))
        unknown_id = self.tokenizer.unk_token_id
        return [letter for letter in letters if unknown_id in self.tokenizer.encode(letter)]

    def _check_languages(self, source: str | None, target: str | None) -> None:
        for code in filter(None, (source, target)):
            check_code(code)
        written = recorded_target(self.model.config)
        if target and written and target != written:
            raise InputError(unknown("target language for this model", target, [written]))

    def _refuse_tagged_model(self, name: str) -> None:
        """Without its tag or prefix, such a model would write some language, not the one asked."""
        if recorded_target(self.model.config) is None and (
            getattr(self.model.config, "task_specific_params", None)
            or any(map(_LANGUAGE_TAG.fullmatch, self.tokenizer.get_vocab()))
        ):
            raise InputError(
                f"{name} needs language tags or a task prefix, which Translator does not set; "
                "accepted: a model of one language pair, such as those that recipes train"
            )


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _joined(pieces: list[Translation], read_as: str) -> Translation:
    text = " ".join(piece.text for piece in pieces)
    return Translation(text, any(piece.reached_limit for piece in pieces), read_as)
