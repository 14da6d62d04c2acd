"""One file's events as columns, under today's categories whichever release wrote them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable
from enum import IntEnum, auto
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...arrays import ABSENT, Integers, Mask, integers, is_among, lookup, narrow, nullable, true_rows
from ...discovery.files import InputFile
from ...errors import ProfileError
from ...formats import MODULE_MARK, TENSORS_KEY
from ...schema import StepKind
from ...schema.step_markers import NUMBERED_MARKER, UNNUMBERED_MARKER, kind_of_marker
from ..chrome import nanoseconds, read_pieces
from ..profile import NOTEWORTHY_LOSS
from .repair import repair, respell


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

# Kineto's categories, in lower case, with those of 2021.
_CATEGORIES = {
    KinetoCategory.OPERATOR: "cpu_op|operator",
    KinetoCategory.ANNOTATION: "user_annotation",
    KinetoCategory.FRAME: "python_function",
    KinetoCategory.RUNTIME: r"(\w+_)?runtime|\w+_driver",
    KinetoCategory.KERNEL: "kernel",
    KinetoCategory.COPY: "(gpu_)?mem(cpy|set)",
    KinetoCategory.SYNC_RECORD: "cuda_sync",
}
_UNKNOWN = -1
_NO_WORK = (
    "gpu_user_annotation|overhead|trace|cpu_instant_event|external_correlation|cuda_event|cuda_profiler_range"
)
_BEFORE_KINETO = "CPU functions"  # the process of the operators of `torch.autograd.profiler`
# Before 2022 an annotation had an operator's category.
_OLD_ANNOTATION = re.compile(
    r"ProfilerStep#|Optimizer\.|enumerate\(|(nccl|gloo):|\w+Parallel\.forward|## |FSDP::"
)
_BACKWARD_OR_OPERATOR = re.compile(
    r".*(::|Backward|^detach|^record_param_comms|^Torch-Compiled|^TorchDynamo)"
)

_TEXTS = ("Input Dims", "Input type", "Concrete Inputs", "Call stack")
_NUMBERS = (
    "correlation", "Sequence number", "Fwd thread id", "device",
    "stream", "wait_on_stream", "wait_on_cuda_event_record_corr_id",
)  # fmt: skip
_MEMORY = ("Bytes", "Addr", "Device Id", "Device Type", "Total Allocated", "Total Reserved")
_COLLECTIVE_TEXTS = ("Collective name", "dtype", "Process Group Name", "Process Group Ranks")
_COLLECTIVE_NUMBERS = ("In msg nelems", "Out msg nelems", "Group size", "Seq")
_ARGUMENTS = {
    **dict.fromkeys((*_TEXTS, *_COLLECTIVE_TEXTS), "VARCHAR"),
    **dict.fromkeys((*_NUMBERS, *_MEMORY, *_COLLECTIVE_NUMBERS), "BIGINT"),
}
_NO_ARGUMENTS = pa.schema(
    {"row": pa.int64()}
    | {name: pa.string() if kind == "VARCHAR" else pa.int64() for name, kind in _ARGUMENTS.items()}
).empty_table()
_SIGNS_OF_A_MODEL = (
    KinetoCategory.OPERATOR,
    KinetoCategory.ANNOTATION,
    KinetoCategory.KERNEL,
    KinetoCategory.COPY,
)
_CHIP = ("computeMajor", "computeMinor", "numSms", "totalGlobalMem")
_HEADER = {
    "distributedInfo": {"rank": "INTEGER", "world_size": "INTEGER", "pg_count": "INTEGER"},
    "deviceProperties": [{"id": "BIGINT", "name": "VARCHAR", **dict.fromkeys(_CHIP, "BIGINT")}],
    "baseTimeNanoseconds": "BIGINT",
    TENSORS_KEY: [{"device": "BIGINT", "kind": "VARCHAR", "bytes": "BIGINT"}],
    "WARNING": ["VARCHAR"],
    "ERROR": ["VARCHAR"],
}

# Bounds that keep sums and differences of picoseconds within 64 bits: 13 days and 3 days.
_FARTHEST_NS = 2**60 // 1000
_LONGEST_NS = 2**58 // 1000
_FOREIGN = (
    "it is a Chrome trace without operators or kernels of PyTorch's profiler; "
    "if that wrote it, record while the model runs"
)


class Texts(NamedTuple):
    """A column of texts, each distinct one once. A text that the file does not give is empty."""

    code: Integers
    distinct: list[str]

    def of(self, row: int) -> str:
        return self.distinct[int(self.code[row])]

    def where(self, test: Callable[[str], object]) -> Mask:
        return np.array([bool(test(text)) for text in self.distinct], bool)[self.code]


class KinetoEvents:
    """Each array has one item for each event, in order of time. Times are picoseconds from `origin_ns`.

    `columns` are those that `_columns` gives, or those for which the source has values. They are taken out of
    it as they are sorted. A number that the file does not give is -1.
    """

    scopes_follow_forward = True  # whether a gradient's name, like its layer, is from its forward op's scope
    autograd_threads: Mask | None = None  # in a trace without operators, which events lie on one
    waiting_ranges: tuple[Integers, Integers] | None = (
        None  # events, and another thread's range that awaits each
    )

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
        numbers = [_numbers(columns, name, order) for name in _NUMBERS]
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
        on_host = start[~self.has(KinetoCategory.KERNEL, KinetoCategory.COPY)]  # a GPU's clock may be far off
        clock = on_host if len(on_host) else start
        first = int(clock[np.searchsorted(clock, clock[len(clock) // 2] - _FARTHEST_NS)])
        if (impossible := (length < 0) | (length > _LONGEST_NS)).any():
            self.notes.append(f"{impossible.sum()} events have an impossible duration; they count as 0.")
            length[impossible] = 0
        self.lost_lengths = bool(impossible.mean() > NOTEWORTHY_LOSS)
        if 1000 * length.sum(dtype=np.float64) >= 2.0**63:
            raise ProfileError(self.path, "it is damaged (its times are too large to add up)")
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
        category[
            self.has(KinetoCategory.OPERATOR) & (name.where(_OLD_ANNOTATION.match) | unlike_operator)
        ] = KinetoCategory.ANNOTATION
        is_annotation, is_frame = self.has(KinetoCategory.ANNOTATION), self.has(KinetoCategory.FRAME)
        is_module = name.where(lambda text: text.startswith(MODULE_MARK))
        self._choose_markers(is_annotation)
        category[is_frame & (is_module | name.where(lambda text: text.startswith("<built-in")))] = (
            KinetoCategory.BUILTIN
        )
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


def read_events(file: InputFile) -> KinetoEvents:
    header: dict[str, Any] = {}
    pieces: list[tuple[pa.Table, pa.Table, pa.Table]] = []
    count, unread = 0, Counter[str]()
    for events, fields in read_pieces(file, _ARGUMENTS, _HEADER, respell, repair):
        header |= fields
        pieces.append(_columns(events, count, file.path, unread))
        count += pieces[-1][0].num_rows
    table, memory, collectives = (pa.concat_tables(tables) for tables in zip(*pieces, strict=True))
    del pieces
    category = table["category"].to_numpy()
    if not is_among(category, _SIGNS_OF_A_MODEL).any():
        raise ProfileError(file.path, _FOREIGN)
    if (
        len(table["process"].filter(category == KinetoCategory.OPERATOR).combine_chunks().indices.unique())
        > 1
    ):
        raise ProfileError(
            file.path, "it is merged from several processes' traces; ingest each one's own file"
        )
    columns = dict(zip(table.column_names, table.columns, strict=True))
    del table
    found = KinetoEvents(file.path, columns, header, memory, collectives)
    found.notes[:0] = [
        f"{n:,} events of the category {name!r} are not read." for name, n in unread.most_common(5)
    ]
    return found


def _category(text: str | None) -> int:
    text = (text or "").lower()
    known = (category for category, names in _CATEGORIES.items() if re.fullmatch(names, text))
    return next(known, 0 if re.fullmatch(_NO_WORK, text) else _UNKNOWN)


def _columns(
    events: pa.StructArray, first_row: int, path: str, unread: Counter[str]
) -> tuple[pa.Table, pa.Table, pa.Table]:
    """A piece's events that matter; and the arguments that few have, of memory and of collectives.

    `unread` gains the timed events of unknown categories.
    """

    def equals(field: str, value: str) -> Mask:
        return integers(pc.equal(pc.struct_field(events, field), value).cast(pa.int8())) > 0

    spelled = pc.struct_field(events, "cat").dictionary_encode(null_encoding="encode")
    known = np.array([_category(text) for text in spelled.dictionary.to_pylist()], np.int8)
    category = known[integers(spelled.indices)] * equals("ph", "X")
    category[equals("name", "[memory]")] = KinetoCategory.MEMORY
    if (category == _UNKNOWN).any():  # other makers' devices have categories of their own
        ids = (pc.struct_field(events, ["args", name]).is_valid() for name in ("correlation", "stream"))
        category[(category == _UNKNOWN) & pc.and_(*ids).to_numpy(zero_copy_only=False)] = (
            KinetoCategory.KERNEL
        )
        category[(category == _UNKNOWN) & equals("pid", _BEFORE_KINETO)] = KinetoCategory.OPERATOR
        others = pc.coalesce(pc.struct_field(events, "cat"), pc.struct_field(events, "pid"), "")
        unread.update(
            {one["values"]: one["counts"] for one in others.filter(category < 0).value_counts().to_pylist()}
        )
    kept = category > 0
    is_old, category = equals("cat", "Operator")[kept], category[kept]
    events = events.filter(kept)
    field = dict(zip(events.type.names, events.flatten(), strict=True))
    argument = dict(zip(_ARGUMENTS, field["args"].flatten(), strict=True))

    start = nanoseconds(field["ts"])
    length = np.where(category == KinetoCategory.MEMORY, 0, nanoseconds(field["dur"]))
    if field["name"].null_count or (start == ABSENT).any() or (length == ABSENT).any():
        raise ProfileError(
            path, "it is damaged (an event has no name, start or length); copy or record it again"
        )
    texts = {
        "name": field["name"],
        "thread": pc.binary_join_element_wise(field["pid"], field["tid"], "\n", null_handling="replace"),
        "process": field["pid"],
        "dims": argument["Input Dims"],
        "types": argument["Input type"],
        "values": argument["Concrete Inputs"],
        "call_stack": argument["Call stack"],
    }
    columns = {name: values.fill_null("").dictionary_encode() for name, values in texts.items()}
    columns |= {"category": category, "is_old": is_old, "start": start, "length": length}

    def sparse(names: tuple[str, ...], chosen: Mask | pa.Array) -> pa.Table:
        row = {"row": first_row + np.arange(len(events))}
        return pa.table(row | {name: argument[name] for name in names}).filter(chosen)

    return (
        pa.table(columns | {name: argument[name] for name in _NUMBERS}),
        sparse(_MEMORY, category == KinetoCategory.MEMORY),
        sparse((*_COLLECTIVE_TEXTS, *_COLLECTIVE_NUMBERS), argument["Collective name"].is_valid()),
    )


def _numbers(columns: dict[str, pa.ChunkedArray], name: str, order: Integers) -> Any:
    if (values := columns.pop(name, None)) is None or values.null_count == len(order):
        return np.broadcast_to(np.int16(-1), len(order))  # which takes no memory
    return narrow(integers(values.cast(pa.int64()), -1).clip(min=-1))[order]


def _texts(columns: dict[str, pa.ChunkedArray], name: str, order: Integers) -> Texts:
    if name not in columns:
        return Texts(np.broadcast_to(np.int16(0), len(order)), [""])
    values = columns.pop(name).combine_chunks()
    values = values.fill_null("") if values.null_count else values
    return Texts(narrow(values.indices.to_numpy())[order], values.dictionary.to_pylist())


def _in_order(arguments: pa.Table, order: Integers) -> pa.Table:
    """With each `row` as a place in `order`."""
    rows = integers(arguments["row"])
    return arguments.set_column(0, "row", pa.array(lookup(order, rows))) if len(rows) else arguments


def _arguments(arguments: pa.Table, rows: Integers) -> pa.Table:
    found = lookup(integers(arguments["row"]), rows)
    return arguments.take(nullable(found, found < 0))
