"""Columns of text, laid out for a terminal or as Markdown.

This is not rich's table, because importing and running that would add a third to the time of a report.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import click

from .text import checksum, markdown, plain, short_names

Colour = str | Sequence[str | None] | None  # for all cells, or for each

_GAP = "  "
_NARROWEST = 24
_EIGHTHS = " ▏▎▍▌▋▊▉"


@dataclass
class Column:
    title: str
    cells: list[str]
    right: bool = True
    colour: Colour = None
    shrinks: bool = False  # whether cells may lose their middle to fit the screen
    optional: bool = False  # whether it may be dropped to fit the screen, the last first
    as_markdown: Iterable[str] | None = None  # the cells in Markdown, where they are more than text
    terminal_only: bool = False

    @property
    def shown(self) -> list[str]:
        return list(map(short_names, self.cells)) if self.shrinks else self.cells


def terminal_grid(columns: Sequence[Column], width: int | None = None) -> list[str]:
    """Lines with ANSI styles, which `click.echo` strips where need be. Without a width no line is cut."""
    cells = [[plain(cell) for cell in (column.title, *column.shown)] for column in columns]
    widths = {at: max(map(_width, its)) for at, its in enumerate(cells)}
    if width:
        _fit(columns, widths, width)
    fitted = {at: _fitted(cells[at], room) for at, room in widths.items()}
    lines = []
    for row in range(len(cells[0])):
        texts = []
        for at, room in widths.items():
            column, text = columns[at], fitted[at][row]
            padding = " " * (room - _width(text))
            colour = column.colour if isinstance(column.colour, str | None) else column.colour[row - 1]
            if text and (row == 0 or colour):
                text = click.style(text, bold=True) if row == 0 else click.style(text, fg=colour)
            texts.append(padding + text if column.right else text + padding)
        lines.append(_GAP.join(texts).rstrip())
    return lines


def markdown_grid(columns: Sequence[Column]) -> list[str]:
    columns = [column for column in columns if not column.terminal_only]
    rows = [
        [markdown(column.title) for column in columns],
        ["---:" if column.right else "---" for column in columns],
        *zip(*(column.as_markdown or map(markdown, column.shown) for column in columns), strict=True),
    ]
    return [f"| {' | '.join(row)} |" for row in rows]


def bar_column(bars: list[str], colour: Colour = None, *, optional: bool = True) -> Column:
    return Column("", bars, right=False, colour=colour, optional=optional, terminal_only=True)


def bar(share: float, width: int = 12) -> str:
    full, rest = divmod(round(min(max(share, 0), 1) * width * 8), 8)
    return ("█" * full + _EIGHTHS[rest]).rstrip()


def _fit(columns: Sequence[Column], widths: dict[int, int], width: int) -> None:
    def excess() -> int:
        return sum(widths.values()) + len(_GAP) * (len(widths) - 1) - width

    def shrink(least: int) -> None:
        for at in widths:
            if columns[at].shrinks and excess() > 0 and widths[at] > least:
                widths[at] = max(widths[at] - excess(), least)

    shrink(max(width * 2 // 5, _NARROWEST))
    for at in reversed(range(len(columns))):
        if columns[at].optional and excess() > 0:
            widths[at] = 0
            del widths[at]
    shrink(_NARROWEST)


def _width(text: str) -> int:
    if text.isascii() or max(text) < "\u0300" or all(c.isascii() or "\u2010" <= c <= "\u259f" for c in text):
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _fitted(cells: Sequence[str], room: int) -> list[str]:
    """Different texts that would come out alike end in their checksums."""
    cut = {cell: _shortened(cell, room) for cell in cells}
    counts = Counter(cut.values())
    return [
        cut[cell] if counts[cut[cell]] == 1 else _shortened(cell + checksum(cell), room) for cell in cells
    ]


def _shortened(text: str, room: int) -> str:
    """The end of a name says most, so the cut falls early."""
    if _width(text) <= room:
        return text
    head = min(len(text) - len(text.lstrip(" ")) + room // 5, room // 2)
    tail = text[head - room + 1 :]
    while tail and _width(f"{text[:head]}…{tail}") > room:
        tail = tail[1:]
    return f"{text[:head]}…{tail}"
