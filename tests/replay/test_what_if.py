"""Predictions, against the same job run again with the change really made."""

from itertools import pairwise

import pytest

from tests.support.gpu import COMPUTE, Ranks, training
from tests.support.kineto import Trace
from tests.support.profiles import node, profile, write
from tfprof_etl import OptionError, QueryError, Selection, Store
from tfprof_etl.derive.labels import Label
from tfprof_etl.replay.targets import parse_scale
from tfprof_etl.schema import Category, Part


def stored(tmp_path, job):
    store = Store(tmp_path / "store")
    assert not store.ingest(job.write(tmp_path / "runs/job")).refused
    return store


def predicted(store, scale):
    (estimate,) = store.what_if(scale)
    assert estimate.replayed_micros == pytest.approx(estimate.period_micros, rel=0.005)
    return estimate.predicted_micros


@pytest.mark.parametrize(
    ("ranks", "before", "changes"),
    [
        pytest.param(
            1, {},
            [
                ({"op:aten::mm": 0.5}, {"mm": 1000}),
                ({"kernel:mm_kernel": 0.001, "op:*add": 0}, {"mm": 2, "add": 0}),  # the host is next
                ({"input": 0}, {"load": 0}),
                ({"host": 0.5}, {"host": 25}),  # nearly all of it is hidden
                ({"host": 40}, {"host": 2078}),  # with the launch, 40 times 52
            ],
            id="device-bound",
        ),
        pytest.param(
            1, {"host": 900, "mm": 100},  # its sync does not bind
            [({"op:aten::mm": 0.1}, {"mm": 10}), ({"op:aten::mm": 40}, {"mm": 4000})],
            id="host-bound",
        ),
        pytest.param(
            3, {"transfer": 500},
            [({"communication": 0}, {"transfer": 0}), ({"communication": 8}, {"transfer": 4000})],
            id="overlapped",
        ),
        pytest.param(
            3, {"transfer": 500, "load": [300, 4000, 1500]},
            [
                ({"input@rank1": 0}, {"load": [300, 0, 1500]}),  # another rank is next
                ({"input@rank2": 0}, {"load": [300, 4000, 0]}),
                ({"communication": 0}, {"transfer": 0}),  # waiting is no transfer
            ],
            id="late-rank",
        ),
    ],
)  # fmt: skip
def test_a_prediction_comes_true(tmp_path, ranks, before, changes):
    store = stored(tmp_path, Ranks(ranks).run(training, **before))
    for scale, after in changes:
        truth = Ranks(ranks).run(training, **before | after).period
        assert predicted(store, scale) == pytest.approx(truth, rel=0.01), scale


def two_streams(job, mm=10_000, other=9000):
    job.op("mm", 10, mm)
    job.beside("other", other, 8)
    job.sync("cudaDeviceSynchronize")
    job.work(5000)


def prefetching(job, mm=10_000, copy=8000):
    job.wait(COMPUTE, 30)
    job.beside("Memcpy HtoD", copy, 30, "gpu_memcpy")
    job.op("mm", 10, mm)
    job.sync()


def offloading(job, mm=1000, copy=3000):
    job.op("mm", 10, mm)
    job.beside("Memcpy DtoH", copy, 30, "gpu_memcpy")
    job.work(4000)
    job.sync()
    job.work(3000)


@pytest.mark.parametrize(
    ("step", "changes"),
    [
        (two_streams, [({"op:aten::mm": 0.5}, {"mm": 5000}), ({"op:aten::other": 2}, {"other": 18_000})]),
        (prefetching, [({"compute": 0.25}, {"mm": 2500}), ({"copy": 2}, {"copy": 16_000})]),
        (offloading, [({"compute": 6}, {"mm": 6000}), ({"copy": 2}, {"copy": 6000})]),
    ],
)
def test_a_wait_for_another_stream_that_did_not_block_is_known(tmp_path, step, changes):
    store = stored(tmp_path, Ranks().run(step))
    for scale, after in changes:
        assert predicted(store, scale) == pytest.approx(Ranks().run(step, **after).period, rel=0.01), scale


@pytest.mark.parametrize("traced", [1, 2])
def test_waiting_for_a_rank_that_was_not_traced_is_no_saving(tmp_path, traced):
    job = Ranks(3).run(training, load=[300, 300, 12_000], transfer=500)
    job.traces = job.traces[:traced]
    store = stored(tmp_path, job)
    (estimate,), (advice,) = store.what_if({"communication": 0}), store.advise()
    assert estimate.predicted_micros is None
    (item,) = (item for item in advice.items if item.rule == "exposed_communication")
    assert (item.without_micros, "may be transfer or waiting" in item.finding) == (None, True)


