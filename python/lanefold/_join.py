"""The joins that tables, files, loaders and Dask take."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from . import _core
from ._errors import InvalidError
from ._export import ArrowSource
from ._import import array_of
from ._placement import moved

_KINDS = "inner", "left", "semi", "anti"  # lf_join_kind


class Step(NamedTuple):
    """lf_join, in the order that python/src/join.c reads it."""

    right: _core.Array
    on: str
    kind: int
    suffix: str | None


Steps = tuple[Step, ...]


def make_step(right: object, on: str | Sequence[str], how: str, suffix: str | None) -> Step:
    if not isinstance(how, str) or how.lower() not in _KINDS:
        raise InvalidError(f"how must be one of {_KINDS}, not {how!r}")
    text = on if isinstance(on, str) else " and ".join(f"({term})" for term in on)
    return Step(array_of(right), text, _KINDS.index(how.lower()), suffix)


def portable_steps(steps: Steps) -> list[tuple[Any, ...]]:
    """The same joins in a form that can be pickled, with their tables as pyarrow's."""
    import pyarrow

    return [(pyarrow.table(ArrowSource(step.right)), *step[1:]) for step in steps]


def restored_steps(portable: Sequence[tuple[Any, ...]]) -> Steps:
    return tuple(Step(array_of(right), *rest) for right, *rest in portable)


def steps_on(steps: Steps, device: int) -> Steps:
    return tuple(step._replace(right=moved(step.right, device)) for step in steps)
