"""The commands that list and label the stored runs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import click

from ..analysis.options import Selection
from ..library.store import Store
from ..render.data import FORMATS
from ..render.runs import render_runs
from ..render.units import counted
from .flags import (
    format_flag,
    output_flag,
    parse_labels,
    run_flag,
    selection_flags,
    store_flag,
    take_selection,
)
from .output import emit, say, screen_width


@click.command()
@selection_flags
@format_flag(FORMATS)
@output_flag
@store_flag
def runs(store: Store, format: str, output: str | None, **flags: Any) -> None:
    """List the stored runs, by series and time.

    \b
    Example:
      tfprof-etl runs --series resnet50 --last 7
    """
    emit(render_runs(store.runs(take_selection(flags)), format, screen_width(output)), output)


@click.command()
@click.argument("globs", nargs=-1, metavar="[RUN]...")
@run_flag
@click.option("--series", metavar="NAME", help="Move the runs to this series.")
@click.option(
    "--label", "labels", multiple=True, metavar="KEY=VALUE", callback=parse_labels, help="Set a label."
)
@click.option("--unset", multiple=True, metavar="KEY", help="Remove a label.")
@store_flag
def relabel(
    globs: Sequence[str],
    runs: Sequence[str],
    series: str | None,
    labels: dict[str, str],
    unset: Sequence[str],
    store: Store,
) -> None:
    """Change the series or labels of runs, without reading a profile again.

    Each RUN is a name or a glob. Later ingests keep the change.

    \b
    Example:
      tfprof-etl relabel 'resnet50/2026-12-*' --series resnet50-a100 --label hardware=a100
    """
    changes = {**dict.fromkeys(unset), **labels, **({} if series is None else {"series": series})}
    if not globs and not runs:
        raise click.UsageError("name the runs to change; '*' is all of them")
    if not changes:
        raise click.UsageError("say what to change, with --series, --label or --unset")
    names = store.relabel(Selection(runs=[*globs, *runs]), changes)
    say(f"Relabelled {counted(len(names), 'run')}.")
