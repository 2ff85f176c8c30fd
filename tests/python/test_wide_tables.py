"""Tables of many columns, whose names are looked up in a hash table."""

import lanefold as lf
import numpy as np
import pyarrow as pa
import pytest

COLUMNS = 3000


@pytest.fixture(scope="module")
def wide():
    names = [*(f"Col{i}" for i in range(COLUMNS)), "twin", "TWIN", "same", "same", "a@", "a`"]
    return lf.Table(pa.table([np.arange(3) + i for i in range(len(names))], names))


def test_every_name_finds_its_own_column(wide):
    names = [f"COL{i}" for i in reversed(range(COLUMNS))]
    sums = pa.table(wide.query(", ".join(f"sum({name})" for name in names)))
    assert [column[0].as_py() for column in sums] == [3 * i + 3 for i in reversed(range(COLUMNS))]
    chosen = pa.table(wide[names])
    assert chosen.column_names == [name.capitalize() for name in names]
    assert [column[0].as_py() for column in chosen] == [*reversed(range(COLUMNS))]


def test_every_alias_finds_its_own_entry(wide):
    entries = [f"col{i} * 2 as Twice{i}" for i in range(COLUMNS)]
    uses = [f"TWICE{i} + 1" for i in range(COLUMNS)]
    firsts = [column[0].as_py() for column in pa.table(wide.query([*entries, *uses]))]
    assert firsts[COLUMNS:] == [2 * i + 1 for i in range(COLUMNS)]
    twins = "col1 as ab, col2 as AB"
    assert pa.table(wide.query(f"{twins}, AB * 10 + ab as x"))["x"][0].as_py() == 21
    with pytest.raises(lf.InvalidError, match="ambiguous"):
        wide.query(f"{twins}, Ab + 1")


@pytest.mark.parametrize("find", [lf.Table.__getitem__, lambda t, name: t.eval(f'"{name}"')])
def test_letter_case_counts_only_to_tell_names_apart(wide, find):
    for name, first in {"twin": 0, "TWIN": 1, "A@": 4, "A`": 5}.items():
        assert np.asarray(find(wide, name))[0] == COLUMNS + first
    for name in "Twin", "same":
        with pytest.raises(lf.InvalidError, match="ambiguous"):
            find(wide, name)
    with pytest.raises(lf.NotFoundError, match="col3000"):
        find(wide, "col3000")


def test_names_inside_a_type_cannot_steer_a_terminal():
    table = lf.Table(pa.table({"a\n": [{"\x1b[31m": 1}]}))
    assert "a\\n: struct" in repr(table)
    assert all("\\x1b[31m" in text for text in (repr(table), repr(table["a\n"])))
