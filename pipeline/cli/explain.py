"""The commands that explain a slow step."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import click

from ..analysis.config import DEFAULT_FILE
from ..library.store import Store
from ..render.advice import FORMATS as ADVICE_FORMATS
from ..render.advice import render_advice
from ..render.critical_path import render_critical_paths
from ..render.data import FORMATS
from ..render.steps import render_steps
from ..render.what_if import render_estimates
from .file_flags import file_flags
from .flags import (
    F,
    all_flag,
    format_flag,
    kind_flag,
    output_flag,
    selection_flags,
    store_flag,
    take_selection,
    together,
)
from .output import emit, say_notes, screen_width
from .paths import runs_below


def _flags(per_run_help: str, formats: Sequence[str] = (*FORMATS, "html")) -> Callable[[F], F]:
    """Those that all of these commands take."""
    return together(
        click.argument("paths", nargs=-1, metavar="[PATH]..."),
        selection_flags,
        all_flag,
        kind_flag,
        click.option("--per-run", is_flag=True, help=per_run_help),
        format_flag(formats),
        output_flag,
        store_flag,
        file_flags(hidden=True),
    )


def _show(render: Callable[..., str], results: Sequence[object], format: str, output: str | None) -> None:
    emit(render(results, format, screen_width(output)), output)
    if format == "csv":
        say_notes(results)


@click.command()
@click.option("--each-step", is_flag=True, help="List every step as well as the typical one.")
@click.option(
    "--each-rank", is_flag=True, help="In CSV, a row for each rank. Other formats always list them."
)
@_flags("One breakdown for each run, not for each series.")
def steps(
    paths: Sequence[str],
    each_step: bool,
    each_rank: bool,
    format: str,
    output: str | None,
    store: Store,
    **flags: Any,
) -> None:
    """Break a step's wall time down into compute, input, communication and more.

    Shows each series' newest run, unless flags choose others. With a PATH, it ingests that and shows the runs
    in it.

    \b
    Example:
      tfprof-etl steps
      tfprof-etl steps --series gpt --each-step
      tfprof-etl steps --all --per-run --format csv
    """
    if each_step and each_rank and format == "csv":
        raise click.UsageError(
            "CSV has a row for each step or for each rank; drop --each-step or --each-rank"
        )
    with runs_below(store, paths, take_selection(flags)) as selection:
        if format == "html":
            emit(store.pages.steps(selection), output)
        else:
            accounts = store.steps(selection, each_step=each_step)
            _show(partial(render_steps, each_rank=each_rank), accounts, format, output)


@click.command()
@click.option("--config", metavar="FILE", help=f"Settings, for your own rules. [default: ./{DEFAULT_FILE}]")
@_flags("Advice for each run, not for each series.", ADVICE_FORMATS)
def advise(
    paths: Sequence[str], config: str | None, format: str, output: str | None, store: Store, **flags: Any
) -> None:
    """Look for the usual causes of a slow step, and say what to try.

    Covers each series' newest run, unless flags choose others. With a PATH, it ingests that and covers the
    runs in it.

    \b
    Example:
      tfprof-etl advise
      tfprof-etl advise --series resnet50 --last 7 --format markdown
    """
    with runs_below(store, paths, take_selection(flags)) as selection:
        _show(render_advice, store.advise(selection, config=config), format, output)


@click.command("critical-path")
@_flags("One path for each run, not one for each series.")
def critical_path(paths: Sequence[str], format: str, output: str | None, store: Store, **flags: Any) -> None:
    """Show the chain of work that sets the step time, and what idle accelerators wait for.

    The chain crosses threads, streams and ranks. Shows each series' newest run, unless flags choose others.
    With a PATH, it ingests that and shows the runs in it.

    \b
    Example:
      tfprof-etl critical-path
      tfprof-etl critical-path runs/gpt --format markdown
      tfprof-etl critical-path --series gpt --format html -o timeline.html
    """
    with runs_below(store, paths, take_selection(flags)) as selection:
        if format == "html":
            emit(store.pages.critical_path(selection), output)
        else:
            _show(render_critical_paths, store.critical_path(selection), format, output)


def _factors(_context: click.Context, _flag: click.Parameter, texts: Sequence[str]) -> dict[str, float]:
    """A target that is given twice is scaled twice."""
    factors: dict[str, float] = {}
    for text in texts:
        target, _, factor = text.rpartition("=")
        try:
            factors[target] = factors.get(target, 1) * float(factor)
        except ValueError:
            raise click.BadParameter(f"{text!r} is not TARGET=FACTOR, such as compute=0.5") from None
    return factors


@click.command("what-if")
@click.option(
    "--scale", multiple=True, required=True, metavar="TARGET=FACTOR", callback=_factors,
    help="Multiply a time: compute, copy, communication, input, host, host_code:GLOB, sync, op:GLOB, "
    "layer:GLOB or kernel:GLOB. TARGET@HOST changes one rank.",
)  # fmt: skip
@_flags("One estimate for each run, not one for each series.")
def what_if(
    paths: Sequence[str], scale: dict[str, float], format: str, output: str | None, store: Store, **flags: Any
) -> None:
    """Predict the step time if some of the work took more or less time.

    The trace's dependencies are replayed with the scaled times. If the trace does not support a prediction, a
    note says why. With a PATH, it ingests that and replays the runs in it.

    \b
    Example:
      tfprof-etl what-if --scale input=0
      tfprof-etl what-if --series gpt --scale 'layer:*attn*=0.5' --scale communication=2
      tfprof-etl what-if runs/ddp --scale input@rank2=0
    """
    with runs_below(store, paths, take_selection(flags)) as selection:
        if format == "html":
            emit(store.pages.what_if(scale, selection), output)
        else:
            _show(render_estimates, store.what_if(scale, selection), format, output)
