"""Gathers the nodes, edges and Python stacks of a capture.

Where events disagree about a node, the choice does not depend on their order or their times. So captures of
one model give equal tables, and the store keeps one copy of them.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ... import schema
from ...arrays import Integers
from ..hlo.module import Instruction, Module
from ..hlo.origins import Origin
from ..profile import Stack, frame_table, make_table
from .names import UNKNOWN_TYPE, Shapes, array_shapes, input_shapes
from .work import Site

_LARGEST = np.iinfo(np.int64).max


class _Costliest(NamedTuple):
    """The instruction that gives a node its type and shapes. The greatest of these tuples wins."""

    rank: tuple[int, int]
    inputs: list[list[int]]
    outputs: list[list[int]]
    dtype: str
    op: str


@dataclass(slots=True)
class _Node:
    name: str
    op: str = UNKNOWN_TYPE
    stack: Stack = ()
    inputs: str = ""
    outputs: tuple[str, str] = ("", "")  # an instruction whose program is not in the file, and its shapes
    costliest: _Costliest | None = None
    float_ops: dict[tuple[str, int], int | None] = field(default_factory=dict)  # of one call, by program
    producers: dict[int, None] = field(default_factory=dict)  # an ordered set


class Graph:
    """A node's id is its place in the order of arrival."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}
        self._nodes: list[_Node] = []

    def add_ops(self, ops: Iterable[tuple[str, str]]) -> Integers:
        """The node of each op. Its type is the first that is known."""
        numbers = []
        for name, kind in ops:
            number = self._numbers.setdefault(name, len(self._nodes))
            if number == len(self._nodes):
                self._nodes.append(_Node(name))
            if self._nodes[number].op == UNKNOWN_TYPE:
                self._nodes[number].op = kind
            numbers.append(number)
        return np.array(numbers, np.int64)

    def add_sites(self, sites: Sequence[Site]) -> Integers:
        """The node of each site, which takes on what the site knows."""
        numbers = self.add_ops(site.op for site in sites)
        node_of: dict[Instruction, int] = {}
        calls: dict[tuple[int, Module], list[int | None]] = defaultdict(list)
        for number, site in zip(numbers.tolist(), sites, strict=True):
            node = self._nodes[number]
            if site.stack:
                node.stack = min(node.stack or site.stack, site.stack)
            node.inputs = max(node.inputs, site.inputs)
            if site.outputs:
                node.outputs = max(node.outputs, (site.part[1], site.outputs))
            if (origin := site.origin) and origin.instruction not in node_of:
                node_of[origin.instruction] = number
                calls[number, origin.instruction.module].append(origin.cost.float_ops)
                found = _costliest(origin)
                node.costliest = max(node.costliest or found, found)
                node.op = node.costliest.op or node.op
        for (number, module), counts in calls.items():
            total = None if None in counts else sum(filter(None, counts))
            self._nodes[number].float_ops[module.name, total or 0] = total
        for consumer in sorted(node_of, key=_program_order):
            for producer in _producers(consumer, node_of):
                if node_of[consumer] != node_of[producer]:
                    self._nodes[node_of[consumer]].producers[node_of[producer]] = None
        return numbers

    def absorb(self, other: Graph) -> Integers:
        """Takes on what another file's graph knows. Returns each of its nodes' number here."""
        numbers = self.add_ops((node.name, node.op) for node in other._nodes).tolist()
        for number, theirs in zip(numbers, other._nodes, strict=True):
            node = self._nodes[number]
            node.stack = min(node.stack or theirs.stack, theirs.stack or node.stack)
            node.inputs, node.outputs = max(node.inputs, theirs.inputs), max(node.outputs, theirs.outputs)
            if theirs.costliest:
                node.costliest = max(node.costliest or theirs.costliest, theirs.costliest)
                node.op = node.costliest.op or node.op
            node.float_ops |= theirs.float_ops
            node.producers.update((numbers[producer], None) for producer in theirs.producers)
        return np.array(numbers, np.int64)

    def tables(self) -> dict[str, pa.Table]:
        nodes = self._nodes
        stacks = {stack: number for number, stack in enumerate(sorted({n.stack for n in nodes} - {()}))}
        inputs = {text: input_shapes(text) for text in {node.inputs for node in nodes}}
        node_table = make_table(
            schema.NODES,
            name=[node.name for node in nodes],
            op=[node.op for node in nodes],
            input_shapes=[node.costliest.inputs if node.costliest else inputs[node.inputs] for node in nodes],
            output_shapes=[_output_shapes(node) for node in nodes],
            dtype=[(node.costliest and node.costliest.dtype) or None for node in nodes],
            estimated_float_ops=[_mean_call(node) for node in nodes],
            stack_id=[stacks.get(node.stack) for node in nodes],
        )
        edges = [(at, *edge) for at, node in enumerate(nodes) for edge in enumerate(node.producers)]
        consumer, slot, producer = np.array(edges, np.int64).reshape(-1, 3).T
        edge_table = make_table(
            schema.EDGES,
            node_id=consumer,
            slot=slot,
            input_id=producer,
            output_index=np.zeros(len(edges), np.int32),
            control=np.zeros(len(edges), bool),
        )
        return {"nodes": node_table, "edges": edge_table, "stack_frames": frame_table(stacks)}


def _costliest(origin: Origin) -> _Costliest:
    lead = origin.cost.costliest
    inputs, outputs = ([list(array.shape) for array in arrays] for arrays in (lead.inputs, lead.outputs))
    return _Costliest(origin.cost.rank, inputs, outputs, origin.dtype or "", origin.type)


def _output_shapes(node: _Node) -> Shapes | None:
    if node.costliest:
        return [*node.costliest.outputs]
    return array_shapes(node.outputs[1]) if node.outputs[1] else None


def _mean_call(node: _Node) -> int | None:
    """The float operations of one call, as the mean over the programs that have the op."""
    counts = list(node.float_ops.values())
    if not counts or None in counts:
        return None
    mean = sum(filter(None, counts)) // len(counts)
    return mean if mean <= _LARGEST else None


def _program_order(instruction: Instruction) -> tuple[str, int, int, int]:
    module = instruction.module
    return module.name, len(module.launched), instruction.body_of.message.id, instruction.place


def _producers(consumer: Instruction, ran: Container[Instruction]) -> Iterator[Instruction]:
    """An instruction with one operand that did not run, such as a bitcast, hands its operand on."""
    for operand in consumer.operands:
        while operand not in ran and len(operand.operands) == 1:
            operand = operand.operands[0]
        if operand in ran:
            yield operand
