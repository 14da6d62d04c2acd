"""What each collective is: its name, its group and its size."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...arrays import Integers, for_distinct, integers, map_distinct, mask_of, nullable, pick
from ...arrays.trees import nearest
from ...schema.collectives import collective_name
from ..categories import kernel_function
from ..events import labels
from .arithmetic import Arithmetic
from .calls import BACKEND_CALL, Calls
from .inputs import TYPES


def collective_details(calls: Calls, arithmetic: Arithmetic, rows: Integers) -> dict[str, pa.Array]:
    """These collectives' columns of `slices`.

    A kernel has these facts itself, or its `record_param_comms` has. In older traces, and with gloo, there is
    only an annotation such as `nccl:all_reduce`, with its tensor.
    """
    events = calls.events
    facts = events.collectives(nearest(calls.op, events.describes_collective)[rows])
    annotation = nearest(calls.op, calls.is_op & events.name.where(BACKEND_CALL.match))[rows]
    stated = facts["Collective name"].combine_chunks().fill_null("").dictionary_encode()
    named_by = np.where(annotation < 0, rows, annotation)

    def name(text: int, own: int) -> str:
        spelled = stated.dictionary[text].as_py()
        return collective_name(spelled or BACKEND_CALL.sub("", kernel_function(events.name.distinct[own])))

    names, code = for_distinct(name, integers(stated.indices), events.name.code[named_by])

    size = integers(facts["Group size"], events.world_size if events.has_one_group else 0)
    element_sizes = np.array([size for _, size in TYPES.values()])
    element = pick(element_sizes, integers(pc.index_in(facts["dtype"], pa.array(list(TYPES))), -1), 0)
    elements = np.maximum(integers(facts["In msg nelems"]), integers(facts["Out msg nelems"])).clip(0, 2**50)
    signature = pick(arithmetic.of_event, annotation)
    tensor = map_distinct(lambda at: min(arithmetic.inputs[at].bytes, 2**40), np.int64, signature)
    copies = np.where(mask_of("all_gather".__eq__, names)[code], np.clip(size, 0, 2**20), 1)
    moved = np.where(elements * element > 0, elements * element, tensor * copies)
    # Disjoint groups may share a name. Some releases list no ranks for the default group.
    ranks = facts["Process Group Ranks"]
    group = pc.coalesce(pc.if_else(pc.equal(ranks, "[]"), None, ranks), facts["Process Group Name"])
    return {
        "collective": labels(names, code),
        "process_group": group.combine_chunks().dictionary_encode(),
        "group_size": nullable(size, size <= 0),
        "sequence": facts["Seq"].combine_chunks(),
        "bytes": nullable(moved, moved <= 0),
    }
