"""What workers send back, and how it enters the store."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ..discovery.grouping import CLOCK_ERROR
from ..discovery.names import recording_name
from ..discovery.passed_over import PassedOver
from ..errors import ProfileError
from ..files.locations import slashed
from ..store.catalog import RunRecord
from ..store.commit import State
from ..store.manifest import Segment
from .changes import changes
from .known_runs import known_runs, resolve
from .result import IngestedRun, IngestResult, Status
from .scan import NO_RUN
from .task import Settings, Task, recorded_at


@dataclass(frozen=True)
class Outcome:
    task: Task  # less the files that were refused
    run: RunRecord | None = None
    wrote_graph: bool = False
    same_content: bool = False  # as the stored run
    passed_over: bool = False  # its files hold no profile after all
    refused: list[ProfileError] = field(default_factory=list)


@dataclass(frozen=True)
class Summary:
    outcomes: list[Outcome]
    segment: str = ""
    files: Segment = field(default_factory=dict)


@dataclass
class Applied:
    result: IngestResult = field(default_factory=IngestResult)
    again: list[Task] = field(default_factory=list)  # what they relied on has left the store
    left_out: int = 0  # runs that turned out to be ones that `prune` removed
    done: set[str] = field(default_factory=set)  # the names of the tasks that the store has taken in


def apply(state: State, summaries: Sequence[Summary], settings: Settings, planned: State) -> Applied:
    """Edits `state`, which other writers may have changed since the plan was made of `planned`."""
    applied, graphs, waiting = Applied(), _add_segments(state, summaries), incomplete(summaries)
    outcomes = [outcome for summary in summaries for outcome in summary.outcomes]
    holders = _new_holders(state, planned) if any(outcome.run for outcome in outcomes) else {}
    for outcome in outcomes:
        task = outcome.task
        others = (holders.get((file.path, file.stamp), task.name) for file in task.files)
        if task.name in waiting:
            applied.result.refused += outcome.refused
        elif outcome.run and (holder := next((name for name in others if name != task.name), None)):
            applied.result.notes.append(
                f"another ingest has just stored files of {task.name} as {holder}; "
                "the next ingest adds what is missing"
            )
            applied.result.runs.append(_ingested(state.runs[holder], "unchanged"))
        else:
            _apply_one(state, outcome, graphs, settings, applied)
    taken_in = [o.task for o in outcomes if o.run and o.task.name in applied.done]
    _remove_replaced(state, taken_in, applied.result)

    for run in [run for run in state.runs.values() if run.graph_id in state.damaged_graphs]:
        if run.graph_hash in graphs:  # one run that is read again mends all that share its graph
            state.runs[run.name] = _on_graph(run, graphs)
    _note_dead_rows(state, summaries)

    graph_counts = Counter(series for series, _ in {(r.series, r.graph_hash) for r in state.runs.values()})
    read = [run for run in applied.result.runs if run.status != "unchanged"]
    applied.result.changed_graphs = [run.name for run in read if graph_counts[run.series] > 1]
    return applied


def incomplete(summaries: Sequence[Summary]) -> set[str]:
    """The names of the tasks that divide a stored run, while any of them is yet to be read or has failed."""
    outcomes = [outcome for summary in summaries for outcome in summary.outcomes]
    read = {outcome.task.name for outcome in outcomes if outcome.run}
    return {name for o in outcomes if not o.task.together <= read for name in o.task.together}


def _new_holders(state: State, planned: State) -> dict[tuple[str, str], str]:
    """By path and stamp, the run that has come to hold a file since the plan. It must not count twice."""
    return {
        (resolve(slashed(run.source), file["name"]), file["stamp"]): run.name
        for run in state.runs.values()
        if (earlier := planned.runs.get(run.name)) is None or earlier.files != run.files
        for file in run.files
    }


def _add_segments(state: State, summaries: Sequence[Summary]) -> dict[str, tuple[int, str]]:
    """Returns the graphs to be had. Of equal ones, the first to be stored serves."""
    graphs = state.graphs()
    for summary in summaries:
        if summary.segment:
            state.segments[summary.segment] = summary.files
        for outcome in summary.outcomes:
            if outcome.run and outcome.wrote_graph:
                graphs.setdefault(outcome.run.graph_hash, (outcome.run.graph_id, summary.segment))
    return graphs


def _apply_one(
    state: State, outcome: Outcome, graphs: dict[str, tuple[int, str]], settings: Settings, applied: Applied
) -> None:
    task, run, result = outcome.task, outcome.run, applied.result
    content = run or (task.stored if outcome.same_content else None)
    if content is None:
        result.refused += outcome.refused
        if outcome.passed_over and not outcome.refused:
            state.passed_over[task.source] = task.fingerprint
            result.passed_over += [PassedOver(file.path, NO_RUN) for file in task.files]
            applied.done.add(task.name)
        return

    current = state.runs.get(task.name)
    is_same_recording = current is not None and _is_same_recording(task, current, content)
    if current and not is_same_recording and current.source != task.source and not settings.force:
        result.refused += [*outcome.refused, task.name_is_taken(current.source)]
        return
    if current and run and not is_same_recording and _is_another_recording(current, run):
        task = _as_another_recording(state, task, run)
        if run.pruned:  # it was read for the old run, whose detail is not wanted
            applied.again.append(replace(task, is_pruned=False, reread=True))
            return
        run = content = replace(run, **task.identity(run.origin_ns))
        current = state.runs.get(task.name)
        is_same_recording = current is not None

    dropped = state.dropped.get(task.name)
    if dropped and dropped["content_hash"] == content.content_hash and not settings.force:
        state.dropped[task.name] = {**dropped, "source": task.source, "files": task.records}
        applied.left_out += 1
        applied.done.add(outcome.task.name)
        return

    status: Status
    if current and current.content_hash == content.content_hash and not (run and task.reread):
        status, run = "unchanged", current
        if (current.source, current.files, current.headers) != (task.source, task.records, task.headers):
            run = replace(current, source=task.source, files=task.records, headers=task.headers)
    elif not run or run.graph_hash not in graphs:
        applied.again += [] if task.is_kept else [replace(task, stored=current, together=frozenset())]
        return
    elif current and current.pruned and not (run.pruned or settings.force):  # it was pruned meanwhile
        applied.again.append(replace(task, stored=current, is_pruned=True, together=frozenset()))
        return
    else:
        status, run = "replaced" if current or task.replaces else "new", _on_graph(run, graphs)
        result.notes += [f"{run.name}: {note}" for note in run.notes]
        result.bytes_read += task.size
        if status == "new" and run.name != task.folder_name and task.folder_name in state.runs:
            result.notes.append(
                f"{run.name} is a further recording; {task.folder_name} still names the first"
            )

    earlier = [old for old in (current, *(state.runs.get(old.name, old) for old in task.replaces)) if old]
    state.runs[run.name] = run = _with_labels(run, task, earlier, is_same_recording, settings, result)
    if task.labels is not None:
        state.label_files.pop(task.name, None)
        state.label_files |= {task.name: task.label_files} if task.label_files > 1 else {}
    state.passed_over.pop(task.source, None)
    state.dropped.pop(task.name, None)
    applied.done.add(outcome.task.name)
    result.refused += outcome.refused
    result.runs += [_ingested(run, status)] * task.is_listed


def _ingested(run: RunRecord, status: Status) -> IngestedRun:
    return IngestedRun(run.name, run.series, status, tuple(file["name"] for file in run.files))


def _is_same_recording(task: Task, current: RunRecord, run: RunRecord) -> bool:
    """Whether that is sure, by their content or their headers."""
    is_as_planned = task.stored is not None and task.stored.content_hash == current.content_hash
    is_divided = bool(task.together)
    return current.content_hash == run.content_hash or (is_as_planned and (task.is_verified or is_divided))


def _is_another_recording(before: RunRecord, after: RunRecord) -> bool:
    """For files that had no clock in a header: by the clock that reading them has found."""
    change = changes(before.files, after.files)
    if not before.steps or change.is_growth or change.is_loss:
        return False
    if before.origin_ns is None or after.origin_ns is None:
        return after.origin_ns is None and not change.is_renaming
    # Readers may choose their zero of time differently.
    allowed = 0 if before.reader_version == after.reader_version else 1000 * CLOCK_ERROR
    return abs(before.origin_ns - after.origin_ns) > allowed


def _as_another_recording(state: State, task: Task, run: RunRecord) -> Task:
    """Under a name of its own, or under that of the folder's earlier run with this very content."""
    twins = known_runs(state).by_folder_name.get(task.folder_name, ())
    name = next((twin.name for twin in twins if twin.content_hash == run.content_hash), None)
    taken = state.runs.keys() | state.dropped.keys()
    name = name or recording_name(task.folder_name, recorded_at(run.origin_ns, task.files), taken)
    return replace(task, name=name, stored=state.runs.get(name))


