"""The tables of one graph, from an ordered profile."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ... import schema
from ...arrays import explode, integers, lengths, nullable, places
from ...protos import graph_pb2
from ...protos.graph_pb2 import AttrValue
from ...readers.profile import TYPE_ATTRIBUTES, Profile, make_table, with_columns
from .. import flops
from ..flops.call import parse_attribute
from .walk import walk

_DTYPES: dict[int, str] = {
    graph_pb2.DT_BFLOAT16: "bfloat16",
    graph_pb2.DT_DOUBLE: "float64",
    graph_pb2.DT_FLOAT: "float32",
    graph_pb2.DT_HALF: "float16",
    graph_pb2.DT_INT32: "int32",
    graph_pb2.DT_INT64: "int64",
}


def graph_tables(profile: Profile, batch_size: int | None) -> dict[str, pa.Table]:
    nodes = profile.nodes
    if profile.unfolded or not profile.is_traced:
        from .unfolded import completed_nodes

        nodes = completed_nodes(profile, batch_size)
    enter, leave = walk(nodes.num_rows, profile.edges)
    code_stack_id, is_gradient = _code_stacks(nodes)
    nodes = with_columns(
        nodes,
        parameters=_parameters(nodes["shape"].combine_chunks()),
        data_format=_from_attribute(profile, ["data_format"], _text),
        dtype=pc.coalesce(nodes["dtype"], _from_attribute(profile, TYPE_ATTRIBUTES, _dtype)),
        estimated_float_ops=flops.estimate(nodes, profile.edges, profile.attributes, batch_size),
        code_stack_id=code_stack_id,
        is_gradient=is_gradient,
        graph_enter=enter,
        graph_exit=leave,
    )
    return {
        schema.NODES.name: nodes,
        schema.EDGES.name: profile.edges,
        schema.WEIGHTS.name: profile.weights,
        schema.COMPILE_EVENTS.name: profile.compile_events,
        **_interned(profile.stack_frames),
    }


def _parameters(shapes: pa.Array) -> pa.Array:
    owner, sizes = explode(shapes)
    known = np.maximum(integers(sizes), 0)
    product = (lengths(shapes) > 0).astype(np.int64)
    bits = np.bincount(owner, np.log2(np.maximum(known, 1)), len(shapes))
    np.multiply.at(product, owner, known)
    return nullable(product, bits >= 63)


def _from_attribute(
    profile: Profile, names: Sequence[str], read: Callable[[AttrValue], str | None]
) -> pa.Array:
    """For each node, what `read` makes of its attribute of one of these names."""
    found = profile.attributes.filter(pc.is_in(profile.attributes["name"], pa.array(names)))
    values = found["value"].combine_chunks().dictionary_encode()
    parsed = map(parse_attribute, values.dictionary.to_pylist())
    texts = pa.array([None if value is None else read(value) for value in parsed], pa.string())
    code = np.full(profile.nodes.num_rows, -1)
    code[integers(found["node_id"])] = integers(values.indices)
    return texts.take(nullable(code, code < 0))


def _text(value: AttrValue) -> str | None:
    return value.s.decode(errors="replace") or None


def _dtype(value: AttrValue) -> str | None:
    return _DTYPES.get(value.type)


def _code_stacks(nodes: pa.Table) -> tuple[pa.Array, pa.Array]:
    """tfprof's own rule, for the code view alone (layers: sql/staging/layer_names.sql).

    A node with a stack, named `...gradients/X_grad/...`, takes the stack of node X, or none.
    """
    names, stack_ids = nodes["name"].combine_chunks(), nodes["stack_id"].combine_chunks()
    forward = pc.struct_field(pc.extract_regex(names, r"(?s)gradients/(?P<forward>.*?)_grad/"), "forward")
    in_order = pc.greater(pc.find_substring(names, "_grad/"), pc.find_substring(names, "gradients/"))
    named = pc.and_(in_order, pc.not_equal(forward.fill_null(""), ""))
    is_gradient = pc.and_(named, stack_ids.is_valid())
    own = pc.if_else(is_gradient, None, stack_ids)
    return pc.if_else(is_gradient, own.take(pc.index_in(forward, names)), own), is_gradient


def _interned(stack_frames: pa.Table) -> dict[str, pa.Table]:
    texts = (stack_frames[name].combine_chunks() for name in ("file", "function", "source"))
    strings = pa.concat_arrays([column.dictionary_decode() for column in texts]).dictionary_encode()
    ids = integers(strings.indices, null=-1).reshape(3, -1)
    lines = [integers(stack_frames[name], null=-1) for name in ("line", "function_line")]
    frames, frame_ids = np.unique(np.vstack([ids, *lines]), axis=1, return_inverse=True)
    names = ("file_id", "function_id", "source_id", "line", "function_line")
    stack_ids = integers(stack_frames["stack_id"])
    return {
        schema.STRINGS.name: make_table(
            schema.STRINGS, string_id=np.arange(len(strings.dictionary)), text=strings.dictionary
        ),
        schema.FRAMES.name: make_table(
            schema.FRAMES,
            frame_id=np.arange(frames.shape[1]),
            **{name: nullable(values, values == -1) for name, values in zip(names, frames, strict=True)},
        ),
        schema.STACKS.name: make_table(
            schema.STACKS, stack_id=stack_ids, depth=places(stack_ids), frame_id=frame_ids.ravel()
        ),
    }
