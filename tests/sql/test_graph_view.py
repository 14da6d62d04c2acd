"""sql/views/graph.sql."""

from tests.support.sql import run
from tests.support.views import joined, outline, report, tables


def ticks(enter, leave):
    return {"graph_enter": enter, "graph_exit": leave}


NODES = tables(
    ("loss", "Sum", 1, ticks(1, 8)),
    ("relu", "Relu", 2, ticks(2, 5)),
    ("x", "Sum", 4, ticks(3, 4)),
    ("w", "Sum", 8, ticks(6, 7)),
    ("in_a_closed_cycle", "Sum", 16),
)


def test_consumers_stand_above_producers(tmp_path):
    expected = ["_TFProfRoot 0/15", " loss 1/15", "  w 8/8", "  relu 2/6", "   x 4/4"]
    assert outline(report(tmp_path, "graph", NODES)) == expected


def test_an_unaccounted_node_drops_out_before_depth_is_counted(tmp_path):
    result = report(tmp_path, "graph", NODES, account_type_regexes="Sum", max_depth=3)
    assert outline(result) == ["_TFProfRoot 0/13", " loss 1/13", "  w 8/8", "  x 4/4"]


def test_several_runs_use_the_newest_tree(tmp_path):
    newer = tables(("new", "Op", 6, ticks(1, 4)), ("x", "Sum", 2, ticks(2, 3)), run_id=2, graph_id=2)
    result = report(tmp_path, "graph", joined(NODES, newer), [run(1), run(2, graph_id=2)])
    assert outline(result) == ["_TFProfRoot 0/6", " new 3/6", "  x 3/3"]


def test_a_graph_without_edges_says_so(tmp_path):
    flat = report(tmp_path, "graph", tables(("a", "Op", 1, ticks(1, 2))))
    assert any("No edges were recorded" in note for note in flat.notes)
    assert not any("No edges" in note for note in report(tmp_path, "graph", NODES).notes)
