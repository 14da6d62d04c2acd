"""sql/views/op.sql, and the shared steps as they apply to a list."""

import pytest

from tests.support.views import outline, report, tables

NODES = tables(
    ("a", "Conv", 50, {"parameters": 7, "types": ["Conv", "gpu"]}),
    ("b", "Conv", 10),
    ("c", "Add", 5, {"types": ["Add", "gpu"]}),
    ("d", "Relu", 20, {"parameters": 2}),
)


def test_a_total_is_the_row_and_all_later_rows(tmp_path):
    result = report(tmp_path, "op", NODES)
    assert outline(result) == ["_TFProfRoot 0/85", " Conv 60/85", " Relu 20/25", " Add 5/5"]
    assert [row["occurrence"] for row in result.rows] == [None, 2, 1, 1]
    assert [row["share"] for row in result.rows] == [1, 60 / 85, 20 / 85, 5 / 85]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"order_by": "name"}, ["0/85", " Add 5/85", " Conv 60/80", " Relu 20/20"]),
        ({"order_by": "occurrence"}, ["0/85", " Conv 60/85", " Add 5/25", " Relu 20/20"]),
        ({"max_depth": 1}, ["0/85", " Conv 60/85", " Relu 20/25"]),
        ({"start_name_regexes": "Relu", "max_depth": 0}, ["0/85", " Relu 20/25"]),
        ({"start_name_regexes": "Rel"}, ["0/85"]),
        ({"trim_name_regexes": "Relu"}, ["0/85", " Conv 60/85"]),
        ({"trim_name_regexes": "_TFProfRoot|Conv", "start_name_regexes": "Add"}, ["0/85", " Add 5/5"]),
        ({"hide_name_regexes": "Relu"}, ["0/85", " Conv 60/85", " Add 5/5"]),
        (
            {"hide_name_regexes": "Relu", "account_displayed_op_only": True},
            ["0/65", " Conv 60/65", " Add 5/5"],
        ),
        ({"min_micros": 25}, ["0/85", " Conv 60/85", " Relu 20/25"]),
        ({"min_params": 9}, ["0/85", " Conv 60/85"]),
        ({"min_occurrence": 2}, ["0/85", " Conv 60/85"]),
        ({"account_type_regexes": ["gpu", "Conv"]}, ["0/65", " Conv 60/65", " Add 5/5"]),
    ],
)
def test_options(tmp_path, options, expected):
    root, *rows = expected
    assert outline(report(tmp_path, "op", NODES, **options)) == [f"_TFProfRoot {root}", *rows]


@pytest.mark.parametrize("view", ["op", "scope", "graph"])
def test_no_nodes_give_the_root_alone(tmp_path, view):
    assert outline(report(tmp_path, view, {})) == ["_TFProfRoot 0/0"]
