from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import click

from ..api import Store
from ..export import FORMATS
from ..export import export as write_files
from ..render.text import plain
from .flags import all_flag, selection_flags, store_flag, take_selection
from .output import Exit, emit, say
from .view_flags import take_options, view_flags


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@click.option("--format", type=click.Choice(FORMATS), required=True)
@click.option("--output", "-o", metavar="FILE", required=True, help="A timeline goes to FILE_<step>.")
@click.option(
    "--view", type=click.Choice(["graph", "scope", "code"]),
    help="[default: graph for a timeline; for pprof, code if there are stacks, else scope]",
)  # fmt: skip
@selection_flags
@all_flag
@view_flags
@store_flag
def export(
    paths: Sequence[str], format: str, output: str, view: str | None, store: Store, **flags: Any
) -> None:
    """Write a run for another tool: tfprof (profile), Perfetto (timeline) or pprof.

    It covers the newest run of one series, unless flags choose another, and lists the files that it wrote.
    Any PATH is ingested first, and the export then covers the run found there.

    \b
    Example:
      tfprof-etl export --series resnet50 --format timeline --output trace
      tfprof-etl export --series resnet50 --format pprof --view scope --output scopes.pb.gz
    """
    selection, options = take_selection(flags), take_options(flags)
    names, refused = [], False
    if paths:
        from .ingest import ingest_and_tell

        ingested = ingest_and_tell(store, paths)
        names, refused = [run.name for run in ingested.runs], bool(ingested.refused)
    if names or not paths:
        with store._database() as db:
            tell = partial(say, kind="note")
            written = write_files(db, format, output, view, selection, options, names, tell=tell)
        emit("\n".join(map(plain, written)), None)
    if refused:
        raise click.exceptions.Exit(Exit.REFUSED)
