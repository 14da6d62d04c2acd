"""One cause is one finding, under a name that lasts."""

import pytest

from tests.support.nights import judge, model, scaled, told

USUAL = model()
TRAINED = USUAL | {
    f"gradients/{name}_grad/{op}": node | {"op": op}
    for name, node in USUAL.items()
    for op in ("Conv2DBackpropInput", "Conv2DBackpropFilter")
    if node["op"] == "Conv2D"
}
SLOW_KERNELS = scaled(scaled(TRAINED, "Conv2D", 1.4), "Filter", 1.1)


@pytest.mark.parametrize("others", [1, 4], ids=["outvoting the rest", "outvoted"])
def test_an_op_type_and_its_gradients_are_one_finding(tmp_path, others):
    def nodes(given):
        return scaled(scaled(given, "MatMul", others), "Norm", others)

    comparison = judge(tmp_path, [nodes(TRAINED)] * 7 + [nodes(SLOW_KERNELS)] * 3)
    assert told(comparison) == [
        ("regression", "Conv2DBackpropFilter", "exec_micros", "slower calls", "job/8")
    ]
    assert {"Conv2D", "Conv2DBackpropInput"} <= {echo.name for echo in comparison.findings[0].echoes}
    accepted = judge(
        tmp_path, [nodes(TRAINED)] * 7 + [nodes(SLOW_KERNELS)] * 3, accepted=[("op", "Conv2D", 8)]
    )
    assert accepted.verdict == "ok"


def test_more_memory_two_nights_after_a_clear_slowdown_is_another_finding(tmp_path):
    slow = scaled(USUAL, "layer2", 1.5)
    found = told(judge(tmp_path, [USUAL] * 7 + [slow] * 2 + [scaled(slow, "layer2", 2, "bytes")]))
    assert [finding[2:] for finding in found] == [
        ("requested_bytes", "more memory", "job/10"),
        ("exec_micros", "slower calls", "job/8"),
    ]


def test_more_work_everywhere_is_no_bad_night(tmp_path):
    small = {name: node | {"float_ops": 1000} for name, node in USUAL.items()}
    large = scaled(scaled(scaled(small, "", 2), "", 2, "bytes"), "", 2, "float_ops")
    (finding,) = judge(tmp_path, [small] * 7 + [large]).findings
    assert (finding.kind, finding.view, finding.cause) == ("regression", "run", "changed shapes")
    assert {"exec_micros", "step_micros"} <= {echo.metric for echo in finding.echoes}


def test_a_layer_is_named_rather_than_the_line_that_made_most_of_it(tmp_path):
    nodes = {name: node | {"stack": [("net.py", int(name[9]))]} for name, node in USUAL.items()}
    nodes["net/layer2/weights"] = {"op": "Variable", "micros": 2}
    (finding,) = judge(tmp_path, [nodes] * 7 + [scaled(nodes, "layer2", 1.5)]).findings
    assert (finding.view, finding.name, finding.code) == ("scope", "net/layer2", "net.py:2:")


@pytest.mark.parametrize(("line", "verdict"), [("net.py:7:", "ok"), ("net.py:3:", "regression")])
def test_an_accepted_line_stays_accepted_when_it_moves(tmp_path, line, verdict):
    slow = ["net/layer0/Conv2D", "net/layer2/MatMul", "net/layer4/Norm"]

    def nodes(factor, shift):
        return {
            name: node | {"stack": [("net.py", shift + (7 if name in slow else 3))]}
            for name, node in (USUAL | {n: scaled(USUAL, n, factor)[n] for n in slow}).items()
        }

    nights = [nodes(1, 0)] * 7 + [nodes(1.5, 0)] * 2 + [nodes(1.5, 10)]
    assert judge(tmp_path, nights, accepted=[("code", line, 8)]).verdict == verdict
