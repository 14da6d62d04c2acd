"""Each rule of sql/advice/ on a few calls: where it fires, stays silent, or cannot tell."""

import shutil
from pathlib import Path

import pytest

import tfprof_etl.sql
from tests.support.calls import accounted, call, kernel, looped
from tests.support.calls import tables as unaccounted
from tests.support.sql import database
from tests.support.views import joined
from tfprof_etl import Selection, schema
from tfprof_etl.analysis.advice import advise, rules
from tfprof_etl.analysis.scripts import scripts


def tables(calls, *, pruned=False, **more):
    content = accounted(unaccounted(calls, **more))
    content["runs"][0]["pruned"] = pruned
    return content | ({"executions": []} if pruned else {})


def advised(folder, content):
    with database(folder, **content) as db:
        answers = advise(db, Selection(all=True))
    for advice in answers:
        assert sorted([*(item.rule for item in advice.items), *advice.passed, *advice.unchecked]) == rules()
        assert all([*advice.passed.values(), *(item.finding for item in advice.items)])
    return answers


@pytest.fixture
def advice_on(tmp_path):
    def ask(content):
        (advice,) = advised(tmp_path, content)
        return advice

    return ask


def each_of(names, cases, content=None, **more):
    """As `parametrize`, but the test's first argument is the `advice` on a case's tables.

    `content` makes those from a case, and the case's last values are `names`. Else a case is its tables.
    """
    rest = names.split()
    values = [(content(*case), *case[len(case) - len(rest) :]) if content else (case,) for case in cases]
    return pytest.mark.parametrize(("advice", *rest), values, indirect=["advice"], **more)


def as_series(number, content):
    own = {
        name: [row | {schema.TABLES[name].owner_column: number} for row in rows]
        for name, rows in content.items()
    }
    (run,) = content["runs"]
    return own | {
        "runs": [run | {"run_id": number, "graph_id": number, "series": f"{number}", "name": f"{number}/1"}]
    }


@pytest.fixture(scope="module")
def batch(request, tmp_path_factory):
    """The rules cost as much for one series as for many, so all cases of `each_of` are asked at once."""
    specs = (getattr(test, "callspec", None) for test in request.session.items if test.path == request.path)
    cases = [spec.params["advice"] for spec in specs if spec and "advice" in spec.params]
    together = joined(*(as_series(number, case) for number, case in enumerate(cases, 1)))
    answers = advised(tmp_path_factory.mktemp("batch"), together)
    return {id(cases[int(advice.series) - 1]): advice for advice in answers}


@pytest.fixture
def advice(request, batch):
    return batch[id(request.param)]


def item(advice, rule):
    (found,) = (item for item in advice.items if item.rule == rule)
    return found


def column(item, key):
    return [row[key] for row in item.evidence]


def test_a_run_without_nodes_or_steps_checks_nothing(advice_on):
    advice = advice_on(tables([], recorded=[]))
    assert (advice.items, advice.passed, advice.steps, advice.step_micros) == ([], {}, 0, None)
    assert advice.unchecked["expensive_nodes"] == "no step was traced"


def test_a_new_file_is_a_new_rule(advice_on, tmp_path, monkeypatch, request):
    copy = shutil.copytree(Path(tfprof_etl.sql.__path__[0]), tmp_path / "sql")
    (copy / "advice" / "mine.sql").write_text(
        "-- Reads: advised_reports\n"
        "SELECT report_id, NULL AS unchecked, 'warning' AS severity, 1.0::DOUBLE AS share,"
        " 'Mine.' AS finding, [{'size_bytes': 7}] AS evidence, 'This.' AS suggestion FROM advised_reports"
    )
    monkeypatch.setattr(tfprof_etl.sql, "__path__", [str(copy)])
    scripts.cache_clear()
    request.addfinalizer(scripts.cache_clear)
    first = advice_on(tables([call("a", "A", 0, 5)])).items[0]
    assert (first.rule, first.finding, first.evidence) == ("mine", "Mine.", [{"size_bytes": 7}])


