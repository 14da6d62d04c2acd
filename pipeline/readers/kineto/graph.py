"""The nodes of a run. A node is an operator in one place: its scope, the operators around it, and its stack.

Calls of all shapes share a node, which shows the largest. So nights of one model give equal tables.
"""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from ... import schema
from ...arrays import Integers, Mask, distinct, holds, mask_of, narrow, no_rows, pick, true_rows
from ...arrays.trees import above, among, depths, nearest, paths
from ...errors import ProfileError
from ...files.limits import MAX_SCOPE_DEPTH
from ..categories import kernel_function
from ..profile import Stack, frame_table, make_table
from .arithmetic import UNKNOWN, Arithmetic
from .calls import Calls
from .events import KinetoEvents
from .inputs import Inputs
from .names import level, stable_name
from .scopes import Scope, scopes
from .stacks import stacks

_PHASES = ("", "backward", "recompute")
_COMMUNICATION = "(communication)"  # a layer of its own, since its time is mostly that of other ranks
_SHARDING = re.compile(r"FSDP::|FullyShardedDataParallel\._")  # annotations around its gathers and reductions
_NAMED_PHASE = re.compile(r"(?i)(?:^|[/.])(?:(?P<backward>backward|bwd)|(?P<optimizer>optim(?!i[sz]ed|al)))")
_CHECKPOINT = "torch/utils/checkpoint.py"


@dataclass(slots=True)
class _Node:
    name: str
    op: str
    layer: str
    phase: str | None
    stack: Stack
    inputs: Inputs = field(default_factory=lambda: Inputs("", ""))
    float_ops: int = 0

    def describe(self, inputs: Inputs, float_ops: int) -> None:
        """Takes on one call's figures, if it is the largest."""
        self.inputs = max(self.inputs, inputs, key=lambda i: (i.elements, i.dims, i.types))
        self.float_ops = UNKNOWN if UNKNOWN in (self.float_ops, float_ops) else max(self.float_ops, float_ops)