def test_workers_that_the_loop_waits_for_set_the_pace(tmp_path):
    def step(job):
        job.work(4000, "enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__")
        job.work(4000, "log")
        job.op("mm", 10, 10)
        job.sync()

    store = stored(tmp_path, job := Ranks().run(step))
    assert predicted(store, {"host_code:log": 0}) == pytest.approx(job.period)
    assert predicted(store, {"host_code:log": 3}) == pytest.approx(job.period + 4000)
    assert predicted(store, {"input": 0}) == pytest.approx(job.period - 4000)


@pytest.mark.parametrize("glob", ["log", "train.py:log", "train.py:7:log"])
def test_a_function_is_named_with_or_without_its_file_and_line(glob):
    label = Label(Part.HOST_CODE, "train.py:log", Category.PYTHON, 7)
    assert parse_scale(f"host_code:{glob}", 0).covers(label)
    assert not parse_scale(f"host_code:{glob}s", 0).covers(label)


def test_a_hosts_name_may_hold_an_at_sign():
    assert parse_scale("input@me@node1", 0)[2:] == ("input", None, "me@node1")
    assert parse_scale("kernel:a@b@rank1", 0)[2:] == ("kernel", "a@b", "rank1")


def test_without_its_syncs_the_host_runs_beside_the_device(tmp_path):
    def step(job):
        job.op("mm", 10, 3000)
        job.sync()
        job.work(2000, "log")

    store = stored(tmp_path, Ranks().run(step))
    assert predicted(store, {"sync": 0}) == pytest.approx(3001, rel=0.01)
    assert predicted(store, {"host_code:log": 0}) == pytest.approx(3020, rel=0.01)


def test_a_loop_that_runs_ahead_gains_only_until_it_sets_the_pace(tmp_path):
    store = stored(tmp_path, Ranks().run(lambda job: job.op("mm", 1000, 3000)))
    assert predicted(store, {"compute": 0.5}) == pytest.approx(1501, rel=0.01)
    assert predicted(store, {"compute": 0.1}) == pytest.approx(1002, rel=0.01)


def test_a_device_that_is_far_behind_gains_no_more_than_the_loop_allows(tmp_path):
    job = Ranks()
    job.op("warm_up", 10, 60_000)
    store = stored(tmp_path, job.run(lambda job: job.op("mm", 1000, 3000)))
    assert predicted(store, {"op:aten::mm": 0.1}) == pytest.approx(1002, rel=0.01)


def test_the_loop_waits_for_a_thread_that_waits_for_the_device(tmp_path):
    trace = Trace()
    for step in range(5):
        at = 1000 + 10_100 * step
        trace.step(step, at, 10_100).op("aten::mm", at, 20).launch(at + 10).kernel("gemm", at + 20, 10_000)
        trace.launch(at + 50, "cudaEventSynchronize", 9_975, thread=5)
    store = Store(tmp_path / "store")
    store.ingest(trace.write(tmp_path / "job/0.pt.trace.json"))
    assert predicted(store, {"compute": 0.5}) == pytest.approx(5_100, rel=0.01)


def test_a_sync_that_outlasts_all_traced_work_is_unexplained(tmp_path):
    def step(job):
        job.op("mm", 10, 1000)
        job.free[COMPUTE] = job.free[COMPUTE] + 20_000
        job.sync()

    assert stored(tmp_path, Ranks().run(step)).critical_path()[0].unexplained_micros == pytest.approx(19_003)


def test_launches_into_a_full_queue_are_waits(tmp_path):
    """Each kernel takes 80 µs. Once the queue is full, a launch returns only as an earlier kernel ends."""
    trace, now, starts = Trace(), 1000, []
    for call in range(1600):
        starts += [now] * (call >= 1000 and call % 100 == 0)
        end = max(now + 5, 1010 + 80 * (call - 886) + 2)
        trace.launch(now, length=end - now).kernel("gemm", 1010 + 80 * call, 80)
        now = end + 1
    for step, (start, end) in enumerate(pairwise(starts)):
        trace.step(step, start, end - start).op("aten::mm", start, 0.5)
    store = Store(tmp_path / "store")
    store.ingest(trace.write(tmp_path / "job/0.pt.trace.json"))
    assert predicted(store, {"compute": 0.5}) == pytest.approx(4000, rel=0.03)


def test_a_call_that_drains_the_device_is_a_wait(tmp_path):
    def step(job):
        job.op("mm", 10, 3000)
        job.sync("cudaFree")

    assert predicted(stored(tmp_path, Ranks().run(step)), {"compute": 0.5}) == pytest.approx(1520, rel=0.01)


def test_a_rank_waits_for_gloo_without_any_event(tmp_path):
    for rank, load in enumerate((20_000, 5_000)):
        trace = Trace(distributedInfo={"rank": rank, "world_size": 2})
        for step in range(5):
            at = 1000 + 24_000 * step
            trace.step(step, at, 24_000).annotation("enumerate(DataLoader)#_Iter.__next__", at, load)
            trace.op("aten::mm", at + load, 2000).op("c10d::allreduce_", at + load + 2000, 20)
            trace.annotation("gloo:all_reduce", at + load + 2050, 21_000 - load - 100, thread=5)
            trace.op("aten::add_", at + 23_000, 1000)
        trace.write(tmp_path / f"job/{rank}.pt.trace.json")
    store = Store(tmp_path / "store")
    store.ingest(tmp_path / "job")
    assert predicted(store, {"input@rank0": 0}) == pytest.approx(9_000, rel=0.01)
    assert predicted(store, {"input@rank1": 0}) == pytest.approx(24_000, rel=0.01)


