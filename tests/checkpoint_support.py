"""Tiny checkpoints in the file formats of the released ones, with real SentencePiece models.

Their weights are random. They know Spanish, English and French tags, and the sample's letters.
"""

import io
import json

import sentencepiece
import torch
import transformers
from safetensors.torch import save_file
from transformers.models.m2m_100.tokenization_m2m_100 import FAIRSEQ_LANGUAGE_CODES

from hf_lowmt.models.families.indictrans_model import (
    IndicTransConfig,
    IndicTransForConditionalGeneration,
)

from support import HINDI, sample

SPANISH, ENGLISH = sample("train.spa_Latn")[:200], sample("train.eng_Latn")[:200]
FAIRSEQ_SPECIALS = ["<s>", "<pad>", "</s>", "<unk>"]
WIDTH = 32
SIZES = {
    **{f"{stack}_layers": 2 for stack in ("encoder", "decoder")},
    **{f"{stack}_attention_heads": 2 for stack in ("encoder", "decoder")},
    **{f"{stack}_ffn_dim": 64 for stack in ("encoder", "decoder")},
    "init_std": 0.2,
    "dropout": 0.1,
    "scale_embedding": True,
}


def write_json(path, value):
    path.write_text(json.dumps(value))


def write_pieces(path, lines, kind="unigram", **options):
    """Train a SentencePiece model, and return its ordinary pieces."""
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines),
        model_writer=model,
        model_type=kind,
        vocab_size=200,
        hard_vocab_limit=False,
        character_coverage=1.0,
        num_threads=1,
        minloglevel=2,
        **options,
    )
    path.write_bytes(model.getvalue())
    pieces = sentencepiece.SentencePieceProcessor(model_file=str(path))
    ordinary = [at for at in range(len(pieces)) if not pieces.is_control(at)]
    return [pieces.id_to_piece(at) for at in ordinary if not pieces.is_unknown(at)]


def numbered(tokens):
    return {token: at for at, token in enumerate(dict.fromkeys(tokens))}


def with_large_rows(model):
    """As after training. With small rows that are frozen, no token could become likely."""
    model.get_output_embeddings().weight.data.normal_(std=0.3)
    return model


def save(folder, model_class, config, old_settings=(), dtype=torch.float32):
    """`old_settings` go into config.json, where older checkpoints keep those of generation."""
    torch.manual_seed(0)
    model = with_large_rows(model_class(config))
    if hasattr(model, "final_logits_bias"):
        model.final_logits_bias.normal_(std=0.1)
    model.to(dtype).save_pretrained(folder)
    if old_settings:
        stored = json.loads((folder / "config.json").read_text())
        write_json(folder / "config.json", stored | old_settings)
        write_json(
            folder / "generation_config.json",
            json.loads((folder / "generation_config.json").read_text()) | old_settings,
        )


def marian(folder, tags=(">>fra<<", ">>eng<<"), separate=False):
    source = write_pieces(folder / "source.spm", SPANISH)
    target = write_pieces(folder / "target.spm", ENGLISH)
    ids = numbered(["</s>", "<unk>", *source, *([] if separate else target), *tags, "<pad>"])
    pad = ids["<pad>"]
    write_json(folder / "vocab.json", ids)
    settings = {"source_lang": "es", "target_lang": "mul" if tags else "en"}
    if separate:
        filler = [f"piece{number}" for number in range(pad)]
        first = [*numbered(["</s>", "<unk>", *target, *filler])]
        write_json(folder / "target_vocab.json", numbered([*first[:pad], "<pad>", *first[pad:300]]))
        settings |= {"separate_vocabs": True, "tokenizer_class": "MarianTokenizer"}
    write_json(folder / "tokenizer_config.json", settings)
    config = transformers.MarianConfig(
        vocab_size=len(ids),
        decoder_vocab_size=301 if separate else len(ids),
        share_encoder_decoder_embeddings=not separate,
        d_model=WIDTH,
        max_position_embeddings=64,
        activation_function="swish",
        pad_token_id=pad,
        decoder_start_token_id=pad,
        eos_token_id=0,
        bos_token_id=0,
        **SIZES,
    )
    generation = {"bad_words_ids": [[pad]], "num_beams": 4, "max_length": 64}
    save(folder, transformers.MarianMTModel, config, generation, torch.float16)


def marian_with_two_vocabularies(folder):
    marian(folder, separate=True)


def _m2m100_weights(folder, rows):
    config = transformers.M2M100Config(
        vocab_size=rows, d_model=WIDTH, encoder_layerdrop=0.05, decoder_layerdrop=0.05, **SIZES
    )
    generation = {"num_beams": 5, "max_length": 40, "early_stopping": True}
    save(folder, transformers.M2M100ForConditionalGeneration, config, generation)


