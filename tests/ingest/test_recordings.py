"""Which PyTorch traces are one run, whatever folders they lie in and in whatever order they arrive."""

import json
import os
import random
import shutil
from datetime import datetime, timedelta

import pytest

from tests.support.kineto import Trace
from tests.support.packing import compress
from tests.support.stores import contents, files_of, ingest_by_folder, statuses
from tfprof_etl import Selection, Store, readers
from tfprof_etl.discovery import headers
from tfprof_etl.discovery.files import InputFile
from tfprof_etl.ingest import driver, pool, work
from tfprof_etl.store.catalog import Acceptance
from tfprof_etl.store.commit import commit, load

pytestmark = pytest.mark.usefixtures("no_workers")

START, START_SECONDS, DAY = datetime(2026, 3, 9, 4), 1_773_028_800, 86400


@pytest.fixture(autouse=True)
def forked_workers(monkeypatch):
    monkeypatch.setattr(pool, "_can_fork", lambda: True)


@pytest.fixture
def logs(tmp_path):
    return tmp_path / "logs"


@pytest.fixture
def record(logs):
    """Writes a trace of two steps that lasts 0.2 s, from `second` after `START`."""

    def write(path, second, rank=None, world=2, *, step=1, host="pod", pid=1, op="aten::mm"):
        header = {"baseTimeNanoseconds": int((START_SECONDS + second) * 1000) * 10**6, "host_name": host}
        header |= {"distributedInfo": {"rank": rank, "world_size": world}} if rank is not None else {}
        trace = Trace(**header)
        for at in (0, 1):
            trace.annotation(f"ProfilerStep#{step + at}", 1 + at * 10**5, 10**5, process=pid)
            trace.op(op, 10 + at * 10**5, 500 + pid, process=pid)
        return trace.write(logs / f"{path}.json")

    return write


def stored(store):
    """For each run, in order, its second and its files' names."""
    rows = store.query("SELECT time, files FROM runs ORDER BY time, name")
    return [
        (
            (row["time"] - START) // timedelta(seconds=1),
            " ".join(file["name"].rpartition("/")[2].partition(".json")[0] for file in row["files"]),
        )
        for row in rows
    ]


def names(store):
    return [run["name"] for run in store.runs()]


def commits(store):
    return [run["labels"].get("commit") for run in store.runs()]


def assert_settled(store, path):
    """A further ingest opens no trace and writes nothing."""
    before, opened, real = files_of(store.location), [], InputFile.open
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(InputFile, "open", lambda file, **more: opened.append(file.name) or real(file, **more))
        result = store.ingest(path)
    assert (set(statuses(result)) - {"unchanged"}, set(opened) - {"profile-labels.json"}) == (set(), set())
    assert files_of(store.location) == before


CASES = {
    "nights of a container": ([("a", 0), ("b", DAY), ("c", 2 * DAY)], [(0, "a"), (DAY, "b"), (2 * DAY, "c")]),
    "a notebook's repeats": ([("a", 0), ("b", 0.3)], [(0, "a"), (0, "b")]),
    "cycles": (
        [("a", 0), ("b", 3000, {"step": 6}), ("c", 3010), ("d", 3020, {"step": 6})],
        [(0, "a b"), (3010, "c d")],
    ),
    "a restart from a checkpoint": ([("a", 0), ("b", 9, {"step": 6, "pid": 2})], [(0, "a"), (9, "b")]),
    "a new schedule": ([("a", 0), ("b", DAY, {"step": 6})], [(0, "a"), (DAY, "b")]),
    "repeats in containers": ([("a", 0), ("b", 1, {"host": "other"})], [(0, "a"), (1, "b")]),
    "processes without ranks": ([("a", 0), ("b", 0.1, {"pid": 2})], [(0, "a b")]),
    "two models at once": ([("a", 0), ("b", 0.1, {"pid": 2, "op": "aten::conv2d"})], [(0, "a"), (0, "b")]),
    "a sweep": ([("a", 0, 0, 1), ("b", 0.1, 0, 1, {"pid": 2})], [(0, "a"), (0, "b")]),
    "a pipeline's stages": ([("a", 0, 0), ("b", 0, 1, {"op": "aten::conv2d"})], [(0, "a b")]),
    "clocks that differ": ([("a", 0, 0), ("b", 40, 1, {"host": "other"})], [(0, "a b")]),
    "a stale rank": ([("a", 10, 0), ("b", 0, 1)], [(0, "b"), (10, "a")]),
    "a larger job's ranks": (
        [("a", 1, 0), ("b", 1, 1), ("c", 0, 2, 4), ("d", 0, 3, 4)],
        [(0, "c d"), (1, "a b")],
    ),
    "a rank is missing in the first repeat": (
        [("a", 0, 0), ("b", 20, 1, {"host": "other"}), ("c", 21, 0)],
        [(0, "a"), (20, "b c")],
    ),
    "two models of one size at once": (
        [
            ("a", 0, 0),
            ("b", 0.1, 1),
            *((n, 0.05, r, {"pid": 2, "op": "aten::sum"}) for r, n in enumerate("cd")),
        ],
        [(0, "a b"), (0, "c d")],
    ),
}


