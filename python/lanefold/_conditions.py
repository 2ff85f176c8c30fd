"""An engine's filter as a condition of ours, which never drops a row that the engine would keep.

A filter has three values, and we may understand only parts of it. So each part is translated to two
sets of rows: one that holds all rows where it is true, and one for those where it is false. `not`
swaps them, and a part that we do not understand has every row in both. If the final set is not
exact, the engine filters it again.

The functions here have our own meanings: NaN equals nothing, and a null operand gives a null. The
module for each engine builds that engine's meanings from them.
"""

import datetime
import decimal
import math
import re
import struct
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

# These keep a condition well within the limits of an expression, whatever its columns' encodings.
_MOST_TERMS = 64
_MOST_CHARACTERS = 200_000
_MOST_PATTERN_BYTES = 4096
_MOST_DIGITS = 38

_MOST_PRUNING_MEMBERS = 64  # Zone maps are not tested against each value of a longer `in` list.

# An engine that converts a number to a float changes it by far less than this share of it.
_ROUNDING_MARGIN = 1e-5

NANOS = {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9, "day": 86_400 * 10**9}

_KINDS = {
    "bool": r"bool",
    "integer": r"[iu](8|16|32|64)",
    "decimal": r"decimal\(([12]?\d|3[0-8]),\d+\)",
    "float": r"f32|f64",
    "utf8": r"utf8",
    "binary": r"binary",
    "local": r"date|(date|timestamp)\(\w+\)",  # a day or a moment, in no time zone
    "zoned": r"timestamp\(\w+, .*\)",
    "time": r"time\(\w+\)",
    "duration": r"duration\(\w+\)",
}

_MIRRORED = {"=": "=", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}


@dataclass(frozen=True)
class Rows:
    """The rows where `text` is true. Unless it is exact, they are more than were asked for."""

    text: str
    is_exact: bool = True
    terms: int = 1
    is_disjunction: bool = False

    @property
    def where(self) -> str | None:
        return None if self.text == "true" else self.text

    def __and__(self, other: "Rows") -> "Rows":
        if NO_ROWS in (self, other):
            return NO_ROWS
        is_exact = self.is_exact and other.is_exact
        if not (self.where and other.where):
            return replace(self if self.where else other, is_exact=is_exact)
        texts = [f"({side.text})" if side.is_disjunction else side.text for side in (self, other)]
        both = Rows(" and ".join(texts), is_exact, self.terms + other.terms)
        return both if both.fits() else replace(self, is_exact=False)

    def __or__(self, other: "Rows") -> "Rows":
        if NO_ROWS in (self, other):
            return other if self == NO_ROWS else self
        if not (self.where and other.where):
            return ALL_ROWS if ALL_ROWS in (self, other) else ANY_ROWS
        is_exact = self.is_exact and other.is_exact
        either = Rows(f"{self.text} or {other.text}", is_exact, self.terms + other.terms, True)
        return either if either.fits() else ANY_ROWS

    def fits(self) -> bool:
        return self.terms <= _MOST_TERMS and len(self.text) <= _MOST_CHARACTERS


ALL_ROWS, NO_ROWS, ANY_ROWS = Rows("true"), Rows("false"), Rows("true", is_exact=False)


@dataclass(frozen=True)
class Test:
    """A boolean expression of the engine's. Its operators have SQL's three values."""

    if_true: Rows
    if_false: Rows

    def __invert__(self) -> "Test":
        return Test(self.if_false, self.if_true)

    def __and__(self, other: "Test") -> "Test":
        return Test(self.if_true & other.if_true, self.if_false | other.if_false)

    def __or__(self, other: "Test") -> "Test":
        return ~(~self & ~other)


TRUE, NULL, UNKNOWN = Test(ALL_ROWS, NO_ROWS), Test(NO_ROWS, NO_ROWS), Test(ANY_ROWS, ANY_ROWS)


class Column(NamedTuple):
    name: str
    type: str  # as in Table.schema
    kind: str | None  # a key of _KINDS, if we compare values of this type

    @staticmethod
    def of(name: str, type: str) -> "Column":
        kinds = (kind for kind, types in _KINDS.items() if re.fullmatch(types, type))
        return Column(name, type, next(kinds, None))

    @property
    def text(self) -> str:
        return _quoted(self.name, '"')


class Literal(NamedTuple):
    kind: str  # a key of _KINDS
    value: Any  # For the four kinds of time, it is a count of nanoseconds. None is a null.


Operand = Column | Literal | Test


def _quoted(text: str, quote: str) -> str:
    return quote + text.replace(quote, 2 * quote) + quote


def _term(text: str) -> Test:
    rows = Rows(text)
    return Test(rows, Rows(f"not ({text})")) if rows.fits() else UNKNOWN


def to_f32(value: float) -> float:
    """The nearest f32. It raises OverflowError if that is infinite and `value` is not."""
    return float(struct.unpack("<f", struct.pack("<f", value))[0])


