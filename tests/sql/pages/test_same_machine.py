from math import log

import pytest

from tests.support.sql import database, run


def rescaled(folder, speeds):
    """The times of two runs that each took 10 on the host and 100 on the device."""
    db = database(folder)
    db.connection.execute("""
        CREATE TABLE comparisons AS FROM (VALUES (1, 'new')) AS t (comparison_id, run);
        CREATE TABLE compared_runs AS
        FROM (VALUES (1, 1, 'old'), (1, 2, 'new')) AS t (comparison_id, position, name);
        CREATE TABLE chosen_runs AS FROM (VALUES (1, 'old'), (2, 'new')) AS t (report_id, name);
        CREATE TABLE speeds (comparison_id INT, on_accelerator BOOL, position INT, slowness DOUBLE);
        CREATE TABLE report_rows AS
        WITH own AS (SELECT 10e0 AS cpu_exec_micros, 100e0 AS accelerator_exec_micros, 110e0 AS exec_micros)
        SELECT report_id, own.*, COLUMNS('.*micros') AS "total_\\0" FROM own, chosen_runs;
    """)
    for row in speeds:
        db.connection.execute("INSERT INTO speeds VALUES (1, ?, ?, ?)", row)
    db.run("pages/same_machine", earlier="old", judged="new")
    return db.connection.execute(
        "SELECT * EXCLUDE (report_id) FROM report_rows ORDER BY report_id"
    ).fetchall()


def test_the_earlier_run_takes_on_the_later_ones_speeds(tmp_path):
    old, new = rescaled(tmp_path, [(False, 1, log(2)), (False, 2, 0), (True, 1, 0), (True, 2, log(3))])
    assert old == pytest.approx((5, 300, 305) * 2)
    assert new == (10, 100, 110) * 2


@pytest.mark.parametrize("speeds", [[], [(False, 2, log(2))]])
def test_without_both_speeds_nothing_changes(tmp_path, speeds):
    assert rescaled(tmp_path, speeds) == [(10, 100, 110) * 2] * 2


def test_any_run_tells_an_empty_store(tmp_path):
    assert database(tmp_path).rows("pages/any_run") == []
    assert database(tmp_path, runs=[run(1), run(2)]).rows("pages/any_run") == [{"name": "job/night1"}]
