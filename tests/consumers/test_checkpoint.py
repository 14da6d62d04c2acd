"""Checkpoints that TensorFlow wrote, read by it and by us."""

import numpy as np
import pytest

from tfprof_etl.errors import ProfileError
from tfprof_etl.readers.checkpoint import Checkpoint

pytestmark = pytest.mark.consumers

DTYPES = (
    "float16 bfloat16 float32 float64 complex64 complex128 bool int8 int16 int32 int64 uint8 uint16 uint32"
)


def assert_read_as_by_tensorflow(tf, path, count):
    theirs, ours = tf.train.load_checkpoint(str(path)), Checkpoint(path)
    dtypes = theirs.get_variable_to_dtype_map()
    assert ours.names() == sorted(dtypes)
    assert len(dtypes) == count
    for name, dtype in dtypes.items():
        if dtype == tf.string:
            assert ours.tensor(name) is None
            continue
        expected = np.asarray(theirs.get_tensor(name), "float32" if dtype == tf.bfloat16 else None)
        np.testing.assert_array_equal(ours.tensor(name), expected, strict=True)


def test_every_numeric_type(tf, tmp_path):
    values = np.random.default_rng(0).uniform(0, 100, (3, 5))
    variables = {dtype: tf.Variable(tf.cast(values, dtype)) for dtype in [*DTYPES.split(), "uint64"]}
    tf.train.Checkpoint(**variables).save(str(tmp_path / "ckpt"))
    assert_read_as_by_tensorflow(tf, tmp_path, len(variables) + 2)  # a counter and the object graph


def test_quantized_types(tf, tmp_path):
    types = [tf.qint8, tf.quint8, tf.qint16, tf.quint16, tf.qint32]
    tensors = [tf.quantization.quantize([-1.0, 0.5, 1.0], -1, 1, dtype).output for dtype in types]
    names = [dtype.name for dtype in types]
    tf.raw_ops.SaveV2(
        prefix=str(tmp_path / "q"), tensor_names=names, shape_and_slices=[""] * 5, tensors=tensors
    )
    ours = Checkpoint(tmp_path / "q")
    assert [ours.tensor(name).tolist() for name in names] == [tensor.numpy().tolist() for tensor in tensors]


def test_partitions_over_several_shards(tf, tmp_path):
    v1 = tf.compat.v1
    config = v1.ConfigProto(device_count={"CPU": 2})
    with tf.Graph().as_default(), v1.Session(config=config) as session:
        for axis, shape in enumerate([(20000, 3), (5, 200)]):
            with tf.device(f"/cpu:{axis}"):
                v1.get_variable(f"table{axis}", shape, partitioner=v1.fixed_size_partitioner(3, axis))
        session.run(v1.global_variables_initializer())
        prefix = v1.train.Saver(sharded=True).save(session, str(tmp_path / "model"), global_step=7)
    assert len(list(tmp_path.glob("*.data-*"))) == 2
    assert_read_as_by_tensorflow(tf, prefix, 2)


def test_slices_of_whole_axes_and_an_index_of_many_blocks(tf, tmp_path):
    names = [f"{number}/{'long' * 100}" for number in range(1000)]
    tf.raw_ops.SaveV2(
        prefix=str(tmp_path / "many"),
        tensor_names=[*names, "w", "w"],
        shape_and_slices=[""] * len(names) + ["3 2 0,1:-", "3 2 1,2:-"],
        tensors=[*map(float, range(len(names))), [[1.0, 2.0]], [[3.0, 4.0], [5.0, 6.0]]],
    )
    assert_read_as_by_tensorflow(tf, tmp_path / "many", len(names) + 1)


def test_a_v1_checkpoint_is_refused_as_such(tf, tmp_path):
    tf.raw_ops.Save(filename=str(tmp_path / "old.ckpt"), tensor_names=["w"], data=[[1.0, 2.0]])
    with pytest.raises(ProfileError, match="V1 checkpoint"):
        Checkpoint(tmp_path / "old.ckpt")
