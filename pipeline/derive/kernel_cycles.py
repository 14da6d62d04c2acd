"""Steps for a trace that records no calls of a framework, from the order in which it launches kernels."""

from __future__ import annotations

import re
from typing import NamedTuple

import numpy as np

from ..arrays import Integers, Mask, distinct, mask_of, previous
from ..readers.events import Events
from ..schema import Category, FlowKind
from .steps import Steps

_PATTERN_DOUBLINGS = 4  # a cycle is known by up to 8 kernels in a row, since each alone may recur in it
_LEAST_SHARE = 0.5  # of the kernels, that the cycles must hold
_LEAST_LIKENESS = 0.9  # of one cycle's kernels to the next one's, in number and in names
_MAX_TRIED = 16
_HOST_COPY = re.compile(r"HtoD|DtoH", re.IGNORECASE)


class Cycles(NamedTuple):
    steps: Steps
    kernels: int  # in one
    are_layers: bool


def kernel_cycles(events: Events) -> Cycles | None:
    """Of the accelerator with the most kernels."""
    launch = events.sources(FlowKind.LAUNCH)
    rows = np.flatnonzero(events.has(Category.KERNEL, Category.COLLECTIVE) & events.on_accelerator)
    rows = rows[launch[rows] >= 0]
    if not len(rows):
        return None
    rows = rows[events.device[rows] == np.bincount(events.device[rows]).argmax()]
    rows = rows[np.lexsort((events.start[rows], events.start[launch[rows]]))]
    name, launched = events.name[rows], events.start[launch[rows]]
    firsts, length = cycle_starts(name, np.diff(launched, prepend=-1) != 0)
    if not length:
        return None

    # The last lasts as long as the others do, unless other kernels follow it.
    began, after = launched[firsts], firsts[-1] + length
    limit = launched[after] if after < len(rows) else events.end.max()
    last = max(min(int(began[-1] + np.median(np.diff(began))), limit), launched[:after][-1] + 1)
    steps = Steps(np.arange(len(began)), began, np.append(began[1:], [last]))

    # Like layers repeat too. Other kernels come before and after them, and the host has no business between.
    crosses = mask_of(_HOST_COPY.search, events.names)[events.name]
    copies = launch[crosses & events.has(Category.COPY) & (launch >= 0)]
    visited = np.unique(steps.at(events.start[np.append(copies, events.rows(Category.SYNC))]))
    is_enclosed = all(
        not np.isin(rest, name[firsts[0] : after]).all() for rest in (name[: firsts[0]], name[after:])
    )
    return Cycles(steps, length, is_enclosed and 2 * int((visited >= 0).sum()) <= len(steps))


def cycle_starts(name: Integers, may_begin: Mask) -> tuple[Integers, int]:
    """Where each of the longest cycles in a sequence begins, and their usual length; 0 if there are none.

    Shorter ones are a model's layers. A length that is seen three times goes before one that is seen twice.
    """
    found: dict[tuple[bool, int], Integers] = {}
    pattern = distinct(name)[0]
    for doubling in range(_PATTERN_DOUBLINGS):
        for length, places in _evenly_spaced(pattern):
            key = (len(places) > 2, length)
            if len(places) > len(found.get(key, ())):
                found[key] = places
        if len(pattern) > (width := 1 << doubling) and doubling + 1 < _PATTERN_DOUBLINGS:
            pattern = distinct(pattern[:-width], pattern[width:])[0]
    for key in sorted(found, reverse=True):
        places, length = found[key], key[1]
        # The pattern may lie anywhere in its cycle, which begins as early as the first two are still alike.
        back = np.arange(1, min(length, places[0] + 1))
        is_alike = name[places[0] - back] == name[places[1] - back]
        places = places - int(np.append(is_alike, False).argmin())
        places = places[places + _LEAST_LIKENESS * length <= len(name)]
        places = np.unique(np.maximum.accumulate(np.where(may_begin, np.arange(len(name)), 0))[places])
        if len(places) > 1 and _likeness(name, places, length) >= _LEAST_LIKENESS:
            return places, length
    return np.zeros(0, np.int64), 0


def _evenly_spaced(pattern: Integers) -> list[tuple[int, Integers]]:
    """For the longest distances at which some pattern recurs through most of the sequence, its places."""
    before = previous(pattern)
    again = np.flatnonzero(before >= 0)
    owner, distance = pattern[again], again - before[again]
    del before, again
    count = np.bincount(owner, minlength=1)
    usual = np.append(distance[np.lexsort((distance, owner))], [0])[np.cumsum(count) - count + count // 2]
    even = np.bincount(owner, np.abs(distance - usual[owner]) <= (1 - _LEAST_LIKENESS) * usual[owner], 1)
    spans_most = (even + 1) * usual >= _LEAST_SHARE * len(pattern)
    sound = np.flatnonzero((3 * even >= 2 * count) & (count > 0) & spans_most)
    sound = sound[np.argsort(-count[sound], kind="stable")]
    sound = sound[distinct(usual[sound], count[sound] > 1)[1]]
    sound = sound[np.lexsort((usual[sound], count[sound] > 1))][-_MAX_TRIED:]
    return [(int(usual[one]), np.flatnonzero(pattern == one)) for one in sound.tolist()]


def _likeness(name: Integers, places: Integers, length: int) -> float:
    """The share of a cycle's kernels that the next one has too, in any order: the median of a few pairs."""
    size = int(name.max()) + 1
    chosen = np.unique(np.linspace(0, len(places) - 2, _MAX_TRIED).astype(np.int64))
    counts = (
        [np.bincount(name[at : at + length], minlength=size) for at in places[one : one + 2]]
        for one in chosen
    )
    return float(np.median([np.minimum(*pair).sum() for pair in counts])) / length
