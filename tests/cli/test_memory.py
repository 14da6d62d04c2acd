import csv
import io
import json

import pytest
from click.testing import CliRunner

from tests.support.kineto import Trace
from tests.support.snapshots import BACKWARD, FORWARD, training
from tfprof_etl import OptionError, Store
from tfprof_etl.cli import main


def pool_of(tmp_path, job, newest=None, **options):
    store = Store(tmp_path / "store")
    store.ingest(job.write(tmp_path / "job/dump.pickle", newest))
    (pool,) = store.memory(**options)[0].pools
    return pool


def sizes(rows):
    return {row["name"]: row["bytes"] for row in rows}


def said(tmp_path, *words):
    result = CliRunner().invoke(main, ["memory", "--store", str(tmp_path / "store"), *words])
    assert result.exit_code == 0, result.output
    return result.stdout


KINDS = {"activations": 440, "optimizer state": 200, "temporaries": 160, "gradients": 100, "weights": 100}


def test_the_holders_add_up_to_the_peak_in_every_format(tmp_path):
    pool = pool_of(tmp_path, training(), capacity=10_000)
    assert (pool["peak_bytes"], sizes(pool["kinds"])) == (1000, KINDS)
    assert sizes(pool["lines"])["model.py:12:forward"] == sizes(pool["ops"])["aten::linear"] == 440
    assert (pool["reserved_bytes"], pool["room_bytes"], pool["growth_bytes"]) == (10_000, 9000, 0)
    assert pool["double_batch_bytes"] == 400 + 150 * 8
    assert pool["batch_factor"] == pytest.approx((9000 - 400) / 600)

    assert json.loads(said(tmp_path, "--capacity", "10kB", "--format", "json"))["memory"][0]["pools"] == [
        pool
    ]
    rows = list(csv.DictReader(io.StringIO(said(tmp_path, "--format", "csv"))))
    for by in ("kind", "layer", "op", "line"):
        assert sum(int(row["bytes"]) for row in rows if row["by"] == by) == 1000
    assert "Estimate: twice the batch would peak at 1.60 kB" in said(tmp_path, "--format", "markdown")


@pytest.mark.parametrize(
    ("capacity", "words"),
    [
        (100_000, "about 149 times"),
        (2000, "about 2.33 times"),
        (1050, "about 1.0 times"),
        (900, "about 0.68 times"),  # (810 - 400) / 600
        (420, "no batch fits"),
    ],
)
def test_the_largest_batch_is_rounded_down_and_leaves_a_tenth_free_unless_it_ran(tmp_path, capacity, words):
    pool_of(tmp_path, training())
    assert words in said(tmp_path, "--capacity", f"{capacity}B", "--format", "markdown")


def test_blocks_that_are_older_than_a_wrapped_history_keep_their_kinds(tmp_path):
    assert sizes(pool_of(tmp_path, training(), newest=20)["kinds"]) == KINDS


def test_the_estimate_sees_that_the_peak_moves_from_the_optimizer_to_the_backward_pass(tmp_path):
    job = training(batch=1)
    for entry in job.entries:  # the optimizer's temporary
        entry["size"] *= 2 if entry["size"] == 100 and "adam" in str(entry["frames"]) else 1
    pool = pool_of(tmp_path, job)
    assert (pool["peak_bytes"], pool["double_batch_bytes"]) == (600, 700)


def test_what_each_step_keeps_is_long_lived_and_shows_as_growth(tmp_path):
    pool = pool_of(tmp_path, training(steps=5, leak=7))
    assert (pool["growth_bytes"], pool["rising_steps"], sizes(pool["kinds"])["long-lived"]) == (7, 3, 28)
    words = said(tmp_path, "--format", "markdown")
    assert "by 7 B a step" in words
    assert "holder is aten::linear at model.py:12:forward, with 28 B" in words


def test_a_job_that_ran_out_gets_the_failed_request_and_no_estimate(tmp_path):
    job = training()
    job.alloc(9000, FORWARD)
    job.out_of_memory(5000, free=300)
    pool = pool_of(tmp_path, job)
    failure = {"requested_bytes": 5000, "in_use_bytes": 9400, "reserved_bytes": 10_000}
    assert pool["out_of_memory"] == failure | {"line": "model.py:12:forward"}
    assert (pool["capacity_bytes"], pool["double_batch_bytes"], pool["batch_factor"]) == (10_300, None, None)


