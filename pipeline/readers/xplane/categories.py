"""The category and the name of each event."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from ...arrays import ABSENT, Integers, Mask, distinct, holds, is_among, lookup, map_distinct
from ...arrays.spans import in_any
from ...schema import Category
from ..categories import runtime_category, work_category
from .frames import python_calls
from .host import ALLOCATION, RELEASE, RUNS_PROGRAM
from .names import split_op
from .space import NVTX, Role, Space
from .work import Evidence, Site, Work

DROPPED = -1

_JAX_CALL = re.compile(r"(?:PjitFunction|PmapFunction|JaxCompiledFunction)\((.*)\)", re.DOTALL)
_CONCRETE_FUNCTION = re.compile(r"__inference_(.*)_[0-9]+")
# JAX runs eager code as functions of one op each. These are the usual ones.
_JAX_OP = re.compile(
    r"_(argmax|bernoulli|broadcast_arrays|einsum|linspace|mean|moveaxis|multi_slice|normal|one_hot|pad|power"
    r"|randint|reduce_\w+|softmax|split|squeeze|std|take|threefry_\w+|uniform|unstack|var|where)"
    r"|(bitwise|logical|reduce|dynamic|scatter|shift)[_-]\w+"
    r"|abs|add|add_any|arg(max|min|sort)|broadcast_in_dim|clip|concatenate|conv_general_dilated|copy"
    r"|convert_element_type|cos|cumsum|div|(true_|floor_)?divide|dot|dot_general|einsum|eq|equal|erf|exp"
    r"|expand_dims|floor|gather|ge|gelu|greater(_equal)?|gt|integer_pow|iota|le|less(_equal)?|log|log1p"
    r"|log_softmax|logistic|lt|matmul|max|maximum|min|minimum|mul|multiply|ne|neg|negative|not_equal|pad"
    r"|pow|power|ravel|relu|reshape|rev|rsqrt|select_n|sigmoid|sign|silu|sin|slice|softmax|softplus|sort"
    r"|split|sqrt|square|squeeze|stack|sub|subtract|take_along_axis|tanh|tile|transpose|unstack"
)
_RUNTIME = re.compile(r"(cu|cuda|hip)[A-Z]")
_FETCH = re.compile(r"(IteratorGetNext|QueueDequeue)[A-Za-z0-9]*?(?=Op::DoCompute|$)|MakeIterator(?=::)")
_BY_NAME = {
    Category.COMPILATION: re.compile(
        r"backend_compile|lower_(sharding|parallel|mesh)_|trace_to_jaxpr|tf\.function-graph_building$"
        r"|\$\w+\.py:[0-9]+ (trace_to_jaxpr\w*|compile_or_get_cached)$"
        r"|\w+Compiler::(Compile|Run)|CompileToLocalExecutable"
    ),
    Category.LIBRARY: re.compile(r"\$"),  # `python_calls` tells these apart
    Category.FUNCTION: re.compile(r"SessionRun$"),
    Category.INPUT_STAGE: re.compile(r"Iterator::"),
    Category.SYNC: re.compile(
        r"np\.asarray\(jax\.Array\)|.*(BlockHostUntil|BlockUntilReady|WaitReady|WaitForReady|::Await$)"
        r"|TFE_TensorHandleResolve|TFE_Py_\w*Numpy"
    ),
    # The frameworks' events, as against a range that the job named: C++ names, and a few of Python's.
    Category.FRAMEWORK: re.compile(
        r".*::|TFE?_|tf\.|PJRT|Eager|Pjit|DevicePut|BatchedCopy|ComputeGradient|Wait for |ExecuteReplicated"
        r"|Destroy|convert_to_tensor$|shard_arg|batched_device_put|cpp_pjit|ParseArguments|FunctionRun"
        r"|Mem(cpy|set)|Executor|Xla|XLA"
    ),
}


def categorise(space: Space, work: Work) -> tuple[Integers, Integers]:
    """For each event: its category, or `DROPPED` if it tells nothing; and its name, among `space.texts`."""
    texts = space.texts
    names: Any = np.arange(int(space.name.max(initial=0)) + 1, dtype=np.int32)
    categories = np.full(len(names), DROPPED, np.int8)
    threads = space.rows(Role.THREAD)
    for used in np.flatnonzero(np.bincount(space.name[threads])).tolist():
        text, categories[used] = _by_name(texts[used])
        names[used] = texts.number(text)
    name, category = names[space.name], categories[space.name]
    category[space.has("_ipl_stage_id")] = Category.INPUT_STAGE

    unnamed = space.rows(Role.GPU_STREAM, Role.TPU_OPS)
    category[space.rows(Role.TPU_FRAMEWORK_OPS, Role.DEVICE_STEPS)] = DROPPED
    name[unnamed] = space.name[unnamed]
    category[unnamed] = map_distinct(lambda text: work_category("", texts[text]), np.int8, name[unnamed])
    programs = space.rows(Role.TPU_MODULES)
    bare = map_distinct(
        lambda text: texts.number(texts[text].partition("(")[0]), np.int32, space.name[programs]
    )
    name[programs], category[programs] = bare, Category.PROGRAM

    _ops(space, work, name, category)
    _tensorflow_calls(space, threads, name, category)
    _awaits(space, threads, category)
    _drop_inner_events(space, threads, work, name, category)
    return category, name


def _by_name(name: str) -> tuple[str, int]:
    if name in (ALLOCATION, RELEASE) or name.startswith("end: "):
        return name, DROPPED
    if name.startswith(NVTX):
        return name.removeprefix(NVTX), Category.ANNOTATION
    if jax := _JAX_CALL.fullmatch(name):
        return jax[1], Category.DISPATCH if _JAX_OP.fullmatch(jax[1]) else Category.FUNCTION
    if _RUNTIME.match(name):
        return name, runtime_category(name)
    op = split_op(name)
    if fetch := _FETCH.match(op.type if op else name):
        return fetch[0], Category.INPUT
    found = (category for category, names in _BY_NAME.items() if names.match(name))
    return name, next(found, Category.FRAMEWORK if op else Category.ANNOTATION)


def _ops(space: Space, work: Work, name: Integers, category: Integers) -> None:
    """A launch, or an op that waits for XLA's instructions, is no work. Nor is a loop that holds its body."""
    has_instructions = any(site.evidence is Evidence.KERNEL for site in work.sites)

    def of_site(site: Site) -> int:
        if site.evidence is Evidence.LAUNCH or (has_instructions and RUNS_PROGRAM.fullmatch(site.op.type)):
            return Category.FRAMEWORK
        by_name = site.part[1] if site.program is not None else ""
        opcode = site.instruction.opcode if site.instruction else by_name
        return work_category(site.op.type, site.kernel or "", site.hlo_category or opcode)

    rows = work.row
    found = np.array([of_site(site) for site in work.sites], np.int8)[work.site]
    kernel = np.array([space.texts.number(site.kernel or "") for site in work.sites], np.int32)[work.site]
    on_host = space.on_host[rows]
    found[(found == Category.KERNEL) & on_host & (kernel > 0)] = Category.INSTRUCTION
    found[~on_host & (work.nested > 0)] = Category.PROGRAM
    found[~on_host & (space.occurrences[rows] > 0)] = Category.AGGREGATE
    # On a thread, the name may have told more: that it is a fetch, a stage or a call of the runtime.
    is_told = ~is_among(category[rows], (Category.FRAMEWORK, Category.ANNOTATION, DROPPED))
    category[rows] = np.where(on_host & (kernel == 0) & is_told, category[rows], found)
    name[rows] = np.where(kernel > 0, kernel, name[rows])


