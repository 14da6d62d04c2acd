"""`Store.pages`: what each command gives with `--format html`."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from ..analysis.arguments import checked
from ..analysis.options import Options, Selection
from ..store.backend import Backend
from . import Path, open_database

if TYPE_CHECKING:
    from ..analysis.compare.results import Comparison


@checked
class Pages:
    """Each method takes the arguments of `Store`'s, and returns one HTML file that needs no other."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def report(
        self, view: str = "op", selection: Selection | None = None, options: Options | None = None
    ) -> bytes:
        from ..analysis.pages.run import run_figures
        from ..render.html.run import render_runs

        with open_database(self._backend) as db:
            return render_runs(run_figures(db, view, selection or Selection(), options or Options()))

    def steps(self, selection: Selection | None = None) -> bytes:
        from ..analysis.steps import step_accounts
        from ..render.html.steps import render_steps

        with open_database(self._backend) as db:
            return render_steps(step_accounts(db, selection or Selection(), newest_steps=True))

    def critical_path(self, selection: Selection | None = None) -> bytes:
        from ..analysis.pages.timeline import path_figures
        from ..render.html.critical_path import render_critical_paths

        with open_database(self._backend) as db:
            return render_critical_paths(path_figures(db, selection or Selection()))

    def what_if(self, scale: Mapping[str, float], selection: Selection | None = None) -> bytes:
        from ..analysis.what_if import what_if
        from ..render.html.what_if import render_estimates

        with open_database(self._backend) as db:
            return render_estimates(what_if(db, scale, selection or Selection()))

    def diff(
        self,
        before: Path,
        after: Path,
        view: str = "op",
        *,
        metric: str | None = None,
        options: Options | None = None,
        min_change: float = 0,
        min_share: float = 0,
    ) -> bytes:
        from ..analysis.diff import Thresholds
        from ..analysis.pages.changes import changes
        from ..render.html.diff import render_diff
        from .sides import diff_sides

        with diff_sides(self._backend, before, after) as sides:
            thresholds = Thresholds(min_change, min_share)
            return render_diff(changes(*sides, view, metric, options or Options(), thresholds))

    def compare(
        self, selection: Selection | None = None, *, baseline: Sequence[str] = (), config: Path | None = None
    ) -> tuple[list["Comparison"], bytes]:
        """With the comparisons that it shows."""
        from ..analysis.compare.settings import load_config
        from ..analysis.judging import judge_store
        from ..analysis.pages.series import series_figures
        from ..render.html.links import Links
        from ..render.html.series import render_comparisons

        selection, settings = selection or Selection(), load_config(config)
        with open_database(self._backend) as db:
            comparisons, _ = judge_store(db, self._backend, selection, baseline, settings)
            shown = Selection(
                series=[one.series for one in comparisons], labels=selection.labels, kind=selection.kind
            )
            links = Links(store=self._backend.location)
            return comparisons, render_comparisons(series_figures(db, comparisons, shown), links)

    def check(
        self, base: Path, head: Path, *, config: Path | None = None, kind: str | None = None
    ) -> tuple["Comparison", bytes]:
        """With the comparison that it shows."""
        from ..analysis.pages.series import check_figures
        from ..render.html.series import render_comparisons
        from .check import checked_sides

        with checked_sides(self._backend, base, head, config, kind) as (comparison, db):
            return comparison, render_comparisons([check_figures(db, comparison)])
