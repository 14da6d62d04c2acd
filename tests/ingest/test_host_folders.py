"""Hosts that name their folders by their own clocks."""

import shutil
from dataclasses import replace
from datetime import datetime, timedelta

import pytest

from tests.support.packing import archive
from tests.support.profiles import write
from tests.support.stores import files_of, ingest_by_folder, statuses
from tests.support.xplane import MICROSECOND, SpaceBuilder
from tfprof_etl import Selection
from tfprof_etl.discovery import grouping
from tfprof_etl.ingest import driver
from tfprof_etl.store.catalog import Acceptance
from tfprof_etl.store.commit import commit, load

pytestmark = pytest.mark.usefixtures("no_workers")

START = datetime(2026, 3, 9, 4)


@pytest.fixture
def logs(tmp_path):
    return tmp_path / "logs"


@pytest.fixture
def capture(logs):
    """Writes a host's file, some seconds after `START`, and returns its folder."""

    def record(second, host, job="job", folder="plugins/profile/%Y_%m_%d_%H_%M_%S"):
        space = SpaceBuilder(host)
        thread = space.host.line("main")
        thread.step(1, 0, 10**6 * MICROSECOND)
        thread.event("dense/MatMul:MatMul", MICROSECOND, (second + 100) * MICROSECOND)
        path = logs / job / f"{START + timedelta(seconds=second):{folder}}"
        space.write(path / f"{host}.xplane.pb")
        return path

    return record


def stored(store):
    """For each run, in order, the second in its name and its hosts. No file may count twice."""
    rows = store.query(
        "SELECT runs.time, list(host ORDER BY host) AS hosts FROM runs JOIN executions USING (run_id) "
        "GROUP BY runs.name, runs.time ORDER BY runs.time, runs.name"
    )
    return [(int((row["time"] - START).total_seconds()), "".join(row["hosts"])) for row in rows]


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ([(0, "a"), (2, "b"), (86400, "b"), (86401, "a")], [(0, "ab"), (86400, "ab")]),
        ([(0, "a"), (0, "b"), (4, "c"), (8, "d")], [(0, "abcd")]),
        ([(0, "a"), (6, "b")], [(0, "a"), (6, "b")]),
        ([(0, "a"), (2, "a"), (4, "a")], [(0, "a"), (2, "a"), (4, "a")]),
        ([(0, "a"), (2, "b"), (10, "a"), (11, "b")], [(0, "ab"), (10, "ab")]),
        ([(2, "b"), (10, "a"), (12, "b")], [(2, "b"), (10, "ab")]),
        ([(0, "a", "one"), (2, "b", "other")], [(0, "a"), (2, "b")]),
        ([(71999, "a", "job", "%F/%H-%M-%S"), (72001, "b", "job", "%F/%H-%M-%S")], [(71999, "ab")]),
        ([(0, "a", "job", "%F-%H%M%S-lr1"), (2, "b", "job", "%F-%H%M%S-lr2")], [(0, "a"), (2, "b")]),
    ],
)
def test_which_folders_are_one_run(store, logs, capture, written, expected):
    for arguments in written:
        capture(*arguments)
    assert len(store.ingest(logs, dry_run=True).runs) == len(expected)
    store.ingest(logs, jobs=1)
    assert stored(store) == expected
    again = store.ingest(logs)
    assert (statuses(again), again.bytes_read, again.notes) == ({"unchanged": len(expected)}, 0, [])


def test_other_commits_are_other_jobs(store, logs, capture):
    for second, host in enumerate("ab"):
        write(capture(second, host) / "profile-labels.json", b'{"commit": "%d"}' % second)
    store.ingest(logs)
    assert stored(store) == [(0, "a"), (1, "b")]


@pytest.mark.parametrize("second", [3, -3])
@pytest.mark.parametrize("asked", ["all", "folder", "file"])
def test_a_late_host_joins_the_stored_run(store, logs, capture, second, asked):
    capture(0, "a")
    store.ingest(logs, labels={"commit": "first"})
    folder = capture(second, "b")
    write(folder / "profile-labels.json", b'{"rack": "7"}')
    path = {"all": logs, "folder": folder, "file": folder / "b.xplane.pb"}[asked]
    assert statuses(store.ingest(path, labels={"commit": "later"})) == {"replaced": 1}
    assert stored(store) == [(0, "ab")]
    assert [run["labels"] for run in store.runs()] == [{"commit": "first", "rack": "7"}]
    assert statuses(store.ingest(path)) == statuses(store.ingest(logs)) == {"unchanged": 1}


