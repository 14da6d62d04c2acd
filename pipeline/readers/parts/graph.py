"""GraphDefs as nodes, inputs and attributes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ... import schema
from ...arrays import Integers, distinct, explode, integers, is_one_of, lengths, places, regroup
from ...errors import ProfileError
from ...protos import graph_pb2
from ..profile import ATTRIBUTES, USED_ATTRIBUTES, Profile, make_table
from ..wire import decode
from .constants import small_constants
from .messages import Payload

SHAPE_ATTRIBUTES = ("_output_shapes", "value")

_INPUT = r"^(?s)(?P<control>\^?)(?P<name>[^:]*)(?::(?P<output>\d{1,9}))?"


class Definition(NamedTuple):
    """A GraphDef as it was decoded."""

    nodes: pa.Array
    functions: pa.Array


@dataclass
class Graph:
    """A node is its row number in `names` and `ops`."""

    path: str
    names: pa.Array
    ops: pa.Array
    edges: pa.Table = field(default_factory=lambda: make_table(schema.EDGES))
    # `USED_ATTRIBUTES` and `SHAPE_ATTRIBUTES`
    attributes: pa.Table = field(default_factory=lambda: make_table(ATTRIBUTES))
    notes: list[str] = field(default_factory=list)
    definition: Definition | None = None

    def to_profile(self, format: str) -> Profile:
        count = len(self.names)
        return Profile(
            format=format,
            nodes=make_table(
                schema.NODES, name=self.names, op=self.ops, types=regroup(np.arange(count), self.ops, count)
            ),
            recorded=set(),
            edges=self.edges,
            attributes=self.attributes.filter(is_one_of(self.attributes["name"], USED_ATTRIBUTES)),
            notes=list(self.notes),
        )


def empty_graph() -> Graph:
    return Graph("", pa.array([], pa.string()), pa.array([], pa.string()))


def read_graph(payloads: Sequence[Payload]) -> Graph:
    """The nodes of all the graphs. Of several with one name the first wins."""
    parts, libraries = [], []
    for path, data in payloads:
        message = decode(graph_pb2.RawGraph, [data], path)
        parts.append(message.column("node").flatten())
        if not len(parts[-1]):
            raise ProfileError(path, "its graph has no nodes; save the graph after building the model")
        if pc.any(pc.or_(*(pc.equal(parts[-1].field(key), "") for key in ("name", "op")))).as_py():
            raise ProfileError(path, "it is damaged (a node has no name or no op); copy or record it again")
        libraries.append(pc.struct_field(message.column("library"), "function").flatten())

    nodes = parts[0] if len(parts) == 1 else pa.concat_arrays(parts)
    first = distinct(integers(nodes.field("name").dictionary_encode().indices))[1]
    if len(first) < len(nodes):
        nodes = nodes.take(first)
    graph = graph_of(payloads[0].path, nodes)
    graph.definition = Definition(nodes, pa.concat_arrays(libraries))

    if len(nodes) > max(map(len, parts)):
        graph.notes.append(f"The nodes of {len(parts)} different graphs are read as one graph.")
    if in_functions := max(int(lengths(functions.field("node_def")).sum()) for functions in libraries):
        graph.notes.append(
            f"The graph's function library (tf.function, tf.cond, tf.data) holds {in_functions} ops. "
            "Those of a branch or a loop are counted only where a trace names them."
        )
    return graph


def graph_of(path: str, nodes: pa.Array) -> Graph:
    """The graph of NodeDefs whose names are distinct."""
    graph, node_ids = Graph(path, nodes.field("name"), nodes.field("op")), np.arange(len(nodes))
    attributes = read_attributes(nodes, node_ids, (*USED_ATTRIBUTES, *SHAPE_ATTRIBUTES))
    graph.attributes = pa.concat_tables([attributes, small_constants(attributes)])
    graph.edges, dangling = link(graph.names, node_ids, nodes.field("input"))
    if dangling:
        graph.notes.append(f"{dangling} inputs name a node that the graph lacks; they are left out.")
    return graph


def read_attributes(nodes: pa.Array, node_ids: Integers, wanted: Sequence[str]) -> pa.Table:
    owner, entries = explode(nodes.field("attr"))
    keep = is_one_of(entries.field("key"), wanted)
    entries = entries.filter(keep)
    table = make_table(
        ATTRIBUTES, node_id=node_ids[owner[keep]], name=entries.field("key"), value=entries.field("value")
    )
    return table.sort_by([("node_id", "ascending"), ("name", "ascending")])  # files have them in any order


def link(names: pa.Array, consumers: Integers, inputs: pa.Array) -> tuple[pa.Table, int]:
    """The edges for each consumer's inputs (`name`, `name:1`, `^name`), and how many point nowhere."""
    row, texts = explode(inputs)
    parts = pc.extract_regex(texts, _INPUT)
    producer = integers(pc.index_in(parts.field("name"), names), null=-1)
    edges = make_table(
        schema.EDGES,
        node_id=consumers[row],
        slot=places(row),
        input_id=producer,
        output_index=pc.utf8_lpad(parts.field("output"), 1, "0").cast(pa.int32()),
        control=pc.equal(parts.field("control"), "^"),
    )
    return edges.filter(producer >= 0), int((producer < 0).sum())


def add_types(types: pa.ChunkedArray, nodes: Integers, added: pa.Array) -> pa.Array:
    """Each node's `types` with those `added` to it, each once."""
    owner, known = explode(types.combine_chunks())
    owner = np.concatenate([owner, nodes])
    coded = pa.concat_arrays([known, added]).dictionary_encode()
    rows = distinct(owner, integers(coded.indices))[1]
    rows = rows[np.argsort(owner[rows], kind="stable")]
    return regroup(owner[rows], coded.take(rows).dictionary_decode(), len(types))
