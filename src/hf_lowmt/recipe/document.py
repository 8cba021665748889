"""YAML as plain data that remembers where each value was written."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml
from pydantic_core import PydanticSerializationError, to_jsonable_python

from hf_lowmt.errors import InputError
from hf_lowmt.settings import Place

MAX_BYTES, MAX_VALUES, MAX_DEPTH = 1_000_000, 100_000, 30


@dataclass
class Document:
    path: Path
    data: Any = None
    origins: dict[Place, str] = field(default_factory=dict)


def read_document(path: Path) -> Document:
    try:
        with path.open("rb") as file:
            text = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: the recipe cannot be read: {error.strerror}") from None
    if len(text) > MAX_BYTES:
        raise InputError(f"{path}: over {MAX_BYTES:,} bytes, which is no recipe")
    document = parse_document(text, path)
    document.origins[()] = str(path)
    if not isinstance(document.data, dict):
        raise InputError(f"{path}: not a recipe; accepted: a YAML mapping of corpora and systems")
    return document


def parse_document(text: str | bytes, path: Path) -> Document:
    document = Document(path)
    try:
        loader = yaml.SafeLoader(text)
        if root := loader.get_single_node():
            document.data = _construct(loader, root, (), document)
    except InputError:
        raise
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        cause = ", ".join(filter(None, [error.context, error.problem]))
        hint = "; put a value with ${...} in quotes" if "flow" in cause else ""
        raise InputError(f"{path}{line}: not valid YAML: {cause}{hint}") from None
    except RecursionError:
        raise _too_large(path) from None
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{path}: not valid YAML: {str(error).splitlines()[0]}") from None
    return document


def plain(value: Any) -> Any:
    """A copy of Python's values as YAML would give them: a path as text, a tuple as a list."""
    try:
        return to_jsonable_python(value)
    except PydanticSerializationError as error:
        raise InputError(f"a recipe holds text, numbers, lists and mappings: {error}") from None


def _construct(loader: yaml.SafeLoader, node: yaml.Node, place: Place, document: Document) -> Any:
    """Unlike `safe_load`, refuses a repeated key and keeps a key such as `no` as text."""
    if len(place) > MAX_DEPTH or len(document.origins) > MAX_VALUES:
        raise _too_large(document.path)

    def child(step: str | int, start: yaml.Node, value: yaml.Node) -> Any:
        document.origins[*place, step] = f"{document.path}, line {start.start_mark.line + 1}"
        return _construct(loader, value, (*place, step), document)

    if isinstance(node, yaml.SequenceNode):
        return [child(number, item, item) for number, item in enumerate(node.value)]
    if isinstance(node, yaml.MappingNode):
        entries = {}
        for key, value in node.value:
            where = f"{document.path}, line {key.start_mark.line + 1}"
            if not isinstance(key, yaml.ScalarNode):
                raise InputError(f"{where}: a key must be a name, not a list or a mapping")
            if key.value in entries:
                raise InputError(f"{where}: the key {key.value!r} is given twice; keep one")
            entries[key.value] = child(key.value, key, value)
        return entries
    # YAML 1.1 would read the ratio 1:4 as the number 64.
    is_ratio = ":" in node.value and node.tag.endswith((":int", ":float"))
    return node.value if is_ratio else loader.construct_object(node)


def _too_large(path: Path) -> InputError:
    return InputError(
        f"{path}: more than {MAX_VALUES:,} values or {MAX_DEPTH} levels, counting aliases; reuse "
        "settings with `like` and `extends`"
    )
