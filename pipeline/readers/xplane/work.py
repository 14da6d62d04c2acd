"""The form in which host ops, GPU kernels and TPU ops meet."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from ...arrays import Integers, for_distinct, joined, mask_of, narrow, pick
from ..hlo.module import Instruction
from ..hlo.origins import Origin
from ..profile import Stack
from .names import Op


class Evidence(IntEnum):
    """How an event shows that its op was called."""

    LAUNCH = 0  # it is part of a call: it bears the op's name as a stat
    CALL = 1  # it is the call
    KERNEL = 2  # it is one of the kernels or instructions that a call runs


class Site(NamedTuple):
    """What many events have in common."""

    op: Op
    evidence: Evidence = Evidence.CALL
    kernel: str | None = None
    part: tuple[int, str] = (0, "")  # which part of the op it is: a program's id and a name
    program: str | None = None  # for an XLA instruction, its program's name if the event gives it, else ""
    instruction: Instruction | None = None
    origin: Origin | None = None
    stack: Stack = ()
    inputs: str = ""  # shapes, as the file spells them
    outputs: str = ""
    hlo_category: str = ""  # on a TPU, which kind of instruction it is
    lacks_program: bool = False
    unmatched: bool = False  # a kernel of a CUDA graph whose instruction is not known


@dataclass
class Work:
    """Events that are ops. Each array has one item for each of them."""

    sites: list[Site]
    site: Integers
    row: Integers  # in the `Space`
    nested: Integers  # picoseconds that belong to other ops

    def where(self, test: Callable[[Site], object]) -> Integers:
        """The events whose site passes the test."""
        return np.flatnonzero(mask_of(test, self.sites)[self.site])


def describe(rows: Integers, columns: Sequence[Integers], make: Callable[..., Site | None]) -> Work:
    """Calls `make` once with each distinct row of `columns`, and keeps the events that get a site."""
    made, codes = for_distinct(make, *columns)
    is_site = np.array([site is not None for site in made], bool)
    site = pick(np.where(is_site, np.cumsum(is_site) - 1, -1), codes)
    kept = site >= 0
    return Work([site for site in made if site], site[kept], rows[kept], np.zeros(kept.sum(), np.int64))


def combine(parts: Sequence[Work]) -> Work:
    offsets = np.cumsum([0, *(len(part.sites) for part in parts)])
    return Work(
        [site for part in parts for site in part.sites],
        narrow(joined([part.site + offset for part, offset in zip(parts, offsets, strict=False)])),
        narrow(joined([part.row for part in parts])),
        joined([part.nested for part in parts]),
    )