def test_costliest_op_types_and_nodes_are_means_over_the_steps_after_the_warm_up(advice_on):
    step = [("a", "MatMul", 0, 30), ("b", "MatMul", 30, 30), ("c", "Relu", 60, 40)]
    calls = [call(*c, step=n) for c in step for n in (1, 2)] + [call("init", "Assign", 0, 900)]
    advice = advice_on(tables(calls))
    types, nodes = item(advice, "expensive_op_types"), item(advice, "expensive_nodes")
    assert types.finding == "The most expensive op type is MatMul, with 60% of op time."
    assert [(r["op_type"], r["time_micros"], r["nodes"]) for r in types.evidence] == [
        ("MatMul", 60, 2), ("Relu", 40, 1),
    ]  # fmt: skip
    assert (column(nodes, "node"), column(nodes, "share")) == (["c", "a", "b"], [0.4, 0.3, 0.3])
    assert (advice.steps, advice.step_micros) == (2, 100)
    assert advice.notes == ["The first step is left out as a warm-up."]


def test_nothing_is_costly_where_nothing_took_time(advice_on):
    advice = advice_on(tables([call("a", "NoOp", 0, 0)]))
    assert {"expensive_op_types", "expensive_nodes"} <= advice.passed.keys()


def with_stacks(calls, nodes):
    """Stack 0 is train.py:1, model.py:2, then a library; stack 1 is train.py:1 alone."""
    texts = ["train.py", "src/model.py", "/venv/site-packages/ops.py", "f"]
    return tables(calls, nodes=nodes) | {
        "strings": [{"string_id": n, "text": text} for n, text in enumerate(texts)],
        "frames": [{"frame_id": n, "file_id": n, "line": n + 1, "function_id": 3} for n in range(3)],
        "stacks": [{"stack_id": s, "depth": d, "frame_id": d} for s, d in [(0, 0), (0, 1), (0, 2), (1, 0)]],
    }


def test_costliest_code_is_the_users_own_line_with_its_gradients(advice_on):
    calls = [call("a", "A", 0, 30), call("grad", "A", 30, 20), call("b", "B", 50, 10), call("c", "C", 60, 40)]
    nodes = {
        "a": {"code_stack_id": 0},
        "grad": {"code_stack_id": 0, "is_gradient": True},
        "b": {"code_stack_id": 1},
    }
    assert item(advice_on(with_stacks(calls, nodes)), "expensive_code").evidence == [
        {"line": "model.py:2:f", "time_micros": 50, "share": 0.5, "gradients_micros": 20},
        {"line": "train.py:1:f", "time_micros": 10, "share": 0.1, "gradients_micros": None},
    ]


def stack_of(*frames):
    texts = [text for frame in frames for text in frame.split(":")]
    return {
        "strings": [{"string_id": n, "text": text} for n, text in enumerate(texts)],
        "frames": [
            {"frame_id": n, "file_id": 2 * n, "line": 1, "function_id": 2 * n + 1} for n in range(len(frames))
        ],
        "stacks": [{"stack_id": 0, "depth": n, "frame_id": n} for n in range(len(frames))],
    }


CALL, LINEAR = "torch/nn/modules/module.py:_call_impl", "torch/nn/modules/linear.py:forward"
TRAINER, LLAMA = "transformers/trainer.py:train", "transformers/models/llama/modeling_llama.py:forward"
ONE_CALL = tables([call("a", "A", 0, 30)], nodes={"a": {"code_stack_id": 0}}, format="pytorch")


@each_of(
    "line",
    [
        (["job.py:main", TRAINER, CALL, LLAMA, CALL, LINEAR], "modeling_llama.py:1:forward"),
        (["job.py:main", TRAINER, CALL, "net.py:forward", CALL, LINEAR], "net.py:1:forward"),
        (["job.py:main", TRAINER, "torch/optim/adam.py:step", "torch/optim/x.py:wrapper"], "adam.py:1:step"),
        (["job.py:main", "transformers/x.py:generate", "transformers/x.py:_sample"], "x.py:1:_sample"),
        (["job.py:<module>", CALL, LINEAR], "linear.py:1:forward"),
        (["job.py:<module>", "job.py:train", CALL, LINEAR], "job.py:1:train"),
        (["job.py:step", "<eval_with_key>.5:forward", f"/cache/c{'x' * 51}.py:call"], "job.py:1:step"),
        (["job.py:main", "keras/src/a.py:fit", "keras/src/b.py:f", "tensorflow/python/c.py:g"], "b.py:1:f"),
        (["job.py:<module>"], "job.py:1:<module>"),
    ],
    lambda frames, _: ONE_CALL | stack_of(*frames),
)
def test_costliest_code_is_not_the_line_that_starts_training(advice, line):
    assert column(item(advice, "expensive_code"), "line") == [line]


