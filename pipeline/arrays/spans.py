"""Spans of time: which lies in which, and how much time they cover."""

from __future__ import annotations

from itertools import pairwise, starmap

import numpy as np

from . import Integers, Mask, joined, narrow, pick, sums

Intervals = tuple[Integers, Integers]  # starts and ends, in order and apart

_BLOCK_SPANS = 1 << 15  # fit the processor's cache
_FEW_RUNS = 16


def parents(lane: Integers, start: Integers, end: Integers) -> Integers:
    """For each span, the innermost one on its lane that holds all of it; or -1.

    Of two equal spans the earlier row holds the later.
    """
    order = narrow(np.lexsort((start, lane)))
    ties = _ties(start[order])
    if (end[order[ties + 1]] > end[order[ties]]).any():  # rare, and a third key is slow
        order = narrow(np.lexsort((-end, start, lane)))
    end, firsts = end[order], np.flatnonzero(np.diff(lane[order])) + 1
    is_held = np.concatenate(
        [np.append(False, np.maximum.accumulate(ends[:-1]) >= ends[1:]) for ends in np.split(end, firsts)]
    )[: len(end)]
    # Nothing reaches across a span that is not held, so the search can go a block at a time.
    outermost = np.append(np.flatnonzero(~is_held), [len(end)])
    cuts = np.unique(outermost[np.searchsorted(outermost, [*range(0, len(end), _BLOCK_SPANS), len(end)])])
    del outermost
    result = np.empty(len(order), np.int32)
    for rows in starmap(slice, pairwise(cuts.tolist())):
        result[order[rows]] = pick(order[rows], _previous_at_least(end[rows], np.flatnonzero(is_held[rows])))
    return result


def _ties(values: Integers) -> Integers:
    """The places whose value the next one repeats."""
    return np.flatnonzero(values[1:] == values[:-1])


def nested_time(parent: Integers, duration: Integers) -> Integers:
    """How much of each span its children take. Children that overlap never take more than there is."""
    inner = parent >= 0
    return np.minimum(sums(parent[inner], duration[inner], len(parent)), duration)


def _previous_at_least(values: Integers, waiting: Integers) -> Integers:
    """For each of the places `waiting`, the nearest before it that holds as much or more; else -1.

    It climbs a tree of maxima until a block to the left is large enough, then descends into that block. So
    the cost is the logarithm of the distance, however deep the nesting is.
    """
    levels = [values]
    while len(levels[-1]) > 1:
        below = levels[-1]
        levels.append(np.maximum(below[:-1:2], below[1::2]))

    result = np.full(len(values), -1)
    for height, maxima in enumerate(levels):
        own = waiting >> height
        hit = (own & 1 == 1) & (maxima[own - 1] >= values[waiting])
        rows, block = waiting[hit], own[hit] - 1
        least = values[rows]
        for below in reversed(levels[:height]):
            block = 2 * block + 1
            block -= below[block] < least
        result[rows] = block
        waiting = waiting[~hit]
    return result


def holder(start: Integers, end: Integers, times: Integers) -> Integers:
    """For each time, the span that began last before it, if that has not ended yet; or -1."""
    order = np.argsort(start, kind="stable")
    found = pick(order, np.searchsorted(start[order], times, side="right") - 1)
    return np.where(times < pick(end, found), found, -1)


def union(start: Integers, end: Integers) -> Intervals:
    """When any of the spans is open."""
    start, end = _rising(start), _rising(end)
    apart = start[1:] > end[:-1]
    return np.append(start[:1], start[1:][apart]), np.append(end[:-1][apart], end[-1:])


def in_any(start: Integers, end: Integers, times: Integers) -> Mask:
    """For each time, whether any of the spans is open."""
    return holder(*union(start, end), times) >= 0


def _rising(values: Integers) -> Integers:
    """A merge sort is ten times as quick on a few rising runs, and five times as slow on many."""
    falls = np.count_nonzero(values[1:] < values[:-1])
    return np.sort(values, kind="stable" if falls < _FEW_RUNS else "quicksort") if falls else values


def open_until(start: Integers, end: Integers, times: Integers) -> Integers:
    """For each time, how long any of the intervals of a `union` has been open by then."""
    last = np.searchsorted(start, times, side="right") - 1
    return np.where(last < 0, 0, pick(np.cumsum(end - start), last) - np.maximum(pick(end, last) - times, 0))


def covered(start: Integers, end: Integers, since: Integers, until: Integers) -> Integers:
    """For each period from `since` to `until`, the time in it during which any of the spans was open."""
    intervals = union(start, end)
    return open_until(*intervals, until) - open_until(*intervals, since)


def boundaries(*times: Integers) -> Integers:
    """Each of the times once, rising."""
    rising = _rising(joined(times))
    return np.append(rising[:1], rising[1:][rising[1:] != rising[:-1]])


def topmost(start: Integers, end: Integers, cuts: Integers) -> Integers:
    """For each piece between two `cuts`, the last row among the spans that are open during it; or -1.

    The cuts rise, and include every start and end. Two blocks of a power of two pieces cover a span, and each
    block hands its row down to its halves. So the cost does not depend on how deeply the spans overlap.
    """
    first, stop = np.searchsorted(cuts, start), np.searchsorted(cuts, end)
    height = np.frexp(stop - first)[1] - 1
    top = np.full(max(len(cuts) - 1, 0), -1, np.int32)
    for level in range(int(height.max(initial=-1)), -1, -1):
        size = 1 << level
        top[size:] = np.maximum(top[size:], top[:-size])
        rows = np.flatnonzero(height == level).astype(np.int32)
        np.maximum.at(top, first[rows], rows)
        np.maximum.at(top, stop[rows] - size, rows)
    return top
