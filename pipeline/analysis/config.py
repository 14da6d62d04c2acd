"""The settings file, which is TOML with one section for each thing that it sets."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection
from typing import Any, TypeVar

from ..errors import OptionError
from ..files.text import decode

T = TypeVar("T")
DEFAULT_FILE = "tfprof-etl.toml"
_SECTIONS = {
    "compare": '[compare] or [compare.series."NAME"]',
    "advice": "[advice]",
    "savings": "[savings]",
    "accelerators": '[accelerators."NAME"]',
}


def read_section(path: str | os.PathLike[str] | None, section: str) -> tuple[str, dict[str, Any]]:
    """The file's name and one of its sections. With no path, the default file is read if it is there."""
    if path is None and not os.path.exists(DEFAULT_FILE):
        return "", {}
    import tomllib

    name = os.fspath(DEFAULT_FILE if path is None else path)
    try:
        with open(name, "rb") as file:
            content = tomllib.loads(decode(file.read(), "strict"))
    except OSError as error:
        raise OptionError(f"{name} cannot be read ({error.strerror}); check --config") from None
    except ValueError as error:
        raise OptionError(f"{name} is not valid TOML: {error}") from None
    for key in content.keys() - _SECTIONS.keys():
        raise OptionError(
            f"{name}: {key!r} is unknown here; settings go under {' or '.join(_SECTIONS.values())}"
        )
    return name, as_table(content.get(section, {}), f"{name}: [{section}]")


def read_by_series(
    path: str | os.PathLike[str] | None,
    section: str,
    known: Collection[str],
    value_of: Callable[[str, Any], T],
) -> tuple[str, dict[str, T], dict[str, dict[str, T]]]:
    """The file's name, the settings for all series, and those by a series' name or glob.

    `value_of` takes a key and what is written for it. Its `ValueError` says what is wrong with that.
    """
    from .runs import unknown_name

    name, common = read_section(path, section)

    def checked(table: object, heading: str) -> dict[str, T]:
        where, values = f"{name}: [{heading}]", {}
        for key, value in as_table(table, where).items():
            if key not in known:
                raise OptionError(f"{where}: {unknown_name('setting', key, list(known))}")
            try:
                values[key] = value_of(key, value)
            except ValueError as error:
                raise OptionError(f"{where}: {key} = {value!r} is not valid; {error}") from None
        return values

    by_series = as_table(common.pop("series", {}), f"{name}: [{section}.series]")
    return (
        name,
        checked(common, section),
        {glob: checked(table, f'{section}.series."{glob}"') for glob, table in by_series.items()},
    )


def as_table(value: object, where: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise OptionError(f"{where} must be a table of settings, not {value!r}")
    return value