WHOLE = [call("Torch-Compiled Region: 0|0", "Torch-Compiled Region: 0/0", 0, 30)]
BROKEN = [
    *WHOLE,
    call("Torch-Compiled Region: 0|0/Torch-Compiled Region: 1|0", "Torch-Compiled Region: 1/0", 30, 9),
]
RESUMED = stack_of("src/net.py:torch_dynamo_resume_in_forward_at_23")
RECORDED = {"kind": "graph break", "file": "net.py", "line": 23, "function": "f", "reason": "print"}


def marked(calls):
    content = tables(calls, format="pytorch")
    content["runs"][0]["step_source"] = "markers"
    return content


@each_of(
    "words",
    [
        ([call("a", "aten::mm", 0, 30)], {}, "nothing ran under torch.compile"),
        ([call("CompiledFunction", "CompiledFunction", 0, 30)], {}, "does not record its compiled regions"),
        (WHOLE, {}, "shows no break in the compiled code."),
        (BROKEN, {}, "has a graph break."),
        (BROKEN, RESUMED, "has a graph break at net.py:23 in forward."),
        (BROKEN, RESUMED | {"compile_events": [RECORDED]}, "has a graph break at net.py:23 in f (print)."),
    ],
    lambda calls, more, _: marked(calls) | more,
)
def test_graph_breaks_are_named_as_far_as_the_profile_tells(advice, words):
    silent = advice.passed | advice.unchecked
    assert (silent.get("graph_break") or item(advice, "graph_break").finding).endswith(words)


def test_costliest_code_is_silent_on_trifles_and_needs_stacks(advice_on):
    calls = [call("a", "A", 0, 1), call("b", "B", 1, 999)]
    assert "expensive_code" in advice_on(with_stacks(calls, {"a": {"code_stack_id": 0}})).passed
    assert "Python stack" in advice_on(tables(calls)).unchecked["expensive_code"]


def test_utilisation_counts_overlapping_streams_once(advice_on):
    calls = [
        kernel("a", "A", 0, 200, lane="1"),
        kernel("b", "B", 100, 200, lane="2"),
        kernel("c", "C", 120, 10),
    ]
    found = item(advice_on(tables(calls, walls={0: 1000})), "accelerator_utilisation")
    assert (found.severity, found.finding) == ("warning", "The accelerator is busy for 30% of the step.")
    assert found.evidence == [{"device": "gpu:0", "busy_micros": 300, "idle_micros": 700, "busy_share": 0.3}]


def test_utilisation_outlives_pruning(advice_on):
    advice = advice_on(tables([kernel("a", "A", 0, 900)], walls={0: 1000}, pruned=True))
    assert "90%" in advice.passed["accelerator_utilisation"]
    assert "pruned" in advice.unchecked["tiny_kernels"]


def test_a_run_that_was_stored_without_an_account_says_so(advice_on):
    advice = advice_on(unaccounted([kernel("a", "A", 0, 5)]))
    for rule in ("accelerator_utilisation", "input_wait", "host_code", "recompilation"):
        assert "`ingest` it again" in advice.unchecked[rule]
    assert (advice.period_micros, advice.parts, advice.step_micros) == (None, None, 5)
    assert item(advice, "expensive_nodes")


@each_of(
    "reason",
    [
        ([call("a", "A", 0, 5)], {}, "nothing ran on an accelerator"),
        ([kernel("a", "A", 0, 5, accelerator=False)], {"recorded": ["exec_micros"]}, "no GPU stream"),
    ],
    lambda calls, columns, _: tables(calls, **columns),
)
def test_rules_on_kernels_say_why_they_cannot_tell(advice, reason):
    for rule in ("accelerator_utilisation", "host_device_copies", "tiny_kernels"):
        assert reason in advice.unchecked[rule]
    assert item(advice, "expensive_nodes")


def test_a_pruned_run_does_not_dilute_the_others(advice_on):
    calls = [kernel("a", "A", 0, 900)]
    runs = [tables(calls, walls={0: 1000}, run_id=n, pruned=n == 1) for n in (1, 2)]
    advice = advice_on(joined(*runs))
    assert "90%" in advice.passed["accelerator_utilisation"]
    assert advice.notes == ["Rules that need individual calls skip the pruned runs (1)."]


