"""What workers send back, and how it enters the store."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ..errors import ProfileError
from ..store.catalog import RunRecord
from ..store.commit import State
from ..store.manifest import Segment
from .plan import Settings, Task
from .result import IngestedRun, IngestResult, Status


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


def apply(state: State, summaries: Sequence[Summary], settings: Settings) -> tuple[IngestResult, list[Task]]:
    """Edits `state`, which other writers may have changed since the plan was made.

    Returns what happened, and the tasks to do again because what they relied on has left the store.
    """
    result, again = IngestResult(), []
    graphs = {run.graph_hash: (run.graph_id, run.graph_segment) for run in state.runs.values()}
    for summary in summaries:
        if summary.segment:
            state.segments[summary.segment] = summary.files
        for outcome in summary.outcomes:
            if outcome.run and outcome.wrote_graph:
                graphs.setdefault(outcome.run.graph_hash, (outcome.run.graph_id, summary.segment))

    for outcome in (outcome for summary in summaries for outcome in summary.outcomes):
        task, run = outcome.task, outcome.run
        current = state.runs.get(task.name)
        content = run or (task.stored if outcome.same_content else None)
        if content is None:
            result.refused += outcome.refused
            if outcome.passed_over and not outcome.refused:
                state.passed_over[task.source] = task.fingerprint
            continue

        same = current is not None and current.content_hash == content.content_hash
        status: Status
        if current and not same and current.source != task.source and not settings.force:
            cause = f"the name {task.name} is taken by another run, from {current.source}; add --prefix NAME"
            result.refused += [*outcome.refused, ProfileError(task.source, cause)]
            continue
        if current and same and not (run and task.reread):
            status, run = "unchanged", replace(current, source=task.source, files=task.records)
        elif run and run.graph_hash in graphs:
            graph_id, graph_segment = graphs[run.graph_hash]
            run = replace(run, graph_id=graph_id, graph_segment=graph_segment)
            status, run = (
                ("replaced", replace(run, given_labels=current.given_labels)) if current else ("new", run)
            )
            result.notes += [f"{run.name}: {note}" for note in run.notes]
            result.bytes_read += task.size
        else:
            again.append(replace(task, stored=current))
            continue

        # Tonight's `--label commit=...` must not reach the older runs that lie in the same folder.
        given = settings.labels if settings.force or not same else {}
        found = task.labels if task.labels is not None else (current or run).labels
        run = state.runs[run.name] = run.labelled(found, given)
        state.passed_over.pop(task.source, None)
        result.refused += outcome.refused
        result.runs.append(IngestedRun(run.name, run.series, status, tuple(f["name"] for f in run.files)))

    graph_counts = Counter(series for series, _ in {(r.series, r.graph_hash) for r in state.runs.values()})
    read = [run for run in result.runs if run.status != "unchanged"]
    result.changed_graphs = [run.name for run in read if graph_counts[run.series] > 1]
    return result, again
