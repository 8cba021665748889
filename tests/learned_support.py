"""Tiny random COMET and BLEURT models in their released layouts, the same on every machine."""

import json
import string
import zlib
from collections import OrderedDict
from functools import partial
from pathlib import Path

import numpy as np
import torch
import yaml
from tokenizers import Tokenizer, models, pre_tokenizers, processors

RECORDED = Path(__file__).parent / "fixtures/learned/original_scores.json"
WIDTH, LAYERS = 16, 3
LETTERS = [*string.ascii_letters, *".,'éñ", *"यहएकघरैबड़ा"]
WORDS = ["the", "house", "is", "big", "a", "la", "casa"]
_LONG = "the house is big, a dog sleeps. " * 5
# Source, hypothesis, reference.
TRIPLES = [
    ("La casa es grande.", "The house is big.", "The house is big."),
    ("La casa es grande.", "A big café", "The house is big."),
    ("El niño duerme.", "", "The child sleeps."),
    ("", "  two  spaces ", ""),
    ("A big house.", "यह एक घर है", "यह बड़ा घर है"),
    ("la casa", "a <unk> is <pad> big </s>", "a [UNK] is [SEP] big 猫"),
    (_LONG, "the house", _LONG),
    ("la casa", _LONG, "a house"),
    (_LONG, _LONG[10:], "A " + _LONG),
]
SOURCES, HYPOTHESES, REFERENCES = map(list, zip(*TRIPLES, strict=True))
WMT22 = {"layer_transformation": "sparsemax", "layer_norm": False}


def drawn(name, *shape):
    # NumPy promises never to change what RandomState gives.
    numbers = np.random.RandomState(zlib.crc32(name.encode())).standard_normal(shape)
    return torch.tensor(numbers, dtype=torch.float32)


def linear(name, inputs, outputs):
    weight = drawn(name, outputs, inputs) * 1.5 / inputs**0.5
    return {f"{name}.weight": weight, f"{name}.bias": drawn(f"{name}.bias", outputs) / 10}


def norm(name, width):
    weight, bias = 1 + drawn(name, width) / 5, drawn(f"{name}.bias", width) / 5
    return {f"{name}.LayerNorm.weight": weight, f"{name}.LayerNorm.bias": bias}


def sizes(tokens, positions, segments):
    return {
        "vocab_size": tokens,
        "max_position_embeddings": positions,
        "type_vocab_size": segments,
        "hidden_size": WIDTH,
        "intermediate_size": 2 * WIDTH,
        "num_hidden_layers": LAYERS,
        "num_attention_heads": 2,
    }


def encoder_weights(prefix, config):
    narrow, positions = config.get("embedding_size") or WIDTH, config["max_position_embeddings"]
    rows = {
        "word": config["vocab_size"],
        "position": positions,
        "token_type": config["type_vocab_size"],
    }
    weights = {f"embeddings.{it}_embeddings.weight": drawn(it, rows[it], narrow) for it in rows}
    weights["embeddings.position_ids"] = torch.arange(positions).expand(1, -1)
    weights |= norm("embeddings", narrow) | linear("pooler.dense", WIDTH, WIDTH)
    if config.get("embedding_size"):
        weights |= linear("encoder.embedding_projection", narrow, WIDTH)
    for layer in (f"encoder.layer.{number}" for number in range(LAYERS)):
        for part in ("self.query", "self.key", "self.value", "output.dense"):
            weights |= linear(f"{layer}.attention.{part}", WIDTH, WIDTH)
        weights |= linear(f"{layer}.intermediate.dense", WIDTH, 2 * WIDTH)
        weights |= linear(f"{layer}.output.dense", 2 * WIDTH, WIDTH)
        weights |= norm(f"{layer}.attention.output", WIDTH) | norm(f"{layer}.output", WIDTH)
    return OrderedDict((f"{prefix}.{name}", tensor) for name, tensor in weights.items())


def scored_pieces():
    pieces = ["▁", *LETTERS, *(f"▁{word}" for word in WORDS)]
    return [(piece, -2 - number / 100) for number, piece in enumerate(pieces)]


