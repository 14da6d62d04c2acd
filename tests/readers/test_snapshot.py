import os
import pickle

import pytest

from tests.support import kineto, snapshots
from tests.support.snapshots import FORWARD, Snapshot, training, write
from tfprof_etl import Store
from tfprof_etl.discovery.detect import detect
from tfprof_etl.discovery.files import InputFile
from tfprof_etl.errors import ProfileError
from tfprof_etl.readers import snapshot
from tfprof_etl.readers.snapshot import unpickle


def read(content, protocol=4):
    data = content if isinstance(content, bytes) else pickle.dumps(content, protocol)
    return snapshot.read([InputFile("job/s.pickle", len(data), held=data)])


def column(content, name="bytes_in_use", **options):
    return read(content, **options).allocations[name].to_pylist()


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_levels_follow_the_history_in_requested_bytes(protocol):
    job = Snapshot(reserved=1000)
    first = job.alloc(100, FORWARD)
    job.reserve(500)
    job.alloc(30, FORWARD)
    job.reserve(-1000)
    job.free(first)
    rows = read(job.content(), protocol).allocations
    assert rows["bytes"].to_pylist() == [0, 100, 30, -100]
    assert rows["bytes_in_use"].to_pylist() == [0, 100, 130, 30]
    assert rows["reserved_bytes"].to_pylist() == [0, 1000, 1500, 500]
    assert rows["op"][1].as_py() == "aten::linear"


@pytest.mark.parametrize("newest", range(1, 30, 4))
def test_a_history_that_wrapped_around_has_the_same_levels(newest):
    job = training()
    whole, wrapped = read(job.content()), read(job.content(newest))
    count = sum(entry["action"] in ("alloc", "free_completed") for entry in job.entries[-newest:]) + 1
    assert wrapped.allocations["bytes_in_use"][-count:] == whole.allocations["bytes_in_use"][-count:]
    assert wrapped.notes == whole.notes


def test_without_a_history_the_live_blocks_keep_their_stacks():
    profile = read(training().content(0))
    assert profile.allocations["bytes"].to_pylist() == [0, 100, 200]  # the gradient has no frames
    assert set(profile.allocations["bytes_in_use"].to_pylist()) == {400}
    assert "has no history" in profile.notes[0]


def test_a_block_stays_in_use_until_its_release_is_complete():
    job = Snapshot()
    job.free(job.alloc(100, FORWARD))
    job.alloc(30, FORWARD)
    job.entries[-2:] = job.entries[:-3:-1]
    assert column(job.content()) == [0, 100, 130, 30]


@pytest.mark.parametrize("skipped", ["free_requested", "free_completed"])
def test_either_entry_of_a_release_will_do(skipped):
    job = training()
    levels = column(job.content())
    job.entries = [entry for entry in job.entries if entry["action"] != skipped]
    assert column(job.content()) == levels


def test_a_history_without_its_releases_is_called_incomplete():
    job = training()
    job.entries = [entry for entry in job.entries if "free" not in entry["action"]]
    assert "entries are missing" in read(job.content()).notes[0]


def test_each_device_has_its_own_level():
    one, other = training(batch=1).content(), training(batch=2, device=2).content()
    other["device_traces"][0] = one["device_traces"][0]
    other["segments"] += one["segments"]
    rows = (
        read(other)
        .allocations.unify_dictionaries()
        .group_by("allocator")
        .aggregate([("bytes_in_use", "max")])
    )
    assert dict(zip(*rows.to_pydict().values(), strict=True)) == {"cuda:0": 550, "cuda:2": 700}


def test_old_versions_have_frames_in_each_blocks_history_and_no_clock():
    history = [{"addr": 0, "real_size": 400, "frames": FORWARD[2:]}]
    blocks = [
        {"size": 512, "state": "inactive"},
        {"size": 512, "state": "active_allocated", "history": history},
    ]
    segments = [{"device": 0, "address": 0, "total_size": 1024, "segment_type": "small", "blocks": blocks}]
    assert column(segments, "bytes") == [0, 400]
    entries = [{"action": "alloc", "addr": 512, "size": 400, "frames": FORWARD[2:]}]
    profile = read({"segments": segments, "device_traces": [entries]})
    assert profile.allocations["bytes_in_use"].to_pylist() == [0, 400]
    assert (profile.origin_ns, "no times" in profile.notes[0]) == (None, True)


