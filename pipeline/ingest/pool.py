"""Reads batches in worker processes on this machine, so that a run that kills its reader kills no more."""

from __future__ import annotations

import gc
import multiprocessing
import os
import signal
import sys
import threading
import warnings
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, wait
from types import ModuleType

from .. import readers
from ..errors import Error
from ..process import claim_process, load_pyarrow
from ..store.backend import Backend
from . import machine
from .batches import Batch, Batches, FileRead
from .summary import Summary

# A lone run that is sure to fit is not worth a process.
_SAFE_SHARE_OF_MEMORY = 0.25


def read_here(backend: Backend, batches: Batches, jobs: int | None) -> Generator[Summary]:
    """Yields each batch's summary as it is done. Closing it ends the workers at once."""
    cores, memory = machine.cores(), machine.free_memory()
    jobs = min(jobs or cores, batches.most_workers)
    limit = machine.process_limit()
    yield batches.divide(jobs, memory, limit)
    safe = min(memory, limit) * _SAFE_SHARE_OF_MEMORY
    is_light = batches.most_workers == 1 and Batch(list(batches.tasks)).memory < safe
    if is_light or multiprocessing.current_process().daemon:  # which may have no children
        from .work import do_batch

        while batch := batches.take():
            yield batches.finish(batch, do_batch(backend, batch, batches.graphs))
        return

    workers: list[_Worker] = []
    try:
        while batches:
            while len(batches.running) < jobs and (batch := batches.take(memory)):
                if (worker := next((w for w in workers if w.batch is None), None)) is None:
                    workers.append(worker := _Worker(backend, batches))
                worker.begin(batch, batches.graphs, max(cores // min(jobs, len(batches)), 1))
            ready = wait([worker.pipe for worker in workers])
            for worker in [worker for worker in workers if worker.pipe in ready]:
                yield from _hear(worker, batches)
                if worker.pipe.closed:
                    workers.remove(worker)
    finally:
        for worker in workers:  # all at once, since each takes a while to give its memory back
            worker.process.kill()
        for worker in workers:
            worker.end()


def _hear(worker: _Worker, batches: Batches) -> Iterator[Summary]:
    batch = worker.batch
    try:
        message = worker.pipe.recv()
    except (EOFError, OSError):
        message = f"the process that read it {worker.end()}"
    if batch is None:
        return
    if isinstance(message, int):
        batch.read = message
        batches.show()
    elif isinstance(message, Summary | FileRead):
        worker.batch = None
        yield batches.finish(batch, message)
    elif isinstance(message, Error):
        raise message
    else:
        worker.end()
        yield from batches.lose(batch, message)


class _Worker:
    def __init__(self, backend: Backend, batches: Batches) -> None:
        self.batch: Batch | None = None
        if forks := _can_fork():
            from . import work  # noqa: F401  (imported once, for the workers to inherit)

            for reader in {readers.choose(task.files)[0] for task in batches.tasks}:
                readers.load(reader)
        context = multiprocessing.get_context("fork") if forks else multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(backend, theirs), daemon=True)
        try:
            with theirs, _forking() if forks else _spawning(), _interrupts_held():
                self.process.start()
        except OSError as error:
            raise Error(
                f"a worker process cannot be started ({error.strerror}); try a lower --jobs"
            ) from None

    def begin(self, batch: Batch, graphs: set[str], cores: int) -> None:
        self.batch = batch
        with suppress(OSError):  # it has died, which its pipe is about to tell
            self.pipe.send((batch, graphs, cores))

    def end(self) -> str:
        """Stops the process if it still runs, and says how it ended."""
        self.process.kill()
        self.process.join()
        self.pipe.close()
        code = self.process.exitcode or 0
        if code == -9:
            return "was killed, most likely out of memory"
        if code == -signal.SIGABRT:
            return "gave up, most likely out of memory"
        return f"crashed ({signal.strsignal(-code) if code < 0 else f'exit code {code}'})"


def _can_fork() -> bool:
    """A fork saves each worker its imports. But no thread, such as fsspec's event loop, survives it."""
    return (
        sys.platform == "linux"
        and threading.active_count() == 1
        and not {"tensorflow", "jax", "grpc"} & sys.modules.keys()
    )


@contextmanager
def _forking() -> Iterator[None]:
    # The threads that Python 3.12 counts here are Arrow's and its allocator's, which provide for a fork,
    # and DuckDB's, which a worker never calls.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r".*multi-threaded.*fork", DeprecationWarning)
        gc.freeze()  # a worker that collected the caller's garbage, such as a connection, would crash
        try:
            yield
        finally:
            gc.unfreeze()


@contextmanager
def _spawning() -> Iterator[None]:
    """Hides the caller's script, which a new process would otherwise run again."""
    if sys.platform != "win32":
        from multiprocessing import resource_tracker

        resource_tracker.ensure_running()  # now, because starting it lets interrupts through again
    main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = main


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """A process that is started meanwhile never sees Ctrl-C, which is the driver's to deal with."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _serve(backend: Backend, pipe: Connection) -> None:
    """For each batch it sends counts of runs read, then a summary, an `Error`, or why it gave up."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    claim_process()
    # Rust and C++ print a backtrace as they abort. The driver says what happened.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    threading.Thread(target=_follow_driver, daemon=True).start()
    with suppress(OSError), open("/proc/self/oom_score_adj", "w") as score:
        score.write("1000")  # short of memory, Linux then takes a worker and not the driver

    load_pyarrow()
    import pyarrow as pa

    from .work import try_batch

    with suppress(EOFError, ConnectionError):
        while True:
            batch, graphs, cores = pipe.recv()
            pa.set_cpu_count(cores)
            reply: Summary | FileRead | Error | str
            try:
                reply = try_batch(backend, batch, graphs, pipe.send)
            except Error as error:
                reply = error
            pipe.send(reply)


def _follow_driver() -> None:
    """Ends this process when the driver ends, even by SIGKILL."""
    if driver := multiprocessing.parent_process():
        driver.join()
        os._exit(1)
