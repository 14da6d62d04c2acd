"""Whatever ends a command, the store opens, every run is whole or absent, and the same command finishes."""

import os
import random
import shutil
import signal
import time
from collections import Counter

import pytest

from tests.support.commands import Command
from tests.support.servers import wait_until
from tests.support.stores import contents, files_of, night, nightly, nights, rows_on_disk, unlisted
from tfprof_etl import Store
from tfprof_etl.store.backend import LocalBackend
from tfprof_etl.store.layout import is_draft
from tfprof_etl.store.manifest import versions

pytestmark = pytest.mark.fleet

KILLS = int(os.environ.get("TFPROF_ETL_TEST_KILLS", "20"))
SCENES = {
    "ingest": (0.4, ["ingest", "RUNS", "-j2"]),
    "compact": (0.3, ["compact", "--grace", "0"]),
    "prune": (0.15, ["prune", "--keep", "2"]),
    "prune-whole": (0.15, ["prune", "--whole", "--run", "job/night[1357]"]),
}


@pytest.fixture
def start(tmp_path, runs):
    """A store of small segments and dead rows, whose folder holds further new and changed runs."""
    store = Store(tmp_path / "start")
    for count in (2, 4, 6, 8):
        store.ingest(nights(runs, count), jobs=1)
    nightly(store, runs, 2, "other")
    night(runs, 2, extra=1)
    store.ingest(runs)
    night(runs, 3, extra=2)
    night(runs, 4, nodes=5)
    nights(runs, 6, "third")
    return store


def assert_between(store, before, after):
    found = contents(store)
    for name in before.keys() | after.keys() | found.keys():
        assert found.get(name) in (before.get(name), after.get(name)), name
    for run in store.query("SELECT name, pruned FROM runs"):
        assert run["pruned"] == ("executions" not in found[run["name"]])
    assert not store.verify().damage


@pytest.mark.parametrize("scene", SCENES)
def test_sigkill_at_random_moments(start, runs, tmp_path, cli, store, scene):
    share, words = SCENES[scene]
    words = [runs if word == "RUNS" else word for word in words]

    def begin():
        shutil.rmtree(store.location, ignore_errors=True)
        shutil.copytree(start.location, store.location)
        return Command(tmp_path, *words, "--store", store.location).go()

    command = begin()
    assert command.finish() == 0
    before, after, seconds = contents(start), contents(store), command.seconds
    executions, untouched = rows_on_disk(store, "executions"), files_of(start.location)
    chance, stages = random.Random(scene), Counter()
    while stages.total() < round(KILLS * share):
        command = begin()
        time.sleep(chance.uniform(0, seconds))
        command.process.kill()
        if command.finish() != -signal.SIGKILL:  # it was quicker this time
            seconds = command.seconds
            continue
        if files_of(store.location) == untouched:  # it had yet to write, so this does not count
            seconds *= 1.05
            continue
        stages[versions(store._backend)[-1] - versions(start._backend)[-1]] += 1
        assert_between(store, before, after)
        assert cli(*words).exit_code == 0
        assert contents(store) == after
        assert scene == "ingest" or rows_on_disk(store, "executions") == executions
        store.compact(grace=0)
        assert not unlisted(store)
    print(f"{scene}: {stages.total()} kills; by commits done: {dict(sorted(stages.items()))}")


@pytest.mark.parametrize("scene", SCENES)
def test_stopping_just_before_and_after_each_commit_and_removal(
    start, runs, tmp_path, cli, monkeypatch, scene
):
    """Random kills seldom meet these short moments. A copy of the store is what a kill would leave."""
    words = [runs if word == "RUNS" else word for word in SCENES[scene][1]]
    before, copies = contents(start), {}

    def copy():
        if (names := frozenset(files_of(start.location))) not in copies:
            copies[names] = Store(shutil.copytree(start.location, tmp_path / f"copy{len(copies)}"))

    def watched(method):
        def call(backend, what, *more):
            matters = more != (b"",) and not any(map(is_draft, [] if more else what))
            if matters:
                copy()
            result = method(backend, what, *more)
            if matters:
                copy()
            return result

        return call

    with monkeypatch.context() as patch:
        patch.setattr(LocalBackend, "create", watched(LocalBackend.create))
        patch.setattr(LocalBackend, "delete", watched(LocalBackend.delete))
        assert cli(*words, "--store", start.location).exit_code == 0
    after = contents(start)
    assert len(copies) >= 2
    for stopped in copies.values():
        assert_between(stopped, before, after)
        assert cli(*words, "--store", stopped.location).exit_code == 0
        assert contents(stopped) == after


def test_four_ingests_at_once(store, runs, tmp_path):
    nights(nights(runs, 8), 4, "other")
    alone = Store(tmp_path / "alone")
    alone.ingest(runs)
    commands = [Command(tmp_path, "ingest", runs, "-j2", "--store", store.location) for _ in range(4)]
    assert [command.finish() for command in [command.go() for command in commands]] == [0] * 4
    assert all("12 runs in 2 series" in command.output for command in commands)
    assert contents(store) == contents(alone)
    assert not store.verify().damage


def test_every_command_at_once(start, runs, tmp_path):
    alone = Store(shutil.copytree(start.location, tmp_path / "alone"))
    alone.ingest(runs)
    expected = contents(alone)
    del expected["other/night1"]
    others = (["compact"], ["compact"], ["prune", "--whole", "--run", "other/night1"], ["verify"])
    commands = [Command(tmp_path, *words, "--store", start.location) for words in (["ingest", runs], *others)]
    codes = [command.finish() for command in [command.go() for command in commands]]
    assert codes == [0] * 5, [command.output for command in commands]
    assert contents(start) == expected
    assert not start.verify().damage


@pytest.mark.parametrize("ending", ["Ctrl-C", "SIGKILL"])
def test_busy_workers_end_with_the_driver_and_finished_runs_are_kept(store, runs, tmp_path, ending):
    command = Command(tmp_path, "ingest", nights(runs, 6), "-j1", "--store", store.location, stall=True).go()
    wait_until(lambda: versions(store._backend)[-1:] == [2], "two commits")
    assert len(command.members()) == 2
    if ending == "Ctrl-C":
        os.killpg(command.process.pid, signal.SIGINT)
        assert (command.finish(), command.output.count("\n")) == (130, 1)
    else:
        command.process.kill()
        assert command.finish() == -signal.SIGKILL
    assert len(contents(store)) == 4
    store.ingest(runs)
    assert len(contents(store)) == 6


@pytest.mark.parametrize("scene", SCENES)
def test_writes_that_fail_as_on_a_full_disk(start, runs, tmp_path, cli, store, scene):
    """A limit on file size makes writes stop short and fail. Each limit stops the command at another file."""
    words = [runs if word == "RUNS" else word for word in SCENES[scene][1]]
    before = contents(start)
    for limit in (700, 2500):
        shutil.rmtree(store.location, ignore_errors=True)
        shutil.copytree(start.location, store.location)
        command = Command(tmp_path, *words, "--store", store.location, file_limit=limit).go()
        assert (command.finish(), "cannot be written" in command.output) == (1, True), command.output
        failed = Store(shutil.copytree(store.location, tmp_path / str(limit)))
        assert cli(*words).exit_code == 0
        assert_between(failed, before, contents(store))
        assert len(contents(store)) == {"ingest": 16, "prune-whole": 6}.get(scene, 10)
