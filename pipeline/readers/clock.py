"""Time stamps and lengths, some of which a faulty GPU clock may have put years from the rest."""

from __future__ import annotations

import numpy as np

from ..arrays import Integers, Mask
from ..errors import ProfileError
from .profile import NOTEWORTHY_LOSS

PS_PER_MICRO = 1_000_000
MAX_LENGTH_MICROS = np.iinfo(np.int64).max // PS_PER_MICRO  # 106 days
MAX_CLOCK_MICROS = np.iinfo(np.int64).max // 2000  # the year 2116

STRAY_NS = 86_400 * 10**9  # a record this far from the middle of its step or device has a faulty clock

# Bounds that keep sums and differences of picoseconds within 64 bits: 13 days and 3 days.
FARTHEST_PS = 2**60
_LONGEST_PS = 2**58

_MONTH_MICROS = 30 * 86_400_000_000
_YEAR_2001_MICROS = 10**15


def is_wall_clock(micros: int) -> bool:
    return _YEAR_2001_MICROS <= micros < MAX_CLOCK_MICROS


def near_the_rest(starts: Integers, reach: int = _MONTH_MICROS) -> Mask:
    """Which of `starts` lie within `reach` of their median."""
    middle = np.partition(starts, len(starts) // 2)[len(starts) // 2] if len(starts) else 0
    return np.asarray(np.abs(starts - middle) <= reach)


def first_start(starts: Integers) -> int:
    """The first start, stray ones aside; 0 if there is none."""
    return int(starts[near_the_rest(starts)].min()) if len(starts) else 0


def clear_impossible(lengths: Integers, path: str, notes: list[str], unit_ps: int = 1) -> bool:
    """Sets the impossible ones among a trace's `lengths` to 0. Returns whether they are a loss of events."""
    impossible = (lengths < 0) | (lengths > _LONGEST_PS // unit_ps)
    if count := int(impossible.sum()):
        notes.append(f"{count} events have an impossible duration; they count as 0.")
        lengths[impossible] = 0
    if unit_ps * lengths.sum(dtype=np.float64) >= 2.0**63:
        raise ProfileError(path, "it is damaged (its times are too large to add up)")
    return count > NOTEWORTHY_LOSS * len(lengths)