def _float_text(value: float, column: Column) -> str | None:
    """Beside an f32 column we would round a plain literal, where engines widen the column."""
    if math.isnan(value):
        return None
    text = repr(value).replace("inf", "1e999")
    is_plain = column.type == "f64" or (abs(value) < 1e38 and to_f32(value) == value)
    return text if is_plain else f"f64({text})"


def _decimal_text(value: decimal.Decimal) -> str | None:
    """A literal of more digits would be read as a float."""
    text = format(value, "f")
    return text if len(text.lstrip("-0").replace(".", "")) <= _MOST_DIGITS else None


def _time_text(kind: str, nanos: int) -> str | None:
    seconds, fraction = divmod(nanos, NANOS["s"])
    try:
        moment = datetime.datetime(1970, 1, 1) + datetime.timedelta(seconds=seconds)
    except OverflowError:  # Our literals have the years 1 to 9999 too.
        return None
    if kind == "duration":
        return f"interval '{seconds} seconds {fraction} nanoseconds'"
    if kind == "time":
        return f"time '{moment.time()}.{fraction:09}'" if 0 <= nanos < NANOS["day"] else None
    return f"timestamp '{moment}.{fraction:09}{'Z' if kind == 'zoned' else ''}'"


def _literal_text(literal: Literal, column: Column) -> str | None:
    """What stands for exactly this value beside `column`, or None if nothing does."""
    kind, value = literal
    match column.kind, kind:
        case "bool", "bool":
            return "true" if value else "false"
        case "integer" | "decimal", "integer" | "decimal":
            return _decimal_text(decimal.Decimal(value))
        case "float", "float":
            return _float_text(value, column)
        case "float", "integer":  # Every float type that an engine might choose holds these.
            return str(value) if abs(value) <= 2**24 else None
        case "utf8", "utf8":
            return None if "\0" in value else _quoted(value, "'")
        case "binary", "binary":
            return f"'\\x{value.hex()}'"
        case "local" | "zoned" | "time" | "duration", _ if kind == column.kind:
            return _time_text(kind, value)
    return None


def _compare_rounded(column: Column, operator: str, value: float) -> Test:
    """An engine rounds an exact column to compare it with a float. We leave it the close calls."""
    if value != 0 and not 1e-20 < abs(value) < 1e30:
        return UNKNOWN
    margin = abs(value) * _ROUNDING_MARGIN
    at_least = Rows(f"{column.text} >= {value - margin:.8e}", is_exact=False)
    at_most = Rows(f"{column.text} <= {value + margin:.8e}", is_exact=False)
    if operator in ("=", "!="):
        equal = Test(at_least & at_most, ANY_ROWS)
        return equal if operator == "=" else ~equal
    return Test(at_most, at_least) if operator in ("<", "<=") else Test(at_least, at_most)


def compare(left: Operand, operator: str, right: Operand) -> Test:
    match left, right:
        case Literal(), Column():
            return compare(right, _MIRRORED[operator], left)
        case Column(), Literal(value=None):
            return NULL
        case Column(kind="integer" | "decimal") as column, Literal("float", value):
            return _compare_rounded(column, operator, value)
        case Column() as column, Literal() as literal if text := _literal_text(literal, column):
            return _term(f"{column.text} {operator} {text}")
        case Column() as a, Column() as b if a.kind and a.type == b.type:
            return _term(f"{a.text} {operator} {b.text}")
    return UNKNOWN


def is_in(column: Column, members: Sequence[Literal]) -> Test:
    """It is null only where the column is. The members are of one kind, and none is a null."""
    if not members:
        return is_null(column) & NULL
    texts = [_literal_text(member, column) for member in members]
    if None in texts:
        return UNKNOWN
    found = _term(f"{column.text} in ({', '.join(map(str, texts))})")
    if len(members) > _MOST_PRUNING_MEMBERS:
        return found & compare(column, ">=", min(members)) & compare(column, "<=", max(members))
    return found


def is_null(operand: Operand) -> Test:
    return _term(f"{operand.text} is null") if isinstance(operand, Column) else UNKNOWN


def is_nan(operand: Operand) -> Test:
    is_float = isinstance(operand, Column) and operand.kind == "float"
    return compare(operand, "!=", operand) if is_float else UNKNOWN


def has_text(operand: Operand, part: str, *, at_start: bool = False, at_end: bool = False) -> Test:
    """Whether a string holds `part`, which has no wildcards."""
    pattern = "%" * (not at_start) + re.sub("[%_!]", r"!\g<0>", part) + "%" * (not at_end)
    if not isinstance(operand, Column) or len(pattern.encode()) > _MOST_PATTERN_BYTES:
        return UNKNOWN
    text = _literal_text(Literal("utf8", pattern), operand)
    return _term(f"{operand.text} like {text} escape '!'") if text else UNKNOWN


def as_test(operand: Operand) -> Test:
    match operand:
        case Test():
            return operand
        case Column(kind="bool"):
            return _term(operand.text)
        case Literal("bool", value):
            return NULL if value is None else TRUE if value else ~TRUE
    return UNKNOWN
