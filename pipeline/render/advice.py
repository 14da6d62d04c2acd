"""Advice as a table, Markdown or JSON."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import click

from ..analysis.advice import Advice, Item
from . import units
from .data import public, to_json
from .grid import Column, markdown_grid, terminal_grid
from .layout import joined
from .steps import coloured_bar, part_title
from .text import markdown, markdown_code, plain, short_names

FORMATS = ("table", "json", "markdown")

_COLOURS = {"warning": "red", "hint": "yellow", "info": "cyan", "ok": "green"}
_MARGIN = " " * 9
_PROSE_WIDTH = 110
_BAR = 40
# By rule and key, the titles that a key does not give. A column without one only repeats its neighbours.
_TITLES = {("exposed_communication", "time_micros"): "exposed time", ("straggler", "excess_share"): ""}


def render_advice(advice: Sequence[Advice], format: str, width: int | None = None) -> str:
    """`width` is the terminal's, for a table that is to fit it."""
    if format == "json":
        return to_json({"advice": [public(asdict(one)) for one in advice]})
    return joined(_markdown(one) if format == "markdown" else _table(one, width) for one in advice)


def headline(item: Item) -> str:
    if item.without_micros is None:
        return item.finding
    without = units.duration(item.without_micros)
    if item.saved_micros is None:
        return f"{item.finding} Without it a step would take {without}."
    what = "the transfers" if item.target == ["communication"] else "that"
    less = f"{units.duration(item.saved_micros)} less" if round(item.saved_micros) else "no less"
    return f"{item.finding} Replayed without {what}, a step takes {without}: {less}."


def evidence_columns(item: Item) -> list[Column]:
    """The evidence as text with its units, without the columns that are empty throughout."""
    columns = []
    for key in item.evidence[0] if item.evidence else ():
        values = [row[key] for row in item.evidence]
        title = key.removesuffix("_micros").removesuffix("_bytes").replace("_", " ")
        if (title := _TITLES.get((item.rule, key), title)) and any(value is not None for value in values):
            is_text = any(isinstance(value, str) for value in values)
            cells = [_cell(key, value) for value in values]
            columns.append(Column(title, cells, right=not is_text, shrinks=is_text))
    return columns


def _cell(key: str, value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    if key == "step":
        return str(value)
    unit = key.rpartition("_")[2]  # a rule states it at the key's end
    return units.share(value) if unit == "share" else units.OF_UNIT.get(unit, units.amount)(value)


def _table(advice: Advice, width: int | None) -> list[str]:
    def prose(label: str, text: str, *, bold: bool = False, dim: bool = False) -> list[str]:
        room = max(min(width or _PROSE_WIDTH, _PROSE_WIDTH) - len(_MARGIN), 20)
        lines = textwrap.wrap(plain(short_names(text)), room, break_on_hyphens=False, break_long_words=False)
        head = click.style(label.ljust(len(_MARGIN)), fg=_COLOURS.get(label), bold=bold, dim=dim)
        return [
            (_MARGIN if at else head) + click.style(line, bold=bold, dim=dim) for at, line in enumerate(lines)
        ]

    lines = [
        click.style(plain(f"{advice.series}: advice"), bold=True, fg="cyan"),
        click.style(plain(_coverage(advice)), dim=True),
    ]
    if advice.parts and advice.period_micros:
        lines += ["", _MARGIN + coloured_bar(advice.parts, advice.period_micros, _BAR)]
        lines += prose("step", _parts(advice))
    for item in advice.items:
        columns = evidence_columns(item)
        grid = terminal_grid(columns, width and max(width - len(_MARGIN), 1)) if columns else []
        lines += ["", *prose(item.severity, headline(item), bold=True), *(_MARGIN + line for line in grid)]
        lines += prose("", item.suggestion and f"Try: {item.suggestion}", dim=item.severity == "info")
    rest = [
        *(line for finding in advice.passed.values() for line in prose("ok", finding)),
        *(line for text in _unchecked(advice) for line in prose("skipped", text, dim=True)),
        *(line for note in advice.notes for line in prose("note", note, dim=True)),
    ]
    return [*lines, "", *rest] if rest else lines


def _markdown(advice: Advice) -> list[str]:
    lines = [f"### {markdown(advice.series)}: advice", "", markdown(_coverage(advice))]
    lines += ["", f"**step:** {_parts(advice)}"] if advice.parts else []
    for item in advice.items:
        lines += ["", f"**{item.severity}:** {markdown(short_names(headline(item)))}"]
        if columns := evidence_columns(item):
            columns[0].as_markdown = map(markdown_code, columns[0].shown)
            lines += ["", *markdown_grid(columns)]
        # A suggestion is the rule's own text, in which backticks mark commands.
        parts = enumerate(item.suggestion.split("`"))
        suggestion = "".join(markdown_code(p) if at % 2 else markdown(p) for at, p in parts)
        lines += ["", f"Try: {suggestion}"] if suggestion else []
    rest = [
        *(f"- ok: {markdown(finding)}" for finding in advice.passed.values()),
        *(f"- skipped: {markdown(text)}" for text in _unchecked(advice)),
        *(f"- {markdown(note)}" for note in advice.notes),
    ]
    return [*lines, "", *rest] if rest else lines


def _coverage(advice: Advice) -> str:
    runs = advice.runs
    parts = [runs[0] if len(runs) == 1 else f"{len(runs)} runs, {runs[0]} to {runs[-1]}"]
    if advice.steps:
        parts.append(units.counted(advice.steps, "step"))
    if advice.period_micros:
        parts.append(f"period {units.duration(advice.period_micros)}")
    elif advice.step_micros:
        parts.append(f"step time {units.duration(advice.step_micros)}")
    return " · ".join(parts)


def _parts(advice: Advice) -> str:
    shares = {part: micros / (advice.period_micros or 1) for part, micros in (advice.parts or {}).items()}
    return ", ".join(f"{part_title(part)} {share:.0%}" for part, share in shares.items() if share > 0.005)


def _unchecked(advice: Advice) -> list[str]:
    """One line for each reason."""
    rules: dict[str, list[str]] = {}
    for rule, reason in advice.unchecked.items():
        rules.setdefault(reason, []).append(rule)
    return [f"{', '.join(names)}: {reason}." for reason, names in rules.items()]
