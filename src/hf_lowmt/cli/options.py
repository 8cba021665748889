"""What several commands share."""

import gc
import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from hf_lowmt.errors import InputError

_LANGUAGE = re.compile(r"[a-z]{3}_[A-Z][a-z]{3}(=.*)?")

Encoding = Annotated[str, typer.Option(help="Of the files.")]
DictionaryEncoding = Annotated[str, typer.Option(help="Of the dictionary; ours are UTF-8.")]
Sheet = Annotated[
    str | None, typer.Option(metavar="NAME", help="By default all that have the columns.")
]
Language = Annotated[
    str, typer.Option(metavar="CODE[=HEADER]", help="As in eng_Latn, or eng_Latn=English.")
]
Pairs = Annotated[list[Path], typer.Argument(help="A table, or a text file for each language.")]
Seed = Annotated[int, typer.Option(help="The same seed gives the same result.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, not a table.")]


def _use_device(context: typer.Context, name: str | None) -> str | None:
    """Before the command imports anything that would start CUDA."""
    if name is not None:
        from hf_lowmt.models.hardware import using_device

        context.with_resource(using_device(name))
    return name


Device = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", callback=_use_device, help="cpu, cuda, cuda:1 or mps. By default a GPU."
    ),
]


class SeveralValues(TyperCommand):
    """Lets an option whose metavar ends in `...` or `[FILE]` take more values: `--test A B`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        options: list[Any] = [it for it in self.params if it.opts[0].startswith("--")]
        metavars = {it.opts[0]: it.metavar or "" for it in options if not it.is_flag}
        spelt_out, option, has_files, doubtful = list[str](), "", False, 0
        for argument in args:
            metavar = metavars.get(option, "")
            if spelt_out and spelt_out[-1] in metavars:
                pass
            elif argument.startswith("-"):
                option = argument.partition("=")[0]
            elif metavar.endswith("[FILE]"):
                spelt_out.append(option)
                option = ""
            elif not metavar.endswith("..."):
                has_files = True
            elif has_files or (metavar.startswith("CODE") and _LANGUAGE.fullmatch(argument)):
                spelt_out.append(option)
            else:
                doubtful += not metavar.startswith("CODE")
            spelt_out.append(argument)
        if doubtful and (has_files or doubtful > 1):
            raise InputError("the files and those of an option run together; put the options last")
        return super().parse_args(ctx, spelt_out)


def given(**options: Any) -> dict[str, Any]:
    """Those that the user set, so that each default stands only in the library."""
    return {name: value for name, value in options.items() if value is not None}


def lines_in(files: Iterable[Path], encoding: str) -> Iterator[str]:
    """Of one file after the other. A missing file is found before any is read."""
    from hf_lowmt.corpus.texts import text_lines

    return chain.from_iterable([text_lines(file, encoding) for file in files])


def headers_by_code(given: Iterable[str]) -> dict[str, str | None]:
    """From arguments of the form `CODE` or `CODE=HEADER`."""
    from hf_lowmt.text.languages import check_codes

    parts = [argument.partition("=") for argument in given]
    check_codes(code for code, _, _ in parts)
    return {code: header or None for code, _, header in parts}


@cache
def settle_libraries() -> None:
    """For a command that has imported torch and transformers."""
    from transformers.utils.logging import disable_progress_bar

    # transformers draws a bar for every load and save, which breaks up ours.
    disable_progress_bar()
    # Trainer collects garbage at every start, which would walk all of their objects.
    gc.freeze()
