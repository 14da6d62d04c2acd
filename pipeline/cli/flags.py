"""Flags that several commands share."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from datetime import datetime, timedelta
from typing import Any, TypeVar

import click

from ..analysis.options import Selection
from ..library.store import STORE_VARIABLE, Store
from ..schema import StepKind

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")


def together(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def take(kind: type[T], flags: dict[str, Any]) -> T:
    """Builds the dataclass `kind` from those of `flags` that name its fields, and removes them."""
    given = {f.name: flags.pop(f.name) for f in fields(kind) if f.name in flags}  # type: ignore[arg-type]
    return kind(**{name: value for name, value in given.items() if value is not None})


def take_selection(flags: dict[str, Any]) -> Selection:
    return take(Selection, flags)


def parse_labels(_: click.Context, __: click.Parameter, pairs: Sequence[str]) -> dict[str, str]:
    for pair in pairs:
        if not pair.partition("=")[0] or "=" not in pair:
            raise click.BadParameter(f"{pair!r} is not KEY=VALUE")
    return {key: value for key, _, value in (pair.partition("=") for pair in pairs)}


class Moment(click.ParamType):  # type: ignore[type-arg, unused-ignore]
    """A date, a time, or an age such as `30d`."""

    name = "time"

    def __init__(self, *, end_of_day: bool = False) -> None:
        self.end_of_day = end_of_day

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> datetime:
        from ..schema.times import parse_age, parse_time
        from ..store.catalog import now

        if isinstance(value, datetime):
            return value
        if (age := parse_age(value)) is not None:
            return now() - age
        try:
            moment = parse_time(value)
        except ValueError as error:
            self.fail(f"{error}, nor an age such as 30d", param, ctx)
        if self.end_of_day and re.fullmatch(r"[0-9]{4}-?[0-9]{2}-?[0-9]{2}", value):
            return moment + timedelta(days=1, microseconds=-1)
        return moment


class Quantity(click.ParamType):  # type: ignore[type-arg, unused-ignore]
    """A number, with or without one of `units`."""

    def __init__(self, name: str, units: Mapping[str, float], *, needs_unit: bool = False) -> None:
        self.name, self.units, self.needs_unit = name, units, needs_unit

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        from decimal import Decimal

        found = re.fullmatch(r"\s*(-?[0-9]*\.?[0-9]+(?:e[0-9]{1,2})?)\s*(\S*)\s*", str(value).lower())
        scales = {"": 1, **{unit.lower(): scale for unit, scale in self.units.items()}}
        if not found or found[2] not in scales:
            self.fail(
                f"{value!r} is not a number with an optional unit ({', '.join(self.units)})", param, ctx
            )
        if self.needs_unit and not found[2]:
            self.fail(f"{value!r} needs a unit ({', '.join(self.units)})", param, ctx)
        return float(Decimal(found[1]) * Decimal(str(scales[found[2]])))


TIME = Quantity("time", {"ns": 0.001, "us": 1, "µs": 1, "ms": 1e3, "s": 1e6})
SIZE = Quantity("size", {
    "B": 1, "kB": 1e3, "MB": 1e6, "GB": 1e9, "TB": 1e12, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30,
    "TiB": 2**40, "k": 1e3, "M": 1e6, "G": 1e9,
})  # fmt: skip
COUNT = Quantity("count", {"k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12})

store_flag = click.option(
    "--store",
    metavar="PATH|URL",
    callback=lambda _, __, location: Store(location),
    help=f"The store. [default: ${STORE_VARIABLE}, else ./tfprof-store]",
)
output_flag = click.option(
    "--output", "-o", metavar="FILE", help="Write the result here, not to standard output."
)


def format_flag(formats: Sequence[str]) -> Callable[[F], F]:
    return click.option("--format", type=click.Choice(formats), default=formats[0], show_default=True)


series_flag = click.option("--series", multiple=True, metavar="GLOB", help="Only these series.")
run_flag = click.option("--run", "runs", multiple=True, metavar="GLOB", help="These runs; * also matches /.")
label_flag = click.option(
    "--label",
    "labels",
    multiple=True,
    metavar="KEY=VALUE",
    callback=parse_labels,
    help="Only runs with this label.",
)
period_flags = together(
    click.option("--last", type=click.IntRange(1), metavar="N", help="The newest N runs of each series."),
    click.option("--since", type=Moment(), help="Runs from this date, time or age (30d) on."),
    click.option("--until", type=Moment(end_of_day=True), help="Runs up to and including this date or time."),
)
kind_flag = click.option(
    "--kind",
    type=click.Choice([kind.value for kind in StepKind]),
    help="The kind of step. [default: each run's main kind]",
)
all_flag = click.option("--all", is_flag=True, help="Every run, not only each series' newest.")

# Build the `Selection` that these give with `take_selection`.
selection_flags = together(series_flag, run_flag, label_flag, period_flags)