def m2m100(folder):
    """As in the released model, the subword model has pieces that have no id."""
    pieces = write_pieces(folder / "sentencepiece.bpe.model", [*SPANISH, *ENGLISH, "মিঞা"], "bpe")
    ids = numbered([*FAIRSEQ_SPECIALS, *(it for it in pieces if it not in ("ঞ", "▁the"))])
    write_json(folder / "vocab.json", ids)
    tags = [f"__{code}__" for code in FAIRSEQ_LANGUAGE_CODES["m2m100"]]
    names = {"bos_token": "<s>", "eos_token": "</s>", "pad_token": "<pad>", "unk_token": "<unk>"}
    specials = names | {"sep_token": "</s>", "additional_special_tokens": tags}
    write_json(folder / "special_tokens_map.json", specials)
    write_json(folder / "tokenizer_config.json", {"src_lang": None, "tgt_lang": None, **specials})
    _m2m100_weights(folder, len(ids) + len(tags) + 8)


def nllb(folder):
    write_pieces(folder / "sentencepiece.bpe.model", [*SPANISH, *ENGLISH], "bpe")
    tags = ["eng_Latn", "fra_Latn", "hin_Deva", "spa_Latn"]
    tokenizer = transformers.NllbTokenizer.from_pretrained(folder, extra_special_tokens=tags)
    tokenizer.save_pretrained(folder)
    _m2m100_weights(folder, len(tokenizer) + 2)


def indictrans2(folder, tied=True, embedding_norm=True):
    sizes = {}
    for side, lines, tags in [
        ("SRC", [*SPANISH, *ENGLISH], ["eng_Latn", "hin_Deva", "ben_Beng", "spa_Latn"]),
        ("TGT", [*ENGLISH, *HINDI * 5], []),
    ]:
        pieces = write_pieces(folder / f"model.{side}", lines, "bpe")
        ids = numbered([*FAIRSEQ_SPECIALS, *tags, *reversed(pieces)])
        write_json(folder / f"dict.{side}.json", ids)
        sizes[side] = len(ids)
    settings = {
        "model_type": "IndicTrans",
        "architectures": ["IndicTransForConditionalGeneration"],
        "auto_map": {"AutoConfig": "configuration_indictrans.IndicTransConfig"},
        "attn_implementation": "eager",
        "encoder_vocab_size": sizes["SRC"],
        "decoder_vocab_size": sizes["TGT"],
        "vocab_size": sizes["TGT"],
        "encoder_embed_dim": WIDTH,
        "decoder_embed_dim": WIDTH,
        "max_source_positions": 64,
        "max_target_positions": 64,
        "activation_function": "gelu",
        "encoder_normalize_before": True,
        "decoder_normalize_before": True,
        "layernorm_embedding": embedding_norm,
        "share_decoder_input_output_embed": tied,
        **SIZES,
    }
    write_json(folder / "config.json", settings)
    write_json(folder / "tokenizer_config.json", {"tokenizer_class": "IndicTransTokenizer"})
    torch.manual_seed(0)
    model = with_large_rows(IndicTransForConditionalGeneration(IndicTransConfig(**settings)))
    weights = model.state_dict()
    save_file({name: it.clone() for name, it in weights.items()}, folder / "model.safetensors")


def untied_indictrans2(folder):
    indictrans2(folder, tied=False, embedding_norm=False)


def _t5_weights(folder, model_class, rows, tied, **settings):
    sizes = {"d_model": WIDTH, "d_kv": 16, "d_ff": 64, "num_layers": 2, "num_heads": 2}
    config = model_class.config_class(
        vocab_size=rows, decoder_start_token_id=0, **sizes, **settings
    )
    torch.manual_seed(0)
    weights = {name: it.clone() for name, it in model_class(config).state_dict().items()}
    for name in ["encoder.embed_tokens.weight", "decoder.embed_tokens.weight", "lm_head.weight"]:
        del weights[name]
    if not tied:
        weights["lm_head.weight"] = 0.2 * torch.randn(rows, WIDTH)
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    stored = config.to_diff_dict() | {"tie_word_embeddings": tied}
    stored.pop("scale_decoder_outputs", None)
    write_json(folder / "config.json", stored)


def _t5_pieces(folder, extra_ids):
    lines = [*SPANISH, *ENGLISH, *["translate English to French: Karbi Spanish"] * 50]
    pieces = write_pieces(folder / "spiece.model", lines, pad_id=0, eos_id=1, unk_id=2, bos_id=-1)
    write_json(
        folder / "tokenizer_config.json", {"tokenizer_class": "T5Tokenizer", "extra_ids": extra_ids}
    )
    return 3 + len(pieces) + extra_ids


def t5(folder):
    tasks = {"translation_en_to_fr": {"prefix": "translate English to French: "}}
    rows = _t5_pieces(folder, extra_ids=4) + 5
    model_class = transformers.T5ForConditionalGeneration
    _t5_weights(folder, model_class, rows, tied=True, task_specific_params=tasks)


def mt5(folder):
    rows = _t5_pieces(folder, extra_ids=0) + 5
    _t5_weights(folder, transformers.MT5ForConditionalGeneration, rows, tied=False)


def byt5(folder):
    transformers.ByT5Tokenizer().save_pretrained(folder)
    model_class = transformers.T5ForConditionalGeneration
    _t5_weights(folder, model_class, 384, tied=False, feed_forward_proj="gated-gelu")


MAKERS = {
    maker.__name__: maker
    for maker in (
        marian,
        marian_with_two_vocabularies,
        m2m100,
        nllb,
        indictrans2,
        untied_indictrans2,
        t5,
        mt5,
        byt5,
    )
}
