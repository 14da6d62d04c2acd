"""Lets threads work a few items ahead. Parsers and decompressors do not hold Python's lock."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import pyarrow as pa

Item = TypeVar("Item")
Made = TypeVar("Made")


def map_ahead(function: Callable[[Item], Made], items: Iterable[Item], ahead: int) -> Iterator[Made]:
    """As `map`, with at most `ahead` results made before they are asked for. It needs a second core."""
    if pa.cpu_count() == 1 or not ahead:
        yield from map(function, items)
        return
    pending: deque[Future[Made]] = deque()
    with ThreadPoolExecutor(ahead) as threads:
        for item in items:
            pending.append(threads.submit(function, item))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
