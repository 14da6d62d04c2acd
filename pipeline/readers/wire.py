"""Protobuf's wire format to Arrow, and the few array moves that every reader needs."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import numpy.typing as npt
import ptars
import pyarrow as pa
from google.protobuf.message import Message

from ..errors import ProfileError

Integers = npt.NDArray[np.int64]


@cache
def _handler(descriptor: Any) -> Any:
    return ptars.HandlerPool([descriptor.file]).get_for_message(descriptor)


def decode(message: type[Message], payloads: Sequence[bytes] | pa.Array, path: str) -> pa.RecordBatch:
    """One row for each serialized message in `payloads`, which came from the file `path`."""
    handler = _handler(message.DESCRIPTOR)
    try:
        if isinstance(payloads, pa.Array):
            return handler.array_to_record_batch(payloads)
        if len(payloads) == 1:  # a whole file, which is not worth copying
            offsets = np.array([0, len(payloads[0])], np.int32)
            buffers = [None, pa.py_buffer(offsets), pa.py_buffer(payloads[0])]
            return handler.array_to_record_batch(pa.Array.from_buffers(pa.binary(), 1, buffers))
        return handler.list_to_record_batch(list(payloads))
    except (ValueError, TypeError, RuntimeError) as error:
        cause = f"it is cut off or damaged ({message.DESCRIPTOR.name}: {error}); copy or record it again"
        raise ProfileError(path, cause) from None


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
    if values.null_count:
        values = values.fill_null(null)
    return np.asarray(values.to_numpy(zero_copy_only=False), dtype=np.int64)


def nullable(values: npt.NDArray[Any], missing: npt.NDArray[np.bool_]) -> pa.Array:
    """An Arrow array that is NULL where `missing` is set."""
    return pa.array(values, mask=missing if missing.any() else None)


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
