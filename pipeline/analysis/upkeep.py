"""The questions that `prune` and `verify` ask in SQL."""

from __future__ import annotations

import glob
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from .. import schema
from ..errors import OptionError, QueryError
from .database import Database
from .options import Selection
from .result import Row
from .runs import choose_runs, unknown_name

_SLICE_BYTES = 2 << 20  # of Parquet, whose keys take about a hundred times that to compare


def prunable_runs(
    db: Database, selection: Selection, keep: int | None, whole: bool, dropped: Callable[[str], Sequence[str]]
) -> list[Row]:
    """The id and name of each run to prune, if any. `dropped` lists the `run` or `series` names now gone."""
    if keep is not None and keep < 0:
        raise OptionError(f"--keep must be 0 or more, not {keep}")
    if keep is None and selection.newest_only and not (selection.series or selection.labels):
        raise OptionError("say which runs to prune, such as with --until 90d, --keep 30 or --run GLOB")

    # A name that matches nothing is a mistake, unless an earlier prune is the reason.
    patterns = {"series": list(selection.series), "run": list(selection.runs)}
    for row in db.rows("staging/unmatched", series=patterns["series"], run_globs=patterns["run"]):
        kind, pattern = row["kind"], row["pattern"]
        if not any(name == pattern or fnmatchcase(name, pattern) for name in dropped(kind)):
            raise QueryError(unknown_name(kind, pattern, row["known"] or []))
        patterns[kind] = [other for other in patterns[kind] if other != pattern]
        if not patterns[kind]:
            return []
    try:
        choose_runs(db, replace(selection, series=patterns["series"], runs=patterns["run"], all=True))
    except QueryError:  # none is old enough yet, which is no fault in a nightly job
        return []
    return db.rows("store/prunable", keep=keep or 0, whole=whole)


def repeated_keys(db: Database, table: schema.Table, path: str) -> set[int]:
    slices = os.path.getsize(path) // _SLICE_BYTES + 1
    given = {"path": glob.escape(path), "key": list(table.key), "slices": slices}
    return {
        row["owner_id"] for at in range(slices) for row in db.rows("store/repeated_keys", **given, slice=at)
    }
