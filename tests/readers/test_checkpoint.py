import numpy as np
import pytest

from tests.support.checkpoints import table, write_checkpoint
from tfprof_etl.errors import ProfileError
from tfprof_etl.readers.checkpoint import Checkpoint

TENSORS = {
    "dense/kernel": np.arange(6, dtype="float32").reshape(2, 3),
    "empty": np.zeros((0, 3), "float64"),
    "global_step": np.array(2**40),
    "hälfte": np.array([0.5, -2], "float16"),
}


@pytest.fixture
def prefix(tmp_path):
    return write_checkpoint(tmp_path / "model.ckpt-9", TENSORS)


@pytest.mark.parametrize("how", [{}, {"shards": 3}, {"snappy": True}, {"big_endian": True}])
def test_tensors_come_back(tmp_path, how):
    checkpoint = Checkpoint(write_checkpoint(tmp_path / "ckpt", TENSORS, **how))
    assert checkpoint.names() == list(TENSORS)
    for name, values in TENSORS.items():
        np.testing.assert_array_equal(checkpoint.tensor(name), values, strict=True)
    assert checkpoint.tensor("absent") is None


def test_bfloat16_widens_and_text_is_none(tmp_path):
    tensors = {"brain": np.array(0xC020, "uint16"), "text": np.zeros(3, "uint8")}
    changes = {"brain": {"dtype": 14}, "text": {"dtype": 7}}
    checkpoint = Checkpoint(write_checkpoint(tmp_path / "ckpt", tensors, changes=changes))
    np.testing.assert_array_equal(checkpoint.tensor("brain"), np.array(-2.5, "float32"), strict=True)
    assert checkpoint.tensor("text") is None


def partitioned(tmp_path, *extents):
    whole = np.arange(200, dtype="int32").reshape(100, 2)
    tensors = {
        "w": whole,
        b"\0w\0\1\1\2\x80\xc0\x46\x80\x7f": whole[:70],
        b"\0w\0\1\1\2\xc0\x46\x9e\x80\x7f": whole[70:],
        b"\0w\0\1\1\2\x80\x9e\x80\x7f": whole[:30],
    }
    slices = [{"extent": [{"start": start, "length": length}, {}]} for start, length in extents]
    return Checkpoint(write_checkpoint(tmp_path / "ckpt", tensors, changes={"w": {"slices": slices}}))


def test_partitions_are_put_together(tmp_path):
    checkpoint = partitioned(tmp_path, (70, 30), (0, 70))
    assert checkpoint.names() == ["w"]
    assert checkpoint.tensor("w").ravel().tolist() == list(range(200))


@pytest.mark.parametrize(
    ("extents", "cause"),
    [([(0, 70)], "only a part"), ([(0, 70), (0, 30)], "do not fit"), ([(0, 50), (50, 50)], "is missing")],
)
def test_partitions_that_do_not_make_the_whole_are_refused(tmp_path, extents, cause):
    with pytest.raises(ProfileError, match=cause):
        partitioned(tmp_path, *extents).tensor("w")


@pytest.mark.parametrize("suffix", [".index", ".meta", ".data-00000-of-00001"])
def test_any_of_its_files_names_it(prefix, suffix):
    assert Checkpoint(f"{prefix}{suffix}").names() == list(TENSORS)


def test_a_folder_gives_the_checkpoint_that_it_names_or_else_the_newest(tmp_path, prefix):
    write_checkpoint(tmp_path / "model.ckpt-10", {"later": np.array(1)})
    assert Checkpoint(tmp_path).names() == ["later"]
    state = 'model_checkpoint_path: "/elsewhere/model.ckpt-9"\r\nall_model_checkpoint_paths: "x"\r\n'
    (tmp_path / "checkpoint").write_text(state)
    assert Checkpoint(tmp_path).names() == list(TENSORS)


def test_a_saved_model(tmp_path):
    write_checkpoint(tmp_path / "variables" / "variables", TENSORS)
    assert Checkpoint(tmp_path).names() == list(TENSORS)


@pytest.mark.parametrize("name", ["old.ckpt", "old.ckpt-00000-of-00002"])
def test_a_v1_checkpoint_is_refused_as_such(tmp_path, name):
    (tmp_path / name).write_bytes(table({b"": b""}))
    with pytest.raises(ProfileError, match=r"old\.ckpt: it is a V1 checkpoint"):
        Checkpoint(tmp_path / "old.ckpt")


@pytest.mark.parametrize("name", ["", "absent"])
def test_no_checkpoint(tmp_path, name):
    with pytest.raises(ProfileError, match="no checkpoint is there"):
        Checkpoint(tmp_path / name)


def test_a_damaged_index_is_refused_or_read_rightly(tmp_path, prefix):
    index = tmp_path / "model.ckpt-9.index"
    sound = index.read_bytes()
    for place in range(len(sound)):
        index.write_bytes(sound[:place])
        with pytest.raises(ProfileError, match=r"\.index: it is cut off or damaged"):
            Checkpoint(prefix)
        index.write_bytes(sound[:place] + bytes([sound[place] ^ 0x55]) + sound[place + 1 :])
        try:
            checkpoint = Checkpoint(prefix)
        except ProfileError:
            continue
        assert checkpoint.names() == list(TENSORS)
        assert checkpoint.tensor("global_step") == 2**40


@pytest.mark.parametrize(
    ("content", "cause"), [(bytes(36), "fails its checksum"), (b"", "ends before"), (None, "cannot be read")]
)
def test_a_bad_data_file_is_named(tmp_path, prefix, content, cause):
    data = tmp_path / "model.ckpt-9.data-00000-of-00001"
    data.unlink()
    if content is not None:
        data.write_bytes(content)
    with pytest.raises(ProfileError, match=rf"data-00000-of-00001: .*{cause}"):
        Checkpoint(prefix).tensor("dense/kernel")
