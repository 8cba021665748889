"""Parquet, without its lists, bytes and dates. Nested names are joined: `translation.en`."""

import pyarrow as pa
import pyarrow.parquet as pq

from hf_lowmt.corpus.formats import Records
from hf_lowmt.corpus.formats.workbook import text_of
from hf_lowmt.corpus.packing import File, check_packing
from hf_lowmt.errors import InputError

_BATCH_ROWS = 1_000


def parquet_records(file: File) -> Records:
    with file.open_to_seek() as stream:
        try:
            stored = pq.ParquetFile(stream)
            names = [column.path for column in stored.schema if _is_cell(column)]
            done = size = 0
            for batch in stored.iter_batches(_BATCH_ROWS, columns=names, use_threads=False):
                check_packing(file, size := size + batch.nbytes, file.packed_size)
                table = pa.Table.from_batches([batch])
                while any(map(pa.types.is_struct, table.schema.types)):
                    table = table.flatten()
                dates = [
                    column.name for column in table.schema if pa.types.is_temporal(column.type)
                ]
                for row in table.drop_columns(dates).to_pylist():
                    done += 1
                    yield done, {name: text_of(value).strip() for name, value in row.items()}
        except InputError:
            raise
        except (pa.ArrowException, ValueError) as error:
            raise InputError(f"{file}: cannot be read as parquet: {error}") from None


def _is_cell(column: pq.ColumnSchema) -> bool:
    is_bytes = "BYTE_ARRAY" in column.physical_type and column.logical_type.type == "NONE"
    return not (is_bytes or column.max_repetition_level)
