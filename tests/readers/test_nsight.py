"""Exports of Nsight Systems: their rows, their ranges, and their files."""

import gzip
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pyarrow.parquet
import pytest

from tests.support.kineto import ENGINE, nodes, rows
from tests.support.nsight import CALLS, EPOCH_NS, KERNELS, PRIVATE, Export, profile, training
from tests.support.packing import archive
from tests.support.steps import parts_of, periods_of
from tfprof_etl import Error, ProfileError

US = 10**6


def kernel_time(found):
    """Microseconds on the GPUs, by node."""
    times = {}
    for row in rows(found, "executions"):
        if row["accelerator"]:
            times[row["node"]] = times.get(row["node"], 0) + row["duration_ps"] / US
    return times


def operators():
    """Two steps under `emit_nvtx(record_shapes=True)`, with backward on autograd's thread."""
    export = Export()
    for step in range(2):
        at, ids = 1000 * step, f"op_id = {step + 1}"
        export.range(f"iteration{step}", at, 900).range("forward", at + 1, 200).range(
            f"head, {ids}", at + 5, 150
        )
        export.range(
            f"aten::mm, seq = {step}, {ids}, sizes = [[8, 16], [16, 4]], input_op_ids = [(0,-1)]", at + 10, 90
        )
        export.range("cublasSgemm_v2", at + 15, 50, registered=True, domainId=1).launch("gemm", at + 20, 30)
        export.range("backward", at + 300, 300).range(f"{ENGINE}MmBackward0, {ids}", at + 310, 200, thread=2)
        export.range(f"MmBackward0, seq = {step}, {ids}", at + 311, 190, thread=2)
        export.range(f"aten::mm, {ids}", at + 320, 50, thread=2).launch("gemm", at + 330, 60, thread=2)
        export.call("cudaEventRecord_v3020", at + 400, thread=2)
        export.range(f"Optimizer.step#SGD.step, {ids}", at + 700, 100).range(
            f"aten::add_, {ids}", at + 710, 50
        )
        export.launch("add", at + 720, 7)
    return export


def test_kernels_belong_to_the_ranges_around_their_launch_or_around_the_wait_for_their_thread():
    found = profile(training())
    assert kernel_time(found) == {
        "step N/forward/Memcpy HtoD": 80,
        "step N/forward/embed": 40,
        "step N/forward/gemm_tn": 600,
        "step N/forward/at::native::relu": 120,
        "step N/backward/gemm_nt": 960,
        "step N/ncclDevKernel_AllReduce_Sum": 800,
        "step N/adam": 160,
    }
    assert (found.format, found.origin_ns) == ("nsight", EPOCH_NS + 10**6)
    assert parts_of(found, 1)["copy", "Memcpy HtoD (Pinned -> Device)"] == 20 * US
    assert parts_of(found, 1)["communication", "all_reduce"] == 200 * US


def test_without_operators_a_phase_is_known_by_its_range_or_by_autograds_thread():
    export = Export().range("Backward", 0, 9).launch("a", 1).range("optimizer.step", 10, 9).launch("b", 11)
    export.range("forward_backward", 20, 9).launch("c", 21).launch("d", 40, thread=2)
    export.range("optimized_mlp", 50, 9).launch("e", 51).range("loss.backward()", 60, 9).launch("f", 61)
    export.add("ThreadNames", nameId=export.string("pt_autograd_0"), globalTid=export.id(2))
    phases = {node["op"]: node["phase"] for node in nodes(profile(export)).values()}
    assert phases == {
        "a": "backward",
        "b": "optimizer",
        "c": None,
        "d": "backward",
        "e": None,
        "f": "backward",
    }


def test_a_thread_that_works_beside_the_main_one_is_not_in_its_ranges():
    export = Export().range("train", 0, 1000)
    for at in range(10, 900, 100):
        export.launch("gemm", at).launch("decode", at + 50, thread=2, stream=9)
    assert kernel_time(profile(export)).keys() == {"train/gemm", "decode"}


