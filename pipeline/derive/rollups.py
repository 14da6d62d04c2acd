"""The roll-ups that reports read in place of executions: `node_steps`, and its cache `node_means`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from .. import schema
from ..arrays import Integers, Mask, distinct, integers, joined, narrow, nullable, places, sums
from ..errors import ProfileError
from ..readers.events import Columns, labels
from ..readers.profile import make_table

KEYS = ("node_id", "step", "device")
WORK_FIGURES = ("float_ops", "bytes_accessed")  # NULL where no call has them; all other figures are 0 there
NOTEWORTHY_SHARE = 0.25  # of the ops' time

_CALL_FRACTION = 2.0**-20  # sums of multiples of a power of two are exact


def node_steps(sources: Sequence[Columns], path: str) -> Columns:
    """Sums the sources' figures by node, step and device, in that order. A step is a place, or -1."""
    named = {name for source in sources for name in source["device"].dictionary.to_pylist()}
    devices = sorted(named - {None})
    sizes = [int(max(source[key].max(initial=0) for source in sources)) + 2 for key in KEYS[:2]]
    sizes.append(len(devices) + 1)
    keys = []
    for source in sources:
        code = [devices.index(name) + 1 if name else 0 for name in source["device"].dictionary.to_pylist()]
        device = np.array([*code, 0], np.int32)[integers(source["device"].indices, -1)]
        keys.append((source["node_id"].astype(np.int64) * sizes[1] + source["step"] + 1) * sizes[2] + device)
    used, groups = _grouped(keys, sizes[0] * sizes[1] * sizes[2])
    del keys

    node, step, place = np.unravel_index(used, sizes)
    columns: Columns = {
        "node_id": narrow(node),
        "step": narrow(step - 1),
        "device": labels([None, *devices], place),
    }
    for source, group in zip(sources, groups, strict=True):
        for name in source.keys() - KEYS:
            given: Any = source[name]
            values = integers(given) if isinstance(given, pa.Array) else given
            if np.abs(values).sum(dtype=np.float64) >= 2.0**63:
                raise ProfileError(path, "it is damaged (its times or sizes are too large to add up)")
            if name not in WORK_FIGURES:
                columns[name] = sums(group, values, len(used))
            elif given.null_count < len(given):
                is_given = np.zeros(len(used), bool)
                is_given[group[given.is_valid().to_numpy(zero_copy_only=False)]] = True
                columns[name] = nullable(sums(group, values, len(used)), ~is_given)
    return columns


def _grouped(keys: Sequence[Integers], size: int) -> tuple[Integers, list[Integers]]:
    """The distinct keys, rising, and for each array its items' places among those."""
    if size > 16 * sum(map(len, keys)):
        used, group = np.unique(joined(keys), return_inverse=True)
        return used, np.split(group, np.cumsum([len(key) for key in keys[:-1]]))
    is_used = np.zeros(size, bool)  # few possible keys: a table of them is several times faster than sorting
    for key in keys:
        is_used[key] = True
    used = np.flatnonzero(is_used)
    place = np.empty(size, np.int32)
    place[used] = np.arange(len(used), dtype=np.int32)
    return used, [place[key] for key in keys]


def node_sums(rows: Columns, chosen: Mask | bool = True) -> Columns:
    """From the `chosen` rows of `node_steps`: each node's sums over the steps, and in how many it has any."""
    node, step = rows["node_id"], rows["step"]
    is_new = np.diff(node, prepend=-1) != 0
    starts, in_step = np.flatnonzero(is_new), (step >= 0) & chosen
    figures = {name: rows[name] for name in rows.keys() - KEYS}
    figures["steps"] = (is_new | (np.diff(step, prepend=-1) != 0)).astype(np.int64)
    summed = {"node_id": node[starts]}
    for name, column in figures.items():
        values = integers(column) if name in WORK_FIGURES else column
        summed[name] = np.add.reduceat(values * in_step, starts)
        if name in WORK_FIGURES:
            is_given = np.logical_or.reduceat(column.is_valid().to_numpy(zero_copy_only=False), starts)
            summed[name] = nullable(summed[name], ~is_given)
    return summed


def recorded_means(summed: Columns, time_unit: int) -> pa.Table:
    """tfprof's rule: a node's mean over the steps in which it has a record, each figure rounded down.

    sql/staging/figures_from_steps.sql gives the same rows for `--stat mean`; a test holds them equal.
    """
    figures = {name: summed[name] for name in summed.keys() - {"node_id", "steps"}}
    figures["exec_ps"] = sum(
        (summed.get(name, 0) for name in ("accelerator_ps", "cpu_ps")), 0 * summed["steps"]
    )
    means = {}
    for name, column in figures.items():
        unit = time_unit if name.endswith("_ps") else 1
        values = integers(column) if name in WORK_FIGURES else column
        means[name] = values // (np.maximum(summed["steps"], 1) * unit) * unit
        if name in WORK_FIGURES:
            means[name] = nullable(means[name], column.is_null().to_numpy(zero_copy_only=False))
    return make_table(schema.NODE_MEANS, node_id=summed["node_id"], steps=summed["steps"], **means)


