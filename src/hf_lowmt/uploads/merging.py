"""A repository's card, renewed without losing what its owner wrote.

Our text stands between two comments. The first lists a digest of each line, so that lines which
were typed in between are told from ours, and kept below it.
"""

import re
from collections.abc import Mapping
from typing import Any

import xxhash
import yaml
from huggingface_hub import RepoCard

from hf_lowmt.errors import InputError

Metadata = dict[str, Any]

SCORED_BY = {"scored_by": "hf-lowmt"}
"""Tells our results in `model-index` from the owner's."""

_MARKER = re.compile(r"^<!-- (end of )?hf-lowmt .*\n?", re.M)
_ADDED_TO = ("language", "tags", "datasets", "task_categories")


def split_card(content: str, where: object) -> tuple[Metadata, str]:
    try:
        card = RepoCard(
            content if content.lstrip().startswith("---") else f"---\n{{}}\n---\n{content}"
        )
    except (ValueError, TypeError, yaml.YAMLError) as error:
        raise InputError(f"{where}: the metadata of README.md cannot be read: {error}") from None
    return card.data.to_dict(), card.text  # type: ignore[no-untyped-call]


def merged_card(earlier: tuple[Metadata, str], metadata: Metadata, section: str, text: str) -> str:
    old, body = earlier
    merged = old | {key: value for key, value in metadata.items() if value}
    if "model-index" in metadata:
        merged["model-index"] = _with_results(
            _listed(old.get("model-index")), metadata["model-index"]
        )
    if "base_model" in metadata and f"`{old.get('base_model')}`" in body:
        # Our text names the base of the model that is now replaced.
        merged["base_model"] = metadata["base_model"]
    for key in filter(metadata.get, _ADDED_TO):
        merged[key] = list(dict.fromkeys([*metadata[key], *_listed(old.get(key))]))
    if "configs" in metadata:
        merged |= _with_config(old, metadata["configs"][0])
    kept = {key: value for key, value in merged.items() if value not in (None, [])}
    header = yaml.safe_dump(kept, sort_keys=False, allow_unicode=True)
    return f"---\n{header}---\n\n{_with_section(body, section, text).strip()}\n"


def without_markers(text: str) -> str:
    return _MARKER.sub("", text)


def _with_results(old: list[Metadata], new: list[Metadata] | None) -> list[Metadata]:
    results = [result for entry in new or () for result in entry["results"]]
    for result in (result for entry in old for result in _listed(entry.get("results"))):
        arguments = result.get("dataset", {}).get("args")
        is_ours = isinstance(arguments, dict) and SCORED_BY.items() <= arguments.items()
        results += [] if is_ours or result in results else [result]
    return [{"name": (new or old)[0].get("name"), "results": results}] if results else []


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _with_config(old: Mapping[str, Any], config: Metadata) -> Metadata:
    name, configs = config["config_name"], _listed(old.get("configs"))
    own = [entry for entry in configs if entry.get("config_name") == name]
    default = {"default": True} if any(entry.get("default") for entry in own) else {}
    return {
        "configs": [*(entry for entry in configs if entry not in own), config | default],
        # Its sizes and columns would no longer hold, and `load_dataset` checks them.
        "dataset_info": [
            info
            for info in _listed(old.get("dataset_info"))
            if info.get("config_name", "default") != name
        ],
    }


def _with_section(body: str, section: str, text: str) -> str:
    lines = text.strip().split("\n")
    digests = " ".join(dict.fromkeys(map(_digest, lines)))
    start, end = f"<!-- hf-lowmt {section}:", f"<!-- end of hf-lowmt {section} -->"
    block = "\n".join([f"{start} {digests} -->", "", *lines, "", end])
    body = body.replace("\r\n", "\n")
    found = re.search(rf"^{re.escape(start)}([^\n]*)\n(.*?)^{re.escape(end)}", body, re.M | re.S)
    if not found:
        return f"{body.strip()}\n\n{block}"
    ours, paragraphs = set(found[1].split()), []
    for paragraph in re.split(r"\n\s*\n", found[2]):
        own = paragraph.strip("\n").split("\n")
        typed = [line for line in own if _digest(line) not in ours]
        has_code = any(line.startswith("```") for line in own)
        paragraphs += ["\n".join(own if typed and has_code else typed)]
    below = "".join(f"\n\n{paragraph}" for paragraph in paragraphs if paragraph.strip())
    return body[: found.start()] + block + below + body[found.end() :]


def _digest(line: str) -> str:
    return xxhash.xxh32_hexdigest(line.strip().encode())[:6]
