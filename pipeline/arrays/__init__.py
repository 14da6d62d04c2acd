"""Columns of whole numbers: between Arrow and NumPy, grouped and joined."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

Integers = npt.NDArray[np.signedinteger[Any]]
Mask = npt.NDArray[np.bool_]
Item = TypeVar("Item")

# A number that the file does not give. Ids use all 64 bits, so -1 and 0 are both taken.
ABSENT = np.iinfo(np.int64).min


def lengths(lists: pa.Array) -> Integers:
    """The length of each list."""
    return np.diff(integers(lists.offsets))


def explode(lists: pa.Array) -> tuple[Integers, pa.Array]:
    """For all items of all lists: the row that each came from, and the items."""
    return np.repeat(np.arange(len(lists)), lengths(lists)), lists.flatten()


def integers(values: pa.Array | pa.ChunkedArray, null: int = 0) -> Integers:
    """A column of whole numbers as a NumPy array, with `null` in place of NULL."""
    if values.null_count == len(values):
        return np.full(len(values), null, np.int64)
    if pa.types.is_dictionary(values.type):
        values = values.cast(values.type.value_type)
    if values.null_count:
        values = values.fill_null(null)
    return np.asarray(values.to_numpy(zero_copy_only=False), dtype=np.int64)


def nullable(values: npt.NDArray[Any], missing: Mask) -> pa.Array:
    """An Arrow array that is NULL where `missing` is set."""
    return pa.array(values, mask=missing if missing.any() else None)


def is_one_of(values: pa.Array | pa.ChunkedArray, wanted: Sequence[str]) -> Mask:
    return integers(pc.is_in(values, pa.array(wanted, pa.string()))) > 0


def is_among(values: npt.NDArray[Any], wanted: Iterable[int]) -> Mask:
    """As `np.isin` for a few small numbers, which it would first widen to 64 bits."""
    found = np.zeros(len(values), bool)
    for one in wanted:
        found |= values == int(one)
    return found


def mask_of(test: Callable[[Item], object], items: Iterable[Item]) -> Mask:
    return np.array([bool(test(item)) for item in items], bool)


def true_rows(mask: Mask) -> Integers:
    """As `np.flatnonzero`, in half the memory."""
    return np.flatnonzero(mask).astype(np.int32)


def all_rows(count: int) -> Integers:
    return np.arange(count, dtype=np.int32)


def no_rows(count: int) -> Integers:
    return np.full(count, -1, np.int32)


def narrow(values: Integers) -> Integers:
    """In the smallest of three types that holds them: for indexing and comparing, not for arithmetic."""
    most = max(int(values.max(initial=0)), -int(values.min(initial=0)))
    return values.astype(np.int16 if most < 2**15 else np.int32 if most < 2**31 else np.int64, copy=False)


def lookup(keys: Integers, wanted: Integers) -> Integers:
    """Where each of `wanted` first stands in `keys`, or -1."""
    if not len(keys):
        return np.full(len(wanted), -1)
    size = int(keys.max()) + 1
    if size <= 4 * len(keys) + 1024 and keys.min() >= 0:  # for small ids a table beats a search
        table = np.full(size + 1, -1)
        table[keys[::-1]] = np.arange(len(keys))[::-1]
        return table[np.clip(wanted, -1, size)]
    order = np.argsort(keys, kind="stable")
    found = order[np.minimum(np.searchsorted(keys[order], wanted), len(keys) - 1)]
    return np.where(keys[found] == wanted, found, -1)


def places(rising: Integers) -> Integers:
    """Each item's place among its equals."""
    return np.arange(len(rising)) - np.searchsorted(rising, rising)


def regroup(parents: Integers, items: pa.Array, count: int) -> pa.Array:
    """The inverse of `explode`: `count` lists, from items whose `parents` rise."""
    offsets = np.zeros(count + 1, np.int32)
    np.cumsum(np.bincount(parents, minlength=count), out=offsets[1:])
    return pa.ListArray.from_arrays(offsets, items)


def joined(parts: Sequence[npt.NDArray[Any]], least: npt.DTypeLike = np.int64) -> Integers:
    """The parts end to end, in the type `least` or a wider one. There may be none."""
    return np.concatenate([np.zeros(0, least), *parts])


def pick(values: Integers, places: Integers, missing: int = -1) -> Integers:
    """`values[places]`, with `missing` where a place is -1. It has 32 bits if both fit them."""
    last = np.array([missing], np.result_type(values, np.int32 if abs(missing) < 2**31 else np.int64))
    if 2 * len(places) < len(values):  # not worth a copy of them
        return np.where(places == -1, last, values[places])
    return np.append(values, last)[places]