def trace_means(recordings: Sequence[tuple[Columns, int]], step_count: int) -> pa.Table:
    """Each host's mean over all of its steps, summed over the hosts. It has the same twin in SQL.

    Each recording comes with its `node_sums` and the count of its host's steps.
    """
    nodes = np.unique(joined([summed["node_id"] for summed, _ in recordings]))
    means: dict[str, Any] = {}
    for summed, steps in recordings:
        place = np.searchsorted(nodes, summed["node_id"])
        for name in summed.keys() - {"node_id", "steps"}:
            total = means.setdefault(name, np.full(len(nodes), np.nan if name in WORK_FIGURES else 0.0))
            own = pa.array(summed[name]).cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
            added = np.nan_to_num(total[place]) + own / max(steps, 1) * (steps > 0)
            total[place] = np.where(np.isnan(own), total[place], added)
    calls = np.rint(means.pop("run_count") / _CALL_FRACTION) * _CALL_FRACTION
    whole = {name: np.rint(np.nan_to_num(mean)).astype(np.int64) for name, mean in means.items()}
    return make_table(
        schema.NODE_MEANS,
        node_id=nodes,
        steps=np.full(len(nodes), step_count),
        run_count=calls,
        exec_ps=whole["accelerator_ps"] + whole["cpu_ps"],
        **{name: nullable(whole[name], np.isnan(mean)) for name, mean in means.items()},
    )


def mean_notes(means: pa.Table, step_count: int) -> list[str]:
    """Says so where the nodes' means by tfprof's rule add up to far more than a typical step."""
    times = integers(means["exec_ps"]).astype(np.float64)
    rare = (2 * integers(means["steps"]) < step_count) & (times > 0)
    if times[rare].sum() <= NOTEWORTHY_SHARE * times.sum():
        return []
    return [
        f"{times[rare].sum() / times.sum():.0%} of the mean time belongs to nodes that ran in under half of "
        "the steps. A node's mean is over its own steps, so totals exceed a typical step; see --stat sum."
    ]


def held_at_peaks(allocations: Columns) -> Columns:
    """A source for `node_steps`: the bytes that each node holds when an allocator is fullest in a step.

    `allocations` are in order of time, and a release has the node that allocated its block.
    """
    if not allocations.keys() >= {"bytes_in_use", "bytes", "allocator"}:
        return {}
    level, step, node = integers(allocations["bytes_in_use"], -1), allocations["step"], allocations["node_id"]
    pool = integers(allocations["allocator"].indices)
    turn = pool * len(pool) + np.arange(len(pool))
    rows = np.flatnonzero((step >= 0) & (level > 0))[::-1]
    rows = rows[np.argsort(-level[rows], kind="stable")]
    peak = np.sort(turn[rows[distinct(pool[rows], step[rows])[1]]])

    # A node's net bytes hold from the first peak after one of its changes until the first after the next.
    rows = np.flatnonzero(node >= 0)
    rows = rows[np.lexsort((turn[rows], node[rows]))]
    if not (len(rows) and len(peak)):
        return {}
    size = integers(pa.array(allocations["bytes"]))[rows]
    holder, first = distinct(node[rows], pool[rows])
    net = np.cumsum(size)
    net -= (net - size)[first][holder]
    since = np.searchsorted(peak, turn[rows])
    is_last = np.diff(holder, append=-1) != 0
    until = np.where(is_last, np.searchsorted(peak, (pool[rows] + 1) * len(pool)), np.roll(since, -1))
    change = np.repeat(np.arange(len(rows)), (until - since) * (net > 0))
    at = peak[since[change] + places(change)] % len(pool)
    return {
        "node_id": node[rows[change]],
        "step": step[at],
        "device": allocations["device"].take(at),
        "peak_bytes": net[change],
    }


def step_peaks(count: int, *tables: Columns) -> Integers:
    """The most that one allocator held in each of `count` steps; 0 where that is not recorded."""
    peaks = np.zeros(count + 1, np.int64)
    for table in tables:
        if "bytes_in_use" in table:
            np.maximum.at(peaks, table["step"], integers(table["bytes_in_use"]))
    return peaks[:-1]
