"""The names of a store's files. Nothing that is named otherwise is ever removed."""

from __future__ import annotations

import os
import re
from typing import NamedTuple

DATA_FOLDER = "data"
LEDGER_FOLDER = "ledger"
LOG_FOLDER = "log"

_UNIQUE = "[0-9a-f]{32}"
_MANIFEST = re.compile(rf"{LOG_FOLDER}/([0-9]{{10}})\.json")
_DRAFT = re.compile(rf"{LOG_FOLDER}/{_UNIQUE}\.draft")
_CONTENT = re.compile(rf"{DATA_FOLDER}/[a-z_]+/{_UNIQUE}\.parquet|{LEDGER_FOLDER}/{_UNIQUE}\.json\.gz")


class StoredFile(NamedTuple):
    path: str  # below the store
    size: int
    xxh3: str


def new_name() -> str:
    return os.urandom(16).hex()


def table_name(table: str, name: str) -> str:
    return f"{DATA_FOLDER}/{table}/{name}.parquet"


def ledger_name() -> str:
    return f"{LEDGER_FOLDER}/{new_name()}.json.gz"


def draft_name() -> str:
    return f"{LOG_FOLDER}/{new_name()}.draft"


def manifest_name(version: int) -> str:
    return f"{LOG_FOLDER}/{version:010}.json"


def version_of(name: str) -> int | None:
    found = _MANIFEST.fullmatch(name)
    return int(found[1]) if found else None


def is_draft(name: str) -> bool:
    return bool(_DRAFT.fullmatch(name))


def is_content(name: str) -> bool:
    """Whether this is the name of a file that a manifest could list."""
    return bool(_CONTENT.fullmatch(name))
