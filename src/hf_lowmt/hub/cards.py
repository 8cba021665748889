"""Cards, from the templates in `hub_cards/`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import yaml
from huggingface_hub import ModelCard, ModelCardData
from jinja2 import Environment, FunctionLoader

from hf_lowmt.evaluation.formulas import number
from hf_lowmt.models.families.base import Family
from hf_lowmt.text.languages import short_code
from hf_lowmt.text.markup import markdown_text

_NON_COMMERCIAL = re.compile(
    r"(?<![a-z])nc(?![a-z])|(?<![a-z])no[nt]?(\W|_|for|any)*commercial|research|academic", re.I
)


@dataclass(frozen=True)
class CardFacts:
    preset: str | None
    base_model: str | None
    """A Hub id; a local folder is not named."""
    is_fine_tuned: bool
    methods: Sequence[str]
    steps: int
    to_high: Mapping[str, str]
    is_language_model: bool = False


def write_model_card(
    folder: Path, family: Family, facts: CardFacts, *, is_adapter: bool = False
) -> None:
    record = family.record
    codes = (*record.sources, *facts.to_high, *record.targets)
    template = "language_model.md" if facts.is_language_model else "model.md"
    metadata = ModelCardData(
        language=list(
            dict.fromkeys(map(short_code, record.targets if facts.is_language_model else codes))
        ),
        base_model=facts.base_model,
        library_name="peft" if is_adapter else "transformers",
        pipeline_tag=None if facts.is_language_model else "translation",
        tags=["hf-lowmt"],
    )
    ModelCard.from_template(
        metadata,
        template_str=_source_of(template),
        record=record,
        tags=record.tags,
        has_source_tag=bool(family.tags) and "source" in family.tagged_sides,
        frame=None if is_adapter else family.plain_use(record.directions[0]),
        is_adapter=is_adapter,
        **asdict(facts),
    ).save(folder / "README.md")


def rendered(template: str, **values: object) -> str:
    """The text of a published card."""
    return _environment().get_template(template).render(values)


def datasets_in(facts: Mapping[str, Any] | None) -> list[str]:
    return list(dict.fromkeys(it["hub"] for it in facts["corpora"] if it["hub"])) if facts else []


def _source_of(template: str) -> str:
    return files("hf_lowmt.card_templates").joinpath(template).read_text("utf-8")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FunctionLoader(_source_of), trim_blocks=True, keep_trailing_newline=True
    )
    environment.filters |= {
        "text": markdown_text,
        "yaml_block": _yaml_block,
        "number": number,
    }
    environment.tests |= {
        "non_commercial": lambda licence: bool(_NON_COMMERCIAL.search(licence)),
        "original": lambda column: column.startswith("original_"),
    }
    return environment


def _yaml_block(value: object) -> str:
    text = yaml.safe_dump(value, sort_keys=False, default_flow_style=None, allow_unicode=True)
    fence = "`" + max(["``", *re.findall("`+", text)], key=len)
    return f"{fence}yaml\n{text}{fence}"
