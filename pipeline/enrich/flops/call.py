"""What a rule sees of one node, and the shape arithmetic that rules share."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from math import prod

from ...protos.graph_pb2 import AttrValue

Sizes = tuple[int, ...]
Shape = Sizes | None  # None is an unknown rank, and a negative size is unknown

_DEFAULT = AttrValue()


class Unknown(Exception):
    """A rule lacks a shape or an attribute, or was given ones that make no sense."""


@dataclass(frozen=True)
class Call:
    inputs: Sequence[Shape]  # padded with None to `shapes.INPUTS`
    input_count: int
    output: Shape
    attributes: Mapping[str, AttrValue | None]  # None for a damaged value
    has_attributes: bool  # if so, one that is left out has its default value

    def attribute(self, name: str) -> AttrValue:
        """The attribute; an empty value if it is left out."""
        value = self.attributes.get(name, _DEFAULT)
        if value is None:
            raise Unknown
        return value

    def window(self, name: str) -> Sizes:
        """An attribute that lists positive numbers, such as `strides`."""
        numbers = tuple(self.attribute(name).list.i)
        require(0 < len(numbers) <= 5 and min(numbers) > 0)
        return numbers

    def with_batch_size(self, size: int) -> Call:
        def filled(shape: Shape) -> Shape:
            return (size, *shape[1:]) if shape and shape[0] < 0 else shape

        return replace(self, inputs=[filled(shape) for shape in self.inputs], output=filled(self.output))


Rule = Callable[[Call], int]


def require(condition: bool) -> None:
    if not condition:
        raise Unknown


def is_known(shape: Shape) -> bool:
    return shape is not None and min(shape, default=0) >= 0


def known(*shapes: Shape, least_rank: int = 0) -> Sizes:
    """The first of `shapes` whose sizes are all known."""
    for shape in shapes:
        if shape is not None and is_known(shape) and len(shape) >= least_rank:
            return shape
    raise Unknown


def elements(*shapes: Shape) -> int:
    """The number of elements in the first of `shapes` that is known."""
    return prod(known(*shapes))


def broadcast(left: Sizes, right: Sizes) -> Sizes:
    pairs = list(zip_longest(reversed(left), reversed(right), fillvalue=1))
    require(all(a == b or 1 in (a, b) for a, b in pairs))
    return tuple(b if a == 1 else a for a, b in reversed(pairs))