class Graph:
    """A node's id is its place in the order of arrival."""

    def __init__(self) -> None:
        self._numbers: dict[tuple[int, str, Scope, str | None, Stack], int] = {}
        self._nodes: list[_Node] = []
        self._names: Counter[str] = Counter()

    def add(self, calls: Calls, arithmetic: Arithmetic) -> Integers:
        """Each event's node: an op's own; for device work, its op's, or one of its own; else -1."""
        events = calls.events
        is_orphan = calls.has_own_node
        rows = true_rows(calls.is_op & ~calls.only_compiles | is_orphan)
        site = np.where(is_orphan[rows], calls.launch[rows], rows)  # where the host asked for it
        all_scopes, scope = scopes(calls)
        all_stacks, stack = stacks(calls)
        in_checkpoint = mask_of(lambda one: any(_CHECKPOINT in frame.file for frame in one), all_stacks)
        phase = _phases(calls, in_checkpoint[stack], stack)
        # A gradient takes the stack of its forward op. A collective that it happens to set off does not.
        communicates = nearest(calls.op, calls.is_collective | calls.communicates) >= 0
        is_gradient = (phase == _PHASES.index("backward")) & (calls.forward >= 0) & ~communicates
        stack = np.where(is_gradient, stack[calls.forward], stack)
        # FSDP waits for other ranks in whichever layer sets off its hooks. That is no cost of the layer.
        shards = nearest(calls.holder, events.name.where(_SHARDING.match)) >= 0
        communicates[rows] |= holds(shards | holds(shards, calls.forward), site)
        scope, stack, phase = (pick(column, site, 0) for column in (scope, stack, phase))

        parent = among(rows, calls.op)
        parent[calls.starts_backward[rows] | (scope != scope[parent]) | (phase != phase[parent])] = -1
        if depths(parent).max(initial=0) >= MAX_SCOPE_DEPTH:
            raise ProfileError(events.path, f"its ops nest over {MAX_SCOPE_DEPTH:,} deep, which is the limit")
        tree = paths(parent, narrow(distinct(events.name.code[rows], scope, stack, phase, site < 0)[0]))

        numbers: list[int] = []
        for outer, at in zip(tree.parent.tolist(), tree.first_row.tolist(), strict=True):
            name, own_scope = events.name.of(rows[at]), all_scopes[scope[at]]
            op = kernel_function(name) if is_orphan[rows[at]] else stable_name(name)
            own_phase = (_PHASES[phase[at]] or _phase_of(own_scope, events)) if site[at] >= 0 else None
            key = (numbers[outer] if outer >= 0 else -1, op, own_scope, own_phase, all_stacks[stack[at]])
            numbers.append(self._number(*key, bool(communicates[rows[at]])))
        node = no_rows(len(events))
        node[rows] = np.array(numbers, np.int32)[tree.of_row]
        del parent, tree, site, scope, stack, phase
        self._describe(node[rows], arithmetic, rows)
        return np.where(calls.is_op | is_orphan, node, pick(node, calls.op))

    def absorb(self, other: Graph) -> Integers:
        """Takes on the nodes of another file's graph. Returns each one's number here."""
        numbers: list[int] = []
        for (parent, op, scope, phase, stack), theirs in zip(other._numbers, other._nodes, strict=True):
            outer = numbers[parent] if parent >= 0 else -1
            numbers.append(self._number(outer, op, scope, phase, stack, theirs.layer == _COMMUNICATION))
            self._nodes[numbers[-1]].describe(theirs.inputs, theirs.float_ops)
        return np.array(numbers, np.int64)

    def tables(self) -> dict[str, pa.Table]:
        nodes = self._nodes
        used = {stack: at for at, stack in enumerate(dict.fromkeys(n.stack for n in nodes if n.stack))}
        table = make_table(
            schema.NODES,
            name=[node.name for node in nodes],
            op=[node.op for node in nodes],
            input_shapes=[[shape for shape, _, _ in node.inputs.tensors] or None for node in nodes],
            estimated_float_ops=[None if node.float_ops == UNKNOWN else node.float_ops for node in nodes],
            stack_id=[used.get(node.stack) for node in nodes],
            dtype=[node.inputs.typical[0] for node in nodes],
            layer=[node.layer for node in nodes],
            phase=[node.phase for node in nodes],
        )
        return {"nodes": table, "stack_frames": frame_table(used)}

    def _number(
        self, parent: int, op: str, scope: Scope, phase: str | None, stack: Stack, communicates: bool
    ) -> int:
        number = self._numbers.setdefault((parent, op, scope, phase, stack), len(self._nodes))
        if number == len(self._nodes):
            in_scope = [scope.name, phase == "recompute" and phase]
            outer = [self._nodes[parent].name] if parent >= 0 else in_scope
            name = wanted = "/".join(filter(None, [*outer, level(op)]))
            while name in self._names:  # the same operator, from another line of Python
                self._names[wanted] += 1
                name = f"{wanted} ({self._names[wanted]})"
            self._names[name] = 1
            layer = _COMMUNICATION if communicates else scope.layer
            self._nodes.append(_Node(name, op, layer, phase, stack))
        return number

    def _describe(self, numbers: Integers, arithmetic: Arithmetic, rows: Integers) -> None:
        columns = (numbers, arithmetic.of_event[rows], arithmetic.float_ops[rows])
        first = distinct(*columns)[1]
        for number, place, float_ops in zip(*(column[first].tolist() for column in columns), strict=True):
            self._nodes[number].describe(arithmetic.inputs[place], float_ops)


def _phase_of(scope: Scope, events: KinetoEvents) -> str | None:
    """Outside a backward call. Without operators, only the name of a range can tell."""
    if events.autograd_threads is None:
        return scope.phase
    named = _NAMED_PHASE.search(scope.name)
    return named and named.lastgroup


def _phases(calls: Calls, in_checkpoint: Mask, stack: Integers) -> Integers:
    """Each event's place in `_PHASES`. Within a backward call, a module or a checkpoint's code runs again."""
    events = calls.events
    if events.autograd_threads is not None:
        return events.autograd_threads * np.int8(_PHASES.index("backward"))
    is_reentrant = events.name.where("CheckpointFunctionBackward".__eq__) & ~calls.starts_backward
    marks = calls.starts_backward | is_reentrant | calls.is_module_call
    is_repeated = holds(~calls.starts_backward, above(calls.holder, marks))
    is_repeated |= in_checkpoint & (stack != stack[calls.backward])
    return np.where(calls.backward < 0, 0, 1 + (is_repeated & ~calls.starts_backward))
