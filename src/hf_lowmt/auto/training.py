"""`train`: chooses a system for a user's pairs, and runs it."""

import logging
from collections.abc import Mapping
from functools import partial
from os import PathLike, fspath
from pathlib import Path

import yaml
from datasets import DatasetDict

from hf_lowmt.auto.inputs import Pairs, Sources, Untranslated, parts_of
from hf_lowmt.corpus.lines import DEFAULT_ENCODING
from hf_lowmt.errors import InputError, checked_count, checked_seed
from hf_lowmt.experiment.plan import Plan
from hf_lowmt.experiment.run import Run
from hf_lowmt.experiment.run_folder import RunFolder
from hf_lowmt.experiment.runner import run_plan
from hf_lowmt.files import Notes, move_aside, user_path, write_text
from hf_lowmt.models.folder import files_of, lasting_location
from hf_lowmt.models.hardware import best_device, using_device
from hf_lowmt.models.presets import FINE_TUNING, PRESETS
from hf_lowmt.recipe.document import Document, plain, read_document
from hf_lowmt.recipe.inheritance import Overrides, apply_overrides
from hf_lowmt.recipe.loading import plan_of
from hf_lowmt.text.languages import check_codes, headers_by_code
from hf_lowmt.training.processes import on_first_process

logger = logging.getLogger(__name__)

SYSTEM = "trained"
# A GPU trains so fast that ten validations, with their checkpoints, would take much of the run.
_VALIDATIONS_ON_CPU, _VALIDATIONS_ON_GPU = 10, 5
# With so many pairs a GPU gets `small`, and a step for every few pairs: some 15 epochs.
_PAIRS_FOR_SMALL, _PAIRS_A_STEP = 100_000, 10
_PAIRS_THAT_NEED_NO_DROPOUT = 20_000
_MOST_PAIRS_COUNTED = _PAIRS_A_STEP * PRESETS["small"].training["max_steps"]
_COMMENT = """\
# Written by `hf-lowmt train`. To go on from here, edit it and pass it to
# `hf-lowmt run`, with this folder as --out.
"""


def train(
    pairs: Pairs | DatasetDict,
    *,
    source: str,
    target: str,
    out: str | PathLike[str] | None = None,
    model: str | PathLike[str] | None = None,
    max_steps: int | None = None,
    imitate: Mapping[str, Untranslated] | None = None,
    related: Mapping[str, str] | None = None,
    lora: bool = False,
    valid: Pairs | None = None,
    test: Pairs | None = None,
    split_seed: int = 0,
    keep_misaligned: bool = False,
    sheet: str | None = None,
    encoding: str = DEFAULT_ENCODING,
    overrides: Overrides = (),
    device: str | None = None,
) -> Run:
    """Clean and split sentence pairs, train a translator on them, and score it.

    A second call with the same arguments resumes, or returns the finished run. If `model` is in
    `out`, a finished run has replaced it, and so is trained further.

        run = train("sentences.xlsx", source="eng_Latn", target="kha_Latn")
        run.translator()("Where is the market?")

    Args:
        pairs: A `Dataset`, a `DatasetDict` with `train` and perhaps `validation` and `test`, a
            table's file, or a text file for each language.
        source: The language to translate from, as in `eng_Latn`. Where the columns' names do not
            tell, add the name: `eng_Latn=English`.
        target: The language to translate into, likewise.
        out: The run folder. By default `runs/SOURCE-TARGET`.
        model: A folder or a Hub id to fine-tune. By default a new model is trained.
        max_steps: Of training.
        imitate: For each neighbour of the source, its untranslated text: a file or sentences.
        related: For a language that `model` lacks, a known one to start it from.
        lora: Train an adapter for `model`, in less memory.
        valid: Your own validation pairs. By default some of `pairs` are held out.
        test: Your own test pairs, likewise.
        split_seed: Another holds out other pairs.
        keep_misaligned: Also train on rows whose cells seem swapped or out of line.
        sheet: Of a workbook. By default all that have the columns.
        encoding: Of the files.
        overrides: Changes to the recipe, as `--set`: `{"systems.trained.init.width": 256}`.
        device: Such as `cpu`, `cuda` or `cuda:1`. By default a GPU, if there is one.

    Returns:
        The run. Its system `trained` is the one to use.
    """
    source, target = headers = headers_by_code([source, target])
    imitate, related, parts = imitate or {}, related or {}, parts_of(pairs, valid, test)
    check_codes([source, target, *imitate])
    check_codes({*related, *related.values(), source})
    if not model and (lora or related):
        raise InputError("--lora and --related adapt a pretrained model; name one with --model")
    folder = Path("runs", f"{source}-{target}") if out is None else user_path(out)
    sources = Sources(folder, headers, encoding)

    def planned() -> tuple[Plan, Notes]:
        size = sources.count(parts["train"], sheet, _MOST_PAIRS_COUNTED)
        system = {"direction": [source, target], "train": [{"corpus": "train"}], "valid": "valid"}
        system = _sized(system, size, _checkpoint(model, folder) if model else None, max_steps)
        system |= {"lora": {"r": 16}} if lora else {}
        system |= {"related": related} if related else {}
        RunFolder(folder).create()
        entries = {
            part: sources.of_pairs(rows, part, sheet if part == "train" else None)
            for part, rows in parts.items()
        }
        entries["train"] |= {} if keep_misaligned else {"drop_misaligned": True}
        texts = {code: sources.of_untranslated(code, text) for code, text in imitate.items()}
        recipe = plain(_recipe(system, _with_held_out(entries, checked_seed(split_seed)), texts))
        document = Document(folder / "recipe.yaml", recipe, {("corpora",): "", ("tests",): ""})
        apply_overrides(document, overrides)
        _choose_optimizer(recipe)
        return plan_of(document), recipe

    with using_device(device):
        plan, recipe = on_first_process(planned)
        return run_plan(plan, folder, on_start=partial(_save, recipe, folder / "recipe.yaml"))


