"""What `compare` says of histories whose truth is known."""

import re

import numpy as np
import pytest

from tests.support import rough
from tests.support.nights import GPU, judge, model, night, scaled, told
from tfprof_etl import QueryError, Selection
from tfprof_etl.analysis.compare.judge import make_comparisons

ROOT = "_TFProfRoot"
USUAL = model()
SLOW_LAYER = scaled(USUAL, "layer2", 1.5)
SLOW_MACHINE = scaled(USUAL, "", 1.4)
NODE = "net/layer1/MatMul"


def test_a_quiet_history_is_ok(tmp_path):
    comparison = judge(tmp_path, [USUAL] * 8)
    assert (comparison.verdict, comparison.findings, comparison.notes) == ("ok", [], [])
    assert comparison.baseline == [f"job/{n}" for n in range(1, 8)]
    assert comparison.trends["step_micros"].points[-1].value == pytest.approx(5000, rel=0.01)


def test_a_finding_tells_all_about_the_change(tmp_path):
    nights = [
        night(nodes, labels={"commit": f"c{n}"}) for n, nodes in enumerate([USUAL] * 7 + [SLOW_LAYER] * 2, 1)
    ]
    (finding,) = judge(tmp_path, nights).findings
    assert (finding.view, finding.name, finding.metric) == ("scope", "net/layer2", "exec_micros")
    assert (finding.before, finding.after, finding.change, finding.share) == pytest.approx(
        (1000, 1500, 0.5, 0.1), rel=0.04
    )
    assert (finding.last_good, finding.last_good_commit) == ("job/7", "c7")
    assert (finding.since, finding.since_commit, finding.runs) == ("job/8", "c8", 2)
    assert finding.nodes[0] == "net/layer2/Conv2D"
    assert {(ROOT, "step_micros"), ("net/layer2/Conv2D", "exec_micros")} <= {
        (e.name, e.metric) for e in finding.echoes
    }
    assert [change.since for change in finding.history.change_points] == ["job/8"]
    assert all(point.low < point.level < point.high for point in finding.history.points)


@pytest.mark.parametrize(
    ("after", "name", "metric", "cause"),
    [
        (scaled(USUAL, "Conv2D", 1.3), "Conv2D", "exec_micros", "slower calls"),
        (scaled(USUAL, NODE, 2), NODE, "exec_micros", "slower calls"),
        (scaled(USUAL, NODE, 3, "calls"), NODE, "exec_micros", "more calls"),
        (scaled(USUAL, "layer3", 2, "bytes"), "net/layer3", "requested_bytes", "more memory"),
        (
            USUAL | {"net/layer0/Pad": {"op": "Pad", "micros": 200}},
            "net/layer0/Pad",
            "exec_micros",
            "new ops",
        ),
        (
            USUAL | {NODE: USUAL[NODE] | {"micros": 700, "output_shapes": [[8]]}},
            NODE,
            "exec_micros",
            "changed shapes",
        ),
        (night(USUAL, wait=3000), ROOT, "step_micros", "more waiting"),
    ],
)
def test_one_cause_is_one_finding_at_the_tightest_place(tmp_path, after, name, metric, cause):
    assert told(judge(tmp_path, [USUAL] * 7 + [after])) == [("regression", name, metric, cause, "job/8")]


def test_two_causes_are_two_findings_the_larger_first(tmp_path):
    both = scaled(SLOW_LAYER, NODE, 4)
    found = told(judge(tmp_path, [USUAL] * 7 + [SLOW_LAYER] * 2 + [both]))
    assert [(name, since) for _, name, _, _, since in found] == [(NODE, "job/10"), ("net/layer2", "job/8")]


def test_a_line_of_code_is_named_where_no_scope_or_op_type_fits(tmp_path):
    slow = ["net/layer0/Conv2D", "net/layer2/MatMul", "net/layer4/Norm"]

    def nodes(factor, shift):
        library = ("site-packages/ops.py", 9)
        return {
            name: node | {"stack": [("net.py", shift + (7 if name in slow else 3)), library]}
            for name, node in (USUAL | {n: scaled(USUAL, n, factor)[n] for n in slow}).items()
        }

    assert told(judge(tmp_path, [nodes(1, 0)] * 7 + [nodes(1, 10)])) == []
    (finding,) = judge(tmp_path, [nodes(1, 0)] * 7 + [nodes(1.5, 10)]).findings
    assert (finding.view, finding.name) == ("code", "net.py:17:")


