"""The PATH arguments of commands that ingest first and then answer."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import click

from ..api import Store
from .output import Exit


@contextmanager
def runs_below(store: Store, paths: Sequence[str]) -> Iterator[list[str]]:
    """Ingests `paths` and gives their runs' names; none for no paths. A refused file sets the exit code."""
    if not paths:
        yield []
        return
    from .ingest import ingest_and_tell

    ingested = ingest_and_tell(store, paths)
    if not ingested.runs:
        raise click.exceptions.Exit(Exit.REFUSED)
    yield [run.name for run in ingested.runs]
    if ingested.refused:
        raise click.exceptions.Exit(Exit.REFUSED)
