"""Thresholds and ignore patterns, for all series or for some, from a TOML file."""

from __future__ import annotations

import os
from dataclasses import dataclass, field, replace
from datetime import timedelta
from fnmatch import fnmatchcase
from typing import Any

from ... import schema
from ...schema.times import parse_age
from ..config import read_by_series
from .results import METRICS


@dataclass(frozen=True)
class Settings:
    """docs/guides/compare.md explains each."""

    min_change: float = 0.05
    min_share: float = 0.01
    false_discovery_rate: float = 0.01
    min_runs: int = 5
    ignore: tuple[str, ...] = ()
    ignore_metrics: tuple[str, ...] = ()
    higher_is_better: tuple[str, ...] = ()
    lower_is_better: tuple[str, ...] = ()
    max_age: timedelta | None = None


@dataclass(frozen=True)
class Config:
    path: str = ""
    common: dict[str, Any] = field(default_factory=dict)
    by_series: dict[str, dict[str, Any]] = field(default_factory=dict)  # by name or glob

    def settings(self, series: str) -> Settings:
        """Of several tables that match, the later wins; lists add up."""
        settings = Settings()
        for table in (self.common, *(t for glob, t in self.by_series.items() if matches(series, glob))):
            for key, value in table.items():
                added = getattr(settings, key) + value if isinstance(value, tuple) else value
                settings = replace(settings, **{key: added})
        return settings


def matches(name: str, glob: str) -> bool:
    return name == glob or fnmatchcase(name, glob)


def load_config(path: str | os.PathLike[str] | None) -> Config:
    """With no path, `tfprof-etl.toml` in the working directory, if there is one."""
    return Config(*read_by_series(path, "compare", vars(Settings()), _value))


def _value(key: str, value: Any) -> object:
    default = getattr(Settings, key)
    if isinstance(default, tuple):
        globs = [value] if isinstance(value, str) else value
        if not isinstance(globs, list) or not all(isinstance(glob, str) for glob in globs):
            raise ValueError('give a list of names or globs, such as ["Iterator*"]')
        if key == "ignore_metrics" and not all(any(matches(m, glob) for m in METRICS) for glob in globs):
            raise ValueError(f"the metrics are {', '.join(METRICS)}")
        if key.endswith("_is_better") and not set(globs).isdisjoint(schema.METRICS):
            raise ValueError("give the names of numeric labels; the profile's own metrics are judged anyway")
        return tuple(globs)
    if key == "max_age":
        if not (age := parse_age(value) if isinstance(value, str) else None):
            raise ValueError('give hours, days or weeks, such as "36h" or "3d"')
        return age
    if isinstance(default, int):
        if type(value) is not int or not 3 <= value <= 100_000:
            raise ValueError("give a whole number of runs, 3 or more")
        return value
    hint = 'give a fraction below 1, such as 0.05, or a percentage, such as "5%"'
    if isinstance(value, str) and value.strip().endswith("%"):
        try:
            share = float(value.strip()[:-1]) / 100
        except ValueError:
            raise ValueError(hint) from None
        if 0 <= share < (100 if key == "min_change" else 1):
            return share
    if type(value) not in (int, float) or not 0 <= value < 1:
        raise ValueError(hint)
    return float(value)
