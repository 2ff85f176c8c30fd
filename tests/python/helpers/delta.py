"""Random `fastlanes.delta` arrays, which no stock writer makes, and the rows that they hold."""

import numpy as np
import pyarrow as pa

from helpers import craft
from helpers.craft import Array, message, plain


def _integers(rng, dtype, count):
    """Plain or bit-packed. Returns the array and its values."""
    bits = 8 * dtype.itemsize
    width = int(rng.integers(1, bits)) if rng.random() < 0.5 else bits
    values = rng.integers(0, 1 << width, count, f"u{dtype.itemsize}")
    if width == bits:
        return plain(values), values.view(dtype)
    packed = Array("fastlanes.bitpacked", message({1: width}), [craft.pack(values, width)])
    return packed, values.view(dtype)


def random_delta(rng, dtype, nullable):
    dtype = np.dtype(dtype)
    bits, count = 8 * dtype.itemsize, 1024 * int(rng.integers(1, 5))
    base_array, bases = _integers(rng, dtype, count // bits)
    delta_array, deltas = _integers(rng, dtype, count)

    rows = np.empty(count, dtype)
    for block in range(0, count, 1024):
        for lane, positions in enumerate(craft.lane_positions(bits).T):
            first = block + 64 * (lane % 16) + 8 * craft.ORDER[lane // 16]
            sums = np.cumsum(deltas[block + positions], dtype=dtype)
            rows[first : first + bits] = sums + bases[block // bits + lane]

    offset = int(rng.integers(0, 1023))
    rows = rows[offset : rng.integers(max(offset + 2, count - 1023), count + 1)]
    valid = rng.random(len(rows)) < (0.8 if nullable else 1)
    children = [base_array, delta_array, *([plain(valid)] if nullable else [])]
    metadata = message({1: count, 2: offset, 3: int(nullable)})
    return Array("fastlanes.delta", metadata, [], children), pa.array(rows, mask=~valid)
