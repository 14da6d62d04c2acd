import gc
import math
import multiprocessing
import os
import signal
import subprocess
import sys

import pytest

from tests.support.profiles import write
from tests.support.stores import contents, nights, statuses
from tfprof_etl import Store
from tfprof_etl.discovery.files import InputFile, Kind
from tfprof_etl.ingest import machine, pool, work
from tfprof_etl.ingest.batches import Batches
from tfprof_etl.ingest.summary import Summary
from tfprof_etl.ingest.task import Task
from tfprof_etl.store.layout import LOG_FOLDER, claim_name, new_name
from tfprof_etl.store.parquet import write_segment


@pytest.fixture
def runs(tmp_path):
    return nights(tmp_path / "runs", 6)


@pytest.fixture
def on_night3(monkeypatch):
    """Has a worker do something when it comes to one run. Forked workers inherit the patch."""
    if sys.platform != "linux":
        pytest.skip("workers are forked on Linux alone")

    def arrange(action):
        read = work._Batch._read

        def patched(batch, task, lost):
            if task.name == "job/night3":
                action()
            return read(batch, task, lost)

        monkeypatch.setattr(work._Batch, "_read", patched)
        monkeypatch.setattr(pool, "_can_fork", lambda: True)

    return arrange


def die():
    assert multiprocessing.parent_process(), "the driver reads"
    os.kill(os.getpid(), signal.SIGKILL)


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_run_that_kills_its_worker_is_refused_and_the_rest_are_stored(store, runs, on_night3, jobs):
    on_night3(die)
    result = store.ingest(runs, jobs=jobs)
    [refusal] = result.refused
    assert (refusal.path, "out of memory" in refusal.cause) == (str(runs / "job/night3"), True)
    assert len(contents(store)) == 5
    assert not multiprocessing.active_children()


def test_a_worker_that_is_killed_once_costs_a_retry(store, runs, on_night3, tmp_path):
    def die_once():
        if not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            die()

    on_night3(die_once)
    result = store.ingest(runs, jobs=2)
    assert ((tmp_path / "died").exists(), statuses(result), result.refused) == (True, {"new": 6}, [])


class Panic(BaseException):
    pass


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (MemoryError(), "not enough memory"),
        (IndexError("far"), "IndexError: far"),
        (Panic("oh"), "Panic: oh"),
    ],
)
def test_an_exception_in_a_reader_refuses_that_run(store, runs, on_night3, error, cause):
    def fail():
        raise error

    on_night3(fail)
    result = store.ingest(runs, jobs=1)
    assert [(e.path, cause in e.cause) for e in result.refused] == [(str(runs / "job/night3"), True)]
    assert statuses(result) == {"new": 5}


def test_a_batch_too_large_to_write_is_written_in_halves(store, runs, on_night3, monkeypatch):
    write_segment = work.write_segment

    def at_most_two(backend, name, tables):
        if len(tables["steps"]) > 2:
            raise MemoryError
        return write_segment(backend, name, tables)

    on_night3(lambda: None)
    monkeypatch.setattr(work, "write_segment", at_most_two)
    assert statuses(store.ingest(runs, jobs=1)) == {"new": 6}


def test_a_file_that_is_still_being_written_keeps_its_claim(store, monkeypatch):
    """A second Ctrl-C ends the wait for it, and a file without a claim would look like a lost commit."""

    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("tfprof_etl.store.parquet.write_pieces", interrupt)
    monkeypatch.setattr("tfprof_etl.store.parquet.ThreadPoolExecutor.shutdown", interrupt)
    name = new_name()
    with pytest.raises(KeyboardInterrupt):
        write_segment(store._backend, name, {"slices": []})
    assert store._backend.names(LOG_FOLDER) == [claim_name(name)]


def test_progress_moves_run_by_run(store, runs):
    seen = []
    store.ingest(runs, jobs=1, progress=lambda *counts: seen.append(counts))
    assert list(dict.fromkeys(seen)) == [(done, 6) for done in range(7)]


