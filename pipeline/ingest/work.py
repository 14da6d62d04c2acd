"""A worker's job: read some runs, write them as one segment, and send back a summary."""

from __future__ import annotations

import secrets
from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import partial

import pyarrow as pa

from .. import readers, schema
from ..derive import RULES_VERSION
from ..derive.graph import order
from ..derive.recording import Derived
from ..discovery.files import InputFile
from ..discovery.walk import has_changed
from ..errors import Error, ProfileError, StoreError
from ..store.backend import Backend
from ..store.catalog import RunRecord
from ..store.layout import new_name
from ..store.parquet import Encoder, with_owner, write_segment
from .batches import Batch, FileRead
from .content import MAX_HELD_BYTES, fetch
from .memory_estimate import too_large
from .reading import read_file, read_run
from .spool import Spool
from .summary import Outcome, Summary
from .task import Task

Tell = Callable[[int], None]  # hears how many runs have been read


def do_batch(
    backend: Backend, batch: Batch, known_graphs: Set[str], tell: Tell | None = None
) -> Summary | FileRead:
    """Graphs whose hashes are in `known_graphs` are already stored, and are not written again."""
    if batch.file and batch.spool:
        return _read_file(batch.spool, batch.file, batch.tasks[0].source)
    segment = _Batch(new_name(), set(known_graphs), batch.spool, dict(batch.ahead), len(batch.tasks) == 1)
    outcomes = []
    for task in batch.tasks:
        outcomes.append(segment.add(task))
        if tell:
            tell(len(outcomes))
    return Summary(outcomes, segment.name, write_segment(backend, segment.name, segment.tables))


def try_batch(
    backend: Backend, batch: Batch, known_graphs: Set[str], tell: Tell | None = None
) -> Summary | FileRead | str:
    """As `do_batch`, but a failure that a smaller batch may escape is returned, as its cause."""
    try:
        return do_batch(backend, batch, known_graphs, tell)
    except Error:
        raise
    except Exception as error:
        return f"its rows could not be written ({type(error).__name__}: {error})"


def _read_file(spool: Spool, file: InputFile, source: str) -> FileRead:
    try:
        return FileRead(read_file(file, spool.keep))
    except ProfileError as error:
        return FileRead(error)
    except (KeyboardInterrupt, SystemExit, StoreError):
        raise
    except BaseException as error:  # a panic in Rust is no `Exception`
        return FileRead(ProfileError(source, _mishap(error, [file])))


@dataclass
class _Batch:
    name: str
    graphs: set[str]
    spool: Spool | None
    ahead: dict[str, FileRead]
    is_one_run: bool
    tables: dict[str, list[pa.Table] | Encoder] = field(default_factory=dict)
    # Ids rise within a file, which lets queries skip row groups. They are exact as JSON numbers.
    last_id: int = field(default_factory=lambda: secrets.randbits(52))

    def add(self, task: Task) -> Outcome:
        """Reads the run. A bad file is refused, and the run is made of the others."""
        refused: list[ProfileError] = []
        lost: list[InputFile] = []
        while task.files:
            try:
                return replace(self._read(task, lost), refused=refused)
            except ProfileError as error:
                refused.append(error)
                bad = [file for file in task.files if file.path == error.path]
                if not bad or any(map(task.is_stored, bad)):  # what is left of a run never replaces the whole
                    break
                lost += bad
                task = replace(task, files=tuple(file for file in task.files if file not in bad))
            except (KeyboardInterrupt, SystemExit, StoreError):
                raise
            except BaseException as error:  # a panic in Rust is no `Exception`
                refused.append(ProfileError(task.source, _mishap(error, task.files)))
                break
        return Outcome(task, refused=refused)

    def _read(self, task: Task, lost: Sequence[InputFile]) -> Outcome:
        reader, files = readers.choose(task.files)
        files, content_hash = fetch(files, 0 if self.spool else MAX_HELD_BYTES)
        looked_at = (file for file in files if file.header or file.path in self.ahead)
        if changed := next(filter(has_changed, looked_at), None):
            # Its old header or rows would be stored under its new hash.
            raise ProfileError(task.source, f"{changed.name} changed while it was read; ingest it again")
        if task.stored and task.stored.content_hash == content_hash and not task.reread:
            return Outcome(task, same_content=True)
        path = files[0].path if len(files) == 1 else task.source
        read = read_run(files, path, partial(self._recordings, task))
        if read is None or (task.needs_steps and not read.profile.is_traced):
            return Outcome(task, passed_over=True)

        profile = read.profile
        if reader in readers.BY_FILE and {f.kind for f in lost} & {f.kind for f in readers.own_files(files)}:
            profile.losses.add("hosts")
            names = lost[0].name + (f" and {len(lost) - 1} more" if lost[1:] else "")
            profile.notes.append(f"{names} could not be read, so a host may be missing.")

        version = readers.VERSIONS[reader]
        graph_hash = order.graph_hash(profile, f"{reader} {version} {task.batch_size}")
        self.last_id += 1
        # A run that fails leaves no rows behind. So only one with a segment to itself is encoded at once.
        encodes = self.is_one_run and reader in readers.BY_FILE
        tables: dict[str, list[pa.Table] | Encoder] = {}

        def add(name: str, rows: pa.Table) -> None:
            if name not in tables:
                tables[name] = Encoder(name) if encodes else []
            tables[name].append(with_owner(name, rows, self.last_id))

        facts = read.tables(add)
        if writes_graph := graph_hash not in self.graphs:
            from ..derive.graph.tables import graph_tables

            for name, rows in graph_tables(profile, task.batch_size).items():
                add(name, rows)

        run = RunRecord(
            run_id=self.last_id,
            format=profile.format,
            recorded=[figure for figure in schema.FIGURES if figure in profile.recorded | facts.figures],
            steps=facts.steps,
            devices=facts.devices,
            device_models=sorted(set(profile.device_models)),
            node_count=profile.nodes.num_rows,
            origin_ns=profile.origin_ns,
            notes=profile.notes + facts.notes,
            graph_id=self.last_id,
            batch_size=task.batch_size,
            reader_version=version,
            content_hash=content_hash,
            graph_hash=graph_hash,
            segment=self.name,
            graph_segment=self.name,
            step_source=facts.step_source,
            step_kinds=facts.step_kinds,
            losses=sorted(profile.losses | facts.losses),
            rules_version=RULES_VERSION,
            file_notes=profile.notes,
            file_losses=sorted(profile.losses),
            counts_older_tensors=profile.counts_older_tensors,
            **task.identity(profile.origin_ns),
        )
        for name, made in tables.items():
            if task.is_pruned and name in schema.DETAIL_TABLES:
                continue
            held = self.tables.get(name)
            self.tables[name] = held + made if isinstance(held, list) and isinstance(made, list) else made
        self.graphs.add(graph_hash)
        return Outcome(task, run=run, wrote_graph=writes_graph)

    def _recordings(self, task: Task, file: InputFile) -> list[Derived]:
        if file.path not in self.ahead:
            if not self.spool:
                return read_file(file)
            self.ahead[file.path] = _read_file(self.spool, file, task.source)
        stretches: list[Derived] | ProfileError = self.ahead[file.path].stretches
        if isinstance(stretches, ProfileError):
            raise stretches
        return stretches


def _mishap(error: BaseException, files: Sequence[InputFile]) -> str:
    if isinstance(error, MemoryError):
        return too_large(files)
    if isinstance(error, Error):
        return str(error)
    return f"its reader failed unexpectedly ({type(error).__name__}: {error}); please report this"
