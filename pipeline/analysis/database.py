"""A DuckDB connection on one version of a store, which runs the files of sql/."""

from __future__ import annotations

import glob
import json
import os
import re
import tempfile
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol

import duckdb

from .. import masking, schema
from ..errors import QueryError
from ..formats import TRAITS
from ..schema.collectives import FOR_SQL
from ..schema.libraries import LIBRARY_PATH
from .options import VIEWS
from .result import Result, Row
from .scripts import Script, maker, scripts

if TYPE_CHECKING:
    import pyarrow as pa

# What a user's SQL may name. query.py works out the derived tables.
DERIVED_TABLES = (
    *(f"{view}_view" for view in VIEWS),
    "step_account",
    "each_step_account",
    "critical_path",
    "idle_gaps",
    "what_if",
)
TABLES = (*schema.TABLES, schema.FINDINGS.name, "files", *DERIVED_TABLES)
ABOUT_TABLES = {"show", "show_tables", "information_schema", "duckdb_views", "duckdb_columns"}

_CONFIG: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
}
_ENGINE = os.urandom(8).hex()
_OWNERS = ("run", "graph")
# A view with a table's columns alone, so that `SHOW TABLES` fetches and checks no file.
_UNREAD = "error('write the name of each table in the query')"
_NO_SUCH_TABLE = re.compile(r"Catalog Error: Table with name (.+) does not exist")
_parsed: dict[str, list[duckdb.Statement]] = {}  # by a script's text; they serve any connection


class Source(Protocol):
    def paths(self, table: str, segments: Collection[str] | None = None) -> list[str]:
        """Local files that have passed their checksums."""

    def listing(self) -> list[tuple[str, str, int]]: ...


