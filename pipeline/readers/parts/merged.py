"""Takes apart a timeline into which several steps were merged."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import numpy.typing as npt

from ...arrays import Integers, previous
from ..clock import MAX_CLOCK_MICROS, near_the_rest

_LEAST_LIKENESS = 0.5
_MAX_PROCESSES = 1_000


@dataclass
class Ops:
    """A timeline's ops in the file's order. Nodes and processes are numbered from 0."""

    node: Integers
    process: Integers
    start: Integers  # -1 if it has none
    end: Integers
    is_source: npt.NDArray[np.bool_]  # `_SOURCE`, with which each device begins a step
    eager: bool  # whether ops are named after their types, so that names repeat within a step


def step_openings(ops: Ops) -> list[int]:
    """The rows at which the second and later steps begin.

    There all that precedes has ended before anything that follows starts, and the listing starts over.
    """
    sound = (ops.start >= 0) & near_the_rest(ops.start)
    ended = np.maximum.accumulate(np.where(sound, ops.end, -1))[:-1]
    to_start = np.minimum.accumulate(np.where(sound, ops.start, MAX_CLOCK_MICROS)[::-1])[::-1][1:]
    pause = np.append(False, (ended >= 0) & (ended <= to_start) & (to_start < MAX_CLOCK_MICROS))

    # For a row that could open a step: the earlier row that it repeats.
    key = ops.node * len(ops.node) + ops.process
    opener = ops.is_source if ops.is_source.any() else (key == key[0]) & (not ops.eager)
    # A called function has a `_SOURCE` too, but its caller is listed after it and starts before it.
    opener = opener & ((np.diff(ops.process, prepend=0) != 0) | (ops.start <= np.append([0], to_start)))
    repeats = np.where(opener, previous(key), -1)
    if (
        np.diff(ops.start[sound]) < 0
    ).any():  # listed device by device as TensorFlow does, not sorted by time
        back_to_first = (np.diff(ops.process, prepend=0) < 0) & (ops.process <= ops.process[0])
        repeats = np.where(back_to_first, np.arange(len(key)) - 1, repeats)

    openings = [0]
    for row in np.flatnonzero(pause & (repeats >= 0)).tolist():
        if repeats[row] >= openings[-1]:
            openings.append(row)
    return openings[1:]


def recognise_devices(ops: Ops, device: Integers, named: slice, rows: slice) -> Integers:
    """The devices of the step in `rows`, whose processes have no names of their own.

    TensorFlow numbers the processes anew in every step, and the usual recipe for merging keeps only the
    names of the first. So each is taken for the device that ran the most similar ops in the `named` step.
    """
    known, column = np.unique(device[named], return_inverse=True)
    _, first, process = np.unique(ops.process[rows], return_index=True, return_inverse=True)
    if max(len(known), len(first)) > _MAX_PROCESSES:
        return device[rows]
    claimed = device[rows][first]

    likeness = np.zeros((len(first), len(known)))
    nodes = int(max(ops.node[named].max(), ops.node[rows].max())) + 1
    pairs, counts = np.unique(process * nodes + ops.node[rows], return_counts=True)
    for index in range(len(known)):
        calls = np.bincount(ops.node[named][column == index], minlength=nodes)
        shared = np.bincount(pairs // nodes, np.minimum(counts, calls[pairs % nodes]))
        likeness[:, index] = shared / (np.bincount(process) + calls.sum() - shared)

    found: dict[int, int] = {}
    for place in np.lexsort(((claimed[:, None] != known).ravel(), -likeness.ravel())).tolist():
        which, index = divmod(place, len(known))
        if likeness[which, index] < _LEAST_LIKENESS:
            break
        if which not in found and known[index] not in found.values():
            found[which] = int(known[index])
    unlike_any = np.where(np.isin(claimed, list(found.values())), -1, claimed)
    return np.array([found.get(which, other) for which, other in enumerate(unlike_any)], np.int64)[process]
