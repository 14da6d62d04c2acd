from tests.support.parts import by_name, graph, node, op_log, read, variable

MODEL = graph(variable("w", [2]), node("y", "MatMul"))


def stack(*frames):
    return {"traces": list(frames)}


def frames_of(profile, name):
    wanted = by_name(profile, "stack_id")[name]
    return [(f["file"], f["line"]) for f in profile.stack_frames.to_pylist() if f["stack_id"] == wanted]


def test_types_and_float_operations(tmp_path):
    log = op_log(
        {"name": "w", "types": ["_trainable_variables", "VariableV2"]},
        {"name": "w", "types": ["_trainable_variables"]},
        *({"name": "y", "float_ops": figure} for figure in (10, 20, 0)),
        {"name": "unknown", "float_ops": 7},
    )
    profile = read(tmp_path, {"graph.pb": MODEL, "tfprof_log": log})
    assert by_name(profile, "types") == {"w": ["VariableV2", "_trainable_variables"], "y": ["MatMul"]}
    assert by_name(profile, "float_ops") == {"w": None, "y": 20}
    assert profile.recorded == {"parameters", "float_ops"}


def test_a_log_without_figures_records_none(tmp_path):
    profile = read(tmp_path, {"graph.pb": MODEL, "tfprof_log": op_log({"name": "w", "types": ["mine"]})})
    assert profile.recorded == {"parameters"}


def test_the_first_stack_wins_and_each_log_has_its_own_strings(tmp_path):
    def entry(name, line):
        return {"name": name, "code_def": stack({"file_id": 1, "lineno": line})}

    files = {
        "graph.pb": MODEL,
        "tfprof_log_1": op_log(entry("y", 3), entry("y", 4), strings={0: "", 1: "first.py"}),
        "tfprof_log_2": op_log(entry("y", 5), entry("w", 6), strings={0: "", 1: "second.py"}),
    }
    profile = read(tmp_path, files)
    assert frames_of(profile, "y") == [("first.py", 3)]
    assert frames_of(profile, "w") == [("second.py", 6)]
    assert profile.stack_frames.num_rows == 2


def test_a_string_id_that_points_nowhere_is_a_note(tmp_path):
    log = op_log({"name": "y", "code_def": stack({"file_id": 9, "lineno": 1})}, strings={0: ""})
    profile = read(tmp_path, {"graph.pb": MODEL, "tfprof_log": log})
    assert frames_of(profile, "y") == [("<unknown>", 1)]
    assert "point nowhere" in profile.notes[0]


def test_a_log_alone(tmp_path):
    log = op_log({"name": "y", "float_ops": 8, "code_def": stack({"file": "old.py", "lineno": 2})})
    profile = read(tmp_path, {"tfprof_log": log})
    assert (by_name(profile, "op"), profile.recorded) == ({"y": "Unknown"}, {"float_ops"})
    assert frames_of(profile, "y") == [("old.py", 2)]
