"""The derived tables of a run that was recorded step by step, as tfprof's are, from its executions."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .. import schema
from ..arrays import ABSENT, Integers, bounds, distinct, integers, lookup, narrow, nullable, pick
from ..formats import TRAITS
from ..readers.categories import work_category
from ..readers.clock import STRAY_NS
from ..readers.events import HOST_DEVICE, Columns, Events, Track, all_flows, labels
from ..readers.profile import Profile, make_table, table_of_rows, with_columns
from ..schema import Category, Part, TrackKind
from ..schema.collectives import collective_name
from . import rollups
from .devices import DeviceWork, exposed_times
from .labels import FUNCTION_DISPATCH, alike, together
from .parts import step_parts
from .periods import Periods
from .trace import Add, RunFacts

_LONGEST_PS = 2**61
_FIGURE_OF_TIME = {"accelerator_ps": "accelerator_exec_micros", "cpu_ps": "cpu_exec_micros"}


def recorded_tables(profile: Profile, path: str, add: Add) -> RunFacts:
    """Hands `add` the tables of the run."""
    given = (profile.steps, profile.calls, profile.executions, profile.memory)
    numbers = pa.chunked_array([chunk for table in given for chunk in table["step"].chunks], pa.int64())
    steps = np.sort(integers(numbers.unique().drop_null()))

    def keyed(table: pa.Table, *names: str) -> Columns:
        place = integers(pc.index_in(table["step"], pa.array(steps)), -1)
        keys = {"node_id": integers(table["node_id"]), "step": place}
        return keys | {name: table[name].combine_chunks() for name in ("device", *names)}

    timed = keyed(profile.executions, *rollups.WORK_FIGURES)
    own_time = integers(profile.executions["duration_ps"]) - integers(profile.executions["nested_ps"])
    on_accelerator = integers(profile.executions["accelerator"].cast(pa.int8()))
    times = {"accelerator_ps": own_time * on_accelerator, "cpu_ps": own_time * (1 - on_accelerator)}
    timed |= {name: column for name, column in times.items() if _FIGURE_OF_TIME[name] in profile.recorded}
    memory = keyed(profile.memory, *profile.recorded.intersection(schema.BYTE_FIGURES))
    calls = keyed(profile.calls, *profile.recorded & {"run_count"})
    node_steps = rollups.node_steps([timed, calls, memory], path)
    means = rollups.recorded_means(rollups.node_sums(node_steps), TRAITS[profile.format].resolution_ps)

    levels = (keyed(table, "bytes_in_use") for table in (profile.memory, profile.allocations))
    peaks = rollups.step_peaks(len(steps), *levels)
    step_table, notes = _step_spans(profile.executions, steps, timed["step"], peaks)
    step = pick(steps, node_steps["step"], ABSENT)
    by_number = make_table(schema.NODE_STEPS, **node_steps | {"step": nullable(step, step == ABSENT)})
    tables = recorded_account(profile.executions, profile.nodes["op"], step_table) | {
        schema.EXECUTIONS.name: profile.executions,
        schema.MEMORY.name: profile.memory,
        schema.ALLOCATIONS.name: profile.allocations,
        schema.NODE_STEPS.name: by_number,
        schema.NODE_MEANS.name: means,
    }
    for name, rows in tables.items():
        add(name, rows)
    devices = sorted(filter(None, by_number["device"].unique().to_pylist()))
    notes += rollups.mean_notes(means, len(steps))
    return RunFacts(steps.tolist(), devices, node_steps.keys() & {"bytes_accessed"}, "recorded", notes, set())


def _step_spans(
    executions: pa.Table, steps: Integers, step: Integers, peak: Integers
) -> tuple[pa.Table, list[str]]:
    """A step runs from its first record to its last, but for those that lie far from its middle one."""
    start = integers(executions["start_ns"], ABSENT)
    rows = np.flatnonzero((step >= 0) & (start != ABSENT))
    step, start = step[rows], start[rows]
    end = start + integers(executions["duration_ps"])[rows] // 1000
    outliers = 0
    if len(start) and int(start.max()) - int(start.min()) > STRAY_NS:
        counts = np.bincount(step)
        middle = start[np.lexsort((start, step))][(np.cumsum(counts) - counts + counts // 2)[step]]
        near = np.abs(start.astype(np.float64) - middle) <= STRAY_NS
        step, start, end, outliers = step[near], start[near], end[near], int((~near).sum())
    first, last = bounds(step, start, end, len(steps))
    untimed = last == ABSENT
    table = make_table(
        schema.STEPS,
        step=steps,
        start_ns=nullable(first, untimed),
        duration_ps=nullable(np.where(untimed, 0, last - first) * 1000, untimed),
        peak_bytes_in_use=nullable(peak, peak == 0),
    )
    note = f"{outliers} records are stamped over a day from the rest of their step; its span leaves them out."
    return table, [note] if outliers else []


def recorded_account(executions: pa.Table, ops: pa.ChunkedArray, steps: pa.Table) -> dict[str, pa.Table]:
    """`steps` with their periods, `step_parts`, `collectives` and `devices`. `ops` are the nodes' types.

    Each step stands alone, since the time between two goes to writing the trace, or was not traced. So the
    steps are laid end to end, and all that is no op is the framework's.
    """
    length = integers(steps["duration_ps"])
    length = length * (np.cumsum(length, dtype=np.float64) < _LONGEST_PS)
    numbers, end = integers(steps["step"]), np.cumsum(length)
    periods = Periods(np.flatnonzero(length), (end - length)[length > 0], end[length > 0])
    events, step = _as_events(executions, ops, numbers, integers(steps["start_ns"]), end - length, end)

    working = DeviceWork(events, np.arange(len(events)))
    accelerators = {name: work for name, work in working.spans.items() if name != HOST_DEVICE}
    fetches = working.spans.get(HOST_DEVICE, together()).of(Part.INPUT)
    loop = together(alike(FUNCTION_DISPATCH, periods.start, periods.end), fetches)
    parts = step_parts(periods, None, working.accounts(), loop)

    def table(kind: schema.Table, pieces: list[Columns]) -> pa.Table:
        names = {column.name for column in kind.columns}
        own = (
            {k: numbers[v] if k == "step" else v for k, v in piece.items() if k in names} for piece in pieces
        )
        return pa.concat_tables([make_table(kind), *(make_table(kind, **columns) for columns in own)])

    devices = [
        {"device": name, "accelerator": True} | exposed_times(work) for name, work in accelerators.items()
    ]
    return {
        schema.STEPS.name: with_columns(steps, period_ps=nullable(length, length == 0)),
        schema.STEP_PARTS.name: table(schema.STEP_PARTS, parts),
        schema.COLLECTIVES.name: table(schema.COLLECTIVES, working.collectives(step)),
        schema.DEVICES.name: table_of_rows(schema.DEVICES, devices),
    }


def _as_events(
    executions: pa.Table,
    ops: pa.ChunkedArray,
    numbers: Integers,
    began_ns: Integers,
    since: Integers,
    until: Integers,
) -> tuple[Events, Integers]:
    """The executions that lie in their step, on one track for each accelerator and one for the host."""
    step = lookup(numbers, integers(executions["step"], null=-1))
    offset = integers(executions["start_ns"], null=-(2**62)) - pick(began_ns, step, 0)
    rows = np.flatnonzero((step >= 0) & (offset >= 0) & (offset <= pick(until - since, step, 0) // 1000))
    rows = rows[(until > since)[step[rows]]]
    device, devices = _coded(executions["device"])
    track = narrow(np.where(integers(executions["accelerator"].cast(pa.int8())) > 0, device + 1, 0))
    rows = rows[np.argsort(track[rows], kind="stable")]
    step = step[rows]
    start = since[step] + 1000 * offset[rows]
    end = start + np.minimum(integers(executions["duration_ps"])[rows], until[step] - start)

    (op, types), (kernel, kernels) = (_coded(c) for c in (ops.dictionary_encode(), executions["kernel"]))
    op, kernel, track = op[integers(executions["node_id"])[rows]], kernel[rows], track[rows]
    code, first = distinct((op + 1) * len(kernels) + kernel, track > 0)
    names, categories = [], []
    for row in first.tolist():
        kind = work_category(types[op[row]], kernels[kernel[row]])
        is_transfer = track[row] > 0 and kind in (Category.FRAMEWORK, Category.INPUT)  # streams do not wait
        names.append(types[op[row]] if is_transfer else kernels[kernel[row]] or types[op[row]])
        categories.append(Category.COPY if is_transfer else kind)
    category = np.array(categories, np.int8)[code]
    calls = np.flatnonzero(category == Category.COLLECTIVE)
    used, track = track[np.diff(track, prepend=-1) > 0], np.cumsum(np.diff(track, prepend=-1) > 0) - 1
    tracks = [Track("", TrackKind.STREAM, devices[at - 1] if at else HOST_DEVICE) for at in used.tolist()]
    of_code = [
        collective_name(types[op[row]], name) if kind is Category.COLLECTIVE else None
        for row, name, kind in zip(first.tolist(), names, categories, strict=True)
    ]
    none = np.full(len(rows), -1, np.int8)
    details = {"collective": labels(of_code, code)} if len(calls) else {}
    return Events(
        tracks, names, track, none, start, end, category, code, none, none, none, all_flows(), details
    ), step


def _coded(column: pa.ChunkedArray) -> tuple[Integers, list[str]]:
    """Each text's place in a list that ends with the empty text, for NULL."""
    values = column.combine_chunks()
    return integers(values.indices, null=-1), [*(text or "" for text in values.dictionary.to_pylist()), ""]
