import pytest

from tests.support import formats
from tests.support.calls import call, tables
from tests.support.sql import database
from tfprof_etl import OptionError, Options, QueryError, Selection, Store
from tfprof_etl.export import export
from tfprof_etl.protos.written_profile_pb2 import Profile


def exported(store, folder, kind, **options):
    formats.ingest(store, folder, kind)
    (path,) = store.export("profile", folder / "out" / "profile", options=Options(**options))
    assert path == str(folder / "out" / "profile")
    message = Profile.FromString((folder / "out" / "profile").read_bytes())
    return message, {entry.value.name: entry.value for entry in message.nodes}


@pytest.mark.parametrize("kind", formats.KINDS)
def test_it_reads_back_to_the_same_views(store, tmp_path, kind):
    message, _ = exported(store, tmp_path, kind)
    again = Store(tmp_path / "again")
    assert not again.ingest(tmp_path / "out", jobs=1).refused
    options = Options(order_by="name", step=max(message.steps, default=-1))
    for view in formats.views(kind):
        (ours,), (theirs,) = (one.report(view, options=options) for one in (store, again))
        assert len(ours.rows) > 2
        assert theirs.steps == ours.steps
        formats.assert_same_rows(ours.rows, theirs.rows, kind)


def test_a_node_on_several_hosts_and_devices_keeps_each_ones_calls(store, tmp_path):
    message, nodes = exported(store, tmp_path, "xplane-gpu")
    matmul = nodes["dense/MatMul"]
    assert (matmul.canonical_device, matmul.host_device) == ("/device:gpu:0", "/device:cpu:0")
    step = matmul.execs[0].value
    assert [entry.key for entry in step.accelerator_execs] == [
        f"/job:{host}/device:gpu:{number}/stream:all" for host in ("one", "two") for number in (0, 1)
    ]
    assert (step.run_count, step.all_start_micros > 0) == (4, True)
    assert (message.steps, nodes["save/SaveV2"].execs, message.has_trace) == ([1, 2], [], False)


def test_short_calls_add_up(store, tmp_path):
    _, nodes = exported(store, tmp_path, "xplane-gpu", step=2)
    steps = [step for node in nodes.values() if node.op == "AddV2" for step in node.execs]
    lengths = [t.numbers[1] for step in steps for device in step.value.cpu_execs for t in device.value.times]
    assert (len(lengths), sum(lengths), {step.key for step in steps}) == (20, 6, {2})


@pytest.mark.parametrize(("flops", "expected"), [("auto", 48), ("recorded", 0)])
def test_float_operations_are_the_reports(store, tmp_path, flops, expected):
    _, nodes = exported(store, tmp_path, "parts", flops=flops)
    assert nodes["dense/MatMul"].float_ops == expected


def test_shapes_and_inputs_are_spelled_as_tfprof_spells_them(tmp_path):
    nodes = {"a": {"output_shapes": [[2, -1], [], None]}, "b": {}}
    content = tables([], nodes=nodes, edges=[("a", "b")])
    content["edges"][0]["output_index"] = 2
    with database(tmp_path, **content) as db:
        export(db, "profile", tmp_path / "out", None, Selection(), Options())
    a, b = (entry.value for entry in Profile.FromString((tmp_path / "out").read_bytes()).nodes)
    assert [(entry.key, entry.value.numbers) for entry in a.output_shapes] == [
        (0, [2, -1]),
        (1, [1]),
        (2, []),
    ]
    assert [(entry.key, entry.value) for entry in (*b.inputs, *b.src_output_index)] == [(0, a.id), (a.id, 2)]


def test_unknown_accelerator_time_and_layouts_are_kept(tmp_path):
    content = tables([call("a", "A", 0, 5)], nodes={"a": {"data_format": "NHWC"}}, recorded=["exec_micros"])
    with database(tmp_path, **content) as db:
        export(db, "profile", tmp_path / "out", None, Selection(), Options())
    message = Profile.FromString((tmp_path / "out").read_bytes())
    assert message.miss_accelerator_stream
    assert [(entry.key, entry.value.text) for entry in message.nodes[0].value.attrs] == [
        ("data_format", "NHWC")
    ]


def test_a_run_without_nodes_gives_a_profile_without_nodes(tmp_path):
    with database(tmp_path, **tables([])) as db:
        export(db, "profile", tmp_path / "out", None, Selection(), Options())
    assert Profile.FromString((tmp_path / "out").read_bytes()).nodes == []


def test_filters_are_refused_rather_than_ignored(store, tmp_path):
    with pytest.raises(OptionError, match="--min-micros does not apply"):
        exported(store, tmp_path, "profile", min_micros=5)


@pytest.mark.parametrize("format", ["profile", "timeline"])
def test_a_pruned_run_is_refused(tmp_path, format):
    content = tables([call("a", "A", 0, 5)], pruned=True)
    with database(tmp_path, **content) as db, pytest.raises(QueryError, match="job/night1 were pruned"):
        export(db, format, tmp_path / "out", None, Selection(), Options())
    assert not list(tmp_path.glob("out*"))
