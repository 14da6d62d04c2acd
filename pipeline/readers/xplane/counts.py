"""How many runs of an instruction, and calls of an op, its events stand for."""

from __future__ import annotations

import numpy as np

from ...arrays import Integers, Mask, distinct, numbered, places, sums
from .space import Space
from .work import Evidence, Work


def part_runs(space: Space, work: Work) -> Integers:
    """For each event, the runs of its part that it stands for.

    One run of an instruction may launch several kernels, and one of them several times. The kernel that
    takes the most time counts the runs, and the others add none.
    """
    count = np.maximum(space.occurrences[work.row], 1)
    compiled = work.where(lambda site: site.program is not None)
    if not len(compiled):
        return count
    sites = work.sites
    site_part = numbered(site.part for site in sites)[1]
    site_kernel, first = distinct(site_part, numbered(site.kernel for site in sites)[1])
    rows, kernel = work.row[compiled], site_kernel[work.site[compiled]]
    is_main = _best(site_part[first], sums(kernel, space.end[rows] - space.start[rows], len(first)))

    # An instruction outside all loops and branches runs as often as its program, which most of them tell.
    launches = np.bincount(kernel, minlength=len(first))
    program = numbered(sites[site].part[0] for site in first.tolist())[1]
    outermost = [sites[site].instruction for site in first.tolist()]
    plain = np.flatnonzero(is_main & np.array([bool(each and each.body_of.is_entry) for each in outermost]))
    plain = plain[np.lexsort((launches[plain], program[plain]))]
    since, until = (np.searchsorted(program[plain], program[plain], side) for side in ("left", "right"))
    each_run = np.ones(len(first), np.int64)
    each_run[plain] = np.maximum(launches[plain] // launches[plain[(since + until - 1) // 2]], 1)

    counted = is_main[kernel]
    repeated = np.flatnonzero(each_run[kernel] > 1)
    repeated = repeated[np.lexsort((space.start[rows[repeated]], kernel[repeated]))]
    counted[repeated] = (places(kernel[repeated]) + 1) % each_run[kernel[repeated]] == 0
    count[compiled[~counted]] = 0
    return count


def call_counts(work: Work, site_node: Integers, runs: Integers) -> Integers:
    """For each event, the calls that it adds to its node. `runs` comes from `part_runs`.

    One call may leave many events: one on the host, and a launch and a kernel for each part of the op. So
    the node's most frequent part counts its calls, and the other events add none. The calls in several
    programs add up.
    """
    site_part, first = distinct(site_node, numbered((site.evidence, site.part) for site in work.sites)[1])
    part = site_part[work.site]
    node, total = site_node[first], sums(part, runs, len(first))
    evidence = np.array([work.sites[site].evidence for site in first.tolist()], np.int64)
    program = numbered(work.sites[site].part[0] for site in first.tolist())[1]
    leads = _best(distinct(node, evidence, program)[0], total)

    kind, one = distinct(node, evidence)
    calls = sums(kind[leads], total[leads], len(one))
    chosen = _best(node[one], evidence[one] != Evidence.LAUNCH, calls, evidence[one])
    return np.where((leads & chosen[kind])[part], runs, 0)


def _best(group: Integers, *merits: Integers | Mask) -> Mask:
    """Marks the first row of each group that has the highest merits."""
    order = np.lexsort((*(-merit.astype(np.int64) for merit in reversed(merits)), group))
    best = np.zeros(len(group), bool)
    best[order[np.diff(group[order], prepend=-1) != 0]] = True
    return best
