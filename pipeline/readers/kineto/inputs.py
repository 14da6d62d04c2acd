"""The shapes, types and scalars that `record_shapes` gives an operator."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import prod
from typing import Any

from ..formulas import Unknown, require

Shape = list[int]

# A tensor's type as C++ names it, and as a collective does: its name here, and its size in bytes.
_TYPES = {
    ("double", "Double"): ("float64", 8),
    ("float", "Float"): ("float32", 4),
    ("c10::Half", "Half"): ("float16", 2),
    ("c10::BFloat16", "BFloat16"): ("bfloat16", 2),
    ("c10::Float8_e4m3fn", "c10::Float8_e4m3fnuz", "Float8_e4m3fn", "Float8_e4m3fnuz"): ("float8_e4m3", 1),
    ("c10::Float8_e5m2", "c10::Float8_e5m2fnuz", "Float8_e5m2", "Float8_e5m2fnuz"): ("float8_e5m2", 1),
    ("c10::Float4_e2m1fn_x2", "Float4_e2m1fn_x2"): ("float4_e2m1fn_x2", 1),  # two numbers an element
    ("c10::complex<double>", "ComplexDouble"): ("complex128", 16),
    ("c10::complex<float>", "ComplexFloat"): ("complex64", 8),
    ("long int", "long", "long long", "__int64", "Long"): ("int64", 8),
    ("int", "Int"): ("int32", 4),
    ("short int", "short", "Short"): ("int16", 2),
    ("signed char", "Char"): ("int8", 1),
    ("unsigned char", "Byte"): ("uint8", 1),
    ("bool", "Bool"): ("bool", 1),
}
TYPES = {spelling: facts for spellings, facts in _TYPES.items() for spelling in spellings}
_SCALARS = ("Int", "Double", "Bool")  # as an operator's inputs, in 2021


@dataclass(frozen=True)
class Inputs:
    """An operator's arguments, from the file's JSON texts."""

    dims: str
    types: str
    values: str = ""

    @cached_property
    def _dims(self) -> list[Any]:
        return _listed(self.dims)

    @cached_property
    def spellings(self) -> list[str]:
        """Each argument's type as the file has it: empty for None and for a nested tensor."""
        return [*map(str, _listed(self.types)), *["?"] * len(self._dims)][: len(self._dims)]

    @cached_property
    def tensors(self) -> list[tuple[Shape, str | None, int]]:
        """Each tensor's shape, type and bytes an element. The tensors of a list have no type."""
        found: list[tuple[Shape, str | None, int]] = []
        for dims, spelling in zip(self._dims, self.spellings, strict=True):
            if spelling in TYPES and spelling not in _SCALARS and _is_shape(dims):
                found.append((dims, *TYPES[spelling]))
            elif dims and isinstance(dims, list):
                found += [(shape, None, 0) for shape in (dims, *dims) if _is_shape(shape)]
        return found

    @cached_property
    def elements(self) -> int:
        return sum(prod(shape) for shape, _, _ in self.tensors)

    @property
    def bytes(self) -> int:
        return sum(prod(shape) * size for shape, _, size in self.tensors)

    @cached_property
    def typical(self) -> tuple[str | None, int]:
        """The type of the arithmetic, and its size: that of the first float tensor, scalars last."""
        typed = [(not shape, "float" not in name, name, size) for shape, name, size in self.tensors if name]
        return min(typed, key=lambda tensor: tensor[:2])[2:] if typed else (None, 0)

    def shape(self, index: int, least_rank: int = 0) -> Shape:
        require(index < len(self._dims) and _is_shape(self._dims[index]))
        require(len(self._dims[index]) >= least_rank and bool(self._dims[index] or self.spellings[index]))
        return list(self._dims[index])

    def shapes(self, index: int) -> list[Shape]:
        """Those of a list of tensors. PyTorch leaves them out of a long one."""
        listed = self._dims[index] if index < len(self._dims) else None
        if not listed or not isinstance(listed, list) or not all(map(_is_shape, listed)):
            raise Unknown
        return listed

    def numbers(self, index: int, count: int = 1) -> list[int]:
        """The first `count` of a list of numbers or flags. A single one is repeated."""
        try:
            items = _listed(self.values)[index].strip("[]").replace("True", "1").replace("False", "0")
            return ([int(item) for item in items.split(",")] * count)[:count]
        except (IndexError, AttributeError, ValueError):
            raise Unknown from None


shared_inputs = lru_cache(1 << 12)(Inputs)  # operators, ranks and nights repeat them


def _listed(text: str) -> list[Any]:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return []
    return value if isinstance(value, list) else []


def _is_shape(dims: Any) -> bool:
    return isinstance(dims, list) and len(dims) <= 64 and all(type(n) is int and 0 <= n < 2**63 for n in dims)
