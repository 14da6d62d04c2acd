"""How many calls of an op its events stand for."""

from __future__ import annotations

import numpy as np

from ..wire import Integers
from .arrays import distinct, sums
from .space import Role, Space
from .work import Evidence, Work


def call_counts(space: Space, work: Work, site_node: Integers, step: Integers | None) -> Integers:
    """For each event, the calls that it adds to its node.

    One call may leave many events: one on the host, and a launch and a kernel for each part of the op. So
    the node's most frequent part counts its calls, and the other events add none. `step` is each event's
    step, if the capture marks steps.
    """
    keys: dict[object, int] = {}
    site_part = np.array([keys.setdefault((s.evidence, s.part), len(keys)) for s in work.sites], np.int64)
    site_part, first = distinct(site_node, site_part)
    part = site_part[work.site]
    count = np.maximum(space.occurrences[work.row], 1)
    if step is not None:
        count[_continuations(space, work, part, step)] = 0

    node, total = site_node[first], sums(part, count, len(first))
    evidence = np.array([work.sites[site].evidence for site in first.tolist()], np.int64)
    order = np.lexsort((-evidence, -total, evidence == Evidence.LAUNCH, node))
    counted = np.zeros(len(first), bool)
    counted[order[np.diff(node[order], prepend=-1) != 0]] = True
    return np.where(counted[part], count, 0)


def _continuations(space: Space, work: Work, part: Integers, step: Integers) -> Integers:
    """The GPU kernels that carry on the instruction of the kernel before them, in the same step."""
    on_gpu = np.flatnonzero(np.isin(work.row, space.rows(Role.GPU_STREAM), kind="table"))
    on_gpu = on_gpu[np.argsort(work.row[on_gpu])]
    earlier, later = on_gpu[:-1], on_gpu[1:]
    same = (part[earlier] == part[later]) & (step[earlier] == step[later]) & (step[later] >= 0)
    same &= space.lane[work.row[earlier]] == space.lane[work.row[later]]
    same &= space.stat("hlo_op", work.row[later]) > 0
    return np.compress(same, later)
