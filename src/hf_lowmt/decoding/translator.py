"""Translating lines with a model."""

import logging
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from os import PathLike
from typing import Any, Self, overload

from tqdm.auto import tqdm
from transformers import PreTrainedModel

from hf_lowmt.decoding.ctranslate.conversion import Quantization
from hf_lowmt.decoding.engine import Engine, Search
from hf_lowmt.decoding.loading import EngineName, load_engine
from hf_lowmt.decoding.neighbours import Neighbours, ToHighChoice
from hf_lowmt.decoding.transformers_engine import TransformersEngine
from hf_lowmt.errors import InputError, checked_count, checked_lines
from hf_lowmt.files import user_path
from hf_lowmt.hub.push import push
from hf_lowmt.models.families.processor import ModelInput, Processor
from hf_lowmt.models.hardware import Precision, device_or_best
from hf_lowmt.models.saving import save_model
from hf_lowmt.settings import settings_of
from hf_lowmt.text.languages import Direction, check_code
from hf_lowmt.text.sentences import split_to_fit
from hf_lowmt.text.words import has_letters, normalize

logger = logging.getLogger(__name__)
# A tokenizer needs far more memory for its result than the text does.
_ENCODED_AT_ONCE = 1_000


@dataclass(frozen=True)
class Translation:
    text: str
    reached_limit: bool = False
    """The model was stopped at its length limit, so the text loops or lacks its end."""
    read_as: str = field(default="", compare=False)
    """The input as the model got it, after `to_high`."""


