"""An SQLite export of Nsight Systems: how it is opened, and what it says of the job that it recorded.

It also holds the job's environment, command line and output. No query here or in its reader selects those.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import ProfileError
from ..schema.collectives import communicates
from .headers import YEAR_2010_MICROS, Content, File, Header

if TYPE_CHECKING:
    import sqlite3

KERNELS = "CUPTI_ACTIVITY_KIND_KERNEL"
RANGES = "NVTX_EVENTS"
SQLITE_MARK = b"SQLite format 3\0"
THREAD_BITS = 24  # a `globalTid` or `globalPid` without these is the process

_OWN_TABLES = ("CUPTI_ACTIVITY_KIND_", "TARGET_INFO_", RANGES)
_OWN_DEFINITIONS = [f"CREATE TABLE {start}".encode() for start in _OWN_TABLES]
_SCHEMA_BYTES = 1 << 20  # an export defines its first tables within 50 kB


class Export:
    """A table exists only if it was used, and each release of Nsight Systems adds columns."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        stored = "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0"  # no view is ever run
        self.tables = {str(name) for (name,) in connection.execute(stored)}

    def has(self, table: str, *columns: str) -> bool:
        listed = "SELECT name FROM pragma_table_info(?)"
        return table in self.tables and {*columns} <= {
            n for (n,) in self._connection.execute(listed, [table])
        }

    def column(self, table: str, name: str) -> str:
        """For a column that some releases lack."""
        return name if self.has(table, name) else "NULL"

    def select(self, columns: str, table: str, where: str = "1", *values: int) -> Iterator[Any]:
        """No rows if there is no such table."""
        query = f"SELECT {columns} FROM {table} WHERE {where}"
        return self._connection.execute(query, values) if table in self.tables else iter(())

    def text(self, number: int) -> str:
        return next(self.select("CAST(value AS TEXT)", "StringIds", "id = ?", number), [""])[0] or ""

    def epoch_ns(self) -> int:
        """The wall clock at the export's time 0; or 0."""
        (epoch,) = next(self.select(whole("utcEpochNs"), "TARGET_INFO_SESSION_START_TIME"), [0])
        return int(epoch) if YEAR_2010_MICROS < epoch // 1000 < 2 * YEAR_2010_MICROS else 0

    def kernel_names(self) -> set[str]:
        return {self.text(number) for (number,) in self.select(f"DISTINCT {whole('shortName')}", KERNELS)}


def whole(expression: str) -> str:
    """SQL for a whole number, -1 for NULL. SQLite lets any column hold anything."""
    return f"ifnull(CAST({expression} AS INTEGER), -1)"


def process_of(column: str) -> str:
    """SQL for the process in a `globalPid` or a `globalTid`."""
    return whole(f"{column} >> {THREAD_BITS}")


def in_process(column: str) -> str:
    return f"{process_of(column)} = ?"


@contextmanager
def opened(file: File) -> Iterator[Export]:
    """`immutable` makes SQLite take no lock and write no journal beside the file."""
    import sqlite3

    with file.on_disk() as path:
        try:
            address = f"{Path(path).absolute().as_uri()}?mode=ro&immutable=1"
            with closing(sqlite3.connect(address, uri=True)) as connection:
                connection.text_factory = lambda data: data.decode(errors="replace")
                connection.executescript("PRAGMA trusted_schema = OFF; PRAGMA cell_size_check = ON")
                yield Export(connection)
        except (sqlite3.Error, UnicodeDecodeError) as error:  # the second: of a message that quotes damage
            cause = f"it is an SQLite database that is damaged, cut off or edited ({error})"
            raise ProfileError(file.path, f"{cause}; copy or export it again") from None


def is_export(file: File) -> bool:
    """As against any other database. A damaged one goes by its tables' definitions, or else by its suffix,
    and is refused when it is read.
    """
    try:
        with opened(file) as export:
            return "StringIds" in export.tables and any(t.startswith(_OWN_TABLES) for t in export.tables)
    except ProfileError:
        start = b""
        with suppress(ProfileError), file.open() as stream:  # a compressed file may be cut off, too
            while len(start) < _SCHEMA_BYTES and (page := stream.read(4096)):
                start += page
        is_defined = any(each in start for each in _OWN_DEFINITIONS)
        return is_defined or "sqlite" in file.path.rpartition("/")[2].split(".")[1:]


def header(content: Content) -> Header:
    """Exports are the ranks of one job only if they have collectives, or ran alike at once in one folder."""
    with opened(content.file) as export:
        has_kernels = any(export.select("1", KERNELS))
        table, process = (KERNELS, "globalPid") if has_kernels else (RANGES, "globalTid")
        columns = f"{whole('min(start)')}, {whole('max(end)')}, {process_of(f'min({process})')}"
        start, end, pid = next(export.select(columns, table), (-1, -1, -1))
        (host,) = next(export.select("value", "TARGET_INFO_SYSTEM_ENV", "name = 'Hostname'"), ["localhost"])
        epoch, has_peers = export.epoch_ns(), any(map(communicates, export.kernel_names()))
    times = [(epoch + time) // 1000 if epoch and 0 <= start <= end < 2**60 else None for time in (start, end)]
    return Header(f"{host}:{pid}", str(host), times[0], times[1], world_size=None if has_peers else 0)


def kernel_names(content: Content) -> set[str]:
    with opened(content.file) as export:
        return export.kernel_names()
