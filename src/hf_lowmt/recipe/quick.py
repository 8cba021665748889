"""`hf-lowmt train`: from a user's files to a recipe, written into the run folder."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from hf_lowmt.errors import InputError
from hf_lowmt.files import move_aside, write_text
from hf_lowmt.models.folder import files_of, lasting_location
from hf_lowmt.models.hardware import best_device
from hf_lowmt.models.presets import FINE_TUNING, PRESETS
from hf_lowmt.recipe.entries.document import Document
from hf_lowmt.recipe.entries.inheritance import apply_override
from hf_lowmt.recipe.quick_text import UserText
from hf_lowmt.recipe.run_folder import RunFolder
from hf_lowmt.recipe.steps.processes import locked
from hf_lowmt.text.languages import check_codes

logger = logging.getLogger(__name__)

SYSTEM = "trained"
# A GPU trains so fast that ten validations, with their checkpoints, would take much of the run.
_VALIDATIONS_ON_CPU, _VALIDATIONS_ON_GPU = 10, 5
# With so many pairs a GPU gets `small`, and a step for every few pairs: some 15 epochs.
_PAIRS_FOR_SMALL, _PAIRS_A_STEP = 100_000, 10
_PAIRS_THAT_NEED_NO_DROPOUT = 20_000
_COMMENT = """\
# Written by `hf-lowmt train`. To go on from here, edit it and pass it to
# `hf-lowmt run`, with this folder as --out.
"""


@dataclass(frozen=True)
class Request:
    text: UserText
    model: str | None
    max_steps: int | None
    lora: bool
    related: Mapping[str, str]
    overrides: Sequence[str]


def write_recipe(request: Request, out: Path) -> Path:
    """Split the files into `out`, and write a recipe for them there."""
    text = request.text
    check_codes([*text.direction, *text.untranslated])
    check_codes({*request.related, *request.related.values(), *text.direction})
    if not request.model and (request.lora or request.related):
        raise InputError("--lora and --related adapt a pretrained model; name one with --model")
    if request.model:
        files_of(request.model)
    held_out = text.choose_held_out()
    RunFolder(out).create()
    lock = locked(out)
    try:
        document = Document(out / "recipe.yaml", _recipe(request, text.write(held_out, out)))
        for override in request.overrides:
            apply_override(document, override)
        _choose_optimizer(document.data)
        _save(document)
    finally:
        lock.release()
    return document.path


def _choose_optimizer(recipe: object) -> None:
    """Muon for the one preset where it has been compared with AdamW, unless the user chose."""
    match recipe:
        case {"systems": {"trained": {"init": {"preset": "tiny"}, "training": dict(training)}}}:
            if not training.get("optim"):
                training.setdefault("muon", True)


def _save(document: Document) -> None:
    text = _COMMENT + yaml.safe_dump(
        document.data, sort_keys=False, default_flow_style=None, allow_unicode=True, width=100
    )
    if document.path.exists() and document.path.read_bytes() != text.encode():
        logger.warning("the earlier %s is now %s", document.path, move_aside(document.path))
    write_text(document.path, text)


def _recipe(request: Request, text_folder: str) -> dict[str, Any]:
    def source(
        part: str, key: str, codes: Sequence[str] = request.text.direction
    ) -> dict[str, Any]:
        return {"path": f"${{data}}/{part}", key: list(codes)}

    corpora = {part: source(part, "languages") for part in ("train", "valid")}
    corpora |= {
        code: source("untranslated", "languages", [code]) for code in request.text.untranslated
    }
    recipe = {"version": 1, "data": f"${{recipe_dir}}/{text_folder}", "corpora": corpora}
    system = _system(request)
    if request.text.untranslated:
        spelling = {"high": "train", "low": list(request.text.untranslated)}
        recipe["lexicons"] = {"spelling": {"spelling_model": spelling}}
        system["train"][0]["augment"] = [{"imitate": {"spelling": "spelling", "untouched": 0.8}}]
        system["to_high"] = "spelling"
    systems = {SYSTEM: system}
    if request.model:
        no_steps = {"max_steps": 0, "num_train_epochs": None}
        untrained = {"like": SYSTEM, "add_characters": False, "training": no_steps, "lora": None}
        systems = {"before": untrained, **systems}
    return recipe | {"systems": systems, "tests": {"test": source("test", "direction")}}


def _system(request: Request) -> dict[str, Any]:
    pairs, has_gpu = request.text.usable, best_device().type != "cpu"
    init: dict[str, Any]
    if request.model:
        init = {"checkpoint": lasting_location(request.model)}
        defaults: Mapping[str, Any] = FINE_TUNING
    elif has_gpu and pairs >= _PAIRS_FOR_SMALL:
        init, usual = {"preset": "small"}, PRESETS["small"].training
        defaults = usual | {"max_steps": min(pairs // _PAIRS_A_STEP, usual["max_steps"])}
    else:
        init, defaults = {"preset": "tiny"}, PRESETS["tiny"].training
        if pairs < _PAIRS_THAT_NEED_NO_DROPOUT:
            init["dropout"] = 0.2
    steps = request.max_steps or defaults["max_steps"]
    training = {"max_steps": steps}
    if has_gpu:
        interval = min(max(steps // _VALIDATIONS_ON_GPU, 100), 3_000)
        training |= {"eval_steps": interval, "save_steps": interval}
    else:
        training["eval_steps"] = min(max(steps // _VALIDATIONS_ON_CPU, 100), 1_000)
    if defaults["warmup_steps"] > max(steps // 10, 1):
        training["warmup_steps"] = steps // 10
    return {
        "init": init,
        "direction": list(request.text.direction),
        "train": [{"corpus": "train"}],
        "valid": "valid",
        "training": training,
        **({"lora": {"r": 16}} if request.lora else {}),
        **({"related": dict(request.related)} if request.related else {}),
    }
