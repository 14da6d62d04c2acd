"""One ingest from end to end: plan, read, commit."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from ..discovery.names import natural_key
from ..errors import Error
from ..store.backend import Backend
from ..store.commit import State, commit, load
from .plan import Plan, Settings, Task, make_plan
from .result import IngestedRun, IngestResult
from .summary import Outcome, Summary, apply

Progress = Callable[[int, int], None]  # runs done, runs to do

# A commit rewrites the table of runs, so finished batches wait for one another this long.
_SECONDS_BETWEEN_COMMITS = 10


def ingest(
    backend: Backend,
    paths: Sequence[str],
    settings: Settings,
    *,
    dry_run: bool = False,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> IngestResult:
    state = load(backend)
    plan = make_plan(paths, state, settings, backend.location)
    if dry_run:
        result = IngestResult([_expected(task, settings) for task in plan.tasks], plan.refused)
    else:
        result = _Ingest(backend, plan, settings).run(state, jobs, progress)
    if not result.runs and not result.refused:
        raise Error(
            f"found no profiles in {', '.join(paths)}. Expected are tfprof profiles, graphs, run metadata, "
            "event files with traces, timelines or *.xplane.pb files"
        )
    result.runs.sort(key=lambda run: natural_key(run.name))
    result.refused.sort(key=lambda error: natural_key(error.path))
    return result


def _expected(task: Task, settings: Settings) -> IngestedRun:
    files = tuple(record["name"] for record in task.records)
    if task.is_unchanged:
        return IngestedRun(task.name, task.series(settings), "unchanged", files)
    return IngestedRun(task.name, task.series(settings), "replaced" if task.stored else "new", files)


@dataclass
class _Ingest:
    backend: Backend
    plan: Plan
    settings: Settings
    result: IngestResult = field(default_factory=IngestResult)
    waiting: list[Summary] = field(default_factory=list)
    again: list[Task] = field(default_factory=list)

    def run(self, state: State, jobs: int | None, progress: Progress | None) -> IngestResult:
        self.result.refused += self.plan.refused
        self.waiting.append(
            Summary([Outcome(t, same_content=True) for t in self.plan.tasks if t.is_unchanged])
        )
        tasks = [task for task in self.plan.tasks if not task.is_unchanged]
        graphs = {run.graph_hash for run in state.runs.values()}
        while True:
            try:
                if tasks:
                    self._read(tasks, graphs, jobs, progress)
            finally:  # on Ctrl-C too: finished batches are kept
                self._commit()
            if not self.again:
                return self.result
            tasks, self.again, graphs = self.again, [], set()

    def _read(self, tasks: list[Task], graphs: set[str], jobs: int | None, progress: Progress | None) -> None:
        from .pool import read_runs

        done, committed = 0, time.monotonic()
        if progress:
            progress(done, len(tasks))
        for summary in read_runs(self.backend, tasks, graphs, jobs):
            self.waiting.append(summary)
            done += len(summary.outcomes)
            if progress:
                progress(done, len(tasks))
            if time.monotonic() - committed > _SECONDS_BETWEEN_COMMITS:
                self._commit()
                committed = time.monotonic()

    def _commit(self) -> None:
        summaries, self.waiting = self.waiting, []

        def change(state: State) -> tuple[IngestResult, list[Task]]:
            result, again = apply(state, summaries, self.settings)
            if any(run.status == "new" for run in result.runs):
                state.roots = state.roots | {r: p for r, p in self.plan.roots.items() if r not in state.roots}
            return result, again

        result, again = commit(self.backend, change)
        self.again += again
        self.result.runs += result.runs
        self.result.refused += result.refused
        self.result.notes += result.notes
        self.result.changed_graphs += result.changed_graphs
        self.result.bytes_read += result.bytes_read
