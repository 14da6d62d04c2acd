"""Numbers and tensors as tfprof spells them. What was not recorded is 0, and fractions are dropped."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

_LONGEST_TENSOR = 10_000  # characters
_CLOSE = "],\n"


def time(micros: float | None) -> str:
    return _scaled(micros, ("us", "ms", "sec"))


def memory(count: float | None) -> str:
    return _scaled(count, ("B", "KB", "MB"))


def number(count: float | None) -> str:
    return _scaled(count, ("", "k", "m", "b"))


def tensor(shape: Sequence[int], values: Sequence[float]) -> str:
    """Nested brackets, a line for each that closes. `values` need only be as many as are printed."""
    pieces, length = [], 0
    for piece in _pieces(shape or [1], iter(values)):
        pieces.append(piece)
        length += len(piece)
        if length > _LONGEST_TENSOR + len(_CLOSE):
            break
    text = "".join(pieces).removesuffix(_CLOSE)[:_LONGEST_TENSOR] + _CLOSE
    return text if len(text) < _LONGEST_TENSOR else f"{text}...omitted from display\n\n"


def _pieces(shape: Sequence[int], values: Iterator[float]) -> Iterator[str]:
    yield "["
    for _ in range(shape[0]):
        if len(shape) > 1:
            yield from _pieces(shape[1:], values)
        elif isinstance(value := next(values), int):
            yield f"{value} "
        else:  # tfprof rounds twice, first to six significant digits
            yield f"{float(f'{value:.6g}'):.2f} "
    yield _CLOSE


def _scaled(value: float | None, units: Sequence[str]) -> str:
    whole = int(value or 0)
    if whole < 1000:
        return f"{whole}{units[0]}"
    power = min((len(str(whole)) - 1) // 3, len(units) - 1)
    return f"{whole / 1000.0**power:.2f}{units[power]}"
