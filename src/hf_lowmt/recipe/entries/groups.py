"""`group_by`: which directions of a multilingual system share a model."""

from collections.abc import Callable, Sequence

from hf_lowmt.text.languages import Direction, script_of

GROUPINGS: dict[str, Callable[[str], str]] = {"script": script_of, "language": lambda code: code}


def group_of(direction: Direction, among: Sequence[Direction], grouping: str) -> str:
    """By the language that not all directions have in common, and otherwise by the target."""
    common = [code for code in among[0] if all(code in other for other in among)]
    hub = "eng_Latn" if "eng_Latn" in common else next(iter(common), None)
    source, target = direction
    return GROUPINGS[grouping](source if target == hub else target)


def groups_of(directions: Sequence[Direction], grouping: str) -> list[str]:
    return [group_of(direction, directions, grouping) for direction in directions]
