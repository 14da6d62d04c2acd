import pytest

from tests.support import parts
from tests.support.parts import (
    ALL_STREAMS,
    CPU,
    GPU,
    by_name,
    edges,
    graph,
    node,
    read,
    record,
    rows,
    variable,
)
from tfprof_etl.errors import ProfileError
from tfprof_etl.protos.graph_pb2 import AttrValue

MODEL = graph(variable("w", [3, 4]), node("parts", "Split", "w"), node("y", "Relu", "parts:1", "^w"))
TRACE = parts.run_metadata({CPU: [record("y", label="y = Tanh(w)")]})


def test_a_graph_alone(tmp_path):
    profile = read(tmp_path, {"graph.pb": MODEL})
    assert by_name(profile, "op") == {"w": "VariableV2", "parts": "Split", "y": "Relu"}
    assert edges(profile) == [
        ("parts", 0, "w", 0, False),
        ("y", 0, "parts", 1, False),
        ("y", 1, "w", 0, True),
    ]
    assert (profile.format, profile.recorded, profile.notes) == ("parts", {"parameters"}, [])


def test_an_edge_to_nowhere_is_a_note(tmp_path):
    profile = read(tmp_path, {"graph.pb": graph(node("x", "Const"), node("y", "Add", "gone", "x"))})
    assert edges(profile) == [("y", 1, "x", 0, False)]
    assert "1 inputs" in profile.notes[0]


def test_only_the_attributes_in_use_are_kept(tmp_path):
    model = graph(node("y", "MatMul", transpose_a={"b": True}, seed={"i": 3}, outputs=[[2, 2]]))
    profile = read(tmp_path, {"graph.pbtxt": parts.as_text(model)})
    assert rows(profile, "attributes", "name", "value") == [
        ("y", "transpose_a", AttrValue(b=True).SerializeToString())
    ]


def test_ops_in_the_function_library_are_reported(tmp_path):
    library = {"function": [{"node_def": [{"op": "MatMul"}, {"op": "Relu"}]}]}
    profile = read(tmp_path, {"graph.pb": graph(node("cond", "If"), library=library)})
    assert "holds 2 ops" in profile.notes[0]


def test_one_graph_in_two_files_counts_once(tmp_path):
    profile = read(tmp_path, {"graph.pb": MODEL, "graph.pbtxt": parts.as_text(MODEL)})
    assert (profile.nodes.num_rows, profile.edges.num_rows, profile.notes) == (3, 3, [])


def test_different_graphs_are_joined_with_a_note(tmp_path):
    profile = read(tmp_path, {"a.pb": MODEL, "b.pb": graph(node("z", "Neg", "y"))})
    assert ("z", 0, "y", 0, False) in edges(profile)
    assert "2 different graphs" in profile.notes[0]


def test_a_checkpoints_graph_serves_only_traces_without_another(tmp_path):
    checkpoint = {"ckpt.meta": parts.meta_graph(graph(node("y", "Elu")))}
    assert read(tmp_path, checkpoint) is None
    assert by_name(read(tmp_path, checkpoint | {"run_meta": TRACE}), "op") == {"y": "Elu"}
    assert by_name(read(tmp_path, checkpoint | {"run_meta": TRACE, "graph.pb": MODEL}), "op")["y"] == "Relu"


def test_a_graph_without_nodes_is_refused(tmp_path):
    with pytest.raises(ProfileError, match="no nodes"):
        read(tmp_path, {"graph.pbtxt": b"versions {\n  producer: 27\n}\n"})


def test_nodes_outside_the_graph_take_their_op_from_the_trace(tmp_path):
    kernels = [record("labelled:Wrong"), record("suffixed:Conv2D#id=5#::kernel"), record("MEMCPYHtoD")]
    calls = [
        record("labelled", label="[GPU_0_bfc 1MB] labelled = Mul(a, b)"),
        record("_SOURCE"),
        record("Softmax"),
    ]
    trace = parts.run_metadata({ALL_STREAMS: kernels, GPU: [*calls, record("RecvTensor")]})
    profile = read(tmp_path, {"run_meta": trace})
    assert by_name(profile, "op") == {"labelled": "Mul", "suffixed": "Conv2D", "Softmax": "Softmax"}
    assert "parameters" not in profile.recorded


def test_labels_give_edges_only_without_a_graph(tmp_path):
    trace = parts.run_metadata({CPU: [record("w"), record("new", label="new = Add(unseen, w:1, ^w)")]})
    assert edges(read(tmp_path, {"run_meta": trace})) == [("new", 1, "w", 1, False), ("new", 2, "w", 0, True)]
    assert edges(read(tmp_path, {"run_meta": trace, "graph.pb": graph(variable("w", []))})) == []


def test_partition_graphs_give_attributes_but_no_nodes(tmp_path):
    partition = graph(node("y", "MatMul", transpose_b={"b": True}), node("idle", "MatMul", adj_x={"b": True}))
    profile = read(tmp_path, {"run_meta": parts.run_metadata({CPU: [record("y")]}, [partition])})
    assert rows(profile, "attributes", "name") == [("y", "transpose_b")]
    assert profile.nodes.num_rows == 1
