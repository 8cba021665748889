"""A SentencePiece model that only segments, and a separate table of ids, as fairseq has them."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from sentencepiece import SentencePieceProcessor
from sentencepiece.sentencepiece_model_pb2 import ModelProto

from hf_lowmt.errors import InputError
from hf_lowmt.files import read_json, write_json
from hf_lowmt.models.tokens.base import WORD_START, Additions, Vocabulary, rules_without

_END, _UNKNOWN = "</s>", "<unk>"
_SPECIAL = {"<s>", "<pad>", _END, _UNKNOWN}


class PieceVocabulary(Vocabulary):
    def __init__(self, model_file: Path, ids_file: Path, is_tag: Callable[[str], object]) -> None:
        self._model_name, self._ids_name = model_file.name, ids_file.name
        try:
            self._pieces = SentencePieceProcessor(model_proto=model_file.read_bytes())
            self.ids = self._read_ids(ids_file)
            self.unknown_id, self._end_id = self.ids[_UNKNOWN], self.ids[_END]
        except (RuntimeError, LookupError, TypeError) as error:
            raise InputError(f"{model_file} or {ids_file.name} is damaged: {error!r}") from error
        self._text_of: dict[int, str] = {
            at: token for token, at in self.ids.items() if not (token in _SPECIAL or is_tag(token))
        }
        self._id_of = {token: at for at, token in self._text_of.items()}

    def encode(self, texts: list[str], *, ended: bool = True) -> list[list[int]]:
        id_of, unknown, end = self._id_of.get, self.ids[_UNKNOWN], [self._end_id] * ended
        segmented = self._pieces.encode(texts, out_type=str, num_threads=1)
        return [[id_of(piece, unknown) for piece in pieces] + end for pieces in segmented]

    def decode(self, rows: Sequence[Sequence[int]]) -> list[str]:
        pieces = ([self._text_of[at] for at in row if at in self._text_of] for row in rows)
        # A piece of the other side's model is passed through with its word-start sign.
        texts = (self._pieces.decode_pieces(row) if row else "" for row in pieces)
        return [text.replace(WORD_START, " ").strip() for text in texts]

    def normalize(self, text: str) -> str:
        return str(self._pieces.normalize(text))

    def has(self, character: str) -> bool:
        return character in self.ids if self._is_piece(character) else "<0x00>" in self.ids

    def save(self, folder: Path, additions: Additions) -> None:
        model = ModelProto.FromString(self._pieces.serialized_model_proto())
        ids = {**self.ids, **additions.ids}
        kinds = ModelProto.SentencePiece
        for piece in model.pieces:
            # Such a piece could only become the unknown token; now its parts are used instead.
            if piece.type == kinds.NORMAL and len(piece.piece) > 1 and piece.piece not in ids:
                piece.type = kinds.UNUSED
        lowest = min(piece.score for piece in model.pieces)
        for character in additions.characters:
            if not self._is_piece(character):
                model.pieces.add(piece=character, score=lowest)
        model.trainer_spec.vocab_size = len(model.pieces)
        if additions.shielded and (rules := model.normalizer_spec.precompiled_charsmap):
            model.normalizer_spec.precompiled_charsmap = rules_without(rules, additions.shielded)
        (folder / self._model_name).write_bytes(model.SerializeToString())
        self._write_ids(folder / self._ids_name, additions)

    def _is_piece(self, text: str) -> bool:
        return bool(self._pieces.piece_to_id(text) != self._pieces.unk_id())

    def _read_ids(self, file: Path) -> Mapping[str, int]:
        return dict(read_json(file))

    def _write_ids(self, file: Path, additions: Additions) -> None:
        write_json(file, {**self.ids, **additions.ids})
