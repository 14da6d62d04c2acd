from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import click

from ..library.store import Store
from ..render.data import FORMATS
from ..render.memory import render_memory
from .file_flags import file_flags
from .flags import (
    SIZE,
    Quantity,
    all_flag,
    format_flag,
    kind_flag,
    output_flag,
    selection_flags,
    store_flag,
    take_selection,
)
from .output import emit, say_notes, screen_width
from .paths import runs_below


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@selection_flags
@all_flag
@kind_flag
@click.option("--step", type=int, default=-1, metavar="N", help="This step's peak, not the highest.")
@click.option("--device", metavar="REGEX", help="Only devices whose `host:device` has a match.")
@click.option(
    "--capacity",
    type=Quantity(SIZE.name, SIZE.units, needs_unit=True),
    help="A device's memory, such as 80GB, in place of what was recorded.",
)
@format_flag(FORMATS)
@output_flag
@store_flag
@file_flags(hidden=True)
def memory(
    paths: Sequence[str],
    step: int,
    device: str | None,
    capacity: float | None,
    format: str,
    output: str | None,
    store: Store,
    **flags: Any,
) -> None:
    """Show what holds memory at its peak, and estimate the largest batch that fits.

    It covers each series' newest run unless flags choose others. Any PATH is ingested first, and it then
    covers the runs found there.

    \b
    Example:
      tfprof-etl memory
      tfprof-etl memory dump_snapshot.pickle --capacity 80GB
      tfprof-etl memory --series gpt --device rank3 --format json
    """
    with runs_below(store, paths, take_selection(flags)) as selection:
        uses = store.memory(selection, step=step, device=device, capacity=capacity)
        emit(render_memory(uses, format, screen_width(output)), output)
        if format == "csv":
            say_notes(uses)
