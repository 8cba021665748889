"""The `hf-lowmt` command. Heavy imports wait inside the commands, so that `--help` is instant."""

import logging
import os
import sys
from collections.abc import Sequence

import typer

from hf_lowmt.cli import augment, lexicon, models, ratings, results
from hf_lowmt.errors import FirstProcessFailedError, InputError

_BAD_INPUT = 2

app = typer.Typer(
    help="Machine translation for languages with little or no parallel text.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(models.app)
app.add_typer(results.app)
app.add_typer(lexicon.app, name="lexicon")
app.add_typer(augment.app, name="augment")
app.add_typer(ratings.app, name="ratings")


def main(arguments: Sequence[str] | None = None) -> None:
    logger, handler = logging.getLogger("hf_lowmt"), logging.StreamHandler()
    logger.setLevel(logging.INFO if os.environ.get("RANK", "0") == "0" else logging.ERROR)
    logger.addHandler(handler)
    try:
        app(arguments, prog_name="hf-lowmt")
    except InputError as error:
        typer.echo(f"error: {error}", err=True)
        sys.exit(_BAD_INPUT)
    except OSError as error:
        sys.exit(f"error: {error}")
    except FirstProcessFailedError:
        sys.exit(1)
    finally:
        logger.removeHandler(handler)
