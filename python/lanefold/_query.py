"""The clauses of a query, as tables, files and Dask take them."""

import operator
from collections.abc import Sequence
from typing import NamedTuple

from ._errors import InvalidError

Clause = str | Sequence[str]

_MOST_ROWS = 2**64 - 1


class Query(NamedTuple):
    """The list and lf_query_options, in the order that python/src/operations.c reads them."""

    select: str
    where: str | None
    group_by: str | None
    having: str | None
    order_by: str | None
    offset: int
    limit: int
    has_limit: bool
    partial: bool = False


def _joined(clause: Clause) -> str:
    return clause if isinstance(clause, str) else ", ".join(clause)


def _rows(count: int, name: str) -> int:
    count = operator.index(count)
    if count < 0:
        raise InvalidError(f"{name} cannot be negative, and is {count}")
    return min(count, _MOST_ROWS)


def make_query(
    select: Clause,
    where: str | None,
    group_by: Clause | None,
    having: str | None,
    order_by: Clause | None,
    limit: int | None,
    offset: int,
) -> Query:
    return Query(
        _joined(select),
        where,
        None if group_by is None else _joined(group_by) or None,
        having,
        None if order_by is None else _joined(order_by) or None,
        _rows(offset, "offset"),
        0 if limit is None else _rows(limit, "limit"),
        limit is not None,
    )
