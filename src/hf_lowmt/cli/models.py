"""The commands that train, use and export models."""

import sys
from itertools import islice
from pathlib import Path
from typing import Annotated, Literal

import typer

from hf_lowmt.cli.options import (
    Device,
    Encoding,
    Language,
    Pairs,
    Seed,
    SeveralValues,
    Sheet,
    headers_by_code,
    settle_libraries,
)
from hf_lowmt.errors import InputError

# Output comes after so many lines. A GPU needs many to be kept busy.
_LINES_ON_CPU, _LINES_ON_GPU = 2_000, 20_000
_LINES_CHECKED = 100

Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY.PATH=VALUE", help="Change a value of the recipe."),
]

app = typer.Typer()


@app.command()
def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Run folder.")] = Path("runs/demo"),
    device: Device = None,
) -> None:
    """Train and score two tiny models on a built-in sample, offline."""
    from hf_lowmt.recipe.demo import RECIPE, tour
    from hf_lowmt.recipe.runner import run_recipe

    settle_libraries()
    if finished := run_recipe(RECIPE, out):
        typer.echo(tour(finished))


@app.command()
def run(
    recipe: Annotated[Path, typer.Argument(help="A recipe's YAML file.")],
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Run folder. By default runs/FOLDER-NAME of the recipe."),
    ] = None,
    overrides: Overrides = None,
    only: Annotated[
        list[str] | None, typer.Option(metavar="SYSTEM", help="Train only this system.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check the recipe and its files, and do nothing.")
    ] = False,
    publish: Annotated[
        bool, typer.Option("--publish", help="At the end, push what the recipe's `publish` lists.")
    ] = False,
    jobs: Annotated[
        int, typer.Option(min=1, help="Systems to train at once, each on its own GPU or cores.")
    ] = 1,
    device: Device = None,
) -> None:
    """Train and score a recipe's systems. A rerun resumes, and redoes only what changed."""
    from hf_lowmt.recipe.dry_run import describe_run
    from hf_lowmt.recipe.runner import run_recipe

    settle_libraries()
    out = out or Path("runs", f"{recipe.resolve().parent.name}-{recipe.stem}")
    if dry_run:
        typer.echo(describe_run(recipe, out, overrides or [], only or [], publish=publish))
    elif finished := run_recipe(
        recipe, out, overrides or [], only or [], publish=publish, jobs=jobs
    ):
        typer.echo(
            f"{finished.summary}\n\nModels, translations, results.json and report.html are in {out}"
        )


@app.command(cls=SeveralValues)
def train(
    files: Pairs,
    source: Language,
    target: Language,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="CHECKPOINT", help="A folder or Hub id to fine-tune; else a new model."
        ),
    ] = None,
    max_steps: Annotated[int | None, typer.Option(min=1, help="Training steps.")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Run folder. By default runs/SOURCE-TARGET.")
    ] = None,
    imitate: Annotated[
        list[str] | None,
        typer.Option(metavar="CODE=FILE", help="Untranslated text of a neighbour of the source."),
    ] = None,
    related: Annotated[
        list[str] | None,
        typer.Option(metavar="CODE=CODE", help="A new language, and a known one to start it from."),
    ] = None,
    lora: Annotated[bool, typer.Option("--lora", help="Train an adapter, in less memory.")] = False,
    valid: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE [FILE]", help="Validation pairs. By default some are held out."),
    ] = None,
    test: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE [FILE]", help="Test pairs. By default some are held out."),
    ] = None,
    sheet: Sheet = None,
    split_seed: Seed = 0,
    encoding: Encoding = "utf-8",
    overrides: Overrides = None,
    device: Device = None,
) -> None:
    """Train or fine-tune a model on your files. Writes a recipe into the run folder and runs it."""
    from hf_lowmt.recipe.quick import SYSTEM, Request, write_recipe
    from hf_lowmt.recipe.quick_text import UserText
    from hf_lowmt.recipe.runner import run_recipe

    settle_libraries()
    source, target = headers = headers_by_code([source, target])
    text = UserText(
        files,
        (source, target),
        headers,
        sheet,
        held_out={"valid": valid or (), "test": test or ()},
        untranslated={
            code: Path(it) for code, it in _by_code("--imitate CODE=FILE", imitate).items()
        },
        encoding=encoding,
        split_seed=split_seed,
    )
    request = Request(
        text, model, max_steps, lora, _by_code("--related CODE=CODE", related), overrides or ()
    )
    out = out or Path("runs", f"{source}-{target}")
    if finished := run_recipe(write_recipe(request, out), out):
        typer.echo(f"{finished.summary}\n\nThe model is in {out / 'systems' / SYSTEM / 'model'}")


