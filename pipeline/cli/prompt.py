"""Lines from a terminal, with history and completion."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import click
from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.history import FileHistory, History, InMemoryHistory

from .. import schema
from ..analysis.options import ORDERS, SELECTS
from ..errors import Error
from ..render.text import plain
from .presets import PRESETS
from .session import FLAGS, HELP, SQL_WORDS, Session, tfprof_spelling

_VALUES = {
    "order_by": ORDERS,
    "select": SELECTS,
    "preset": tuple(PRESETS),
    "output": ("stdout", "none", "file:outfile=", "timeline:outfile=", "pprof:outfile="),
}


def typed_lines(session: Session) -> Iterator[str]:
    """Ctrl-C drops the line, and Ctrl-D ends."""
    prompt: PromptSession[str] = PromptSession(
        "tfprof> ", history=_history(), completer=Words(session), complete_while_typing=False
    )
    while True:
        try:
            yield from prompt.prompt().splitlines()  # a paste may hold several
        except KeyboardInterrupt:
            continue
        except EOFError:
            return


def _history() -> History:
    with suppress(OSError, RuntimeError):  # without a home to write to, it lasts for the session
        path = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state", "tfprof-etl", "history")
        path.parent.mkdir(parents=True, exist_ok=True)
        os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
        return FileHistory(path)
    return InMemoryHistory()


class Words(Completer):
    """Completes commands, flags and their values, runs, tables and columns."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        *before, word = re.split(r"\s+", document.text_before_cursor.lstrip())
        if word.startswith("-") and "=" in word:
            flag, _, word = word.partition("=")
            before.append(flag)
        is_sql = bool(before) and before[0].lower() in ("sql", *SQL_WORDS)
        start = re.split(r"\W" if is_sql else ",", word)[-1]
        for candidate in sorted(set(_sql_names() if is_sql else self._candidates(before, start))):
            if candidate.startswith(start):
                yield Completion(candidate, -len(start))

    def _candidates(self, before: list[str], start: str) -> Iterable[str]:
        if before in ([], ["help"]):
            return HELP
        spellings = {tfprof_spelling(name): name for name in FLAGS}
        if before[0] == "unset":
            return [spelling[1:] for spelling in spellings]
        name = spellings.get(re.sub("^-+", "-", re.sub(r"(?<=\w)-", "_", before[-1])))
        if name and not FLAGS[name].is_flag:
            return self._values(name)
        if before[0] == "use" and not start.startswith("-"):
            return self._values("runs")
        return [option.opts[0] for option in FLAGS.values()] if start.startswith("--") else spellings

    def _values(self, name: str) -> Iterable[str]:
        if name in ("runs", "series"):
            with suppress(Error):
                names = [run["name" if name == "runs" else name] for run in self._session.store.runs()]
                return [f'"{name}"' if " " in name else name for name in names if name == plain(name)]
        kind = FLAGS[name].type
        return kind.choices if isinstance(kind, click.Choice) else _VALUES.get(name, ())


def _sql_names() -> list[str]:
    return [*schema.TABLES, *(column.name for table in schema.TABLES.values() for column in table.columns)]
