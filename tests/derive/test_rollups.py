import numpy as np
import pyarrow as pa
import pytest

from tfprof_etl.derive.recording import derive_recording
from tfprof_etl.derive.rollups import held_at_peaks
from tfprof_etl.readers.events import Events, Header, Recording, Track, all_flows, labels
from tfprof_etl.schema import Category, TrackKind


@pytest.mark.parametrize("seed", range(5))
def test_what_nodes_hold_at_each_steps_peak_equals_a_replay(seed):
    rng, live, rows, peaks = np.random.default_rng(seed), [], [], {}
    for at in range(200):
        if live and rng.random() < 0.45:
            pool, node, size = live.pop(rng.integers(len(live)))
            size = -size
        else:
            pool, node, size = rng.integers([0, -1, 1], [2, 6, 100]).tolist()
            live.append((pool, node, size))
        step, held = at // 40 - 1, [block for block in live if block[0] == pool]
        rows.append((pool, node, size, step, level := 1000 + sum(block[2] for block in held)))
        if step >= 0 and level >= peaks.get((pool, step), (0,))[0]:
            peaks[pool, step] = level, held
    expected = {}
    for (pool, step), (_, held) in peaks.items():
        for _, node, size in (block for block in held if block[1] >= 0):
            expected["ab"[pool], step, node] = expected.get(("ab"[pool], step, node), 0) + size

    pool, node, size, step, level = np.array(rows).T
    names = labels(["a", "b"], pool)
    columns = {"allocator": names, "device": names, "node_id": node, "bytes": size, "step": step}
    found = held_at_peaks(columns | {"bytes_in_use": pa.array(level)})
    keys = zip(found["device"].to_pylist(), found["step"], found["node_id"], strict=True)
    assert sorted(zip(keys, found["peak_bytes"], strict=True)) == sorted(expected.items())


def test_a_last_step_whose_place_is_the_largest_of_16_bits_has_run():
    count = 2**15
    row = np.arange(2 * count)
    is_op, zero = row % 2, np.zeros_like(row)  # a marker, and an op in it
    events = Events(
        [Track("main", TrackKind.THREAD)], ["step", "op"], zero, np.where(is_op, row - 1, -1), row,
        row + 2 - is_op, np.where(is_op, Category.OP, Category.STEP), is_op, is_op - 1, zero, is_op,
        all_flows(), {"recorded_step": pa.array(row // 2)},
    )  # fmt: skip
    recording = Recording(Header("a", None, 0, "a"), events, None, {}, {})
    assert derive_recording(recording, "run").ran == set(range(count))
