"""Giving a checkpoint's vocabulary new languages and characters."""

import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from hf_lowmt.errors import InputError
from hf_lowmt.files import write_json
from hf_lowmt.models.families.base import Family
from hf_lowmt.models.folder import CONFIG_FILE
from hf_lowmt.models.record import Record
from hf_lowmt.models.rows import NewRow
from hf_lowmt.models.tags import related_tags
from hf_lowmt.models.tokens.base import Additions, Vocabulary
from hf_lowmt.text.languages import SIDES, Direction, Side
from hf_lowmt.text.scripts import convert_any_script

# Training moves a row little, so new characters must differ from each other from the start.
_SPREAD = 0.5


@dataclass
class Extension:
    """Plans the tags for some directions. `save` adds them, and characters too."""

    base: Family
    directions: Sequence[Direction]
    related: Mapping[str, str]
    """For a new language, the one whose tag it starts from or, if it is not trained, borrows."""
    tags: dict[str, str] = field(default_factory=dict, init=False)
    new_tags: dict[str, list[str]] = field(default_factory=dict, init=False)
    """For each new tag, the old ones whose mean it starts from."""

    def __post_init__(self) -> None:
        base = self.base
        if not base.tags and len({target for _, target in self.directions}) == 1:
            return
        self.tags = dict(base.record.tags)
        tagged = [it[SIDES.index(side)] for it in self.directions for side in base.tagged_sides]
        # A language whose tag is its own by name keeps it, so these come first.
        codes = sorted(dict.fromkeys(tagged), key=lambda it: base.find_tag(it) != base.new_tag(it))
        taken: set[str] = set()
        for code in codes:
            tag = base.find_tag(code)
            # Codes can share a tag, as a macrolanguage's members do, but not in training.
            if not tag or tag in taken:
                start = base.tag(self.related[code]) if code in self.related else tag
                tag = base.new_tag(code)
                self.new_tags[tag] = [start] if start else related_tags(code, base.tags)
            taken.add(tag)
            self.tags[code] = tag
        for code in sorted(self.related.keys() - set(tagged)):
            self.tags[code] = self.tags.get(self.related[code]) or base.tag(self.related[code])

    def save(
        self,
        folder: Path,
        missing: Mapping[Side, Collection[str]],
        shielded: Mapping[Side, Collection[str]],
    ) -> tuple[Family, dict[Side, list[NewRow]]]:
        """Write the vocabularies and the record; return them, and the rows that they need."""
        additions, rows = {}, {}
        for side in SIDES:
            sides = SIDES if self.base.shares_ids else (side,)
            kept = sorted({character for it in sides for character in shielded[it]})
            characters = sorted({*kept, *(character for it in sides for character in missing[it])})
            tags = self.new_tags if self.base.tag_vocabulary in sides else {}
            additions[side], rows[side] = self._numbered(side, tags, characters, kept)
        self.base.save_vocabularies(folder, additions)
        record = Record(self.base.name, tuple(self.directions), self.tags)
        write_json(folder / CONFIG_FILE, self.base.config | record.as_config())
        extended = type(self.base)(folder, record)
        for side, added in additions.items():
            if extended.vocabularies[side].ids != {**self.base.vocabularies[side].ids, **added.ids}:
                raise InputError("this kind of tokenizer cannot take new tokens and keep its ids")
        return extended, rows

    def _numbered(
        self, side: Side, tags: Mapping[str, list[str]], characters: list[str], kept: list[str]
    ) -> tuple[Additions, list[NewRow]]:
        vocabulary = self.base.vocabularies[side]
        if not vocabulary.can_grow:
            return Additions(), []
        old = vocabulary.ids
        tokens = [token for token in (*tags, *characters) if token not in old]
        # Spare rows stay as they are, so their ids are taken up by tokens that are never used.
        spare = range(max(old.values()) + 1, self.base.rows(side)) if tokens else ()
        ids = {f"<unused{at}>": at for at in spare} | dict(zip(tokens, count(self.base.rows(side))))
        rows = [
            NewRow(ids[token], token, [old[it] for it in tags[token]] or [old["</s>"]], 0.0)
            if token in tags
            else NewRow(ids[token], token, _similar_characters(token, vocabulary), _SPREAD)
            for token in tokens
        ]
        return Additions(ids, characters, kept), rows


def _similar_characters(character: str, vocabulary: Vocabulary) -> list[int]:
    """The letter without its accent, in lower case or in Devanagari; none if it has no token."""
    bare = unicodedata.normalize("NFKD", character)[0]
    similar = [character.lower(), bare, bare.lower(), convert_any_script(character, "Deva")]
    return [vocabulary.ids[it] for it in similar if it in vocabulary.ids][:1]
