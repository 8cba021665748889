"""Text in whatever `datasets.map` hands over: a row, a batch, an Arrow table or a data frame."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
import pyarrow as pa

from hf_lowmt.errors import InputError, unknown

Columns = Mapping[str, Any]


def as_columns(rows: Any, example: str) -> Columns:
    if isinstance(rows, Mapping):
        return rows
    if isinstance(rows, pa.Table):
        return dict(rows.to_pydict())
    if isinstance(rows, pd.DataFrame):
        return dict(rows.astype(object).where(rows.notna(), None).to_dict("list"))
    raise InputError(
        f"a transform takes a row or a batch, as in {{{example!r}: TEXT}}, not a "
        f"{type(rows).__name__}; with `map`, leave out input_columns"
    )


def in_form_of(rows: Any, changed: Columns) -> Any:
    """What `map` takes back: a table with the changed columns, or else those alone."""
    if isinstance(rows, pa.Table):
        for name, cells in changed.items():
            at, array = rows.schema.get_field_index(name), pa.array(cells)
            rows = rows.append_column(name, array) if at < 0 else rows.set_column(at, name, array)
        return rows
    return rows.assign(**changed) if isinstance(rows, pd.DataFrame) else changed


def rows_at(rows: Any, places: Sequence[int]) -> Any:
    if isinstance(rows, pa.Table):
        return rows.take(pa.array(places, pa.int64()))
    if isinstance(rows, pd.DataFrame):
        return rows.iloc[places].reset_index(drop=True)
    return {name: [cells[at] for at in places] for name, cells in rows.items()}


def is_batch(columns: Columns, column: str) -> bool:
    name, _ = _locate(column, columns)
    if name not in columns:
        raise InputError(unknown("column", column, columns))
    cells = columns[name]
    return not isinstance(cells, (str, Mapping)) and hasattr(cells, "__len__")


def texts_in(columns: Columns, column: str, *, batched: bool) -> list[str | None]:
    name, field = _locate(column, columns)
    cells = _cells(columns[name], batched)
    if field is None and set(map(type, cells)) == {str}:
        return cells
    return [_text_in(cell, column, field) for cell in cells]


def holding(
    columns: Columns, column: str, texts: Sequence[Any], *, batched: bool
) -> dict[str, Any]:
    """The column that has these texts under the name `column`."""
    name, field = _locate(column, columns)
    cells: list[Any] = list(texts)
    if field is not None:
        cells = [
            None if group is None else {**group, field: text}
            for group, text in zip(_cells(columns[name], batched), texts, strict=True)
        ]
    return {name: cells if batched else cells[0]}


def _cells(column: Any, batched: bool) -> list[Any]:
    return list(column) if batched else [column]


def _text_in(cell: Any, column: str, field: str | None) -> str | None:
    if field is not None and isinstance(cell, Mapping):
        if field not in cell:
            raise InputError(f"{column}: {unknown('field', field, cell)}")
        cell = cell[field]
    elif field is not None and cell is not None:
        raise InputError(f"{column}: the column holds no fields; leave out .{field}")
    if cell is None or isinstance(cell, str):
        return cell
    fields = [f"{column}.{key}" for key in cell] if isinstance(cell, Mapping) else []
    raise InputError(
        f"column {column!r} holds {type(cell).__name__}, not text; accepted: "
        f"{', '.join(fields) or 'a column of strings'}"
    )


def _locate(column: str, columns: Columns) -> tuple[str, str | None]:
    """Split `translation.es` into a column and a field, unless it names a column as it is."""
    name, dot, field = column.partition(".")
    return (name, field) if dot and column not in columns and name in columns else (column, None)