@pytest.mark.parametrize(
    "spelling", ["gradients/{}_grad/Back", "gradient_tape/{}/Back", "transpose(jvp({}))/Back"]
)
def test_gradients_count_with_their_layer(tmp_path, spelling):
    nodes = USUAL | {
        spelling.format(name): node | {"op": node["op"] + "Grad"} for name, node in USUAL.items()
    }
    (finding,) = judge(tmp_path, [nodes] * 7 + [scaled(nodes, "layer2", 1.5)]).findings
    assert (finding.name, finding.before) == ("net/layer2", pytest.approx(2000, rel=0.02))


def test_names_that_change_by_themselves_are_matched(tmp_path):
    def nodes(n, factor):
        return USUAL | {f"__inference_step_{n * 7}/fusion.{n}": {"op": "fusion", "micros": 500 * factor}}

    (finding,) = judge(tmp_path, [nodes(n, 1) for n in range(7)] + [nodes(7, 2)]).findings
    assert (finding.cause, finding.before) == ("slower calls", pytest.approx(500, rel=0.02))


def test_a_renaming_is_no_regression(tmp_path):
    def renamed(n):
        return {name.replace("layer2", f"auto{n}"): node for name, node in USUAL.items()}

    comparison = judge(tmp_path, [USUAL] * 7 + [renamed(0)])
    assert (comparison.verdict, comparison.findings) == ("ok", [])
    assert "net/auto0" in comparison.notes[0]
    assert told(judge(tmp_path, [renamed(n) for n in range(9)])) == []


def test_work_that_moves_between_devices_is_judged_by_its_net_cost(tmp_path):
    fast = {name: node | {"gpu": node["micros"], "micros": 10, "device": GPU} for name, node in USUAL.items()}
    fallen = fast | {NODE: USUAL[NODE] | {"micros": 2000}}
    assert told(judge(tmp_path, [fast] * 7 + [fallen])) == [
        ("regression", NODE, "cpu_exec_micros", "another device", "job/8")
    ]
    assert told(judge(tmp_path, [fallen] * 7 + [fast])) == [
        ("improvement", NODE, "cpu_exec_micros", "another device", "job/8")
    ]


@pytest.mark.parametrize(("slow_nights", "kind"), [(1, "suspect"), (2, "suspect"), (3, "regression")])
def test_slowness_everywhere_is_suspect_until_it_lasts(tmp_path, slow_nights, kind):
    comparison = judge(tmp_path, [USUAL] * 7 + [SLOW_MACHINE] * slow_nights)
    assert comparison.verdict == kind
    assert told(comparison) == [(kind, ROOT, "exec_micros", "slower everywhere", "job/8")]


@pytest.mark.parametrize(("slow_nights", "kind"), [(1, "suspect"), (3, "regression")])
def test_a_scope_that_outvotes_the_rest_is_still_named(tmp_path, slow_nights, kind):
    nodes = {re.sub("net(?=/layer[012])", "encoder", name): node for name, node in USUAL.items()}
    comparison = judge(tmp_path, [nodes] * 7 + [scaled(nodes, "encoder", 1.4)] * slow_nights)
    assert told(comparison) == [(kind, "encoder", "exec_micros", "slower calls", "job/8")]


def test_an_acceptance_covers_the_places_inside_and_no_others(tmp_path):
    nights = [USUAL] * 7 + [scaled(USUAL, NODE, 2)] * 2
    assert judge(tmp_path, nights, accepted=[("scope", "net/layer1", 8)]).verdict == "ok"
    assert judge(tmp_path, nights, accepted=[("scope", "net/layer2", 8)]).verdict == "regression"


def test_slow_nights_that_pass_leave_nothing(tmp_path):
    assert told(judge(tmp_path, [USUAL] * 6 + [SLOW_MACHINE, USUAL, USUAL, SLOW_MACHINE, USUAL])) == []


def test_the_machine_is_taken_out_of_a_finding(tmp_path):
    comparison = judge(tmp_path, [USUAL] * 7 + [scaled(SLOW_LAYER, "", 0.9)])
    (finding,) = comparison.findings
    assert (finding.after, finding.raw_after, comparison.machine) == pytest.approx(
        (1500, 1350, 0.9), rel=0.02
    )


def test_a_place_that_stood_still_while_the_rest_got_faster_is_no_regression(tmp_path):
    faster = scaled(scaled(USUAL, "", 0.5), "layer2", 2)
    assert judge(tmp_path, [USUAL] * 7 + [faster] * 4).verdict == "improvement"


