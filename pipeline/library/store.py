"""`Store`: everything that the command line does, on one object."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ..analysis.arguments import checked, checked_call
from ..analysis.options import Options, Selection
from ..analysis.tabular import Results
from ..errors import OptionError, ProfileError, StoreError
from ..store.opening import open_backend
from ..store.snapshot import open_snapshot
from . import Path, is_empty, open_database
from .pages import Pages

if TYPE_CHECKING:
    from ..analysis.across_series.costs import Costs
    from ..analysis.across_series.savings import Savings
    from ..analysis.advice import Advice
    from ..analysis.compare.results import Comparison, History
    from ..analysis.critical_path import CriticalPath
    from ..analysis.diff import Diff
    from ..analysis.memory import MemoryUse
    from ..analysis.report import Report
    from ..analysis.result import Result
    from ..analysis.steps import StepAccount
    from ..analysis.what_if import Estimate
    from ..ingest.result import IngestResult
    from ..nightly.notify import Recipient
    from ..nightly.publish import Published
    from ..store.catalog import Acceptance
    from ..store.compact import CompactResult
    from ..store.verify import VerifyResult

STORE_VARIABLE = "TFPROF_ETL_STORE"
DEFAULT_STORE = "tfprof-store"


@checked
class Store:
    """A store of profiles, at a path or URL. Each call sees its newest version."""

    @checked_call
    def __init__(self, location: Path | None = None) -> None:
        """The default location is `$TFPROF_ETL_STORE`, else `./tfprof-store`. Nothing is created yet."""
        self._backend = open_backend(location or os.environ.get(STORE_VARIABLE) or DEFAULT_STORE)

    def __repr__(self) -> str:
        return f"Store({self.location!r})"

    @property
    def location(self) -> str:
        return self._backend.location

    @property
    def pages(self) -> Pages:
        return Pages(self._backend)

    def is_empty(self) -> bool:
        """Whether it holds no run, or does not exist yet."""
        return is_empty(self._backend)

    def ingest(
        self,
        *paths: Path,
        labels: Mapping[str, str] | None = None,
        prefix: str = "",
        force: bool = False,
        batch_size: int | None = None,
        dry_run: bool = False,
        jobs: int | None = None,
        scheduler: str | None = None,
        progress: Callable[[int, int], None] | None = None,
    ) -> "IngestResult":
        """Reads the new and changed runs below `paths`. Bad files are listed in the result, not raised."""
        from ..ingest.task import Settings
        from .ingest import ingest

        settings = Settings(dict(labels or {}), prefix, force, batch_size)
        _check_labels(settings.labels)
        return ingest(
            self._backend, paths, settings, dry_run=dry_run, jobs=jobs, scheduler=scheduler, progress=progress
        )

    def runs(self, selection: Selection | None = None) -> "Result":
        """Lists the runs, all of them by default."""
        from ..analysis.runs import list_runs

        with open_database(self._backend) as db:
            return list_runs(db, selection or Selection())

    def covered_runs(self, selection: Selection | None = None, options: Options | None = None) -> list[str]:
        """The names of the runs that a report would cover. Raises what any report with `options` would."""
        from ..analysis.report import bind
        from ..analysis.runs import choose_runs

        with open_database(self._backend) as db:
            bind(db, options or Options())
            return [run["name"] for run in choose_runs(db, selection or Selection())]

    def relabel(self, selection: Selection, labels: Mapping[str, str | None]) -> list[str]:
        """Sets labels, or with None removes them, on all selected runs, and returns their names.

        The labels `series` and `time` move a run to another series or time.
        """
        from ..analysis.runs import choose_runs
        from ..store.commit import State, commit

        _check_labels(labels)
        with open_database(self._backend) as db:
            names = [run["name"] for run in choose_runs(db, replace(selection, all=True))]

        def change(state: State) -> list[str]:
            present = [state.runs[name] for name in names if name in state.runs]
            state.runs.update({run.name: run.labelled(run.labels, labels) for run in present})
            return [run.name for run in present]

        return commit(self._backend, change)

    def report(
        self,
        view: str = "op",
        selection: Selection | None = None,
        options: Options | None = None,
        *,
        for_text: bool = False,
    ) -> Results["Report"]:
        """One report for each series, of the view `op`, `scope`, `graph`, `code` or `layer`.

        `for_text` gives the rows the further keys that tfprof's text format shows.
        """
        from ..analysis.report import make_reports

        with open_database(self._backend) as db:
            return Results(
                make_reports(db, view, selection or Selection(), options or Options(), for_text=for_text)
            )

    def steps(self, selection: Selection | None = None, *, each_step: bool = False) -> Results["StepAccount"]:
        """For each series: a typical step's period, and the parts that it adds up from."""
        from ..analysis.steps import step_accounts

        with open_database(self._backend) as db:
            return Results(step_accounts(db, selection or Selection(), each_step=each_step))

    def critical_path(self, selection: Selection | None = None) -> Results["CriticalPath"]:
        """For each series: the chain of work that sets a typical step's period, and the longest idle gaps."""
        from ..analysis.critical_path import critical_paths

        with open_database(self._backend) as db:
            return Results(critical_paths(db, selection or Selection()))

    def what_if(self, scale: Mapping[str, float], selection: Selection | None = None) -> Results["Estimate"]:
        """For each series: a typical step's period, if each target's time were multiplied by its factor."""
        from ..analysis.what_if import what_if

        with open_database(self._backend) as db:
            return Results(what_if(db, scale, selection or Selection()))

    def memory(
        self,
        selection: Selection | None = None,
        *,
        step: int = -1,
        device: str | None = None,
        capacity: float | None = None,
    ) -> Results["MemoryUse"]:
        """For each run: what holds memory at the peak. `capacity` is a device's bytes, if not as recorded."""
        from ..analysis.memory import memory_uses

        with open_database(self._backend) as db:
            return Results(
                memory_uses(db, selection or Selection(), Options(step=step, device=device), capacity)
            )

    def advise(self, selection: Selection | None = None, *, config: Path | None = None) -> Results["Advice"]:
        """For each series: the usual causes of a slow step that it shows, and what to try."""
        from ..analysis.advice import advise

        with open_database(self._backend) as db:
            return Results(advise(db, selection or Selection(), config=config))

    def savings(self, selection: Selection | None = None, *, config: Path | None = None) -> "Savings":
        """Ranks the advice and the open regressions of all series by the accelerator-hours a day at stake."""
        from ..analysis.across_series.advice import advice_by_series
        from ..analysis.across_series.jobs import choose_jobs
        from ..analysis.across_series.savings import savings
        from ..analysis.compare.settings import load_config
        from ..analysis.judging import judge_store

        newest, settings = replace(selection or Selection(), last=1), load_config(config)
        with open_database(self._backend) as db:
            jobs, notes = choose_jobs(db, newest, settings)
            comparisons, _ = judge_store(db, self._backend, newest, config=settings)
            return savings(
                jobs, notes, comparisons, advice_by_series(db, self._backend, jobs, settings.path or None)
            )

    def costs(
        self, selection: Selection | None = None, *, kernels: bool = False, config: Path | None = None
    ) -> "Costs":
        """Ranks the op types, or kernels, of all series by the accelerator-hours a day that they take."""
        from ..analysis.across_series.costs import costs
        from ..analysis.across_series.jobs import choose_jobs
        from ..analysis.compare.settings import load_config

        with open_database(self._backend) as db:
            return costs(db, *choose_jobs(db, selection or Selection(), load_config(config)), kernels=kernels)

    def export(
        self,
        format: str,
        output: Path,
        view: str | None = None,
        selection: Selection | None = None,
        options: Options | None = None,
        *,
        tell: Callable[[str], None] = lambda _: None,
    ) -> list[str]:
        """Writes a run as a `profile`, `timeline` or `pprof`, and returns the paths. `tell` gets notes."""
        from ..export import export

        with open_database(self._backend) as db:
            return export(db, format, output, view, selection or Selection(), options or Options(), tell)

    def compare(
        self, selection: Selection | None = None, *, baseline: Sequence[str] = (), config: Path | None = None
    ) -> Results["Comparison"]:
        """Judges each series' newest run, or the selected runs, by the runs before it or by `baseline`.

        `config` is a TOML file of settings; the default is `./tfprof-etl.toml`, if it is there.
        """
        from ..analysis.compare.settings import load_config
        from ..analysis.judging import judge_store

        globs, settings = [baseline] if isinstance(baseline, str) else baseline, load_config(config)
        with open_database(self._backend) as db:
            return Results(judge_store(db, self._backend, selection or Selection(), globs, settings)[0])

    def check(
        self, base: Path, head: Path, *, config: Path | None = None, kind: str | None = None
    ) -> "Comparison":
        """Judges `head` against `base`, with no history, and stores nothing.

        Each is a path that holds one or more repeats of a job, or a glob of stored runs. `kind` is the kind
        of step to judge, in place of the runs' main kind.
        """
        from .check import checked_sides

        with checked_sides(self._backend, base, head, config, kind) as (comparison, _):
            return comparison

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
    ) -> "Diff":
        """Two runs side by side. A side is a name, a glob or a path; several runs have their medians.

        A row is kept if it changed by `min_change` of itself and `min_share` of the whole; 0.05 is 5%.
        """
        from ..analysis.diff import Thresholds, make_diff
        from .sides import diff_sides

        with diff_sides(self._backend, before, after) as sides:
            return make_diff(*sides, view, metric, options, Thresholds(min_change, min_share))

    def history(
        self,
        name: str | None = None,
        selection: Selection | None = None,
        *,
        view: str | None = None,
        metric: str | None = None,
        config: Path | None = None,
    ) -> Results["History"]:
        """An op type, layer, code line or part of the step, else the whole run, over each series' runs."""
        from ..analysis.compare.settings import load_config
        from ..analysis.history import make_histories

        with open_database(self._backend) as db:
            found = make_histories(db, name, selection or Selection(), view, metric, load_config(config))
        return Results(found)

    def accept(
        self,
        name: str | None = None,
        selection: Selection | None = None,
        *,
        note: str,
        config: Path | None = None,
    ) -> list["Acceptance"]:
        """Makes the findings with the name or id `name`, else all up to the judged run, the new normal."""
        from ..analysis.compare.accept import acceptances
        from ..store.commit import commit

        with open_database(self._backend) as db:
            names = [name, db.rows("compare/layer_of_name", name=name)[0]["layer"]] if name else []
        made = acceptances(self.compare(selection, config=config), names, note)
        commit(self._backend, lambda state: state.accepted.extend(made))
        return made

    def accepted(self) -> list["Acceptance"]:
        """What `accept` has recorded, oldest first."""
        from ..store.commit import load

        open_snapshot(self._backend)  # a missing store is an error
        return load(self._backend).accepted

    def revoke(self, name: str | None = None, *, series: Sequence[str] = ()) -> list["Acceptance"]:
        """Takes back the acceptances that match the globs, and returns them."""
        from ..analysis.compare.accept import revoke
        from ..store.commit import commit

        open_snapshot(self._backend)
        globs = [series] if isinstance(series, str) else series
        return commit(self._backend, lambda state: revoke(state.accepted, name, globs))

    def site(
        self,
        folder: Path,
        selection: Selection | None = None,
        *,
        run_pages: int = 3,
        config: Path | None = None,
    ) -> list[str]:
        """Writes the static dashboard, and returns its pages' paths, the overview first.

        Each series' newest `run_pages` runs get a page, and so do the runs that findings name.
        """
        from ..analysis.compare.settings import load_config
        from ..analysis.pages.site import SiteFigures, site_figures
        from ..render.html.site import write_site

        if run_pages < 0:
            raise OptionError(f"run_pages must be 0 or more, not {run_pages}")
        settings = load_config(config)
        if is_empty(self._backend):
            return write_site(folder, SiteFigures())
        with open_database(self._backend) as db:
            return write_site(
                folder, site_figures(db, self._backend, selection or Selection(), settings, run_pages)
            )

    def publish(
        self,
        folder: Path,
        selection: Selection | None = None,
        *,
        run_pages: int = 3,
        config: Path | None = None,
        refused: Sequence[ProfileError] = (),
    ) -> "Published":
        """Judges once, and writes the site with the reports and metrics. `refused` is the last ingest's."""
        from ..analysis.compare.settings import load_config
        from ..analysis.pages.site import SiteFigures, site_figures
        from ..nightly.publish import publish

        settings = load_config(config)
        if refused and is_empty(self._backend):
            return publish(os.fspath(folder), SiteFigures(), refused)
        with open_database(self._backend) as db:
            figures = site_figures(db, self._backend, selection or Selection(), settings, run_pages)
            return publish(os.fspath(folder), figures, refused)

    def recipients(self, urls: Sequence[str], selection: Selection | None = None) -> list["Recipient"]:
        """One for each Apprise URL. Its `tell` takes the result of `publish`, and sends what is new to it."""
        from ..nightly.notify import Recipient

        # Two URLs that were read as one would send the second, with its secret, to the first one's server.
        texts, labels = [urls] if isinstance(urls, str) else urls, (selection or Selection()).labels
        single = dict.fromkeys(url for text in texts for url in text.split() or [text])
        return [Recipient(self._backend, url, number, labels) for number, url in enumerate(single, 1)]

    def query(
        self,
        sql: str,
        parameters: Sequence[Any] | Mapping[str, Any] | None = None,
        *,
        tables: Mapping[str, Any] | None = None,
        selection: Selection | None = None,
        options: Options | None = None,
    ) -> "Result":
        """Runs any DuckDB SQL over the store's tables, the views, the step account, and your own `tables`.

        `selection` and `options` shape the views and the account, which hold every run by default.
        """
        from ..analysis.query import query

        db = open_database(self._backend, alone=True)
        return query(
            db, self._backend, sql, parameters, tables or {}, selection or Selection(), options or Options()
        )

    def derive(self, *, force: bool = False) -> list[str]:
        """Works out steps, parts and roll-ups again from the stored events, and returns the runs' names.

        It takes the runs that older rules derived, or with `force` all that have their events.
        """
        from ..ingest.rederive import derive_again

        open_snapshot(self._backend)  # a missing store is an error
        derived, failures = derive_again(self._backend, force)
        if failures:
            raise StoreError("; ".join(failures))
        return derived

    def compact(self, *, grace: float = 3600) -> "CompactResult":
        """Merges small files, drops dead rows, and removes files unused for `grace` seconds."""
        from ..store.compact import compact

        if grace < 0:
            raise OptionError(f"--grace must be 0 or more, not {grace:g}")
        return compact(self._backend, grace)

    def prune(
        self, selection: Selection, *, keep: int | None = None, whole: bool = False, dry_run: bool = False
    ) -> list[str]:
        """Drops the detail of all selected runs, or with `whole` the runs, and returns their names.

        The newest `keep` runs of each series are spared.
        """
        from ..analysis.judging import keep_findings
        from ..analysis.upkeep import prunable_runs
        from ..store.commit import load
        from ..store.prune import drop_detail, drop_runs, dropped_names

        with open_database(self._backend) as db:
            runs = prunable_runs(db, selection, keep, whole, lambda kind: dropped_names(self._backend, kind))
            if whole and not dry_run:
                keep_findings(db, self._backend, runs)
        if dry_run:
            return [run["name"] for run in runs]
        (drop_runs if whole else drop_detail)(self._backend, {run["run_id"] for run in runs})
        left = load(self._backend).runs  # one that was read or derived again meanwhile is spared
        return [
            name for run in runs if (name := run["name"]) not in left or (left[name].pruned and not whole)
        ]

    def verify(self, *, repair: bool = False) -> "VerifyResult":
        """Checks checksums and keys. The next ingest reads the damaged runs again.

        With `repair`, a lost log and lost rows are first made again from the files that are left.
        """
        from ..analysis.upkeep import repeated_keys
        from ..store.verify import verify

        notes = []
        if repair:
            from ..store.repair import repair as rebuild

            notes = rebuild(self._backend)
        with open_database(self._backend) as db:
            found = verify(self._backend, lambda table, path: repeated_keys(db, table, path))
        return replace(found, notes=notes + found.notes)


def _check_labels(labels: Mapping[str, str | None]) -> None:
    from ..discovery.labels import check_labels

    try:
        check_labels(labels)
    except ValueError as error:
        raise OptionError(f"bad label: {error}") from None
