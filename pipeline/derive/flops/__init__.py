"""Float operations of one call of each node, from shapes. See docs/reference/float-operations.md."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...arrays import Integers, distinct, integers, nullable
from ...protos.graph_pb2 import AttrValue
from ...readers.formulas import Unknown
from ...readers.profile import ARITHMETIC_ATTRIBUTES, with_columns
from .call import Call, Rule, parse_attribute, with_batch
from .rules import no_formula, rule_for
from .shapes import NodeShapes, has_operands, node_shapes

_UNKNOWN = -1
_LARGEST = np.iinfo(np.int64).max


def estimate(
    nodes: pa.Table, edges: pa.Table, attributes: pa.Table, batch_size: int | None, *, exact: bool = False
) -> pa.Array:
    """One figure a node, NULL where the work cannot be counted. A figure that a reader gave stays.

    `exact` is for nodes that no op log counts, which need not agree with tfprof's figures.
    """
    ops = nodes["op"].combine_chunks().fill_null("").dictionary_encode()
    rules = [rule_for(op, exact=exact) for op in ops.dictionary.to_pylist()]
    op_codes = integers(ops.indices)
    given = integers(nodes["estimated_float_ops"], null=_UNKNOWN)
    does_arithmetic = np.array([rule is not None for rule in rules], bool)[op_codes]
    figures = np.where((given == _UNKNOWN) & ~does_arithmetic, 0, given)
    countable = np.array([rule is not no_formula for rule in rules], bool)[op_codes]

    def pending() -> Integers:
        return np.flatnonzero(countable & (figures == _UNKNOWN))

    def count(nodes: pa.Table, first_size: int | None) -> None:
        rows = pending()
        figures[rows] = _figures(rules, op_codes, rows, node_shapes(nodes, edges), attributes, first_size)

    count(nodes, None)
    if len(pending()) and has_operands(nodes) and attributes.num_rows:
        from .inference import infer_shapes

        inferred = infer_shapes(nodes, edges, attributes, pending(), batch_size)
        nodes = with_columns(nodes, output_shapes=inferred)
        count(nodes, None)
    if len(pending()) and batch_size:
        count(nodes, batch_size)
    return nullable(figures, figures == _UNKNOWN)


def _figures(
    rules: Sequence[Rule | None],
    op_codes: Integers,
    rows: Integers,
    shapes: NodeShapes,
    attributes: pa.Table,
    first_size: int | None,
) -> Integers:
    """The figures of `rows`, with one use of a rule for all nodes that are alike."""
    attribute_codes, values = _attributes(attributes, len(op_codes))
    described = ~shapes.from_trace | np.isin(np.arange(len(op_codes)), integers(attributes["node_id"]))
    columns = (op_codes, shapes.input_count, described, shapes.output, shapes.inputs, attribute_codes)
    signatures = np.column_stack([column[rows] for column in columns])
    signature_of_row, first = distinct(*signatures.T)

    figures, filled = [], [with_batch(shape, first_size) for shape in shapes.distinct]
    for op, input_count, has_attributes, output, *codes in signatures[first].tolist():
        inputs, settings = codes[: shapes.inputs.shape[1]], codes[shapes.inputs.shape[1] :]
        named = zip(ARITHMETIC_ATTRIBUTES, settings, strict=True)
        call = Call(
            inputs=[filled[code] for code in inputs],
            input_count=input_count,
            output=filled[output],
            attributes={name: values[code] for name, code in named if code >= 0},
            has_attributes=bool(has_attributes),
        )
        try:
            figure = max(rule(call), 0) if (rule := rules[op]) else 0
        except Unknown:
            figure = _UNKNOWN
        figures.append(figure if figure <= _LARGEST else _UNKNOWN)
    return np.array(figures, np.int64)[signature_of_row]


def _attributes(attributes: pa.Table, node_count: int) -> tuple[Integers, list[AttrValue | None]]:
    """For each node and used attribute, an index into the list of distinct values, or -1."""
    values = attributes["value"].combine_chunks().fill_null(b"").dictionary_encode()
    node = integers(attributes["node_id"], null=-1)
    column = integers(pc.index_in(attributes["name"], pa.array(ARITHMETIC_ATTRIBUTES)), null=-1)
    used = (column >= 0) & (node >= 0) & (node < node_count)
    codes = np.full((node_count, len(ARITHMETIC_ATTRIBUTES)), -1)
    codes[node[used], column[used]] = integers(values.indices)[used]
    return codes, [parse_attribute(value) for value in values.dictionary.to_pylist()]
