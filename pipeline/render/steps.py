"""Step accounts as a table with a stacked bar, Markdown, JSON or CSV."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Any

import click

from ..analysis.result import Row
from ..analysis.steps import StepAccount
from ..schema import Part, StepKind
from . import units
from .data import to_csv, to_json
from .grid import Column, bar_column
from .layout import Block, Layout, joined, runs_covered
from .text import markdown_code

# The blocks tell the parts apart where there are no colours.
_BLOCKS = dict(zip(Part, "█▓▞▚▒▄░", strict=True))
_COLOURS = dict(zip(Part, ("blue", "green", "cyan", "red", "yellow", "white", "magenta"), strict=True))
_SOURCES = {
    "markers": "from markers",
    "inferred": "inferred from what repeats",
    "recorded": "traced one by one",
}
_KINDS = {"prefill": "prefill (first token)", "decode": "decode (each further token)"}
_BAR, _STEP_BAR = 60, 30
_NAMES = 3  # of each part
_LEAST_SHARE = 0.005


def render_steps(
    accounts: Sequence[StepAccount], format: str, width: int | None = None, *, each_rank: bool = False
) -> str:
    """`each_rank` chooses the rows of CSV."""
    if format == "json":
        return to_json({"steps": [vars(account) for account in accounts]})
    if format == "csv":
        each_step = any(account.each_step for account in accounts)
        rows = [row for account in accounts for row in _csv_rows(account, each_step, each_rank)]
        return to_csv(list(rows[0]), rows)
    return joined(block for one in accounts for block in _blocks(one, Layout(format, width)))


def part_title(part: str) -> str:
    return part.replace("_", " ")


def found(account: StepAccount) -> str:
    """How many steps there are, and how they were found."""
    if account.step_source == "none":
        return "no steps found, so the whole trace"
    steps = units.counted(account.count, "step")
    if account.kinds[1:]:
        steps += f" of {len(account.kinds)} kinds"
    return f"{steps}, {_SOURCES[account.step_source]}" if account.step_source else steps


def part_rows(account: StepAccount) -> list[Row]:
    """Each part that takes any time, followed by the largest names in it. A part's own `name` is None."""
    rows = []
    for part, micros in (account.parts or {}).items():
        names = [row for row in account.largest if row["part"] == part][:_NAMES]
        rows += [{"part": part, "name": None, "micros": micros}, *names] if micros else []
    shared = (row | {"share": row["micros"] / account.period_micros} for row in rows)
    return [row for row in shared if row["name"] is None or row["share"] >= _LEAST_SHARE]


def stacked_bar(parts: Mapping[str, float], whole: float, width: int) -> dict[Part, str]:
    """Each part's blocks. `whole` microseconds fill the width."""
    edges = [round(width * edge / whole) for edge in accumulate((parts[part] for part in Part), initial=0.0)]
    return {
        part: _BLOCKS[part] * (end - start) for part, (start, end) in zip(Part, pairwise(edges), strict=True)
    }


def coloured_bar(parts: Mapping[str, float], whole: float, width: int) -> str:
    blocks = stacked_bar(parts, whole, width)
    return "".join(click.style(text, fg=_COLOURS[part]) for part, text in blocks.items() if text)


def parts_bar(parts: Mapping[str, float], whole: float, layout: Layout) -> Block:
    if layout.is_markdown:
        return [f"`{''.join(stacked_bar(parts, whole, _BAR).values())}`"]
    return [coloured_bar(parts, whole, min(layout.width or _BAR, _BAR))]


def _csv_rows(account: StepAccount, each_step: bool, each_rank: bool) -> list[Row]:
    def figures(period: float | None, parts: Mapping[str, float] | None) -> Row:
        return {"period_micros": period} | {f"{part}_micros": parts and parts[part] for part in Part}

    if each_step:
        return [
            {"series": account.series}
            | {key: step[key] for key in ("run", "step", "warm_up", "typical", "step_micros")}
            | figures(step["period_micros"], step["parts"])
            | {"largest": step["largest"], "kind": step["kind"]}
            for step in account.each_step
        ]
    head = {"series": account.series, "runs": " ".join(account.runs), "count": account.count}
    if each_rank:
        return [
            head
            | {key: rank.get(key) for key in ("host", "device")}
            | figures(account.period_micros, rank["parts"])
            for rank in account.ranks or [{"parts": account.parts}]
        ]
    largest = account.largest[0]["name"] if account.largest else None
    return [head | figures(account.period_micros, account.parts) | {"largest": largest, "kind": account.kind}]


def _coverage(account: StepAccount) -> str:
    parts = [runs_covered(account.runs)]
    parts += [found(account)] if account.count else []
    kinds = [row["kind"] for row in account.kinds]
    period = f"{account.kind} period" if set(kinds) - {StepKind.TRAIN} else "period"
    parts += [f"{period} {units.duration(account.period_micros)}"] if account.period_micros else []
    return " · ".join(parts)