def write_case(record, arguments):
    name, *rest = arguments
    more = rest.pop() if isinstance(rest[-1], dict) else {}
    return record(f"job/{name}", *rest, **more)


@pytest.mark.parametrize("case", CASES)
def test_which_files_of_a_folder_are_one_run(store, logs, record, case):
    files, expected = CASES[case]
    for arguments in files:
        write_case(record, arguments)
    planned = store.ingest(logs, dry_run=True).runs
    assert store.ingest(logs, jobs=1).runs == planned
    assert (stored(store), {run.series for run in planned}) == (expected, {"job"})
    assert_settled(store, logs)


@pytest.mark.parametrize("case", [case for case in CASES if len(CASES[case][0]) > 2])
def test_the_order_of_arrival_does_not_matter(store, logs, record, case):
    files, expected = CASES[case]
    for arguments in random.Random(case).sample(files, len(files)):
        write_case(record, arguments)
        assert not store.ingest(logs, jobs=1).refused
    assert sorted(stored(store)) == expected


def test_ranks_whose_ends_were_not_read_get_more_leeway(store, logs, record, monkeypatch):
    monkeypatch.setattr(headers, "_SMALL_PACKED_BYTES", 0)
    for rank in (0, 1):
        compress(record(f"job/r{rank}", 10 * rank, rank))
    store.ingest(logs)
    assert stored(store) == [(0, "r0 r1")]


def test_two_jobs_whose_ranks_cannot_be_told_apart_are_refused(store, logs, record):
    record("job/old", -DAY)
    record("job/a0", 0, 0)
    store.ingest(logs)
    paths = [record("job/a1", 0.02, 1), record("job/b0", 0.01, 0, pid=2), record("job/b1", 0.03, 1, pid=2)]
    result = store.ingest(logs)
    assert [error.path for error in result.refused] == list(map(str, paths))
    assert "a1.json and b1.json are both rank 1 of 2" in result.refused[0].cause
    assert stored(store) == [(-DAY, "old"), (0, "a0")]
    (logs / "other").mkdir()
    for path in paths[1:]:
        path.rename(logs / "other" / path.name)
    assert not store.ingest(logs).refused
    assert stored(store) == [(-DAY, "old"), (0, "a0 a1"), (0, "b0 b1")]


@pytest.mark.parametrize("name", ["job/{night}", "job/trace"])
@pytest.mark.parametrize("labelled_by", ["flag", "file"])
def test_each_night_keeps_its_name_and_its_commit(store, logs, record, name, labelled_by):
    for night in range(3):
        labels = {"commit": f"c{night}"}
        path = record(name.format(night=night), night * DAY)
        if labelled_by == "file":
            path.with_name("profile-labels.json").write_text(json.dumps(labels))
        assert statuses(store.ingest(logs, labels=labels if labelled_by == "flag" else None))["new"] == 1
    store.ingest(logs, force=True, labels={"commit": "tonight", "branch": "main"})
    assert names(store) == ["job", "job/2026-03-10_04-00-00", "job/2026-03-11_04-00-00"]
    assert [run["labels"] for run in store.runs()] == [{"commit": f"c{night}"} for night in range(3)]
    assert_settled(store, logs)