def holds(mask: Mask, places: Integers) -> Mask:
    """`mask[places]`, and false where a place is -1."""
    return np.append(mask, False)[places]


def distinct(*columns: Integers | Mask) -> tuple[Integers, Integers]:
    """Numbers the distinct rows as they appear. Returns each row's number and each number's first row."""
    key, size = np.zeros(len(columns[0]), np.int64), 1  # each column is one digit of the key
    for column in columns if len(key) else ():
        low, high = int(column.min()), int(column.max())
        if high - low >= 2**31:
            column, low, high = _codes(column), 0, len(column)
        if size * (high - low + 1) >= 2**62:
            key[:], size = _codes(key), len(key)
        if high > low:
            key *= high - low + 1
            key += column
            key -= low
            size *= high - low + 1
    key[:] = codes = _codes(key)
    return key, np.searchsorted(np.maximum.accumulate(codes), all_rows(codes.max(initial=-1) + 1))


def _codes(column: Integers | Mask) -> Integers:
    return np.asarray(pa.array(column).dictionary_encode().indices)


def for_distinct(make: Callable[..., Item], *columns: Integers | Mask) -> tuple[list[Item], Integers]:
    """Calls `make` once with each distinct row. Returns the results, and each row's place among them."""
    code, first = distinct(*columns)
    return list(map(make, *(column[first].tolist() for column in columns))), code


def map_distinct(make: Callable[..., object], dtype: npt.DTypeLike, *columns: Integers) -> npt.NDArray[Any]:
    """What `make` gives for each row. It is called once with each distinct one."""
    made, code = for_distinct(make, *columns)
    return np.array(made, dtype)[code]


def numbered(items: Iterable[Item]) -> tuple[list[Item], Integers]:
    """The distinct items as they appear, and each item's place among them."""
    numbers: dict[Item, int] = {}
    code = np.array([numbers.setdefault(item, len(numbers)) for item in items], np.int64)
    return list(numbers), code


def latest(
    keys: Sequence[Integers], times: npt.NDArray[Any], wanted: Sequence[Integers], at: npt.NDArray[Any]
) -> Integers:
    """For each row of `wanted`, the last row of `keys` that equals it and is no later than `at`; or -1."""
    count = len(times)
    key, _ = distinct(*(np.concatenate(pair) for pair in zip(keys, wanted, strict=True)))
    order = np.lexsort((np.concatenate([times, at]), key))
    offered = order < count
    before = np.maximum.accumulate(np.where(offered, np.arange(len(order)), -1))[~offered]
    asking, found = order[~offered], pick(order, before)
    result = np.empty(len(at), np.int64)
    result[asking - count] = np.where(key[found] == key[asking], found, -1)
    return result


def previous(group: Integers) -> Integers:
    """For each row, the one before it in its group; or -1."""
    order = np.argsort(group, kind="stable")
    result = np.full(len(group), -1)
    result[order[1:]] = np.where(np.diff(group[order]) == 0, order[:-1], -1)
    return result


def strictly_rising(times: Integers) -> Integers:
    """Each time, or one more than the one before if that is later. Equal times then keep their order."""
    turn = np.arange(len(times))
    return np.asarray(np.maximum.accumulate(times - turn) + turn)


def follow(pointers: Integers) -> Integers:
    """Where each row's chain of pointers ends. A row that points at itself is an end."""
    for _ in range(len(pointers).bit_length()):  # each round doubles the reach, and a cycle cannot hold it up
        further = pointers[pointers]
        if np.array_equal(further, pointers):
            break
        pointers = further
    return pointers


def sums(groups: Integers, values: Integers, count: int) -> Integers:
    """The exact sum of `values` in each of `count` groups."""
    totals = np.zeros(count, np.int64)
    np.add.at(totals, groups, values.astype(np.int64, copy=False))  # ten times as slow if the types differ
    return totals


def peaks(group: Integers, sequence: Integers, change: Integers) -> Integers:
    """The highest running sum of `change` in each group, taken in the order of `sequence`."""
    order = np.lexsort((sequence, group))
    starts = np.flatnonzero(np.diff(group[order], prepend=-1))
    level = np.cumsum(change[order])
    return np.asarray(np.maximum.reduceat(level, starts) - (level - change[order])[starts])


def bounds(groups: Integers, start: Integers, end: Integers, count: int) -> tuple[Integers, Integers]:
    """The first start and the last end in each of `count` groups."""
    first, last = np.full(count, np.iinfo(np.int64).max), np.full(count, ABSENT)
    np.minimum.at(first, groups, start)
    np.maximum.at(last, groups, end)
    return first, last
