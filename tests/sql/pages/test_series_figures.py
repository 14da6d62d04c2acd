from tests.support.sql import database, run
from tfprof_etl import Selection
from tfprof_etl.analysis.runs import choose_runs


def rows(folder, name, tables, **parameters):
    db = database(folder, **tables)
    choose_runs(db, Selection(all=True))
    return db.rows(f"pages/{name}", **parameters)


def test_nights_give_the_median_step_and_the_highest_peak(tmp_path):
    steps = [
        {"step": step, "duration_ps": micros * 10**6, "peak_bytes_in_use": peak}
        for step, (micros, peak) in enumerate([(90, 5), (10, 8), (20, None)])
    ]
    found = rows(tmp_path, "nights", {"runs": [run(2), run(1, labels={"commit": "abc"})], "steps": steps})
    assert [(row["name"], row["commit"], row["step_micros"], row["peak_bytes_in_use"]) for row in found] == [
        ("job/night1", "abc", 20, 8),
        ("job/night2", None, None, None),
    ]


def test_op_shares_name_the_types_that_were_ever_large(tmp_path):
    nodes = [{"node_id": number, "op": op} for number, op in enumerate(["Old", "New", "Small", "Tiny"])]
    times = {1: [80, 0, 15, 5], 2: [20, 60, 10, 10]}
    means = [
        {"run_id": run_id, "node_id": node, "exec_ps": time}
        for run_id, its in times.items()
        for node, time in enumerate(its)
    ]
    tables = {"runs": [run(1), run(2), run(3)], "nodes": nodes, "node_means": means}
    found = rows(tmp_path, "op_shares", tables, most=2)
    assert [(row["op"], row["shares"]) for row in found] == [
        ("Old", [0.8, 0.2]),
        ("New", [0, 0.6]),
        (None, [0.2, 0.2]),
    ]
    assert found[0]["runs"] == ["job/night1", "job/night2"]


def test_runs_without_times_have_no_op_shares(tmp_path):
    assert rows(tmp_path, "op_shares", {"runs": [run(1)]}, most=2) == []
