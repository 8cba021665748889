"""M2M100 and NLLB. Each side starts with the tag of its language."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from shutil import copyfile
from typing import Any

from hf_lowmt.files import read_json, write_json
from hf_lowmt.models.families.processor import Frame, Processor, Rows
from hf_lowmt.models.folder import settings_in
from hf_lowmt.models.tags import short_name
from hf_lowmt.models.tokens.auto import SETTINGS_FILE, load_tokenizer, special_token
from hf_lowmt.models.tokens.base import Additions, Vocabulary
from hf_lowmt.models.tokens.pieces import PieceVocabulary
from hf_lowmt.text.languages import CODE, SIDES, Direction, Side


class _TaggedOnBothSides(Processor):
    def frame(self, direction: Direction) -> Frame:
        return Frame(source_tags=(self.tag(direction[0]),), target_tag=self.tag(direction[1]))


class M2M100Processor(_TaggedOnBothSides):
    name = "m2m100"
    tag_pattern = re.compile(r"__([a-z]{2,3}(?:_[A-Z][a-z]{3})?)__")

    @classmethod
    def recognises(cls, folder: Path, config: Mapping[str, Any]) -> bool:
        files = [folder / "vocab.json", folder / "sentencepiece.bpe.model"]
        return config.get("model_type") == "m2m_100" and all(file.is_file() for file in files)

    def new_tag(self, code: str) -> str:
        return f"__{short_name(code)}__"

    @cached_property
    def vocabularies(self) -> dict[Side, Vocabulary]:
        pieces, ids = self.folder / "sentencepiece.bpe.model", self.folder / "vocab.json"
        is_special = re.compile(rf"{self.tag_pattern.pattern}|<unused\d+>").fullmatch
        return dict.fromkeys(SIDES, _M2M100Vocabulary(pieces, ids, is_special))


class NllbProcessor(_TaggedOnBothSides):
    name = "nllb"
    tag_pattern = re.compile(f"({CODE.pattern})")

    @classmethod
    def recognises(cls, folder: Path, config: Mapping[str, Any]) -> bool:
        settings = settings_in(folder / SETTINGS_FILE)
        return any("Nllb" in str(stored.get("tokenizer_class")) for stored in (settings, config))

    def save_vocabularies(self, folder: Path, additions: Mapping[Side, Additions]) -> None:
        super().save_vocabularies(folder, additions)
        settings = read_json(folder / SETTINGS_FILE) | {"legacy_behaviour": False}
        write_json(folder / SETTINGS_FILE, settings)

    def _encoded(self, texts: list[str], side: Side, tags: Sequence[str]) -> Rows:
        # The tokenizer would put in the tag of whichever language it was last set to.
        vocabulary = self.vocabularies[side]
        start, end = [vocabulary.ids[tag] for tag in tags], vocabulary.ids["</s>"]
        return [[*start, *ids, end] for ids in vocabulary.encode(texts, ended=False)]


class _M2M100Vocabulary(PieceVocabulary):
    """The tags are numbered on from the size of `vocab.json`, so that file must not grow."""

    def _read_ids(self, file: Path) -> Mapping[str, int]:
        self._file = file
        tokenizer = load_tokenizer(file.parent)
        ids = read_json(file)
        self._added = {
            token: at for token, at in tokenizer.get_vocab().items() if token not in ids
        } | dict(tokenizer.lang_token_to_id)
        self._language_codes = tokenizer.language_codes
        return {**ids, **self._added}

    def _write_ids(self, file: Path, additions: Additions) -> None:
        copyfile(self._file, file)
        named = {token: self.ids[token] for token in ("<s>", "<pad>", "</s>", "<unk>")}
        added = named | self._added | additions.ids
        settings = {
            "tokenizer_class": "M2M100Tokenizer",
            "language_codes": self._language_codes,
            "added_tokens_decoder": {
                at: special_token(token, special=len(token) > 1) for token, at in added.items()
            },
            "additional_special_tokens": [
                token for token in added if len(token) > 1 and token not in named
            ],
            # Otherwise the text is cut at each added character, which brings a space with it.
            "split_special_tokens": True,
            "clean_up_tokenization_spaces": False,
        }
        write_json(file.with_name(SETTINGS_FILE), settings)
