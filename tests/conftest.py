import multiprocessing
import signal

import pytest
from click.testing import CliRunner
from hypothesis import settings

from tfprof_etl import Store
from tfprof_etl.analysis import database
from tfprof_etl.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# A shell starts a background job with Ctrl-C ignored, which the processes under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TFPROF_ETL_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session", autouse=True)
def running_engine():
    """While one database is open, the others need not start DuckDB anew."""
    with database.Database(None):
        yield


@pytest.fixture
def no_workers(monkeypatch):
    """An ingest reads in this process, as it does in a daemon, unless it is given several jobs."""
    from tfprof_etl.ingest import pool

    def read_here(backend, batches, jobs, read=pool.read_here):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(multiprocessing.current_process(), "daemon", (jobs or 1) == 1)
            yield from read(backend, batches, jobs)

    monkeypatch.setattr(pool, "read_here", read_here)


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "store")


@pytest.fixture
def cli(store):
    """Runs the command line in this process, on `store`. An unexpected exception fails the test."""

    def run(*words, input=None):
        environment = {"TFPROF_ETL_STORE": store.location}
        return CliRunner().invoke(main, list(map(str, words)), input, environment, catch_exceptions=False)

    return run
