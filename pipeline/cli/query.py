from __future__ import annotations

import sys

import click

from ..api import Store
from ..render.data import FORMATS, render_rows
from .flags import format_flag, output_flag, parse_labels, store_flag
from .output import emit


@click.command()
@click.argument("sql")
@click.option(
    "--param", "parameters", multiple=True, metavar="NAME=VALUE", callback=parse_labels,
    help="Bind $NAME to a text.",
)  # fmt: skip
@format_flag(FORMATS)
@output_flag
@store_flag
def query(sql: str, parameters: dict[str, str], format: str, output: str | None, store: Store) -> None:
    """Run any DuckDB SQL over the store's tables. With - it is read from standard input.

    \b
    Example:
      tfprof-etl query 'SHOW TABLES'
      tfprof-etl query 'SELECT op, count(*) AS nodes FROM nodes GROUP BY op ORDER BY nodes DESC LIMIT 5'
    """
    result = store.query(sys.stdin.read().lstrip("\ufeff") if sql == "-" else sql, parameters or None)
    emit(render_rows("rows", result.columns, result.rows, format), output)
