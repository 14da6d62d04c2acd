"""Steps, their account and their collectives, from the files to the commands."""

import pytest

from tests.support.kineto import Trace, profile, rows, training
from tests.support.sql import tuples
from tfprof_etl import Options


@pytest.fixture
def ingested(tmp_path, store):
    def ingest(*traces, run="job/1"):
        for number, trace in enumerate(traces):
            trace.write(tmp_path / "runs" / run / f"{number}.pt.trace.json")
        assert not store.ingest(tmp_path / "runs").refused
        return store

    return ingest


def named(account):
    return {row["name"]: pytest.approx(row["micros"]) for row in account.largest}


def test_a_kernel_takes_the_step_of_its_launch():
    trace = (
        Trace().step(1, 0, 10).launch(1).kernel("late", 25, 1).kernel("unrecorded", 26, 1, correlation=102)
    )
    trace.correlation = 102
    trace.step(2, 10, 20).launch(11).kernel("own", 27, 1).kernel("early", 12, 1, correlation=7)
    found = profile(trace)
    steps = {row["kernel"]: row["step"] for row in rows(found, "executions")}
    assert steps == {"early": None, "late": 1, "unrecorded": 1, "own": 2}
    assert "before tracing began" in found.notes[-1]


def looped(*calls, times=3):
    trace = Trace().annotation("everything", 0, 10_000)
    for at, name in enumerate(calls * times):
        (trace.op if "::" in name else trace.annotation)(name, 100 * at + 1, 90).op(
            "aten::in", 100 * at + 2, 5
        )
    return trace


@pytest.mark.parametrize(
    "trace",
    [
        looped("enumerate(DataLoader)#x", "model", "model").annotation("enumerate(DataLoader)#x", 5000, 1),
        looped("forward", "Optimizer.step#SGD.step"),
        looped("aten::embedding", "aten::mm", "aten::mm", "aten::sum"),
    ],
)
def test_steps_are_inferred_from_what_repeats(trace):
    found = profile(trace)
    assert (found.step_source, found.steps.num_rows) == ("inferred", 3)


def test_a_loop_over_parameters_is_no_loop_of_steps():
    trace = Trace().op("aten::conv2d", 0, 5000)
    for at in range(5000, 5400, 20):
        trace.annotation("update", at, 15).op("aten::add_", at + 1, 10)
    assert profile(trace).step_source == "none"


def test_two_fetches_are_no_loop_of_steps():
    trace = Trace().op("aten::conv2d", 100, 5000)
    for at in (0, 20):
        trace.annotation("enumerate(DataLoader)#x", at, 10).op("aten::to", at + 11, 5)
    assert profile(trace).step_source == "none"


def test_the_kernels_of_a_cuda_graph_have_a_row_each():
    trace = Trace().op("CompiledFunction", 0, 20).launch(1, "cudaGraphLaunch")
    found = profile(trace.kernel("void gemm<8>(int)", 5, 30).kernel("softmax", 40, 10))
    times = {row["node"]: row["duration_ps"] for row in rows(found, "executions") if row["accelerator"]}
    assert times == {"CompiledFunction/gemm": 30 * 10**6, "CompiledFunction/softmax": 10 * 10**6}


def test_another_makers_device_events_are_read_or_named():
    trace = Trace().op("aten::mm", 0, 20).add("mtia_runtime", "run", 1, 2, correlation=5)
    trace.add("mtia_ccp_events", "fc", 5, 30, process=1, correlation=5, stream=1).add("hpu_op", "x", 0, 1)
    found = profile(trace)
    assert [(row["node"], row["kernel"]) for row in rows(found, "executions")][1] == ("aten::mm", "fc")
    assert "1 events of the category 'hpu_op' are not read." in found.notes


def test_a_recorded_stream_wait_links_the_work_before_the_event_to_that_after_the_wait():
    trace = (
        Trace()
        .launch(0)
        .kernel("first", 5, 5)
        .launch(2)
        .kernel("awaited", 10, 50)
        .launch(4, "cudaEventRecord")
    )
    awaited = {"wait_on_stream": 7, "wait_on_cuda_event_record_corr_id": trace.correlation}
    trace.launch(6).kernel("later", 60, 5).launch(8, "cudaStreamWaitEvent")
    trace.kernel("Stream Wait Event", 8, 1, category="cuda_sync", stream=20, **awaited)
    found = profile(
        trace.launch(10).kernel("waits", 61, 5, stream=20).launch(12).kernel("next", 66, 5, stream=20)
    )
    names = found.slices["name"].to_pylist()
    waits = [row for row in found.flows.to_pylist() if row["kind"] == "stream_wait"]
    assert [(names[row["from_id"]], names[row["to_id"]], row["recorded"]) for row in waits] == [
        ("awaited", "waits", True)
    ]


