"""What a database sees: its own tables, and nothing of the others on its engine."""

import pytest

from tests.support.stores import nights
from tfprof_etl import QueryError, Store
from tfprof_etl.library import open_database


def test_stores_that_are_open_at_once_see_only_their_own_rows(tmp_path):
    first, second = (Store(tmp_path / name) for name in "ab")
    for store, count in ((first, 1), (second, 2)):
        store.ingest(nights(tmp_path / f"runs{count}", count), jobs=1)
    with open_database(first._backend) as one, open_database(second._backend) as other:
        counts = [db.query("SELECT count(*) AS n FROM runs").rows for db in (one, other, one)]
    assert counts == [[{"n": 1}], [{"n": 2}], [{"n": 1}]]


def test_tables_are_attached_by_the_words_of_a_query(store, tmp_path):
    store.ingest(nights(tmp_path / "runs", 1), jobs=1)
    assert {"name": "nodes"} in store.query("PRAGMA show_tables").rows
    with pytest.raises(QueryError, match="no table nodes; write its name"):
        store.query("FROM query_table(?)", ["nodes"])


def test_a_users_sql_reaches_no_other_database(store, tmp_path):
    store.ingest(nights(tmp_path / "runs", 1), jobs=1)
    with open_database(store._backend) as db:
        store.query("CREATE TABLE mine AS SELECT 1")
        with pytest.raises(QueryError, match="there is no table mine"):
            db.query("FROM mine")
