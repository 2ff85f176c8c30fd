"""Fills FOLDER/file, FOLDER/array and FOLDER/expression with seeds for the parsers' fuzzers."""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import vortex
from helpers import capi, craft, nested, samples
from helpers.delta import random_delta

EXPRESSIONS = [
    "sequence + 3 * signed - packed / 2 % 7",
    "prices between 1.5 and 2e1 and not flag or reals is nan",
    "case when word = 'red' then decimal * 0.5 else -decimal end",
    "hours >= timestamp '1970-01-02 03:00+01:00' + interval '3 days'",
    "cast(few as decimal(20,2)) in (1, 2.5, null) is not true",
    "text like 'row%' and word in ('red', 'é') and pairs.a << 2 | 0x0f ^ ~runs > 0",
    'coalesce("signed", min(abs(sparse), sqrt(4)), if flag then 1 else 2)::u8',
    "hours::date - date '1994-01-01' > 3 ? 1 : 2",
    "sum(prices * 2) as total, count(*), avg(decimal), MAX(hours)",
]


def main(folder):
    rng = np.random.default_rng(3)
    numbers = samples.fixed_width(1100)
    tables = [numbers, samples.with_nulls(numbers, "some"), samples.with_nulls(numbers, "most")]
    tables.append(pa.table(nested.strings(rng, 400) | nested.nested(rng, 400)))
    writers = [vortex.io.write, vortex.io.VortexWriteOptions.compact().write]
    for name in "file", "array", "expression":
        (folder / name).mkdir(parents=True, exist_ok=True)
    seen, path = set(), folder / "seed"
    for table, write in [*((t, writers[0]) for t in tables), (tables[-1], writers[1])]:
        for name in table.column_names:
            write(table.select([name]), str(path))
            (column,) = capi.inspect(path)["columns"]
            if (kind := frozenset(capi.encodings(column))) not in seen:
                seen.add(kind)
                for target in "file", "array":
                    (folder / target / f"seed{len(seen)}").write_bytes(path.read_bytes())
    for dtype in "u1", "i2", "u4", "i8":
        array, rows = random_delta(rng, dtype, nullable=True)
        seed = craft.column_file(craft.number_type(dtype, nullable=True), array, len(rows))
        for target in "file", "array":
            (folder / target / f"delta_{dtype}").write_bytes(seed)
    for number, text in enumerate(EXPRESSIONS):
        (folder / "expression" / f"seed{number}").write_text(text)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