def test_a_gpus_make_is_found_though_its_number_matches_none():
    trace = Trace(deviceProperties=[{"id": 0, "name": "MI300X"}]).launch(0).kernel("k", 5, 5, device=2)
    assert profile(trace).device_models == ["MI300X"]


def test_like_layers_are_no_steps():
    found = profile(looped("aten::mm", "aten::relu", times=12).op("aten::softmax", 9000, 1))
    assert found.step_source == "none"


def test_the_account_of_a_job_on_a_cpu(ingested):
    trace = Trace().frame("jobs/train.py(40): <module>", 0, 3001)
    for at in (1, 1001, 2001):
        trace.step(at // 1000, at, 1000).annotation("enumerate(DataLoader)#x", at, 200).op(
            "aten::stack", at + 5, 50
        )
        trace.frame("torch/nn/functional.py(9): linear", at + 200, 320).op("aten::mm", at + 210, 300)
        trace.annotation("entire_frame_compile (dynamo_timed)", at + 520, 80).op("aten::mm", at + 530, 10)
        trace.frame("jobs/train.py(7): save", at + 600, 250).frame(
            "torch/serialization.py(1): save", at + 610, 200
        )
        trace.annotation("gloo:all_reduce", at + 900, 100, thread=5)
    (account,) = ingested(trace).steps()
    assert (account.period_micros, account.parts["compute"]) == (1000, 300)
    assert named(account) == {
        "train.py:7:save": 250,
        "enumerate(DataLoader)#x": 200,
        "all_reduce": 100,
        "torch.compile": 80,
        "train.py:40:<module>": 50,
        "other framework code": 20,
    }


def test_a_compilation_after_a_graph_break_leaves_out_the_graph_before_it(ingested):
    trace = Trace().step(0, 0, 1000).op("Torch-Compiled Region: 0/1", 0, 1000).op("aten::mm", 100, 200)
    (account,) = ingested(trace.op("dynamo", 400, 500)).steps()
    assert named(account) == {"torch.compile": 500, "other framework code": 300}


def test_python_within_a_module_is_named_unless_an_annotation_is(ingested):
    trace = Trace().step(0, 0, 1000).annotation("nn.Module: Net", 100, 500).op("aten::mm", 200, 100)
    (account,) = ingested(
        trace.annotation("loss", 650, 90).annotation("nn.Module: Net/loss", 660, 50)
    ).steps()
    assert named(account) == {"host code in the model": 400, "loss": 90, "host code within steps": 410}


def test_a_backward_pass_on_another_thread_is_not_host_code(ingested):
    trace = Trace().step(0, 0, 1000).backward("A0", 0, 100, 1, thread=2).backward("B0", 400, 100, 0, thread=2)
    (account,) = ingested(
        trace.launch(1, thread=2).kernel("k", 0, 10).launch(500, "cudaDeviceSynchronize", 90)
    ).steps()
    assert named(account) == {
        "host code within steps": 410,
        "other framework code": 300,
        "eager dispatch": 190,
        "cudaDeviceSynchronize": 90,
    }


def test_the_rank_that_arrives_last_is_named_though_it_has_least_kernel_time(ingested, cli):
    store = ingested(training(0), training(1, delay=300))
    (collective,) = store.steps()[0].collectives
    assert collective == pytest.approx(
        {"name": "all_reduce", "calls": 1, "bytes": 1e6, "exposed_micros": 350, "transfer_micros": 200}
        | {"wait_micros": 150, "cost_micros": 150, "bus_bytes_per_second": 5e9}
        | {"waited_for": "rank1 gpu:0", "waited_for_share": 1}
    )
    (found,) = (item for item in store.advise()[0].items if item.rule == "straggler")
    assert (found.share, found.target) == (pytest.approx(0.15), ["input@rank1"])
    assert "rank1 gpu:0 causes 100%" in found.finding
    assert "enumerate(DataLoader)" in found.suggestion
    for format in ("table", "markdown", "html"):
        assert "5.00 GB/s" in cli("steps", "--format", format).output


