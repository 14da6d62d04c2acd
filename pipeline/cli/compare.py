"""The commands that judge runs by earlier ones, and accept what they find."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import click

from ..analysis.compare.accept import chosen
from ..analysis.compare.results import METRICS, PLACE_VIEWS, Comparison
from ..analysis.config import DEFAULT_FILE
from ..library.store import Store
from ..render.changes import measure
from ..render.compare import FORMATS as VERDICT_FORMATS
from ..render.compare import render_comparisons
from ..render.data import FORMATS, render_rows
from ..render.history import render_histories
from ..store.catalog import Acceptance
from .flags import (
    format_flag,
    kind_flag,
    label_flag,
    output_flag,
    selection_flags,
    series_flag,
    store_flag,
    take_selection,
)
from .output import Exit, emit, say, say_notes, screen_width, tell_if_empty

config_flag = click.option(
    "--config",
    metavar="FILE",
    help=f"Thresholds and ignore patterns. [default: ./{DEFAULT_FILE}, if it is there]",
)


@click.command()
@series_flag
@click.option("--run", "runs", multiple=True, metavar="GLOB", help="Compare these runs, not the newest.")
@click.option("--baseline", multiple=True, metavar="GLOB", help="Compare with these runs, not the history.")
@label_flag
@kind_flag
@config_flag
@format_flag([*VERDICT_FORMATS, "html"])
@output_flag
@store_flag
def compare(
    baseline: Sequence[str], config: str | None, format: str, output: str | None, store: Store, **flags: Any
) -> None:
    """Find what got slower or uses more memory: where, since when and why.

    Compares each series' newest run with the runs before it, which also show how noisy the job is. The exit
    code is 3 for a regression, until it is fixed or accepted, or if the newest run is older than the setting
    max_age.

    \b
    Example:
      tfprof-etl compare
      tfprof-etl compare --series resnet50 --baseline 'resnet50/2026-11-*' --format markdown
    """
    if format == "html":
        tell_if_empty(store, output)
        comparisons, page = store.pages.compare(take_selection(flags), baseline=baseline, config=config)
        emit(page, output)
    else:
        comparisons = store.compare(take_selection(flags), baseline=baseline, config=config)
        emit(render_comparisons(comparisons, format, screen_width(output)), output)
    conclude(comparisons, format)


def conclude(comparisons: Sequence[Comparison], format: str) -> None:
    if format == "json":
        say_notes(comparisons)
    if any(comparison.fails for comparison in comparisons):
        raise click.exceptions.Exit(Exit.REGRESSION)


@click.command()
@click.argument("base")
@click.argument("head")
@kind_flag
@config_flag
@format_flag([*VERDICT_FORMATS, "html"])
@output_flag
@store_flag
def check(
    base: str, head: str, kind: str | None, config: str | None, format: str, output: str | None, store: Store
) -> None:
    """Compare a branch's profiles with main's before a merge. Needs no history.

    BASE and HEAD are paths that hold one or more repeats of a job each, or globs of stored runs. Noise is
    estimated from the repeats and their steps. Nothing is stored. The exit code is 3 for a regression.

    \b
    Example:
      tfprof-etl check profiles/main profiles/branch
      tfprof-etl check 'resnet50/2026-12-0*' profiles/branch --format markdown
    """
    if format == "html":
        comparison, page = store.pages.check(base, head, config=config, kind=kind)
        emit(page, output)
    else:
        comparison = store.check(base, head, config=config, kind=kind)
        emit(render_comparisons([comparison], format, screen_width(output), can_accept=False), output)
    conclude([comparison], format)


@click.command()
@click.argument("name", required=False, metavar="[WHERE]")
@click.option("--note", "-m", metavar="TEXT", help="Why the change is accepted.")
@series_flag
@click.option("--run", "runs", multiple=True, metavar="GLOB", help="Accept the findings of this run.")
@label_flag
@click.option("--list", "listing", is_flag=True, help="List what was accepted.")
@click.option("--revoke", is_flag=True, help="Undo acceptances.")
@config_flag
@format_flag(FORMATS)
@output_flag
@store_flag
def accept(
    name: str | None,
    note: str | None,
    listing: bool,
    revoke: bool,
    config: str | None,
    format: str,
    output: str | None,
    store: Store,
    **flags: Any,
) -> None:
    """Accept an intended regression, so that compare no longer fails on it.

    WHERE is a finding's name or id, or a glob. Without it, all that has changed up to the newest run is
    accepted. A further rise of the same op, layer or part is a new regression.

    \b
    Example:
      tfprof-etl accept model/block3 --series resnet50 --note 'wider on purpose'
      tfprof-etl accept --list
      tfprof-etl accept model/block3 --series resnet50 --revoke
    """
    selection = take_selection(flags)
    if listing + revoke + (note is not None) != 1:
        raise click.UsageError("give one of --note WHY (to accept), --list and --revoke")
    if note is None and (selection.runs or selection.labels):
        raise click.UsageError(
            "--list and --revoke are narrowed by WHERE and --series, not by --run or --label"
        )
    if listing:
        rows = [vars(record) for record in chosen(store.accepted(), name, selection.series)]
        emit(render_rows("accepted", [f.name for f in fields(Acceptance)], rows, format), output)
        return
    if revoke and not (name or selection.series):
        raise click.UsageError("say what to revoke, with WHERE or --series; --series '*' is everything")
    if note is None:
        records = store.revoke(name, series=selection.series)
    else:
        records = store.accept(name, selection, note=note, config=config)
    for record in records:
        where = "whole run" if record.view == "run" else record.name
        what = (
            f"{where} ({measure(record.view, record.metric or '')}) since" if where else "every change up to"
        )
        say(f"{'Revoked' if revoke else 'Accepted'} in {record.series}: {what} {record.run}.")


@click.command()
@click.argument("name", required=False)
@click.option(
    "--view", type=click.Choice([*PLACE_VIEWS, "layer"]), help="What NAME is, if it could be several things."
)
@click.option(
    "--metric", metavar="METRIC", help=f"One of {', '.join(METRICS)}, or a numeric label. [default: time]"
)
@selection_flags
@config_flag
@format_flag(FORMATS)
@output_flag
@store_flag
def history(
    name: str | None,
    view: str | None,
    metric: str | None,
    config: str | None,
    format: str,
    output: str | None,
    store: Store,
    **flags: Any,
) -> None:
    """Show how an op type, layer, code line or part of the step changed over the runs.

    Without NAME it shows the step time. Change points are marked.

    \b
    Example:
      tfprof-etl history Conv2D
      tfprof-etl history model/block3 --metric requested_bytes --since 30d
      tfprof-etl history --metric examples_per_second
    """
    histories = store.history(name, take_selection(flags), view=view, metric=metric, config=config)
    emit(render_histories(histories, format, screen_width(output)), output)
