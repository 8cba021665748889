"""BLEURT (Sellam et al., 2020): a regression on a reference and a translation, read together."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from transformers import (
    BertConfig,
    BertForSequenceClassification,
    PreTrainedModel,
    RemBertConfig,
    RemBertForSequenceClassification,
)
from transformers.initialization import no_init_weights

from hf_lowmt.evaluation.learned.batches import Row, aligned, in_batches, padded
from hf_lowmt.evaluation.learned.bleurt_pairs import (
    SENTENCE_PIECES,
    SETTINGS,
    WORD_PIECES,
    PairEncoder,
)
from hf_lowmt.evaluation.learned.checkpoint import Checkpoint

_ACCEPTED = (
    "the Hub id or the folder of a BLEURT model converted to PyTorch, such as "
    "lucadiliello/BLEURT-20 or lucadiliello/BLEURT-20-D12; not Google's TensorFlow folders"
)
# A conversion's defaults are BERT's, also where the network is a RemBERT.
_ARCHITECTURE = {
    "vocab_size": 30522,
    "hidden_size": 768,
    "num_hidden_layers": 12,
    "num_attention_heads": 12,
    "intermediate_size": 3072,
    "hidden_act": "gelu",
    "max_position_embeddings": 512,
    "type_vocab_size": 2,
    "layer_norm_eps": 1e-12,
}


class Bleurt:
    def __init__(self, checkpoint: str = "lucadiliello/BLEURT-20") -> None:
        small_files = ["config.json", SETTINGS, SENTENCE_PIECES, WORD_PIECES]
        files = Checkpoint(checkpoint, small_files, _ACCEPTED)
        config = files.settings("config.json")
        if (kind := config.get("model_type")) not in ("bleurt", "bert"):
            raise files.fault(f"model_type in config.json is {kind!r}")
        with files.explained("the model cannot be built"), no_init_weights():
            self._network = _network(config)
        self._pairs = PairEncoder(files, self._network.config.max_position_embeddings)
        if self._pairs.vocabulary_size > self._network.config.vocab_size:
            raise files.fault("the tokenizer has more tokens than the model")
        weights, _ = files.weights("model.safetensors", "pytorch_model.bin")
        files.fill(
            self._network, {self._own_name(name): weight for name, weight in weights.items()}
        )
        self.signature = f"{files.signature()}|maxlen:{self._pairs.max_length}"

    @torch.inference_mode()
    def sentence_scores(
        self, sources: Sequence[str], hypotheses: Sequence[str], references: Sequence[str]
    ) -> list[float]:
        """The sources are ignored."""
        hypotheses, references = aligned(hypotheses=hypotheses, references=references)
        rows = list(map(self._pairs.encode, references, hypotheses))
        return in_batches(rows, self._scores, "BLEURT").tolist() if rows else []

    def _scores(self, rows: list[Row]) -> torch.Tensor:
        ids, mask = padded([row[:-1] for row in rows], 0, self._network.device)
        is_second = torch.arange(ids.shape[1]) >= torch.tensor([row[-1:] for row in rows])
        output = self._network(ids, attention_mask=mask, token_type_ids=is_second.to(ids))
        logits: torch.Tensor = output.logits
        return logits[:, 0]

    def _own_name(self, name: str) -> str:
        name = name.replace("bleurt.", f"{self._network.base_model_prefix}.")
        return name.replace(".embedding_projection.", ".embedding_hidden_mapping_in.")


def _network(config: Mapping[str, Any]) -> PreTrainedModel:
    """BLEURT-20 and its students widen narrow embeddings, as RemBERT does. The rest are BERTs."""
    sizes = {name: config.get(name, default) for name, default in _ARCHITECTURE.items()}
    sizes |= {"num_labels": 1, "bos_token_id": None, "eos_token_id": None}
    if width := config.get("embedding_size"):
        return RemBertForSequenceClassification(RemBertConfig(input_embedding_size=width, **sizes))
    return BertForSequenceClassification(BertConfig(**sizes))
