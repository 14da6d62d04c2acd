"""From calls, kernels, ranges and operators, as PyTorch's profiler (Kineto) has them, to a `Recording`.

A reader fills the columns of `events`, and `calls` links them. `graph` makes nodes of them, with `scopes`,
`stacks` and `arithmetic`. `slices` gives them the form that all traces share.
"""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from ...arrays import narrow
from ..events import Header, Recording
from .arithmetic import arithmetic
from .calls import Calls
from .events import KinetoEvents
from .graph import Graph
from .memory import memory_columns, older_host_bytes
from .slices import to_events

_LOST_EVENTS = re.compile(r"exceeded max gpu buffer|dropped|stopped early", re.IGNORECASE)


def to_recording(raw: KinetoEvents) -> Recording:
    """It uses `raw` up."""
    header, calls, graph = _header(raw), Calls(raw), Graph()
    figures = arithmetic(calls)
    node = narrow(graph.add(calls, figures))
    memory = memory_columns(calls, node)
    events, slice_id = to_events(calls, figures, node)
    for columns in memory:
        columns["slice_id"] = slice_id[columns["slice_id"]]
    return Recording(header, events, graph, *memory)


def _model(device: dict[str, Any], raw: KinetoEvents) -> str:
    """ROCm may give no name, only the properties."""
    if device["name"] or not device["numSms"] or not any(n.startswith("hip") for n in raw.name.distinct):
        return str(device["name"] or "")
    return "AMD GPU (compute capability {computeMajor}.{computeMinor}, {numSms} cores)".format(**device)


def _header(raw: KinetoEvents) -> Header:
    length = int(raw.end[~raw.is_device_work()].max(initial=0))
    header = Header(
        f"rank{raw.rank}",
        raw.origin_ns or None,
        length,
        identity=(raw.rank, raw.world_size, raw.origin_ns, length, len(raw), tuple(raw.thread.distinct)),
        rank=raw.rank,
        world_size=raw.world_size,
        notes=raw.notes,
        losses={"events"} if raw.lost_lengths else set(),
        counts_older_tensors=older_host_bytes(raw) > 0,
    )
    # On AMD's GPUs a kernel's device number counts the CPUs too, and so may match no entry.
    used = set(np.unique(raw.device[raw.is_device_work()].clip(min=0)).tolist())
    listed = [device for device in raw.header.get("deviceProperties", ()) if device and _model(device, raw)]
    matching = [device for device in listed if device["id"] in used]
    header.device_models = {_model(device, raw) for device in matching or listed} if used else set()
    said = (line for key in ("ERROR", "WARNING") for line in raw.header.get(key, ()) if line)
    if line := next(filter(_LOST_EVENTS.search, said), None):
        header.losses.add("events")
        header.notes.append(f"The profiler dropped events; record fewer steps. It said: {line.strip()}")
    return header
