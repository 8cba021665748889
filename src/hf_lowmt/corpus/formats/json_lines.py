"""JSON Lines: an object a line. Nested keys are joined, as in `translation.en`."""

import json
from collections.abc import Iterator
from typing import Any

from hf_lowmt.corpus.formats import Records
from hf_lowmt.corpus.lines import file_lines
from hf_lowmt.corpus.packing import File
from hf_lowmt.errors import InputError

_ACCEPTED = 'accepted: one object on each line, as in {"en": "Yes", "es": "Sí"}'
# Numbers stay as they are typed.
_parse = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str).decode


def json_records(file: File, encoding: str) -> Records:
    for number, line in enumerate(file_lines(file, encoding), 1):
        if not line:
            continue
        try:
            if not line.startswith("{"):
                raise ValueError("a JSON array" if line.startswith("[") else "no JSON object")
            record = dict(_cells(_parse(line), ""))
            if "\\u" in line:
                "".join(filter(None, record.values())).encode()  # Half an emoji is no text.
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", None) or getattr(error, "reason", error)
            raise InputError(f"{file}, line {number}: {cause}; {_ACCEPTED}") from None
        yield number, record


def _cells(record: dict[str, Any], prefix: str) -> Iterator[tuple[str, str | None]]:
    for key, value in record.items():
        if isinstance(value, str):
            yield prefix + key, value.strip()
        elif isinstance(value, dict):
            yield from _cells(value, f"{prefix}{key}.")
        elif isinstance(value, list):
            yield prefix + key, None
        else:
            yield prefix + key, "" if value is None else json.dumps(value)