def test_a_gap_that_nothing_explains_gives_no_figure(tmp_path):
    def step(job):
        job.op("mm", 10, 1000)
        job.op("add", 10, 1000, stall=2000)
        job.sync()

    store = stored(tmp_path, Ranks().run(step))
    ((estimate,), (path,)) = store.what_if({"compute": 0.5}), store.critical_path()
    assert estimate.predicted_micros is None
    assert estimate.replayed_micros == pytest.approx(estimate.period_micros - 1971, abs=5)
    assert "does not show why" in estimate.notes[0]
    assert path.unexplained_micros == pytest.approx(1971, abs=5)
    assert path.idle_gaps[0]["waited_for_part"] is None


def test_runs_without_events_say_why(tmp_path):
    store = stored(tmp_path, Ranks().run(training))
    store.ingest(write(tmp_path / "old/profile_1", profile(node("a", micros=[5]))))
    store.prune(Selection(series="job"))
    notes = {one.series: (one.predicted_micros, one.notes[0]) for one in store.what_if({"compute": 0})}
    assert notes == {
        "job": (None, "There is no estimate, since its events were pruned."),
        "old": (None, "There is no estimate, since its format records no threads or launches."),
    }
    assert [path.parts for path in store.critical_path()] == [None, None]


def test_a_mean_names_only_the_runs_that_it_is_of(store, tmp_path):
    for night in (1, 2):
        job = Ranks()
        job.now = job.now + night * 86_400e6
        job.run(training).write(tmp_path / f"runs/job/2026-01-0{night}")
    store.ingest(tmp_path / "runs", jobs=1)
    store.prune(Selection(runs=["*01-02"]))
    every = Selection(all=True)
    for (result,) in (store.what_if({"compute": 0}, every), store.critical_path(every)):
        assert result.runs == ["job/2026-01-01"]
        assert any(note.startswith("job/2026-01-02: There is no") for note in result.notes)


def test_a_run_past_the_limit_is_not_replayed(tmp_path, monkeypatch):
    monkeypatch.setattr("tfprof_etl.analysis.replay.MAX_REPLAYED_SLICES", 100)
    (estimate,) = stored(tmp_path, Ranks().run(training)).what_if({"compute": 0})
    assert (estimate.predicted_micros, "over 100 slices" in estimate.notes[0]) == (None, True)


def test_a_wrong_target_is_an_error(tmp_path):
    store = stored(tmp_path, Ranks().run(training))
    for scale, error, words in [
        ({}, OptionError, "say what to change"),
        ({"gpu": 1}, OptionError, "choose from compute"),
        ({"op": 1}, OptionError, "needs a name"),
        ({"input@": 1}, OptionError, "needs a host"),
        ({"input": -1}, OptionError, "needs a factor"),
        ({"input": float("nan")}, OptionError, "needs a factor"),
        ({"input": "2"}, OptionError, "needs a factor"),
        ({"input@rank9": 1}, QueryError, "there are: rank0"),
        ({"layer:nothing": 1}, QueryError, "matches nothing; `tfprof-etl report --view layer`"),
        ({"convs": 1}, OptionError, "as in layer:convs or op:convs"),
    ]:
        with pytest.raises(error, match=words):
            store.what_if(scale)
    assert "Nothing in the trace is copy." in store.what_if({"copy": 0})[0].notes


def test_a_list_of_layers_takes_in_its_items(tmp_path):
    def step(job):
        for name in ("convs.0", "convs.1", "convs_out"):
            start = job.now
            job.op("mm", 10, 1000)
            job.event("python_function", f"nn.Module: {name}", start)
            job.work(1)
        job.sync()

    store = stored(tmp_path, job := Ranks().run(step))
    assert predicted(store, {"layer:convs": 0.5}) == pytest.approx(job.period - 1000, abs=2)


def test_a_layer_takes_in_those_below_it(tmp_path):
    def step(job):
        start = job.now
        for name, micros in (("Block_0", 1000), ("Block_1", 3000)):
            inner = job.now
            job.op("mm", 10, micros)
            job.event("python_function", f"nn.Module: {name}", inner)
            job.work(1)
        job.event("python_function", "nn.Module: Net_0", start)
        job.sync()

    store = stored(tmp_path, job := Ranks().run(step))
    assert predicted(store, {"layer:Block_1": 0.5}) == pytest.approx(job.period - 1500, abs=2)
    assert predicted(store, {"layer:Net_0": 0.5}) == pytest.approx(job.period - 2000, abs=2)