def test_emit_nvtx_gives_operators_phases_layers_and_float_operations():
    found = profile(operators())
    gradient = "iterationN/backward/backward:MmBackward0/MmBackward0/aten::mm"
    forward, update = "iterationN/forward/head/aten::mm", "iterationN/Optimizer.step#SGD.step/aten::add_"
    assert kernel_time(found) == {forward: 60, gradient: 120, update: 14}
    facts = [[nodes(found)[name][key] for key in ("op", "phase", "layer")] for name in (forward, gradient)]
    assert facts == [["aten::mm", phase, "iterationN/forward/head"] for phase in ("forward", "backward")]
    assert nodes(found)[update]["phase"] == "optimizer"
    assert nodes(found)[forward]["estimated_float_ops"] == 2 * 8 * 16 * 4


def test_operators_are_read_without_any_cuda_and_an_empty_export_is_refused():
    export = Export().range("aten::relu, seq = 3, op_id = 9", 0, 40).range("aten::clamp_min", 5, 30)
    times = {row["node"]: row["cpu_ps"] for row in rows(profile(export), "node_steps")}
    assert times == {"aten::relu": 10 * US, "aten::relu/aten::clamp_min": 30 * US}
    assert not profile(Export().range("load", 0, 40)).executions.num_rows
    with pytest.raises(ProfileError, match="without kernels or ranges"):
        profile(Export().range("a mark", 0, None, eventType=34))


def test_ranges_that_are_open_or_end_elsewhere_and_rows_that_are_no_ranges():
    export = Export().range("NCCL", 0, None, eventType=75).range("mark", 1, None, eventType=34)
    export.range("request", 2, 500, eventType=60, endGlobalTid=export.id(5))
    export.range("started", 3, 50, eventType=60, registered=True).launch("a", 10)
    for at in (100, 200, 300):
        export.range("never popped", at, None).launch("b", at + 10)
    found = profile(export)
    assert kernel_time(found) == {"started/a": 5, "never popped/b": 15}
    assert "1 ranges end on another thread" in found.notes[0]


@pytest.mark.parametrize(
    ("text", "scopes"), [("request {}", 1), ("{}", 1), ("layer {}", 3), ("h.{}.mlp", 3), ("conv{}", 3)]
)
def test_a_number_that_counts_steps_is_no_part_of_a_scope(text, scopes):
    export = Export()
    for number in range(3):
        export.range(text.format(number), 100 * number, 90).launch("k", 100 * number + 1)
    assert len(kernel_time(profile(export))) == scopes


def test_xlas_programs_are_functions_and_its_thunks_scopes():
    export = Export().range("XlaCompile:#module=jit_update,program_id=4#", 0, 900).launch("tune", 10)
    for at in (1000, 2000, 3000):
        export.range("XlaModule:#prefix=jit(update),hlo_module=jit_update,program_id=4#", at, 100)
        export.range("Thunk:#name=dense/dot_general[a=(1, 2)],hlo_op=dot.7,unique_hlo_op_id=9#", at + 1, 20)
        export.call("cuLaunchKernel", at + 2).kernel("gemm", at + 9, 300)
        export.range("Thunk:#hlo_op=copy.12#", at + 30, 20).call("cuLaunchKernelEx", at + 31).kernel(
            "k", at + 310, 5
        )
    found = profile(export)
    wanted = {
        "XlaCompile/tune": 5,
        "jit_update/dense/dot_general[a=(1, 2)]/gemm": 900,
        "jit_update/copy/k": 15,
    }
    assert kernel_time(found) == wanted
    categories = {row["name"]: row["category"] for row in found.slices.to_pylist()}
    assert (categories["jit_update"], categories["cuLaunchKernelEx"]) == ("function", "launch")
    assert periods_of(found) == {0: 1000 * US, 1: 1000 * US, 2: None}


@pytest.mark.parametrize(
    ("kernel", "part"),
    [("adam", ("communication", "all_reduce")), ("ncclDevKernel_Broadcast", ("host_code", "MPI_Allreduce"))],
)
def test_a_call_of_mpi_communicates_unless_the_gpus_do(kernel, part):
    export = Export()
    for at in range(0, 4000, 1000):
        export.range("step", at, 1000).launch("gemm", at + 10, 100).range("MPI_Allreduce", at + 200, 500)
        export.range("MPI_Comm_rank", at + 750, 20).launch(kernel, at + 800, 100)
    parts = parts_of(profile(export), 1)
    assert (parts[part], parts["host_code", "MPI_Comm_rank"]) == (500 * US, 20 * US)


