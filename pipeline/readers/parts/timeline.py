"""The Chrome traces that `tensorflow.python.client.timeline` writes, of one step or of several merged."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...discovery.files import InputFile
from ...discovery.text import decode_text
from ...errors import ProfileError
from ..wire import Integers, integers, nullable
from .clock import MAX_CLOCK_MICROS, is_wall_clock, near_the_rest
from .devices import models
from .messages import parse_json
from .traces import Trace, last_number, make_records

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
    listed, events = _parse(file)
    devices, position, device = _ops(events, file.path)
    notes = []
    if (device < 0).any():
        notes.append(f"{(device < 0).sum()} ops in {file.name} are on no named device; they are left out.")
        position, device = position[device >= 0], device[device >= 0]

    ops = events.take(position)
    name = pc.struct_field(ops, ["args", "name"])
    if name.null_count:
        raise ProfileError(file.path, "it is damaged (an op has no name); copy or record it again")
    start, length = _numbers(ops.field("ts"), -1), _numbers(ops.field("dur"), 0)
    untimed = start < (1 if is_wall_clock(int(np.median(start))) else 0)
    columns = pa.table({
        "name": name,
        "label": _labels(listed, position, ops),
        "thread": _numbers(ops.field("tid"), 0),
        "start": nullable(start, untimed),
        "length": length,
    })  # fmt: skip

    openings = _step_openings(ops, device, start, start + length, untimed)
    first = last_number(file.name)
    traces = []
    for step, rows in enumerate(np.split(np.arange(len(ops)), openings), first):
        part = columns.slice(rows[0], len(rows))
        records = make_records(
            devices, device[rows], **{column: part[column] for column in part.column_names}
        )
        traces.append(Trace(file.path, file.name, step, records, models(devices), bool(len(openings))))
    if len(openings):
        notes.append(f"{file.name} holds {len(traces)} merged steps, numbered from {first}.")
    return traces, notes


def _parse(file: InputFile) -> tuple[list[Any], pa.Array]:
    text = decode_text(file.read())
    if not _OWN_PROCESS.search(text):
        raise ProfileError(file.path, _FOREIGN)
    if text.startswith("["):  # a bare list of events
        text = f'{{"traceEvents": {text}\n}}'
    listed = parse_json(text, file.path, parse_int=float).get("traceEvents")
    if not isinstance(listed, list):
        raise ProfileError(file.path, _FOREIGN)
    try:
        return listed, pa.array(listed, _EVENT)
    except (pa.ArrowException, ValueError, TypeError):
        raise ProfileError(file.path, f"it is damaged, or {_FOREIGN}") from None


def _numbers(values: pa.Array, missing: int) -> Integers:
    numbers = np.nan_to_num(values.to_numpy(zero_copy_only=False), nan=missing)
    return np.asarray(np.rint(np.clip(numbers, -1, MAX_CLOCK_MICROS)), np.int64)


def _ops(events: pa.Array, path: str) -> tuple[list[str], Integers, Integers]:
    """The devices, and each op's place among the events and its device, -1 if it has none."""

    def where(**wanted: str) -> Integers:
        matches = [
            integers(pc.equal(pc.struct_field(events, key), value).fill_null(False))
            for key, value in wanted.items()
        ]
        return np.flatnonzero(np.logical_and.reduce(matches))

    process, position = where(ph="M", name="process_name"), where(ph="X", cat="Op")
    titles = pc.struct_field(events.take(process), ["args", "name"]).fill_null("").to_pylist()
    devices = list(dict.fromkeys(title.removesuffix(_SUFFIX) for title in titles if title.endswith(_SUFFIX)))
    number = {name + _SUFFIX: index for index, name in enumerate(devices)}
    device_of_process = np.array([number.get(title, -1) for title in titles], np.int64)
    if not len(position):
        raise ProfileError(path, "it holds no timed ops; run the step with trace_level=FULL_TRACE")
    if not devices:
        raise ProfileError(path, _FOREIGN)

    # A merged file may name its processes anew each step: the last naming before an op holds, else the next.
    pid = np.unique(_numbers(pc.struct_field(events, "pid"), -1), return_inverse=True)[1]
    key = pid * len(events) + np.arange(len(events))
    order = np.argsort(key[process])
    after = np.searchsorted(key[process][order], key[position])
    device = np.full(len(position), -1)
    for candidate in (np.minimum(after, len(order) - 1), np.maximum(after - 1, 0)):
        naming = order[candidate]
        device = np.where(pid[process[naming]] == pid[position], device_of_process[naming], device)
    if (device < 0).all():
        raise ProfileError(path, _FOREIGN)
    return devices, position, device


