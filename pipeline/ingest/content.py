"""A run's content hash, and the runs that need no reading because the store holds their content."""

from __future__ import annotations

import secrets
from collections.abc import Iterable, Sequence
from dataclasses import replace

import xxhash

from .. import readers
from ..discovery.files import InputFile, Kind
from ..errors import Error
from ..store.catalog import RunRecord
from ..store.commit import State
from ..store.layout import new_name
from .summary import Outcome, Summary
from .task import Task

MAX_HELD_BYTES = 256 << 20
_EVENT_FILE_TAIL = 1 << 20
_CHUNK_BYTES = 1 << 20
_GRAPH_KINDS = {Kind.GRAPH, Kind.META_GRAPH, Kind.SAVED_MODEL, Kind.OP_LOG}  # they fill no table of a run


def hash_of(files: Sequence[InputFile]) -> str:
    """The `content_hash` that a run of these files would get."""
    return fetch(readers.choose(files)[1], 0)[1]


def fetch(files: Sequence[InputFile], room: int) -> tuple[list[InputFile], str]:
    """Hashes the files, and keeps their content as far as `room` bytes go, so that they are fetched once."""
    digest = xxhash.xxh3_128()
    fetched = []
    for file in files:
        digest.update(f"{file.name} {file.size}".encode(errors="surrogateescape"))
        with file.open(unpack=False) as stream:
            if file.kind is Kind.EVENTS and file.size > MAX_HELD_BYTES:  # it only ever grows
                stream.seek(file.size - _EVENT_FILE_TAIL)
            elif file.size <= room:
                room -= file.size
                file = replace(file, held=stream.read(file.size))
            if file.held is not None:
                digest.update(file.held)
            else:
                while chunk := stream.read(_CHUNK_BYTES):
                    digest.update(chunk)
        fetched.append(file)
    return fetched, digest.hexdigest()


def known_graphs(tasks: Iterable[Task], state: State) -> tuple[Summary, list[Task]]:
    """The runs that are a stored graph once more, with nothing traced; and the tasks that must be read."""
    stored = {
        (run.content_hash, run.batch_size, run.reader_version): run
        for run in state.runs.values()
        if all(file["kind"] in _GRAPH_KINDS for file in run.files)
        and run.graph_id not in state.damaged_graphs
    }
    sizes = {sum(file["size"] for file in run.files) for run in stored.values()}

    def twin_of(task: Task) -> RunRecord | None:
        if task.stored or task.reread or task.needs_steps or task.size not in sizes:
            return None
        try:
            version = readers.VERSIONS[readers.choose(task.files)[0]]
            return stored.get((hash_of(task.files), task.batch_size, version))
        except Error:  # its worker says why
            return None

    segment, outcomes, rest = new_name(), [], []
    for task in tasks:
        if twin := twin_of(task):
            run = replace(twin, run_id=secrets.randbits(52), segment=segment, **task.identity(None))
            outcomes.append(Outcome(task, run=run))
        else:
            rest.append(task)
    return Summary(outcomes, segment if outcomes else ""), rest
