from tests.sql.pages.test_run_figures import CPU, GPU, step
from tests.support.sql import database, run
from tfprof_etl import Options, Selection
from tfprof_etl.analysis.memory import memory_uses

NODES = [
    {"node_id": number, "name": name, "op": name[-1].upper()}
    for number, name in enumerate(["one/a", "gradients/one/a_grad/b", "two/c"])
]


def allocation(micros, node, size, in_use=None, step=0, allocator="bfc", device=GPU):
    place = {"node_id": node, "step": step, "device": device, "allocator": allocator}
    return place | {"time_ns": micros * 1000, "bytes": size, "bytes_in_use": in_use}


def pools(folder, step=-1, device=None, format="xplane", **tables):
    db = database(folder, runs=[run(1, format=format, steps=[0, 1])], nodes=NODES, **tables)
    return memory_uses(db, Selection(), Options(step=step, device=device))[0].pools


def curve(pool):
    return [(level["micros"], level["bytes"]) for level in pool["levels"]]


def holders(pool):
    return {holder["name"]: holder["bytes"] for holder in pool["ops"]}


def test_a_run_without_records_gives_no_rows(tmp_path):
    assert pools(tmp_path) == []


def test_an_allocators_own_level_is_shown_over_its_fullest_step(tmp_path):
    allocations = [
        allocation(1, 0, 100, 1100),
        allocation(102, 1, 300, 1400, step=1),
        allocation(104, 2, 50, 1450, step=1),
        allocation(106, 1, -300, 1150, step=1),
    ]
    (pool,) = pools(tmp_path, allocations=allocations, steps=[step(0, 10), step(1, 10, start=100)])
    assert (pool["source"], pool["step"], pool["peak_bytes"], pool["peak_micros"]) == (
        "allocator",
        1,
        1450,
        4,
    )
    assert curve(pool) == [(2, 1400), (4, 1450), (6, 1150)]
    assert holders(pool) == {"(before tracing)": 1000, "B": 300, "A": 100, "C": 50}


def test_a_pool_that_began_empty_holds_nothing_from_before_tracing(tmp_path):
    """A TPU reserves a block for its program without an event."""
    allocations = [allocation(1, 0, 100, 100), allocation(2, 1, 300, 2400)]
    (pool,) = pools(tmp_path, allocations=allocations)
    assert holders(pool) == {"(unknown)": 2000, "B": 300, "A": 100}


def test_tfprofs_steps_are_traced_apart_so_earlier_ones_hold_nothing(tmp_path):
    allocations = [allocation(1, 0, 100, 1100), allocation(102, 1, 300, 1300, step=1)]
    (pool,) = pools(tmp_path, allocations=allocations, format="parts")
    assert (pool["source"], holders(pool)) == ("anchored", {"B": 300, "(before tracing)": 1000})


def test_without_levels_each_step_sums_its_own_allocations(tmp_path):
    allocations = [
        allocation(1, 2, 10),
        allocation(101, 0, 40, step=1),
        allocation(102, 0, -40, step=1),
        allocation(103, 1, 70, step=1),
    ]
    (pool,) = pools(tmp_path, allocations=allocations)
    assert (pool["source"], curve(pool)) == ("sum", [(0, 40), (1, 0), (2, 70)])
    assert holders(pool) == {"B": 70}
    assert curve(pools(tmp_path, step=0)[0]) == [(0, 10)]


def test_a_sum_lacks_the_weights_so_it_gives_no_room(tmp_path):
    (pool,) = pools(tmp_path, allocations=[allocation(1, 0, 40) | {"capacity_bytes": 1000}])
    assert (pool["source"], pool["capacity_bytes"], pool["room_bytes"]) == ("sum", 1000, None)


def test_the_limit_of_a_hosts_allocator_is_no_capacity(tmp_path):
    (pool,) = pools(tmp_path, allocations=[allocation(1, 0, 40, 40, device=CPU) | {"capacity_bytes": 2**36}])
    assert (pool["peak_bytes"], pool["capacity_bytes"], pool["room_bytes"]) == (40, None, None)


