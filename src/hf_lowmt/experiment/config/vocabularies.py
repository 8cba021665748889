"""The entries of `vocabularies`, for systems that do not learn one from their training text."""

from itertools import chain
from typing import ClassVar

from tokenizers import Tokenizer

from hf_lowmt.corpus.rows import lines_of
from hf_lowmt.errors import unknown
from hf_lowmt.experiment.config.entries import (
    Corpora,
    Method,
    Names,
    Texts,
)
from hf_lowmt.models.vocabulary import learn_overlap_vocabulary, learn_vocabulary
from hf_lowmt.settings import (
    SettingError,
)
from hf_lowmt.text.languages import Language


class VocabularyConfig(Method):
    kind = "vocabulary"
    refers_to: ClassVar = {"corpora": "corpora"}

    corpora: Names
    overlap_with: Language | None = None
    """The big language of Overlap BPE. The small ones are those that share no corpus with it."""

    def languages(self, corpora: Corpora) -> list[str]:
        return list(dict.fromkeys(chain(*(corpora[name].languages for name in self.corpora))))

    def check(self, corpora: Corpora) -> None:
        if self.overlap_with is None:
            return
        if self.overlap_with not in (known := self.languages(corpora)):
            raise SettingError(("overlap_with",), unknown("language", self.overlap_with, known))
        if not self._small_languages([corpora[name].languages for name in self.corpora]):
            raise SettingError(("corpora",), "Overlap BPE needs a corpus of a small language too")

    def learn(self, texts: Texts, size: int) -> Tokenizer:
        corpora = [texts[name] for name in self.corpora]
        held = [corpus.column_names for corpus in corpora]
        lines = {
            code: lines_of(code, *(corpus for corpus in corpora if code in corpus.column_names))
            for code in chain(*held)
        }
        if self.overlap_with is None:
            return learn_vocabulary(chain(*lines.values()), size)
        low = self._small_languages(held)
        return learn_overlap_vocabulary(lines, size, high=self.overlap_with, low=low)

    def _small_languages(self, held: list[list[str]]) -> set[str]:
        return set(chain(*held)).difference(
            *(languages for languages in held if self.overlap_with in languages)
        )
