"""Tables that lead the stock writer to each of its fixed-width encodings."""

import decimal

import numpy as np
import pyarrow as pa

INTEGERS = ["u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8"]


def _runs(rng, values, mean):
    lengths = rng.integers(1, 2 * mean, len(values))
    return np.repeat(values, lengths)[: len(values)]


def _outliers(rng, usual, rare, share=0.01):
    return np.where(rng.random(len(usual)) < share, rare, usual)


def integers(rng, n, dtype):
    info = np.iinfo(dtype)
    full = rng.integers(info.min, info.max, n, dtype, endpoint=True)
    full[:2] = info.min, info.max
    small = rng.integers(0, 1 << (info.bits // 2 - 1), n, dtype)
    return {
        "full": full,
        "small": small,
        "patched": _outliers(rng, small, full & info.max),
        "high": info.max - small,
        "low": info.min + small,
        "signs": _outliers(rng, small - small[::-1], full),
        "constant": np.full(n, info.max, dtype),
        "few": rng.choice(full[:9], n),
        "short_runs": _runs(rng, full, 5),
        "long_runs": _runs(rng, full, 300),
        "sparse": _outliers(rng, np.full(n, 7, dtype), full),
        "counting": np.arange(n).astype(dtype),
        "falling": info.max - np.arange(n).astype(dtype),
    }


def _floats(rng, n, dtype):
    bits = np.dtype(dtype).str.replace("f", "u")
    noise = rng.integers(0, np.iinfo(bits).max, n, bits).view(dtype)
    prices = (rng.integers(-(10**5), 10**5, n) / 100).astype(dtype)
    specials = np.array([-0.0, np.nan, np.inf, -np.inf, np.finfo(dtype).max, np.pi], dtype)
    specials.view(bits)[1] |= 5
    return {
        "noise": noise,
        "prices": prices,
        "specials": _outliers(rng, prices, rng.choice(specials, n)),
        "real": _outliers(rng, rng.normal(size=n).astype(dtype), noise),
        "constant": np.full(n, -2.5, dtype),
        "few": rng.choice(specials, n),
        "runs": _runs(rng, rng.random(n).astype(dtype), 6),
    }


def _decimals(rng, n, kind):
    def column(digits):
        high = rng.integers(-9, 10, 64)
        pool = [
            int(h) * 10 ** (digits - 1) + int(rng.integers(10 ** min(digits - 1, 18))) for h in high
        ]
        return pa.array([decimal.Decimal(f"{v}e{-kind.scale}") for v in pool], kind)

    def widen(unscaled):
        words = np.repeat(unscaled[:, None] >> 63, kind.byte_width // 8, axis=1)
        words[:, 0] = unscaled
        return pa.Array.from_buffers(kind, n, [None, pa.py_buffer(words)])

    columns = {"constant": column(kind.precision).take(np.zeros(n, int))}
    for digits in {2, 4, 9, 18, 30, kind.precision}:
        if digits <= min(kind.precision, 18):
            columns[f"{digits}_digits"] = widen(rng.integers(1 - 10**digits, 10**digits, n))
        elif digits <= kind.precision:
            columns[f"{digits}_digits"] = column(digits).take(rng.integers(0, 64, n))
    return columns


def _temporal(rng, n):
    days, seconds = rng.integers(-3000, 20000, n), rng.integers(0, 86400, n)
    columns = {
        "date32": pa.array(days.astype("i4"), pa.date32()),
        "date64": pa.array(days * 86_400_000, pa.date64()),
        "date_constant": pa.array(np.full(n, -3, "i4"), pa.date32()),
    }
    for unit, ticks in {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}.items():
        in_day = seconds * ticks + rng.integers(0, ticks, n)
        narrow = unit in ("s", "ms")
        time = pa.time32(unit) if narrow else pa.time64(unit)
        columns[f"time_{unit}"] = pa.array(in_day.astype("i4" if narrow else "i8"), time)
        columns[f"instant_{unit}"] = pa.array(days * 86400 * ticks + in_day, pa.timestamp(unit))
        hours = (days * 86400 + seconds % 3 * 3600) * ticks
        columns[f"hours_{unit}"] = pa.array(hours, pa.timestamp(unit, "Europe/Paris"))
    return columns


def fixed_width(n, seed=1):
    """Columns with no nulls."""
    rng = np.random.default_rng(seed)
    groups = {dtype: integers(rng, n, dtype) for dtype in INTEGERS}
    groups |= {dtype: _floats(rng, n, dtype) for dtype in ["f2", "f4", "f8"]}
    for kind in [pa.decimal128(15, 2), pa.decimal128(38, 10), pa.decimal256(76, 5)]:
        groups[f"d{kind.precision}"] = _decimals(rng, n, kind)
    coins = rng.random(n) < 0.5
    groups["bool"] = {"coins": coins, "runs": _runs(rng, coins, 400), "constant": np.ones(n, bool)}
    groups["t"] = _temporal(rng, n)
    columns = {
        f"{g}_{name}": pa.array(v) for g, group in groups.items() for name, v in group.items()
    }
    fields = [pa.field(name, column.type, nullable=False) for name, column in columns.items()]
    return pa.table(list(columns.values()), pa.schema(fields))


def with_nulls(table, pattern, seed=2):
    """The same values, which stay beneath the nulls, in nullable columns."""
    rng = np.random.default_rng(seed)
    draws = rng.random(table.num_rows)
    valid = {
        "none": draws >= 0,
        "some": draws > 0.1,
        "runs": _runs(rng, draws > 0.3, 700),
        "most": draws > 0.97,
        "all": draws < 0,
    }[pattern]
    bitmap = pa.py_buffer(np.packbits(valid, bitorder="little"))
    columns = {
        name: pa.Array.from_buffers(
            column.type, len(column), [bitmap, column.chunk(0).buffers()[1]]
        )
        for name, column in zip(table.column_names, table.columns, strict=True)
    }
    return pa.table(columns | {"null": pa.nulls(table.num_rows)})


def sorted_zones(n):
    """Columns whose zone maps are tight. Prices are 2 but for NaNs of each sign, a 3 and nulls."""
    rows = np.arange(n)
    prices = np.full(n, 2.0)
    prices[[n // 7, n // 3, n // 2]] = np.nan, -np.nan, 3
    return pa.table(
        {
            "row": rows,
            "price": pa.array(prices, mask=np.isin(rows, [10, n - 1])),
            "day": pa.array((rows // 5000).astype("i4"), pa.date32()),
            "name": rows // 5000,
            "noise": np.random.default_rng(7).integers(0, 2**40, n),
        }
    )
