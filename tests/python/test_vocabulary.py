"""Fitting, saving and using vocabularies."""

import pickle
from collections import Counter

import lanefold as lf
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers.capi import DEVICE
from helpers.loading import in_file_order, loader, write_parts

ROWS = 150_000


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(3)
    words = np.array(["", *(f"wörd {i}" for i in range(2000))])
    drifting = random.zipf(1.3, ROWS) % 1000 + np.arange(ROWS) // 150
    offsets = np.concatenate([[0], random.integers(0, 3, ROWS).cumsum()]).astype("i4")
    return pa.table(
        {
            "id": np.arange(ROWS),
            "word": pa.array(words[drifting], mask=random.random(ROWS) < 0.1),
            "item": pa.array(
                (random.zipf(1.2, ROWS) % 5000 - 9).astype("i4"), mask=random.random(ROWS) < 0.1
            ),
            "seen": pa.ListArray.from_arrays(offsets, random.integers(-20, 6000, offsets[-1])),
        }
    )


@pytest.fixture(scope="module")
def folder(table, tmp_path_factory):
    return write_parts(tmp_path_factory.mktemp("vocabulary"), table, 3)


@pytest.fixture(scope="module")
def vocabulary(folder):
    return lf.Vocabulary.fit(folder, ["word", "item", "seen"], "id < 100000", DEVICE, min_count=2)


def ranked(values, min_count=1):
    counts = Counter(value for value in values if value is not None)
    common = [value for value, count in counts.items() if count >= min_count]
    return sorted(common, key=lambda value: (-counts[value], value))


def listed(vocabulary):
    return {name: pa.array(vocabulary[name]).to_pylist() for name in vocabulary.sizes}


def test_values_are_listed_from_the_commonest_down(table, folder, vocabulary):
    first = table.slice(0, 100_000)
    expected = {
        "word": ranked(first["word"].to_pylist(), 2),
        "item": ranked(first["item"].to_pylist(), 2),
        "seen": ranked(first["seen"].combine_chunks().flatten().to_pylist(), 2),
    }
    assert listed(vocabulary) == expected
    assert vocabulary.sizes == {name: len(values) + 1 for name, values in expected.items()}
    few = lf.Vocabulary.fit(folder, "WORD", device=DEVICE, max_values=10)
    assert listed(few) == {"word": ranked(table["word"].to_pylist())[:10]}


def test_counts_are_merged_over_many_batches(table, folder):
    """A batch of strings has about a million rows."""
    many = lf.Vocabulary.fit([folder] * 30, "word", "id % 3 = 0", DEVICE, min_count=4 * 30)
    assert listed(many) == {"word": ranked(table["word"].to_pylist()[::3], 4)}


@pytest.mark.parametrize("kind", ["vortex", "parquet"])
def test_ids_are_the_same_in_all_files(table, folder, vocabulary, tmp_path, kind):
    if kind == "parquet":
        pq.write_table(table, tmp_path / "a.parquet", row_group_size=40_000)
    tensors = {
        "id": "id",
        "ids": ["vocabulary(word)", "Vocabulary(item)", "vocabulary(id, 'item')"],
        "seen": "pad(vocabulary(seen, 'item'), 2)",
    }
    source = tmp_path if kind == "parquet" else folder
    got = in_file_order(loader(source, 10_000, tensors, vocabulary=vocabulary))
    word, item, _ = ({v: i + 1 for i, v in enumerate(each)} for each in listed(vocabulary).values())
    for at, (name, ids) in enumerate([("word", word), ("item", item), ("id", item)]):
        assert got["ids"][:, at].tolist() == [ids.get(v, 0) for v in table[name].to_pylist()]
    seen = table["seen"].to_pylist()
    assert got["seen"].tolist() == [[*(item.get(v, 0) for v in row), 0, 0][:2] for row in seen]


def test_it_is_saved_and_pickled(folder, vocabulary, tmp_path):
    vocabulary.save(tmp_path / "ids.vortex")
    tensors = {"x": "vocabulary(word)"}
    made = loader(folder, 100, tensors, where="id < 999", vocabulary=vocabulary)
    for copy in lf.Vocabulary.load(tmp_path / "ids.vortex"), pickle.loads(pickle.dumps(vocabulary)):
        assert listed(copy) == listed(vocabulary)
        again = loader(folder, 100, tensors, where="id < 999", vocabulary=copy)
        again.load_state_dict(made.state_dict())
    assert np.array_equal(
        *(next(iter(each))["x"] for each in (made, pickle.loads(pickle.dumps(made))))
    )
    other = lf.Vocabulary.fit(folder, "word", "id < 999", DEVICE)
    with pytest.raises(lf.InvalidError, match="other settings"):
        loader(folder, 100, tensors, where="id < 999", vocabulary=other).load_state_dict(
            made.state_dict()
        )


def test_an_empty_vocabulary_knows_nothing(folder):
    empty = pickle.loads(pickle.dumps(lf.Vocabulary.fit(folder, "word", "id < 0", DEVICE)))
    assert empty.sizes == {"word": 1}
    (batch,) = loader(folder, 99, {"x": "vocabulary(word)"}, where="id < 99", vocabulary=empty)
    assert not np.asarray(batch["x"]).any()


