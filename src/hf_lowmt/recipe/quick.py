"""`hf-lowmt train`: from a user's files to a recipe, written into the run folder."""

import logging
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, TextIO

import yaml

from hf_lowmt.corpus.cleaning import BLANK
from hf_lowmt.corpus.lines import DEFAULT_ENCODING
from hf_lowmt.corpus.reading import file_rows
from hf_lowmt.corpus.rows import Row, RowCounts, keep_rows
from hf_lowmt.corpus.splitting import held_out_rows
from hf_lowmt.errors import InputError
from hf_lowmt.files import digest_files, digest_value, move_aside, write_text
from hf_lowmt.models.folder import files_of, lasting_location
from hf_lowmt.models.hardware import best_device
from hf_lowmt.models.presets import FINE_TUNING, PRESETS
from hf_lowmt.recipe.document import Document
from hf_lowmt.recipe.inheritance import apply_override
from hf_lowmt.recipe.run_folder import RunFolder
from hf_lowmt.text.languages import Direction, check_codes

logger = logging.getLogger(__name__)

SYSTEM = "trained"
_FEWEST_PAIRS = 20
# For each held-out part: its share of the pairs, and its most rows.
_HELD_OUT = {"valid": (0.05, 500), "test": (0.1, 1_000)}
_VALIDATIONS = 10
_PAIRS_THAT_NEED_NO_DROPOUT = 20_000
_HEADING = """\
# Written by `hf-lowmt train`. To go on from here, edit it and pass it to
# `hf-lowmt run`, with this folder as --out.
"""


@dataclass(frozen=True)
class Request:
    files: Sequence[Path]
    direction: Direction
    held_out: Mapping[str, Sequence[Path]] = field(default_factory=dict)
    """The user's own files for `valid` or `test`."""
    model: str | None = None
    max_steps: int | None = None
    lora: bool = False
    related: Mapping[str, str] = field(default_factory=dict)
    imitate: Mapping[str, Path] = field(default_factory=dict)
    encoding: str = DEFAULT_ENCODING
    overrides: Sequence[str] = ()


def write_recipe(request: Request, out: Path) -> Path:
    """Split the files into `out`, and write a recipe for them there."""
    check_codes([*request.direction, *request.imitate])
    check_codes({*request.related, *request.related.values(), *request.direction})
    if not request.model and (request.lora or request.related):
        raise InputError("--lora and --related adapt a pretrained model; name one with --model")
    if request.model:
        files_of(request.model)
    counts = RowCounts()
    rows = file_rows(request.files, request.direction, request.encoding)
    if (pairs := sum(1 for _ in keep_rows(rows, BLANK, counts))) < _FEWEST_PAIRS:
        files = ", ".join(map(str, request.files))
        raise InputError(f"{files}: {counts}; at least {_FEWEST_PAIRS} pairs are needed")
    RunFolder(out).create()
    document = Document(out / "recipe.yaml", _recipe(request, _split(request, pairs, out), pairs))
    for override in request.overrides:
        apply_override(document, override)
    text = _HEADING + yaml.safe_dump(
        document.data, sort_keys=False, default_flow_style=None, allow_unicode=True, width=100
    )
    if document.path.exists() and document.path.read_bytes() != text.encode():
        logger.warning("the earlier %s is now %s", document.path, move_aside(document.path))
    write_text(document.path, text)
    return document.path


def _split(request: Request, pairs: int, out: Path) -> str:
    """Write the parts into a folder that is named by their content, so that none is replaced."""

    def rows_in(files: Sequence[Path], codes: Sequence[str] = request.direction) -> Iterable[Row]:
        return file_rows(files, codes, request.encoding)

    sizes = {
        part: min(round(share * pairs), most)
        for part, (share, most) in _HELD_OUT.items()
        if not request.held_out.get(part)
    }
    chosen = held_out_rows(rows_in(request.files), sizes)
    if set(chosen.values()) != set(sizes):
        raise InputError(
            f"{', '.join(map(str, request.files))}: too few distinct pairs to hold some out; "
            "the two sides must be different sentences"
        )
    with tempfile.TemporaryDirectory(dir=out, prefix=".split-") as scratch:
        draft = Path(scratch, "text")
        draft.mkdir()
        numbered = enumerate(rows_in(request.files))
        _write(((chosen.get(at, "train"), row) for at, row in numbered), request.direction, draft)
        for part, files in request.held_out.items():
            if files:
                _write(((part, row) for row in rows_in(files)), request.direction, draft)
        for code, file in request.imitate.items():
            _write((("untranslated", row) for row in rows_in([file], [code])), [code], draft)
        written = sorted(draft.iterdir())
        name = f"text-{digest_value([[it.name for it in written], digest_files(written)])[:8]}"
        if not (out / name).exists():
            draft.rename(out / name)
    for part in sizes:
        logger.info("%s: %s pairs are held out", part, f"{list(chosen.values()).count(part):,}")
    return name


def _write(rows: Iterable[tuple[str, Row]], codes: Sequence[str], folder: Path) -> None:
    with ExitStack() as stack:

        @cache
        def file_of(name: str) -> TextIO:
            return stack.enter_context((folder / name).open("w", encoding="utf-8", newline="\n"))

        for part, row in rows:
            for code, cell in zip(codes, row, strict=True):
                file_of(f"{part}.{code}").write(f"{cell}\n")


def _recipe(request: Request, text_folder: str, pairs: int) -> dict[str, Any]:
    def source(part: str, key: str, codes: Sequence[str] = request.direction) -> dict[str, Any]:
        return {"path": f"${{data}}/{part}", key: list(codes)}

    corpora = {part: source(part, "languages") for part in ("train", "valid")}
    corpora |= {code: source("untranslated", "languages", [code]) for code in request.imitate}
    recipe = {"version": 1, "data": f"${{recipe_dir}}/{text_folder}", "corpora": corpora}
    system = _system(request, pairs)
    if request.imitate:
        spelling = {"high": "train", "low": list(request.imitate)}
        recipe["lexicons"] = {"spelling": {"spelling_model": spelling}}
        system["train"][0]["augment"] = [{"imitate": {"spelling": "spelling", "untouched": 0.8}}]
        system["to_high"] = "spelling"
    systems = {SYSTEM: system}
    if request.model:
        no_steps = {"max_steps": 0, "num_train_epochs": None}
        untrained = {"like": SYSTEM, "add_characters": False, "training": no_steps, "lora": None}
        systems = {"before": untrained, **systems}
    return recipe | {"systems": systems, "tests": {"test": source("test", "direction")}}


def _system(request: Request, pairs: int) -> dict[str, Any]:
    init: dict[str, Any]
    if request.model:
        init = {"checkpoint": lasting_location(request.model)}
        defaults: Mapping[str, Any] = FINE_TUNING
    else:
        init = {"preset": "tiny" if best_device().type == "cpu" else "small"}
        defaults = PRESETS[init["preset"]].training
        if pairs < _PAIRS_THAT_NEED_NO_DROPOUT:
            init["dropout"] = 0.2
    steps = request.max_steps or defaults["max_steps"]
    training = {"max_steps": steps, "eval_steps": min(max(steps // _VALIDATIONS, 100), 1_000)}
    if defaults["warmup_steps"] > max(steps // 10, 1):
        training["warmup_steps"] = steps // 10
    return {
        "init": init,
        "direction": list(request.direction),
        "train": [{"corpus": "train"}],
        "valid": "valid",
        "training": training,
        **({"lora": {"r": 16}} if request.lora else {}),
        **({"related": dict(request.related)} if request.related else {}),
    }
