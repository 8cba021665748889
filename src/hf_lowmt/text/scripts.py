"""Converting between the scripts of India, and IndicNLP's normalisation."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

from hf_lowmt.errors import InputError, unknown
from hf_lowmt.text.languages import script_of

# For each script: its name in Unicode, its block, and the language whose normaliser suits it.
_SCRIPTS = {
    "Beng": ("BENGALI", 0x0980, "bn"),
    "Deva": ("DEVANAGARI", 0x0900, "hi"),
    "Gujr": ("GUJARATI", 0x0A80, "gu"),
    "Guru": ("GURMUKHI", 0x0A00, "pa"),
    "Knda": ("KANNADA", 0x0C80, "kn"),
    "Mlym": ("MALAYALAM", 0x0D00, "ml"),
    "Orya": ("ORIYA", 0x0B00, "or"),
    "Taml": ("TAMIL", 0x0B80, "ta"),
    "Telu": ("TELUGU", 0x0C00, "te"),
}
INDIC_NLP_LANGUAGES = {script: language for script, (*_, language) in _SCRIPTS.items()}
_BLOCK_SIZE = 128
# These have a short and a long e and o. Unicode calls the short ones E and O, which elsewhere
# are the long ones.
_SOUTHERN = {"Knda", "Mlym", "Taml", "Telu"}
_VOWEL_NAMES = {"E": "SHORT E", "O": "SHORT O", "EE": "E", "OO": "O"}
_GURMUKHI_NAMES = {"EE": "E", "OO": "O", "BINDI": "ANUSVARA", "ADAK BINDI": "CANDRABINDU"}
# NFC writes these with a nukta, but other scripts have letters for them.
_GURMUKHI_OWN_SOUNDS = "\N{GURMUKHI LETTER SHA}\N{GURMUKHI LETTER LLA}"
_GURMUKHI_DOUBLED = re.compile("\N{GURMUKHI ADDAK}([\u0a15-\u0a39]\N{GURMUKHI SIGN NUKTA}?)")

# What to write where a script lacks a character, tried again until one exists. "" is nothing.
_NEAREST = {
    **{
        f"LETTER {lacking}": f"LETTER {nearest}"
        for lacking, nearest in (
            entry.split(">")
            for entry in (  # noqa: SIM905 (a table reads better than fifty quoted pairs)
                "KHA>KA,GA>KA,GHA>GA,CHA>CA,JHA>JA,TTHA>TTA,DDA>TTA,DDHA>DDA,THA>TA,DA>TA,DHA>DA,"
                "PHA>PA,BA>PA,BHA>BA,VA>BA,WA>VA,SSA>SHA,SHA>SA,LLA>LA,LLLA>LLA,RRA>RA,NNNA>NA,"
                "YYA>YA,FA>PHA,RA WITH MIDDLE DIAGONAL>RA,RA WITH LOWER DIAGONAL>VA"
            ).split(",")
        )
    },
    **{
        f"{kind} {lacking} {vowel}": f"{kind} {vowel}"
        for kind in ("LETTER", "VOWEL SIGN")
        for lacking in ("SHORT", "CANDRA")
        for vowel in "AEO"
    },
    **{
        f"LETTER CHILLU {letter}": f"LETTER {letter}A+SIGN VIRAMA"
        for letter in ("K", "L", "LL", "N", "NN", "RR")
    },
    "LETTER KHANDA TA": "LETTER TA+SIGN VIRAMA",
    "LETTER VOCALIC R": "LETTER RA+VOWEL SIGN I",
    "LETTER VOCALIC RR": "LETTER VOCALIC R",
    "VOWEL SIGN VOCALIC R": "SIGN VIRAMA+LETTER VOCALIC R",
    "VOWEL SIGN VOCALIC RR": "VOWEL SIGN VOCALIC R",
    "VOWEL CANDRA E": "LETTER CANDRA E",
    "VOWEL CANDRA O": "LETTER CANDRA O",
    "AU LENGTH MARK": "VOWEL SIGN AU",
    "SIGN CANDRABINDU": "SIGN ANUSVARA",
    "TIPPI": "SIGN ANUSVARA",
    "ADDAK": "",
    "SIGN AVAGRAHA": "",
    "SIGN NUKTA": "",
}


def convert_script(text: str, source: str, target: str) -> str:
    """Rewrite text from one script in another, each named as in `Beng` or `asm_Beng`.

    Characters are matched by their Unicode names, so the result has no unassigned code point.
    One that the target script lacks becomes the nearest that it has, or else stays as it is.
    """
    return _converted(text, _conversion(check_script(source), check_script(target)))


def convert_any_script(text: str, target: str) -> str:
    """Like `convert_script`, from whichever Indic scripts the text is in."""
    return _converted(text, _conversion_of_all(check_script(target)))


def check_script(code: str) -> str:
    script = script_of(code) if "_" in code else code
    if script not in _SCRIPTS:
        raise InputError(unknown("Indic script", script, _SCRIPTS))
    return script


def indic_normalizer(code: str) -> Callable[[str], str]:
    """IndicNLP's normaliser for the script. It is lossy: it drops joiners, for one."""
    return indic_nlp_normalizer(INDIC_NLP_LANGUAGES[check_script(code)])