def test_mistakes_are_named(folder, vocabulary, tmp_path):
    def saved(version, values):
        lf.write(pa.table({"lanefold.vocabulary": [version], "word": [values]}), tmp_path / "v")
        return lf.Vocabulary.load(tmp_path / "v")

    for text, error, words in [
        ("vocabulary(id)", lf.NotFoundError, "the vocabulary has no column 'id'"),
        ("vocabulary(id + 1)", lf.InvalidError, "say whose ids"),
        ("vocabulary(id, 'word')", lf.InvalidError, "holds utf8, not i64"),
    ]:
        with pytest.raises(error, match=words):
            loader(folder, 10, {"x": text}, vocabulary=vocabulary)
    with pytest.raises(lf.InvalidError, match="lists a value twice"):
        loader(folder, 10, {"x": "vocabulary(word)"}, vocabulary=saved(1, ["a", "b", "a"]))
    with pytest.raises(lf.UnsupportedError, match="has version 2"):
        saved(2, ["a"])
    with pytest.raises(lf.InvalidError, match="not a vocabulary"):
        lf.Vocabulary.load(folder)
    with pytest.raises(lf.InvalidError, match="at least one column"):
        lf.Vocabulary.fit(folder, [])
    with pytest.raises(lf.NotFoundError, match="wort"):
        lf.Vocabulary.fit(folder, "wort")


def test_fixed_size_binary_keeps_its_ids_when_saved(tmp_path):
    keys = pa.array([b"cd", b"ab", b"cd", None], pa.binary(2))
    pq.write_table(pa.table({"id": range(4), "key": keys}), path := tmp_path / "a.parquet")
    lf.Vocabulary.fit(path, "key", device=DEVICE).save(tmp_path / "ids.vortex")
    ids = lf.Vocabulary.load(tmp_path / "ids.vortex")
    made = loader(path, 2, {"id": "id", "x": "vocabulary(key)"}, vocabulary=ids)
    assert in_file_order(made)["x"].tolist() == [1, 2, 1, 0]


def colliding_bytes(start):
    """16 bytes that begin with the word `start`, and whose XXH64 is the same whatever that is."""
    p1, p2, p4, p5 = 0x9E3779B185EBCA87, 0xC2B2AE3D27D4EB4F, 0x85EBCA77C2B2AE63, 0x27D4EB2F165667C5
    words = 2**64

    def rotated(x, bits):
        return (x % words << bits | x % words >> 64 - bits) % words

    state = rotated(p5 + 16 ^ rotated(start * p2, 31) * p1, 27) * p1 + p4
    cancelling = rotated(state * pow(p1, -1, words), 33) * pow(p2, -1, words) % words
    return start.to_bytes(8, "little") + cancelling.to_bytes(8, "little")


@pytest.mark.parametrize(
    ("known", "unknown"),
    [
        (pa.array([colliding_bytes(1), b"x"]), pa.array([colliding_bytes(2)])),
        (pa.array([0.5, float("nan")]), pa.array([float(np.float64(0.5).view("i8"))])),
        (pa.array([-1, 7]), pa.array([2**64 - 1], "uint64")),
    ],
    ids=["bytes", "floats", "integers"],
)
def test_a_value_that_shares_a_hash_gets_no_id(known, unknown, tmp_path):
    table = pa.table({"id": [0, 1], "a": known, "b": pa.concat_arrays([unknown] * 2)})
    lf.write(table, path := tmp_path / "a.vortex")
    ids = lf.Vocabulary.fit(path, "a", device="cpu")
    tensors = {"id": "id", "x": ["vocabulary(a)", "vocabulary(b, 'a')", "i8(hash(a) = hash(b))"]}
    got = in_file_order(loader(path, 2, tensors, vocabulary=ids))["x"]
    assert (sorted(got[:, 0]), list(got[:, 1]), list(got[:, 2])) == ([1, 2], [0, 0], [1, 0])


def test_known_values_that_share_a_hash_are_refused(tmp_path):
    lf.write(
        pa.table({"a": [colliding_bytes(1), colliding_bytes(2)]}), path := tmp_path / "a.vortex"
    )
    ids = lf.Vocabulary.fit(path, "a", device="cpu")
    with pytest.raises(lf.InvalidError, match="two with the same hash"):
        loader(path, 2, {"x": "vocabulary(a)"}, vocabulary=ids)


def test_a_thousand_batches_with_few_values_follow_one_with_many(tmp_path):
    """Each of the long files is a batch of its own, of which the condition leaves one zone."""
    rows = 2**23
    lf.write(pa.table({"a": np.arange(5000), "k": [True] * 5000}), many := tmp_path / "many.vortex")
    few = pa.table({"a": np.full(rows, 77), "k": np.arange(rows) == 0})
    lf.write(few, one := tmp_path / "one.vortex")
    fitted = lf.Vocabulary.fit([many, *[one] * 1000], "a", "k", "cpu")
    assert pa.array(fitted["a"]).to_pylist() == ranked([*range(5000), *[77] * 1000])
