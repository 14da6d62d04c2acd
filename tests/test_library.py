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


@pytest.mark.parametrize("options", [{"stat": "mode"}, {"order_by": "speed"}, {"flops": "all"}, {"top": 0}])
def test_bad_options_are_refused_at_once(options):
    with pytest.raises(tfprof_etl.OptionError):
        tfprof_etl.Options(**options)


def test_an_unknown_view_is_refused(filled):
    with pytest.raises(tfprof_etl.OptionError, match="choose from op, scope"):
        filled.report("flame")