def test_a_repeat_does_not_bring_in_its_neighbour(store, capture):
    store.ingest(capture(0, "a"))
    assert statuses(store.ingest(capture(5, "a"))) == {"new": 1}


@pytest.mark.parametrize("gone", [0, 1])
def test_a_lost_folder_neither_shrinks_nor_doubles_the_run(store, logs, capture, gone):
    folders = [capture(0, "a"), capture(2, "b")]
    store.ingest(logs)
    shutil.rmtree(folders[gone])
    assert "has lost" in store.ingest(logs).notes[0]
    assert stored(store) == [(0, "ab")]
    capture(4, "c")
    store.ingest(logs)
    assert stored(store) == [(0, "ab"), (4, "c")]


@pytest.mark.parametrize("force", [False, True])
@pytest.mark.parametrize("left", [0, -9])
def test_a_damaged_host_leaves_the_run_as_stored(store, logs, capture, force, left):
    capture(0, "a")
    path = capture(2, "b") / "b.xplane.pb"
    store.ingest(logs)
    path.write_bytes(path.read_bytes()[:left])
    assert [error.path for error in store.ingest(logs, force=force).refused] == [str(path)]
    assert stored(store) == [(0, "ab")]


def test_moved_or_packed_it_is_the_same_run(store, logs, capture, tmp_path):
    capture(2, "b")
    store.ingest(logs)
    capture(0, "a")
    store.ingest(logs)
    packed = write(tmp_path / "logs.zip", archive(".zip", files_of(logs)))
    for path in (logs.rename(tmp_path / "moved"), packed):
        assert statuses(store.ingest(path)) == {"unchanged": 1}
    assert stored(store) == [(2, "ab")]


def test_a_pruned_run_stays_out(store, logs, capture):
    capture(0, "a")
    second = capture(2, "b")
    capture(86400, "a")
    store.ingest(logs)
    store.prune(Selection(until=datetime(2026, 3, 9, 12)), whole=True)
    for path in (logs, second):
        assert "1 run that `prune` removed stays out" in store.ingest(path).notes[0]
    assert stored(store) == [(86400, "a")]


def test_hosts_that_were_stored_apart_are_joined(store, logs, capture):
    capture(0, "a")
    capture(2, "b")
    ingest_by_folder(store, logs)
    first, second = (run["name"] for run in store.runs())
    store.relabel(Selection(runs=[second]), {"rack": "7"})
    accepted = Acceptance("job", None, None, None, START + timedelta(seconds=2), second, "known", START)
    commit(store._backend, lambda state: state.accepted.append(accepted))

    assert statuses(store.ingest(logs, labels={"commit": "tonight"})) == {"replaced": 1}
    assert stored(store) == [(0, "ab")]
    assert [run["labels"] for run in store.runs()] == [{"rack": "7"}]
    assert [(a.run, a.since) for a in load(store._backend).accepted] == [(first, START)]
    assert store.ingest(logs).notes == []


def test_a_stored_host_whose_file_is_damaged_is_not_dropped(store, logs, capture):
    capture(0, "a")
    path = capture(2, "b") / "b.xplane.pb"
    ingest_by_folder(store, logs)
    path.write_bytes(path.read_bytes()[:-9])
    assert store.ingest(logs, force=True).refused
    assert stored(store) == [(0, "a"), (2, "b")]


def test_repeats_that_were_stored_as_hosts_are_divided(store, logs, capture, monkeypatch):
    for second, host in ((0, "a"), (20, "b"), (40, "c")):
        capture(second, host)
    with monkeypatch.context() as patch:
        patch.setattr(grouping, "CLOCK_ERROR", 30 * 10**6)
        store.ingest(logs, labels={"commit": "old"})
    assert stored(store) == [(0, "abc")]
    commit(store._backend, lambda s: s.runs.update({n: replace(r, headers=None) for n, r in s.runs.items()}))
    store.ingest(logs, labels={"commit": "tonight"})
    assert [(run["name"], run["labels"]) for run in store.runs()] == [
        (f"job/2026_03_09_04_00_{second:02}", {"commit": "old"}) for second in (0, 20, 40)
    ]
    assert stored(store) == [(0, "a"), (20, "b"), (40, "c")]