def test_input_wait_counts_what_no_kernel_hides(advice_on):
    calls = [
        call("next", "IteratorGetNext", 0, 500, nested_ps=480 * 10**6),
        call("next_too", "IteratorGetNext", 100, 200),
        call("Iterator::Map", "Dataset", 10, 480),
        kernel("a", "A", 400, 600),
    ]
    found = item(advice_on(tables(calls)), "input_wait")
    assert (found.severity, found.share) == ("warning", pytest.approx(0.4))
    assert [tuple(row.values()) for row in found.evidence] == [
        ("IteratorGetNext", "fetch", 400), ("Iterator::Map", "stage", 480),
    ]  # fmt: skip


def test_the_slowest_stage_is_not_one_that_waits_for_it(advice_on):
    path = ["Iterator", "Root", "Prefetch", "ParallelMapV2", "Generator[0]"]
    stages = [call("::".join(path[:n]), "Dataset", 0, 900 - n) for n in (3, 4, 5)]
    calls = [call("next", "IteratorGetNext", 0, 900), *stages, call("a", "A", 900, 100)]
    found = item(advice_on(tables(calls)), "input_wait")
    assert found.finding == "90% of the step is spent waiting for input; the slowest stage is Generator."
    assert (found.target, found.without_micros, found.saved_micros) == (["input"], None, None)


def test_a_generator_counts_once(advice_on):
    stages = [call(f"Iterator::{name}", "Dataset", 0, 600) for name in ("Prefetch", "Prefetch::Generator")]
    calls = [*stages, call("PyFunc", "PyFunc", 0, 600), call("a", "MatMul", 600, 400)]
    types = item(advice_on(tables(calls)), "expensive_op_types")
    assert [(row["op_type"], row["share"]) for row in types.evidence] == [("Dataset", 0.6), ("MatMul", 0.4)]
    assert types.finding.endswith("60% of op time, not counting input stages that only wait.")
    assert "PyFunc" in column(item(advice_on(tables(calls[2:])), "expensive_op_types"), "op_type")


def test_the_frameworks_overhead_leaves_out_waits(advice_on):
    step = {
        "compute": 10,
        ("framework", "function dispatch"): 30,
        ("framework", "cudaDeviceSynchronize"): 60,
    }
    found = item(advice_on(looped(step, step)), "framework_overhead")
    assert (found.severity, found.target) == ("hint", ["framework:function dispatch"])
    assert found.finding == (
        "The framework takes 90% of the step. Besides 60% in calls that block, its overhead is 30%."
    )


def test_an_eager_jobs_framework_code_goes_with_its_dispatch(advice_on):
    step = {"compute": 40, ("framework", "eager dispatch"): 20, ("framework", "other framework code"): 40}
    advice = advice_on(looped(step, step))
    assert item(advice, "eager_dispatch").share == pytest.approx(0.6)
    assert advice.passed["framework_overhead"].startswith("The framework takes 60% of the step. Besides 60%")


def test_lost_events_are_not_taken_for_host_code(advice_on):
    step = {"compute": 1, ("host_code", "host code within steps"): 99}
    assert "nothing that was recorded" in item(advice_on(looped(step, step)), "host_code").finding
    assert "lost events" in advice_on(looped(step, step, losses=["events"])).unchecked["host_code"]


def test_python_between_the_models_ops_is_not_blamed_on_logging(advice_on):
    step = {"compute": 10, ("host_code", "host code in the model"): 40}
    suggestion = item(advice_on(looped(step, step, format="pytorch")), "host_code").suggestion
    assert suggestion.startswith("Compile the model with torch.compile.")


def test_a_data_loader_gets_its_own_advice(advice_on):
    step = {"compute": 10, ("input", "enumerate(DataLoader)"): 10}
    suggestion = item(advice_on(looped(step, step, op="aten::mm")), "input_wait").suggestion
    assert "num_workers" in suggestion
    assert "tf.data" not in suggestion


