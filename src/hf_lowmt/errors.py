"""The errors that end a command, and the wording that their messages share."""

import math
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from numbers import Integral, Real
from os import PathLike


class InputError(ValueError):
    """A fault that the user can mend. The command line prints the message and exits with 2."""


class FirstProcessFailedError(Exception):
    """Ends the other processes of a run. The first has said why."""


def is_out_of_space(error: BaseException) -> bool:
    # torch, safetensors and tokenizers raise errors of their own, which only say so in words.
    signs = (
        "No space left",
        "quota exceeded",
        "File too large",
        "file write failed",
        "unexpected pos",
    )
    return any(sign in str(error) for sign in signs)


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
    if isinstance(lines, PathLike):
        raise InputError(f"{name} is a path; {accepted}")
    for line in lines:
        if not (line is None or isinstance(line, str)):
            raise InputError(f"{name} holds a {type(line).__name__}; {accepted}")
        yield line or ""


def checked_count(name: str, count: int, most: float = math.inf) -> int:
    if not (isinstance(count, Integral) and 1 <= count <= most):
        limit = "or more" if most == math.inf else f"to {most}"
        raise InputError(f"{name} is {count!r}; accepted: a whole number, 1 {limit}")
    return int(count)


def checked_share(name: str, share: float) -> float:
    if not (isinstance(share, Real) and 0 <= share <= 1):
        raise InputError(f"{name} is {share!r}; accepted: a share between 0 and 1")
    return float(share)


def checked_seed(seed: int) -> int:
    # CTranslate2 reads 2**32 - 1 as "no seed".
    if not (isinstance(seed, Integral) and 0 <= seed < 2**32 - 1):
        raise InputError(f"seed is {seed!r}; accepted: a whole number from 0 to {2**32 - 2}")
    return int(seed)