def _with_labels(
    run: RunRecord,
    task: Task,
    earlier: Sequence[RunRecord],
    is_same_recording: bool,
    settings: Settings,
    result: IngestResult,
) -> RunRecord:
    """It keeps the labels of the runs that held its files. Tonight's `--label commit=X` is not for those."""
    labels = {key: value for old in reversed(earlier) for key, value in old.labels.items()}
    found = labels if task.labels is None else task.labels
    inherited = {key: value for old in reversed(earlier) for key, value in old.given_labels.items()}
    if len({old.time for old in earlier}) < len(task.together) and task.name != task.folder_name:
        inherited.pop("time", None)  # one time for several recordings
    given = dict(settings.labels)
    if earlier and given:
        if task.replaces or task.headers:
            has_grown = len(task.stored_paths) < len(task.files) and not task.is_kept
        else:
            has_grown = changes(earlier[0].files, run.files).is_growth
        if has_grown:
            if kept := [key for key, value in given.items() if labels.get(key, value) != value]:
                result.notes.append(
                    f"{run.name} has only gained files, and keeps its {', '.join(kept)}; "
                    "`tfprof-etl relabel` changes labels"
                )
            given = {key: value for key, value in given.items() if key not in kept}
        elif is_same_recording or task.replaces or _has_only_old_files(earlier[0], run):
            given = {}
    if earlier and run is earlier[0] and not given and found == run.labels:
        return run
    return run.labelled(found, inherited | given)


