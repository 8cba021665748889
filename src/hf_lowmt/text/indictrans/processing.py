"""A language's text as IndicTrans2 reads and writes it: tokenised, and mostly in Devanagari."""

import re
from collections.abc import Callable, Sequence
from functools import cache, partial

import regex

from hf_lowmt.text.indictrans.placeholders import with_placeholders, without_placeholders
from hf_lowmt.text.indictrans.urdu import normalize_urdu
from hf_lowmt.text.languages import script_of
from hf_lowmt.text.scripts import INDIC_NLP_LANGUAGES, indic_extra, indic_nlp_normalizer

# Whose rules IndicNLP applies. Others go by their script, or else take Hindi's, which change
# nothing but spacing outside Devanagari.
_RULES = {"asm_Beng": "as", "mar_Deva": "mr"}
_SCRIPT_RULES = INDIC_NLP_LANGUAGES | {"Arab": "ur", "Aran": "ur", "Latn": "en", "Olck": "or"}

_PLAIN_SIGNS = str.maketrans("`´‘‚’„“”«»–—", "'''''" + '"""""' + "--")
_TIGHTENED = [
    (re.compile(r"(?<=\() | (?=\))"), ""),
    (re.compile(r" ([:;]) ?"), r"\1"),
    (re.compile(r"(?<=\)) (?=[.!:?;,])|(?<=\d) (?=%)"), ""),
    (re.compile(r'"([,.]+)'), r'\1"'),
]
_NATIVE_DIGIT = re.compile(r"(?![0-9])\d")
_LATIN_WORD = regex.compile(r"'*\p{L}[\p{L}\p{M}\u200c\u200d'·]*")
_VIRAMA = "\N{DEVANAGARI SIGN VIRAMA}"
_REPAIRS = {
    **dict.fromkeys(
        ["Arab", "Aran"], ((" ؟", "؟"), (" ۔", "۔"), (" ،", "،"), ("\u066e\u06ea", "\u0620"))
    ),
    "Orya": (("\u0b2f\u0b3c", "\u0b5f"),),
}


class Processor:
    def __init__(self, code: str) -> None:
        with indic_extra():
            from indicnlp.tokenize import indic_detokenize, indic_tokenize
            from indicnlp.transliterate.unicode_transliterate import UnicodeIndicTransliterator
            from sacremoses import MosesDetokenizer, MosesPunctNormalizer, MosesTokenizer
        self._script = script_of(code)
        self._rules = rules = _RULES.get(code) or _SCRIPT_RULES.get(self._script, "hi")
        # By offsets within the Unicode blocks, as in training, not by letter names.
        self._convert = UnicodeIndicTransliterator.transliterate
        self._normalize: Callable[[str], str]
        self._tokenize: Callable[[str], str]
        self._join: Callable[[str], str]
        if rules == "en":
            self._normalize, moses = MosesPunctNormalizer().normalize, MosesTokenizer("en")
            self._tokenize = partial(moses.tokenize, escape=False, return_str=True)
            detokenizer = MosesDetokenizer("en")
            self._join = lambda text: detokenizer.detokenize(text.split(" "))
            if code != "eng_Latn":
                self._tokenize, self._join = (
                    _around_words(self._tokenize),
                    _around_words(self._join),
                )
        else:
            self._normalize = normalize_urdu if rules == "ur" else indic_nlp_normalizer(rules)
            # IndicNLP keeps a number such as 2,400 whole only if something comes before it.
            self._tokenize = lambda text: " ".join(
                indic_tokenize.trivial_tokenize(f"x {text}", rules)[1:]
            )
            self._join = lambda text: indic_detokenize.trivial_detokenize(f"\n{text}")[1:]

    def prepare(self, text: str) -> str:
        """For training, which has no placeholders."""
        return self._tokenized(_plain(text))

    def prepare_with_placeholders(self, text: str) -> tuple[str, list[str]]:
        text, entities = with_placeholders(_plain(text))
        return self._tokenized(text), entities

    def restore(self, text: str, entities: Sequence[str] = ()) -> str:
        """Digits stay ASCII."""
        text = without_placeholders(text, entities)
        if self._script in INDIC_NLP_LANGUAGES:
            text = self._convert(text, "hi", self._rules)
        for broken, whole in _REPAIRS.get(self._script, ()):
            text = text.replace(broken, whole)
        return self._join(text)

    def _tokenized(self, text: str) -> str:
        text = self._tokenize(self._normalize(text))
        if self._script in INDIC_NLP_LANGUAGES:
            text = self._convert(text, self._rules, "hi").replace(f" {_VIRAMA} ", _VIRAMA)
        return text.strip()


processor_of = cache(Processor)


def _around_words(change: Callable[[str], str]) -> Callable[[str], str]:
    """Moses would split words at their tone marks, middle dots and apostrophes, so hide them."""

    def changed(text: str) -> str:
        words = iter(_LATIN_WORD.findall(text))
        return re.sub("Xx", lambda _: next(words), change(_LATIN_WORD.sub("Xx", text)))

    return changed


def _plain(text: str) -> str:
    text = " ".join(text.split()).translate(_PLAIN_SIGNS)
    for pattern, replacement in _TIGHTENED:
        text = pattern.sub(replacement, text)
    return _NATIVE_DIGIT.sub(lambda digit: str(int(digit[0])), text)
