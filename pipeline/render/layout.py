"""What the results share in a terminal and in Markdown. A result is blocks: a heading, tables and notes."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

import click

from ..analysis.result import Row
from .grid import Column, markdown_grid, terminal_grid
from .text import markdown, markdown_code, plain, short_names

Block = list[str]  # of lines

_DEEPEST_INDENT = 16


@dataclass(frozen=True)
class Layout:
    format: str  # `table` or `markdown`
    width: int | None  # the terminal's, for a table that is to fit it

    @property
    def is_markdown(self) -> bool:
        return self.format == "markdown"

    def heading(self, title: str, coverage: str = "") -> Block:
        if self.is_markdown:
            return [f"### {markdown(title)}", *(["", markdown(coverage)] if coverage else [])]
        styled = click.style(plain(title), bold=True, fg="cyan")
        return [styled, *(prose(coverage, self.width) if coverage else [])]

    def grid(self, columns: Sequence[Column]) -> Block:
        """Nothing for a table without rows."""
        if not (columns and columns[0].cells):
            return []
        return markdown_grid(columns) if self.is_markdown else terminal_grid(columns, self.width)

    def notes(self, notes: Iterable[str]) -> Block:
        if self.is_markdown:
            return [f"- {markdown(note)}" for note in notes]
        return [line for note in notes for line in prose(note, self.width)]


def joined(blocks: Iterable[Block]) -> str:
    return "\n\n".join("\n".join(block) for block in blocks if block)


def prose(text: str, width: int | None, indent: str = "") -> list[str]:
    """Dim lines for a terminal."""
    text = plain(text)
    lines = textwrap.wrap(text, max(width - len(indent), 20), break_on_hyphens=False) if width else [text]
    return [click.style(indent + line, dim=True) for line in lines]


def runs_covered(runs: Sequence[str]) -> str:
    return runs[0] if len(runs) == 1 else f"mean of {len(runs)} runs, {runs[0]} to {runs[-1]}"


def row_names(view: str, rows: Sequence[Row], indent: str = "  ") -> Column:
    """Of a view's rows, the root first, each indented by its depth."""
    named = [(min(row["depth"] - 1, _DEEPEST_INDENT), row["name"]) for row in rows[1:]]
    cells = ["(total)", *(indent * level + name for level, name in named)]
    coded = ("&emsp;" * level + markdown_code(short_names(name)) for level, name in named)
    return Column(view, cells, right=False, shrinks=True, as_markdown=chain(["**total**"], coded))
