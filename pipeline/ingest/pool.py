"""Spreads runs over worker processes."""

from __future__ import annotations

import multiprocessing
import os
import signal
import sys
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait

import pyarrow as pa

from .. import readers
from ..store.backend import Backend
from .plan import Task
from .summary import Summary
from .work import ingest_batch

# A batch becomes one segment, and is held in memory until it is written.
_BATCH_BYTES = 96 << 20
_BATCH_RUNS = 256


def read_runs(
    backend: Backend, tasks: Sequence[Task], graphs: set[str], jobs: int | None
) -> Iterator[Summary]:
    """Yields each batch's summary as it is done. `graphs` holds the hashes of stored graphs, and grows."""
    jobs = min(jobs or _cores(), len(tasks))
    batches = deque(_batches(tasks, jobs))

    def noted(summary: Summary) -> Summary:
        graphs.update(outcome.run.graph_hash for outcome in summary.outcomes if outcome.run)
        return summary

    if jobs == 1:
        yield from (noted(ingest_batch(backend, batch, graphs)) for batch in batches)
        return

    for reader in {readers.choose(task.files)[0] for task in tasks}:
        readers.load(reader)  # once, for the forked workers to inherit
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    with ProcessPoolExecutor(jobs, context, _start_worker) as pool:
        running: set[Future[Summary]] = set()
        while batches or running:
            while batches and len(running) < jobs:
                running.add(pool.submit(ingest_batch, backend, batches.popleft(), frozenset(graphs)))
            done, running = wait(running, return_when=FIRST_COMPLETED)
            yield from (noted(future.result()) for future in done)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    pa.set_cpu_count(1)


def _batches(tasks: Sequence[Task], jobs: int) -> Iterator[list[Task]]:
    """Batches of about equal size, as many as keep every worker busy to the end."""
    total = sum(task.size for task in tasks)
    rounds = max(-(-total // (_BATCH_BYTES * jobs)), -(-len(tasks) // (_BATCH_RUNS * jobs)))
    target = total / (rounds * jobs)
    batch: list[Task] = []
    size = 0
    for task in tasks:
        batch.append(task)
        size += task.size
        if size >= target or len(batch) >= _BATCH_RUNS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