def test_a_smaller_job_over_a_larger_one_leaves_it_whole(store, logs, record):
    for rank in range(4):
        record(f"job/r{rank}", 0, rank, 4)
    store.ingest(logs)
    before = contents(store)
    for rank in range(2):
        record(f"job/r{rank}", 7200, rank, 2)
        for force in (False, True):
            assert [run.name for run in store.ingest(logs, force=force).runs] == ["job/2026-03-09_06-00-00"]
    assert stored(store) == [(0, "r0 r1 r2 r3"), (7200, "r0 r1")]
    assert contents(store)["job"] == before["job"]
    assert_settled(store, logs)


def reformat(path):
    path.write_text(json.dumps(json.loads(path.read_text()), sort_keys=True))


@pytest.mark.parametrize("dropped", [False, True])
@pytest.mark.parametrize(
    "change",
    [compress, reformat, lambda path: os.utime(path, (1, 1)), lambda path: path.rename(f"{path}.json")],
    ids=["compressed", "reformatted", "touched", "renamed"],
)
def test_a_file_that_holds_the_same_recording_is_the_same_run(store, logs, record, change, dropped):
    paths = [record(f"job/{night}{rank}", night * DAY, rank) for night in (0, 1) for rank in (0, 1)]
    store.ingest(logs, labels={"commit": "old"}, jobs=1)
    if dropped:
        store.prune(Selection(until=START + timedelta(hours=1)), whole=True)
    before = contents(store)
    for path in paths:
        change(path)
    store.ingest(logs, labels={"commit": "tonight"}, jobs=1)
    assert (contents(store), set(commits(store))) == (before, {"old"})
    assert_settled(store, logs)


@pytest.mark.parametrize("name", ["job/{night}{rank}", "job/rank_{rank}/{night}"])
def test_a_moved_folder_keeps_its_runs_and_takes_new_ones(store, logs, record, tmp_path, name):
    for night in (0, 1, 2):
        for rank in (0, 1):
            record(name.format(night=night, rank=rank), night * DAY, rank)
        if night == 1:
            store.ingest(logs, jobs=1)
    moved = logs.rename(tmp_path / "moved")
    assert statuses(store.ingest(moved, jobs=1)) == {"unchanged": 2, "new": 1}
    assert names(store) == [f"job/2026-03-{day:02}_04-00-00" for day in (9, 10, 11)]
    assert_settled(store, moved)


def test_a_file_that_was_still_being_written_joins_its_run(store, logs, record):
    record("job/a", 0, 0)
    path = record("job/b", 0, 1)
    whole = path.read_bytes()
    path.write_bytes(whole[:-99])
    assert len(store.ingest(logs).refused) == 1
    path.write_bytes(whole)
    assert statuses(store.ingest(logs)) == {"replaced": 1}
    assert stored(store) == [(0, "a b")]


@pytest.mark.parametrize("left", [0, 400])
def test_a_damaged_old_night_does_not_hold_up_a_new_one(store, logs, record, left):
    path = record("job/a", 0)
    store.ingest(logs)
    os.truncate(path, left)
    record("job/b", DAY)
    assert [error.path for error in store.ingest(logs, jobs=1).refused] == [str(path)]
    assert stored(store) == [(0, "a"), (DAY, "b")]


def test_a_named_file_stands_for_its_own_run(store, logs, record):
    paths = [record(f"job/{night}{rank}", night * DAY, rank) for night in (0, 1) for rank in (0, 1)]
    store.ingest(logs, jobs=1)
    assert [run.files for run in store.ingest(paths[0], force=True).runs] == [("00.json", "01.json")]