def test_a_devices_level_is_preferred_to_a_sum_and_devices_can_be_chosen(tmp_path):
    memory = [{"node_id": 0, "step": 0, "device": GPU, "time_ns": 2000, "bytes_in_use": 900}]
    allocations = [allocation(1, 0, 40), allocation(1, 1, 5, allocator="cpu", device=CPU)]
    gpu, cpu = pools(tmp_path, memory=memory, allocations=allocations)
    assert (gpu["source"], gpu["peak_bytes"], holders(gpu)) == (
        "device",
        900,
        {"A": 40, "(before tracing)": 860},
    )
    assert (cpu["source"], cpu["peak_bytes"]) == ("sum", 5)
    assert [pool["device"] for pool in pools(tmp_path, device="cpu")] == [CPU]


def test_thinning_keeps_the_peak(tmp_path):
    allocations = [allocation(time, None, 1, 9999 if time == 333 else time) for time in range(5000)]
    (pool,) = pools(tmp_path, allocations=allocations)
    assert len(pool["levels"]) <= 602
    assert (333, 9999) in curve(pool)
    assert holders(pool) == {"(before tracing)": 9665, "(unknown)": 334}


def test_a_graphs_gradients_are_not_told_from_its_temporaries_so_there_is_no_estimate(tmp_path):
    (pool,) = pools(tmp_path, allocations=[allocation(1, 0, 100, 100), allocation(2, 1, 30, 130)])
    assert [row["name"] for row in pool["kinds"]] == ["activations", "gradients and temporaries"]
    assert (pool["layers"], pool["double_batch_bytes"]) == ([{"name": "one", "bytes": 130}], None)


def test_the_peak_is_of_any_kind_of_step_unless_one_is_chosen_and_growth_is_of_the_main_kind(tmp_path):
    kinds, levels = ["train", "validation", "train", "train"], [100, 900, 120, 130]
    db = database(
        tmp_path,
        runs=[run(1, format="pytorch", step_kinds=kinds[:2])],
        steps=[step(number, 1, number, kind=kind) for number, kind in enumerate(kinds)],
        allocations=[allocation(number, None, 1, level, step=number) for number, level in enumerate(levels)],
    )
    anyone, training = (
        memory_uses(db, Selection(kind=kind), Options())[0].pools[0] for kind in (None, "train")
    )
    assert (anyone["peak_bytes"], training["peak_bytes"]) == (900, 130)
    assert (anyone["growth_bytes"], anyone["rising_steps"]) == (10, 2)


def test_the_numbered_blocks_of_a_deep_model_are_added_up(tmp_path):
    layers = [f"Net/blocks.{number}{inner}" for number in range(11) for inner in ("", "/fc1")]
    db = database(
        tmp_path,
        runs=[run(1, format="pytorch")],
        nodes=[{"node_id": at, "name": f"{layer}/op", "layer": layer} for at, layer in enumerate(layers)],
        allocations=[allocation(at, at, 10, 10 * at + 10) for at in range(len(layers))],
    )
    rows = memory_uses(db, Selection(), Options())[0].pools[0]["layers"]
    assert rows == [{"name": "Net/blocks.*", "bytes": 110}, {"name": "Net/blocks.*/fc1", "bytes": 110}]


def test_releases_that_name_no_block_leave_the_holders_unknown(tmp_path):
    allocations = [allocation(1, 0, 40), allocation(2, None, -40), allocation(3, 2, 70)]
    assert holders(pools(tmp_path, allocations=allocations)[0]) == {"(unknown)": 70}


def test_an_earlier_recording_of_the_host_holds_nothing(tmp_path):
    tracks = [{"host": "h", "offset_ns": 0}, {"host": "h", "offset_ns": 100_000}]
    allocations = [allocation(1, 0, 40, 540), allocation(101, 2, 70, 570, step=1)]
    (pool,) = pools(tmp_path, tracks=tracks, allocations=[row | {"host": "h"} for row in allocations])
    assert holders(pool) == {"C": 70, "(before tracing)": 500}
