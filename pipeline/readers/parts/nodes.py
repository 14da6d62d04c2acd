"""Ties each traced record to a node, and adds the nodes that ran but are not in the graph."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...arrays import Integers, distinct, integers, nullable
from ...protos import graph_pb2
from ..profile import USED_ATTRIBUTES
from ..wire import decode
from .devices import Role
from .graph import Graph, link, read_attributes
from .traces import Trace

_LABEL = r" = (?P<op>\w+)\((?:(?P<inputs>.*)\))?"
_SUFFIX = r":+(?P<op>\w+)"
_NO_NODE = r"^(?:_SOURCE|RecvTensor|)$|MEMCPY"


@dataclass
class Records:
    """The records of all steps, in the order of the steps."""

    steps: Mapping[int, Trace]
    table: pa.Table  # see `make_records`
    step: Integers
    node: Integers  # -1 for bookkeeping that is in no view
    edges: pa.Table  # the inputs with which the nodes ran, as far as labels give them
    optimized: Integers  # the nodes whose attributes come from the graph that the runtime made

    def joined(self, part: str) -> pa.Table | None:
        """The `allocations` or `outputs` of all steps, with `record` as a row number of `table`."""
        tables, first = [], 0
        for trace in self.steps.values():
            if (table := getattr(trace, part)) is not None:
                tables.append(table.set_column(0, "record", pc.add(table["record"], first)))
            first += trace.records.num_rows
        return pa.concat_tables(tables) if tables else None


def add_traced_nodes(graph: Graph, steps: Mapping[int, Trace]) -> tuple[Graph, Records]:
    table = pa.concat_tables([trace.records for trace in steps.values()])
    step = np.repeat(np.array(list(steps), np.int64), [trace.records.num_rows for trace in steps.values()])
    spelling, spellings = encode(table["name"])
    traced = pc.replace_substring_regex(spellings, r"(?s):.*", "")

    outside = traced.unique()
    outside = outside.filter(pc.invert(pc.is_in(outside, graph.names)))
    outside = outside.filter(pc.invert(pc.match_substring_regex(outside, _NO_NODE)))
    names = pa.concat_arrays([graph.names, outside])
    node = integers(pc.index_in(traced, names), null=-1)[spelling]

    label, labels = encode(table["label"])
    parsed = pc.extract_regex(labels, _LABEL)
    # Only the labels on a node's own device list its inputs.
    canonical = integers(table["role"]) == Role.CANONICAL
    from_label = _first_match(parsed, label, node, len(names), preferred=canonical)
    from_suffix = _first_match(pc.extract_regex(spellings, _SUFFIX), spelling, node, len(names), canonical)
    ops = pc.coalesce(pc.struct_field(from_label, "op"), pc.struct_field(from_suffix, "op"), names)
    inputs = pc.split_pattern(pc.struct_field(from_label, "inputs").fill_null(""), ", ")
    edges, _ = link(names, np.arange(len(names)), inputs)

    attributes = _optimized_attributes(steps, outside, len(graph.names))
    extended = replace(
        graph,
        names=names,
        ops=pa.concat_arrays([graph.ops, ops.slice(len(graph.names))]),
        edges=graph.edges if len(graph.names) else edges,
        attributes=pa.concat_tables([graph.attributes, *attributes]),
    )
    optimized = integers(attributes[0]["node_id"]) if attributes else np.zeros(0, np.int64)
    return extended, Records(steps, table, step, node, edges, optimized)


def encode(column: pa.ChunkedArray) -> tuple[Integers, pa.Array]:
    """Each row's place among the distinct values, and those values."""
    coded = column.dictionary_encode().combine_chunks()
    return integers(coded.indices), coded.dictionary


def _first_match(
    matches: pa.Array, code: Integers, node: Integers, count: int, preferred: np.ndarray
) -> pa.Array:
    """For each node, the match of its first record that has one. `code` is each record's row in `matches`."""
    usable = (integers(matches.is_valid()) > 0)[code] & (node >= 0)
    rows = np.concatenate([np.flatnonzero(usable & preferred), np.flatnonzero(usable & ~preferred)])
    rows = rows[distinct(node[rows])[1]]
    chosen = np.full(count, -1)
    chosen[node[rows]] = code[rows]
    return matches.take(nullable(chosen, chosen < 0))


def _optimized_attributes(steps: Mapping[int, Trace], outside: pa.Array, first_id: int) -> list[pa.Table]:
    """The attributes of the nodes `outside` the graph, if a trace includes its partition graphs."""
    trace = next((trace for trace in steps.values() if trace.partition_graphs), None)
    if trace is None:
        return []
    nodes = decode(graph_pb2.RawGraph, trace.partition_graphs, trace.path).column("node").flatten()
    row = integers(pc.index_in(outside, nodes.field("name")), null=-1)
    found = np.flatnonzero(row >= 0)
    return [read_attributes(nodes.take(row[found]), first_id + found, USED_ATTRIBUTES)]
