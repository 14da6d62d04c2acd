"""The commands that maintain a store."""

from __future__ import annotations

from typing import Any

import click

from ..library.store import Store
from ..render.text import plain
from ..render.units import counted, size
from .flags import Moment, Quantity, label_flag, run_flag, series_flag, store_flag, take_selection
from .output import Exit, emit, say

_SECONDS = Quantity("duration", {"s": 1, "m": 60, "h": 3600, "d": 86400})


@click.command()
@series_flag
@run_flag
@label_flag
@click.option("--since", type=Moment(), help="Runs from this date, time or age on.")
@click.option("--until", type=Moment(end_of_day=True), help="Runs up to this date, time or age (90d).")
@click.option("--keep", type=click.IntRange(0), metavar="N", help="Keep the newest N runs of each series.")
@click.option("--whole", is_flag=True, help="Remove the runs altogether. Later ingests leave them out.")
@click.option("--dry-run", is_flag=True, help="List the runs, and change nothing.")
@store_flag
def prune(keep: int | None, whole: bool, dry_run: bool, store: Store, **flags: Any) -> None:
    """Free space by dropping the events and memory records of old runs.

    Their totals stay, so `report` and `compare` give the same figures and verdicts.

    \b
    Example:
      tfprof-etl prune --until 90d --keep 7
      tfprof-etl prune --whole --run 'scratch/*' --dry-run
    """
    names = store.prune(take_selection(flags), keep=keep, whole=whole, dry_run=dry_run)
    if not names:
        say("Nothing to prune.")
        return
    emit("\n".join(map(plain, names)), None)
    what = counted(len(names), "run") if whole else f"the detail of {counted(len(names), 'run')}"
    if dry_run:
        say(f"Dry run, nothing changed: would drop {what}.")
    else:
        say(f"Dropped {what}. The first ingest or compact an hour from now frees the space.")


@click.command()
@click.option(
    "--grace", type=_SECONDS, default="1h", show_default=True,
    help="Keep unused files this long, for running reports and ingests. 0 frees their space now.",
)  # fmt: skip
@store_flag
def compact(grace: float, store: Store) -> None:
    """Merge small files, drop the rows of replaced runs, and delete unused files.

    It is safe while an ingest or report runs. `ingest` does the same automatically as files accumulate.

    \b
    Example:
      tfprof-etl compact
    """
    done = store.compact(grace=grace)
    before, after = counted(done.segments_before, "segment"), f"{done.segments_after:,}"
    parts = [before if done.segments_before == done.segments_after else f"{before} became {after}"]
    if done.removed_files:
        parts.append(f"removed {counted(done.removed_files, 'unused file')} ({size(done.removed_bytes)})")
    if done.waiting_bytes:
        parts.append(f"{size(done.waiting_bytes)} more can go once the grace period is over")
    say("; ".join(parts) + ".")
    for note in done.notes:
        say(note, "note")
    if done.damaged_runs:
        say(
            f"left the files of {counted(done.damaged_runs, 'damaged run')} alone; see `tfprof-etl verify`",
            "note",
        )


@click.command()
@click.option(
    "--repair", is_flag=True, help="First rebuild a lost log and lost rows from the remaining files."
)
@store_flag
def verify(repair: bool, store: Store) -> None:
    """Check every file's checksum and every table's key, and name the damaged runs.

    The next ingest of their folders reads those runs again. The exit code is 1 if anything was damaged.

    \b
    Example:
      tfprof-etl verify || tfprof-etl ingest runs/
      tfprof-etl verify --repair
    """
    found = store.verify(repair=repair)
    for damage in found.damage:
        lines = [f"{damage.path} {damage.cause}", *(f"  damaged run: {name}" for name in damage.runs)]
        emit("\n".join(map(plain, lines)), None)
    for note in found.notes:
        say(note, "note")
    if not found.damage:
        say(f"The store is intact: {counted(found.runs, 'run')} in {counted(found.files, 'file')}.")
        return
    if damaged := {name for damage in found.damage for name in damage.runs}:
        first = "" if repair else "try `tfprof-etl verify --repair`, or else "
        say(
            f"{len(damaged):,} of {counted(found.runs, 'run')} damaged. Ingest their folders again to fix "
            f"them; if the profiles are gone, {first}remove them with `tfprof-etl prune --whole --run NAME`",
            "error",
        )
    raise click.exceptions.Exit(Exit.ERROR)


@click.command()
@click.option("--force", is_flag=True, help="Recompute every run that has events, even if it is up to date.")
@store_flag
def derive(force: bool, store: Store) -> None:
    """Recompute steps and totals from the stored events, without the profile files.

    After an upgrade, `ingest` does this automatically for runs that need it.

    \b
    Example:
      tfprof-etl derive
    """
    say(f"Derived {counted(len(store.derive(force=force)), 'run')} again.")
