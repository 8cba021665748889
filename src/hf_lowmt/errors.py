"""The errors that end a command, and the wording that their messages share."""

from collections.abc import Iterable, Iterator
from difflib import get_close_matches


class InputError(ValueError):
    """A fault that the user can mend. The command line prints the message and exits with 2."""


class FirstProcessFailedError(Exception):
    """Ends the other processes of a run. The first has said why."""


def unknown(what: str, given: object, accepted: Iterable[str]) -> str:
    """Say that `given` is no known `what`, with the nearest choice and all accepted ones."""
    choices = list(accepted)
    nearest = get_close_matches(str(given).lower(), choices, n=1)
    hint = f" (did you mean {nearest[0]!r}?)" if nearest else ""
    return f"unknown {what} {given!r}{hint}; accepted: {', '.join(choices) or 'none is defined'}"


def checked_lines(name: str, lines: Iterable[str | None]) -> Iterator[str]:
    """An argument that should hold sentences. A missing cell reads as an empty line."""
    accepted = "accepted: an iterable of sentences, such as a list or one column of a dataset"
    if isinstance(lines, str):
        raise InputError(f"{name} is a single string; {accepted}")
    for line in lines:
        if not (line is None or isinstance(line, str)):
            raise InputError(f"{name} holds a {type(line).__name__}; {accepted}")
        yield line or ""
