"""Expressions that the package writes for its callers."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from . import _core
from ._errors import InvalidError

# A string, or a name that is neither a field's nor a function's.
_TOKENS = re.compile(r"""'[^']*'|(?<![.\w])(?:"([^"]*)"|`([^`]*)`|(\w+)\b(?!\s*\())""")


def scalar_of(value: Any) -> bool | int | float | None:
    """Python's number for one of any library, or None if `value` is something else."""
    if getattr(value, "ndim", None) == 0 and hasattr(value, "item"):
        value = value.item()
    return value if isinstance(value, int | float) else None


def literal(value: object) -> str:
    if (number := scalar_of(value)) is None:
        raise InvalidError(f"expected a number, not {value!r}")
    return f"({number!r})"


def with_literals(expression: str, values: Mapping[str, object], columns: Collection[str]) -> str:
    """As for columns, letter case counts only if it tells two names apart."""

    def replace(token: re.Match[str]) -> str:
        name = token[token.lastindex] if token.lastindex else ""
        names = [*values, *columns]
        alike = [name] if name in names else [n for n in names if n.lower() == name.lower()]
        if len(alike) > 1:
            raise InvalidError(f"{name!r} is ambiguous: there are {alike}")
        return literal(values[alike[0]]) if alike and alike[0] in values else token[0]

    return _TOKENS.sub(replace, expression)


def _type_name(dtype: object) -> str:
    """Takes "float32", "f32", numpy.float32, torch.float32 and the like."""
    name = str(getattr(dtype, "__name__", dtype)).rpartition(".")[2].strip()
    if not name.isidentifier():
        raise InvalidError(f"expected a type such as 'float32', not {dtype!r}")
    return "i64" if dtype is int else name


def flattened(array: _core.Array) -> tuple[_core.Array, list[tuple[int, int]]]:
    """The elements below all fixed-size lists, and the rows and size of each of those."""
    levels = []
    while (size := array.list_size) is not None:
        levels.append((len(array), size))
        array = array.child(0)
    return array, levels


def regrouped(elements: _core.Array, levels: list[tuple[int, int]]) -> _core.Array:
    for rows, size in reversed(levels):
        elements = elements.grouped(rows, size)
    return elements


def converted(array: _core.Array, dtype: object, fill: object) -> _core.Array:
    """Cast, and with its nulls filled. Nothing is computed yet."""
    if dtype is None and fill is None:
        return array
    elements, levels = flattened(array)
    text = "x" if dtype is None else f"x::{_type_name(dtype)}"
    result = _core.table(("x",), (elements,)).evaluate(text)
    if fill is not None:
        filled = _core.table(("x",), (result,)).evaluate(f"coalesce(x, {literal(fill)})")
        if filled.type != result.type and not result.type.startswith("decimal"):
            raise InvalidError(f"the fill value {fill!r} does not fit {result.type}")
        result = filled
    return regrouped(result, levels)