def test_a_regression_stays_however_old_until_it_is_mended(tmp_path):
    nights = [USUAL] * 6 + [SLOW_LAYER] * 80
    assert told(judge(tmp_path, nights)) == [
        ("regression", "net/layer2", "exec_micros", "slower calls", "job/7")
    ]
    assert told(judge(tmp_path, [*nights, USUAL])) == [
        ("improvement", "net/layer2", "exec_micros", "faster calls", "job/87")
    ]
    assert judge(tmp_path, nights + [USUAL] * 9).verdict == "ok"


def test_a_partial_mend_leaves_the_rest_reported(tmp_path):
    finding = judge(tmp_path, [USUAL] * 7 + [SLOW_LAYER] * 4 + [scaled(USUAL, "layer2", 1.2)] * 4).findings[0]
    assert (finding.kind, finding.since, finding.change) == (
        "regression",
        "job/8",
        pytest.approx(0.2, abs=0.03),
    )


def test_the_end_of_a_short_dip_is_no_regression(tmp_path):
    assert told(judge(tmp_path, [SLOW_LAYER] * 7 + [USUAL] * 2 + [SLOW_LAYER])) == []


def test_noise_is_learnt_for_each_place(tmp_path):
    flips = [scaled(USUAL, NODE, factor) for factor in (1, 2, 1, 1, 2, 1, 2, 2, 1, 1, 2, 1, 1, 1, 2)]
    assert told(judge(tmp_path, flips)) == []


@pytest.mark.parametrize(
    "acceptance", [("scope", "net/layer2", 8), ("scope", "net/layer2", 9), (None, None, 9)]
)
def test_an_accepted_change_is_the_new_normal_but_a_later_one_is_not(tmp_path, acceptance):
    nights = [USUAL] * 7 + [SLOW_LAYER] * 3
    comparison = judge(tmp_path, nights, accepted=[acceptance])
    assert (comparison.verdict, [(f.kind, f.note) for f in comparison.findings]) == (
        "ok",
        [("accepted", "meant")],
    )
    later = judge(tmp_path, [*nights, scaled(USUAL, "layer2", 2)], accepted=[acceptance])
    assert (later.verdict, later.findings[0].since) == ("regression", "job/11")
    assert later.findings[0].before == pytest.approx(1500, rel=0.02)


def test_a_short_history_is_insufficient_but_exact_figures_are_judged(tmp_path):
    assert judge(tmp_path, [USUAL]).verdict == "insufficient"
    comparison = judge(tmp_path, [USUAL, USUAL, SLOW_LAYER])
    assert (comparison.verdict, comparison.findings) == ("insufficient", [])
    assert "5 earlier runs" in comparison.notes[0]
    more_calls = judge(tmp_path, [USUAL, scaled(USUAL, NODE, 3, "calls")])
    assert more_calls.verdict == "regression"
    assert told(more_calls) == [("regression", NODE, "run_count", "more calls", "job/2")]


def test_graphs_alone_are_judged_by_parameters_and_float_operations(tmp_path):
    def graph(width):
        nodes = {
            "a/w": {"op": "VariableV2", "parameters": 100 * width, "shape": [width]},
            "b/w": {"op": "VariableV2", "parameters": 900},
            "c/mul": {"op": "MatMul", "float_ops": 50 * width},
            "d/mul": {"op": "MatMul", "float_ops": 500},
        }
        return night(nodes, steps=[], devices=[], recorded=["parameters", "float_ops"])

    assert judge(tmp_path, [graph(1)] * 7).verdict == "ok"
    found = {(f.name, f.metric, f.before, f.after) for f in judge(tmp_path, [graph(1), graph(2)]).findings}
    assert found == {("a/w", "parameters", 100, 200), ("c/mul", "float_ops", 50, 100)}


def test_runs_of_one_step_are_judged(tmp_path):
    assert told(judge(tmp_path, [USUAL] * 7 + [SLOW_LAYER], steps=1))[0][1] == "net/layer2"


def test_a_figure_that_is_no_longer_recorded_is_no_improvement(tmp_path):
    comparison = judge(tmp_path, [USUAL] * 7 + [night(USUAL, recorded=["cpu_exec_micros", "run_count"])])
    assert (comparison.verdict, comparison.findings) == ("ok", [])
    assert comparison.notes == ["No longer recorded, or not in the same way, and so not judged: memory."]
    untimed = night(
        {name: {"op": node["op"]} for name, node in USUAL.items()}, steps=[], devices=[], recorded=[]
    )
    assert (lambda c: (c.verdict, c.findings))(judge(tmp_path, [USUAL] * 7 + [untimed])) == (
        "insufficient",
        [],
    )


