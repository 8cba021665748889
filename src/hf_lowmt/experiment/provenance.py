"""What a model or a corpus was made from, in a form that can be published: with no local path."""

from collections.abc import Iterable
from pathlib import PurePath
from typing import Any

from hf_lowmt.experiment.config.entries import Entry
from hf_lowmt.experiment.config.made_corpora import MadeCorpus
from hf_lowmt.experiment.plan import Plan
from hf_lowmt.files import Notes
from hf_lowmt.models.folder import is_hub_id

_PATH_KEYS = {"path", "paths", "files", "more_references", "vectors"}


def provenance(plan: Plan, entries: Iterable[Entry], tests: Iterable[str] = ()) -> Notes:
    """The recipe's entries behind these, and the text that went in, parents' and lexicons' too."""
    config, needed = plan.config, plan.config.in_order(entries)
    written: dict[str, dict[str, Any]] = {}
    for section, name in [*needed, *(("tests", test) for test in tests)]:
        if name in (entries_as_written := plan.written.get(section, {})):
            written.setdefault(section, {})[name] = without_paths(entries_as_written[name])
    names = [entry.name for entry in needed if entry.section == "corpora"]
    corpora = {
        name: config.corpora[name] for name in names if name not in config.validation_corpora()
    }
    sources = [
        {"name": name, "languages": corpus.languages, "hub": corpus.hub, "licence": corpus.licence}
        for name, corpus in corpora.items()
        if not isinstance(corpus, MadeCorpus)
    ]
    for name in (entry.name for entry in needed if entry.section == "lexicons"):
        # One that refers to no corpus is read from a file.
        if (lexicon := config.lexicons[name]).licence or not lexicon.refers_to:
            languages = lexicon.rewrites(config.corpora)
            sources.append(
                {"name": name, "languages": languages, "hub": None, "licence": lexicon.licence}
            )
    return {
        "recipe": written,
        "corpora": sources,
        "made": {
            name: corpus.maker.kind
            for name, corpus in corpora.items()
            if isinstance(corpus, MadeCorpus)
        },
    }


def without_paths(value: Any, key: str = "") -> Any:
    """With only the last part of each path."""
    if isinstance(value, dict):
        inherited = key if key in _PATH_KEYS else ""
        return {name: without_paths(inner, inherited or name) for name, inner in value.items()}
    if isinstance(value, list):
        return [without_paths(inner, key) for inner in value]
    if not (isinstance(value, str) and value):
        return value
    is_path = key in _PATH_KEYS or (key == "checkpoint" and not is_hub_id(value))
    return PurePath(value).name if is_path or PurePath(value).is_absolute() else value
