"""The Chrome traces that `tensorflow.python.client.timeline` writes, of one step or of several merged."""

from __future__ import annotations

import functools
import itertools
import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...arrays import Integers, distinct, integers, nullable
from ...discovery.files import InputFile
from ...discovery.text import decode_text
from ...errors import ProfileError
from ..clock import MAX_CLOCK_MICROS, is_wall_clock
from .devices import models
from .merged import Ops, recognise_devices, step_openings
from .messages import parse_json
from .traces import Trace, last_number, make_records

_WHOLE_BYTES = 1 << 20  # of a file that is not worth cutting up
_SUFFIX = " Compute"  # of a device's process
_OWN_PROCESS = re.compile(r'"Allocators\\?"|"/[^"\n]{1,200} Compute\\?"')
_FOREIGN = (
    "it is a Chrome trace of another tool, not of tensorflow.python.client.timeline; "
    "ingest the profile that it was made from, such as the .xplane.pb file"
)
_EVENT = pa.struct({
    "ph": pa.string(),
    "cat": pa.string(),
    "name": pa.string(),
    **dict.fromkeys(("pid", "tid", "ts", "dur"), pa.float64()),
    "args": pa.struct({"name": pa.string(), "op": pa.string()}),
})  # fmt: skip


def read_timeline(file: InputFile) -> tuple[list[Trace], list[str]]:
    """The file's steps, and notes."""
    events = _parse(file)
    position = _where(events, ph="X", cat="Op")
    if not len(position):
        raise ProfileError(file.path, "it holds no timed ops; run the step with trace_level=FULL_TRACE")
    pid = np.unique(_numbers(pc.struct_field(events, "pid"), -1), return_inverse=True)[1]
    devices, device, named_at = _devices(events, pid, position, file.path)
    ops, columns = _ops(events.take(position), pid[position], file.path)

    bounds = [0, *step_openings(ops), len(position)]
    first, merged = last_number(file.name), len(bounds) > 2
    traces: list[Trace] = []
    named = slice(*bounds[:2])
    for rows in itertools.starmap(slice, itertools.pairwise(bounds)):
        if rows.start and named_at[rows].max() < position[rows.start - 1]:
            device[rows] = recognise_devices(ops, device, named, rows)
        else:
            named = rows
        if len(placed := rows.start + np.flatnonzero(device[rows] >= 0)):
            part = columns.take(placed)
            records = make_records(
                devices, device[placed], **{name: part[name] for name in part.column_names}
            )
            traces.append(Trace(file.path, file.name, first + len(traces), records, models(devices), merged))

    notes = [f"{file.name} holds {len(traces)} merged steps, numbered from {first}."] if merged else []
    if (device < 0).any():
        notes.append(f"{(device < 0).sum()} ops in {file.name} are on no named device; they are left out.")
    return traces, notes


def _parse(file: InputFile) -> pa.Array:
    """The events that matter. A file that cannot be cut between events, or is faulty, is read as one text."""
    if file.size > _WHOLE_BYTES:
        from ..chrome import documents

        with suppress(ProfileError):
            pieces = [(bool(_OWN_PROCESS.search(t)), _events(t, file.path)) for _, t, _ in documents(file)]
            if any(is_own for is_own, _ in pieces):
                return pa.concat_arrays([events for _, events in pieces])
    text = decode_text(file.read())
    if not _OWN_PROCESS.search(text):
        raise ProfileError(file.path, _FOREIGN)
    if text.startswith("["):  # a bare list of events
        text = f'{{"traceEvents": {text}\n}}'
    return _events(text, file.path)


def _events(text: str, path: str) -> pa.Array:
    """Ops and the names of processes. The first of equal ops also has its `inputs`."""
    listed = parse_json(text, path, parse_int=float).get("traceEvents")
    if not isinstance(listed, list):
        raise ProfileError(path, _FOREIGN)
    try:
        events = pa.array(listed, _EVENT)
    except (pa.ArrowException, ValueError, TypeError):
        raise ProfileError(path, f"it is damaged, or {_FOREIGN}") from None
    ops = _where(events, ph="X", cat="Op")
    keys = (pc.struct_field(events, key).take(ops) for key in (["args", "name"], ["args", "op"], "pid"))
    inputs: list[str | None] = [None] * len(listed)
    for place in ops[distinct(*(integers(key.dictionary_encode().indices, -1) for key in keys))[1]].tolist():
        arguments, sources = dict(listed[place].get("args") or ()), list[str]()
        while isinstance(source := arguments.get(f"input{len(sources)}"), str):
            sources.append(source.encode(errors="replace").decode())
        inputs[place] = ", ".join(sources)
    columns = [*events.flatten(), pa.array(inputs, pa.string())]
    described = pa.StructArray.from_arrays(columns, [*(field.name for field in _EVENT), "inputs"])
    return described.take(np.union1d(ops, _where(events, ph="M", name="process_name")))