def test_without_frames_nothing_is_guessed(tmp_path):
    job = training()
    for entry in job.entries:
        entry["frames"] = []
    pool = pool_of(tmp_path, job)
    assert (sizes(pool["kinds"]), pool["double_batch_bytes"]) == ({"unknown": 1000}, None)


def test_an_ops_workspace_is_no_activation_in_a_job_without_a_backward_pass(tmp_path):
    trace, gpu = Trace().module("Linear_0", 0, 90).op("aten::addmm", 10, 50).op("aten::empty", 20, 5), (1, 0)
    trace.memory(12, 10, 1, 10, gpu).memory(21, 70, 2, 80, gpu).memory(55, -70, 2, 10, gpu)
    store = Store(tmp_path / "store")
    store.ingest(trace.op("aten::relu", 70, 10).memory(75, -10, 1, 0, gpu).write(tmp_path / "job/trace.json"))
    assert sizes(store.memory()[0].pools[0]["kinds"]) == {"temporaries": 70, "activations": 10}


@pytest.mark.parametrize(("op", "double"), [("GeluBackward0", 320), ("MmBackward0", 220)])
def test_without_layers_a_temporary_of_a_weights_size_stays_fixed_only_in_its_op(tmp_path, op, double):
    trace, gpu = Trace().op("aten::mm", 0, 10, sequence=1), (1, 0)
    trace.memory(1, 10, 1, 10, gpu).backward("MmBackward0", 20, 10, 1).memory(25, 100, 2, 110, gpu)
    trace.backward(op, 40, 10, 1).memory(44, 100, 3, 210, gpu).memory(46, -100, 3, 110, gpu)
    store = Store(tmp_path / "store")
    store.ingest(trace.write(tmp_path / "job/trace.json"))
    assert store.memory()[0].pools[0]["double_batch_bytes"] == double


@pytest.mark.parametrize("later_steps", [0, 8])
def test_a_long_history_keeps_the_holders_that_are_far_older_than_the_peak(tmp_path, later_steps):
    job = training(steps=10, leak=7)
    for _ in range(later_steps):
        job.free(job.alloc(1, FORWARD))
        job.free(job.alloc(1, BACKWARD))
    kinds = sizes(pool_of(tmp_path, job)["kinds"])
    leaked = kinds.pop("long-lived") + kinds["activations"] - KINDS["activations"]
    assert (kinds | {"activations": KINDS["activations"]}, leaked) == (KINDS, 70)


def test_scratch_memory_of_one_size_in_every_call_grows_with_the_batch(tmp_path, store):
    """Two layers of different widths each copy the same strided input."""
    trace, held = Trace().step(0, 0, 1000).module("Net_0", 1, 900), 0
    for at, result, size in ((100, 100, 5000), (200, 200, 5000)):
        held += result
        trace.op("aten::addmm", at, 50).memory(at + 1, result, at, held).op("aten::empty", at + 2, 3)
        trace.memory(at + 3, size, 1, held + size).memory(at + 40, -size, 1, held)
    store.ingest(trace.write(tmp_path / "job/t.json"), jobs=1)
    assert store.memory()[0].pools[0]["double_batch_bytes"] == 2 * 5300


def test_a_capacity_must_be_a_size(tmp_path):
    with pytest.raises(OptionError, match="--capacity"):
        pool_of(tmp_path, training(), capacity=0)


@pytest.mark.parametrize(
    ("lines_added", "words"),
    [
        (0, "by kind, 73% is in activations; by line, 73% is in model.py:12:forward;"),
        (2, "73% is in activations; see"),
    ],
)
def test_a_finding_of_more_memory_says_what_holds_it_but_blames_no_line_that_moved(
    tmp_path, lines_added, words
):
    for night in range(1, 9):
        job = training(steps=3 + night, batch=8 if night > 6 else 4)
        for entry in job.entries if night > 6 else ():
            entry["frames"] = [frame | {"line": frame["line"] + lines_added} for frame in entry["frames"]]
        job.write(tmp_path / f"runs/job/night{night}/dump.pickle")
    store = Store(tmp_path / "store")
    store.ingest(tmp_path / "runs")
    (finding,) = store.compare()[0].findings
    assert finding.cause == "more memory"
    assert words in finding.reasons[-1]


def test_a_capacity_without_a_unit_is_not_taken_for_bytes(cli):
    result = cli("memory", "--capacity", "80")
    assert (result.exit_code, "'80' needs a unit" in result.stderr) == (2, True)