def test_an_estimate_that_goes_missing_is_no_improvement(tmp_path):
    known = {name: node | {"estimated_float_ops": 100} for name, node in USUAL.items()}
    nights = [night(nodes, recorded=["run_count"]) for nodes in [known] * 6 + [known | {NODE: USUAL[NODE]}]]
    comparison = judge(tmp_path, nights)
    assert comparison.findings == []
    assert "estimated in only some" in comparison.notes[0]


@pytest.mark.parametrize(
    "setup",
    [{"labels": {"hardware": "old"}}, {"devices": [GPU]}, {"device_models": ["T4"]}, {"format": "xplane"}],
)
def test_runs_on_another_setup_are_left_out_and_named(tmp_path, setup):
    nights = [night(scaled(USUAL, "layer2", 0.5), **setup)] * 6 + [USUAL] * 6
    comparison = judge(tmp_path, nights)
    assert (comparison.verdict, comparison.baseline[0]) == ("ok", "job/7")
    assert comparison.notes[0].startswith("Left out: 6 earlier runs on another setup")
    pinned = judge(tmp_path, nights, baseline=["job/[1-6]"])
    assert pinned.verdict == "regression"
    assert pinned.notes[0].startswith("The baseline has 6 runs on another setup")


def test_a_run_is_never_judged_by_later_ones(tmp_path):
    comparison = judge(tmp_path, [USUAL] * 7 + [SLOW_LAYER] * 3, selection=Selection(runs=["job/7"]))
    assert (comparison.verdict, comparison.baseline[-1]) == ("ok", "job/6")


def test_labels_narrow_the_history(tmp_path):
    nights = [night(USUAL, labels={"branch": "main"}), night(SLOW_LAYER, labels={"branch": "try"})] * 6
    comparison = judge(tmp_path, nights, selection=Selection(labels={"branch": "main"}))
    assert (comparison.run, len(comparison.baseline), comparison.verdict) == ("job/11", 5, "ok")


def test_a_baseline_catches_a_creep_and_takes_its_noise_from_the_history(tmp_path):
    nights = [scaled(USUAL, "layer2", 1.004**n) for n in range(50)]
    assert judge(tmp_path, nights).verdict == "ok"
    comparison = judge(tmp_path, nights, baseline=["job/1"])
    assert (comparison.baseline, told(comparison)[0][:2]) == (["job/1"], ("regression", "net/layer2"))
    assert judge(tmp_path, nights, baseline=["job/48"]).verdict == "ok"


def test_a_baseline_may_be_another_series(tmp_path):
    nights = [USUAL] * 7 + [night(SLOW_LAYER, series="branch", ordinal=1)]
    comparison = judge(tmp_path, nights, selection=Selection(series=["branch"]), baseline=["job/7"])
    assert comparison.baseline == ["job/7"]
    assert told(comparison) == [("regression", "net/layer2", "exec_micros", "slower calls", "branch/8")]


@pytest.mark.parametrize(
    ("baseline", "message"), [("job/22", "did you mean"), ("job/2", "but the one to judge")]
)
def test_a_useless_baseline_is_an_error(tmp_path, baseline, message):
    with pytest.raises(QueryError, match=message):
        judge(tmp_path, [USUAL] * 2, baseline=[baseline])


@pytest.mark.parametrize(
    ("settings", "verdict"),
    [
        ({}, "regression"),
        ({"ignore": ("net/layer3",)}, "regression"),
        ({"ignore": ("*/layer2",)}, "ok"),
        ({"ignore_metrics": ("*micros",)}, "ok"),
        ({"min_change": 0.6}, "ok"),
        ({"min_share": 0.15}, "ok"),
        ({"false_discovery_rate": 1e-30}, "ok"),
        ({"min_runs": 20}, "insufficient"),
    ],
)
def test_settings(tmp_path, settings, verdict):
    assert judge(tmp_path, [USUAL] * 7 + [SLOW_LAYER] * 3, settings=settings).verdict == verdict


def test_rough_histories_are_judged_rightly(tmp_path):
    rng = np.random.default_rng(7)
    jobs = [rough.simulate(rng, fault) for fault in [None] * 12 + [*rough.FAULTS] * 2]
    with rough.load(tmp_path, jobs) as db:
        assert list(rough.mistakes(jobs, make_comparisons(db, Selection()))) == [None] * len(jobs)
