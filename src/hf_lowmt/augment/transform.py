"""The base of the transforms: everything between `datasets.map` and a list of strings."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from numbers import Real
from typing import Any, ClassVar, Self, TypeVar

import pandas as pd
import pyarrow as pa
import xxhash

from hf_lowmt.errors import InputError, unknown

T = TypeVar("T")


class Transform(ABC):
    """Rewrites one text column, for `Dataset.map` with or without `batched` and `num_proc`.

    A row's result depends on the settings, the seed, the epoch and the row's text, and on nothing
    else. Subclasses implement `rewrite` and draw all randomness from `key_of`.
    """

    version: ClassVar[int]
    """Raise it when the output changes: it is part of every cache key."""

    def __init__(self, *, column: str, output_column: str | None = None, seed: int = 0) -> None:
        self.column = column
        self.output_column = output_column or column
        self.seed = seed
        self.epoch = 0

    @abstractmethod
    def rewrite(self, texts: Sequence[str]) -> list[str]:
        """One text out for each text in."""

    def for_epoch(self, epoch: int) -> Self:
        """The same transform, with the noise of another pass over the corpus."""
        other = copy.copy(self)
        other.epoch = epoch
        return other

    def key_of(self, text: str) -> int:
        """64 random bits that belong to this text, seed, epoch and kind of transform."""
        return xxhash.xxh3_64_intdigest(text.encode("utf-8", "surrogatepass"), self._salt)

    def __call__(self, rows: Any, *_indices_or_rank: object) -> Any:
        if isinstance(rows, pa.Table):
            for name, cells in self(rows.to_pydict()).items():
                at = rows.schema.get_field_index(name)
                array = pa.array(cells)
                rows = (
                    rows.append_column(name, array) if at < 0 else rows.set_column(at, name, array)
                )
            return rows
        if isinstance(rows, pd.DataFrame):
            plain = rows.astype(object).where(rows.notna(), None)
            return rows.assign(**self(plain.to_dict("list")))
        if not isinstance(rows, Mapping):
            raise InputError(
                f"a transform takes a row or a batch, as in {{{self.column!r}: TEXT}}, not a "
                f"{type(rows).__name__}; with `map`, leave out input_columns"
            )
        return self._changed_columns(rows)

    def _changed_columns(self, rows: Mapping[str, Any]) -> dict[str, Any]:
        name, field = _locate(self.column, rows)
        if name not in rows:
            raise InputError(unknown("column", self.column, rows))
        is_batch = hasattr(rows[name], "__len__") and not isinstance(rows[name], str | Mapping)

        def cells_of(column: str) -> list[Any]:
            return list(rows[column]) if is_batch else [rows[column]]

        texts = [self._text_in(cell, field) for cell in cells_of(name)]
        rewritten = iter(self.rewrite([text for text in texts if text is not None]))
        cells: list[Any] = [None if text is None else next(rewritten) for text in texts]
        name, field = _locate(self.output_column, rows)
        if field is not None:
            cells = [
                None if group is None else {**group, field: text}
                for group, text in zip(cells_of(name), cells, strict=True)
            ]
        return {name: cells if is_batch else cells[0]}

    def _text_in(self, cell: Any, field: str | None) -> str | None:
        if field is not None and isinstance(cell, Mapping):
            if field not in cell:
                raise InputError(f"{self.column}: {unknown('field', field, cell)}")
            cell = cell[field]
        elif field is not None and cell is not None:
            raise InputError(f"{self.column}: the column holds no fields; leave out .{field}")
        if cell is None or isinstance(cell, str):
            return cell
        fields = [f"{self.column}.{key}" for key in cell] if isinstance(cell, Mapping) else []
        raise InputError(
            f"column {self.column!r} holds {type(cell).__name__}, not text; accepted: "
            f"{', '.join(fields) or 'a column of strings'}"
        )

    @property
    def _salt(self) -> int:
        return xxhash.xxh3_64_intdigest(f"{type(self).__name__} {self.seed} {self.epoch}".encode())

    def __getstate__(self) -> dict[str, Any]:
        # `map` keys its cache on this state: it must hold the version and nothing filled by use.
        state = {
            name: value
            for name, value in sorted(vars(self).items())
            if not isinstance(getattr(type(self), name, None), cached_property)
        }
        return {**state, "version": self.version}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({name: value for name, value in state.items() if name != "version"})


def one_or_several(kind: type[T], given: object, refusal: str) -> list[T]:
    """An argument that is one lexicon, an iterable of them, or a mapping to them."""
    if isinstance(given, kind):
        return [given]
    given = given.values() if isinstance(given, Mapping) else given
    found = list(given) if isinstance(given, Iterable) else []
    if not (found and all(isinstance(it, kind) for it in found)):
        raise InputError(refusal)
    return found


def checked_share(name: str, share: float) -> float:
    if not (isinstance(share, Real) and 0 <= share <= 1):
        raise InputError(f"{name} is {share!r}; accepted: a share between 0 and 1")
    return float(share)


def _locate(column: str, rows: Mapping[str, Any]) -> tuple[str, str | None]:
    """Split `translation.es` into a column and a field, unless it names a column as it is."""
    name, dot, field = column.partition(".")
    return (name, field) if dot and column not in rows and name in rows else (column, None)
