"""Reads the Chrome traces of PyTorch's profiler, whichever release wrote them.

It decodes them to the columns of `kineto`, which does the rest. docs/reference/pytorch.md gives the rules.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...arrays import ABSENT, Mask, integers, is_among
from ...discovery.files import InputFile
from ...errors import ProfileError
from ...formats import TENSORS_KEY
from ..chrome import nanoseconds, read_pieces
from ..events import Recording
from ..kineto import to_recording
from ..kineto.events import COLLECTIVE, MEMORY, NUMBERS, KinetoCategory, KinetoEvents
from .repair import repair, respell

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

_TEXTS = ("Input Dims", "Input type", "Concrete Inputs", "Call stack")
_ARGUMENTS = dict.fromkeys(_TEXTS, "VARCHAR") | dict.fromkeys(NUMBERS, "BIGINT") | MEMORY | COLLECTIVE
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
_FOREIGN = (
    "it is a Chrome trace without operators or kernels of PyTorch's profiler; "
    "if that wrote it, record while the model runs"
)
_MERGED = "it is merged from several processes' traces; ingest each one's own file"
_DAMAGED = "it is damaged (an event has no name, start or length); copy or record it again"


def read_file(file: InputFile) -> list[Recording]:
    return [to_recording(_events(file))]


def _events(file: InputFile) -> KinetoEvents:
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
    is_operator = category == KinetoCategory.OPERATOR
    if len(table["process"].filter(is_operator).combine_chunks().indices.unique()) > 1:
        raise ProfileError(file.path, _MERGED)
    columns = dict(zip(table.column_names, table.columns, strict=True))
    del table, is_operator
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
        on_stream = pc.and_(*ids).to_numpy(zero_copy_only=False)
        category[(category == _UNKNOWN) & on_stream] = KinetoCategory.KERNEL
        category[(category == _UNKNOWN) & equals("pid", _BEFORE_KINETO)] = KinetoCategory.OPERATOR
        others = pc.coalesce(pc.struct_field(events, "cat"), pc.struct_field(events, "pid"), "")
        counts = others.filter(category < 0).value_counts().to_pylist()
        unread.update({one["values"]: one["counts"] for one in counts})
    kept = category > 0
    is_old, category = equals("cat", "Operator")[kept], category[kept]
    events = events.filter(kept)
    field = dict(zip(events.type.names, events.flatten(), strict=True))
    argument = dict(zip(_ARGUMENTS, field["args"].flatten(), strict=True))

    start = nanoseconds(field["ts"])
    length = np.where(category == KinetoCategory.MEMORY, 0, nanoseconds(field["dur"]))
    if field["name"].null_count or (start == ABSENT).any() or (length == ABSENT).any():
        raise ProfileError(path, _DAMAGED)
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
    columns |= {"category": category, "is_old": is_old.view(np.int8), "start": start, "length": length}

    def sparse(names: Iterable[str], chosen: Mask | pa.Array) -> pa.Table:
        row = {"row": first_row + np.arange(len(events))}
        return pa.table(row | {name: argument[name] for name in names}).filter(chosen)

    return (
        pa.table(columns | {name: argument[name] for name in NUMBERS}),
        sparse(MEMORY, category == KinetoCategory.MEMORY),
        sparse(COLLECTIVE, argument["Collective name"].is_valid()),
    )
