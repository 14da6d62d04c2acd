"""The wiring of `--format html`, which the commands load only when it is asked for."""

from __future__ import annotations

from collections.abc import Sequence

from ..analysis.compare.judge import make_comparisons
from ..analysis.compare.results import Comparison
from ..analysis.compare.settings import load_config
from ..analysis.options import Options, Selection
from ..analysis.pages.changes import changes
from ..analysis.pages.series import series_figures
from ..api import Store
from ..render.html.diff import render_diff
from ..render.html.series import render_comparisons, render_empty
from .output import emit


def tell_if_empty(store: Store, output: str | None) -> None:
    """Whoever opens the page learns of an empty store too, not only whoever sees the error that follows."""
    if store._is_empty():
        emit(render_empty(), output)


def write_comparisons(
    store: Store, output: str | None, selection: Selection, baseline: Sequence[str], config: str | None
) -> list[Comparison]:
    settings = load_config(config)
    tell_if_empty(store, output)
    with store._database() as db:
        comparisons = make_comparisons(db, selection, baseline, settings)
        shown = Selection(series=[comparison.series for comparison in comparisons], labels=selection.labels)
        emit(render_comparisons(series_figures(db, comparisons, shown)), output)
    return comparisons


def write_diff(
    store: Store, output: str | None, before: str, after: str, view: str, metric: str | None, options: Options
) -> None:
    tell_if_empty(store, output)
    with store._database() as db:
        emit(render_diff(changes(db, before, after, view, metric, options)), output)
