"""Works out the shapes that a TensorFlow graph leaves open, from its inputs forward.

A shape that the files give is never contradicted, and an op without a rule passes nothing on.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import zip_longest

import numpy as np
import pyarrow as pa

from ....arrays import numbered
from ....readers.formulas import Unknown
from ..call import MAX_RANK, Shape, is_known, parse_attribute, with_batch
from ..rules import plain_op
from .rules import SHAPE_RULES
from .tensors import MAX_OUTPUTS, Operation, Tensor, is_small, unified

# Where a batch enters a graph.
_FEEDS = {"IteratorGetNext", "IteratorGetNextSync", "OptionalGetValue", "Placeholder", "PlaceholderV2"}
_BACK_EDGES = {"NextIteration", "RefNextIteration"}
_UNKNOWN = Tensor()
# What Python and NumPy raise when a rule meets operands that its op could not have.
_INVALID_OPERANDS = (Unknown, IndexError, ValueError, OverflowError, TypeError)


def infer_shapes(
    nodes: pa.Table, edges: pa.Table, attributes: pa.Table, wanted: Iterable[int], batch_size: int | None
) -> list[list[Shape]]:
    """Every node's output shapes, completed for the nodes `wanted` and for what feeds them."""
    graph = _Graph(nodes, edges, attributes)
    tensors: dict[int, list[Tensor]] = {}
    # Models repeat their layers. So equal tensors are one object, and nodes that are alike share a result.
    distinct: dict[tuple[object, ...], Tensor] = {}
    results: dict[tuple[int, ...], list[Tensor]] = {}
    with np.errstate(all="ignore"):
        for node in graph.producers_first(wanted):
            inputs = [_output(tensors.get(producer, ()), index) for producer, index in graph.inputs[node]]
            if (key := (graph.kinds[node], *map(id, inputs))) not in results:
                outputs = zip_longest(graph.given[node], graph.apply_rule(node, inputs))
                made = [_completed(given, found or _UNKNOWN) for given, found in outputs]
                if batch_size and graph.ops[node] in _FEEDS:
                    made = [Tensor(with_batch(t.shape, batch_size)) for t in made]
                results[key] = [distinct.setdefault(_content(tensor), tensor) for tensor in made]
            tensors[node] = results[key]
    return [
        [tensor.shape for tensor in tensors[node]] if node in tensors else given
        for node, given in enumerate(graph.given)
    ]


class _Graph:
    def __init__(self, nodes: pa.Table, edges: pa.Table, attributes: pa.Table) -> None:
        self.ops: list[str] = nodes["op"].fill_null("").to_pylist()
        self._rules = {op: SHAPE_RULES.get(plain_op(op)) for op in set(self.ops)}
        self.given: list[list[Shape]] = [
            [None if shape is None else tuple(shape) for shape in shapes or ()]
            for shapes in nodes["output_shapes"].to_pylist()
        ]
        self.inputs: dict[int, list[tuple[int, int]]] = defaultdict(list)
        edges = edges.sort_by([("node_id", "ascending"), ("slot", "ascending")])
        columns = edges.select(["node_id", "slot", "input_id", "output_index", "control"]).to_pydict()
        for node, slot, producer, index, control in zip(*columns.values(), strict=True):
            if not control and slot < MAX_OUTPUTS and self.ops[producer] not in _BACK_EDGES:
                missing = slot - len(self.inputs[node])
                self.inputs[node] += [(-1, 0)] * missing + [(producer, index or 0)]

        settings: list[list[tuple[str, bytes | None]]] = [[] for _ in self.ops]
        columns = attributes.select(["node_id", "name", "value"]).to_pydict()
        for node, name, value in zip(*columns.values(), strict=True):
            settings[node].append((name, value))
        self._settings, self._parse = settings, cache(parse_attribute)
        # Equal for nodes that differ in their inputs alone.
        facts = zip(self.ops, settings, self.given, strict=True)
        self.kinds = numbered((op, *own, None, *given) for op, own, given in facts)[1].tolist()

    def producers_first(self, wanted: Iterable[int]) -> Iterator[int]:
        """`wanted`, and all that can tell something about them or their inputs, each after its producers."""
        asked = set(wanted)
        seen = {-1}
        pending = [(node, False) for node in sorted(asked)]
        while pending:
            node, is_ready = pending.pop()
            if is_ready:
                yield node
            elif node not in seen:
                seen.add(node)
                pending.append((node, True))
                given = self.given[node]
                if node in asked or not given or any(is_small(s) or not is_known(s) for s in given):
                    pending += [(producer, False) for producer, _ in self.inputs[node]]

    def apply_rule(self, node: int, inputs: Sequence[Tensor]) -> Sequence[Tensor]:
        rule = self._rules[self.ops[node]]
        attributes = {name: self._parse(value or b"") for name, value in self._settings[node]}
        try:
            found = rule(Operation(attributes, inputs)) if rule else ()
        except _INVALID_OPERANDS:
            return ()
        return [found] if isinstance(found, Tensor) else found


def _output(outputs: Sequence[Tensor], index: int) -> Tensor:
    return outputs[index] if 0 <= index < len(outputs) else _UNKNOWN


def _content(tensor: Tensor) -> tuple[object, ...]:
    values = tensor.values
    return tensor.shape, tensor.variable, None if values is None else (values.shape, values.tobytes())


def _completed(given: Shape, found: Tensor) -> Tensor:
    shape = found.shape
    if shape is None or len(shape) > MAX_RANK or not all(-1 <= size < 2**63 for size in shape):
        return Tensor(given)
    if given is None or given == shape:
        return found
    try:
        return Tensor(unified(given, shape), found.values, found.variable)
    except Unknown:
        return Tensor(given)
