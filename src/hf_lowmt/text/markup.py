"""Users' text written into Markdown, LaTeX or a table, such that it stays text."""

import re

# An underscore inside a word, as in spa_Latn, marks nothing.
_MARKDOWN = re.compile(r"[\\`*\[\]#~$!]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|^\d+(?=[.)] )")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
# A spreadsheet would run such a cell as a formula. An apostrophe before it keeps it text.
_FORMULA = re.compile(r"'*[=+\-@]")
_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]-*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


def markdown_text(text: object, *, in_table: bool = True) -> str:
    escaped = _MARKDOWN.sub(_escaped, " ".join(str(text).split())).translate(_ENTITIES)
    return escaped.replace("|", r"\|") if in_table else escaped


def _escaped(found: re.Match[str]) -> str:
    return f"{found[0]}\\" if found[0].isdigit() else f"\\{found[0]}"


def latex_text(text: str) -> str:
    return " ".join(text.split()).translate(_LATEX)


def cell_text(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def text_of_cell(cell: str) -> str:
    """Undoes `cell_text`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
