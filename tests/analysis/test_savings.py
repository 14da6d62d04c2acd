"""Advice on traces that can be replayed, against the same job run again with the fix really made."""

import subprocess
import sys

import numpy as np
import pytest

from tests.support.gpu import Ranks, training
from tests.support.kineto import Trace
from tfprof_etl import Selection


@pytest.fixture
def advice_on(store, tmp_path):
    def ask(*traces):
        for rank, trace in enumerate(traces):
            trace.write(tmp_path / f"job/rank{rank}.pt.trace.json")
        assert not store.ingest(tmp_path / "job", jobs=1).refused
        (advice,) = store.advise()
        return advice

    return ask


def item(advice, rule):
    (found,) = (item for item in advice.items if item.rule == rule)
    return found


def test_a_saving_comes_true_and_what_if_gives_the_same(advice_on, store, cli):
    advice = advice_on(*Ranks().run(training, load=6000).traces)
    found = advice.items[0]
    assert (found.rule, found.severity) == ("input_wait", "warning")
    assert found.without_micros == pytest.approx(Ranks().run(training, load=0).period, rel=0.005)
    assert found.without_micros + found.saved_micros == pytest.approx(advice.period_micros)
    (estimate,) = store.what_if(dict.fromkeys(found.target, found.factor))
    assert estimate.predicted_micros == pytest.approx(found.without_micros)
    assert "Replayed without that, a step takes 8.67 ms: 6.00 ms less." in " ".join(
        cli("advise").stdout.split()
    )


def test_where_steps_vary_a_saving_can_exceed_the_typical_steps_loss_and_still_come_true(advice_on):
    def job(factor):
        """The slowest step is so only by its input."""
        loads = iter([(2000, 6000), (2000, 8000), (9000, 2000), (2000, 8000), (2000, 6000)] * 2)

        def step(job):
            load, work = next(loads)
            job.work(load * factor + 1, "enumerate(DataLoader)#_Iter.__next__")
            job.op("mm", 50, work)
            job.sync()

        return Ranks().run(step, steps=10)

    advice = advice_on(*job(1).traces)
    found = item(advice, "input_wait")
    assert found.saved_micros > 1.1 * found.share * advice.period_micros
    periods = np.sort(np.diff(np.ravel(job(0).starts)))
    assert found.without_micros == pytest.approx(periods[2:-2].mean(), rel=0.01)


def test_a_large_loss_whose_fix_gains_nothing_is_no_warning(advice_on):
    def step(job):
        """The host needs the whole step, whatever the transfer takes."""
        job.op("mm", 50, 1000)
        job.all_reduce(6000)
        job.work(9000, "log")
        job.op("add", 50, 100)
        job.sync()

    advice = advice_on(*Ranks(2).run(step).traces)
    transfer, code = item(advice, "exposed_communication"), item(advice, "host_code")
    assert (transfer.severity, transfer.saved_micros) == ("info", pytest.approx(0, abs=1))
    assert transfer.share > code.share
    assert advice.items[0] == code


def test_the_runs_that_can_be_replayed_stand_for_all_only_if_they_are_alike(store, tmp_path):
    for night, load in enumerate((6000, 4000, 8000), 1):
        job = Ranks()
        job.now = job.now + night * 86_400e6
        job.run(training, load=load).write(tmp_path / f"runs/job/2026-01-0{night}")
    store.ingest(tmp_path / "runs", jobs=1)
    assert store.advise(Selection(all=True))[0].items[0].saved_micros == pytest.approx(6000, rel=0.005)
    store.prune(Selection(runs=["*01-01"]))
    (advice,) = store.advise(Selection(all=True))
    assert advice.items[0].saved_micros == pytest.approx(6000, rel=0.005)
    assert "The savings leave out one run or more, since its events were pruned." in advice.notes
    store.prune(Selection(runs=["*01-02"]))
    (advice,) = store.advise(Selection(all=True))
    assert advice.items[0].saved_micros is None
    assert any(note.startswith("No saving is estimated: the runs differ") for note in advice.notes)