def timed(path, host, start, length=1.0, op="dense/MatMul:MatMul"):
    """A host's file with a clock. Times are seconds."""
    space, base = SpaceBuilder(host), 1_773_028_800 * 10**9
    times = {"profile_start_time": start, "profile_stop_time": start + length}
    space.plane("Task Environment", **{key: base + int(time * 1e9) for key, time in times.items()})
    thread = space.host.line("main")
    thread.step(1, 0, 10**6 * MICROSECOND)
    thread.event(op, MICROSECOND, MICROSECOND)
    space.write(path.with_name(f"{path.name}.xplane.pb"))


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ([("04_00_00/a", "a", 0, 90), ("04_01_50/b", "b", 5, 90)], ["ab"]),
        ([("04_00_00/a", "a", 0), ("04_00_02/b", "b", 2.5)], ["ab"]),
        ([("04_00_00/a", "a", 0), ("04_00_04/b", "b", 4)], ["a", "b"]),
        ([("04_00_00/a", "a", 0, 30), ("04_00_01/b", "b", 1, 30, "conv/Conv2D:Conv2D")], ["a", "b"]),
        ([("04_00_00/a", "a", 0), ("04_00_00/b", "b", 20, 1, "conv/Conv2D:Conv2D")], ["ab"]),
        ([("04_00_00/a", "a", 0), ("04_00_00/b", "b", 7200)], ["a", "b"]),
        ([("04_00_00/a", "a", 0), ("04_00_00/a_process2", "a", 1.5)], ["a", "a"]),
        ([("04_00_00/a", "a", 0), ("04_00_00/a_process2", "a", 0.5)], ["aa_process2"]),
        ([("04_00_00/a", "a", 0), ("04_00_00/a.part2", "a", 3000)], ["a"]),
        ([("04_00_00/a", "a", 3000), ("04_00_00/a.part2", "a", 0)], ["a", "a"]),
        (
            [(f"04_00_00/{h}{more}", h, start) for h in "ab" for more, start in (("", 0), ("_process2", 20))],
            ["ab", "ab"],
        ),
    ],
    ids=[
        "slow to write", "clocks differ a little", "a repeat", "another model", "one capture's folder",
        "a stale host", "a restart", "two processes", "a later stretch", "a stale stretch", "two restart",
    ],
)  # fmt: skip
def test_clocks_and_ops_say_which_hosts_are_one_run(store, logs, files, expected):
    for path, *more in files:
        timed(logs / f"job/plugins/profile/2026_03_09_{path}", *more)
    store.ingest(logs, jobs=1)
    rows = store.query(
        "SELECT list_sort(list(DISTINCT host)) AS hosts, any_value(series) AS series "
        "FROM runs JOIN executions USING (run_id) GROUP BY ordinal ORDER BY ordinal"
    )
    assert [("".join(row["hosts"]), row["series"]) for row in rows] == [(one, "job") for one in expected]


def test_a_file_without_a_clock_does_not_join_two_recordings(store, logs, capture):
    for host, start in (("a", 0), ("b", 7200)):
        timed(logs / "job/fixed" / host, host, start)
    capture(0, "c", folder="fixed")
    assert [len(run.files) for run in store.ingest(logs, jobs=1).runs] == [2, 1]


def test_a_folder_for_each_worker(store, logs):
    for worker in (0, 1):
        timed(
            logs / f"job/worker{worker}/plugins/profile/2026_03_09_04_00_0{worker}/h{worker}", f"h{worker}", 0
        )
        assert len(store.ingest(logs).runs) == 1
    assert [(run["name"], run["series"]) for run in store.runs()] == [("job/2026_03_09_04_00_00", "job")]


def test_a_trace_without_a_clock_that_is_written_over_stays(store, logs, capture):
    for second in (0, 7):
        capture(second, "a", folder="fixed")
        assert statuses(store.ingest(logs)) == {"new": 1}
    assert [run["series"] for run in store.runs()] == ["job/fixed"] * 2


def test_two_ingests_at_once_do_not_count_a_host_twice(store, logs, capture, monkeypatch):
    capture(0, "a")
    second, make_plan = capture(2, "b"), driver.make_plan

    def overtaken(*arguments):
        plan = make_plan(*arguments)
        monkeypatch.undo()
        store.ingest(logs)
        return plan

    capture(86400, "a")
    monkeypatch.setattr(driver, "make_plan", overtaken)
    assert "another ingest" in store.ingest(second).notes[0]
    assert stored(store) == [(0, "ab"), (86400, "a")]