def test_without_a_replay_losses_come_largest_first_and_promise_nothing(advice_on):
    step = {
        "compute": 14,
        ("host_code", "train.py:load", 55): 30,
        ("framework", "eager dispatch"): 45,
        ("framework", "cudaStreamSynchronize in aten::item"): 9,
        ("framework", "cudaDeviceSynchronize"): 2,
    }
    advice = advice_on(looped(step, step, step, None, pruned=True))
    assert [(i.rule, i.severity, i.without_micros) for i in advice.items[:3]] == [
        ("eager_dispatch", "warning", None),
        ("host_code", "warning", None),
        ("mid_step_waits", "hint", None),
    ]
    assert "No saving is estimated, since its events were pruned." in advice.notes
    assert advice.items[1].finding.endswith("the largest is train.py:55:load.")
    assert (advice.period_micros, advice.parts["framework"]) == (100_000, 56_000)


EAGER = {"compute": 1, ("framework", "eager dispatch"): 9}


@each_of(
    "word",
    [
        ({"op": "MatMul"}, "tf.function"),
        ({"op": "add", "name": "jit(add)/add"}, "jax.jit"),
        ({"op": "aten::mm"}, "torch.compile"),
    ],
    lambda node, _: looped(EAGER, EAGER, **node),
)
def test_advice_speaks_the_frameworks_language(advice, word):
    assert word in item(advice, "eager_dispatch").suggestion


@each_of(
    "rule said unsaid",
    [
        ({}, {"op": "Cijk_Gemm", "format": "pytorch"}, "eager_dispatch", "with torch.compile", "tf.function"),
        ({}, {"op": "CompiledFunction", "format": "pytorch"}, "eager_dispatch", "is compiled", "Compile "),
        ({}, {"op": "MmBackward0", "format": "pytorch"}, "eager_dispatch", "foreach", "reduce-overhead"),
        ({}, {"op": "aten::mm"}, "eager_dispatch", "torch.compile", "optimizer"),
        ({("framework", "function dispatch"): 1}, {}, "eager_dispatch", "into the compiled", "tf.function"),
        (
            {("input", "enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__"): 9},
            {"op": "aten::mm"}, "input_wait", "workers do not keep up", "num_workers",
        ),
        ({("input", "n"): 9}, {"name": "Iterator::Root::Prefetch"}, "input_wait", "prefetches", "AUTOTUNE"),
        ({("input", "next"): 1, ("host_code", "train.py:log"): 9}, {}, "host_code", "Log", "Prefetch"),
        (
            {("communication", "all_reduce"): 9},
            {"op": "aten::mm"}, "exposed_communication", "overlap", "bucket_cap_mb",
        ),
    ],
    lambda step, columns, *_: looped(EAGER | step, EAGER | step, **columns),
)  # fmt: skip
def test_a_suggestion_suits_what_the_job_does(advice, rule, said, unsaid):
    suggestion = item(advice, rule).suggestion
    assert said in suggestion
    assert unsaid not in suggestion


def blocked(name, category, calls, *_):
    content = looped(*[{"compute": 10, ("framework", name): 10}] * 2, op="aten::mm")
    for row in content["step_parts"][1::2]:
        row |= {"category": category, "calls": calls}
    return content


@each_of(
    "said target",
    [
        ("cudaStreamSynchronize in aten::item", "sync", 500, ".item()", ["sync"]),
        ("cudaStreamSynchronize in aten::item", "sync", 1, "waits for something else", None),
        ("cudaMemcpyAsync in aten::to", "runtime", 1, "pageable", ["sync"]),
        ("hipFree in aten::conv2d", "runtime", 1, "allocator", ["sync"]),
        ("cudaLaunchKernel in train.py:free_memcpy", "launch", 1, "loads its kernel", ["sync"]),
        ("cudaStreamCreate", "runtime", 1, "sets itself up", ["sync"]),
    ],
    blocked,
)
def test_the_suggestion_suits_the_call_that_blocks(advice, said, target):
    found = item(advice, "mid_step_waits")
    assert said in found.suggestion
    assert found.target == target


def test_a_healthy_loop_passes_every_rule_of_the_account(advice_on):
    step = {"compute": 90, ("host_code", "train.py:log"): 4, ("framework", "eager dispatch"): 6}
    advice = advice_on(looped(step | {("compilation", "step"): 900}, step, step))
    assert {"host_code", "eager_dispatch", "mid_step_waits", "recompilation"} <= advice.passed.keys()


