"""The public library, which the command line only wraps. docs/reference/library.md describes it.

Its functions import what they need: a report starts without pyarrow, and an ingest without DuckDB.
"""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from ..analysis.tabular import Tabular
from ..store.backend import Backend
from ..store.snapshot import open_snapshot

if TYPE_CHECKING:
    from ..analysis.database import Database

Path = str | os.PathLike[str]


def open_database(backend: Backend, *, alone: bool = False) -> Database:
    """The store's newest version."""
    from ..analysis.database import Database

    return Database(open_snapshot(backend), alone=alone)


def is_empty(backend: Backend) -> bool:
    from ..store.accounting import current_manifest

    if not current_manifest(backend).version:
        return True
    with open_database(backend) as db:
        return not db.rows("pages/any_run")


def _render(result: Tabular, format: str) -> str:
    from ..render.notebook import render_result

    return render_result(result, format)


Tabular.render = _render
