import codecs
import gzip

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support import parts
from tests.support.parts import ALL_STREAMS, GPU, SPELLINGS, as_binary, as_json, as_text, contents, node, read
from tfprof_etl.errors import ProfileError

GRAPH = parts.graph(
    parts.variable("w", [3, 4]), node("y", "MatMul", "w", "^w", outputs=[[-1, 4]], transpose_a={"b": True})
)
USE = {"allocator_name": "GPU_0_bfc", "total_bytes": 64, "allocation_records": [{"alloc_bytes": 64}]}
DEVICES = {
    GPU: [parts.record("y", label="y = MatMul(w) # {", outputs=[[2, 4]], memory=[USE])],
    ALL_STREAMS: [parts.record("y:MatMul", 9)],
}
ENTRY = {"name": "y", "float_ops": 48, "code_def": {"traces": [{"file_id": 1, "lineno": 7}]}}
MESSAGES = {
    "graph": GRAPH,
    "trace": parts.run_metadata(DEVICES, [GRAPH]),
    "log": parts.op_log(ENTRY, strings={0: "", 1: "modèle.py"}),
}
TIMELINE = parts.timeline(
    parts.timeline_events({GPU: [("_SOURCE", "NoOp", 0, 1), ("y", "MatMul", 2, 5, "w")]})
    + parts.timeline_events({GPU: [("_SOURCE", "NoOp", 20, 1), ("y", "MatMul", 22, 5, "w")]})[3:]
)
SAVED_AS = {
    "bom": lambda data: codecs.BOM_UTF8 + data,
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "utf-16": lambda data: data.decode().encode("utf-16"),
    "utf-16-be, no mark": lambda data: data.decode().encode("utf-16-be"),
    "comments": lambda data: b"# nightly {\n\n" + data.replace(b"\n", b"  # a remark\n", 2) + b"\n# end\n",
    "gzip": gzip.compress,
}


@pytest.mark.parametrize("saved_as", SAVED_AS)
@pytest.mark.parametrize("spell", SPELLINGS[1:])
def test_every_spelling_gives_the_same_run(tmp_path, spell, saved_as):
    expected = contents(read(tmp_path, MESSAGES))
    files = {name: SAVED_AS[saved_as](spell(message)) for name, message in MESSAGES.items()}
    assert contents(read(tmp_path, files)) == expected
    assert all(expected[table] for table in ("edges", "executions", "memory", "stack_frames", "attributes"))


@pytest.mark.parametrize("saved_as", SAVED_AS)
def test_a_timeline_however_it_was_saved(tmp_path, saved_as):
    expected = contents(read(tmp_path, {"t": TIMELINE}))
    assert contents(read(tmp_path, {"t": SAVED_AS[saved_as](TIMELINE)})) == expected


@pytest.mark.parametrize("spell", SPELLINGS)
def test_bare_step_stats_under_any_name(tmp_path, spell):
    expected = contents(read(tmp_path, {"run_meta": parts.run_metadata(DEVICES)}))
    assert contents(read(tmp_path, {"output.json": spell(parts.step_stats(DEVICES))})) == expected


def test_fields_that_are_not_used_are_skipped(tmp_path):
    text = rb"""node {
      name: "c" op: "Const" device: "/cpu:0"
      attr { key: "dtype" value { type: DT_FLOAT } }
      attr { key: "limits" value { list { f: [-inf, 1e-3] func { name: "f" } } } }
      attr { key: "value" value { tensor { tensor_shape { dim { size: 2 } }
        tensor_content: "\000{\"\377"
      } } }
    }
    versions { producer: 27 }"""
    assert parts.by_name(read(tmp_path, {"graph.pbtxt": text}), "output_shapes") == {"c": [[2]]}


def test_the_old_names_of_memory_fields(tmp_path):
    trace = parts.run_metadata({GPU: [parts.record("y", memory_stats={"persistent_memory_size": 16})]})
    old = as_text(trace).replace(b"persistent_memory_size", b"host_persistent_memory_size")
    assert parts.rows(read(tmp_path, {"metadata.txt": old}), "memory", "residual_bytes") == [("y", 16)]


@pytest.mark.parametrize("spell", SPELLINGS)
@pytest.mark.parametrize("name", MESSAGES)
def test_a_cut_file_is_refused_by_name(tmp_path, name, spell):
    with pytest.raises(ProfileError, match="cut off or damaged") as refusal:
        read(tmp_path, MESSAGES | {name: spell(MESSAGES[name])[:-4]})
    assert refusal.value.path == str(tmp_path / name)


@pytest.mark.parametrize(
    "content",
    [
        b'node { name: "a" op: "B" ' + b"x { " * 5000 + b"}" * 5001,
        b'node { name: "a" op: "B" ' + b'y: "}" x { ' * 5000 + b"}" * 5001,
        b'{"node": [{"op": "B", "x": ' + b"[" * 100_000,
        TIMELINE[:-1] + b', "x": ' + b"[" * 200 + b"]" * 200 + b"}",
    ],
    ids=len,
)
def test_deep_nesting_is_refused(tmp_path, content):
    with pytest.raises(ProfileError, match=r"nested over 100|recursion"):
        read(tmp_path, {"deep": content})


def test_half_a_surrogate_in_a_json_key_is_refused(tmp_path):
    with pytest.raises(ProfileError, match="damaged"):
        read(tmp_path, {"graph": rb'{"node": [{"name": "a", "op": "B", "\ud800": 1}]}'})


def test_brackets_in_names_are_no_nesting(tmp_path):
    assert read(tmp_path, {"graph": as_text(parts.graph(node("[" * 500, "Const")))}).nodes.num_rows == 1


SAMPLES = [
    *(spell(message) for message in MESSAGES.values() for spell in (as_binary, as_text, as_json)),
    TIMELINE,
    parts.event_file(parts.graph_event(GRAPH), parts.summary_event(), parts.trace_event("step1", DEVICES)),
]
PIECES = st.binary(max_size=3) | st.sampled_from([b"-", b"9" * 19, b"null", b"{}", b"[]", b'"', b"\xff" * 9])
EDITS = st.lists(st.tuples(st.integers(0, 2000), st.integers(0, 3), PIECES), min_size=1, max_size=3)


@settings(
    max_examples=300,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.sampled_from(SAMPLES), EDITS)
def test_mutated_bytes_give_a_sound_run_or_a_refusal(tmp_path, sample, edits):
    data = bytearray(sample)
    for place, length, piece in edits:
        data[place % len(sample) : place % len(sample) + length] = piece
    try:
        profile = read(tmp_path, {"run_meta": bytes(data)})
    except ProfileError:
        return
    if profile is not None:
        assert len(set(profile.nodes["name"].to_pylist())) == profile.nodes.num_rows > 0
        for table in (profile.edges, profile.calls, profile.executions, profile.memory):
            assert set(table["node_id"].to_pylist()) <= set(range(profile.nodes.num_rows))