def _labels(listed: list[Any], position: Integers, ops: pa.Array) -> pa.Array:
    """A label like RunMetadata's, `name = Op(inputs)`, for one record of each node that names its op."""
    names = pc.struct_field(ops, ["args", "name"]).dictionary_encode()
    op = pc.extract_regex(pc.struct_field(ops, ["args", "op"]), r"^(?P<op>\w+)")
    op = pc.struct_field(op, "op")
    known = np.flatnonzero(integers(pc.not_equal(op, "unknown").fill_null(False)))
    # One for each node and process, since the records on a stream list no inputs.
    pairs = (
        integers(names.indices) * len(ops) + np.unique(_numbers(ops.field("pid"), -1), return_inverse=True)[1]
    )
    rows = known[np.unique(pairs[known], return_index=True)[1]]

    labels = [""]
    for place, name in zip(position[rows].tolist(), op.take(rows).to_pylist(), strict=True):
        arguments, inputs = dict(listed[place]["args"]), list[str]()
        while isinstance(source := arguments.get(f"input{len(inputs)}"), str):
            inputs.append(source.encode(errors="replace").decode())
        labels.append(f" = {name}({', '.join(inputs)})")
    label_of_row = np.zeros(len(ops), np.int64)
    label_of_row[rows] = np.arange(1, len(labels))
    return pa.array(labels, pa.string()).take(label_of_row)


def _step_openings(
    ops: pa.Array, device: Integers, start: Integers, end: Integers, untimed: np.ndarray
) -> Integers:
    """The rows at which the later steps of a merged file begin.

    There everything earlier in the file has ended before anything later starts, and the listing starts over.
    """
    sound = ~untimed & near_the_rest(start)
    ended = np.maximum.accumulate(np.where(sound, end, -1))
    to_start = np.minimum.accumulate(np.where(sound, start, MAX_CLOCK_MICROS)[::-1])[::-1]
    pause = np.append(
        False, (ended[:-1] >= 0) & (ended[:-1] <= to_start[1:]) & (to_start[1:] < MAX_CLOCK_MICROS)
    )

    def seen_before(keys: Integers) -> np.ndarray:
        seen = np.ones(len(keys), bool)
        seen[np.unique(keys, return_index=True)[1]] = False
        return seen

    name = pc.struct_field(ops, ["args", "name"])
    node = integers(name.dictionary_encode().indices)
    is_source = integers(pc.equal(name, "_SOURCE")) > 0
    starts_over = is_source
    if not is_source.any():
        # An eager op is named after its type and runs many times a step; a graph's first node runs once.
        eager = pc.all(
            pc.or_(pc.equal(name, ops.field("name")), pc.equal(ops.field("name"), "unknown"))
        ).as_py()
        starts_over = (node == node[0]) & (device == device[0]) & (not eager)
    starts_over = starts_over & seen_before(node * len(ops) + device)
    if (np.diff(start[sound]) < 0).any():  # listed device by device as TensorFlow does, not sorted by time
        starts_over |= (np.diff(device, prepend=device[0]) < 0) & seen_before(device) & seen_before(node)
    return np.flatnonzero(pause & starts_over)
