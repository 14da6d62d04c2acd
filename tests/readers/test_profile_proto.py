import gzip
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.profiles import CPU, GPU, START, node, profile, write
from tfprof_etl import ProfileError
from tfprof_etl.discovery.files import InputFile
from tfprof_etl.protos import profile_pb2
from tfprof_etl.readers.profile_proto import read

STACK = [("/src/train.py", 9, "main"), ("/src/net.py", 3, "conv")]
SAMPLE = profile(
    node("w", "VariableV2", shape=[3, 4], types=["_trainable_variables"]),
    node(
        "conv", "Conv2D", micros=[5, 7], gpu_micros=[50, 70], bytes=64, inputs=["w"], stack=STACK, float_ops=9
    ),
)


def read_bytes(*contents):
    return read([InputFile(f"profile_{n}", len(data), held=data) for n, data in enumerate(contents)])


def columns(table, *names):
    return [tuple(row.values()) for row in table.select(names).to_pylist()]


def edited(change):
    message = profile_pb2.ProfileProto.FromString(SAMPLE)
    change(message, message.nodes[1].value)
    return message.SerializeToString()


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_every_table(pack):
    result = read_bytes(pack(SAMPLE))
    assert (result.format, result.origin_ns, result.notes) == ("profile", START * 1000, [])
    assert columns(result.nodes, "name", "op", "device", "shape", "float_ops") == [
        ("w", "VariableV2", None, [3, 4], None),
        ("conv", "Conv2D", GPU, [], 9),
    ]
    assert columns(result.edges, "node_id", "slot", "input_id") == [(1, 0, 0)]
    assert columns(result.stack_frames, "file", "line", "function") == STACK
    assert columns(result.executions, "step", "accelerator", "start_ns", "duration_ps") == [
        (0, False, 0, 5_000_000),
        (1, False, 10**9, 7_000_000),
        (0, True, 5_000, 50_000_000),
        (1, True, 10**9 + 7_000, 70_000_000),
    ]
    assert columns(result.memory, "step", "requested_bytes", "bytes_in_use") == [(0, 64, None), (1, 64, None)]


def old_profile(*, inline_frames, flat_memory):
    """Protobuf merges messages that follow one another, which puts both layouts' fields into one node."""
    code = profile_pb2.CodeDef(traces=[{"file": b"caf\xe9.py", "lineno": 2, "function": b"f"}])
    if not inline_frames:
        code = profile_pb2.CodeDef(traces=[{"file_id": 1, "lineno": 2, "function_id": 2}])
    step = profile_pb2.ExecProfile(
        run_count=1, cpu_execs=[{"key": CPU, "value": {"times": [{"int64_values": [9, 4]}]}}]
    )
    if not flat_memory:
        step.memory_execs.add(requested_bytes=32, host_temp_bytes=-8)
    flat = profile_pb2.FlatProfile.Step(requested_bytes=32, host_temp_bytes=-8) if flat_memory else None
    execs = field(12, field(2, step.SerializeToString() + (flat.SerializeToString() if flat else b"")))
    static = profile_pb2.ProfileNode(name="a", op="A", trace=code.SerializeToString()).SerializeToString()
    strings = (
        [] if inline_frames else [{"key": 0}, {"key": 1, "value": b"caf\xe9.py"}, {"key": 2, "value": b"f"}]
    )
    return (
        field(1, field(2, static + execs))
        + profile_pb2.ProfileProto(id_to_string=strings).SerializeToString()
    )


def field(number, payload):
    length = [len(payload)] if len(payload) < 128 else [len(payload) & 127 | 128, len(payload) >> 7]
    return bytes([number << 3 | 2, *length]) + payload


@pytest.mark.parametrize("inline_frames", [True, False])
@pytest.mark.parametrize("flat_memory", [True, False])
def test_frames_and_memory_each_have_two_layouts(inline_frames, flat_memory):
    result = read_bytes(old_profile(inline_frames=inline_frames, flat_memory=flat_memory))
    assert columns(result.stack_frames, "file", "line", "function") == [("caf\ufffd.py", 2, "f")]
    assert columns(result.memory, "requested_bytes", "host_temp_bytes") == [(32, 0)]
    assert result.format == ("profile-1.4" if inline_frames and flat_memory else "profile")


