"""The similarity of languages as a table and as a heat map."""

from itertools import chain, count
from os.path import lexists
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure
from tabulate import tabulate

from hf_lowmt.errors import InputError, unknown
from hf_lowmt.evaluation.similarity import Similarities

_FORMATS = (".png", ".svg", ".pdf")
_DARK_FROM = 60


def similarity_table(similarities: Similarities) -> str:
    rows = [
        [name, *row.values(), max((other for other in row if other != name), key=row.__getitem__)]
        for name, row in similarities.items()
    ]
    headers = ["LCS %", *similarities, "closest"]
    return tabulate(rows, headers, "github", floatfmt=".1f", disable_numparse=[0, len(headers) - 1])


def heat_map_file(given: Path | None) -> Path:
    """A new file: the one given, or else the first free one of runs/similarity.png, -2.png..."""
    if given is None:
        names = chain(["similarity.png"], (f"similarity-{number}.png" for number in count(2)))
        return next(file for name in names if not lexists(file := Path("runs", name)))
    if given.suffix.lower() not in _FORMATS:
        raise InputError(f"{given}: {unknown('picture format', given.suffix, _FORMATS)}")
    if lexists(given):
        raise InputError(f"{given} exists; give --heat-map a new file")
    return given


def save_heat_map(similarities: Similarities, path: Path) -> None:
    names, rows = list(similarities), [list(row.values()) for row in similarities.values()]
    # A file name with $ in it is not a formula.
    with rc_context({"text.parse_math": False}):
        side = 2.5 + 0.5 * len(names)
        figure = Figure(figsize=(side + 1, side), layout="constrained")
        axes = figure.subplots()
        figure.colorbar(axes.imshow(rows, cmap="Blues", vmin=0, vmax=100), shrink=0.8)
        axes.set_title("Longest common subsequence, %")
        axes.set_xticks(range(len(names)), names, rotation=45, ha="right")
        axes.set_yticks(range(len(names)), names)
        for y, row in enumerate(rows):
            for x, value in enumerate(row):
                colour = "white" if value >= _DARK_FROM else "black"
                axes.text(x, y, f"{value:.0f}", ha="center", va="center", color=colour)
        path.parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(path, dpi=150)
