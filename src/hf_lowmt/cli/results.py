"""The commands that score translations, report on a run and publish."""

import json
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

from hf_lowmt.cli.options import AsJson, Device, Encoding, taking_several

app = typer.Typer()

_WITHOUT_MODELS = ["bleu", "chrf", "chrf++", "ter", "ribes", "meteor", "f-measure"]

Baseline = Annotated[
    str | None, typer.Option(metavar="SYSTEM", help="What the others are compared with.")
]


@app.command(cls=taking_several("--reference"))
def score(
    hypotheses: Annotated[
        list[str], typer.Argument(metavar="[NAME=]FILE...", help="Translations, a sentence a line.")
    ],
    reference: Annotated[list[Path], typer.Option(metavar="FILE...", help="One or more.")],
    target: Annotated[
        str | None, typer.Option(metavar="CODE", help="By default, the references show the script.")
    ] = None,
    metric: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Repeatable. By default all but comet and bleurt."),
    ] = None,
    source: Annotated[Path | None, typer.Option(metavar="FILE", help="For comet.")] = None,
    baseline: Baseline = None,
    as_json: AsJson = False,
    encoding: Encoding = "utf-8",
    device: Device = None,
) -> None:
    """Score translations, with intervals, and test each system against the first."""
    from hf_lowmt.evaluation.files import score_files
    from hf_lowmt.report.table import file_table

    with _on(device):
        cells = score_files(
            hypotheses,
            reference,
            metric or _WITHOUT_MODELS,
            source=source,
            target=target,
            baseline=baseline,
            encoding=encoding,
        )
    rows = [
        {key: value for key, value in cell.items() if key not in ("test", "seeds")}
        for cell in cells
    ]
    typer.echo(json.dumps(rows, indent=2) if as_json else file_table(cells))


@app.command()
def report(
    folder: Annotated[Path, typer.Argument(metavar="RUN_DIR")], baseline: Baseline = None
) -> None:
    """Write a run's report.html, and its tables as report.md and report.tex."""
    from hf_lowmt.experiment.run import Run
    from hf_lowmt.report.page import write_report

    page = write_report(run := Run(folder, baseline))
    typer.echo(f"{run}\n\nThe report is {page}")


@app.command()
def push(
    path: Annotated[
        Path,
        typer.Argument(help="A run, for its recommended system; a model, lexicon or made corpus."),
    ],
    repository: Annotated[str, typer.Argument(metavar="REPO_ID", help="As OWNER/NAME.")],
    public: Annotated[bool, typer.Option("--public", help="Else a new one is private.")] = False,
    licence: Annotated[
        str | None,
        typer.Option("--licence", "--license", metavar="ID", help="The Hub's, as in cc-by-4.0."),
    ] = None,
    config: Annotated[str | None, typer.Option(metavar="NAME", help="For a corpus.")] = None,
    base_model: Annotated[
        str | None, typer.Option(metavar="REPO_ID", help="Where a local base model is published.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List every file, and send nothing.")
    ] = False,
) -> None:
    """Publish on the Hugging Face Hub, with a card."""
    from hf_lowmt.hub import push as hub

    options: dict[str, Any] = {"licence": licence, "config": config, "base_model": base_model}
    typer.echo(hub.push(path, repository, public=public, dry_run=dry_run, **options))


def _on(device: str | None) -> AbstractContextManager[None]:
    """Without a device, scoring need not wait for torch to load."""
    if device is None:
        return nullcontext()
    from hf_lowmt.models.hardware import using_device

    return using_device(device)