def test_a_script_with_threads_and_no_main_guard_runs_once(store, runs, tmp_path):
    script = f"""
import threading, tfprof_etl
print("started")
threading.Thread(target=threading.Event().wait, daemon=True).start()
tfprof_etl.Store({store.location!r}).ingest({str(runs)!r}, jobs=2)
"""
    path = write(tmp_path / "script.py", script.encode())
    done = subprocess.run([sys.executable, "-W", "error", path], capture_output=True, text=True)
    assert (done.stdout, done.stderr, done.returncode) == ("started\n", "", 0)
    Store(tmp_path / "forked").ingest(runs)
    assert contents(store) == contents(Store(tmp_path / "forked"))


def tasks_of(*megabytes):
    files = [InputFile("profile_1", size << 20, kind=Kind.PROFILE) for size in megabytes]
    return [Task(str(at), str(at), str(at), (file,), {}, None, None) for at, file in enumerate(files)]


@pytest.mark.parametrize(
    ("megabytes", "memory", "at_once"), [(200, 64e9, 4), (200, 11e9, 2), (200, 1e6, 1), (1, 1e9, 4)]
)
def test_as_many_batches_run_as_fit_in_memory(megabytes, memory, at_once):
    batches = Batches(tasks_of(*[megabytes] * 4), set(), None, None)
    batches.divide(4, memory)
    assert len(list(iter(lambda: batches.take(memory), None))) == at_once


def test_a_last_try_runs_by_itself():
    batches = Batches(tasks_of(1, 1), set(), None, None)
    batches.divide(2)
    first, second = batches.take(), batches.take()
    assert not list(batches.lose(first, "lost"))
    assert batches.take() is None
    batches.finish(second, Summary([]))
    assert batches.take().tasks == first.tasks


@pytest.mark.parametrize(
    ("files", "memory", "cores"),
    [
        ({"proc/self/cgroup": "0::/\n"}, 8_192_000, 64),
        (
            {
                "proc/self/cgroup": "0::/pod/job\n",
                "sys/fs/cgroup/pod/job/memory.max": "max",
                "sys/fs/cgroup/pod/job/cpu.max": "max 100000",
                "sys/fs/cgroup/pod/cpu.max": "250000 100000",
                "sys/fs/cgroup/pod/memory.max": "5000",
                "sys/fs/cgroup/pod/memory.current": "3000",
                "sys/fs/cgroup/pod/memory.stat": "anon 2000\ninactive_file 500\n",
            },
            2500,
            3,
        ),
        (
            {
                "proc/self/cgroup": "4:memory:/docker/1f\n3:cpu,cpuacct:/docker/1f\n",
                "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us": "200000",
                "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": "100000",
                "sys/fs/cgroup/memory/memory.limit_in_bytes": "7000",
                "sys/fs/cgroup/memory/memory.usage_in_bytes": "1000",
                "sys/fs/cgroup/memory/memory.stat": "total_inactive_file 1\n",
            },
            6001,
            2,
        ),
    ],
    ids=["no limit", "cgroup 2", "cgroup 1"],
)
def test_a_containers_limits_count(tmp_path, monkeypatch, files, memory, cores):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    for name, text in ({"proc/meminfo": "MemTotal: 9000 kB\nMemAvailable: 8000 kB\n"} | files).items():
        write(tmp_path / name, text.encode())
    assert (machine.free_memory(tmp_path), machine.cores(tmp_path)) == (memory, cores)


def test_without_proc_there_is_still_a_figure(tmp_path):
    assert 0 < machine.free_memory(tmp_path) < math.inf


class Connection:
    """Garbage that cannot be collected in another process."""

    def __init__(self):
        self.itself, self.owner = self, os.getpid()

    def __del__(self):
        if os.getpid() != self.owner:
            os._exit(1)


def test_a_worker_leaves_the_callers_garbage_alone(store, runs, on_night3):
    on_night3(gc.collect)
    gc.disable()
    try:
        Connection()
        assert store.ingest(runs, jobs=2).refused == []
    finally:
        gc.enable()
