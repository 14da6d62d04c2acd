"""Each kind of step has its own account, in every command."""

import re

import pytest

from tests.support import nsight
from tests.support.events import Host, derived
from tests.support.kineto import Trace
from tests.support.pages import Page
from tfprof_etl import Options, Selection
from tfprof_etl.errors import QueryError
from tfprof_etl.render.compare import render_comparisons
from tfprof_etl.render.steps import render_steps
from tfprof_etl.schema import Category, StepKind
from tfprof_etl.schema.step_markers import UNNUMBERED_MARKER, kind_of_marker

pytestmark = pytest.mark.usefixtures("no_workers")

LENGTHS = {"t": 100, "v": 30, "c": 900, "p": 3000, "d": 1000}


def job(letters, marked=True, **lengths):
    """A step for each letter. Its one op takes all but 20 µs of it."""
    trace, at = Trace(), 0
    for place, letter in enumerate(letters):
        length = (LENGTHS | lengths)[letter]
        name = "ProfilerStep" if letter == "t" else next(f"{k}_step" for k in StepKind if k[0] == letter)
        number = letters[:place].count(letter)
        trace.annotation(f"{name}#{number}" if marked else f"ProfilerStep#{place}", at, length)
        trace.op("aten::copy_" if letter == "c" else "aten::mm", at + 1, length - 20, sequence=place)
        if letter == "t":
            trace.backward("MmBackward0", at + length - 15, 10, place)
        at += length
    return trace


def ingested(store, tmp_path, *traces):
    for day, trace in enumerate(traces, 1):
        trace.write(tmp_path / f"job/2026-01-{day:02}/t.pt.trace.json")
    assert store.ingest(tmp_path / "job").refused == []
    return store


def kinds(store):
    return "".join((row["kind"] or "?")[0] for row in store.query("SELECT kind FROM steps ORDER BY start_ns"))


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("execute_context_2(300)_generation_5(5)", "prefill"),
        ("execute_context_0(0)_generation_5(5)", "decode"),
        ("execute_5_context_0(sq0sk0sqsq0sqsk0)_generation_5(sq5sk90sqsq5sqsk90)", "decode"),
        ("execute_69_context_10(sq64sk64sqsq9sqsk9)_generation_5(sq5sk90sqsq5sqsk90)", "prefill"),
        ("execute_context_0(0)_generation_0(0)", None),
        ("execute_new_1_cached_4", "prefill"),
        ("execute_new_0_cached_4", "decode"),
        ("step[EXTEND bs=2 toks=64]", "prefill"),
        ("step[DECODE bs=2 g_sk=30]", "decode"),
        ("step[IDLE bs=0]", None),
    ],
)
def test_the_markers_of_servers(name, kind):
    assert (kind_of_marker(name), bool(UNNUMBERED_MARKER.fullmatch(name))) == (kind, kind is not None)


def test_each_kind_has_its_account(store, tmp_path):
    ingested(store, tmp_path, job("tttvvvvvvtttc"))
    (account,) = store.steps()
    assert (account.kind, account.count, account.period_micros) == ("train", 13, 100)
    assert [(k["kind"], k["count"], k["period_micros"], k["parts"]["compute"]) for k in account.kinds] == [
        ("train", 6, 100, 90),
        ("validation", 6, 30, 10),
        ("checkpoint", 1, 900, 880),
    ]
    assert re.search(r"checkpoint +\| +1 +\| +900 µs", render_steps([account], "markdown"))
    assert re.search(
        "13 steps of 3 kinds.*Kinds of step.*checkpoint 1 900 µs", Page(store.pages.steps()).text
    )
    numbers = store.query("SELECT list(step ORDER BY step) AS numbers FROM steps WHERE kind = 'train'")
    assert numbers.rows[0]["numbers"] == list(range(6))
    for kind, period in ((None, 100), ("validation", 30)):
        selection = Selection(kind=kind)
        assert store.steps(selection)[0].period_micros == period
        assert store.critical_path(selection)[0].period_micros == period
        assert store.advise(selection)[0].period_micros == period


