from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import click

from ..analysis.options import VIEWS
from ..analysis.report import make_reports
from ..api import Store
from ..render.data import FORMATS
from ..render.report import render_reports
from .flags import all_flag, format_flag, output_flag, selection_flags, store_flag, take_selection
from .output import Exit, emit, say, screen_width
from .view_flags import take_options, view_flags

_TABLE_ROWS = 20


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@click.option("--view", type=click.Choice(VIEWS), default="op", show_default=True)
@selection_flags
@all_flag
@click.option("--per-run", is_flag=True, help="One report for each run, not one for each series.")
@view_flags
@click.option(
    "--top", type=click.IntRange(0), metavar="N",
    help=f"Keep the N largest rows; 0 keeps all. [default: {_TABLE_ROWS} in a table, else 0]",
)  # fmt: skip
@format_flag(FORMATS)
@output_flag
@store_flag
def report(
    paths: Sequence[str],
    view: str,
    top: int | None,
    format: str,
    output: str | None,
    store: Store,
    **flags: Any,
) -> None:
    """Show where time and memory go: by op type, name scope, graph or Python code.

    There is one report for each series, on its newest run unless flags choose others. Any PATH is
    ingested first, and the report then covers the runs found there.

    \b
    Example:
      tfprof-etl report --view op
      tfprof-etl report --view scope --last 7 --max-depth 3 --min-micros 1ms
    """
    selection = take_selection(flags)
    flags["top"] = (_TABLE_ROWS if top is None and format == "table" else top) or None
    flags["spread"] = format in ("table", "markdown")
    options = take_options(flags)

    names, refused = [], False
    if paths:
        from .ingest import ingest_and_tell

        ingested = ingest_and_tell(store, paths)
        names, refused = [run.name for run in ingested.runs], bool(ingested.refused)
    if names or not paths:
        with store._database() as db:
            reports = make_reports(db, view, selection, options, names)
        emit(render_reports(reports, format, screen_width(output)), output)
        if format in ("json", "csv"):
            for note in dict.fromkeys(f"{r.series}: {note}" for r in reports for note in r.notes):
                say(note, "note")
    if refused:
        raise click.exceptions.Exit(Exit.REFUSED)
