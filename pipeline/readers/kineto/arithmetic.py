"""Each operator's inputs and float operations. Operators nest, and only the one that does the work counts."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ...arrays import Integers, Mask, distinct, holds, pick
from ...arrays.trees import above, nearest
from ..formulas import Unknown
from .calls import INDUCTOR_GRAPH, Calls
from .events import KinetoCategory
from .inputs import Inputs, shared_inputs
from .rules import Level, rule_for

UNKNOWN = -1
_LARGEST = 2**56  # of one call: far beyond any device, and small enough to add up
_SPARSE_ACCESS = re.compile(r"aten::_?(nnz|values|indices|c(row|col)_indices)$")
_COMPILER = re.compile(r".* \(dynamo_timed\)")
# On a CPU, Inductor's fused kernels have events of their own only under `capture`.
_FUSED_WORK = re.compile(f"{INDUCTOR_GRAPH}|cpp_fused")


@dataclass
class Arithmetic:
    """Each array has one item for each event."""

    inputs: list[Inputs]
    of_event: Integers  # an index into `inputs`
    float_ops: Integers
    bytes_accessed: Integers


def arithmetic(calls: Calls) -> Arithmetic:
    events, name = calls.events, calls.events.name
    ops = np.flatnonzero(calls.is_op)
    is_kernel = events.has(KinetoCategory.KERNEL) & ~calls.is_collective
    if not len(ops):  # all that follows takes a hundred bytes an event
        none, unknown = (np.broadcast_to(np.int64(value), len(events)) for value in (0, UNKNOWN))
        return Arithmetic([Inputs("", "")], none, is_kernel * np.int8(UNKNOWN), unknown)
    has_rule = calls.is_op & name.where(lambda text: rule_for(text)[1])
    # Scalars, such as a slice's bounds, differ from call to call, and only the higher levels need theirs.
    needs_values = has_rule & name.where(lambda text: rule_for(text)[0] > Level.ELEMENTWISE)
    columns = (name.code, events.dims.code, events.types.code, np.where(needs_values, events.values.code, -1))
    signature, first = distinct(*(column[ops] for column in columns))
    inputs, counts = [], []
    for row in ops[first].tolist():
        values = events.values.of(row) if needs_values[row] else ""
        inputs.append(shared_inputs(events.dims.of(row), events.types.of(row), values))
        counts.append(_count(name.of(row), inputs[-1]))
    of_event = np.full(len(events), len(inputs))
    of_event[ops] = signature
    level, float_ops, accessed = np.array([*counts, (Level.NONE, UNKNOWN, UNKNOWN)], np.int64)[of_event].T
    is_sparse = _highest_inside(calls.op, calls.is_op & name.where(_SPARSE_ACCESS.match)) > 0
    float_ops[is_sparse] = accessed[is_sparse] = UNKNOWN

    # An operator does the work if it launches a kernel, or if all that it calls have a lower rank.
    # Within a level, those with a rule rank higher.
    rank = np.where(level > Level.NONE, 2 * level + has_rule, 0)
    launches = np.isin(np.arange(len(events)), calls.op[is_kernel])
    works = (rank > _highest_inside(calls.op, rank)) & ~_not_run(calls)
    works |= launches & ((rank > 0) | ~name.where(re.compile("aten::").match))
    works |= is_kernel & calls.has_own_node
    works |= calls.is_op & name.where(_FUSED_WORK.match)

    # A rule covers all that its operator calls. The figure goes to the backend, if that is an operator
    # without a rule, such as `aten::cudnn_convolution`.
    covering = above(calls.op, works & has_rule)
    source, target = np.flatnonzero(works & (covering < 0)), np.arange(len(events))
    backends = np.flatnonzero(works & (level == Level.PRODUCT) & (covering >= 0))
    backends = backends[distinct(covering[backends])[1]]
    target[covering[backends]] = backends
    figures, sizes = np.zeros(len(events), np.int64), np.full(len(events), UNKNOWN)
    figures[target[source]], sizes[target[source]] = float_ops[source], accessed[source]
    return Arithmetic([*inputs, Inputs("", "")], of_event, figures, sizes)


@lru_cache(1 << 12)
def _count(operator: str, inputs: Inputs) -> tuple[Level, int, int]:
    """One call's level, its float operations, and the bytes that it reads and writes at the least."""
    level, rule = rule_for(operator)
    if level is Level.ELEMENTWISE and re.match("u?int|bool", inputs.typical[0] or ""):
        return Level.NONE, 0, UNKNOWN
    with suppress(Unknown):
        float_ops, results = rule(inputs) if rule else (UNKNOWN, 0)
        size = inputs.bytes + results * inputs.typical[1]
        if 0 <= float_ops < _LARGEST and 0 <= size < _LARGEST:
            return level, float_ops, size or UNKNOWN
    return level, UNKNOWN, UNKNOWN


def _not_run(calls: Calls) -> Mask:
    """The operators that Python takes over, and those that are only called to work out a result's shape.

    The compiler makes such calls on fake tensors. So does DTensor, in a dispatch mode that it turns on
    itself; a mode of the user's is first offered the outer operator.
    """
    name = calls.events.name
    is_mode, is_subclass = (name.where(text.__eq__) for text in ("PythonDispatchMode", "PythonSubclass"))
    has_mode, has_subclass = (np.isin(np.arange(len(is_mode)), calls.op[m]) for m in (is_mode, is_subclass))
    outer = pick(calls.op, above(calls.op, is_subclass))
    is_fake = is_mode & holds(~has_mode, outer) | name.where(_COMPILER.match)
    return has_mode | has_subclass | (nearest(calls.holder, is_fake) >= 0)


def _highest_inside(parent: Integers, value: Integers | Mask) -> Integers:
    """For each row, the highest value of the rows at any depth below it."""
    highest = np.zeros(len(parent), np.int64)
    rows = np.flatnonzero(value)
    carried = value[rows].astype(np.int64)
    while len(rows):
        rows = parent[rows]
        rises = (rows >= 0) & (highest[rows] < carried)
        rows, carried = rows[rises], carried[rises]
        np.maximum.at(highest, rows, carried)
    return highest
