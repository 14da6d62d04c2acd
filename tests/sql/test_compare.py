"""The files of sql/compare/, on figures that can be checked by hand."""

import pytest

from tests.support.calls import looped
from tests.support.nights import GPU, model, night, tables
from tests.support.sql import database, run
from tfprof_etl.analysis.compare.figures import Place, read_figures
from tfprof_etl.analysis.compare.runs import runs_by_series


def figures_in(db):
    return next(read_figures(db, [runs_by_series(db, {})["job"]]))


def test_a_lone_recompilation_is_counted_and_is_no_noise(tmp_path):
    usual = {"compute": 10}
    with database(tmp_path, **looped(usual, usual | {"compilation": 9000}, usual, None)) as db:
        (step,) = figures_in(db).steps
    assert (step.period, step.spread, step.compiling_steps) == (10_000, 0, 1)


def test_a_node_has_the_lower_quartile_of_its_steps_after_the_warm_up_on_one_device(tmp_path):
    micros = {0: [900, 10, 20, 30, 40, 500], 1: [7, None, 50, None, None, None], 2: [7]}
    rows = [
        {"node_id": node, "step": step, "host": host, "cpu_ps": length * 10**6, "run_count": 2}
        for node, lengths in micros.items()
        for step, length in enumerate(lengths)
        for host in "ab"
        if length
    ]
    nodes = [{"node_id": n, "name": name, "op": "Op", "float_ops": 3} for n, name in enumerate("abc")]
    steps = [{"step": n, "duration_ps": 9 if n else 90} for n in range(6)]
    content = {"nodes": nodes, "node_steps": rows, "steps": steps}
    with database(tmp_path, runs=[run(1, steps=list(range(6)))], **content) as db:
        values = figures_in(db).values
    assert [
        values[name][0].tolist() for name in ("cpu_exec_micros", "run_count", "float_ops", "work_error")
    ] == [pytest.approx(each) for each in ([20, 10], [2, 0.4], [6, 1.2], [0, 1])]


def test_a_run_with_nothing_in_it_has_no_nodes(tmp_path):
    with database(tmp_path, runs=[run(1), run(2)]) as db:
        figures = figures_in(db)
    assert (figures.nodes, figures.places, figures.waits, figures.op_time.shape) == ([], {}, {}, (2, 0))


def test_setups_and_flaws(tmp_path):
    labels = {"hardware": "a100"}
    nights = [night({}, losses=["events"]), night({}, devices=[], step_source="none")]
    nights += [night({}, devices=gpus, labels=labels) for gpus in ([GPU], [GPU, "/device:gpu:1"])]
    with database(tmp_path, **tables({"job": nights})) as db:
        assert [(each.setup, each.flaw) for each in runs_by_series(db, {})["job"]] == [
            ("CPU, tfprof files", "lost events"),
            ("no times", "has no steps"),
            *[("hardware=a100, GPU, tfprof files", None)] * 2,
        ]


def test_a_step_is_its_compute_and_its_waits(tmp_path):
    parts = {("input", "Iterator"): 700, ("communication", "all_reduce"): 300}
    with database(
        tmp_path, **tables({"job": [night(model(2), parts=parts, peak=64, hosts=2)]}, noise=0)
    ) as db:
        figures = figures_in(db)
    assert (figures.period[0], figures.compute[0], figures.steps[0].peak, figures.steps[0].hosts) == (
        3000,
        2000,
        64,
        2,
    )
    assert {place.name: micros[0] for place, micros in figures.waits.items()} == {
        "Iterator": 700,
        "all_reduce": 300,
    }
    assert {place.name for place in figures.places if place.view == "scope"} == {
        "net", "net/layer0", "net/layer1", "net/layer*",
    }  # fmt: skip
    assert len(figures.places[Place("op", "Relu")]) == 2


@pytest.mark.parametrize(
    ("names", "shown"),
    [
        (["aten::linear/aten::copy_"], "aten::linear/aten::copy_"),
        (["aten::linear/aten::copy_", "aten::to/aten::copy_"], "aten::*/aten::copy_"),
        (["aten::copy_", "aten::to/aten::copy_"], "*aten::copy_"),
        (["fusion.1", "fusion.23"], "fusion.*"),
    ],
)
def test_nodes_that_share_a_key_are_not_named_by_one_of_them(tmp_path, names, shown):
    nodes = {name: {"op": "op", "layer": "(unnamed)", "micros": 5} for name in names}
    with database(tmp_path, **tables({"job": [nodes]})) as db:
        assert [node.name for node in figures_in(db).nodes] == [shown]


def test_the_ranks_of_a_job_without_collectives_are_those_that_its_files_give(tmp_path):
    content = tables({"job": [model(1)]}) | {"tracks": [{"run_id": 1, "track_id": 0, "world_size": 8}]}
    with database(tmp_path, **content) as db:
        assert figures_in(db).steps[0].ranks == 8
