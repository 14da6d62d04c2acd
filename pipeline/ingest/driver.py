"""One ingest from end to end: plan, read, commit, tidy."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field

from ..discovery.passed_over import NO_PROFILE, PassedOver
from ..errors import Error, ProfileError, StoreError
from ..files.locations import natural_key
from ..process import load_pyarrow
from ..store.backend import Backend
from ..store.commit import State, Swept, commit, discard, load
from .content import hash_of, known_graphs
from .known_runs import known_runs
from .plan import Plan, make_plan
from .result import IngestedRun, IngestResult, Status
from .scan import settled_value
from .summary import Applied, Outcome, Summary, apply, incomplete
from .task import Settings, Task

Progress = Callable[[int, int], None]  # runs done, runs to do

# A commit rewrites the catalog, so finished batches wait for one another: this long, or many times as long
# as the last commit took.
_SECONDS_BETWEEN_COMMITS = 10
_WAIT_OVER_COMMIT = 20
_ROUNDS = 6
_LOSSES_NAMED = 3
_UNREAD_NAMED = 10


def ingest(
    backend: Backend,
    paths: Sequence[str],
    settings: Settings,
    *,
    dry_run: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> IngestResult:
    state = load(backend)
    with ExitStack() as cleanup:
        plan = make_plan(paths, state, settings, backend.location, cleanup)
        if dry_run:
            result = _expected(plan, settings)
        else:
            result = _Ingest(backend, state, plan, settings, jobs, scheduler, progress).run()
    by_path = {item.path: item for item in (*plan.passed_over, *result.passed_over)}
    result.passed_over = [by_path[path] for path in sorted(by_path, key=natural_key)]
    result.notes += _lost_notes(plan.lost)
    if plan.left_out:
        runs = (
            "1 run that `prune` removed stays"
            if plan.left_out == 1
            else f"{plan.left_out:,} runs that `prune` removed stay"
        )
        result.notes.append(f"{runs} out; --force overrules that")
    elif not result.runs and not result.refused:
        raise Error(
            f"found no profiles in {', '.join(paths)}. Expected are tfprof profiles, graphs, run metadata, "
            "SavedModels, event files with traces, timelines, *.xplane.pb files, PyTorch traces, "
            "CUDA memory snapshots or SQLite exports of Nsight Systems" + _unread_lines(result.passed_over)
        )
    result.runs.sort(key=lambda run: natural_key(run.name))
    result.refused.sort(key=lambda error: natural_key(error.path))
    return result


def _unread_lines(passed_over: Sequence[PassedOver]) -> str:
    """Those that say most come first."""
    shown = sorted(passed_over, key=lambda item: (not item.is_suspect, item.reason == NO_PROFILE))
    lines = [f"passed over: {item}" for item in shown[:_UNREAD_NAMED]]
    more = len(passed_over) - len(lines)
    return "".join(f"\n{line}" for line in [*lines, *[f"and {more:,} more"] * bool(more)])


def _lost_notes(lost: Mapping[str, list[str]]) -> list[str]:
    """A clean-up may have reached years of runs, so only the last few are named."""
    names = sorted(lost, key=natural_key)
    notes = [
        f"{name} has lost {', '.join(lost[name])}, and keeps what was stored; "
        "--force replaces it with what is there now"
        for name in names[-_LOSSES_NAMED:]
    ]
    if more := len(names) - len(notes):
        notes.append(f"the same goes for {more:,} more of the runs")
    return notes


def _expected(plan: Plan, settings: Settings) -> IngestResult:
    """What an ingest would do. Files are hashed only where two directories want one name."""
    result, first = IngestResult(refused=plan.refused), dict[str, Task]()
    for task in plan.tasks:
        holder = task.stored or first.setdefault(task.name, task)
        status: Status = (
            "unchanged" if task.is_unchanged else "replaced" if task.stored or task.replaces else "new"
        )
        if holder.source != task.source and not (settings.force or task.is_kept):
            try:
                held = hash_of(holder.files) if isinstance(holder, Task) else holder.content_hash
                if not (is_same := hash_of(task.files) == held) and not task.is_verified:
                    raise task.name_is_taken(holder.source)
            except ProfileError as error:
                result.refused.append(error)
                continue
            status = "unchanged" if is_same and not task.reread else "replaced"
        files = tuple(record["name"] for record in task.records)
        result.runs += [IngestedRun(task.name, task.series(settings), status, files)] * task.is_listed
    return result


@dataclass
class _Ingest:
    backend: Backend
    state: State  # as the plan saw it
    plan: Plan
    settings: Settings
    jobs: int | None
    scheduler: str | None
    progress: Progress | None
    result: IngestResult = field(default_factory=IngestResult)
    waiting: list[Summary] = field(default_factory=list)
    again: list[Task] = field(default_factory=list)
    written: set[str] = field(default_factory=set)  # segments
    done: set[str] = field(default_factory=set)  # the names of the tasks that the store has taken in
    has_committed: bool = False

    def run(self) -> IngestResult:
        self.result.refused += self.plan.refused
        unchanged = [Outcome(task, same_content=True) for task in self.plan.tasks if task.is_unchanged]
        known, tasks = known_graphs([task for task in self.plan.tasks if not task.is_unchanged], self.state)
        self.waiting += [Summary(unchanged), known]
        graphs = set(self.state.graphs())
        for _ in range(_ROUNDS):
            try:
                if tasks:
                    self._read(tasks, graphs)
            finally:  # on Ctrl-C too: finished batches are kept
                self._commit()
            tasks, self.again, graphs = self.again, [], set()
            if not tasks:
                break
        cause = (
            "what was written of it was gone by the time of the commit, again and again; "
            "every worker must see the same store, and `compact --grace` must outlast an ingest"
        )
        self.result.refused += [ProfileError(task.source, cause) for task in tasks]
        self.result.notes += [
            f"{fault.path} {fault.cause}, and has been made again" for fault in self.state.faults
        ]
        if self.has_committed and (self.state.manifest.version or self.result.runs):
            self._tidy()
        return self.result

    def _read(self, tasks: list[Task], graphs: set[str]) -> None:
        from .batches import Batches

        load_pyarrow()
        self.backend.check_writable()
        batches = Batches(tasks, graphs, self.progress, self.backend)
        # What was copied out of an archive lies on this machine alone.
        if self.scheduler and not any(file.copy for task in tasks for file in task.files):
            from .cluster import read_on_cluster

            summaries = read_on_cluster(self.backend, batches, self.scheduler, self.jobs)
        else:
            from .pool import read_here

            summaries = read_here(self.backend, batches, self.jobs)
        due = time.monotonic() + _SECONDS_BETWEEN_COMMITS
        with closing(batches), closing(summaries):
            for summary in summaries:
                self.waiting.append(summary)
                if (started := time.monotonic()) > due and not incomplete(self.waiting):
                    self._commit()
                    took = time.monotonic() - started
                    due = time.monotonic() + max(_SECONDS_BETWEEN_COMMITS, _WAIT_OVER_COMMIT * took)

    def _commit(self) -> None:
        offered, self.waiting = self.waiting, []
        summaries = offered

        def change(state: State) -> Applied:
            applied = apply(state, summaries, self.settings, self.state)
            if any(run.status == "new" for run in applied.result.runs):
                state.roots = state.roots | {r: p for r, p in self.plan.roots.items() if r not in state.roots}
            state.dropped |= {name: run for name, run in self.plan.dropped.items() if name in state.dropped}
            if state.runs or state.dropped:
                state.settled |= self._settled(state, applied)
            self.has_committed |= state != self.state
            return applied

        while True:
            try:
                applied = commit(self.backend, change, self.state)
                break
            except Swept as swept:
                lost = [s for s in summaries if any(file.path in swept.paths for file in s.files.values())]
                summaries = [s for s in summaries if s not in lost]
                self.again += [outcome.task for summary in lost for outcome in summary.outcomes]
        # Among them may be what another ingest stored first.
        discard(self.backend, {summary.segment: summary.files for summary in offered if summary.files})

        self.written.update(summary.segment for summary in summaries if summary.files)
        self.again += applied.again
        self.done |= applied.done
        self.plan.left_out += applied.left_out
        self.result.runs += applied.result.runs
        self.result.refused += applied.result.refused
        self.result.notes += applied.result.notes
        self.result.passed_over += applied.result.passed_over
        self.result.changed_graphs += applied.result.changed_graphs
        self.result.bytes_read += applied.result.bytes_read

    def _settled(self, state: State, applied: Applied) -> dict[str, str]:
        """The remote directories that need no look while their listings stay as they are."""
        if not self.plan.listings:
            return {}
        done, known = self.done | applied.done, known_runs(state)
        open_paths = [file.path for task in self.plan.tasks if task.name not in done for file in task.files]
        open_paths += [error.path for error in (*self.result.refused, *applied.result.refused)]
        unsettled = {path.rpartition("/")[0] for path in open_paths}
        listings = self.plan.listings.items()
        return {at: settled_value(digest, known[at]) for at, digest in listings if at not in unsettled}

    def _tidy(self) -> None:
        from ..store.compact import tidy

        try:
            tidy(self.backend, self.written)
        except StoreError as error:
            self.result.notes.append(f"the runs are stored, but cleaning up failed: {error}")
