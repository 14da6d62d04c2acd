"""Random profiles, from their bytes to the four views."""

import random
from functools import cache

import pytest

from tests.support.profiles import node, profile, write
from tfprof_etl import Options, Selection, Store, schema

VIEWS = ("op", "scope", "graph", "code")


def random_profile(rng):
    """An acyclic graph in which every node has a stack, so that every view holds every node."""
    names = sorted({"/".join(rng.choices(["a", "b", "a-b", "a0"], k=rng.randint(1, 4))) for _ in range(30)})
    rng.shuffle(names)
    nodes = []
    for place, name in enumerate(names):
        micros = [rng.choice([None, rng.randint(1, 999)]) for _ in range(4)]
        nodes.append(
            node(
                name,
                rng.choice("ABCD"),
                micros=micros,
                gpu_micros=rng.choice([(), [rng.randint(1, 99) for _ in micros]]),
                bytes=rng.randint(0, 99),
                calls=rng.randint(1, 3),
                inputs=rng.sample(names[:place], min(place, rng.randint(0, 2))),
                shape=rng.choice([(), (2, rng.randint(1, 9))]),
                float_ops=rng.randint(1, 9),
                stack=[("f.py", rng.randint(1, 2), "f") for _ in range(rng.randint(1, 4))],
            )
        )
    return profile(*nodes)


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    """Twelve series, so that one query checks twelve random profiles."""
    rng, folder = random.Random(7), tmp_path_factory.mktemp("random")
    for number in range(12):
        write(folder / f"runs/job{number}/profile_1", random_profile(rng))
    (store := Store(folder / "store")).ingest(folder / "runs")
    return cache(lambda view, **options: store.report(view, Selection(), Options(**options)))


def children(rows):
    found, path = [[] for _ in rows], []
    for place, row in enumerate(rows):
        assert row["depth"] <= len(path)
        path[row["depth"] :] = [place]
        if row["depth"]:
            found[path[-2]].append(row)
    return found


@pytest.mark.parametrize("view", VIEWS[1:])
def test_a_total_is_the_own_figure_plus_the_childrens_and_siblings_fall(reports, view):
    narrowed = {"hide_name_regexes": ".*b", "min_micros": 300, "account_displayed_op_only": True}
    for options in [{}, {"account_type_regexes": "A|B"}, *([narrowed] if view != "code" else [])]:
        for report in reports(view, **options):
            for row, below in zip(report.rows, children(report.rows), strict=True):
                for figure in (name for name in schema.FIGURES if row[name] is not None):
                    assert row[f"total_{figure}"] == row[figure] + sum(c[f"total_{figure}"] for c in below)
                times = [child["total_exec_micros"] for child in below]
                assert times == sorted(times, reverse=True)


@pytest.mark.parametrize("options", [{}, {"stat": "sum"}, {"step": 2}, {"account_type_regexes": ".*gpu.*"}])
def test_the_roots_of_the_views_agree(reports, options):
    roots = [[report.rows[0] for report in reports(view, **options)] for view in VIEWS]
    assert roots[1:] == roots[:1] * 3
    assert all(root["total_exec_micros"] > 0 for root in roots[0])


def test_the_cached_means_equal_those_worked_out_from_the_steps(reports):
    cached, worked_out = reports("scope"), reports("scope", device="^")
    assert [report.rows for report in cached] == [report.rows for report in worked_out]


def test_filters_change_which_rows_show_and_never_their_figures(reports):
    filtered = reports("scope", min_bytes=40, trim_name_regexes="a/a", show_name_regexes="a.*", max_depth=4)
    for whole, part in zip(reports("scope"), filtered, strict=True):
        rows = {row["name"]: row | {"depth": None} for row in whole.rows}
        assert 1 < len(part.rows) < len(whole.rows)
        assert all(row | {"depth": None} == rows[row["name"]] for row in part.rows)


def test_a_graph_may_be_thousands_deep(store, tmp_path):
    chain = [node(f"n{n}", micros=[1], inputs=[f"n{n - 1}"] if n else []) for n in range(12_000)]
    store.ingest(write(tmp_path / "deep/profile_1", profile(*chain)))
    rows = store.report("graph")[0].rows
    assert [(row["depth"], row["total_exec_micros"]) for row in rows[1::11_999]] == [(1, 12_000), (12_000, 1)]