@pytest.mark.parametrize(
    ("kind", "stat", "micros"),
    [
        (None, "mean", 80),
        (None, "min", 80),
        ("train", "mean", 80),
        ("validation", "mean", 10),
        (None, "sum", 3 * 80 + 4 * 10),
        ("validation", "sum", 40),
    ],
)
def test_ops_are_those_of_one_kind(store, tmp_path, kind, stat, micros):
    ingested(store, tmp_path, job("ttvvvvt"))
    (report,) = store.report("op", Selection(kind=kind), Options(stat=stat))
    assert next(row["exec_micros"] for row in report.rows if row["name"] == "aten::mm") == micros


@pytest.mark.parametrize(
    ("letters", "found"), [("ttvvtt", "ttvvtt"), ("tttvv", "tttvv"), ("tttv", "tttt"), ("vvv", "???")]
)
def test_a_step_without_a_backward_pass(store, tmp_path, letters, found):
    """One that ends the trace may have been cut off, and a job that never trains may do anything."""
    assert kinds(ingested(store, tmp_path, job(letters, marked=False))) == found


def test_a_last_checkpoint_is_a_step_however_few_ops_it_runs(store, tmp_path):
    trace = job("vvc")
    for at in range(24):
        trace.op("aten::add", 30 * (at % 2) + 12 + at // 2, 0.5)
    assert kinds(ingested(store, tmp_path, trace)) == "vvc"


def test_later_files_of_a_process_with_only_other_kinds_are_of_the_same_run(store, tmp_path):
    for part, name in enumerate(
        ["ProfilerStep#10", "validation_step#0", "validation_step#3", "checkpoint_step#0"]
    ):
        trace = Trace().annotation(name, 1 + 1000 * part, 100).op("aten::mm", 2 + 1000 * part, 50)
        trace.write(tmp_path / f"job/{part}.pt.trace.json")
    store.ingest(tmp_path / "job")
    assert (len(store.runs()), kinds(store)) == (1, "tvvc")


def test_more_validation_is_no_change_and_slower_validation_is_one_of_its_own(store, tmp_path):
    nights = [job("tttttvvv", t=1000 + night % 3, v=300 + night % 2) for night in range(9)]
    ingested(store, tmp_path, *nights, *[job("ttttt" + "v" * 20, t=1000, v=900)] * 3)
    (trained,), (validated,) = store.compare(), store.compare(Selection(kind="validation"))
    assert (trained.verdict, validated.verdict) == ("ok", "regression")
    assert "The validation steps are not judged; pass --kind validation." in trained.notes
    assert store.compare()[0].findings == []
    assert store.check("job/*-0?", "job/*-1?").verdict == "ok"
    assert store.check("job/*-0?", "job/*-1?", kind="validation").verdict == "regression"


def test_a_job_that_generates_is_judged_by_its_prefills_too(store, tmp_path):
    nights = [
        job("pddd" * 3, p=(3000 if night < 9 else 6000) + night % 2, d=1000 + night % 3)
        for night in range(12)
    ]
    ingested(store, tmp_path, *nights)
    for comparison in (store.compare()[0], store.compare()[0], store.check("job/*-0?", "job/*-1?")):
        assert (comparison.verdict, [f.step_kind for f in comparison.findings]) == ("regression", ["prefill"])
        assert not any("not judged" in note for note in comparison.notes)
        assert all("(prefill)" in render_comparisons([comparison], form) for form in ("table", "markdown"))
    assert store.compare(Selection(kind="decode"))[0].verdict == "ok"
    assert b"(prefill)" in store.pages.compare()[1]
    store.accept(note="longer prompts")
    assert store.compare()[0].verdict == "ok"


def test_a_few_slow_prefills_are_only_suspect_until_they_add_up(store, tmp_path):
    nights = [job("pddd", p=(3000 if night < 9 else 6000) + night % 2) for night in range(16)]
    ingested(store, tmp_path, *nights)
    assert store.check("job/*-0?", "job/*-1[012]").verdict == "suspect"
    assert store.compare()[0].verdict == "regression"


def test_prefills_without_a_baseline_are_said_to_be_unjudged(store, tmp_path):
    ingested(store, tmp_path, job("dddd"), job("pdddd"))
    for comparison in (store.check("job/*1", "job/*2"), store.compare(baseline=["job/*1"])[0]):
        assert "The prefill steps are not judged; pass --kind prefill." in comparison.notes


def test_runs_of_unlike_kinds_are_neither_averaged_nor_compared(store, tmp_path):
    ingested(store, tmp_path, job("tttt"), job("vvvv"))
    assert {one.kind: one.period_micros for one in store.steps(Selection(all=True))} == {
        "train": 100,
        "validation": 30,
    }
    assert store.compare()[0].baseline == []
    with pytest.raises(QueryError, match=r"train steps in .* and validation steps in .* cannot be compared"):
        store.check("job/*1", "job/*2")
    with pytest.raises(QueryError, match="no chosen run has decode steps"):
        store.steps(Selection(kind="decode"))


def test_a_servers_markers_replace_the_profilers_and_name_no_scope(store, tmp_path):
    trace = Trace().step(1, 0, 500)
    for place, requests in enumerate(
        ["1(9)_generation_0(0)", "0(0)_generation_1(1)", "0(0)_generation_2(2)"]
    ):
        trace.annotation(f"execute_context_{requests}", 100 * place + 1, 50).op(
            "aten::mm", 100 * place + 2, 9
        )
    assert kinds(ingested(store, tmp_path, trace)) == "pdd"
    assert list(store.query("SELECT name FROM nodes")) == [{"name": "aten::mm"}]


@pytest.mark.parametrize(
    ("ops", "found"),
    [
        ("ones " + "embedding linear argmax cat " * 3, "pdd"),
        (("ones cumsum " + "embedding topk cat linear multinomial cat eq " * 3) * 2, "pddpdd"),
        ("embedding topk cat linear argmax eq sum " * 4, "????"),  # scoring with a mixture of experts
    ],
)
def test_generation_without_markers(store, tmp_path, ops, found):
    trace = Trace()
    for place, op in enumerate(ops.split()):
        trace.op(f"aten::{op}", 10 * place, 5)
    assert kinds(ingested(store, tmp_path, trace)) == found
    if "d" in found:
        assert [row["name"] for row in store.steps()[0].largest if row["name"]] == ["host code within steps"]


def test_lightnings_steps_are_its_batches(store, tmp_path):
    trace = Trace()
    for batch in range(3):
        at, whole = 1000 * batch, batch < 2
        trace.step(batch + 2, max(at - 700, 0), 1000 if batch else 300)
        for depth, name in enumerate(["[pl][profile]run_training_batch", "Optimizer.step#SGD.step"]):
            trace.annotation(name, at + 10 + depth, 900 - 2 * depth)
        trace.annotation("[pl][profile][Strategy]SingleDeviceStrategy.training_step", at + 20, 270)
        trace.annotation("[pl][module]torch.nn.Linear: net.0", at + 30, 60)
        trace.op("aten::mm", at + 40, 40, sequence=batch)
        if whole:
            trace.backward("MmBackward0", at + 400, 80, batch).op("aten::add_", at + 600, 7)
    (report,) = ingested(store, tmp_path, trace).report("layer")
    times = {row["name"]: (row["total_exec_micros"], row["total_backward_micros"]) for row in report.rows}
    assert (times["net/0"], times["(optimizer)"][0], report.step_count) == ((120, 80), 7, 2)
    assert {"part": "host_code", "name": "training_step", "micros": 230} in store.steps()[0].largest


@pytest.mark.parametrize("thread", [{}, {"thread": 77}])
def test_the_loss_in_an_optimizers_closure_is_not_the_optimizers(store, tmp_path, thread):
    trace = Trace().step(0, 0, 1000).annotation("Optimizer.step#SGD.step", 10, 900)
    trace.op("aten::mse_loss", 100, 40, sequence=1).backward("MseLossBackward0", 400, 80, 1, **thread)
    ingested(store, tmp_path, trace.op("aten::add_", 600, 7))
    phases = {row["op"]: (row["phase"], row["layer"] or None) for row in store.query("FROM nodes")}
    assert (phases["aten::mse_loss"], phases["MseLossBackward0"]) == (("forward", None), ("backward", None))
    assert phases["aten::add_"][0] == "optimizer"


def test_a_loaders_call_that_finds_it_exhausted_is_no_step(store, tmp_path):
    trace, at = Trace(), 0
    for place, letter in enumerate("ttt-vv-ttt-"):
        trace.annotation("enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", at, 5)
        for op in range(2 if letter == "-" else 30):
            trace.op("aten::empty" if letter == "-" else "aten::mm", at + 10 + op, 0.9, sequence=place)
        if letter == "t":
            trace.backward("MmBackward0", at + 50, 10, place)
        at += 100
    assert kinds(ingested(store, tmp_path, trace)) == "tttvvttt"


def test_the_wait_for_the_next_prompt_is_no_tokens_time(store, tmp_path):
    trace = Trace()
    for request in range(3):
        for place, op in enumerate(["ones", *["embedding", "linear", "argmax", "cat"] * 2]):
            trace.op(f"aten::{op}", 10_000 * request + 10 * place, 5)
    assert ingested(store, tmp_path, trace).steps()[0].period_micros == 35


@pytest.mark.parametrize(("ops", "found"), [(0, ["train", "train", "validation"]), (1, ["train", "train"])])
def test_a_call_of_kerass_function_between_steps_validates_if_it_does_less(ops, found):
    host = Host()
    for number, at in ((5, 0), (6, 200)):
        host.add(Category.STEP, "train", at, at + 50, recorded_step=number)
        host.add(Category.OP, "op", at + 1, at + 9)
    host.add(Category.COMPILATION, "one_step_on_data", 100, 190)
    host.add(Category.FUNCTION, "one_step_on_data", 150, 180)
    for _ in range(ops):
        host.add(Category.OP, "op", 160, 170)
    assert sorted(derived(host).steps["kind"].to_pylist()) == found


@pytest.mark.parametrize(("at", "is_reported"), [(382, True), (412, False)])
def test_compiling_counts_against_training_only_in_a_training_step(store, tmp_path, at, is_reported):
    trace = job("ttttvvtt").annotation("entire_frame_compile", at, 3).annotation("dynamo", at + 13, 5)
    assert (
        "compiled again in 1 of" in str(ingested(store, tmp_path, trace).advise()[0].items)
    ) == is_reported


def test_the_files_of_each_kind_are_one_run_until_training_counts_anew(store, tmp_path):
    for place, letters in enumerate(["ttt", "vvv", "c"] * 2):
        trace = job(letters)
        trace.header["baseTimeNanoseconds"] += place * 600 * 10**9
        trace.write(tmp_path / f"job/{place}.pt.trace.json")
    store.ingest(tmp_path / "job")
    found = [run["step_kinds"] for run in store.query("FROM runs")]
    assert found == [["train", "validation", "checkpoint"]] * 2


def test_a_servers_markers_as_nvtx_ranges():
    export = nsight.Export()
    for place, name in enumerate(["step[EXTEND bs=1 toks=9]", "step[DECODE bs=1]", "step[DECODE bs=2]"]):
        export.range(name, 100 * place, 90)
        export.launch("gemm", 100 * place + 5)
    assert nsight.profile(export).steps["kind"].to_pylist() == ["prefill", "decode", "decode"]