def _numbers(values: pa.Array, missing: int) -> Integers:
    numbers = np.nan_to_num(values.to_numpy(zero_copy_only=False), nan=missing)
    return np.asarray(np.rint(np.clip(numbers, -1, MAX_CLOCK_MICROS)), np.int64)


def _where(events: pa.Array, **wanted: str) -> Integers:
    matches = [pc.equal(pc.struct_field(events, key), value) for key, value in wanted.items()]
    return integers(pc.indices_nonzero(functools.reduce(pc.and_, matches)))


def _devices(
    events: pa.Array, pid: Integers, position: Integers, path: str
) -> tuple[list[str], Integers, Integers]:
    """The devices; and for the op at each `position`, its device or -1, and where its process is named."""
    naming = _where(events, ph="M", name="process_name")
    naming = naming[np.argsort(pid[naming], kind="stable")]
    titles = pc.struct_field(events.take(naming), ["args", "name"]).fill_null("").to_pylist()
    devices = list(dict.fromkeys(title.removesuffix(_SUFFIX) for title in titles if title.endswith(_SUFFIX)))
    if not devices:
        raise ProfileError(path, _FOREIGN)
    number = {name + _SUFFIX: index for index, name in enumerate(devices)}
    device_named = np.array([number.get(title, -1) for title in titles], np.int64)

    # A merged file may name a process in each step: the last naming before an op holds, else the next.
    after = np.searchsorted(pid[naming] * len(events) + naming, pid[position] * len(events) + position)
    device, named_at = np.full(len(position), -1), np.full(len(position), -1)
    for candidate in (np.minimum(after, len(naming) - 1), np.maximum(after - 1, 0)):
        fits = pid[naming[candidate]] == pid[position]
        device[fits], named_at[fits] = device_named[candidate[fits]], naming[candidate[fits]]
    if (device < 0).all():
        raise ProfileError(path, _FOREIGN)
    return devices, device, named_at


def _ops(events: pa.Array, process: Integers, path: str) -> tuple[Ops, pa.Table]:
    """What splits the op `events` into steps, and their columns for `make_records`."""
    name = pc.struct_field(events, ["args", "name"])
    start, length = _numbers(events.field("ts"), -1), _numbers(events.field("dur"), -1)
    if name.null_count or events.field("dur").null_count:
        raise ProfileError(path, "it is damaged (an op has no name or no length); copy or record it again")
    if is_wall_clock(int(np.median(start))):
        start[start == 0] = -1
    op = pc.struct_field(pc.extract_regex(pc.struct_field(events, ["args", "op"]), r"^(?P<op>\w+)"), "op")
    op = pc.if_else(pc.equal(op, "unknown"), None, op)
    ops = Ops(
        node=integers(name.dictionary_encode().indices),
        process=np.unique(process, return_inverse=True)[1],
        start=start,
        end=start + length,
        is_source=integers(pc.equal(name, "_SOURCE")) > 0,
        eager=not pc.any(pc.not_equal(name, op)).as_py(),
    )
    columns = {
        "name": name,
        "label": _labels(events.field("inputs"), op, ops),
        "thread": _numbers(events.field("tid"), 0),
        "start": nullable(start, start < 0),
        "length": length,
    }
    return ops, pa.table(columns)


def _labels(inputs: pa.Array, op: pa.Array, ops: Ops) -> pa.Array:
    """A label like RunMetadata's, ` = Op(inputs)`, for each node's first op in each process."""
    known = np.flatnonzero(integers(op.is_valid()))
    is_first = np.zeros(len(op), bool)
    is_first[known[distinct(ops.node[known], ops.process[known])[1]]] = True
    return pc.if_else(is_first, pc.binary_join_element_wise(" = ", op, "(", inputs, ")", ""), "")
