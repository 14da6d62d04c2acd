"""The events that run XLA instructions, and what their programs say of them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from ...arrays import ABSENT, Integers, nullable
from ..categories import kernel_function
from ..hlo.origins import find_origins
from .command_buffers import COMMAND_BUFFER, match_kernels
from .names import Op, instruction_op, origin_op, xla_op
from .space import Space
from .work import Evidence, Site, Work, describe

_LARGEST = np.iinfo(np.int64).max
_NOTEWORTHY_SHARE = 0.01
_NAMED_OPS = 3


def compiled_work(space: Space, rows: Integers) -> Work:
    """Events on a GPU or on the host that name an instruction. `name_ops` completes their sites."""
    texts = space.texts
    stats = [space.stat(name, rows) for name in ("hlo_op", "program_id", "hlo_module", "tf_op", "name")]
    in_graphs, matched = match_kernels(space, rows, *stats[:3])

    def site(kernel: int, match: int, hlo_op: int, program: int, module: int, tf_op: int, scope: int) -> Site:
        name = texts[hlo_op].rpartition("::")[2] or texts[hlo_op]
        found = space.programs.module(program, texts[module])
        if match >= 0:
            name = in_graphs[match].name
        key = -module if program == ABSENT else program
        base = Site(instruction_op(name), Evidence.KERNEL, texts[kernel], (key, name), texts[module])
        if COMMAND_BUFFER.fullmatch(name):
            function = kernel_function(texts[kernel])
            op = Op(f"{name}/{function}", function)
            return base._replace(op=op, part=(key, texts[kernel]), unmatched=True)
        if found and name in found.launched:
            return base._replace(instruction=found.launched[name])
        given = texts[tf_op] if origin_op(texts[tf_op]) else texts[scope]
        return base._replace(op=xla_op(given, name), lacks_program=True)

    return describe(rows, [space.name[rows], matched, *stats], site)


def name_ops(sites: Sequence[Site]) -> list[Site]:
    """Gives each site that has an instruction its origin, and with that its op and stack."""
    origins = find_origins(frozenset(site.instruction for site in sites if site.instruction))
    named = []
    for site in sites:
        if site.instruction:
            origin = origins[site.instruction]
            name = origin.name if origin.name and _is_unnamed(site) else site.op.name
            op = Op(name, origin.type or site.op.type)
            site = site._replace(op=op, stack=origin.stack or site.stack, origin=origin)
        named.append(site)
    return _kept_apart(named)


def _is_unnamed(site: Site) -> bool:
    return site.program is not None and site.op.name == site.part[1]


def _kept_apart(sites: list[Site]) -> list[Site]:
    """Instructions of several programs that go by one name, such as `copy.1`, have nothing in common.

    The largest program's keeps that name, so a small program that comes and goes renames nothing else.
    """
    sizes: dict[str, dict[str, int]] = defaultdict(dict)
    for site in filter(_is_unnamed, sites):
        program, size = _program_name(site), len(site.instruction.module.launched) if site.instruction else 0
        sizes[site.op.name][program] = max(size, sizes[site.op.name].get(program, 0))
    keeper = {name: max(sorted(programs), key=programs.__getitem__) for name, programs in sizes.items()}

    def apart(site: Site) -> Site:
        program = _program_name(site)
        if program == keeper[site.op.name] or not program:
            return site
        return site._replace(op=Op(f"{program}/{site.op.name}", site.op.type))

    return [apart(site) if _is_unnamed(site) else site for site in sites]


def _program_name(site: Site) -> str:
    return site.instruction.module.name if site.instruction else site.program or ""


def work_figures(space: Space, work: Work, runs: Integers) -> dict[str, pa.Array]:
    """The columns `float_ops` and `bytes_accessed`: what an event records, or else its instruction's work.

    `runs` is how many runs of its instruction each event stands for.
    """
    costs = [site.origin and site.origin.cost for site in work.sites]
    counted = {
        "float_ops": [cost and cost.float_ops for cost in costs],
        "bytes_accessed": [cost and cost.bytes for cost in costs],
    }
    columns = {}
    for column, stat in (("float_ops", "flops"), ("bytes_accessed", "bytes_accessed")):
        if all(n is None for n in counted[column]) and not space.has(stat).any():
            continue
        of_site = np.array([-1 if n is None or n > _LARGEST else n for n in counted[column]], np.int64)
        each = of_site[work.site]
        recorded = space.stat(stat, work.row)
        values = np.where(recorded >= 0, recorded * np.maximum(space.occurrences[work.row], 1), each * runs)
        missing = (recorded < 0) & (each < 0)
        if not missing.all():
            columns[column] = nullable(values, missing)
    return columns


def compiled_notes(space: Space, work: Work) -> list[str]:
    """What the programs could not tell."""
    notes = []
    if missing := {site.part for site in work.sites if site.lacks_program}:
        notes.append(
            f"The file lacks the program of {len(missing)} XLA instructions, so their ops may be unknown."
        )
    if kernels := {site.kernel for site in work.sites if site.unmatched}:
        notes.append(
            f"{len(kernels)} kernels of CUDA graphs match no instruction by name, so their ops and float "
            "operations are unknown. Record with XLA_FLAGS=--xla_gpu_enable_command_buffer= to see them."
        )
    uncounted = work.where(lambda site: site.origin and site.origin.cost.float_ops is None)
    uncounted = uncounted[space.stat("flops", work.row[uncounted]) < 0]
    time = space.end[work.row] - space.start[work.row] - work.nested
    if time[uncounted].sum() > _NOTEWORTHY_SHARE * time.sum():
        names = sorted({work.sites[site].op.name for site in np.unique(work.site[uncounted]).tolist()})
        more = f" and {len(names) - _NAMED_OPS} more ops" if names[_NAMED_OPS:] else ""
        notes.append(
            f"No rule counts the float operations of {', '.join(names[:_NAMED_OPS])}{more}, "
            "so totals leave them out."
        )
    return notes
