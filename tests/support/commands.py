"""Runs the command line in a process that has its imports behind it, so that a kill falls in the work."""

import multiprocessing
import os
import resource
import signal
import sys
import time
from contextlib import suppress
from importlib import import_module

from tests.support.servers import wait_until

_MODULES = [
    f"tfprof_etl.{name}"
    for name in (
        "analysis.upkeep", "cli.ingest", "cli.upkeep", "discovery.detect",
        "derive.graph.tables", "ingest.driver", "ingest.pool", "ingest.work", "readers.profile_proto",
        "store.prune", "store.rewrite",
    )
]  # fmt: skip


class Command:
    """In a process group of its own. Batches and merges are small and commits many, as over a long job."""

    def __init__(self, folder, *words, file_limit=None, stall=False):
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(_MODULES)
        self._log = folder / f"{os.urandom(4).hex()}.log"
        self._pipe, theirs = context.Pipe()
        self.process = context.Process(target=_run, args=(list(map(str, words)), theirs, file_limit, stall))
        self.process.start()
        theirs.close()
        self._pipe.recv()

    def go(self):
        self._pipe.send(str(self._log))
        self.started = time.monotonic()
        return self

    def finish(self):
        """Its exit code, once it and all its workers have ended."""
        self.process.join(120)
        self.seconds = time.monotonic() - self.started
        try:
            wait_until(lambda: not self.members(), "the command and its workers to end", 30)
        except BaseException:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            raise
        finally:
            self._pipe.close()
        assert "Traceback" not in self.output
        return self.process.exitcode

    def members(self):
        """The living processes of its group."""
        import psutil

        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                if os.getpgid(process.pid) == self.process.pid and process.status() != psutil.STATUS_ZOMBIE:
                    found.append(process)
        return found

    @property
    def output(self):
        return self._log.read_text() if self._log.exists() else ""


def _run(words, pipe, file_limit, stall):
    os.setsid()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for name in _MODULES:
        import_module(name)
    from tfprof_etl.cli import main
    from tfprof_etl.ingest import batches, driver, work
    from tfprof_etl.store import compact

    batches._BATCH_RUNS, compact._PILE, compact._MERGED_BYTES = 2, 4, 70_000
    driver._SECONDS_BETWEEN_COMMITS = driver._WAIT_OVER_COMMIT = 0
    if stall:  # on the run night5
        read = work._Batch._read
        work._Batch._read = lambda b, t, lost: time.sleep(600) if t.name.endswith("5") else read(b, t, lost)
    pipe.send(None)
    with open(pipe.recv(), "w") as log:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(log.fileno(), stream.fileno())
    if file_limit:
        resource.setrlimit(resource.RLIMIT_FSIZE, (file_limit, file_limit))
    main(words)
