"""Normalising Perso-Arabic text as IndicNLP does, which for that needs TensorFlow installed."""

import string
import unicodedata

import regex

_SHORT_VOWELS = "\u064b\u064d\u064e\u064f\u0650\u0670"
_TATWEEL = "\u0640"
_ARABIC_TO_URDU = str.maketrans("كهةىي", "کہۃیی", _SHORT_VOWELS + _TATWEEL)
_PRESENTATION_FORMS = regex.compile(r"[\ufb50-\ufbff\ufe80-\ufefc]+")
_WITH_HAMZA_OR_MADDA = regex.compile("ا[\u0653\u0654]|ے\u0654")
_URDU = "آأابپتٹثجچحخدڈذرڑزژسشصضطظعغفقکگلمنںوؤہۂۃھءیئےۓ؛،٫؟۔٪٬"
_URDU += r"\u0600-\u0603\u060d-\u0615\u064c\u0651-\u0654\u0656-\u0658"
_PUNCTUATION = "؛،٫؟۔٪" + regex.escape(string.punctuation, special_only=False)
_NEEDS_SPACE = regex.compile(
    f"(?<=[{_URDU}])(?=[0-9A-Za-z{_PUNCTUATION}])"
    f"|(?<=[A-Za-z])(?=[{_URDU}])"
    f"|(?<=[0-9])(?!ء)(?=[{_URDU}])"
    f"|(?<=[{_PUNCTUATION}])(?=[^{_PUNCTUATION}0-9 ])"
)


def normalize_urdu(text: str) -> str:
    text = text.replace("''", '"').replace("…", "...")
    text = _PRESENTATION_FORMS.sub(lambda forms: unicodedata.normalize("NFKC", forms[0]), text)
    text = text.translate(_ARABIC_TO_URDU)
    text = _WITH_HAMZA_OR_MADDA.sub(lambda pair: unicodedata.normalize("NFC", pair[0]), text)
    return _NEEDS_SPACE.sub(" ", text)