def _account_columns(account: StepAccount) -> list[Column]:
    rows = part_rows(account)
    keys = ["" if row["name"] else _BLOCKS[row["part"]] for row in rows]
    names = [f"  {row['name']}" if row["name"] else part_title(row["part"]) for row in rows]
    coded = [
        f"&emsp;{markdown_code(row['name'])}" if row["name"] else f"{key} **{name}**"
        for row, key, name in zip(rows, keys, names, strict=True)
    ]
    return [
        Column("", keys, colour=[_COLOURS[row["part"]] for row in rows], terminal_only=True),
        Column("part", names, right=False, shrinks=True, as_markdown=coded),
        Column("time", [units.duration(row["micros"]) for row in rows]),
        Column("share", [units.share(row["share"]) for row in rows]),
    ]


def device_columns(account: StepAccount) -> list[Column]:
    rows = account.devices
    names = [" ".join(filter(None, (row["host"], row["device"]))) for row in rows]
    return [
        Column("in the whole capture", names, right=False, shrinks=True),
        *(
            Column(part, [units.duration(row[f"{part}_micros"] or None) or "–" for row in rows])
            for part in (Part.COMPUTE, Part.COMMUNICATION, Part.COPY)
        ),
    ]


def kind_columns(account: StepAccount) -> list[Column]:
    """The typical step of each kind."""
    rows = account.kinds
    return [
        Column("kind", [_KINDS.get(row["kind"]) or row["kind"] for row in rows], right=False),
        Column("steps", [f"{row['count']:,}" for row in rows]),
        Column("period", [units.duration(row["period_micros"]) for row in rows]),
        *_part_columns(rows),
    ]


def _part_columns(rows: Sequence[Row]) -> list[Column]:
    """The parts that take any row's time."""
    times = {part: [(row["parts"] or {}).get(part) for row in rows] for part in Part}
    return [
        Column(part_title(part), [units.duration(micros or None) or "–" for micros in its])
        for part, its in times.items()
        if any(its)
    ]


def rank_columns(account: StepAccount) -> list[Column]:
    ranks = account.ranks
    return [
        Column("each rank's step", [rank["name"] for rank in ranks], right=False, shrinks=True),
        *_part_columns(ranks),
    ]


def collective_columns(account: StepAccount) -> list[Column]:
    """The columns that have a figure for any collective."""
    rows = account.collectives

    def cells(key: str, text: Callable[[Any], str]) -> list[str]:
        return ["" if row[key] is None else text(row[key]) for row in rows]

    waited_for = [
        row["waited_for"] and f"{row['waited_for']} ({row['waited_for_share']:.0%})" for row in rows
    ]
    rates = cells("bus_bytes_per_second", lambda rate: f"{units.size(rate)}/s")
    columns = [
        Column("in a step", cells("name", str), right=False, shrinks=True),
        Column("calls", cells("calls", units.amount)),
        Column("size", cells("bytes", units.size), optional=True),
        Column("exposed", cells("exposed_micros", units.duration)),
        Column("waiting", cells("wait_micros", units.duration), optional=True),
        Column("its cost", cells("cost_micros", units.duration)),
        Column("bus bandwidth", rates, optional=True),
        Column("waited for", [text or "" for text in waited_for], right=False, shrinks=True),
    ]
    return [column for column in columns if any(column.cells)]


def _step_columns(account: StepAccount) -> list[Column]:
    steps = account.each_step

    def times(values: Sequence[float | None]) -> list[str]:
        return ["–" if value == 0 else units.duration(value) for value in values]

    runs = [Column("run", [step["run"] for step in steps], right=False, shrinks=True)]
    parts = (Column(part_title(p), times([s["parts"] and s["parts"][p] for s in steps])) for p in Part)
    remarks = [
        "no period" if not step["parts"] else "warm-up" if step["warm_up"] else step["largest"] or ""
        for step in steps
    ]
    longest = max((step["period_micros"] or 0 for step in steps), default=0)
    bars = [stacked_bar(step["parts"], longest, _STEP_BAR) if step["parts"] else {} for step in steps]
    return [
        *(runs if len(account.runs) > 1 else []),
        Column("step", [str(step["step"]) for step in steps]),
        *([Column("kind", [step["kind"] or "" for step in steps], right=False)] * (len(account.kinds) > 1)),
        Column("period", times([step["period_micros"] for step in steps])),
        *(column for column in parts if set(column.cells) - {"", "–"}),
        bar_column(["".join(blocks.values()) for blocks in bars]),
        Column("largest", remarks, right=False, shrinks=True, optional=True),
    ]


def _blocks(account: StepAccount, layout: Layout) -> Iterator[Block]:
    yield layout.heading(f"{account.series}: steps", _coverage(account))
    if account.parts and account.period_micros:
        yield parts_bar(account.parts, account.period_micros, layout)
        yield layout.grid(_account_columns(account))
    if len(account.kinds) > 1:
        yield layout.grid(kind_columns(account))
    for columns in (rank_columns, collective_columns, device_columns, _step_columns):
        yield layout.grid(columns(account))
    yield layout.notes(account.notes)