def _checkpoint(model: str | PathLike[str], out: Path) -> str:
    """A run that starts from its own folder's model takes that link away, and must resume."""
    location, recipe = lasting_location(fspath(model)), out / "recipe.yaml"
    is_own = Path(location).is_relative_to(out.resolve() / "systems")
    if is_own and recipe.is_file() and not Path(location).exists():
        match read_document(recipe).data:
            case {"systems": {"trained": {"init": {"checkpoint": str(earlier)}}}}:
                return earlier
    return location


def _sized(system: Notes, pairs: int, model: str | None, max_steps: int | None) -> Notes:
    """With the model and the training that suit the data and the device."""
    has_gpu = best_device().type != "cpu"
    init: Notes
    defaults: Notes
    if model:
        files_of(model)
        init, defaults = {"checkpoint": model}, FINE_TUNING
    elif has_gpu and pairs >= _PAIRS_FOR_SMALL:
        init, defaults = {"preset": "small"}, PRESETS["small"].training
        defaults = defaults | {"max_steps": pairs // _PAIRS_A_STEP}
    else:
        init, defaults = {"preset": "tiny"}, PRESETS["tiny"].training
        if pairs < _PAIRS_THAT_NEED_NO_DROPOUT:
            init["dropout"] = 0.2
    steps = checked_count("max_steps", defaults["max_steps"] if max_steps is None else max_steps)
    training = {"max_steps": steps}
    if has_gpu:
        interval = min(max(steps // _VALIDATIONS_ON_GPU, 100), 3_000)
        training |= {"eval_steps": interval, "save_steps": interval}
    else:
        training["eval_steps"] = min(max(steps // _VALIDATIONS_ON_CPU, 100), 1_000)
    if defaults["warmup_steps"] > max(steps // 10, 1):
        training["warmup_steps"] = steps // 10
    return {"init": init, **system, "training": training}


def _with_held_out(entries: Mapping[str, Notes], seed: int) -> dict[str, Notes]:
    """The parts that the user has no pairs for are taken out of `train`."""
    held_out = [part for part in ("valid", "test") if part not in entries]
    return dict(entries) | {
        part: entries["train"] | {"part": {"name": part, "held_out": held_out, "seed": seed}}
        for part in ["train", *held_out]
        if held_out
    }


def _recipe(system: Notes, parts: Mapping[str, Notes], untranslated: Mapping[str, Notes]) -> Notes:
    direction = system["direction"]
    corpora = {part: parts[part] | {"languages": direction} for part in ("train", "valid")}
    corpora |= {code: entry | {"languages": [code]} for code, entry in untranslated.items()}
    recipe: Notes = {"version": 1, "corpora": corpora}
    if untranslated:
        spelling = {"high": "train", "low": list(untranslated)}
        recipe["lexicons"] = {"spelling": {"spelling_model": spelling}}
        augment = [{"imitate": {"spelling": "spelling", "untouched": 0.8}}]
        system = system | {
            "train": [{"corpus": "train", "augment": augment}],
            "to_high": "spelling",
        }
    systems = {SYSTEM: system}
    if "checkpoint" in system["init"]:
        no_steps = {"max_steps": 0, "num_train_epochs": None}
        untrained = {"like": SYSTEM, "add_characters": False, "training": no_steps, "lora": None}
        systems = {"before": untrained, **systems}
    return recipe | {
        "systems": systems,
        "tests": {"test": parts["test"] | {"direction": direction}},
    }


def _choose_optimizer(recipe: Notes) -> None:
    """Muon for the one preset where it has been compared with AdamW, unless the user chose."""
    match recipe:
        case {"systems": {"trained": {"init": {"preset": "tiny"}, "training": dict(training)}}}:
            if not training.get("optim"):
                training.setdefault("muon", True)


def _save(recipe: Notes, file: Path) -> None:
    text = _COMMENT + yaml.safe_dump(
        recipe, sort_keys=False, default_flow_style=None, allow_unicode=True, width=100
    )
    if file.exists() and file.read_bytes() != text.encode():
        logger.warning("the earlier %s is now %s", file, move_aside(file))
    write_text(file, text)