def test_entries_are_taken_and_freed_while_the_file_is_still_loading(monkeypatch):
    one, other = training(steps=200).content(), training(steps=200, device=1).content()
    other["device_traces"][0] = one["device_traces"][0]
    other["segments"] += one["segments"]
    at_once, drained, drain = read(other), [], snapshot.History.drain
    monkeypatch.setattr(unpickle, "_PIECE_BYTES", 4096)
    monkeypatch.setattr(snapshot.History, "drain", lambda own, es: drained.append(len(es)) or drain(own, es))
    in_pieces = read(other).allocations
    for name in ("time_ns", "bytes_in_use", "address", "phase"):
        assert in_pieces[name].to_pylist() == at_once.allocations[name].to_pylist()
    assert max(drained) < len(one["device_traces"][0])


class Harmful:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


@pytest.mark.parametrize("protocol", [2, 4])
def test_no_class_or_function_is_ever_loaded(tmp_path, protocol, monkeypatch):
    content = training().content() | {"extra": Harmful(tmp_path / "made")}
    with pytest.raises(ProfileError, match=r"s\.pickle.*names a Python class"):
        read(content, protocol)
    monkeypatch.setattr(unpickle, "_check_opcodes", lambda *_: None)
    with pytest.raises(ProfileError, match="names a class"):
        read(content, protocol)
    assert not (tmp_path / "made").exists()


WHOLE = pickle.dumps(training().content())
DOUBLED = [0]  # as an address, it would be added to itself for each block


@pytest.mark.parametrize(
    "content",
    [
        WHOLE[:-40],
        WHOLE + WHOLE,
        WHOLE[:9] + b"\x01" + WHOLE[10:],  # a frame of 280 TB
        WHOLE[:-1] + b"r\xff\xff\xff\x7f.",  # would make a memo of 32 GB
        b"\x80\x02})" + b"\x85" * 10**6 + b"Ns.",  # would overflow the stack
        {"segments": [], "device_traces": [[{"action": "alloc", "addr": 1, "size": "many"}]]},
        {"segments": [], "device_traces": [[{"action": "alloc", "addr": 1, "size": -5}]]},
        {"segments": [{"device": -1}], "device_traces": []},
        [{"total_size": 1, "address": DOUBLED, "blocks": [{"state": "inactive", "size": DOUBLED}] * 20}],
    ],
    ids=range(9),
)
def test_damage_is_refused_by_name(content):
    with pytest.raises(ProfileError, match=r"s\.pickle.*damaged"):
        read(content)


@pytest.mark.parametrize("opcodes", [b"}", b"\x94", b"N", b"K\x01\x85", b"}}}}X\0\0\0\0"])
def test_a_pickle_of_many_small_objects_is_refused_before_it_is_loaded(opcodes, monkeypatch):
    monkeypatch.setattr(unpickle, "FREE_PICKLE_OBJECTS", 1000)
    with pytest.raises(ProfileError, match=r"s\.pickle.*more objects than"):
        read(b"\x80\x04](" + opcodes * 5000 + b"e.")


@pytest.mark.parametrize("protocol", [2, 4])
def test_the_densest_real_snapshot_is_within_that_limit(protocol, monkeypatch):
    """As before PyTorch 2.1, each entry has frames of its own."""
    monkeypatch.setattr(unpickle, "FREE_PICKLE_OBJECTS", 100)
    job = Snapshot()
    for _ in range(100):
        job.alloc(1, [snapshots.frame("a.py", 1, "f") for _ in range(50)])
    assert column(job.content(), protocol=protocol)[-1] == 100


