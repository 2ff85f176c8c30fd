"""Times pyarrow and vortex-data from a file to Arrow columns, to set beside `lanefold_bench file`.

Both give the types of the Parquet file, as Lanefold does. With --gpu, every buffer is then copied
to the GPU through pinned memory, which takes PyTorch.
"""

import argparse
import statistics
import time
from collections.abc import Callable

import pyarrow as pa
import pyarrow.parquet as pq
import vortex

STAGE_BYTES = 64 << 20


def uploader() -> Callable[[pa.Table], None]:
    """Fills one pinned buffer, on all of PyTorch's threads, while the other is on the bus."""
    import torch

    stages = [torch.empty(STAGE_BYTES, dtype=torch.uint8, pin_memory=True) for _ in range(2)]
    idle = [torch.cuda.Event() for _ in stages]

    def upload(table: pa.Table) -> None:
        buffers = [b for c in table.columns for chunk in c.chunks for b in chunk.buffers() if b]
        distinct = {(b.address, b.size): b for b in buffers}.values()
        target = torch.empty(sum(b.size for b in distinct), dtype=torch.uint8, device="cuda")
        sent = filled = turn = 0
        for buffer in distinct:
            rest = torch.frombuffer(memoryview(buffer), dtype=torch.uint8)
            while len(rest):
                part, rest = rest[: STAGE_BYTES - filled], rest[STAGE_BYTES - filled :]
                stages[turn][filled : filled + len(part)].copy_(part)
                filled += len(part)
                if filled == STAGE_BYTES or sent + filled == len(target):
                    target[sent : sent + filled].copy_(stages[turn][:filled], non_blocking=True)
                    idle[turn].record()
                    sent, filled, turn = sent + filled, 0, 1 - turn
                    idle[turn].synchronize()
        torch.cuda.synchronize()

    return upload


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vortex")
    parser.add_argument("parquet")
    parser.add_argument("--columns", choices=["all", "fixed"], default="all")
    parser.add_argument("--gpu", action="store_true")
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()

    fields = [
        field.with_type(pa.string()) if field.type == pa.string_view() else field
        for field in pq.read_schema(arguments.parquet)
    ]
    schema = pa.schema(f for f in fields if arguments.columns == "all" or f.type != pa.string())
    readers: dict[str, Callable[[], pa.Table]] = {
        "pyarrow": lambda: pq.read_table(arguments.parquet, columns=schema.names, schema=schema),
        "vortex-data": lambda: (
            vortex.open(arguments.vortex).to_arrow(schema.names, schema=schema).read_all()
        ),
    }
    upload = uploader() if arguments.gpu else lambda table: None
    for name, read in readers.items():
        reads, totals = [], []
        for _ in range(1 + arguments.runs):
            start = time.perf_counter()
            table = read()
            reads.append(time.perf_counter() - start)
            upload(table)
            totals.append(time.perf_counter() - start)
            size = table.nbytes
            del table
        print(
            f"{name:12} {statistics.median(totals[1:]) * 1e3:9.1f} ms in all, "
            f"{statistics.median(reads[1:]) * 1e3:9.1f} ms to the host, "
            f"{totals[0] * 1e3:9.1f} ms the first time, {size} bytes"
        )


if __name__ == "__main__":
    main()
