"""Writes and reads the store's Parquet files."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from .. import schema
from ..process import load_pyarrow
from .accounting import claim, release
from .backend import Backend, write_file
from .layout import StoredFile, table_name
from .manifest import Segment

# Other columns repeat their values, and go through a dictionary.
_ENCODINGS = dict.fromkeys(
    ("node_id", "start_ns", "start_ps", "time_ns", "slice_id", "parent_id", "from_id", "to_id"),
    "BYTE_STREAM_SPLIT",
)
_WORTH_A_THREAD = 20_000  # rows
_FILES_AT_ONCE = 4  # each mostly waits for the disk or the bucket
_ROW_GROUP_ROWS = 256 * 1024


class Encoder:
    """Makes one file's content of rows as they come, each lot a row group or several.

    A thread of its own encodes one lot while the caller makes the next, so tables are encoded side by side.
    """

    def __init__(self, table: str) -> None:
        columns = schema.arrow_schema(schema.TABLES[table])
        encodings = {column: encoding for column, encoding in _ENCODINGS.items() if column in columns.names}
        self._sink, self._count = pa.BufferOutputStream(), 0
        self._thread = ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None
        self._writer = pq.ParquetWriter(
            self._sink,
            columns,
            compression="zstd",
            use_dictionary=[column for column in columns.names if column not in encodings],
            column_encoding=encodings,
            write_statistics=[schema.TABLES[table].owner_column, *{"track_id"} & {*columns.names}],
            store_schema=False,
            max_rows_per_page=_ROW_GROUP_ROWS,  # a page is compressed alone, and runs resemble each other
            data_page_size=_ROW_GROUP_ROWS * 16,
        )

    def append(self, rows: pa.Table) -> None:
        if rows.num_rows:
            self._wait()
            write = partial(self._writer.write_table, rows.unify_dictionaries(), _ROW_GROUP_ROWS)
            self._count += rows.num_rows
            if rows.num_rows >= _WORTH_A_THREAD and pa.cpu_count() > 1:
                self._writing = self._thread.submit(write)
            else:
                write()

    def _wait(self) -> None:
        if self._writing:
            self._writing.result()

    def finish(self) -> tuple[memoryview, int]:
        """The content, and the number of its rows."""
        self._wait()
        self._thread.shutdown()
        self._writer.close()
        return memoryview(self._sink.getvalue()), self._count


def with_owner(table: str, rows: pa.Table, owner_id: int) -> pa.Table:
    """With the column `run_id` or `graph_id` in front."""
    return rows.add_column(
        0, schema.arrow_schema(schema.TABLES[table]).field(0), pa.repeat(owner_id, rows.num_rows)
    )


def write_segment(backend: Backend, name: str, tables: Mapping[str, Sequence[pa.Table] | Encoder]) -> Segment:
    """One file for each table that has rows; after a failure, none. In the end, `discard` them."""
    if tables:
        claim(backend, name)
    with ThreadPoolExecutor(_FILES_AT_ONCE) as threads:
        try:
            files = threads.map(lambda table: write_pieces(backend, table, name, tables[table]), tables)
            return {table: file for table, file in zip(tables, files, strict=True) if file}
        except BaseException:
            threads.shutdown(cancel_futures=True)  # a second Ctrl-C, during this wait, leaves the claim
            release(backend, name, (table_name(table, name) for table in tables))
            raise


def write_records(backend: Backend, table: str, name: str, records: list[dict[str, Any]]) -> StoredFile:
    load_pyarrow()
    rows = pa.Table.from_pylist(records, schema.arrow_schema(schema.TABLES[table]))
    return write_file(backend, table_name(table, name), _encode(table, [rows])[0])


def write_pieces(
    backend: Backend, table: str, name: str, pieces: Iterable[pa.Table] | Encoder
) -> StoredFile | None:
    """Holds one row group of `pieces` at a time. With no rows there is no file."""
    data, rows = pieces.finish() if isinstance(pieces, Encoder) else _encode(table, _row_groups(pieces))
    return write_file(backend, table_name(table, name), data) if rows else None


def read_pieces(table: str, data: bytes, **wanted: range) -> Iterator[pa.Table]:
    """The rows of a file's content, a slice at a time. Columns added since it was written are NULL.

    With `wanted`, only those whose values lie in these ranges. The file has statistics of their columns.
    """
    columns, stored = schema.arrow_schema(schema.TABLES[table]), pq.read_schema(pa.BufferReader(data)).names
    repeating = [c.name for c in schema.TABLES[table].columns if c.repeats and c.name in stored]
    file = pq.ParquetFile(pa.BufferReader(data), read_dictionary=repeating)

    def may_hold(group: int, name: str) -> bool:
        known = file.metadata.row_group(group).column(file.schema.names.index(name)).statistics
        return bool(known.min < wanted[name].stop and known.max >= wanted[name].start)

    groups = [group for group in range(file.num_row_groups) if all(may_hold(group, name) for name in wanted)]
    for batch in file.iter_batches(row_groups=groups, use_threads=False):
        for name, values in wanted.items():
            batch = batch.filter(
                pc.and_(pc.greater_equal(batch[name], values.start), pc.less(batch[name], values.stop))
            )
        arrays = [batch[c.name] if c.name in stored else pa.nulls(len(batch), c.type) for c in columns]
        yield pa.table(arrays, columns.names).cast(columns)


def _row_groups(pieces: Iterable[pa.Table]) -> Iterator[pa.Table]:
    held, count = [], 0
    for piece in pieces:
        held.append(piece)
        count += piece.num_rows
        while count >= _ROW_GROUP_ROWS:
            rows = pa.concat_tables(held)
            yield rows.slice(0, _ROW_GROUP_ROWS)
            held, count = [rows.slice(_ROW_GROUP_ROWS)], count - _ROW_GROUP_ROWS
    if count:
        yield pa.concat_tables(held)


def _encode(table: str, row_groups: Iterable[pa.Table]) -> tuple[memoryview, int]:
    encoder = Encoder(table)
    for rows in row_groups:
        encoder.append(rows)
    return encoder.finish()
