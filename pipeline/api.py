"""The library: everything that the command line does, on one `Store` object."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from .analysis.options import Options, Selection
from .errors import OptionError
from .store.backend import open_backend
from .store.snapshot import open_snapshot

# Each method imports what it needs: a report starts without pyarrow, and an ingest without DuckDB.
if TYPE_CHECKING:
    from .analysis.advice import Advice
    from .analysis.database import Database
    from .analysis.report import Report
    from .analysis.result import Result
    from .ingest.result import IngestResult

Path = str | os.PathLike[str]
STORE_VARIABLE = "TFPROF_ETL_STORE"
DEFAULT_STORE = "tfprof-store"


class Store:
    """A store of profiles, at a path or URL. Each call sees its newest version."""

    def __init__(self, location: Path | None = None) -> None:
        """The default location is `$TFPROF_ETL_STORE`, else `./tfprof-store`. Nothing is created yet."""
        self._backend = open_backend(location or os.environ.get(STORE_VARIABLE) or DEFAULT_STORE)

    def __repr__(self) -> str:
        return f"Store({self.location!r})"

    @property
    def location(self) -> str:
        return self._backend.location

    def ingest(
        self,
        *paths: Path,
        labels: Mapping[str, str] | None = None,
        prefix: str = "",
        force: bool = False,
        batch_size: int | None = None,
        dry_run: bool = False,
        jobs: int | None = None,
        progress: Callable[[int, int], None] | None = None,
    ) -> IngestResult:
        """Reads the new and changed runs below `paths`. Bad files are listed in the result, not raised."""
        from .discovery.walk import absolute
        from .ingest.driver import ingest
        from .ingest.plan import Settings

        settings = Settings(dict(labels or {}), prefix, force, batch_size)
        _check_labels(settings.labels)
        sources = [absolute(path) for path in paths]
        result = ingest(self._backend, sources, settings, dry_run=dry_run, jobs=jobs, progress=progress)
        if result.changed_graphs:
            from .analysis.runs import series_warnings

            with self._database() as db:
                result.notes += series_warnings(db, result.changed_graphs)
        return result

    def runs(self, selection: Selection | None = None) -> Result:
        """Lists the runs, all of them by default."""
        from .analysis.runs import list_runs

        with self._database() as db:
            return list_runs(db, selection or Selection())

    def relabel(self, selection: Selection, labels: Mapping[str, str | None]) -> list[str]:
        """Sets labels, or with None removes them, on all selected runs, and returns their names.

        The labels `series` and `time` move a run to another series or time.
        """
        from .analysis.runs import choose_runs
        from .store.commit import State, commit

        _check_labels(labels)
        with self._database() as db:
            names = [run["name"] for run in choose_runs(db, replace(selection, all=True))]

        def change(state: State) -> list[str]:
            present = [state.runs[name] for name in names if name in state.runs]
            state.runs.update({run.name: run.labelled(run.labels, labels) for run in present})
            return [run.name for run in present]

        return commit(self._backend, change)

    def report(
        self, view: str = "op", selection: Selection | None = None, options: Options | None = None
    ) -> list[Report]:
        """One report for each series, of the view `op`, `scope`, `graph` or `code`."""
        from .analysis.report import make_reports

        with self._database() as db:
            return make_reports(db, view, selection or Selection(), options or Options())

    def advise(self, selection: Selection | None = None) -> list[Advice]:
        """For each series: the usual causes of a slow step that it shows, and what to try."""
        from .analysis.advice import advise

        with self._database() as db:
            return advise(db, selection or Selection())

    def export(
        self,
        format: str,
        output: Path,
        view: str | None = None,
        selection: Selection | None = None,
        options: Options | None = None,
    ) -> list[str]:
        """Writes one run as a `profile`, `timeline` or `pprof`, and returns the paths of the files."""
        from .export import export

        with self._database() as db:
            return export(db, format, output, view, selection or Selection(), options or Options())

    def query(self, sql: str, parameters: Sequence[Any] | Mapping[str, Any] | None = None) -> Result:
        """Runs any DuckDB SQL over the store's tables."""
        return self._database().query(sql, parameters)

    def _database(self) -> Database:
        from .analysis.database import Database

        return Database(open_snapshot(self._backend))


def _check_labels(labels: Mapping[str, str | None]) -> None:
    from .discovery.labels import check_labels

    try:
        check_labels(labels)
    except ValueError as error:
        raise OptionError(f"bad label: {error}") from None