class Translator:
    """Translates with a model, an adapter or a CTranslate2 export, from a folder or the Hub.

    Args:
        model: A folder or a Hub id.
        device: Such as `cpu`, `cuda` or `cuda:1`. By default a GPU, if there is one.
        to_high: What first rewrites a small language as the big one: the spelling models that the
            folder carries (True), nothing (False), or your own, alone or by language code.
        engine: By default `transformers`, or `ctranslate2` for an export.
        quantization: For CTranslate2: `float32`, `float16` or `int8`.
        precision: For the default engine: `fp32`, `fp16` or `bf16`. By default half precision on
            a CUDA GPU where that is safe, and otherwise `fp32`.
        generation: Defaults for the settings of `translate_in_detail`, such as `num_beams`.
    """

    def __init__(
        self,
        model: str | PathLike[str],
        *,
        device: str | None = None,
        to_high: ToHighChoice = True,
        engine: EngineName | None = None,
        quantization: Quantization | None = None,
        precision: Precision | None = None,
        **generation: Any,
    ) -> None:
        model = user_path(model) if str(model).startswith("~") else model
        self._location, self._defaults = str(model), generation
        place = device_or_best(device)
        self._engine: Engine = load_engine(model, engine, place, quantization, precision)
        self._neighbours = Neighbours(str(model), self.processor.record, to_high)
        self._configured(generation)

    @classmethod
    def from_pretrained(cls, model: str | PathLike[str], **options: Any) -> Self:
        """The same as `Translator(model, **options)`."""
        return cls(model, **options)

    @classmethod
    def from_model(cls, model: PreTrainedModel, processor: Processor) -> Self:
        """Translate with a model that is already loaded, such as one being trained; no to_high."""
        translator = cls.__new__(cls)
        translator._location, translator._defaults = str(processor.folder), {}
        translator._engine = TransformersEngine(model, processor)
        translator._neighbours = Neighbours("", processor.record, False)
        return translator

    @property
    def engine(self) -> str:
        return self._engine.name

    @property
    def processor(self) -> Processor:
        return self._engine.processor

    @property
    def model(self) -> PreTrainedModel:
        if not isinstance(self._engine, TransformersEngine):
            raise InputError(f"only the transformers engine has a `model`, not {self.engine}")
        return self._engine.model

    def save_pretrained(self, folder: str | PathLike[str]) -> None:
        """Write the model as it is now, with its tokenizer, its own spelling models and its card.

        An adapter is merged into its base. The options of this translator are not saved.

        Args:
            folder: It is made if need be, and must not hold a model yet.
        """
        is_loaded = isinstance(self._engine, TransformersEngine)
        save_model(
            self._location, self.processor, self.model if is_loaded else None, user_path(folder)
        )

    def push_to_hub(self, repo_id: str, *, private: bool = True, licence: str | None = None) -> str:
        """Publish what `save_pretrained` writes. `Run.push_to_hub` puts scores on the card too.

        Args:
            repo_id: As `OWNER/NAME`.
            private: For a new repository.
            licence: The Hub's id for it, such as `cc-by-4.0`.
        """
        with tempfile.TemporaryDirectory(prefix="hf-lowmt-") as folder:
            self.save_pretrained(folder)
            return push(folder, repo_id, public=not private, licence=licence)

    @overload
    def __call__(self, text: str, *codes: str, **options: Any) -> str: ...
    @overload
    def __call__(self, text: Iterable[str], *codes: str, **options: Any) -> list[str]: ...
    def __call__(self, text: str | Iterable[str], *codes: str, **options: Any) -> str | list[str]:
        """As `translate`, but one string gives one string."""
        if isinstance(text, str):
            return self.translate([text], *codes, **options)[0]
        return self.translate(text, *codes, **options)

    def translate(
        self,
        lines: Iterable[str],
        source: str | None = None,
        target: str | None = None,
        **options: Any,
    ) -> list[str]:
        """One translation for each line, in order. Options are those of `translate_in_detail`."""
        translations = self.translate_in_detail(lines, source, target, **options)
        read, written = self._direction(source, target)
        if (trained := self.processor.record.targets) and written not in trained:
            logger.warning("the model was last trained to write %s only", ", ".join(trained))
        if letters := self._unknown_letters(
            [translation.read_as for translation in translations], read
        ):
            logger.warning("the model reads these letters as unknown: %s", " ".join(letters))
        if cut := sum(translation.reached_limit for translation in translations):
            logger.warning(
                "%d of %d translations reached the limit of %d tokens and were cut there",
                cut,
                len(translations),
                self._configured(options)[0].max_length,
            )
        return [translation.text for translation in translations]

    def translate_in_detail(
        self,
        lines: Iterable[str],
        source: str | None = None,
        target: str | None = None,
        *,
        batch_size: int | None = None,
        progress: str | None = None,
        **generation: Any,
    ) -> list[Translation]:
        """A line without letters is copied. One too long for the model is translated in pieces.

        Args:
            lines: One sentence each.
            source: Their language's code. A model with no source tag accepts any.
            target: The code to translate into, unless the model writes only one language.
            batch_size: By default it suits the model, the device and the lines' length.
            progress: Labels a progress bar.
            generation: `decoding` (`beam`, `sampling` or `top-k`), `num_beams`, `k` and `seed`,
                or fields of a `GenerationConfig`, such as `max_new_tokens` or `temperature`.
        """
        direction = self._direction(source, target)
        engine, search = self._configured(generation)
        batch_size = self._defaults.get("batch_size") if batch_size is None else batch_size
        progress = progress or self._defaults.get("progress")
        if batch_size is not None:
            checked_count("batch_size", batch_size)
        lines = [normalize(line) for line in checked_lines("lines", lines)]
        if spelling := self._neighbours.spelling_for(source):
            lines = spelling.to_high(lines)
        encode = partial(self.processor.model_inputs, direction=direction)
        pieces = Pieces(lines, encode, self._engine.max_length)
        inputs, disable = list(pieces.inputs.values()), None if progress else True
        with tqdm(desc=progress, total=len(inputs), leave=False, disable=disable) as bar:
            sources = [read.ids for read in inputs]
            outputs = engine.generate(sources, direction, search, batch_size, bar.update)
        texts = self.processor.translations(outputs, inputs, direction[1])
        end, limit = engine.end_id, engine.max_length
        done = {
            # Some checkpoints force an end token into the last place, which is no real end.
            piece: Translation(normalize(text), reached_limit=end not in ids[1 : limit - 1])
            for piece, text, ids in zip(pieces.inputs, texts, outputs, strict=True)
        }
        return [
            _joined([done.get(piece, Translation(piece)) for piece in pieces.by_line[line]], line)
            for line in lines
        ]

    def _configured(self, options: dict[str, Any]) -> tuple[Engine, Search]:
        settings = self._defaults | options
        for name in ("batch_size", "progress"):
            settings.pop(name, None)
        if settings.pop("do_sample", False):
            settings.setdefault("decoding", "top-k" if settings.get("top_k") else "sampling")
        if top_k := settings.pop("top_k", None):
            settings["k"] = top_k
        search = {name: settings.pop(name) for name in settings.keys() & settings_of(Search)}
        return self._engine.with_settings(settings) if settings else self._engine, Search(**search)

    def _unknown_letters(self, lines: list[str], language: str) -> list[str]:
        vocabulary = self.processor.vocabularies["source"]
        letters = sorted(filter(str.isalpha, set("".join(lines))))
        encoded = vocabulary.encode(self.processor.prepared(letters, language))
        return [
            letter
            for letter, ids in zip(letters, encoded, strict=True)
            if vocabulary.unknown_id in ids
        ]

    def _direction(self, source: str | None, target: str | None) -> Direction:
        for code in filter(None, (source, target)):
            check_code(code)
        if self._neighbours.spelling_for(source):
            source = self._neighbours.big_language(source)
        return self.processor.direction(source, target)


def _joined(pieces: list[Translation], read_as: str) -> Translation:
    text = " ".join(piece.text for piece in pieces)
    return Translation(text, any(piece.reached_limit for piece in pieces), read_as)


class Pieces:
    """What the model must translate of some lines: each piece once, and none without letters."""

    def __init__(
        self, lines: list[str], encode: Callable[[list[str]], list[ModelInput]], limit: int
    ) -> None:
        distinct, encoded = list(dict.fromkeys(lines)), dict[str, ModelInput]()
        for start in range(0, len(distinct), _ENCODED_AT_ONCE):
            some = distinct[start : start + _ENCODED_AT_ONCE]
            encoded.update(zip(some, encode(some), strict=True))

        def input_of(text: str) -> ModelInput:
            if text not in encoded:
                [encoded[text]] = encode([text])
            return encoded[text]

        self.by_line = {
            line: split_to_fit(line, lambda text: len(input_of(text).ids) <= limit)
            for line in distinct
        }
        needed = filter(has_letters, chain.from_iterable(self.by_line.values()))
        self.inputs = {piece: input_of(piece) for piece in needed}
