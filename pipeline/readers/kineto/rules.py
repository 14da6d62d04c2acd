"""Which formula counts which PyTorch operator. See docs/reference/pytorch.md."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from enum import IntEnum
from functools import cache, partial, reduce
from math import prod

from .. import formulas
from ..formulas import Unknown, per_element, require, window_count
from .inputs import Inputs, Shape

# A rule gives one call's float operations, and the elements of its results.
Count = tuple[int, int]
Rule = Callable[[Inputs], Count]


class Level(IntEnum):
    """An operator calls those of lower levels for small parts of its work, such as adding a bias."""

    NONE = 0  # no arithmetic, or only that of the operators which it calls
    ELEMENTWISE = 1
    NORMALISATION = 2  # with softmax and pooling
    PRODUCT = 3  # with convolutions, attention and linear algebra


_ELEMENTWISE = (
    r"add|r?sub|mul|div|neg|pow|r?sqrt|reciprocal|exp(2|m1)?|log(2|10|1p|it)?|abs|si?gn|a?(sin|cos|tan)h?"
    r"|atan2|erf(c|inv)?|maximum|minimum|clamp(_m..)?|floor(_divide)?|ceil|round|trunc|remainder|fmod|eq|ne"
    r"|[lg][et]|isnan|is(neg|pos)inf|nan_to_num|addcmul|addcdiv|lerp|native_dropout|(leaky_)?relu|[gs]?elu"
    r"|silu|(log_)?sigmoid|softplus|threshold|hard(tanh|swish|sigmoid)"
)
_MAY_HOLD_PRODUCTS = re.compile(
    r"::|conv(?!ert)|attention|mm(_|$)|matmul|linear|rnn|linalg_(?!\w*norm)|fft|[cp]dist|cholesky|solve"
)
_NO_ARITHMETIC = re.compile(
    # The namespaces of autograd, collectives and the compiler
    r"(autograd|torch(\..*)?|\w*c10d\w*|profiler|prims?|inductor|fsdp|_dtensor)::.*"
    # Making, copying and converting tensors, and random numbers
    r"|(new_|efficient|foreach_)?(empty|zero|ones|full|fill|copy)\w*|arange|linspace|eye|type_as|clone|set"
    r"|\w+_tensors?(_unsafe)?|(autocast_)?to(_\w+)?|contiguous|pin_memory|lift_fresh|resize\w*|record_stream"
    r"|\w+_(dual|primal)|rand\w*|normal|uniform|bernoulli|exponential|multinomial|(feature_|alpha_)*dropout"
    # Views, rearranging and indexing
    r"|(unsafe_)?(view|alias|detach|reshape|expand|slice|select|split|chunk|as_strided|unfold|diag)\w*|t|mT"
    r"|numpy_T|transpose|permute|move\w+|swap\w+|(un)?(squeeze|flatten)|ravel|narrow|unbind|\w*split|flip"
    r"|broadcast_to|real|imag|(resolve_)?conj|resolve_neg|(con)?cat|.?stack|\w*pad(_nd|\dd)?|repeat\w*|roll"
    r"|tri[lu]\w*|im2col|pixel_\w+|upsample_nearest\w+|(unsafe_)?index(_put\w*|_copy|_fill|_select)?|gather"
    r"|take|scatter|where|nonzero|masked_(fill|scatter|select)|embedding|nll_loss\w*|einsum|values"
    r"|nested_(?!.*softmax)\w+|(c?(row|col)_)?indices"
    # Logic, and questions about a tensor
    r"|logical_\w+|all|any|equal|item|local_scalar_dense|(\w+_)?is_\w+|(has|use|sym)_\w+|size|stride|nnz"
    r"|result_type|\w+_dim|coalesced|\w*assert\w*|\w+_(choice|available|flatten_weight|check_errors)"
)


def _product(first: int, inputs: Inputs, *, grouped: bool = False) -> Count:
    """In a grouped product of a stack of matrices with one matrix, each takes only some of its columns."""
    left, right = inputs.shape(first, 1), inputs.shape(first + 1, 1)
    summed, columns = right[-2:] if len(right) > 1 else (right[0], 1)
    require(left[-1] == summed)
    results = prod(left[-2:-1] if grouped and len(right) == 2 else left[:-1]) * columns
    return formulas.product(results, summed * (2 if inputs.typical[0] == "float4_e2m1fn_x2" else 1)), results


def _convolution(inputs: Inputs) -> Count:
    image, weight = inputs.shape(0, 3), inputs.shape(1, 3)
    require(len(image) == len(weight))
    strides, paddings, dilations = (inputs.numbers(index, len(weight) - 2) for index in (3, 4, 5))
    if inputs.numbers(6)[0]:  # transposed, which is the gradient of a convolution whose result is `image`
        results = image[0] * weight[1] * inputs.numbers(8)[0] * prod(image[2:]) * prod(strides)
        return formulas.convolution(prod(image), prod(weight), weight[0]), results
    windows = map(window_count, image[2:], weight[2:], strides, [2 * n for n in paddings], dilations)
    results = image[0] * weight[0] * prod(windows)
    return formulas.convolution(results, prod(weight), weight[0]), results


def _convolution_backward(inputs: Inputs) -> Count:
    gradient, image, weight = (inputs.shape(index, 3) for index in range(3))
    of_image, of_weight = inputs.numbers(10, 2)  # which gradients are asked for
    each = formulas.convolution(prod(image if inputs.numbers(7)[0] else gradient), prod(weight), weight[0])
    return (of_image + of_weight) * each, of_image * prod(image) + of_weight * prod(weight)


def _attention(length_axis: int, backward: bool, inputs: Inputs) -> Count:
    """Packed sequences come with two tensors of offsets, and then the longest query and the longest key.

    The trace does not hold the offsets. They follow from the sizes only if the sequences are equally long.
    """
    query, key, value = (inputs.shape(backward + index, 3) for index in range(3))
    if offsets := [index for index, spelling in enumerate(inputs.spellings) if spelling == "int"]:
        require(len(offsets) == 2)  # any more describe a cache
        count = inputs.shape(offsets[0], 1)[0] - 1
        queries, keys = (inputs.numbers(offsets[1] + index)[0] for index in (1, 2))
        require(prod(query[:-2]) == count * queries and prod(key[:-2]) == count * keys)
    else:
        require(len(key) == 4)
        keys = key[length_axis]
    results = prod(query) + prod(key) + prod(value) if backward else prod(query[:-1]) * value[-1]
    return formulas.attention(prod(query[:-1]) * keys, query[-1], value[-1], backward=backward), results


def _recurrent(weights: Callable[[Inputs], list[Shape]], backward: bool, inputs: Inputs) -> Count:
    sequence = inputs.shape(0, 2)
    matrices = sum(prod(shape) for shape in weights(inputs) if len(shape) == 2)
    return formulas.recurrent(prod(sequence[:-1]), matrices, backward=backward), prod(sequence)


def _normalisation(training_flag: int | None, backward: bool, inputs: Inputs) -> Count:
    elements, training = prod(inputs.shape(0)), True
    with suppress(Unknown):  # older traces have no flags
        training = training_flag is None or bool(inputs.numbers(training_flag)[0])
    return formulas.normalisation(elements, training=training, backward=backward), elements


def _pooling(is_max: bool, backward: bool, inputs: Inputs) -> Count:
    image = inputs.shape(0, 3)
    window = strides = inputs.numbers(1 + backward, 2)
    count = partial(formulas.pooling, window=prod(window), is_max=is_max, backward=backward)
    if backward:
        return count(prod(image)), prod(inputs.shape(1))
    with suppress(Unknown):  # an empty list means the window's size
        strides = inputs.numbers(2, 2)
    rounds_up, dilations = inputs.numbers(4 + is_max)[0], inputs.numbers(4, 2) if is_max else [1, 1]
    paddings = [2 * n + rounds_up * (step - 1) for n, step in zip(inputs.numbers(3, 2), strides, strict=True)]
    results = prod(image[:-2]) * prod(map(window_count, image[-2:], window, strides, paddings, dilations))
    return count(results), results


def _elementwise(function: str, inputs: Inputs) -> Count:
    """An `out` argument that has yet to be resized is empty, and says nothing of the result."""
    shapes = (shape for shape, _, _ in inputs.tensors if prod(shape))
    elements = prod(reduce(formulas.broadcast, shapes, tuple(inputs.shape(0))))
    return per_element(function) * elements, elements


def _of_input(function: str, inputs: Inputs, *, index: int = 0, reduces: bool = True) -> Count:
    elements = prod(inputs.shape(index))
    return per_element(function) * elements, 0 if reduces else elements


@cache
def rule_for(operator: str) -> tuple[Level, Rule | None]:
    """An operator with a level but no rule does arithmetic that cannot be counted."""
    if "::" not in operator:  # an annotation or an autograd function
        return Level.NONE, None
    name = re.sub(r"^aten::_*|(_backward(_data)?|_forward)?_*$", "", operator)
    backward = "_backward" in operator
    rules: dict[Level, dict[str, Rule]] = {
        Level.PRODUCT: {
            r"mm|bmm|mv|v?dot|int_mm|scaled_mm(_v2)?": partial(_product, 0),
            r"(scaled_)?grouped_mm(_v2)?": partial(_product, 0, grouped=True),
            r"addmm|addmm_activation|addbmm|baddbmm|addmv": partial(_product, 1),
            r"convolution": _convolution_backward if backward else _convolution,
            r"scaled_dot_product_(?!attention)\w+|cudnn_attention": partial(_attention, -2, backward),
            r"(flash|efficient)_attention|\w+::_flash_attn(_varlen)?": partial(_attention, -3, backward),
            r"mkldnn_rnn_layer": partial(_recurrent, lambda i: [i.shape(1), i.shape(2)], backward),
            r"(cudnn|miopen)_rnn": partial(_recurrent, lambda i: i.shapes(1), backward),
        },
        Level.NORMALISATION: {
            r"(log_)?softmax": partial(_of_input, "softmax", reduces=False),
            r"native_batch_norm": partial(_normalisation, 7 if backward else 5, backward),
            r"(cudnn|miopen)_batch_norm": partial(_normalisation, None if backward else 5, backward),
            r"native_(layer|group)_norm|fused_rms_norm": partial(_normalisation, None, backward),
            r"max_pool2d_with_indices|avg_pool2d": partial(_pooling, name.startswith("max"), backward),
            r"adaptive_(avg|max)_pool[23]d": partial(_of_input, "add", index=backward),
        },
        Level.ELEMENTWISE: {
            _ELEMENTWISE: partial(_elementwise, name + "_grad" * backward),
            r"(nan)?sum|mean|prod|(a|arg)?(max|min)|cum(sum|prod)|embedding_dense": partial(_of_input, "add"),
            r"(index|scatter)_add": partial(_of_input, "add", index=3),
            r"(linalg_vector_)?norm": partial(_of_input, "norm"),
            r"(var|std)(_mean)?|mse_loss": partial(_of_input, "variance", index=backward),
        },
    }
    for level, by_name in rules.items():
        if rule := next((rule for names, rule in by_name.items() if re.fullmatch(names, name)), None):
            return level, rule
    if _NO_ARITHMETIC.fullmatch(name):
        return Level.NONE, None
    return Level.PRODUCT if _MAY_HOLD_PRODUCTS.search(name) else Level.ELEMENTWISE, None
