"""Commits: a change is applied to the newest version, and becomes the next one only if none came first."""

from __future__ import annotations

import random
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from .. import schema
from ..discovery.names import natural_key
from ..errors import StoreError
from .backend import Backend
from .catalog import Acceptance, RunRecord
from .manifest import Manifest, Segment, manifest_name, newest_manifest

_ATTEMPTS = 100
T = TypeVar("T")


@dataclass
class State:
    """One version of a store, for a change to edit. A segment that no run refers to is dropped."""

    runs: dict[str, RunRecord]  # by name
    accepted: list[Acceptance]
    segments: dict[str, Segment]
    roots: dict[str, str]
    passed_over: dict[str, str]

    def copy(self) -> State:
        return State(**{name: value.copy() for name, value in vars(self).items()})


def load(backend: Backend, manifest: Manifest | None = None) -> State:
    """The given version of the store, else the newest."""
    manifest = manifest or newest_manifest(backend)

    def rows(table: schema.Table) -> list[dict[str, Any]]:
        if table.name not in manifest.catalog:
            return []
        from .parquet import read_table

        return list(read_table(backend, table.name, manifest.catalog[table.name]).to_pylist())

    runs = {
        row["name"]: RunRecord(**row | {key: dict(row[key]) for key in ("labels", "given_labels")})
        for row in rows(schema.RUNS)
    }
    accepted = [Acceptance(**row) for row in rows(schema.ACCEPTED)]
    return State(runs, accepted, manifest.segments, manifest.roots, manifest.passed_over).copy()


def commit(backend: Backend, change: Callable[[State], T]) -> T:
    """Applies `change` and returns its result. It is called again if another writer commits first."""
    for attempt in range(_ATTEMPTS):
        base = newest_manifest(backend)
        before = load(backend, base)
        after = before.copy()
        result = change(after)
        if after == before:
            return result
        manifest = _write(backend, base, before, after)
        if backend.create(manifest_name(manifest.version), manifest.to_json()):
            return result
        for file in set(manifest.catalog.values()) - set(base.catalog.values()):
            backend.delete(file.path)
        time.sleep(random.uniform(0, min(0.02 * 2**attempt, 2)))
    raise StoreError(f"other writers kept changing the store {backend.location}; run the command again")


def _write(backend: Backend, base: Manifest, before: State, after: State) -> Manifest:
    import pyarrow as pa

    from .parquet import new_name, write_table

    changed: dict[schema.Table, list[Any]] = {}
    if after.runs != before.runs:
        changed[schema.RUNS] = _numbered(after.runs)
    if after.accepted != before.accepted:
        changed[schema.ACCEPTED] = after.accepted
    catalog = dict(base.catalog)
    for table, records in changed.items():
        rows = pa.Table.from_pylist([vars(record) for record in records], schema.arrow_schema(table))
        catalog[table.name] = write_table(backend, table.name, new_name(), rows)

    used = {name for run in after.runs.values() for name in (run.segment, run.graph_segment)}
    segments = {name: after.segments[name] for name in sorted(used)}
    return Manifest(base.version + 1, catalog, segments, after.roots, after.passed_over)


def _numbered(runs: dict[str, RunRecord]) -> list[RunRecord]:
    counts = Counter[str]()
    numbered = []
    for run in sorted(runs.values(), key=lambda run: (run.series, run.time, natural_key(run.name), run.name)):
        counts[run.series] += 1
        place = counts[run.series]
        numbered.append(run if run.ordinal == place else replace(run, ordinal=place))
    return numbered
