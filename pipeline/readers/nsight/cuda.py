"""CUPTI's tables: one process's calls of the runtime and the driver, and what its GPUs did."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable

import numpy as np
import pyarrow as pa

from ...arrays import Integers, distinct, for_distinct, latest, narrow
from ...formats.nsight import KERNELS, THREAD_BITS, Export, in_process, process_of, whole
from ..kineto.events import KinetoCategory

GRAPHS = "CUPTI_ACTIVITY_KIND_GRAPH_TRACE"
THREAD = f"globalTid & {2**THREAD_BITS - 1}"
LATEST_NS = 2**60  # which keeps sums of times within 64 bits

_CALLS = "CUPTI_ACTIVITY_KIND_RUNTIME"
_COPIES, _FILLS = "CUPTI_ACTIVITY_KIND_MEMCPY", "CUPTI_ACTIVITY_KIND_MEMSET"
_VERSION = re.compile(r"(_v[0-9]+|_ptsz|_ptds)+$")
# By `copyKind`, and by `srcKind`, `dstKind` and `memKind`, in the words of PyTorch's profiler.
_DIRECTIONS = (
    "Unknown", "HtoD", "DtoH", "HtoA", "AtoH", "AtoA", "AtoD", "DtoA", "DtoD", "HtoH", "PtoP",
    "HtoD", "DtoH", "DtoD",
)  # fmt: skip
_MEMORIES = ("Pageable", "Pinned", "Device", "Array", "Managed", "Device Static", "Managed Static")


def gpus_by_process(export: Export) -> dict[int, list[int]]:
    found = defaultdict[int, set[int]](set)
    for table in (KERNELS, _COPIES, _FILLS, GRAPHS):
        columns = f"DISTINCT {process_of('globalPid')}, {whole('deviceId')}"
        for process, gpu in export.select(columns, table):
            found[process].add(gpu)
    return {process: sorted(gpus) for process, gpus in found.items()}


def models(export: Export, process: int, gpus: list[int]) -> set[str]:
    """The export lists every adapter, and CUDA_VISIBLE_DEVICES gives a process its own numbers for them."""
    table, mapping = "TARGET_INFO_GPU", "TARGET_INFO_CUDA_DEVICE"
    pid = process % 2**THREAD_BITS
    own = export.select("gpuId, cudaId", mapping, "pid = ?", pid) if export.has(mapping, "pid") else ()
    used = {gpu for gpu, number in own if number in gpus}
    listed = export.select(f"id, {export.column(table, 'cuDevice')}, name", table)
    return {str(name) for gpu, number, name in listed if name and (gpu in used if used else number in gpus)}


def tables(export: Export, process: int) -> list[pa.Table]:
    def select(table: str, owner: str, **columns: str) -> dict[str, Integers]:
        columns |= {"correlation": "correlationId"}
        rows = export.select(", ".join(map(whole, columns.values())), table, in_process(owner), process)
        found = np.fromiter(rows, [(name, np.int64) for name in columns])
        return {name: narrow(found[name]).copy() for name in columns}

    def on_streams(table: str, **columns: str) -> dict[str, Integers]:
        return select(table, "globalPid", start="start", device="deviceId", stream="streamId", **columns)

    def work(
        table: str, category: KinetoCategory, name: Callable[..., str], *facts: str
    ) -> dict[str, pa.Array]:
        given = {fact: export.column(table, fact) for fact in facts}
        rows = on_streams(table, end="end", **given)
        return timed(category, rows.pop("start"), rows.pop("end")) | {
            "name": texts(name, *map(rows.pop, facts)),
            "thread": texts("gpu {}\n{}".format, rows["device"], rows["stream"]),
            **rows,
        }

    def kernel(name: int, short_name: int) -> str:
        return (export.text(name) or export.text(short_name)).replace("<unnamed>", "(anonymous namespace)")

    calls = select(_CALLS, "globalTid", start="start", end="end", name="nameId", thread=THREAD)
    name = texts(lambda number: _VERSION.sub("", export.text(number)), calls.pop("name"))
    # A call whose backtrace was taken is listed twice.
    own = np.where(calls["correlation"] > 0, calls["correlation"], -np.arange(len(name)))
    once = distinct(own, name.indices.to_numpy())[1]
    calls = {key: values[once] for key, values in calls.items()}
    graphs: dict[int, str] = {}

    def graph(number: int) -> str:
        """Its id counts all graphs that were ever made, and so may differ from night to night."""
        return graphs.setdefault(number, f"cuda_graph_{len(graphs)}")

    found = [
        timed(KinetoCategory.RUNTIME, calls.pop("start"), calls.pop("end")) | {
            "name": name.take(once),
            "thread": threads(process, calls.pop("thread")),
            **calls,
        },
        work(KERNELS, KinetoCategory.KERNEL, kernel, "demangledName", "shortName"),
        work(_COPIES, KinetoCategory.COPY, _copy, "copyKind", "srcKind", "dstKind"),
        work(_FILLS, KinetoCategory.COPY, lambda kind: f"Memset ({_memory(kind)})", "memKind"),
        work(GRAPHS, KinetoCategory.KERNEL, graph, "graphId"),
    ]  # fmt: skip

    # A wait names an event, which was last recorded on some stream. A wait of the host's matches no stream.
    waits, events = "CUPTI_ACTIVITY_KIND_SYNCHRONIZATION", "CUPTI_ACTIVITY_KIND_CUDA_EVENT"
    if export.has(waits, "eventId") and export.has(events, "eventId"):
        records = select(events, "globalPid", event="eventId", stream="streamId")
        rows = on_streams(waits, event="eventId")
        record = latest([records["event"]], records["correlation"], [rows.pop("event")], rows["correlation"])
        rows, record = {name: one[record >= 0] for name, one in rows.items()}, record[record >= 0]
        rows["wait_on_stream"] = records["stream"][record]
        rows["wait_on_cuda_event_record_corr_id"] = records["correlation"][record]
        found.append(timed(KinetoCategory.SYNC_RECORD, start := rows.pop("start"), start) | rows)
    return [pa.table(columns) for columns in found]


def timed(category: Integers | KinetoCategory, start: Integers, end: Integers) -> dict[str, pa.Array]:
    start, end = (np.clip(times.astype(np.int64), -LATEST_NS, LATEST_NS) for times in (start, end))
    return {"category": np.full(len(start), category, np.int8), "start": start, "length": end - start}


def texts(spell: Callable[..., str], *columns: Integers) -> pa.DictionaryArray:
    """`spell` is called once for each distinct row."""
    spelled, code = for_distinct(spell, *columns)
    return pa.array(spelled, pa.string()).dictionary_encode().take(code)


def threads(process: int, thread: Integers) -> pa.DictionaryArray:
    return texts(lambda number: f"{process % 2**THREAD_BITS}\n{number}", thread)


def autograd_threads(export: Export, process: int) -> list[str]:
    """As `threads` spells them."""
    named = export.select(
        f"{whole(THREAD)}, {whole('nameId')}", "ThreadNames", in_process("globalTid"), process
    )
    found = [thread for thread, name in named if export.text(name).startswith("pt_autograd")]
    return list(threads(process, np.array(found, np.int64)).to_pylist())


def _memory(kind: int) -> str:
    return _MEMORIES[kind] if 0 <= kind < len(_MEMORIES) else "Unknown"


def _copy(direction: int, source: int, target: int) -> str:
    way = _DIRECTIONS[direction if 0 <= direction < len(_DIRECTIONS) else 0]
    return f"Memcpy {way} ({_memory(source)} -> {_memory(target)})"
