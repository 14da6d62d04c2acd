"""Sets up a process that runs nothing but tfprof-etl: the command line, and an ingest's workers."""

from __future__ import annotations

import gc
import os
import sys
from contextlib import suppress
from functools import cache
from types import ModuleType

from .errors import Error

_M_TOP_PAD, _M_MMAP_THRESHOLD = -2, -3  # of glibc's malloc.h
_is_claimed = False


def claim_process() -> None:
    global _is_claimed
    _is_claimed = True
    gc.set_threshold(200_000)  # collecting garbage among freshly imported modules costs a tenth of a report
    # Nothing here multiplies matrices, and NumPy's idle threads would slow every start and fork.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # so NumPy can use what Arrow has freed


def load_pyarrow() -> None:
    """From version 26 on pyarrow needs NumPy 2, and does not declare it."""
    try:
        import pyarrow
    except ImportError as error:
        raise Error(
            f"pyarrow cannot be loaded ({error}). Beside NumPy 1, as TensorFlow 2.14 to 2.17 needs it, "
            "run `pip install 'pyarrow<26'`, or install tfprof-etl with its extra `numpy1`"
        ) from None
    if _is_claimed:
        _prepare_for_arrays(pyarrow)


@cache
def _prepare_for_arrays(pyarrow: ModuleType) -> None:
    # glibc returns each large array to the kernel, and faulting in the next costs a tenth of an ingest.
    for option in (_M_TOP_PAD, _M_MMAP_THRESHOLD):
        _call_glibc("mallopt", option, 32 << 20)
    # For its first array pyarrow imports pandas if it finds it; that takes longer than most runs.
    path, sys.path = sys.path, []
    try:
        pyarrow.array([])
    finally:
        sys.path = path


def return_freed_memory() -> None:
    """glibc keeps the small pieces in which a large file was decoded, though no large array can use them."""
    _call_glibc("malloc_trim", 0)


def _call_glibc(function: str, *arguments: int) -> None:
    import ctypes

    with suppress(AttributeError, TypeError):  # another C library
        getattr(ctypes.CDLL(None), function)(*arguments)
