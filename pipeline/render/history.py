"""Histories as a table, Markdown, JSON or CSV."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import fields

from ..analysis.compare.results import History, Point
from . import units
from .changes import measure, rounded, short_run, sparkline
from .data import to_csv, to_json
from .grid import Column, bar, bar_column
from .layout import Block, Layout, joined
from .text import markdown, markdown_code

_POINT_KEYS = [f.name for f in fields(Point)]
_NEWEST_ROWS = 20
_SPARK_RUNS = 72


def render_histories(histories: Sequence[History], format: str, width: int | None = None) -> str:
    if format == "json":
        return to_json({"histories": rounded(list(map(history_content, histories)))})
    if format == "csv":
        keys = ["series", "view", "name", "metric"]
        rows = [vars(history) | _point(point) for history in histories for point in history.points]
        return to_csv(keys + _POINT_KEYS, rounded(rows))
    return joined(block for history in histories for block in _blocks(history, Layout(format, width)))


def history_content(history: History) -> dict[str, object]:
    points, changes = list(map(_point, history.points)), list(map(vars, history.change_points))
    return vars(history) | {"points": points, "change_points": changes}


def _point(point: Point) -> dict[str, object]:
    return {key: getattr(point, key) for key in _POINT_KEYS}


def _chart(history: History, width: int) -> list[str]:
    """The sparkline, and under it an arrow at each change point."""
    arrows = {c.since: "▲" if c.after > c.before else "▼" for c in history.change_points}
    marks = "".join(arrows.get(point.run, " ") for point in history.points[-width:]).rstrip()
    return [sparkline([point.value for point in history.points], width), *([marks] if marks else [])]


def _columns(history: History) -> tuple[list[Column], list[str]]:
    """The newest runs and those at a change point; and the notes."""
    changes = {change.since: change for change in history.change_points}
    points = [p for p in history.points[:-_NEWEST_ROWS] if p.run in changes] + history.points[-_NEWEST_ROWS:]
    largest = max(point.value for point in points) or 1

    def figure(value: float) -> str:
        return units.figure(history.metric, value)

    found = [changes.get(point.run) for point in points]
    words = [f"{units.change(c.change)}: {figure(c.before)} → {figure(c.after)}" if c else "" for c in found]
    columns = [Column("run", [short_run(p.run, history.series) for p in points], right=False, shrinks=True)]
    if any(point.commit for point in points):
        columns.append(Column("commit", [(point.commit or "")[:12] for point in points], right=False))
    columns.append(Column(measure(history.view, history.metric), [figure(point.value) for point in points]))
    columns.append(bar_column([bar(point.value / largest) for point in points], "cyan"))
    if history.adjusted:
        columns.append(Column("as measured", [figure(point.raw) for point in points], optional=True))
    if changes:
        colours = [("red" if c.after > c.before else "green") if c else None for c in found]
        columns.append(Column("change point", words, right=False, colour=colours))

    notes = [] if changes else ["No change stands out from the noise."]
    if history.adjusted:
        notes.append("Times are adjusted for the machine's speed in each run.")
    if hidden := len(history.points) - len(points):
        notes.append(f"Left out: {units.counted(hidden, 'older run')}; --format csv has them all.")
    return columns, notes + history.notes


def _blocks(history: History, layout: Layout) -> Iterator[Block]:
    def title(series: str, name: str) -> str:
        place = "the whole run" if history.view == "run" else f"{history.view} {name}"
        return f"{series}: {measure(history.view, history.metric)} of {place}"

    if layout.is_markdown:
        yield [f"### {title(markdown(history.series), markdown_code(history.name))}"]
        yield ["```", *_chart(history, _SPARK_RUNS), "```"]
    else:
        runs = units.counted(len(history.points), "run")
        yield layout.heading(f"{title(history.series, history.name)}, {runs}")
        yield _chart(history, min(layout.width or _SPARK_RUNS, _SPARK_RUNS))
    columns, notes = _columns(history)
    yield layout.grid(columns)
    yield layout.notes(notes)