class Database:
    """The store's tables appear as views when a query first names them. Only then are their files read."""

    def __init__(self, source: Source, *, alone: bool = False) -> None:
        """Those that are open at once share an engine, unless `alone`: a user's SQL may change anything."""
        engine = os.urandom(8).hex() if alone else f"{_ENGINE}-{os.getpid()}"
        spill = os.path.join(tempfile.gettempdir(), f"tfprof-etl-{engine}")
        self.connection = duckdb.connect(f":memory:{spill}", config=_CONFIG | {"temp_directory": spill})
        self.connection.execute("SET enable_progress_bar = false; SET parquet_metadata_cache = true")
        self._source = source
        self._segments: Collection[str] | None = None
        self._ids: dict[str, list[int]] | None = None  # of the runs and the graphs in view
        self.kind: str | None = None  # of the steps that figures are of; None for each run's main kind
        self._attached: set[str] = set()
        self._included: set[str] = set()
        self._made: dict[str, Collection[str]] = {}  # each relation that is up to date, and what it read
        self.run(
            "staging/macros",
            traits=json.dumps({k: v._asdict() for k, v in TRAITS.items()}),
            metrics=json.dumps(list(map(vars, schema.METRICS.values()))),
            library_path=LIBRARY_PATH,
            collectives=json.dumps(FOR_SQL),
        )

    def __enter__(self) -> Database:
        return self

    def __exit__(self, *_: object) -> None:
        self.connection.close()

    def fresh(self) -> Database:
        """Another connection, on the same version of the store."""
        return Database(self._source)

    def files(self, table: str, segment: str | None = None) -> list[str]:
        """The local files of a table, in one segment or else in view. They have passed their checksums."""
        return self._source.paths(table, [segment] if segment else self._segments)

    def narrow(self, runs: Sequence[Row] | None) -> None:
        """Hides the rows of all other runs and graphs; None shows all. `runs` and `accepted` stay whole.

        Each run gives its `run_id`, `graph_id`, `segment` and `graph_segment`.
        """
        ids = {owner: sorted({run[f"{owner}_id"] for run in runs}) for owner in _OWNERS} if runs else None
        if ids != self._ids:
            self._ids = ids
            segments = {run[key] for run in runs or () for key in ("segment", "graph_segment")}
            self._segments = sorted(segments) or None
            narrowed = self._attached - {schema.RUNS.name, schema.ACCEPTED.name}
            self._attached -= narrowed
            self._expire(narrowed)

    def choose_kind(self, kind: str | None) -> None:
        if kind != self.kind:
            self.kind = kind
            self.run("staging/choose_kind", kind=kind)
            self._expire({schema.STEPS.name})

    def run(self, name: str, /, **parameters: Any) -> None:
        """Runs sql/NAME.sql for the tables that it makes."""
        self.result(name, **parameters)

    def result(self, name: str, /, **parameters: Any) -> Result:
        """Runs sql/NAME.sql, and returns what its last statement selects."""
        return self.execute(scripts()[name], **parameters)

    def execute(self, script: Script, /, **parameters: Any) -> Result:
        """What it declares is made first, if need be. A statement is bound to the `parameters` it uses."""
        for included in script.includes:
            if included not in self._included:
                self.run(included)
                self._included.add(included)
        for relation in (*script.reads, *script.changes):
            if relation not in schema.TABLES and relation not in self._made:
                self.run(maker(relation), **parameters)
        with _clear_errors():
            self._attach(script.reads)
            if script.text not in _parsed:
                _parsed[script.text] = self.connection.extract_statements(script.text)
            for statement in _parsed[script.text]:
                self.connection.execute(statement, {p: parameters[p] for p in statement.named_parameters})
                columns = [column[0] for column in self.connection.description]
                tuples = self.connection.fetchall()
        replaced = self._made.keys() & script.makes
        self._expire({*replaced, *script.changes}, spare=script.reads)
        self._made |= dict.fromkeys(script.makes, script.reads)
        return Result(columns, tuples)

    def _expire(self, changed: set[str], spare: Collection[str] = ()) -> None:
        """Forgets the relations that were made from `changed`, however indirectly."""
        while changed:
            changed = {name for name, read in self._made.items() if changed & {*read} and name not in spare}
            self._made = {name: read for name, read in self._made.items() if name not in changed}

    def rows(self, name: str, /, **parameters: Any) -> list[Row]:
        return self.result(name, **parameters).rows

    def arrow(self, relation: str) -> pa.Table:
        """All of a relation that has been made."""
        return self._interruptibly(self.connection.table(relation).to_arrow_table)

    def query(self, sql: str, parameters: Sequence[Any] | Mapping[str, Any] | None = None) -> Result:
        """Runs a user's SQL over all tables. The result keeps the connection, to give Arrow its own types."""
        self.narrow(None)
        words = words_of(sql)
        with _clear_errors():
            self._attach(words)
            for name in schema.TABLES.keys() - self._attached if words & ABOUT_TABLES else ():
                self._create_view(name, f"SELECT {_all_columns(schema.TABLES[name], {})} WHERE {_UNREAD}")
            if words & {"files", *ABOUT_TABLES}:
                self.run("staging/files", files=[list(map(str, file)) for file in self._source.listing()])
        relation = self._interruptibly(lambda: self.connection.sql(sql, params=parameters))
        if relation is None:
            return Result([], [])
        fetch, to_arrow = (
            partial(self._interruptibly, f) for f in (relation.fetchall, relation.to_arrow_table)
        )
        return Result(relation.columns, fetch, to_arrow)

    def _interruptibly(self, work: Callable[[], Any]) -> Any:
        """DuckDB does not see Ctrl-C while the calling thread is at work, so another thread calls it."""
        from concurrent.futures import ThreadPoolExecutor, wait

        with _clear_errors(), ThreadPoolExecutor(1) as pool:
            answer = pool.submit(work)
            try:
                return answer.result()
            finally:
                while not answer.done():
                    self.connection.interrupt()
                    wait([answer], timeout=0.1)

    def _attach(self, names: Iterable[str]) -> None:
        for table in (schema.TABLES[name] for name in names if name in schema.TABLES):
            if table.name not in self._attached:
                self._create_view(table.name, self._rows_in_view(table))
                self._attached.add(table.name)
                if table is schema.RUNS:
                    self._mask_labels()

    def _create_view(self, name: str, select: str) -> None:
        self.connection.execute(f"CREATE OR REPLACE TEMP VIEW {name} WITH (DEFER_BINDING) AS {select}")

    def _rows_in_view(self, table: schema.Table) -> str:
        """As SQL, since each step of a DuckDB relation would open all files again."""
        if not (paths := self.files(table.name)):
            return f"SELECT {_all_columns(table, {})} LIMIT 0"
        quoted = ", ".join(str(duckdb.ConstantExpression(glob.escape(path))) for path in paths)
        files = f"FROM read_parquet([{quoted}], hive_partitioning = false, union_by_name = {len(paths) > 1})"
        found = self.connection.sql(files)
        rows = f"SELECT {_all_columns(table, dict(zip(found.columns, found.types, strict=True)))} {files}"
        if table.owner not in _OWNERS:
            return rows
        if self._ids:
            return f"{rows} WHERE {table.owner_column} IN ({', '.join(map(str, self._ids[table.owner]))})"
        self._attach([schema.RUNS.name])  # a replaced run's rows linger in their files until `compact`
        return f"{rows} WHERE {table.owner_column} IN (SELECT {table.owner_column} FROM runs)"

    def _mask_labels(self) -> None:
        """No query sees a secret, so no result holds one. Different values of a key stay different."""
        masks, counts = [], Counter[tuple[str, str]]()
        suspects = self.rows(
            "staging/suspect_labels",
            suspect_key=masking.SUSPECT_KEY,
            secret_only_by_key=masking.SECRET_ONLY_BY_KEY,
            never_secret=masking.NEVER_SECRET,
        )
        for label in suspects:
            key, masked = label["key"], masking.mask_label(**label)
            counts[key, masked] += 1
            if counts[key, masked] > 1:
                masked += f" ({counts[key, masked]})"
            if masked != label["value"]:
                masks.append(label | {"masked": masked})
        if masks:
            self.run("staging/mask_labels", masks=json.dumps(masks))


def _all_columns(table: schema.Table, stored: Mapping[str, object]) -> str:
    """A column is NULL in the files that were written before it was added. One may have been widened."""
    casts = {
        c.name: (f'"{c.name}"' if c.name in stored else "NULL") + f"::{c.type} AS "
        for c in table.columns
        if c.name not in stored or (c.type == "DOUBLE" and stored[c.name] != c.type)
    }
    names = [c.name for c in table.columns]
    return (
        ", ".join(f'{casts.get(name, "")}"{name}"' for name in names) if casts or names != [*stored] else "*"
    )


def words_of(sql: str) -> set[str]:
    return set(re.findall(r"\w+", sql.lower()))


@contextmanager
def _clear_errors() -> Iterator[None]:
    try:
        yield
    except duckdb.InterruptException:
        raise KeyboardInterrupt from None
    except duckdb.OutOfMemoryException:
        raise QueryError("there is not enough memory for this; choose fewer runs or series") from None
    except duckdb.Error as error:
        if missing := _NO_SUCH_TABLE.match(str(error)):  # DuckDB's own guess knows only the attached tables
            tables = ", ".join(sorted(TABLES))
            hint = "write its name in the query itself" if missing[1] in TABLES else f"the store has {tables}"
            raise QueryError(f"there is no table {missing[1]}; {hint}") from None
        raise QueryError(str(error)) from None
    except RuntimeError as error:
        if "interrupted" in str(error):
            raise KeyboardInterrupt from None
        raise