def _tensorflow_calls(space: Space, threads: Integers, name: Integers, category: Integers) -> None:
    """Calls of tf.functions and of eager ops. Of an eager op only the kernel computes."""
    texts = space.texts
    eager = threads[space.name[threads] == texts.find("EagerExecute")]
    computes = category[eager] == Category.KERNEL
    op, is_function = space.stat("eager_op", eager), space.stat("is_func", eager) != 0
    name[eager] = map_distinct(
        lambda text: texts.number(_CONCRETE_FUNCTION.sub(r"\1", texts[text]) or "EagerExecute"), np.int32, op
    )
    kernels = threads[space.name[threads] == texts.find("EagerKernelExecute")]
    owner = space.around(eager, kernels)
    has_kernel = np.bincount(owner + 1, minlength=len(eager) + 1)[1:] > 0
    category[kernels[holds(computes, owner)]] = Category.KERNEL
    category[eager] = np.select(
        [is_function, computes & ~has_kernel], [Category.FUNCTION, Category.OP], Category.DISPATCH
    )

    state = space.stat("tf_function_call", threads)
    calls, state = threads[state > 0], state[state > 0]
    is_traced = map_distinct(lambda text: texts[text].startswith("traced"), bool, state)
    category[calls] = np.where(is_traced, Category.COMPILATION, Category.FUNCTION)

    # Keras's training and validation share one name, and each is traced on its own. So is a last, smaller
    # batch, which stays with the call before it.
    calls = calls[space.named(calls, lambda text: text.endswith(("_on_data", "_on_iterator")))]
    calls = calls[np.argsort(space.start[calls], kind="stable")]
    call, traced = space.around(calls, eager[is_function]), np.zeros(len(calls) + 1, np.int64)
    traced[call] = op[is_function]
    repeats = np.diff(traced := traced[:-1]) == 0
    if len(calls):
        leads = np.where(np.append(repeats, False) | np.append(True, repeats), np.arange(len(calls)), 0)
        version = distinct(traced[np.maximum.accumulate(leads)])[0]
        for later in range(1, int(version.max()) + 1):
            own = calls[version == later]
            name[own] = texts.number(f"{texts[name[own[0]]]} ({later + 1})")