@pytest.mark.parametrize(
    ("slow", "said"),
    [
        ({"load": [300, 5300, 300]}, "5.00 ms longer than its peers in input."),
        ({"mm": [2000, 3000, 2000]}, "4.00 ms longer than its peers in compute."),
    ],
)
def test_a_late_rank_has_a_longer_part(advice_on, slow, said):
    found = item(advice_on(*Ranks(3).run(training, transfer=500, **slow).traces), "straggler")
    assert "rank1 gpu:0 causes 100%" in found.finding
    assert found.finding.endswith(said)
    assert found.without_micros == pytest.approx(Ranks(3).run(training, transfer=500).period, rel=0.005)


def test_a_rank_that_enters_the_step_late_gets_no_saving(advice_on):
    job = Ranks(2)
    job.work([0, 7000])
    found = item(advice_on(*job.run(training, steps=1, transfer=500).traces), "straggler")
    assert found.finding.endswith("It enters the step 7.00 ms late.")
    assert (found.target, found.without_micros) == (None, None)


def test_a_rank_that_is_only_out_of_phase_is_not_called_slow(advice_on):
    def step(job):
        job.op("mm", 9000, 100)
        job.all_reduce(100)

    job = Ranks(2)
    job.work([0, 3000])
    found = item(advice_on(*job.run(step).traces), "straggler")
    assert (found.severity, found.target) == ("info", None)
    assert "3.00 ms after the first rank" in found.finding


def pipeline(work, transfers, batches=3):
    """One step of forward passes. Stage n computes for `work[n]`, and takes `transfers[n]` to send on."""
    traces = [Trace(distributedInfo={"rank": n, "world_size": len(work)}) for n in range(len(work))]
    free, kernels = [1100] * len(work), [[] for _ in work]
    for _ in range(batches):
        for stage, micros in enumerate(work):
            kernels[stage].append(("gemm", free[stage], micros))
            free[stage] += micros + 1
            if stage < len(transfers):
                end = max(free[stage : stage + 2]) + transfers[stage]
                for side, name in ((stage, "send"), (stage + 1, "recv")):
                    kernels[side].append((name, free[side], end - free[side]))
                    free[side] = end + 1
    end = max(free) + 50
    for trace, own, since in zip(traces, kernels, free, strict=True):
        for at, (name, start, length) in enumerate([*own, ("allreduce", since, end - since)]):
            facts = {} if name == "gemm" else {"Collective name": name}
            trace.op("aten::mm", 1070 + 2 * at, 2).launch(1070 + 2 * at)
            trace.kernel("ncclKernel" if facts else name, start, length, **facts)
        trace.launch(1099, "cudaDeviceSynchronize", end + 3 - 1099).step(0, 1069, end + 4 - 1069)
    return traces


def test_a_bubble_is_not_slow_communication(advice_on):
    advice = advice_on(*pipeline([3000] * 4, [20] * 3))
    found = item(advice, "pipeline_bubble")
    assert found.finding.endswith("No stage is much slower than the others.")
    assert (found.share, found.without_micros) == (pytest.approx(0.25, abs=0.01), None)
    assert "25% is waiting for other stages" in advice.passed["exposed_communication"]


def test_a_slow_link_is_not_a_bubble(advice_on):
    advice = advice_on(*pipeline([300] * 2, [5000]))
    assert "pipeline_bubble" in advice.passed
    assert item(advice, "exposed_communication").severity == "warning"


def test_the_slowest_stage_is_named_with_the_saving_of_evening_it_out(advice_on):
    advice = advice_on(*pipeline([3000, 3000, 5000, 3000], [20] * 3))
    assert item(advice, "pipeline_bubble").finding.endswith("The slowest stage is rank2 gpu:0.")
    assert item(advice, "straggler").saved_micros == pytest.approx(6000, rel=0.02)


def test_one_traced_stage_cannot_tell_a_bubble(advice_on):
    advice = advice_on(pipeline([3000] * 4, [20] * 3)[3])
    assert "trace every rank" in advice.unchecked["pipeline_bubble"]
    assert "may be transfer or waiting" in item(advice, "exposed_communication").finding


def test_a_healthy_job_is_not_replayed(advice_on, store):
    assert not any(item.target for item in advice_on(*Ranks(2).run(training, transfer=100).traces).items)
    program = "import sys, tfprof_etl; tfprof_etl.Store(sys.argv[1]).advise(); print('scipy' in sys.modules)"
    words = [sys.executable, "-c", program, store.location]
    assert subprocess.run(words, capture_output=True, text=True, check=True).stdout.strip() == "False"
