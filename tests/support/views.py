"""Runs a view on a few inline rows, and prints its rows as an outline."""

from tests.support.sql import database, run
from tfprof_etl import Options, Selection
from tfprof_etl.analysis.report import make_reports

MICRO = 1_000_000  # picoseconds


def tables(*specs, run_id=1, graph_id=1):
    """`nodes` and `node_means` from (name, op, microseconds, more columns of either)."""
    nodes, means = [], []
    for node_id, (name, op, micros, *more) in enumerate(specs):
        extra = dict(*more)
        figures = {key: extra.pop(key) for key in list(extra) if key.endswith(("_bytes", "_ps", "_count"))}
        nodes.append(
            {"graph_id": graph_id, "node_id": node_id, "name": name, "op": op, "types": [op]} | extra
        )
        if micros is not None:
            times = {"exec_ps": micros * MICRO, "cpu_ps": micros * MICRO, "run_count": 1}
            means.append({"run_id": run_id, "node_id": node_id} | times | figures)
    return {"nodes": nodes, "node_means": means}


def joined(*several):
    return {name: [row for one in several for row in one.get(name, [])] for each in several for name in each}


def report(folder, view, content, runs=None, **options):
    with database(folder, runs=runs or [run(1)], **content) as db:
        (only,) = make_reports(db, view, Selection(all=True), Options(**options))
    return only


def outline(report, figure="exec_micros"):
    """One line a row: its name, indented by depth, and `own/total`."""
    return [
        f"{' ' * row['depth']}{row['name']} {row[figure]}/{row['total_' + figure]}" for row in report.rows
    ]
