"""Comparisons as a table, Markdown, JSON or JUnit XML."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence

import click

from ..analysis.compare.results import VERDICTS, Comparison, Finding
from . import units
from .changes import measure, rounded, sparkline
from .data import to_json
from .findings import details, headline, of_kind, other_changes, place
from .grid import Column, markdown_grid, terminal_grid
from .history import history_content
from .layout import prose
from .text import markdown, markdown_code, plain

FORMATS = ("table", "json", "markdown", "junit")

_COLOURS = {"regression": "red", "suspect": "yellow", "improvement": "green", "ok": "green"}
_MARKS = {"regression": "▲", "suspect": "?", "improvement": "▼", "accepted": "✓"}
_SHOWN_FINDINGS = 10
_SPARK_RUNS = 16
_MARKDOWN_BYTES = 65_000  # a comment on GitHub holds 65,536 characters


def render_comparisons(
    comparisons: Sequence[Comparison], format: str, width: int | None = None, *, can_accept: bool = True
) -> str:
    """`width` is the terminal's, for a table that is to fit it."""
    if format == "json":
        return to_json({"comparisons": [rounded(_content(comparison)) for comparison in comparisons]})
    if format == "junit":
        from .junit import render_junit

        return render_junit(comparisons)
    # Several runs of one series read best in order of time.
    several = len({c.series for c in comparisons}) < len(comparisons)
    ordered = comparisons if several else sorted(comparisons, key=lambda c: VERDICTS.index(c.verdict))
    lines = _markdown(ordered) if format == "markdown" else _table(ordered, width, can_accept)
    return "\n".join(lines).strip("\n")


def _content(comparison: Comparison) -> dict[str, object]:
    findings = [
        vars(finding)
        | {"echoes": list(map(vars, finding.echoes)), "history": history_content(finding.history)}
        for finding in comparison.findings
    ]
    keys = [name for name in vars(comparison) if name != "trends" and not name.startswith("_")]
    return {name: getattr(comparison, name) for name in keys} | {"findings": findings}


def _spark(finding: Finding) -> str:
    """The latest runs. If the change is older than those, the runs around it come first."""
    values = [point.value for point in finding.history.points]
    half = _SPARK_RUNS // 2
    if finding.runs <= _SPARK_RUNS - 2:
        return sparkline(values, _SPARK_RUNS)
    around = values[: half // 2 - finding.runs][-half:]
    line = sparkline(around + values[1 - half :], _SPARK_RUNS)
    return f"{line[: len(around)]}…{line[len(around) :]}"


def _columns(findings: Sequence[Finding]) -> list[Column]:
    colours = [_COLOURS.get(finding.kind) for finding in findings]
    return [
        Column("metric", [measure(f.view, f.metric) for f in findings], right=False),
        Column("before", [units.figure(f.metric, f.before) for f in findings]),
        Column("after", [units.figure(f.metric, f.after) for f in findings]),
        Column("change", [units.change(f.change) for f in findings], colour=colours),
        Column("cause", [f.cause for f in findings], right=False),
        Column("of run", [units.signed_share(f.share) for f in findings], optional=True),
        Column("history", list(map(_spark, findings)), right=False, colour="cyan", optional=True),
    ]


def _notes(comparison: Comparison) -> list[str]:
    more = len(comparison.findings) - _SHOWN_FINDINGS
    left_out = [f"Left out: {units.counted(more, 'smaller finding')}; --format json has them all."] * (
        more > 0
    )
    return left_out + [f"Changed: {line}." for line in other_changes(comparison)] + comparison.notes


def _tally(comparisons: Sequence[Comparison]) -> str:
    counts = Counter(comparison.verdict for comparison in comparisons)
    return ", ".join(f"{verdict} {counts[verdict]}" for verdict in VERDICTS if counts[verdict])


def _table(comparisons: Sequence[Comparison], width: int | None, can_accept: bool) -> list[str]:
    lines: list[str] = []
    for comparison in comparisons:
        findings = comparison.findings[:_SHOWN_FINDINGS]
        title = click.style(plain(comparison.series) + ": ", bold=True)
        verdict = click.style(comparison.verdict, bold=True, fg=_COLOURS.get(comparison.verdict))
        if findings and lines and lines[-1]:
            lines.append("")
        lines.append(f"{title}{verdict}  {click.style(plain(headline(comparison)), dim=True)}")
        if findings:
            marks = Column(
                "", [_MARKS[f.kind] for f in findings], colour=[_COLOURS.get(f.kind) for f in findings]
            )
            places = Column("where", list(map(place, findings)), right=False, shrinks=True)
            header, *rows = terminal_grid([marks, places, *_columns(findings)], width)
            lines += ["", header]
            for finding, row in zip(findings, rows, strict=True):
                lines.append(row)
                lines += [
                    line
                    for text in details(finding, comparison.series)
                    for line in prose(text, width, " " * 5)
                ]
            lines.append("")
        lines += [line for note in _notes(comparison) for line in prose(note, width, "   ")]
    footer = [_tally(comparisons)] * (len(comparisons) > 1)
    if can_accept and any(comparison.verdict == "regression" for comparison in comparisons):
        footer.append(
            "If a regression is intended: tfprof-etl accept [WHERE or ID] --series SERIES --note WHY"
        )
    return (
        lines + [""] * bool(footer and lines[-1]) + [line for text in footer for line in prose(text, width)]
    )


def _markdown(comparisons: Sequence[Comparison]) -> list[str]:
    """What does not fit a comment is left out, the least important first."""

    def lines(count: int) -> list[str]:
        kept = set(worst_first[:count])
        shown = [comparison for index, comparison in enumerate(comparisons) if index in kept]
        rest = [comparisons[index] for index in worst_first[count:]]
        opening = [f"**Performance:** {_tally(comparisons)}", ""] * (len(comparisons) > 1)
        closing = ["", f"Left out for length: {_tally(rest)}; --format json has them all."] * bool(rest)
        return opening + _markdown_sections(shown) + closing

    def is_too_long(count: int) -> bool:
        return len("\n".join(lines(count)).encode()) > _MARKDOWN_BYTES

    ranks = [(not comparison.fails, VERDICTS.index(comparison.verdict)) for comparison in comparisons]
    worst_first = sorted(range(len(comparisons)), key=ranks.__getitem__)
    if not is_too_long(len(comparisons)):
        return lines(len(comparisons))
    return lines(bisect_left(range(1, len(comparisons)), True, key=is_too_long))


def _markdown_sections(comparisons: Sequence[Comparison]) -> list[str]:
    lines: list[str] = []
    for comparison in comparisons:
        findings = comparison.findings[:_SHOWN_FINDINGS]
        title = f"{markdown(comparison.series)}: {comparison.verdict}"
        if not findings:
            lines.append(f"- **{title}** · {markdown(headline(comparison))}")
            lines += [f"  - {markdown(note)}" for note in _notes(comparison)]
            continue
        places = [
            ("whole run" if f.view == "run" else "op " * (f.view == "op") + markdown_code(f.name))
            + of_kind(f)
            for f in findings
        ]
        where = Column("where", places, right=False, as_markdown=places)
        columns = [Column("", [f.kind for f in findings], right=False), where]
        lines += [""] * bool(lines and lines[-1]) + [f"### {title}", "", markdown(headline(comparison)), ""]
        lines += [*markdown_grid([*columns, *_columns(findings)]), ""]
        for name, finding in zip(places, findings, strict=True):
            lines.append(f"- {name}: {'; '.join(map(markdown, details(finding, comparison.series)))}")
        lines += [*(f"- {markdown(note)}" for note in _notes(comparison)), ""]
    return lines