def test_a_loss_in_one_piece_may_be_start_up_or_a_pause(advice_on):
    piece = {"compute": 10, ("host_code", "host code within steps"): 45, ("framework", "eager dispatch"): 45}
    advice = advice_on(looped(piece, step_source="none"))
    assert [item(advice, rule).severity for rule in ("host_code", "eager_dispatch")] == ["hint", "hint"]


def test_compiling_counts_even_where_the_typical_step_does_not(advice_on):
    quick, slow = {"compute": 10}, {"compute": 10, ("compilation", "train_step"): 200}
    advice = advice_on(looped(slow, *[quick] * 4, slow, *[quick] * 4, slow))
    found = item(advice, "recompilation")
    assert (found.severity, found.target, advice.parts["compilation"]) == ("warning", None, 0)
    assert found.finding.startswith(
        "The function train_step is compiled again in 2 of the 10 steps after the first"
    )
    assert column(item(advice, "outlier_step"), "grew_most") == ["compiling train_step"] * 2
    assert item(advice_on(looped(slow, slow, quick, quick)), "recompilation").severity == "hint"
    dynamo = {("compilation", "torch.compile"): 200}
    assert item(advice_on(looped(dynamo, dynamo)), "recompilation").finding.startswith("A function is")
    assert "only step with a period" in item(advice_on(looped(slow)), "recompilation").finding


def test_a_recompilation_is_named_on_both_sides_of_a_break(advice_on):
    step = {("compilation", "torch.compile"): 200}
    events = [
        RECORDED | {"kind": "recompilation", "line": n, "reason": why} for n, why in ((6, "x"), (8, "h"))
    ]
    finding = item(advice_on(looped(step, step) | {"compile_events": events}), "recompilation").finding
    assert finding.endswith("a recompilation at net.py:6 in f (x) and at net.py:8 in f (h).")


def test_input_that_is_fetched_ahead_is_no_wait(advice_on):
    work = [kernel("a", "A", 0, 1000), call("Iterator::Map", "Dataset", 0, 990)]
    assert "input_wait" in advice_on(tables([*work, call("next", "IteratorGetNext", 50, 900)])).passed
    assert "No step waits" in advice_on(tables(work)).passed["input_wait"]


def test_copies_that_hold_up_the_gpu(advice_on):
    calls = [
        kernel("feed", "Unknown", 0, 300, kernel="MemcpyH2D"),
        kernel("a", "A", 200, 700),
        kernel("fetch", "MEMCPYDtoH", 900, 100),
        kernel("within", "MemcpyDtoD", 1000, 1000),
    ]
    found = item(advice_on(tables(calls)), "host_device_copies")
    assert (found.severity, found.share) == ("hint", pytest.approx(0.15))
    assert column(found, "direction") == ["to the GPU", "to the host"]


def test_other_copies_have_a_rule_of_their_own(advice_on):
    calls = [
        kernel("a", "A", 0, 500),
        kernel("in", "MemcpyHtoD", 500, 200),
        kernel("c", "MemcpyDtoD", 700, 300),
    ]
    found = item(advice_on(tables(calls)), "device_copies")
    assert (found.severity, found.share, found.target) == ("warning", 0.3, ["copy:MemcpyDtoD*"])
    assert "device_copies" in advice_on(tables(calls[:2])).passed


def test_copies_behind_kernels_are_free(advice_on):
    calls = [kernel("a", "A", 0, 1000), kernel("feed", "MemcpyHtoD", 100, 800)]
    assert "0%" in advice_on(tables(calls)).passed["host_device_copies"]


def tiny(count, **more):
    return [kernel(f"n{n % 3}", "Mul", 8 * n, 2, **more) for n in range(count)]


@pytest.mark.parametrize("gpus", [1, 3])
def test_many_tiny_kernels(advice_on, gpus):
    calls = [one for gpu in range(gpus) for one in tiny(120, device=f"/device:gpu:{gpu}")]
    found = item(advice_on(tables(calls, walls={0: 1000})), "tiny_kernels")
    assert (found.severity, found.share) == ("warning", pytest.approx(0.6))
    assert found.evidence == [{"op_type": "Mul", "tiny_kernels": pytest.approx(120), "each_micros": 2}]


