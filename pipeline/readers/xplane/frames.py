"""The Python calls that JAX's profiler records, and which of them are the job's own.

An event gives only a file's base name, so libraries are known by those of their usual files.
"""

from __future__ import annotations

import re

import numpy as np

from ...arrays import Integers, for_distinct, holds, mask_of
from ...arrays.spans import in_any
from ...schema import Category
from ...schema.libraries import STANDARD_MODULES
from ..events import python_frame
from .space import Space

_BRIEF_PS = 20 * 10**6
_FRAME = re.compile(r"\$(.+):([0-9]{1,9}) (.+)", re.DOTALL)

# Names that a job is as likely to give its own files, such as `utils` or `model`, are left out.
_JAX_FILES = """
    _update ad api api_util array array_constructors array_creation array_methods async_checkpointer
    checkpoint_manager checkpointer compilation core custom_derivatives dispatch dtypes einsum frozen_dict
    graphlib indexing lax lax_numpy linear_util module named_sharding numerics partial_eval pjit pmap prng
    pxla reductions scalar_types scope shard_map sharding_impls slicing source_info_util stages statelib
    tensor_contractions traceback_util train_state tree tree_util ufunc_api ufuncs variablelib xla_bridge
"""  # with Flax, Optax and Orbax
_KERAS_FILES = """
    array_data_adapter array_slicing callback_list compile_utils data_adapter_utils dataset_ops
    distribution_lib epoch_iterator generator_data_adapter global_state iterator_ops keras_tensor numpy
    optree_impl polymorphic_function progbar progbar_logger py_dataset_adapter python_utils reduction_metrics
    stateless_scope traceback_utils tracking tree_api variables
"""  # with TensorFlow
_OTHER_FILES = """
    Image ImageFile __init__ _base arrayprint frame fromnumeric function_base generic multiarray numeric
    series shape_base std thread
"""  # NumPy, pandas, Pillow, tqdm, and the standard library's packages
_LIBRARY_FILES = {*f"{_JAX_FILES} {_KERAS_FILES} {_OTHER_FILES}".split(), *STANDARD_MODULES}
_LIBRARY_FUNCTION = re.compile(
    r"_\w+_impl\.py .*|_methods\.py .*|<frozen .*|util\.py (wrapper|cached|unzip\d|safe_\w+)"
    r"|layer\.py __setattr__|config\.py (value|explicit_\w+|__getattr__|__enter__|__exit__)"
    r"|trainer\.py (fit|evaluate|iterator_step|step_function|_get_jax_state|jax_state_sync|_get_metrics\w+"
    r"|_data_to_jax\w+|_distributed_iterator)"
)
# Library code that calls the job back, so that unknown files below it may still be the job's own.
_CALLS_BACK = re.compile(
    r"(callback_list|contextlib|functools|traceback_utils|epoch_iterator|trainer|profiler|threading|runpy)\.py"
)
_WAITS = re.compile(r"api\.py (block_until_ready|device_get)|array\.py (_value|block_until_ready)")
_FETCHES = re.compile(
    r"(epoch_iterator|iterator_ops|dataset_ops|data_loader|dataloader)\.py __next__"
    r"|data_adapter_utils\.py get_jax_iterator"
)
_ANONYMOUS = re.compile(r"[^:]*|.* <\w+(comp|expr)>|.* <lambda>")
_PROFILER = re.compile(r"profiler\.py ((start|stop)_trace|trace|wrapper|__init__)")


def python_calls(space: Space, rows: Integers, names: Integers, categories: Integers) -> None:
    """Sets the name and the category of the Python calls `rows`; a category of -1 if one names nothing."""
    for lane in np.unique(space.lane[rows]).tolist():
        own = rows[space.lane[rows] == lane]
        names[own], category = _of_thread(space, own)
        # Functions in C, comprehensions and lambdas are most of the calls. Brief ones leave their time to the
        # caller, and so does any library's function that another one calls.
        is_library = category == Category.LIBRARY
        is_brief = (space.end[own] - space.start[own] < _BRIEF_PS) & space.named(own, _ANONYMOUS.fullmatch)
        is_hidden = is_library & (is_brief | holds(is_library, space.parents(own)))
        categories[own] = np.where(is_hidden, -1, category)


def _of_thread(space: Space, rows: Integers) -> tuple[Integers, Integers]:
    texts, name = for_distinct(space.texts.__getitem__, space.name[rows])
    frames = [_FRAME.fullmatch(text) for text in texts]
    keys = [f"{frame[1]} {frame[3]}" if frame else "" for frame in frames]
    is_library = [
        not frame
        or frame[1].removesuffix(".py") in _LIBRARY_FILES
        or bool(_LIBRARY_FUNCTION.fullmatch(key) or _PROFILER.fullmatch(key))
        for frame, key in zip(frames, keys, strict=True)
    ]

    # An unknown file that only a library ever calls is part of that library.
    is_opaque = np.array(is_library, bool) & mask_of(lambda key: key and not _CALLS_BACK.match(key), keys)
    below = rows[is_opaque[name]]
    in_reach = ~in_any(space.start[below], space.end[below], space.start[rows])
    reached = np.flatnonzero(np.bincount(name[in_reach])).tolist()
    own_files = {frame[1] for place in reached if (frame := frames[place]) and not is_library[place]}

    fetches = rows[mask_of(_FETCHES.fullmatch, keys)[name]]
    in_fetch = in_any(space.start[fetches], space.end[fetches], space.start[rows])

    def describe(place: int, in_fetch: int) -> tuple[str, int]:
        frame, key = frames[place], keys[place]
        if not frame:  # a function in C: `$time sleep`
            text = texts[place][1:].replace("<unknown> ", "").replace("builtins ", "").replace(" ", ".")
            return text, -1 if text in ("__exit__", "__enter__") else Category.LIBRARY
        if _PROFILER.fullmatch(key):
            return key, -1
        if _WAITS.fullmatch(key):
            return frame[3].replace("_value", "np.asarray(jax.Array)"), Category.SYNC
        own = (frame[1] in own_files and not is_library[place]) or key.startswith("callback_list.py on_")
        text, category = python_frame(frame[1], int(frame[2]), frame[3], own=own)
        is_fetch = _FETCHES.fullmatch(key) or (in_fetch and category is Category.PYTHON)
        return text, Category.INPUT if is_fetch else category

    described, code = for_distinct(describe, name, in_fetch)
    numbers = np.array([space.texts.number(text) for text, _ in described], np.int64)
    return numbers[code], np.array([category for _, category in described], np.int8)[code]
