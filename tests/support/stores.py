"""Small histories of runs, and a way to tell whether two stores hold the same."""

import os
import time
from collections import Counter, defaultdict
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from tests.support.profiles import node, profile, write
from tfprof_etl import schema
from tfprof_etl.formats import SIGNATURES
from tfprof_etl.ingest.known_runs import trace_kind
from tfprof_etl.library import open_database
from tfprof_etl.store.manifest import newest_manifest


def night(runs, number, series="job", *, extra=0, nodes=3):
    """Writes one run. Its times depend on `number` and `extra`, and its graph on `series` and `nodes`."""
    specs = [
        node(
            f"{series}/layer{at}",
            "MatMul",
            micros=[10 + number + extra + at, 20 + number],
            bytes=64,
            inputs=[f"{series}/layer{at - 1}"] if at else [],
            stack=[("model.py", at + 1, "build")],
        )
        for at in range(nodes)
    ]
    return write(runs / series / f"night{number}" / "profile_1", profile(*specs))


def nights(runs, count, series="job", **more):
    for number in range(1, count + 1):
        night(runs, number, series, **more)
    return runs


def nightly(store, runs, count, series="job"):
    """Brings a series up to `count` runs with an ingest after each, which leaves a segment for each."""
    for number in range(1, count + 1):
        if not (runs / series / f"night{number}").exists():
            night(runs, number, series)
            store.ingest(runs)


def ingest_by_folder(store, path, **options):
    """As format 2 was written: one run for each directory, with no headers."""
    with pytest.MonkeyPatch.context() as patch:
        for kind, signature in SIGNATURES.items():
            patch.setitem(SIGNATURES, kind, signature._replace(header=None))
        trace_kind.cache_clear()
        store.ingest(path, jobs=1, **options)
    trace_kind.cache_clear()


def contents(store):
    """For each run and table, the rows that queries see, less their ids."""
    found = defaultdict(dict)
    with open_database(store._backend) as db:
        runs = db.query("SELECT name, run_id, graph_id FROM runs").rows
        assert len({run["name"] for run in runs}) == len(runs)
        for table in (table for table in schema.TABLES.values() if table.owner != "store"):
            rows = defaultdict(Counter)
            for row in db.query(f"SELECT * FROM {table.name}").rows:
                rows[row.pop(table.owner_column)][repr(row)] += 1
            for run in runs:
                if its := rows[run[table.owner_column]]:
                    found[run["name"]][table.name] = its
    return dict(found)


def without_detail(tables):
    return {table: rows for table, rows in tables.items() if table not in schema.DETAIL_TABLES}


def live_files(store, table):
    return [Path(row["path"]) for row in store.query("SELECT path FROM files WHERE table_name = ?", [table])]


def rows_on_disk(store, table):
    """Dead rows too."""
    return sum(pq.read_metadata(path).num_rows for path in live_files(store, table))


def files_of(folder):
    """Every file below a folder, with its content."""
    folder = Path(folder)
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def age(folder):
    """Makes every file two days old, which is past every grace period."""
    then = time.time() - 2 * 86400
    for path in Path(folder).rglob("*"):
        os.utime(path, (then, then))


def unlisted(store):
    """A local store's files, manifests and kept findings aside, that its newest version does not need."""
    present = {
        name for name in files_of(store.location) if not name.startswith(("log/", "findings/", "savings/"))
    }
    return present - newest_manifest(store._backend).files().keys()


def statuses(result):
    return Counter(run.status for run in result.runs)