def test_the_loop_waits_in_its_own_calls_of_mpi(tmp_path, store):
    export = Export()
    for at in range(0, 50_000, 10_000):
        export.range("step", at, 10_000).launch("gemm", at + 10, 100).range("MPI_Recv", at + 2000, 3000)
    export.write(tmp_path / "report.sqlite")
    store.ingest(tmp_path / "report.sqlite")
    (path,) = store.critical_path()
    assert (path.parts["communication"], path.unexplained_micros) == (pytest.approx(3000), 0)


def test_cuda_graphs_whole_and_by_node():
    whole, by_node = Export(), Export()
    for at in (0, 100, 200):
        whole.call("cudaGraphLaunch_v10000", at).work("GRAPH_TRACE", at + 5, 80, graphId=41)
        by_node.call("cudaGraphLaunch_v10000", at).kernel("a", at + 5, 30).kernel("b", at + 40, 45)
    whole, by_node = profile(whole), profile(by_node)
    assert (kernel_time(whole), kernel_time(by_node)) == ({"cuda_graph_0": 240}, {"a": 90, "b": 135})
    assert periods_of(whole) == periods_of(by_node) == {0: 100 * US, 1: 100 * US, 2: None}
    assert ["--cuda-graph-trace=node" in " ".join(one.notes) for one in (whole, by_node)] == [True, False]


def test_a_call_that_is_listed_again_with_its_backtrace_counts_once():
    export = Export().call("cudaLaunchKernel", 0, 4).call("cudaLaunchKernel_ptsz_v7000", 1, again=True)
    found = profile(export.kernel("void <unnamed>::k<1>(int)", 9, 5))
    assert [row["name"] for row in found.slices.to_pylist() if row["category"] == "launch"] == [
        "cudaLaunchKernel"
    ]
    assert (kernel_time(found), found.losses) == ({"k": 5}, set())


def test_a_stream_waits_for_the_last_record_of_its_event():
    export = Export()
    for at, name in ((0, "earlier"), (20, "awaited")):
        export.launch(name, at).call("cudaEventRecord_v3020", at + 5).work("CUDA_EVENT", 0, 0, eventId=3)
    export.launch("later", 30).call("cudaStreamWaitEvent_v3020", 40)
    export.work("SYNCHRONIZATION", 40, 1, stream=20, eventId=3).launch("waiting", 50, stream=20)
    found = profile(export)
    names = found.slices["name"].to_pylist()
    waits = [
        (names[f["from_id"]], names[f["to_id"]])
        for f in found.flows.to_pylist()
        if f["kind"] == "stream_wait"
    ]
    assert waits == [("awaited", "waiting")]


def test_processes_are_ranks_though_their_correlation_ids_repeat():
    export = training(gemm=40)
    export.pid += 1
    training(export, device=1, delay=60, gemm=70)
    export.pid += 1
    found = profile(export.range("load", 0, 5))
    gemms = {
        (r["host"], r["device"], r["duration_ps"])
        for r in rows(found, "executions")
        if r["kernel"] == "gemm_tn"
    }
    assert gemms == {("r0.gpu0", "/device:gpu:0", 40 * US), ("r0.gpu1", "/device:gpu:1", 70 * US)}
    assert sum(flow["kind"] == "collective" for flow in found.flows.to_pylist()) == 4
    assert [note for note in found.notes if "steps are inferred" not in note] == [
        "r0.gpu0: The ranges of 1 of its processes are not read, since they used no GPU."
    ]


def test_a_process_may_use_several_gpus_and_only_those_are_named():
    export = Export().launch("k", 0).launch("k", 10, device=1)
    for gpu, name in enumerate(("Display", "Small", "Large")):
        export.add("TARGET_INFO_GPU", id=gpu, name=name, cuDevice=gpu)
    assert profile(export).device_models == ["Display", "Small"]
    for gpu, number in ((1, 0), (2, 1)):
        export.add("TARGET_INFO_CUDA_DEVICE", gpuId=gpu, cudaId=number, pid=export.pid)
    found = profile(export)
    assert (found.device_models, found.devices.num_rows) == (["Large", "Small"], 2)


