"""Matching language codes with a checkpoint's tags, which name languages in many ways."""

from collections.abc import Mapping
from functools import cache
from itertools import chain

import langcodes

from hf_lowmt.text.languages import script_of, usual_script

# FLORES-200's languages under the names that M2M100 and OPUS have for them, where CLDR has others.
_OTHER_NAMES = {"fuv": "ff", "nob": "no", "nso": "ns", "fil": "tl", "pbt": "ps", "tgl": "tl"}


def find_tag(code: str, tags: Mapping[str, str]) -> str | None:
    """`tags` maps each name, such as `hi` or `hin_Deva`, to its token."""
    names = [code, *(f"{name}_{script_of(code)}" for name in names_of(code))]
    if usual_script(code[:3]) in (script_of(code), None):
        names += names_of(code)
    found = (name for name in names if name in tags)
    # A macrolanguage's code, such as swa_Latn, finds its main member's tag, swh_Latn.
    members = (name for name in tags if name.endswith(code[3:]) and _is_same_language(name, code))
    return next((tags[name] for name in chain(found, members)), None)


def related_tags(code: str, tags: Mapping[str, str]) -> list[str]:
    """The tags of the language in other scripts, else of all in its script, else all tags."""
    same_language = [tag for name, tag in tags.items() if _is_same_language(name, code)]
    same_script = [tag for name, tag in tags.items() if _script_of_name(name) == script_of(code)]
    return same_language or same_script or list(tags.values())


def short_name(code: str) -> str:
    """A new tag's name where tags name a script only if it is not the usual one."""
    return code[:3] if usual_script(code[:3]) == script_of(code) else code


@cache
def names_of(code: str) -> tuple[str, ...]:
    """`arb`, then `ar` and `ara`: the language's own codes, then those of its macrolanguage."""
    own = code.partition("_")[0]
    if not langcodes.tag_is_valid(own):
        return (own,)
    language = langcodes.Language.get(own)
    macro = language.prefer_macrolanguage()
    names = [own, language.language, _OTHER_NAMES.get(own), macro.language]
    if macro != language:
        names.append(macro.to_alpha3())
    return tuple(dict.fromkeys(filter(None, names)))


def _is_same_language(name: str, code: str) -> bool:
    return not set(names_of(name)).isdisjoint(names_of(code))


def _script_of_name(name: str) -> str | None:
    language, *qualifiers = name.split("_")
    script = next((part for part in qualifiers if len(part) == 4), None)
    return script or (usual_script(language) if langcodes.tag_is_valid(language) else None)
