"""Comparisons as a table, Markdown, JSON or JUnit XML."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import click

from ..analysis.compare.results import METRICS, VERDICTS, Comparison, Echo, Finding
from . import units
from .changes import percent, prose, rounded, short_run, sparkline
from .data import to_json
from .grid import Column, markdown_grid, terminal_grid
from .history import history_content
from .text import markdown, markdown_code, plain

FORMATS = ("table", "json", "markdown", "junit")

_COLOURS = {"regression": "red", "suspect": "yellow", "improvement": "green", "ok": "green"}
_MARKS = {"regression": "▲", "suspect": "?", "improvement": "▼", "accepted": "✓"}
_SHOWN_FINDINGS = 10
_SHOWN_ECHOES = 4
_SPARK_RUNS = 16


def render_comparisons(comparisons: Sequence[Comparison], format: str, width: int | None = None) -> str:
    """`width` is the terminal's, for a table that is to fit it."""
    if format == "json":
        return to_json({"comparisons": [rounded(_content(comparison)) for comparison in comparisons]})
    if format == "junit":
        from .junit import render_junit

        return render_junit(comparisons)
    # Several runs of one series read best in order of time.
    several = len({c.series for c in comparisons}) < len(comparisons)
    ordered = comparisons if several else sorted(comparisons, key=lambda c: VERDICTS.index(c.verdict))
    lines = _markdown(ordered) if format == "markdown" else _table(ordered, width)
    return "\n".join(lines).strip("\n")


def place(found: Finding | Echo) -> str:
    return "whole run" if found.view == "run" else f"op {found.name}" if found.view == "op" else found.name


def summary(finding: Finding) -> str:
    """One line that says it all."""
    before, after = (units.figure(finding.metric, value) for value in (finding.before, finding.after))
    return (
        f"{place(finding)}: {METRICS[finding.metric]} {before} → {after} ({percent(finding.change)}), "
        f"{finding.cause}, since {finding.since}"
    )


def details(finding: Finding, series: str) -> list[str]:
    """Where to look for the cause."""

    def named(run: str, commit: str | None) -> str:
        return short_run(run, series) + (f" ({_short(commit)})" if commit else "")

    old, new = named(finding.last_good, finding.last_good_commit), named(finding.since, finding.since_commit)
    first = (
        f"between {old} and {new}" if finding.kind == "improvement" else f"last good {old}, first bad {new}"
    )
    if finding.history.adjusted:
        raw = (units.figure(finding.metric, value) for value in (finding.raw_before, finding.raw_after))
        first += f"; as measured {' → '.join(raw)}"
    lines = [first]
    if finding.kind == "suspect":
        lines.append("probably a bad night for the machine; it becomes a regression if it lasts")
    if finding.note is not None:
        lines.append(f"accepted: {finding.note}")
    if finding.code and finding.view in ("op", "scope"):
        lines.append(f"made at {finding.code}")
    if finding.nodes and finding.nodes != [finding.name]:
        lines.append(f"most in {finding.nodes[0]}")
    if finding.echoes:
        lines.append(f"with it: {_echoes(finding)}")
    return lines


def headline(comparison: Comparison) -> str:
    commit = f" ({_short(comparison.commit)})" if comparison.commit else ""
    count = len(comparison.baseline)
    against = comparison.baseline[0] if count == 1 else units.counted(count, "run")
    text = comparison.run + commit + (f" against {against}" if count else "")
    if comparison.machine and abs(comparison.machine - 1) >= 0.05:
        pace = "slower" if comparison.machine > 1 else "faster"
        text += f" · the typical op is {abs(comparison.machine - 1):.0%} {pace} than usual"
    return text


def _short(commit: str) -> str:
    return commit[:10] if len(commit) in (40, 64) and commit.isalnum() else commit


def _echoes(finding: Finding) -> str:
    """What it did to the place's other metrics and to the whole run says most."""
    own = [e for e in finding.echoes if e.name == finding.name or e.metric == "step_micros"]
    own.sort(key=lambda echo: (echo.metric != "step_micros", echo.metric == "output_bytes"))
    words = [f"{METRICS[e.metric]} {percent(e.change)}" for e in own[:_SHOWN_ECHOES]]
    kin = [e for e in finding.echoes if finding.view == e.view == "op" and e.metric == finding.metric]
    words += [f"{place(e)} {percent(e.change)}" for e in kin[:_SHOWN_ECHOES]]
    named = {(e.view, e.name) for e in kin[:_SHOWN_ECHOES]}
    if others := {(e.view, e.name) for e in finding.echoes if e not in own} - named:
        words.append(f"echoes in {units.counted(len(others), 'other place')}")
    return ", ".join(words)


def _content(comparison: Comparison) -> dict[str, object]:
    findings = [
        vars(finding)
        | {"echoes": list(map(vars, finding.echoes)), "history": history_content(finding.history)}
        for finding in comparison.findings
    ]
    return {name: value for name, value in vars(comparison).items() if name != "trends"} | {
        "findings": findings
    }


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
        Column("metric", [METRICS[f.metric] for f in findings], right=False),
        Column("before", [units.figure(f.metric, f.before) for f in findings]),
        Column("after", [units.figure(f.metric, f.after) for f in findings]),
        Column("change", [percent(f.change) for f in findings], colour=colours),
        Column("cause", [f.cause for f in findings], right=False),
        Column("of run", [percent(f.share) for f in findings], optional=True),
        Column(
            "history",
            list(map(_spark, findings)),
            right=False,
            colour="cyan",
            optional=True,
        ),
    ]


def _notes(comparison: Comparison) -> list[str]:
    more = len(comparison.findings) - _SHOWN_FINDINGS
    left_out = [f"Left out: {units.counted(more, 'smaller finding')}; --format json has them all."] * (
        more > 0
    )
    return left_out + comparison.notes


def _tally(comparisons: Sequence[Comparison]) -> str:
    counts = Counter(comparison.verdict for comparison in comparisons)
    return ", ".join(f"{verdict} {counts[verdict]}" for verdict in VERDICTS if counts[verdict])


def _table(comparisons: Sequence[Comparison], width: int | None) -> list[str]:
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
    if any(comparison.verdict == "regression" for comparison in comparisons):
        footer.append("If a regression is intended: tfprof-etl accept [WHERE] --series SERIES --note WHY")
    return (
        lines + [""] * bool(footer and lines[-1]) + [line for text in footer for line in prose(text, width)]
    )


def _markdown(comparisons: Sequence[Comparison]) -> list[str]:
    lines = [f"**Performance:** {_tally(comparisons)}", ""] if len(comparisons) > 1 else []
    for comparison in comparisons:
        findings = comparison.findings[:_SHOWN_FINDINGS]
        title = f"{markdown(comparison.series)}: {comparison.verdict}"
        if not findings:
            lines.append(f"- **{title}** · {markdown(headline(comparison))}")
            lines += [f"  - {markdown(note)}" for note in comparison.notes]
            continue
        places = [
            "whole run" if f.view == "run" else "op " * (f.view == "op") + markdown_code(f.name)
            for f in findings
        ]
        columns = [Column("", [f.kind for f in findings], right=False), Column("where", places, right=False)]
        lines += [""] * bool(lines and lines[-1]) + [f"### {title}", "", markdown(headline(comparison)), ""]
        lines += [*markdown_grid([*columns, *_columns(findings)], escaped=[1]), ""]
        for name, finding in zip(places, findings, strict=True):
            lines.append(f"- {name}: {'; '.join(map(markdown, details(finding, comparison.series)))}")
        lines += [*(f"- {markdown(note)}" for note in _notes(comparison)), ""]
    return lines