def test_stacks_that_repeat_a_few_long_frames_are_refused_at_the_limit(monkeypatch):
    monkeypatch.setattr(snapshot.sites, "MAX_SNAPSHOT_STACK_BYTES", 10**5)
    job, long = Snapshot(), snapshots.frame("a" * 400 + ".py", 1, "f" * 400)
    for depth in range(1, 30):
        job.alloc(1, [long] * depth)
    with pytest.raises(ProfileError, match=r"s\.pickle.*distinct stacks are over the limit"):
        read(job.content())


def test_a_long_text_that_many_frames_share_is_cut():
    job = Snapshot()
    job.alloc(1, [snapshots.frame("\\" * 10**4 + "a.py", 1, "f" * 10**4)] * 3)
    assert {len(row["file"] + row["function"]) for row in read(job.content()).stack_frames.to_pylist()} == {
        800
    }


def first_pool(tmp_path, store, job, newest=None):
    store.ingest(job.write(tmp_path / "job/dump.pickle", newest), jobs=1)
    (pool,) = store.memory()[0].pools
    return {row["name"]: row["bytes"] for row in pool["kinds"]}, pool["double_batch_bytes"]


@pytest.mark.parametrize(
    ("loader", "kind", "doubled"), [("from_pretrained", "weights", 1020), ("load_file", "unknown", None)]
)
def test_weights_that_no_module_made_do_not_grow_with_the_batch(tmp_path, store, loader, kind, doubled):
    job = Snapshot()
    job.alloc(1000, [snapshots.frame("/env/site-packages/hub/models.py", 5, loader), snapshots.MAIN])
    job.free(job.alloc(10, FORWARD))
    assert first_pool(tmp_path, store, job) == ({kind: 1000, "activations": 10}, doubled)


def test_a_dump_without_a_history_gives_no_estimate(tmp_path, store):
    assert first_pool(tmp_path, store, training(leak=50), newest=0)[1] is None


def test_other_pickles_are_passed_over():
    for content in (
        {"text": "hello", "segments": [{"id": 0}]},
        [1, 2],
        {"state_dict": {"blocks": b"1" * 10**5}},
    ):
        data = pickle.dumps(content)
        assert detect(InputFile("snapshot.pickle", len(data), held=data)) is None


def test_beside_a_trace_it_adds_a_pool_and_changes_no_figure(tmp_path):
    for folder in ("alone", "both"):
        kineto.training(steps=2).write(tmp_path / "runs" / folder / f"{folder}.pt.trace.json")
    write(tmp_path / "runs/both/dump.pickle", training().content())
    stores = [Store(tmp_path / name) for name in ("s1", "s2")]
    for store, folder in zip(stores, ("alone", "both"), strict=True):
        assert len(store.ingest(tmp_path / "runs" / folder).runs) == 1
    alone, both = stores
    assert both.report("code")[0].rows == alone.report("code")[0].rows
    assert both.report("op")[0].summary == alone.report("op")[0].summary
    pools = both.memory()[0].pools
    assert (pools[0]["host"], pools[0]["lines"][0]["name"]) == ("dump.pickle", "model.py:12:forward")
    assert [pool["host"] for pool in pools[1:]] == ["rank0"]
    both.derive(force=True)
    assert both.memory()[0].pools == pools


def test_a_damaged_snapshot_beside_a_trace_is_no_missing_host(tmp_path):
    kineto.training(steps=2).write(tmp_path / "job/a.pt.trace.json")
    training().write(tmp_path / "job/good.pickle")
    (tmp_path / "job/bad.pickle").write_bytes(WHOLE[:-40])
    store = Store(tmp_path / "store")
    assert len(store.ingest(tmp_path / "job").refused) == 1
    assert store.query("SELECT format, losses FROM runs").rows == [{"format": "pytorch", "losses": []}]


def test_a_snapshot_alone_is_dated_by_its_history(tmp_path):
    store = Store(tmp_path / "store")
    store.ingest(training().write(tmp_path / "job/dump.pickle"))
    (row,) = store.query(
        "SELECT origin_ns // 10 ** 9 AS second, peak_bytes_in_use FROM runs JOIN steps USING (run_id)"
    )
    assert (int(row["second"]), row["peak_bytes_in_use"]) == (snapshots.START_MICROS // 10**6, 1000)
