"""The everyday calls whose kernels are precompiled, on made-up tables of everyday columns.

record.py runs this on the emulator: python workloads.py FOLDER NAME
"""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import lanefold as lf
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import vortex

ROWS = {"small": 3000, "large": 140_000}


def decimals(cents: Any) -> Any:
    words = np.stack([cents, cents >> 63], axis=1).astype("i8")
    return pa.Array.from_buffers(pa.decimal128(15, 2), len(cents), [None, pa.py_buffer(words)])


def make_table(rows: int) -> Any:
    random = np.random.default_rng(rows)
    letters = list("abcdefghijklmnopqrstuvwxyz")

    def numbers(low: int, high: int, kind: str = "i8") -> Any:
        return random.integers(low, high, rows).astype(kind)

    def words(count: int, shortest: int, longest: int) -> list[str]:
        sizes = random.integers(shortest, longest + 1, count)
        return ["".join(random.choice(letters, size)) for size in sizes]

    def categories(count: int, shortest: int, longest: int) -> Any:
        return pa.array(words(count, shortest, longest)).take(numbers(0, count))

    vocabulary = np.array(words(200, 2, 9))
    columns = {
        "id": np.arange(rows) + 10**6,
        "sorted_key": np.cumsum(numbers(0, 4) == 0) * 4 + 10**7,
        "dense_sorted_key": np.cumsum(numbers(0, 3) == 0, dtype="i4"),
        "version": np.full(rows, 3),
        "key": numbers(1, 10**7),
        "small_key": numbers(1, 10**5),
        "rare_key": numbers(1, 5000),
        "hash": numbers(-(2**63), 2**63),
        "count": numbers(0, 10, "i4"),
        "skewed_count": np.minimum(random.zipf(1.5, rows), 10**6).astype("i4"),
        "signed": numbers(-100, 1000),
        "label": numbers(0, 2, "i1"),
        "flag": numbers(0, 2, "?"),
        "amount": decimals(numbers(10**4, 10**7)),
        "whole_amount": decimals(numbers(1, 100) * 100),
        "rate": decimals(numbers(0, 20)),
        "price": numbers(1, 10**6) / 100,
        "rating": numbers(1, 10) / 2,
        "measurement": random.standard_normal(rows),
        "feature": random.standard_normal(rows, "f4"),
        "day": pa.array(numbers(18_000, 21_000, "i4"), pa.date32()),
        "time": pa.array(np.cumsum(numbers(0, 100)) * 10**6 + 17 * 10**14, pa.timestamp("us")),
        "letter": categories(3, 1, 1),
        "country": categories(40, 2, 2),
        "mode": categories(6, 3, 7),
        "status": categories(5, 4, 20),
        "city": categories(400, 4, 14),
        "token": categories(rows // 20, 8, 8),
        "identifier": pa.array([f"{n:016x}" for n in numbers(0, 2**63)]),
        "text": [" ".join(random.choice(vocabulary, n)) for n in numbers(2, 8)],
    }
    table = pa.table(columns)
    for name in "key", "skewed_count", "price", "feature", "status", "text":
        with_nulls = table[name].take(pa.array(np.arange(rows), mask=numbers(0, 10) == 0))
        table = table.append_column(f"optional_{name}", with_nulls)
    return table


WRITERS: dict[str, Callable[[Any, str], object]] = {
    "stock": vortex.io.write,
    "own": lf.write,
    "snappy": pq.write_table,
    "plain": partial(pq.write_table, compression="zstd", dictionary_pagesize_limit=1 << 14),
}


def write_features(path: Path, rows: int) -> None:
    """Counts with nulls, and codes of one length, each with a long tail and of several ranges."""
    random = np.random.default_rng(rows)
    columns: dict[str, Any] = {"label": random.integers(0, 2, rows, "i1")}
    for most in 6, 40, 100, 1000, 4500, 30_000, 10**5, 10**6, 10**8:
        counts, codes = (np.power(most, random.random(rows)).astype("i4") for _ in range(2))
        columns[f"count_{most}"] = pa.array(counts, mask=random.random(rows) < 0.2)
        columns[f"code_{most}"] = [f"{int(n) * 40503**2 % 2**32:08x}" for n in codes]
    lf.write(pa.table(columns), path)


def write_tall(path: Path, rows: int) -> None:
    """Sorted keys with gaps, and categories whose one dictionary serves several chunks."""
    random = np.random.default_rng(rows)
    gaps = random.integers(1, 50, rows) * (random.random(rows) < 0.2)
    columns: dict[str, Any] = {"key": np.cumsum(gaps) + 10**7}
    for longest in 7, 11, 15, 19:
        names = pa.array(["x" * size for size in range(longest - 5, longest + 1)])
        columns[f"name_{longest}"] = names.take(random.integers(0, 6, rows))
    vortex.io.write(pa.table(columns), str(path))


def write_files(folder: Path) -> None:
    write_tall(folder / "tall", 1 << 21)
    write_features(folder / "features", 1 << 19)
    for size, rows in ROWS.items():
        table = make_table(rows)
        for name, write in WRITERS.items():
            write(table, str(folder / f"{size}.{name}"))


def read(folder: Path, writer: str) -> None:
    """A column of one chunk takes other kernels than one of many."""
    lf.read(folder / f"small.{writer}", device="cuda")
    lf.read([folder / f"large.{writer}"] * 3, device="cuda")


def read_long(folder: Path, writer: str) -> None:
    """Long columns of strings get larger blocks, and are read in parts that are then joined."""
    columns = ["mode", "status", "city", "text"]
    lf.read([folder / f"large.{writer}"] * 24, columns, device="cuda")
    if writer == "stock":
        lf.load([folder / f"large.{writer}"] * 16, ["text"], device="cuda").decode()


def read_tall(folder: Path) -> None:
    lf.read(folder / "tall", device="cuda")


def load_parquet(folder: Path) -> None:
    """The rows are compressed again. Most columns have kernels of their own, so these are few."""
    counts = ["label", "count", "skewed_count", "optional_skewed_count"]
    strings = ["mode", "city", "token", "identifier"]
    for copies in 1, 3:
        lf.load([folder / "large.snappy"] * copies, [*counts, *strings], device="cuda")


def train_on_features(folder: Path) -> None:
    path = folder / "features"
    names = lf.File(path).column_names
    tensors: dict[str, str | list[str]] = {
        "dense": [f"log1p(coalesce({name}, 0))" for name in names if name.startswith("count")],
        "ids": [f"hash({name}) % 100000" for name in names if name.startswith("code")],
    }
    next(iter(lf.Loader([path] * 2, 65536, tensors, device="cuda")))


def train(folder: Path, writer: str) -> None:
    """Counts on a logarithmic scale, and categories hashed into buckets."""
    counts = "count", "skewed_count", "optional_skewed_count"
    tensors: dict[str, str | list[str]] = {
        "dense": [f"log1p(coalesce({name}, 0))" for name in counts],
        "ids": [f"hash({name}) % 100000" for name in ("mode", "city", "token", "identifier")],
        "label": "f32(label)",
    }
    for _ in lf.Loader([folder / f"large.{writer}"] * 3, 65536, tensors, device="cuda"):
        pass


def ask(folder: Path, writer: str, query: dict[str, Any]) -> None:
    lf.load([folder / f"large.{writer}"] * 3, device="cuda").query(**query)


# Of these, only the kernels that several share are kept. The others belong to one query.
QUERIES: list[dict[str, Any]] = [
    {"select": "sum(amount), count(*)", "where": "day > date '2020-01-01'"},
    {"select": "letter, mode, avg(price)", "group_by": "letter, mode", "order_by": "1, 2"},
    {"select": "letter, country, max(day)", "group_by": "letter, country", "order_by": "1, 2"},
    {"select": "city, count(*)", "group_by": "city", "order_by": "2 desc", "limit": 10},
    {"select": "token, sum(rate)", "group_by": "token", "order_by": "2 desc", "limit": 10},
    {"select": "key, sum(amount)", "group_by": "key"},
    {"select": "hash, min(price)", "group_by": "hash"},
]

CALLS: dict[str, Callable[[Path], None]] = {
    **{f"read.{writer}": partial(read, writer=writer) for writer in WRITERS},
    **{f"long.{writer}": partial(read_long, writer=writer) for writer in ("stock", "snappy")},
    "read.tall": read_tall,
    "load.snappy": load_parquet,
    "train.features": train_on_features,
    **{f"train.{writer}": partial(train, writer=writer) for writer in ("own", "snappy")},
    **{f"query.{i}": partial(ask, writer="stock", query=q) for i, q in enumerate(QUERIES)},
}

if __name__ == "__main__":
    lf.configure(threads=16)
    CALLS[sys.argv[2]](Path(sys.argv[1]))
