import pytest

from tests.support.parts import GPU, by_name, graph, node, read, record, run_metadata, shape, variable


def test_shapes_in_a_graph(tmp_path):
    model = graph(
        variable("matrix", [3, 4]),
        variable("scalar", []),
        node("fed", "Placeholder", shape={"shape": shape(None)}),
        node("constant", "Const", value={"tensor": {"tensor_shape": shape([2])}}),
        node("split", "Split", outputs=[[-1, 2], [], None]),
    )
    profile = read(tmp_path, {"graph.pb": model})
    assert by_name(profile, "shape") == {
        "matrix": [3, 4],
        "scalar": [1],
        "fed": [],
        "constant": [],
        "split": [],
    }
    assert by_name(profile, "output_shapes") == {
        "matrix": [[3, 4]],
        "scalar": [[]],
        "fed": [],
        "constant": [[2]],
        "split": [[-1, 2], [], None],
    }


@pytest.mark.parametrize(
    ("declared", "traced", "expected"),
    [
        ([[-1, 9]], [25, 9], [25, 9]),
        ([None], [25, 9], [25, 9]),
        (None, [], []),
        ([[-1, 28, 28, 32]], [8, 32, 28, 28], [8, 28, 28, 32]),
        ([[8, 28, 28, 32]], [8, 32, 28, 28], [8, 28, 28, 32]),
        ([[-1, 32, 28, 28]], [8, 32, 28, 28], [8, 32, 28, 28]),
        ([[-1, 9]], [4], [-1, 9]),
    ],
)
def test_the_trace_completes_a_shape_in_the_graphs_layout(tmp_path, declared, traced, expected):
    files = {
        "graph.pb": graph(node("y", "Conv2D", outputs=declared)),
        "run_meta": run_metadata({GPU: [record("y", outputs=[traced])]}),
    }
    assert by_name(read(tmp_path, files), "output_shapes") == {"y": [expected]}


def test_an_output_that_was_not_traced_has_an_unknown_rank(tmp_path):
    call = record("switch", output=[{"slot": 1, "tensor_description": {"shape": shape([2])}}])
    assert by_name(read(tmp_path, {"run_meta": run_metadata({GPU: [call]})}), "output_shapes") == {
        "switch": [None, [2]]
    }


def test_a_changed_layout_is_undone_where_the_graph_has_no_shapes(tmp_path):
    into, back = "conv-0-TransposeNHWCToNCHW-LayoutOptimizer", "relu-0-0-TransposeNCHWToNHWC-LayoutOptimizer"
    ran = [
        (into, "Transpose(x)", [8, 3, 28, 28]),
        ("conv", f"Conv2D({into}, w)", [8, 32, 26, 26]),
        ("relu", "Relu(conv)", [8, 32, 26, 26]),
        ("gradient", f"Conv2DBackpropFilter({into}, sizes, relu)", [5, 5, 3, 32]),
        (back, "Transpose(relu)", [8, 26, 26, 32]),
        ("after", f"Neg({back})", [8, 26, 26, 32]),
    ]
    trace = run_metadata({GPU: [record(name, label=f"{name} = {op}", outputs=[s]) for name, op, s in ran]})
    model = graph(node("conv", "Conv2D"), node("relu", "Relu"), node("after", "Neg"))
    shapes = by_name(read(tmp_path, {"graph.pb": model, "run_meta": trace}), "output_shapes")
    assert shapes["conv"] == shapes["relu"] == shapes["after"] == [[8, 26, 26, 32]]
    assert shapes["gradient"] == [[5, 5, 3, 32]]