@pytest.mark.parametrize(
    ("folder", "name"),
    [
        ("job/rank_{rank}", "job"),
        ("job-rank{rank}", "job"),
        ("job/{rank}", "job"),
        ("job/node{rank}/2026-03-09", "job/2026-03-09"),
        ("job/2026-03-09/ip-10-{rank}", "job/2026-03-09"),
        ("llama-1/2026_03_09_04_00_0{rank}", "llama-1/2026_03_09_04_00_00"),
        ("rank{rank}", "logs"),
    ],
)
@pytest.mark.parametrize("is_late", [False, True])
def test_a_folder_for_each_rank(store, logs, record, folder, name, is_late):
    for rank in (0, 1):
        path = record(f"{folder.format(rank=rank)}/r{rank}", 0, rank, host=f"ip-10-{rank}")
        if is_late:
            store.ingest(path.parent if rank else logs, labels={"commit": f"c{rank}"})
    store.ingest(logs, labels={"commit": "c0"})
    assert (names(store), commits(store), stored(store)[0][1]) == ([name], ["c0"], "r0 r1")
    assert_settled(store, logs)


def test_folders_of_other_jobs_stay_apart(store, logs, record):
    for rank, job in enumerate(("small", "large")):
        record(f"{job}/t", 0, rank)
        record(f"bench/worker4/r{rank}", 0, rank)
        record(f"gpu{rank}/t", 0, pid=rank)
    store.ingest(logs, jobs=1)
    assert sorted(names(store)) == ["bench/worker4", "gpu0", "gpu1", "large", "small"]


@pytest.mark.parametrize("below", ["", "/rank_0"])
def test_a_rank_in_a_name_stays_unless_it_is_the_traces_own(store, logs, record, below):
    for size in (8, 10):
        record(f"lora_rank{size}{below}/t", 1000 * size, 0)
    assert sorted(run.series for run in store.ingest(logs, jobs=1).runs) == ["lora_rank10", "lora_rank8"]


def test_a_refusal_tells_files_of_one_name_apart(store, logs, record):
    record("job/node0/t", 0, 0)
    paths = [record(f"job/node{node}/t", 0, 1, pid=node) for node in (1, 2)]
    assert f"{paths[0]} and {paths[1]} are both rank 1" in store.ingest(logs, jobs=1).refused[0].cause


def test_a_refused_nights_commit_does_not_reach_the_night_before(store, logs, record):
    for night in range(3):
        path = record(f"job/{night}.pt.trace", night * DAY)
        path.with_name("profile-labels.json").write_text(json.dumps({"commit": f"c{night}"}))
        if night == 1:
            os.truncate(path, 0)
        store.ingest(logs, jobs=1)
    assert commits(store) == ["c0", "c2"]