@each_of(
    "",
    [
        tables(tiny(60), walls={0: 500}),
        tables(tiny(120), walls={0: 100_000}),
        tables([*tiny(120), kernel("big", "MatMul", 0, 1000)]),
    ],
    ids=["few", "in a long step", "on a busy GPU"],
)
def test_tiny_kernels_that_cost_little(advice):
    assert "tiny_kernels" in advice.passed


def test_tpu_ops_are_not_launched_one_by_one(advice_on):
    advice = advice_on(tables(tiny(120, device="/device:tpu:0")))
    assert advice.unchecked["tiny_kernels"] == "nothing ran on a GPU"


def replicas(*lengths):
    """The fast ones wait for the slowest in their all-reduce."""
    return [
        made
        for n, length in enumerate(lengths)
        for made in (
            kernel("a", "MatMul", 0, length, device=f"/device:gpu:{n}"),
            kernel("sum", "NcclAllReduce", length, 1000 - length, device=f"/device:gpu:{n}"),
        )
    ]


def test_a_straggling_device(advice_on):
    found = item(advice_on(tables(replicas(600, 900, 600, 610), pruned=True)), "straggler")
    assert (found.severity, found.finding) == (
        "warning",
        "The ranks wait in collectives for 22% of the step, and gpu:1 causes 100% of the waiting. "
        "It spends 0.30 ms longer than its peers in compute.",
    )
    assert (column(found, "worker"), column(found, "slowest_in")) == (["gpu:1"], ["compute"])


def test_exposed_communication_leaves_the_waiting_to_the_straggler(advice_on):
    found = item(advice_on(tables(replicas(400, 700))), "exposed_communication")
    assert (found.severity, found.share) == ("warning", pytest.approx(0.3))
    assert found.finding == (
        "45% of the step is communication that no compute hides: "
        "30% is transfer, 15% is waiting for late ranks."
    )
    assert "exposed_communication" in advice_on(tables(replicas(400, 950))).passed


def test_one_rank_cannot_tell_a_transfer_from_waiting(advice_on):
    found = item(advice_on(tables(replicas(400))), "exposed_communication")
    assert (found.share, column(found, "collective")) == (pytest.approx(0.6), ["all_reduce"])
    assert found.suggestion.startswith("Trace every rank")


def test_without_collectives_the_straggler_has_most_work(advice_on):
    found = item(advice_on(tables(replicas(600, 900, 600, 610)[::2])), "straggler")
    assert found.finding == "gpu:1 takes 50% longer than its peers for the same work."


def test_ranks_that_take_turns_at_being_late(advice_on):
    calls = [
        kernel(name, op, start, length, device=f"/device:gpu:{n}")
        for n, (first, second) in enumerate([(100, 400), (400, 100)])
        for name, op, start, length in (
            ("a", "MatMul", 0, first),
            ("sum", "NcclAllReduce", first, 500 - first),
            ("b", "MatMul", 500, second),
            ("sum", "NcclAllReduce", 500 + second, 500 - second),
        )
    ]
    found = item(advice_on(tables(calls)), "straggler")
    assert (found.severity, found.share) == ("hint", pytest.approx(0.3))
    assert "none causes more than 50%" in found.finding


@each_of(
    "named",
    [
        ([{"host": "one"}, {"host": "two"}], "two"),
        ([{"device": f"/job:worker/task:{n}/device:cpu:0"} for n in (0, 1)], "/job:worker/task:1"),
    ],
    lambda places, _: tables(
        [call("a", "A", 0, n, **place) for n, place in zip((500, 900), places, strict=True)]
    ),
)
def test_a_straggling_host(advice, named):
    assert column(item(advice, "straggler"), "worker") == [named]


def test_no_straggler_among_equals_or_unlike_workers(advice_on):
    assert "straggler" in advice_on(tables(replicas(850, 900, 870))).passed
    stages = [kernel(name, "A", 0, 300) for name in "abc"] + [
        kernel("d", "A", 0, 100, device="/device:gpu:1")
    ]
    jobs = [
        call("a", "A", 0, n, device=f"/job:{job}/task:0/cpu:0") for job, n in (("ps", 10), ("worker", 900))
    ]
    for calls in (stages, jobs):
        assert "work alike" in advice_on(tables(calls)).unchecked["straggler"]


def steps(*millis):
    return [call("a", "MatMul", 0, length * 1000, step=n) for n, length in enumerate(millis)]


