"""Writes and reads the store's Parquet files."""

from __future__ import annotations

import uuid
from collections.abc import Mapping, Sequence

import pyarrow as pa
import pyarrow.parquet as pq
import xxhash

from .. import schema
from ..errors import StoreError
from .backend import Backend
from .manifest import Segment, StoredFile

DATA_FOLDER = "data"

# Other columns repeat their values, and go through a dictionary.
_ENCODINGS = {
    "node_id": "DELTA_BINARY_PACKED",
    "start_ns": "BYTE_STREAM_SPLIT",
    "time_ns": "BYTE_STREAM_SPLIT",
}
_ROW_GROUP_ROWS = 256 * 1024


def new_name() -> str:
    return uuid.uuid4().hex


def write_segment(backend: Backend, name: str, tables: Mapping[str, Sequence[pa.Table]]) -> Segment:
    """One file for each table that has rows."""
    joined = {table: pa.concat_tables(pieces) for table, pieces in tables.items() if pieces}
    return {table: write_table(backend, table, name, rows) for table, rows in joined.items() if rows.num_rows}


def write_table(backend: Backend, table: str, name: str, rows: pa.Table) -> StoredFile:
    encodings = {column: encoding for column, encoding in _ENCODINGS.items() if column in rows.column_names}
    sink = pa.BufferOutputStream()
    pq.write_table(
        rows.unify_dictionaries(),
        sink,
        compression="zstd",
        use_dictionary=[column for column in rows.column_names if column not in encodings],
        column_encoding=encodings,
        write_statistics=[schema.TABLES[table].owner_column],
        row_group_size=_ROW_GROUP_ROWS,
        store_schema=False,
    )
    data = memoryview(sink.getvalue())
    file = StoredFile(f"{DATA_FOLDER}/{table}/{name}.parquet", len(data), xxhash.xxh3_64_hexdigest(data))
    backend.write(file.path, data)
    return file


def read_table(backend: Backend, table: str, file: StoredFile) -> pa.Table:
    """The file's rows, after checking its checksum."""
    try:
        data = backend.read(file.path)
    except FileNotFoundError:
        raise StoreError(f"{backend.location}/{file.path} is missing; run `tfprof-etl verify`") from None
    if xxhash.xxh3_64_hexdigest(data) != file.xxh3:
        raise StoreError(f"{backend.location}/{file.path} is damaged; run `tfprof-etl verify`")
    rows = pq.ParquetFile(pa.BufferReader(data)).read(use_threads=False)
    return rows.cast(schema.arrow_schema(schema.TABLES[table]))
