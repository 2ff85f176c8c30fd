"""Compares a Vortex file, as Lanefold decodes it, with its Parquet source, column by column."""

import argparse
import sys

import pyarrow.parquet as pq
from helpers import capi
from helpers.compare import assert_same_column


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vortex")
    parser.add_argument("parquet")
    parser.add_argument("--device", default=capi.DEVICE)
    arguments = parser.parse_args()
    file = capi.File(arguments.vortex, device=arguments.device)
    failures = 0
    for name in pq.read_schema(arguments.parquet).names:
        try:
            ours = file.read(columns=[name])[name]
            assert_same_column(ours, pq.read_table(arguments.parquet, columns=[name])[name], name)
            print(f"{name}: {len(ours)} rows are equal")
        except (AssertionError, capi.Error) as failure:
            print(f"FAILED {failure}")
            failures += 1
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