def test_an_old_export_has_fewer_tables_and_columns():
    export = training()
    export.tables = {name: export.tables[name] for name in (KERNELS, CALLS)}
    for row in export.tables[KERNELS]:
        del row["demangledName"]
    assert kernel_time(profile(export))["gemm_tn"] == 600


def test_files_of_one_time_are_ranks_and_those_of_another_are_another_run(tmp_path, store):
    for rank in range(2):
        training(Export(pid=100 + rank, began=rank)).write(tmp_path / f"runs/flat/rank{rank}.sqlite")
        training(Export(host=f"n{rank}", began=10**9 + rank)).write(
            tmp_path / f"runs/apart/node{rank}/report.sqlite"
        )
        training(Export(pid=200 + rank, began=(2 + rank) * 10**9)).write(
            tmp_path / f"runs/twice/report{rank}.sqlite"
        )
    store.ingest(tmp_path / "runs", jobs=1)
    query = "SELECT list(DISTINCT host ORDER BY host) AS hosts FROM tracks GROUP BY run_id ORDER BY hosts"
    hosts = [row["hosts"] for row in store.query(query).rows]
    assert hosts == [["node0", "node1"], ["rank0", "rank1"], ["report0"], ["report1"]]


@pytest.mark.parametrize("name", ["a b?#%.sqlite", "report.sqlite.gz", "job.tar.gz"])
def test_nothing_is_written_beside_an_export_and_its_environment_is_not_stored(
    tmp_path, store, monkeypatch, name
):
    for folder in ("runs", "temporary"):
        (tmp_path / folder).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    export = training().add(
        "PADDING", data=bytes(3 << 20)
    )  # beyond the head by which an archive's member is known
    data = bytearray(export.to_bytes())
    data[18:20] = b"\2\2"  # a write-ahead log, whose files even a reader would create
    packed = {"gz": gzip.compress(data, 1), "tar.gz": archive(".tar.gz", {"report.sqlite": bytes(data)})}
    (path := tmp_path / "runs" / name).write_bytes(
        packed.get(name.removeprefix("report.sqlite.").removeprefix("job."), data)
    )
    assert len(store.ingest(path, jobs=1).runs) == 1
    assert [*(tmp_path / "runs").iterdir(), *(tmp_path / "temporary").iterdir()] == [path]
    files = [file for file in Path(store.location).rglob("*") if file.is_file()]
    stored = [
        pyarrow.parquet.read_table(f).to_pylist() if f.suffix == ".parquet" else f.read_bytes() for f in files
    ]
    assert "gemm_tn" in str(stored)
    assert PRIVATE not in str(stored)


