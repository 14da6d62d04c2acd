"""Reads the SQLite exports of Nsight Systems. docs/guides/nsight.md gives the rules.

They hold what PyTorch's profiler records too: CUPTI's calls and kernels, ranges, and under `emit_nvtx` the
operators. So `cuda` and `ranges` only decode them to the columns of `kineto`, which does the rest.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa

from ...arrays import Integers, distinct, pick, true_rows
from ...arrays.spans import in_any, parents
from ...arrays.trees import above
from ...discovery.files import InputFile
from ...discovery.names import process_words
from ...errors import ProfileError
from ...formats.nsight import Export, in_process, opened
from ...schema import Category
from ...schema.collectives import collective_name, communicates
from ..events import TAKES_TURNS, Events, Recording, labels, scattered
from ..kineto import to_recording
from ..kineto.events import KinetoCategory, KinetoEvents
from . import cuda, ranges

_LEAST_CALLS_A_TURN = 2  # threads that work side by side alternate call by call
_EMPTY = "it is an export of Nsight Systems without kernels or ranges; record with `--trace=cuda,nvtx`"
_WHOLE_GRAPHS = (
    "Each launch of a CUDA graph counts as one kernel, with any collectives and pauses in it. "
    "Record with --cuda-graph-trace=node to see its kernels."
)


def read_file(file: InputFile) -> Iterator[Recording]:
    """One process at a time, since a file may hold all ranks of a machine."""
    with opened(file) as export:
        gpus = cuda.gpus_by_process(export)
        with_ranges = ranges.processes(export)
        processes = sorted(gpus or with_ranges)
        if not processes:
            raise ProfileError(file.path, _EMPTY)
        names = [f"gpu{'+'.join(map(str, gpus.get(one, ())))}" for one in processes]
        if len(set(names)) < len(names):
            names = [f"process{at}" for at in range(len(names))]
        notes = []
        if others := len(with_ranges.difference(processes)):
            notes.append(f"The ranges of {others} of its processes are not read, since they used no GPU.")
        for process, name in zip(processes, names if names[1:] else [""], strict=True):
            yield _recording(export, file.path, process, name, gpus.get(process, []), notes)
            notes = []


def _recording(
    export: Export, path: str, process: int, name: str, gpus: list[int], notes: list[str]
) -> Recording:
    programs: set[str] = set()
    recording = to_recording(_events(export, path, process, programs, notes))
    events, header = recording.events, recording.header
    events.category[_ranges_named(events, programs.__contains__)] = Category.FUNCTION
    # Beside collectives on the GPUs, a call of MPI stays a range, under whose name the host waits.
    calls = _ranges_named(events, lambda text: text.startswith("MPI_") and communicates(text))
    if len(calls) and Category.COLLECTIVE not in events.category:
        events.category[calls] = Category.COLLECTIVE
        names = labels(list(map(collective_name, events.names)), events.name[calls])
        events.details["collective"] = scattered(len(events), calls, names)

    # Only the environment says which rank it is. So a folder such as `rank3` names it, or else its file.
    folder = process_words(path.rpartition("/")[0].rpartition("/")[2], set(), set())
    header.host = ".".join([*folder, name]).removesuffix(".") if folder else ""
    header.rank, header.process, header.device_models = None, name, cuda.models(export, process, gpus)
    has_whole_graphs = any(export.select("1", cuda.GRAPHS, in_process("globalPid"), process))
    header.notes += notes + [_WHOLE_GRAPHS] * has_whole_graphs
    return recording


def _ranges_named(events: Events, test: Callable[[str], object]) -> Integers:
    rows = events.rows(Category.ANNOTATION)
    return rows[events.named(rows, test)]


def _events(export: Export, path: str, process: int, programs: set[str], notes: list[str]) -> KinetoEvents:
    """`programs` gains the names of XLA's, and `notes` what is left out."""
    tables = cuda.tables(export, process)
    last = max(int((one["start"].to_numpy() + one["length"].to_numpy()).max(initial=0)) for one in tables)
    tables += ranges.tables(export, process, last, programs, notes)
    table = pa.concat_tables(tables, promote_options="permissive")
    if not table.num_rows:
        raise ProfileError(path, _EMPTY)
    columns = dict(zip(table.column_names, table.columns, strict=True))
    del tables, table
    events = KinetoEvents(path, columns, {"baseTimeNanoseconds": export.epoch_ns()})
    events.scopes_follow_forward = False
    if not events.has(KinetoCategory.OPERATOR).any():
        events.autograd_threads = events.thread.where(cuda.autograd_threads(export, process).__contains__)
    events.waiting_ranges = _waiting_ranges(events)
    return events


def _waiting_ranges(events: KinetoEvents) -> tuple[Integers, Integers]:
    """A thread that takes turns with the one that has the ranges works for it, as autograd's does."""
    thread, count = events.thread.code, len(events.thread.distinct)
    spans, calls = events.rows(KinetoCategory.ANNOTATION), events.rows(KinetoCategory.RUNTIME)
    main = np.bincount(thread[spans], events.end[spans] - events.start[spans], count).argmax()
    spans, own = spans[thread[spans] == main], calls[thread[calls] == main]
    others = calls[thread[calls] != main]
    is_apart = ~in_any(events.start[own], events.end[own], events.start[others])
    made = np.bincount(thread[others], minlength=count)
    turns = distinct(thread[others], np.searchsorted(own, others))[1]
    takes_turns = (np.bincount(thread[others], is_apart, count) >= TAKES_TURNS * made) & (made > 0)
    takes_turns &= made >= _LEAST_CALLS_A_TURN * np.bincount(thread[others[turns]], minlength=count)
    rows = np.append(spans, true_rows(takes_turns[thread]))
    if not 0 < len(spans) < len(rows):
        return rows[:0], rows[:0]
    nested = parents(np.zeros(len(rows), np.int8), events.start[rows], events.end[rows])
    around = above(nested, np.arange(len(rows)) < len(spans))
    return rows[len(spans) :], pick(rows, around[len(spans) :])
