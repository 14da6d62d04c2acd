"""What the reader of a trace returns for each file: the tables `tracks`, `slices` and `flows`, as arrays."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from ..arrays import (
    Integers,
    Mask,
    integers,
    is_among,
    joined,
    map_distinct,
    narrow,
    no_rows,
    nullable,
    true_rows,
)
from ..schema import Category, FlowKind, TrackKind
from .profile import Loss

HOST_DEVICE = "/device:cpu:0"
TAKES_TURNS = 0.95  # a thread works for the loop's if this share of its calls begin while that is in none

# Columns of a stored table, with the file's own numbers for nodes, steps and slices, and -1 for none.
Columns = dict[str, Any]


class Track(NamedTuple):
    name: str
    kind: TrackKind
    device: str = HOST_DEVICE
    process: str | None = None


class Flows(NamedTuple):
    """Each array has one item for each flow. A source of -1 lies before the start of the trace."""

    source: Integers
    target: Integers
    kind: Integers
    recorded: Mask


def flows(kind: FlowKind, source: Integers, target: Integers, *, recorded: bool) -> Flows:
    source, target = source.astype(np.int32, copy=False), target.astype(np.int32, copy=False)
    return Flows(source, target, np.full(len(target), kind, np.int8), np.full(len(target), recorded))


def all_flows(*parts: Flows) -> Flows:
    kinds = (np.int32, np.int32, np.int8, np.bool_)
    return Flows(
        *(joined([p[at] for p in parts], kind).astype(kind, copy=False) for at, kind in enumerate(kinds))
    )


@dataclass
class Events:
    """Each array has one item for each slice, in order of track. Times are picoseconds, and -1 is none.

    A file may have tens of millions, so the arrays are of the narrowest type that serves.
    """

    tracks: list[Track]  # with an empty one for each accelerator that did nothing
    names: list[str]
    track: Integers
    parent: Integers
    start: Integers
    end: Integers
    category: Integers
    name: Integers
    node: Integers
    nested: Integers
    calls: Integers
    flows: Flows
    details: dict[str, pa.Array]  # the other columns of `slices`, where the file has any value for them

    def __len__(self) -> int:
        return len(self.track)

    def has(self, *categories: Category) -> Mask:
        return is_among(self.category, categories)

    def rows(self, *categories: Category) -> Integers:
        return true_rows(self.has(*categories))

    def on(self, test: Callable[[Track], object]) -> Mask:
        """Which slices lie on a track that passes the test."""
        return self.by_track(np.array([bool(test(track)) for track in self.tracks], bool))

    def named(self, rows: Integers, test: Callable[[str], object]) -> Mask:
        """Which of these slices have a name that passes the test."""
        return map_distinct(lambda name: bool(test(self.names[name])), bool, self.name[rows])

    def by_track(self, values: npt.NDArray[Any]) -> npt.NDArray[Any]:
        """For each slice, the value of its track."""
        firsts = np.searchsorted(self.track, np.arange(len(self.tracks) + 1, dtype=self.track.dtype))
        return np.repeat(values, np.diff(firsts))

    def length(self, rows: Integers) -> Integers:
        return self.end[rows] - self.start[rows]

    def sources(self, *kinds: FlowKind) -> Integers:
        """For each slice, the one from which a flow of these kinds leads to it; or -1."""
        found, chosen = no_rows(len(self)), is_among(self.flows.kind, kinds)
        found[self.flows.target[chosen]] = self.flows.source[chosen]
        return found

    @cached_property
    def on_accelerator(self) -> Mask:
        return self.on(lambda track: track.device != HOST_DEVICE)

    @cached_property
    def devices(self) -> list[str]:
        return sorted({track.device for track in self.tracks})

    @cached_property
    def device(self) -> Integers:
        """Each slice's place among `devices`."""
        of_track = np.array([self.devices.index(track.device) for track in self.tracks], np.int64)
        return self.by_track(narrow(of_track))


class NodeGraph(Protocol):
    """The nodes that a file's slices number."""

    def absorb(self, other: Self) -> Integers:
        """Takes on the nodes of another file. Returns each one's number here."""

    def tables(self) -> dict[str, pa.Table]:
        """`Profile`'s nodes, stack frames and edges, by name. The nodes lack `device` and `types`."""


class Program(NamedTuple):
    """A compiled program that ran. `slices.program_id` is a place in `Header.programs`."""

    name: str
    sizes: dict[str, int]  # the bytes of each kind of buffer at its peak
    buffers: list[dict[str, Any]]  # the largest


@dataclass
class Header:
    """What a file says beside its events."""

    host: str  # empty if it gives none
    origin_ns: int | None  # the wall clock at its time 0
    length_ps: int
    identity: Hashable  # equal for copies
    rank: int | None = None
    world_size: int = 0
    process: str = ""  # a name for it, if its file holds several processes
    device_models: set[str] = field(default_factory=set)
    programs: Sequence[Program] = ()
    notes: list[str] = field(default_factory=list)
    losses: set[Loss] = field(default_factory=set)
    counts_older_tensors: bool = False


@dataclass
class Recording:
    """One process, traced without a break: one file, or one of several that were joined end to end."""

    header: Header
    events: Events
    graph: NodeGraph | None  # none for one that is loaded from the store, whose nodes have their final ids
    memory: Columns  # `device` is a dictionary array, and there is no `step` or `host` yet
    allocations: Columns


def python_frame(file: str, line: int | None, function: str, *, own: bool) -> tuple[str, Category]:
    """A Python call's name and category. A comprehension or a lambda leaves its time to its caller."""
    is_named = function == "<module>" or not function.startswith("<")
    name = f"{file.rpartition('/')[2]}:{line or 0}:{function}"
    return name, Category.PYTHON if own and is_named else Category.LIBRARY


def labels(names: Sequence[str | None], places: Integers) -> pa.Array:
    """`names[places]` as a dictionary array."""
    encoded = pa.array(names, pa.string()).dictionary_encode()
    index = pa.from_numpy_dtype(narrow(np.array([len(names)])).dtype)
    return encoded.cast(pa.dictionary(index, pa.string())).take(places)


def scattered(count: int, rows: Integers, values: pa.Array) -> pa.DictionaryArray:
    """A column of `count` slices that holds `values` in `rows`, and NULL elsewhere."""
    encoded = values if pa.types.is_dictionary(values.type) else values.dictionary_encode()
    codes = narrow(integers(encoded.indices, -1))
    place = np.full(count, -1, codes.dtype)
    place[rows] = codes
    return pa.DictionaryArray.from_arrays(nullable(place, place < 0), encoded.dictionary, safe=False)
