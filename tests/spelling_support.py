"""A made-up neighbour of the sample's Spanish, so that the right answers are known."""

import re

from support import sample

SOUND_CHANGES = [("ll", "lh"), ("ñ", "nh"), ("j", "x"), ("ie", "e"), (r"o\b", "u")]
OTHER_WORDS = {"una": "zog"}
SPANISH = sample("train.spa_Latn")


def in_dialect(line):
    for old, new in OTHER_WORDS.items():
        line = re.sub(rf"\b{old}\b", new, line)
    for old, new in SOUND_CHANGES:
        line = re.sub(old, new, line)
    return line


def share_of_words_right(given, expected):
    pairs = [
        two
        for a, b in zip(given, expected, strict=True)
        for two in zip(a.split(), b.split(), strict=False)
    ]
    return sum(a == b for a, b in pairs) / len(pairs)


def in_devanagari(line):
    """Each letter as a syllable or a sign, always well formed, to try an abugida."""
    vowels = dict(zip("aeiouáéíóú", "ाेिोुाेीोू", strict=True))
    consonants = dict(zip("bcdfghjlmnñpqrstvxyz", "बकदफगहजलमनञपखरसतवशयझ", strict=True))

    def word(match):
        written = ""
        for letter in match[0].lower():
            follows_consonant = written[-1:] in consonants.values()
            if letter in vowels:
                written += ("" if follows_consonant else "ध") + vowels[letter]
            else:
                written += ("्" if follows_consonant else "") + consonants[letter]
        return written

    return re.sub(r"\w+", word, line).replace(".", "।")
