"""A reference and a translation as the one row of tokens that BLEURT reads."""

import re

from sentencepiece import SentencePieceProcessor
from tokenizers.implementations.bert_wordpiece import BertWordPieceTokenizer

from hf_lowmt.evaluation.learned.batches import Row
from hf_lowmt.evaluation.learned.checkpoint import Checkpoint

SETTINGS, SENTENCE_PIECES, WORD_PIECES = "tokenizer_config.json", "spm.model", "vocab.txt"
_SPECIAL = re.compile(r"(\[(?:CLS|SEP|PAD|UNK|MASK)\])")
# These have 512 positions, but were trained on 128, which their conversions need not record.
_SHORT_MODELS = re.compile(r"bleurt-(tiny|base|large)-128/?$")


class PairEncoder:
    def __init__(self, files: Checkpoint, positions: int) -> None:
        settings = files.settings(SETTINGS) if files.has(SETTINGS) else {}
        with files.explained("the tokenizer cannot be read"):
            self._pieces: _SentencePieces | _WordPieces
            if files.has(SENTENCE_PIECES):
                self._pieces = _SentencePieces(files, settings.get("do_lower_case", False))
            elif files.has(WORD_PIECES):
                self._pieces = _WordPieces(files, settings.get("do_lower_case", True))
            else:
                raise files.fault(f"there is no {SENTENCE_PIECES} or {WORD_PIECES}")
            trained = 128 if _SHORT_MODELS.search(files.location) else positions
            self.max_length = int(min(trained, positions, settings.get("model_max_length") or 1e9))
            [self._cls], [self._sep] = self._pieces.ids("[CLS]"), self._pieces.ids("[SEP]")
        if self._cls == self._sep:
            raise files.fault("the vocabulary lacks [CLS] and [SEP]")
        self.vocabulary_size = self._pieces.size

    def encode(self, reference: str, hypothesis: str) -> Row:
        """The tokens, followed by the length of the first segment."""
        first, second = self._pieces.ids(reference), self._pieces.ids(hypothesis)
        # Google's BLEURT shortens the longer side, and the hypothesis in a tie.
        room = self.max_length - 3
        second = second[: max(room // 2, room - len(first))]
        first = first[: room - len(second)]
        return (self._cls, *first, self._sep, *second, self._sep, len(first) + 2)


class _SentencePieces:
    def __init__(self, files: Checkpoint, lowercase: bool) -> None:
        self._model = SentencePieceProcessor(model_proto=files.file(SENTENCE_PIECES).read_bytes())
        self._lowercase = lowercase
        self.size: int = self._model.get_piece_size()

    def ids(self, text: str) -> list[int]:
        ids: list[int] = []
        for number, part in enumerate(_SPECIAL.split(text)):
            if number % 2:
                ids.append(self._model.piece_to_id(part))
            else:
                ids += self._model.encode(part.lower() if self._lowercase else part)
        return ids


class _WordPieces:
    def __init__(self, files: Checkpoint, lowercase: bool) -> None:
        self._model = BertWordPieceTokenizer(str(files.file(WORD_PIECES)), lowercase=lowercase)
        self.size: int = self._model.get_vocab_size()

    def ids(self, text: str) -> list[int]:
        return list(self._model.encode(text, add_special_tokens=False).ids)