def write_xlmr(folder):
    special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    tokenizer = Tokenizer(models.Unigram([(it, 0.0) for it in special] + scored_pieces(), 3))
    tokenizer.add_special_tokens(special)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()]
    )
    tokenizer.post_processor = processors.TemplateProcessing(
        single="<s> $A </s>", special_tokens=[("<s>", 0), ("</s>", 2)]
    )
    config = sizes(tokenizer.get_vocab_size(), 66, 1)
    config |= {"model_type": "xlm-roberta", "pad_token_id": 1, "layer_norm_eps": 1e-5}
    folder.mkdir(parents=True)
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "config.json").write_text(json.dumps(config))
    return config


def write_comet(folder, listed=(), **settings):
    """`listed` goes into hparams.yaml only."""
    weights = encoder_weights("encoder.model", write_xlmr(folder / "xlmr"))
    saved = {
        "class_identifier": "regression_metric",
        "encoder_model": "XLM-RoBERTa",
        "pretrained_model": str(folder / "xlmr"),
        "hidden_sizes": [24, 12],
    } | settings
    widths = [6 * WIDTH, *saved["hidden_sizes"], 1]
    for number in range(len(widths) - 1):
        weights |= linear(f"estimator.ff.{3 * number}", *widths[number : number + 2])
    for number, logit in enumerate([0.4, -1.0, 0.1, 0.7]):
        weights[f"layerwise_attention.scalar_parameters.{number}"] = torch.tensor([logit])
    weights["layerwise_attention.gamma"] = torch.tensor([0.8])
    (folder / "checkpoints").mkdir()
    torch.save(
        {"state_dict": weights, "hyper_parameters": saved, "pytorch-lightning_version": "1.9.0"},
        folder / "checkpoints/model.ckpt",
    )
    (folder / "hparams.yaml").write_text(yaml.safe_dump(saved | dict(listed)))


def write_bleurt(folder, model_type="bleurt", embedding_size=None):
    folder.mkdir(parents=True)
    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    if embedding_size:
        # Not at the top: the originals' environment imports this file, and its protobuf is older.
        from sentencepiece import sentencepiece_model_pb2

        model = sentencepiece_model_pb2.ModelProto()
        for piece in special:
            model.pieces.add(piece=piece, type="UNKNOWN" if piece == "[UNK]" else "CONTROL")
        for piece, score in scored_pieces():
            model.pieces.add(piece=piece, score=score)
        (folder / "spm.model").write_bytes(model.SerializeToString())
        count = len(model.pieces)
    else:
        endings = [f"##{letter}" for letter in LETTERS]
        pieces = dict.fromkeys([*special, *LETTERS, *WORDS, *endings])
        (folder / "vocab.txt").write_text("".join(f"{piece}\n" for piece in pieces), "utf-8")
        count = len(pieces)
    config = sizes(count, 64, 2) | {"model_type": model_type, "id2label": {"0": "LABEL_0"}}
    config["embedding_size"] = embedding_size
    (folder / "config.json").write_text(json.dumps(config))
    weights = encoder_weights(model_type, config)
    weights |= linear("classifier", WIDTH, 1)
    torch.save(weights, folder / "pytorch_model.bin")


MAKERS = {
    "comet-wmt22": partial(write_comet, **WMT22),
    "comet-defaults": write_comet,
    "comet-yaml-disagrees": partial(write_comet, listed=WMT22 | {"pool": "max"}),
    "comet-patched": partial(
        write_comet, listed={"layer_transformation": "sparsemax_patch"}, **WMT22
    ),
    "comet-one-layer": partial(write_comet, layer=2, pool="max", hidden_sizes=[8]),
    "comet-cls": partial(write_comet, pool="cls", final_activation="sigmoid"),
    "comet-last-cls": partial(write_comet, pool="default", activations="Mish"),
    "bleurt-20": partial(write_bleurt, embedding_size=8),
    "bleurt-bert": write_bleurt,
    "bleurt-plain-bert": partial(write_bleurt, model_type="bert"),
}
