"""From what a user names as a source to a list of files, and from that to an open data set."""

import contextlib
import os
from collections.abc import Iterable, Iterator, Mapping, Reversible, Sequence, Set
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import Any, NamedTuple, Protocol

from . import _core
from ._errors import InvalidError, IOError, MissingFileError, NotFoundError
from ._file_objects import ObjectReader, name_of
from ._urls import RemoteFile, StorageOptions, is_url, list_urls

Source = Any  # a path or a URL, a binary file object, a File, or an iterable of those


class Reader(Protocol):
    """What python/src/file.c makes an lf_reader of."""

    def open(self) -> int:
        """The size of the file."""

    def read(self, at: int, size: int) -> bytes:
        """Many threads call it at once. It is an error to give fewer bytes."""


class Opened(NamedTuple):
    """lf_dataset_source, in the order that python/src/file.c reads it."""

    through: Reader | _core.File | None  # With None, the name is a path.
    name: bytes = b""
    relative_path: bytes = b""


@dataclass(frozen=True)
class LocalFile:
    path: bytes
    relative_path: bytes
    working_folder: bytes = field(repr=False)  # where a relative `path` starts

    @property
    def name(self) -> str:
        return os.fsdecode(self.path)


@dataclass(frozen=True, repr=False)
class FileObject:
    file: Any

    @property
    def name(self) -> str:
        return name_of(self.file)


class OpenDataset:
    """What a lanefold.File holds."""

    _parts: list["Part"]
    _file: _core.File


Listed = LocalFile | RemoteFile | FileObject
Part = Listed | OpenDataset


def path_text(path: object) -> str:
    if not isinstance(path, str | os.PathLike):
        raise InvalidError(f"expected a path or a binary file, not {type(path).__name__}")
    return os.fsdecode(path).removeprefix("file://")


def _is_file_object(source: object) -> bool:
    """fsspec's may also be paths, and those that are not yet open have no `read`."""
    return hasattr(source, "read") or hasattr(source, "seek")


def _is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike) and not _is_file_object(source)


def _without_repeats(paths: list[str]) -> list[str]:
    """Path.rglob gives a folder and also what is in it, which must be read only once.

    What does not exist is in no folder, and stays so that it is reported.
    """
    places = [PurePath(p if is_url(p) else os.path.abspath(os.path.expanduser(p))) for p in paths]
    named = set(places)
    return [
        path
        for path, place in zip(paths, places, strict=True)
        if named.isdisjoint(place.parents) or _is_missing(path)
    ]


def _is_missing(path: str) -> bool:
    is_plain = not is_url(path) and set(path).isdisjoint("*?[")
    return is_plain and not os.path.lexists(os.path.expanduser(path))


def _in_order(sources: Iterable[Source]) -> list[Source]:
    """Sets, Path.glob and os.scandir give paths in an order that differs between processes.

    An iterator cannot be told from those, so all are sorted.
    """
    has_order = isinstance(sources, Reversible) or not isinstance(sources, Set | Iterator)
    items = list(sources)
    if has_order or not all(map(_is_path, items)):
        return items
    return _without_repeats(sorted(map(path_text, items), key=os.fsencode))


def _flatten(source: Source) -> Iterator[str | Part]:
    if isinstance(source, Part):
        yield source
    elif _is_path(source):
        yield path_text(source)
    elif _is_file_object(source) or (hasattr(source, "fs") and not isinstance(source, Iterable)):
        yield FileObject(source)
    elif hasattr(source, "column_names") or hasattr(source, "columns"):  # It iterates over names.
        raise InvalidError(f"expected files, not a {type(source).__name__}; write it to one first")
    elif isinstance(source, Iterable) and not isinstance(source, bytes | Mapping):
        for each in _in_order(source):
            yield from _flatten(each)
    else:
        raise InvalidError(f"expected a path or a binary file, not {type(source).__name__}")


@contextlib.contextmanager
def _as_missing_file() -> Iterator[None]:
    try:
        yield
    except NotFoundError as failure:
        raise MissingFileError(*failure.args) from None


def _list_path(path: str) -> list[LocalFile]:
    with _as_missing_file():
        files = _core.list_files(os.fsencode(path))
        folder = b"" if os.path.isabs(files[0][0]) else os.getcwdb()
    return [LocalFile(*file, folder) for file in files]


def resolve(source: Source, storage_options: StorageOptions) -> list[Part]:
    """Lists the folders and patterns, and opens no file."""
    items = list(_flatten(source))
    urls = [item for item in items if isinstance(item, str) and is_url(item)]
    remote = dict(zip(urls, list_urls(urls, storage_options), strict=True))
    parts: list[Part] = []
    for item in items:
        if isinstance(item, str):
            parts += remote.get(item) or _list_path(item)
        else:
            parts.append(item)
    return parts


def portable(parts: Iterable[Part]) -> list[Listed]:
    """The same files for another process, which has a working folder of its own."""
    files: list[Listed] = []
    for part in parts:
        if isinstance(part, OpenDataset):
            files += portable(part._parts)
        elif isinstance(part, LocalFile):
            path = os.path.join(part.working_folder, part.path)
            files.append(replace(part, path=path, working_folder=b""))
        else:
            files.append(part)
    return files


def _opened(part: Part) -> Opened:
    if isinstance(part, LocalFile):
        return Opened(None, part.path, part.relative_path)
    if isinstance(part, RemoteFile):
        part.location.connect()
        return Opened(part, os.fsencode(part.name), os.fsencode(part.relative_path))
    if isinstance(part, FileObject):
        return Opened(ObjectReader(part.file), os.fsencode(part.name))
    return Opened(part._file)


@contextlib.contextmanager
def reader_of(file: Listed, size: int) -> Iterator[Reader]:
    """The bytes of one of the `portable` files of a data set, which found it to have this size."""
    with contextlib.ExitStack() as stack:
        reader: Reader
        if isinstance(file, RemoteFile):
            reader = file
        elif isinstance(file, LocalFile):
            reader = ObjectReader(stack.enter_context(open(file.path, "rb")))
        else:
            reader = ObjectReader(file.file)
        if reader.open() != size:
            raise _changed(file)
        yield reader


def _changed(file: Listed) -> IOError:
    return IOError(f"{file.name} has changed since it was first opened; open it again")


def open_files(
    parts: Sequence[Part],
    columns: tuple[str, ...] = (),
    where: str | None = None,
    model: _core.Array | None = None,
) -> _core.File:
    """The last three are the fields of lf_dataset_options."""
    given = tuple(map(_opened, parts)), columns, where
    with _as_missing_file():
        return _core.open_dataset(*given) if model is None else _core.open_dataset(*given, model)


def check_sizes(
    files: Sequence[Listed], opened: _core.File, sizes: Sequence[tuple[int, int]]
) -> None:
    """`sizes` are the rows and bytes that another process found in each file.

    A worker may have a copy of a file, with times of its own, so only these must agree.
    """
    for file, member, expected in zip(files, opened.members(), sizes, strict=True):
        if member[1:] != expected:
            raise _changed(file)
