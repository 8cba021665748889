"""`hf-lowmt ratings`: sheets for people to rate translations in."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from hf_lowmt.cli.options import AsJson, Encoding, Seed

app = typer.Typer(help="Have people rate translations, blind.", no_args_is_help=True)


@app.command()
def export(
    files: Annotated[
        list[str], typer.Argument(metavar="[NAME=]FILE...", help="Each system's translations.")
    ],
    source: Annotated[Path, typer.Option(metavar="FILE", help="What was translated.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the sheets and their key.")],
    reference: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Good translations, to show the raters.")
    ] = None,
    scale: Literal["xsts", "adequacy-fluency"] = "xsts",
    raters: Annotated[int, typer.Option(help="Each gets a workbook.")] = 2,
    sentences: Annotated[int, typer.Option(help="At most so many are sampled.")] = 100,
    seed: Seed = 0,
    encoding: Encoding = "utf-8",
) -> None:
    """Write a blind, shuffled workbook for each rater, and a key to keep from them."""
    from hf_lowmt.evaluation.names import named_files
    from hf_lowmt.evaluation.ratings.export import export_sheets
    from hf_lowmt.evaluation.ratings.key import KEY_NAME

    key = export_sheets(
        named_files(files),
        source,
        out,
        reference=reference,
        scale=scale,
        raters=raters,
        sentences=sentences,
        seed=seed,
        encoding=encoding,
    )
    typer.echo(
        f"{out} has {raters} workbook(s), each with the {len(key.items):,} distinct translations "
        f"of {len({item.line for item in key.items}):,} sentences.\n"
        f"Give each rater one. Keep {out / KEY_NAME} from them: it names the systems."
    )


@app.command()
def read(
    key: Annotated[Path, typer.Argument(help="The folder of an export, or its key.json.")],
    sheets: Annotated[
        list[Path] | None,
        typer.Argument(help="Filled sheets, or folders of them. Default: those beside the key."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Give each system's mean rating, and the agreement between the raters."""
    from hf_lowmt.evaluation.ratings.key import KEY_NAME, Key
    from hf_lowmt.evaluation.ratings.reading import read_sheets, sheets_in
    from hf_lowmt.evaluation.ratings.summary import summarize

    loaded = Key.load(key := key / KEY_NAME if key.is_dir() else key)
    places = sheets or [key.parent]
    files = [file for place in places for file in (sheets_in(place) if place.is_dir() else [place])]
    summary = summarize(loaded, read_sheets(loaded, files))
    typer.echo(json.dumps(summary.as_dict(), indent=2) if as_json else summary)