def _has_only_old_files(before: RunRecord, after: RunRecord) -> bool:
    change = changes(before.files, after.files)
    return change.is_loss or change.is_renaming


def _remove_replaced(state: State, tasks: Sequence[Task], result: IngestResult) -> None:
    """What was accepted of a run that was joined or divided passes to the newest run of its files."""
    heirs = defaultdict[str, list[RunRecord]](list)
    for task in tasks:
        for old in task.replaces:
            if old.name in state.runs and state.runs[old.name].content_hash == old.content_hash:
                heirs[old.name] += [state.runs[task.name]] if task.name in state.runs else []
    for name, runs in heirs.items():
        if not runs:
            continue
        old, heir = state.runs.pop(name), max(runs, key=lambda run: run.time)
        state.label_files.pop(name, None)
        for at, accepted in enumerate(state.accepted):
            if accepted.judged_run == name:
                state.accepted[at] = accepted = replace(accepted, judged_run=heir.name)
            if accepted.run == name:
                series = heir.series if accepted.series == old.series else accepted.series
                state.accepted[at] = replace(accepted, series=series, run=heir.name, since=heir.time)
        result.notes.append(
            f"{name} is now part of {heir.name}"
            if len(runs) == 1
            else f"{name} held {len(runs)} recordings, which are now runs of their own, up to {heir.name}"
        )


def _on_graph(run: RunRecord, graphs: dict[str, tuple[int, str]]) -> RunRecord:
    graph_id, graph_segment = graphs[run.graph_hash]
    return replace(run, graph_id=graph_id, graph_segment=graph_segment)


def _note_dead_rows(state: State, summaries: Sequence[Summary]) -> None:
    """A new segment is stale if it holds runs, or graphs, both that were taken and that were not."""
    run_ids = {run.run_id for run in state.runs.values()}
    graph_ids = {run.graph_id for run in state.runs.values()}
    for summary in summaries:
        runs = {o.run.run_id for o in summary.outcomes if o.run}
        graphs = {o.run.graph_id for o in summary.outcomes if o.run and o.wrote_graph}
        if (runs - run_ids and runs & run_ids) or (graphs - graph_ids and graphs & graph_ids):
            state.stale.add(summary.segment)
