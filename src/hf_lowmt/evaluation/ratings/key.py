"""The key of an export: what each row of each sheet holds, and which systems wrote it."""

import re
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ValidationError, model_validator

from hf_lowmt.errors import InputError
from hf_lowmt.evaluation.ratings.scales import SCALES

KEY_NAME = "key.json"
# An id names its export and rater, so that both are known whatever becomes of the file.
ROW_ID = re.compile(r"r\d+-[0-9a-f]{6}-\d+")


class Item(BaseModel):
    """One distinct translation of one sentence, as the sheets show it."""

    line: int
    source: str
    reference: str | None
    translation: str
    systems: list[str]


class Key(BaseModel):
    version: Literal[1]
    scale: str
    seed: int
    systems: list[str]
    items: list[Item]
    sheets: dict[str, dict[str, int]]
    """For each rater, the ids in the sheet's order, each with its place in `items`."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        places = list(range(len(self.items)))
        if self.scale not in SCALES:
            raise ValueError(f"unknown scale {self.scale!r}")
        if any(sorted(rows.values()) != places for rows in self.sheets.values()):
            raise ValueError("its sheets do not match its items")
        if {name for item in self.items for name in item.systems} != set(self.systems):
            raise ValueError("its systems do not match its items")
        return self

    @classmethod
    def load(cls, path: Path) -> Self:
        accepted = f"give the folder that `ratings export` wrote, or its {KEY_NAME}, first"
        try:
            return cls.model_validate_json(path.read_bytes())
        except OSError as error:
            raise InputError(f"{path}: cannot be read: {error.strerror}; {accepted}") from None
        except ValidationError as error:
            fault = error.errors()[0]
            if fault["loc"] == ("version",) and fault["type"] == "literal_error":
                raise InputError(
                    f"{path} has version {fault['input']!r}, and this release reads 1; "
                    "upgrade hf-lowmt"
                ) from None
            cause = ": ".join([*map(str, fault["loc"]), fault["msg"]])
            raise InputError(f"{path} is no key of rating sheets ({cause}); {accepted}") from None


def row_id(rater: int, export: str, row: int) -> str:
    return f"r{rater}-{export[:6]}-{row:04}"