def _awaits(space: Space, threads: Integers, category: Integers) -> None:
    """PjRt logs a wait as two linked instants. The first is lengthened, in `space`, to reach the second."""
    rows = threads[category[threads] == Category.SYNC]
    rows = rows[space.named(rows, lambda name: name.endswith("::Await"))]
    ends = space.stat("_c", rows)
    begin = np.where(ends == ABSENT, -1, lookup(space.stat("_p", rows), ends))
    first, second = rows[begin[begin >= 0]], rows[begin >= 0]
    space.end[first] = np.maximum(space.end[first], space.end[second])
    category[second[second != first]] = DROPPED


def _drop_inner_events(
    space: Space, threads: Integers, work: Work, name: Integers, category: Integers
) -> None:
    """Most events are a framework's inner workings. Ops, linked ones and those between calls stay."""
    kind, lane = category[threads], space.lane[threads]
    is_call = is_among(kind, (Category.FUNCTION, Category.DISPATCH, Category.OP))
    in_python = is_call | (kind == Category.LIBRARY) | space.has("step_num")[threads]
    runs_python = np.bincount(lane[in_python], minlength=len(space.lanes)) > 0
    del in_python
    is_minor = is_among(kind, (Category.FRAMEWORK, Category.ANNOTATION, Category.LIBRARY))
    is_minor &= ~space.range_lanes()[lane]
    is_inner = is_minor & ~runs_python[lane]
    for one in np.flatnonzero(runs_python).tolist():
        calls, others = threads[is_call & (lane == one)], np.flatnonzero(is_minor & (lane == one))
        is_inner[others] = in_any(space.start[calls], space.end[calls], space.start[threads[others]])
    is_needed: Mask = space.has("_p") | space.has("_c") | space.has("correlation_id")
    is_needed[work.row] = True
    inner = threads[is_inner]
    category[inner] = np.where(is_needed[inner], Category.FRAMEWORK, DROPPED)
    python_calls(space, threads[category[threads] == Category.LIBRARY], name, category)
