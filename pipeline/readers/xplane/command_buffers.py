"""The instructions behind the kernels of a CUDA graph, whose events name only the graph."""

from __future__ import annotations

import re
from collections import defaultdict

import numpy as np

from ...arrays import Integers, distinct, places
from ..hlo.module import Instruction, Module
from .space import Space

COMMAND_BUFFER = re.compile(r"(.*::)?command_buffer([._][0-9]+)*")

_NOT_IN_A_SYMBOL = re.compile(r"[^A-Za-z0-9_]")


def match_kernels(
    space: Space, rows: Integers, hlo_op: Integers, program: Integers, module_name: Integers
) -> tuple[list[Instruction], Integers]:
    """Some instructions, and for each event its place among them, or -1.

    A kernel that XLA wrote is named after its instruction. Equal fusions share the first one's kernel, and
    take turns in the order of the schedule.
    """
    texts = space.texts
    matched = np.full(len(rows), -1)
    graphs = [text for text in np.unique(hlo_op).tolist() if COMMAND_BUFFER.fullmatch(texts[text])]
    found: list[Instruction] = []
    if not graphs:
        return found, matched
    in_graph = np.isin(hlo_op, graphs)
    _, device = np.unique([lane.device for lane in space.lanes], return_inverse=True)
    of_program, first = distinct(program, module_name)
    for number, row in enumerate(first.tolist()):
        events = np.flatnonzero((of_program == number) & in_graph)
        module = space.programs.module(int(program[row]), texts[module_name[row]]) if len(events) else None
        if not module:
            continue
        kernels, kernel = np.unique(space.name[rows[events]], return_inverse=True)
        ran = np.unique(hlo_op[of_program == number]).tolist()
        outside = {texts[text].rpartition("::")[2] for text in ran}
        groups = _sharing(module, [texts[text] for text in kernels.tolist()], outside)
        sizes = np.array([len(group) for group in groups], np.int64)

        series, _ = distinct(kernel, device[space.lane[rows[events]]])
        order = np.lexsort((space.start[rows[events]], series))
        turn = np.empty(len(events), np.int64)
        turn[order] = places(series[order])
        # Launches that do not come out even were cut off, or have other sharers; then the name alone counts.
        size = np.maximum(sizes[kernel], 1)
        turn = np.where(np.bincount(series)[series] % size == 0, turn % size, 0)
        first_of_group = len(found) + np.cumsum(sizes) - sizes
        matched[events] = np.where(sizes[kernel] > 0, first_of_group[kernel] + turn, -1)
        found += [instruction for group in groups for instruction in group]
    return found, matched


def _sharing(module: Module, kernels: list[str], outside: set[str]) -> list[list[Instruction]]:
    """For each kernel, the instructions that run it. `outside` names those that ran outside every graph."""
    by_symbol = {_NOT_IN_A_SYMBOL.sub("_", name): each for name, each in module.launched.items()}
    owners = [by_symbol.get(_NOT_IN_A_SYMBOL.sub("_", kernel.removesuffix(".kd"))) for kernel in kernels]
    groups: dict[Instruction | None, list[Instruction]] = defaultdict(list)
    named = {owner for owner in owners if owner}
    for computation in {owner.body_of for owner in named}:
        latest: dict[object, Instruction] = {}
        for each in computation.scheduled():
            if each.opcode != "fusion":
                continue
            form = _form(each)
            if each in named:
                latest[form] = each
            if form in latest and each.name not in outside:
                groups[latest[form]].append(each)
    return [groups[owner] or [owner] if owner else [] for owner in owners]


def _form(fusion: Instruction) -> object:
    """Equal for fusions that compile to one kernel."""
    return tuple(
        (each.opcode, each.results, tuple(operand.place for operand in each.operands))
        for body in fusion.called
        for each in body.instructions
    )
