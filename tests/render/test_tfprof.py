"""tfprof's text. tests/consumers/test_differential.py compares it with the real one's."""

import numpy as np
import pytest

from tests.support.checkpoints import write_checkpoint
from tests.support.model import model, table
from tests.support.profiles import CPU, GPU, node, profile, write


@pytest.fixture
def text(cli, store, tmp_path):
    store.ingest(write(tmp_path / "job/night1/profile_1", model()))
    return lambda *words: table(cli("report", "--format", "tfprof", *words).stdout)


def test_by_default_it_shows_time_in_name_order(text):
    assert text("--view", "scope") == [
        "node name | total execution time | accelerator execution time | cpu execution time",
        "_TFProfRoot (--/2.00ms, --/1.40ms, --/603us)",
        "  dense (0us/1.50ms, 0us/1.40ms, 0us/103us)",
        "    dense/MatMul (1.50ms/1.50ms, 1.40ms/1.40ms, 100us/100us)",
        "    dense/w (3us/3us, 0us/0us, 3us/3us)",
        "  out (0us/500us, 0us/0us, 0us/500us)",
        "    out/MatMul (500us/500us, 0us/0us, 500us/500us)",
        "  step (0us/0us, 0us/0us, 0us/0us)",
        "  x (0us/0us, 0us/0us, 0us/0us)",
    ]


def test_op_rows_have_fixed_widths_and_running_shares(text):
    assert text("--select", "occurrence,device,params,bytes") == [
        "node name | requested bytes | # parameters | assigned devices | op occurrence (run|defined)",
        f"{'MatMul':25}{'2.96KB (100.00%, 100.00%)':>30}, {'0 params (100.00%, 0.00%)':>30}, "
        f"{CPU}|{GPU}, {'3|2':>10}",
        f"{'Placeholder':25}{'0B (0.00%, 0.00%)':>30}, {'0 params (100.00%, 0.00%)':>30}, , {'0|1':>10}",
        f"{'VariableV2':25}{'0B (0.00%, 0.00%)':>30}, 1.20k params (100.00%, 100.00%), |{CPU}, {'1|2':>10}",
    ]


def test_op_rows_group_their_nodes_by_input_shapes(text):
    assert text("--select", "input_shapes", "--show-name-regexes", "MatMul")[1:] == [
        f"{'MatMul':25}",
        "",
        "input_type: 0:8x30,\t1:unknown\t(run*2|defined*1)\texec_time: 500us",
        "input_type: 0:-1x40,\t1:40x30\t(run*1|defined*1)\texec_time: 1.50ms",
        "",
    ]


def test_rows_that_do_not_count_have_dashes(text):
    assert text("--view", "scope", "--select", "params,occurrence", "--account-type-regexes", "_train.*") == [
        "node name | # parameters | op count (run|defined)",
        "_TFProfRoot (--/1.20k params, --/1|--/2)",
        "  dense (--/1.20k params, --/1|--/2)",
        "    dense/w (40x30, 1.20k/1.20k params, 1/1|1/1)",
    ]


def test_the_graph_view(text):
    assert text("--view", "graph", "--select", "op_types,input_shapes,float_ops", "--max-depth", 2) == [
        "node name | # float_ops | op types | input shapes",
        "_TFProfRoot (--/19.40k flops, _TFGraphParent, )",
        f"  out/MatMul (200/19.40k flops, {CPU}|MatMul, 0:8x30|1:unknown)",
    ]


def test_the_code_view(text):
    assert text(
        "--view", "code", "--select", "occurrence,params,bytes", "--account-type-regexes", ".*gpu.*"
    ) == [
        "node name | requested bytes | # parameters | op occurrence (run|defined)",
        "_TFProfRoot (--/960B, --/0 params, occurrence N/A in code view)",
        "  train.py:3:main (--/960B, --/0 params, occurrence N/A in code view)",
        "    model.py:9:dense (960B/960B, 0/0 params, occurrence N/A in code view)",
    ]


def test_a_tensor_follows_its_row(text, tmp_path):
    saved = write_checkpoint(tmp_path / "ckpt", {"step": np.array(12)})
    words = ["--select", "params,tensor_value", "--checkpoint", saved, "--start-name-regexes", "step,x"]
    assert text("--view", "scope", *words)[2:] == ["  step (1, 1/1 params)", "[12 ],", "  x (0/0 params)"]


def test_names_neither_drive_the_terminal_nor_forge_a_line(cli, store, tmp_path):
    store.ingest(write(tmp_path / "node name/profile_1", profile(node("a\x1b[2J\nb", "Op\x07", micros=[1]))))
    printed = cli("scope", "-select", "op_types").stdout
    assert table(printed) == [
        "node name | op types",
        "_TFProfRoot (_kTFScopeParent)",
        f"  a\\x1b[2J\\nb ({CPU}|Op\\x07)",
    ]
