"""Running a model that is in CTranslate2's format."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import torch
from transformers import GenerationConfig

from hf_lowmt.decoding.ctranslate.conversion import require_ctranslate2, tokens_of
from hf_lowmt.decoding.engine import Engine, Search
from hf_lowmt.errors import InputError
from hf_lowmt.files import read_json
from hf_lowmt.models.families.base import Family, Rows
from hf_lowmt.models.folder import CONFIG_FILE
from hf_lowmt.text.languages import Direction

logger = logging.getLogger(__name__)

_BATCH_SIZE = 64
# With 1, CTranslate2 stops once `num_beams` hypotheses have ended. `generate` goes on while a beam
# looks better than the worst of them, unless told to stop early; 2 comes near to that.
_PATIENCE = 2


class CTranslate2Engine(Engine):
    name = "ctranslate2"

    def __init__(
        self,
        folder: Path,
        family: Family,
        generation: GenerationConfig,
        device: torch.device,
        quantization: str | None = None,
    ) -> None:
        """Without `quantization` it computes as the weights are stored, or as near as it can."""
        super().__init__(family, generation)
        require_ctranslate2()
        self._library = import_module("ctranslate2")
        self._folder = folder
        self._settings: dict[str, Any] = {"intra_threads": torch.get_num_threads()}
        if device.type == "cuda":
            index = torch.cuda.current_device() if device.index is None else device.index
            self._settings |= {"device": "cuda", "device_index": index}
        place = self._settings.get("device", "cpu"), self._settings.get("device_index", 0)
        if quantization in self._library.get_supported_compute_types(*place):
            self._settings["compute_type"] = quantization
        elif quantization:
            logger.warning("this device cannot compute in %s; it is not used", quantization)
        self._source_tokens = tokens_of(family, "source")
        self._target_tokens = tokens_of(family, "target")
        self._target_ids = {token: at for at, token in enumerate(self._target_tokens)}
        self._load()
        stored = read_json(folder / CONFIG_FILE)
        self._start_token, self._end_token = stored["decoder_start_token"], stored["eos_token"]

    @property
    def end_id(self) -> int:
        return self._target_ids[self._end_token]

    def batch_size(self, search: Search, length: int) -> int:
        return _BATCH_SIZE

    @contextmanager
    def seeded(self, seed: int) -> Iterator[None]:
        # In 4.9.1 a worker thread reads the seed once, so a new seed needs a new translator.
        self._library.set_random_seed(seed)
        del self._translator
        self._load()
        yield

    def log_probabilities(self, sources: Rows, outputs: Rows) -> list[list[float]]:
        """Of each token of `generate`'s outputs, after the start token."""
        targets = [[self._target_tokens[at] for at in ids[1:]] for ids in outputs]
        scored = self._translator.score_batch(self._tokens(sources), targets, max_input_length=0)
        return [it.log_probs[: len(tokens)] for it, tokens in zip(scored, targets, strict=True)]

    def _load(self) -> None:
        try:
            self._translator = self._library.Translator(str(self._folder), **self._settings)
        except (RuntimeError, ValueError) as error:
            raise InputError(f"CTranslate2 cannot load the model: {error}") from error

    def _generate(self, sources: Rows, direction: Direction, search: Search) -> Rows:
        generation = self.generation
        first = self.family.forced_first_token(direction).get(
            "forced_bos_token_id", generation.forced_bos_token_id
        )
        penalty = generation.length_penalty
        results = self._translator.translate_batch(
            self._tokens(sources),
            None if first is None else [[self._target_tokens[first]]] * len(sources),
            beam_size=self.beams(search),
            patience=1 if generation.early_stopping is True else _PATIENCE,
            sampling_topk=search.top_k if search.is_random else 1,
            length_penalty=1.0 if penalty is None else penalty,
            repetition_penalty=generation.repetition_penalty or 1.0,
            no_repeat_ngram_size=generation.no_repeat_ngram_size or 0,
            # Left at its default, input would be cut at 1,024 tokens without a word.
            max_input_length=0,
            max_decoding_length=self.max_length - 1,
            min_decoding_length=0,
            return_end_token=True,
        )
        written = ([self._start_token, *result.hypotheses[0]] for result in results)
        return [[self._target_ids[token] for token in tokens] for tokens in written]

    def _tokens(self, sources: Rows) -> list[list[str]]:
        return [[self._source_tokens[at] for at in ids] for ids in sources]
