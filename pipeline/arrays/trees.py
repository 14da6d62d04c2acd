"""Forests of events, each given by its parent's row or -1."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from . import Integers, Mask, all_rows, distinct, follow, joined, no_rows, pick


def nearest(parent: Integers, chosen: Mask) -> Integers:
    """For each row, itself if it is chosen, else the nearest chosen one above it; or -1."""
    if not chosen.any():
        return no_rows(len(parent))
    end = follow(np.where(chosen | (parent < 0), all_rows(len(parent)), parent))
    return np.where(chosen[end], end, -1)


def above(parent: Integers, chosen: Mask) -> Integers:
    """For each row, the nearest chosen one above it; or -1."""
    return pick(nearest(parent, chosen), parent)


def row_places(rows: Integers, count: int) -> Integers:
    """For each of `count` rows, and for the row -1, its place among `rows`; or -1."""
    place = no_rows(count + 1)
    place[rows] = all_rows(len(rows))
    return place


def among(rows: Integers, parent: Integers) -> Integers:
    """For each of `rows`, the place of its parent among them; or -1."""
    return row_places(rows, len(parent))[parent[rows]]


def has_above(parent: Integers, chosen: Mask, rows: Integers) -> Mask:
    """Whether a chosen one stands above each of `rows`. Most are settled by their parent."""
    up = parent[rows]
    found = chosen[up] & (up >= 0)
    if len(rest := np.flatnonzero(~found & (up >= 0) & (parent[up] >= 0))):
        found[rest] = nearest(parent, chosen)[up[rest]] >= 0
    return found


def depths(parent: Integers) -> Integers:
    """How many rows stand above each."""
    depth = (parent >= 0).astype(np.int32)
    for _ in range(len(parent).bit_length()):  # each round doubles the reach
        if (parent < 0).all():
            break
        depth, parent = depth + pick(depth, parent, 0), pick(parent, parent)
    return depth


class Paths(NamedTuple):
    """Rows have one path if their labels are equal all the way up. A path's number is above its parent's."""

    of_row: Integers
    parent: Integers  # of each path, or -1
    first_row: Integers  # of each path


def paths(parent: Integers, label: Integers) -> Paths:
    depth = depths(parent)
    order = np.argsort(depth, kind="stable").astype(np.int32)
    path = no_rows(len(parent) + 1)  # the last is for the roots' parent
    firsts, count = [], 0
    for rows in np.split(order, np.flatnonzero(np.diff(depth[order])) + 1):
        codes, first = distinct(path[parent[rows]], label[rows])
        path[rows] = count + codes
        firsts.append(rows[first])
        count += len(first)
    first_row = joined(firsts)
    return Paths(path[:-1], path[parent[first_row]], first_row)
