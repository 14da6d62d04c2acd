"""The runs still to be read, in batches, and what becomes of a batch whose worker is lost.

A large trace is a batch by itself. Before it, each of its files is one, so that all workers share the run.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from .. import readers
from ..discovery.files import InputFile
from ..errors import ProfileError
from ..store.backend import Backend
from .memory_estimate import advice, is_large_trace, least_need, too_large, usual_need, weight
from .spool import Spool
from .summary import Outcome, Summary
from .task import Task

# A batch becomes one segment, and is held in memory until it is written.
_BATCH_BYTES = 96 << 20
_BATCH_RUNS = 256

# What a worker is taken to need: for itself, and for each byte of the runs that it holds.
_WORKER_BYTES = 150 << 20
_HOLDING_FACTOR = 3
_JOINING_BYTES = 400 << 20


class FileRead(NamedTuple):
    """One file of a trace, read ahead of its run."""

    stretches: Any  # or the `ProfileError` that refuses it


@dataclass(eq=False)
class Batch:
    tasks: list[Task]
    spool: Spool | None = None  # for the rows of a large trace, which is the one task
    file: InputFile | None = None  # if so, only this file of the one task is to be read
    ahead: dict[str, FileRead] = field(default_factory=dict)  # by path, the files that have been
    alone: bool = False  # a last try, with no other batch running beside it
    read: int = 0  # runs that its worker has been through

    @property
    def memory(self) -> int:
        if self.file or self.ahead:
            return _WORKER_BYTES + (usual_need([self.file]) if self.file else _JOINING_BYTES)
        if self.spool:
            return _WORKER_BYTES + max(_JOINING_BYTES, *(usual_need([f]) for f in self.tasks[0].files))
        held = _HOLDING_FACTOR * sum(weight(task.files) for task in self.tasks)
        return _WORKER_BYTES + max(usual_need(task.files) for task in self.tasks) + held


class Batches:
    def __init__(
        self,
        tasks: Sequence[Task],
        graphs: set[str],
        progress: Callable[[int, int], None] | None,
        backend: Backend,
    ) -> None:
        self.tasks = tasks
        self.graphs = graphs  # the hashes of the graphs that need not be written again
        self.running: set[Batch] = set()
        self._waiting = deque[Batch]()
        self._spread: dict[str, tuple[Batch, int]] = {}  # by spool: the run's batch, and its count of files
        self._limit = float("inf")
        self._done = 0
        self._progress = progress
        self._backend = backend

    def __len__(self) -> int:
        return len(self._waiting) + len(self.running)

    @property
    def most_workers(self) -> int:
        return sum(len(_files_to_spread(task)) or 1 for task in self.tasks)

    def divide(self, workers: int, memory: float = float("inf"), limit: float = float("inf")) -> Summary:
        """Makes batches of about equal size, as many as keep every worker busy to the end.

        The workers share `memory`, and none can have more than `limit`. Returns the runs that cannot fit.
        """
        self._limit = limit
        refused, small = [], []
        for task in self.tasks:
            files = readers.choose(task.files)[1]
            if max(map(least_need, files), default=0) > limit and not _may_be_stored(task):
                refused.append(Outcome(task, refused=[ProfileError(task.source, too_large(files, limit))]))
            elif is_large_trace(task.files):
                self._add_trace(task)
            elif weight(task.files) > _BATCH_BYTES:
                self._waiting.append(Batch([task]))
            else:
                small.append(task)
        room = max(memory / workers - _WORKER_BYTES, _BATCH_BYTES / 4)
        most = min(_BATCH_BYTES, room / _HOLDING_FACTOR / 2)
        self._waiting.extend(map(Batch, _divided(small, workers, int(most))))
        self._done += len(refused)
        self.show()
        return Summary(refused)

    def take(self, memory: float = float("inf")) -> Batch | None:
        """The next batch, if it may run beside those that do."""
        if not self._waiting:
            return None
        together = [self._waiting[0], *self.running]
        if self.running and (any(b.alone for b in together) or sum(b.memory for b in together) > memory):
            return None
        self.running.add(self._waiting.popleft())
        return together[0]

    def finish(self, batch: Batch, reply: Summary | FileRead) -> Summary:
        self.running.remove(batch)
        if isinstance(reply, FileRead):
            self._note_file(batch, reply)
            return Summary([])
        if batch.spool:
            self._spread.pop(batch.spool.owner, None)
            self._waiting = deque(other for other in self._waiting if other.spool != batch.spool)
            batch.spool.clear()
        self.graphs.update(outcome.run.graph_hash for outcome in reply.outcomes if outcome.run)
        self._done += len(batch.tasks)
        self.show()
        return reply

    def lose(self, batch: Batch, cause: str) -> Iterator[Summary]:
        """Tries the batch again in halves, and a single run once more by itself. After that it is refused."""
        tasks, half = batch.tasks, len(batch.tasks) // 2
        source, spool = tasks[0].source, batch.spool.owner if batch.spool else ""
        if batch.file and spool not in self._spread:  # its run is refused already
            self.finish(batch, FileRead(None))
        elif batch.alone or (not half and not self.running - {batch} and batch.memory > self._limit):
            task = self._spread[spool][0].tasks[0] if batch.file else tasks[0]
            refusal = ProfileError(source, f"{cause}; {advice(tasks[0].files, self._limit)}")
            yield self.finish(batch, Summary([Outcome(task, refused=[refusal])]))
        else:
            self.running.remove(batch)
            halves = [Batch(tasks[:half]), Batch(tasks[half:])]
            self._waiting += halves if half else [replace(batch, alone=True, read=0)]

    def close(self) -> None:
        """Removes what has been spooled for runs that will not be finished."""
        unfinished = (*self.running, *self._waiting)
        for spool in {batch.spool.owner: batch.spool for batch in unfinished if batch.spool}.values():
            spool.clear()

    def show(self) -> None:
        if self._progress:
            self._progress(self._done + sum(batch.read for batch in self.running), len(self.tasks))

    def _add_trace(self, task: Task) -> None:
        run = Batch([task], spool := Spool(self._backend))
        if files := _files_to_spread(task):
            self._spread[spool.owner] = run, len(files)
            self._waiting += (Batch([replace(task, files=(f,), stored=None)], run.spool, f) for f in files)
        else:
            self._waiting.append(run)

    def _note_file(self, batch: Batch, read: FileRead) -> None:
        if batch.file and batch.spool and (spread := self._spread.get(batch.spool.owner)):
            run, count = spread
            run.ahead[batch.file.path] = read
            if len(run.ahead) == count:
                self._waiting.appendleft(run)
        elif batch.spool:  # its run is refused already
            batch.spool.clear()


def _files_to_spread(task: Task) -> list[InputFile]:
    files = readers.own_files(task.files)
    return files if len(files) > 1 and is_large_trace(task.files) and not _may_be_stored(task) else []


def _may_be_stored(task: Task) -> bool:
    """Whether its files may only have been touched or moved, which their hash will tell."""
    if not task.stored or task.reread:
        return False
    return [file["size"] for file in task.stored.files] == [file.size for file in task.files]


def _divided(tasks: Sequence[Task], workers: int, most_bytes: int) -> Iterator[list[Task]]:
    total = sum(weight(task.files) for task in tasks)
    rounds = max(-(-total // (most_bytes * workers)), -(-len(tasks) // (_BATCH_RUNS * workers)), 1)
    target = total / (rounds * workers)
    batch: list[Task] = []
    size = 0
    for task in tasks:
        batch.append(task)
        size += weight(task.files)
        if size >= target or len(batch) >= _BATCH_RUNS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
