"""One file's events as columns, in order of time."""

from __future__ import annotations

import re
from collections.abc import Callable
from enum import IntEnum, auto
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ...arrays import Integers, Mask, integers, is_among, lookup, mask_of, narrow, nullable, true_rows
from ...formats import MODULE_MARK
from ...schema import StepKind
from ...schema.step_markers import NUMBERED_MARKER, UNNUMBERED_MARKER, kind_of_marker
from ..clock import FARTHEST_PS, clear_impossible


class KinetoCategory(IntEnum):
    OPERATOR = auto()
    ANNOTATION = auto()  # a `record_function`
    STEP = auto()
    UNUSED_STEP = auto()  # the profiler's, where a framework marks its own
    MODULE = auto()
    FRAME = auto()  # a call of a function that is written in Python
    BUILTIN = auto()  # Python's call of any other function
    RUNTIME = auto()  # a call of CUDA or HIP
    KERNEL = auto()
    COPY = auto()  # or a memset
    MEMORY = auto()  # an allocation or a release
    SYNC_RECORD = auto()  # what a call of the runtime waits for


LIGHTNING_HOOK = re.compile(r"\[pl\]\[profile\](?:.*[].])?(.*)", re.DOTALL)
_LIGHTNING_MODULE = re.compile(r"\[pl\]\[module\].*?: (.*)", re.DOTALL)

# Before 2022 an annotation had an operator's category.
_OLD_ANNOTATION = re.compile(
    r"ProfilerStep#|Optimizer\.|enumerate\(|(nccl|gloo):|\w+Parallel\.forward|## |FSDP::"
)
_BACKWARD_OR_OPERATOR = re.compile(
    r".*(::|Backward|^detach|^record_param_comms|^Torch-Compiled|^TorchDynamo)"
)

NUMBERS = (
    "correlation", "Sequence number", "Fwd thread id", "device",
    "stream", "wait_on_stream", "wait_on_cuda_event_record_corr_id",
)  # fmt: skip
MEMORY = dict.fromkeys(
    ("Bytes", "Addr", "Device Id", "Device Type", "Total Allocated", "Total Reserved"), "BIGINT"
)
COLLECTIVE = {
    **dict.fromkeys(("Collective name", "dtype", "Process Group Name", "Process Group Ranks"), "VARCHAR"),
    **dict.fromkeys(("In msg nelems", "Out msg nelems", "Group size", "Seq"), "BIGINT"),
}
_NO_ARGUMENTS = pa.schema(
    {"row": pa.int64()}
    | {name: pa.string() if kind == "VARCHAR" else pa.int64() for name, kind in (MEMORY | COLLECTIVE).items()}
).empty_table()

_FARTHEST_NS = FARTHEST_PS // 1000


class Texts(NamedTuple):
    """A column of texts, each distinct one once. A text that the file does not give is empty."""

    code: Integers
    distinct: list[str]

    def of(self, row: int) -> str:
        return self.distinct[int(self.code[row])]

    def where(self, test: Callable[[str], object]) -> Mask:
        return mask_of(test, self.distinct)[self.code]


