"""Shapes and float operations for a run's nodes, from the TensorFlow graph that lies behind them."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...arrays import integers, lengths, nullable, sums
from ...readers.parts.shapes import operand_shapes
from ...readers.profile import Profile, Unfolded, with_columns
from ..flops import estimate
from ..flops.inference import infer_shapes
from ..flops.shapes import has_operands


def completed_nodes(profile: Profile, batch_size: int | None) -> pa.Table:
    """The nodes, with the shapes that no trace gave."""
    nodes = profile.nodes
    for unfolded in profile.unfolded:
        nodes = _add_unfolded(nodes, unfolded, batch_size)
    if profile.unfolded or lengths(nodes["output_shapes"].combine_chunks()).all():
        return nodes
    return _with_missing(nodes, output_shapes=_with_inferred_shapes(profile, batch_size)["output_shapes"])


def _with_inferred_shapes(graph: Profile, batch_size: int | None) -> pa.Table:
    """The graph's nodes, with all that can be worked out of their outputs' shapes."""
    everything = range(graph.nodes.num_rows)
    shapes = infer_shapes(graph.nodes, graph.edges, graph.attributes, everything, batch_size)
    return with_columns(graph.nodes, output_shapes=shapes)


def _with_missing(nodes: pa.Table, **shapes: pa.Array | pa.ChunkedArray) -> pa.Table:
    """`nodes` with these lists of shapes wherever they have none."""
    filled = {
        name: pc.if_else(lengths(nodes[name].combine_chunks()) == 0, column, nodes[name])
        for name, column in shapes.items()
    }
    return with_columns(nodes, **filled)


def _add_unfolded(nodes: pa.Table, unfolded: Unfolded, batch_size: int | None) -> pa.Table:
    """A node's figure is the sum of those whose work it does, and its inputs are the costliest one's."""
    graph, batch_size = unfolded.graph, unfolded.batch_size or batch_size
    inner = _with_inferred_shapes(graph, batch_size)
    figures = estimate(inner, graph.edges, graph.attributes, batch_size, exact=True)
    names, count = nodes["name"].combine_chunks(), nodes.num_rows
    owner = integers(pc.index_in(unfolded.owners, names), null=-1)
    rows = np.flatnonzero(owner >= 0)
    owner, work = owner[rows], integers(figures, null=-1)[rows]

    costliest, by_work = np.full(count, -1), np.argsort(work, kind="stable")
    costliest[owner[by_work]] = rows[by_work]
    is_unknown = (costliest < 0) | (np.bincount(owner, work, count) >= 2.0**63)
    is_unknown[owner[work < 0]] = True
    summed = nullable(sums(owner, work, count), is_unknown)
    nodes = with_columns(nodes, estimated_float_ops=pc.coalesce(nodes["estimated_float_ops"], summed))
    outputs = inner["output_shapes"].take(pc.index_in(names, unfolded.selves))
    nodes = _with_missing(nodes, output_shapes=outputs)
    if has_operands(nodes):
        return nodes
    inputs = pa.array(operand_shapes(inner, graph.edges), nodes["input_shapes"].type)
    return _with_missing(nodes, input_shapes=inputs.take(nullable(costliest, costliest < 0)))
