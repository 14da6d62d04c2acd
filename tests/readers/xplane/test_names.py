import pytest

from tfprof_etl.readers.xplane.names import Frame, array_shapes, input_shapes, source_stack, split_op


@pytest.mark.parametrize(
    ("text", "op"),
    [
        ("dense/MatMul:MatMul", ("dense/MatMul", "MatMul")),
        ("x/_3:_Recv", ("x/_3", "_Recv")),
        ("Iterator::Batch::Map", ("Iterator::Batch::Map", "Dataset")),
        ("jit(f)/conv:conv[stride=2]", ("jit(f)/conv", "conv")),
        ("jit(f)/add_12:", ("jit(f)/add_12", "add")),
        ("jit(f)/scatter-add:", ("jit(f)/scatter-add", "scatter-add")),
        ("MEMCPYHtoD 4 KB", ("MEMCPYHtoD 4 KB", "MemcpyHToD")),
        ("Executor::Run", None),
        ("end: fusion.3", None),
        ("train", None),
        (":", None),
    ],
)
def test_split_op(text, op):
    assert split_op(text) == op


def test_shapes():
    assert input_shapes("(half[4,384];;int32[];float[?,3])") == [[4, 384], None, [], [-1, 3]]
    assert input_shapes("[4,384]") is None
    assert array_shapes("(f32[8,128]{1,0:T(8,128)}, u32[]{:S(2)})") == [[8, 128], []]


@pytest.mark.parametrize("lines", ["main.py:3:1\nnet.py:9:4\n", "net.py:9:4\nmain.py:3:1\n"])
def test_a_source_stack_ends_at_the_source_line(lines):
    assert source_stack(lines, "net.py:9") == (Frame("main.py", 3), Frame("net.py", 9))
