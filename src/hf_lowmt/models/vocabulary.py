"""A joint BPE vocabulary for both sides of a from-scratch model."""

import unicodedata
from collections.abc import Iterable
from pathlib import Path

from tokenizers import (
    Regex,
    Tokenizer,
    decoders,
    models,
    normalizers,
    pre_tokenizers,
    processors,
    trainers,
)

from hf_lowmt.files import write_json

# In M2M100's order: its position table needs a small padding id.
SPECIAL_TOKENS = {
    "bos_token": "<s>",
    "pad_token": "<pad>",
    "eos_token": "</s>",
    "unk_token": "<unk>",
}

# A word with its marks and joiners, or any other character alone, with the space before it.
_PIECE = r"▁?(?:[\p{L}\p{M}\x{200C}\x{200D}]+|[^▁])"


def learn_vocabulary(lines: Iterable[str], size: int, *, alphabet: Iterable[str] = ()) -> Tokenizer:
    """Learn up to `size` tokens. Every character of `lines` and `alphabet` gets one regardless."""
    end = SPECIAL_TOKENS["eos_token"]
    tokenizer = Tokenizer(models.BPE(unk_token=SPECIAL_TOKENS["unk_token"]))
    # NFC keeps joiners and tone marks; SentencePiece's NFKC does not.
    tokenizer.normalizer = normalizers.Sequence(
        [normalizers.NFC(), normalizers.Replace(Regex(r"\s+"), " "), normalizers.Strip()]
    )
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.Metaspace(split=False), pre_tokenizers.Split(Regex(_PIECE), "isolated")]
    )
    tokenizer.decoder = decoders.Metaspace()
    trainer = trainers.BpeTrainer(
        vocab_size=size,
        min_frequency=2,
        special_tokens=list(SPECIAL_TOKENS.values()),
        initial_alphabet=[character for character in alphabet if not character.isspace()],
        show_progress=False,
    )
    tokenizer.train_from_iterator(lines, trainer)
    tokenizer.post_processor = processors.TemplateProcessing(
        single=f"$A {end}", special_tokens=[(end, tokenizer.token_to_id(end))]
    )
    return tokenizer


def characters_in(lines: Iterable[str]) -> set[str]:
    """The characters that the tokenizer will meet in these lines."""
    found: set[str] = set()
    for line in lines:
        found.update(unicodedata.normalize("NFC", line))
    return found


def save_vocabulary(tokenizer: Tokenizer, max_length: int, folder: Path) -> None:
    """Write the two files of `AutoTokenizer`, in the form that transformers 4 and 5 both read."""
    tokenizer.save(str(folder / "tokenizer.json"))
    settings = {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "model_input_names": ["input_ids", "attention_mask"],
        "model_max_length": max_length,
        "clean_up_tokenization_spaces": False,
        # "</s>" typed in a sentence is text, not the end of it.
        "split_special_tokens": True,
    }
    write_json(folder / "tokenizer_config.json", settings | SPECIAL_TOKENS)
