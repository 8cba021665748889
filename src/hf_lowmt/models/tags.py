"""Matching language codes with a checkpoint's tags, which name languages in many ways."""

from collections.abc import Mapping

import langcodes

from hf_lowmt.text.languages import script_of, usual_script

# FLORES-200's languages under the names that M2M100 and OPUS have for them, where CLDR has others.
_OTHER_NAMES = {"fuv": "ff", "nob": "no", "nso": "ns", "pbt": "ps", "tgl": "tl"}


def find_tag(code: str, tags: Mapping[str, str]) -> str | None:
    """`tags` maps each name, such as `hi` or `hin_Deva`, to its token."""
    names = [code, *(f"{name}_{script_of(code)}" for name in names_of(code))]
    if usual_script(code[:3]) in (script_of(code), None):
        names += names_of(code)
    return next((tags[name] for name in names if name in tags), None)


def related_tags(code: str, tags: Mapping[str, str]) -> list[str]:
    """The tags of the language in other scripts, else of all in its script, else all tags."""
    same_language = [tag for name, tag in tags.items() if name.split("_")[0] in names_of(code)]
    same_script = [tag for name, tag in tags.items() if _script_of_name(name) == script_of(code)]
    return same_language or same_script or list(tags.values())


def short_name(code: str) -> str:
    """A new tag's name where tags name a script only if it is not the usual one."""
    return code[:3] if usual_script(code[:3]) == script_of(code) else code


def names_of(code: str) -> list[str]:
    """`arb`, then `ar` and `ara`: the language's own codes, then those of its macrolanguage."""
    language = langcodes.Language.get(code[:3])
    macro = language.prefer_macrolanguage()
    names = [code[:3], language.language, _OTHER_NAMES.get(code[:3]), macro.language]
    if macro != language:
        names.append(macro.to_alpha3())
    return list(dict.fromkeys(filter(None, names)))


def _script_of_name(name: str) -> str | None:
    language, *qualifiers = name.split("_")
    script = next((part for part in qualifiers if len(part) == 4), None)
    return script or (usual_script(language) if langcodes.tag_is_valid(language) else None)