def test_ranks_in_step_have_no_straggler(ingested):
    assert "straggler" in ingested(training(0), training(1, delay=10)).advise()[0].passed


def test_an_older_trace_gives_a_collectives_name_and_size_by_its_annotation(ingested):
    trace = Trace(distributedInfo={"rank": 0, "world_size": 4, "pg_count": 1}).op("record_param_comms", 0, 20)
    trace.annotation("nccl:_all_gather_base", 1, 10, **{"Input Dims": [[100]], "Input type": ["c10::Half"]})
    store = ingested(trace.launch(2).kernel("ncclDevKernel_Generic(int)", 5, 50))
    assert tuples(store.query("SELECT name, bytes, group_size FROM collectives")) == [("all_gather", 800, 4)]


COMMANDS = [
    *(f"report --view {view} --format json" for view in ("op", "scope", "code", "graph", "layer")),
    "report --view scope --device gpu --account-type-regexes aten::mm --select micros,input_shapes",
    "history --view op aten::mm",
]


def test_the_commands_work_on_it(ingested, cli, tmp_path):
    for night in (1, 2):
        ingested(training(0), training(1, delay=100 * night), run=f"job/{night}")
    for command in COMMANDS:
        result = cli(*command.split())
        assert result.exit_code == 0, command
        assert any(name in result.output for name in ("aten::mm", "Linear_0", "train.py:5:forward")), command
    assert "(communication)" in cli("diff", "job/1", "job/2", "--view", "layer").output
    for format in ("timeline", "pprof", "profile"):
        assert cli("export", "--format", format, "--output", tmp_path / format).exit_code == 0
    assert "aten::mm" in (tmp_path / "timeline_0").read_text()
    assert cli("site", tmp_path / "site").exit_code == 0
    assert any("Linear_0" in page.read_text() for page in (tmp_path / "site").rglob("*.html"))


@pytest.mark.parametrize("in_own_cycle", [False, True])
def test_the_empty_marker_after_the_loop_counts_in_no_figure(ingested, in_own_cycle):
    job = training()
    traces = [job, Trace(**job.header).step(9, 9001, 20)] if in_own_cycle else [job.step(3, 3001, 20)]
    store = ingested(*traces)
    (account,), (advice,) = store.steps(), store.advise()
    assert (account.count, account.period_micros, advice.steps) == (3, 1000, 3)
    assert not any("warm-up" in note for note in account.notes)


@pytest.mark.parametrize(("start", "length"), [(-(10**12), 100), (10**12, 100), (1600, -5)])
def test_kernels_with_impossible_times_are_a_loss_and_move_no_period(ingested, start, length):
    store = ingested(training().launch(1500).kernel("gemm", start, length))
    (account,) = store.steps()
    assert (account.period_micros, account.parts["compute"]) == (1000, 190)
    assert any("impossible" in note for note in account.notes)
    assert tuples(store.query("SELECT losses FROM runs")) == [(["events"],)]


def test_one_piece_leaves_out_the_wait_for_work_from_before_the_trace(ingested):
    trace = Trace().op("aten::mm", 0, 20).launch(5).kernel("gemm", 5000, 900)
    (account,) = ingested(trace).steps()
    assert (account.step_source, account.period_micros, account.parts["compute"]) == ("none", 900, 900)


@pytest.mark.parametrize(("outside", "noted"), [(5, True), (3, False)])
def test_a_quarter_of_the_time_outside_the_steps_gets_a_note(outside, noted):
    found = profile(Trace().op("aten::mm", 0, outside).step(1, 100, 20).op("aten::mm", 101, 10))
    assert any("outside the steps" in note for note in found.notes) == noted


@pytest.mark.parametrize(("stat", "micros"), [("mean", 100), ("median", 0), ("min", 0), ("max", 400)])
def test_an_op_that_runs_in_one_step_counts_as_nothing_in_the_others(ingested, stat, micros):
    trace = Trace()
    for step in range(4):
        trace.step(step, 1000 * step, 1000).op("aten::mm", 1000 * step + 1, 50)
    store = ingested(trace.op("aten::save", 1100, 400))
    (report,) = store.report("op", options=Options(stat=stat))
    assert sum(row["exec_micros"] for row in report.rows if row["name"] == "aten::save") == micros
