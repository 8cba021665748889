"""`hf-lowmt ratings`: sheets for people to rate translations in."""

import typer

app = typer.Typer(help="Have people rate translations, blind.", no_args_is_help=True)
