"""Each node's shape and output shapes: from the graph, and from the trace where the graph does not know."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import pyarrow as pa
import pyarrow.compute as pc
from google.protobuf.message import DecodeError

from ...arrays import distinct, integers, is_one_of
from ...errors import ProfileError
from ...protos import graph_pb2
from ..profile import Profile, with_columns
from .graph import Graph
from .nodes import Records

Shape = tuple[int, ...] | None  # None is an unknown rank, and -1 an unknown size

_MAX_OUTPUTS = 1 << 16
_OUTPUT_HAS_NODE_SHAPE = {"Placeholder", "PlaceholderV2", "PlaceholderWithDefault", "Variable", "VariableV2"}


def add_output_shapes(profile: Profile, graph: Graph, records: Records | None) -> Profile:
    ops = graph.ops.to_pylist()
    own: list[Shape] = [()] * len(ops)
    outputs: list[tuple[Shape, ...]] = [()] * len(ops)
    for node, shapes in _declared(graph, "shape"):
        if shapes and (shape := shapes[0]) is not None:
            own[node] = shape or (1,)  # a scalar is one parameter
            # Up to TensorFlow 1.1 a placeholder of unknown rank was written like a scalar.
            if ops[node] in _OUTPUT_HAS_NODE_SHAPE and (shape or ops[node] != "Placeholder"):
                outputs[node] = shapes
    for node, shapes in _declared(graph, "_output_shapes"):
        outputs[node] = shapes
    for node, shapes in _declared(graph, "value"):
        if ops[node] in ("Const", "HostConst") and shapes:
            outputs[node] = shapes

    if records:
        traced = _traced(records)
        transposed = _transposed(graph, records, traced)
        for (node, slot), shape in traced.items():
            known = outputs[node] + (None,) * (slot + 1 - len(outputs[node]))
            outputs[node] = (
                *known[:slot],
                _complete(known[slot], shape, node in transposed),
                *known[slot + 1 :],
            )
    return replace(profile, nodes=with_columns(profile.nodes, shape=own, output_shapes=outputs))


def operand_shapes(nodes: pa.Table, edges: pa.Table) -> list[list[Shape]]:
    """The shapes of each node's inputs."""
    outputs = nodes["output_shapes"].to_pylist()
    found: list[list[Shape]] = [[] for _ in outputs]
    for edge in edges.filter(pc.invert(edges["control"])).to_pylist():
        inputs, shapes = found[edge["node_id"]], outputs[edge["input_id"]] or ()
        inputs += [None] * (edge["slot"] - len(inputs))
        inputs.append(shapes[edge["output_index"]] if edge["output_index"] < len(shapes) else None)
    return found


def _declared(graph: Graph, attribute: str) -> Iterator[tuple[int, tuple[Shape, ...]]]:
    """The nodes that have `attribute`, each with the shapes in it."""

    @cache
    def shapes(data: bytes) -> tuple[Shape, ...]:
        try:
            value = graph_pb2.AttrValue.FromString(data)
        except DecodeError:
            raise ProfileError(graph.path, f"it is damaged (a node's attribute {attribute})") from None
        found = list(value.list.shape) if attribute == "_output_shapes" else []
        if attribute == "shape" and value.HasField("shape"):
            found = [value.shape]
        elif attribute == "value" and value.HasField("tensor"):
            found = [value.tensor.tensor_shape]
        return tuple(None if s.unknown_rank else tuple(max(dim.size, -1) for dim in s.dim) for s in found)

    rows = graph.attributes.filter(is_one_of(graph.attributes["name"], [attribute]))
    return zip(rows["node_id"].to_pylist(), map(shapes, rows["value"].to_pylist()), strict=True)


def _traced(records: Records) -> dict[tuple[int, int], tuple[int, ...]]:
    """The first shape with which each output of each node was traced."""
    outputs = records.joined("outputs")
    if outputs is None:
        return {}
    node, slot = records.node[integers(outputs["record"])], integers(outputs["slot"])
    ranked = integers(pc.struct_field(outputs["shape"], "unknown_rank")) == 0
    usable = ((node >= 0) & (slot >= 0) & (slot < _MAX_OUTPUTS) & ranked).nonzero()[0]
    rows = usable[distinct(node[usable], slot[usable])[1]]
    dims = pc.struct_field(outputs["shape"].take(rows), "dim").combine_chunks()
    sizes = pa.ListArray.from_arrays(dims.offsets, pc.max_element_wise(dims.values.field("size"), -1))
    keys = zip(node[rows].tolist(), slot[rows].tolist(), strict=True)
    return dict(zip(keys, map(tuple, sizes.to_pylist()), strict=True))


def _transposed(graph: Graph, records: Records, traced: dict[tuple[int, int], tuple[int, ...]]) -> set[int]:
    """The nodes that the model has in NHWC but that ran in NCHW.

    The runtime brackets each such stretch with transposes, whose names say which way they turn.
    """

    def named(word: str) -> list[int]:
        rows: list[int] = integers(pc.match_substring(graph.names, word)).nonzero()[0].tolist()
        return rows

    pending = named("TransposeNHWCToNCHW")
    if not pending:
        return set()
    # A filter's gradient has the filter's own layout, whatever that of the images.
    ends = {
        *named("TransposeNCHWToNHWC"),
        *integers(pc.ends_with(graph.ops, "BackpropFilter")).nonzero()[0].tolist(),
    }
    consumers = defaultdict(list)
    edges = records.edges.filter(pc.invert(records.edges["control"]))
    for consumer, producer in zip(edges["node_id"].to_pylist(), edges["input_id"].to_pylist(), strict=True):
        consumers[producer].append(consumer)
    found = set(pending)
    while pending:
        for node in consumers[pending.pop()]:
            if node not in found and node not in ends and len(traced.get((node, 0), ())) == 4:
                found.add(node)
                pending.append(node)
    return found.difference(records.optimized.tolist())  # whose attributes say NCHW too


def _complete(declared: Shape, traced: tuple[int, ...], transposed: bool) -> Shape:
    """`traced` in the graph's layout, unless it contradicts the graph in both layouts."""
    candidates = [traced]
    if len(traced) in (4, 5):
        channels_last = (traced[0], *traced[2:], traced[1])
        candidates.insert(0 if transposed and len(traced) == 4 else 1, channels_last)
    if declared is None:
        return candidates[0]
    for shape in candidates:
        if len(shape) == len(declared) and all(a in (-1, b) for a, b in zip(declared, shape, strict=True)):
            return shape
    return declared
