"""A loader whose files are the left side of joins."""

import pickle

import lanefold as lf
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xxhash
from helpers.capi import DEVICE

ROWS = 60_000
USERS = np.arange(ROWS) * 7919 % 500


@pytest.fixture(scope="module")
def clicks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clicks")
    table = pa.table({"row": np.arange(ROWS), "user": USERS, "name": [f"u{n}" for n in USERS]})
    for first in range(0, ROWS, 2000):
        lf.write(table.slice(first, 2000), folder / f"{first:05}.vortex")
    return lf.File(folder)


def features(key):
    """Of the users whose number is even."""
    even = np.arange(0, 500, 2)
    keys = even if key == "user" else [f"u{n}" for n in even]
    return pa.table({key: keys, "age": even // 10, "history": [[n, n + 1] for n in even]})


def epoch_of(loader):
    """Its tensors, in the order of the file."""
    batches = [{k: np.from_dlpack(v, device="cpu") for k, v in batch.items()} for batch in loader]
    tensors = {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
    return {name: values[np.argsort(tensors["row"])] for name, values in tensors.items()}


@pytest.mark.parametrize(("key", "budget"), [("user", None), ("name", None), ("user", "400 kB")])
def test_features_are_looked_up(clicks, key, budget):
    tensors = {"row": "row", "x": ["age", "user + age"], "history": "history"}
    joined = clicks.join(features(key), key)
    loader = lf.Loader(
        joined, 256, tensors, "age > 3 and row % 9 > 0", memory_budget=budget, device=DEVICE
    )
    rows = np.flatnonzero((USERS % 2 == 0) & (USERS >= 40) & (np.arange(ROWS) % 9 > 0))
    users = USERS[rows]
    assert (loader.rows, loader.resident_bytes == 0) == (len(rows), budget is not None)
    for each in loader, pickle.loads(pickle.dumps(loader)):
        got = epoch_of(each)
        assert np.array_equal(got["row"], rows)
        assert np.array_equal(got["x"], np.stack([users // 10, users + users // 10], 1))
        assert np.array_equal(got["history"], np.stack([users, users + 1], 1))


def test_the_other_kinds(clicks):
    def loader(how, **tensors):
        joined = clicks.join(features("user"), "user", how)
        return lf.Loader(joined, 4096, {"row": "row", **tensors}, device=DEVICE)

    ages = epoch_of(loader("left", age="coalesce(age, -1)"))["age"]
    assert np.array_equal(ages, np.where(USERS % 2, -1, USERS // 10))
    assert np.array_equal(epoch_of(loader("anti"))["row"], np.flatnonzero(USERS % 2))
    with pytest.raises(lf.InvalidError, match="other settings"):
        loader("semi").load_state_dict(loader("anti").state_dict())


def test_repeated_keys_are_refused(clicks):
    with pytest.raises(lf.InvalidError, match="has a key twice"):
        lf.Loader(clicks.join({"user": [1, 1], "age": [2, 3]}, "user"), 10, {"age": "age"})


def test_a_state_is_refused_if_the_right_side_keeps_other_rows(clicks):
    def loader(right):
        joined = clicks.join(right, "user")
        return lf.Loader(joined, 4096, {"x": "score"}, "age > 3", device=DEVICE)

    even = np.arange(0, 500, 2)
    right = {"user": even, "age": even // 10, "score": even}
    state = loader(right).state_dict()
    reordered = lf.compress({name: values[::-1] for name, values in right.items()})
    for same in reordered, {**right, "score": even + 1}:
        assert loader(same).state_dict() == state
    for other in {**right, "user": even + 1}, {**right, "age": even[::-1] // 10}:
        assert loader(other).rows == loader(right).rows
        with pytest.raises(lf.InvalidError, match="joins"):
            loader(other).load_state_dict(state)


@pytest.fixture(scope="module")
def many_users():
    """A right side that has a hundred times the rows of a block, in several chunks."""
    users = np.arange(200_000)
    names = pa.array(np.char.add("user ", users.astype(str)), mask=users % 11 == 0)
    starts = np.arange(0, 2 * len(users) + 1, 2, dtype="i4")
    pairs = np.stack([users, -users], 1).ravel()
    table = pa.table(
        {
            "key": users,
            "nick": names,
            "kind": names.dictionary_encode(),
            "home": pa.StructArray.from_arrays([users % 1000, names], ["zip", "owner"]),
            "history": pa.ListArray.from_arrays(starts, pairs, mask=pa.array(users % 13 == 0)),
            "vector": pa.FixedSizeListArray.from_arrays(pairs.astype("f4"), 2),
        }
    )
    return pa.Table.from_batches(table.to_batches(70_000))


@pytest.mark.parametrize("kind", ["arrow", "vortex", "parquet"])
def test_a_right_side_far_larger_than_a_block(many_users, tmp_path, kind):
    right = many_users
    if kind != "arrow":
        (lf.write if kind == "vortex" else pq.write_table)(right, tmp_path / "right")
        right = lf.load(tmp_path / "right", device=DEVICE)
    keys = np.random.default_rng(2).integers(0, len(many_users), 2000)
    pq.write_table(pa.table({"row": range(len(keys)), "key": keys}), path := tmp_path / "left")
    tensors = {
        "row": "row",
        "sizes": [f"coalesce(length({name}), -1)" for name in ("nick", "kind", "home.owner")],
        "zip": "home.zip",
        "history": "pad(history, 2, 7)",
        "vector": "vector",
    }
    where = "nick is null or nick not like '%5'"
    got = epoch_of(lf.Loader(lf.File(path).join(right, "key"), 500, tensors, where, device=DEVICE))
    keys = keys[(keys % 11 == 0) | (keys % 10 != 5)]
    pairs = np.stack([keys, -keys], 1)
    assert got["sizes"].tolist() == [[len(f"user {k}") if k % 11 else -1] * 3 for k in keys]
    assert np.array_equal(got["zip"], keys % 1000)
    assert np.array_equal(got["history"], np.where(pairs % 13, pairs, 7))
    assert np.array_equal(got["vector"], pairs)


def test_a_block_takes_no_scratch_for_all_rows_of_the_right_side(many_users, tmp_path):
    """That would be 1.6 MB for each of these tensors, and work that each block repeats."""
    keys = np.arange(1, 1000, 11)
    pq.write_table(pa.table({"key": keys}), path := tmp_path / "left")
    lf.write(many_users.select(["key", "nick", "vector"]), tmp_path / "right")
    joined = lf.File(path).join(lf.load(tmp_path / "right", device=DEVICE), "key")
    tensors = {"row": "key", "vector": "vector", "nick": [f"hash(nick) % {n}" for n in (7, 8, 9)]}
    got = epoch_of(lf.Loader(joined, 50, tensors, memory_budget="4 MB", device=DEVICE))
    hashes = [xxhash.xxh64_intdigest(f"user {key}".encode()) for key in keys]
    assert got["nick"].tolist() == [[each % n for n in (7, 8, 9)] for each in hashes]
    assert np.array_equal(got["vector"], np.stack([keys, -keys], 1))


def test_a_fault_in_the_key_of_a_list_names_its_file(tmp_path):
    for name, unit, value in ("a", "ns", 0), ("b", "ms", 2**60):
        pq.write_table(pa.table({"key": pa.array([value], f"timestamp[{unit}]")}), tmp_path / name)
    right = pa.table({"key": pa.array([0], "timestamp[ns]"), "items": [[1, 2]]})
    joined = lf.File([tmp_path / "a", tmp_path / "b"]).join(right, "key", "left")
    with pytest.raises(lf.NumericError, match="/b: a timestamp or a duration is out of"):
        lf.Loader(joined, 10, {"items": "pad(items, 2)"}, device=DEVICE)
