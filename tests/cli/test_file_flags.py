import os
import tempfile

import pytest

from tests.support.model import model, table
from tests.support.profiles import node, profile, write

GRAPH = b'node { name: "a" op: "Add" }\nnode { name: "b" op: "Mul" input: "a" }\n'
OP_LOG = b'log_entries { name: "b" float_ops: 9 }\n'


def trace(micros):
    stats = f'node_stats {{ node_name: "b" all_start_micros: 1767225600000000 op_end_rel_micros: {micros} }}'
    return f'step_stats {{ dev_stats {{ device: "/job:a/cpu:0" {stats} }} }}'.encode()


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch, store):
    """Files in several folders. Afterwards no store is left, lasting or passing."""
    contents = {
        "job/profile_1": model(),
        "job/profile_2": profile(node("newer", micros=[1]), first_step=2),
        "one/net": GRAPH,
        "one/run_meta_7": trace(10),
        "one/run_meta_8": trace(999),
        "two/run_meta_7": trace(30),
        "log.txt": OP_LOG,
        "notes.txt": b"nothing of use",
        "cut": trace(10)[:-9],
    }
    for name, data in contents.items():
        write(tmp_path / name, data)
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    monkeypatch.chdir(tmp_path)
    yield
    assert not os.path.exists(store.location)
    assert not os.listdir(tmp_path / "temporary")


@pytest.mark.parametrize(
    ("view", "last"), [("op", "VariableV2"), ("scope", "x"), ("graph", "step"), ("code", "model.py:9:dense")]
)
def test_a_view_of_just_the_named_profile(cli, view, last):
    result = cli(view, "--profile_path=job/profile_1")
    assert (result.exit_code, result.stderr) == (0, "")
    assert table(result.stdout)[-1].split()[0] == last
    assert "newer" not in result.stdout


def test_parts_come_from_anywhere_and_steps_count_from_zero(cli):
    parts = ["--graph_path=one/net", "--run_meta_path=two/run_meta_7,one/run_meta_7", "--op_log_path=log.txt"]
    for step, micros in [(0, 30), (1, 10), (-1, 20)]:
        printed = cli("graph", *parts, "-step", step, "-select", "cpu_micros,float_ops").stdout
        assert table(printed)[2:] == [f"  b (9/9 flops, {micros}us/{micros}us)", "    a (0/0 flops, 0us/0us)"]


def test_report_and_shell_take_files_too(cli):
    assert "Mul" in cli("report", "--graph_path", "one/net", "--format", "csv").stdout
    assert "Mul" in cli("--graph_path", "one/net", input="op\n").stdout


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        ("op --profile_path=job/profile_1 --op_log_path=log.txt", 2, "does not go with"),
        ("report job --profile_path=job/profile_1", 2, "either PATH"),
        ("op --profile_path=", 2, "is empty"),
        ("op --run_meta_path=,", 2, "is empty"),
        ("op --profile_path=nowhere", 1, "nowhere: there is no such file"),
        ("op --profile_path=notes.txt", 1, "notes.txt"),
        ("op --graph_path=nowhere", 1, "nowhere: there is no such file"),
        ("op --graph_path=one", 1, "one: it is not a file"),
        ("op --graph_path=one/run_meta_7", 1, "one/run_meta_7: it holds no GraphDef"),
        ("op --graph_path=one/net --op_log_path=notes.txt", 1, "notes.txt: it holds no op log"),
        ("op --graph_path=one/net --run_meta_path=one/run_meta_7,cut", 1, "error: cut: "),
    ],
)
def test_bad_files_are_named(cli, words, code, message):
    result = cli(*words.split())
    assert (result.exit_code, result.stdout) == (code, "")
    assert message in result.stderr


def test_a_graph_alone_does_not_say_what_is_trainable(cli):
    assert "op log" in cli("scope", "--graph_path=one/net", "-preset", "trainable-parameters").stderr
    assert not cli("scope", "--profile_path=job/profile_1", "-preset", "trainable-parameters").stderr
