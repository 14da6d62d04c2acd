"""Reports of the views as a table, Markdown, JSON or CSV."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..analysis.options import DETAILS, FIGURE_OF_NAME, RATES, figures_of
from ..analysis.report import Report
from ..analysis.result import Row
from ..schema import METRICS
from . import units
from .data import to_csv, to_json
from .grid import Column, bar, bar_column
from .layout import Block, Layout, joined, row_names, runs_covered
from .programs import peak_sentence

_VALUES = 6
_NOTHING = "–"


def render_reports(reports: Sequence[Report], format: str, width: int | None = None) -> str:
    if format == "json":
        return to_json({"reports": [_content(report) for report in reports]})
    if format == "csv":
        rows = [
            {"series": report.series, "runs": " ".join(report.runs), "view": report.view, **row}
            for report in reports
            for row in report.rows
        ]
        return to_csv(list(rows[0]), rows)
    return joined(block for report in reports for block in _blocks(report, Layout(format, width)))


def _content(report: Report) -> dict[str, object]:
    return {name: value for name, value in vars(report).items() if name not in ("options", "time_figure")}


def _blocks(report: Report, layout: Layout) -> Iterator[Block]:
    names = row_names(report.view, report.rows, " " if report.view in ("graph", "code") else "  ")
    yield layout.heading(f"{report.series}: {report.view} view", _coverage(report))
    yield layout.grid([names, *_columns(report)])
    yield layout.notes(_footer(report))


def _coverage(report: Report) -> str:
    options, runs = report.options, report.runs
    parts = [runs_covered(runs)]
    if options.step != -1 or len(report.steps) == 1:
        parts.append(f"step {report.steps[0] if options.step == -1 else options.step}")
    elif report.steps:
        steps = units.counted(report.step_count, "step") if len(runs) == 1 else "their steps"
        parts.append(f"{options.stat} of {steps}")
    if options.device:
        parts.append(f"devices matching {options.device}")
    outdone = "step_micros" if report.summary.get("period_micros") else None
    summary = (name for name, value in report.summary.items() if value and name != outdone)
    parts += [f"{METRICS[name].label} {units.figure(name, report.summary[name])}" for name in summary]
    return " · ".join(parts)


def _footer(report: Report) -> list[str]:
    lines = []
    if len(report.rows) == 1:
        lines.append("There is no row to show." if not report.left_out else "Every row is zero.")
    if report.left_out:
        lines.append(f"Left out: {units.counted(report.left_out, 'smaller row')}; --top 0 shows every row.")
    if "requested_bytes" in table_figures(report) and report.rows[0]["total_requested_bytes"]:
        lines.append("Requested bytes are cumulative: memory that is freed and used again counts each time.")
    return lines + [peak_sentence(program) for program in report.programs[:1]] + report.notes


def figures_given(report: Report) -> list[str]:
    """The figures that are not zero throughout, less the one of the three times that says nothing.

    Without an accelerator, host time is just time. With one, their sum counts a kernel twice if
    the host waits for it.
    """
    root = report.rows[0]
    useless = set() if root["total_accelerator_exec_micros"] else {"cpu_exec_micros"}
    useless |= {"exec_micros"} - {report.time_figure}
    if not (root.get("total_backward_micros") or root.get("total_recompute_micros")):
        useless.add("forward_micros")  # which it would call all work, in a trace that shows no phases
    given = (name for name in figures_of(report.view) if root[f"total_{name}"])
    return [name for name in given if name == report.lead_figure or name not in useless]


def table_figures(report: Report) -> list[str]:
    """The sort metric, then the selected ones, or else the usual ones that say something."""
    chosen = [FIGURE_OF_NAME[name] for name in report.options.select if name in FIGURE_OF_NAME]
    if not report.options.select:
        chosen = [name for name in (*figures_given(report), "occurrence") if not METRICS[name].minor]
    figures = dict.fromkeys([report.lead_figure, *chosen])
    return [figure for figure in figures if figure != "occurrence" or report.view == "op"]


def rate_cells(report: Report) -> dict[str, list[str]]:
    """The selected rates of each row as text, or else those that any row has."""
    rows, select = report.rows, report.options.select
    return {
        name: [units.figure(name, row[name]) if name in METRICS else _bound(row) for row in rows]
        for name in RATES
        if (name in select if select else any(row[name] for row in rows))
    }


def _bound(row: Row) -> str:
    return f"{row['of_bound']:.0%} of {row['bound']}" if row["of_bound"] else row["bound"] or ""


def _columns(report: Report) -> list[Column]:
    """Op rows show their own figures, and the rows of a tree their totals."""
    rows, is_tree = report.rows, report.view != "op"

    def column(figure: str, title: str, *, own: bool) -> Column:
        values = [row.get(figure if own and row["depth"] else f"total_{figure}") for row in rows]
        if own and is_tree:
            values[0] = None
        cells = [_NOTHING if value == 0 else units.figure(figure, value) for value in values]
        return Column(title, cells, optional=figure != report.lead_figure and not report.options.select)

    columns = []
    for figure in table_figures(report):
        doubt = "≥" if report.float_ops_unknown else "≈" * report.float_ops_estimated
        mark = doubt if figure == "float_ops" else ""
        columns.append(
            column(figure, mark + (METRICS[figure].heading or METRICS[figure].label), own=not is_tree)
        )
        if figure != report.lead_figure:
            continue
        if any(row["spread"] is not None for row in rows):
            spreads = [units.share(row["spread"]) for row in rows]
            columns.append(Column("spread", [spread and f"±{spread}" for spread in spreads]))
        columns.append(Column("share", [units.share(row["share"] or None) for row in rows]))
        bars = [bar(row["share"] or 0, 10) if row["depth"] else "" for row in rows]
        columns.append(bar_column(bars, "cyan", optional=False))
        if is_tree and any(row[figure] for row in rows):
            columns.append(column(figure, "own", own=True))
    for name, cells in rate_cells(report).items():
        title = METRICS[name].heading if name in METRICS else name
        columns.append(Column(title, cells, right=name in METRICS, optional=not report.options.select))
    for name in (name for name in report.options.select if name in DETAILS):
        columns.append(Column(name, [_detail(row[name]) for row in rows], right=False, shrinks=True))
    return columns


def _detail(item: list[str] | Row | None) -> str:
    """A list of names, or the start of a tensor."""
    if not isinstance(item, dict):
        return ", ".join(item or ())
    values = [
        f"{value:.4g}" if isinstance(value, float) else str(value) for value in item["values"][:_VALUES]
    ]
    return f"[{' '.join(values)}{' …' if len(item['values']) > _VALUES else ''}]"
