"""Critical paths as tables with a stacked bar, Markdown, JSON or CSV."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..analysis.critical_path import LEAST_SHARE, CriticalPath
from ..analysis.result import Row
from . import units
from .data import to_csv, to_json
from .grid import Column
from .layout import Block, Layout, joined, runs_covered
from .steps import part_title, parts_bar

_ROWS = 8  # of each list
_CSV = ("series", "runs", "by", "host", "part", "name", "micros")


def render_critical_paths(paths: Sequence[CriticalPath], format: str, width: int | None = None) -> str:
    if format == "json":
        return to_json({"paths": [vars(path) for path in paths]})
    if format == "csv":
        return to_csv(_CSV, [row for path in paths for row in _csv_rows(path)])
    return joined(block for path in paths for block in _blocks(path, Layout(format, width)))


def coverage(path: CriticalPath) -> str:
    period = [f"period {units.duration(path.period_micros)}"] if path.period_micros else []
    return " · ".join([runs_covered(path.runs), *period])


def path_tables(path: CriticalPath) -> list[list[Column]]:
    """The path by part, name, rank, layer and op type. A list that would say nothing is left out."""

    def table(rows: Sequence[Row], **titles: str) -> list[Column]:
        rows = [row for row in rows[:_ROWS] if row["micros"] >= LEAST_SHARE * (path.period_micros or 0)]
        texts = (
            Column(title, [row[key] for row in rows], right=False, shrinks=key == "name")
            for key, title in titles.items()
        )
        return [
            *texts,
            Column("time", [units.duration(row["micros"]) for row in rows]),
            Column("share", [units.share(row["micros"] / path.period_micros) for row in rows]),
        ]

    has_ranks = len(path.ranks) > 1
    largest = [row | {"part": part_title(row["part"])} for row in path.largest]
    tables = [
        table([row | {"name": part_title(row["name"])} for row in _parts(path)], name="part"),
        table(largest, name="largest", part="part", **({"host": "on"} if has_ranks else {})),
        table(path.ranks if has_ranks else [], name="rank"),
        table(
            [row for row in path.layers if len(path.layers) > 1 or row["name"] != "(unnamed)"],
            name="compute by layer, without sublayers",
        ),
        table(path.ops, name="compute by op"),
    ]
    return [columns for columns in tables if columns[0].cells]


def gap_columns(path: CriticalPath) -> list[Column]:
    gaps = path.long_gaps

    def cause(gap: Row) -> str:
        if not gap["waited_for_part"]:
            return "nothing that the trace shows"
        where = f" on {gap['waited_for_host']}" * (gap["waited_for_host"] != gap["host"])
        return f"{part_title(gap['waited_for_part'])}{where}: {gap['waited_for_name']}"

    return [
        Column(
            "idle", [f"{gap['host']} {gap['device'].removeprefix('/device:')}" for gap in gaps], right=False
        ),
        Column("step", [str(gap["step"]) for gap in gaps], optional=True),
        Column("for", [units.duration(gap["micros"]) for gap in gaps]),
        Column("before", [gap["before_op"] or "" for gap in gaps], right=False, shrinks=True, optional=True),
        Column("waiting mostly for", list(map(cause, gaps)), right=False, shrinks=True),
        Column("of it", [units.share(gap["waited_for_share"]) for gap in gaps], optional=True),
    ]


def _parts(path: CriticalPath) -> list[Row]:
    parts = path.parts | {"unexplained": path.unexplained_micros} if path.parts else {}
    return [{"name": part, "micros": micros} for part, micros in parts.items()]


def _csv_rows(path: CriticalPath) -> list[Row]:
    lists = {
        "part": _parts(path),
        "name": path.largest,
        "rank": path.ranks,
        "layer": path.layers,
        "op": path.ops,
    }
    lists["idle_gap"] = [
        gap | {"part": gap["waited_for_part"], "name": gap["waited_for_name"]} for gap in path.idle_gaps
    ]
    head = {"series": path.series, "runs": " ".join(path.runs)}
    listed = [head | {"by": by} | row for by, rows in lists.items() for row in rows]
    return [{key: row.get(key) for key in _CSV} for row in listed or [head]]


def _blocks(path: CriticalPath, layout: Layout) -> Iterator[Block]:
    yield layout.heading(f"{path.series}: critical path", coverage(path))
    if path.parts and path.period_micros and not layout.is_markdown:
        yield parts_bar(path.parts, path.period_micros, layout)
    yield from map(layout.grid, (*path_tables(path), gap_columns(path)))
    yield layout.notes(path.notes)