def test_an_outlier_step_and_its_cause(advice_on):
    calls = [*steps(500, 10, 11, 10, 10, 9), call("save", "SaveV2", 10_000, 30_000, step=3)]
    found = item(advice_on(tables(calls)), "outlier_step")
    assert (found.severity, found.finding) == ("warning", "Step 3 takes 4.0 times as long as usual.")
    assert column(found, "grew_most") == ["SaveV2"]
    pause = item(advice_on(tables(steps(*[10] * 8), walls={2: 21_000})), "outlier_step")
    assert (pause.severity, column(pause, "grew_most")) == ("hint", ["function dispatch"])


@each_of(
    "",
    [(500, 10, 11, 10, 9), (10, 5, 14, 8, 20, 11, 6), (0.1, 0.1, 0.1, 0.5, 0.1)],
    lambda *millis: tables(steps(*millis)),
    ids=["warm-up", "noisy", "a hiccup"],
)
def test_steps_that_are_no_outliers(advice):
    assert "outlier_step" in advice.passed


def test_outliers_need_five_steps(advice_on):
    assert "five steps" in advice_on(tables(steps(10, 10, 90, 10))).unchecked["outlier_step"]


def normalised(layer, shape=None, **more):
    calls = [
        call("net/conv", "Conv2D", 0, 80),
        call(f"{layer}/batchnorm/Rsqrt", "Rsqrt", 80, 5),
        call(f"{layer}/batchnorm/add_1", "AddV2", 85, 5),
        call(f"train/gradients/{layer}/moments/mean_grad/Tile", "Tile", 90, 10),
    ]
    return tables(calls, nodes={f"{layer}/batchnorm/add_1": {"output_shapes": [shape]}}, **more)


@each_of("", [normalised("net/bn1"), normalised("net/bn1", [8, 7, 7, 3])])
def test_unfused_batch_norm_with_its_gradients(advice):
    found = item(advice, "unfused_batch_norm")
    assert found.finding == "Batch normalisation is not fused in 1 layer, with 20% of op time."
    assert found.evidence == [{"layer": "net/bn1", "time_micros": 20, "share": 0.2}]


def test_unfused_batch_norm_in_a_graph_without_steps(advice_on):
    advice = advice_on(normalised("net/bn1", recorded=["parameters"]))
    assert [(item.rule, item.severity) for item in advice.items] == [("unfused_batch_norm", "hint")]


@each_of(
    "",
    [
        tables([call("net/bn1/FusedBatchNormV3", "FusedBatchNormV3", 0, 50)]),
        normalised("net/LayerNorm"),
        normalised("net/bn1", [8, 128]),
        normalised("net/bn1", format="xplane", edges=[("net/conv", "net/bn1/batchnorm/Rsqrt")]),
    ],
    ids=["fused", "layer norm", "after a dense layer", "compiled"],
)
def test_normalisation_that_needs_no_fusing(advice):
    assert "unfused_batch_norm" in advice.passed


def convolution(layout, *others, **more):
    calls = [kernel("conv", "Conv2D", 0, 90), *others]
    return tables(calls, nodes={"conv": {"data_format": layout}}, **more)


def transpose(micros):
    return kernel("conv-0-TransposeNHWCToNCHW-LayoutOptimizer", "Transpose", 90, micros)


def test_nhwc_on_a_gpu_is_a_hint_that_mentions_tensor_cores(advice_on):
    found = item(advice_on(convolution("NHWC", device_models=["Tesla P100"])), "nhwc_layout")
    assert (found.severity, column(found, "node")) == ("hint", ["conv"])
    assert "tensor cores prefers NHWC" in found.suggestion
    converted = item(advice_on(convolution("NHWC", transpose(10))), "nhwc_layout")
    assert converted.finding == "TensorFlow turns NHWC into NCHW, for 10% of op time."


@each_of(
    "",
    [
        convolution("NCHW"),
        convolution("NHWC", transpose(1)),
        convolution("NHWC", device_models=["Tesla V100-SXM2-16GB"]),
        convolution("NHWC", device_models=["GPU (compute capability 8.0, 108 cores)"]),
    ],
)
def test_layouts_that_suit_the_gpu(advice):
    assert "nhwc_layout" in advice.passed


def test_an_unknown_layout_is_not_a_good_one(advice_on):
    assert "not recorded" in advice_on(convolution(None)).unchecked["nhwc_layout"]
