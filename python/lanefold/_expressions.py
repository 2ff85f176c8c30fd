"""Expressions that the package writes for its callers."""

import numbers
import re
from collections.abc import Mapping

from . import _core
from ._errors import InvalidError

_TOKENS = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`|\b\w+""")


def is_scalar(value: object) -> bool:
    return not hasattr(value, "__len__") and isinstance(value, numbers.Real)


def literal(value: object) -> str:
    if isinstance(value, bool):
        return str(value)
    if isinstance(value, numbers.Integral):
        return f"({int(value)})"
    if isinstance(value, numbers.Real):
        return f"({float(value)!r})"
    raise InvalidError(f"expected a number, not {value!r}")


def with_literals(expression: str, values: Mapping[str, object]) -> str:
    literals = {name.lower(): literal(value) for name, value in values.items()}
    return _TOKENS.sub(lambda token: literals.get(token[0].lower(), token[0]), expression)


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
