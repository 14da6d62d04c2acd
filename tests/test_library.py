import pyarrow as pa
import pytest

import tfprof_etl
from tests.support.profiles import node, profile, write


@pytest.fixture
def filled(store, tmp_path):
    store.ingest(write(tmp_path / "job/profile_1", profile(node("a", "Add", micros=[3]))))
    return store


def test_every_public_name_exists():
    assert all(isinstance(getattr(tfprof_etl, name), type) for name in tfprof_etl.__all__)


def test_results_give_rows_or_arrow(filled):
    (report,) = filled.report("op")
    assert report.rows[1]["exec_micros"] == 3
    assert report.arrow().column("exec_micros").to_pylist() == [0, 3]
    assert report.arrow().schema.field("float_ops").type == pa.float64()
    result = filled.query("SELECT name, node_id FROM nodes WHERE op = ?", ["Add"])
    assert result.rows == result.arrow().to_pylist() == [{"name": "a", "node_id": 0}]
    assert result.arrow().schema.field("node_id").type == pa.int32()
    assert filled.runs().arrow().column("name").to_pylist() == ["job"]


@pytest.mark.parametrize(
    "options", [{"stat": "mode"}, {"order_by": "speed"}, {"flops": "all"}, {"top": 0}, {"min_bytes": "1MB"}]
)
def test_bad_options_are_refused_at_once(options):
    with pytest.raises(tfprof_etl.OptionError):
        tfprof_etl.Options(**options)


def test_an_unknown_view_is_refused(filled):
    with pytest.raises(tfprof_etl.OptionError, match="choose from op, scope"):
        filled.report("flame")


def test_a_time_as_text_is_refused_at_once():
    with pytest.raises(tfprof_etl.OptionError, match="since must be a datetime"):
        tfprof_etl.Selection(since="2026-01-01")


def test_an_unknown_table_lists_those_there_are(filled):
    with pytest.raises(tfprof_etl.QueryError, match=r"there is no table nodez; .* nodes,"):
        filled.query("FROM nodez")


def test_a_mistyped_start_of_a_long_run_name_finds_it(store, tmp_path):
    capture = tmp_path / "mlp/night3/plugins/profile/2026_01_03_02_00_00"
    store.ingest(write(capture / "profile_1", profile(node("a", micros=[3]))))
    with pytest.raises(tfprof_etl.QueryError, match="did you mean mlp/night3/2026_01_03_02_00_00"):
        store.runs(tfprof_etl.Selection(runs="mlp/nigth3"))
