"""One process's NVTX ranges: the job's own, PyTorch's operators, and XLA's programs and instructions."""

from __future__ import annotations

import re
from collections import defaultdict
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...arrays import Integers, Mask, distinct, integers, mask_of, nullable, pick, previous
from ...formats.nsight import RANGES, Export, in_process, process_of, whole
from ..kineto.events import KinetoCategory
from ..kineto.names import stable_name, without_numbers
from .cuda import LATEST_NS, THREAD, threads, timed

_IS_RANGE = "eventType IN (59, 60, 70, 71)"  # pushed or started; not marks or names
_BATCH_ROWS = 1 << 15
_OPERATOR = (
    r"(?s)^(?P<name>.*?)(?P<suffix>(?:, seq ?= ?(?P<sequence>[0-9]{1,18}))?(?:, op_id = [0-9]+)?"
    r"(?:, sizes = (?P<dims>\[[][0-9, ]*\]))?(?:, input_op_ids = .*)?)$"
)
_GRADIENT = re.compile(r"(?!aten::|autograd::engine).*Backward[0-9]*$|torch::autograd::")
_LIBRARY_CALL = re.compile(r"(nccl|cu(blas|dnn|fft|rand|solver|sparse))[A-Z]\w*$|(cub|thrust)::")
_XLA = re.compile(r"(\w+):#(.*)#", re.DOTALL)
_XLA_FIELD = re.compile(r"(?:^|,)(name|hlo_op|hlo_module)=(.*?)(?=,\w+=|$)", re.DOTALL)
_LAYER = re.compile(r"(?i)layer|block|stage|expert|head|level|conv|fc|linear|dense|coder|[.\[][0-9]")
_LEAST_COUNTED = 3


def processes(export: Export) -> set[int]:
    return {process for (process,) in export.select(f"DISTINCT {process_of('globalTid')}", RANGES, _IS_RANGE)}


def tables(export: Export, process: int, last: int, programs: set[str], notes: list[str]) -> list[pa.Table]:
    """`last` is the end of its other events. `programs` gains XLA's names, and `notes` what is left out."""
    if not (batches := _batches(export, process)):
        return []
    table = pa.concat_tables(batches).unify_dictionaries()
    if count := pc.sum(table["leaves_thread"]).as_py():
        notes.append(f"{count:,} ranges end on another thread than they began on, and are not read.")
    table = table.filter(pc.equal(table["leaves_thread"], 0))
    table = table.sort_by([("thread", "ascending"), ("start", "ascending"), ("end", "descending")])
    encoded = table["name"].combine_chunks()
    code = integers(encoded.indices)
    names = [_plain(text, programs) for text in encoded.dictionary.to_pylist()]

    def named(test: re.Pattern[str]) -> Mask:
        return mask_of(test.match, names)[code]

    thread, start, end = (integers(table[name]) for name in ("thread", "start", "end"))
    is_operator = (integers(table["suffix"]) > 0) | named(re.compile("aten::"))
    names = _without_counters(names, np.bincount(code[~is_operator], minlength=len(names)))
    is_gradient = is_operator & named(_GRADIENT)

    name = pa.array(names, pa.string()).dictionary_encode().take(code)
    last = max(last, end.max(initial=0), start.max(initial=0))
    end = _closed(thread, integers(name.indices), start, end, last)
    columns = timed(np.where(is_operator, KinetoCategory.OPERATOR, KinetoCategory.ANNOTATION), start, end) | {
        "name": name,
        "thread": threads(process, thread),
        "dims": table["dims"],
        "is_old": is_operator.view(np.int8),  # as in 2021, a `record_function` looks like an operator
        "Sequence number": table["sequence"],
        "Fwd thread id": nullable(is_gradient.astype(np.int8), ~is_gradient),
    }
    # Within an operator, the range of a library's call would take its kernels.
    return [pa.table(columns).filter(~(named(_LIBRARY_CALL) & is_operator.any()))]


def _batches(export: Export, process: int) -> list[pa.Table]:
    """Each operator's text is unique, so it is split before the next ones are fetched."""
    registered = f"(SELECT value FROM StringIds WHERE id = {export.column(RANGES, 'textId')})"
    numbers = {
        "start": "start",
        "end": f"ifnull(end, {-LATEST_NS})",
        "thread": THREAD,
        "leaves_thread": f"ifnull(nullif({export.column(RANGES, 'endGlobalTid')}, 0) != globalTid, 0)",
    }
    label = f"CAST(coalesce(nullif(text, ''), {registered}, '') AS TEXT)"
    columns = ", ".join([label, *map(whole, numbers.values())])
    rows = export.select(columns, RANGES, f"{_IS_RANGE} AND {in_process('globalTid')}", process)
    batches = []
    while batch := list(islice(rows, _BATCH_ROWS)):
        text, *values = zip(*batch, strict=True)
        name, suffix, sequence, dims = pc.extract_regex(pa.array(text, pa.string()), _OPERATOR).flatten()
        parts = {
            "name": name.dictionary_encode(),
            "suffix": pc.binary_length(suffix),
            "sequence": pc.if_else(pc.equal(sequence, ""), None, sequence).cast(pa.int64()),
            "dims": dims.dictionary_encode(),
        }
        batches.append(pa.table(parts | dict(zip(numbers, map(pa.array, values), strict=True))))
    return batches


def _closed(thread: Integers, name: Integers, start: Integers, end: Integers, last: int) -> Integers:
    """A range that was never ended lasts until the next such range of its name, or else until `last`."""
    rows = np.flatnonzero(end == -LATEST_NS)[::-1]
    end = end.copy()
    end[rows] = pick(start[rows], previous(distinct(thread[rows], name[rows])[0]), last)
    return end


def _plain(text: str, programs: set[str]) -> str:
    """XLA writes `Kind:#key=value,...#`, with ids that change from night to night."""
    if not (found := _XLA.fullmatch(text)):
        return text
    fields = dict(_XLA_FIELD.findall(found[2]))
    if found[1] == "XlaModule":
        programs.add(name := stable_name(fields.get("hlo_module") or found[1]))
        return name
    if found[1] == "Thunk":
        return str(fields.get("name") or re.sub(r"[._][0-9.]+$", "", str(fields.get("hlo_op", found[1]))))
    return found[1]


def _without_counters(names: list[str], count: Integers) -> list[str]:
    """Ranges that differ only in a number, and each occur once, are one: `request 7`, but not `layer 7`."""
    names, families = list(map(stable_name, names)), defaultdict[str, list[int]](list)
    for place in np.flatnonzero(count).tolist():
        families[without_numbers(names[place])].append(place)
    for family, members in families.items():
        is_counted = count[members].max() == 1 and len(members) >= _LEAST_COUNTED
        if is_counted and not _LAYER.search(names[members[0]]):
            for place in members:
                names[place] = family
    return names