def test_a_graph_without_steps_records_no_times():
    assert read_bytes(profile(node("w", shape=[2]))).recorded == {"parameters"}


def test_a_gpu_job_without_streams_has_no_accelerator_time():
    flag = profile_pb2.ProfileProto(miss_accelerator_stream=True).SerializeToString()
    result = read_bytes(profile(node("a", micros=[1], device=GPU)) + flag)
    assert "accelerator_exec_micros" not in result.recorded
    assert "no stream was traced" in result.notes[0]


def test_ids_that_point_nowhere_are_noted():
    def change(message, conv):
        conv.inputs.add(key=1, value=99)
        del message.id_to_string[-1]

    result = read_bytes(edited(change))
    assert result.edges.num_rows == 1
    assert result.stack_frames["function"].to_pylist() == ["main", "<unknown>"]
    assert len(result.notes) == 2


def test_later_files_repeat_steps_and_each_counts_once():
    result = read_bytes(profile(node("a", micros=[1])), profile(node("a", micros=[1, 2])))
    assert columns(result.executions, "step", "duration_ps") == [(0, 1_000_000), (1, 2_000_000)]


def test_different_traces_with_one_number_are_both_kept(store, tmp_path):
    write(
        tmp_path / "job/profile_1",
        profile(node("a", micros=[1]), node("old", micros=[2], inputs=["a"], stack=STACK)),
    )
    write(tmp_path / "job/profile_2", profile(node("a", micros=[4]), start=START + 10))
    (note,) = store.ingest(tmp_path / "job").notes
    assert "Step 0 of profile_1 is another trace, kept as 1" in note
    found = store.query("SELECT name, step, start_ns FROM executions JOIN nodes USING (node_id) ORDER BY ALL")
    assert [tuple(row.values()) for row in found] == [("a", 0, 0), ("a", 1, -10_000), ("old", 1, -9_000)]
    assert store.report("code")[0].rows[-1]["exec_micros"] == 2


def first_time(conv):
    return conv.execs[0].value.cpu_execs[0].value.times[0].int64_values


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (SAMPLE[:100], "cut off or damaged"),
        (gzip.compress(SAMPLE)[:-20], "gzip data is cut off"),
        (profile(), "holds no nodes"),
        (edited(lambda _, conv: first_time(conv).append(1)), "not a start and a length"),
        (edited(lambda _, conv: first_time(conv).__setitem__(1, 2**62)), "over 100 days"),
        (edited(lambda _, conv: conv.output_shapes.append(b"\x08\xff\xff\xff\x7f")), "impossible output"),
    ],
    ids=range(6),
)
def test_damage_is_refused_with_its_cause(content, cause):
    with pytest.raises(ProfileError, match=f"profile_0: .*{cause}"):
        read_bytes(content)


@settings(max_examples=150)
@given(st.dictionaries(st.integers(0, len(SAMPLE) - 1), st.integers(0, 255), min_size=1, max_size=3))
def test_changed_bytes_are_read_or_refused(changes):
    with suppress(ProfileError):
        assert read_bytes(bytes(changes.get(at, byte) for at, byte in enumerate(SAMPLE))).nodes.num_rows


def cut_after(count, *nodes):
    """The start of a profile, up to the end of its first `count` nodes."""
    whole = profile(*nodes)
    start = profile_pb2.ProfileProto(nodes=profile_pb2.ProfileProto.FromString(whole).nodes[:count])
    return whole[: start.ByteSize()]


def test_a_file_that_is_cut_between_two_nodes_is_refused():
    with pytest.raises(ProfileError, match="cut off"):
        read_bytes(cut_after(1, node("conv", micros=[5], inputs=["w"]), node("w")))


def test_a_file_that_is_cut_after_its_nodes_says_what_it_lacks():
    result = read_bytes(cut_after(1, node("conv", micros=[5], stack=STACK)))
    assert columns(result.stack_frames, "function") == [("<unknown>",)] * 2
    assert ["point nowhere" in result.notes[0], "may be cut off" in result.notes[1]] == [True, True]