@app.command()
def translate(
    model: Annotated[str, typer.Argument(help="A model, adapter or export: a folder or Hub id.")],
    source: Annotated[str | None, typer.Option(metavar="CODE", help="Input language.")] = None,
    target: Annotated[str | None, typer.Option(metavar="CODE", help="Output language.")] = None,
    beams: Annotated[
        int | None, typer.Option(min=1, help="Beam size. By default the model's own.")
    ] = None,
    encoding: Annotated[str, typer.Option(help="Of the input; output is UTF-8.")] = "utf-8",
    to_high: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="A spelling model to rewrite the input with first."),
    ] = None,
    no_to_high: Annotated[
        bool, typer.Option("--no-to-high", help="Skip the spelling model that the model carries.")
    ] = False,
    engine: Annotated[
        Literal["transformers", "ctranslate2"] | None,
        typer.Option(help="By default transformers, or CTranslate2 for an export."),
    ] = None,
    device: Device = None,
    precision: Annotated[
        Literal["fp32", "fp16", "bf16"] | None,
        typer.Option(help="By default half precision on a GPU where that is safe, else fp32."),
    ] = None,
) -> None:
    """Translate standard input: one line out for each line in."""
    from hf_lowmt.corpus.lines import read_lines
    from hf_lowmt.decoding.translator import Translator
    from hf_lowmt.models.hardware import best_device

    settle_libraries()
    if to_high and no_to_high:
        raise InputError("give --to-high or --no-to-high, not both")
    translator = Translator(
        model, to_high=to_high or not no_to_high, engine=engine, precision=precision
    )
    lines = read_lines(sys.stdin.buffer, "standard input", encoding)
    at_a_time = _LINES_ON_CPU if best_device().type == "cpu" else _LINES_ON_GPU
    while chunk := list(islice(lines, at_a_time)):
        translations = translator.translate(
            chunk, source, target, num_beams=beams, progress="translating"
        )
        sys.stdout.buffer.write("".join(f"{line}\n" for line in translations).encode())
        sys.stdout.buffer.flush()


@app.command()
def export(
    model: Annotated[str, typer.Argument(help="A model or an adapter: a folder or a Hub id.")],
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    quantization: Annotated[
        Literal["float32", "float16", "int8"], typer.Option(help="Of the stored weights.")
    ] = "float32",
    check: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Compare the engines on this file's first 100 lines."),
    ] = None,
) -> None:
    """Convert a model to CTranslate2, and check that it still translates the same."""
    from hf_lowmt.corpus.texts import text_lines
    from hf_lowmt.decoding.ctranslate.export import export_model

    settle_libraries()
    lines = list(islice(filter(None, text_lines(check)), _LINES_CHECKED)) if check else []
    for kind, parity in export_model(model, folder, quantization, lines).items():
        typer.echo(f"{kind} against transformers: {parity}")
    typer.echo(f"The export is in {folder}")


def _by_code(usage: str, given: list[str] | None) -> dict[str, str]:
    values: dict[str, str] = {}
    for item in given or ():
        code, _, value = item.partition("=")
        if not value or code in values:
            raise InputError(f"{item}: accepted: {usage}, once for each language")
        values[code] = value
    return values