class KinetoEvents:
    """Each array has one item for each event, in order of time. Times are picoseconds from `origin_ns`.

    `columns` are those that `pytorch` gives, or those for which the source has values. Each is taken
    out as it is sorted. A number that the file does not give is -1.
    """

    scopes_follow_forward = True  # whether a gradient's name, like its layer, is from its forward op's scope
    autograd_threads: Mask | None = None  # in a trace without operators, which events lie on one
    # Events, and another thread's range that awaits each.
    waiting_ranges: tuple[Integers, Integers] | None = None

    def __init__(
        self,
        path: str,
        columns: dict[str, pa.ChunkedArray],
        header: dict[str, Any],
        memory: pa.Table = _NO_ARGUMENTS,
        collectives: pa.Table = _NO_ARGUMENTS,
    ) -> None:
        self.path, self.header = path, header
        self.notes: list[str] = []
        job = self.header.get("distributedInfo", {})
        self.rank: int = job.get("rank") or 0
        self.world_size: int = job.get("world_size") or 0
        self.has_one_group = job.get("pg_count") == 1

        start = integers(columns.pop("start"))
        start = start[order := np.argsort(start, kind="stable").astype(np.int32)]
        self.category = columns.pop("category").to_numpy()[order]
        self.origin_ns, self.start, self.end = self._times(start, integers(columns.pop("length"))[order])
        self.name, self.thread, self.dims, self.types, self.values, self.call_stack = (
            _texts(columns, name, order)
            for name in ("name", "thread", "dims", "types", "values", "call_stack")
        )
        numbers = [_numbers(columns, name, order) for name in NUMBERS]
        self.correlation, self.sequence, self.forward_thread, self.device = numbers[:4]
        self.stream, self.awaited_stream, self.awaited_call = numbers[4:]
        self._memory, self._collectives = _in_order(memory, order), _in_order(collectives, order)
        self.describes_collective = np.zeros(len(order), bool)
        self.describes_collective[integers(self._collectives["row"])] = True
        self._tell_apart(_numbers(columns, "is_old", order) > 0)

    def __len__(self) -> int:
        return len(self.category)

    def rows(self, *categories: KinetoCategory) -> Integers:
        return true_rows(self.has(*categories))

    def has(self, *categories: KinetoCategory) -> Mask:
        return is_among(self.category, categories)

    def is_device_work(self) -> Mask:
        return self.has(KinetoCategory.KERNEL, KinetoCategory.COPY)

    def correlated_calls(self) -> Integers:
        """The runtime's calls that have a correlation id."""
        return true_rows(self.has(KinetoCategory.RUNTIME) & (self.correlation >= 0))

    def memory(self, rows: Integers) -> pa.Table:
        """The arguments of these allocations and releases."""
        return _arguments(self._memory, rows)

    def collectives(self, rows: Integers) -> pa.Table:
        """What these events say of their collective: NULL for those that say nothing."""
        return _arguments(self._collectives, rows)

    def _times(self, start: Integers, length: Integers) -> tuple[int, Integers, Integers]:
        """In picoseconds, and in place of the nanoseconds that it is given."""
        on_host = start[~self.is_device_work()]  # a GPU's clock may be far off
        clock = on_host if len(on_host) else start
        first = int(clock[np.searchsorted(clock, clock[len(clock) // 2] - _FARTHEST_NS)])
        self.lost_lengths = clear_impossible(length, self.path, self.notes, unit_ps=1000)
        start -= first
        np.multiply(start.clip(-_FARTHEST_NS, _FARTHEST_NS), 1000, out=start)
        np.add(start, 1000 * length, out=length)
        origin = first + self.header.get("baseTimeNanoseconds", 0)
        return origin if 0 <= origin < 2**62 else 0, start, length

    def _tell_apart(self, is_old: Mask) -> None:
        """Kineto's categories are coarser than ours; names do the rest."""
        name, category = self.name, self.category
        name.distinct[:] = (
            MODULE_MARK + found[1].replace(".", "/") if (found := _LIGHTNING_MODULE.match(text)) else text
            for text in name.distinct[:]
        )
        unlike_operator = is_old & (self.sequence < 0) & ~name.where(_BACKWARD_OR_OPERATOR.match)
        is_old_annotation = name.where(_OLD_ANNOTATION.match) | unlike_operator
        category[self.has(KinetoCategory.OPERATOR) & is_old_annotation] = KinetoCategory.ANNOTATION
        is_annotation, is_frame = self.has(KinetoCategory.ANNOTATION), self.has(KinetoCategory.FRAME)
        is_module = name.where(lambda text: text.startswith(MODULE_MARK))
        self._choose_markers(is_annotation)
        is_builtin = name.where(lambda text: text.startswith("<built-in"))
        category[is_frame & (is_module | is_builtin)] = KinetoCategory.BUILTIN
        self.has_module_paths = bool((is_annotation & is_module).any())
        category[is_module & (is_annotation if self.has_module_paths else is_frame)] = KinetoCategory.MODULE

    def _choose_markers(self, is_annotation: Mask) -> None:
        """A framework's own markers replace the profiler's, unless they leave out the training.

        Lightning ends the profiler's step between the forward and the backward pass. So the last batch is
        cut off, and only ends the period of the one before.
        """
        numbered = is_annotation & self.name.where(NUMBERED_MARKER.fullmatch)
        own = is_annotation & self.name.where(UNNUMBERED_MARKER.fullmatch)
        self.category[numbered | own] = KinetoCategory.STEP
        if not (own.any() and numbered.any()):
            return
        batches = np.flatnonzero(own & self.name.where(lambda text: kind_of_marker(text) is StepKind.TRAIN))
        is_cut = self.end[batches] >= self.end[numbered].max()
        if not (is_cut.all() if len(batches) else (self.forward_thread > 0).any()):
            self.category[numbered] = KinetoCategory.UNUSED_STEP
            self.end[batches[is_cut]] = self.start[batches[is_cut]]
        else:
            self.category[own] = KinetoCategory.ANNOTATION


def _numbers(columns: dict[str, pa.ChunkedArray], name: str, order: Integers) -> Integers:
    if (values := columns.pop(name, None)) is None or values.null_count == len(order):
        return np.broadcast_to(np.int16(-1), len(order))  # which takes no memory
    return narrow(values.fill_null(-1).to_numpy().clip(min=-1))[order]


def _texts(columns: dict[str, pa.ChunkedArray], name: str, order: Integers) -> Texts:
    values = columns.pop(name).combine_chunks() if name in columns else pa.array([""]).dictionary_encode()
    values = values.fill_null("") if values.null_count else values
    code, texts = narrow(values.indices.to_numpy()), values.dictionary.to_pylist()
    return Texts(code[order] if texts[1:] else np.broadcast_to(code[0], len(order)), texts)


def _in_order(arguments: pa.Table, order: Integers) -> pa.Table:
    """With each `row` as a place in `order`."""
    rows = integers(arguments["row"])
    return arguments.set_column(0, "row", pa.array(lookup(order, rows))) if len(rows) else arguments


def _arguments(arguments: pa.Table, rows: Integers) -> pa.Table:
    found = lookup(integers(arguments["row"]), rows)
    return arguments.take(nullable(found, found < 0))
