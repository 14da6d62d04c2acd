"""Divides the files of the scanned folders into recordings, each of which becomes one run."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from os.path import commonprefix

from .. import readers
from ..discovery.files import InputFile, Kind
from ..discovery.grouping import NEXT_NIGHT, Trace, folder_key, group_traces
from ..discovery.headers import read_op_names
from ..discovery.names import printable
from ..errors import ProfileError
from ..formats.headers import Header
from .known_runs import KnownRuns, trace_kind
from .matching import Match
from .scan import Folder
from .task import recorded_at


@dataclass(eq=False)
class Recording:
    files: tuple[InputFile, ...]
    folders: list[Folder]  # in the order of their paths
    owners: list[Match]  # the known runs that hold some of its files
    traces: Sequence[Trace] = ()  # empty for formats without headers, and if it was not grouped anew
    key: str = ""  # its `folder_key`, or its directory

    @property
    def source(self) -> str:
        return self.folders[0].directory

    @property
    def time(self) -> datetime:
        starts = (trace.header.start for trace in self.traces if trace.header.start)
        return recorded_at(1000 * min(starts, default=0), self.files)

    def is_in(self, directory: str) -> bool:
        return any(folder.directory == directory for folder in self.folders)

    def is_near(self, directory: str) -> bool:
        """Whether that is one of its folders, or one that could hold other ranks of its job."""
        return self.is_in(directory) or (bool(self.traces) and folder_key(directory, [])[0] == self.key)


def headers_in(folder: Folder) -> list[Header]:
    return [Header.from_json(file.header) for file in folder.files if file.header]


def nearby_directories(folders: Collection[Folder], known: KnownRuns) -> list[str]:
    """The directories of stored runs that were not asked for, and that a new trace may join."""
    unlisted = known.by_directory.keys() - {folder.directory for folder in folders}
    times = defaultdict[str, list[datetime | None]](list)
    for folder in folders if unlisted else ():
        remembered = {(name, run.files[at]["stamp"]) for run, name, at in known.files_in(folder.directory)}
        if any(file.header and (printable(file.name), file.stamp) not in remembered for file in folder.files):
            key, time = folder_key(folder.directory, headers_in(folder))
            times[key].append(time)
    nearby, reach = [], timedelta(microseconds=NEXT_NIGHT)
    for directory in unlisted if times else ():
        runs = [run for run in known[directory] if run.record and run.trace_kind]
        if not runs:
            continue
        own = (run.header(at) for run in runs for at in run.places[directory].values())
        key, time = folder_key(directory, [Header.from_json(header) for header in own if header])
        if any(not (time and other) or abs(time - other) <= reach for other in times.get(key, ())):
            nearby.append(directory)
    return nearby


def find_recordings(
    folders: Mapping[str, Folder], owners: Mapping[str, Match], kept: Set[Match], force: bool
) -> tuple[list[Recording], list[ProfileError]]:
    """Of all files but those of the runs in `kept`. Also refuses the traces whose run cannot be told."""
    with_traces: dict[Folder, list[InputFile]] = {}
    recordings, refused = [], list[ProfileError]()
    as_stored = set[Match]()  # whose files are not grouped anew
    for folder in folders.values():
        files = [file for file in folder.files if owners.get(file.path) not in kept]
        kind = _kind(files)
        # A profile of another format never takes the place of stored traces.
        as_stored.update(o for o in _owners(files, owners) if o.run.trace_kind not in (None, kind))
    for folder in folders.values():
        files = [
            f for f in folder.files if (owner := owners.get(f.path)) not in kept and owner not in as_stored
        ]
        if _kind(files):
            with_traces[folder] = files
        elif not all(map(readers.is_companion, files)):
            recordings.append(Recording(tuple(files), [folder], _owners(files, owners), key=folder.directory))

    def is_settled(file: InputFile) -> bool:
        owner = owners.get(file.path)
        return bool(owner and owner.is_exact and owner.run.has_headers and not force)

    changed = {folder for folder, files in with_traces.items() if not all(map(is_settled, files))}
    by_key = defaultdict[str, dict[Folder, list[InputFile]]](dict)
    for folder, files in with_traces.items():
        sources = (owner.run.source for owner in _owners(files, owners) if len(owner.run.places) > 1)
        first = folders.get(next(sources, ""), folder)  # so that a run's folders stay together
        by_key[folder_key(first.directory, headers_in(first))[0] if changed else ""][folder] = files
    for key, own in by_key.items():
        if changed.isdisjoint(own):
            as_stored.update(_owners((file for files in own.values() for file in files), owners))
            continue
        found, ambiguous = _group(own, key, folders, owners, force)
        if stay := _owners((trace.file for trace, _ in ambiguous), owners):
            as_stored.update(stay)
            out = {trace.file.path for trace, _ in ambiguous}
            out.update(file.path for owner in stay for file in owner.found.values())
            rest = {folder: [file for file in files if file.path not in out] for folder, files in own.items()}
            found = _group(rest, key, folders, owners, force)[0]
        recordings += found
        refused += [ProfileError(t.file.path, cause) for t, cause in ambiguous if t.file.path not in owners]
    unchanged = sorted(as_stored, key=lambda owner: (owner.run.name, owner.run.source))
    return recordings + [_recording(owner.found.values(), folders, owners) for owner in unchanged], refused


def _kind(files: Iterable[InputFile]) -> Kind | None:
    return trace_kind(frozenset(file.kind for file in files))


def _owners(files: Iterable[InputFile], owners: Mapping[str, Match]) -> list[Match]:
    return list(dict.fromkeys(owners[file.path] for file in files if file.path in owners))


def _recording(
    files: Iterable[InputFile], folders: Mapping[str, Folder], owners: Mapping[str, Match]
) -> Recording:
    files = tuple(sorted(files, key=lambda file: file.path))
    directories = dict.fromkeys(printable(file.path).rpartition("/")[0] or "/" for file in files)
    return Recording(files, [folders[directory] for directory in directories], _owners(files, owners))


def _op_names(file: InputFile) -> set[str]:
    try:
        return read_op_names(file)
    except ProfileError:  # its reader says why
        return set()


def _group(
    files: Mapping[Folder, list[InputFile]],
    key: str,
    folders: Mapping[str, Folder],
    owners: Mapping[str, Match],
    force: bool,
) -> tuple[list[Recording], list[tuple[Trace, str]]]:
    traces, others = [], []
    for folder, own in files.items():
        kind = _kind(own)
        others += [(folder, file) for file in own if file.kind is not kind]
        for file in (file for file in own if file.kind is kind):
            run = owners[file.path].run if file.path in owners else None
            labels = (folder.labels or {}) | (run.record.labels if run and run.record else {})
            grouped_in = run.name if run and run.has_headers and not force else ""
            header, op_names = Header.from_json(file.header), partial(_op_names, file)
            traces.append(Trace(file, header, folder.directory, labels, op_names, grouped_in))
    groups, ambiguous = group_traces(traces)

    members = [[trace.file for trace in group] for group in groups]
    in_directory = defaultdict[str, list[tuple[int, InputFile]]](list)
    for at, group in enumerate(groups):
        for trace in group:
            in_directory[trace.directory].append((at, trace.file))
    for folder, file in others:  # each stays in its run, or goes with the trace that it is named after

        def fit(candidate: tuple[int, InputFile], file: InputFile = file) -> tuple[bool, int, int]:
            at, trace = candidate
            has_one_owner = file.path in owners and owners.get(trace.path) is owners[file.path]
            return has_one_owner, len(commonprefix([file.name, trace.name])), at  # noqa: RUF071

        if best := max(in_directory[folder.directory], key=fit, default=None):
            members[best[0]].append(file)

    recordings = [_recording(own, folders, owners) for own in members]
    for recording, group in zip(recordings, groups, strict=True):
        recording.traces, recording.key = group, key
    return recordings, ambiguous
