"""The ops that GPU kernels and TPU instructions belong to."""

from __future__ import annotations

import re

import numpy as np

from ...arrays import ABSENT
from ...arrays.spans import nested_time, parents
from .compiled import compiled_work
from .names import origin_op, source_stack, xla_op
from .space import Role, Space
from .work import Evidence, Site, Work, combine, describe

# What follows the outermost op in an annotation: its arguments, or inner annotations.
_ANNOTATION_TAIL = re.compile(r"#|::")


def gpu_work(space: Space) -> Work:
    """Kernels never nest. One that names no op is left out, and so is unattributed."""
    texts = space.texts
    rows = space.rows(Role.GPU_STREAM)
    is_compiled = space.stat("hlo_op", rows) > 0
    plain = rows[~is_compiled]

    def site(kernel: int, tf_op: int, outermost: int, annotation: int, shape: int) -> Site | None:
        first = _ANNOTATION_TAIL.split(texts[annotation], maxsplit=1)[0]
        op = origin_op(texts[tf_op]) or origin_op(texts[outermost]) or origin_op(first)
        if not op:
            return None
        return Site(op, Evidence.KERNEL, texts[kernel], (0, texts[kernel]), inputs=texts[shape])

    stats = (space.stat(name, plain) for name in ("tf_op", "level 0", "annotation", "shape"))
    named = describe(plain, [space.name[plain], *stats], site)
    return combine([named, compiled_work(space, rows[is_compiled])])


def tpu_work(space: Space) -> Work:
    """A loop's or a call's event holds those of its body."""
    texts = space.texts
    rows = space.rows(Role.TPU_OPS, Role.TPU_FRAMEWORK_OPS)
    start, duration = space.device_start[rows], space.end[rows] - space.start[rows]
    # An event that sums many has no place in time: on a lane of its own, it neither holds nor is held.
    lane = np.where(space.occurrences[rows] > 0, -1 - rows, space.lane[rows])
    nested = nested_time(parents(lane, start, start + duration), duration)

    # An instruction has a symbol. Old captures have none at all, and then every event is an instruction.
    is_op = ~np.isin(space.stat("symbol_id", rows), [0, ABSENT])
    if not is_op.any():
        is_op = np.isin(rows, space.rows(Role.TPU_OPS))
    short_name = space.display_name(rows)
    name = np.where(short_name > 0, short_name, space.name[rows])
    is_op &= name > 0
    rows, name = rows[is_op], name[is_op]

    def site(kernel: int, program: int, tf_op: int, stack: int, source: int, shape: int, kind: int) -> Site:
        module = space.programs.module(program, "")
        return Site(
            xla_op(texts[tf_op], texts[kernel]),
            Evidence.KERNEL,
            texts[kernel],
            (program, texts[kernel]),
            program="",
            instruction=module.launched.get(texts[kernel]) if module else None,
            stack=source_stack(texts[stack], texts[source]),
            outputs=texts[shape],
            hlo_category=texts[kind],
        )

    facts = ("program_id", "tf_op", "source_stack", "source", "shape_with_layout", "hlo_category")
    work = describe(rows, [name, *(space.stat(fact, rows) for fact in facts)], site)
    work.nested = nested[is_op]
    return work
