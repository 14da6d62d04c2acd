"""Which ops and kernels communicate, and the one name of each collective, whatever the library calls it."""

from __future__ import annotations

import re
from functools import lru_cache

# Matches an op type, or a kernel's function. SQL has this as `is_collective(name)`, so it keeps to RE2.
COMMUNICATES = "|".join((
    r"(?i:[nrxh]ccl|deep_ep::|nvshmem|userbuffers|cross_device_reduce)",
    r"^(gloo|mpi|ucc):|^\w*c10d\w*::|^record_param_comms$",
    r"^MPI_(?i:\w*(send|recv|bcast|barrier|reduce|gather|scatter|alltoall|wait)([vw]|all|any|some|_block)?)$",
    r"^Horovod(All|Broadcast|Grouped|Reduce)|^Collective(Reduce|Bcast|Gather|Permute|AllToAll)",
    r"(^|[^a-z]|shot)all[-_]?(reduce|gather|to[-_]?all)|All(Reduce|Gather|ToAll)|[rR]educe[-_]?[sS]catter",
    r"^(collective[-_](permute|broadcast)|psum(_scatter|_invariant)?|pmax|pmin|ppermute|send|recv)"
    r"([-_](start|done))?(\.|$)",
))  # fmt: skip
# Inductor names a kernel after all the ops that it came from, the collectives next to it too.
NAMED_AFTER_OTHERS = r"^(triton|cpp)_\w*fused"

# The first that fits counts.
_SPELLINGS = {
    "reduce_scatter": r"reduce.?scatter|psum_scatter|userbuffers\w*_rs",
    "all_reduce": r"all.?reduce|cross_device_reduce|CollectiveReduce|^p(sum|max|min)",
    "all_gather": r"all.?gather|CollectiveGather|userbuffers\w*_ag",
    "all_to_all": r"all.?to.?all",
    "permute": r"permute",
    "broadcast": r"broadcast|bcast",
    "barrier": r"barrier",
    "send_recv": r"send.?recv",
    "send": r"send",
    "recv": r"recv",
    "reduce": r"reduce",
    "gather": r"gather",
    "scatter": r"scatter",
}
ONE_SIDED = "broadcast|permute|send|recv|^(reduce|gather|scatter)$"  # the names in which some need not wait

FOR_SQL = {"communicates": COMMUNICATES, "named_after_others": NAMED_AFTER_OTHERS, "one_sided": ONE_SIDED}


@lru_cache(1 << 14)
def communicates(name: str) -> bool:
    return bool(re.search(COMMUNICATES, name)) and not re.match(NAMED_AFTER_OTHERS, name)


def collective_name(*names: str) -> str:
    """From the first of a call's names that tells which collective it is. Else it is the last name."""
    found = (
        collective
        for name in names
        for collective, spelling in _SPELLINGS.items()
        if re.search(spelling, name, re.IGNORECASE)
    )
    return next(found, names[-1])
