"""Brings stored runs up to today's rules, from the store alone."""

from __future__ import annotations

import secrets
from dataclasses import replace
from functools import cache
from itertools import groupby
from typing import Any

from .. import schema
from ..derive import RULES_VERSION
from ..errors import Error
from ..formats import TRAITS
from ..store.backend import Backend, read_file
from ..store.catalog import RunRecord
from ..store.commit import State, commit, discard, load
from ..store.layout import new_name


def derive_again(backend: Backend, force: bool = False) -> tuple[list[str], list[str]]:
    """Replaces the outdated runs, a segment at a time.

    Returns the names of those that nobody changed meanwhile, and a message for each segment that failed. Its
    runs stay as they were stored.
    """
    state = load(backend)
    runs = [
        run
        for run in state.runs.values()
        if _has_events(run)
        and (force or (run.rules_version or 0) < RULES_VERSION)
        and run.run_id not in state.damaged_runs
    ]
    done, failures = [], []
    for _, group in groupby(sorted(runs, key=lambda run: (run.segment, run.run_id)), lambda run: run.segment):
        own = list(group)
        try:
            done += _replace_segment(backend, state, own)
        except Exception as error:
            names = own[0].name + f" and {len(own) - 1:,} more" * (len(own) > 1)
            cause = error if isinstance(error, Error) else f"{type(error).__name__} {error}".strip()
            failures.append(f"{names} could not be derived again by the newer rules: {cause}")
    return done, failures


def _has_events(run: RunRecord) -> bool:
    """tfprof's formats need only their executions, which every release has stored."""
    return not run.pruned and (run.rules_version is not None or not TRAITS[run.format].is_trace)


def _replace_segment(backend: Backend, state: State, runs: list[RunRecord]) -> list[str]:
    # An ingest with nothing to do loads none of these.
    import pyarrow as pa

    from ..derive.stored import derive_recorded, derive_trace
    from ..readers.profile import make_table
    from ..store.parquet import Encoder, read_pieces, with_owner, write_segment
    from .spool import Spool

    name, first_id, spool = new_name(), secrets.randbits(52), Spool(backend)
    encoders = {table.name: Encoder(table.name) for table in schema.TABLES.values() if table.owner == "run"}

    @cache
    def content(segment: str, table: str) -> bytes | None:
        file = state.segments[segment].get(table)
        return read_file(backend, file) if file else None

    def derived(run: RunRecord, run_id: int) -> dict[str, Any]:
        """The fields of `run` that change."""

        def read(table: schema.Table, **wanted: range) -> pa.Table:
            is_own = table.owner == "run"
            segment, key = (run.segment, run.run_id) if is_own else (run.graph_segment, run.graph_id)
            data, wanted[table.owner_column] = content(segment, table.name), range(key, key + 1)
            stored = read_pieces(table.name, data, **wanted) if data else ()
            pieces = (rows.remove_column(0) for rows in stored)
            return pa.concat_tables([make_table(table), *pieces]).unify_dictionaries()

        def add(table: str, rows: pa.Table) -> None:
            encoders[table].append(with_owner(table, rows, run_id))

        new = {"run_id": run_id, "segment": name, "rules_version": RULES_VERSION}
        if not TRAITS[run.format].is_trace:
            derive_recorded(read, read(schema.NODES)["op"], add)
            return new | {"step_source": "recorded"}
        facts = derive_trace(read, run.name, run.node_count, spool.keep, add)
        return new | {
            "steps": facts.steps,
            "step_source": facts.step_source,
            "step_kinds": facts.step_kinds,
            "notes": [*(run.file_notes or ()), *facts.notes],
            "losses": sorted({*(run.file_losses or ()), *facts.losses}),
        }

    try:
        made = {run.run_id: derived(run, run_id) for run_id, run in enumerate(runs, first_id)}
    finally:
        spool.clear()
    files = write_segment(backend, name, encoders)

    def change(now: State) -> list[str]:
        unchanged = [run for run in now.runs.values() if run.run_id in made and not run.pruned]
        now.segments[name] = files
        for run in unchanged:  # it may have been labelled, and its graph moved
            now.runs[run.name] = replace(run, **made[run.run_id])
        if len(unchanged) < len(made):
            now.stale.add(name)
        return [run.name for run in unchanged]

    try:
        return commit(backend, change)
    finally:
        discard(backend, {name: files})
