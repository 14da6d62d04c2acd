"""Reports on a run's folder, through a store that lasts only as long as the call."""

from __future__ import annotations

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from ..analysis.options import Options
from ..api import Store

if TYPE_CHECKING:
    from ..analysis.report import Report

_SCREENFUL = Options(top=20)


def print_report(folder: Path, view: str, options: Options | None) -> Report:
    import click

    from ..render.report import render_reports

    with TemporaryDirectory(prefix="tfprof-etl-") as scratch:
        store = Store(scratch)
        for refusal in store.ingest(folder, jobs=1).refused:  # no worker is forked from a training job
            raise refusal
        report = store.report(view, options=options or _SCREENFUL)[0]
    click.echo(render_reports([report], "table"))
    return report
