"""What holds memory at the peak, as tables, Markdown, JSON or CSV. The run page has the same words."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..analysis.memory import GROUPINGS, HOLDER_COLUMNS, USABLE, MemoryUse
from ..analysis.result import Row
from . import units
from .data import to_csv, to_json
from .grid import Column
from .layout import Block, Layout, joined

_ROWS = 8  # of each list
_BEFORE = "(before tracing)"
_SOURCES = {
    "allocator": "The figures are as the allocator reported them.",
    "anchored": "Each allocation and release of the step, on top of what was held before it.",
    "device": "Sampled as each op ended, so scratch memory is missing and the true peak may be higher.",
    "snapshot": "From a memory snapshot, in bytes as requested.",
    "sum": "The step's own allocations alone: variables and other lasting memory are not in the trace.",
    "plan": "The compiler's plan for one device. Arrays that the job keeps outside the program are missing.",
}


def render_memory(uses: Sequence[MemoryUse], format: str, width: int | None = None) -> str:
    if format == "json":
        return to_json({"memory": [vars(use) for use in uses]})
    if format == "csv":
        rows = ({"series": use.series, "run": use.run} | row for use in uses for row in use.holders())
        return to_csv(["series", "run", *HOLDER_COLUMNS], rows)
    return joined(block for use in uses for block in _blocks(use, Layout(format, width)))


def pool_name(pool: Row) -> str:
    return " ".join(filter(None, [pool["host"], pool["allocator"] or pool["device"]])) or "Memory"


def holder_lists(pool: Row) -> dict[str, list[Row]]:
    """By title, each adding up to the peak. A list that would only repeat the kinds is left out."""
    lists = {}
    kinds = {f"({row['name']})" for row in pool["kinds"]} | {"(unnamed)", "(optimizer)"}
    for grouping in GROUPINGS:
        rows = pool[grouping]
        if grouping != "kinds":
            if all(row["name"] in kinds for row in rows):
                continue
            named = [row for row in rows if row["name"] != _BEFORE]
            rest = [{"name": "(smaller holders)", "bytes": sum(row["bytes"] for row in named[_ROWS:])}]
            rows = (
                named[:_ROWS] + rest * bool(named[_ROWS:]) + [row for row in rows if row["name"] == _BEFORE]
            )
        lists[grouping.removesuffix("s")] = rows
    return lists


def sentences(pool: Row) -> Iterator[str]:
    """All that is known of a pool beside its holders."""
    size = units.size
    if failure := pool["out_of_memory"]:
        where = f" at {failure['line']}" if failure["line"] else ""
        yield (
            f"It ran out of memory{where}, asking for {size(failure['requested_bytes'])} with "
            f"{size(failure['in_use_bytes'])} in use and {size(failure['reserved_bytes'])} reserved. What an "
            "unfinished step would have released counts as gradients, optimizer state or activations."
        )
    where = _place(pool, "peak_")
    if pool["peak_micros"]:
        span = (
            "the history"
            if pool["source"] == "snapshot"
            else "the trace"
            if pool["step"] is None
            else f"step {pool['step']}"
        )
        cause = f", with {where}" if where else ""
        yield f"The peak comes {units.duration(pool['peak_micros'])} into {span}{cause}."
    if pool["reserved_bytes"]:
        yield (
            f"The allocator reserved up to {size(pool['reserved_bytes'])}, of which the peak uses "
            f"{pool['peak_bytes'] / pool['reserved_bytes']:.0%}."
        )
    if pool["rising_steps"] > 1:
        yield (
            f"Memory in use between steps rose {pool['rising_steps']} times in a row, by "
            f"{size(pool['growth_bytes'])} a step. If that goes on, it is a leak."
        )
        if (holder := pool["most_long_lived"]) and (where := _place(holder)):
            yield f"The largest long-lived holder is {where}, with {size(holder['bytes'])}."
    elif pool["growth_bytes"] is not None:
        growth = units.difference("requested_bytes", pool["growth_bytes"])
        trend = f"typically changes by {growth} a step" if growth else "does not grow"
        yield f"Memory in use between steps {trend}."
    if (room := pool["room_bytes"]) is not None:
        left = f"leaves {size(room)} free of" if room >= 0 else f"is {size(-room)} more than"
        yield f"The peak {left} the device's {size(pool['capacity_bytes'])}."
    if pool["double_batch_bytes"]:
        yield _estimate(pool)
    if (
        pool["allocator"] == "cpu"
        and pool["source"] == "allocator"
        and all(row["name"] != "weights" for row in pool["kinds"])
    ):
        yield "On a CPU, PyTorch misses what predates the trace, such as weights. `capture` counts those."
    yield _SOURCES[pool["source"]]


def _place(row: Row, prefix: str = "") -> str:
    op, layer, line = (row[prefix + key] for key in ("op", "layer", "line"))
    return " at ".join(filter(None, [" in ".join(filter(None, [op, layer])), line]))


def _estimate(pool: Row) -> str:
    batch, factor = pool["batch_size"], pool["batch_factor"]
    peak = units.size(pool["double_batch_bytes"])
    twice = f"Estimate: twice the batch{f' of {batch:,}' if batch else ''} would peak at {peak}"
    if factor is None:
        return f"{twice}. `tfprof-etl memory --capacity SIZE` gives the largest batch that fits."
    # Rounded down, since a batch above the estimate does not fit.
    largest = pool["largest_batch"] if batch else int(factor) if factor >= 10 else int(factor * 100) / 100
    fits = f"fits into {USABLE:.0%} of the device"
    if not largest:
        return f"{twice}, and no batch {fits}."
    unit = "" if batch else " times this one"
    return f"{twice}, and the largest batch that {fits} is about {largest:,}{unit}."


def _grids(use: MemoryUse) -> Iterator[list[Column]]:
    """The first pool's holders, and a list of the other pools."""
    first, *others = use.pools
    for title, rows in holder_lists(first).items():
        yield [
            Column(title, [row["name"] for row in rows], right=False, shrinks=True),
            Column("at the peak", [units.size(row["bytes"]) for row in rows]),
            Column("share", [units.share(row["bytes"] / first["peak_bytes"]) for row in rows]),
        ]
    if others:
        yield [
            Column("others (see --device)", list(map(pool_name, others)), right=False, shrinks=True),
            Column("peak", [units.size(pool["peak_bytes"]) for pool in others]),
            Column("mostly", [pool["kinds"][0]["name"] for pool in others], right=False),
        ]


def _blocks(use: MemoryUse, layout: Layout) -> Iterator[Block]:
    peaks = (f"{pool_name(pool)} · peak {units.size(pool['peak_bytes'])}" for pool in use.pools[:1])
    yield layout.heading(f"{use.series}: memory", " · ".join([use.run, *peaks]))
    if use.pools:
        yield layout.notes(sentences(use.pools[0]))
        yield from map(layout.grid, _grids(use))
    yield layout.notes(use.notes)