@contextmanager
def indic_extra() -> Iterator[None]:
    try:
        yield
    except ImportError:
        raise InputError(
            "Indic normalisation and IndicTrans2 need indic-nlp-library and sacremoses; install "
            "hf-lowmt with its extra, as in pip install '.[indic]'"
        ) from None


@cache
def indic_nlp_normalizer(language: str) -> Callable[[str], str]:
    with indic_extra():
        from indicnlp.normalize.indic_normalize import IndicNormalizerFactory
    normalize: Callable[[str], str] = IndicNormalizerFactory().get_normalizer(language).normalize
    if "\\" in normalize("\N{DEVANAGARI LETTER ZA}\N{BENGALI LETTER RRA}"):
        raise InputError(
            "this IndicNLP writes escape codes into text; uninstall indic-nlp-library-itt and "
            "install indic-nlp-library"
        )
    return normalize


def _converted(text: str, table: dict[int, str]) -> str:
    text = _GURMUKHI_DOUBLED.sub(
        "\\1\N{GURMUKHI SIGN VIRAMA}\\1", unicodedata.normalize("NFC", text)
    )
    for letter in _GURMUKHI_OWN_SOUNDS:
        text = text.replace(unicodedata.normalize("NFC", letter), letter)
    return unicodedata.normalize("NFC", text.translate(table))


@cache
def _conversion_of_all(target: str) -> dict[int, str]:
    return {old: new for source in _SCRIPTS for old, new in _conversion(source, target).items()}


@cache
def _conversion(source: str, target: str) -> dict[int, str]:
    available = {name: character for character, name in _names(target).items()}

    def written(name: str) -> str | None:
        if name in available or not name:
            return available.get(name, "")
        parts = (
            [written(part) for part in _NEAREST[name].split("+")] if name in _NEAREST else [None]
        )
        return None if None in parts else "".join(filter(None, parts))

    return {
        ord(character): converted
        for character, name in _names(source).items()
        if (converted := written(name)) is not None
    }


def _names(script: str) -> dict[str, str]:
    """The script's characters, named as Devanagari names them."""
    prefix, start, _ = _SCRIPTS[script]
    renamed = _VOWEL_NAMES if script in _SOUTHERN else _GURMUKHI_NAMES if script == "Guru" else {}
    names = {}
    for character in map(chr, range(start, start + _BLOCK_SIZE)):
        name = unicodedata.name(character, "").removeprefix(f"{prefix} ")
        # Letters that NFC splits, such as those with a nukta, are converted in their parts.
        if name and (
            unicodedata.is_normalized("NFC", character) or character in _GURMUKHI_OWN_SOUNDS
        ):
            kind = next(
                (
                    prefix
                    for prefix in ("LETTER ", "VOWEL SIGN ", "SIGN ")
                    if name.startswith(prefix)
                ),
                "",
            )
            own = name.removeprefix(kind)
            names[character] = kind + renamed.get(own, own)
    return names
