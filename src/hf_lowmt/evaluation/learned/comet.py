"""COMET: a score from the source, the translation and a reference."""

from collections.abc import Sequence

import torch
from tokenizers import Tokenizer
from transformers import XLMRobertaConfig
from transformers.initialization import no_init_weights

from hf_lowmt.evaluation.learned.batches import Row, aligned, in_batches, padded
from hf_lowmt.evaluation.learned.checkpoint import Checkpoint
from hf_lowmt.evaluation.learned.comet_network import CometNetwork
from hf_lowmt.evaluation.learned.comet_settings import CometSettings

_ACCEPTED = (
    "the Hub id or the folder (hparams.yaml, checkpoints/model.ckpt) of a COMET regression model "
    "with references on XLM-R, such as Unbabel/wmt22-comet-da; not CometKiwi, XCOMET or a ranker"
)
_WEIGHTS = ("checkpoints/model.safetensors", "model.safetensors", "checkpoints/model.ckpt")
# The checkpoints know these by their names from before the Hub had owners.
_MOVED = {name: f"FacebookAI/{name}" for name in ("xlm-roberta-base", "xlm-roberta-large")}
_ROWS_PER_ESTIMATE = 1024


class Comet:
    def __init__(self, checkpoint: str = "Unbabel/wmt22-comet-da") -> None:
        files = Checkpoint(checkpoint, ["hparams.yaml"], _ACCEPTED)
        listed = files.settings("hparams.yaml")
        if (kind := listed.get("class_identifier")) != "regression_metric":
            raise files.fault(f"class_identifier in hparams.yaml is {kind!r}")
        weights, saved = files.weights(*_WEIGHTS)
        with files.explained("its hyperparameters cannot be used"):
            settings = CometSettings.of(listed, saved)

        encoder = Checkpoint(
            _MOVED.get(settings.pretrained_model, settings.pretrained_model),
            ["config.json", "tokenizer.json"],
            f"as the pretrained_model of {checkpoint}, an XLM-R's config.json and tokenizer.json",
        )
        with encoder.explained("the encoder cannot be set up"):
            config = XLMRobertaConfig.from_dict(encoder.settings("config.json"))
            self._tokenizer = Tokenizer.from_file(str(encoder.file("tokenizer.json")))
            self._tokenizer.no_padding()
            # unbabel-comet stops two short of what the encoder could take: at 510 tokens.
            self._tokenizer.enable_truncation(config.max_position_embeddings - 4)
        if self._tokenizer.get_vocab_size() > config.vocab_size:
            raise encoder.fault("the tokenizer has more tokens than the encoder")
        with files.explained("the model cannot be built"), no_init_weights():
            self._network = CometNetwork(config, settings)
        files.fill(self._network, weights)

        self._device = next(self._network.parameters()).device
        self._known: dict[tuple[str, ...], torch.Tensor] = {}
        self.signature = f"{files.signature()}|tok:{encoder.digest()[:8]}"

    @torch.inference_mode()
    def sentence_scores(
        self, sources: Sequence[str], hypotheses: Sequence[str], references: Sequence[str]
    ) -> list[float]:
        sides = [
            tuple(side)
            for side in aligned(sources=sources, hypotheses=hypotheses, references=references)
        ]
        if not sides[0]:
            return []
        # The next system usually has the same sources and references. Each side is batched by
        # itself, so that a score does not depend, even in its last digit, on earlier calls.
        self._known = {
            side: self._known[side] if side in self._known else self._embed(side)
            for side in dict.fromkeys(sides)
        }
        scores: list[float] = []
        parts = (self._known[side].split(_ROWS_PER_ESTIMATE) for side in sides)
        for vectors in zip(*parts, strict=True):
            scores += self._network.estimate(
                *(vector.to(self._device) for vector in vectors)
            ).tolist()
        return scores

    def _embed(self, texts: Sequence[str]) -> torch.Tensor:
        def run(rows: list[Row]) -> torch.Tensor:
            return self._network.embed(*padded(rows, self._network.pad, self._device))

        return in_batches([tuple(self._tokenizer.encode(text).ids) for text in texts], run, "COMET")
