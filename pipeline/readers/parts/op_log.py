"""Op logs: each node's Python stack, further types, and recorded float operations."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...arrays import distinct, explode, integers, nullable
from ...errors import ProfileError
from ...protos import profile_pb2
from ..profile import Profile, with_columns
from ..stacks import read_stacks
from ..wire import decode
from .graph import Graph, add_types
from .messages import Payload

_UNKNOWN_OP = "Unknown"


@dataclass
class OpLog:
    path: str
    entries: pa.Array
    strings: pa.Array


def read_op_log(payload: Payload) -> OpLog:
    message = decode(profile_pb2.OpLogProto, [payload.data], payload.path)
    entries = message.column("log_entries").flatten()
    if not len(entries):
        raise ProfileError(payload.path, "it has no entries, so the capture failed; record it again")
    return OpLog(payload.path, entries, message.column("id_to_string"))


def logged_nodes(logs: Sequence[OpLog]) -> Graph:
    """The nodes of a run that has nothing but op logs."""
    names = pa.concat_arrays([log.entries.field("name") for log in logs]).unique()
    note = f"An op log alone does not give op types; every node has the type {_UNKNOWN_OP}."
    return Graph(logs[0].path, names, pa.repeat(_UNKNOWN_OP, len(names)), notes=[note])


def add_op_logs(profile: Profile, logs: Sequence[OpLog]) -> Profile:
    """A node's first stack wins, and its last figure. Entries for unknown nodes are passed over."""
    if not logs:
        return profile
    nodes, frames = profile.nodes, []
    float_ops, stack_ids = np.zeros(nodes.num_rows, np.int64), np.full(nodes.num_rows, -1)
    first_stack = 0
    for log in logs:
        node = integers(pc.index_in(log.entries.field("name"), nodes["name"].combine_chunks()), null=-1)
        entries, node = log.entries.filter(node >= 0), node[node >= 0]
        entry, types = explode(entries.field("types"))
        nodes = with_columns(nodes, types=add_types(nodes["types"], node[entry], types))

        figure = integers(entries.field("float_ops"))
        rows = np.flatnonzero(figure > 0)[::-1]
        rows = rows[distinct(node[rows])[1]]
        float_ops[node[rows]] = figure[rows]

        ids, table, notes = read_stacks(entries.field("code_def"), log.strings, log.path)
        stack = integers(ids, null=-1)
        rows = np.flatnonzero((stack >= 0) & (stack_ids[node] < 0))
        rows = rows[distinct(node[rows])[1]]
        stack_ids[node[rows]] = first_stack + stack[rows]
        table = with_columns(table, stack_id=pc.add(table["stack_id"], first_stack))
        frames.append(table.filter(np.isin(integers(table["stack_id"]), stack_ids[node[rows]])))
        first_stack += int(stack.max(initial=-1)) + 1
        profile.notes += notes

    return replace(
        profile,
        nodes=with_columns(
            nodes, float_ops=nullable(float_ops, float_ops == 0), stack_id=nullable(stack_ids, stack_ids < 0)
        ),
        stack_frames=pa.concat_tables(frames).combine_chunks(),
        recorded=profile.recorded | ({"float_ops"} if float_ops.any() else set()),
    )