class TestStoresOfFormat2:
    @pytest.fixture(autouse=True)
    def upgrade(self, monkeypatch):
        return lambda: monkeypatch.setitem(readers.VERSIONS, "pytorch", readers.VERSIONS["pytorch"] + 1)

    @pytest.fixture
    def merged(self, store, logs, record, upgrade):
        paths = [record(f"job/{night}{rank}", night * DAY, rank) for night in range(3) for rank in (0, 1)]
        ingest_by_folder(store, logs, labels={"commit": "old"})
        accepted = Acceptance("job", None, None, None, START, "job", "known", START, None, "job")
        commit(store._backend, lambda state: state.accepted.append(accepted))
        assert names(store) == ["job"]
        upgrade()
        return paths

    @pytest.mark.parametrize("change", [lambda path: None, compress, lambda path: os.utime(path, (1, 1))])
    def test_a_merged_run_is_divided(self, store, logs, record, merged, tmp_path, change):
        for path in merged:
            change(path)
        record("job/new", 3 * DAY)
        assert statuses(store.ingest(logs, labels={"commit": "new"}, jobs=2)) == {"replaced": 3, "new": 1}
        (fresh := Store(tmp_path / "fresh")).ingest(logs, jobs=1)
        assert (contents(store), commits(store)) == (contents(fresh), ["old", "old", "old", "new"])
        [accepted] = load(store._backend).accepted
        assert (accepted.run, accepted.judged_run, accepted.note) == (*[names(store)[2]] * 2, "known")
        assert_settled(store, logs)

    @pytest.mark.parametrize("whole", [False, True])
    def test_what_was_pruned_stays_so(self, store, logs, record, merged, whole):
        store.prune(Selection(runs="job"), whole=whole)
        record("job/new", 3 * DAY)
        store.ingest(logs, jobs=1)
        pruned = [row["pruned"] for row in store.query("SELECT pruned FROM runs ORDER BY ordinal")]
        assert pruned == ([False] if whole else [True, True, True, False])
        assert store.query("SELECT count(DISTINCT run_id) AS n FROM executions").rows == [{"n": 1}]
        assert_settled(store, logs)

    @pytest.mark.parametrize("accident", [os.remove, lambda path: os.truncate(path, 400)])
    def test_it_stays_whole_if_a_file_is_gone_or_damaged(self, store, logs, record, merged, accident):
        before = contents(store)
        accident(merged[2])
        record("job/new", 3 * DAY)
        store.ingest(logs, jobs=1)
        assert (names(store), contents(store)["job"]) == (["job", "job/2026-03-12_04-00-00"], before["job"])

    def test_an_interrupted_division_changes_nothing(self, store, logs, merged, monkeypatch):
        def interrupted(*arguments, read=pool.read_here):
            summaries = (summary for summary in read(*arguments) if summary.outcomes)
            yield next(summaries)
            raise KeyboardInterrupt

        before = contents(store)
        with monkeypatch.context() as patch:
            patch.setattr(pool, "read_here", interrupted)
            patch.setattr(driver, "_SECONDS_BETWEEN_COMMITS", 0)
            with pytest.raises(KeyboardInterrupt):
                store.ingest(logs, jobs=3)
        assert contents(store) == before
        assert statuses(store.ingest(logs)) == {"replaced": 3}

    def test_a_run_that_was_written_over_stays(self, store, logs, record, upgrade):
        for rank in range(4):
            record(f"job/r{rank}", 0, rank, 4)
        ingest_by_folder(store, logs)
        upgrade()
        for rank in range(2):
            record(f"job/r{rank}", 7200, rank, 2)
        store.ingest(logs)
        assert stored(store) == [(0, "r0 r1 r2 r3"), (7200, "r0 r1")]
        assert_settled(store, logs)

    def test_a_series_for_each_rank_becomes_one(self, store, logs, record, upgrade):
        for day in (9, 10):
            for rank in (0, 1):
                record(f"job/rank{rank}/2026-03-{day:02}/r{rank}", (day - 9) * DAY, rank)
        ingest_by_folder(store, logs, labels={"commit": "old"})
        accepted = Acceptance("job/rank1", None, None, None, START, "job/rank1/2026-03-10", "known", START)
        commit(store._backend, lambda state: state.accepted.append(accepted))
        upgrade()
        store.ingest(logs, jobs=1)
        assert (names(store), commits(store)) == (["job/2026-03-09", "job/2026-03-10"], ["old", "old"])
        assert [(a.series, a.run) for a in load(store._backend).accepted] == [("job", "job/2026-03-10")]

    def test_a_series_of_one_rank_goes_on(self, store, logs, record):
        record("job/rank0/2026-03-09/t", 0, 0)
        ingest_by_folder(store, logs)
        record("job/rank0/2026-03-10/t", DAY, 0)
        assert {run.series for run in store.ingest(logs).runs} == {"job/rank0"}


def test_a_file_that_is_written_over_after_the_plan_is_left_for_the_next_ingest(
    store, logs, record, monkeypatch
):
    record("job/t", 0)
    with monkeypatch.context() as patch:
        patch.setattr(work, "fetch", lambda *a, fetch=work.fetch: record("job/t", DAY, pid=22) and fetch(*a))
        assert "changed while it was read" in store.ingest(logs).refused[0].cause
    store.ingest(logs)
    assert stored(store) == [(DAY, "t")]


def test_a_copy_of_the_folder_adds_no_run(store, logs, record, tmp_path):
    for night in (0, 1):
        record(f"job/{night}", night * DAY)
    store.ingest(logs, jobs=1)
    store.ingest(logs, shutil.copytree(logs, tmp_path / "copy"), jobs=1)
    assert stored(store) == [(0, "0"), (DAY, "1")]
