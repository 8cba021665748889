"""The card in each model folder, from the template in `hub_cards/`."""

from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

from huggingface_hub import ModelCard, ModelCardData

from hf_lowmt.text.languages import short_code


def write_model_card(
    folder: Path,
    direction: tuple[str, str],
    preset: str,
    augmentations: list[str],
    steps: int,
    token_noises: Sequence[str] = (),
    to_high: Sequence[str] = (),
) -> None:
    source, target = direction
    metadata = ModelCardData(
        language=[short_code(code) for code in (source, *to_high, target)],
        library_name="transformers",
        pipeline_tag="translation",
        tags=["hf-lowmt"],
    )
    ModelCard.from_template(
        metadata,
        template_str=files("hf_lowmt.card_templates").joinpath("model.md").read_text("utf-8"),
        source=source,
        target=target,
        preset=preset,
        augmentations=[*augmentations, *token_noises],
        to_high=to_high,
        steps=steps,
    ).save(folder / "README.md")
