"""A joint BPE vocabulary for both sides of a from-scratch model."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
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
from hf_lowmt.models.overlap_bpe import learn_overlap_merges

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
    tokenizer = _untrained_tokenizer()
    trainer = trainers.BpeTrainer(
        vocab_size=size,
        min_frequency=2,
        special_tokens=list(SPECIAL_TOKENS.values()),
        initial_alphabet=[character for character in alphabet if not character.isspace()],
        show_progress=False,
    )
    tokenizer.train_from_iterator(lines, trainer)
    return tokenizer


def learn_overlap_vocabulary(
    lines: Mapping[str, Iterable[str]], size: int, *, high: str, low: Collection[str]
) -> Tokenizer:
    """Overlap BPE over each language's lines, favouring tokens that `low` share with `high`."""
    tokenizer = _untrained_tokenizer()
    normalize, split = tokenizer.normalizer.normalize_str, tokenizer.pre_tokenizer.pre_tokenize_str
    words = {
        language: Counter(word for line in text for word, _ in split(normalize(line)))
        for language, text in lines.items()
    }
    characters = {character for counts in words.values() for word in counts for character in word}
    tokens = [*SPECIAL_TOKENS.values(), *sorted(characters)]
    merges = learn_overlap_merges(words, high, low, size - len(tokens))
    ids = {token: at for at, token in enumerate(dict.fromkeys([*tokens, *map("".join, merges)]))}
    tokenizer.model = models.BPE(ids, merges, unk_token=SPECIAL_TOKENS["unk_token"])
    tokenizer.add_special_tokens(list(SPECIAL_TOKENS.values()))
    return tokenizer


def _untrained_tokenizer() -> Tokenizer:
    tokenizer = Tokenizer(models.BPE(unk_token=SPECIAL_TOKENS["unk_token"]))
    # NFC keeps joiners and tone marks; SentencePiece's NFKC does not.
    tokenizer.normalizer = normalizers.Sequence(
        [normalizers.NFC(), normalizers.Replace(Regex(r"\s+"), " "), normalizers.Strip()]
    )
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.Metaspace(split=False), pre_tokenizers.Split(Regex(_PIECE), "isolated")]
    )
    tokenizer.decoder = decoders.Metaspace()
    end = SPECIAL_TOKENS["eos_token"]
    tokenizer.post_processor = processors.TemplateProcessing(
        single=f"$A {end}", special_tokens=[(end, list(SPECIAL_TOKENS.values()).index(end))]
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