def test_other_databases_are_passed_over_and_damaged_ones_refused(tmp_path, store):
    whole = training().write(tmp_path / "runs/good/report.sqlite").read_bytes()
    with closing(sqlite3.connect(tmp_path / "runs/good/mlflow.db")) as database:
        database.execute("CREATE TABLE metrics (value)")
    (tmp_path / "runs/good/optuna.sqlite3").write_bytes(whole[:200])
    (tmp_path / "runs/cut").mkdir()
    (tmp_path / "runs/cut/report.sqlite").write_bytes(whole[: len(whole) // 2])
    result = store.ingest(tmp_path / "runs", jobs=1)
    assert [run.name for run in result.runs] == ["good"]
    assert [Path(one.path).name for one in result.passed_over] == ["mlflow.db", "optuna.sqlite3"]
    assert not any(one.is_suspect for one in result.passed_over)
    (refusal,) = result.refused
    assert "cut/report.sqlite: it is an SQLite database that is damaged" in str(refusal)


@pytest.mark.parametrize("name", ["report.db", "report.sqlite3", "report"])
def test_a_damaged_export_is_known_by_its_tables_under_any_name(tmp_path, store, name):
    whole = training().write(tmp_path / "runs/good/report.sqlite").read_bytes()
    (tmp_path / "runs" / name).write_bytes(whole[: len(whole) // 2])
    (refusal,) = store.ingest(tmp_path / "runs", jobs=1).refused
    assert f"{name}: it is an SQLite database that is damaged" in str(refusal)


def test_of_cut_off_compressed_databases_only_an_export_is_refused(tmp_path, store):
    export = training().write(tmp_path / "runs/good/report.sqlite")
    with closing(sqlite3.connect(tmp_path / "other")) as connection:
        connection.executescript("CREATE TABLE metrics AS SELECT zeroblob(100000)")
    for name, whole in (("mlflow.db.gz", tmp_path / "other"), ("report.db.gz", export)):
        (tmp_path / "runs" / name).write_bytes(gzip.compress(whole.read_bytes())[:-20])
    (refusal,) = store.ingest(tmp_path / "runs", jobs=1).refused
    assert "report.db.gz" in str(refusal)


def test_a_report_gets_the_command_that_exports_it(tmp_path, store):
    (tmp_path / "my job.nsys-rep").write_bytes(b"NVIDIA Tegra Profiler Report")
    with pytest.raises(Error) as raised:
        store.ingest(tmp_path / "my job.nsys-rep")
    stem = (tmp_path / "my job").as_posix()
    assert f"nsys export --type sqlite --output '{stem}.sqlite' '{stem}.nsys-rep'" in str(raised.value)


def test_a_slower_kernel_is_found_and_its_cost_predicted(tmp_path, store):
    def job(name, gemm):
        export = Export(began=10**9 * gemm)
        for at in range(0, 12 * (gemm + 200), gemm + 200):
            export.range("step", at, gemm + 199).range("mlp", at + 1, 20).launch("gemm", at + 2, gemm)
            export.call("cudaDeviceSynchronize_v3020", at + 30, gemm - 20)
        return export.write(tmp_path / name / "report.sqlite").parent

    comparison = store.check(job("base", 1000), job("head", 1600))
    assert comparison.verdict in ("regression", "suspect")
    store.ingest(tmp_path / "head", jobs=1)
    (estimate,) = store.what_if({"layer:*mlp": 0.5})
    assert estimate.predicted_micros == pytest.approx(1000, rel=0.01)


def test_a_pageable_copy_that_ends_just_after_its_call_is_on_the_critical_path(tmp_path, store):
    export = Export()
    for at in range(0, 50_000, 10_000):
        export.range("step", at, 9_999).call("cudaMemcpy_v3020", at + 1, 8_000)
        export.work("MEMCPY", at + 51, 8_000, copyKind=1, srcKind=0, dstKind=2)
        export.call("cudaEventRecord_v3020", at + 8_002).launch("k", at + 8_100, 500)
        export.call("cudaDeviceSynchronize_v3020", at + 8_110, 500)
    store.ingest(export.write(tmp_path / "job/report.sqlite"), jobs=1)
    assert store.critical_path()[0].parts["copy"] == pytest.approx(8_000, rel=0.01)


def test_advice_calls_nothing_sound_that_only_operators_could_show(tmp_path, store):
    training().write(tmp_path / "runs/bare/report.sqlite")
    operators().write(tmp_path / "runs/with/report.sqlite")
    store.ingest(tmp_path / "runs", jobs=1)
    bare, with_operators = store.advise()
    assert all("emit_nvtx" in bare.unchecked[rule] for rule in ("input_wait", "recompilation", "graph_break"))
    assert "input_wait" in with_operators.passed
    assert "jax" not in " ".join(item.suggestion or "" for item in bare.items)


def test_advice_says_so_if_no_kernel_shows_the_framework(tmp_path, store):
    export = Export()
    for at in range(0, 50_000, 10_000):
        export.range("step", at, 9_999).launch("SoftMax", at + 1)
    store.ingest(export.write(tmp_path / "job/report.sqlite"), jobs=1)
    (advice,) = store.advise()
    assert any("does not show its framework" in note for note in advice.notes)
    assert "nvtx" in next(item.suggestion for item in advice.items if item.rule == "host_code").lower()
